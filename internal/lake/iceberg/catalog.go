package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"

	ice "github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/lake/iceberg/rest"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3"
	"github.com/ursusbridge/ursusbridge/internal/storage/stores"
)

// CatalogTable is a table of a REST catalog, which need not exist.
type CatalogTable struct {
	Client *rest.Client
	Name   rest.Name
	// Stores has the caller's own settings for the table's files.
	Stores stores.Config
}

func (c CatalogTable) String() string {
	return strings.Join(c.Name.Namespace, ".") + "." + c.Name.Table
}

// Open returns the table's current snapshot, or nil if there is no such table.
func (c CatalogTable) Open(ctx context.Context) (*lake.Snapshot, error) {
	m, err := c.load(ctx, nil)
	if m == nil || err != nil {
		return nil, err
	}
	v, err := newView(m, m.current, m.schema, &manifestCache{})
	if err != nil {
		return nil, err
	}
	return v.lakeSnapshot(), nil
}

// Target opens the table for a job. With declaresNulls, a new or overwritten table has the source's NOT NULL.
func (c CatalogTable) Target(ctx context.Context, declaresNulls bool) (lake.Target, error) {
	t, err := openTarget(ctx, c, c.String())
	t.declaresNulls = declaresNulls
	return t, err
}

// load implements home.
func (c CatalogTable) load(ctx context.Context, _ *metadata) (*metadata, error) {
	reply, err := c.Client.Load(ctx, c.Name)
	switch {
	case rest.StatusOf(err) == http.StatusNotFound:
		return nil, nil
	case err != nil:
		return nil, err
	}
	return c.metadataOf(reply)
}

func (c CatalogTable) metadataOf(reply *rest.Table) (*metadata, error) {
	access := c.Stores.Access()
	access.Factory = func(path string) (storage.Store, error) {
		config := c.Stores
		if storage.Scheme(path) == s3.Scheme {
			if err := applyVended(&config.S3, c.Client.ConfigFor(reply, path)); err != nil {
				return nil, err
			}
		}
		return config.Access().Factory(path)
	}
	return parseMetadata(reply.Metadata, cmp.Or(reply.MetadataLocation, "the metadata of "+c.String()), access)
}

// applyVended takes the catalog's credentials, unless the caller has named its own. The catalog's endpoint counts only
// together with them, so that the caller's own credentials never go where a catalog says.
func applyVended(own *s3.Options, vended map[string]string) error {
	own.Region = cmp.Or(own.Region, vended["s3.region"], vended["client.region"])
	if vended["s3.access-key-id"] == "" || own.AccessKeyID != "" || own.Profile != "" {
		return nil
	}
	own.AccessKeyID = vended["s3.access-key-id"]
	own.SecretAccessKey = vended["s3.secret-access-key"]
	own.SessionToken = vended["s3.session-token"]
	return own.Set(s3.OptionEndpoint, cmp.Or(own.Endpoint, vended["s3.endpoint"]))
}

// stage implements home.
func (c CatalogTable) stage(ctx context.Context, p *plan) (*metadata, error) {
	reply, err := c.Client.Stage(ctx, c.Name, rest.Object{
		"schema":         p.schema.Schema,
		"partition-spec": p.spec,
		"properties":     ice.Properties{"format-version": strconv.Itoa(p.version)},
	})
	if err != nil {
		return nil, errs.New(errs.KindOf(err), "cannot create %s: %w", c, err)
	}
	staged, err := c.metadataOf(reply)
	if err != nil {
		return nil, err
	}
	p.version = max(p.version, staged.version)
	m := blankMetadata(p.version, cmp.Or(staged.uuid, uuid.NewString()), staged.location, staged.access)
	maps.Copy(m.properties, staged.properties)
	delete(m.properties, "format-version")
	return m, nil
}

// swap implements home.
func (c CatalogTable) swap(ctx context.Context, base *metadata, u *update) error {
	err := c.Client.Commit(ctx, c.Name, u.requirements(base), u.actions(base))
	failure, _ := errors.AsType[*rest.Error](err)
	switch {
	case failure == nil:
		return err
	case failure.MayHaveActed:
		return storage.UncertainError(c.String(), err)
	case failure.Status == http.StatusConflict || failure.Status == http.StatusTooManyRequests:
		return fmt.Errorf("%w: %w", errLostRace, err)
	}
	return err
}

// finish implements home.
func (CatalogTable) finish(context.Context) error { return nil }

// requirements say that the table is still as it was in all that the update builds on.
func (u *update) requirements(base *metadata) []rest.Object {
	if base.isBlank() {
		return []rest.Object{{"type": "assert-create"}}
	}
	list := []rest.Object{
		{"type": "assert-ref-snapshot-id", "ref": mainBranch, "snapshot-id": u.snapshot.ParentID},
		{"type": "assert-current-schema-id", "current-schema-id": base.schema.ID},
		{"type": "assert-default-spec-id", "default-spec-id": base.spec.ID()},
	}
	if base.uuid != "" {
		list = append(list, rest.Object{"type": "assert-table-uuid", "uuid": base.uuid})
	}
	if u.addsSchema(base) {
		list = append(list, rest.Object{"type": "assert-last-assigned-field-id", "last-assigned-field-id": base.lastColumnID})
	}
	if u.addsSpec(base) {
		last := base.lastPartitionID
		list = append(list, rest.Object{"type": "assert-last-assigned-partition-id", "last-assigned-partition-id": last})
	}
	return list
}

// lastAdded stands for the ID of the schema, the spec or the sort order that the same request adds.
const lastAdded = -1

// actions is applyTo as a catalog takes it.
func (u *update) actions(base *metadata) (list []rest.Object) {
	add := func(action, key string, value any) rest.Object {
		list = append(list, rest.Object{"action": action, key: value})
		return list[len(list)-1]
	}
	p := u.plan
	properties := ice.Properties{}
	if base.isBlank() {
		add("assign-uuid", "uuid", base.uuid)
		add("upgrade-format-version", "format-version", base.version)
		add("set-location", "location", base.location)
		maps.Copy(properties, base.properties)
	}
	if u.addsSchema(base) {
		add("add-schema", "schema", p.schema.Schema)["last-column-id"] = p.lastColumnID
		add("set-current-schema", "schema-id", lastAdded)
	} else if p.schema.ID != base.schema.ID {
		add("set-current-schema", "schema-id", p.schema.ID)
	}
	if u.addsSpec(base) {
		add("add-spec", "spec", p.spec)
		add("set-default-spec", "spec-id", lastAdded)
	} else if p.spec.ID() != base.spec.ID() {
		add("set-default-spec", "spec-id", p.spec.ID())
	}
	if base.isBlank() {
		add("add-sort-order", "sort-order", unsortedOrder())
		add("set-default-sort-order", "sort-order-id", lastAdded)
	}
	maps.Copy(properties, u.properties)
	if len(properties) > 0 {
		add("set-properties", "updates", properties)
	}
	add("add-snapshot", "snapshot", u.snapshot)
	maps.Copy(add("set-snapshot-ref", "ref-name", mainBranch), u.mainRef(base).object())
	return list
}

func (r ref) object() rest.Object {
	object := rest.Object{"snapshot-id": r.SnapshotID, "type": r.Type}
	if r.MinToKeep != nil {
		object["min-snapshots-to-keep"] = r.MinToKeep
	}
	if r.MaxAge != nil {
		object["max-snapshot-age-ms"] = r.MaxAge
	}
	if r.MaxRefAge != nil {
		object["max-ref-age-ms"] = r.MaxRefAge
	}
	return object
}

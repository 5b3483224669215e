package iceberg

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/attach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
	"github.com/ursusbridge/ursusbridge/internal/formats/files"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	lakeiceberg "github.com/ursusbridge/ursusbridge/internal/lake/iceberg"
	"github.com/ursusbridge/ursusbridge/internal/lake/iceberg/rest"
	"github.com/ursusbridge/ursusbridge/internal/storage/stores"
)

// catalog is a REST catalog as the engine sees it. A schema is a namespace, with dots between its levels.
type catalog struct {
	client *rest.Client
	stores func() stores.Config
}

var _ interface {
	attach.Catalog
	attach.Writer
	attach.Definer
	attach.Exporter
} = (*catalog)(nil)

func namespaceOf(schema string) rest.Namespace { return strings.Split(schema, ".") }

func (c *catalog) table(name attach.Name) lakeiceberg.CatalogTable {
	return lakeiceberg.CatalogTable{
		Client: c.client,
		Name:   rest.Name{Namespace: namespaceOf(name.Schema), Table: name.Table},
		Stores: c.stores(),
	}
}

func (c *catalog) Close() { c.client.Close() }

func (c *catalog) DefaultSchema() string { return "default" }

func (c *catalog) Schemas(ctx context.Context) (schemas []string, err error) {
	namespaces, err := c.client.Namespaces(ctx)
	for _, ns := range namespaces {
		schemas = append(schemas, strings.Join(ns, "."))
	}
	return schemas, err
}

func (c *catalog) Tables(ctx context.Context, schema string) (entries []attach.Entry, err error) {
	names, err := c.client.Tables(ctx, namespaceOf(schema))
	for _, name := range names {
		entries = append(entries, attach.Entry{Name: name})
	}
	return entries, err
}

// respelled returns a name in the letter case of the catalog's own schema and table, as far as those exist.
// Credentials that may not list them leave it as it is.
func (c *catalog) respelled(ctx context.Context, name attach.Name) (attach.Name, error) {
	tables, err := c.client.Tables(ctx, namespaceOf(name.Schema))
	if len(tables) == 0 {
		name.Schema, err = c.respelledSchema(ctx, name.Schema)
		if err != nil {
			return name, err
		}
		tables, err = c.client.Tables(ctx, namespaceOf(name.Schema))
	}
	if err != nil {
		return name, unlessUnlisted(err)
	}
	found, err := attach.Match(name.Table, tables)
	name.Table = cmp.Or(found, name.Table)
	return name, err
}

func (c *catalog) respelledSchema(ctx context.Context, schema string) (string, error) {
	schemas, err := c.Schemas(ctx)
	if err != nil {
		return schema, unlessUnlisted(err)
	}
	found, err := attach.Match(schema, schemas)
	return cmp.Or(found, schema), err
}

// mayBeMisspelled reports whether a table that was not found may exist in another letter case. Some catalogs answer
// for a name in capitals with an error.
func mayBeMisspelled(err error) bool {
	status := rest.StatusOf(err)
	return err == nil || status == http.StatusBadRequest || status == http.StatusInternalServerError
}

func unlessUnlisted(err error) error {
	if kind := errs.KindOf(err); kind == errs.NotFound || kind == errs.Denied {
		return nil
	}
	return err
}

func (c *catalog) Table(ctx context.Context, name attach.Name) (*attach.Table, error) {
	snapshot, err := c.table(name).Open(ctx)
	if snapshot == nil && mayBeMisspelled(err) {
		spelled, spellErr := c.respelled(ctx, name)
		if spellErr != nil || spelled == name {
			return nil, cmp.Or(err, spellErr)
		}
		name = spelled
		snapshot, err = c.table(name).Open(ctx)
	}
	if snapshot == nil || err != nil {
		return nil, err
	}
	return &attach.Table{Name: name, Source: files.OfSnapshot(snapshot), Version: snapshot.Location}, nil
}

func (c *catalog) target(ctx context.Context, name attach.Name, declaresNulls bool) (lake.Target, error) {
	target, err := c.table(name).Target(ctx, declaresNulls)
	if !mayBeMisspelled(err) || target.Snapshot() != nil {
		return target, err
	}
	spelled, spellErr := c.respelled(ctx, name)
	if spellErr != nil || spelled == name {
		return target, cmp.Or(err, spellErr)
	}
	return c.table(spelled).Target(ctx, declaresNulls)
}

func (c *catalog) Export(
	ctx context.Context, rows array.RecordReader, name attach.Name, opts bridge.Options,
) (bridge.Result, error) {
	if opts.Format != "" && opts.Format != lake.Iceberg {
		return bridge.Result{}, errs.New(errs.Invalid, "%s is in an Iceberg catalog, so it cannot have the format %s",
			c.table(name), opts.Format)
	}
	target, err := c.target(ctx, name, false)
	if err != nil {
		return bridge.Result{}, err
	}
	return bridge.Export(ctx, rows, c.table(name).String(), opts.ToTable(target))
}

func (c *catalog) Write(ctx context.Context, w attach.Write) (int64, error) {
	target, err := c.target(ctx, w.Name, true)
	if err != nil {
		return 0, err
	}
	var opts bridge.Options
	opts.Parquet.Threads = w.Threads
	exists := target.Snapshot() != nil
	switch {
	case exists && w.Mode == attach.Create:
		return 0, errs.New(errs.Exists, "table %q already exists", c.table(w.Name))
	case !exists && w.Mode == attach.Append:
		return 0, errs.New(errs.NotFound, "table %q does not exist", c.table(w.Name))
	case w.Mode == attach.Replace:
		opts.Mode = bridge.Overwrite
	case exists:
		opts.Mode = bridge.Append
		// INSERT gives some of the table's columns in the table's types, so merging only fills in the others.
		_, opts.MergeSchema = w.Rows.(*column.StreamReader)
	}
	caller := publish.Caller{Access: c.stores().Access(), Overwrite: "OR REPLACE", PartitionBy: "COPY's PARTITION_BY"}
	result, err := bridge.Export(ctx, w.Rows, c.table(w.Name).String(), opts.OnBehalfOf(caller).ToTable(target))
	return result.Rows, err
}

func (c *catalog) CreateSchema(ctx context.Context, schema string) error {
	schema, err := c.respelledSchema(ctx, schema)
	if err != nil {
		return err
	}
	return c.client.CreateNamespace(ctx, namespaceOf(schema))
}

func (c *catalog) DropSchema(ctx context.Context, schema string) error {
	schema, err := c.respelledSchema(ctx, schema)
	if err != nil {
		return err
	}
	return c.client.DropNamespace(ctx, namespaceOf(schema))
}

func (c *catalog) DropTable(ctx context.Context, name attach.Name) error {
	name, err := c.respelled(ctx, name)
	if err != nil {
		return err
	}
	return c.client.DropTable(ctx, c.table(name).Name)
}

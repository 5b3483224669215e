package iceberg

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	ice "github.com/apache/iceberg-go"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/jsondoc"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

const (
	newestVersion = 3
	mainBranch    = "main"
	// noSnapshot is what older writers put for the current snapshot of an empty table.
	noSnapshot = -1
)

// metadata is one version of a table's metadata file. It never changes.
type metadata struct {
	path   string // of the file, as access takes it
	access storage.Access
	// movedTo is the table's directory, if it has been copied or moved away from its location.
	movedTo string
	doc     document

	version         int
	uuid, location  string
	lastUpdated     int64
	lastSequence    int64
	nextRowID       int64
	lastColumnID    int
	lastPartitionID int
	properties      ice.Properties
	schemas         []*schema // oldest first
	schema          *schema
	specs           map[int]*ice.PartitionSpec
	spec            *ice.PartitionSpec
	current         *snapshot // nil for a table that has none
}

// snapshot is the state of a table's rows after one commit.
type snapshot struct {
	ID           int64          `json:"snapshot-id"`
	ParentID     *int64         `json:"parent-snapshot-id,omitempty"`
	Sequence     int64          `json:"sequence-number,omitempty"`
	Timestamp    int64          `json:"timestamp-ms"`
	ManifestList string         `json:"manifest-list"`
	Manifests    []string       `json:"manifests,omitempty"` // in place of the list, in the oldest tables
	Summary      ice.Properties `json:"summary"`
	SchemaID     *int           `json:"schema-id,omitempty"`
	FirstRowID   *int64         `json:"first-row-id,omitempty"`
	AddedRows    *int64         `json:"added-rows,omitempty"`
}

// logEntry says when a snapshot became the current one.
type logEntry struct {
	Timestamp  int64 `json:"timestamp-ms"`
	SnapshotID int64 `json:"snapshot-id"`
}

// damaged names the file in which a fault lies.
func damaged(path string, cause error) error {
	return errs.New(errs.Data, "%s is damaged: %s", path, cause.Error())
}

func parseMetadata(text []byte, path string, access storage.Access) (_ *metadata, err error) {
	m := &metadata{path: path, access: access, properties: ice.Properties{}}
	m.doc, err = parseDocument(text)
	if err == nil {
		err = m.doc.decode("format-version", &m.version)
	}
	if err == nil && m.version > newestVersion {
		return nil, errs.New(errs.Unsupported, "%s has Iceberg's format version %d, and this release reads 1 to %d",
			path, m.version, newestVersion)
	}
	for _, step := range []func() error{m.parseScalars, m.parseSchemas, m.parseSpecs, m.parseCurrent} {
		if err == nil {
			err = step()
		}
	}
	if err != nil {
		return nil, damaged(path, err)
	}
	return m, nil
}

func (m *metadata) parseScalars() error {
	err := cmp.Or(
		m.doc.decode("table-uuid", &m.uuid),
		m.doc.decode("location", &m.location),
		m.doc.decode("last-updated-ms", &m.lastUpdated),
		m.doc.decode("last-sequence-number", &m.lastSequence),
		m.doc.decode("next-row-id", &m.nextRowID),
		m.doc.decode("last-column-id", &m.lastColumnID),
		m.doc.decode("last-partition-id", &m.lastPartitionID),
		m.doc.decode("properties", &m.properties),
	)
	if err == nil && (m.version < 1 || m.location == "") {
		return errors.New("it has no format-version or no location")
	}
	m.location = strings.TrimRight(m.location, "/")
	return err
}

func (m *metadata) parseSchemas() error {
	var texts []json.RawMessage
	var currentID int
	if err := cmp.Or(m.doc.decode("schemas", &texts), m.doc.decode("current-schema-id", &currentID)); err != nil {
		return err
	}
	onlyOne := texts == nil
	if onlyOne {
		texts = append(texts, json.RawMessage(m.doc.get("schema")))
	}
	for _, text := range texts {
		s, err := parseSchema(text)
		if err != nil {
			return err
		}
		m.schemas = append(m.schemas, s)
		m.lastColumnID = max(m.lastColumnID, s.HighestFieldID())
		if onlyOne || s.ID == currentID {
			m.schema = s
		}
	}
	if m.schema == nil {
		return fmt.Errorf("it lacks its current schema, %d", currentID)
	}
	return nil
}

func (m *metadata) parseSpecs() error {
	var specs []ice.PartitionSpec
	var defaultID int
	if err := cmp.Or(m.doc.decode("partition-specs", &specs), m.doc.decode("default-spec-id", &defaultID)); err != nil {
		return err
	}
	if specs == nil {
		specs = make([]ice.PartitionSpec, 1)
		if err := specs[0].UnmarshalJSON([]byte(`{"fields":` + m.doc.get("partition-spec") + `}`)); err != nil {
			return err
		}
	}
	m.specs = map[int]*ice.PartitionSpec{}
	for _, spec := range specs {
		m.specs[spec.ID()] = &spec
		m.lastPartitionID = max(m.lastPartitionID, spec.LastAssignedFieldID())
	}
	m.spec = m.specs[defaultID]
	if m.spec == nil {
		return fmt.Errorf("it lacks its default partition spec, %d", defaultID)
	}
	return nil
}

// ref is a branch or a tag.
type ref struct {
	SnapshotID int64  `json:"snapshot-id"`
	Type       string `json:"type"`
	MinToKeep  *int   `json:"min-snapshots-to-keep,omitempty"`
	MaxAge     *int64 `json:"max-snapshot-age-ms,omitempty"`
	MaxRefAge  *int64 `json:"max-ref-age-ms,omitempty"`
}

func (m *metadata) refs() (map[string]ref, error) {
	var refs map[string]ref
	err := m.doc.decode("refs", &refs)
	if refs == nil {
		refs = map[string]ref{}
	}
	return refs, err
}

func (m *metadata) parseCurrent() error {
	id := int64(noSnapshot)
	refs, err := m.refs()
	if err := cmp.Or(err, m.doc.decode("current-snapshot-id", &id)); err != nil {
		return err
	}
	if main, ok := refs[mainBranch]; ok && main.SnapshotID != id {
		return fmt.Errorf("its current snapshot is %d, but its main branch is at %d", id, main.SnapshotID)
	}
	if id == noSnapshot {
		return nil
	}
	m.current = m.snapshot(id)
	if m.current == nil {
		return fmt.Errorf("it lacks its current snapshot, %d", id)
	}
	return nil
}

// snapshot returns the snapshot with an ID, or nil. Of a long history it decodes only those that mention the ID.
func (m *metadata) snapshot(id int64) (found *snapshot) {
	digits := strconv.FormatInt(id, 10)
	keepLooking := func(_, text string) bool {
		var s snapshot
		if strings.Contains(text, digits) && json.Unmarshal([]byte(text), &s) == nil && s.ID == id {
			found = &s
		}
		return found == nil
	}
	// The wanted one is usually the newest.
	all := m.doc.get("snapshots")
	if keepLooking("", m.doc.last("snapshots")) && strings.Contains(all, digits) {
		jsondoc.Each(all, keepLooking)
	}
	return found
}

// history returns every snapshot, and the log of those that have been current.
func (m *metadata) history() (snapshots []snapshot, log []logEntry, err error) {
	if err := cmp.Or(m.doc.decode("snapshots", &snapshots), m.doc.decode("snapshot-log", &log)); err != nil {
		return nil, nil, damaged(m.path, err)
	}
	return snapshots, log, nil
}

// idAt returns the ID of the snapshot that was current at a time.
func (m *metadata) idAt(at time.Time) (int64, error) {
	var log []logEntry
	if err := m.doc.decode("snapshot-log", &log); err != nil {
		return 0, damaged(m.path, err)
	}
	id := int64(noSnapshot)
	for _, entry := range log {
		if entry.Timestamp <= at.UnixMilli() {
			id = entry.SnapshotID
		}
	}
	if id != noSnapshot {
		return id, nil
	}
	oldest := ""
	if len(log) > 0 {
		oldest = ": its oldest is of " + time.UnixMilli(log[0].Timestamp).UTC().Format(time.RFC3339Nano)
	}
	return 0, errs.New(errs.NotFound, "%s has no snapshot as of %s%s", m.location, at.Format(time.RFC3339Nano), oldest)
}

// currentID is noSnapshot for a table that has no snapshot, or does not exist.
func (m *metadata) currentID() int64 {
	if m == nil || m.current == nil {
		return noSnapshot
	}
	return m.current.ID
}

// reachable turns a path that the metadata holds into one that access takes.
func (m *metadata) reachable(path string) string {
	path = plainPath(path)
	if m.movedTo == "" {
		return path
	}
	if below, ok := strings.CutPrefix(path, plainPath(m.location)+"/"); ok {
		return storage.Join(m.movedTo, below)
	}
	return path
}

// spellings are the starts of paths as Hadoop writes them, each with our own. The rest of a path is never escaped.
var spellings = [][2]string{
	{"file://localhost/", "/"},
	{"file:///", "/"},
	{"file://", ""},
	{"file:", ""},
	{"s3a://", "s3://"},
	{"s3n://", "s3://"},
}

func plainPath(path string) string {
	for _, spelling := range spellings {
		if rest, ok := strings.CutPrefix(path, spelling[0]); ok {
			return spelling[1] + rest
		}
	}
	return path
}

// dataDir and metadataDir are where new files go, as the metadata spells paths.
func (m *metadata) dataDir() string { return m.dirOf("write.data.path", dataDirName) }

func (m *metadata) metadataDir() string { return m.dirOf("write.metadata.path", metadataDirName) }

func (m *metadata) dirOf(property, name string) string {
	return strings.TrimRight(m.properties.Get(property, m.location+"/"+name), "/")
}

package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/formats/ipcio"
	"github.com/ursusbridge/ursusbridge/internal/storage/disk"
)

const (
	formatName    = disk.DatabaseFormat
	listedVersion = 1 // the manifest lists the objects
	loggedVersion = 2 // the manifest names the logs that do
)

var (
	dataName  = regexp.MustCompile(`^` + dataDir + `/[0-9a-f]{32}\.parquet$`)
	kindNames = []string{plan.Table: "table", plan.View: "view", plan.Schema: "schema"}
)

type manifest struct {
	Format  string          `json:"format"`
	Version int             `json:"version"`
	CRC32   uint32          `json:"crc32"` // of the bytes of Objects, or of Logs
	Objects json.RawMessage `json:"objects"`
	Logs    json.RawMessage `json:"logs"`
}

// logRecord names the start of a log.
type logRecord struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
	CRC32 uint32 `json:"crc32"`
}

type objectRecord struct {
	Kind        string       `json:"kind"`
	Schema      string       `json:"schema"`
	Name        string       `json:"name,omitempty"`
	ID          uint64       `json:"id,string"`
	Epoch       uint64       `json:"epoch,string"`
	Columns     []byte       `json:"arrow_schema,omitempty"`
	Defaults    []string     `json:"defaults,omitempty"`
	Constraints []string     `json:"constraints,omitempty"`
	SQL         string       `json:"sql,omitempty"`
	Files       []fileRecord `json:"files,omitempty"`
}

type fileRecord struct {
	Path    string `json:"path"`
	Count   int    `json:"rows"`
	Size    int64  `json:"bytes"`
	Decoded int64  `json:"decoded_bytes"`
}

// encodeManifest returns a manifest that has a list of items under a key.
func encodeManifest(version int, key string, items [][]byte) []byte {
	list := slices.Concat([]byte("[\n"), bytes.Join(items, []byte(",\n")), []byte("\n]"))
	// Written by hand, since Marshal would reformat the bytes that the checksum covers.
	return fmt.Appendf(nil, `{"format":%q,"version":%d,"crc32":%d,%q:%s}`+"\n",
		formatName, version, crc32.ChecksumIEEE(list), key, list)
}

// encodeLogged returns the manifest that names some logs.
func encodeLogged(logs []logRecord) []byte {
	items := make([][]byte, len(logs))
	for i, log := range logs {
		items[i], _ = json.Marshal(log) // a text and two numbers cannot fail
	}
	return encodeManifest(loggedVersion, "logs", items)
}

func encodeEntry(e *catalog.Entry) ([]byte, error) {
	r, err := recordOf(e)
	if err != nil {
		return nil, err
	}
	return json.Marshal(r)
}

func recordOf(e *catalog.Entry) (_ objectRecord, err error) {
	r := objectRecord{
		Kind: kindNames[e.Kind], Schema: e.Schema, Name: e.Name, ID: e.ID, Epoch: e.Epoch,
		Defaults: e.Defaults, Constraints: e.Constraints, SQL: e.SQL,
	}
	for _, s := range e.Segments {
		r.Files = append(r.Files, s.(*file).fileRecord)
	}
	if e.Kind == plan.Schema {
		return r, nil
	}
	r.Columns, err = encodeFields(e.Fields)
	if err != nil {
		return r, err
	}
	return r, checkDecodes(e, r.Columns)
}

func encodeFields(fields []column.Field) ([]byte, error) {
	var stream bytes.Buffer
	schema := column.NotedSchema(column.Listed(fields))
	err := ipc.NewWriter(&stream, ipc.WithSchema(schema)).Close()
	return stream.Bytes(), err
}

// checkDecodes refuses columns with which the database could not be opened again. Arrow's reader fails on an
// extension type that it knows, if a file put that over the wrong storage.
func checkDecodes(e *catalog.Entry, columns []byte) error {
	if !slices.ContainsFunc(e.Fields, func(f column.Field) bool { return f.Type.HasAnnotation() }) {
		return nil
	}
	if _, err := decodeFields(columns); err != nil {
		return errs.New(errs.Invalid, "%q cannot be stored until an invalid extension type is cast to its storage: %s",
			e.Name, err.Error())
	}
	return nil
}

var errChecksum = errors.New("its checksum is wrong")

// errDamaged describes a fault in the manifest or in a log.
func (s *Store) errDamaged(name string, err error) error {
	if name != manifestName {
		return errs.New(errs.Data, "%s is damaged: %s", s.path(name), err.Error())
	}
	return errs.New(errs.Data, "%s is damaged, or is not the manifest of a database: %s", s.path(name), err.Error())
}

// decodeManifest returns the objects that a manifest lists, or else the logs that it names.
func (s *Store) decodeManifest(data []byte) (objects []objectRecord, logs []logRecord, err error) {
	var m manifest
	err = json.Unmarshal(data, &m)
	list := m.Objects
	if m.Version == loggedVersion {
		list = m.Logs
	}
	switch {
	case m.Format == formatName && m.Version > loggedVersion:
		return nil, nil, errs.New(errs.Unsupported,
			"%s has format version %d, and this release reads up to version %d: use a newer ursusbridge",
			s.dir, m.Version, loggedVersion)
	case err != nil:
	case m.Format != formatName || m.Version < listedVersion:
		err = errors.New("it lacks the format's name or version")
	case m.CRC32 != crc32.ChecksumIEEE(list):
		err = errChecksum
	case m.Version == listedVersion:
		err = json.Unmarshal(list, &objects)
	default:
		logs, err = decodeLogs(list)
	}
	if err != nil {
		return nil, nil, s.errDamaged(manifestName, err)
	}
	return objects, logs, nil
}

func decodeLogs(list []byte) (logs []logRecord, err error) {
	if err := json.Unmarshal(list, &logs); err != nil {
		return nil, err
	}
	named := map[string]bool{}
	for _, log := range logs {
		if !disk.IsDatabaseLog(log.Path) || log.Bytes <= 0 || named[log.Path] {
			return nil, fmt.Errorf("the entry of the log %q is not valid", log.Path)
		}
		named[log.Path] = true
	}
	return logs, nil
}

// definition returns an object's entry, without its files.
func (r *objectRecord) definition() (e *catalog.Entry, err error) {
	kind := slices.Index(kindNames, r.Kind)
	if kind < 0 {
		return nil, r.errInvalid()
	}
	e = &catalog.Entry{
		Kind: plan.Object(kind), Schema: r.Schema, Name: r.Name, ID: r.ID, Epoch: r.Epoch,
		Defaults: r.Defaults, Constraints: r.Constraints, SQL: r.SQL,
	}
	if e.Kind != plan.Schema {
		e.Fields, err = decodeWithOldVariants(r.Columns)
		if err != nil {
			return nil, fmt.Errorf("the columns of %q: %w", r.Name, err)
		}
	}
	nameFits := (e.Kind == plan.Schema) == (e.Name == "")
	defaultsFit := e.Defaults == nil || len(e.Defaults) == len(e.Fields)
	if !nameFits || !defaultsFit {
		return nil, r.errInvalid()
	}
	return e, nil
}

func (r *objectRecord) errInvalid() error {
	return fmt.Errorf("the entry of the %s %q is not valid", r.Kind, r.Name)
}

func decodeFields(stream []byte) ([]column.Field, error) {
	r, err := ipcio.NewReader(bytes.NewReader(stream), int64(len(stream)))
	if err != nil {
		return nil, err
	}
	fields, err := column.FromArrow(r.Schema())
	for i := range fields {
		fields[i].NotNull = !r.Schema().Field(i).Nullable
	}
	return fields, err
}

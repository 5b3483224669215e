package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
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
	formatVersion = 1
)

var (
	dataName  = regexp.MustCompile(`^` + dataDir + `/[0-9a-f]{32}\.parquet$`)
	kindNames = []string{plan.Table: "table", plan.View: "view", plan.Schema: "schema"}
)

type manifest struct {
	Format  string          `json:"format"`
	Version int             `json:"version"`
	CRC32   uint32          `json:"crc32"` // of the bytes of Objects
	Objects json.RawMessage `json:"objects"`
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

// encode returns a manifest. The entries that the last call saw are not encoded again. Calls never overlap.
func (s *Store) encode(state catalog.State) (_ []byte, err error) {
	objects := []byte("[")
	lines := make(map[*catalog.Entry][]byte, len(state))
	for i, e := range state.Sorted() {
		line := s.lines[e]
		if line == nil {
			line, err = encodeEntry(e)
			if err != nil {
				return nil, err
			}
		}
		lines[e] = line
		if i > 0 {
			objects = append(objects, ',')
		}
		objects = append(objects, '\n')
		objects = append(objects, line...)
	}
	s.lines = lines
	objects = append(objects, "\n]"...)
	// Written by hand, since Marshal would reformat the bytes that the checksum covers.
	return fmt.Appendf(nil, `{"format":%q,"version":%d,"crc32":%d,"objects":%s}`+"\n",
		formatName, formatVersion, crc32.ChecksumIEEE(objects), objects), nil
}

func encodeEntry(e *catalog.Entry) ([]byte, error) {
	r := objectRecord{
		Kind: kindNames[e.Kind], Schema: e.Schema, Name: e.Name, ID: e.ID, Epoch: e.Epoch,
		Defaults: e.Defaults, Constraints: e.Constraints, SQL: e.SQL,
	}
	for _, s := range e.Segments {
		r.Files = append(r.Files, s.(*file).fileRecord)
	}
	if e.Kind != plan.Schema {
		var stream bytes.Buffer
		schema := column.NotedSchema(column.Listed(e.Fields))
		if err := ipc.NewWriter(&stream, ipc.WithSchema(schema)).Close(); err != nil {
			return nil, err
		}
		r.Columns = stream.Bytes()
		if err := checkDecodes(e, r.Columns); err != nil {
			return nil, err
		}
	}
	return json.Marshal(r)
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

func (s *Store) decode(data []byte) (catalog.State, error) {
	var m manifest
	err := json.Unmarshal(data, &m)
	switch {
	case m.Format == formatName && m.Version > formatVersion:
		return nil, errs.New(errs.Unsupported,
			"%s has format version %d, and this release reads up to version %d: use a newer ursusbridge",
			s.dir, m.Version, formatVersion)
	case err != nil:
	case m.Format != formatName || m.Version < 1:
		err = errors.New("it lacks the format's name or version")
	case m.CRC32 != crc32.ChecksumIEEE(m.Objects):
		err = errors.New("its checksum is wrong")
	default:
		var state catalog.State
		state, err = s.decodeObjects(m.Objects)
		if err == nil {
			return state, nil
		}
	}
	return nil, errs.New(errs.Data, "%s is damaged, or is not the manifest of a database: %s",
		s.path(manifestName), err.Error())
}

func (s *Store) decodeObjects(data []byte) (_ catalog.State, err error) {
	defer errs.Recover(&err)
	var records []objectRecord
	if err := json.Unmarshal(data, &records); err != nil {
		return nil, err
	}
	state := catalog.State{}
	seen := map[string]bool{}
	for _, r := range records {
		kind := slices.Index(kindNames, r.Kind)
		e := &catalog.Entry{
			Kind: plan.Object(kind), Schema: r.Schema, Name: r.Name, ID: r.ID, Epoch: r.Epoch,
			Defaults: r.Defaults, Constraints: r.Constraints, SQL: r.SQL,
		}
		if kind >= 0 && e.Kind != plan.Schema {
			e.Fields, err = decodeWithOldVariants(r.Columns)
			if err != nil {
				return nil, fmt.Errorf("the columns of %q: %w", r.Name, err)
			}
		}
		nameFits := (e.Kind == plan.Schema) == (e.Name == "")
		defaultsFit := e.Defaults == nil || len(e.Defaults) == len(e.Fields)
		if kind < 0 || state[e.Key()] != nil || !nameFits || !defaultsFit {
			return nil, fmt.Errorf("the entry of the %s %q is not valid", r.Kind, r.Name)
		}
		for _, f := range r.Files {
			sizesFit := f.Count >= 1 && f.Count <= math.MaxInt32 && f.Decoded >= 1
			if !dataName.MatchString(f.Path) || seen[f.Path] || !sizesFit {
				return nil, fmt.Errorf("the entry of the file %q is not valid", f.Path)
			}
			seen[f.Path] = true
			e.Segments = append(e.Segments, &file{fileRecord: f, store: s, fields: e.Fields, published: true})
		}
		state[e.Key()] = e
	}
	if state[catalog.KeyOf(catalog.DefaultSchema, "")] == nil {
		return nil, errors.New("it lacks the default schema")
	}
	return state, nil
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

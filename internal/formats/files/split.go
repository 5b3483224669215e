package files

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/ipcio"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// piece is some row groups of a set. It holds what the other files contributed, so it is read without them.
type piece struct {
	Schema []byte      `json:"schema"` // an IPC stream with no records
	Int96  string      `json:"int96,omitempty"`
	Files  []pieceFile `json:"files"`
}

type pieceFile struct {
	Path    string `json:"path"`
	Version string `json:"version"`
	Groups  []int  `json:"groups"`
	Values  []byte `json:"values,omitempty"` // the columns that its path gives, as an IPC stream of one row
}

// Split cuts a Parquet source into at most n parts of similar size, after pruning, and at least one.
// It returns nil for a source that cannot be cut.
func Split(_ context.Context, src source.Source, columns []source.Path, bounds []source.Bound, n int) ([][]byte, error) {
	s, ok := src.(*set)
	if !ok {
		return nil, nil
	}
	kept, total := make([][]int, len(s.members)), int64(0)
	for i, m := range s.members {
		p, ok := m.src.(*parquetFile)
		if !ok || isStdin(m.Path) {
			return nil, nil
		}
		f, err := s.fit(m, source.Request{Columns: columns, Bounds: bounds})
		if err != nil {
			return nil, err
		}
		if !f.skip {
			kept[i], _ = p.matching(f.inner)
		}
		for _, g := range kept[i] {
			total += p.file.RowGroupRows(g)
		}
	}
	pieces, before, share := []piece{{}}, int64(0), -1
	for i, m := range s.members {
		var file *pieceFile
		for _, g := range kept[i] {
			// A row group goes to the share that its middle row falls in.
			rows := m.src.(*parquetFile).file.RowGroupRows(g)
			next := int(float64(before+rows/2) / float64(total+1) * float64(n))
			if share >= 0 && next != share {
				pieces, file = append(pieces, piece{}), nil
			}
			if share, before = next, before+rows; file == nil {
				described, err := s.describe(m)
				if err != nil {
					return nil, err
				}
				last := &pieces[len(pieces)-1]
				last.Files = append(last.Files, described)
				file = &last.Files[len(last.Files)-1]
			}
			file.Groups = append(file.Groups, g)
		}
	}
	return s.encode(pieces)
}

func (s *set) describe(m *member) (f pieceFile, err error) {
	f.Version = m.Version
	f.Path, err = s.access.Canonical(m.Path)
	if err != nil {
		return f, err
	}
	var fields []column.Field
	row := &column.Batch{Len: 1}
	for _, c := range m.columns {
		if c.value != nil {
			fields, row.Cols = append(fields, c.Field), append(row.Cols, c.value)
		}
	}
	if fields != nil {
		f.Values, err = toIPC(fields, row)
	}
	return f, err
}

func (s *set) encode(pieces []piece) ([][]byte, error) {
	schema, err := toIPC(s.fields, nil)
	parts := make([][]byte, len(pieces))
	for i := 0; i < len(pieces) && err == nil; i++ {
		pieces[i].Schema, pieces[i].Int96 = schema, s.opts.int96Unit
		parts[i], err = json.Marshal(pieces[i])
	}
	return parts, err
}

func toIPC(fields []column.Field, row *column.Batch) ([]byte, error) {
	var buf bytes.Buffer
	exporter := column.NewExporter(column.Listed(column.WithoutUnusedCategories(fields)), column.UTF8)
	w := ipc.NewWriter(&buf, ipc.WithSchema(exporter.Schema()))
	if row != nil {
		recs, err := exporter.Records(row)
		if err != nil {
			return nil, err
		}
		if err := w.Write(recs[0]); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return buf.Bytes(), err
}

func fromIPC(data []byte) (fields []column.Field, row *column.Batch, err error) {
	r, err := ipcio.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, nil, err
	}
	if fields, err = column.FromArrow(r.Schema()); err != nil {
		return nil, nil, err
	}
	rec, err := r.Read()
	if rec != nil {
		row, err = new(column.Importer).Batch(rec, fields)
	}
	return fields, row, err
}

// OpenPart opens one of Split's parts, which may come from another process.
func OpenPart(ctx context.Context, access storage.Access, part []byte) (source.Source, error) {
	var p piece
	err := json.Unmarshal(part, &p)
	s := &set{access: access, opts: options{int96Unit: p.Int96}}
	if err == nil {
		s.fields, _, err = fromIPC(p.Schema)
	}
	if err != nil {
		return nil, errs.New(errs.Invalid, "the partition descriptor is damaged: %w", err)
	}
	index := fieldIndex{}
	for i, f := range s.fields {
		index[strings.ToLower(f.Name)] = append(index[strings.ToLower(f.Name)], i)
	}
	for _, f := range p.Files {
		m, err := s.reopen(ctx, f)
		if err != nil {
			return nil, err
		}
		m.holds = map[int]*memberColumn{}
		for k, c := range m.columns {
			if i := index.find(s.fields, c.Name, m); i >= 0 {
				m.holds[i] = &m.columns[k]
			}
		}
		s.members = append(s.members, m)
	}
	return s, nil
}

func (s *set) reopen(ctx context.Context, f pieceFile) (*member, error) {
	entries, err := s.access.List(ctx, f.Path)
	if err != nil {
		return nil, err
	}
	if len(entries) != 1 || entries[0].Version != f.Version {
		return nil, changed(f.Path)
	}
	members, err := openAll(ctx, s.access, readParquet, entries, s.opts)
	if err != nil {
		return nil, err
	}
	m, p := members[0], members[0].src.(*parquetFile)
	damaged := slices.ContainsFunc(f.Groups, func(g int) bool { return g < 0 || g >= len(p.groups) })
	if p.groups = f.Groups; f.Values != nil {
		fields, row, err := fromIPC(f.Values)
		damaged = damaged || err != nil || row == nil || row.Len != 1
		for i := 0; i < len(fields) && !damaged; i++ {
			m.columns = append(m.columns, memberColumn{Field: fields[i], value: row.Cols[i]})
		}
	}
	if damaged {
		return nil, errs.New(errs.Invalid, "the partition descriptor is damaged: it does not fit %s", f.Path)
	}
	return m, nil
}

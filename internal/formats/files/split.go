package files

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/formats/ipcio"
	"github.com/ursusbridge/ursusbridge/internal/formats/parquetfile"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// share is some row groups of a set. It holds what the other files contributed, so it is read without them.
type share struct {
	Schema []byte      `json:"schema"` // an IPC stream with no records
	Int96  string      `json:"int96,omitempty"`
	Files  []shareFile `json:"files"`
	Table  *tableName  `json:"table,omitempty"` // for a lake table, whose metadata gives all but the files' paths
}

type shareFile struct {
	Path    string `json:"path"`
	Version string `json:"version"`
	Groups  []int  `json:"groups"`
	Values  []byte `json:"values,omitempty"` // the columns that its path gives, as an IPC stream of one row
}

// Split cuts a Parquet source into at most n shares of similar size, after pruning, and at least one.
// It returns each share encoded for OpenPart, or nil for a source that cannot be cut.
func Split(
	ctx context.Context, src source.Source, columns []source.Path, bounds []source.Bound, n int,
) ([][]byte, error) {
	if t, ok := src.(*table); ok {
		return t.split(ctx, source.Request{Columns: columns, Bounds: bounds}, n)
	}
	s, ok := src.(*set)
	if !ok {
		return nil, nil
	}
	reader, ok := s.reader.(*parquetfile.Reader)
	isOnlyOurs := func(m *member) bool { return fileio.IsStdin(m.Path) || m.Pinned != nil }
	if !ok || slices.ContainsFunc(s.members, isOnlyOurs) {
		return nil, nil
	}
	groups, err := s.matchingGroups(source.Request{Columns: columns, Bounds: bounds})
	if err != nil {
		return nil, err
	}
	shares, err := s.divide(groups, n)
	if err != nil {
		return nil, err
	}
	schema, err := toIPC(s.fields, nil)
	if err != nil {
		return nil, err
	}
	encoded := make([][]byte, len(shares))
	for i, files := range shares {
		encoded[i], err = json.Marshal(share{Schema: schema, Int96: reader.Int96Unit, Files: files})
		if err != nil {
			return nil, err
		}
	}
	return encoded, nil
}

// rowGroup is one row group of a member.
type rowGroup struct {
	member *member
	index  int
	rows   int64
}

// matchingGroups returns the row groups that a request's bounds leave, in order.
func (s *set) matchingGroups(req source.Request) ([]rowGroup, error) {
	var groups []rowGroup
	for _, m := range s.members {
		f, err := s.fit(m, req)
		if err != nil {
			return nil, err
		}
		if f.skip {
			continue
		}
		matching, _ := m.parquet().Matching(f.inner)
		for _, g := range matching {
			groups = append(groups, rowGroup{m, g, m.parquet().RowGroupRows(g)})
		}
	}
	return groups, nil
}

// divide returns the files of each share. It cuts the rows into n equal ranges, and a row group goes to the range
// that its middle row falls in. A range that gets none makes no share.
func (s *set) divide(groups []rowGroup, n int) ([][]shareFile, error) {
	var total int64
	for _, g := range groups {
		total += g.rows
	}
	var shares [][]shareFile
	var files []shareFile // of the share that is being filled
	var before int64
	lastRange := 0
	for i, g := range groups {
		thisRange := int(float64(before+g.rows/2) / float64(total+1) * float64(n))
		if thisRange != lastRange && files != nil {
			shares = append(shares, files)
			files = nil
		}
		if files == nil || g.member != groups[i-1].member {
			file, err := s.describe(g.member)
			if err != nil {
				return nil, err
			}
			files = append(files, file)
		}
		file := &files[len(files)-1]
		file.Groups = append(file.Groups, g.index)
		before += g.rows
		lastRange = thisRange
	}
	return append(shares, files), nil
}

func (s *set) describe(m *member) (f shareFile, err error) {
	f.Version = m.Version
	f.Path, err = s.access.Canonical(m.Path)
	if err != nil {
		return f, err
	}
	var fields []column.Field
	row := &column.Batch{Len: 1}
	for _, c := range m.columns {
		if c.value != nil {
			fields = append(fields, c.Field)
			row.Cols = append(row.Cols, c.value)
		}
	}
	if fields != nil {
		f.Values, err = toIPC(fields, row)
	}
	return f, err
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
	fields, err = column.FromArrow(r.Schema())
	if err != nil {
		return nil, nil, err
	}
	rec, err := r.Read()
	if rec != nil {
		row, err = new(column.Importer).Batch(rec, fields)
	}
	return fields, row, err
}

// OpenPart opens one of Split's shares, which may come from another process.
func OpenPart(ctx context.Context, access storage.Access, part []byte) (source.Source, error) {
	var p share
	err := json.Unmarshal(part, &p)
	if err == nil && p.Table != nil {
		return openTableShare(ctx, access, p)
	}
	s := &set{access: access, reader: &parquetfile.Reader{Int96Unit: p.Int96}}
	if err == nil {
		s.fields, _, err = fromIPC(p.Schema)
	}
	if err != nil {
		return nil, errs.New(errs.Invalid, "the partition descriptor is damaged: %w", err)
	}
	index := fieldIndex{}
	for i, f := range s.fields {
		index.add(f.Name, i)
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

// reopen opens a file of a share, if it is still the version that was split.
func (s *set) reopen(ctx context.Context, f shareFile) (*member, error) {
	entries, err := s.access.List(ctx, f.Path)
	if err != nil {
		return nil, err
	}
	if len(entries) != 1 || entries[0].Version != f.Version {
		return nil, fileio.ChangedError(f.Path)
	}
	members, err := s.openAll(ctx, entries)
	if err != nil {
		return nil, err
	}
	m := members[0]
	damaged := !m.parquet().Restrict(f.Groups)
	if f.Values != nil {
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

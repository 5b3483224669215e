package bridge_test

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/fit"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/faultfs"
)

// memoryTable is a table format that keeps its log in memory, and stores its columns under other names.
type memoryTable struct {
	site        *site
	partitioned bool // by its first column
	columns     []column.Field
	files       []*lake.File
	state       lake.State
	last        lake.Change
	refusal     error // what Commit returns
}

func (m *memoryTable) options(mode bridge.Mode) bridge.Options {
	return bridge.Options{Mode: mode}.ToTable(m)
}

func (m *memoryTable) State(context.Context) (lake.State, error) { return m.state, nil }

func (m *memoryTable) Snapshot() *lake.Snapshot {
	if m.columns == nil {
		return nil
	}
	s := &lake.Snapshot{Access: m.site.config.Access()}
	for i, c := range m.columns {
		s.Fields = append(s.Fields, &lake.Field{Name: c.Name, ID: i, Type: c.Type, Stored: []string{"col-" + c.Name}})
	}
	s.Files = func(context.Context, []lake.Condition) ([]*lake.File, error) { return m.files, nil }
	return s
}

func (m *memoryTable) Plan(_ context.Context, r lake.Request) (*lake.Layout, error) {
	columns, err := r.Columns(m.columns, fit.Rules{Store: func(t *column.Type) (*column.Type, error) { return t, nil }})
	l := &lake.Layout{Access: m.site.config.Access(), DataDir: m.site.base + "d", Columns: columns}
	for i, c := range columns {
		c.Name = "col-" + c.Name
		c.Meta = arrow.MetadataFrom(map[string]string{lake.FieldIDKey: fmt.Sprint(i)})
		l.Stored = append(l.Stored, c)
	}
	if m.partitioned {
		l.Partition = []lake.PartitionField{{Name: "part", Type: columns[0].Type}}
		l.OmitPartitionColumns = true
		l.PartitionOf = func(f *lake.File) []*column.Vector { return []*column.Vector{f.Partition[0]} }
	}
	return l, err
}

func (m *memoryTable) Commit(_ context.Context, c lake.Change) error {
	if m.refusal != nil {
		return m.refusal
	}
	m.last = c
	m.columns = c.Layout.Columns
	m.state.Text = c.State
	m.files = slices.DeleteFunc(slices.Clone(m.files), func(f *lake.File) bool { return slices.Contains(c.Removed, f) })
	for _, added := range c.Added {
		f := &lake.File{Path: storage.Join(c.Layout.DataDir, added.Name), Size: added.Size, Rows: added.Rows}
		if m.partitioned {
			f.Partition = map[int]*column.Vector{0: added.Partition[0]}
		}
		f.Stats = func(path lake.Path) lake.Stats {
			at := slices.IndexFunc(added.Leaves, func(l lake.LeafStats) bool { return l.FieldID == path.Leaf().ID })
			if at < 0 {
				return lake.Stats{}
			}
			return lake.Stats{Min: added.Leaves[at].Min, Max: added.Leaves[at].Max}
		}
		m.files = append(m.files, f)
	}
	return nil
}

func (m *memoryTable) rows() string { return m.site.readSnapshot(m.Snapshot()) }

// readSnapshot returns the live rows of a table of pairs, sorted.
func (s site) readSnapshot(snapshot *lake.Snapshot) string {
	files, err := snapshot.Files(s.Context(), nil)
	require.NoError(s, err)
	var words []string
	collect := func(b *column.Batch) error {
		for row := range b.Len {
			words = append(words, b.Cols[0].Text(row)+b.Cols[1].Format(row))
		}
		return nil
	}
	for _, f := range files {
		require.NoError(s, lake.NewReader(snapshot).Live(s.Context(), f, snapshot.Fields, collect))
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

func TestDeltaUpsertsFollowTheModel(t *testing.T) {
	delta, err := lake.Lookup(lake.Delta)
	require.NoError(t, err)
	everywhere(t, func(s site) {
		s.export(pairs(""), "d", bridge.Options{Format: bridge.FormatDelta, PartitionBy: []string{"k"}})
		runModel(s, func() bridge.Options { return bridge.Options{} }, func(rows, state string) {
			snapshot, err := delta.Open(s.Context(), s.config.Access(), s.base+"d", lake.At{})
			require.NoError(s, err)
			require.Equal(s, rows, s.readSnapshot(snapshot))
			require.Equal(s, lake.State{Text: state}, s.state("d"))
		})
		s.export(pairs("z99"), "d", bridge.Options{Mode: bridge.Overwrite})
		require.True(s, s.state("d").Stale)

		s.export(pairs("a1"), "plain", byKey(bridge.Create))
		err := s.try(pairs("a1"), "plain", bridge.Options{Format: bridge.FormatDelta, Mode: bridge.Overwrite})
		require.ErrorContains(s, err, "needs a directory of its own")
	})
}

func TestTableUpsertsFollowTheModel(t *testing.T) {
	for _, partitioned := range []bool{false, true} {
		s := onDisk(t)
		s.config.FS = faultfs.New(s.base)
		table := &memoryTable{site: &s, partitioned: partitioned}
		runModel(s, func() bridge.Options { return table.options(bridge.Create) }, func(rows, state string) {
			require.Equal(s, rows, table.rows())
			require.Equal(s, state, table.state.Text)
		})
	}
}

func TestTableModes(t *testing.T) {
	everywhere(t, func(s site) {
		table := &memoryTable{site: &s, partitioned: true}
		for _, step := range []struct {
			opts       bridge.Options
			rows, want string
		}{
			{table.options(bridge.Create), "", ""},
			{table.options(bridge.Append), "a1 b2 a3 %4", "%4 a1 a3 b2"},
			{table.options(bridge.ReplacePartitions), "a5 c6", "%4 a5 b2 c6"},
			{upsertBy("k,v", table.options(bridge.Append)), "a5 b6", "%4 a5 b2 b6 c6"},
			{table.options(bridge.Overwrite), "e7", "e7"},
		} {
			step.opts.Verify = true
			s.export(pairs(step.rows), "d", step.opts)
			require.Equal(s, step.want, table.rows())
		}
		require.ErrorIs(s, s.try(pairs("z9"), "d", table.options(bridge.Create)), fs.ErrExist)

		before := s.names()
		require.ErrorContains(s, s.staged("d", upsertBy("v", table.options(bridge.Create)), "f1", "g1"), "more than one")
		require.Equal(s, before, s.names())
		require.NoError(s, s.staged("d", upsertBy("v", table.options(bridge.Create)), "f7", "", "g8"))
		require.Equal(s, "f7 g8", table.rows())
		require.Len(s, s.names(), len(before)+2)
	})
}

func TestUpsertKeepsDeletedRowsDeleted(t *testing.T) {
	s := onDisk(t)
	table := &memoryTable{site: &s}
	s.export(pairs("a1 b2 c3 d4"), "d", table.options(bridge.Create))
	table.files[0].Deleted = func(context.Context) (*roaring64.Bitmap, error) { return roaring64.BitmapOf(0), nil }
	result := s.export(pairs("x1 y3"), "d", upsertBy("v", table.options(bridge.Append)))
	require.Equal(t, "b2 d4 x1 y3", table.rows())
	require.EqualValues(t, 1, result.Replaced)
	require.True(t, table.last.Overlaps(table.files[1]))
}

func TestTableStatistics(t *testing.T) {
	s := onDisk(t)
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "text", Type: arrow.BinaryTypes.String, Nullable: true},
		{Name: "flag", Type: arrow.FixedWidthTypes.Boolean},
		{Name: "price", Type: &arrow.Decimal128Type{Precision: 9, Scale: 2}},
		{Name: "x", Type: arrow.PrimitiveTypes.Float64},
		{Name: "s", Type: arrow.StructOf(arrow.Field{Name: "n", Type: arrow.PrimitiveTypes.Int16}), Nullable: true},
	}, nil)
	rec := fromJSON(schema, `[
		{"text": "m", "flag": true, "price": "-1.50", "x": 1, "s": {"n": -3}},
		{"text": null, "flag": true, "price": "2.25", "x": "NaN", "s": null},
		{"text": "", "flag": false, "price": "0", "x": 2, "s": {"n": 4}}]`)
	table := &memoryTable{site: &s}
	opts := table.options(bridge.Create)
	opts.Parquet.RowGroupRows = 2
	s.export(stream(schema, rec), "d", opts)
	var got []string
	for _, leaf := range table.last.Added[0].Leaves {
		line := fmt.Sprint(leaf.Path, leaf.FieldID, leaf.Values, leaf.Nulls, leaf.NaNs)
		if leaf.Min != nil {
			line += " " + leaf.Min.Format(0) + " " + leaf.Max.Format(0)
		}
		got = append(got, line)
	}
	require.Equal(t, []string{
		"[col-text] 0 3 1 0 '' 'm'", "[col-flag] 1 3 0 0 false true", "[col-price] 2 3 0 0 -1.50 2.25",
		"[col-x] 3 3 0 1", "[col-s n] -1 3 1 0 -3 4",
	}, got)
	require.Len(t, table.last.Added[0].RowGroupOffsets, 2)
}

func TestTableFilesStayOnlyIfTheCommitMayHaveHappened(t *testing.T) {
	everywhere(t, func(s site) {
		table := &memoryTable{site: &s, partitioned: true, refusal: bridge.ErrConflict}
		require.ErrorIs(s, s.try(pairs("a1 b2"), "d", table.options(bridge.Create)), bridge.ErrConflict)
		require.Empty(s, s.names())
		table.refusal = bridge.ErrUncertain
		require.ErrorIs(s, s.try(pairs("a1 b2"), "d", table.options(bridge.Create)), bridge.ErrUncertain)
		require.Len(s, s.names(), 2)
	})
}

func TestTableHoldsItsNotNull(t *testing.T) {
	s := onDisk(t)
	table := &memoryTable{site: &s}
	s.export(pairs("a1"), "d", table.options(bridge.Create))
	table.columns[1].NotNull = true
	for _, mode := range []bridge.Mode{bridge.Append, bridge.Overwrite} {
		require.ErrorContains(t, s.try(pairs("b2 cnull"), "d", table.options(mode)), `row 1: "v" is NOT NULL`)
	}
	require.Len(t, s.names(), 1)
}

func TestTableFilesAreDurableBeforeTheCommit(t *testing.T) {
	for n, hit := 0, true; hit; n++ {
		s := onDisk(t)
		s.config.FS = faultfs.New(s.base)
		table := &memoryTable{site: &s, partitioned: true}
		s.export(pairs("a1 a2"), "d", table.options(bridge.Create))
		before := s.names()
		fsys := faultfs.New(s.base)
		s.config.FS = fsys
		fsys.FailAt(n, faultfs.ShortWrite)
		err := s.try(pairs("b1"), "d", upsertBy("v", table.options(bridge.Append)))
		hit = fsys.Hit() != ""
		if err != nil {
			require.Equal(t, before, s.names(), fsys.Hit())
			continue
		}
		fsys.PowerCut(false)
		require.Equal(t, "a2 b1", table.rows(), fsys.Hit())
	}
}

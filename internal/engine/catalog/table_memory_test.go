package catalog

import (
	"bytes"
	"context"
	"math"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

const mebibyte = 1 << 20

var bigint = column.Of(column.Int64)

// limited returns a catalog of its own database, in a process.
func limited(limit int64, process *processMemory) *Catalog {
	budget := mem.NewBudget(limit)
	cache := NewCache(budget)
	cache.process = process
	return InMemory(NewTableMemory(budget, cache))
}

func unlimited() *Catalog { return limited(math.MaxInt64, &processMemory{limit: math.MaxInt64}) }

func spillAll(t *testing.T, m *TableMemory) {
	for c := m.oldest(); c != nil; c = m.oldest() {
		ok(m.spill(t.Context(), c))
	}
}

func (s *scratch) length() int64 {
	s.shrink()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		return 0
	}
	return testenv.Must(s.file.Stat()).Size()
}

// fill returns a transaction with a table of so many segments of 4 MiB. Both of its columns have the segment's number.
func fill(ctx context.Context, catalog *Catalog, segments int) (*Txn, error) {
	txn := testenv.Must(catalog.Begin())
	fields := []column.Field{{Name: "a", Type: bigint}, {Name: "b", Type: bigint}}
	table := &Entry{Schema: DefaultSchema, Name: "t", Fields: fields}
	w := txn.NewWriter(ctx, table, 1)
	defer w.Close()
	for i := range segments {
		values := column.Scalar(bigint, int64(i)).Repeat(0, segmentRows)
		if err := w.Write(&column.Batch{Cols: []*column.Vector{values, values}, Len: values.Len}); err != nil {
			return nil, err
		}
	}
	var err error
	table.Segments, err = w.Finish()
	txn.Create(table)
	return txn, err
}

// isFilled reports whether the table is as fill made it.
func isFilled(ctx context.Context, txn *Txn, segments int) bool {
	table := txn.Get(DefaultSchema, "t")
	for i, s := range table.Segments {
		for _, v := range testenv.Must(ReadAll(ctx, s, 2)).Cols {
			if found, _ := rangeOf(v); v.Len != segmentRows || found != (valueRange{int64(i), int64(i)}) {
				return false
			}
		}
	}
	return len(table.Segments) == segments
}

// updateFourRows assigns some columns in each of the first four segments.
func updateFourRows(ctx context.Context, txn *Txn, columns ...int) error {
	ids := column.New(bigint, []int64{0, segmentRows, 2 * segmentRows, 3 * segmentRows}, nil)
	table := txn.Get(DefaultSchema, "t")
	defer runtime.KeepAlive(table) // as the statement's snapshot does
	editor := txn.NewEditor(ctx, table, columns, 1)
	ok(editor.Write(&column.Batch{Cols: slices.Repeat([]*column.Vector{ids}, len(columns)+1), Len: ids.Len}))
	_, err := editor.Finish()
	return err
}

func TestTablesSpillOnlyPastTheirShare(t *testing.T) {
	const limit = 40 * mebibyte
	process := &processMemory{limit: limit}
	catalog := limited(limit, process)
	m := catalog.tables
	testenv.Must(fill(t.Context(), catalog, 9))
	txn := testenv.Must(fill(t.Context(), catalog, 9))
	require.Zero(t, m.scratch.length(), "under the default limit, with the first table dropped")

	other := limited(limit, process)
	second := testenv.Must(fill(t.Context(), other, 4))
	require.LessOrEqual(t, process.unspilled.Load(), int64(limit), "with a second database")
	require.True(t, isFilled(t.Context(), second, 4))

	require.True(t, m.budget.Reserve(limit/2))
	m.GiveWay(t.Context())
	require.LessOrEqual(t, m.unspilled.Load(), int64(limit/2), "beside a query")
	m.budget.Release(limit / 2)

	m.budget.SetLimit(limit - 1)
	m.GiveWay(t.Context())
	require.LessOrEqual(t, m.unspilled.Load(), int64(limit/tablePart), "under a lower limit")
	require.True(t, isFilled(t.Context(), txn, 9))
}

func TestAnUpdateSpillsOnlyTheColumnsThatItAssigns(t *testing.T) {
	catalog := unlimited()
	txn := testenv.Must(fill(t.Context(), catalog, 4))
	before := txn.Frozen()
	spillAll(t, catalog.tables)
	ok(updateFourRows(t.Context(), txn, 0))
	spillAll(t, catalog.tables)
	require.EqualValues(t, 16+8, catalog.tables.scratch.length()/mebibyte)
	require.True(t, isFilled(t.Context(), before, 4))
	runtime.KeepAlive(txn)
}

func TestBoundsSkipSpilledSegmentsUnread(t *testing.T) {
	catalog := unlimited()
	table := testenv.Must(fill(t.Context(), catalog, 3)).Get(DefaultSchema, "t")
	spillAll(t, catalog.tables)
	bounds := []source.Bound{{Op: source.Eq, Values: column.Scalar(bigint, int64(1))}}
	req := &source.Request{Columns: []source.Path{{0}}, Bounds: bounds}
	for i, s := range table.Segments {
		require.Equal(t, i != 1, outside(s, req), "segment %d", i)
	}
	require.Zero(t, catalog.tables.cache.bytes)
}

func TestSpilledColumnsAreCachedInWhatTheDefaultLimitLeaves(t *testing.T) {
	const limit, segments = 40 * mebibyte, 7
	catalog := limited(limit, &processMemory{limit: limit})
	m := catalog.tables
	txn := testenv.Must(fill(t.Context(), catalog, segments))
	const reserved = 23 * mebibyte
	require.True(t, m.budget.Reserve(reserved))
	m.GiveWay(t.Context())
	m.budget.Release(reserved)
	require.Positive(t, m.scratch.length())

	require.True(t, isFilled(t.Context(), txn, segments))
	for i, s := range txn.Get(DefaultSchema, "t").Segments {
		require.NotNil(t, s.Cached([]int{0, 1}), "segment %d", i)
	}
}

func TestWithoutScratchSpaceTablesStayInMemory(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	t.Setenv("TMPDIR", missing)
	t.Setenv("TMP", missing) // for Windows
	catalog := limited(mebibyte, &processMemory{limit: 25 * mebibyte})
	_, err := fill(t.Context(), catalog, 1000)
	require.Equal(t, errs.Memory, errs.KindOf(err))
	require.ErrorContains(t, err, missing)

	txn := testenv.Must(fill(t.Context(), catalog, 4)) // what failed has given its room back
	err = updateFourRows(t.Context(), txn, 0, 1)
	require.Equal(t, errs.Memory, errs.KindOf(err), "a second version of the table")
	require.True(t, isFilled(t.Context(), txn, 4))
}

// Blocks are freed and filled again while others are read, so a block that was freed too early shows other numbers.
func TestReplacedTablesGiveTheirSpaceBack(t *testing.T) {
	const writers, rounds, segments = 3, 12, 3
	catalog := limited(mebibyte, &processMemory{limit: math.MaxInt64})
	var group sync.WaitGroup
	for range writers {
		group.Go(func() {
			for range rounds {
				txn := testenv.Must(fill(t.Context(), catalog, segments))
				if !isFilled(t.Context(), txn, segments) {
					t.Error("a table has other values than it was given")
				}
			}
		})
	}
	group.Wait()
	const written = writers * rounds * segments * 4 * mebibyte
	require.Less(t, catalog.tables.scratch.length(), int64(written/2))
	catalog.tables.collect()
	catalog.tables.Close()
	require.Nil(t, catalog.tables.scratch.file)
	require.Zero(t, catalog.tables.process.unspilled.Load())
}

func TestScratchFillsItsHolesBeforeItGrows(t *testing.T) {
	type kept struct {
		block block
		data  []byte
	}
	var (
		s          scratch
		blocks     []kept
		live, most int
	)
	rnd := rand.New(rand.NewPCG(1, 2))
	freeOne := func() {
		i := rnd.IntN(len(blocks))
		require.Equal(t, blocks[i].data, testenv.Must(blocks[i].block.read(t.Context())))
		s.free(blocks[i].block)
		live -= len(blocks[i].data)
		blocks = slices.Delete(blocks, i, i+1)
	}
	for round := range 3000 {
		if len(blocks) > 0 && rnd.IntN(2) == 0 {
			freeOne()
			continue
		}
		data := bytes.Repeat([]byte{byte(round)}, 1+rnd.IntN(500))
		blocks = append(blocks, kept{testenv.Must(s.write(t.Context(), func() []byte { return data })), data})
		live += len(data)
		most = max(most, live)
		require.LessOrEqual(t, s.length(), int64(most))
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := s.write(cancelled, func() []byte { return make([]byte, 100) })
	require.ErrorIs(t, err, context.Canceled)
	for len(blocks) > 0 {
		freeOne()
	}
	require.Zero(t, s.length())
}

func TestAChangedScratchFileIsAnError(t *testing.T) {
	catalog := unlimited()
	txn := testenv.Must(fill(t.Context(), catalog, 1))
	spillAll(t, catalog.tables)
	testenv.Must(catalog.tables.scratch.file.WriteAt([]byte{1}, mebibyte))
	_, err := ReadAll(t.Context(), txn.Get(DefaultSchema, "t").Segments[0], 2)
	require.ErrorContains(t, err, "changed after it was written")
}

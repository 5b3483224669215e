package catalog

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

const testRows = 1000 // of a segment

// numbered returns a table whose first column numbers its rows, and whose second has two values.
func numbered(segments int, memory *IndexMemory) Table {
	number := column.Of(column.Int32)
	table := Table{Entry: &Entry{Fields: []column.Field{{Type: number}, {Type: number}}}, Indexes: memory}
	for i := range segments {
		ids := column.New(number, column.Sequence(i*testRows, (i+1)*testRows), nil)
		halves := make([]int32, testRows)
		halves[0] = 1
		b := &column.Batch{Cols: []*column.Vector{ids, column.New(number, halves, nil)}, Len: testRows}
		table.Segments = append(table.Segments, newResident(b, b.StoredSize()))
	}
	return table
}

func declareKey() [][]int { return [][]int{{0}} }

// lookUp searches without a filter. It passes on the first column and the ID of each row that no index has ruled out,
// and returns the number of indexes searched.
func lookUp(t *testing.T, table Table, field int, value int32, each func(first int32, id int64)) int {
	values := []*column.Vector{column.Scalar(column.Of(column.Int32), value)}
	req := source.Request{Columns: []source.Path{{0}, {source.RowID}}, Output: 2, Limit: -1}
	scan, searched, err := table.ScanKeys(t.Context(), req, []plan.KeyValues{{Fields: []int{field}, Values: values}})
	ok(err)
	for part := testenv.Must(scan.Next()); part != nil; part = testenv.Must(scan.Next()) {
		for b := testenv.Must(part.Next()); b != nil; b = testenv.Must(part.Next()) {
			for i := range b.Len {
				each(column.At[int32](b.Cols[0], i), column.At[int64](b.Cols[1], i))
			}
		}
	}
	return searched
}

func rowsRead(t *testing.T, table Table, field int, value int32) (rows int) {
	lookUp(t, table, field, value, func(int32, int64) { rows++ })
	return rows
}

func rowsWithKey(t *testing.T, table Table, key int32) (ids []int64, read, searched int) {
	searched = lookUp(t, table, 0, key, func(first int32, id int64) {
		read++
		if first == key {
			ids = append(ids, id)
		}
	})
	return ids, read, searched
}

func TestWhenAnIndexIsBuilt(t *testing.T) {
	for name, test := range map[string]struct {
		keys  func() [][]int
		field int
		scans int
	}{
		"a key":        {declareKey, 0, scansBeforeKeyIndex},
		"no key":       {nil, 0, scansBeforeIndex},
		"a few values": {nil, 1, 20},
	} {
		table := numbered(3, NewIndexMemory(mem.NewBudget(1<<20)))
		table.Keys = test.keys
		for i := range 20 {
			want := 1
			if i < test.scans {
				want = 3 * testRows
			}
			if got := rowsRead(t, table, test.field, 1); got != want {
				t.Fatalf("%s: lookup %d read %d rows, not %d", name, i, got, want)
			}
		}
	}
}

func TestIndexesStayWithinTheirMemory(t *testing.T) {
	const limit = IndexPart * 3 * testRows * indexBytesPerRow // for three segments
	budget := mem.NewBudget(limit)
	memory := NewIndexMemory(budget)
	first, second := numbered(5, memory), numbered(3, memory)
	first.Keys = declareKey
	second.Keys = declareKey
	want := func(what string, table Table, lookups, scanned int) {
		t.Helper()
		for range lookups {
			rowsRead(t, table, 0, -1)
		}
		if got := rowsRead(t, table, 0, -1); got != scanned*testRows {
			t.Fatalf("%s: %d rows were read, not those of %d segments", what, got, scanned)
		}
	}
	want("too large a table", first, 2*scansAfterRefusal, 2)
	want("beside a table in use", second, scansBeforeKeyIndex, 3)
	want("beside an idle table", second, idleLookups+2*scansAfterRefusal, 0)
	budget.Reserve(limit / 2)
	want("beside a query", second, 1, 2)
	memory.Clear()
	want("after clearing", second, 0, 3)
	runtime.KeepAlive(first)
}

func TestEditsOfOneRowComeToRewriteFewRows(t *testing.T) {
	catalog := unlimited()
	catalog.full = segmentSize{rows: testRows, bytes: segmentBytes}
	txn := testenv.Must(catalog.Begin())
	table := numbered(4, nil).Entry
	txn.Create(table)
	rnd := rand.New(rand.NewPCG(1, 2))
	const edits = 2000
	rewritten := int64(0)
	for range edits {
		editor := txn.NewEditor(t.Context(), table, []int{1}, 1)
		value := column.Scalar(column.Of(column.Int32), int32(7))
		id := column.Scalar(column.Of(column.Int64), rnd.Int64N(table.Rows()))
		ok(editor.Write(&column.Batch{Cols: []*column.Vector{value, id}, Len: 1}))
		testenv.Must(editor.Finish())
		next := txn.Get("", "")
		added, _ := divide(next.Segments, table.Segments)
		rewritten += (&Entry{Segments: added}).Rows()
		table = next
	}
	if perEdit := rewritten / edits; perEdit > 2*testRows/piecesPerSegment {
		t.Errorf("an edit rewrote %d rows on average", perEdit)
	}
	if from := mergeFrom(table.Segments, catalog.full); from < len(table.Segments) {
		t.Errorf("an append would merge %d of the pieces", len(table.Segments)-from)
	}
}

// Pieces go on using the index of the segment that they were cut from, whatever is deleted or assigned in them.
func TestEditedSegmentsShareAnIndex(t *testing.T) {
	catalog := unlimited()
	catalog.full = segmentSize{rows: testRows * piecesPerSegment / piecesPerCut, bytes: segmentBytes}
	txn := testenv.Must(catalog.Begin())
	memory := NewIndexMemory(mem.NewBudget(1 << 20))
	table := numbered(2, memory) // only the first segment is edited
	table.Keys = declareKey
	txn.Create(table.Entry)
	for range scansBeforeKeyIndex {
		rowsRead(t, table, 0, 0)
	}
	model := column.Sequence(0, testRows)
	rnd := rand.New(rand.NewPCG(1, 2))
	for round := range 900 {
		key := model[rnd.IntN(len(model))]
		found, read, searched := rowsWithKey(t, table, key)
		if want := int64(slices.Index(model, key)); !slices.Equal(found, []int64{want}) {
			t.Fatalf("round %d: key %d is in the rows %v, not in %d", round, key, found, want)
		}
		const movesFrom = 600 // the round from which keys change
		if round < movesFrom && (searched != 2 || read > testRows/piecesPerCut/2) {
			t.Fatalf("round %d: %d indexes were searched, and %d rows read", round, searched, read)
		}
		edit := &column.Batch{Cols: []*column.Vector{column.New(column.Of(column.Int64), found, nil)}, Len: 1}
		var assigned []int
		if rnd.IntN(3) == 0 {
			model = slices.Delete(model, int(found[0]), int(found[0])+1)
		} else {
			if round >= movesFrom {
				model[found[0]] = int32(-round)
			}
			assigned = []int{0}
			edit.Cols = slices.Insert(edit.Cols, 0, column.Scalar(column.Of(column.Int32), model[found[0]]))
		}
		editor := txn.NewEditor(t.Context(), table.Entry, assigned, 1)
		ok(editor.Write(edit))
		testenv.Must(editor.Finish())
		table.Entry = txn.Get("", "")
	}
}

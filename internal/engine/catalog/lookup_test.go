package catalog

import (
	"math/rand/v2"
	"runtime"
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
		table.Segments = append(table.Segments, newResident(b))
	}
	return table
}

func declareKey() [][]int { return [][]int{{0}} }

// rowsRead looks a value up without a filter, and so counts the rows that no index has ruled out.
func rowsRead(t *testing.T, table Table, field int, value int32) (rows int) {
	values := []*column.Vector{column.Scalar(column.Of(column.Int32), value)}
	req := source.Request{Columns: []source.Path{{0}}, Output: 1, Limit: -1}
	scan, _, err := table.ScanKeys(t.Context(), req, []plan.KeyValues{{Fields: []int{field}, Values: values}})
	ok(err)
	for part := testenv.Must(scan.Next()); part != nil; part = testenv.Must(scan.Next()) {
		for b := testenv.Must(part.Next()); b != nil; b = testenv.Must(part.Next()) {
			rows += b.Len
		}
	}
	return rows
}

func TestWhenAnIndexIsBuilt(t *testing.T) {
	for name, test := range map[string]struct {
		keys  func() [][]int
		field int
		scans int
	}{
		"a key":        {declareKey, 0, 1},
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
	want("beside a table in use", second, 1, 3)
	want("beside an idle table", second, idleLookups+2*scansAfterRefusal, 0)
	budget.Reserve(limit / 2)
	want("beside a query", second, 1, 2)
	runtime.KeepAlive(first)
}

func TestEditsOfOneRowComeToRewriteFewRows(t *testing.T) {
	catalog := InMemory()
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

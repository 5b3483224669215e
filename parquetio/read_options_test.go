package parquetio

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

func writeRecords(t testing.TB, opts WriterOptions, recs ...arrow.RecordBatch) []byte {
	t.Helper()
	var out bytes.Buffer
	w := testenv.Must(NewWriter(&out, recs[0].Schema(), opts))
	for _, rec := range recs {
		testenv.Must(0, w.Write(rec))
	}
	testenv.Must(0, w.Close())
	return out.Bytes()
}

func int64s(values []int64) arrow.Array {
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(le(values...))}
	return array.MakeFromData(array.NewData(arrow.PrimitiveTypes.Int64, len(values), buffers, nil, 0, 0))
}

func texts(n int, value func(i int) string) arrow.Array {
	b := array.NewStringBuilder(memory.DefaultAllocator)
	for i := range n {
		b.Append(value(i))
	}
	return b.NewArray()
}

// recordOf names its columns c0, c1 and so on.
func recordOf(columns ...arrow.Array) arrow.RecordBatch {
	fields := make([]arrow.Field, len(columns))
	for i, c := range columns {
		fields[i] = arrow.Field{Name: fmt.Sprint("c", i), Type: c.DataType(), Nullable: true}
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, -1)
}

func TestReadRandomSchemas(t *testing.T) {
	for seed := range uint64(120) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := arrowtest.New(seed)
			g.Exotic = seed%2 == 0
			schema := g.Schema()
			rec := g.Record(schema, 1+g.IntN(150))
			data := writeRecords(t, WriterOptions{Compression: "none", RowGroupRows: 100}, rec)
			f := testenv.Must(openBytes(data))
			if !g.Exotic && !f.Schema().Equal(schema) {
				t.Errorf("got %v, want %v", f.Schema(), schema)
			}
			sameInEveryWay(t, f, arrowtest.Rows(rec))
			damageAtRandom(t, withoutChecksums(data), 16)
		})
	}
}

func TestReadDecodesOnlyWhatIsAskedFor(t *testing.T) {
	broken := pagesOf(dataPage(3, format.Plain))
	file := nested(3, []object{group("s", required, 3), anInt, anInt.with(4, "broken"), group("t", required, 2),
		anInt.with(4, "b"), anInt.with(4, "c")},
		pagesOf(oneTwoThree), broken, broken, pagesOf(dataPage(3, format.Plain, le[int32](4, 5, 6))))
	f := testenv.Must(openBytes(file.bytes()))
	got := readRows(t, f, ReadOptions{Columns: [][]string{{"s", "t", "c"}, {"s", "a"}}})
	arrowtest.SameRows(t, "two fields", got, []string{"{1 {4}}", "{2 {5}}", "{3 {6}}"})

	none := &RowFilter{Keep: func(arrow.RecordBatch) ([]int32, error) { return nil, nil }}
	arrowtest.SameRows(t, "no rows kept", readRows(t, f, ReadOptions{Filter: none}), nil)
	discard := &RowFilter{Keep: everyThird}
	parquetprivate.Discard(discard, 0)
	arrowtest.SameRows(t, "discarded", readRows(t, f, ReadOptions{Filter: discard}), []string{"null"})

	_, err := tryRead(t, f, ReadOptions{Columns: [][]string{{"s", "a"}, {"s"}}})
	if err == nil || !strings.Contains(err.Error(), `"s.broken"`) {
		t.Errorf("the whole struct gave %v", err)
	}
}

func TestReadColumnsOfOneName(t *testing.T) {
	file := nested(3, nil, pagesOf(oneTwoThree), pagesOf(dataPage(3, format.Plain, le[int32](4, 5, 6))))
	file.footer = object{2: []any{object{4: "root", 5: 2}, anInt.with(9, 7), anInt},
		5: []any{object{1: "key", 2: "value"}, object{1: "bare"}}}
	f := testenv.Must(openBytes(file.bytes()))
	arrowtest.SameRows(t, "both", readRows(t, f, ReadOptions{Columns: [][]string{{"a"}, {"a"}}}),
		[]string{"1 | 4", "2 | 5", "3 | 6"})
	id, _ := f.Schema().Field(0).Metadata.GetValue("PARQUET:field_id")
	if id != "7" || fmt.Sprint(f.Metadata()) != "map[bare: key:value]" {
		t.Errorf("got the field id %q and %v", id, f.Metadata())
	}
}

func TestReadRefusesBadOptions(t *testing.T) {
	f := testenv.Must(openBytes(oneColumn(anInt, 3, pagesOf(oneTwoThree)).bytes()))
	keeping := func(rows ...int32) *RowFilter {
		return &RowFilter{Keep: func(arrow.RecordBatch) ([]int32, error) { return rows, nil }}
	}
	for _, opts := range []ReadOptions{
		{Columns: [][]string{{"b"}}}, {Columns: [][]string{{}}}, {Columns: [][]string{{"a", "b"}}},
		{RowGroups: []int{1}}, {RowGroups: []int{-1}}, {BatchRows: -1}, {Threads: -1}, {Strings: 3},
		{Filter: &RowFilter{}}, {Filter: &RowFilter{Keep: everyThird, Columns: []int{1}}},
		{Filter: keeping(1, 1)}, {Filter: keeping(-1)}, {Filter: keeping(3)},
		{Where: []Predicate{{Column: []string{"a"}}}}, {Where: []Predicate{{Column: []string{"a"}, Op: 9}}},
		{Where: []Predicate{{Column: []string{"a"}, Values: int64s([]int64{1})}}},
	} {
		if _, err := tryRead(t, f, opts); errs.KindOf(err) != errs.Invalid {
			t.Errorf("%+v gave %v", opts, err)
		}
	}
}

func TestReadChoosesTheLayoutOfEachColumn(t *testing.T) {
	const rows = 4000
	rec := recordOf(
		texts(rows, func(i int) string { return fmt.Sprint("one of a few long words, number ", i%5) }),
		texts(rows, func(i int) string { return fmt.Sprint("a value that occurs once, number ", i) }),
		texts(rows, func(i int) string { return fmt.Sprint(i) }),
		fromJSON(&arrow.Decimal128Type{Precision: 15, Scale: 2}, "["+strings.Repeat(`"1.5",`, rows-1)+`"2"]`),
	)
	f := testenv.Must(openBytes(writeRecords(t, WriterOptions{}, rec)))
	recs := readRecords(t, f, ReadOptions{Strings: Native, BatchRows: 1000})
	for _, got := range recs {
		for i, want := range []arrow.Type{arrow.DICTIONARY, arrow.STRING_VIEW, arrow.STRING, arrow.DECIMAL64} {
			if c := got.Column(i); c.DataType().ID() != want || c.Data().Buffers()[0] != nil {
				t.Errorf("column %d is %v, with the bitmap %v", i, c.DataType(), c.Data().Buffers()[0])
			}
		}
		if got.Column(0).Data().Dictionary() != recs[0].Column(0).Data().Dictionary() {
			t.Error("a batch has a dictionary of its own")
		}
	}
	// Views point into the page, where each value still follows its length.
	views := readRecords(t, f, ReadOptions{Strings: Views})[0]
	page := views.Column(1).Data().Buffers()[2].Bytes()
	if !bytes.Contains(page, byteArrays("a value that occurs once, number 1")) {
		t.Errorf("the views point into %.80q", page)
	}
	if words := views.Column(0).Data().Buffers(); len(words) != 3 || words[2].Len() > 200 {
		t.Errorf("five words take the buffers %v", words[2:])
	}
}

func TestReadCutsABatchWhoseOffsetsWouldOverflow(t *testing.T) {
	const rows, size = 4200, 1 << 19
	numbers := make([]int32, rows)
	for i := range numbers {
		numbers[i] = int32(i)
	}
	indices := dataPage(rows, format.RLEDictionary, binary.AppendUvarint([]byte{0}, rows<<1))
	f := testenv.Must(openBytes(nested(rows, []object{group("s", required, 2), anInt.with(4, "n"), aString},
		pagesOf(dataPage(rows, format.Plain, le(numbers...))),
		pagesOf(dictionaryPage(1, byteArrays(strings.Repeat("x", size))), indices)).bytes()))
	r := testenv.Must(f.Read(t.Context(), ReadOptions{Threads: 1}))
	defer r.Release()
	for batch, next := 0, 0; batch < 2; batch++ {
		if !r.Next() {
			t.Fatal(r.Err())
		}
		s := r.RecordBatch().Column(0).(*array.Struct)
		if !slices.Equal(s.Field(0).(*array.Int32).Values(), numbers[next:][:s.Len()]) ||
			len(s.Field(1).(*array.String).Value(s.Len()-1)) != size {
			t.Errorf("batch %d does not go on from row %d", batch, next)
		}
		next += s.Len()
	}
	recs := testenv.Must(arrowtest.Drain(testenv.Must(f.Read(t.Context(), ReadOptions{Strings: Views}))))
	if len(recs) != 1 || recs[0].NumRows() != rows {
		t.Errorf("views came in %d batches", len(recs))
	}
}

func TestReadFetchesSmallNeighboursAtOnce(t *testing.T) {
	data := writeRecords(t, WriterOptions{}, recordOf(slices.Repeat([]arrow.Array{int64s([]int64{1, 2})}, 500)...))
	r := &countingReader{ReaderAt: bytes.NewReader(data)}
	rows := readRows(t, testenv.Must(Open(r, int64(len(data)), OpenOptions{})), ReadOptions{Threads: 4})
	if len(rows) != 2 || strings.Count(rows[1], "2") != 500 || r.calls.Load() > 3 {
		t.Errorf("%d reads gave %.50q", r.calls.Load(), rows)
	}
}

func TestReadHoldsLittleOfALargeRowGroup(t *testing.T) {
	const pages, perPage = 200, 1 << 15
	values := dataPage(perPage, format.Plain, bytes.Repeat(byteArrays("four"), perPage))
	f := testenv.Must(openBytes(oneColumn(aString, pages*perPage,
		pagesOf(slices.Repeat([]page{values}, pages)...)).bytes()))
	live := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	before, r := live(), testenv.Must(f.Read(t.Context(), ReadOptions{Threads: 2}))
	defer r.Release()
	for range 90 {
		if !r.Next() {
			t.Fatal(r.Err())
		}
	}
	if held := live() - before; held > 8<<20 {
		t.Errorf("the reader holds %d bytes", held)
	}
}

func TestReadStopsWhenAskedTo(t *testing.T) {
	f := testenv.Must(openBytes(writeRecords(t, WriterOptions{RowGroupRows: 100}, recordOf(int64s(make([]int64, 1000))))))
	for _, threads := range []int{1, 4} {
		ctx, cancel := context.WithCancel(t.Context())
		r := testenv.Must(f.Read(ctx, ReadOptions{BatchRows: 10, Threads: threads}))
		r.Next()
		if cancel(); r.Next() || !errors.Is(r.Err(), context.Canceled) {
			t.Errorf("cancelling gave %v", r.Err())
		}

		r = testenv.Must(f.Read(t.Context(), ReadOptions{BatchRows: 10, Threads: threads}))
		r.Next()
		rec := r.RecordBatch()
		if r.Release(); r.Next() || len(arrowtest.Rows(rec)) != 10 {
			t.Error("the reader outlived its release, or its record did not")
		}

		panics := &RowFilter{Keep: func(arrow.RecordBatch) ([]int32, error) { panic("in the filter") }}
		_, err := tryRead(t, f, ReadOptions{Filter: panics, Threads: threads})
		if err == nil || !strings.Contains(err.Error(), "in the filter") {
			t.Errorf("a panic gave %v", err)
		}
	}
}

func TestStatsAddUpRowGroups(t *testing.T) {
	rec := recordOf(fromJSON(arrow.PrimitiveTypes.Int16, "[3, null, null, null, -7, 900]"))
	f := testenv.Must(openBytes(writeRecords(t, WriterOptions{RowGroupRows: 2}, rec)))
	if s := f.Stats([]string{"c0"}); s.Nulls != 3 || fmt.Sprint(s.Bounds) != "[-7 900]" {
		t.Errorf("got %+v", s)
	}
	arrowtest.SameRows(t, "two groups", readRows(t, f, ReadOptions{RowGroups: []int{2, 0}}),
		[]string{"-7", "900", "3", "null"})
}

package catalog

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func ok(err error) {
	if err != nil {
		panic(err)
	}
}

const null = "NULL"

var text = column.Of(column.String)

// batchOf holds each value as text and as a list of that text, in a random layout.
func batchOf(rnd *rand.Rand, values []string) *column.Batch {
	valid := column.FullBitmap(len(values))
	for i, value := range values {
		if value == null {
			valid.Clear(i)
		}
	}
	flat := column.Strings(text, append([]string{"unused"}, values...)...).Slice(1, len(values)+1).Masked(valid)
	v := []*column.Vector{flat, flat.ToViews(), flat.ToDict()}[rnd.IntN(3)]
	lists := column.NewList(column.ListOf(text), column.Sequence(0, v.Len+1), v, nil)
	return &column.Batch{Cols: []*column.Vector{v, lists}, Len: v.Len}
}

func valuesOf(t *testing.T, table Table) (values []string) {
	req := source.Request{Columns: []source.Path{{0}, {1}}, Output: 2, Limit: -1, BatchRows: 5}
	scan := testenv.Must(table.Scan(t.Context(), req))
	for part := testenv.Must(scan.Next()); part != nil; part = testenv.Must(scan.Next()) {
		for b := testenv.Must(part.Next()); b != nil; b = testenv.Must(part.Next()) {
			for i := range b.Len {
				elems, at, _ := b.Cols[1].Span(i)
				if b.Cols[0].Format(i) != elems.Format(at) {
					t.Fatalf("the columns of a row differ: %s and %s", b.Cols[0].Format(i), elems.Format(at))
				}
				values = append(values, null)
				if !b.Cols[0].IsNull(i) {
					values[len(values)-1] = b.Cols[0].Text(i)
				}
			}
		}
	}
	return values
}

// With tiny limits, writes cross every boundary of rows and of bytes. Half of the tables keep being spilled.
func TestSegmentsAgreeWithAModel(t *testing.T) {
	full := segmentSize{rows: 50, bytes: 2000}
	for seed := range uint64(40) {
		catalog := unlimited()
		catalog.full = full
		txn := testenv.Must(catalog.Begin())
		rnd := rand.New(rand.NewPCG(seed, 0))
		random := func(n int) (values []string) {
			for range n {
				length := []int{0, 3, 12, 13, 40, 3000}[rnd.IntN(5)+rnd.IntN(40)/39]
				value := strings.Repeat(string(rune('a'+rnd.IntN(26))), length)
				values = append(values, []string{null, value}[min(1, rnd.IntN(9))])
			}
			return values
		}
		fields := []column.Field{{Name: "s", Type: text}, {Name: "l", Type: column.ListOf(text)}}
		txn.Create(&Entry{Schema: DefaultSchema, Name: "t", Fields: fields})
		var model []string
		for range 40 {
			table := txn.Get(DefaultSchema, "t")
			var ids []int64
			for _, row := range rnd.Perm(len(model))[:rnd.IntN(len(model)/2+1)] {
				ids = append(ids, int64(row))
			}
			idColumn := column.New(column.Of(column.Int64), ids, nil)
			switch rnd.IntN(8) {
			case 0:
				editor := txn.NewEditor(t.Context(), table, nil, 1)
				ok(editor.Write(&column.Batch{Cols: []*column.Vector{idColumn}, Len: len(ids)}))
				testenv.Must(editor.Finish())
				for _, id := range slices.Backward(slices.Sorted(slices.Values(ids))) {
					model = slices.Delete(model, int(id), int(id)+1)
				}
			case 1:
				values, editor := random(len(ids)), txn.NewEditor(t.Context(), table, []int{0, 1}, 1)
				b := batchOf(rnd, values)
				b.Cols = append(b.Cols, idColumn)
				for lo := 0; lo < b.Len; lo += 7 {
					ok(editor.Write(b.Slice(lo, min(b.Len, lo+7))))
				}
				testenv.Must(editor.Finish())
				for i, id := range ids {
					model[id] = values[i]
				}
			default:
				w := txn.NewWriter(t.Context(), table, 2)
				for range 1 + rnd.IntN(2) {
					values := random(rnd.IntN(1 + []int{3, 3, 3, 120}[rnd.IntN(4)]))
					ok(w.Write(batchOf(rnd, values)))
					model = append(model, values...)
				}
				segments := testenv.Must(w.Finish())
				for _, s := range segments {
					if s.Rows() > full.rows || s.Rows() > 1 && s.Bytes() > 2*full.bytes {
						t.Fatalf("a segment has %d rows and %d bytes", s.Rows(), s.Bytes())
					}
				}
				ok(txn.Append(t.Context(), table, segments, 2))
				w.Close()
			}
			if seed%2 == 1 && rnd.IntN(2) == 0 {
				spillAll(t, catalog.tables)
			}
			if got := valuesOf(t, Table{Entry: txn.Get(DefaultSchema, "t")}); !slices.Equal(got, model) {
				t.Fatalf("seed %d: the table's %d rows differ from the model's %d", seed, len(got), len(model))
			}
		}
		table, joined := Table{Entry: txn.Get(DefaultSchema, "t")}, []string(nil)
		for _, share := range testenv.Must(table.Split(&source.Request{}, 3)) {
			joined = append(joined, valuesOf(t, table.Only(share))...)
		}
		if !slices.Equal(joined, model) {
			t.Fatalf("seed %d: the shares do not make up the table", seed)
		}
	}
}

func TestMergingIsLogarithmic(t *testing.T) {
	const commits = 100_000
	full := unlimited().full
	var (
		segments           []Segment
		rewritten, longest int
	)
	sized := func(rows int) Segment { return &resident{rows: rows, bytes: int64(rows)} }
	for range commits {
		segments = append(segments, sized(1))
		if from := mergeFrom(segments, full); from < len(segments) {
			rows := int((&Entry{Segments: segments[from:]}).Rows())
			segments, rewritten = append(segments[:from], sized(rows)), rewritten+rows
		}
		longest = max(longest, len(segments))
	}
	if longest > 25 || rewritten > 17*commits {
		t.Fatalf("up to %d segments, and %d rows rewritten", longest, rewritten)
	}
}

func TestDistinctEstimates(t *testing.T) {
	for distinct, within := range map[int][2]int64{3: {3, 3}, 500: {400, 600}, 200_000: {0, 0}} {
		values, rnd := make([]int64, 200_000), rand.New(rand.NewPCG(1, 2))
		for i := range values {
			values[i] = rnd.Int64N(int64(distinct))
		}
		v := column.New(column.Of(column.Int64), values, nil)
		table := Borrowed([]column.Field{{Type: v.Type}}, &column.Batch{Cols: []*column.Vector{v}, Len: v.Len})
		table.estimate = &estimate{}
		if got := table.Stats().Distinct[0]; got < within[0] || got > within[1] {
			t.Errorf("%d distinct values are estimated as %d", distinct, got)
		}
	}
}

func TestBoundsSkipSegmentsInMemory(t *testing.T) {
	for _, typ := range []*column.Type{column.Of(column.Int64), column.Of(column.Date)} {
		numbers := func(values ...int32) *column.Vector {
			if typ.Kind == column.Date {
				return column.New(typ, values, nil)
			}
			return column.New(typ, kernel.Convert[int64](values), nil)
		}
		table := Table{Entry: &Entry{Fields: []column.Field{{Type: typ}}}}
		for lo := -100; lo < 200; lo += 100 {
			b := &column.Batch{Cols: []*column.Vector{numbers(column.Sequence(lo, lo+100)...)}, Len: 100}
			table.Segments = append(table.Segments, newResident(b, b.StoredSize()))
		}
		for _, test := range []struct {
			op     source.Op
			values []int32
			rows   int
		}{
			{source.Eq, []int32{0}, 100}, {source.Eq, []int32{99, -1}, 200}, {source.Eq, []int32{200}, 0},
			{source.Le, []int32{0}, 200}, {source.Lt, []int32{-1}, 100},
			{source.Ge, []int32{99}, 200}, {source.Gt, []int32{100}, 100},
		} {
			bounds := []source.Bound{{Op: test.op, Values: numbers(test.values...)}}
			req := source.Request{Columns: []source.Path{{0}}, Output: 1, Limit: -1, Bounds: bounds}
			scan := testenv.Must(table.Scan(t.Context(), req))
			rows := 0
			for part := testenv.Must(scan.Next()); part != nil; part = testenv.Must(scan.Next()) {
				if b := testenv.Must(part.Next()); b != nil {
					rows += b.Len
				}
			}
			if rows != test.rows {
				t.Errorf("%s, %+v: the scan read %d rows", typ, test, rows)
			}
		}
	}
}

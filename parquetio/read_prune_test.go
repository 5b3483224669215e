package parquetio

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

func fromJSON(t arrow.DataType, text string) arrow.Array {
	a, _, err := array.FromJSON(memory.DefaultAllocator, t, strings.NewReader(text))
	return testenv.Must(a, err)
}

// order compares two values as arrowtest spells them.
func order(a, b string, float bool) int {
	if a[0] == '"' {
		return strings.Compare(testenv.Must(strconv.Unquote(a)), testenv.Must(strconv.Unquote(b)))
	}
	if float {
		x, y := testenv.Must(strconv.ParseFloat(a, 64)), testenv.Must(strconv.ParseFloat(b, 64))
		return -cmp.Compare(-x, -y) // NaN goes last
	}
	x, okX := new(big.Int).SetString(a, 10)
	y, okY := new(big.Int).SetString(b, 10)
	if okX && okY {
		return x.Cmp(y)
	}
	return strings.Compare(a, b)
}

func passes(cell string, p Predicate) bool {
	if p.Op >= IsNull || cell == "null" {
		return p.Op >= IsNull && (cell == "null") == (p.Op == IsNull)
	}
	for i := range p.Values.Len() {
		if v := arrowtest.Value(p.Values, i); v != "null" {
			c := order(cell, v, arrow.IsFloating(p.Values.DataType().ID()))
			if [...]bool{Eq: c == 0, Lt: c < 0, Le: c <= 0, Gt: c > 0, Ge: c >= 0}[p.Op] {
				return true
			}
		}
	}
	return false
}

// losesNoRow filters a file by its own values, pruned and not. It returns how many rows pruning saved.
func losesNoRow(t *testing.T, f *File, trials int) (saved int64) {
	t.Helper()
	recs, g := readRecords(t, f, ReadOptions{}), arrowtest.New(uint64(f.NumRows()))
	rows := arrowtest.Rows(recs...)
	var columns []int
	for i, field := range f.Schema().Fields() {
		if _, nested := arrowbuf.Storage(field.Type).(arrow.NestedType); !nested {
			columns = append(columns, i)
		}
	}
	for range min(len(recs), len(columns), 1) * trials {
		c := arrowtest.Pick(g, columns...)
		values := arrowtest.Pick(g, recs...).Column(c)
		p, at := Predicate{Column: []string{f.Schema().Field(c).Name}, Op: Op(g.IntN(9) % 7)}, g.IntN(values.Len())
		if p.Values = array.NewSlice(values, int64(at), int64(at+1)); p.Op == Eq {
			p.Values = array.NewSlice(values, int64(at), int64(min(at+1+g.IntN(2)*5, values.Len())))
		}
		var want []string
		i := 0
		for _, rec := range recs {
			for row := range int(rec.NumRows()) {
				if i++; passes(arrowtest.Value(rec.Column(c), row), p) {
					want = append(want, rows[i-1])
				}
			}
		}
		saved += f.NumRows()
		filter := &RowFilter{Columns: []int{c}, Keep: func(rec arrow.RecordBatch) (keep []int32, _ error) {
			for row := range int(rec.NumRows()) {
				if saved--; passes(arrowtest.Value(rec.Column(0), row), p) {
					keep = append(keep, int32(row))
				}
			}
			return keep, nil
		}}
		got := readRows(t, f, ReadOptions{Where: []Predicate{p}, Filter: filter, Threads: 1, BatchRows: 1 + g.IntN(500)})
		arrowtest.SameRows(t, fmt.Sprint(p), got, want)
	}
	return saved
}

func TestPruningLosesNoRowOfTheCorpus(t *testing.T) {
	var saved int64
	for _, path := range testenv.Must(filepath.Glob(testenv.Corpus(t, "parquet-testing/*.parquet"))) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			f := testenv.Must(openBytes(testenv.Must(os.ReadFile(path))))
			saved += losesNoRow(t, f, int(min(60, 2+20_000/(1+f.NumRows()*int64(f.Schema().NumFields())))))
		})
	}
	if saved == 0 {
		t.Error("nothing was pruned")
	}
}

func TestPruningLosesNoRowOfOurFiles(t *testing.T) {
	var saved int64
	for seed := range uint64(60) {
		g := arrowtest.New(seed)
		g.Exotic = seed%2 == 0
		schema := arrow.NewSchema([]arrow.Field{g.Field("a", 0), g.Field("b", 0), g.Field("c", 2)}, nil)
		opts := WriterOptions{RowGroupRows: 1 + int64(g.IntN(4))}
		for _, field := range schema.Fields()[:2] {
			with := opts
			with.BloomFilters = append(with.BloomFilters, field.Name)
			if _, err := NewWriter(io.Discard, schema, with); err == nil && seed%3 != 0 {
				opts = with
			}
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			saved += losesNoRow(t, testenv.Must(openBytes(writeRecords(t, opts, g.Record(schema, 24)))), 25)
		})
	}
	if saved < 5000 {
		t.Errorf("only %d rows were pruned", saved)
	}
}

func TestPruningTrustsOnlySoundStatistics(t *testing.T) {
	aDouble := primitive("a", required, format.Double)
	aDecimal := primitive("a", required, format.FixedLenByteArray).with(2, 1).with(6, decimalType).with(7, 0).with(8, 2)
	bounds := func(lo, hi any) object { return object{6: lo, 5: hi} }
	for name, c := range map[string]struct {
		element, stats object
		unordered      bool
		op             Op
		values         string
		want           bool
	}{
		"below":          {element: anInt, stats: bounds(le[int32](-5), le[int32](5)), op: Lt, values: "[-5]"},
		"between values": {element: anInt, stats: bounds(le[int32](-5), le[int32](5)), values: "[9, null, -6]"},
		"old signed bounds": {
			element: anInt, stats: object{2: le[int32](-5), 1: le[int32](5)}, unordered: true, op: Gt, values: "[5]",
		},
		"old bounds of unsigned": {
			element: anInt.with(6, uint32Type), stats: object{2: le[int32](1), 1: le[int32](5)}, values: "[9]", want: true,
		},
		"unsigned": {
			element: anInt.with(6, uint32Type), stats: bounds(le[int32](1), le[int32](-1)), op: Lt, values: "[1]",
		},
		"old bounds of text": {element: aString, stats: object{2: "a", 1: "z"}, values: `["é"]`, want: true},
		"text in no declared order": {
			element: aString, stats: bounds("a", "z"), unordered: true, values: `["é"]`, want: true,
		},
		"text":                       {element: aString, stats: bounds("a", "z"), values: `["é"]`},
		"a truncated maximum":        {element: aString, stats: bounds("a", "b"), values: `["bb"]`, want: true},
		"an exact maximum":           {element: aString, stats: bounds("a", "b").with(7, true), values: `["bb"]`},
		"decimals compared unsigned": {element: aDecimal, stats: bounds("\x01", "\xff"), values: `["5"]`, want: true},
		"decimals":                   {element: aDecimal, stats: bounds("\xff", "\x01"), values: `["5"]`},
		"a bound of the wrong size":  {element: anInt, stats: bounds("\x01", "\x01"), values: "[5]", want: true},
		"uncounted NaN":              {element: aDouble, stats: bounds(le(1.0), le(2.0)), op: Gt, values: "[3]", want: true},
		"no NaN":                     {element: aDouble, stats: bounds(le(1.0), le(2.0)).with(9, 0), op: Gt, values: "[3]"},
		"NaN equals no number":       {element: aDouble, stats: bounds(le(1.0), le(2.0)), values: "[3]"},
		"NaN as a bound": {
			element: aDouble, stats: bounds(le(1.0), le(math.NaN())), op: Lt, values: "[0]", want: true,
		},
		"the other zero": {
			element: aDouble, stats: bounds(le(-1.0), le(math.Copysign(0, -1))), values: "[0]", want: true,
		},
		"no nulls":        {element: anOptional, stats: object{3: 0}, op: IsNull},
		"uncounted nulls": {element: anOptional, stats: object{}, op: IsNull, want: true},
		"only nulls":      {element: anOptional, stats: object{3: 3}, op: NotNull},
	} {
		file := oneColumn(c.element, 3, rawChunk{pages: []page{oneTwoThree}, meta: object{12: c.stats}})
		if c.unordered {
			file.footer = object{7: []any{}}
		}
		f := testenv.Must(openBytes(file.bytes()))
		p := Predicate{Column: []string{"a"}, Op: c.op, Values: fromJSON(f.Schema().Field(0).Type, cmp.Or(c.values, "[]"))}
		if got := f.MayMatch(0, []Predicate{p}); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestPruningDoubtsPagesMarkedNull(t *testing.T) {
	values := dataPage(1, format.Plain, levels(1), le[int32](7))
	index := object{1: []any{true, true}, 2: []any{"", ""}, 3: []any{"", ""}, 5: []any{-1, 1}}
	f := testenv.Must(openBytes(oneColumn(anOptional, 2,
		rawChunk{pages: []page{values, dataPage(1, format.Plain, levels(0))}, columnIndex: index}).bytes()))
	got := readRows(t, f, ReadOptions{Where: []Predicate{{Column: []string{"a"}, Op: NotNull}}})
	if !slices.Equal(got, []string{"7"}) {
		t.Errorf("got %v", got)
	}
}

func TestPruningDoubtsZerosInPlaceOfBounds(t *testing.T) {
	zeros := []any{le[int32](0), le[int32](0)}
	index := object{1: []any{false, false}, 2: zeros, 3: zeros}
	f := testenv.Must(openBytes(oneColumn(anInt, 6,
		rawChunk{pages: []page{oneTwoThree, oneTwoThree}, columnIndex: index}).bytes()))
	where := []Predicate{{Column: []string{"a"}, Values: fromJSON(arrow.PrimitiveTypes.Int32, "[2]")}}
	if got := readRows(t, f, ReadOptions{Where: where}); len(got) != 6 {
		t.Errorf("got %v", got)
	}
}

func TestPruningUsesOthersBloomFilters(t *testing.T) {
	for _, name := range []string{"stats", "with_length"} {
		f := testenv.Must(openBytes(testenv.Must(os.ReadFile(testenv.Corpus(t,
			"parquet-testing/data_index_bloom_encoding_"+name+".parquet")))))
		for values, want := range map[string]int{`["Hello"]`: 14, `["absent"]`: 0, `["a1","a2","a3","a4","a5"]`: 0,
			`["a1","a2","a3","a4","dog"]`: 14} {
			where := []Predicate{{Column: []string{"String"}, Values: fromJSON(arrow.BinaryTypes.String, values)}}
			if got := readRows(t, f, ReadOptions{Where: where}); len(got) != want || !f.MayMatch(0, where) {
				t.Errorf("%s, %s: got %d rows", name, values, len(got))
			}
		}
	}
}

func TestPruningUsesABloomFilterWithoutItsLength(t *testing.T) {
	one := object{1: object{}}
	empty := append(object{1: 32, 2: one, 3: one, 4: one}.bytes(), make([]byte, 32)...) // it denies every value
	carrier := page{object{1: 1, 2: len(empty)}, empty}
	at := 4 + len(oneTwoThree.bytes()) + len(carrier.bytes()) - len(empty)
	f := testenv.Must(openBytes(oneColumn(anInt, 3,
		rawChunk{pages: []page{oneTwoThree, carrier}, meta: object{14: at}}).bytes()))
	got := readRows(t, f, ReadOptions{Where: []Predicate{{Column: []string{"a"},
		Values: fromJSON(arrow.PrimitiveTypes.Int32, "[9]")}}})
	if len(got) > 0 {
		t.Errorf("got %v", got)
	}
}

type countingReader struct {
	io.ReaderAt
	bytes, calls atomic.Int64
}

func (r *countingReader) ReadAt(p []byte, at int64) (int, error) {
	r.calls.Add(1)
	r.bytes.Add(int64(len(p)))
	return r.ReaderAt.ReadAt(p, at)
}

func TestPointLookupReadsLittle(t *testing.T) {
	const rows = 2_000_000
	keys, noise := make([]int64, rows), make([]int64, rows)
	for i := range keys {
		keys[i], noise[i] = 3*int64(i), int64(i)*0x1e3779b97f4a7c15
	}
	data := writeRecords(t, WriterOptions{Compression: "none"}, recordOf(int64s(keys), int64s(noise)))
	r := &countingReader{ReaderAt: bytes.NewReader(data)}
	f := testenv.Must(Open(r, int64(len(data)), OpenOptions{}))
	got := readRows(t, f, ReadOptions{Where: []Predicate{{Column: []string{"c0"},
		Values: int64s(keys[1_234_567:1_234_568])}}})
	if !slices.Contains(got, fmt.Sprint(keys[1_234_567], " | ", noise[1_234_567])) ||
		r.bytes.Load() > int64(len(data))/50 {
		t.Errorf("got %d rows from %d of %d bytes", len(got), r.bytes.Load(), len(data))
	}
}

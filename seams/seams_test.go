package seams_test

import (
	"encoding/hex"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/seams"
)

func ExampleAddTime() {
	const hour = 3600
	fmt.Println(seams.AddTime(23*hour, 2*hour, arrow.Second) / hour)
	// Output: 1
}

func ExampleCheck() {
	schema := arrow.NewSchema([]arrow.Field{{Name: "at", Type: arrow.FixedWidthTypes.Time32s}}, nil)
	b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	b.Field(0).(*array.Time32Builder).AppendValues([]arrow.Time32{0, 26 * 3600}, nil)
	fmt.Println(seams.Check(b.NewRecordBatch(), 0))
	// Output: column "at", row 1: the time 93600 s is outside the day (0 to 86399)
}

func TestWordSwapBytes(t *testing.T) {
	ursus := []seams.Int128{{Hi: 1, Lo: 2}}
	out, back := make([]decimal128.Num, 1), make([]seams.Int128, 1)
	seams.SwapOut(out, ursus, 38)
	seams.SwapIn(back, out)
	for got, want := range map[string]string{
		hex.EncodeToString(mem.Bytes(out)):  "02000000000000000100000000000000",
		hex.EncodeToString(mem.Bytes(back)): "01000000000000000200000000000000",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestPrecisionEndsAtTheLastNine(t *testing.T) {
	one := decimal128.FromI64(1)
	for p := int32(1); p <= 38; p++ {
		top := decimal128.GetMaxValue(p)
		for v, fits := range map[decimal128.Num]bool{
			top: true, top.Negate(): true, top.Add(one): false, top.Negate().Sub(one): false,
			decimal128.New(math.MinInt64, 0): false, decimal128.New(math.MaxInt64, math.MaxUint64): false,
		} {
			for at := range 9 { // every lane of the vector loop, and its tail
				in, out := make([]seams.Int128, 9), make([]decimal128.Num, 9)
				in[at] = seams.Int128{Hi: v.HighBits(), Lo: v.LowBits()}
				if seams.SwapOut(out, in, p) != fits || out[at] != v {
					t.Errorf("precision %d, %s at %d: want fits=%v, got %s", p, v.BigInt(), at, fits, out[at].BigInt())
				}
			}
		}
	}
}

func TestTimeWraps(t *testing.T) {
	for _, unit := range arrow.TimeUnitValues {
		hour := seams.TicksPerDay(unit) / 24
		for name, c := range map[string][2]int64{
			"23:00 + 2h":           {seams.AddTime(23*hour, 2*hour, unit), hour},
			"01:00 - 2h":           {seams.SubTime(hour, 2*hour, unit), 23 * hour},
			"23:50 + 106751 days":  {seams.AddTime(143*hour/6, 106751*24*hour, unit), 143 * hour / 6},
			"a second before 1970": {seams.WrapTime(-hour/3600, unit), 86399 * (hour / 3600)},
			"the least duration":   {seams.AddTime(seams.SubTime(5, math.MinInt64, unit), math.MinInt64, unit), 5},
		} {
			if c[0] != c[1] {
				t.Errorf("%s in %s = %d, want %d", name, unit, c[0], c[1])
			}
		}
	}
}

func data(dt arrow.DataType, n, nulls int, children []arrow.ArrayData, buffers ...[]byte) *array.Data {
	var wrapped []*memory.Buffer
	for _, b := range buffers {
		if wrapped = append(wrapped, nil); b != nil {
			wrapped[len(wrapped)-1] = memory.NewBufferBytes(b)
		}
	}
	return array.NewData(dt, n, wrapped, children, nulls, 0)
}

func ints(values ...int32) []byte { return mem.Bytes(values) }

// unchecked is an array that arrow-go has not looked at, as one from C may be.
type unchecked struct {
	arrow.Array
	data arrow.ArrayData
}

func (u unchecked) Data() arrow.ArrayData    { return u.data }
func (u unchecked) DataType() arrow.DataType { return u.data.DataType() }
func (u unchecked) Len() int                 { return u.data.Len() }
func (u unchecked) Retain()                  {}

func record(d arrow.ArrayData) arrow.RecordBatch {
	schema := arrow.NewSchema([]arrow.Field{{Name: "x", Type: d.DataType(), Nullable: true}}, nil)
	return array.NewRecordBatch(schema, []arrow.Array{unchecked{data: d}}, int64(d.Len()))
}

func TestValidateNamesTheFault(t *testing.T) {
	text, view, int32s := arrow.BinaryTypes.String, arrow.BinaryTypes.StringView, arrow.PrimitiveTypes.Int32
	seconds := func(values ...int32) *array.Data {
		return data(arrow.FixedWidthTypes.Time32s, len(values), 0, nil, nil, ints(values...))
	}
	inStruct := func(valid byte, nulls int) *array.Data {
		child := seconds(1, 86400)
		return data(arrow.StructOf(arrow.Field{Name: "t", Type: child.DataType()}), 2, nulls, []arrow.ArrayData{child},
			[]byte{valid})
	}
	dictionary := func(codes ...int32) *array.Data {
		d := data(&arrow.DictionaryType{IndexType: int32s, ValueType: arrow.FixedWidthTypes.Time32s}, len(codes), 0,
			nil, nil, ints(codes...))
		d.SetDictionary(seconds(5, -1))
		return d
	}
	deep := int32s
	for range seams.MaxDepth {
		deep = arrow.ListOf(deep)
	}
	const abcd = 0x64636261
	for _, c := range []struct {
		data arrow.ArrayData
		want string
	}{
		{seconds(0, 93600), `column "x", row 101: the time 93600 s is outside the day`},
		{seconds(86400), "the time 86400 s"},
		{seconds(-1), "the time -1 s"},
		{inStruct(3, 0), `column "x.t", row 101`},
		{inStruct(1, 1), ""},
		{dictionary(0, 0), ""},
		{dictionary(0, 1), "row 101: the time -1 s"},
		{dictionary(2), "dictionary index 2"},
		{data(&arrow.Decimal128Type{Precision: 5}, 1, 0, nil, nil, ints(10000000, 0, 0, 0)),
			"10000000 does not fit DECIMAL(5,0)"},
		{data(&arrow.Decimal32Type{Precision: 2, Scale: 1}, 1, 0, nil, nil, ints(-100)), "-10.0 does not fit DECIMAL(2,1)"},
		{data(arrow.FixedWidthTypes.Date64, 1, 0, nil, nil, ints(5, 0)), "not a whole day"},
		{data(int32s, 3, 0, nil, nil, ints(1, 2)), "too few for 3 rows"},
		{data(int32s, 2, 2, nil, []byte{1}, ints(1, 2)), "the null count is 2"},
		{data(text, 2, 0, nil, nil, ints(0, 2, 1), []byte("ab")), "offset 2 is 1"},
		{data(text, 1, 0, nil, nil, ints(0, 3), []byte("ab")), "the last offset is 3"},
		{data(text, 2, 0, nil, nil, ints(0, 1, 2), []byte("é")), `row 100: "\xc3" is not valid UTF-8`},
		{data(text, 1, 0, nil, nil, ints(0, 99), []byte(strings.Repeat("é", 48)+"\xed\xa0\x80")), "not valid UTF-8"},
		{data(text, 1, 0, nil, nil, ints(0, 96), []byte(strings.Repeat("é", 47)+"\xe2\x82")), "not valid UTF-8"},
		{data(text, 1, 0, nil, nil, ints(0, 99), []byte(strings.Repeat("é", 48)+"€")), ""},
		{data(text, 2, 1, nil, []byte{1}, ints(0, 1, 2), []byte("a\xff")), ""},
		{data(view, 1, 0, nil, nil, ints(1, 0xff, 0, 0)), "not valid UTF-8"},
		{data(view, 1, 0, nil, nil, ints(3, abcd, 0, 0)), "not padded with zeros"},
		{data(view, 1, 0, nil, nil, ints(-1, 0, 0, 0)), "negative length"},
		{data(view, 1, 0, nil, nil, ints(13, abcd, 0, 1), []byte("abcdefghijklm")), "points outside"},
		{data(view, 1, 0, nil, nil, ints(13, abcd, 1, 0), []byte("abcdefghijklm")), "points outside"},
		{data(view, 1, 0, nil, nil, ints(13, abcd+1, 0, 0), []byte("abcdefghijklm")), "prefix that differs"},
		{data(arrow.ListOf(int32s), 1, 0, []arrow.ArrayData{seconds(1)}, nil, ints(0, 2)), "the last offset is 2"},
		{data(deep, 0, 0, nil, nil, nil), "deeper than the limit of 64"},
	} {
		err := seams.Validate(record(c.data), 100)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.data.DataType(), err, c.want)
		}
		if validInTwoSteps(record(c.data)) != (c.want == "") {
			t.Errorf("%s: the outline and the rows do not agree with %q", c.data.DataType(), c.want)
		}
	}
}

// validInTwoSteps checks a record's outline, and then its rows, three at a time.
func validInTwoSteps(rec arrow.RecordBatch) bool {
	if seams.ValidateOutline(rec, 0) != nil {
		return false
	}
	for _, column := range rec.Columns() {
		for lo := 0; lo < column.Len(); lo += 3 {
			if !seams.ValidRows(column.Data(), lo, min(lo+3, column.Len())) {
				return false
			}
		}
	}
	return true
}

func TestTheErrorDoesNotDependOnBatches(t *testing.T) {
	refused := 0
	for seed := range uint64(500) {
		g := arrowtest.New(seed)
		g.Exotic, g.BadRate = true, 0.05
		rec := g.Record(g.Schema(), 30)
		whole := seams.Check(rec, 0)
		var first error
		for row := int64(0); row < 30 && first == nil; row++ {
			first = seams.Validate(rec.NewSlice(row, row+1), row)
		}
		if fmt.Sprint(first) != fmt.Sprint(whole) {
			t.Fatalf("seed %d: %v as a whole, %v row by row", seed, whole, first)
		}
		if validInTwoSteps(rec) != (whole == nil) {
			t.Fatalf("seed %d: the outline and the rows do not agree with %v", seed, whole)
		}
		if whole != nil {
			refused++
		}
	}
	if refused < 50 || refused > 450 {
		t.Errorf("%d of 500 records were refused", refused)
	}
}

package arrowtest

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/float16"
)

// Value returns row i as text, in a way that depends on its value, and not on its layout. It reads
// through arrow-go's accessors, so it shares no mistake with the code under test.
func Value(a arrow.Array, i int) string {
	if a.DataType().ID() == arrow.NULL || a.IsNull(i) {
		return "null"
	}
	switch a := a.(type) {
	case array.ExtensionArray:
		return Value(a.Storage(), i)
	case *array.Dictionary:
		return Value(a.Dictionary(), a.GetValueIndex(i))
	case *array.RunEndEncoded:
		return Value(a.Values(), a.GetPhysicalIndex(i))
	case *array.Struct:
		var fields []string
		for k := range a.NumField() {
			fields = append(fields, Value(a.Field(k), i))
		}
		return "{" + strings.Join(fields, " ") + "}"
	case array.ListLike:
		var items []string
		lo, hi := a.ValueOffsets(i)
		for k := lo; k < hi; k++ {
			items = append(items, Value(a.ListValues(), int(k)))
		}
		return "[" + strings.Join(items, " ") + "]"
	}
	return flatValue(a, i)
}

func flatValue(a arrow.Array, i int) string {
	var v any
	switch a := a.(type) {
	case interface{ Value(int) string }:
		return fmt.Sprintf("%q", a.Value(i))
	case interface{ Value(int) []byte }:
		return fmt.Sprintf("%q", a.Value(i))
	case *array.Decimal32:
		v = a.Value(i)
	case *array.Decimal64:
		v = a.Value(i)
	case *array.Decimal128:
		v = a.Value(i).BigInt()
	case *array.Decimal256:
		v = a.Value(i).BigInt()
	case *array.Float16:
		v = halfToFloat(a.Value(i))
	case *array.Float32:
		v = a.Value(i)
	case *array.Float64:
		v = a.Value(i)
	case *array.Date32:
		v = int64(a.Value(i))
	case *array.Date64:
		v = int64(a.Value(i)) / millisPerDay
	case *array.Time32:
		v = int64(a.Value(i))
	case *array.Time64:
		v = int64(a.Value(i))
	case *array.Timestamp:
		v = int64(a.Value(i))
	case *array.MonthInterval:
		v = arrow.MonthDayNanoInterval{Months: int32(a.Value(i))}
	case *array.DayTimeInterval:
		v = arrow.MonthDayNanoInterval{Days: a.Value(i).Days, Nanoseconds: int64(a.Value(i).Milliseconds) * 1e6}
	case *array.MonthDayNanoInterval:
		v = a.Value(i)
	default:
		v = a.ValueStr(i)
	}
	return fmt.Sprint(v)
}

// halfToFloat converts a 16-bit float. It does the subnormal numbers itself, because arrow-go misreads them.
func halfToFloat(half float16.Num) float32 {
	const (
		exponentMask      = 0x7c00
		fractionMask      = 0x03ff
		subnormalExponent = -24
	)
	f := half.Float32()
	if half.Uint16()&exponentMask != 0 {
		return f
	}
	size := math.Ldexp(float64(half.Uint16()&fractionMask), subnormalExponent)
	return float32(math.Copysign(size, float64(f)))
}

// Rows returns each row of the records as text, with " | " between the values.
func Rows(recs ...arrow.RecordBatch) []string {
	var rows []string
	for _, rec := range recs {
		for i := range int(rec.NumRows()) {
			cells := make([]string, rec.NumCols())
			for c, col := range rec.Columns() {
				cells[c] = Value(col, i)
			}
			rows = append(rows, strings.Join(cells, " | "))
		}
	}
	return rows
}

// Drain reads a stream to its end and releases it, keeping its records.
func Drain(r array.RecordReader) ([]arrow.RecordBatch, error) {
	defer r.Release()
	var recs []arrow.RecordBatch
	for r.Next() {
		r.RecordBatch().Retain()
		recs = append(recs, r.RecordBatch())
	}
	return recs, r.Err()
}

// SameRows fails the test at the first row that differs.
func SameRows(t testing.TB, what string, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("%s, row %d:\n got %s\nwant %s", what, i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%s: got %d rows, want %d", what, len(got), len(want))
	}
}

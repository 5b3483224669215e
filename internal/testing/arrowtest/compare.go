package arrowtest

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Value spells row i in a way that depends on its value, and not on its layout. It reads through
// arrow-go's accessors, so it shares no mistake with the code under test.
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
		for lo, hi := a.ValueOffsets(i); lo < hi; lo++ {
			items = append(items, Value(a.ListValues(), int(lo)))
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
		f, bits := a.Value(i).Float32(), a.Value(i).Uint16()
		if bits&0x7c00 == 0 { // arrow-go misreads subnormals
			f = float32(math.Copysign(math.Ldexp(float64(bits&0x3ff), -24), float64(f)))
		}
		v = f
	case *array.Float32:
		v = a.Value(i)
	case *array.Float64:
		v = a.Value(i)
	case *array.Date32:
		v = int64(a.Value(i))
	case *array.Date64:
		v = int64(a.Value(i)) / 86_400_000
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

// Rows spells each row of the records.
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

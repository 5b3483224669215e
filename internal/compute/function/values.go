package function

import (
	"fmt"
	"slices"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// mapped returns f of each item.
func mapped[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

// isFinite relies on an infinity less itself being NaN.
func isFinite(x float64) bool { return x-x == 0 }

// Go types for the SQL types that have none of their own.
type (
	date     int32 // days since 1970
	hugeint  = int128.Int
	interval = chrono.Interval
)

// sqlType returns the parameter that a Go type stands for.
func sqlType[T any]() *typ {
	switch any((*T)(nil)).(type) {
	case *bool:
		return tBool
	case *int8:
		return tInt8
	case *int16:
		return tInt16
	case *int32:
		return tInt32
	case *int64:
		return tInt64
	case *hugeint:
		return tInt128
	case *uint8:
		return tUint8
	case *uint16:
		return tUint16
	case *uint32:
		return tUint32
	case *uint64:
		return tUint64
	case *float32:
		return tFloat
	case *float64:
		return tDouble
	case *string:
		return tText
	case *[]byte:
		return tBlob
	case *date:
		return tDate
	case *time.Time:
		return anyTimestamp
	case *interval:
		return tInterval
	}
	panic(fmt.Sprintf("no SQL type for %T", *new(T)))
}

// operand holds a value for each row, or one for all of them.
type operand[T any] struct {
	values []T
	mask   int // see rowMask
}

func (o operand[T]) at(i int) T { return o.values[i&o.mask] }

// everyRow is the mask of an operand that has a value for each row.
const everyRow = -1

// rowMask returns the mask for an operand of n values. It turns every row's number into 0 if there is only one value,
// so that a loop needs no branch for constants.
func rowMask(n int) int {
	if n > 1 {
		return everyRow
	}
	return 0
}

func constantOperand[T any](value T) operand[T] { return operand[T]{values: []T{value}} }

// unrepeated returns the one row of a constant, and any other vector as it is.
func unrepeated(v *vector) *vector {
	if v.Layout == column.Const {
		return v.Base
	}
	return v
}

// tabulate returns f of each number from 0 up to n.
func tabulate[T any](n int, f func(i int) T) []T {
	out := make([]T, n)
	for i := range out {
		out[i] = f(i)
	}
	return out
}

// read returns a vector's rows as Go values. A constant is not expanded.
func read[T any](v *vector) (o operand[T]) {
	v = unrepeated(v)
	o.mask = rowMask(v.Len)
	switch p := any(&o.values).(type) {
	case *[]bool:
		*p = tabulate(v.Len, v.Bool)
	case *[]string:
		*p = tabulate(v.Len, v.Text)
	case *[][]byte:
		*p = tabulate(v.Len, v.Bytes)
	case *[]time.Time:
		ticks := column.Values[int64](v)
		zone := zoneOf(v.Type)
		*p = tabulate(v.Len, func(i int) time.Time { return chrono.Time(ticks[i], v.Type.Unit).In(zone) })
	default:
		o.values = column.Values[T](v)
	}
	return o
}

// write is the inverse of read.
func write[T any](t *typ, values []T, valid column.Bitmap) *vector {
	switch values := any(values).(type) {
	case []bool:
		bits := column.NewBitmap(len(values))
		for i, x := range values {
			bits.Put(i, x)
		}
		return column.NewBool(bits, len(values), valid)
	case []string:
		return column.Strings(t, values...).Masked(valid)
	case [][]byte:
		return column.Strings(t, mapped(values, mem.String)...).Masked(valid)
	case [][]string:
		offsets := make([]int32, len(values)+1)
		for i, list := range values {
			offsets[i+1] = offsets[i] + int32(len(list))
		}
		return column.NewList(t, offsets, column.Strings(tText, slices.Concat(values...)...), valid)
	case []time.Time:
		ticks := make([]int64, len(values))
		for i, x := range values {
			if valid.Has(i) {
				ticks[i] = ticksOf(x, t)
			}
		}
		return column.New(t, ticks, valid)
	}
	return column.New(t, values, valid)
}

// ticksOf returns an instant as a value of the timestamp type t, and fails if it does not fit.
func ticksOf(x time.Time, t *typ) int64 {
	ticks, ok := chrono.Ticks(x, t.Unit)
	if !ok {
		fail("%s is out of range for %s", chrono.AppendTimestamp(nil, x, false), t)
	}
	return ticks
}

// allValid marks the rows in which no argument is null.
func allValid(args []*vector, n int) (valid column.Bitmap) {
	for _, a := range args {
		valid = column.And(valid, a.Valid, n)
	}
	return valid
}

// writableBitmap returns a copy of valid that is safe to clear bits in.
func writableBitmap(valid column.Bitmap, n int) column.Bitmap {
	out := column.FullBitmap(n)
	copy(out, valid)
	return out
}

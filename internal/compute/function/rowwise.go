package function

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// The executor of row-wise functions. A function is written on Go values, and its Go signature gives its
// SQL one. The executor deals with layouts, constants and nulls.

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
	case *[]string:
		return tTexts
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
	mask   int
}

func (o operand[T]) at(i int) T { return o.values[i&o.mask] }

// single returns the one row of a constant, and any other vector as it is.
func single(v *vector) *vector {
	if v.Layout == column.Const {
		return v.Base
	}
	return v
}

func tabulate[T any](n int, f func(i int) T) []T {
	out := make([]T, n)
	for i := range out {
		out[i] = f(i)
	}
	return out
}

// read returns a vector's rows as Go values. A constant is not expanded.
func read[T any](v *vector) (o operand[T]) {
	if v = single(v); v.Len > 1 {
		o.mask = -1
	}
	switch p := any(&o.values).(type) {
	case *[]bool:
		*p = tabulate(v.Len, v.Bool)
	case *[]string:
		*p = tabulate(v.Len, v.Text)
	case *[][]byte:
		*p = tabulate(v.Len, v.Bytes)
	case *[]time.Time:
		ticks, zone := column.Values[int64](v), zoneOf(v.Type)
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

// cleared returns a copy of valid that is safe to clear bits in.
func cleared(valid column.Bitmap, n int) column.Bitmap {
	out := column.FullBitmap(n)
	copy(out, valid)
	return out
}

// MaxGrowth is how many more bytes a function may return than it was given, in one value or one batch.
const MaxGrowth = 256 << 20

// checkSize refuses a value of count pieces of that many bytes, before it is made.
func checkSize(count, bytes int64) {
	if bytes > 0 && count > MaxGrowth/bytes {
		refuse("the result is past the limit of %d MiB that a function may add to one batch of rows", MaxGrowth>>20)
	}
}

// meter holds the results of one call to MaxGrowth.
type meter struct {
	args         []*vector
	used, credit int64
}

func (m *meter) add(bytes int) {
	if m.used += int64(bytes); m.used-m.credit > MaxGrowth {
		// Sizing the arguments takes time, so it waits until it matters.
		for _, a := range m.args {
			m.credit = min(m.credit+a.Size(), math.MaxInt32-MaxGrowth)
		}
		m.args = nil
		checkSize(m.used-m.credit, 1)
	}
}

// eachRow calls f for the rows that valid marks. The others are null, as is a row for which f returns false.
func eachRow[R any](t *typ, args []*vector, valid column.Bitmap, n int, f func(i int) (R, bool)) *vector {
	out, owned, m := make([]R, n), false, meter{args: args}
	texts, _ := any(out).([]string)
	blobs, _ := any(out).([][]byte)
	lists, _ := any(out).([][]string)
	for i := range out {
		if !valid.Has(i) {
			continue
		}
		var ok bool
		switch out[i], ok = f(i); {
		case !ok:
			if !owned {
				valid, owned = cleared(valid, n), true
			}
			valid.Clear(i)
		case texts != nil:
			m.add(len(texts[i]))
		case blobs != nil:
			m.add(len(blobs[i]))
		case lists != nil:
			for _, s := range lists[i] {
				m.add(len(s) + 4)
			}
		}
	}
	return write(t, out, valid)
}

// strictRows is eachRow for the rows in which no argument is null.
func strictRows[R any](t *typ, args []*vector, n int, f func(i int) (R, bool)) *vector {
	return eachRow(t, args, allValid(args, n), n, f)
}

// appendRows makes text or bytes: f appends the value of each row that valid marks.
func appendRows(t *typ, args []*vector, valid column.Bitmap, n int, f func(dst []byte, i int) []byte) *vector {
	offsets, chars, m := make([]int32, n+1), []byte{}, meter{args: args}
	for i := range n {
		if valid.Has(i) {
			chars = f(chars, i)
			m.add(len(chars) - int(offsets[i]))
		}
		if offsets[i+1] = int32(len(chars)); i == 15 && len(chars) < 1<<10 {
			chars = slices.Grow(chars, len(chars)*n/14) // the first rows foretell the rest
		}
	}
	return column.NewStrings(t, offsets, chars, valid)
}

// rowwise is an overload whose result has the Go type R. A timestamp that it returns is in the zone of its
// timestamp argument, and has at least microseconds.
func rowwise[R any](row func(args []*vector) func(i int) (R, bool), params ...*typ) overload {
	return sig(func(c *call) evaluator {
		if c.result == anyTimestamp {
			c.result = tTimestamp
			if i := slices.IndexFunc(c.types, func(t *typ) bool { return t.Kind == column.Timestamp }); i >= 0 {
				c.result = atLeast(c.types[i], arrow.Microsecond)
			}
		}
		return func(args []*vector, n int) *vector { return strictRows(c.result, args, n, row(args)) }
	}, sqlType[R](), params...)
}

func fn1[A, R any](f func(A) R) overload {
	return rowwise(func(args []*vector) func(int) (R, bool) {
		a := read[A](args[0])
		return func(i int) (R, bool) { return f(a.at(i)), true }
	}, sqlType[A]())
}

func fn2[A, B, R any](f func(A, B) R) overload {
	return rowwise(func(args []*vector) func(int) (R, bool) {
		a, b := read[A](args[0]), read[B](args[1])
		return func(i int) (R, bool) { return f(a.at(i), b.at(i)), true }
	}, sqlType[A](), sqlType[B]())
}

func fn3[A, B, C, R any](f func(A, B, C) R) overload {
	return rowwise(func(args []*vector) func(int) (R, bool) {
		a, b, c := read[A](args[0]), read[B](args[1]), read[C](args[2])
		return func(i int) (R, bool) { return f(a.at(i), b.at(i), c.at(i)), true }
	}, sqlType[A](), sqlType[B](), sqlType[C]())
}

// taking gives an overload other parameters, with the same Go types.
func (o overload) taking(params ...*typ) overload {
	o.params = params
	return o
}

// giving gives an overload another result, with the same Go type.
func (o overload) giving(result *typ) overload {
	o.result = result
	return o
}

// prepared runs adjust on a call before the overload binds it.
func (o overload) prepared(adjust func(*call)) overload {
	bind := o.bind
	o.bind = func(c *call) evaluator {
		adjust(c)
		return bind(c)
	}
	return o
}

// swapped returns a binary overload with its arguments the other way round.
func (o overload) swapped() overload {
	bind := o.bind
	o.params = []*typ{o.params[1], o.params[0]}
	o.bind = func(c *call) evaluator {
		c.args = []Arg{c.args[1], c.args[0]}
		slices.Reverse(c.types)
		eval := bind(c)
		slices.Reverse(c.types)
		return func(args []*vector, n int) *vector { return eval([]*vector{args[1], args[0]}, n) }
	}
	return o
}

// upTo returns the overloads that leave out the last parameters, down to the fewest given.
func (o overload) upTo(fewest int) (all []overload) {
	for n := fewest; n <= len(o.params); n++ {
		all = append(all, o.taking(o.params[:n]...))
	}
	return all
}

// sameAsFirst makes the result's type the first argument's.
func sameAsFirst(c *call) { c.result = c.types[0] }

func first(args []*vector, _ int) *vector { return args[0] }

// unchanged returns its argument.
func unchanged(t *typ) overload { return sig(always(first), nil, t).prepared(sameAsFirst).with(total) }

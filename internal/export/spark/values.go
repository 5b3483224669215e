package spark

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/fit"
	"github.com/ursusbridge/ursusbridge/seams"
)

// mapped converts fixed-width values with a function that cannot fail.
func mapped[From, To any](to *column.Type, convert func(From) To) *conversion {
	return &conversion{to, func(v *column.Vector) (*column.Vector, *loss) {
		out := make([]To, v.Len)
		for i, x := range column.Values[From](v) {
			out[i] = convert(x)
		}
		return column.New(to, out, v.Valid), nil
	}}
}

// widened gives unsigned integers the next signed type. Spark has none without a sign, and refused them before 3.2.
func widened[From uint8 | uint16 | uint32, To int16 | int32 | int64](to column.Kind) *conversion {
	return mapped(column.Of(to), func(x From) To { return To(x) })
}

func unsignedAsDecimal() *conversion {
	const uint64Digits = 20
	return mapped(column.DecimalOf(uint64Digits, 0), func(x uint64) seams.Int128 { return seams.Int128{Lo: x} })
}

// nullsAsIntegers gives a bare NULL the type that Spark would read it as, so that the footer can name it.
func nullsAsIntegers() *conversion {
	to := column.Of(column.Int32)
	return &conversion{to, func(v *column.Vector) (*column.Vector, *loss) { return column.Nulls(to, v.Len), nil }}
}

// asText converts a type that fit.TextOf can spell.
func asText(t *column.Type) *conversion {
	format := fit.TextOf(t)
	return &conversion{column.Of(column.String), func(v *column.Vector) (*column.Vector, *loss) {
		return fit.AsText(v, format), nil
	}}
}

// inMicroseconds converts a timestamp or a duration to the one unit that Spark has.
func inMicroseconds(t *column.Type) *conversion {
	to := new(*t)
	to.Unit = arrow.Microsecond
	times := int64(max(t.Unit.Multiplier()/time.Microsecond, 1))
	over := int64(max(time.Microsecond/t.Unit.Multiplier(), 1))
	return &conversion{to, func(v *column.Vector) (*column.Vector, *loss) {
		micros := make([]int64, v.Len)
		for row, ticks := range column.Values[int64](v) {
			micros[row] = ticks * times / over
			switch {
			case micros[row]*over/times == ticks || v.IsNull(row):
			case over > 1:
				return nil, lose(row, "%s would lose its nanoseconds in Spark: cast it to %s, or to VARCHAR", v.Format(row), to)
			default:
				return nil, lose(row, "%s does not fit Spark's 64 bits of microseconds", v.Format(row))
			}
		}
		return column.New(to, micros, v.Valid), nil
	}}
}

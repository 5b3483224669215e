package spark

import (
	"math/big"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/google/uuid"

	"github.com/ursusbridge/ursusbridge/internal/column"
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

// asText converts the rows that are not null with format.
func asText(format func(v *column.Vector, row int) string) *conversion {
	to := column.Of(column.String)
	return &conversion{to, func(v *column.Vector) (*column.Vector, *loss) {
		texts := column.NewBuilder(to, v.Len)
		for row := range v.Len {
			if v.IsNull(row) {
				texts.AppendNull()
			} else {
				texts.AppendString(format(v, row))
			}
		}
		return texts.Finish(), nil
	}}
}

func uuidText(v *column.Vector, row int) string { return uuid.UUID(v.Bytes(row)).String() }

func timeText(v *column.Vector, row int) string {
	return column.At[arrow.Timestamp](v, row).ToTime(v.Type.Unit).Format("15:04:05.999999999")
}

func utcTimeText(v *column.Vector, row int) string { return timeText(v, row) + "+00" }

func wideDecimalText(v *column.Vector, row int) string {
	scale := int(v.Type.WideDecimal().Scale)
	divisor := decimal256.GetScaleMultiplier(scale).BigInt()
	return new(big.Rat).SetFrac(v.WideDecimalAt(row), divisor).FloatString(scale)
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

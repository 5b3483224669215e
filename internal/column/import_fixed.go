package column

import (
	"math/big"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/intervalparts"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/valuerange"
	"github.com/ursusbridge/ursusbridge/seams"
)

// fixed fills in the values of a fixed-width vector.
func (im *Importer) fixed(v *Vector, d arrow.ArrayData, dt arrow.DataType) *Vector {
	type interval = arrow.MonthDayNanoInterval
	switch dt.ID() {
	case arrow.DECIMAL128, arrow.TIME32:
		v.Layout = AsArrow
		v.Data = arrowbuf.SlotBytes(d, v.stride())
		if im.Copy || !im.KeepArrow {
			return v.Plain()
		}
	case arrow.DECIMAL32:
		v.Layout = Narrow
		v.Data = convertEach(d, func(x int32) int64 { return int64(x) })
	case arrow.DECIMAL64:
		v.Layout = Narrow
		v.Data = im.own(arrowbuf.SlotBytes(d, v.stride()))
	case arrow.DECIMAL256:
		v.Data = mem.Bytes(collect(rescaled(v, d, dt.(arrow.DecimalType)), low128))
	case arrow.FLOAT16:
		v.Data = convertEach(d, halfToFloat)
	case arrow.DATE64:
		millisPerDay := seams.TicksPerDay(arrow.Millisecond)
		v.Data = convertEach(d, func(millis int64) int32 { return int32(millis / millisPerDay) })
	case arrow.INTERVAL_MONTHS:
		v.Data = convertEach(d, func(months int32) interval { return interval{Months: months} })
	case arrow.INTERVAL_DAY_TIME:
		v.Data = convertEach(d, func(x arrow.DayTimeInterval) interval {
			return interval{Days: x.Days, Nanoseconds: int64(x.Milliseconds) * int64(time.Millisecond)}
		})
	case arrow.STRUCT:
		values, err := intervalparts.Join(d, arrow.FixedWidthTypes.MonthDayNanoInterval)
		if err != nil {
			panic(err)
		}
		v.Data = values
	default:
		v.Data = im.own(arrowbuf.SlotBytes(d, v.stride()))
	}
	return v
}

func convertEach[From, To any](d arrow.ArrayData, convert func(From) To) []byte {
	return mem.Bytes(collect(arrowbuf.Slots[From](d, 1), convert))
}

func low128(x decimal256.Num) seams.Int128 {
	words := x.Array()
	return seams.Int128{Hi: int64(words[1]), Lo: words[0]}
}

// rescaled returns 256-bit decimals in the scale of v's type, and refuses one that the type cannot hold exactly.
func rescaled(v *Vector, d arrow.ArrayData, dt arrow.DecimalType) []decimal256.Num {
	values := arrowbuf.Slots[decimal256.Num](d, 1)
	if v.Type.Kind != Decimal || dt.GetPrecision() <= v.Type.Precision {
		return values
	}
	droppedDigits := int(dt.GetScale() - v.Type.Scale)
	out := make([]decimal256.Num, len(values))
	for i, x := range values {
		if v.IsNull(i) {
			continue
		}
		out[i] = x
		var remainder decimal256.Num
		if droppedDigits > 0 {
			out[i], remainder = x.Div(decimal256.GetScaleMultiplier(droppedDigits))
		}
		if remainder.Sign() != 0 || !valuerange.Decimals256Fit(out[i:i+1], v.Type.Precision) {
			panic(errs.New(errs.Data, "the DECIMAL(%d,%d) %s does not fit %s, and SQL has no decimal past 38 digits",
				dt.GetPrecision(), dt.GetScale(), decimalText(x.BigInt(), dt.GetScale()), v.Type))
		}
	}
	return out
}

func decimalText(unscaled *big.Int, scale int32) string {
	divisor := decimal256.GetScaleMultiplier(int(scale)).BigInt()
	return new(big.Rat).SetFrac(unscaled, divisor).FloatString(int(scale))
}

// halfToFloat handles subnormals itself, since arrow-go gives them the wrong value.
func halfToFloat(bits uint16) float32 {
	const (
		signBit       = 0x8000
		exponentBits  = 0x7c00
		fractionBits  = 0x03ff
		subnormalStep = 0x1p-24
	)
	if bits&exponentBits != 0 {
		return float16.FromBits(bits).Float32()
	}
	f := float32(bits&fractionBits) * subnormalStep
	if bits&signBit != 0 {
		return -f
	}
	return f
}

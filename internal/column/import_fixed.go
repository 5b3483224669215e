package column

import (
	"math/big"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/intervalparts"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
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
		v.Data = convertEach(d, low128)
	case arrow.FLOAT16:
		v.Data = convertEach(d, HalfToFloat)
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

func decimalText(unscaled *big.Int, scale int32) string {
	divisor := decimal256.GetScaleMultiplier(int(scale)).BigInt()
	return new(big.Rat).SetFrac(unscaled, divisor).FloatString(int(scale))
}

// HalfToFloat converts a 16-bit float. It handles subnormals itself, since arrow-go gives them the wrong value.
func HalfToFloat(bits uint16) float32 {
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

package arrowtest

import (
	"math"
	"math/big"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal256"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/seams"
)

const millisPerDay = 86_400_000

// Text returns a string near the lengths where views change form, often with a long shared prefix, zero
// bytes, or bytes above 0x7f.
func (g *Gen) Text() string {
	var s strings.Builder
	if g.IntN(4) == 0 {
		s.WriteString("https://www.example")
	}
	want := s.Len() + Pick(g, 0, 1, 3, 4, 5, 11, 12, 13, 14, 40)
	for s.Len() < want {
		s.WriteString(Pick(g, "a", "a", "a", "a", "b", "b", "B", "\x00", "é", "€", "%", "_"))
	}
	return s.String()
}

// fixedValue returns one value's bytes, which may be followed by more. With bad, a decimal or a time is out of
// range.
func (g *Gen) fixedValue(dt arrow.DataType, bad bool) []byte {
	words := func(w ...int64) []byte { return mem.Bytes(w) }
	switch dt := dt.(type) {
	case arrow.DecimalType:
		return mem.Bytes([]decimal256.Num{g.decimal(dt.GetPrecision(), bad)})
	case *arrow.Time32Type, *arrow.Time64Type:
		day := seams.TicksPerDay(dt.(arrow.TemporalWithUnit).TimeUnit())
		if bad {
			return words(Pick(g, -1, day, day+day/12))
		}
		return words(Pick(g, 0, day-1, g.Int64N(day)))
	case *arrow.TimestampType, *arrow.DurationType:
		return words(Pick(g, 0, -1, g.Int64N(8e9)-4e9))
	case *arrow.Date32Type:
		return words(g.Int64N(200_000) - 100_000)
	case *arrow.Date64Type:
		return words((g.Int64N(200_000) - 100_000) * millisPerDay)
	case *arrow.MonthIntervalType:
		return words(g.Int64N(30) - 10)
	case *arrow.DayTimeIntervalType:
		return words(g.Int64N(40) | (g.Int64N(1e6)-1e5)<<32)
	case *arrow.MonthDayNanoIntervalType:
		return words(g.Int64N(3)|(g.Int64N(40)-5)<<32, (g.Int64N(4)-1)*43_200e9+g.Int64N(2)*1000)
	case *arrow.Float32Type:
		return mem.Bytes([]float32{float32(g.float())})
	case *arrow.Float64Type:
		return mem.Bytes([]float64{g.float()})
	}
	// Any bytes are valid for the other types. The ends of an integer's range come up often.
	width := min(max(widthOf(dt), 1), 8)
	top := int64(1) << (8*width - 1)
	return words(Pick(g, 0, -1, top, top-1, g.Int64N(5), g.Int64()), g.Int64(), g.Int64())
}

func (g *Gen) float() float64 {
	negativeZero := math.Copysign(0, -1)
	return Pick(g, 0, negativeZero, 1.5, math.NaN(), math.Inf(1), math.Inf(-1), g.NormFloat64(), g.NormFloat64()*1e30)
}

// decimal returns the greatest value of a precision, a small one or any, with either sign. With bad, it returns the
// first value that is too long.
func (g *Gen) decimal(precision int32, bad bool) decimal256.Num {
	greatest := decimal256.GetMaxValue(precision).BigInt()
	random := new(big.Int).SetBytes(mem.Bytes([]int64{g.Int64(), g.Int64(), g.Int64()}))
	random.Mod(random, greatest)
	small := big.NewInt(g.Int64N(10))
	v := Pick(g, greatest, small, random, random)
	if bad {
		v = new(big.Int).Add(greatest, big.NewInt(1))
	}
	if g.IntN(2) == 0 {
		v = new(big.Int).Neg(v)
	}
	return decimal256.FromBigInt(v)
}

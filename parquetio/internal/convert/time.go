package convert

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/valuerange"
)

const (
	millisPerDay = 86_400_000
	nanosPerDay  = int64(24 * time.Hour)
	julianEpoch  = 2_440_588 // the Julian day of 1970-01-01
)

func toSeconds[T int32 | int64](dst, src []byte) error {
	out := mem.Cast[T](dst)
	for i, v := range mem.Cast[T](src) {
		if out[i] = v / 1000; v%1000 != 0 {
			return errs.New(errs.Data, "%d milliseconds are not the whole seconds that the stored schema promises", v)
		}
	}
	return nil
}

// fromInt96 converts nanoseconds of the day and a Julian day. A coarser unit floors.
func fromInt96(unit arrow.TimeUnit, spark bool) func(dst, src []byte) error {
	perDay, divisor := valuerange.TicksPerDay(unit), int64(unit.Multiplier())
	return func(dst, src []byte) error {
		out := mem.Cast[int64](dst)
		for i := range out {
			nanos := int64(binary.LittleEndian.Uint64(src[12*i:]))
			day := int64(int32(binary.LittleEndian.Uint32(src[12*i+8:]))) - julianEpoch
			if spark && day < -julianEpoch {
				day, nanos = unwrapSpark(day, nanos)
			}
			if nanos < 0 || nanos >= nanosPerDay {
				day, nanos = day+floorDiv(nanos, nanosPerDay), nanos-floorDiv(nanos, nanosPerDay)*nanosPerDay
			}
			var ok bool
			if out[i], ok = mulAdd(day, perDay, nanos/divisor); !ok {
				return errs.New(errs.Data, "an INT96 timestamp of the year %d does not fit the unit %v: "+
					"choose a coarser one with the option int96_unit (Int96Unit in Go)", time.Unix(day*86400, 0).UTC().Year(), unit)
			}
		}
		return nil
	}
}

// unwrapSpark undoes Spark's overflow: it adds the Julian epoch in 64-bit microseconds,
// which turns its latest timestamps into very early ones.
func unwrapSpark(day, nanos int64) (int64, int64) {
	const perDay = nanosPerDay / 1000
	julian, ok := mulAdd(day+julianEpoch, perDay, nanos/1000)
	if !ok || julian >= math.MinInt64+julianEpoch*perDay {
		return day, nanos
	}
	micros := julian - julianEpoch*perDay
	return micros / perDay, micros % perDay * 1000
}

func floorDiv(a, b int64) int64 { return a/b + (a%b)>>63 }

// mulAdd returns a*b + c for a positive b, and whether that fits.
func mulAdd(a, b, c int64) (int64, bool) {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	lo, carry := bits.Add64(lo, uint64(c), 0)
	return int64(lo), int64(hi+carry)-a>>63&b+c>>63 == int64(lo)>>63
}

// fromInterval converts months, days and milliseconds.
func fromInterval(dst, src []byte) error {
	for i := range len(src) / 12 {
		copy(dst[16*i:], src[12*i:12*i+8])
		binary.LittleEndian.PutUint64(dst[16*i+8:], uint64(binary.LittleEndian.Uint32(src[12*i+8:]))*1e6)
	}
	return nil
}

// intervalPart keeps some of an interval's bytes. The others must be zero.
func intervalPart(from, to int) func(dst, src []byte) error {
	return func(dst, src []byte) error {
		for i := range len(src) / 12 {
			var kept [12]byte
			copy(kept[from:to], src[12*i+from:])
			if kept != [12]byte(src[12*i:]) || kept[11] >= 0x80 {
				return errs.New(errs.Data, "an interval does not fit the type that the stored schema gives it")
			}
			copy(dst[(to-from)*i:], kept[from:to])
		}
		return nil
	}
}

// fromWideTicks converts a TIMESTAMP of twelve bytes, which is a little-endian count, rounding down.
func fromWideTicks(from, to arrow.TimeUnit) func(dst, src []byte) error {
	times, over := big.NewInt(int64(from.Multiplier())), big.NewInt(int64(to.Multiplier()))
	return func(dst, src []byte) error {
		out := mem.Cast[int64](dst)
		for i := range len(src) / 12 {
			lo, hi := binary.LittleEndian.Uint64(src[12*i:]), int64(int32(binary.LittleEndian.Uint32(src[12*i+8:])))
			if out[i] = int64(lo); from == to && hi == out[i]>>63 {
				continue
			}
			ticks := decimal128.New(hi, lo).BigInt()
			if !ticks.Div(ticks.Mul(ticks, times), over).IsInt64() {
				return errs.New(errs.Data, "a timestamp of twelve bytes does not fit the unit %v: choose a coarser one with the option int96_unit", to)
			}
			out[i] = ticks.Int64()
		}
		return nil
	}
}

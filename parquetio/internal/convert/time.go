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
	"github.com/ursusbridge/ursusbridge/parquetio/internal/tree"
)

const (
	millisPerSecond = 1000
	nanosPerMicro   = 1000
	secondsPerDay   = 86_400
	millisPerDay    = secondsPerDay * millisPerSecond
	nanosPerSecond  = int64(time.Second)
	nanosPerDay     = int64(24 * time.Hour)
	julianEpoch     = 2_440_588 // the Julian day of 1970-01-01
)

// load96 returns the first eight and the last four bytes of value i, among little-endian values of twelve bytes.
func load96(src []byte, i int) (low uint64, high int64) {
	value := src[12*i:]
	return binary.LittleEndian.Uint64(value), int64(int32(binary.LittleEndian.Uint32(value[8:])))
}

// toSeconds converts milliseconds, which is how Parquet holds seconds.
func toSeconds[T int32 | int64](dst, src []byte) error {
	out := mem.Cast[T](dst)
	for i, v := range mem.Cast[T](src) {
		out[i] = v / millisPerSecond
		if v%millisPerSecond != 0 {
			return errs.New(errs.Data, "%d milliseconds are not the whole seconds that the stored schema promises", v)
		}
	}
	return nil
}

// fromInt96 converts nanoseconds of the day and a Julian day. A coarser unit floors.
func fromInt96(unit arrow.TimeUnit, leaf *tree.Node) func(dst, src []byte) error {
	perDay := valuerange.TicksPerDay(unit)
	divisor := int64(unit.Multiplier())
	return func(dst, src []byte) error {
		out := mem.Cast[int64](dst)
		for i := range out {
			low, julianDay := load96(src, i)
			nanos := int64(low)
			day := julianDay - julianEpoch
			if leaf.Wraps && day < -julianEpoch {
				day, nanos = unwrapSpark(day, nanos)
			}
			if leaf.Legacy != nil {
				shift, err := leaf.Legacy.Shift(day*secondsPerDay + floorDiv(nanos, nanosPerSecond))
				if err != nil {
					return err
				}
				day += shift/secondsPerDay + nanos/nanosPerDay
				nanos = nanos%nanosPerDay + shift%secondsPerDay*nanosPerSecond
			}
			if nanos < 0 || nanos >= nanosPerDay {
				wholeDays := floorDiv(nanos, nanosPerDay)
				day += wholeDays
				nanos -= wholeDays * nanosPerDay
			}
			ticks, ok := mulAdd(day, perDay, nanos/divisor)
			out[i] = ticks
			if !ok {
				year := time.Unix(day*secondsPerDay, 0).UTC().Year()
				return errs.New(errs.Data, "an INT96 timestamp of the year %d does not fit the unit %v: "+
					"choose a coarser one with the option %s", year, unit, leaf.UnitOption)
			}
		}
		return nil
	}
}

// unwrapSpark undoes Spark's overflow: it adds the Julian epoch in 64-bit microseconds,
// which turns its latest timestamps into very early ones.
func unwrapSpark(day, nanos int64) (int64, int64) {
	const perDay = nanosPerDay / nanosPerMicro
	julian, ok := mulAdd(day+julianEpoch, perDay, nanos/nanosPerMicro)
	if !ok || julian >= math.MinInt64+julianEpoch*perDay {
		return day, nanos
	}
	micros := julian - julianEpoch*perDay
	return micros / perDay, micros % perDay * nanosPerMicro
}

// floorDiv rounds down, for a positive b.
func floorDiv(a, b int64) int64 { return a/b + (a%b)>>63 }

// mulAdd returns a*b + c for a positive b, and whether that fits.
func mulAdd(a, b, c int64) (int64, bool) {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	lo, carry := bits.Add64(lo, uint64(c), 0)
	signedHi := int64(hi+carry) - (a>>63)&b + c>>63 // corrects the unsigned arithmetic for a negative a or c
	return int64(lo), signedHi == int64(lo)>>63
}

// fromWideTicks converts a TIMESTAMP of twelve bytes, which is a little-endian count, rounding down.
func fromWideTicks(from, to arrow.TimeUnit, unitOption string) func(dst, src []byte) error {
	times := big.NewInt(int64(from.Multiplier()))
	over := big.NewInt(int64(to.Multiplier()))
	return func(dst, src []byte) error {
		out := mem.Cast[int64](dst)
		for i := range out {
			lo, hi := load96(src, i)
			out[i] = int64(lo)
			if from == to && hi == out[i]>>63 {
				continue
			}
			ticks := decimal128.New(hi, lo).BigInt()
			ticks.Mul(ticks, times)
			ticks.Div(ticks, over)
			if !ticks.IsInt64() {
				return errs.New(errs.Data, "a timestamp of twelve bytes does not fit the unit %v: "+
					"choose a coarser one with the option %s", to, unitOption)
			}
			out[i] = ticks.Int64()
		}
		return nil
	}
}

package function

import (
	"math"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
)

func makeDate(year, month, day int64) date {
	days, ok := chrono.ValidDate(year, month, day)
	if !ok {
		fail("there is no date %d-%d-%d", year, month, day)
	}
	return date(days)
}

// makeClock returns nanoseconds since midnight, rounded to a microsecond.
func makeClock(hour, minute int64, second float64) int64 {
	whole, fraction := math.Modf(second)
	seconds := hour*chrono.HourSeconds + minute*chrono.MinuteSeconds + int64(whole)
	micros := int64(math.Round(fraction * chrono.SecondMicros))
	nanos := seconds*chrono.SecondNanos + micros*chrono.MicroNanos
	onClock := 0 <= hour && hour < 24 && 0 <= minute && minute < 60 && 0 <= second && second <= 60
	if !onClock || nanos >= chrono.DayNanos {
		fail("there is no time %d:%d:%v", hour, minute, second)
	}
	return nanos
}

func makeTime(hour, minute int64, second float64) int64 {
	return makeClock(hour, minute, second) / chrono.MicroNanos
}

func secondsAsMicros(seconds float64) int64 {
	return wholeNumber(math.RoundToEven(seconds * chrono.SecondMicros))
}

// timestampParts are the parameters of make_timestamptz: year, month, day, hour, minute, second and zone.
var timestampParts = []*typ{tInt64, tInt64, tInt64, tInt64, tInt64, tDouble, tText}

// The positions of the last two of timestampParts.
const (
	secondArg = 5
	zoneArg   = 6
)

func bindMakeTimestamp(c *call) evaluator {
	own := zoneOf(c.result)
	return func(m *Meter, args []*vector, n int) *vector {
		parts := mapped(args[:secondArg], read[int64])
		seconds := read[float64](args[secondArg])
		return strictRows(m, c.result, args, n, func(i int) (time.Time, bool) {
			zone := own
			if len(args) > zoneArg {
				zone = must(chrono.Zone(args[zoneArg].Text(i)))
			}
			day := makeDate(parts[0].at(i), parts[1].at(i), parts[2].at(i))
			clock := makeClock(parts[3].at(i), parts[4].at(i), seconds.at(i))
			return chrono.Join(int64(day), clock, zone), true
		})
	}
}

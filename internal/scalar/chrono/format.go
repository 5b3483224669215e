package chrono

import (
	"bytes"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// appendPadded writes a number that is not negative, with zeros in front up to width.
func appendPadded(dst []byte, x int64, width int) []byte {
	if width == 2 && x < 100 {
		return append(dst, byte('0'+x/10), byte('0'+x%10))
	}
	limit := int64(1)
	for range width - 1 {
		limit *= 10
		if x < limit {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, x, 10)
}

// AppendDate writes a day since 1970 as 2001-02-03.
func AppendDate(dst []byte, days int64) []byte {
	year, month, day := Civil(days)
	dst = appendPadded(dst, max(year, 1-year), 4)
	dst = appendPadded(append(dst, '-'), month, 2)
	dst = appendPadded(append(dst, '-'), day, 2)
	if year <= 0 {
		dst = append(dst, " (BC)"...)
	}
	return dst
}

// AppendClock writes a time of day or a duration as 04:05:06.7, with as many hours as it takes.
func AppendClock(dst []byte, ticks int64, unit arrow.TimeUnit) []byte {
	size, per := uint64(ticks), uint64(PerSecond(unit))
	if ticks < 0 {
		dst = append(dst, '-')
		size = -size
	}
	seconds := size / per
	dst = appendPadded(dst, int64(seconds/HourSeconds), 2)
	dst = appendPadded(append(dst, ':'), int64(seconds/60%60), 2)
	dst = appendPadded(append(dst, ':'), int64(seconds%60), 2)
	if fraction := size % per; fraction != 0 {
		places := 3 * int(unit) // Each of Arrow's units is a thousandth of the one before.
		dst = appendPadded(append(dst, '.'), int64(fraction), places)
		dst = bytes.TrimRight(dst, "0")
	}
	return dst
}

// AppendTimestamp writes what the clocks of t's zone show and, if zoned, their offset.
func AppendTimestamp(dst []byte, t time.Time, zoned bool) []byte {
	days, nanos := Split(t)
	dst = append(AppendDate(dst, days), ' ')
	dst = AppendClock(dst, nanos, arrow.Nanosecond)
	if zoned {
		dst = appendOffset(dst, t)
	}
	return dst
}

func appendOffset(dst []byte, t time.Time) []byte {
	_, offset := t.Zone()
	sign := byte('+')
	if offset < 0 {
		sign = '-'
		offset = -offset
	}
	dst = appendPadded(append(dst, sign), int64(offset/HourSeconds), 2)
	if offset%HourSeconds != 0 {
		dst = appendPadded(append(dst, ':'), int64(offset/60%60), 2)
	}
	if offset%60 != 0 {
		dst = appendPadded(append(dst, ':'), int64(offset%60), 2)
	}
	return dst
}

// AppendInterval writes an interval as 1 year 2 months 3 days 04:05:06.7.
func AppendInterval(dst []byte, x Interval) []byte {
	start := len(dst)
	units := [...]string{" year", " month", " day"}
	for i, count := range [...]int32{x.Months / YearMonths, x.Months % YearMonths, x.Days} {
		if count == 0 {
			continue
		}
		dst = strconv.AppendInt(dst, int64(count), 10)
		dst = append(dst, units[i]...)
		if count != 1 && count != -1 {
			dst = append(dst, 's')
		}
		dst = append(dst, ' ')
	}
	if x.Nanoseconds == 0 && len(dst) > start {
		return dst[:len(dst)-1]
	}
	return AppendClock(dst, x.Nanoseconds, arrow.Nanosecond)
}

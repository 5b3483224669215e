// Package intervalparts is the struct of months, days and nanoseconds in which Parquet files hold an interval, both in
// exports and in database directories. Parquet's own INTERVAL has no sign and no unit below milliseconds, and Polars
// and Spark open no file that has one.
package intervalparts

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// The positions of the parts in Struct.
const (
	Months = iota
	Days
	Nanoseconds
)

const nanosPerMilli = 1_000_000

// Struct is the type that holds the parts.
var Struct = arrow.StructOf(
	arrow.Field{Name: "months", Type: arrow.PrimitiveTypes.Int32},
	arrow.Field{Name: "days", Type: arrow.PrimitiveTypes.Int32},
	arrow.Field{Name: "nanoseconds", Type: arrow.PrimitiveTypes.Int64},
)

// IsInterval reports whether t is one of Arrow's three interval types.
func IsInterval(t arrow.DataType) bool {
	id := t.ID()
	return id == arrow.INTERVAL_MONTHS || id == arrow.INTERVAL_DAY_TIME || id == arrow.INTERVAL_MONTH_DAY_NANO
}

// IsStruct reports whether t is Struct, whether or not its fields are nullable.
func IsStruct(t arrow.DataType) bool {
	s, ok := t.(*arrow.StructType)
	return ok && slices.EqualFunc(s.Fields(), Struct.Fields(), func(a, b arrow.Field) bool {
		return a.Name == b.Name && a.Type.ID() == b.Type.ID()
	})
}

// Reader returns a function that gives the interval in a slot of the buffer of values of an interval type.
func Reader(t arrow.DataType, values []byte) func(slot int) arrow.MonthDayNanoInterval {
	switch t.ID() {
	case arrow.INTERVAL_MONTHS:
		months := mem.Cast[int32](values)
		return func(slot int) arrow.MonthDayNanoInterval { return arrow.MonthDayNanoInterval{Months: months[slot]} }
	case arrow.INTERVAL_DAY_TIME:
		dayTimes := mem.Cast[arrow.DayTimeInterval](values)
		return func(slot int) arrow.MonthDayNanoInterval {
			x := dayTimes[slot]
			return arrow.MonthDayNanoInterval{Days: x.Days, Nanoseconds: int64(x.Milliseconds) * nanosPerMilli}
		}
	}
	intervals := mem.Cast[arrow.MonthDayNanoInterval](values)
	return func(slot int) arrow.MonthDayNanoInterval { return intervals[slot] }
}

// Part returns the part of an interval that is at a position of Struct.
func Part(x arrow.MonthDayNanoInterval, position int) int64 {
	switch position {
	case Months:
		return int64(x.Months)
	case Days:
		return int64(x.Days)
	}
	return x.Nanoseconds
}

// Join returns the buffer of values of the interval type t, from an array whose type passes IsStruct.
func Join(parts arrow.ArrayData, t arrow.DataType) ([]byte, error) {
	children := parts.Children()
	months := arrowbuf.Slots[int32](children[Months], 1)
	days := arrowbuf.Slots[int32](children[Days], 1)
	nanos := arrowbuf.Slots[int64](children[Nanoseconds], 1)
	intervals := make([]arrow.MonthDayNanoInterval, parts.Len())
	for i := range intervals {
		if arrowbuf.IsNull(parts, i) {
			continue
		}
		at := parts.Offset() + i
		if slices.ContainsFunc(children, func(part arrow.ArrayData) bool { return arrowbuf.IsNull(part, at) }) {
			return nil, errs.New(errs.Data, "an interval lacks its months, its days or its nanoseconds")
		}
		intervals[i] = arrow.MonthDayNanoInterval{Months: months[at], Days: days[at], Nanoseconds: nanos[at]}
	}
	switch t.ID() {
	case arrow.INTERVAL_MONTHS:
		return narrow(intervals, toMonths)
	case arrow.INTERVAL_DAY_TIME:
		return narrow(intervals, toDayTime)
	}
	return mem.Bytes(intervals), nil
}

func narrow[T any](
	intervals []arrow.MonthDayNanoInterval, convert func(arrow.MonthDayNanoInterval) (T, bool),
) ([]byte, error) {
	out := make([]T, len(intervals))
	for i, x := range intervals {
		value, fits := convert(x)
		if !fits {
			return nil, errs.New(errs.Data, "an interval does not fit the type that the stored schema gives it")
		}
		out[i] = value
	}
	return mem.Bytes(out), nil
}

func toMonths(x arrow.MonthDayNanoInterval) (int32, bool) {
	return x.Months, x.Days == 0 && x.Nanoseconds == 0
}

func toDayTime(x arrow.MonthDayNanoInterval) (arrow.DayTimeInterval, bool) {
	millis := x.Nanoseconds / nanosPerMilli
	fits := x.Months == 0 && x.Nanoseconds%nanosPerMilli == 0 && math.MinInt32 <= millis && millis <= math.MaxInt32
	return arrow.DayTimeInterval{Days: x.Days, Milliseconds: int32(millis)}, fits
}

package store

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Parquet's INTERVAL has no sign and no unit below milliseconds, so a table keeps its three parts in a struct.
var intervalParts = column.StructOf(
	column.Field{Name: "months", Type: column.Of(column.Int32)},
	column.Field{Name: "days", Type: column.Of(column.Int32)},
	column.Field{Name: "nanoseconds", Type: column.Of(column.Int64)},
)

// diskType returns the type under which a file holds t, which is t itself if it has no interval.
func diskType(t *column.Type) *column.Type {
	if t.Kind == column.Interval {
		return intervalParts
	}
	out := t
	for i, f := range t.Fields {
		if inner := diskType(f.Type); inner != f.Type {
			if out == t {
				out = &column.Type{Kind: t.Kind, Size: t.Size, Fields: slices.Clone(t.Fields), Extension: t.Extension}
			}
			out.Fields[i].Type = inner
		}
	}
	return out
}

// retype converts a vector to its type's diskType, or back.
func retype(v *column.Vector, t *column.Type) *column.Vector {
	switch {
	case v.Type.Equal(t):
		return v
	case v.Type.Kind == column.Interval:
		months := make([]int32, v.Len)
		days := make([]int32, v.Len)
		nanos := make([]int64, v.Len)
		for i, x := range column.Values[arrow.MonthDayNanoInterval](v) {
			months[i] = x.Months
			days[i] = x.Days
			nanos[i] = x.Nanoseconds
		}
		kids := []*column.Vector{
			column.New(column.Of(column.Int32), months, nil),
			column.New(column.Of(column.Int32), days, nil),
			column.New(column.Of(column.Int64), nanos, nil),
		}
		return column.NewNested(t, v.Len, kids, v.Valid)
	case t.Kind == column.Interval:
		months := column.Values[int32](v.Kids[0])
		days := column.Values[int32](v.Kids[1])
		nanos := column.Values[int64](v.Kids[2])
		values := make([]arrow.MonthDayNanoInterval, v.Len)
		for i := range values {
			values[i] = arrow.MonthDayNanoInterval{Months: months[i], Days: days[i], Nanoseconds: nanos[i]}
		}
		return column.New(t, values, v.Valid)
	}
	out := *v
	out.Type = t
	out.Kids = make([]*column.Vector, len(v.Kids))
	for i, kid := range v.Kids {
		out.Kids[i] = retype(kid, t.Fields[i].Type)
	}
	return &out
}

package postgres

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"

	"github.com/ursusbridge/ursusbridge/internal/base/wkb"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// Values go to the server as text, not in binary. Each column's own type then reads them, so text that came from an
// inet, an enum or an unbounded numeric goes back into one.

const secondsPerDay = 24 * 60 * 60

var errNanoseconds = errors.New("PostgreSQL would round its nanoseconds: cast it to a type that has microseconds")

// typeNames has the column types that depend on nothing but our kind.
var typeNames = map[column.Kind]string{
	column.Null:        "text",
	column.Bool:        "boolean",
	column.Int8:        "smallint",
	column.Int16:       "smallint",
	column.Int32:       "integer",
	column.Int64:       "bigint",
	column.Int128:      "numeric(38)",
	column.Uint8:       "smallint",
	column.Uint16:      "integer",
	column.Uint32:      "bigint",
	column.Uint64:      "numeric(20)",
	column.Float32:     "real",
	column.Float64:     "double precision",
	column.String:      "text",
	column.Categorical: "text",
	column.Enum:        "text",
	column.Blob:        "bytea",
	column.Date:        "date",
	column.Time:        "time",
	column.Timestamp:   "timestamp",
	column.Duration:    "interval",
	column.Interval:    "interval",
}

// typeName returns the type of a new column for our type, or "" if PostgreSQL has none.
func typeName(t *column.Type) string {
	switch {
	case t.IsUUID():
		return "uuid"
	case t.IsJSON():
		return "json"
	case t.IsGeometry() && t.Space().Edges == "":
		return "geometry"
	case t.IsGeometry():
		return "geography"
	case t.IsAnnotated():
		return ""
	case t.Kind == column.Decimal:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	case t.Kind == column.Timestamp && t.Zone != "":
		return "timestamptz"
	case t.Kind == column.List || t.Kind == column.Array:
		if element := typeName(t.Elem()); element != "" && !t.Elem().IsNested() {
			return element + "[]"
		}
	}
	return typeNames[t.Kind]
}

// appendValue appends the text that PostgreSQL reads as a row of a vector, which is not null.
func appendValue(dst []byte, v *column.Vector, row int) ([]byte, error) {
	t := v.Type
	switch {
	case t.IsUUID():
		return append(dst, uuid.UUID(v.Bytes(row)).String()...), nil
	case t.IsGeometry():
		return appendGeometry(dst, v, row)
	case t.IsAnnotated() && !t.IsJSON(), t.Kind == column.Map:
		return nil, fmt.Errorf("PostgreSQL has no type for %s: cast it, or convert it with to_json", t)
	}
	switch t.Kind {
	case column.String, column.Categorical:
		return append(dst, v.Bytes(row)...), nil
	case column.Enum:
		return append(dst, v.Category(row)...), nil
	case column.Blob:
		return hex.AppendEncode(append(dst, `\x`...), v.Bytes(row)), nil
	case column.Int32:
		return strconv.AppendInt(dst, int64(column.At[int32](v, row)), 10), nil
	case column.Int64:
		return strconv.AppendInt(dst, column.At[int64](v, row), 10), nil
	case column.Int128, column.Decimal:
		return int128.Append(dst, column.At[int128.Int](v, row), int(t.Scale), false), nil
	case column.Float32:
		return appendFloat(dst, float64(column.At[float32](v, row)), 32), nil
	case column.Float64:
		return appendFloat(dst, column.At[float64](v, row), 64), nil
	case column.Date, column.Time, column.Timestamp:
		return appendTime(dst, t, timeAt(v, row))
	case column.Duration, column.Interval:
		return appendInterval(dst, v, row)
	case column.List, column.Array:
		return appendArray(dst, v, row)
	case column.Struct:
		return appendComposite(dst, v, row)
	}
	return fmt.Append(dst, v.Value(row)), nil // a boolean, or another integer
}

func appendFloat(dst []byte, f float64, bits int) []byte {
	switch {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	}
	return strconv.AppendFloat(dst, f, 'g', -1, bits)
}

// timeAt returns a date, a time or a timestamp in UTC.
func timeAt(v *column.Vector, row int) time.Time {
	if v.Type.Kind == column.Date {
		return time.Unix(int64(column.At[int32](v, row))*secondsPerDay, 0).UTC()
	}
	return column.At[arrow.Timestamp](v, row).ToTime(v.Type.Unit)
}

func appendTime(dst []byte, t *column.Type, moment time.Time) ([]byte, error) {
	if moment.Nanosecond()%nanosPerMicro != 0 {
		return nil, errNanoseconds
	}
	const timeOfDay = "15:04:05.999999"
	if t.Kind == column.Time {
		return moment.AppendFormat(dst, timeOfDay), nil
	}
	year, month, day := moment.Date()
	era := ""
	if year < 1 {
		year = 1 - year
		era = " BC"
	}
	dst = fmt.Appendf(dst, "%04d-%02d-%02d", year, int(month), day)
	if t.Kind == column.Timestamp {
		dst = moment.AppendFormat(append(dst, ' '), timeOfDay)
	}
	if t.Zone != "" {
		dst = append(dst, "+00"...)
	}
	return append(dst, era...), nil
}

func appendInterval(dst []byte, v *column.Vector, row int) ([]byte, error) {
	var ticks int64
	unit := v.Type.Unit
	if v.Type.Kind == column.Interval {
		interval := column.At[arrow.MonthDayNanoInterval](v, row)
		dst = fmt.Appendf(dst, "%d months %d days ", interval.Months, interval.Days)
		ticks, unit = interval.Nanoseconds, arrow.Nanosecond
	} else {
		ticks = column.At[int64](v, row)
	}
	magnitude, sign := uint64(ticks), '+'
	if ticks < 0 {
		magnitude, sign = -magnitude, '-'
	}
	perSecond := uint64(time.Second / unit.Multiplier())
	seconds := magnitude / perSecond
	nanos := magnitude % perSecond * uint64(unit.Multiplier())
	if nanos%nanosPerMicro != 0 {
		return nil, errNanoseconds
	}
	return fmt.Appendf(dst, "%c%d:%02d:%02d.%06d", sign, seconds/3600, seconds/60%60, seconds%60, nanos/nanosPerMicro), nil
}

// appendGeometry appends WKB in hexadecimal, after its SRID. A geography has the default one.
func appendGeometry(dst []byte, v *column.Vector, row int) ([]byte, error) {
	space := v.Type.Space()
	srid, known := space.SRID()
	isGeography := space.Edges != ""
	if !known || isGeography && srid != defaultGeographySRID {
		return nil, errors.New("its reference system has no SRID that PostGIS is sure to know: load its WKB as a BLOB")
	}
	if srid != 0 && !isGeography {
		// PostGIS would let the prefix replace the SRID of EWKB. It refuses invalid bytes itself.
		_, own, err := wkb.AppendISO(nil, v.Bytes(row))
		if err == nil && own != 0 && own != srid {
			return nil, fmt.Errorf("a geometry has the SRID %d, and its column %d: load it as g::BLOB::GEOMETRY", own, srid)
		}
		dst = fmt.Appendf(dst, "SRID=%d;", srid)
	}
	return hex.AppendEncode(dst, v.Bytes(row)), nil
}

func appendArray(dst []byte, v *column.Vector, row int) (_ []byte, err error) {
	elements, first, end := v.Span(row)
	dst = append(dst, '{')
	for i := first; i < end && err == nil; i++ {
		if i > first {
			dst = append(dst, ',')
		}
		dst, err = appendItem(dst, elements, i, "NULL")
	}
	return append(dst, '}'), err
}

func appendComposite(dst []byte, v *column.Vector, row int) (_ []byte, err error) {
	if v.Layout == column.Const {
		return appendComposite(dst, v.Base, 0)
	}
	dst = append(dst, '(')
	for i := 0; i < len(v.Kids) && err == nil; i++ {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst, err = appendItem(dst, v.Kids[i], row, "")
	}
	return append(dst, ')'), err
}

// appendItem appends an element of an array or a field of a composite, in quotes unless it is null.
func appendItem(dst []byte, v *column.Vector, row int, null string) ([]byte, error) {
	if v.IsNull(row) {
		return append(dst, null...), nil
	}
	text, err := appendValue(nil, v, row)
	text = bytes.ReplaceAll(text, []byte(`\`), []byte(`\\`))
	text = bytes.ReplaceAll(text, []byte(`"`), []byte(`\"`))
	return fmt.Appendf(dst, `"%s"`, text), err
}

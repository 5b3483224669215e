package delta

import (
	"encoding/hex"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
	"github.com/ursusbridge/ursusbridge/internal/spell"
)

// This file has the text in which the log keeps single values: those of partitions, and the bounds of statistics.

// parseValue returns one row of a primitive type, or nil for text that is no such value.
// A timestamp that names no zone is in UTC, since the log does not say which zone its writer had.
func parseValue(t *column.Type, text string) *column.Vector {
	switch t.Kind {
	case column.Bool:
		if value, err := strconv.ParseBool(text); err == nil {
			return column.BoolScalar(value)
		}
	case column.Int8:
		return parseInteger[int8](t, text)
	case column.Int16:
		return parseInteger[int16](t, text)
	case column.Int32:
		return parseInteger[int32](t, text)
	case column.Int64:
		return parseInteger[int64](t, text)
	case column.Float32:
		if value, err := strconv.ParseFloat(text, 32); err == nil {
			return column.Scalar(t, float32(value))
		}
	case column.Float64:
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			return column.Scalar(t, value)
		}
	case column.Decimal:
		if value, ok := int128.Parse(text, int(t.Scale)); ok && int128.Fits(value, t.Precision) {
			return column.Scalar(t, value)
		}
	case column.String:
		if utf8.ValidString(text) {
			return column.Strings(t, text)
		}
	case column.Date, column.Timestamp:
		return parseMoment(t, text)
	}
	return nil
}

func parseInteger[T int8 | int16 | int32 | int64](t *column.Type, text string) *column.Vector {
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil || int64(T(value)) != value {
		return nil
	}
	return column.Scalar(t, T(value))
}

func parseMoment(t *column.Type, text string) *column.Vector {
	// Java writes a plus sign before a year of five digits.
	reading, ok := chrono.ParseTimestamp(strings.TrimPrefix(text, "+"))
	if !ok {
		return nil
	}
	if t.Kind == column.Date {
		return column.Scalar(t, int32(reading.Days))
	}
	micros, ok := chrono.Ticks(reading.In(time.UTC), arrow.Microsecond)
	if !ok {
		return nil
	}
	return column.Scalar(t, micros)
}

// escapedBytes matches binary values as delta-rs writes them. Spark writes the bytes themselves.
var escapedBytes = regexp.MustCompile(`^(\\u00[0-9A-F]{2})+$`)

func parsePartitionValue(f *lake.Field, text string) (*column.Vector, error) {
	switch {
	case text == "":
		return column.Nulls(f.Type, 1), nil
	case f.Type.Kind == column.Blob && escapedBytes.MatchString(text):
		value, err := hex.DecodeString(strings.ReplaceAll(text, `\u00`, ""))
		return column.Strings(f.Type, string(value)), err
	case f.Type.Kind == column.Blob:
		return column.Strings(f.Type, text), nil
	}
	value := parseValue(f.Type, text)
	if value == nil {
		return nil, errs.New(errs.Data, "partition column %q: %q is not a valid %s", f.Name, text, f.Type)
	}
	return value, nil
}

// The years that every reader parses.
const (
	minYear = 1
	maxYear = 9999
)

// momentOf returns a row of a date or a timestamp, and whether its year can be written.
func momentOf(v *column.Vector, row int) (time.Time, bool) {
	var moment time.Time
	if v.Type.Kind == column.Date {
		moment = chrono.Join(int64(column.At[int32](v, row)), 0, time.UTC)
	} else {
		moment = chrono.Time(column.At[int64](v, row), v.Type.Unit).UTC()
	}
	return moment, minYear <= moment.Year() && moment.Year() <= maxYear
}

// formatExact returns a row of a boolean, an integer or a decimal, which JSON and partitions spell alike.
func formatExact(v *column.Vector, row int) string {
	if v.Type.Kind == column.Decimal {
		return string(int128.Append(nil, column.At[int128.Int](v, row), int(v.Type.Scale), false))
	}
	return fmt.Sprint(v.Value(row))
}

// formatPartitionValue returns the text of one row that checkPartitionValues has passed, or nil for a null.
func formatPartitionValue(v *column.Vector) *string {
	t := v.Type
	switch {
	case v.IsNull(0):
		return nil
	case t.IsBytes():
		return new(string(v.Bytes(0)))
	case t.IsFloat() && math.IsInf(spell.FloatAt(v, 0), 1):
		return new("Infinity")
	case t.IsFloat() && math.IsInf(spell.FloatAt(v, 0), -1):
		return new("-Infinity")
	case t.IsFloat():
		return new(strconv.FormatFloat(spell.FloatAt(v, 0), 'g', -1, 64))
	case t.Kind != column.Date && t.Kind != column.Timestamp:
		return new(formatExact(v, 0))
	}
	moment, _ := momentOf(v, 0)
	switch {
	case t.Kind == column.Date:
		return new(moment.Format(time.DateOnly))
	case t.Zone == "":
		return new(moment.Format("2006-01-02 15:04:05.000000"))
	}
	return new(moment.Format("2006-01-02T15:04:05.000000Z"))
}

// checkPartitionValues refuses the values of a partition column that would not be read back as they are.
func checkPartitionValues(name string, v *column.Vector) error {
	isMoment := v.Type.Kind == column.Date || v.Type.Kind == column.Timestamp
	if !isMoment && !v.Type.IsBytes() {
		return nil
	}
	for row := range v.Len {
		switch {
		case v.IsNull(row):
		case isMoment:
			if _, ok := momentOf(v, row); !ok {
				return errs.New(errs.Data, "partition column %q: %s is outside the years %d to %d",
					name, v.Format(row), minYear, maxYear)
			}
		case len(v.Bytes(row)) == 0:
			return errs.New(errs.Data,
				"partition column %q holds an empty string, which Delta would turn into null: use nullif to accept that", name)
		}
	}
	return nil
}

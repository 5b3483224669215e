package structs

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

const (
	tagKey  = "ursus"
	skipTag = "-"
	dateTag = "date"
)

var units = map[string]arrow.TimeUnit{
	"s":  arrow.Second,
	"ms": arrow.Millisecond,
	"us": arrow.Microsecond,
	"ns": arrow.Nanosecond,
}

var decimalTag = regexp.MustCompile(`^decimal\((\d{1,2}), ?(\d{1,2})\)$`)

// parseTag splits a tag into a column's name and an option. Either may be empty.
func parseTag(tag string) (name, option string) {
	name, option, _ = strings.Cut(tag, ",")
	return name, strings.TrimSpace(option)
}

// withOption returns the type that a tag's option gives to a single value, whose type is otherwise t.
func withOption(t *column.Type, option string) (*column.Type, error) {
	unit, isUnit := units[option]
	digits := decimalTag.FindStringSubmatch(option)
	switch {
	case option == "":
		return t, nil
	case isUnit && t.Kind == column.Timestamp:
		return column.TimestampOf(unit, t.Zone), nil
	case isUnit && t.Kind == column.Duration:
		return column.DurationOf(unit), nil
	case option == dateTag && t.Kind == column.Timestamp:
		return column.Of(column.Date), nil
	case digits != nil && t.Kind == column.String && !t.IsAnnotated():
		precision, _ := strconv.Atoi(digits[1]) // the pattern matches only numbers
		scale, _ := strconv.Atoi(digits[2])
		if precision < 1 || precision > decimal128.MaxPrecision || scale > precision {
			return nil, fmt.Errorf("%s needs 1 to 38 digits, and no more than those after the point", option)
		}
		return column.DecimalOf(int32(precision), int32(scale)), nil
	}
	return nil, fmt.Errorf("the tag's option %q does not apply: a time takes s, ms, us, ns or date, "+
		"a duration one of those units, and a string decimal(precision,scale)", option)
}

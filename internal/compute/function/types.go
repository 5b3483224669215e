package function

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// isText reports whether t is plain text, and not an annotated type that is stored as text.
func isText(t *typ) bool {
	return (t.Kind == column.String || t.Kind == column.Categorical) && !t.IsAnnotated()
}

func isEnum(t *typ) bool { return t.Kind == column.Enum }

// isTextual reports whether the values of t are text, though an ENUM has an order of its own.
func isTextual(t *typ) bool { return isText(t) || isEnum(t) }

func isList(t *typ) bool {
	return (t.Kind == column.List || t.Kind == column.Array) && !t.IsAnnotated()
}

// isExact reports whether t is an integer or a decimal type.
func isExact(t *typ) bool { return t.IsInteger() || t.Kind == column.Decimal }

// asDecimal returns the decimal type that holds an integer type, as far as 38 digits can.
func asDecimal(t *typ) *typ {
	if t.Kind == column.Decimal {
		return t
	}
	digitsByWidth := map[int]int32{1: 3, 2: 5, 4: 10, 8: 19, 16: int128.MaxDigits}
	digits := digitsByWidth[t.Width()]
	if t.Kind == column.Uint64 {
		digits++
	}
	return column.DecimalOf(digits, 0)
}

// rangeOf returns the least and the greatest stored value of an integer, decimal or temporal type.
func rangeOf(t *typ) (least, greatest int128.Int) {
	bits := 8 * t.Width()
	switch {
	case t.Kind == column.Decimal:
		greatest, _ = int128.Sub(int128.Pow10[t.Precision], int128.From(1))
		return int128.Neg(greatest), greatest
	case t.Kind == column.Int128:
		return int128.Min, int128.Max
	case t.IsUnsigned():
		return int128.Int{}, int128.Int{Lo: 1<<bits - 1}
	default:
		return int128.From(-1 << (bits - 1)), int128.From(1<<(bits-1) - 1)
	}
}

func inRange(x int128.Int, t *typ) bool {
	if t.Kind == column.Decimal {
		return int128.Fits(x, t.Precision)
	}
	least, greatest := rangeOf(t)
	return int128.Cmp(least, x) <= 0 && int128.Cmp(x, greatest) <= 0
}

// hasUnit reports whether t is a time, a timestamp or a duration.
func hasUnit(t *typ) bool { return column.Time <= t.Kind && t.Kind <= column.Duration }

// atLeast returns t in a unit no coarser than the one given.
func atLeast(t *typ, unit arrow.TimeUnit) *typ {
	return &typ{Kind: t.Kind, Unit: max(t.Unit, unit), Zone: t.Zone}
}

func mapKey(t *typ) *typ   { return t.Elem().Fields[0].Type }
func mapValue(t *typ) *typ { return t.Elem().Fields[1].Type }

// fieldIndex finds a field, preferring a match in case.
func fieldIndex(fields []column.Field, name string) int {
	if i := slices.IndexFunc(fields, func(f column.Field) bool { return f.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(fields, func(f column.Field) bool { return strings.EqualFold(f.Name, name) })
}

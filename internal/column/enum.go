package column

import (
	"strconv"
	"strings"
)

// The field metadata of Polars's Enum and Categorical. Polars reads a value that an Enum does not list as null.
const (
	enumKey       = "_PL_ENUM_VALUES2"
	categoriesKey = "_PL_CATEGORICAL2"
)

// Opened returns a field without Polars's claims about its categories.
func Opened(f Field) Field {
	if f.Meta.FindKey(enumKey) >= 0 || f.Meta.FindKey(categoriesKey) >= 0 {
		f.Meta = without(f.Meta, enumKey, categoriesKey)
	}
	return f
}

// SameEnum reports whether two fields list the same values, or none.
func SameEnum(a, b Field) bool {
	x, _ := a.Meta.GetValue(enumKey)
	y, _ := b.Meta.GetValue(enumKey)
	return x == y
}

// OutsideEnum returns the first row of v whose value the field's Enum does not list, or -1.
func OutsideEnum(f Field, v *Vector) int {
	list, ok := f.Meta.GetValue(enumKey)
	if !ok || !v.Type.IsBytes() {
		return -1
	}
	listed := map[string]bool{}
	for list != "" { // each value follows its length and a semicolon
		digits, rest, _ := strings.Cut(list, ";")
		n, err := strconv.Atoi(digits)
		if err != nil || n < 0 || n > len(rest) {
			return -1
		}
		listed[rest[:n]], list = true, rest[n:]
	}
	for i := range v.Len {
		if !v.IsNull(i) && !listed[string(v.Bytes(i))] {
			return i
		}
	}
	return -1
}

package bridge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// signature is what the files of one dataset must agree on. Layouts and nullability are not part of it.
type signature struct {
	Keys    []typedName `json:"keys"`
	Columns []typedName `json:"columns"`
	Stated  string      `json:"stated"` // the keys, as a footer records them
}

// difference says where the columns of two signatures first differ, or nothing.
func (s signature) difference(other signature) string {
	return difference(s.Keys, other.Keys) + difference(s.Columns, other.Columns)
}

// The names of the types of columns that have never had a value.
const (
	nullType  = "NULL"
	emptyEnum = "ENUM()"
)

type typedName struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

func describe(fields []column.Field) []typedName {
	names := make([]typedName, len(fields))
	for i, f := range fields {
		names[i] = typedName{f.Name, f.Type.String()}
	}
	return names
}

// fits is equality, except that a file without values cannot tell their type, or their categories.
func (a typedName) fits(b typedName) bool {
	const enum = "ENUM("
	bothEnums := strings.HasPrefix(a.Type, enum) && strings.HasPrefix(b.Type, enum)
	lacksCategories := bothEnums && (a.Type == emptyEnum || b.Type == emptyEnum)
	return a.Name == b.Name && (a.Type == b.Type || a.Type == nullType || lacksCategories)
}

// indexOfName returns the position of a column in a list, or -1.
func indexOfName(columns []typedName, name string) int {
	return slices.IndexFunc(columns, func(c typedName) bool { return c.Name == name })
}

// difference says where two lists of columns first differ, or nothing.
func difference(there, here []typedName) string {
	at := func(list []typedName, i int) string {
		if i >= len(list) {
			return "missing"
		}
		return fmt.Sprintf("%q %.1000s", list[i].Name, list[i].Type)
	}
	for i := range max(len(there), len(here)) {
		if i >= min(len(there), len(here)) || !there[i].fits(here[i]) {
			return fmt.Sprintf("column %d is %s there and %s here", i+1, at(there, i), at(here, i))
		}
	}
	return ""
}

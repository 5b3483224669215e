package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
)

// comparison is the plan of one comparison. Arrays of two hold A's and then B's.
type comparison struct {
	sides  [2]Side
	fields [2][]column.Field
	pairs  []pair
	keys   int // how many of the first pairs are the key
}

// pair is a column that both sides have.
type pair struct {
	name   string
	values [2]string // the SQL that gives each side's value in the form that is compared
}

// pairColumns matches columns by name, and those of one name in their order.
func (c *comparison) pairColumns(report *Report) {
	unpaired := map[string][]int{}
	for j, f := range c.fields[1] {
		unpaired[f.Name] = append(unpaired[f.Name], j)
	}
	for i, f := range c.fields[0] {
		if len(unpaired[f.Name]) == 0 {
			report.ColumnsOnlyInA = append(report.ColumnsOnlyInA, Column{f.Name, f.Type.String()})
			continue
		}
		j := unpaired[f.Name][0]
		unpaired[f.Name] = unpaired[f.Name][1:]
		a, b := f.Type, c.fields[1][j].Type
		if !withoutDictionaries(a).Equal(withoutDictionaries(b)) {
			report.TypeChanges = append(report.TypeChanges, TypeChange{f.Name, a.String(), b.String()})
		}
		fromText := c.sides[0].Untyped || c.sides[1].Untyped
		values := [2]string{comparedAs(inputName(i), a, b, fromText), comparedAs(inputName(j), b, a, fromText)}
		c.pairs = append(c.pairs, pair{f.Name, values})
	}
	for j, f := range c.fields[1] {
		if slices.Contains(unpaired[f.Name], j) {
			report.ColumnsOnlyInB = append(report.ColumnsOnlyInB, Column{f.Name, f.Type.String()})
		}
	}
}

// withoutDictionaries makes VARCHAR of CATEGORICAL, which is only a way to store it.
func withoutDictionaries(t *column.Type) *column.Type {
	plain := column.MapLeaves([]column.Field{{Type: t}}, func(leaf *column.Type) *column.Type {
		if leaf.Kind == column.Categorical && !leaf.IsAnnotated() {
			return column.Of(column.String)
		}
		return leaf
	})
	return plain[0].Type
}

func (c *comparison) putKeyFirst(key []string) error {
	for position, name := range key {
		i := slices.IndexFunc(c.pairs, func(p pair) bool { return p.name == name })
		if i < 0 {
			i = slices.IndexFunc(c.pairs, func(p pair) bool { return strings.EqualFold(p.name, name) })
		}
		switch {
		case i < 0:
			return errs.New(errs.Invalid, "the key %q is not a column of both %s and %s",
				name, c.sides[0].Name, c.sides[1].Name)
		case i < position:
			return errs.New(errs.Invalid, "the key names %q twice", name)
		}
		found := c.pairs[i]
		c.pairs = slices.Insert(slices.Delete(c.pairs, i, i+1), position, found)
	}
	return nil
}

// comparedAs returns the SQL for a value of one type that is compared with one of another. It never makes two
// different values equal, as the casts of a plain UNION could. fromText says that one side was written as text.
func comparedAs(value string, own, other *column.Type, fromText bool) string {
	asText := value + "::VARCHAR"
	floatViaText := fromText && own.Kind != other.Kind && (own.Kind == column.Float32 || other.Kind == column.Float32)
	switch {
	case holdsInterval(own) || holdsInterval(other): // SQL takes a month for equal to 30 days.
		return asText
	case unitesExactly(own, other) && !floatViaText:
		return value
	case fromText && isDocument(own) && isDocument(other): // JSON does not tell a map from a struct, or 1.50 from 1.5.
		return fmt.Sprintf(`regexp_replace(to_json(%s)::VARCHAR, '%s', '\1\2', 'g')`, value, endingZerosInJSON)
	case !isNumber(own) || !isNumber(other):
		return asText
	case !own.IsFloat() && !other.IsFloat(): // No decimal holds both, so only the zeros that end a fraction must go.
		return fmt.Sprintf(`regexp_replace(%s, '\.0*$|(\.\d*[1-9])0+$', '\1')`, asText)
	case own.IsFloat(): // By way of its text, the FLOAT 0.1 becomes the DOUBLE 0.1. Adding zero drops the sign of a zero.
		return fmt.Sprintf("(%s::DOUBLE + 0)::VARCHAR", asText)
	}
	// An exact number equals a float only if no other number of its type would become that float.
	return fmt.Sprintf("CASE WHEN TRY_CAST(%[1]s::DOUBLE::VARCHAR AS %[2]s) = %[3]s THEN %[1]s::DOUBLE::VARCHAR "+
		"ELSE %[1]s END", asText, own, value)
}

// endingZerosInJSON matches the zeros that end a fraction, after what to keep. It matches strings to pass over them.
const endingZerosInJSON = `("(?:[^"\\]|\\.)*")|(\.\d*[1-9])0+\b|\.0+\b`

func isDocument(t *column.Type) bool { return t.IsJSON() || t.IsNested() && !t.IsAnnotated() }

func isNumber(t *column.Type) bool { return t.IsNumeric() && !t.IsAnnotated() }

func holdsInterval(t *column.Type) bool {
	inField := func(f column.Field) bool { return holdsInterval(f.Type) }
	return t.Kind == column.Interval || slices.ContainsFunc(t.Fields, inField)
}

// unitesExactly reports whether the type that UNION gives two types holds every value of both.
func unitesExactly(a, b *column.Type) bool {
	wide, ok := function.Widen(a, b)
	if !ok {
		return false
	}
	united, err := function.CommonOrText(function.Arg{Type: a}, function.Arg{Type: b})
	return err == nil && united.Equal(wide)
}

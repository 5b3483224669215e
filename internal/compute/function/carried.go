package function

import (
	"github.com/ursusbridge/ursusbridge/internal/base/carried"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// carriedType returns the row of a carried type. Most print and cast as their storage does.
func carriedType(t *typ) knownType {
	switch {
	case t.WideDecimal() != nil:
		return knownType{castTo: castWideDecimal}
	case t.Kind == column.Time && t.Extension.Name == carried.TimeUTC:
		return knownType{}
	}
	return knownType{castFrom: castBetweenWidths, context: widthContext}
}

// castBetweenWidths casts between two storages of one extension that the engine holds alike. SQL has no name for
// either, so only an append uses the narrowing cast, to see that nothing was lost.
func castBetweenWidths(_ caster, from, to *typ) converter {
	if !to.Widened().Equal(from.Widened()) {
		return nil
	}
	return func(_ *Meter, v *vector) *vector { return v.As(to) }
}

func widthContext(from, to *typ) castContext {
	if to.Equal(from.Widened()) {
		return castOnAssign
	}
	return castExplicit
}

// castWideDecimal casts to a number by way of the exact text, so it rounds and overflows as a cast of text does.
func castWideDecimal(_ caster, _, to *typ) converter {
	if !to.IsNumeric() || to.IsAnnotated() {
		return nil
	}
	parse := parser(to)
	return func(m *Meter, v *vector) *vector { return parse(m, formatAll(m, v)) }
}

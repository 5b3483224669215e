package function

import (
	"github.com/ursusbridge/ursusbridge/internal/base/wkb"
	"github.com/ursusbridge/ursusbridge/internal/spell"
)

func geometryType() knownType {
	return knownType{
		castFrom: castToGeometry,
		castTo:   tryGeometryToText,
		context:  geometryContext,
	}
}

func castToGeometry(c caster, from, to *typ) converter {
	switch {
	case from.Equal(tBlob):
		return convertRows(to, func(value []byte) ([]byte, bool) {
			err := wkb.Check(value)
			if err != nil && !c.try {
				fail("cannot cast BLOB to %.1000s: %w", to, err)
			}
			return value, err == nil
		})
	case isText(from):
		return convertRows(to, func(text string) ([]byte, bool) {
			value, err := wkb.FromText(text)
			if err != nil && !c.try {
				fail("cannot cast %.100q to %.1000s: %w", text, to, err)
			}
			return value, err == nil
		})
	case from.IsGeometry():
		// No coordinate is transformed, so a cast may give a CRS or take it away, but not exchange it.
		source, target := from.Space().CRS, to.Space().CRS
		if source != target && source != "" && target != "" {
			refuse("cannot cast %.1000s to %.1000s: coordinates are not transformed; to relabel them, cast to BLOB first",
				from, to)
		}
		return func(_ *Meter, v *vector) *vector { return v.As(to) }
	}
	return nil
}

// tryGeometryToText serves TRY_CAST. CAST goes through package spell, whose error names the cause.
func tryGeometryToText(c caster, _, to *typ) converter {
	if !c.try || !isText(to) {
		return nil
	}
	return convertRows(to, func(value []byte) (string, bool) {
		text, err := wkb.AppendText(nil, value, spell.AppendCoordinate)
		return string(text), err == nil
	})
}

func geometryContext(from, _ *typ) castContext {
	if isText(from) || from.Equal(tBlob) {
		return castOnAssign
	}
	return castExplicit
}

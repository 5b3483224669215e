package function

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// castContext says where a cast may happen. Each context includes those before it.
type castContext uint8

const (
	castExplicit   castContext = iota // only where CAST is written
	castOnAssign                      // also into a column, from a text literal, and into a concatenation
	castImplicitly                    // also to fit a parameter or to find a common type
)

// knownType is what an annotated type can do besides being moved and tested for equality. Any field may be left out.
// Most carried types have the zero value. Their text and their JSON are in package spell.
type knownType struct {
	// castFrom and castTo return the converter into the type and out of it, or nil. A converter makes null what it
	// cannot convert. The casts to VARCHAR and to the type's storage exist without them.
	castFrom, castTo func(c caster, from, to *typ) converter
	// context is asked about each cast into the type and out of it. Without it, all are explicit.
	context func(from, to *typ) castContext
	// ordered is set if the order of the storage is the order of the values.
	ordered bool
}

// known is the table of the known types.
func known(t *typ) knownType {
	switch t.Annotation() {
	case column.UUID:
		return uuidType()
	case column.JSON:
		return jsonType()
	case column.Variant:
		return variantType()
	case column.Geometry:
		return geometryType()
	case column.Carried:
		return carriedType(t)
	}
	return knownType{}
}

func eitherAnnotated(a, b *typ) bool { return a.IsAnnotated() || b.IsAnnotated() }

// annotated returns the converter between two different types of which one or both are annotated, or nil.
func (c caster) annotated(from, to *typ) converter {
	for _, find := range []func(caster, *typ, *typ) converter{known(to).castFrom, known(from).castTo} {
		if find == nil {
			continue
		}
		if convert := find(c, from, to); convert != nil {
			return convert
		}
	}
	storage := from.Storage()
	switch {
	case to.IsAnnotated():
		return nil
	case storage.Equal(to):
		return func(_ *Meter, v *vector) *vector { return v.As(to) }
	case isText(to):
		return func(m *Meter, v *vector) *vector { return formatAll(m, v).As(to) }
	case from.IsCarried():
		rest := c.between(storage, to)
		return func(m *Meter, v *vector) *vector { return rest(m, v.As(storage)) }
	}
	return nil
}

// allowedIn reports whether either of two different types, one or both annotated, allows the cast in a context.
func allowedIn(context castContext, from, to *typ) bool {
	return slices.ContainsFunc([]*typ{from, to}, func(t *typ) bool {
		contextOf := known(t).context
		return contextOf != nil && contextOf(from, to) >= context
	})
}

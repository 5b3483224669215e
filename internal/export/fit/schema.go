package fit

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Rules say which types a destination has. Their functions see only leaves, which are the types that are annotated
// or are not nested.
type Rules struct {
	// Store returns the type in which the destination keeps such values, or says why it has none. With it, an ARRAY
	// becomes a LIST and new fields have no metadata. Nil keeps every field as it is.
	Store func(*column.Type) (*column.Type, error)
	// Widens reports whether a column may change to a type that holds all of its values.
	Widens func(from, to *column.Type) bool
	// AddsNothing makes Merge pass over the columns and fields that only the source has.
	AddsNothing bool
}

func isLeaf(t *column.Type) bool { return t.IsAnnotated() || !t.IsNested() }

// IndexOf returns the position of the field with a name, or -1. A field whose name differs in case comes second.
func IndexOf(fields []column.Field, name string) int {
	if at := slices.IndexFunc(fields, func(f column.Field) bool { return f.Name == name }); at >= 0 {
		return at
	}
	return slices.IndexFunc(fields, func(f column.Field) bool { return strings.EqualFold(f.Name, name) })
}

// match returns, for each field of from, its position in to or -1. prefix is the path that leads to the fields.
func match(from, to []column.Field, prefix string) ([]int, error) {
	exact := make(map[string]int, len(to))
	folded := make(map[string]int, len(to))
	for i, f := range slices.Backward(to) {
		exact[f.Name] = i
		folded[strings.ToLower(f.Name)] = i
	}
	positions := make([]int, len(from))
	takenBy := map[int]string{}
	for i, f := range from {
		at, found := exact[f.Name]
		if !found {
			at, found = folded[strings.ToLower(f.Name)]
		}
		if !found {
			positions[i] = -1
			continue
		}
		if other, taken := takenBy[at]; taken {
			return nil, sameNameError(prefix+other, prefix+f.Name)
		}
		takenBy[at] = f.Name
		positions[i] = at
	}
	return positions, nil
}

func sameNameError(a, b string) error {
	return errs.New(errs.Invalid, "the destination cannot tell the columns %q and %q apart: rename one", a, b)
}

// Replace returns the columns of a destination that takes the source's in place of those that it has, which may be
// none. A column of the same name keeps its NOT NULL, and its metadata too if its type stays.
func (r Rules) Replace(have, source []column.Field) ([]column.Field, error) {
	fields, err := r.newFields(source, "")
	if err != nil {
		return nil, err
	}
	positions, err := match(source, have, "")
	if err != nil {
		return nil, err
	}
	for i, at := range positions {
		switch {
		case at < 0:
		case have[at].Type.Equal(fields[i].Type), have[at].Type.Equal(source[i].Type):
			fields[i] = have[at]
		default:
			fields[i].NotNull = have[at].NotNull
		}
	}
	return fields, nil
}

func (r Rules) newFields(source []column.Field, prefix string) ([]column.Field, error) {
	fields := make([]column.Field, len(source))
	names := map[string]string{}
	for i, f := range source {
		if other, taken := names[strings.ToLower(f.Name)]; taken {
			return nil, sameNameError(prefix+other, prefix+f.Name)
		}
		names[strings.ToLower(f.Name)] = f.Name
		t, err := r.newType(f.Type, prefix+f.Name)
		if err != nil {
			return nil, err
		}
		fields[i] = column.Field{Name: f.Name, Type: t}
		if r.Store == nil {
			fields[i].Meta = f.Meta
		}
	}
	return fields, nil
}

func (r Rules) newType(t *column.Type, path string) (*column.Type, error) {
	if r.Store == nil {
		return t, nil
	}
	if isLeaf(t) {
		stored, err := r.Store(t)
		if err != nil {
			return nil, errs.New(errs.Unsupported, "column %q: %w", path, err)
		}
		return stored, nil
	}
	fields, err := r.newFields(t.Fields, path+".")
	switch {
	case err != nil:
		return nil, err
	case t.Kind == column.Struct:
		return column.StructOf(fields...), nil
	case t.Kind == column.Map:
		entry := fields[0].Type.Fields
		return column.MapOf(entry[0].Type, entry[1].Type), nil
	}
	return column.ListOf(fields[0].Type), nil
}

// Merge returns the columns that a destination has, widened where the source's are wider and the rules allow it, and
// followed by those that only the source has. It does the same to the fields of structs. What it keeps has its
// metadata.
func (r Rules) Merge(have, source []column.Field) ([]column.Field, error) {
	return r.mergeFields(have, source, "")
}

func (r Rules) mergeFields(have, source []column.Field, prefix string) ([]column.Field, error) {
	positions, err := match(source, have, prefix)
	if err != nil {
		return nil, err
	}
	merged := slices.Clone(have)
	var fresh []column.Field
	for i, at := range positions {
		if at < 0 {
			fresh = append(fresh, source[i])
			continue
		}
		merged[at].Type, err = r.mergeType(have[at].Type, source[i].Type, prefix+have[at].Name)
		if err != nil {
			return nil, err
		}
	}
	if r.AddsNothing {
		return merged, nil
	}
	added, err := r.newFields(fresh, prefix)
	return append(merged, added...), err
}

// mergeType returns have itself if nothing changes, also for types that do not suit each other.
func (r Rules) mergeType(have, source *column.Type, path string) (*column.Type, error) {
	if have.Equal(source) || source.Kind == column.Null {
		return have, nil
	}
	if isLeaf(have) || isLeaf(source) {
		stored, err := r.newType(source, path)
		if err != nil {
			return have, nil //nolint:nilerr // the values may still fit the type that is there
		}
		if to := wider(have, stored); to != nil && !to.Equal(have) && r.Widens != nil && r.Widens(have, to) {
			return to, nil
		}
		return have, nil
	}
	if !sameNesting(source, have) {
		return have, nil
	}
	var err error
	merged := *have
	merged.Fields, err = r.mergeFields(have.Fields, childrenNamedAs(source, have).Fields, path+".")
	if err != nil || merged.Equal(have) {
		return have, err
	}
	return &merged, nil
}

// sameNesting reports whether the values of one nested type have the form of another's.
func sameNesting(from, to *column.Type) bool {
	isSequence := func(t *column.Type) bool { return t.Kind == column.List || t.Kind == column.Array }
	return from.Kind == to.Kind || isSequence(from) && isSequence(to)
}

// childrenNamedAs gives the element of a list, or the entries of a map, the names that they have in another type.
// Writers choose those names freely.
func childrenNamedAs(t, other *column.Type) *column.Type {
	if t.Kind == column.Struct {
		return t
	}
	renamed := withNames(t, other)
	if t.Kind == column.Map {
		renamed.Fields[0].Type = withNames(t.Elem(), other.Elem())
	}
	return renamed
}

func withNames(t, other *column.Type) *column.Type {
	renamed := *t
	renamed.Fields = slices.Clone(t.Fields)
	for i := range renamed.Fields {
		renamed.Fields[i].Name = other.Fields[i].Name
	}
	return &renamed
}

const maxDecimalDigits = 38

// wider returns the narrowest type that holds every value of two leaves, or nil if there is none.
func wider(a, b *column.Type) *column.Type {
	switch {
	case a.Kind == column.Null:
		return b
	case a.IsAnnotated() || b.IsAnnotated():
		return nil
	case a.IsInteger() && b.IsInteger():
		return widerInteger(a, b)
	case isExact(a) && isExact(b):
		scale := max(a.Scale, b.Scale)
		if digits := max(wholeDigits(a), wholeDigits(b)) + scale; digits <= maxDecimalDigits {
			return column.DecimalOf(digits, scale)
		}
	case a.IsFloat() && b.IsFloat():
		return column.Of(max(a.Kind, b.Kind))
	case a.IsInteger() && a.Width() < column.Of(column.Float64).Width() && b.IsFloat():
		return column.Of(column.Float64)
	case a.Kind == b.Kind && hasUnit(a) && (a.Zone == "") == (b.Zone == ""):
		finer := *a
		finer.Unit = max(a.Unit, b.Unit)
		return &finer
	case a.Kind == column.Date && b.Kind == column.Timestamp && b.Zone == "":
		return column.TimestampOf(max(b.Unit, arrow.Microsecond), "")
	case a.Kind == column.Enum && b.Kind == column.Enum && !a.Categories.Contradicts(b.Categories):
		return column.EnumOf(a.Categories.Union(b.Categories))
	}
	return nil
}

func widerInteger(a, b *column.Type) *column.Type {
	if a.IsSigned() == b.IsSigned() {
		return column.Of(max(a.Kind, b.Kind))
	}
	signed, unsigned := a, b
	if b.IsSigned() {
		signed, unsigned = b, a
	}
	kind := signed.Kind
	for column.Of(kind).Width() <= unsigned.Width() {
		kind++
	}
	return column.Of(kind)
}

func isExact(t *column.Type) bool { return t.IsInteger() || t.Kind == column.Decimal }

func hasUnit(t *column.Type) bool {
	return t.Kind == column.Time || t.Kind == column.Timestamp || t.Kind == column.Duration
}

var integerDigits = map[column.Kind]int32{
	column.Int8: 3, column.Int16: 5, column.Int32: 10, column.Int64: 19, column.Int128: maxDecimalDigits,
	column.Uint8: 3, column.Uint16: 5, column.Uint32: 10, column.Uint64: 20,
}

// wholeDigits returns the most digits that an integer or a decimal has before the point.
func wholeDigits(t *column.Type) int32 {
	if t.Kind == column.Decimal {
		return t.Precision - t.Scale
	}
	return integerDigits[t.Kind]
}

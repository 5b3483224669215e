package function

import (
	"cmp"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
	"github.com/ursusbridge/ursusbridge/internal/spell"
)

// Common returns the type that the branches of a CASE, or the items of a list, all take.
func Common(args ...Arg) (*typ, error) { return common(args, unifier{}) }

// CommonOrText is Common for the columns of a set operation, where anything joins VARCHAR as text.
func CommonOrText(args ...Arg) (*typ, error) { return common(args, unifier{text: true}) }

// common settles the typed arguments first, so that literals can adapt to them.
func common(args []Arg, u unifier) (*typ, error) {
	t := tNull
	for _, literals := range [...]bool{false, true} {
		for _, a := range args {
			if a.Literal != literals || a.isTextLiteral() || a.fitsAsLiteral(t) {
				continue
			}
			next := u.unify(t, a.Type)
			if next == nil {
				return nil, errs.New(errs.Invalid, "cannot mix %s and %s without a cast%s", t, a.Type, storageHint(t, a.Type))
			}
			t = next
		}
	}
	needsText := func(a Arg) bool { return a.isTextLiteral() && (t.Kind == column.Null || a.isOutsideEnum(t)) }
	if slices.ContainsFunc(args, needsText) {
		return tText, nil
	}
	return inZoneOfColumns(t, args), nil
}

// isOutsideEnum reports whether t is an ENUM, and a is a constant text that is none of its categories.
func (a Arg) isOutsideEnum(t *typ) bool {
	return isEnum(t) && a.Const != nil && !a.Const.IsNull(0) && t.Categories.Code(a.Const.Text(0)) < 0
}

// inZoneOfColumns gives t, the common type of args, the zones of those that vary by row. A constant such as now() has
// the session's zone only for want of its own, so it must not move a column out of the column's zone.
func inZoneOfColumns(t *typ, args []Arg) *typ {
	if !hasZone(t) {
		return t
	}
	varying := tNull
	for _, a := range args {
		if a.Const == nil {
			varying = cmp.Or(unifier{}.unify(varying, a.Type), varying)
		}
	}
	return cmp.Or(unifier{secondZone: true}.unify(t, varying), t)
}

// hasZone reports whether t is, or holds, a timestamp with a zone.
func hasZone(t *typ) bool {
	return t.Zone != "" || slices.ContainsFunc(t.Fields, func(f column.Field) bool { return hasZone(f.Type) })
}

// CommonZone returns the zone for timestamps of two zones, either of which may be none. Days and hours are reckoned
// in a value's zone, so keeping one of two different zones would make them depend on the order of the operands.
func CommonZone(a, b string) string {
	if a == "" || b == "" || a == b {
		return cmp.Or(b, a)
	}
	return "UTC"
}

// Widen returns the smallest type that holds the values of both a and b. Structs are matched by name.
func Widen(a, b *typ) (*typ, bool) {
	t := unifier{lossless: true}.unify(a, b)
	return t, t != nil
}

// unifier finds the type that two types both take, under the rules that its fields choose.
type unifier struct {
	text       bool // fall back on VARCHAR if one side is text
	lossless   bool // round nothing
	secondZone bool // of two different zones, take the second rather than UTC
}

// unify returns the type that both take, or nil.
func (u unifier) unify(a, b *typ) *typ {
	switch {
	case b.Kind == column.Null || a.Equal(b):
		return a
	case a.Kind == column.Null:
		return b
	case eitherAnnotated(a, b):
		return u.annotated(a, b)
	case a.IsNested() && b.IsNested():
		return u.nested(a, b)
	case isEnum(a) && isEnum(b) && a.Categories.Len() == 0: // of a file or a table with no rows
		return b
	case isEnum(a) && isEnum(b) && b.Categories.Len() == 0:
		return a
	case isTextual(a) && isTextual(b), u.text && (isTextual(a) || isTextual(b)):
		return tText
	}
	if a.Kind > b.Kind {
		a, b = b, a
	}
	t := u.flat(a, b)
	if !u.lossless || t == nil {
		return t
	}
	holdsBoth := func(t *typ) bool { return Lossless(a, t) && Lossless(b, t) }
	if t.Kind == column.Float32 && !holdsBoth(t) {
		t = tDouble
	}
	// A finer unit has a shorter range, but a value outside it is an error rather than a loss.
	losesDigits := t.IsNumeric() && !holdsBoth(t)
	onlyOneZoned := (a.Zone == "") != (b.Zone == "")
	if losesDigits || a.Kind == column.Bool || onlyOneZoned {
		return nil
	}
	return t
}

// flat unifies two different types, in the order of their kinds.
func (u unifier) flat(a, b *typ) *typ {
	switch {
	case a.Kind == column.Bool && b.IsInteger():
		return b
	case a.IsInteger() && b.IsInteger():
		for _, t := range []*typ{a, b, tInt16, tInt32, tInt64} {
			if Lossless(a, t) && Lossless(b, t) {
				return t
			}
		}
		return tInt128
	case isExact(a) && isExact(b):
		x, y := asDecimal(a), asDecimal(b)
		whole, scale := max(x.Precision-x.Scale, y.Precision-y.Scale), max(x.Scale, y.Scale)
		if a.Kind == column.Decimal {
			scale = min(scale, int128.MaxDigits-whole)
		}
		return column.DecimalOf(min(whole+scale, int128.MaxDigits), scale)
	case a.IsNumeric() && b.IsNumeric():
		if a.Kind == column.Float64 || b.Kind == column.Float64 {
			return tDouble
		}
		return tFloat
	case a.Kind == column.Date && b.Kind == column.Timestamp, a.Kind == column.Duration && b.Kind == column.Interval:
		return b
	case a.Kind == b.Kind && hasUnit(a):
		zone := CommonZone(a.Zone, b.Zone)
		if u.secondZone {
			zone = cmp.Or(b.Zone, a.Zone)
		}
		return &typ{Kind: a.Kind, Unit: max(a.Unit, b.Unit), Zone: zone}
	}
	return nil
}

func (u unifier) nested(a, b *typ) *typ {
	switch {
	case isList(a) && isList(b):
		elem := u.unify(a.Elem(), b.Elem())
		switch {
		case elem == nil:
			return nil
		case a.Kind == column.Array && b.Kind == column.Array && a.Size == b.Size:
			return column.ArrayOf(elem, a.Size)
		}
		return column.ListOf(elem)
	case a.Kind != b.Kind:
		return nil
	case a.Kind == column.Map:
		key, value := u.unify(mapKey(a), mapKey(b)), u.unify(mapValue(a), mapValue(b))
		if key == nil || value == nil {
			return nil
		}
		return column.MapOf(key, value)
	}
	return u.structs(a, b)
}

// structs matches fields by name, or by position if one side has no names. It keeps the fields that only one has.
func (u unifier) structs(a, b *typ) *typ {
	positional := spell.IsTuple(a) || spell.IsTuple(b)
	if positional && len(a.Fields) != len(b.Fields) {
		return nil
	}
	fields := plainFields(a)
	for i, f := range b.Fields {
		if !positional {
			i = fieldIndex(a.Fields, f.Name)
			if i < 0 {
				fields = append(fields, column.Field{Name: f.Name, Type: f.Type})
				continue
			}
		}
		fields[i].Name = cmp.Or(fields[i].Name, f.Name)
		fields[i].Type = u.unify(fields[i].Type, f.Type)
		if fields[i].Type == nil {
			return nil
		}
	}
	return column.StructOf(fields...)
}

// Lossless reports whether a cast keeps every value distinct and in order. Only a cast of a date, timestamp
// or duration to a finer unit can still fail, on a value far out of the ordinary.
func Lossless(from, to *typ) bool {
	switch {
	case from.Kind == column.Null || from.Equal(to):
		return true
	case eitherAnnotated(from, to):
		return false
	case isExact(from) && isExact(to):
		least, greatest := rangeOf(from)
		least, okLeast := int128.Shift(least, int(to.Scale-from.Scale))
		greatest, okGreatest := int128.Shift(greatest, int(to.Scale-from.Scale))
		return to.Scale >= from.Scale && okLeast && okGreatest && inRange(least, to) && inRange(greatest, to)
	case from.IsInteger() || from.Kind == column.Float32:
		return to.IsFloat() && from.Width() < to.Width()
	case isText(from):
		return isText(to)
	case from.Kind == column.Date:
		return to.Kind == column.Timestamp && to.Zone == ""
	case hasUnit(from):
		return from.Kind == to.Kind && from.Unit <= to.Unit && (from.Zone == "") == (to.Zone == "")
	case isList(from) && to.Kind == column.List, from.Kind == column.Map && to.Kind == column.Map,
		from.Kind == column.Array && to.Kind == column.Array && from.Size == to.Size:
		return Lossless(from.Elem(), to.Elem())
	case from.Kind == column.Struct && to.Kind == column.Struct:
		return !slices.ContainsFunc(from.Fields, func(f column.Field) bool {
			i := fieldIndex(to.Fields, f.Name)
			return i < 0 || !Lossless(f.Type, to.Fields[i].Type)
		})
	}
	return false
}

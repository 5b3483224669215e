package function

import (
	"bytes"
	"math"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/spell"
)

// comparedAs returns the type in which values are compared. That is the type of the one argument that
// varies, if the constants lose nothing in it: a column left bare can prune a scan.
func comparedAs(env *Env, args []Arg, equality bool) *typ {
	t, err := commonOrder(args, equality)
	if err != nil && equality {
		// A test for equality reads text or JSON as the type of the other side.
		t, err = Common(mapped(blobsAsUUIDs(args), func(a Arg) Arg {
			if isTextual(a.Type) || a.Type.IsJSON() {
				return Arg{Type: tText, Literal: true}
			}
			return a
		})...)
	}
	if err != nil {
		a, b := clashingTypes(args)
		refuse("cannot compare %s with %s without a cast%s", a, b, storageHint(a, b))
	}
	if own := bareColumnType(env, args, t); own != nil {
		return own
	}
	if t.Kind == column.Decimal {
		// Common gives up fractional digits before whole ones. Here that would make unequal values equal.
		for _, a := range args {
			t = column.DecimalOf(t.Precision, max(t.Scale, a.Type.Scale))
		}
	}
	return t
}

// bareColumnType returns the type of the one argument that varies, if comparing in it gives the same answers as
// comparing in the type shared. Otherwise it returns nil.
func bareColumnType(env *Env, args []Arg, shared *typ) *typ {
	varies := func(a Arg) bool { return a.Const == nil }
	i := slices.IndexFunc(args, varies)
	if i < 0 || args[i].Type.Equal(shared) || slices.ContainsFunc(args[i+1:], varies) {
		return nil
	}
	own := args[i].Type
	for _, a := range args {
		if !varies(a) && !comparesAlike(env, a.Const, own, shared) {
			return nil
		}
	}
	return own
}

// clashingTypes returns the type of the leading arguments, and that of the first which does not mix with it.
func clashingTypes(args []Arg) (leading, other *typ) {
	leading = tNull
	for _, a := range args {
		if a.isTextLiteral() {
			continue
		}
		other = a.Type
		both := unifier{}.unify(leading, other)
		if both == nil {
			break
		}
		leading = both
	}
	return leading, other
}

// commonOrder is Common for values that are compared. Only its own categories have a place in an ENUM's order.
func commonOrder(args []Arg, equality bool) (*typ, error) {
	enum := slices.IndexFunc(args, func(a Arg) bool { return countEnums(a.Type) > 0 })
	if enum < 0 {
		return Common(args...)
	}
	t, err := Common(mapped(args, func(a Arg) Arg {
		if isText(a.Type) && a.Const != nil {
			a.Type = tText
			a.Literal = true
		}
		return a
	})...)
	if err == nil && !equality && countEnums(t) < countEnums(args[enum].Type) {
		refuse("%.1000s can be ranked only against its own categories: to compare text, cast it to VARCHAR",
			args[enum].Type)
	}
	return t, err
}

func countEnums(t *typ) int {
	n := int(column.Bit(isEnum(t)))
	for _, f := range t.Fields {
		n += countEnums(f.Type)
	}
	return n
}

// comparesAlike reports whether a constant compares with every value of the type own just as it would if
// both were cast to the type shared.
func comparesAlike(env *Env, constant *vector, own, shared *typ) bool {
	if constant.Type.Kind == column.Null {
		return true
	}
	// floatDigits is how many decimal digits survive a cast to shared, if that is a float. Otherwise it is 0.
	floatDigits := map[column.Kind]int32{column.Float32: 6, column.Float64: 15}[shared.Kind]
	switch {
	case own.IsNested() || own.Kind == column.Null:
		return false
	case isExact(own) && isExact(constant.Type):
		shared = constant.Type
	case own.Kind == column.Decimal && own.Precision <= floatDigits: // The float keeps the decimals distinct.
	case own.IsInteger() && floatDigits > 0:
		size := math.Abs(spell.FloatAt(castTo(env, constant, tDouble, true), 0))
		if size >= math.Pow10(int(floatDigits)) {
			return false
		}
	case shared.Zone == "UTC" && own.Zone == "" && constant.Type.Zone == "UTC": // Gaining this zone changes no tick.
	case !Lossless(own, shared):
		return false
	}
	// The constant must come back unchanged from the type own.
	keyOf := func(v *vector) []byte { return kernel.AppendKey(nil, castTo(env, v, shared, true), 0) }
	narrowed := castTo(env, constant, own, true)
	return narrowed.IsNull(0) == constant.IsNull(0) && bytes.Equal(keyOf(narrowed), keyOf(constant))
}

package expr

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

// Equal reports whether two expressions are the same, operand by operand.
func Equal(a, b Expr) bool {
	if a == b {
		return true
	}
	same := false
	switch a := a.(type) {
	case *Col:
		b, ok := b.(*Col)
		return ok && a.ID == b.ID
	case *Const:
		b, ok := b.(*Const)
		same = ok && sameConstant(a.Value, b.Value)
	case *Call:
		b, ok := b.(*Call)
		same = ok && a.Fn.Name == b.Fn.Name
	case *Lazy:
		b, ok := b.(*Lazy)
		same = ok && a.Form == b.Form
	}
	return same && a.Type().Equal(b.Type()) && slices.EqualFunc(a.Inputs(), b.Inputs(), Equal)
}

// IsLarge reports whether a constant is too large to be written out just to tell it from others.
func IsLarge(v *column.Vector) bool {
	const largeBytes = 64 << 10
	return v.StoredSize() > largeBytes
}

// sameConstant reports whether nothing can tell two constants apart, given that their types are equal.
func sameConstant(a, b *column.Vector) bool {
	switch {
	case a == b:
		return true
	case !IsLarge(a) && !IsLarge(b):
	case !a.Type.Equal(b.Type) || kernel.Comparer(a, b)(0, 0) != 0:
		return false
	case a.Type.IsBytes():
		return true
	}
	return constantKey(a) == constantKey(b)
}

// constantKey is the same for two constants of one type only if nothing can tell them apart.
func constantKey(v *column.Vector) string {
	v = v.Plain()
	switch {
	case v.IsNull(0):
		return ""
	case v.Type.Width() > 0:
		return string(v.Data[:v.Type.Width()])
	}
	return v.Format(0)
}

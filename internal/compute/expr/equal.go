package expr

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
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
		same = ok && constantKey(a.Value) == constantKey(b.Value)
	case *Call:
		b, ok := b.(*Call)
		same = ok && a.Fn.Name == b.Fn.Name
	case *Lazy:
		b, ok := b.(*Lazy)
		same = ok && a.Form == b.Form
	}
	return same && a.Type().Equal(b.Type()) && slices.EqualFunc(a.Inputs(), b.Inputs(), Equal)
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

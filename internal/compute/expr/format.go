package expr

import (
	"slices"
	"strings"
	"unicode"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

var formNames = [...]string{And: "AND", Or: "OR", Coalesce: "coalesce", Case: "CASE"}

// String returns e as plans show it.
func String(e Expr) string {
	args := make([]string, len(e.Inputs()))
	for i, in := range e.Inputs() {
		args[i] = String(in)
	}
	name := "?"
	switch e := e.(type) {
	case *Col:
		return e.Name
	case *Const:
		return e.Value.Format(0)
	case *Lazy:
		if name = formNames[e.Form]; e.Form == And || e.Form == Or {
			return "(" + strings.Join(args, " "+name+" ") + ")"
		}
	case *Call:
		switch name = e.Fn.Name; {
		case name == "cast" || name == "try_cast":
			return name + "(" + args[0] + " AS " + e.Type().String() + ")"
		case len(args) == 2 && !strings.ContainsFunc(name, unicode.IsLetter):
			return "(" + args[0] + " " + name + " " + args[1] + ")"
		}
	}
	return name + "(" + strings.Join(args, ", ") + ")"
}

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
	switch v = v.Plain(); {
	case v.IsNull(0):
		return ""
	case v.Type.Width() > 0:
		return string(v.Data[:v.Type.Width()])
	}
	return v.Format(0)
}

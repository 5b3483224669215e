package expr

import (
	"strings"
	"unicode"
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
		name = formNames[e.Form]
		if e.Form == And || e.Form == Or {
			return "(" + strings.Join(args, " "+name+" ") + ")"
		}
	case *Call:
		name = e.Fn.Name
		switch {
		case name == "cast" || name == "try_cast":
			return name + "(" + args[0] + " AS " + e.Type().String() + ")"
		case len(args) == 2 && !strings.ContainsFunc(name, unicode.IsLetter):
			return "(" + args[0] + " " + name + " " + args[1] + ")"
		}
	}
	return name + "(" + strings.Join(args, ", ") + ")"
}

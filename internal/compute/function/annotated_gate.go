package function

import (
	"fmt"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/spell"
)

// This file keeps an annotated value from being taken for its storage.

// storageHint ends an error about types, by saying how to compute on the first that is or holds a carried type.
func storageHint(types ...*typ) string {
	for _, t := range types {
		if t.WideDecimal() != nil {
			return "; to compute on a decimal of more than 38 digits, cast it to DOUBLE or to a DECIMAL that holds it"
		}
		if t.IsCarried() {
			return fmt.Sprintf("; to compute on a %s value, cast it to its storage, as in x::%s",
				t.Extension.Name, t.Storage())
		}
		if hint := storageHint(fieldTypes(t)...); hint != "" {
			return hint
		}
	}
	return ""
}

func fieldTypes(t *typ) []*typ { return mapped(t.Fields, func(f column.Field) *typ { return f.Type }) }

// CheckUnannotated refuses an annotated type, for an operation that would look inside its storage.
func CheckUnannotated(operation string, t *typ) error {
	if t.IsAnnotated() {
		return errs.New(errs.Invalid, "%s does not take %s%s", operation, t, storageHint(t))
	}
	return nil
}

// CheckAssignment refuses a cast that nobody wrote, if it would add, drop or change an annotation at any depth
// and the annotated type does not allow that. Whether the cast exists at all is for BindCast to say.
func CheckAssignment(from, to *typ) error {
	if assignable(from, to) {
		return nil
	}
	return errs.New(errs.Invalid, "cannot use %s as %s without a cast%s", from, to, storageHint(from, to))
}

func assignable(from, to *typ) bool {
	switch {
	case from.Kind == column.Null || !from.HasAnnotation() && !to.HasAnnotation() || from.Equal(to):
		return true
	case eitherAnnotated(from, to):
		return allowedIn(castOnAssign, from, to)
	case !to.IsNested():
		return !slices.ContainsFunc(fieldTypes(from), func(part *typ) bool { return !assignable(part, to) })
	case !from.IsNested():
		return !slices.ContainsFunc(fieldTypes(to), func(part *typ) bool { return !assignable(from, part) })
	case from.Kind == column.Struct && to.Kind == column.Map:
		return !slices.ContainsFunc(fieldTypes(from), func(part *typ) bool { return !assignable(part, mapValue(to)) })
	}
	byName := from.Kind == column.Struct && !spell.IsTuple(from) && !spell.IsTuple(to)
	for i, f := range to.Fields {
		if byName {
			i = fieldIndex(from.Fields, f.Name)
		}
		if 0 <= i && i < len(from.Fields) && !assignable(from.Fields[i].Type, f.Type) {
			return false
		}
	}
	return true
}

// CheckOrder refuses a type that is, or holds, an annotated type whose values have no order.
func CheckOrder(t *typ) error {
	if t.IsAnnotated() && !known(t).ordered {
		return errs.New(errs.Invalid, "values of %s have no order%s", t, storageHint(t))
	}
	for _, f := range t.Fields {
		if err := CheckOrder(f.Type); err != nil {
			return err
		}
	}
	return nil
}

// coerceAnnotated is coerce where the argument or the parameter is annotated.
func coerceAnnotated(a Arg, param *typ) (*typ, int) {
	_, isPattern := patternNames[param]
	switch {
	case isPattern:
	case a.Type.Equal(param):
		return a.Type, 0
	case a.isTextLiteral() && assignable(a.Type, param):
		return param, costTextLiteral
	case implicit(a.Type, param):
		return param, targetCost(param)
	}
	return nil, 0
}

// annotated is unify for two different types of which one or both are annotated.
func (u unifier) annotated(a, b *typ) *typ {
	switch {
	case u.lossless && keptWholeBy(a, b):
		return b
	case u.lossless && keptWholeBy(b, a):
		return a
	case u.lossless:
		return nil
	case implicit(b, a):
		return a
	case implicit(a, b):
		return b
	case u.text && isUUIDAndText(a, b):
		return column.UUIDType()
	case u.text && (isText(a) && assignable(b, tText) || isText(b) && assignable(a, tText)):
		return tText
	}
	return nil
}

// keptWholeBy reports whether plain is the text or the bytes of a type whose values say all that they mean, as JSON's
// do. Many writers drop such an annotation, so one dataset may have files with it and files without.
func keptWholeBy(annotated, plain *typ) bool {
	selfContained := annotated.IsJSON() || annotated.IsUUID() || annotated.IsGeometry()
	return selfContained && annotated.Storage().Equal(plain)
}

// Functions that take any type or any list mostly just move values or test them for equality. These do more.
var (
	// rankedArguments gives the first argument that a function puts in order. It does the same to the later ones.
	rankedArguments = map[string]int{
		"<": 0, "<=": 0, ">": 0, ">=": 0, "least": 0, "greatest": 0, "min": 0, "max": 0,
		"arg_min": 1, "arg_max": 1, "arg_min_null": 1, "arg_max_null": 1, "approx_quantile": 0,
		"median": 0, "quantile_disc": 0, "quantile_cont": 0, "list_sort": 0, "list_reverse_sort": 0,
	}
	// textBuilders use the text form of their arguments.
	textBuilders = []string{"||", "concat", "concat_ws", "format", "printf", "string_agg"}
)

// admit refuses annotated arguments that a function would compute on, and presents as text those that it reads so.
func admit(name string, args []Arg) []Arg {
	if !slices.ContainsFunc(args, func(a Arg) bool { return a.Type.HasAnnotation() }) {
		return args
	}
	if first, ranks := rankedArguments[name]; ranks {
		for _, a := range args[min(first, len(args)):] {
			raiseIf(CheckOrder(a.Type))
		}
	}
	if !slices.Contains(textBuilders, name) {
		return args
	}
	return mapped(args, func(a Arg) Arg {
		if !a.Type.IsAnnotated() {
			return a
		}
		raiseIf(CheckAssignment(a.Type, tText))
		a.Type = tText
		if a.Const != nil {
			a.Const = Text(a.Const)
		}
		return a
	})
}

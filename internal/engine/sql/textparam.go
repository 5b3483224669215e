package sql

import (
	"regexp"
	"slices"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
)

// TextParamExtension names the Arrow extension type of a parameter from a command line, where every value is text.
// It adapts to its use as a string literal does, except that among numbers it is the number that it spells. A string
// would be cast to the other operand's type, so that 2.5 beside an INTEGER would be rounded.
const TextParamExtension = "ursus.text_parameter"

var (
	spellsNumber    = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	spellsDate      = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)
	spellsTimestamp = regexp.MustCompile(`^\d{4}-\d\d-\d\d[ T][\d:.]+$`)
)

func isTextParam(v *column.Vector) bool {
	annotation := v.Type.Extension
	return annotation != nil && annotation.Name == TextParamExtension && v.Type.Kind == column.String && !v.IsNull(0)
}

// textParam binds a value of TextParamExtension.
func (b *binder) textParam(at ast.Node, v *column.Vector) operand {
	param := &expr.Const{Value: v.As(textType)}
	var spelled operand
	// A text that only looks like a number or a date, such as 2024-13-45, stays text.
	refusal := attempt(func() {
		written := v.Text(0)
		switch {
		case spellsNumber.MatchString(written):
			number := numberValue(at, written)
			spelled = operand{Expr: &expr.Const{Value: number}, literal: number.Type.IsInteger()}
		case spellsDate.MatchString(written):
			spelled = plain(b.cast(at, param, column.Of(column.Date), false))
		case spellsTimestamp.MatchString(written):
			spelled = plain(b.cast(at, param, typeNames["timestamp"], false))
		}
	})
	if refusal == nil && spelled.Expr != nil {
		if b.textParams == nil {
			b.textParams = map[expr.Expr]operand{}
		}
		b.textParams[param] = spelled
	}
	return operand{Expr: param, literal: true}
}

// adaptTextArguments replaces text parameters by what they spell, where a function would misread them.
func (b *binder) adaptTextArguments(name string, values []operand) []operand {
	return b.adaptText(values, func(values []operand) ([]*column.Type, error) {
		fn, err := function.BindScalar(b.Func, name, describeArgs(values))
		if err != nil {
			return nil, err
		}
		return fn.Args, nil
	})
}

// adaptTextToOthers is adaptTextArguments for values that take a common type.
func (b *binder) adaptTextToOthers(values []operand) []operand {
	return b.adaptText(values, func(values []operand) ([]*column.Type, error) {
		t, err := function.Common(describeArgs(values)...)
		return slices.Repeat([]*column.Type{t}, len(values)), err
	})
}

// adaptText takes a function that gives the types to which the values would be cast.
func (b *binder) adaptText(values []operand, resolve func([]operand) ([]*column.Type, error)) []operand {
	spellsValue := func(v operand) bool { return b.textParams[v.Expr].Expr != nil }
	if b.textParams == nil || !slices.ContainsFunc(values, spellsValue) {
		return values
	}
	targets, unfit := resolve(values)
	adapted := slices.Clone(values)
	for i, v := range values {
		if spelled := b.textParams[v.Expr]; spellsValue(v) && (unfit != nil || misreads(targets[i], spelled.Type())) {
			adapted[i].Expr = spelled.Expr
			adapted[i].literal = spelled.literal
		}
	}
	if _, err := resolve(adapted); err != nil {
		return values
	}
	return adapted
}

// misreads reports whether a cast to target could round or refuse a text that spells a value of another type.
func misreads(target, spelled *column.Type) bool {
	switch target.Kind {
	case column.Interval, column.Duration, column.Time, column.Date:
		return true
	}
	return target.IsNumeric()
}

package sql

import (
	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// unnest binds unnest(list) in a select list.
func (f *frame) unnest(e *ast.FunctionExpression) expr.Expr {
	args, recursive := f.unnestOptions(e)
	value := f.unnestOnce(e, f.arguments(args)...)
	for recursive && (value.Type().Kind == column.List || value.Type().Kind == column.Array) {
		value = f.unnestOnce(e, plain(value))
	}
	refuseIf(recursive && value.Type().Kind == column.Struct, e, "a recursive unnest of structs inside an expression")
	return value
}

func (f *frame) unnestOptions(e *ast.FunctionExpression) (args []ast.FunctionArgument, recursive bool) {
	if args = e.Arguments; len(args) != 2 || fold(args[1].Name) != "recursive" {
		return args, false
	}
	v := f.constant(args[1].Expr, boolType, "unnest")
	return args[:1], !v.IsNull(0) && v.Bool(0)
}

// unnestOnce returns the column of a list's elements. Lists that lie equally deep in unnests go side by side.
func (f *frame) unnestOnce(at ast.Node, args ...operand) expr.Expr {
	if f.allow&unnests == 0 {
		fail(at, errs.Invalid, "unnest is not allowed in %s", f.clause)
	}
	s, list := f.sel, f.unnestArgument(at, args)
	if i, added := s.lists.Add(list); !added {
		return s.elems[i]
	}
	level := len(s.unnests)
	for level > 0 && !plan.SetOf((&plan.Project{Items: s.unnests[level-1]}).Columns()).Touches(list) {
		level--
	}
	if level == len(s.unnests) {
		s.unnests = append(s.unnests, nil)
	}
	col := f.ids.New("unnest", list.Type().Elem())
	s.unnests[level], s.elems = append(s.unnests[level], plan.Binding{Col: col, Expr: list}), append(s.elems, col)
	return col
}

func (b *binder) expandLists(node plan.Node, levels [][]plan.Binding) plan.Node {
	for _, lists := range levels {
		node = b.attach(&plan.Unnest{Input: node, Lists: lists})
	}
	return node
}

func (b *binder) unnestArgument(at ast.Node, args []operand) expr.Expr {
	for _, a := range args {
		refuseIf(a.name != "", at, "the option "+a.name+" of unnest")
	}
	if len(args) != 1 {
		fail(at, errs.Invalid, "unnest takes one list")
	}
	switch t := args[0].Type(); t.Kind {
	case column.Null:
		return plan.Null(column.ListOf(nullType))
	case column.Array:
		return b.cast(at, args[0].Expr, column.ListOf(t.Elem()), false)
	case column.List:
	default:
		fail(at, errs.Invalid, "unnest takes a list here, not %s", t)
	}
	return args[0].Expr
}

func stringLiteral(s string) ast.Expr {
	return &ast.ConstantExpression{Literal: ast.Literal{Kind: ast.LiteralString, Text: s}}
}

// unnestStruct expands an item unnest(s) into the fields of s, if that is a struct or, recursively, a list of them.
func (f *frame) unnestStruct(e ast.Expr) (items []item) {
	call, ok := e.(*ast.FunctionExpression)
	if !ok || call.FunctionName != "unnest" {
		return nil
	}
	args, recursive := f.unnestOptions(call)
	if len(args) != 1 {
		return nil
	}
	// Only the type is wanted, so what the argument asks for goes to a selection that is thrown away.
	var t *column.Type
	trial, nesting, value := f.in(f.clause, aggregates|windows|unnests), f.nesting, args[0].Expr
	if trial.sel = (&selection{}); attempt(func() { t = trial.bind(value).Type() }) != nil {
		f.nesting = nesting
		return nil
	}
	for ; recursive && (t.Kind == column.List || t.Kind == column.Array); t = t.Elem() {
		outer := &ast.FunctionExpression{FunctionName: "unnest", Arguments: []ast.FunctionArgument{{Expr: value}}}
		outer.SetSpan(call.Span)
		value = outer
	}
	var spread func(value ast.Expr, t *column.Type)
	spread = func(value ast.Expr, t *column.Type) {
		for _, field := range t.Fields {
			part := &ast.OperatorExpression{Type: ast.StructExtract, Operands: []ast.Expr{value, stringLiteral(field.Name)}}
			if part.SetSpan(call.Span); recursive && field.Type.Kind == column.Struct {
				spread(part, field.Type)
			} else {
				items = append(items, item{Field: column.Field{Name: field.Name}, written: part})
			}
		}
	}
	if t.Kind == column.Struct {
		spread(value, t)
	}
	return items
}

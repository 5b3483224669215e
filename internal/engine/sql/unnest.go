package sql

import (
	"math"
	"slices"
	"strconv"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

func isUnnest(name string) bool { return name == "unnest" || name == "unlist" }

func isList(t *column.Type) bool {
	return (t.Kind == column.List || t.Kind == column.Array) && !t.IsAnnotated()
}

func isStruct(t *column.Type) bool { return t.Kind == column.Struct && !t.IsAnnotated() }

// unnestCall is a call of unnest with its options read.
type unnestCall struct {
	args        []ast.FunctionArgument
	depth       int // how many levels of lists, and then of structs, it takes apart
	parentNames bool
}

func (sc *scope) unnestOptions(e *ast.FunctionExpression) unnestCall {
	call := unnestCall{depth: 1}
	isTrue := func(option ast.Expr) bool {
		v := sc.constant(option, boolType, "unnest")
		return !v.IsNull(0) && v.Bool(0)
	}
	for _, arg := range e.Arguments {
		switch fold(arg.Name) {
		case "recursive":
			if isTrue(arg.Expr) {
				call.depth = math.MaxInt32
			}
		case "max_depth":
			v := sc.constant(arg.Expr, intType, "unnest")
			if v.IsNull(0) || column.At[int32](v, 0) < 1 {
				fail(arg.Expr, errs.Invalid, "the max_depth of unnest must be at least 1")
			}
			call.depth = int(column.At[int32](v, 0))
		case "keep_parent_names":
			call.parentNames = isTrue(arg.Expr)
		default:
			call.args = append(call.args, arg)
		}
	}
	return call
}

// unnest binds unnest(list) in a select list.
func (sc *scope) unnest(e *ast.FunctionExpression) expr.Expr {
	value, structLevels := sc.unnestLists(e, sc.unnestOptions(e))
	if structLevels > 0 {
		fail(e, errs.Invalid, "unnest of a struct gives several columns, so it cannot stand inside an expression")
	}
	return value
}

// unnestLists takes apart the lists of a call. If that leaves a struct, it also returns the depth that is left for it.
func (sc *scope) unnestLists(at ast.Node, call unnestCall) (value expr.Expr, structLevels int) {
	args := sc.arguments(call.args)
	if len(args) == 1 && args[0].name == "" && isStruct(args[0].Type()) {
		return args[0].Expr, call.depth
	}
	value = sc.unnestArgument(at, args)
	levels := 0
	for t := value.Type(); levels < call.depth && isList(t); t = t.Elem() {
		levels++
	}
	nested := sc.sel != nil && plan.SetOf(sc.sel.unnested()).Touches(value)
	for later := levels - 1; later >= 0; later-- {
		if later == 0 || nested {
			value = sc.unnestOnce(at, plain(value))
		} else {
			value = sc.unnestAhead(at, value, later)
		}
	}
	if isStruct(value.Type()) {
		structLevels = call.depth - levels
	}
	return value, structLevels
}

func (sc *scope) checkUnnestAllowed(at ast.Node) {
	if sc.allow&unnests == 0 {
		fail(at, errs.Invalid, "unnest is not allowed in %s", sc.clause)
	}
}

// unnestAhead plans a step of a recursive unnest, after which later more steps follow. As in DuckDB, unnests of
// different depths end together: it is their innermost lists that go side by side.
func (sc *scope) unnestAhead(at ast.Node, value expr.Expr, later int) expr.Expr {
	sc.checkUnnestAllowed(at)
	s := sc.sel
	list := sc.unnestArgument(at, []operand{plain(value)})
	if i, added := s.lists.Add(signature(strconv.Itoa(later), []expr.Expr{list}, nil)); !added {
		return s.elems[i]
	}
	for len(s.earlyUnnests) < later {
		s.earlyUnnests = slices.Insert(s.earlyUnnests, 0, nil)
	}
	col := sc.ids.New("unnest", list.Type().Elem())
	step := &s.earlyUnnests[len(s.earlyUnnests)-later]
	*step = append(*step, plan.Binding{Col: col, Expr: list})
	s.elems = append(s.elems, col)
	return col
}

// unnestSteps returns the lists to take apart at each step, in order.
func (s *selection) unnestSteps() [][]plan.Binding { return slices.Concat(s.earlyUnnests, s.unnests) }

// unnested returns the columns that those steps make.
func (s *selection) unnested() []*expr.Col { return columnsOf(slices.Concat(s.unnestSteps()...)) }

func columnsOf(items []plan.Binding) []*expr.Col { return (&plan.Project{Items: items}).Columns() }

// unnestOnce returns the column of a list's elements. Lists that lie equally deep in unnests go side by side.
func (sc *scope) unnestOnce(at ast.Node, args ...operand) expr.Expr {
	sc.checkUnnestAllowed(at)
	s := sc.sel
	list := sc.unnestArgument(at, args)
	if i, added := s.lists.Add(list); !added {
		return s.elems[i]
	}
	// It belongs to the step after the last one whose elements it uses.
	level := len(s.unnests)
	for level > 0 && !plan.SetOf(columnsOf(s.unnests[level-1])).Touches(list) {
		level--
	}
	if level == len(s.unnests) {
		s.unnests = append(s.unnests, nil)
	}
	col := sc.ids.New("unnest", list.Type().Elem())
	s.unnests[level] = append(s.unnests[level], plan.Binding{Col: col, Expr: list})
	s.elems = append(s.elems, col)
	return col
}

// expandLists plans the steps of unnesting.
func (b *binder) expandLists(node plan.Node, levels [][]plan.Binding) plan.Node {
	for _, lists := range levels {
		node = b.attach(&plan.Unnest{Input: node, Lists: lists})
	}
	return node
}

// unnestArgument checks the arguments of unnest, and returns the one list.
func (b *binder) unnestArgument(at ast.Node, args []operand) expr.Expr {
	for _, a := range args {
		refuseIf(a.name != "", at, "the option "+a.name+" of unnest")
	}
	if len(args) != 1 {
		fail(at, errs.Invalid, "unnest takes one list")
	}
	t := args[0].Type()
	check(at, function.CheckUnannotated("unnest", t))
	switch t.Kind {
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

// unnestStruct expands an item unnest(s) into the fields of s, if that is a struct or, recursively, a list of them.
// It returns any other item as it is.
func (sc *scope) unnestStruct(whole item) (items []item) {
	e, ok := whole.written.(*ast.FunctionExpression)
	if !ok || !isUnnest(e.FunctionName) {
		return []item{whole}
	}
	// Only the type is wanted, so what the argument asks for goes to a selection that is thrown away.
	trial := sc.in(sc.clause, aggregates|windows|unnests)
	trial.sel = &selection{items: sc.sel.items, byAlias: sc.sel.byAlias, trial: true}
	trial.aliases = len(sc.sel.items)
	trial.star = whole.entry
	call := sc.unnestOptions(e)
	value, levels := trial.unnestLists(e, call)
	if levels == 0 {
		return []item{whole}
	}
	var spread func(t *column.Type, path []int, prefix string)
	spread = func(t *column.Type, path []int, prefix string) {
		for i, field := range t.Fields {
			part := item{Field: column.Field{Name: fieldName(t, i)}, written: e, entry: whole.entry}
			part.path = append(slices.Clip(path), i)
			if call.parentNames && field.Name != "" {
				part.Name = prefix + part.Name
			}
			if isStruct(field.Type) && len(part.path) < levels {
				spread(field.Type, part.path, part.Name+".")
			} else {
				items = append(items, part)
			}
		}
	}
	spread(value.Type(), nil, "")
	return items
}

// unnestField binds an item that unnestStruct made.
func (sc *scope) unnestField(it *item) expr.Expr {
	e := it.written.(*ast.FunctionExpression)
	value, _ := sc.unnestLists(e, sc.unnestOptions(e))
	for _, i := range it.path {
		value = sc.fieldAt(e, value, i)
	}
	return value
}

package sql

import (
	"math"
	"strconv"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// output is the select list, followed by the values that only ORDER BY and DISTINCT ON need.
type output struct {
	project *plan.Project
	width   int // how many of its columns are the select list's
	order   []plan.Order
	on      []expr.Expr // the keys of DISTINCT ON
}

// output binds ORDER BY and DISTINCT ON. A key is an item of the select list where it can be, and else a new column.
func (sc *scope) output(m modifiers) *output {
	s := sc.sel
	out := &output{project: &plan.Project{Items: make([]plan.Binding, len(s.items))}, width: len(s.items)}
	for i, it := range s.items {
		out.project.Items[i] = plan.Binding{Col: sc.ids.New(it.Name, it.value.Type()), Expr: it.value}
	}
	if m.order == nil && m.distinct == nil {
		return out
	}
	var values plan.Index
	var cols []expr.Expr // for each of values
	names := &relation{entries: make([]entry, len(s.items))}
	for i, it := range out.project.Items {
		if _, added := values.Add(it.Expr); added {
			cols = append(cols, it.Col)
		}
		names.entries[i].Name = it.Col.Name
	}
	resolve := func(e ast.Expr) []expr.Expr {
		if isAll(e) {
			return exprsOf(out.project.Columns()[:out.width])
		}
		i := ordinal(e, out.width, sc.clause)
		if ref, ok := e.(*ast.ColumnRefExpression); ok && len(ref.ColumnNames) == 1 {
			if found := s.byAlias[fold(ref.ColumnNames[0])]; found != nil {
				i = found[len(found)-1]
			} else if found := names.matches(ref.ColumnNames[0]); len(found) == 1 {
				i = found[0]
			}
		}
		if i >= 0 {
			return []expr.Expr{out.project.Items[i].Col}
		}
		var keys []expr.Expr
		for _, value := range sc.bindEach(e) {
			i, added := values.Add(value)
			if added {
				cols = append(cols, sc.column(value))
				out.project.Items = append(out.project.Items, plan.Binding{Col: cols[i].(*expr.Col), Expr: value})
			}
			keys = append(keys, cols[i])
		}
		return keys
	}
	for _, o := range m.order {
		for _, value := range resolve(o.Expression) {
			out.order = append(out.order, sortKey(o, value))
		}
	}
	if m.distinct != nil {
		for _, e := range m.distinct.DistinctOnTargets {
			out.on = append(out.on, resolve(e)...)
		}
	}
	return out
}

// finish projects the output, then applies DISTINCT, ORDER BY and LIMIT.
func (b *binder) finish(node plan.Node, out *output, m modifiers, env *queryEnv) plan.Node {
	out.project.Input = node
	node = b.attach(out.project)
	cols := node.Columns()
	if m.distinct != nil {
		if out.on == nil && len(cols) > out.width {
			out.on = exprsOf(cols[:out.width])
		}
		if out.on != nil {
			node = b.firstOfEach(node, out.on, out.order)
		} else {
			node = b.distinct(node)
			rename := plan.Map(cols, node.Columns())
			rename.Update(&plan.Sort{Keys: out.order})
			cols = node.Columns()
		}
	}
	if out.order != nil {
		node = &plan.Sort{Input: node, Keys: out.order, Limit: -1}
	}
	node = b.limit(node, m.limit, env)
	if len(cols) > out.width || out.on != nil {
		node = &plan.Project{Input: node, Items: plan.Keep(cols[:out.width])}
	}
	return node
}

func sortKey(o ast.OrderByNode, value expr.Expr) plan.Order {
	check(o.Expression, function.CheckOrder(value.Type()))
	return plan.Order{Expr: value, Desc: o.Type == ast.OrderDescending, NullsFirst: o.NullOrder == ast.NullsFirst}
}

func (sc *scope) sortKeys(list []ast.OrderByNode) (keys []plan.Order) {
	for _, o := range list {
		keys = append(keys, sortKey(o, sc.bind(o.Expression).Expr))
	}
	return keys
}

// isAll reports whether a sort key is ALL, or a star with no modifier, which means the same.
func isAll(e ast.Expr) bool {
	star, ok := e.(*ast.StarExpression)
	if !ok || star.Expr != nil || star.RelationName != "" {
		return false
	}
	return len(star.ExcludeList)+len(star.QualifiedExcludeList)+len(star.ReplaceList)+len(star.RenameList) == 0
}

// ordinal returns the item that a number stands for, or -1 for any other expression.
func ordinal(e ast.Expr, items int, clause string) int {
	var n int
	switch e := e.(type) {
	case *ast.PositionalReferenceExpression:
		if clause == "GROUP BY" { // there it is a column of the FROM clause
			return -1
		}
		n = int(min(e.Index, math.MaxInt32))
	case *ast.ConstantExpression:
		if e.Literal.Kind != ast.LiteralInteger {
			if clause == "ORDER BY" && e.Literal.Kind != ast.LiteralNull {
				fail(e, errs.Invalid, "ORDER BY a constant has no effect; a column's name takes double quotes")
			}
			return -1
		}
		n, _ = strconv.Atoi(e.Literal.Text)
	default:
		return -1
	}
	if n < 1 || n > items {
		fail(e, errs.Invalid, "a position in %s must be from 1 to %d", clause, items)
	}
	return n - 1
}

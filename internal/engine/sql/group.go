package sql

import (
	"slices"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// groupBy binds the keys, and returns each grouping set as a list of positions among them.
func (sc *scope) groupBy(n *ast.SelectNode) (sets [][]int) {
	s := sc.sel
	inGroupBy := sc.in("GROUP BY", unnests)
	written := n.GroupExpressions
	keys := make([]int, len(written))
	for k, e := range written {
		i := ordinal(e, len(s.items), "GROUP BY")
		if ref, ok := e.(*ast.ColumnRefExpression); ok && len(ref.ColumnNames) == 1 {
			name := ref.ColumnNames[0]
			if found := s.byAlias[fold(name)]; found != nil && sc.input.find(ref, nil, name) < 0 {
				i = found[len(found)-1]
			}
		}
		if i < 0 {
			keys[k], _ = s.keys.Add(inGroupBy.bind(e).Expr)
			continue
		}
		if s.items[i].value == nil {
			value, _ := inGroupBy.bindItem(i)
			s.items[i].value = value.Expr
		}
		keys[k], _ = s.keys.Add(s.items[i].value)
	}
	for _, set := range n.GroupSets {
		var members []int
		for _, k := range set {
			members = append(members, keys[k])
		}
		slices.Sort(members)
		sets = append(sets, slices.Compact(members))
	}
	return sets
}

// groupByAll makes a key of every item that depends on a row and on no aggregate.
func (sc *scope) groupByAll() {
	s := sc.sel
	input := plan.SetOf(sc.input.node.Columns())
	made := plan.SetOf(s.windowCols)
	for _, c := range s.calls {
		made[c.Col.ID] = true
	}
	for _, c := range s.unnested() {
		made[c.ID] = true
	}
	for _, it := range s.items {
		if input.Touches(it.value) && !made.Touches(it.value) {
			s.keys.Add(it.value)
		}
	}
}

// outerKey turns an expression that an outer query groups by into one parameter of the subquery. Passing its columns
// one by one would fail, since they need not be keys themselves. Any other expression is returned as it is.
func (sc *scope) outerKey(e expr.Expr) expr.Expr {
	for c := sc.env.outer; c != nil && len(e.Inputs()) > 0; c = c.scope.env.outer {
		s := c.scope.sel
		if s == nil || s.keys.List == nil || c.params == nil {
			continue
		}
		if !plan.SetOf(c.params).Covers(e) || expr.Volatile(e) {
			continue
		}
		key := plan.Map(c.params, c.args.List).Apply(e)
		if s.keys.Find(key) >= 0 {
			return c.param(key)
		}
	}
	return e
}

// maxGroupingKeys is how many bits a BIGINT has besides its sign.
const maxGroupingKeys = 63

// groupingCall is one GROUPING(...): a bit for each of its keys, set where the grouping set leaves that out.
type groupingCall struct {
	at   ast.Node
	col  *expr.Col
	keys []int
}

func (sc *scope) grouping(e *ast.OperatorExpression) expr.Expr {
	if sc.allow&aggregates == 0 {
		fail(e, errs.Invalid, "GROUPING is not allowed in %s", sc.clause)
	}
	call := groupingCall{at: e, col: sc.ids.New("grouping", bigintType)}
	if sc.sel.trial {
		return call.col
	}
	for _, in := range e.Operands {
		key := sc.sel.keys.Find(sc.bind(in).Expr)
		if key < 0 {
			fail(in, errs.Invalid, "an argument of GROUPING must be a key of GROUP BY")
		}
		call.keys = append(call.keys, key)
	}
	if len(e.Operands) == 0 { // it stands for every key
		for key := range sc.sel.keys.List {
			call.keys = append(call.keys, key)
		}
	}
	if len(call.keys) == 0 || len(call.keys) > maxGroupingKeys {
		fail(e, errs.Invalid, "GROUPING takes from 1 to %d keys", maxGroupingKeys)
	}
	sc.sel.groupings = append(sc.sel.groupings, call)
	return call.col
}

// group plans the aggregation. regroup rewrites an expression over its input into one over its output, and fails
// for a column that is neither a key nor inside an aggregate.
func (sc *scope) group(input plan.Node, sets [][]int) (node plan.Node, regroup func(*expr.Expr)) {
	s := sc.sel
	ungrouped := plan.SetOf(input.Columns())
	agg := &plan.Aggregate{Input: input, Calls: s.calls}
	for _, key := range s.keys.List {
		agg.Keys = append(agg.Keys, plan.Binding{Col: sc.column(key), Expr: key})
	}
	node = sc.attach(agg)
	if len(sets) > 1 || s.groupings != nil {
		node = sc.groupingSets(agg, sets)
	}
	var rewrite func(e expr.Expr) expr.Expr
	rewrite = func(e expr.Expr) expr.Expr {
		if plan.IsConst(e) && len(sets) <= 1 {
			return e
		}
		if i := s.keys.Find(e); i >= 0 {
			return agg.Keys[i].Col
		}
		if c, ok := e.(*expr.Col); ok && ungrouped[c.ID] {
			var at ast.Node
			if i := slices.IndexFunc(s.uses, func(u use) bool { return u.col == c }); i >= 0 {
				at = s.uses[i].at
			}
			fail(at, errs.Invalid, "column %q must appear in GROUP BY or be used in an aggregate", c.Name)
		}
		inputs := slices.Clone(e.Inputs())
		if len(inputs) == 0 {
			return e
		}
		for i, in := range inputs {
			inputs[i] = rewrite(in)
		}
		return e.With(inputs)
	}
	return node, func(e *expr.Expr) {
		if *e != nil {
			*e = rewrite(*e)
		}
	}
}

// groupingSets plans one aggregation for each set over a shared input, and unites them.
func (sc *scope) groupingSets(all *plan.Aggregate, sets [][]int) plan.Node {
	input := &plan.Shared{Name: "groups", Root: all.Input}
	groupings := sc.sel.groupings
	union := &plan.Union{Cols: all.Columns()}
	for _, m := range groupings {
		union.Cols = append(union.Cols, m.col)
	}
	if sets == nil {
		fail(groupings[0].at, errs.Invalid, "GROUPING needs a GROUP BY clause that lists its keys")
	}
	cols := all.Input.Columns()
	for _, set := range sets {
		sc.charge(nil, len(cols)+len(union.Cols))
		reader := sc.ids.Reuse(input)
		agg := plan.Clone(all).(*plan.Aggregate)
		plan.Map(cols, reader.Cols).Update(agg)
		plan.Defines(agg, func(c **expr.Col) { *c = sc.column(*c) })
		values := exprsOf(agg.Columns())
		keys := agg.Keys
		agg.Input = reader
		agg.Keys = nil
		for k, key := range keys {
			if slices.Contains(set, k) {
				agg.Keys = append(agg.Keys, key)
			} else {
				values[k] = plan.Null(key.Col.T)
			}
		}
		for _, m := range groupings {
			var bits int64
			for _, k := range m.keys {
				bits <<= 1
				if !slices.Contains(set, k) {
					bits++
				}
			}
			values = append(values, bigint(bits))
		}
		union.All = append(union.All, sc.project(agg, values...))
	}
	return union
}

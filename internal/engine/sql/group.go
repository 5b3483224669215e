package sql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// groupBy binds the keys, and returns the grouping sets as lists of them.
func (f *frame) groupBy(n *ast.SelectNode) (sets [][]int) {
	s, g := f.sel, f.in("GROUP BY", unnests)
	written := n.GroupExpressions
	keys := make([]int, len(written))
	for k, e := range written {
		i := ordinal(e, len(s.items), "GROUP BY")
		if ref, ok := e.(*ast.ColumnRefExpression); ok && len(ref.ColumnNames) == 1 {
			name := ref.ColumnNames[0]
			if found := s.byAlias[fold(name)]; found != nil && f.input.find(ref, nil, name) < 0 {
				i = found[len(found)-1]
			}
		}
		if i < 0 {
			keys[k], _ = s.keys.Add(g.bind(e).Expr)
			continue
		}
		if s.items[i].value == nil {
			value, _ := g.bindItem(i)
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
func (f *frame) groupByAll() {
	s, input := f.sel, plan.SetOf(f.input.node.Columns())
	made := plan.SetOf(s.numbers)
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

// signature packs a label and expressions, which may be nil, into one that an Index can compare.
func signature(label string, parts []expr.Expr, order []plan.Order) expr.Expr {
	args := []expr.Expr{nil}
	for _, o := range order {
		label, args = fmt.Sprint(label, o.Desc, o.NullsFirst), append(args, o.Expr)
	}
	for _, p := range parts {
		if label += "."; p != nil {
			label, args = label+"x", append(args, p)
		}
	}
	args[0] = text(label)
	return &expr.Lazy{Form: expr.Coalesce, Args: args}
}

func callSignature(label string, c plan.AggregateCall, more ...expr.Expr) expr.Expr {
	return signature(fmt.Sprint(label, c.Distinct), slices.Concat(c.Args, more, []expr.Expr{c.Filter}), c.Order)
}

// aggregateCall binds what an aggregate and an aggregate over a window have in common.
func (f *frame) aggregateCall(at ast.Node, name string, args []operand, distinct bool, filter ast.Expr, order []ast.OrderByNode) plan.AggregateCall {
	fn, err := function.BindAggregate(f.Func, name, describeArgs(args))
	check(at, err)
	call := plan.AggregateCall{Fn: fn, Args: f.castAll(at, args, fn.Args), Distinct: distinct}
	if filter != nil {
		call.Filter = f.condition(filter)
	}
	if keys := f.sortKeys(order); fn.Ordered {
		call.Order = keys
	}
	return call
}

// builtin binds an aggregate that the binder itself needs.
func (b *binder) builtin(name string, args ...operand) plan.AggregateCall {
	call := b.frame(nil, nil, "").aggregateCall(nil, name, args, false, nil, nil)
	call.Col = b.ids.New(name, call.Fn.Result)
	return call
}

func (f *frame) aggregate(e *ast.FunctionExpression, name string) expr.Expr {
	g := f.in("the argument of an aggregate", 0)
	args := g.arguments(e.Arguments)
	if withinGroup(e) {
		args = slices.Insert(args, 0, g.bind(e.OrderBys[0].Expression))
	}
	isQuantile := name == "quantile" || name == "quantile_cont" || name == "quantile_disc"
	if isQuantile && len(args) == 2 && len(e.OrderBys) == 1 && e.OrderBys[0].Type == ast.OrderDescending {
		args[1] = g.fromTheTop(e, args[1].Expr)
	}
	call := g.aggregateCall(e, name, args, e.Distinct, e.Filter, e.OrderBys)
	key := callSignature(name, call)
	if owner := f.owner(key); owner != nil {
		return owner.param(owner.frame.aggregate(e, name))
	}
	if f.allow&aggregates == 0 {
		fail(e, errs.Invalid, "an aggregate is not allowed in %s", f.clause)
	}
	s := f.sel
	i, added := s.called.Add(key)
	if added {
		call.Col = f.ids.New(name, call.Fn.Result)
		s.calls = append(s.calls, call)
	}
	return s.calls[i].Col
}

// withinGroup reports whether a call was written as f(fraction) WITHIN GROUP (ORDER BY value).
func withinGroup(e *ast.FunctionExpression) bool {
	quantile := e.FunctionName == "quantile_cont" || e.FunctionName == "quantile_disc"
	return len(e.OrderBys) == 1 && (quantile && len(e.Arguments) == 1 || e.FunctionName == "mode" && len(e.Arguments) == 0)
}

// fromTheTop turns the fraction of a quantile, or a list of them, into one that counts from the greatest value.
func (f *frame) fromTheTop(at ast.Node, fraction expr.Expr) operand {
	if c, ok := fraction.(*expr.Const); ok && c.Type().Kind == column.List && !c.Value.IsNull(0) {
		var items []operand
		for v, i, end := c.Value.Span(0); i < end; i++ {
			items = append(items, f.fromTheTop(at, &expr.Const{Value: v.Slice(i, i+1)}))
		}
		return plain(f.call(at, "list_value", items...))
	}
	if isZero(fraction) { // it has no negative
		return plain(integer(1))
	}
	return plain(f.call(at, "-", plain(fraction)))
}

// owner returns the outer query that an aggregate belongs to, as it does when it uses none but outer columns.
func (f *frame) owner(call expr.Expr) *capture {
	if f.env.outer == nil {
		return nil
	}
	var nearest *capture
	outer := plan.ColSet{}
	for c := f.env.outer; c != nil; c = c.frame.env.outer {
		for _, p := range c.params {
			outer[p.ID] = true
		}
		if nearest == nil && outer.Touches(call) {
			nearest = c
		}
	}
	if !outer.Covers(call) {
		return nil
	}
	return nearest
}

// outerKey makes one parameter of an expression that an outer query groups by, as its columns may be no keys.
func (f *frame) outerKey(e expr.Expr) expr.Expr {
	for c := f.env.outer; c != nil && len(e.Inputs()) > 0; c = c.frame.env.outer {
		if s := c.frame.sel; s != nil && s.keys.List != nil && c.params != nil && plan.SetOf(c.params).Covers(e) && !expr.Volatile(e) {
			if key := plan.Map(c.params, c.args.List).Apply(e); s.keys.Find(key) >= 0 {
				return c.param(key)
			}
		}
	}
	return e
}

// groupingCall is one GROUPING(...): a bit for each of its keys, set where the grouping set leaves that out.
type groupingCall struct {
	at   ast.Node
	col  *expr.Col
	keys []int
}

func (f *frame) grouping(e *ast.OperatorExpression) expr.Expr {
	if f.allow&aggregates == 0 {
		fail(e, errs.Invalid, "GROUPING is not allowed in %s", f.clause)
	}
	call := groupingCall{at: e, col: f.ids.New("grouping", bigintType)}
	if f.sel.trial {
		return call.col
	}
	for _, in := range e.Operands {
		key := f.sel.keys.Find(f.bind(in).Expr)
		if key < 0 {
			fail(in, errs.Invalid, "an argument of GROUPING must be a key of GROUP BY")
		}
		call.keys = append(call.keys, key)
	}
	if len(e.Operands) == 0 { // it stands for every key
		for key := range f.sel.keys.List {
			call.keys = append(call.keys, key)
		}
	}
	if len(call.keys) == 0 || len(call.keys) > 63 {
		fail(e, errs.Invalid, "GROUPING takes from 1 to 63 keys")
	}
	f.sel.masks = append(f.sel.masks, call)
	return call.col
}

// group plans the aggregation. lift rewrites an expression over its input into one over its output.
func (f *frame) group(input plan.Node, sets [][]int) (node plan.Node, lift func(*expr.Expr)) {
	s, rowwise := f.sel, plan.SetOf(input.Columns())
	agg := &plan.Aggregate{Input: input, Calls: s.calls}
	for _, key := range s.keys.List {
		agg.Keys = append(agg.Keys, plan.Binding{Col: f.column(key), Expr: key})
	}
	if node = f.attach(agg); len(sets) > 1 || s.masks != nil {
		node = f.groupingSets(agg, sets)
	}
	var rewrite func(e expr.Expr) expr.Expr
	rewrite = func(e expr.Expr) expr.Expr {
		if plan.IsConst(e) && len(sets) <= 1 {
			return e
		}
		if i := s.keys.Find(e); i >= 0 {
			return agg.Keys[i].Col
		}
		if c, ok := e.(*expr.Col); ok && rowwise[c.ID] {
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
func (f *frame) groupingSets(all *plan.Aggregate, sets [][]int) plan.Node {
	input, masks := &plan.Shared{Name: "groups", Root: all.Input}, f.sel.masks
	union := &plan.Union{Cols: all.Columns()}
	for _, m := range masks {
		union.Cols = append(union.Cols, m.col)
	}
	if sets == nil {
		fail(masks[0].at, errs.Invalid, "GROUPING needs a GROUP BY clause that lists its keys")
	}
	cols := all.Input.Columns()
	for _, set := range sets {
		f.charge(nil, len(cols)+len(union.Cols))
		reader := f.ids.Reuse(input)
		agg := plan.Clone(all).(*plan.Aggregate)
		plan.Map(cols, reader.Cols).Update(agg)
		plan.Defines(agg, func(c **expr.Col) { *c = f.column(*c) })
		values, keys := exprsOf(agg.Columns()), agg.Keys
		agg.Input, agg.Keys = reader, nil
		for k, key := range keys {
			if slices.Contains(set, k) {
				agg.Keys = append(agg.Keys, key)
			} else {
				values[k] = plan.Null(key.Col.T)
			}
		}
		for _, m := range masks {
			var bits int64
			for _, k := range m.keys {
				if bits <<= 1; !slices.Contains(set, k) {
					bits++
				}
			}
			values = append(values, bigint(bits))
		}
		union.All = append(union.All, f.project(agg, values...))
	}
	return union
}

// project gives each value a new column.
func (b *binder) project(input plan.Node, values ...expr.Expr) *plan.Project {
	p := &plan.Project{Input: input, Items: make([]plan.Binding, len(values))}
	for i, v := range values {
		p.Items[i] = plan.Binding{Col: b.column(v), Expr: v}
	}
	return p
}

func isZero(e expr.Expr) bool {
	c, ok := e.(*expr.Const)
	return ok && strings.Trim(c.Value.Format(0), "0.") == ""
}

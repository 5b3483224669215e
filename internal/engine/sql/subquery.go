package sql

import (
	"slices"
	"strconv"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// subqueryKind says what value a subquery gives.
type subqueryKind uint8

const (
	scalar        subqueryKind = iota // the value of its one column
	exists                            // whether it has a row
	member                            // whether the last argument is in its one column, with SQL's nulls
	evaluatedOnce                     // no query: its argument, evaluated once for each row
)

// subquery is a plan that waits in an expression, as a call whose arguments are the values of its
// parameters, until attach joins it to the operator's input.
type subquery struct {
	kind   subqueryKind
	root   plan.Node
	params []*expr.Col
}

// uniqueName returns a function name that no other call has, so that the call equals no other.
func (b *binder) uniqueName(name string) string {
	return name + "#" + strconv.Itoa(int(b.ids.New("", nil).ID))
}

// placeholder returns the call that stands for a subquery until it is attached.
func (b *binder) placeholder(s *subquery, result *column.Type, args []expr.Expr) expr.Expr {
	fn := &function.Scalar{Name: b.uniqueName("subquery"), Result: result}
	if b.subqueries == nil {
		b.subqueries = map[*function.Scalar]*subquery{}
	}
	b.subqueries[fn] = s
	return &expr.Call{Fn: fn, Args: args}
}

// subqueryOf returns the subquery that a placeholder stands for, or nil for any other expression.
func (b *binder) subqueryOf(e expr.Expr) *subquery {
	if c, ok := e.(*expr.Call); ok {
		return b.subqueries[c.Fn]
	}
	return nil
}

func (b *binder) hasSubquery(e expr.Expr) bool {
	return b.subqueries != nil && (b.subqueryOf(e) != nil || slices.ContainsFunc(e.Inputs(), b.hasSubquery))
}

// used returns the parameters that a plan really uses, and their values.
func (c *capture) used(root plan.Node) (params []*expr.Col, args []expr.Expr) {
	if c.params == nil {
		return nil, nil
	}
	uses := plan.ColSet{}
	collect := func(n plan.Node) { plan.Exprs(n, func(e *expr.Expr) { uses.Add(*e) }) }
	plan.Walk(root, collect)
	for _, s := range plan.Subplans(root) {
		plan.Walk(s.Root, collect)
	}
	for i, p := range c.params {
		if uses[p.ID] {
			params = append(params, p)
			args = append(args, c.args.List[i])
		}
	}
	return params, args
}

// close returns the placeholder of a finished subquery. Its arguments are the values of the parameters, then more.
func (c *capture) close(kind subqueryKind, root plan.Node, result *column.Type, more ...expr.Expr) expr.Expr {
	params, args := c.used(root)
	return c.scope.placeholder(&subquery{kind, root, params}, result, append(args, more...))
}

// predicate binds a condition for which null is as good as false. One with COLUMNS(...) must hold for each column.
func (sc *scope) predicate(e ast.Expr) expr.Expr {
	if and, ok := e.(*ast.ConjunctionExpression); ok && and.Type == ast.ConjunctionAnd {
		conds := make([]expr.Expr, len(and.Operands))
		for i, in := range and.Operands {
			conds[i] = sc.predicate(in)
		}
		return plan.And(conds...)
	}
	if sc.star == nil && sc.findColumns(e) != nil {
		var conds []expr.Expr
		for _, value := range sc.bindEach(e) {
			conds = append(conds, sc.cast(e, value, boolType, false))
		}
		return plan.And(conds...)
	}
	if query, ok := e.(*ast.SubqueryExpression); ok {
		return sc.cast(e, sc.subquery(query, true), boolType, false)
	}
	return sc.condition(e)
}

// subqueryOrKey binds a subquery. One that repeats a subquery of GROUP BY is that same value.
func (sc *scope) subqueryOrKey(e *ast.SubqueryExpression) expr.Expr {
	s := sc.sel
	isKey := sc.clause == "GROUP BY"
	if s == nil || !isKey && s.keyQueries == nil {
		return sc.subquery(e, false)
	}
	if e.Child != nil || e.Subquery.Pos() < 0 || sc.script.hasParams(e.Subquery) { // its words do not say all of it
		return sc.subquery(e, false)
	}
	words := string(e.SubqueryType) + sc.script.words(e.Subquery)
	if value := s.keyQueries[words]; value != nil {
		return value
	}
	value := sc.subquery(e, false)
	if isKey {
		if s.keyQueries == nil {
			s.keyQueries = map[string]expr.Expr{}
		}
		s.keyQueries[words] = value
	}
	return value
}

// subquery binds a subquery in an expression. With twoValued, its result may be false in place of null.
func (sc *scope) subquery(e *ast.SubqueryExpression, twoValued bool) expr.Expr {
	env := sc.inner()
	query := sc.query(e.Subquery.Node, env)
	switch e.SubqueryType {
	case ast.SubqueryExists:
		return env.outer.close(exists, anyRow(query.node), boolType)
	case ast.SubqueryScalar:
		if len(query.entries) != 1 {
			fail(e, errs.Invalid, "a subquery used as a value must have one column, not %d", len(query.entries))
		}
		return env.outer.close(scalar, query.node, query.entries[0].Type)
	}
	op := comparisons[e.ComparisonType]
	values := sc.compared(e, query)
	switch {
	case op != "=":
		refuseIf(len(values) > 1, e, "ANY or ALL of several columns with "+op)
		return sc.quantified(e, env.outer, query, op, values[0])
	case twoValued:
		return sc.matchExists(e, env.outer, query, values, nil)
	case len(values) > 1:
		return sc.rowMember(e, env.outer, query, values)
	}
	pair := sc.comparable(e, values[0], plain(query.entries[0].value))
	return env.outer.close(member, sc.project(query.node, pair[1]), boolType, pair[0])
}

// compared binds the left side of IN or ANY, as a value for each column of the subquery.
func (sc *scope) compared(e *ast.SubqueryExpression, query *relation) []operand {
	written := []ast.Expr{e.Child}
	isOneStruct := len(query.entries) == 1 && query.entries[0].Type.Kind == column.Struct
	if items := rowItems(e.Child); items != nil && !isOneStruct {
		written = items
	}
	if len(written) != len(query.entries) {
		fail(e, errs.Invalid, "the subquery has %d columns, and is compared with %d", len(query.entries), len(written))
	}
	values := sc.bindAll(written)
	for i, v := range values {
		values[i] = sc.repeated(e, v, 2)
	}
	return values
}

// comparable casts two values as = would.
func (b *binder) comparable(at ast.Node, pair ...operand) []expr.Expr {
	pair = b.adaptTextToOthers(b.adaptTimeParams(at, pair))
	fn, err := function.BindScalar(b.Func, "=", describeArgs(pair))
	check(at, err)
	return b.castAll(at, pair, fn.Args)
}

// anyRow drops the operators at the top of a plan that cannot change whether it has a row.
func anyRow(node plan.Node) plan.Node {
	switch n := node.(type) {
	case *plan.Project:
		return anyRow(n.Input)
	case *plan.Sort:
		return anyRow(n.Input)
	case *plan.Limit:
		if n.Count != 0 && n.Offset == 0 {
			return anyRow(n.Input)
		}
	case *plan.Aggregate:
		if len(n.Keys) > 0 {
			return anyRow(n.Input)
		}
	}
	return node
}

// matchExists asks whether a row of the query equals the values. weaken, if set, changes that test.
func (sc *scope) matchExists(at ast.Node, c *capture, query *relation, values []operand,
	weaken func(equal expr.Expr, pairs [][]expr.Expr) expr.Expr,
) expr.Expr {
	var conds []expr.Expr
	var pairs [][]expr.Expr
	for i, v := range values {
		pair := sc.comparable(at, v, plain(query.entries[i].value))
		pair[0] = c.param(pair[0])
		conds = append(conds, sc.call(at, "=", plain(pair[0]), plain(pair[1])))
		pairs = append(pairs, pair)
	}
	cond := plan.And(conds...)
	if weaken != nil {
		cond = weaken(cond, pairs)
	}
	return c.close(exists, plan.Where(query.node, cond), boolType)
}

// rowMember binds (a, b) IN (query). The result is unknown when a row differs only where either side is
// null. Each side's nulls get a join of their own, which costs next to nothing when there are none.
func (sc *scope) rowMember(e *ast.SubqueryExpression, c *capture, query *relation, values []operand) expr.Expr {
	found := sc.matchExists(e, c, query, values, nil)
	var unknown []expr.Expr
	for side := range 2 {
		env := sc.inner()
		again := sc.query(e.Subquery.Node, env)
		undecided := func(equal expr.Expr, pairs [][]expr.Expr) expr.Expr {
			var nulls []expr.Expr
			for _, pair := range pairs {
				nulls = append(nulls, sc.call(e, "is null", plain(pair[side])))
			}
			return plan.And(plan.Or(nulls...), sc.call(e, "is null", plain(equal)))
		}
		unknown = append(unknown, sc.matchExists(e, env.outer, again, values, undecided))
	}
	conds := []expr.Expr{found, plan.Or(unknown...)}
	return sc.choose(e, conds, plain(plan.True), plain(plan.Null(boolType)), plain(plan.False))
}

// decidingExtremes names, for each operator, the aggregates whose values decide x op ANY (query).
var decidingExtremes = map[string][]string{
	"<":  {"max"},
	"<=": {"max"},
	">":  {"min"},
	">=": {"min"},
	"<>": {"min", "max"},
}

// quantified binds x op ANY (query) for an inequality, which the query's extremes decide.
func (sc *scope) quantified(at ast.Node, c *capture, query *relation, op string, value operand) expr.Expr {
	pair := sc.comparable(at, value, plain(query.entries[0].value))
	x, y := plain(c.param(pair[0])), plain(pair[1])
	rows := sc.builtin("count")
	known := sc.builtin("count", y)
	agg := &plan.Aggregate{Input: query.node, Calls: []plan.AggregateCall{rows, known}}
	var tests []expr.Expr
	for _, extreme := range decidingExtremes[op] {
		call := sc.builtin(extreme, y)
		agg.Calls = append(agg.Calls, call)
		tests = append(tests, sc.call(at, op, x, plain(call.Col)))
	}
	hasNull := sc.call(at, ">", plain(rows.Col), plain(known.Col))
	tests = append(tests, plan.And(hasNull, plan.Null(boolType))) // a null leaves the answer unknown, unless it is true
	hasRows := sc.call(at, ">", plain(rows.Col), plain(bigint(0)))
	result := plan.And(hasRows, plan.Or(tests...))
	return c.close(scalar, sc.project(agg, result), boolType)
}

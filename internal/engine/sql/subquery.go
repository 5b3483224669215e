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

type subqueryKind uint8

const (
	scalar subqueryKind = iota // the value of its one column
	exists
	member // whether the last argument is in its one column, with SQL's nulls
	pinned // no query: its argument, evaluated once for each row
)

// subquery is a plan that waits in an expression, as a call whose arguments are the values of its
// parameters, until attach joins it to the operator's input.
type subquery struct {
	kind   subqueryKind
	root   plan.Node
	params []*expr.Col
}

func (b *binder) uniqueName(name string) string {
	return name + "#" + strconv.Itoa(int(b.ids.New("", nil).ID))
}

func (b *binder) placeholder(s *subquery, result *column.Type, args []expr.Expr) expr.Expr {
	fn := &function.Scalar{Name: b.uniqueName("subquery"), Result: result}
	if b.subqueries == nil {
		b.subqueries = map[*function.Scalar]*subquery{}
	}
	b.subqueries[fn] = s
	return &expr.Call{Fn: fn, Args: args}
}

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
			params, args = append(params, p), append(args, c.args.List[i])
		}
	}
	return params, args
}

func (c *capture) close(kind subqueryKind, root plan.Node, result *column.Type, more ...expr.Expr) expr.Expr {
	params, args := c.used(root)
	return c.frame.placeholder(&subquery{kind, root, params}, result, append(args, more...))
}

// predicate binds a condition for which null is as good as false.
func (f *frame) predicate(e ast.Expr) expr.Expr {
	if f.star == nil {
		if and, ok := e.(*ast.ConjunctionExpression); (!ok || and.Type != ast.ConjunctionAnd) && f.findColumns(e) != nil {
			var conds []expr.Expr
			for _, value := range f.bindEach(e) {
				conds = append(conds, f.cast(e, value, boolType, false))
			}
			return plan.And(conds...)
		}
	}
	switch e := e.(type) {
	case *ast.SubqueryExpression:
		return f.cast(e, f.subquery(e, true), boolType, false)
	case *ast.ConjunctionExpression:
		if e.Type == ast.ConjunctionAnd {
			conds := make([]expr.Expr, len(e.Operands))
			for i, in := range e.Operands {
				conds[i] = f.predicate(in)
			}
			return plan.And(conds...)
		}
	}
	return f.condition(e)
}

// subqueryOrKey binds a subquery. One that repeats a subquery of GROUP BY is that same value.
func (f *frame) subqueryOrKey(e *ast.SubqueryExpression) expr.Expr {
	s, isKey := f.sel, f.clause == "GROUP BY"
	if s == nil || !isKey && s.keyQueries == nil {
		return f.subquery(e, false)
	}
	if e.Child != nil || e.Subquery.Pos() < 0 || f.script.hasParams(e.Subquery) { // its words do not say all of it
		return f.subquery(e, false)
	}
	words := string(e.SubqueryType) + f.script.words(e.Subquery)
	if value := s.keyQueries[words]; value != nil {
		return value
	}
	value := f.subquery(e, false)
	if isKey {
		if s.keyQueries == nil {
			s.keyQueries = map[string]expr.Expr{}
		}
		s.keyQueries[words] = value
	}
	return value
}

// subquery binds one in an expression. With twoValued, its result may be false in place of null.
func (f *frame) subquery(e *ast.SubqueryExpression, twoValued bool) expr.Expr {
	env := f.inner()
	query := f.query(e.Subquery.Node, env)
	switch e.SubqueryType {
	case ast.SubqueryExists:
		return env.outer.close(exists, anyRow(query.node), boolType)
	case ast.SubqueryScalar:
		if len(query.entries) != 1 {
			fail(e, errs.Invalid, "a subquery used as a value must have one column, not %d", len(query.entries))
		}
		return env.outer.close(scalar, query.node, query.entries[0].Type)
	}
	op, values := comparisons[e.ComparisonType], f.compared(e, query)
	switch {
	case op != "=":
		refuseIf(len(values) > 1, e, "ANY or ALL of several columns with "+op)
		return f.quantified(e, env.outer, query, op, values[0])
	case twoValued:
		return f.matchExists(e, env.outer, query, values, nil)
	case len(values) > 1:
		return f.rowMember(e, env.outer, query, values)
	}
	pair := f.comparable(e, values[0], plain(query.entries[0].value))
	return env.outer.close(member, f.project(query.node, pair[1]), boolType, pair[0])
}

// compared binds the left side of IN or ANY, as a value for each column of the subquery.
func (f *frame) compared(e *ast.SubqueryExpression, query *relation) []operand {
	written := []ast.Expr{e.Child}
	if items := rowItems(e.Child); items != nil && (len(query.entries) > 1 || query.entries[0].Type.Kind != column.Struct) {
		written = items
	}
	if len(written) != len(query.entries) {
		fail(e, errs.Invalid, "the subquery has %d columns, and is compared with %d", len(query.entries), len(written))
	}
	values := f.bindAll(written)
	for i, v := range values {
		values[i] = f.repeated(e, v, 2)
	}
	return values
}

// comparable casts two values as = would.
func (b *binder) comparable(at ast.Node, pair ...operand) []expr.Expr {
	pair = b.adaptTimeParams(at, pair)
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
func (f *frame) matchExists(at ast.Node, c *capture, query *relation, values []operand,
	weaken func(equal expr.Expr, pairs [][]expr.Expr) expr.Expr,
) expr.Expr {
	var conds []expr.Expr
	var pairs [][]expr.Expr
	for i, v := range values {
		pair := f.comparable(at, v, plain(query.entries[i].value))
		pair[0] = c.param(pair[0])
		conds, pairs = append(conds, f.call(at, "=", plain(pair[0]), plain(pair[1]))), append(pairs, pair)
	}
	cond := plan.And(conds...)
	if weaken != nil {
		cond = weaken(cond, pairs)
	}
	return c.close(exists, plan.Where(query.node, cond), boolType)
}

// rowMember binds (a, b) IN (query). The result is unknown when a row differs only where either side is
// null. Each side's nulls get a join of their own, which costs next to nothing when there are none.
func (f *frame) rowMember(e *ast.SubqueryExpression, c *capture, query *relation, values []operand) expr.Expr {
	found := f.matchExists(e, c, query, values, nil)
	var unknown []expr.Expr
	for side := range 2 {
		env := f.inner()
		again := f.query(e.Subquery.Node, env)
		unknown = append(unknown, f.matchExists(e, env.outer, again, values, func(equal expr.Expr, pairs [][]expr.Expr) expr.Expr {
			var nulls []expr.Expr
			for _, pair := range pairs {
				nulls = append(nulls, f.call(e, "is null", plain(pair[side])))
			}
			return plan.And(plan.Or(nulls...), f.call(e, "is null", plain(equal)))
		}))
	}
	return f.choose(e, []expr.Expr{found, plan.Or(unknown...)}, plain(plan.True), plain(plan.Null(boolType)), plain(plan.False))
}

// quantified binds x op ANY (query) for an inequality, which the query's extremes decide.
func (f *frame) quantified(at ast.Node, c *capture, query *relation, op string, value operand) expr.Expr {
	pair := f.comparable(at, value, plain(query.entries[0].value))
	x, y := plain(c.param(pair[0])), plain(pair[1])
	rows, known := f.builtin("count"), f.builtin("count", y)
	agg := &plan.Aggregate{Input: query.node, Calls: []plan.AggregateCall{rows, known}}
	var tests []expr.Expr
	for _, extreme := range map[string][]string{"<": {"max"}, "<=": {"max"}, ">": {"min"}, ">=": {"min"}, "<>": {"min", "max"}}[op] {
		call := f.builtin(extreme, y)
		agg.Calls, tests = append(agg.Calls, call), append(tests, f.call(at, op, x, plain(call.Col)))
	}
	hasNull := f.call(at, ">", plain(rows.Col), plain(known.Col))
	result := plan.And(f.call(at, ">", plain(rows.Col), plain(bigint(0))), plan.Or(append(tests, plan.And(hasNull, plan.Null(boolType)))...))
	return c.close(scalar, f.project(agg, result), boolType)
}

// attach joins the subqueries in an operator's expressions to its one input. It returns the operator.
func (b *binder) attach(n plan.Node) plan.Node {
	if b.subqueries != nil {
		input, done := n.Inputs()[0], map[*subquery]expr.Expr{}
		plan.Exprs(n, func(e *expr.Expr) { *e = b.resolve(input, *e, done) })
	}
	return n
}

// resolve replaces the subqueries of e by values of the input, to which it joins them.
func (b *binder) resolve(input *plan.Node, e expr.Expr, done map[*subquery]expr.Expr) expr.Expr {
	return expr.Rewrite(e, func(e expr.Expr) expr.Expr {
		s := b.subqueryOf(e)
		if s == nil {
			return e
		}
		if done[s] == nil {
			b.checkJoins(nil, *input)
			done[s] = b.apply(input, s, e.Inputs())
		}
		return done[s]
	})
}

func (b *binder) apply(input *plan.Node, s *subquery, args []expr.Expr) expr.Expr {
	if s.kind == pinned {
		item := plan.Binding{Col: b.column(args[0]), Expr: args[0]}
		*input = &plan.Project{Input: *input, Items: append(plan.Keep((*input).Columns()), item)}
		return item.Col
	}
	d := b.dependency(s.params, args)
	if s.kind == scalar {
		return d.scalar(input, s.root)
	}
	join := &plan.Join{Kind: plan.Mark, Left: *input, Right: s.root, Mark: b.ids.New("mark", boolType)}
	if s.kind == member {
		join.In = &plan.JoinKey{Left: args[len(args)-1], Right: s.root.Columns()[0]}
	}
	*input = d.join(join)
	return join.Mark
}

// filter keeps the rows for which cond, which may be nil, holds. Conditions without subqueries come first,
// so that fewer rows meet the joins.
func (b *binder) filter(node plan.Node, cond expr.Expr) plan.Node {
	var simple, nested []expr.Expr
	for _, c := range plan.Conjuncts(cond) {
		if b.hasSubquery(c) {
			nested = append(nested, c)
		} else {
			simple = append(simple, c)
		}
	}
	node = plan.Where(node, simple...)
	done := map[*subquery]expr.Expr{}
	for _, c := range nested {
		kind, test := plan.Semi, c
		if negated := plan.Operands(c, "not"); negated != nil {
			kind, test = plan.Anti, negated[0]
		}
		s := b.subqueryOf(test)
		if s == nil || s.kind != exists || done[s] != nil {
			c = b.resolve(&node, c, done)
			node = plan.Where(node, c)
			continue
		}
		b.checkJoins(nil, node)
		args := slices.Clone(test.Inputs())
		for i, a := range args {
			args[i] = b.resolve(&node, a, done)
		}
		node = b.dependency(s.params, args).join(&plan.Join{Kind: kind, Left: node, Right: s.root})
	}
	return node
}

package sql

import (
	"strconv"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// query binds a SELECT or a set operation, with its WITH clause.
func (b *binder) query(node ast.QueryNode, env *queryEnv) (r *relation) {
	b.enter(node)
	env = env.with(*node.CTEMapRef())
	switch n := node.(type) {
	case *ast.SelectNode:
		r = b.selectNode(n, env)
	case *ast.SetOperationNode:
		r = b.setOperation(n, env)
	default:
		panic(unsupported(node, nodeName(node, "QueryNode")+" as a query"))
	}
	for m := modifiersOf(node).then; m != nil; m = m.then {
		b.charge(node, len(r.entries))
		r = b.orderResult(r, []*relation{r}, *m, env)
	}
	b.leave()
	return r
}

// modifiers are the clauses that apply to a query's result.
type modifiers struct {
	distinct *ast.DistinctModifier
	order    []ast.OrderByNode
	limit    *ast.LimitModifier
	then     *modifiers // those that follow the query's parentheses, as in (... LIMIT 3) ORDER BY a; may be nil
}

// modifiersOf groups a query's modifiers, which the parser lists in the order in which they apply.
func modifiersOf(node ast.QueryNode) (first modifiers) {
	m := &first
	for _, modifier := range *node.ModifiersRef() {
		_, isOrder := modifier.(*ast.OrderModifier)
		if m.limit != nil || isOrder && m.order != nil {
			m.then = &modifiers{}
			m = m.then
		}
		switch x := modifier.(type) {
		case *ast.DistinctModifier:
			m.distinct = x
		case *ast.OrderModifier:
			m.order = x.Orders
		case *ast.LimitModifier:
			m.limit = x
		}
	}
	return first
}

// maxRowCount is what a larger LIMIT or OFFSET is lowered to, so that their sum cannot overflow.
const maxRowCount = 1 << 61

// limit plans LIMIT and OFFSET. m may be nil.
func (b *binder) limit(node plan.Node, m *ast.LimitModifier, env *queryEnv) plan.Node {
	if m == nil {
		return node
	}
	refuseIf(m.LimitType == ast.LimitPercentage, m, "LIMIT with a percentage")
	count := func(e ast.Expr, clause string, absent int64) int64 {
		if e == nil {
			return absent
		}
		value := b.cast(e, b.scope(env, noInput, clause).bind(e).Expr, bigintType, false)
		if b.hasSubquery(value) {
			b.execute(e, "a subquery in "+clause, b.attach(b.project(oneRow(), value)), func(v *column.Vector) bool {
				value = &expr.Const{Value: v}
				return true
			})
		}
		v := b.evaluate(e, value, clause)
		if v.IsNull(0) {
			return absent
		}
		n := column.At[int64](v, 0)
		if n < 0 {
			fail(e, errs.Invalid, "%s cannot be negative", clause)
		}
		return min(n, maxRowCount)
	}
	return &plan.Limit{Input: node, Count: count(m.Limit, "LIMIT", -1), Offset: count(m.Offset, "OFFSET", 0)}
}

// oneRow is the input of a query without FROM: one row of no columns.
func oneRow() *plan.Values { return &plan.Values{Rows: [][]expr.Expr{{}}} }

// values binds a VALUES list, giving each column the common type of its rows.
func (b *binder) values(list *ast.ExpressionListRef, env *queryEnv) *relation {
	sc := b.scope(env, noInput, "VALUES")
	written := list.Values
	cols := make([]*expr.Col, len(written[0]))
	rows := make([][]expr.Expr, len(written))
	values := make([]operand, len(written))
	for c := range cols {
		for r, row := range written {
			values[r] = sc.bind(row[c])
		}
		for r, value := range b.unify(written[0][c], values...) {
			b.pollAt(r + 1)
			rows[r] = append(rows[r], value)
		}
		cols[c] = b.ids.New("col"+strconv.Itoa(c), rows[0][c].Type())
	}
	return relationOf(b.rowsOf(cols, rows))
}

// rowsOf plans rows of expressions. One that uses a subquery or an outer column needs a projection.
func (b *binder) rowsOf(cols []*expr.Col, rows [][]expr.Expr) plan.Node {
	var parts []plan.Node
	var current *plan.Values // the last of parts, if the next row can join it
	for r, row := range rows {
		b.pollAt(r + 1)
		selfContained := true
		for _, e := range row {
			selfContained = selfContained && plan.ColSet(nil).Covers(e) && !b.hasSubquery(e)
		}
		if !selfContained {
			parts = append(parts, b.attach(b.project(oneRow(), row...)))
			current = nil
			continue
		}
		if current == nil {
			current = &plan.Values{Cols: b.ids.Like(cols)}
			parts = append(parts, current)
		}
		current.Rows = append(current.Rows, row)
	}
	if len(parts) == 1 && current != nil {
		current.Cols = cols
		return current
	}
	return &plan.Union{Cols: cols, All: parts}
}

package sql

import (
	"strconv"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// shared is a CTE or a view. It is bound once, at its first use, however often it is used.
type shared struct {
	query *relation
	plan  *plan.Shared
}

func (b *binder) share(s *shared, name string, query *relation) {
	s.query, s.plan = query, &plan.Shared{Name: name, Root: query.node}
}

func (b *binder) read(s *shared) *relation { return s.query.over(b.ids.Reuse(s.plan)) }

// cteScope is one WITH clause, as far as it is visible.
type cteScope struct {
	parent  *cteScope
	byName  map[string]*cte
	visible int
}

type cte struct {
	shared
	ast.CTEMapEntry
	index     int
	env       *environ
	recursion *recursion // while its own query is being bound
}

func (env *environ) with(clause ast.CTEMap) *environ {
	if len(clause.Entries) == 0 {
		return env
	}
	byName := make(map[string]*cte, len(clause.Entries))
	upTo := func(n int) *environ { return &environ{env.outer, &cteScope{env.ctes, byName, n}} }
	for i, e := range clause.Entries {
		switch e.CTE.Query.(type) {
		case *ast.SelectNode, *ast.SetOperationNode, *ast.RecursiveCTENode:
		default:
			panic(unsupported(e.CTE, nodeName(e.CTE.Query, "QueryNode")+" inside WITH"))
		}
		refuseIf(e.CTE.KeyTargets != nil, e.CTE, "USING KEY")
		if byName[fold(e.Name)] != nil { // the parser makes one clause of WITH a AS ... (WITH a AS ...)
			return upTo(i).with(ast.CTEMap{Entries: clause.Entries[i:]})
		}
		byName[fold(e.Name)] = &cte{CTEMapEntry: e, index: i, env: upTo(i)}
	}
	return upTo(len(clause.Entries))
}

func (b *binder) readCTE(ref *ast.BaseTableRef, env *environ) *relation {
	for s := env.ctes; s != nil; s = s.parent {
		c := s.byName[fold(ref.TableName)]
		if c == nil {
			continue
		}
		if c.index >= s.visible {
			if c.recursion != nil {
				return c.recursion.previous(b)
			}
			continue
		}
		if c.query == nil || c.CTE.Materialized == ast.CTEMaterializeNever && b.recursions == 0 {
			var query *relation
			if n, ok := c.CTE.Query.(*ast.RecursiveCTENode); ok {
				query = b.recursive(c, n)
			} else {
				query = b.query(c.CTE.Query, c.env)
			}
			b.share(&c.shared, c.Name, query.named(c.CTE, plan.Name{Table: c.Name}, c.CTE.Aliases))
			c.plan.Keep = c.CTE.Materialized == ast.CTEMaterializeAlways
		}
		c.plan.Keep = c.plan.Keep || b.recursions > 0 // or it would run again in every round
		return b.read(&c.shared)
	}
	return nil
}

func (b *binder) query(node ast.QueryNode, env *environ) (r *relation) {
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

func (b *binder) limit(node plan.Node, m *ast.LimitModifier, env *environ) plan.Node {
	if m == nil {
		return node
	}
	refuseIf(m.LimitType == ast.LimitPercentage, m, "LIMIT with a percentage")
	count := func(e ast.Expr, clause string, absent int64) int64 {
		if e == nil {
			return absent
		}
		value := b.cast(e, b.frame(env, noInput, clause).bind(e).Expr, bigintType, false)
		if b.hasSubquery(value) {
			b.run(e, "a subquery in "+clause, b.attach(b.project(oneRow(), value)), func(v *column.Vector) bool {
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
		return min(n, 1<<61) // so that a count and an offset add up safely
	}
	return &plan.Limit{Input: node, Count: count(m.Limit, "LIMIT", -1), Offset: count(m.Offset, "OFFSET", 0)}
}

func oneRow() *plan.Values { return &plan.Values{Rows: [][]expr.Expr{{}}} }

// values binds a VALUES list, giving each column the common type of its rows.
func (b *binder) values(list *ast.ExpressionListRef, env *environ) *relation {
	f, written := b.frame(env, noInput, "VALUES"), list.Values
	cols, rows := make([]*expr.Col, len(written[0])), make([][]expr.Expr, len(written))
	values := make([]operand, len(written))
	for c := range cols {
		for r, row := range written {
			values[r] = f.bind(row[c])
		}
		for r, value := range b.unify(written[0][c], values...) {
			rows[r] = append(rows[r], value)
		}
		cols[c] = b.ids.New("col"+strconv.Itoa(c), rows[0][c].Type())
	}
	return relationOf(b.rowsOf(cols, rows))
}

// rowsOf plans rows of expressions. One that uses a subquery or an outer column needs a projection.
func (b *binder) rowsOf(cols []*expr.Col, rows [][]expr.Expr) plan.Node {
	var parts []plan.Node
	var run *plan.Values
	for _, row := range rows {
		closed := true
		for _, e := range row {
			closed = closed && plan.ColSet(nil).Covers(e) && !b.hasSubquery(e)
		}
		if !closed {
			project := &plan.Project{Input: oneRow()}
			for _, e := range row {
				project.Items = append(project.Items, plan.Binding{Col: b.column(e), Expr: e})
			}
			parts, run = append(parts, b.attach(project)), nil
			continue
		}
		if run == nil {
			run = &plan.Values{Cols: b.ids.Like(cols)}
			parts = append(parts, run)
		}
		run.Rows = append(run.Rows, row)
	}
	if len(parts) == 1 && run != nil {
		run.Cols = cols
		return run
	}
	return &plan.Union{Cols: cols, All: parts}
}

package sql

import (
	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// shared is a CTE or a view. It is bound once, at its first use, however often it is used.
type shared struct {
	query *relation
	plan  *plan.Shared
}

func (b *binder) share(s *shared, name string, query *relation) {
	s.query = query
	s.plan = &plan.Shared{Name: name, Root: query.node}
}

func (b *binder) read(s *shared) *relation { return s.query.over(b.ids.Reuse(s.plan)) }

// cteScope is one WITH clause, as far as it is visible.
type cteScope struct {
	parent  *cteScope
	byName  map[string]*cte
	visible int // how many of its CTEs, from the first, can be read
}

// cte is one named query of a WITH clause.
type cte struct {
	shared
	ast.CTEMapEntry
	index     int        // its position in the clause
	env       *queryEnv  // what its own query sees
	recursion *recursion // while its own query is being bound
}

// with returns env with the CTEs of a clause added. Each of them sees those before it.
func (env *queryEnv) with(clause ast.CTEMap) *queryEnv {
	if len(clause.Entries) == 0 {
		return env
	}
	byName := make(map[string]*cte, len(clause.Entries))
	upTo := func(n int) *queryEnv {
		return &queryEnv{outer: env.outer, ctes: &cteScope{parent: env.ctes, byName: byName, visible: n}}
	}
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

// readCTE reads the innermost visible CTE with a name, or returns nil if there is none.
func (b *binder) readCTE(ref *ast.BaseTableRef, env *queryEnv) *relation {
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
		bindAgain := c.CTE.Materialized == ast.CTEMaterializeNever && b.recursions == 0
		if c.query == nil || bindAgain {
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

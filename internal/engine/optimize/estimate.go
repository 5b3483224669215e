package optimize

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// The guesses for what statistics do not say.
const (
	unknownRows = 1e6  // of a source that does not know its size
	roundRows   = 100  // of a recursion
	listLength  = 4    // of a list that is unnested
	maxRows     = 1e30 // so that a product of estimates stays finite

	// The shares of rows that pass a condition.
	equalShare = 0.1
	rangeShare = 0.3
	otherShare = 0.5
	maxShare   = 0.9 // of an IN, a semi join or an anti join
)

// origin describes a column where it is made, before any filter.
type origin struct {
	rows     float64
	distinct float64 // 0 when unknown
}

// values bounds the number of distinct values.
func (o origin) values() float64 {
	if o.distinct > 0 {
		return o.distinct
	}
	return max(o.rows, 1)
}

// estimates remembers the guesses made so far.
type estimates struct {
	counts  map[plan.Node]float64
	origins map[expr.ID]origin
	allowed map[expr.ID]float64 // the most values that a filter leaves a column
}

func newEstimates() estimates {
	return estimates{map[plan.Node]float64{}, map[expr.ID]origin{}, map[expr.ID]float64{}}
}

// NewEstimator returns a function that guesses how many rows a plan gives. It measures each operator only once.
func NewEstimator() func(plan.Node) float64 { return newEstimates().rows }

// originOf takes an expression to have the values of its most varied column.
func (s estimates) originOf(e expr.Expr) origin {
	if c, ok := e.(*expr.Col); ok {
		return s.origins[c.ID]
	}
	best := origin{rows: 1, distinct: 1}
	for _, in := range e.Inputs() {
		if o := s.originOf(in); o.values() > best.values() {
			best = o
		}
	}
	return best
}

// rows estimates the size of a plan's result.
func (s estimates) rows(n plan.Node) float64 {
	rows, ok := s.counts[n]
	if !ok {
		rows = min(max(s.measure(n), 1), maxRows)
		s.counts[n] = rows
		plan.Defines(n, func(c **expr.Col) {
			if _, ok := s.origins[(*c).ID]; !ok {
				s.origins[(*c).ID] = origin{rows: rows}
			}
		})
	}
	return rows
}

// measure estimates one operator's rows, and notes the origins of its columns.
func (s estimates) measure(node plan.Node) (rows float64) {
	for _, in := range node.Inputs() {
		rows += s.rows(*in)
	}
	switch n := node.(type) {
	case *plan.Scan:
		stats := n.Source.Stats()
		rows = float64(stats.Rows)
		if rows < 0 {
			rows = unknownRows
		}
		for i, path := range n.Paths {
			if len(path) == 1 && path[0] >= 0 && path[0] < len(stats.Distinct) {
				s.origins[n.Cols[i].ID] = origin{rows: rows, distinct: min(float64(stats.Distinct[path[0]]), rows)}
			}
		}
	case *plan.Values:
		return float64(len(n.Rows))
	case *plan.Previous:
		return roundRows
	case *plan.Reuse:
		rows = s.rows(n.Of.Root)
		for i, c := range n.Of.Root.Columns() {
			s.origins[n.Cols[i].ID] = s.origins[c.ID]
		}
	case *plan.Filter:
		rows *= s.share(n.Cond)
		s.noteAllowed(n, rows)
	case *plan.Union:
		s.noteUnion(n, rows)
	case *plan.Project:
		for _, item := range n.Items {
			s.origins[item.Col.ID] = s.originOf(item.Expr)
		}
	case *plan.Unnest:
		return listLength * rows
	case *plan.Limit:
		if n.Count >= 0 {
			return min(rows, float64(n.Count))
		}
	case *plan.Aggregate:
		groups := 1.0
		for _, key := range n.Keys {
			s.origins[key.Col.ID] = s.originOf(key.Expr)
			groups = min(groups*s.valuesLeft(key.Expr), rows)
		}
		return groups
	case *plan.Join:
		return s.joined(n)
	}
	return rows
}

// joined estimates a join for which the join ordering has made no estimate.
func (s estimates) joined(j *plan.Join) float64 {
	left, right := s.rows(j.Left), s.rows(j.Right)
	switch j.Kind {
	case plan.Left, plan.Right, plan.Full:
		return max(left, right)
	case plan.RightSemi, plan.RightAnti:
		return right
	}
	return left
}

// domain estimates how many values the sides of an equality are drawn from. The smaller table is taken to
// hold them all, as when it has the primary key.
func domain(a, b origin) float64 { return max(min(max(a.values(), b.values()), a.rows, b.rows), 1) }

// share estimates the fraction of rows that pass a condition.
func (s estimates) share(cond expr.Expr) float64 {
	if l, ok := cond.(*expr.Lazy); ok && l.Form == expr.And {
		return s.shareOfAll(l.Args)
	} else if ok && l.Form == expr.Or {
		none := 1.0
		for _, c := range l.Args {
			none *= 1 - s.share(c)
		}
		return 1 - none
	}
	c, ok := cond.(*expr.Call)
	if !ok {
		return otherShare
	}
	switch c.Fn.Name {
	case "not":
		return max(1-s.share(c.Args[0]), equalShare)
	case "=", "is not distinct from", "in":
		return min(s.oneValueShare(c.Args[0], c.Args[1])*float64(len(c.Args)-1), maxShare)
	case "<", "<=", ">", ">=":
		return rangeShare
	case "<>", "is not null", "is distinct from":
		return 1 - equalShare
	case "is null", "like", "ilike", "contains", "starts_with", "ends_with", "prefix", "suffix":
		return equalShare
	}
	return otherShare
}

// oneValueShare estimates the fraction of rows in which two expressions are equal.
func (s estimates) oneValueShare(left, right expr.Expr) float64 {
	a, b := s.originOf(left), s.originOf(right)
	switch {
	case !plan.IsConst(left) && !plan.IsConst(right):
		return 1 / domain(a, b)
	case a.distinct > 0 && b.distinct > 0:
		return 1 / max(a.distinct, b.distinct)
	case left.Type().Kind == column.Bool:
		return otherShare
	}
	return equalShare
}

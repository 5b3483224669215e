package plan

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
)

// Side tells the columns of one input of a join from those of the other. A mark counts as the right's.
type Side struct {
	listed ColSet
	own    bool // listed has this side's columns, and not the other's
}

// Sides lists only the smaller input's columns, so that doing it for every join of a deep plan is cheap.
func (n *Join) Sides() (left, right Side) {
	if fewerOperators(n.Left, n.Right) {
		listed := SetOf(n.Left.Columns())
		return Side{listed, true}, Side{listed, false}
	}
	listed := SetOf(n.Right.Columns())
	if n.Mark != nil {
		listed[n.Mark.ID] = true
	}
	return Side{listed, false}, Side{listed, true}
}

// fewerOperators reports whether a is about the smaller tree. It counts up to a limit that doubles, so its cost is that
// of the smaller one.
func fewerOperators(a, b Node) bool {
	for limit := 4; ; limit *= 2 {
		if spare(b, limit) >= 0 {
			return false
		}
		if spare(a, limit) >= 0 {
			return true
		}
	}
}

// spare returns what is left of a budget of one for each operator. It stops once that is negative.
func spare(n Node, budget int) int {
	budget--
	if budget < 0 {
		return budget
	}
	for _, in := range n.Inputs() {
		budget = spare(*in, budget)
	}
	return budget
}

// Has reports whether a column is of this side.
func (s Side) Has(c *expr.Col) bool { return s.listed[c.ID] == s.own }

// Covers reports whether e uses no column of the other side.
func (s Side) Covers(e expr.Expr) bool {
	if c, ok := e.(*expr.Col); ok {
		return s.Has(c)
	}
	return !slices.ContainsFunc(e.Inputs(), func(in expr.Expr) bool { return !s.Covers(in) })
}

// Equality returns the sides of a condition that a hash table can test, or nil.
func Equality(cond expr.Expr) (sides []expr.Expr, nullsEqual bool) {
	sides = Operands(cond, "=")
	if sides == nil {
		sides = Operands(cond, "is not distinct from")
		nullsEqual = true
	}
	if sides == nil || expr.Volatile(cond) {
		return nil, false
	}
	return sides, nullsEqual
}

// KeyOf returns a condition as a key between two sides, if it is one.
func KeyOf(cond expr.Expr, left, right Side) (_ JoinKey, ok bool) {
	sides, nullsEqual := Equality(cond)
	for i, l := range sides {
		if r := sides[1-i]; left.Covers(l) && right.Covers(r) {
			return JoinKey{Left: l, Right: r, NullsEqual: nullsEqual}, true
		}
	}
	return JoinKey{}, false
}

package plan

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
)

// Mapping gives columns their replacements.
type Mapping map[expr.ID]expr.Expr

// Map pairs each column of from with its counterpart in to.
func Map[E expr.Expr](from []*expr.Col, to []E) Mapping {
	m := make(Mapping, len(from))
	for i, c := range from {
		m[c.ID] = to[i]
	}
	return m
}

// Apply returns e, which may be nil, with its columns replaced.
func (m Mapping) Apply(e expr.Expr) expr.Expr {
	if e == nil || len(m) == 0 {
		return e
	}
	return expr.Rewrite(e, func(e expr.Expr) expr.Expr {
		if c, ok := e.(*expr.Col); ok && m[c.ID] != nil {
			return m[c.ID]
		}
		return e
	})
}

// Update replaces the columns in every expression of one operator.
func (m Mapping) Update(n Node) { Exprs(n, func(e *expr.Expr) { *e = m.Apply(*e) }) }

// ColSet is a set of columns.
type ColSet map[expr.ID]bool

// SetOf returns the set of the columns.
func SetOf(cols []*expr.Col) ColSet {
	s := make(ColSet, len(cols))
	for _, c := range cols {
		s[c.ID] = true
	}
	return s
}

// Add adds the columns that e uses.
func (s ColSet) Add(e expr.Expr) {
	if c, ok := e.(*expr.Col); ok {
		s[c.ID] = true
	}
	for _, in := range e.Inputs() {
		s.Add(in)
	}
}

// Touches reports whether e uses a column of the set.
func (s ColSet) Touches(e expr.Expr) bool {
	if c, ok := e.(*expr.Col); ok {
		return s[c.ID]
	}
	return slices.ContainsFunc(e.Inputs(), s.Touches)
}

// Covers reports whether e uses no column outside the set.
func (s ColSet) Covers(e expr.Expr) bool {
	if c, ok := e.(*expr.Col); ok {
		return s[c.ID]
	}
	for _, in := range e.Inputs() {
		if !s.Covers(in) {
			return false
		}
	}
	return true
}

// IDsAfter returns identities that no column of a plan has.
func IDsAfter(root Node) (g IDs) {
	note := func(n Node) { Defines(n, func(c **expr.Col) { g.Last = max(g.Last, (*c).ID) }) }
	Walk(root, note)
	for _, s := range Subplans(root) {
		Walk(s.Root, note)
	}
	return g
}

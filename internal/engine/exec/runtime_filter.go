package exec

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
)

// runtimeFilter is a filter made at run time, by an operator above that will drop the rows which fail it: a join,
// or a sort with a limit.
type runtimeFilter struct {
	col    *expr.Col
	set    valueSet
	values int // the most values that set was made of, or 0 if it is no list of values
}

// maxRuntimeFilters is the most that a join passes down, its own first. In a long chain of joins, each would otherwise
// copy those of all the joins above it.
const maxRuntimeFilters = 64

// valueSet is the values that pass a runtime filter.
type valueSet interface {
	// Keep returns those of the rows that may pass, never as nil. It may reuse rows, where nil stands for all.
	Keep(v *column.Vector, rows []int32) []int32
	// Ends returns the least and the greatest value, or nil if they are not known.
	Ends() *column.Vector
}

// renameFilters restates filters over an operator's input. It drops those on a column that to says is computed.
func renameFilters(filters []runtimeFilter, to func(*expr.Col) expr.Expr) (renamed []runtimeFilter) {
	for _, s := range filters {
		if col, ok := to(s.col).(*expr.Col); ok {
			s.col = col
			renamed = append(renamed, s)
		}
	}
	return renamed
}

// filtersOn returns the filters on any of the columns.
func filtersOn(filters []runtimeFilter, cols []*expr.Col) []runtimeFilter {
	if len(filters) == 0 {
		return nil
	}
	l := layoutOf(cols)
	return slices.DeleteFunc(slices.Clone(filters), func(s runtimeFilter) bool { return l.find(s.col.ID) < 0 })
}

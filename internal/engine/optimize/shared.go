package optimize

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// readerFilters has, for each reader of a shared subplan, the conditions that it puts on the subplan's columns.
type readerFilters map[*plan.Shared][][]expr.Expr

// note adds the readers in a tree whose filters have been pushed down.
func (f readerFilters) note(node plan.Node) {
	var conds []expr.Expr
	if filter, ok := node.(*plan.Filter); ok {
		conds = plan.Conjuncts(filter.Cond)
		node = filter.Input
	}
	reader, ok := node.(*plan.Reuse)
	if !ok {
		for _, in := range node.Inputs() {
			f.note(*in)
		}
		return
	}
	// A condition that may fail could need the guard of one that stays with the reader.
	conds = slices.DeleteFunc(conds, func(c expr.Expr) bool { return !expr.Total(c) || expr.Volatile(c) })
	restated := plan.Map(reader.Cols, reader.Of.Root.Columns())
	for i, c := range conds {
		conds[i] = restated.Apply(c)
	}
	f[reader.Of] = append(f[reader.Of], conds)
}

// wantedRows returns a subplan without the rows that none of its readers wants. The readers keep their own filters.
func wantedRows(s *plan.Shared, readers [][]expr.Expr) plan.Node {
	unfiltered := func(conds []expr.Expr) bool { return len(conds) == 0 }
	if s.Keep || len(readers) == 0 || slices.ContainsFunc(readers, unfiltered) {
		return s.Root
	}
	// A condition on one column can pass an aggregate or a join, where one on several often cannot.
	var conds []expr.Expr
	for _, col := range expr.Columns(readers[0]...) {
		if cond := anyReaderWants(readers, plan.ColSet{col.ID: true}.Covers); cond != nil {
			conds = append(conds, cond)
		}
	}
	if conds == nil {
		conds = append(conds, anyReaderWants(readers, func(expr.Expr) bool { return true }))
	}
	// Without a limit, a chain of subplans that each read the last one twice would double the condition at every step.
	conds = slices.DeleteFunc(conds, func(c expr.Expr) bool { return plan.Size(c) > maxGrowth })
	return plan.Where(s.Root, conds...)
}

// anyReaderWants returns the OR of the readers' conditions that are usable. It returns nil if a reader has none.
func anyReaderWants(readers [][]expr.Expr, usable func(expr.Expr) bool) expr.Expr {
	var branches plan.Index
	for _, conds := range readers {
		own, _ := splitBy(slices.Clone(conds), usable)
		if len(own) == 0 {
			return nil
		}
		branches.Add(plan.And(own...))
	}
	return plan.Or(branches.List...)
}

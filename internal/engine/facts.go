package engine

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/formats/files"
)

// This file reads a query's column.Facts off its plan, before that is optimised.

// orderOf returns the keys by which a query's rows are sorted, up to the first that is not one of its columns.
func orderOf(q *plan.Query) (order []column.SortedColumn) {
	node, cols := belowProjections(q.Root, q.Root.Columns())
	for {
		limit, ok := node.(*plan.Limit)
		if !ok {
			break
		}
		node, cols = belowProjections(limit.Input, cols)
	}
	sort, ok := node.(*plan.Sort)
	if !ok {
		return nil
	}
	for _, key := range sort.Keys {
		sorted, _ := key.Expr.(*expr.Col)
		at := slices.IndexFunc(cols, func(c *expr.Col) bool { return sameColumn(c, sorted) })
		if at < 0 {
			break
		}
		order = append(order, column.SortedColumn{Position: at, Desc: key.Desc, NullsFirst: key.NullsFirst})
	}
	return order
}

// copiedMetadata returns the metadata of a file if a query gives all its rows and columns, as they are named and
// ordered there.
func copiedMetadata(q *plan.Query) arrow.Metadata {
	node, cols := belowProjections(q.Root, q.Root.Columns())
	scan, ok := node.(*plan.Scan)
	if !ok || scan.Filter != nil || !slices.EqualFunc(cols, scan.Cols, sameColumn) {
		return arrow.Metadata{}
	}
	sameName := func(a, b column.Field) bool { return a.Name == b.Name }
	if !slices.EqualFunc(q.Fields, scan.Source.Fields(), sameName) {
		return arrow.Metadata{}
	}
	return files.Metadata(scan.Source)
}

// belowProjections returns the first operator that is not a projection, and what each of cols is there.
// A column that is computed on the way becomes nil.
func belowProjections(node plan.Node, cols []*expr.Col) (plan.Node, []*expr.Col) {
	for {
		project, ok := node.(*plan.Project)
		if !ok {
			return node, cols
		}
		passed := make(map[expr.ID]*expr.Col, len(project.Items))
		for _, item := range project.Items {
			passed[item.Col.ID], _ = item.Expr.(*expr.Col)
		}
		below := make([]*expr.Col, len(cols))
		for i, c := range cols {
			if c != nil {
				below[i] = passed[c.ID]
			}
		}
		node, cols = project.Input, below
	}
}

func sameColumn(a, b *expr.Col) bool { return a != nil && b != nil && a.ID == b.ID }

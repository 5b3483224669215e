package exec

import (
	"cmp"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// fewRows is the share of a scan's rows for which a column is much cheaper to decode than for all of them.
const fewRows = 0.25

// splitFilters orders a scan's runtime filters, the strongest first, and divides them. A source decodes the columns
// of the early ones for every row. Once those are expected to leave few rows, the others are late: their columns are
// decoded and tested only for the rows that are left.
func splitFilters(n *plan.Scan, d demand) (early, late []runtimeFilter) {
	if len(d.filters) < 2 {
		return d.filters, nil
	}
	distinct := n.Source.Stats().Distinct
	cols := layoutOf(n.Cols)
	share := func(f runtimeFilter) float64 {
		path := n.Paths[cols.at(f.col)]
		known := f.values > 0 && len(path) == 1 && 0 <= path[0] && path[0] < len(distinct) && distinct[path[0]] > 0
		if !known {
			return 1
		}
		return min(float64(f.values)/float64(distinct[path[0]]), 1)
	}
	filters := slices.Clone(d.filters)
	slices.SortStableFunc(filters, func(a, b runtimeFilter) int { return cmp.Compare(share(a), share(b)) })
	output := layoutOf(d.cols)
	tested := plan.ColSet{}
	left := 1.0
	for _, f := range filters {
		// A top-k's filter has no list of values, and may come to leave next to nothing.
		mayWait := f.values > 0 && !tested[f.col.ID] && output.find(f.col.ID) >= 0
		if left <= fewRows && mayWait {
			late = append(late, f)
			continue
		}
		early = append(early, f)
		tested[f.col.ID] = true
		left *= share(f)
	}
	return early, late
}

// filteredLate tests runtime filters on the output of a scan.
func (t *task) filteredLate(in operator, filters []runtimeFilter, cols []*expr.Col) operator {
	return t.mapped(in, func() mapper {
		test := t.newScanTest(nil, filters, layoutOf(cols))
		return func(b *column.Batch) (*column.Batch, error) {
			t.stats.decode(b.Len)
			rows, err := test.keep(b)
			if len(rows) == 0 || err != nil {
				return noRows, err
			}
			return b.Filter(rows), nil
		}
	})
}

package exec

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// filter reads the wanted columns first, so that it can drop those that only the condition uses.
func (t *task) filter(n *plan.Filter, d demand) operator {
	cols := layoutOf(d.cols, expr.Columns(n.Cond)).cols
	in := t.open(n.Input, demand{cols: cols, filters: d.filters})
	return t.coalesced(t.mapped(in, func() mapper {
		cond := expr.Compile(cols, n.Cond).Under(t.ctx)
		return func(b *column.Batch) (*column.Batch, error) {
			rows, err := cond.Select(b)
			if len(rows) == 0 || err != nil {
				return noRows, err
			}
			wanted := &column.Batch{Cols: b.Cols[:len(d.cols)], Len: b.Len}
			return wanted.Filter(rows), nil
		}
	}))
}

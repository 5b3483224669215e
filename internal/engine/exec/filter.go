package exec

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

func (t *task) filter(n *plan.Filter, d demand) operator {
	cols := layoutOf(d.cols, expr.Columns(n.Cond)).cols
	in := t.open(n.Input, demand{cols: cols, sieves: d.sieves})
	return t.coalesced(t.mapped(in, func() mapper {
		cond := expr.Compile(cols, n.Cond)
		return func(b *column.Batch) (*column.Batch, error) {
			rows, err := cond.Select(b)
			if len(rows) == 0 || err != nil {
				return noRows, err
			}
			return (&column.Batch{Cols: b.Cols[:len(d.cols)], Len: b.Len}).Filter(rows), nil
		}
	}))
}

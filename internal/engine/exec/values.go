package exec

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

func (t *task) values(n *plan.Values, d demand) operator {
	positions := layoutOf(n.Cols).positions(d.cols)
	return t.ranges(len(n.Rows), func(lo, hi int) (*column.Batch, error) {
		out := &column.Batch{Len: hi - lo}
		for _, at := range positions {
			values := column.NewBuilder(n.Cols[at].T, hi-lo)
			for _, row := range n.Rows[lo:hi] {
				v, err := valueOf(row[at])
				if err != nil {
					return nil, err
				}
				values.AppendFrom(v, 0)
			}
			out.Cols = append(out.Cols, values.Finish())
		}
		return out, nil
	})
}

func valueOf(e expr.Expr) (*column.Vector, error) {
	if c, ok := e.(*expr.Const); ok {
		return c.Value, nil
	}
	out, err := expr.Compile(nil, e).Eval(&column.Batch{Len: 1})
	if err != nil {
		return nil, err
	}
	return out[0], nil
}

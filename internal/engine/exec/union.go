package exec

import (
	"github.com/ursusbridge/ursusbridge/internal/base/pick"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

func (t *task) union(n *plan.Union, d demand) operator {
	out := layoutOf(n.Cols)
	return chained(len(n.All), func(i int) (operator, error) {
		cols := n.All[i].Columns()
		return t.open(n.All[i], demand{
			cols:      pick.At(cols, out.positions(d.cols)),
			filters:   renameFilters(d.filters, func(c *expr.Col) expr.Expr { return cols[out.at(c)] }),
			untouched: d.untouched,
		}), nil
	})
}

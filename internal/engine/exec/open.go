package exec

import (
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// demand is what an operator's consumer wants of it.
type demand struct {
	cols      []*expr.Col     // the batches hold just these, in this order
	filters   []runtimeFilter // rows that fail one may be left out
	untouched bool            // the rows go to the result as they are, so larger batches are better
}

// open returns a node's operator. It does no work: that begins with the first part asked for.
func (t *task) open(node plan.Node, d demand) operator {
	distinct := layoutOf(d.cols)
	if len(distinct.cols) < len(d.cols) {
		positions := distinct.positions(d.cols)
		d.cols = distinct.cols
		return picked(t.open(node, d), positions)
	}
	own := t.unfitted().fitted(widthOf(d.cols))
	own.stats = t.Profile.of(node)
	out := own.stats.watch(own.operator(node, d), d.cols)
	if d.untouched {
		return out
	}
	return t.shortened(out)
}

func (t *task) operator(node plan.Node, d demand) operator {
	switch n := node.(type) {
	case *plan.Scan:
		return t.scan(n, d)
	case *plan.Values:
		return t.values(n, d)
	case *plan.Filter:
		return t.filter(n, d)
	case *plan.Project:
		return t.project(n, d)
	case *plan.Aggregate:
		return t.aggregate(n, d)
	case *plan.Join:
		return t.join(n, d)
	case *plan.Window:
		return t.window(n, d)
	case *plan.Sort:
		return t.sort(n, d)
	case *plan.Limit:
		return t.limit(n, d)
	case *plan.Union:
		return t.union(n, d)
	case *plan.Unnest:
		return t.unnest(n, d)
	case *plan.Reuse:
		return t.reuse(n, d)
	case *plan.Recursive:
		return t.recursive(n, d)
	case *plan.Previous:
		return t.previous(n, d)
	}
	panic(errs.New(errs.Internal, "no operator runs %T", node))
}

package exec

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// demand is what an operator's consumer wants of it.
type demand struct {
	cols      []*expr.Col // the batches hold just these, in this order
	sieves    []sieve     // rows that fail one may be left out
	untouched bool        // the rows go to the result as they are, so larger batches are better
}

// open returns a node's operator. It does no work: that begins with the first part asked for.
func (t *task) open(node plan.Node, d demand) operator {
	distinct := layoutOf(d.cols)
	if len(distinct.cols) < len(d.cols) {
		positions := distinct.positions(d.cols)
		d.cols = distinct.cols
		return picked(t.open(node, d), positions)
	}
	t = &task{query: t.query, ctx: t.ctx, stats: t.Profile.of(node)}
	return t.stats.watch(t.operator(node, d), d.cols)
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

// layout numbers the columns of a batch.
type layout struct {
	cols  []*expr.Col
	index map[expr.ID]int // only once there are many
}

func layoutOf(cols ...[]*expr.Col) *layout {
	l := &layout{}
	for _, list := range cols {
		for _, c := range list {
			l.add(c)
		}
	}
	return l
}

// find returns a column's position, or -1.
func (l *layout) find(id expr.ID) int {
	if l.index == nil {
		return slices.IndexFunc(l.cols, func(c *expr.Col) bool { return c.ID == id })
	}
	if at, ok := l.index[id]; ok {
		return at
	}
	return -1
}

// add returns a column's position, appending it if it is new.
func (l *layout) add(c *expr.Col) int {
	const many = 32
	if at := l.find(c.ID); at >= 0 {
		return at
	}
	l.cols = append(l.cols, c)
	if len(l.cols) == many {
		l.index = map[expr.ID]int{}
		for i, c := range l.cols {
			l.index[c.ID] = i
		}
	} else if l.index != nil {
		l.index[c.ID] = len(l.cols) - 1
	}
	return len(l.cols) - 1
}

// at returns the position of a column that must be there.
func (l *layout) at(c *expr.Col) int {
	at := l.find(c.ID)
	if at < 0 {
		panic(errs.New(errs.Internal, "the plan uses column %q (#%d), which its input lacks", c.Name, c.ID))
	}
	return at
}

func (l *layout) positions(cols []*expr.Col) []int { return each(cols, l.at) }

// computed lists the expressions that an operator wants of its input, each once.
type computed struct {
	exprs   []expr.Expr
	columns map[expr.ID]int
}

// add returns the position of an expression's values.
func (c *computed) add(e expr.Expr) int {
	if col, ok := e.(*expr.Col); ok {
		if at, ok := c.columns[col.ID]; ok {
			return at
		}
		if c.columns == nil {
			c.columns = map[expr.ID]int{}
		}
		c.columns[col.ID] = len(c.exprs)
	}
	return c.addOwn(e)
}

// addOwn is add for a position that nothing else has.
func (c *computed) addOwn(e expr.Expr) int {
	c.exprs = append(c.exprs, e)
	return len(c.exprs) - 1
}

func (c *computed) addColumn(col *expr.Col) int { return c.add(col) }

func each[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func pick[T any](items []T, positions []int) []T {
	return each(positions, func(at int) T { return items[at] })
}

func pickColumns(b *column.Batch, positions []int) *column.Batch {
	return &column.Batch{Cols: pick(b.Cols, positions), Len: b.Len}
}

// sized returns n elements of scratch space, whose contents are arbitrary.
func sized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

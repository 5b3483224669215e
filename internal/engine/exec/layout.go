package exec

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
)

// layout numbers the columns of a batch.
type layout struct {
	cols  []*expr.Col
	index map[expr.ID]int // nil until there are indexedColumns
}

// indexedColumns is the width from which a layout finds its columns through a map.
const indexedColumns = 32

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
	if at := l.find(c.ID); at >= 0 {
		return at
	}
	l.cols = append(l.cols, c)
	if len(l.cols) == indexedColumns {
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

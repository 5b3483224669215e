package exec

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

func (t *task) unnest(n *plan.Unnest, d demand) operator {
	elements := layoutOf(each(n.Lists, func(b plan.Binding) *expr.Col { return b.Col }))
	exprs := each(n.Lists, func(b plan.Binding) expr.Expr { return b.Expr })
	positions := each(d.cols, func(c *expr.Col) int {
		if at := elements.find(c.ID); at >= 0 {
			return at
		}
		exprs = append(exprs, c)
		return len(exprs) - 1
	})
	in := t.compute(n.Input, exprs, demand{filters: filtersOn(d.filters, n.Input.Columns())})
	return piped(in, func(in puller) puller {
		return (&unnester{task: t, in: in, lists: len(n.Lists), positions: positions}).next
	})
}

// unnester expands batches whose first columns are the lists. It can stop inside a long list.
type unnester struct {
	*task
	in        puller
	lists     int
	positions []int
	batch     *column.Batch
	row, done int // done elements of this row are out
	most      int // rows in a batch of the output
}

func (u *unnester) next() (*column.Batch, error) {
	if u.batch == nil || u.row == u.batch.Len {
		b, err := u.in()
		if !hasRows(b, err) {
			return b, err
		}
		u.batch = b
		u.row = 0
		u.most = u.maxRepeats(b.Cols[u.lists:])
	}
	defer u.stats.since(u.stats.now())
	rows, elems := u.advance()
	if len(rows) == 0 {
		return noRows, nil
	}
	return &column.Batch{Len: len(rows), Cols: each(u.positions, func(at int) *column.Vector {
		v := u.batch.Cols[at]
		switch {
		case at >= u.lists:
			return v.Take(rows)
		case v.Type.Kind == column.Null:
			return column.Nulls(v.Type, len(rows))
		}
		child, _, _ := v.Span(0)
		return child.TakeOrNull(elems[at])
	})}, nil
}

// advance returns, for each row of the next output batch, its input row and its element of each list, or -1.
func (u *unnester) advance() (rows []int32, elems [][]int32) {
	lists := u.batch.Cols[:u.lists]
	elems = make([][]int32, len(lists))
	for u.row < u.batch.Len && len(rows) < u.most {
		longest := 0
		for _, list := range lists {
			lo, hi := listSpan(list, u.row)
			longest = max(longest, hi-lo)
		}
		end := min(longest, u.done+u.most-len(rows))
		for l, list := range lists {
			lo, hi := listSpan(list, u.row)
			for e := lo + u.done; e < lo+end; e++ {
				pastEnd := -int32(column.Bit(e >= hi)) // -1 or 0, without a branch
				elems[l] = append(elems[l], int32(e)|pastEnd)
			}
		}
		for ; u.done < end; u.done++ {
			rows = append(rows, int32(u.row))
		}
		if end == longest {
			u.row++
			u.done = 0
		}
	}
	return rows, elems
}

// listSpan returns the places of a row's elements. A null has none.
func listSpan(list *column.Vector, row int) (lo, hi int) {
	if !list.IsNull(row) {
		_, lo, hi = list.Span(row)
	}
	return lo, hi
}

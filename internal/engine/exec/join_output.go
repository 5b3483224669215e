package exec

import (
	"slices"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// pairs gathers columns for pairs of rows. A negative right row stands for nulls. The left columns are not
// copied if lefts is nil, or is every row once.
func (p *probe) pairs(cols []joinColumn, lefts, rights []int32) *column.Batch {
	if len(rights) == 0 {
		return noRows
	}
	whole := lefts == nil || len(lefts) == p.batch.Len && isSequence(lefts)
	padded := p.is(plan.Left, plan.Full, plan.Single) && slices.Min(rights) < 0
	n := len(rights)
	oneLeft := !whole && lefts[0] == lefts[n-1]
	ascending := p.AsOf == nil && p.walk == nil // one left row meets its right rows in their order
	adjacent := oneLeft && !padded && ascending && int(rights[n-1]-rights[0]) == n-1
	return &column.Batch{Len: n, Cols: each(cols, func(c joinColumn) *column.Vector {
		switch {
		case c.from == markSide:
			return p.marks()
		case c.from == leftSide && whole:
			return p.batch.Cols[c.at]
		case c.from == leftSide && oneLeft:
			return p.batch.Cols[c.at].Repeat(int(lefts[0]), n)
		case c.from == leftSide:
			return p.batch.Cols[c.at].Take(lefts)
		case padded:
			return p.rows.Cols[c.at].TakeOrNull(rights)
		case p.rows.Len == 1:
			return p.rows.Cols[c.at].Repeat(0, n)
		case adjacent:
			return p.rows.Cols[c.at].Slice(int(rights[0]), int(rights[0])+n)
		}
		return p.rows.Cols[c.at].Take(rights)
	})}
}

func isSequence(rows []int32) bool {
	for i, r := range rows {
		if int(r) != i {
			return false
		}
	}
	return true
}

// end gives what is left to give of a batch whose matches are all known.
func (p *probe) end() *column.Batch {
	switch {
	case p.is(plan.RightSemi, plan.RightAnti), p.pairwise && p.is(plan.Inner, plan.Right):
		return noRows
	case p.pairwise || p.Kind == plan.Anti:
		return p.rowsWith(false)
	case p.is(plan.Inner, plan.Right, plan.Semi):
		return p.rowsWith(true)
	}
	return p.pairs(p.output, nil, p.match)
}

// rowsWith gives the left rows that have a match, or those that have none.
func (p *probe) rowsWith(match bool) *column.Batch {
	lefts, rights := sized(p.lefts, len(p.match)), sized(p.rights, len(p.match))
	n := 0
	want := int32(column.Bit(match))
	// To avoid a branch, every row is written, and n passes it only if it is wanted. The sign bit means no match.
	for i, row := range p.match {
		lefts[n], rights[n] = int32(i), row
		n += int((row>>31 ^ want) & 1)
	}
	p.lefts, p.rights = lefts, rights
	return p.pairs(p.output, lefts[:n], rights[:n])
}

// marks returns the column of a Mark join: true for a match, else null if In was null, else false.
func (p *probe) marks() *column.Vector {
	n := p.batch.Len
	found := column.NewBitmap(n)
	for i, row := range p.match {
		found.Put(i, row >= 0)
	}
	if p.In == nil || p.unknown.Count(n) == 0 {
		return column.NewBool(found, n, nil)
	}
	return column.NewBool(found, n, column.Or(found, p.unknown.Not(n), n))
}

// thenRightRows follows the probes with the right rows that have no match or, for RightSemi, that have one.
// Those parts wait for the earlier ones, which other workers hold and will close.
func (t *joinTable) thenRightRows(probes operator) operator {
	var probing sync.WaitGroup
	rest := t.ranges(t.rows.Len, func(lo, hi int) (*column.Batch, error) {
		probing.Wait()
		rows := make([]int32, 0, hi-lo)
		for row := int32(lo); row < int32(hi); row++ {
			if t.isMatched(row) == (t.Kind == plan.RightSemi) {
				rows = append(rows, row)
			}
		}
		if len(rows) == 0 {
			return noRows, nil
		}
		return &column.Batch{Len: len(rows), Cols: each(t.output, func(c joinColumn) *column.Vector {
			if c.from == leftSide {
				return column.Nulls(t.left.exprs[c.at].Type(), 1).Repeat(0, len(rows))
			}
			return t.rows.Cols[c.at].Take(rows)
		})}, nil
	})
	counted := &funcOperator{close: probes.Close, next: func() (part, error) {
		p, err := probes.Next()
		if p == nil || err != nil {
			return nil, err
		}
		probing.Add(1)
		return &funcPart{p.Next, func() {
			defer probing.Done()
			p.Close()
		}}, nil
	}}
	return chained(2, func(i int) (operator, error) { return [2]operator{counted, rest}[i], nil })
}

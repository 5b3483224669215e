package exec

import (
	"sort"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// asOfJoin matches each left row with the nearest right row for which the as-of condition holds.
//
//  1. Number the distinct keys of the right rows.
//  2. Sort the rows of each key, so that those which fail the condition for a left row come first, and the nearest
//     comes next. Leave out the rows whose as-of value is null.
//  3. Look up the key of each left row, and find the nearest row by binary search.
//  4. That row is the match, unless the join has a further condition. Then the candidates start from it.
type asOfJoin struct{ *joinTable }

func (a *asOfJoin) name() string { return "the as-of join" }

func (a *asOfJoin) sortKey() sortKey {
	return sortKey{at: a.right.asOf, desc: a.AsOf.Op == source.Gt || a.AsOf.Op == source.Ge}
}

func (a *asOfJoin) build() error {
	ids := a.indexKeys()
	order, err := a.order(a.rows, []sortKey{a.sortKey()}, a.Threads)
	if err != nil {
		return err
	}
	nulls := a.rows.Cols[a.right.asOf].NullCount() // they sort last
	a.listInOrder(ids, a.keys.n, order[:len(order)-nulls])
	return nil
}

func (a *asOfJoin) newMatcher(p *probe) matcher {
	find := a.keys.finder()
	return func() error {
		p.lookUp(find, a.left.keys)
		p.waitOnKeys()
		a.skipToNearest(p)
		if p.cond == nil {
			for _, c := range p.waiting {
				p.match[c.row] = p.byKey.Rows[c.from]
			}
			p.waiting = p.waiting[:0]
		}
		return nil
	}
}

// skipToNearest drops the candidates for which the as-of condition fails. They are at the front.
func (a *asOfJoin) skipToNearest(p *probe) {
	left := p.batch.Cols[a.left.asOf]
	compare := a.sortKey().comparer(a.rows.Cols[a.right.asOf], left)
	strict := a.AsOf.Op == source.Lt || a.AsOf.Op == source.Gt
	least := int(column.Bit(strict)) // the least result of compare that passes
	waiting := p.waiting[:0]
	for _, c := range p.waiting {
		rows := p.byKey.Rows[c.from:c.to]
		c.from += int32(sort.Search(len(rows), func(i int) bool { return compare(int(rows[i]), int(c.row)) >= least }))
		if c.from < c.to && !left.IsNull(int(c.row)) {
			waiting = append(waiting, c)
		}
	}
	p.waiting = waiting
}

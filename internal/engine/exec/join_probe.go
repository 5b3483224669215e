package exec

import (
	"math"
	"slices"
	"sort"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// probe is one worker's side of a join. For each left batch it finds the rows' candidates, tests them a
// batch of pairs at a time, and ends with the rows that go by whether they have matched.
type probe struct {
	*joinTable
	find, findOuter func(keys []*column.Vector, ids []int32)
	cond            *expr.Program
	search          *search // nil unless the table has axes
	anyWillDo       bool    // a left row is settled by its first match
	pairwise        bool    // a left row may give several rows

	batch          *column.Batch
	ids, match     []int32 // by left row: its key's number, and a right row that it matches or -1
	unknown        column.Bitmap
	waiting, again []candidates
	at, quota      int
	fit, most      int // how many right rows a batch may repeat, and how many pairs a step may make
	lefts, rights  []int32
}

// candidates are the places in the table's buckets that a left row has yet to try.
type candidates struct{ row, from, to int32 }

func (t *joinTable) newProbe() *probe {
	p := &probe{joinTable: t, find: t.keys.finder(), findOuter: t.outer.finder()}
	p.anyWillDo = t.AsOf != nil || t.is(plan.Semi, plan.Anti, plan.Mark)
	p.pairwise = !p.anyWillDo && !t.unique && t.is(plan.Inner, plan.Left, plan.Right, plan.Full)
	if p.fit = t.repeatable(t.rows.Cols); t.rows.Len == 1 && t.is(plan.Inner, plan.Right) {
		p.fit = t.BatchRows // the one row goes out as a constant
	}
	if t.Cond != nil {
		p.cond = expr.Compile(t.condCols, t.Cond)
	}
	if t.axes != nil {
		p.search = t.newSearch()
	}
	return p
}

func (p *probe) reading(in puller) puller {
	if p.batch = nil; p.fit < p.BatchRows {
		in = inPieces(in, func(*column.Batch) int { return p.fit })
	}
	return func() (*column.Batch, error) {
		fresh := p.batch == nil
		if fresh {
			b, err := in()
			if !hasRows(b, err) {
				return b, err
			}
			p.batch = b
		}
		defer p.stats.since(p.stats.now())
		if fresh {
			if err := p.begin(); err != nil {
				return nil, err
			}
		}
		if p.at < len(p.waiting) {
			return p.step()
		}
		out := p.end()
		p.batch = nil
		return out, nil
	}
}

// begin looks up a batch's keys. It settles the rows at once where each has just one candidate that counts.
func (p *probe) begin() error {
	n := p.batch.Len
	p.ids, p.match, p.waiting, p.again, p.at = sized(p.ids, n), sized(p.match, n), p.waiting[:0], p.again[:0], 0
	p.find(pick(p.batch.Cols, p.left.keys), p.ids)
	if p.In != nil {
		p.unknown = column.NewBitmap(n)
	}
	if p.cond == nil && p.AsOf == nil && (p.unique || !p.pairwise && p.Kind != plan.Single) {
		first, match := p.first, p.match[:len(p.ids)]
		for i, id := range p.ids {
			match[i] = first[id+1]
		}
		p.markKeys()
		return nil
	}
	for i := range p.match {
		p.match[i] = -1
	}
	if p.unique {
		p.lefts, p.rights = p.lefts[:0], p.rights[:0]
		for i, id := range p.ids {
			if row := p.first[id+1]; row >= 0 {
				p.lefts, p.rights = append(p.lefts, int32(i)), append(p.rights, row)
			}
		}
		return p.test()
	}
	starts := p.buckets.Starts
	for i, id := range p.ids {
		if id >= 0 && starts[id] < starts[id+1] {
			p.waiting = append(p.waiting, candidates{int32(i), starts[id], starts[id+1]})
		}
	}
	p.most = min(p.fit, p.repeatable(p.batch.Cols))
	if p.quota = p.BatchRows; p.anyWillDo {
		p.quota = 2
	}
	if p.AsOf != nil {
		p.skipToNearest()
	} else if p.search != nil && len(p.waiting) > 0 {
		p.waiting = p.search.narrow(p.batch, p.waiting)
	}
	return nil
}

// markKeys marks every right row that has the key of a left row.
func (p *probe) markKeys() {
	switch {
	case p.matched == nil:
	case p.unique:
		p.mark(p.match)
	default:
		for i, row := range p.match {
			if row >= 0 && !p.isMatched(row) {
				p.mark(p.buckets.Of(int(p.ids[i])))
			}
		}
	}
}

// skipToNearest drops the candidates for which the as-of condition fails. They are at the front.
func (p *probe) skipToNearest() {
	left := p.batch.Cols[p.left.asOf]
	compare := p.asOfKey().comparer(p.rows.Cols[p.right.asOf], left)
	least := int(column.Bit(p.AsOf.Op == source.Lt || p.AsOf.Op == source.Gt))
	waiting := p.waiting[:0]
	for _, c := range p.waiting {
		rows := p.buckets.Rows[c.from:c.to]
		c.from += int32(sort.Search(len(rows), func(i int) bool { return compare(int(rows[i]), int(c.row)) >= least }))
		switch {
		case c.from == c.to || left.IsNull(int(c.row)):
		case p.cond == nil:
			p.match[c.row] = p.buckets.Rows[c.from]
		default:
			waiting = append(waiting, c)
		}
	}
	p.waiting = waiting
}

// longRun is how many candidates of one left row make a batch of their own, in which that row is a constant.
const longRun = 1024

// step tests the next batch of pairs. Where any match will do, rows take turns with a quota that doubles, so
// a row tries at most about twice the candidates that it must.
func (p *probe) step() (*column.Batch, error) {
	lefts, rights, rows, n := sized(p.lefts, p.most), sized(p.rights, p.most), p.buckets.Rows, 0
	for ; p.at < len(p.waiting) && n < len(lefts); p.at++ {
		c := &p.waiting[p.at]
		if p.anyWillDo && p.match[c.row] >= 0 {
			continue
		}
		take := min(int(c.to-c.from), p.quota, len(lefts)-n)
		if p.search != nil {
			take = p.search.walk(c, rights[n:][:take], math.MaxInt)
		} else {
			c.from += int32(copy(rights[n:][:take], rows[c.from:]))
		}
		for i, row, l := 0, c.row, lefts[n:][:take]; i < len(l); i++ {
			l[i] = row
		}
		if n += take; c.from < c.to {
			if !p.anyWillDo {
				break
			}
			p.again = append(p.again, *c)
		}
		if take >= longRun {
			p.at++
			break
		}
	}
	if p.at == len(p.waiting) {
		p.waiting, p.again, p.at, p.quota = p.again, p.waiting[:0], 0, min(2*p.quota, p.BatchRows)
	}
	p.lefts, p.rights = lefts[:n], rights[:n]
	if err := p.test(); err != nil || !p.pairwise {
		return noRows, err
	}
	return p.pairs(p.output, p.lefts, p.rights), nil
}

// test keeps the pairs at hand that match, and records them.
func (p *probe) test() error {
	if p.cond != nil && len(p.lefts) > 0 {
		rows, err := p.cond.Select(p.pairs(p.condInput, p.lefts, p.rights))
		if err != nil {
			return err
		}
		p.keepPairs(rows)
	}
	if p.In != nil && len(p.lefts) > 0 {
		equal := kernel.Compare(kernel.Eq, p.batch.Cols[p.left.in].Take(p.lefts), p.rows.Cols[p.right.in].Take(p.rights))
		for _, i := range equal.Valid.Not(equal.Len).Rows(equal.Len) {
			p.unknown.Set(int(p.lefts[i]))
		}
		p.keepPairs(equal.TrueRows())
	}
	if p.matched != nil {
		p.mark(p.rights)
	}
	if p.pairwise && p.needsMatch() {
		return nil
	}
	for i, row := range p.lefts {
		if p.match[row] < 0 {
			p.match[row] = p.rights[i]
		} else if p.Kind == plan.Single {
			return errs.New(errs.Data, "more than one row returned by a subquery used as an expression")
		}
	}
	return nil
}

func (p *probe) keepPairs(rows []int32) {
	lefts, rights := p.lefts, p.rights
	for i, r := range rows {
		lefts[i], rights[i] = lefts[r], rights[r]
	}
	p.lefts, p.rights = lefts[:len(rows)], rights[:len(rows)]
}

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
	adjacent := oneLeft && !padded && p.AsOf == nil && p.search == nil && int(rights[n-1]-rights[0]) == n-1 // they ascend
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
	lefts, rights, n := sized(p.lefts, len(p.match)), sized(p.rights, len(p.match)), 0
	want := int32(column.Bit(match))
	for i, row := range p.match {
		lefts[n], rights[n] = int32(i), row
		n += int((row>>31 ^ want) & 1)
	}
	p.lefts, p.rights = lefts, rights
	return p.pairs(p.output, lefts[:n], rights[:n])
}

func (p *probe) marks() *column.Vector {
	n := p.batch.Len
	found := column.NewBitmap(n)
	for i, row := range p.match {
		found.Put(i, row >= 0)
	}
	if p.In == nil {
		return column.NewBool(found, n, nil)
	}
	if p.hashedIn {
		p.findUnknown()
	}
	if p.unknown.Count(n) == 0 {
		return column.NewBool(found, n, nil)
	}
	return column.NewBool(found, n, column.Or(found, p.unknown.Not(n), n))
}

// findUnknown notes the left rows for which In is null against some right row.
func (p *probe) findUnknown() {
	facts, left := p.outerFacts, p.batch.Cols[p.left.in]
	if facts == nil {
		facts = []inFacts{1: {p.rightSeen.Load(), p.nullSeen.Load()}}
	}
	p.findOuter(pick(p.batch.Cols, p.left.keys[:len(p.Keys)]), p.ids)
	for i, id := range p.ids {
		p.unknown.Put(i, facts[id+1].null || facts[id+1].any && left.IsNull(i))
	}
}

package exec

import (
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/pick"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// probe is one worker's side of a join. For each left batch it has the algorithm find the rows' candidates, tests them
// a batch of pairs at a time, and ends with the rows that go by whether they have matched.
type probe struct {
	*joinTable
	matcher matcher
	// walk, if an algorithm sets it, moves a row's next candidates to out, in any order, and returns how many they are.
	// Otherwise the candidates are read from byKey.
	walk      func(c *candidates, out []int32) int
	cond      *expr.Program
	anyWillDo bool // a left row is settled by its first match
	pairwise  bool // a left row may give several rows

	batch         *column.Batch
	ids           []int32       // by left row: its key's number, or -1
	match         []int32       // by left row: a right row that it matches, or -1
	unknown       column.Bitmap // the left rows for which In is null against some right row
	waiting       []candidates  // the rows of this round
	again         []candidates  // the rows of the next round
	at            int           // the next of waiting to take its turn
	quota         int           // how many candidates a row may try in this round
	maxPairs      int           // how many pairs a step may make
	lefts, rights []int32       // the pairs at hand
}

// candidates are the places in the table's list of rows by key that a left row has yet to try.
type candidates struct{ row, from, to int32 }

const (
	// firstQuota is how many candidates a row tries in the first round, where any match will do.
	firstQuota = 2
	// longRun is how many candidates of one left row make a batch of their own, in which that row is a constant.
	longRun = 1024
)

// probing streams the left input past the table.
func (t *joinTable) probing(algorithm joinAlgorithm, left operator) operator {
	newProbe := func() *probe { return t.newProbe(algorithm) }
	return t.coalesced(wrapped(left, newProbe, (*probe).reading))
}

func (t *joinTable) newProbe(algorithm joinAlgorithm) *probe {
	p := &probe{joinTable: t}
	p.anyWillDo = t.wantsFirstMatch() || t.testsExistence()
	p.pairwise = !p.anyWillDo && !t.unique && t.is(plan.Inner, plan.Left, plan.Right, plan.Full)
	if t.Cond != nil {
		p.cond = expr.Compile(t.condCols, t.Cond).Under(t.ctx)
	}
	p.matcher = algorithm.newMatcher(p)
	return p
}

// reading returns the join's output for one part of the left input.
func (p *probe) reading(in puller) puller {
	p.batch = nil
	if p.maxRows < p.BatchRows {
		in = inPieces(in, func(*column.Batch) int { return p.maxRows })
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

// begin starts on a new batch.
func (p *probe) begin() error {
	p.match = sized(p.match, p.batch.Len)
	p.waiting = p.waiting[:0]
	p.again = p.again[:0]
	p.at = 0
	if p.In != nil {
		p.unknown = column.NewBitmap(p.batch.Len)
	}
	if err := p.matcher(); err != nil || len(p.waiting) == 0 {
		return err
	}
	p.maxPairs = min(p.maxRows, p.maxRepeats(p.batch.Cols))
	p.quota = p.BatchRows
	if p.anyWillDo {
		p.quota = firstQuota
	}
	return nil
}

// lookUp sets ids to the numbers of the keys at those positions of the batch.
func (p *probe) lookUp(find keyFinder, keys []int) {
	p.ids = sized(p.ids, p.batch.Len)
	find(pick.At(p.batch.Cols, keys), p.ids)
}

// firstRowDecides reports whether a left row needs no test, and no right row of its key but the first.
func (p *probe) firstRowDecides() bool {
	needsEveryRow := p.pairwise || p.Kind == plan.Single
	return p.cond == nil && (p.unique || !needsEveryRow)
}

// waitOnKeys leaves each left row unmatched, with all the right rows of its key as candidates.
func (p *probe) waitOnKeys() {
	fill(p.match, -1)
	starts := p.byKey.Starts
	for i, id := range p.ids {
		if id >= 0 && starts[id] < starts[id+1] {
			p.waiting = append(p.waiting, candidates{int32(i), starts[id], starts[id+1]})
		}
	}
}

// step tests the next batch of pairs. Where any match will do, rows take turns with a quota that doubles, so
// a row tries at most about twice the candidates that it must.
func (p *probe) step() (*column.Batch, error) {
	lefts, rights := sized(p.lefts, p.maxPairs), sized(p.rights, p.maxPairs)
	rows := p.byKey.Rows
	n := 0
	for ; p.at < len(p.waiting) && n < len(lefts); p.at++ {
		c := &p.waiting[p.at]
		if p.anyWillDo && p.match[c.row] >= 0 {
			continue
		}
		take := min(int(c.to-c.from), p.quota, len(lefts)-n)
		if p.walk != nil {
			take = p.walk(c, rights[n:][:take])
		} else {
			c.from += int32(copy(rights[n:][:take], rows[c.from:]))
		}
		fill(lefts[n:][:take], c.row)
		n += take
		if c.from < c.to {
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
		p.waiting, p.again = p.again, p.waiting[:0]
		p.at = 0
		p.quota = min(2*p.quota, p.BatchRows)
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
		left := p.batch.Cols[p.left.in].Take(p.lefts)
		right := p.rows.Cols[p.right.in].Take(p.rights)
		equal := kernel.Compare(kernel.Eq, left, right)
		for _, i := range equal.Valid.Not(equal.Len).Rows(equal.Len) {
			p.unknown.Set(int(p.lefts[i]))
		}
		p.keepPairs(equal.TrueRows())
	}
	if p.matched != nil {
		p.mark(p.rights)
	}
	if p.pairwise && p.needsMatch() {
		return nil // the pairs are all that the join gives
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

// keepPairs keeps the pairs at the given places, which ascend.
func (p *probe) keepPairs(rows []int32) {
	lefts, rights := p.lefts, p.rights
	for i, r := range rows {
		lefts[i], rights[i] = lefts[r], rights[r]
	}
	p.lefts, p.rights = lefts[:len(rows)], rights[:len(rows)]
}

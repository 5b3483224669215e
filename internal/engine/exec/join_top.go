package exec

import (
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

// topJoin is an as-of join that sorts the matches of each left row, and keeps a few of them.
//
//  1. List the right rows as an as-of join does, so that the matches of a left row are one span of the list.
//  2. Rank the right rows in the order that is asked for, and put the ranks of the list into a wavelet matrix.
//  3. For each left row, find its span. The matrix gives the match at any rank within that.
//  4. If the join has a further condition, try the matches in that order until one passes.
type topJoin struct {
	asOfJoin
	ranked []int32 // the row at each rank
	matrix *kernel.Wavelet
}

func (t *topJoin) build() (err error) {
	if err := t.asOfJoin.build(); err != nil {
		return err
	}
	t.ranked = column.Sequence(0, t.rows.Len)
	if len(t.topOrder) > 0 {
		t.ranked, err = t.order(t.rows, t.topOrder, t.Threads)
		if err != nil {
			return err
		}
	}
	ranks := t.ranksOf(t.ranked)
	listed := mem.Raw[int32](len(t.byKey.Rows))
	for at, row := range t.byKey.Rows {
		t.pollAt(at)
		listed[at] = ranks[row]
	}
	t.matrix = kernel.NewWavelet(listed, t.poll)
	return nil
}

// newMatcher lists, as a row's candidates, the ranks that it is to keep or to try.
func (t *topJoin) newMatcher(p *probe) matcher {
	find := t.keys.finder()
	top := t.AsOf.Top
	var spans []span // by left row
	p.walk = func(c *candidates, out []int32) int {
		matches := spans[c.row]
		for i := range out {
			out[i] = t.ranked[t.matrix.Nth(matches.lo, matches.hi, c.from)]
			c.from++
		}
		return len(out)
	}
	return func() error {
		p.lookUp(find, t.left.keys)
		p.waitOnKeys()
		t.skipToNearest(p)
		spans = sized(spans, p.batch.Len)
		waiting := p.waiting[:0]
		for _, c := range p.waiting {
			spans[c.row] = span{c.from, c.to}
			end := int64(c.to - c.from)
			if p.cond == nil {
				end = min(end, top.Offset+top.Count)
			}
			if top.Offset < end {
				waiting = append(waiting, candidates{c.row, int32(top.Offset), int32(end)})
			}
		}
		p.waiting = waiting
		return nil
	}
}

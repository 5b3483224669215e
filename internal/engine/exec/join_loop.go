package exec

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// nestedLoopJoin serves a join without keys, in which any pair of rows may match.
//
//  1. List all the right rows, as the rows of a single key.
//  2. Settle each left row at once if the first right row decides it. Otherwise its candidates are the whole list.
type nestedLoopJoin struct{ *joinTable }

func (l *nestedLoopJoin) name() string {
	if l.Cond == nil && l.Kind == plan.Inner {
		return "the cross join"
	}
	return "the nested-loop join"
}

func (l *nestedLoopJoin) build() error {
	l.unique = l.rows.Len <= 1
	if !l.onlyKeysCount() {
		l.byKey = kernel.Buckets{Starts: []int32{0, int32(l.rows.Len)}, Rows: column.Sequence(0, l.rows.Len)}
	}
	return nil
}

func (l *nestedLoopJoin) newMatcher(p *probe) matcher {
	return func() error {
		switch {
		case l.rows.Len == 0:
			fill(p.match, -1)
		case p.firstRowDecides():
			l.matchFirst(p)
		case l.unique:
			return l.testFirst(p)
		default:
			p.ids = sized(p.ids, p.batch.Len)
			clear(p.ids)
			p.waitOnKeys()
		}
		return nil
	}
}

// matchFirst matches every left row with the first right row, and marks all the right rows.
func (l *nestedLoopJoin) matchFirst(p *probe) {
	clear(p.match)
	if l.matched != nil && !l.isMatched(0) {
		l.mark(l.byKey.Rows)
	}
}

// testFirst tests every left row against the only right row.
func (l *nestedLoopJoin) testFirst(p *probe) error {
	fill(p.match, -1)
	p.lefts = sized(p.lefts, p.batch.Len)
	for i := range p.lefts {
		p.lefts[i] = int32(i)
	}
	p.rights = sized(p.rights, p.batch.Len)
	clear(p.rights)
	return p.test()
}

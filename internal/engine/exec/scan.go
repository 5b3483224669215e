package exec

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/shortcut"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// sieve is a filter made at run time, by an operator above that will drop the rows which fail it: a join,
// or a sort with a limit.
type sieve struct {
	col *expr.Col
	set valueSet
}

// valueSet is the values that pass a sieve.
type valueSet interface {
	// Keep returns those of the rows that may pass, never as nil. It may reuse rows, where nil stands for all.
	Keep(v *column.Vector, rows []int32) []int32
	// Ends returns the least and the greatest value, or nil if they are not known.
	Ends() *column.Vector
}

// rename returns the sieves on those columns that to finds in an operator's input.
func rename(sieves []sieve, to func(*expr.Col) expr.Expr) (renamed []sieve) {
	for _, s := range sieves {
		if col, ok := to(s.col).(*expr.Col); ok {
			renamed = append(renamed, sieve{col, s.set})
		}
	}
	return renamed
}

// within returns the sieves on any of the columns.
func within(sieves []sieve, cols []*expr.Col) []sieve {
	if len(sieves) == 0 {
		return nil
	}
	l := layoutOf(cols)
	return slices.DeleteFunc(slices.Clone(sieves), func(s sieve) bool { return l.find(s.col.ID) < 0 })
}

func (t *task) scan(n *plan.Scan, d demand) operator {
	t.mu.Lock()
	t.sources = append(t.sources, n.Source)
	t.mu.Unlock()
	return deferred(func() (operator, error) {
		req := t.request(n, d)
		start := t.stats.now()
		in, err := n.Source.Scan(t.ctx, req)
		if err != nil {
			return nil, err
		}
		t.stats.since(start)
		if in = t.stats.timed(in); req.Filter != nil {
			in = t.coalesced(in)
		}
		return in, nil
	})
}

func (t *task) request(n *plan.Scan, d demand) source.Request {
	req := source.Request{Output: len(d.cols), Limit: n.Limit, BatchRows: t.BatchRows, Threads: t.Threads}
	prunes := !t.Disabled.Has(shortcut.Pruning)
	if n.Limit >= 0 || t.Disabled.Has(shortcut.RuntimeFilters) {
		d.sieves = nil
	}
	read, tested := layoutOf(d.cols), &layout{}
	if n.Filter != nil {
		tested = layoutOf(expr.Columns(n.Filter))
	}
	for _, b := range n.Bounds {
		b.Column = read.add(n.Cols[b.Column])
		req.Bounds = append(req.Bounds, b)
	}
	for _, s := range d.sieves {
		tested.add(s.col)
		at, ends := read.add(s.col), s.set.Ends()
		if ends == nil || !prunes {
			continue
		}
		req.Bounds = append(req.Bounds,
			source.Bound{Column: at, Op: source.Ge, Values: ends.Slice(0, 1)},
			source.Bound{Column: at, Op: source.Le, Values: ends.Slice(1, 2)})
	}
	switch {
	case n.Filter != nil || len(d.sieves) > 0:
		// A source may test a partition's path in place of its rows, unless the filter is said to be volatile.
		req.Filter = &source.Filter{
			Columns:  each(tested.cols, read.add),
			Volatile: !prunes || n.Filter != nil && expr.Volatile(n.Filter),
			New:      func() func(*column.Batch) ([]int32, error) { return newScanTest(n.Filter, d.sieves, tested).keep },
		}
	case d.untouched:
		req.BatchRows, req.Offsets = 0, t.Offsets
	}
	req.Columns = pick(n.Paths, layoutOf(n.Cols).positions(read.cols))
	return req
}

// scanTest is one worker's filter for a scan: the condition, then the sieves.
type scanTest struct {
	cond   *expr.Program
	sieves []sieveUse
}

type sieveUse struct {
	set  valueSet
	at   int
	rest int // batches to leave alone, after one that the sieve hardly thinned
}

func newScanTest(cond expr.Expr, sieves []sieve, cols *layout) *scanTest {
	s := &scanTest{sieves: each(sieves, func(s sieve) sieveUse { return sieveUse{set: s.set, at: cols.at(s.col)} })}
	if cond != nil {
		s.cond = expr.Compile(cols.cols, cond)
	}
	return s
}

func (s *scanTest) keep(b *column.Batch) (rows []int32, err error) {
	const restBatches = 15
	if b.Len == 0 {
		return []int32{}, nil
	}
	kept := b.Len
	if s.cond != nil {
		if rows, err = s.cond.Select(b); err != nil || len(rows) == 0 {
			return rows, err
		}
		kept = len(rows)
	}
	for i := range s.sieves {
		use := &s.sieves[i]
		if use.rest--; use.rest >= 0 {
			continue
		}
		if rows = use.set.Keep(b.Cols[use.at], rows); len(rows) > kept-kept/4 {
			use.rest = restBatches
		}
		kept = len(rows)
	}
	if rows == nil {
		rows = column.Sequence(0, b.Len)
	}
	return rows, nil
}

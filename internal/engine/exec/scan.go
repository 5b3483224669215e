package exec

import (
	"github.com/ursusbridge/ursusbridge/internal/base/pick"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/shortcut"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// wholePartSource is a source that decodes a part at once, however short the batches that it then gives.
type wholePartSource interface {
	// PartBytes estimates the memory that the largest part of a scan takes.
	PartBytes(req *source.Request) int64
}

func (t *task) scan(n *plan.Scan, d demand) operator {
	t.mu.Lock()
	t.sources = append(t.sources, n.Source)
	t.mu.Unlock()
	return deferred(func() (operator, error) {
		if n.Limit >= 0 || t.Disabled.Has(shortcut.RuntimeFilters) {
			d.filters = nil
		}
		var wanted []plan.KeyValues
		wanted, d.filters = wantedKeys(n, d.filters)
		early, late := d.filters, []runtimeFilter(nil)
		if !t.Disabled.Has(shortcut.LateFilters) {
			early, late = splitFilters(n, d)
		}
		req := t.request(n, d, early)
		if whole, ok := n.Source.(wholePartSource); ok {
			t.expectBatch(whole.PartBytes(&req))
		}
		start := t.stats.now()
		in, err := t.scanSource(n.Source, req, wanted)
		if err != nil {
			return nil, err
		}
		t.stats.since(start)
		in = t.stats.timed(in)
		if len(late) > 0 {
			in = t.filteredLate(in, late, d.cols)
		}
		if req.Filter != nil {
			in = t.coalesced(in)
		}
		return in, nil
	})
}

// request says what to ask of the source: the wanted columns first, then those that only bounds and filters use.
// Every runtime filter gives bounds, but the source tests only the early ones.
func (t *task) request(n *plan.Scan, d demand, early []runtimeFilter) source.Request {
	req := source.Request{Output: len(d.cols), Limit: n.Limit, BatchRows: t.BatchRows, Threads: t.Threads}
	prunes := !t.Disabled.Has(shortcut.Pruning)
	read := layoutOf(d.cols)
	tested := &layout{}
	if n.Filter != nil {
		tested = layoutOf(expr.Columns(n.Filter))
	}
	for _, b := range n.Bounds {
		b.Column = read.add(n.Cols[b.Column])
		req.Bounds = append(req.Bounds, b)
	}
	for _, s := range early {
		tested.add(s.col)
	}
	for _, s := range d.filters {
		at := read.add(s.col)
		ends := s.set.Ends()
		if ends == nil || !prunes {
			continue
		}
		req.Bounds = append(req.Bounds,
			source.Bound{Column: at, Op: source.Ge, Values: ends.Slice(0, 1)},
			source.Bound{Column: at, Op: source.Le, Values: ends.Slice(1, 2)})
	}
	switch {
	case n.Filter != nil || len(d.filters) > 0:
		// A source may test a partition's path in place of its rows, unless the filter is said to be volatile.
		req.Filter = &source.Filter{
			Columns:  each(tested.cols, read.add),
			Volatile: !prunes || n.Filter != nil && expr.Volatile(n.Filter),
			New:      func() func(*column.Batch) ([]int32, error) { return t.newScanTest(n.Filter, early, tested).keep },
		}
	case d.untouched:
		req.BatchRows, req.Offsets = 0, t.Offsets
		req.KeepArrow = t.KeepArrow
	}
	req.Columns = pick.At(n.Paths, layoutOf(n.Cols).positions(read.cols))
	return req
}

// scanTest is one worker's filter for a scan: the condition, then the runtime filters.
type scanTest struct {
	cond    *expr.Program
	filters []filterUse
}

// filterUse is one worker's use of a runtime filter.
type filterUse struct {
	set   valueSet
	at    int
	pause int // how many batches are still to pass untested
}

// pausedBatches is how many batches a runtime filter skips, after one of which it dropped less than a quarter.
const pausedBatches = 15

func (t *task) newScanTest(cond expr.Expr, filters []runtimeFilter, cols *layout) *scanTest {
	s := &scanTest{filters: each(filters, func(f runtimeFilter) filterUse {
		return filterUse{set: f.set, at: cols.at(f.col)}
	})}
	if cond != nil {
		s.cond = expr.Compile(cols.cols, cond).Under(t.ctx)
	}
	return s
}

func (s *scanTest) keep(b *column.Batch) (rows []int32, err error) {
	if b.Len == 0 {
		return []int32{}, nil
	}
	kept := b.Len
	if s.cond != nil {
		rows, err = s.cond.Select(b)
		if err != nil || len(rows) == 0 {
			return rows, err
		}
		kept = len(rows)
	}
	for i := range s.filters {
		use := &s.filters[i]
		if use.pause > 0 {
			use.pause--
			continue
		}
		rows = use.set.Keep(b.Cols[use.at], rows)
		if len(rows) > kept-kept/4 {
			use.pause = pausedBatches
		}
		kept = len(rows)
	}
	if rows == nil {
		rows = column.Sequence(0, b.Len)
	}
	return rows, nil
}

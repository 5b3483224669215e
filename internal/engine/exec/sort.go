package exec

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// sortKey is a plan.Order whose values are a column of the batch.
type sortKey struct {
	at               int
	desc, nullsFirst bool
}

func (c *computed) addOrder(o plan.Order) sortKey {
	return sortKey{c.add(o.Expr), o.Desc, o.NullsFirst}
}

func (t *task) sort(n *plan.Sort, d demand) operator {
	var in computed
	for _, c := range d.cols {
		in.add(c)
	}
	keys := each(n.Keys, in.addOrder)
	s := t.fitted(widthOf(in.exprs)).newSorter(keys, len(d.cols), n.Limit)
	if n.Limit >= 0 {
		d.filters = nil
		if len(keys) > 0 {
			if col, ok := n.Keys[0].Expr.(*expr.Col); ok {
				d.filters = []runtimeFilter{{col: col, set: s.cutoff}}
			}
		}
	}
	return s.sorted(t.computing(n.Input, in.exprs, d.filters))
}

// newSorter returns a sorter that gives the first width columns: limit rows of them, or all for -1.
func (t *task) newSorter(keys []sortKey, width int, limit int64) *sorter {
	return &sorter{
		task:   t,
		keys:   keys,
		width:  width,
		limit:  limit,
		memory: t.account("ORDER BY"),
		cutoff: &cutoff{keys: keys},
	}
}

func (s *sorter) sorted(in input) operator {
	return closing(deferred(func() (operator, error) {
		if s.limit == 0 {
			return nothing(), nil
		}
		if err := s.inOrder(in, func() mapper { return s.admit }, s.add); err != nil {
			return nil, err
		}
		defer s.stats.since(s.stats.now())
		return s.finish()
	}), s.memory.close)
}

// sorter takes rows in their input order, which keeps the sort stable. It sorts them in runs when they
// outgrow its memory, and merges the runs.
type sorter struct {
	*task
	keys   []sortKey
	width  int
	limit  int64
	memory *account
	cutoff *cutoff

	pending   []*column.Batch // the rows that are in no run yet
	rows      int             // of pending
	bytes     int64           // of pending
	runs      [][]block
	runsInRAM int // how many of the last runs have not been spilled
}

const (
	// runRows bounds a run, so that no single step on it outlasts a cancellation by much.
	runRows = 1 << 23
	// The blocks of a run are sized for mergeBlocks of each run and worker to fit in memory, within these limits.
	mergeBlocks   = 8
	minBlockBytes = 16 << 10
	maxBlockBytes = 1 << 20
	// minBlockVectorBytes overrides those limits for wide rows. With less in each vector, the time goes to the vectors
	// and not to their values.
	minBlockVectorBytes = 320
)

// admit runs on the workers. It drops rows that cannot be among the first limit, and compacts the others.
func (s *sorter) admit(b *column.Batch) (*column.Batch, error) {
	if s.cutoff.last.Load() != nil {
		b = b.Filter(s.cutoff.Keep(b.Cols[s.keys[0].at], nil))
		if b.Len == 0 {
			return noRows, nil
		}
	}
	return b.Compact(), nil
}

func (s *sorter) add(b *column.Batch) error {
	size := heldBytes(b) + kernel.SortRowBytes*int64(b.Len)
	s.pending = append(s.pending, b)
	s.rows += b.Len
	s.bytes += size
	fits := s.memory.allow(size)
	twiceTheLimit := s.limit >= 0 && int64(s.rows/2) >= s.limit
	worthSorting := s.rows >= s.BatchRows/smallBatchDivisor || !fits
	switch {
	case twiceTheLimit && worthSorting && s.runsInRAM == 0:
		return s.prune()
	case !fits || s.rows >= runRows:
		return s.endRun(!fits)
	}
	return nil
}

// prune keeps just the rows within the limit.
func (s *sorter) prune() error {
	all, order, err := s.sortPending()
	if err != nil {
		return err
	}
	best := all.Take(order).Compact()
	if len(s.keys) > 0 {
		s.cutoff.last.Store(best.Cols[s.keys[0].at].Slice(best.Len-1, best.Len))
	}
	s.memory.close()
	return s.add(best)
}

// sortPending takes the pending rows, and returns them with the order of those within the limit.
func (s *sorter) sortPending() (all *column.Batch, order []int32, err error) {
	pending, rows := s.pending, s.rows
	s.pending = nil
	s.rows, s.bytes = 0, 0
	all, err = s.concat(pending, rows)
	if err != nil {
		return nil, nil, err
	}
	order, err = s.order(all, s.keys, s.Threads)
	if s.limit >= 0 && s.limit < int64(len(order)) {
		order = order[:s.limit]
	}
	return all, order, err
}

// order returns the rows of b in sorted order.
func (t *task) order(b *column.Batch, keys []sortKey, threads int) ([]int32, error) {
	return kernel.Sort(each(keys, func(k sortKey) kernel.SortKey {
		return kernel.SortKey{Values: b.Cols[k.at], Desc: k.desc, NullsFirst: k.nullsFirst}
	}), b.Len, threads, t.poll)
}

// concat joins batches that the caller has compacted, and so owns. It lets go of each column as it is
// copied, so the rows are never held twice.
func (t *task) concat(batches []*column.Batch, rows int) (*column.Batch, error) {
	if len(batches) == 1 {
		return batches[0], nil
	}
	out := &column.Batch{Cols: make([]*column.Vector, len(batches[0].Cols)), Len: rows}
	return out, t.parallel(len(out.Cols), rows, func(i int) error {
		typ := batches[0].Cols[i].Type
		pieces := each(batches, func(b *column.Batch) *column.Vector {
			v := b.Cols[i]
			b.Cols[i] = nil
			return v
		})
		out.Cols[i] = column.ConcatPolling(typ, pieces, t.poll)
		return nil
	})
}

// endRun sorts the pending rows into a run. With spill, that and every run before it go to disk.
func (s *sorter) endRun(spill bool) error {
	step := s.blockRows()
	all, order, err := s.sortPending()
	if err != nil {
		return err
	}
	run := make([]block, (len(order)+step-1)/step)
	err = s.parallel(len(run), len(order), func(i int) (err error) {
		rows := order[i*step : min(i*step+step, len(order))]
		run[i], err = s.keep(all.Take(rows), spillIf(spill))
		return err
	})
	s.runs = append(s.runs, run)
	if err != nil || !spill {
		s.runsInRAM++
		return err
	}
	last := len(s.runs) - 1
	for _, run := range s.runs[last-s.runsInRAM : last] {
		err := s.parallel(len(run), runRows, func(i int) (err error) {
			run[i], err = s.keep(run[i].batch, onDisk)
			return err
		})
		if err != nil {
			return err
		}
	}
	s.runsInRAM = 0
	s.memory.close()
	return nil
}

// blockRows sizes the blocks of the pending rows so that a merge, which holds a few of each run, stays small.
func (s *sorter) blockRows() int {
	blockBytes := s.Memory.Limit() / int64(mergeBlocks*maxMergeWidth*s.Threads)
	blockBytes = min(max(blockBytes, minBlockBytes), maxBlockBytes)
	var width rowWidth
	for _, v := range s.pending[0].Cols {
		width.add(v.Type, 1)
	}
	blockBytes = max(blockBytes, width.vectors*minBlockVectorBytes)
	return int(min(max(blockBytes*int64(s.rows)/max(s.bytes, 1), 1), int64(s.BatchRows)))
}

func (s *sorter) finish() (operator, error) {
	if len(s.runs) > 0 {
		if s.rows > 0 {
			if err := s.endRun(len(s.runs) > s.runsInRAM); err != nil {
				return nil, err
			}
		}
		return s.mergeRuns()
	}
	if s.rows == 0 {
		return nothing(), nil
	}
	all, order, err := s.sortPending()
	if err != nil {
		return nil, err
	}
	out := &column.Batch{Cols: all.Cols[:s.width]}
	return s.ranges(len(order), func(lo, hi int) (*column.Batch, error) { return out.Take(order[lo:hi]), nil }), nil
}

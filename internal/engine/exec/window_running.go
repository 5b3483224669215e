package exec

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// runningTotals computes a Running window whose window partitions do not fit in memory. It feeds the sorted rows to one
// state for each call, and takes the results wherever a group of peers ends. So it holds only those states.
type runningTotals struct {
	*window
	memory *account
	states []runningState // of the window partition at hand

	backlog      []*column.Batch // the rows that the window had taken before it ran out of memory
	backlogBytes int64           // what those take, with the batch that is being read
	lastRow      *column.Batch   // held back until the next row shows whether its group of peers goes on
}

// minStreamedPeers is the mean size of a group of peers below which a Running window does not stream. Each result of a
// streamed median reads all the rows so far, so small groups would take quadratic time. They would also save little
// memory, since the join above holds a row for each group.
const minStreamedPeers = 32

func worthStreaming(rows, peerGroups int) bool { return rows >= minStreamedPeers*peerGroups }

// shouldStream reports whether a Running window is to stop holding rows. refused says that the last ones did not fit.
func (w *window) shouldStream(refused bool) bool {
	if w.SpillBytes > 0 {
		return refused || w.memory.held > w.SpillBytes
	}
	if !refused {
		return false
	}
	keys := slices.Concat(w.partition, w.order)
	peerGroups := 1
	for _, b := range w.pending {
		w.poll()
		peerGroups += changes(b, keys, nil).Count(b.Len - 1)
	}
	return worthStreaming(w.rows, peerGroups)
}

// streamRest returns the result for the pending rows, and for all that are yet to be read.
func (w *window) streamRest() operator {
	// The last batch is the one that could not be reserved.
	last := len(w.pending) - 1
	reserved, refused := w.pending[:last], w.pending[last]
	w.pending = nil
	more := func() (b *column.Batch, err error) {
		b, refused = refused, nil
		if b == nil {
			b, _, err = w.in.next()
		}
		return b, err
	}
	return serial(w.streamTotals(reserved, w.memory, more), w.in.close)
}

// streamTotals returns the result for some rows that an account has reserved, and for those that follow them.
func (w *window) streamTotals(backlog []*column.Batch, memory *account, more puller) puller {
	r := &runningTotals{window: w, memory: memory, backlog: backlog}
	for _, b := range backlog {
		r.backlogBytes += b.CopySize()
	}
	r.startPartition()
	in := inPieces(r.afterBacklog(more), func(*column.Batch) int { return w.BatchRows })
	ended := false
	return func() (*column.Batch, error) {
		if ended {
			memory.close()
			return nil, nil
		}
		b, err := in()
		if err != nil {
			return nil, err
		}
		defer w.stats.since(w.stats.now())
		if b == nil {
			ended = true
			return r.advance(r.lastRow, []int32{0}, column.NewBitmap(1))
		}
		return r.add(b)
	}
}

// afterBacklog returns a puller of the backlog, and then of more.
func (r *runningTotals) afterBacklog(more puller) puller {
	var given int64
	return func() (*column.Batch, error) {
		r.backlogBytes -= given
		given = 0
		if len(r.backlog) == 0 {
			return more()
		}
		b := r.backlog[0]
		r.backlog[0] = nil
		r.backlog = r.backlog[1:]
		given = b.CopySize()
		return b, nil
	}
}

func (r *runningTotals) startPartition() { r.states = each(r.calls, r.newRunningState) }

// add takes the next rows, and returns a row for each group of peers that they show to have ended.
func (r *runningTotals) add(b *column.Batch) (*column.Batch, error) {
	if r.lastRow != nil {
		b = column.ConcatBatches([]*column.Batch{r.lastRow, b})
	}
	last := b.Len - 1
	r.lastRow = b.Slice(last, b.Len).Compact()
	partitionEnds := changes(b, r.partition, nil)
	peerEnds := changes(b, r.order, partitionEnds).Rows(last)
	return r.advance(b.Slice(0, last), peerEnds, partitionEnds)
}

// advance feeds the states all the rows of b, and returns the last row of each group of peers, with its totals.
func (r *runningTotals) advance(b *column.Batch, peerEnds []int32, partitionEnds column.Bitmap) (*column.Batch, error) {
	if err := r.reserve(); err != nil {
		return nil, err
	}
	totals := make([][]*column.Vector, len(r.calls))
	fed := 0
	for _, row := range peerEnds {
		r.poll()
		end := int(row) + 1
		if err := r.feed(b.Slice(fed, end)); err != nil {
			return nil, err
		}
		fed = end
		if err := r.appendResults(totals); err != nil {
			return nil, err
		}
		if partitionEnds.Get(int(row)) {
			r.startPartition()
		}
	}
	err := r.feed(b.Slice(fed, b.Len))
	if err != nil || len(peerEnds) == 0 {
		return noRows, err
	}
	results := make([]*column.Vector, len(r.calls))
	for i, call := range r.calls {
		results[i] = column.Concat(call.Col.T, totals[i])
	}
	return r.result(b.Take(peerEnds), results), nil
}

func (r *runningTotals) feed(rows *column.Batch) error {
	if rows.Len == 0 {
		return nil
	}
	for i, call := range r.calls {
		if err := call.update(r.states[i], nil, rows); err != nil {
			return err
		}
	}
	return nil
}

// appendResults adds the present result of each call to its list.
func (r *runningTotals) appendResults(totals [][]*column.Vector) error {
	for i, state := range r.states {
		total, err := state.Result(0, 1)
		if err != nil {
			return err
		}
		total = total.Compact()
		if err := r.memory.require(total.Size()); err != nil {
			return err
		}
		totals[i] = append(totals[i], total)
	}
	return nil
}

// reserve makes the account hold what the backlog and the states take now, and no more.
func (r *runningTotals) reserve() error {
	needed := r.backlogBytes
	for _, state := range r.states {
		needed += state.Size()
	}
	return r.memory.require(needed - r.memory.held)
}

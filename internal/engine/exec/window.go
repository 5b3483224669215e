package exec

import (
	"math"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/pick"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// window sorts its input by window partition and order, which can spill, and cuts it into chunks of whole
// window partitions. Each chunk is a part, and must fit in memory, unless the window is Running (window_running.go).
type window struct {
	*task
	partition, order []sortKey
	calls            []windowCall
	output           []int // positions among the input's columns, then the calls
	width            int
	running          bool

	in      *gather[*column.Batch]
	pending []*column.Batch
	rows    int
	memory  *account
	last    *column.Batch // the batch before the one at hand

	overflowed bool     // the pending rows of a Running window do not fit in memory
	streamed   operator // once they have overflowed, it gives the rest of the result
}

// windowCall is a plan.WindowCall over columns of the batch.
type windowCall struct {
	*plan.WindowCall
	aggregateCall
	startAt, endAt int
	distinct       bool // an aggregate has yet to drop repeated arguments
}

// sorted reports whether an aggregate takes its rows in an order of its own.
func (c windowCall) sorted() bool { return c.Fn.Ordered && len(c.Order) > 0 }

// ownOrder returns the keys of that order, as positions among the call's arguments.
func (c windowCall) ownOrder() (keys []sortKey) {
	for i, o := range c.Order {
		keys = append(keys, sortKey{at: len(c.Args) + i, desc: o.Desc, nullsFirst: o.NullsFirst})
	}
	return keys
}

func (t *task) window(n *plan.Window, d demand) operator {
	w := &window{task: t, running: n.Running}
	var in computed
	wanted := layoutOf(d.cols)
	results := &layout{}
	for i := range n.Calls {
		if c := &n.Calls[i]; wanted.find(c.Col.ID) >= 0 {
			results.add(c.Col)
			w.calls = append(w.calls, t.bindWindowCall(c, &in))
		}
	}
	w.partition = each(n.Partition, func(e expr.Expr) sortKey { return sortKey{at: in.add(e)} })
	w.order = each(n.Order, in.addOrder)
	for _, c := range d.cols {
		if results.find(c.ID) < 0 {
			in.add(c)
		}
	}
	w.width = len(in.exprs)
	w.output = each(d.cols, func(c *expr.Col) int {
		if at := results.find(c.ID); at >= 0 {
			return w.width + at
		}
		return in.add(c)
	})
	rows := t.computing(n.Input, in.exprs, nil)
	keys := slices.Concat(w.partition, w.order)
	switch {
	case len(keys) > 0:
		w.in = newGather(t, func(t *task) operator { return t.newSorter(keys, w.width, -1).sorted(rows) }, unmapped)
	case slices.ContainsFunc(w.calls, func(c windowCall) bool { return c.Name != "row_number" }):
		w.in = newGather(t, rows, compacting)
	default:
		return w.numbered(newGather(t, rows, unmapped))
	}
	w.memory = t.account(windowName)
	return &funcOperator{next: w.nextChunk, close: w.in.close}
}

const (
	windowName = "the window function"
	// maxChunkRows leaves space in 32 bits for lag and lead, which number their defaults after the rows.
	maxChunkRows = math.MaxInt32 / 2
	// Besides its values, a row takes chunkRowBytes for its peers and window partition, and callRowBytes for the frame
	// and the result of each call.
	chunkRowBytes = 16
	callRowBytes  = 24
)

func (t *task) bindWindowCall(c *plan.WindowCall, in *computed) windowCall {
	call := windowCall{WindowCall: c}
	if c.Fn != nil {
		call.aggregateCall = t.bindCall(c.AggregateCall, in)
	} else {
		call.args = each(c.Args, in.add)
	}
	if c.Start.Value != nil {
		call.startAt = in.add(c.Start.Value)
	}
	if c.End.Value != nil {
		call.endAt = in.add(c.End.Value)
	}
	return call
}

// numbered is row_number() OVER (), which streams.
func (w *window) numbered(in *gather[*column.Batch]) operator {
	var count int64
	return serial(func() (*column.Batch, error) {
		b, ok, err := in.next()
		if !ok {
			return nil, err
		}
		numbers := make([]int64, b.Len)
		for i := range numbers {
			count++
			numbers[i] = count
		}
		v := column.New(column.Of(column.Int64), numbers, nil)
		return w.result(b, slices.Repeat([]*column.Vector{v}, len(w.calls))), nil
	}, in.close)
}

func (w *window) result(b *column.Batch, calls []*column.Vector) *column.Batch {
	return &column.Batch{Cols: pick.At(slices.Concat(b.Cols, calls), w.output), Len: b.Len}
}

// nextChunk reads on until a window partition ends and there is a batch's worth of rows.
func (w *window) nextChunk() (part, error) {
	for !w.overflowed {
		b, ok, err := w.in.next()
		if !ok {
			if err != nil || w.rows == 0 {
				return nil, err
			}
			return w.cut(), nil
		}
		at := -1
		if w.rows+b.Len >= w.BatchRows || w.memory.held+b.CopySize() >= expr.PieceBytes {
			at = w.lastStart(b)
		}
		w.last = b
		if at < 0 || w.rows+at == 0 {
			if err := w.hold(b, 0, b.Len); err != nil {
				return nil, err
			}
			continue
		}
		if err := w.hold(b, 0, at); err != nil {
			return nil, err
		}
		chunk := w.cut()
		if err := w.hold(b, at, b.Len); err != nil {
			return nil, err
		}
		return chunk, nil
	}
	if w.streamed == nil {
		w.streamed = w.streamRest()
	}
	return w.streamed.Next()
}

// lastStart returns the last row of b that starts a window partition, or -1.
func (w *window) lastStart(b *column.Batch) int {
	if starts := changes(b, w.partition, nil).Rows(b.Len - 1); len(starts) > 0 {
		return int(starts[len(starts)-1]) + 1
	}
	differsFromLast := func(k sortKey) bool {
		return kernel.Comparer(w.last.Cols[k.at], b.Cols[k.at])(w.last.Len-1, 0) != 0
	}
	if w.last != nil && slices.ContainsFunc(w.partition, differsFromLast) {
		return 0
	}
	return -1
}

// changes has bit i set where rows i and i+1 differ in a key, or where it is set in also.
func changes(b *column.Batch, keys []sortKey, also column.Bitmap) column.Bitmap {
	n := b.Len - 1
	if also == nil {
		also = column.NewBitmap(n)
	}
	if n <= 0 {
		return also
	}
	for _, k := range keys {
		v := b.Cols[k.at]
		differs := kernel.Compare(kernel.Distinct, v.Slice(0, n), v.Slice(1, n+1))
		also = column.Or(also, differs.Bits(), n)
	}
	return also
}

// hold adds the rows of b from lo up to hi to the pending ones.
func (w *window) hold(b *column.Batch, lo, hi int) error {
	if lo == hi {
		return nil
	}
	b = b.Slice(lo, hi)
	w.pending = append(w.pending, b)
	w.rows += b.Len
	if w.rows >= maxChunkRows {
		return errs.New(errs.Invalid, "a window's partition has more than %d rows", maxChunkRows)
	}
	// Sorted rows share their characters with the sort, which counts what they pin.
	err := w.memory.require(b.CopySize() + int64(b.Len*(chunkRowBytes+callRowBytes*len(w.calls))))
	if w.running && w.shouldStream(err != nil) {
		w.overflowed = true
		return nil
	}
	return err
}

// cut returns the pending rows as a part.
func (w *window) cut() part {
	pending, rows := w.pending, w.rows
	memory := w.memory
	w.pending, w.rows = nil, 0
	w.overflowed = false // these rows are a chunk after all, which can still stream by itself
	w.memory = w.account(windowName)
	p := lazily(func() (puller, error) {
		defer w.stats.since(w.stats.now())
		b, err := w.concat(pending, rows)
		if err != nil {
			return nil, err
		}
		c := w.newChunk(b, memory)
		out, err := w.evaluateAll(c)
		lacksScratch := err != nil && errs.KindOf(err) == errs.Memory
		if w.running && lacksScratch && worthStreaming(rows, len(c.peers)-1) {
			noMore := func() (*column.Batch, error) { return nil, nil }
			return w.streamTotals([]*column.Batch{b}, memory, noMore), nil
		}
		return out, err
	})
	p.close = memory.close
	return p
}

// evaluateAll computes every call over a chunk, and returns a puller of the result. That of a Running window has only
// the first row of each group of peers.
func (w *window) evaluateAll(c *chunk) (_ puller, err error) {
	results := make([]picks, len(w.calls))
	for i, call := range w.calls {
		results[i], err = c.evaluate(call)
		if err != nil {
			return nil, err
		}
	}
	count := c.Len
	inputs := c.Slice
	firstPeers := c.peers[:len(c.peers)-1]
	if w.running && len(firstPeers) < count {
		count = len(firstPeers)
		inputs = func(lo, hi int) *column.Batch { return c.Take(firstPeers[lo:hi]) }
		results = each(results, func(p picks) picks { return p.only(firstPeers) })
	}
	var rowBytes int64
	for _, p := range results {
		rowBytes += p.rowBytes()
	}
	return w.slicesBy(w.rowsWithin(rowBytes), 0, count, func(lo, hi int) (*column.Batch, error) {
		return w.result(inputs(lo, hi), each(results, func(p picks) *column.Vector { return p.slice(lo, hi) })), nil
	}), nil
}

package exec

import (
	"iter"
	"slices"
	"sort"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// chunk is some whole window partitions, in order. Peers are rows of one of them that tie in the window's order.
type chunk struct {
	*task
	*column.Batch
	order  []sortKey
	memory *account
	peers  []int32 // where each group of peers starts, then the end
	parts  []int32 // the group of peers that starts each window partition, then the end

	scratch [2][]int32
}

func (w *window) newChunk(b *column.Batch, memory *account) *chunk {
	c := &chunk{task: w.task, Batch: b, order: w.order, memory: memory, peers: []int32{0}, parts: []int32{0}}
	for lo := 0; lo < b.Len-1; lo += column.BatchRows {
		w.poll()
		run := b.Slice(lo, min(lo+column.BatchRows+1, b.Len))
		newPart := changes(run, w.partition, nil)
		for _, i := range changes(run, w.order, newPart).Rows(run.Len - 1) {
			if newPart.Get(int(i)) {
				c.parts = append(c.parts, int32(len(c.peers)))
			}
			c.peers = append(c.peers, int32(lo)+i+1)
		}
	}
	c.parts = append(c.parts, int32(len(c.peers)))
	c.peers = append(c.peers, int32(b.Len))
	return c
}

// position is where a row stands.
type position struct {
	row                   int
	lo, hi                int // the rows of its window partition
	group                 int // its group of peers
	firstGroup, lastGroup int // those of its window partition, the last one exclusive
}

// positions visits the rows in order.
func (c *chunk) positions() iter.Seq[*position] {
	return func(yield func(*position) bool) {
		var p position
		for part := range len(c.parts) - 1 {
			p.firstGroup, p.lastGroup = int(c.parts[part]), int(c.parts[part+1])
			p.lo, p.hi = int(c.peers[p.firstGroup]), int(c.peers[p.lastGroup])
			for p.group = p.firstGroup; p.row < p.hi; p.row++ {
				c.pollAt(p.row)
				if p.row == int(c.peers[p.group+1]) {
					p.group++
				}
				if !yield(&p) {
					return
				}
			}
		}
	}
}

// frames are the rows from lo up to hi, for each row.
type frames struct{ lo, hi []int32 }

// frames returns each row's frame as one run of rows or, with EXCLUDE, as several in order.
func (c *chunk) frames(call windowCall) (runs []frames, err error) {
	var f frames
	f.lo, err = c.edges(call.Unit, call.Start, call.startAt, frameStart)
	if err != nil {
		return nil, err
	}
	f.hi, err = c.edges(call.Unit, call.End, call.endAt, frameEnd)
	if err != nil {
		return nil, err
	}
	for i, lo := range f.lo {
		f.hi[i] = max(f.hi[i], lo)
	}
	if call.Exclude == 0 {
		return []frames{f}, nil
	}
	// f becomes the rows before the gap. own is the current row, which EXCLUDE TIES keeps.
	own := frames{make([]int32, c.Len), make([]int32, c.Len)}
	after := frames{mem.Raw[int32](c.Len), slices.Clone(f.hi)}
	for p := range c.positions() {
		within := func(row int32) int32 { return min(max(row, f.lo[p.row]), after.hi[p.row]) }
		lo, hi := within(int32(p.row)), within(int32(p.row+1))
		if call.Exclude == plan.ExcludeTies {
			own.lo[p.row], own.hi[p.row] = lo, hi
		}
		if call.Exclude != plan.ExcludeRow {
			lo, hi = within(c.peers[p.group]), within(c.peers[p.group+1])
		}
		f.hi[p.row], after.lo[p.row] = lo, hi
	}
	return []frames{f, own, after}, nil
}

// The edges of a frame. The end is exclusive, so each value is also what that edge adds to a position.
const (
	frameStart = 0
	frameEnd   = 1
)

// edges returns one edge of each row's frame. end is frameStart or frameEnd, and at is the column of e.Value.
func (c *chunk) edges(unit plan.FrameUnit, e plan.Edge, at, end int) ([]int32, error) {
	out := mem.Raw[int32](c.Len)
	if e.Value != nil && !e.Unbounded && unit == plan.Range {
		c.rangeEdges(out, c.Cols[at], end)
		return out, nil
	}
	var offsets []int64
	if e.Value != nil && !e.Unbounded {
		offsets = column.Values[int64](c.Cols[at])
		if c.Cols[at].NullCount() > 0 {
			return nil, errs.New(errs.Data, "the offset of a window frame must not be null")
		}
	}
	for p := range c.positions() {
		step := end
		if offsets != nil {
			offset := int(min(offsets[p.row], int64(c.Len)))
			if offset < 0 {
				return nil, errs.New(errs.Data, "the offset of a window frame must not be negative, and is %d", offset)
			}
			if e.Preceding {
				offset = -offset
			}
			step += offset
		}
		switch {
		case e.Unbounded && end == frameStart:
			out[p.row] = int32(p.lo)
		case e.Unbounded:
			out[p.row] = int32(p.hi)
		case unit == plan.Rows:
			out[p.row] = int32(min(max(p.row+step, p.lo), p.hi))
		default:
			out[p.row] = c.peers[min(max(p.group+step, p.firstGroup), p.lastGroup)]
		}
	}
	return out, nil
}

// rangeEdges finds the first row whose key reaches each bound or, for the end, passes it.
func (c *chunk) rangeEdges(out []int32, bounds *column.Vector, end int) {
	const near = 4 // an edge is seldom further than this from the one before
	compare := c.order[0].comparer(c.Cols[c.order[0].at], bounds)
	edge := 0
	for p := range c.positions() {
		reached := func(row int) bool { return compare(row, p.row) >= end }
		lo, hi := p.lo, p.hi
		if edge > lo && !reached(edge-1) {
			lo = edge
		}
		if lo+near < hi && reached(lo+near) {
			hi = lo + near
		}
		edge = lo + sort.Search(hi-lo, func(i int) bool { return reached(lo + i) })
		out[p.row] = int32(edge)
	}
}

// subset is some of a chunk's rows. Its zero value is all of them.
type subset struct {
	rows   []int32
	before []int32 // for each row of the chunk, and its end: how many rows of the subset come before
}

func subsetOf(members column.Bitmap, n int) subset {
	if members == nil {
		return subset{}
	}
	before := make([]int32, n+1)
	for i := range n {
		before[i+1] = before[i] + int32(column.Bit(members.Get(i)))
	}
	return subset{members.Rows(n), before}
}

// rank returns how many rows of the subset come before a row.
func (s subset) rank(row int) int {
	if s.before == nil {
		return row
	}
	return int(s.before[row])
}

// row returns the row at a rank, or -1 unless it is from lo up to hi.
func (s subset) row(rank, lo, hi int) int32 {
	switch {
	case rank < s.rank(lo) || rank >= s.rank(hi):
		return -1
	case s.before == nil:
		return int32(rank)
	}
	return s.rows[rank]
}

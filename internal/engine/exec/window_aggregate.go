package exec

import (
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

// aggregate computes an aggregate once for each distinct frame. Short or disjoint frames feed it their rows.
// Frames that overlap much use a tree of partial states or, for ranks and distinct counts, a wavelet matrix,
// and so cost the logarithm of their length.
func (c *chunk) aggregate(call windowCall) (picks, error) {
	runs, err := c.frames(call)
	if err != nil {
		return picks{}, err
	}
	args := pickColumns(c.Batch, call.args)
	var members column.Bitmap
	if call.filter >= 0 {
		members = column.And(c.Cols[call.filter].Bits(), c.Cols[call.filter].Valid, c.Len)
	}
	distinct := call.Distinct && len(call.Args) > 0 && call.Fn.Name != "min" && call.Fn.Name != "max"
	sorted := call.Fn.Ordered && len(call.Order) > 0
	whole := len(runs) == 1 // no frame has a gap
	ranked := whole && call.Fn.FromRanks != nil && !distinct
	counting := whole && distinct && call.Fn.Name == "count" && len(call.Args) == 1
	if call.IgnoreNulls && len(args.Cols) > 0 || ranked || counting {
		members = column.And(members, args.Cols[0].Valid, c.Len)
	}
	if whole && distinct && call.Start.Unbounded && !sorted {
		members = c.firstOfEach(call, args, members, runs[0])
		distinct, counting = false, false
		ranked = call.Fn.FromRanks != nil
	}
	if !distinct && !sorted {
		call.new = call.Fn.New
	}
	kept := subsetOf(members, c.Len)
	if members != nil {
		args = args.Filter(kept.rows)
	}
	which, total := distinctFrames(runs, kept)
	var values *column.Vector
	short := total <= shortFrame*args.Len
	switch {
	case !short && counting:
		values = c.distinctCounts(call, args, runs[0])
	case !short && ranked:
		values, err = c.fromRanks(call, args, runs[0])
	case short || distinct || sorted:
		feed := func(state function.Accumulator, f frames) error { return c.feed(state, args, f) }
		values, err = c.inBlocks(call, runs, feed)
	default:
		values, err = c.throughTree(call, args, runs)
	}
	if err != nil || values.Len == c.Len {
		return picks{values: values}, err
	}
	return picks{values, which}, nil
}

// shortFrame is the mean length up to which feeding a frame its rows beats a tree.
const shortFrame = 8

// distinctFrames restates frames in ranks of the subset, and drops each that repeats the one before. It
// returns the frame of each row, and the sum of their lengths.
func distinctFrames(runs []frames, kept subset) (which []int32, total int) {
	which = mem.Raw[int32](len(runs[0].lo))
	n := 0
	for i := range which {
		fresh := n == 0
		length := 0
		for k := range runs {
			f := &runs[k]
			lo, hi := int32(kept.rank(int(f.lo[i]))), int32(kept.rank(int(f.hi[i])))
			fresh = fresh || lo != f.lo[n-1] || hi != f.hi[n-1]
			f.lo[n], f.hi[n] = lo, hi
			length += int(hi - lo)
		}
		if fresh {
			n++
			total += length
		}
		which[i] = int32(n - 1)
	}
	for k, f := range runs {
		runs[k] = frames{f.lo[:n], f.hi[:n]}
	}
	return which, total
}

// previous returns, for each row among members, one more than the last member before it with equal
// arguments, or 0.
func (c *chunk) previous(call windowCall, args *column.Batch, members column.Bitmap) []int32 {
	table := kernel.NewKeyTable(each(call.Args, expr.Expr.Type), c.poll)
	ids := mem.Raw[int32](args.Len)
	for lo := 0; lo < args.Len; lo += column.BatchRows {
		c.poll()
		hi := min(lo+column.BatchRows, args.Len)
		table.Insert(args.Slice(lo, hi).Cols[:len(call.Args)], ids[lo:hi], 0)
	}
	last := make([]int32, table.Len())
	for i, id := range ids {
		ids[i] = last[id]
		if members.Has(i) {
			last[id] = int32(i + 1)
		}
	}
	return ids
}

// firstOfEach keeps the members that are the first with their arguments in a window partition. For frames that
// begin with the window partition, that is all there is to DISTINCT.
func (c *chunk) firstOfEach(call windowCall, args *column.Batch, members column.Bitmap, f frames) column.Bitmap {
	first := column.NewBitmap(c.Len)
	for i, before := range c.previous(call, args, members) {
		first.Put(i, before <= f.lo[i] && members.Has(i))
	}
	if call.Fn.FromRanks != nil {
		return column.And(first, args.Cols[0].Valid, c.Len)
	}
	return first
}

// distinctCounts counts the rows of each frame whose value last occurred before it.
func (c *chunk) distinctCounts(call windowCall, args *column.Batch, f frames) *column.Vector {
	matrix := kernel.NewWavelet(c.previous(call, args, nil), c.poll)
	counts := mem.Raw[int64](len(f.lo))
	for i, lo := range f.lo {
		c.pollAt(i)
		counts[i] = int64(matrix.CountBelow(lo, f.hi[i], lo+1))
	}
	return column.New(call.Col.T, counts, nil)
}

// fromRanks answers a quantile from the values at given ranks of each frame.
func (c *chunk) fromRanks(call windowCall, args *column.Batch, f frames) (*column.Vector, error) {
	order, err := c.task.order(args, []sortKey{{}}, 1)
	if err != nil {
		return nil, err
	}
	ranks := mem.Raw[int32](args.Len)
	counts := mem.Raw[int32](len(f.lo))
	for rank, row := range order {
		ranks[row] = int32(rank)
	}
	for i := range counts {
		counts[i] = f.hi[i] - f.lo[i]
	}
	matrix := kernel.NewWavelet(ranks, c.poll)
	return call.Fn.FromRanks(counts, func(nth []int32) *column.Vector {
		rows := mem.Raw[int32](len(nth))
		for i := range rows {
			c.pollAt(i)
			rows[i] = -1
			if counts[i] > 0 {
				rows[i] = order[matrix.Nth(f.lo[i], f.hi[i], nth[i])]
			}
		}
		return args.Cols[0].TakeOrNull(rows)
	})
}

// inBlocks has fill compute the frames a block at a time. Blocks shrink if states grow with their frames.
func (c *chunk) inBlocks(
	call windowCall, runs []frames, fill func(function.Accumulator, frames) error,
) (*column.Vector, error) {
	const (
		firstBlockFrames = 4
		blockBytes       = 1 << 20
		reservedRowBytes = 16 // of a result, which the chunk has reserved already
	)
	var results []*column.Vector
	step := firstBlockFrames
	for lo := 0; lo < len(runs[0].lo); {
		c.poll()
		hi := min(lo+step, len(runs[0].lo))
		state := call.new()
		state.Grow(hi - lo)
		for _, f := range runs {
			if err := fill(state, frames{f.lo[lo:hi], f.hi[lo:hi]}); err != nil {
				return nil, err
			}
		}
		v, err := state.Result(0, hi-lo)
		if err != nil {
			return nil, err
		}
		v = v.Compact()
		if err := c.memory.require(max(v.Size()-reservedRowBytes*int64(v.Len), 0)); err != nil {
			return nil, err
		}
		results = append(results, v)
		lo = hi
		step = min(2*step, column.BatchRows)
		if state.Size() > blockBytes {
			step = max(step/4, 1)
		}
	}
	return column.Concat(call.Col.T, results), nil
}

// feed adds the rows of frame i to group i.
func (c *chunk) feed(state function.Accumulator, args *column.Batch, f frames) error {
	return c.members(f.lo, f.hi, func(rows, groups []int32) error {
		return state.Update(groups, args.Take(rows).Cols, len(rows))
	})
}

// members passes each number from lo[i] up to hi[i] to use, beside i, a batch at a time.
func (c *chunk) members(lo, hi []int32, use func(members, owners []int32) error) error {
	members, owners := c.scratch[0][:0], c.scratch[1][:0]
	for i := range lo {
		for m := lo[i]; m < hi[i]; m++ {
			members = append(members, m)
			owners = append(owners, int32(i))
			if len(members) < column.BatchRows {
				continue
			}
			c.poll()
			if err := use(members, owners); err != nil {
				return err
			}
			members, owners = members[:0], owners[:0]
		}
	}
	c.scratch = [2][]int32{members, owners}
	if len(members) == 0 {
		return nil
	}
	return use(members, owners)
}

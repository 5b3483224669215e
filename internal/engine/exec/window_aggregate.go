package exec

import (
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/engine/shortcut"
)

// aggregate computes an aggregate once for each distinct frame. Short or disjoint frames feed it their rows.
// Frames that overlap much are left to the method that chooseMethod picks.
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
	call.distinct = call.Distinct && len(call.Args) > 0 && call.Fn.Name != "min" && call.Fn.Name != "max"
	whole := len(runs) == 1 // no frame has a gap
	if whole && call.distinct && call.Start.Unbounded && !call.sorted() {
		members = c.firstOfEach(call, args, members, runs[0])
		call.distinct = false
	}
	if !call.distinct && !call.sorted() {
		call.new = call.Fn.New
	}
	method, skipsNulls := c.chooseMethod(call, whole)
	if skipsNulls || call.IgnoreNulls && len(args.Cols) > 0 {
		members = column.And(members, args.Cols[0].Valid, c.Len)
	}
	kept := subsetOf(members, c.Len)
	if members != nil {
		args = args.Filter(kept.rows)
	}
	which, total := distinctFrames(runs, kept)
	if total <= shortFrame*args.Len {
		method = c.frameByFrame
	}
	results, err := method(call, args, runs)
	switch {
	case err != nil || len(runs[0].lo) == c.Len:
		return results, err
	case results.rows != nil:
		which = gatherIDs(results.rows, which)
	}
	return picks{results.values, which}, nil
}

// frameMethod computes a call for each frame. The runs of a frame are rows of args.
type frameMethod = func(call windowCall, args *column.Batch, runs []frames) (picks, error)

// chooseMethod is the one place that decides how long frames are computed. All methods but frameByFrame take about the
// logarithm of the rows for a frame. With skipsNulls, the method must not be given rows whose first argument is null.
func (c *chunk) chooseMethod(call windowCall, whole bool) (method frameMethod, skipsNulls bool) {
	name := call.Fn.Name
	slides := !c.Disabled.Has(shortcut.SlidingFrames)
	switch {
	case call.distinct && whole && name == "count" && len(call.Args) == 1:
		return c.distinctCounts, true
	case !call.distinct && call.Fn.FromRanks != nil && (whole || slides):
		return c.quantiles, true
	case slides && name == "mode":
		return c.modes, true
	case slides && name == "entropy":
		return c.entropies, true
	case slides && !call.distinct && name == "mad":
		return c.deviations, true
	case slides && !call.distinct && call.sorted() && (name == "first" || name == "last" || name == "any_value"):
		return c.edgeValues, name == "any_value"
	case slides && call.distinct && call.Fn.Stages() != nil:
		return c.overDistinctValues, false
	case call.distinct || call.sorted():
		return c.frameByFrame, false
	}
	return c.throughTree, false
}

// frameByFrame feeds the aggregate all the rows of each frame.
func (c *chunk) frameByFrame(call windowCall, args *column.Batch, runs []frames) (picks, error) {
	return c.inBlocks(call, runs, func(state function.Accumulator, f frames) error { return c.feed(state, args, f) })
}

// borrow reserves a method's scratch space, until release is called.
func (c *chunk) borrow(bytes int) (release func(), err error) {
	return func() { c.memory.release(int64(bytes)) }, c.memory.require(int64(bytes))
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

// numberValues numbers the distinct arguments of a call. It returns each row's number, and how many there are.
func (c *chunk) numberValues(call windowCall, args *column.Batch) (ids []int32, count int) {
	table := kernel.NewKeyTable(each(call.Args, expr.Expr.Type), c.poll)
	ids = mem.Raw[int32](args.Len)
	for lo := 0; lo < args.Len; lo += column.BatchRows {
		c.poll()
		hi := min(lo+column.BatchRows, args.Len)
		table.Insert(args.Slice(lo, hi).Cols[:len(call.Args)], ids[lo:hi], 0)
	}
	return ids, table.Len()
}

// previous returns, for each row among members, one more than the last member before it with equal
// arguments, or 0.
func (c *chunk) previous(call windowCall, args *column.Batch, members column.Bitmap) []int32 {
	ids, count := c.numberValues(call, args)
	last := make([]int32, count)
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
	return first
}

// distinctCounts counts the rows of each frame whose value last occurred before it.
func (c *chunk) distinctCounts(call windowCall, args *column.Batch, runs []frames) (picks, error) {
	f := runs[0]
	matrix := kernel.NewWavelet(c.previous(call, args, nil), c.poll)
	counts := mem.Raw[int64](len(f.lo))
	for i, lo := range f.lo {
		c.pollAt(i)
		counts[i] = int64(matrix.CountBelow(lo, f.hi[i], lo+1))
	}
	return picks{values: column.New(call.Col.T, counts, nil)}, nil
}

// inBlocks has fill compute the frames a block at a time. Blocks shrink if states grow with their frames.
func (c *chunk) inBlocks(call windowCall, runs []frames, fill func(function.Accumulator, frames) error) (picks, error) {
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
				return picks{}, err
			}
		}
		v, err := state.Result(0, hi-lo)
		if err != nil {
			return picks{}, err
		}
		v = v.Compact()
		if err := c.memory.require(max(v.Size()-reservedRowBytes*int64(v.Len), 0)); err != nil {
			return picks{}, err
		}
		results = append(results, v)
		lo = hi
		step = min(2*step, column.BatchRows)
		if state.Size() > blockBytes {
			step = max(step/4, 1)
		}
	}
	return picks{values: column.Concat(call.Col.T, results)}, nil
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

package exec

import (
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
)

// distinctTally computes a DISTINCT aggregate whose states are small. It never takes a value out of a state, so sums of
// floats do not drift.
//
//  1. As the frame moves, note the stay of each value: the consecutive frames that have it.
//  2. Add the value to the few nodes of a tree over the frames that together cover its stay.
//  3. Merge each node into those below it. The lowest level then has the state of each frame.
type distinctTally struct {
	*chunk
	args   *column.Batch
	ids    []int32 // by row: its value's number
	counts []int32 // by value
	since  []int32 // by value: the first frame of its stay
	frame  int32   // the one to which the tally is moving
	levels []stayLevel
	err    error
}

// stayLevel k has a state for each run of treeFan^k frames.
type stayLevel struct {
	state       function.Accumulator
	size        int
	rows, nodes []int32 // each of these rows is yet to be added to its node
}

func (c *chunk) overDistinctValues(call windowCall, args *column.Batch, runs []frames) (picks, error) {
	frameCount := len(runs[0].lo)
	t := &distinctTally{chunk: c, args: args}
	sample := call.Fn.New()
	sample.Grow(1)
	bytes := tallyRowBytes * args.Len
	for size := frameCount; size > 0; size /= treeFan {
		t.levels = append(t.levels, stayLevel{state: call.Fn.New(), size: size})
		bytes += size * int(sample.Size())
	}
	release, err := c.borrow(bytes)
	if err != nil {
		return picks{}, err
	}
	defer release()
	for _, level := range t.levels {
		level.state.Grow(level.size)
	}

	ids, count := c.numberValues(call, args)
	t.ids = ids
	t.counts = make([]int32, count)
	t.since = mem.Raw[int32](count)
	c.slide(runs, t)
	for _, f := range runs { // the stays in the last frame end too
		for row := f.lo[frameCount-1]; row < f.hi[frameCount-1]; row++ {
			c.pollAt(int(row))
			t.leave(row)
		}
	}
	for i := range t.levels {
		t.flush(&t.levels[i])
	}
	if t.err != nil {
		return picks{}, t.err
	}
	if err := t.mergeDown(); err != nil {
		return picks{}, err
	}
	return c.resultsOf(call, t.levels[0].state, frameCount)
}

func (t *distinctTally) enter(row int32) {
	id := t.ids[row]
	if t.counts[id] == 0 {
		t.since[id] = t.frame
	}
	t.counts[id]++
}

func (t *distinctTally) leave(row int32) {
	id := t.ids[row]
	t.counts[id]--
	if t.counts[id] == 0 {
		t.addStay(row, t.since[id], t.frame)
	}
}

func (t *distinctTally) finish(int) { t.frame++ }

// addStay adds a row to the frames from lo up to hi.
func (t *distinctTally) addStay(row, lo, hi int32) {
	for k := 0; lo < hi; k++ {
		level := &t.levels[k]
		for ; lo < hi && lo%treeFan != 0; lo++ {
			t.add(level, row, lo)
		}
		for ; lo < hi && hi%treeFan != 0; hi-- {
			t.add(level, row, hi-1)
		}
		lo /= treeFan
		hi /= treeFan
	}
}

func (t *distinctTally) add(level *stayLevel, row, node int32) {
	level.rows = append(level.rows, row)
	level.nodes = append(level.nodes, node)
	if len(level.rows) == column.BatchRows {
		t.flush(level)
	}
}

func (t *distinctTally) flush(level *stayLevel) {
	if len(level.rows) > 0 && t.err == nil {
		t.err = level.state.Update(level.nodes, t.args.Take(level.rows).Cols, len(level.rows))
	}
	level.rows, level.nodes = level.rows[:0], level.nodes[:0]
}

// mergeDown does step 3.
func (t *distinctTally) mergeDown() error {
	for k := len(t.levels) - 1; k > 0; k-- {
		above, below := t.levels[k], t.levels[k-1]
		covered := above.size * treeFan
		for lo := 0; lo < covered; lo += column.BatchRows {
			t.poll()
			nodes := column.Sequence(lo, min(lo+column.BatchRows, covered))
			parents := each(nodes, func(node int32) int32 { return node / treeFan })
			if err := below.state.Merge(above.state, parents, nodes); err != nil {
				return err
			}
		}
	}
	return nil
}

// resultsOf returns the results of the first n groups of a state, which it computes a batch at a time.
func (c *chunk) resultsOf(call windowCall, state function.Accumulator, n int) (picks, error) {
	var results []*column.Vector
	for lo := 0; lo < n; lo += column.BatchRows {
		c.poll()
		v, err := state.Result(lo, min(lo+column.BatchRows, n))
		if err != nil {
			return picks{}, err
		}
		results = append(results, v)
	}
	return picks{values: column.ConcatPolling(call.Col.T, results, c.poll)}, nil
}

package exec

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
)

// treeFan is how many nodes of one level of the tree make a node of the next.
const treeFan = 4

// segmentTree holds an aggregate's partial states for runs of a chunk's rows.
type segmentTree struct {
	*chunk
	args *column.Batch
	// levels[k] has a state for each run of treeFan^k rows. Level 0 is nil, and stands for the rows themselves.
	levels []function.Accumulator
}

// throughTree merges each frame from a few nodes of each level of a segment tree.
func (c *chunk) throughTree(call windowCall, args *column.Batch, runs []frames) (picks, error) {
	longest := int32(0)
	for _, f := range runs {
		for i, lo := range f.lo {
			longest = max(longest, f.hi[i]-lo)
		}
	}
	tree := &segmentTree{chunk: c, args: args, levels: []function.Accumulator{nil}}
	var held int64
	defer func() { c.memory.release(held) }()
	for nodes := args.Len / treeFan; longest >= treeFan; nodes /= treeFan {
		state := call.new()
		if err := tree.addLevel(state, nodes); err != nil {
			return picks{}, err
		}
		if err := c.memory.require(state.Size()); err != nil {
			return picks{}, err
		}
		held += state.Size()
		longest /= treeFan
	}
	return c.inBlocks(call, runs, func(state function.Accumulator, f frames) error { return tree.climb(state, 0, f) })
}

// addLevel makes an empty state the top level, with so many nodes.
func (t *segmentTree) addLevel(state function.Accumulator, nodes int) error {
	starts := column.Sequence(0, nodes+1)
	for i := range starts {
		starts[i] *= treeFan
	}
	state.Grow(nodes)
	below := len(t.levels) - 1
	t.levels = append(t.levels, state)
	return t.add(state, below, starts[:nodes], starts[1:])
}

// add adds the nodes of a level from lo[i] up to hi[i] to group i.
func (t *segmentTree) add(state function.Accumulator, level int, lo, hi []int32) error {
	if level == 0 {
		return t.feed(state, t.args, frames{lo, hi})
	}
	return t.members(lo, hi, func(nodes, groups []int32) error { return state.Merge(t.levels[level], nodes, groups) })
}

// climb adds frames of a level's nodes, leaving what it can to the level above. A frame's left edge goes in on the way
// up, and its right edge on the way down, so rows keep their order.
func (t *segmentTree) climb(state function.Accumulator, level int, f frames) error {
	if level == len(t.levels)-1 {
		return t.add(state, level, f.lo, f.hi)
	}
	// above is the nodes of the next level that lie wholly in each frame, and inner is the same span on this level.
	inner := frames{slices.Clone(f.lo), slices.Clone(f.hi)}
	above := frames{make([]int32, len(f.lo)), make([]int32, len(f.lo))}
	for i, lo := range f.lo {
		first, last := (lo+treeFan-1)/treeFan, f.hi[i]/treeFan
		inner.lo[i] = f.hi[i]
		if first < last {
			above.lo[i], above.hi[i] = first, last
			inner.lo[i], inner.hi[i] = first*treeFan, last*treeFan
		}
	}
	if err := t.add(state, level, f.lo, inner.lo); err != nil {
		return err
	}
	if err := t.climb(state, level+1, above); err != nil {
		return err
	}
	return t.add(state, level, inner.hi, f.hi)
}

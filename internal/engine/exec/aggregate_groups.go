package exec

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/pick"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

// groups is one table of groups, with the state of each call for them.
type groups struct {
	*aggregation
	table    *kernel.KeyTable // nil without keys, when there is always one group
	states   []function.Accumulator
	ids      []int32
	expected int // groups still to be merged in
	reserved int64
}

func (a *aggregation) newGroups() *groups {
	g := &groups{aggregation: a, states: each(a.calls, func(c aggregateCall) function.Accumulator { return c.new() })}
	if len(a.keys) > 0 {
		g.table = kernel.NewKeyTable(a.keyTypes, a.poll)
	}
	g.grow()
	return g
}

func (g *groups) len() int {
	if g.table == nil {
		return 1
	}
	return g.table.Len()
}

func (g *groups) grow() {
	for _, s := range g.states {
		s.Grow(g.len())
	}
}

// number returns the group of each of n keys, making those that are new.
func (g *groups) number(keys []*column.Vector, n int) []int32 {
	g.ids = sized(g.ids, n)
	g.expected = max(g.expected-n, 0)
	if len(g.table.Insert(keys, g.ids, g.expected)) > 0 {
		g.grow()
	}
	return g.ids
}

func (g *groups) update(b *column.Batch) error {
	var ids []int32
	if g.table != nil {
		ids = g.number(pick.At(b.Cols, g.keys), b.Len)
	}
	for i, c := range g.calls {
		if err := c.update(g.states[i], ids, b); err != nil {
			return err
		}
	}
	return nil
}

// merge adds groups of another table, whose rows count as later.
func (g *groups) merge(s groupShare) error {
	for from := range slices.Chunk(s.ids, g.BatchRows) {
		g.poll()
		into := from
		if g.table != nil {
			into = g.number(s.of.table.Keys(from), len(from))
		}
		for i, state := range g.states {
			if err := state.Merge(s.of.states[i], from, into); err != nil {
				return err
			}
		}
	}
	return nil
}

// account reserves what the table has grown by, and reports whether it must stop growing.
func (g *groups) account(memory *account, level int) (full bool, err error) {
	var size int64
	for _, s := range g.states {
		size += s.Size()
	}
	if g.table != nil {
		size += g.table.Size()
	}
	if g.len() == 1 || level == maxSpillLevel {
		if size > g.reserved {
			err = memory.require(size - g.reserved)
			g.reserved = size
		}
		return false, err
	}
	// Arrays double as they grow, and one batch can make them all do so.
	growth := int64(2)
	if g.hasVeryWideRows() { // thousands of keys and calls also hold much that their sizes leave out
		growth = 4
	}
	size *= growth
	if !memory.allow(size - g.reserved) {
		return true, nil
	}
	g.reserved = size
	return false, nil
}

// result returns the output for the groups from lo up to hi.
func (g *groups) result(lo, hi int) (*column.Batch, error) {
	cols := make([]*column.Vector, len(g.keys), len(g.keys)+len(g.states))
	if slices.ContainsFunc(g.output, func(at int) bool { return at < len(g.keys) }) {
		copy(cols, g.table.Keys(column.Sequence(lo, hi)))
	}
	for _, s := range g.states {
		v, err := s.Result(lo, hi)
		if err != nil {
			return nil, err
		}
		cols = append(cols, v)
	}
	return &column.Batch{Cols: pick.At(cols, g.output), Len: hi - lo}, nil
}

// rows returns an operator of all the groups. An accumulator serves one goroutine at a time, so results are
// made as parts are claimed.
func (g *groups) rows() operator {
	return serial(g.slicesOf(0, g.len(), g.result), func() error { return nil })
}

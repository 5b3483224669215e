package scan

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/invariants"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/simd"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/plain"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
)

// blockEntries is how many entries are decoded at once: few enough for their scratch to stay in the L1 cache.
const blockEntries = 2048

// maxEntries bounds the slots of one column in one batch, since a run of nulls takes almost no space in a file.
const maxEntries = 1 << 28

// errTooBig asks for the batch to be read again with fewer rows.
var errTooBig = errors.New("one row takes more than 2 GiB, or has more than 268 million elements")

// scratch is one worker's temporary memory.
type scratch struct {
	indices [blockEntries]uint32     // into a dictionary
	spans   [blockEntries]plain.Span // of strings in a page
	picks   [blockEntries + 1]int32  // the positions of the selected values among a block's values
	ranks   [blockEntries]uint16     // for each entry, the number of values before it
	levels  [blockEntries]uint8
	stage   [stageBytes / 8]uint64
	bytes   []byte // the selected values, before they are converted
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// poison spoils what the last user of a pooled scratch left in it, in a build that checks invariants.
func (s *scratch) poison() {
	invariants.Poison(mem.Bytes(s.indices[:]))
	invariants.Poison(mem.Bytes(s.spans[:]))
	invariants.Poison(mem.Bytes(s.picks[:]))
	invariants.Poison(mem.Bytes(s.ranks[:]))
	invariants.Poison(s.levels[:])
	invariants.Poison(mem.Bytes(s.stage[:]))
	invariants.Poison(s.bytes[:cap(s.bytes)])
}

// selection says which positions of a run of rows or values are wanted. The zero value wants none.
type selection struct {
	at   []int32 // ascending; position i of the run is listed as base+i
	base int32
	all  bool // every position is wanted, whatever at holds
}

var everything = selection{all: true}

// count returns how many positions of a run of n are wanted.
func (s selection) count(n int) int {
	if s.all {
		return n
	}
	return len(s.at)
}

// cut returns the part that lies in the first n positions, and moves on past them.
func (s *selection) cut(n int) selection {
	if s.all {
		return *s
	}
	k, _ := slices.BinarySearch(s.at[:min(n, len(s.at))], s.base+int32(n))
	part := selection{at: s.at[:k], base: s.base, all: k == n}
	s.at = s.at[k:]
	s.base += int32(n)
	return part
}

// read decodes the selected ones of n rows from first on, into c.data and the batch's levels.
func (c *leaf) read(s *scratch, first int64, n int, sel selection, limit int) error {
	c.entries, c.present = 0, 0
	c.limit = limit
	out := s.filler(c.uncached)
	err := c.memory.build(c.shapeBytes(sel.count(n), sel.all))
	if err != nil {
		return err
	}
	switch {
	case c.Rep == 0 && c.Def == 1 && sel.all:
		c.values.begin(out, n, limit)
		err = c.readOptional(s, first, n)
	case c.Rep == 0:
		c.values.begin(out, sel.count(n), limit)
		err = c.readFlat(s, first, n, sel)
	default:
		c.values.begin(out, c.expectedValues(sel.count(n)), limit)
		err = c.skipLists(s, first)
		if err == nil {
			err = c.readLists(s, n, sel)
		}
	}
	if err != nil {
		return err
	}
	sh, err := c.shape(c.field)
	if err != nil {
		return err
	}
	c.data, c.suspect, err = c.values.finish(sh)
	return err
}

// shapeBytes returns about what a batch of so many rows takes besides its values, and besides the entries of lists.
func (c *leaf) shapeBytes(rows int, all bool) int {
	const arrayOverhead = 512
	size := arrayOverhead + (c.Def+1)*(rows/8) // the validity of the leaf, and of the structs around it
	switch {
	case c.Rep > 0:
		size += entryBytes * rows
	case c.Def > 1 || c.Def == 1 && !all:
		size += 2 * rows // levels, in a buffer that doubles
	}
	return size
}

// readFlat reads a leaf that no list encloses, whose entries are its rows.
func (c *leaf) readFlat(s *scratch, first int64, n int, sel selection) error {
	for end := first + int64(n); first < end && (sel.all || len(sel.at) > 0); {
		if !sel.all {
			gap := sel.at[0] - sel.base
			first += int64(gap)
			sel.base = sel.at[0]
		}
		if err := c.seek(s, first); err != nil {
			return err
		}
		k := min(c.left, blockEntries, int(end-first))
		if err := c.consume(s, k, sel.cut(k)); err != nil {
			return err
		}
		first += int64(k)
	}
	return nil
}

// readOptional is readFlat for all n rows of the commonest leaf, whose levels are the bits of its validity.
func (c *leaf) readOptional(s *scratch, first int64, n int) error {
	for c.entries < n {
		if err := c.seek(s, first+int64(c.entries)); err != nil {
			return err
		}
		k := min(c.left, blockEntries, n-c.entries)
		present, err := c.readValidity(k, n)
		if err != nil {
			return err
		}
		c.left -= k
		c.row += int64(k)
		c.entries += k
		c.present += present
		if err := c.values.read(s, present, everything); err != nil {
			return err
		}
	}
	return nil
}

// readValidity decodes the next n levels of a batch of so many rows, and returns how many stand for a value.
func (c *leaf) readValidity(n, rows int) (present int, err error) {
	if c.valid == nil {
		if c.defRuns.SkipEqual(1, n) {
			return n, nil
		}
		c.valid = newBitmap(rows + 64)[:(rows+7)/8] // the decoder stores whole words
		setFirst(c.valid, c.entries)
	}
	return c.defRuns.ReadBits(c.valid[:cap(c.valid)], c.entries, n)
}

// seek makes a row the next one of a loaded page.
func (c *leaf) seek(s *scratch, row int64) error {
	c.target = row
	c.jump()
	if row >= c.row+int64(c.left) {
		c.row += int64(c.left)
		c.left = 0
		if ok, err := c.nextPage(); !ok || err != nil {
			return cmp.Or(err, errFewRows)
		}
	}
	for c.row < row {
		if err := c.consume(s, int(min(row-c.row, blockEntries)), selection{}); err != nil {
			return err
		}
	}
	return nil
}

// consume decodes n rows of the current page of a flat leaf.
func (c *leaf) consume(s *scratch, n int, sel selection) error {
	c.left -= n
	c.row += int64(n)
	before := c.entries
	kept := sel.count(n)
	c.entries += kept
	noNulls := c.Def == 0 || c.defRuns.SkipEqual(uint32(c.Def), n)
	if noNulls {
		if c.defs != nil {
			fillLevels(pool.Extend(&c.defs, kept), c.Def)
		}
		return c.values.read(s, n, sel)
	}
	if c.defs == nil && kept > 0 { // the earlier entries of the batch had no nulls
		c.defs = pool.Get[uint8](max(before, kept))[:before]
		fillLevels(c.defs, c.Def)
	}
	out := pool.Extend(&c.defs, kept)
	defs := s.levels[:n]
	if sel.all {
		defs = out
	}
	if err := readLevels(&c.defRuns, defs, c.Def); err != nil {
		return err
	}
	if sel.all || kept == 0 {
		return c.values.read(s, simd.CountAtLeast(defs, c.Def), sel)
	}
	// Nulls store no value, so the selection of rows must become a selection of values.
	var present, picked int
	top := uint8(c.Def)
	for i, def := range defs {
		s.ranks[i] = uint16(present)
		present += one(def == top)
	}
	for i, at := range sel.at {
		def := defs[at-sel.base]
		rank := s.ranks[at-sel.base]
		out[i] = def
		s.picks[picked] = int32(rank)
		picked += one(def == top)
	}
	return c.values.read(s, present, selection{at: s.picks[:picked]})
}

package scan

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/invariants"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/plain"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
)

// block is how many entries are decoded at once: few enough for their scratch to stay in the first cache.
const block = 2048

// maxEntries bounds the slots of one column in one batch, since a run of nulls takes no room in a file.
const maxEntries = 1 << 28

// errTooBig asks for the batch to be read again with fewer rows.
var errTooBig = errors.New("one row takes more than 2 GiB, or has more than 268 million elements")

// scratch is one worker's temporary memory.
type scratch struct {
	indices [block]uint32
	spans   [block]plain.Span
	picks   [block + 1]int32
	ranks   [block]uint16
	levels  [block]uint8
	bytes   []byte
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// poison spoils what the last user of a pooled scratch left in it, in a build that checks invariants.
func (s *scratch) poison() {
	invariants.Poison(mem.Bytes(s.indices[:]))
	invariants.Poison(mem.Bytes(s.spans[:]))
	invariants.Poison(mem.Bytes(s.picks[:]))
	invariants.Poison(mem.Bytes(s.ranks[:]))
	invariants.Poison(s.levels[:])
	invariants.Poison(s.bytes[:cap(s.bytes)])
}

// selection lists the wanted positions of a run, each plus base, in ascending order.
type selection struct {
	at   []int32
	base int32
	all  bool
}

var everything = selection{all: true}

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
	s.at, s.base = s.at[k:], s.base+int32(n)
	return part
}

// read decodes the selected ones of n rows from first on, into c.data and the batch's levels.
func (c *leaf) read(s *scratch, first int64, n int, sel selection, limit int) error {
	c.entries, c.limit = 0, limit
	var err error
	if c.Rep == 0 {
		c.values.begin(sel.count(n), limit)
		err = c.readFlat(s, first, n, sel)
	} else {
		perRow := float64(c.chunk.Values) / float64(c.rows)
		credible := max(1<<20, min(c.chunk.Pages.Length, c.src.Size)/4) // the count of values is only a claim
		c.values.begin(int(min(1.1*perRow*float64(sel.count(n)), float64(credible))), limit)
		if err = c.skipLists(s, first); err == nil {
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

// readFlat reads a leaf that no list encloses, whose entries are its rows.
func (c *leaf) readFlat(s *scratch, first int64, n int, sel selection) error {
	for end := first + int64(n); first < end && (sel.all || len(sel.at) > 0); {
		if !sel.all {
			gap := sel.at[0] - sel.base
			first, sel.base = first+int64(gap), sel.at[0]
		}
		if err := c.seek(s, first); err != nil {
			return err
		}
		k := min(c.left, block, int(end-first))
		if err := c.consume(s, k, sel.cut(k)); err != nil {
			return err
		}
		first += int64(k)
	}
	return nil
}

// seek makes a row the next one of a loaded page.
func (c *leaf) seek(s *scratch, row int64) error {
	c.target = row
	c.jump()
	if row >= c.row+int64(c.left) {
		c.row, c.left = c.row+int64(c.left), 0
		if ok, err := c.nextPage(); !ok || err != nil {
			return cmp.Or(err, errFewRows)
		}
	}
	for c.row < row {
		if err := c.consume(s, int(min(row-c.row, block)), selection{}); err != nil {
			return err
		}
	}
	return nil
}

// consume decodes n rows of the current page of a flat leaf.
func (c *leaf) consume(s *scratch, n int, sel selection) error {
	c.left, c.row = c.left-n, c.row+int64(n)
	before, kept := c.entries, sel.count(n)
	c.entries += kept
	if c.Def == 0 || c.defRuns.SkipEqual(uint32(c.Def), n) {
		if c.defs != nil {
			fillLevels(pool.Extend(&c.defs, kept), c.Def)
		}
		return c.values.read(s, n, sel)
	}
	if c.defs == nil && kept > 0 {
		c.defs = pool.Get[uint8](max(before, 4*block))[:before]
		fillLevels(c.defs, c.Def)
	}
	out, defs := pool.Extend(&c.defs, kept), s.levels[:n]
	if sel.all {
		defs = out
	}
	if err := readLevels(&c.defRuns, defs, c.Def); err != nil {
		return err
	}
	if sel.all || kept == 0 {
		return c.values.read(s, countAtLeast(defs, c.Def), sel)
	}
	// A row's value is as far into the page's values as there are values before it.
	present, picked, top := 0, 0, uint8(c.Def)
	for i, def := range defs {
		s.ranks[i] = uint16(present)
		present += one(def == top)
	}
	for i, at := range sel.at {
		def := defs[at-sel.base]
		out[i], s.picks[picked] = def, int32(s.ranks[at-sel.base])
		picked += one(def == top)
	}
	return c.values.read(s, present, selection{at: s.picks[:picked]})
}

func (c *leaf) skipLists(s *scratch, row int64) error {
	c.target = row
	c.jump()
	for c.row < row {
		if err := c.readLists(s, int(min(row-c.row, 1<<30)), selection{}); err != nil {
			return err
		}
	}
	return nil
}

// readLists decodes n rows of a leaf inside lists. A row ends where the next begins, which may be in a later page.
func (c *leaf) readLists(s *scratch, n int, sel selection) error {
	begun, keep := 0, false
	for {
		if len(c.nextReps) == 0 {
			if c.left == 0 && begun == n && c.locations != nil { // with an offset index, pages hold whole rows
				break
			}
			if ok, err := c.lookAhead(); err != nil {
				return err
			} else if !ok {
				break
			}
		}
		if begun == 0 && c.nextReps[0] != 0 {
			return errLevels
		}
		k, rows := takeRows(c.nextReps, n-begun)
		reps, defs := c.nextReps[:k], c.nextDefs[:k]
		c.nextReps, c.nextDefs, begun = c.nextReps[k:], c.nextDefs[k:], begun+rows
		picks := selection{all: sel.all}
		if sel.all {
			copy(pool.Extend(&c.reps, k), reps)
			copy(pool.Extend(&c.defs, k), defs)
		} else if part := sel.cut(rows); keep || len(part.at) > 0 {
			picks.at, keep = c.keepEntries(s, reps, defs, part, keep)
		}
		if c.entries = len(c.defs); c.entries > min(c.limit/4, maxEntries) {
			return errTooBig
		}
		if err := c.values.read(s, countAtLeast(defs, c.Def), picks); err != nil {
			return err
		}
		if len(c.nextReps) > 0 {
			break
		}
	}
	switch c.row += int64(n); {
	case begun < n:
		return errFewRows
	case c.row == c.rows && len(c.nextReps) > 0:
		return errManyRows
	}
	return nil
}

// lookAhead decodes the next block of levels.
func (c *leaf) lookAhead() (bool, error) {
	if c.left == 0 {
		if ok, err := c.nextPage(); !ok || err != nil {
			return false, err
		}
	}
	n := min(c.left, block)
	levels := pool.Resize(&c.lookahead, 2*n)
	c.left, c.nextReps, c.nextDefs = c.left-n, levels[:n], levels[n:]
	return true, cmp.Or(readLevels(&c.repRuns, c.nextReps, c.Rep), readLevels(&c.defRuns, c.nextDefs, c.Def))
}

// takeRows returns how many entries come before more than limit rows begin, and how many rows begin in them.
func takeRows(reps []uint8, limit int) (entries, rows int) {
	if rows = len(reps) - countAtLeast(reps, 1); rows <= limit {
		return len(reps), rows
	}
	for rows = 0; rows <= limit; entries++ {
		rows += one(reps[entries] == 0)
	}
	return entries - 1, limit
}

// keepEntries adds the levels of the selected rows to the batch, and returns the positions of their values.
// keep says whether the row that is under way is selected.
func (c *leaf) keepEntries(s *scratch, reps, defs []uint8, rows selection, keep bool) ([]int32, bool) {
	wanted := s.indices[:]
	clear(wanted[:len(reps)])
	for _, at := range rows.at {
		wanted[at-rows.base] = 1
	}
	before := len(c.defs)
	outReps, outDefs := pool.Extend(&c.reps, len(reps)), pool.Extend(&c.defs, len(defs))
	row, kept, value, picked, keeping := 0, 0, 0, 0, one(keep)
	for i, rep := range reps {
		if rep == 0 {
			keeping = int(wanted[row])
			row++
		}
		present := one(int(defs[i]) == c.Def)
		outReps[kept], outDefs[kept], s.picks[picked] = rep, defs[i], int32(value)
		kept, picked, value = kept+keeping, picked+keeping&present, value+present
	}
	c.reps, c.defs = c.reps[:before+kept], c.defs[:before+kept]
	return s.picks[:picked], keeping == 1
}

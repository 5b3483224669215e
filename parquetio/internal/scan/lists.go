package scan

import (
	"cmp"

	"github.com/ursusbridge/ursusbridge/internal/base/simd"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
)

// maxSkippedRows keeps the rows of one step within an int32.
const maxSkippedRows = 1 << 30

// expectedValues estimates the values in so many rows of a leaf inside lists, to size the batch's buffers.
// A damaged footer can claim any count of values, so a large estimate must be backed by the size of the chunk.
func (c *leaf) expectedValues(rows int) int {
	const (
		margin         = 1.1
		alwaysCredible = 1 << 20
	)
	perRow := float64(c.chunk.Values) / float64(c.rows)
	credible := max(alwaysCredible, min(c.chunk.Pages.Length, c.src.Size)/entryBytes)
	return int(min(margin*perRow*float64(rows), float64(credible)))
}

// skipLists makes a row the next one of a leaf inside lists.
func (c *leaf) skipLists(s *scratch, row int64) error {
	c.target = row
	c.jump()
	for c.row < row {
		if err := c.readLists(s, int(min(row-c.row, maxSkippedRows)), selection{}); err != nil {
			return err
		}
	}
	return nil
}

// readLists decodes n rows of a leaf inside lists. A row ends where the next begins, which may be in a later page.
func (c *leaf) readLists(s *scratch, n int, sel selection) error {
	begun := 0    // the rows whose first entry has been read
	keep := false // whether the row under way is selected
	for {
		if len(c.nextReps) == 0 {
			if c.left == 0 && begun == n && c.locations != nil { // with an offset index, pages hold whole rows
				break
			}
			startsPage := c.left == 0
			ok, err := c.lookAhead()
			if err != nil {
				return err
			}
			if !ok {
				break
			}
			if startsPage && c.nextReps[0] == 0 {
				c.mark = c.pageStart
				c.mark.row = c.row + int64(begun)
			}
		}
		if begun == 0 && c.nextReps[0] != 0 {
			return errLevels
		}
		k, rows := takeRows(c.nextReps, n-begun)
		reps, defs := c.nextReps[:k], c.nextDefs[:k]
		c.nextReps, c.nextDefs = c.nextReps[k:], c.nextDefs[k:]
		begun += rows
		picks := selection{all: sel.all}
		if sel.all {
			copy(pool.Extend(&c.reps, k), reps)
			copy(pool.Extend(&c.defs, k), defs)
		} else if part := sel.cut(rows); keep || len(part.at) > 0 {
			picks.at, keep = c.keepEntries(s, reps, defs, part, keep)
		}
		// The levels have grown by a block at most, and this also covers the next time that they double.
		if err := c.memory.build((len(c.defs) - c.entries) * c.listEntryBytes()); err != nil {
			return err
		}
		c.entries = len(c.defs)
		if c.entries > min(c.limit/entryBytes, maxEntries) {
			return errTooBig
		}
		present := simd.CountAtLeast(defs, c.Def)
		c.present += picks.count(present)
		if err := c.values.read(s, present, picks); err != nil {
			return err
		}
		if len(c.nextReps) > 0 {
			break
		}
	}
	c.row += int64(n)
	switch {
	case begun < n:
		return errFewRows
	case c.row == c.rows && len(c.nextReps) > 0:
		return errManyRows
	}
	return nil
}

// listEntryBytes returns the most that an entry takes besides its value.
func (c *leaf) listEntryBytes() int {
	const (
		levels = 2 * 2 // of both kinds, in buffers that double
		slots  = 5     // a level and an offset, while the lists are assembled
	)
	return levels + slots + entryBytes*(c.Rep-1)
}

// lookAhead decodes the next block of levels. It returns false at the end of the chunk.
func (c *leaf) lookAhead() (bool, error) {
	if c.left == 0 {
		if ok, err := c.nextPage(); !ok || err != nil {
			return false, err
		}
	}
	n := min(c.left, blockEntries)
	levels := pool.Resize(&c.lookahead, 2*n)
	c.left -= n
	c.nextReps, c.nextDefs = levels[:n], levels[n:]
	return true, cmp.Or(readLevels(&c.repRuns, c.nextReps, c.Rep), readLevels(&c.defRuns, c.nextDefs, c.Def))
}

// takeRows takes entries up to the end of reps, or until one more than limit rows would begin.
// It returns how many it took, and how many rows begin in them. A row begins at repetition level 0.
func takeRows(reps []uint8, limit int) (entries, rows int) {
	rows = len(reps) - simd.CountAtLeast(reps, 1)
	if rows <= limit {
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
	var row, kept, value, picked int
	keeping := one(keep)
	// Every entry is written, and the counts advance only past those that are kept. That saves a branch.
	for i, rep := range reps {
		if rep == 0 {
			keeping = int(wanted[row])
			row++
		}
		def := defs[i]
		present := one(int(def) == c.Def)
		outReps[kept], outDefs[kept] = rep, def
		s.picks[picked] = int32(value)
		kept += keeping
		picked += keeping & present
		value += present
	}
	c.reps, c.defs = c.reps[:before+kept], c.defs[:before+kept]
	return s.picks[:picked], keeping == 1
}

package exec

import (
	"slices"
	"sort"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

const (
	// maxMergeWidth is the most runs that are merged at once.
	maxMergeWidth = 32
	// blocksInMerge is how many blocks of each run a merge holds: up to two loaded, and those of a part with their copy.
	blocksInMerge = 4
)

// mergeRuns merges the runs into longer ones, until few enough are left to be merged into the result.
func (s *sorter) mergeRuns() (operator, error) {
	runs := s.runs
	s.runs = nil
	blockBytes := largestLoadedBlock(runs)
	fitting := s.workerMemory() / max(blocksInMerge*blockBytes, 1)
	width := int(min(max(fitting, 2), maxMergeWidth))
	s.expectBatch(int64(min(width, len(runs))) * blockBytes)
	for len(runs) > width {
		var err error
		runs, err = s.mergePass(runs, width)
		if err != nil {
			return nil, err
		}
	}
	return s.merge(s.task, runs, s.width), nil
}

// largestLoadedBlock returns the most memory that loading a spilled block takes.
func largestLoadedBlock(runs [][]block) (size int64) {
	for _, run := range runs {
		var width rowWidth
		for _, t := range run[0].types {
			width.add(t, 1)
		}
		for _, b := range run {
			size = max(size, int64(b.size)+width.vectors*vectorBytes)
		}
	}
	return size
}

// mergePass merges neighbouring runs, width at a time, and stops early once no more than width are left.
func (s *sorter) mergePass(runs [][]block, width int) ([][]block, error) {
	var longer [][]block
	for len(runs) > 1 && len(longer)+len(runs) > width {
		excess := len(longer) + len(runs) - width
		n := min(width, excess+1, len(runs))
		run, err := s.mergeToDisk(runs[:n])
		if err != nil {
			return nil, err
		}
		longer = append(longer, run)
		runs = runs[n:]
	}
	return append(longer, runs...), nil
}

func (s *sorter) mergeToDisk(runs [][]block) (run []block, err error) {
	step := 1
	for _, r := range runs {
		step = max(step, r[0].rows)
	}
	err = s.inOrder(func(t *task) operator { return s.merge(t, runs, -1) }, unmapped, func(b *column.Batch) error {
		for lo := 0; lo < b.Len; lo += step {
			kept, err := s.keep(b.Slice(lo, min(lo+step, b.Len)), onDisk)
			if err != nil {
				return err
			}
			run = append(run, kept)
		}
		return nil
	})
	return run, err
}

// merge gives the first width columns of the runs in order, or all for -1. Each part is a slice of every run,
// up to one cut in the order, and the worker that reads it sorts it. So the merge is parallel, in cache, and
// compares no rows one by one.
func (s *sorter) merge(t *task, runs [][]block, width int) operator {
	cursors := each(runs, func(run []block) *runCursor { return &runCursor{blocks: run, step: run[0].rows} })
	left := s.limit
	return &funcOperator{close: func() error { return nil }, next: func() (part, error) {
		defer t.stats.since(t.stats.now())
		for _, c := range cursors {
			if err := c.fill(t); err != nil {
				return nil, err
			}
		}
		cursors = slices.DeleteFunc(cursors, func(c *runCursor) bool { return c.rows == 0 })
		if len(cursors) == 0 || left == 0 {
			return nil, nil
		}
		pieces, rows := s.cut(cursors)
		if left > 0 {
			rows = int(min(int64(rows), left))
			left -= int64(rows)
		}
		return lazily(func() (puller, error) {
			defer t.stats.since(t.stats.now())
			all := column.ConcatBatches(pieces)
			order, err := t.order(all, s.keys, 1)
			pieces = nil
			if width >= 0 {
				all = &column.Batch{Cols: all.Cols[:width]}
			}
			return t.slicesOf(0, rows, func(lo, hi int) (*column.Batch, error) { return all.Take(order[lo:hi]), nil }), err
		}), nil
	}}
}

// runCursor holds at least step rows from the front of a run, unless fewer are left.
type runCursor struct {
	blocks     []block
	loaded     []*column.Batch
	rows, step int
}

func (c *runCursor) fill(t *task) error {
	for c.rows < c.step && len(c.blocks) > 0 {
		b, err := t.load(c.blocks[0])
		if err != nil {
			return err
		}
		c.blocks[0] = block{}
		c.blocks = c.blocks[1:]
		c.loaded = append(c.loaded, b)
		c.rows += b.Len
	}
	return nil
}

// cut takes from each run the rows up to the earliest of the runs' last loaded rows. Among equal rows,
// those of earlier runs come first.
func (s *sorter) cut(cursors []*runCursor) (pieces []*column.Batch, rows int) {
	var bound *column.Batch
	owner := 0
	for i, c := range cursors {
		b := c.loaded[len(c.loaded)-1]
		if bound == nil || s.comparer(b, bound)(b.Len-1, bound.Len-1) < 0 {
			bound, owner = b, i
		}
	}
	for i, c := range cursors {
		for len(c.loaded) > 0 {
			b := c.loaded[0]
			compare := s.comparer(b, bound)
			n := sort.Search(b.Len, func(row int) bool {
				order := compare(row, bound.Len-1)
				return order > 0 || order == 0 && i > owner
			})
			if n > 0 {
				pieces = append(pieces, b.Slice(0, n))
				rows += n
				c.rows -= n
			}
			if n < b.Len {
				c.loaded[0] = b.Slice(n, b.Len)
				break
			}
			c.loaded = c.loaded[1:]
		}
	}
	return pieces, rows
}

// comparer orders the rows of a against those of b.
func (s *sorter) comparer(a, b *column.Batch) func(i, j int) int {
	compares := each(s.keys, func(k sortKey) func(i, j int) int { return k.comparer(a.Cols[k.at], b.Cols[k.at]) })
	return func(i, j int) int {
		for _, compare := range compares {
			if order := compare(i, j); order != 0 {
				return order
			}
		}
		return 0
	}
}

func (k sortKey) comparer(a, b *column.Vector) func(i, j int) int {
	compare := kernel.Comparer(a, b)
	return func(i, j int) int {
		reversed := k.desc
		if a.IsNull(i) || b.IsNull(j) {
			reversed = k.nullsFirst
		}
		if reversed {
			return -compare(i, j)
		}
		return compare(i, j)
	}
}

package exec

import (
	"math"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// orJoin speeds up a join whose condition has an OR, such as a.x = b.x OR a.y = b.y. The whole condition is still
// tested on the candidates, so it only ever saves work.
//
//  1. Take the condition apart into branches, each with keys and bounds of its own (join_branch.go).
//  2. Let the base algorithm list the right rows of each key. If the lists are short, do no more than it does.
//  3. Index the right rows once for each branch, as a hash or a range join would.
//  4. The candidates of a left row are those of each branch in turn, less those that an earlier branch has given.
//
// A branch's key may fail to compute for a row that the condition would never bring to it. Then the base algorithm
// serves: for one batch if that is a left row, and else throughout.
type orJoin struct {
	*joinTable
	base    joinAlgorithm
	indexes []*branchIndex // nil if the base algorithm does all
}

// branchIndex is a view of the table, with the keys and bounds of one branch. The values of the branch's own keys
// follow the columns of each input.
type branchIndex struct {
	rangeJoin
	leftKeys []expr.Expr
	ids      []int32 // by right row: its key's number, or -1 if no left row can find it here
}

func (o *orJoin) name() string {
	if len(o.right.keys) == 0 {
		return "the join under OR"
	}
	return o.base.name()
}

func (o *orJoin) build() error {
	if err := o.base.build(); err != nil {
		return err
	}
	if o.unique || !o.worthSearching() {
		return nil
	}
	var indexes []*branchIndex
	for _, b := range o.branches {
		index, err := o.indexBranch(b)
		if index == nil {
			return err
		}
		indexes = append(indexes, index)
	}
	o.indexes = indexes
	if o.retires() {
		o.onMatch = o.retireEverywhere(o.onMatch)
	}
	return nil
}

// indexBranch returns nil if the branch's keys cannot be computed, or kept.
func (o *orJoin) indexBranch(b branch) (*branchIndex, error) {
	view := &join{task: o.task, Join: o.Join, left: o.left, right: o.right, bounds: b.bounds, kept: o.kept}
	view.left.keys = slices.Clone(o.left.keys)
	view.right.keys = slices.Clone(o.right.keys)
	view.nullsEqual = slices.Clone(o.nullsEqual)
	rows := &column.Batch{Cols: slices.Clone(o.rows.Cols), Len: o.rows.Len}
	for i, key := range b.keys {
		values := o.rightValues(key.Right)
		if values == nil {
			return nil, nil
		}
		view.left.keys = append(view.left.keys, len(o.left.exprs)+i)
		view.right.keys = append(view.right.keys, len(rows.Cols))
		view.nullsEqual = append(view.nullsEqual, key.NullsEqual)
		rows.Cols = append(rows.Cols, values)
	}
	index := &branchIndex{leftKeys: each(b.keys, func(k plan.JoinKey) expr.Expr { return k.Left })}
	index.joinTable = &joinTable{join: view, rows: rows, matched: o.matched}
	ids := index.indexKeys()
	index.byKey = kernel.NewBuckets(ids, index.keys.n, o.poll)
	if err := index.buildAxes(); err != nil {
		return nil, err
	}
	index.ids = index.keyNumbers(nil)
	return index, nil
}

// rightValues returns a key's value for each right row, or nil.
func (o *orJoin) rightValues(key expr.Expr) *column.Vector {
	if col, ok := key.(*expr.Col); ok {
		return o.rows.Cols[o.right.add(col)]
	}
	values := o.evaluate([]expr.Expr{key})
	if values == nil {
		return nil
	}
	// Values of a fixed width are part of what has been reserved for the index.
	if expr.MayGrow(key) && o.memory.require(values[0].Size()) != nil {
		return nil
	}
	return values[0]
}

// retireEverywhere extends the base algorithm's onMatch, which may be nil, to the branches.
func (o *orJoin) retireEverywhere(base func(row int32)) func(row int32) {
	return func(row int32) {
		if base != nil {
			base(row)
		}
		for _, index := range o.indexes {
			if index.ids[row] >= 0 {
				index.retire(row)
			}
		}
	}
}

func (o *orJoin) newMatcher(p *probe) matcher {
	base := o.base.newMatcher(p)
	if o.indexes == nil {
		return base
	}
	baseWalk := p.walk
	s := &orSearch{probe: p, searches: each(o.indexes, (*branchIndex).newBranchSearch)}
	return func() error {
		for _, search := range s.searches {
			if !search.start(p.batch) {
				p.walk = baseWalk
				return base()
			}
		}
		p.walk = s.walkBranches
		s.waitOnBranches()
		return nil
	}
}

// orSearch is one worker's use of all the branches.
type orSearch struct {
	*probe
	searches []*branchSearch
	steps    int
}

// waitOnBranches leaves each left row unmatched. Its candidates are counted from the branch at hand to no end, since
// their number is not known.
func (s *orSearch) waitOnBranches() {
	fill(s.match, -1)
	for row := range int32(s.batch.Len) {
		first := slices.IndexFunc(s.searches, func(b *branchSearch) bool { return b.hasMore(row) })
		if first >= 0 {
			s.waiting = append(s.waiting, candidates{row, int32(first), math.MaxInt32})
		}
	}
}

// walkBranches moves a row's next candidates to out, and returns how many they are.
func (s *orSearch) walkBranches(c *candidates, out []int32) (n int) {
	for n < len(out) && int(c.from) < len(s.searches) {
		branch, earlier := s.searches[c.from], s.searches[:c.from]
		found := branch.next(c.row, out[n:])
		for _, row := range found {
			s.steps++
			s.pollAt(s.steps)
			if !slices.ContainsFunc(earlier, func(b *branchSearch) bool { return b.finds(c.row, row) }) {
				out[n] = row
				n++
			}
		}
		if !branch.hasMore(c.row) {
			c.from++
		}
	}
	if int(c.from) == len(s.searches) {
		c.from = c.to
	}
	return n
}

// branchSearch is one worker's use of one branch.
type branchSearch struct {
	index  *branchIndex
	inputs []int // of keys, in a left batch
	keys   *expr.Program
	find   keyFinder
	ranges *search      // nil if the index has no axes
	lookup probe        // it finds the rows of each key, and tests none
	rest   []candidates // by left row
}

func (x *branchIndex) newBranchSearch() *branchSearch {
	cols := expr.Columns(x.leftKeys...)
	s := &branchSearch{
		index:  x,
		inputs: each(cols, x.left.addColumn),
		keys:   expr.Compile(cols, x.leftKeys...).Under(x.ctx),
		find:   x.keys.finder(),
		lookup: probe{joinTable: x.joinTable},
	}
	if x.axes != nil {
		s.ranges = x.newSearch()
	}
	return s
}

// start finds the candidates of a left batch. It reports whether it could compute the keys.
func (s *branchSearch) start(b *column.Batch) bool {
	keys, err := s.keys.Eval(pickColumns(b, s.inputs))
	if err != nil {
		return false
	}
	p := &s.lookup
	p.batch = &column.Batch{Cols: slices.Concat(b.Cols, keys), Len: b.Len}
	p.waiting = p.waiting[:0]
	p.lookUp(s.find, p.left.keys)
	p.waitOnKeys()
	if s.ranges != nil && len(p.waiting) > 0 {
		p.waiting = s.ranges.narrow(b, p.waiting)
	}
	s.rest = sized(s.rest, b.Len)
	clear(s.rest)
	for _, c := range p.waiting {
		s.rest[c.row] = c
	}
	return true
}

func (s *branchSearch) hasMore(left int32) bool { return s.rest[left].from < s.rest[left].to }

// next moves a left row's next candidates to the start of out, and returns them.
func (s *branchSearch) next(left int32, out []int32) []int32 {
	c := &s.rest[left]
	if s.ranges != nil && c.from < c.to {
		return out[:s.ranges.walk(c, out, math.MaxInt)]
	}
	n := copy(out, s.index.byKey.Rows[c.from:c.to])
	c.from += int32(n)
	return out[:n]
}

// finds reports whether a right row is among the candidates of a left row.
func (s *branchSearch) finds(left, right int32) bool {
	id := s.index.ids[right]
	if id < 0 || id != s.lookup.ids[left] {
		return false
	}
	if s.ranges == nil {
		return true
	}
	for k, p := range s.ranges.spansOf(left) {
		if at := s.index.axes[k].places[right]; at < p.lo || at >= p.hi {
			return false
		}
	}
	return true
}

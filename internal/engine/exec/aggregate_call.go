package exec

import (
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// aggregateCall is a plan.AggregateCall over columns of the batch. DISTINCT and ORDER BY are accumulators
// wrapped around the function's own.
type aggregateCall struct {
	new    func() function.Accumulator
	args   []int // then the keys of ORDER BY
	filter int   // or -1
}

func (t *task) bindCall(c plan.AggregateCall, in *computed) aggregateCall {
	call := aggregateCall{new: c.Fn.New, args: each(c.Args, in.add), filter: -1}
	if c.Filter != nil {
		call.filter = in.add(c.Filter)
	}
	if c.Distinct && len(c.Args) > 0 {
		types := append([]*column.Type{column.Of(column.Int32)}, each(c.Args, expr.Expr.Type)...)
		call.new = func() function.Accumulator {
			return &distinctState{Accumulator: c.Fn.New(), seen: kernel.NewKeyTable(types, t.poll), poll: t.poll}
		}
	}
	if c.Fn.Ordered && len(c.Order) > 0 {
		var keys []sortKey
		for _, o := range c.Order {
			keys = append(keys, sortKey{at: len(call.args), desc: o.Desc, nullsFirst: o.NullsFirst})
			call.args = append(call.args, in.add(o.Expr))
		}
		inner := call.new
		call.new = func() function.Accumulator {
			return &sortedState{task: t, inner: inner, args: len(c.Args), keys: keys}
		}
	}
	return call
}

// updater is the part of a function.Accumulator that takes rows.
type updater interface {
	Update(groups []int32, args []*column.Vector, rows int) error
}

// update adds row i of b to group ids[i], or every row to group 0 for nil ids.
func (c aggregateCall) update(state updater, ids []int32, b *column.Batch) error {
	args := pickColumns(b, c.args)
	if c.filter >= 0 && b.Cols[c.filter].Layout == column.Const {
		if filter := b.Cols[c.filter]; filter.IsNull(0) || !filter.Bool(0) {
			return nil
		}
	} else if c.filter >= 0 {
		rows := b.Cols[c.filter].TrueRows()
		args = args.Filter(rows)
		if len(rows) == 0 {
			return nil
		}
		if ids != nil {
			ids = gatherIDs(ids, rows)
		}
	}
	return state.Update(ids, args.Cols, args.Len)
}

// gatherIDs returns the elements of ids at the rows.
func gatherIDs(ids, rows []int32) []int32 {
	out := make([]int32, len(rows))
	for i, r := range rows {
		out[i] = ids[r]
	}
	return out
}

// orZeros spells out nil ids, which stand for group 0 in each of n rows.
func orZeros(ids []int32, n int) []int32 {
	if ids == nil {
		return make([]int32, n)
	}
	return ids
}

// spread lists the rows of the groups from, each with the element of into that matches its group.
func spread(b kernel.Buckets, from, into []int32) (members, targets []int32) {
	for i, id := range from {
		for _, m := range b.Of(int(id)) {
			members = append(members, m)
			targets = append(targets, into[i])
		}
	}
	return members, targets
}

// distinctState passes each group's values on just once.
type distinctState struct {
	function.Accumulator
	seen    *kernel.KeyTable // of the group, then the arguments
	owners  []int32          // the group of each key in seen
	groups  int
	ids     []int32
	poll    func()
	index   sync.Once
	byGroup kernel.Buckets // made by the first merge from this state, after which it gains no rows
}

func (s *distinctState) Grow(n int) {
	s.groups = max(s.groups, n)
	s.Accumulator.Grow(n)
}

func (s *distinctState) Size() int64 {
	return s.Accumulator.Size() + s.seen.Size() + 4*int64(cap(s.owners))
}

func (s *distinctState) Update(groups []int32, args []*column.Vector, rows int) error {
	groups = orZeros(groups, rows)[:rows]
	s.ids = sized(s.ids, rows)
	keys := append([]*column.Vector{column.New(column.Of(column.Int32), groups, nil)}, args...)
	fresh := s.seen.Insert(keys, s.ids, 0)
	if len(fresh) == 0 {
		return nil
	}
	groups = gatherIDs(groups, fresh)
	s.owners = append(s.owners, groups...)
	all := &column.Batch{Cols: args, Len: rows}
	return s.Accumulator.Update(groups, all.Filter(fresh).Cols, len(fresh))
}

func (s *distinctState) Merge(other function.Accumulator, from, into []int32) error {
	o := other.(*distinctState)
	o.index.Do(func() { o.byGroup = kernel.NewBuckets(o.owners, o.groups, func() {}) })
	members, targets := spread(o.byGroup, from, into)
	for lo := 0; lo < len(members); lo += column.BatchRows {
		s.poll()
		hi := min(lo+column.BatchRows, len(members))
		if err := s.Update(targets[lo:hi], o.seen.Keys(members[lo:hi])[1:], hi-lo); err != nil {
			return err
		}
	}
	return nil
}

// sortedState keeps rows until a result is wanted, and then passes each group's on in order.
type sortedState struct {
	*task
	inner  func() function.Accumulator
	args   int
	keys   []sortKey
	owners []int32 // the group of each row
	groups int
	size   int64

	indexing sync.Mutex
	batches  []*column.Batch
	byGroup  kernel.Buckets
}

func (s *sortedState) Grow(n int)  { s.groups = max(s.groups, n) }
func (s *sortedState) Size() int64 { return s.size }

func (s *sortedState) Update(groups []int32, args []*column.Vector, rows int) error {
	b := (&column.Batch{Cols: args, Len: rows}).Compact()
	s.batches = append(s.batches, b)
	s.owners = append(s.owners, orZeros(groups, rows)[:rows]...)
	s.size += heldBytes(b) + kernel.SortRowBytes*int64(rows)
	return nil
}

// rowsOf returns the rows of the groups from, or nil if they have none, and the element of into for each.
func (s *sortedState) rowsOf(from, into []int32) (*column.Batch, []int32) {
	s.indexing.Lock()
	defer s.indexing.Unlock()
	if len(s.batches) > 1 {
		s.batches = []*column.Batch{column.ConcatBatches(s.batches)}
	}
	if len(s.byGroup.Rows) != len(s.owners) || len(s.byGroup.Starts) != s.groups+1 {
		s.byGroup = kernel.NewBuckets(s.owners, s.groups, s.poll)
	}
	rows, targets := spread(s.byGroup, from, into)
	if len(rows) == 0 {
		return nil, nil
	}
	return s.batches[0].Take(rows), targets
}

func (s *sortedState) Merge(other function.Accumulator, from, into []int32) error {
	if b, targets := other.(*sortedState).rowsOf(from, into); b != nil {
		return s.Update(targets, b.Cols, b.Len)
	}
	return nil
}

func (s *sortedState) Result(lo, hi int) (*column.Vector, error) {
	state := s.inner()
	state.Grow(hi - lo)
	if b, targets := s.rowsOf(column.Sequence(lo, hi), column.Sequence(0, hi-lo)); b != nil {
		order, err := s.order(b, s.keys, 1)
		if err != nil {
			return nil, err
		}
		b.Cols = b.Cols[:s.args]
		for at := 0; at < len(order); at += column.BatchRows {
			s.poll()
			rows := order[at:min(at+column.BatchRows, len(order))]
			if err := state.Update(gatherIDs(targets, rows), b.Take(rows).Cols, len(rows)); err != nil {
				return nil, err
			}
		}
	}
	return state.Result(0, hi-lo)
}

package exec

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// joinBuffer collects the right input from the workers, and spills it all once it outgrows the memory.
type joinBuffer struct {
	*join
	memory   *account
	level    int
	maySpill bool

	mu      sync.Mutex
	batches []numberedBatch
	rows    int
	spilled *partitions
}

type numberedBatch struct {
	batch *column.Batch
	part  int
}

// maxTableRows keeps row numbers well within 32 bits.
const maxTableRows = 1 << 30

func (h *joinBuffer) add(b *column.Batch, part int) error {
	if h.In != nil {
		h.rightSeen.Store(true)
		if b.Cols[h.right.in].NullCount() > 0 {
			h.nullSeen.Store(true)
		}
	}
	excess, to, err := h.hold(numberedBatch{b.Compact(), part})
	for i := 0; err == nil && i < len(excess); i++ {
		err = to.add(h.task, excess[i].batch, h.right.spillBy, onDisk)
		excess[i].batch = nil
	}
	return err
}

func (j *join) indexBytes(rows int) int64 {
	return int64(rows) * int64(8+32*len(j.right.keys)+axisRowBytes*len(j.bounds.axes.List))
}

// hold keeps a batch, or returns those that the caller is to spill.
func (h *joinBuffer) hold(b numberedBatch) ([]numberedBatch, *partitions, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.batches, h.rows = append(h.batches, b), h.rows+b.batch.Len
	size := heldBytes(b.batch) + h.indexBytes(b.batch.Len)
	switch {
	case h.spilled != nil:
	case !h.maySpill:
		return nil, nil, h.memory.require(size)
	case h.rows < maxTableRows && h.memory.allow(size):
		return nil, nil, nil
	default:
		h.spilled = &partitions{partitioner: partitioner{level: h.level}}
		h.memory.close()
	}
	excess := h.batches
	h.batches = nil
	return excess, h.spilled, nil
}

// keyIndex numbers the distinct keys of some rows.
type keyIndex struct {
	dense *kernel.DenseSet // one of these is set, unless there are no keys
	table *kernel.KeyTable
	n     int
}

// index returns an index of the keys, and each row's number: -1 for a row that a null keeps from matching.
func (j *join) index(keys []*column.Vector, rows int) (x keyIndex, ids []int32) {
	if len(keys) == 0 {
		return keyIndex{n: 1}, make([]int32, rows)
	}
	if len(keys) == 1 {
		x.dense = j.denseSet(keys[0], 0)
	}
	if x.dense == nil {
		x.table = kernel.NewKeyTable(each(keys, func(v *column.Vector) *column.Type { return v.Type }), j.poll)
	}
	ids = mem.Raw[int32](rows)
	all := &column.Batch{Cols: keys, Len: rows}
	for lo := 0; lo < rows; lo += column.BatchRows {
		j.poll()
		hi := min(lo+column.BatchRows, rows)
		run := all.Slice(lo, hi).Cols
		if x.dense != nil {
			x.dense.Find(run[0], ids[lo:hi])
			x.n = x.dense.Len()
			continue
		}
		// The rest of the rows are expected to bring new keys at the rate so far.
		x.table.Insert(run, ids[lo:hi], (rows-hi)*x.n/max(lo, 1))
		x.n = x.table.Len()
		for k, v := range run {
			if v.Valid != nil && !j.nullsEqual[k] {
				for _, r := range v.Valid.Not(v.Len).Rows(v.Len) {
					ids[lo+int(r)] = -1
				}
			}
		}
	}
	return x, ids
}

// denseSet returns the values of key k as a set, if they are dense and no null among them can match.
func (j *join) denseSet(v *column.Vector, k int) *kernel.DenseSet {
	if j.nullsEqual[k] && v.NullCount() > 0 {
		return nil
	}
	return kernel.NewDenseSet(v, j.poll)
}

// finder returns a function, for one goroutine, that writes the number of each row's key, or -1.
func (x keyIndex) finder() func(keys []*column.Vector, ids []int32) {
	switch {
	case x.dense != nil:
		return func(keys []*column.Vector, ids []int32) { x.dense.Find(keys[0], ids) }
	case x.table != nil:
		return x.table.NewFinder().Find
	}
	return func(_ []*column.Vector, ids []int32) { clear(ids) }
}

// joinTable is the right input, indexed.
type joinTable struct {
	*join
	rows    *column.Batch
	keys    keyIndex
	first   []int32        // by key number plus one: a row with that key, or -1
	unique  bool           // no key has two rows
	buckets kernel.Buckets // the rows of each key, if they are needed
	matched []atomic.Uint32

	axes     []axis // nil unless the buckets are searched
	searched []bound

	// For a three-valued mark: the keys without In, and what In.Right holds for each.
	outer      keyIndex
	outerFacts []inFacts
}

type inFacts struct{ any, null bool }

// smallTable is the most rows whose strings become a dictionary, so that the rest of the query moves codes.
const smallTable = 1024

func (j *join) build(held *joinBuffer) (t *joinTable, err error) {
	t = &joinTable{join: j}
	if held.rows == 0 {
		t.rows = &column.Batch{Cols: each(j.right.exprs, func(e expr.Expr) *column.Vector { return column.Nulls(e.Type(), 0) })}
	} else {
		// In input order, the matches of a row come in the same order however many workers ran.
		slices.SortStableFunc(held.batches, func(a, b numberedBatch) int { return cmp.Compare(a.part, b.part) })
		batches := each(held.batches, func(b numberedBatch) *column.Batch { return b.batch })
		if t.rows, err = j.concat(batches, held.rows); err != nil {
			return nil, err
		}
		held.batches = nil
	}
	for i, v := range t.rows.Cols {
		if v.Type.IsBytes() && 0 < v.Len && v.Len <= smallTable {
			t.rows.Cols[i] = v.ToDict()
		}
	}
	var ids []int32
	t.keys, ids = j.index(pick(t.rows.Cols, j.right.keys), t.rows.Len)
	if j.AsOf != nil {
		return t, t.orderBuckets(ids)
	}
	t.findFirst(ids)
	if !t.unique && (j.Cond != nil || !j.is(plan.Semi, plan.Anti, plan.Mark)) {
		t.buckets = kernel.NewBuckets(ids, t.keys.n, j.poll)
	}
	if j.marksRight() {
		t.matched = make([]atomic.Uint32, t.rows.Len/32+1)
	}
	if !t.unique && (len(j.bounds.list) > 0 || j.retires() && j.Cond != nil) {
		return t, t.buildAxes(ids)
	}
	if j.hashedIn && len(j.Keys) > 0 {
		t.outer, ids = j.index(pick(t.rows.Cols, j.right.keys[:len(j.Keys)]), t.rows.Len)
		t.outerFacts = make([]inFacts, t.outer.n+1)
		for row, id := range ids {
			if id >= 0 {
				t.outerFacts[id+1] = inFacts{true, t.outerFacts[id+1].null || t.rows.Cols[j.right.in].IsNull(row)}
			}
		}
	}
	return t, nil
}

func (t *joinTable) findFirst(ids []int32) {
	first := mem.Raw[int32](t.keys.n + 1)
	for i := range first {
		first[i] = -1
	}
	keyed := 0
	for row, id := range slices.Backward(ids) {
		t.pollAt(row)
		first[id+1] = int32(row)
		keyed += int(column.Bit(id >= 0))
	}
	first[0] = -1
	for _, row := range first {
		keyed -= int(column.Bit(row >= 0))
	}
	t.first, t.unique = first, keyed == 0
}

// asOfKey orders the rows of a key so that, of those that a left row may match, the nearest comes first.
func (j *join) asOfKey() sortKey {
	return sortKey{at: j.right.asOf, desc: j.AsOf.Op == source.Gt || j.AsOf.Op == source.Ge}
}

func (t *joinTable) orderBuckets(ids []int32) error {
	order, err := t.order(t.rows, []sortKey{t.asOfKey()}, t.Threads)
	if err != nil {
		return err
	}
	t.bucketInOrder(ids, order[:len(order)-t.rows.Cols[t.right.asOf].NullCount()])
	return nil
}

// bucketInOrder fills the buckets with the rows that order lists.
func (t *joinTable) bucketInOrder(ids, order []int32) {
	keys := mem.Raw[int32](len(order))
	for i, row := range order {
		t.pollAt(i)
		keys[i] = ids[row]
	}
	t.buckets = kernel.NewBuckets(keys, t.keys.n, t.poll)
	for i, at := range t.buckets.Rows {
		t.pollAt(i)
		t.buckets.Rows[i] = order[at]
	}
}

// sparseSieveRows is the most keys whose Bloom filter stays in cache.
const sparseSieveRows = 1 << 20

// sieves returns filters for the scans below the left input.
func (t *joinTable) sieves() (sieves []sieve) {
	if !t.needsMatch() {
		return nil
	}
	for k, key := range t.Keys {
		col, ok := key.Left.(*expr.Col)
		if !ok {
			continue
		}
		values, dense := t.rows.Cols[t.right.keys[k]], t.keys.dense
		if len(t.Keys) > 1 {
			dense = t.denseSet(values, k)
		}
		if dense != nil {
			sieves = append(sieves, sieve{col, dense})
		} else if values.Len <= sparseSieveRows && (!key.NullsEqual || values.NullCount() == 0) {
			if sparse := kernel.NewSparseSet(values, t.poll); sparse != nil {
				sieves = append(sieves, sieve{col, sparse})
			}
		}
	}
	return sieves
}

func (t *joinTable) isMatched(row int32) bool { return t.matched[row/32].Load()>>(row&31)&1 != 0 }

// mark notes that right rows have matched. It skips negative rows.
func (t *joinTable) mark(rows []int32) {
	for _, row := range rows {
		if row >= 0 && !t.isMatched(row) {
			t.matched[row/32].Or(1 << (row & 31))
			if t.axes != nil && t.retires() {
				t.retire(row)
			}
		}
	}
}

// thenRightRows follows the probes with the right rows that have no match or, for RightSemi, that have one.
// Those parts wait for the earlier ones, which other workers hold and will close.
func (t *joinTable) thenRightRows(probes operator) operator {
	var probing sync.WaitGroup
	rest := t.ranges(t.rows.Len, func(lo, hi int) (*column.Batch, error) {
		probing.Wait()
		rows := make([]int32, 0, hi-lo)
		for row := int32(lo); row < int32(hi); row++ {
			if t.isMatched(row) == (t.Kind == plan.RightSemi) {
				rows = append(rows, row)
			}
		}
		if len(rows) == 0 {
			return noRows, nil
		}
		return &column.Batch{Len: len(rows), Cols: each(t.output, func(c joinColumn) *column.Vector {
			if c.from == leftSide {
				return column.Nulls(t.left.exprs[c.at].Type(), 1).Repeat(0, len(rows))
			}
			return t.rows.Cols[c.at].Take(rows)
		})}, nil
	})
	counted := &funcOperator{close: probes.Close, next: func() (part, error) {
		p, err := probes.Next()
		if p == nil || err != nil {
			return nil, err
		}
		probing.Add(1)
		return &funcPart{p.Next, func() {
			defer probing.Done()
			p.Close()
		}}, nil
	}}
	return chained(2, func(i int) (operator, error) { return [2]operator{counted, rest}[i], nil })
}

package exec

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/pick"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// joinTable is the right input, with what every algorithm knows of it.
type joinTable struct {
	*join
	memory  *account
	rows    *column.Batch
	maxRows int // how many of the rows a batch may repeat
	keys    keyIndex
	unique  bool           // no key has two rows
	byKey   kernel.Buckets // the rows of each key, if the algorithm needs them

	matched []atomic.Uint32 // a bit for each row; nil unless the join marks right rows
	onMatch func(row int32) // may be nil; called when a row is marked
}

// smallTable is the most rows whose strings become a dictionary, so that the rest of the query moves codes.
const smallTable = 1024

// takeRows moves the collected rows into the table.
func (t *joinTable) takeRows(held *joinBuffer) (err error) {
	if held.rows == 0 {
		empty := func(e expr.Expr) *column.Vector { return column.Nulls(e.Type(), 0) }
		t.rows = &column.Batch{Cols: each(t.right.exprs, empty)}
	} else {
		// In input order, the matches of a row come in the same order however many workers ran.
		slices.SortStableFunc(held.batches, func(a, b numberedBatch) int { return cmp.Compare(a.part, b.part) })
		batches := each(held.batches, func(b numberedBatch) *column.Batch { return b.batch })
		t.rows, err = t.concat(batches, held.rows)
		if err != nil {
			return err
		}
		held.batches = nil
	}
	for i, v := range t.rows.Cols {
		if v.Type.IsBytes() && 0 < v.Len && v.Len <= smallTable {
			t.rows.Cols[i] = v.ToDict()
		}
	}
	t.memory = held.memory
	t.maxRows = t.maxRepeats(t.rows.Cols)
	if t.rows.Len == 1 && t.is(plan.Inner, plan.Right) {
		t.maxRows = t.BatchRows // the one row goes out as a constant
	}
	if t.marksRight() {
		t.matched = make([]atomic.Uint32, t.rows.Len/32+1)
	}
	return nil
}

// indexKeys numbers the distinct keys, and returns each row's number.
func (t *joinTable) indexKeys() (ids []int32) {
	t.keys, ids = t.index(pick.At(t.rows.Cols, t.right.keys), t.rows.Len)
	return ids
}

// listInOrder sets byKey to the rows that order lists, in that order. ids holds each row's number among keyCount keys.
func (t *joinTable) listInOrder(ids []int32, keyCount int, order []int32) {
	keys := mem.Raw[int32](len(order))
	for i, row := range order {
		t.pollAt(i)
		keys[i] = ids[row]
	}
	t.byKey = kernel.NewBuckets(keys, keyCount, t.poll)
	for i, at := range t.byKey.Rows {
		t.pollAt(i)
		t.byKey.Rows[i] = order[at]
	}
}

func (t *joinTable) keyCount() int { return len(t.byKey.Starts) - 1 }

// worthSearching reports whether the average right row shares its key with enough others.
func (t *joinTable) worthSearching() bool {
	pairs := 0
	for id := range t.keyCount() {
		rows := len(t.byKey.Of(id))
		pairs += rows * rows
	}
	return pairs >= t.rows.Len*min(minSearchedRows, t.BatchRows)
}

// keyNumbers returns the number of each row's key. It is -1 for a row that a null key or value keeps from matching.
func (t *joinTable) keyNumbers(values []*column.Vector) []int32 {
	ids := mem.Raw[int32](t.rows.Len)
	fill(ids, -1)
	for id := range t.keyCount() {
		t.pollAt(id)
		for _, row := range t.byKey.Of(id) {
			ids[row] = int32(id)
		}
	}
	for _, v := range values {
		for _, row := range v.Valid.Not(v.Len).Rows(v.Len) {
			ids[row] = -1
		}
	}
	return ids
}

// evaluate computes expressions of the condition for every row. It returns nil if there are none, or if one fails. That
// is no error, because the condition may never reach the expression for that row.
func (t *joinTable) evaluate(exprs []expr.Expr) []*column.Vector {
	if len(exprs) == 0 {
		return nil
	}
	cols := expr.Columns(exprs...)
	in := pickColumns(t.rows, each(cols, t.right.addColumn))
	program := expr.Compile(cols, exprs...).Under(t.ctx)
	var batches []*column.Batch
	for lo := 0; lo < in.Len; lo += column.BatchRows {
		t.poll()
		run := in.Slice(lo, min(lo+column.BatchRows, in.Len))
		values, err := program.Eval(run)
		if err != nil {
			return nil
		}
		batches = append(batches, &column.Batch{Cols: values, Len: run.Len})
	}
	all, err := t.concat(batches, in.Len)
	if err != nil {
		return nil
	}
	return all.Cols
}

// maxBloomRows is the most keys whose Bloom filter stays in cache.
const maxBloomRows = 1 << 20

// runtimeFilters returns filters for the scans below the left input.
func (t *joinTable) runtimeFilters() (filters []runtimeFilter) {
	if !t.needsMatch() {
		return nil
	}
	for k, key := range t.Keys {
		col, ok := key.Left.(*expr.Col)
		if !ok {
			continue
		}
		set := t.valuesOfKey(k)
		if dense, ok := set.(*kernel.DenseSet); ok {
			filters = append(filters, runtimeFilter{col, set, dense.Len()})
		} else if set != nil {
			filters = append(filters, runtimeFilter{col, set, t.rows.Len})
		}
	}
	return filters
}

// valuesOfKey returns a set that holds the values of key k, or nil if there is no cheap one.
func (t *joinTable) valuesOfKey(k int) valueSet {
	values := t.rows.Cols[t.right.keys[k]]
	dense := t.keys.dense
	if len(t.Keys) > 1 {
		dense = t.denseSet(values, k)
	}
	if dense != nil {
		return dense
	}
	nullMatches := t.Keys[k].NullsEqual && values.NullCount() > 0
	if values.Len > maxBloomRows || nullMatches {
		return nil
	}
	if sparse := kernel.NewSparseSet(values, t.poll); sparse != nil {
		return sparse
	}
	return nil
}

func (t *joinTable) isMatched(row int32) bool { return t.matched[row/32].Load()>>(row&31)&1 != 0 }

// mark notes that right rows have matched. It skips negative rows.
func (t *joinTable) mark(rows []int32) {
	for _, row := range rows {
		if row >= 0 && !t.isMatched(row) {
			t.matched[row/32].Or(1 << (row & 31))
			if t.onMatch != nil {
				t.onMatch(row)
			}
		}
	}
}

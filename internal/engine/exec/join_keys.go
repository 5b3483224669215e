package exec

import (
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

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

// keyFinder writes the number of each row's key, or -1. It serves one goroutine.
type keyFinder = func(keys []*column.Vector, ids []int32)

func (x keyIndex) finder() keyFinder {
	switch {
	case x.dense != nil:
		return func(keys []*column.Vector, ids []int32) { x.dense.Find(keys[0], ids) }
	case x.table != nil:
		return x.table.NewFinder().Find
	}
	return func(_ []*column.Vector, ids []int32) { clear(ids) }
}

package exec

import (
	"slices"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

// cutoff is the values of a sort's first key that can still be among its first rows. It tightens as the
// sort goes on.
type cutoff struct {
	keys []sortKey
	last atomic.Pointer[column.Vector] // the first key of the last row that is within the limit so far
}

func (c *cutoff) Ends() *column.Vector { return nil }

func (c *cutoff) Keep(v *column.Vector, rows []int32) []int32 {
	var passing column.Bitmap
	if last := c.last.Load(); last != nil {
		passing = c.contenders(v, last)
	}
	if rows == nil {
		return passing.Rows(v.Len)
	}
	return slices.DeleteFunc(rows, func(r int32) bool { return !passing.Has(int(r)) })
}

// contenders returns the rows of v that may come before last. nil stands for all.
func (c *cutoff) contenders(v, last *column.Vector) column.Bitmap {
	key := c.keys[0]
	// A later row that ties with the last one loses, unless another key may decide.
	ties := len(c.keys) > 1
	before := column.NewBitmap(v.Len)
	switch {
	case !last.IsNull(0):
		compared := kernel.Compare(precedes(key.desc, ties), v, last.Repeat(0, v.Len))
		before = column.And(compared.Bits(), v.Valid, v.Len)
	case !key.nullsFirst:
		before = v.Valid
	}
	nullsContend := key.nullsFirst
	if last.IsNull(0) {
		nullsContend = ties
	}
	if v.Valid != nil && nullsContend {
		before = column.Or(before, v.Valid.Not(v.Len), v.Len)
	}
	return before
}

// precedes returns the comparison that holds when its left operand sorts first.
func precedes(desc, orEqual bool) kernel.Op {
	switch {
	case desc && orEqual:
		return kernel.Ge
	case desc:
		return kernel.Gt
	case orEqual:
		return kernel.Le
	}
	return kernel.Lt
}

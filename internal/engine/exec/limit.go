package exec

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// limit counts rows in their order, and closes its input as soon as it has enough.
func (t *task) limit(n *plan.Limit, d demand) operator {
	d.filters = nil
	in := newGather(t, func(t *task) operator { return t.open(n.Input, d) }, unmapped)
	skip := n.Offset
	left := n.Count // negative for no limit
	return serial(func() (*column.Batch, error) {
		for left != 0 {
			b, ok, err := in.next()
			if !ok {
				return nil, err
			}
			lo, hi := min(skip, int64(b.Len)), int64(b.Len)
			skip -= lo
			if left > 0 {
				hi = lo + min(hi-lo, left)
				left -= hi - lo
			}
			if left == 0 {
				err = in.close()
			}
			if lo < hi || err != nil {
				return b.Slice(int(lo), int(hi)), err
			}
		}
		return nil, nil
	}, in.close)
}

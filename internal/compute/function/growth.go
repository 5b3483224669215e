package function

import (
	"math"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// rowBytes estimates the bytes that row i takes once it is written out.
func rowBytes(v *vector, i int) int {
	size := offsetBytes + v.Type.Width()
	switch {
	case i < 0 || v.IsNull(i):
	case v.Type.IsBytes():
		size += len(v.Bytes(i))
	case v.Type.Kind == column.Struct:
		if v.Layout == column.Const {
			v, i = v.Base, 0
		}
		for _, kid := range v.Kids {
			size += rowBytes(kid, i)
		}
	case v.Type.IsNested():
		for items, lo, hi := v.Span(i); lo < hi; lo++ {
			size += rowBytes(items, lo)
		}
	}
	return size
}

// MaxGrowth is how many more bytes a function may return than it was given, in one value or one batch.
const MaxGrowth = 256 << 20

// The bytes that count towards MaxGrowth for a piece of a result.
const (
	offsetBytes    = 4  // the offset of a text or a list
	rowNumberBytes = 8  // an item of a list while the list is gathered
	itemBytes      = 16 // an item whose size is not measured
)

// checkSize refuses a value of count pieces of that many bytes, before it is made.
func checkSize(count, bytes int64) {
	if bytes > 0 && count > MaxGrowth/bytes {
		refuse("the result is past the limit of %d MiB that a function may add to one batch of rows", MaxGrowth>>20)
	}
}

// growthMeter holds the results of one call to MaxGrowth.
type growthMeter struct {
	args   []*vector // nil once they have been sized
	used   int64     // the bytes of the results so far
	credit int64     // the bytes of the arguments, which do not count as growth
}

func (m *growthMeter) add(bytes int) {
	m.used += int64(bytes)
	if m.used-m.credit > MaxGrowth {
		// Sizing the arguments takes time, so it waits until it matters.
		for _, a := range m.args {
			m.credit = min(m.credit+a.Size(), math.MaxInt32-MaxGrowth)
		}
		m.args = nil
		checkSize(m.used-m.credit, 1)
	}
}

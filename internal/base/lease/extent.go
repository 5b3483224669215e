package lease

import (
	"cmp"
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// Extent is the addresses of some records' buffers, as spans that ascend and do not touch.
type Extent []span

// span is the addresses from lo up to hi.
type span struct{ lo, hi uintptr }

// ExtentOf returns the addresses of all buffers in the records, at any depth.
func ExtentOf(recs ...arrow.RecordBatch) Extent {
	var spans []span
	for _, rec := range recs {
		for _, col := range rec.Columns() {
			spans = appendSpans(spans, col.Data())
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.lo, b.lo) })
	var merged Extent
	for _, s := range spans {
		last := len(merged) - 1
		if last >= 0 && s.lo <= merged[last].hi {
			merged[last].hi = max(merged[last].hi, s.hi)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

func appendSpans(spans []span, d arrow.ArrayData) []span {
	for i := range d.Buffers() {
		if b := arrowbuf.Bytes(d, i); len(b) > 0 {
			start := mem.Address(b)
			spans = append(spans, span{lo: start, hi: start + uintptr(len(b))})
		}
	}
	if values := arrowbuf.Dictionary(d); values != nil {
		spans = appendSpans(spans, values)
	}
	for _, child := range d.Children() {
		spans = appendSpans(spans, child)
	}
	return spans
}

// Overlaps reports whether two extents have an address in common. It is fastest with the smaller as its argument.
func (e Extent) Overlaps(other Extent) bool {
	return slices.ContainsFunc(other, func(s span) bool {
		next := sort.Search(len(e), func(i int) bool { return e[i].hi > s.lo })
		return next < len(e) && e[next].lo < s.hi
	})
}

// Bytes returns the number of addresses.
func (e Extent) Bytes() (n int64) {
	for _, s := range e {
		n += int64(s.hi - s.lo)
	}
	return n
}

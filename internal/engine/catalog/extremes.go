package catalog

import (
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// Extremes is part of every Segment. It keeps the least and the greatest value of each integer or temporal
// column that a bound has asked about, so that finding a row by a key that grows reads one segment.
type Extremes struct{ known sync.Map }

func (e *Extremes) extremes() *Extremes { return e }

// outside reports whether a segment's columns in memory show that no row is within the request's bounds.
func outside(s Segment, req *source.Request) bool {
	for _, b := range req.Bounds {
		path := req.Columns[b.Column]
		if len(path) > 1 || path[0] == source.RowID || b.Values == nil {
			continue
		}
		wanted, ok := endsOf(b.Values)
		if !ok {
			continue
		}
		known, ok := s.extremes().known.Load(path[0])
		if !ok {
			cached := s.Cached(path)
			if cached == nil {
				continue
			}
			if known, ok = endsOf(cached[0]); !ok {
				continue
			}
			s.extremes().known.Store(path[0], known)
		}
		have := known.([2]int64)
		above, below := have[0] > wanted[1], have[1] < wanted[0]
		if above && (b.Op == source.Eq || b.Op == source.Lt || b.Op == source.Le) ||
			below && (b.Op == source.Eq || b.Op == source.Gt || b.Op == source.Ge) {
			return true
		}
	}
	return false
}

// endsOf takes in the slots of nulls, which can only widen the range.
func endsOf(v *column.Vector) (ends [2]int64, ok bool) {
	switch kind := v.Type.Physical(); {
	case v.Len == 0:
	case kind == column.Int64:
		least, greatest := kernel.Extremes(column.Values[int64](v))
		return [2]int64{least, greatest}, true
	case kind == column.Int32:
		least, greatest := kernel.Extremes(column.Values[int32](v))
		return [2]int64{int64(least), int64(greatest)}, true
	}
	return ends, false
}

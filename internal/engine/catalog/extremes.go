package catalog

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// valueRange is the least and the greatest value of an integer or temporal column. A segment keeps it once a bound has
// asked, so that finding rows by a key that grows reads one segment.
type valueRange struct{ least, greatest int64 }

// outside reports whether the ranges of a segment's columns show that no row is within the request's bounds.
func outside(s Segment, req *source.Request) bool {
	if isBorrowed(s) { // its owner may write to it, and a range that was kept would then hide rows
		return false
	}
	for _, b := range req.Bounds {
		path := req.Columns[b.Column]
		if len(path) > 1 || path[0] == source.RowID || b.Values == nil {
			continue
		}
		wanted, ok := rangeOf(b.Values)
		if !ok {
			continue
		}
		if have, ok := columnRange(s, path[0]); ok && excludes(have, b.Op, wanted) {
			return true
		}
	}
	return false
}

// excludes reports whether no value in have passes a test against any value in wanted.
func excludes(have valueRange, op source.Op, wanted valueRange) bool {
	above := have.least > wanted.greatest
	below := have.greatest < wanted.least
	switch op {
	case source.Eq:
		return above || below
	case source.Lt, source.Le:
		return above
	case source.Gt, source.Ge:
		return below
	}
	return false
}

// columnRange fails for a column that is of another type, or of a file that was never cached when it was asked about.
func columnRange(s Segment, c int) (valueRange, bool) {
	if known, ok := s.hints().ranges.Load(c); ok {
		return known.(valueRange), true
	}
	if r, ok := s.(*resident); ok {
		if spilled := r.columns[c].spilled(); spilled != nil {
			return spilled.extremes, spilled.isRanged
		}
	}
	cached := s.Cached([]int{c})
	if cached == nil {
		return valueRange{}, false
	}
	found, ok := rangeOf(cached[0])
	if ok {
		s.hints().ranges.Store(c, found)
	}
	return found, ok
}

// isRanged reports whether rangeOf knows a type.
func isRanged(t *column.Type) bool {
	return t.Physical() == column.Int64 || t.Physical() == column.Int32
}

// rangeOf takes in the slots of nulls, which can only widen the range.
func rangeOf(v *column.Vector) (valueRange, bool) {
	if v.Len == 0 {
		return valueRange{}, false
	}
	switch v.Type.Physical() {
	case column.Int64:
		least, greatest := kernel.Extremes(column.Values[int64](v))
		return valueRange{least, greatest}, true
	case column.Int32:
		least, greatest := kernel.Extremes(column.Values[int32](v))
		return valueRange{int64(least), int64(greatest)}, true
	}
	return valueRange{}, false
}

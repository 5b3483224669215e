package catalog

import (
	"slices"
	"sync"
	"sync/atomic"
)

// Hints is part of every Segment. It holds what this process has learned of the segment, and no result depends on it.
type Hints struct {
	indexes atomic.Pointer[[]indexShare] // oldest first; the list is copied on each change
	history history                      // set before the segment is shared
	ranges  sync.Map                     // a valueRange for each column that a bound has asked about
}

func (h *Hints) hints() *Hints { return h }

// indexShare says that a segment's keys are those of rows lo to hi of an index, in order. If the segment is shorter,
// then some of those rows have been deleted. So what edits and cuts make of a segment goes on using its index.
type indexShare struct {
	*index
	lo, hi int
}

const (
	// maxIndexes is the most sets of columns for which a segment keeps an index, or counts the lookups.
	maxIndexes = 16
	// maxDeleted is the most deleted rows in a share. Each is one more place where a row that is found may now be.
	maxDeleted = 128
)

// places returns the rows of a segment of some length that the found rows of its index may have become, in order.
func (s indexShare) places(found []int32, length int) (rows []int32) {
	deleted := s.hi - s.lo - length
	first, _ := slices.BinarySearch(found, int32(s.lo))
	next := 0
	for _, row := range found[first:] {
		if int(row) >= s.hi {
			break
		}
		last := min(int(row)-s.lo, length-1)
		for next = max(next, int(row)-s.lo-deleted); next <= last; next++ {
			rows = append(rows, int32(next))
		}
	}
	return rows
}

func (h *Hints) shares() []indexShare {
	if list := h.indexes.Load(); list != nil {
		return *list
	}
	return nil
}

// ownIndex returns an index of exactly the rows of the segment, which has so many. It may not be built yet.
func (h *Hints) ownIndex(columns []int, rows int) *index {
	sameColumns := func(s indexShare) bool { return slices.Equal(s.columns, columns) }
	for {
		old := h.indexes.Load()
		list := h.shares()
		if i := slices.IndexFunc(list, sameColumns); i >= 0 && list[i].rows == rows {
			return list[i].index
		}
		list = slices.DeleteFunc(slices.Clone(list), sameColumns)
		list = append(list[max(0, len(list)+1-maxIndexes):], indexShare{&index{columns: columns, rows: rows}, 0, rows})
		h.indexes.CompareAndSwap(old, &list)
	}
}

// shareIndexes gives segments the indexes of the rows that they hold between them, in order.
func shareIndexes(shares []indexShare, segments []Segment) {
	total := int((&Entry{Segments: segments}).Rows())
	first := 0
	for _, segment := range segments {
		var own []indexShare
		for _, s := range shares {
			if deleted := s.hi - s.lo - total; deleted <= maxDeleted {
				own = append(own, indexShare{s.index, s.lo + first, s.lo + first + segment.Rows() + deleted})
			}
		}
		segment.hints().indexes.Store(&own)
		first += segment.Rows()
	}
}

// inheritRanges takes the ranges of a segment that has the same rows, but for some assigned columns.
func (h *Hints) inheritRanges(from *Hints, assigned []int) {
	from.ranges.Range(func(c, known any) bool {
		if !slices.Contains(assigned, c.(int)) {
			h.ranges.Store(c, known)
		}
		return true
	})
}

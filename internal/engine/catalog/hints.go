package catalog

import (
	"slices"
	"sync"
	"sync/atomic"
)

// Hints is part of every Segment. It holds what this process has learned of the segment, and no result depends on it.
type Hints struct {
	ranges  sync.Map                 // a valueRange for each column that a bound has asked about
	indexes atomic.Pointer[[]*index] // oldest first; the list is copied on each change
	history history                  // set before the segment is shared
}

func (h *Hints) hints() *Hints { return h }

// maxIndexes is the most sets of columns for which a segment keeps an index, or counts the lookups.
const maxIndexes = 16

func (h *Hints) listIndexes() []*index {
	if list := h.indexes.Load(); list != nil {
		return *list
	}
	return nil
}

// indexOn returns the index of some columns, which may not be built yet, or nil.
func (h *Hints) indexOn(columns []int) *index {
	for _, x := range h.listIndexes() {
		if slices.Equal(x.columns, columns) {
			return x
		}
	}
	return nil
}

// addIndex is indexOn, but adds an unbuilt index where there is none.
func (h *Hints) addIndex(columns []int) *index {
	for {
		old := h.indexes.Load()
		if x := h.indexOn(columns); x != nil {
			return x
		}
		kept := h.listIndexes()
		kept = kept[max(0, len(kept)+1-maxIndexes):]
		list := append(slices.Clip(kept), &index{columns: columns})
		h.indexes.CompareAndSwap(old, &list)
	}
}

// inherit takes over what still holds of a segment that has the same rows, but for some assigned columns.
func (h *Hints) inherit(from *Hints, assigned []int) {
	isAssigned := func(c int) bool { return slices.Contains(assigned, c) }
	isStale := func(x *index) bool { return slices.ContainsFunc(x.columns, isAssigned) }
	h.indexes.Store(new(slices.DeleteFunc(slices.Clone(from.listIndexes()), isStale)))
	from.ranges.Range(func(c, known any) bool {
		if !isAssigned(c.(int)) {
			h.ranges.Store(c, known)
		}
		return true
	})
}

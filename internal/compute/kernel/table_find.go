package kernel

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// KeyFinder looks keys up in a table that no longer changes. It holds the scratch space for one batch of rows, so
// each goroutine needs its own.
type KeyFinder struct {
	t        *KeyTable
	parts    [][]int64     // the parts of the batch; nil for a part that is all zeros
	scratch  [][]int64     // memory for each part that is not a vector's own buffer
	words    []uint64      // each row's packed word, or its hash for a tagged index
	dicts    []dictNumbers // for each key column
	keyBytes []byte        // the AppendKey of one value

	prefetched int32 // takes what prefetch reads, or the compiler would drop the reads
}

// NewFinder returns a finder for one goroutine.
func (t *KeyTable) NewFinder() *KeyFinder {
	return &KeyFinder{
		t:       t,
		parts:   make([][]int64, len(t.parts)),
		scratch: make([][]int64, len(t.parts)),
		dicts:   make([]dictNumbers, len(t.cols)),
	}
}

// Find writes the id of each row's key to ids, or -1 where the table lacks it.
func (f *KeyFinder) Find(keys []*column.Vector, ids []int32) {
	t := f.t
	if t.n == 0 {
		for i := range ids {
			ids[i] = -1
		}
		return
	}
	// A slot holds an id plus one, so below, subtracting one also turns an empty slot into -1.
	f.encode(keys, len(ids), false)
	if t.tagged != nil {
		f.hash(len(ids))
		for i, h := range f.words {
			at := t.searchTagged(f.parts, i, h)
			ids[i] = int32(t.tagged[at]) - 1
		}
		return
	}

	inRange := f.pack(len(ids))
	if t.direct != nil {
		mask := uint64(len(t.direct) - 1) // It keeps the word of an outlier inside the array.
		for i, w := range f.words {
			ids[i] = t.direct[w&mask] - 1
		}
	} else {
		slots := t.packed
		shift := slotShift(len(slots))
		mask := len(slots) - 1
		for i, w := range f.words {
			if i%prefetchRows == 0 {
				f.prefetch(f.words[i:])
			}
			at := homeSlot(w, shift)
			for slots[at].id != 0 && slots[at].word != w {
				at = (at + 1) & mask
			}
			ids[i] = slots[at].id - 1
		}
	}
	if !inRange {
		f.dropOutliers(ids)
	}
}

// prefetch reads the slots at which the searches for the next words begin, if a packed index is too large for the
// cache. Its loop has no branch that waits on a slot, so the cache misses overlap.
func (f *KeyFinder) prefetch(words []uint64) {
	slots := f.t.packed
	if len(slots) <= cachedSlots {
		return
	}
	shift := slotShift(len(slots))
	var sum int32
	for _, w := range words[:min(len(words), prefetchRows)] {
		sum += slots[homeSlot(w, shift)].id
	}
	f.prefetched += sum
}

// dropOutliers sets the id to -1 for each row with a value outside its part's span. The table cannot hold such a key,
// but its packed word is meaningless, and may have matched another.
func (f *KeyFinder) dropOutliers(ids []int32) {
	for p, values := range f.parts {
		part := &f.t.parts[p]
		if values == nil && uint64(-part.base)>>part.bits == 0 {
			continue // All values are 0, which is in the span.
		}
		for i := range ids {
			if uint64(partAt(values, i)-part.base)>>part.bits != 0 {
				ids[i] = -1
			}
		}
	}
}

// pack sets words to the packed keys of n rows, in which each part is its offset from the base of its span.
// It reports whether every value lay in its span.
func (f *KeyFinder) pack(n int) bool {
	f.words = resized(f.words, n)
	var common uint64   // what the parts that are all zeros put into every word
	var overflow uint64 // the bits of any offset that lie beyond its span
	for p, values := range f.parts {
		if values == nil {
			part := &f.t.parts[p]
			common |= uint64(-part.base) << part.shift
			overflow |= uint64(-part.base) >> part.bits
		}
	}

	// The first part with values sets the words, which saves a pass to clear them. The others add their bits.
	first := true
	for p, values := range f.parts {
		if values == nil {
			continue
		}
		part := &f.t.parts[p]
		base := part.base
		shift := part.shift & 63
		words := f.words[:len(values)]
		var allOffsets uint64
		if first {
			for i, x := range values {
				offset := uint64(x - base)
				allOffsets |= offset
				words[i] = common | offset<<shift
			}
		} else {
			for i, x := range values {
				offset := uint64(x - base)
				allOffsets |= offset
				words[i] |= offset << shift
			}
		}
		first = false
		overflow |= allOffsets >> part.bits
	}
	if first {
		for i := range f.words {
			f.words[i] = common
		}
	}
	return overflow == 0
}

// hash sets words to the hashes of n rows. A row's hash is the sum of a term for each part. The term of a 0 is 0, so
// a key hashes alike whether a part is nil or holds zeros.
func (f *KeyFinder) hash(n int) {
	f.words = resized(f.words, n)
	clear(f.words)
	for p, values := range f.parts {
		// Each part has its own odd factor, so that the keys (1, 2) and (2, 1) differ.
		factor := goldenRatio * uint64(2*p+1)
		words := f.words[:len(values)]
		for i, x := range values {
			words[i] += foldedProduct(foldedProduct(uint64(x), factor), pairFactor)
		}
	}
}

package kernel

import (
	"math/bits"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

const (
	// directEntriesPerKey is how many array entries for each key still beat hashing.
	directEntriesPerKey = 24
	// maxDirectBits is the width of the widest word that may index an array.
	maxDirectBits = 31
	// maxExpectedPerKey limits how many keys that are only expected count towards a direct index, for each key at
	// hand. Those keys may lie anywhere, so they justify only so much of an array.
	maxExpectedPerKey = 3
	// minSlots is the size of the smallest hash table.
	minSlots = 8
)

// rebuild makes a new index of the stored keys, which can also take the rows of a batch.
func (t *KeyTable) rebuild(batch [][]int64, rows int) {
	keyBits := 0
	varyingParts := 0
	for p := range t.parts {
		part := &t.parts[p]
		part.cover(batch[p], t.n, t.poll)
		keyBits += int(part.needed.bits)
		if part.needed.bits > 0 {
			varyingParts++
		}
	}

	t.allocateIndex(keyBits, rows)
	// Wider words cost a packed index nothing, and wider spans make the next rebuild less likely.
	spareBits := 0
	if t.packed != nil {
		spareBits = (64 - keyBits) / max(varyingParts, 1)
	}
	t.layOutWord(spareBits)
	t.indexStoredKeys()
}

// allocateIndex replaces the index by an empty one, of the kind that suits keys of that many bits.
func (t *KeyTable) allocateIndex(keyBits, rows int) {
	// The old index is dropped first, so that the collector can free it while the new one is allocated.
	t.direct = nil
	t.packed = nil
	t.tagged = nil

	atHand := t.n + rows
	likelyKeys := atHand + min(t.expected, maxExpectedPerKey*atHand)
	// A hash table gets the next power of two above the limits that tooFull sets.
	wantedSlots := max(2*t.n, 4*(atHand+t.expected)/3, minSlots-1)
	slots := 1 << bits.Len(uint(wantedSlots))
	switch {
	case keyBits <= maxDirectBits && 1<<keyBits <= directEntriesPerKey*likelyKeys:
		t.direct = emptySlots[int32](1<<keyBits, t.poll)
	case keyBits <= 64:
		t.packed = emptySlots[packedSlot](slots, t.poll)
	default:
		t.tagged = emptySlots[uint64](slots, t.poll)
	}
}

// layOutWord gives each part its bits in a packed word. A part that varies gets spareBits more than it needs, with
// the span that it needs in the middle, so that it can grow in both directions.
func (t *KeyTable) layOutWord(spareBits int) {
	shift := 0
	for p := range t.parts {
		part := &t.parts[p]
		part.bitSpan = part.needed
		if part.bits > 0 && spareBits > 0 {
			halfNeeded := int64(1) << (part.bits - 1)
			halfWidened := halfNeeded << spareBits
			part.base -= halfWidened - halfNeeded
			part.bits += uint8(spareBits)
		}
		part.shift = uint8(min(shift, 64))
		shift += int(part.bits)
	}
}

// indexStoredKeys enters every stored key into an empty index.
func (t *KeyTable) indexStoredKeys() {
	f := t.NewFinder()
	for lo := 0; lo < t.n; lo += column.BatchRows {
		t.poll()
		hi := min(lo+column.BatchRows, t.n)
		for p := range t.parts {
			if values := t.parts[p].values; values != nil {
				f.parts[p] = values[lo:hi]
			}
		}
		t.indexBatch(f, lo, hi)
	}
}

// indexBatch enters the keys with ids from lo up to hi, whose parts f holds. They are known to be distinct, so each
// takes the first empty slot without a comparison.
func (t *KeyTable) indexBatch(f *KeyFinder, lo, hi int) {
	if t.tagged != nil {
		f.hash(hi - lo)
		mask := len(t.tagged) - 1
		for i, h := range f.words {
			at := int(h>>32) & mask
			for t.tagged[at] != 0 {
				at = (at + 1) & mask
			}
			t.tagged[at] = h<<32 | uint64(lo+i+1)
		}
		return
	}

	f.pack(hi - lo)
	if t.direct != nil {
		for i, w := range f.words {
			t.direct[w] = int32(lo + i + 1)
		}
		return
	}
	shift := slotShift(len(t.packed))
	mask := len(t.packed) - 1
	for i, w := range f.words {
		if i%prefetchRows == 0 {
			f.prefetch(f.words[i:])
		}
		at := homeSlot(w, shift)
		for t.packed[at].id != 0 {
			at = (at + 1) & mask
		}
		t.packed[at] = packedSlot{word: w, id: int32(lo + i + 1)}
	}
}

// cover widens the span needed until it holds both the stored values and the incoming ones. A span at least doubles
// when it grows, so it grows rarely.
func (p *keyPart) cover(incoming []int64, stored int, poll func()) {
	lo, hi := int64Range(incoming)
	if stored == 0 {
		p.needed = bitSpan{base: lo, bits: uint8(bits.Len64(uint64(hi - lo)))}
		return
	}
	if p.values == nil {
		lo, hi = min(lo, 0), max(hi, 0)
	}
	for chunk := range slices.Chunk(p.values, pollRows) {
		poll()
		least, greatest := int64Range(chunk)
		lo, hi = min(lo, least), max(hi, greatest)
	}

	span := &p.needed
	loOffset, hiOffset := uint64(lo-span.base), uint64(hi-span.base)
	covered := loOffset <= hiOffset && hiOffset>>span.bits == 0
	if covered || span.bits == 64 {
		return
	}
	// The free part of the new span lies on the side where the old one was exceeded, as more values may follow there.
	growsDownwards := loOffset>>span.bits != 0
	span.bits = max(uint8(bits.Len64(uint64(hi-lo))), span.bits+1)
	span.base = lo
	if growsDownwards {
		lastOffset := ^uint64(0) >> (64 - span.bits)
		span.base = hi - int64(lastOffset)
	}
}

// emptySlots is make for a table that is read before it is written. A fresh page of memory faults twice if it is read
// first, and only once if it is written first, so all pages are written here.
func emptySlots[T any](n int, poll func()) []T {
	slots := mem.Raw[T](n)
	for chunk := range slices.Chunk(slots, pollRows) {
		poll()
		clear(chunk)
	}
	return slots
}

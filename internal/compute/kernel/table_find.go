package kernel

import (
	"math/bits"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// KeyFinder looks keys up in a table that no longer changes. Each goroutine has its own.
type KeyFinder struct {
	t       *KeyTable
	in      [][]int64 // the lanes of the rows at hand; nil for a lane of zeros
	scratch [][]int64
	words   []uint64
	dicts   []dictNumbers
	encoded []byte
}

// NewFinder returns a finder for one goroutine.
func (t *KeyTable) NewFinder() *KeyFinder {
	n := len(t.lanes)
	return &KeyFinder{t: t, in: make([][]int64, n), scratch: make([][]int64, n), dicts: make([]dictNumbers, len(t.cols))}
}

// Find writes the number of each row's key to ids, or -1 where the table lacks it.
func (f *KeyFinder) Find(keys []*column.Vector, ids []int32) {
	t := f.t
	if t.n == 0 {
		for i := range ids {
			ids[i] = -1
		}
		return
	}
	f.encode(keys, len(ids), false)
	if t.tagged != nil {
		f.hash(len(ids))
		for i, h := range f.words {
			ids[i] = int32(t.tagged[t.searchTagged(f.in, i, h)]) - 1
		}
		return
	}
	inRange := f.pack(len(ids))
	if t.direct != nil {
		mask := uint64(len(t.direct) - 1)
		for i, w := range f.words {
			ids[i] = t.direct[w&mask] - 1
		}
	} else {
		slots := t.packed
		shift, mask := slotShift(len(slots)), len(slots)-1
		for i, w := range f.words {
			at := home(w, shift)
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

// dropOutliers undoes the matches of rows whose packed word is meaningless.
func (f *KeyFinder) dropOutliers(ids []int32) {
	for l, in := range f.in {
		lane := &f.t.lanes[l]
		if in == nil && uint64(-lane.base)>>lane.bits == 0 {
			continue
		}
		for i := range ids {
			if uint64(laneAt(in, i)-lane.base)>>lane.bits != 0 {
				ids[i] = -1
			}
		}
	}
}

// pack sets words to the packed rows, and reports whether every value lay in its lane's range.
func (f *KeyFinder) pack(n int) bool {
	f.words = resized(f.words, n)
	var fixed, outside uint64
	for l, in := range f.in {
		if lane := &f.t.lanes[l]; in == nil {
			fixed |= uint64(-lane.base) << lane.shift
			outside |= uint64(-lane.base) >> lane.bits
		}
	}
	first := true
	for l, in := range f.in {
		if in == nil {
			continue
		}
		lane := &f.t.lanes[l]
		base, shift, words := lane.base, lane.shift&63, f.words[:len(in)]
		var seen uint64
		if first {
			for i, x := range in {
				seen |= uint64(x - base)
				words[i] = fixed | uint64(x-base)<<shift
			}
		} else {
			for i, x := range in {
				seen |= uint64(x - base)
				words[i] |= uint64(x-base) << shift
			}
		}
		first, outside = false, outside|seen>>lane.bits
	}
	if first {
		for i := range f.words {
			f.words[i] = fixed
		}
	}
	return outside == 0
}

// hash sets words to the rows' hashes. A lane adds nothing where it is 0, so absent lanes need no pass.
func (f *KeyFinder) hash(n int) {
	f.words = resized(f.words, n)
	clear(f.words)
	for l, in := range f.in {
		salt, words := fibonacci*uint64(2*l+1), f.words[:len(in)]
		for i, x := range in {
			words[i] += foldedProduct(foldedProduct(uint64(x), salt), 0xd6e8feb86659fd93)
		}
	}
}

func foldedProduct(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}

// resized returns n elements of scratch space, whose contents are arbitrary.
func resized[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n, max(n, 2*cap(s)))
	}
	return s[:n]
}

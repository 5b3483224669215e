package seams

import (
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/simd"
)

const (
	// highBits has the bit of each byte that only characters past ASCII set.
	highBits = 0x8080808080808080
	// maxGap is the most bytes between two long values that still count as neighbours.
	maxGap = 64
	// maxLookAhead is the most bytes after a value that are checked with it.
	maxLookAhead = 4096
)

// allUTF8 checks the characters as one text, and that no value starts inside a character.
func allUTF8[T int32 | int64](offsets []T, chars []byte) bool {
	end := offsets[len(offsets)-1]
	all := chars[offsets[0]:end]
	if simd.IsASCII(all) {
		return true
	}
	if !simd.ValidUTF8(all) {
		return false
	}
	for _, at := range offsets {
		if at < end && !utf8.RuneStart(chars[at]) {
			return false
		}
	}
	return true
}

// viewsUTF8 checks the values in rows lo to hi of a view array that are not null.
func viewsUTF8(d arrow.ArrayData, lo, hi int) bool {
	var known asciiRun
	views := arrowbuf.Slots[arrowbuf.View](d, 1)[lo:hi]
	for i := range views {
		w := &views[i]
		if w.Len() <= arrowbuf.InlineBytes {
			if (w.Head()|w.Tail())&highBits == 0 { // so short a length has no high bit either
				continue
			}
		} else if known.covers(w) {
			continue
		}
		if !arrowbuf.IsNull(d, lo+i) && !known.moveTo(d, w) && !simd.ValidUTF8(w.In(d)) {
			return false
		}
	}
	return true
}

// asciiRun is a range of one block that is known to be ASCII. Long values mostly lie one after another,
// so one look ahead settles many.
type asciiRun struct{ block, lo, hi int }

func (r *asciiRun) covers(w *arrowbuf.View) bool {
	block, at := w.Place()
	return block == r.block && at >= r.lo && at+w.Len() <= r.hi
}

// moveTo moves the run to a long value, and reports whether that is ASCII. It looks ahead no further than it
// has come, so that scattered values cost no more than their own bytes.
func (r *asciiRun) moveTo(d arrow.ArrayData, w *arrowbuf.View) bool {
	if w.Len() <= arrowbuf.InlineBytes {
		return false
	}
	block, at := w.Place()
	ahead := 0
	if block == r.block && at >= r.lo && at <= r.hi+maxGap {
		ahead = min(r.hi-r.lo, maxLookAhead)
	}
	chars := arrowbuf.Bytes(d, arrowbuf.FirstBlock+block)
	end := min(len(chars), at+w.Len()+ahead)
	if !simd.IsASCII(chars[at:end]) {
		end = at
	}
	*r = asciiRun{block: block, lo: at, hi: end}
	return end > at
}

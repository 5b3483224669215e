package seams

import (
	"encoding/binary"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/simd"
)

const (
	highBits    = 0x8080808080808080
	inlineBytes = 12
)

// view is Arrow's string header.
type view [16]byte

// field returns the length (0), the prefix (1), the buffer index (2) or the offset (3).
func (w *view) field(i int) int { return int(int32(binary.LittleEndian.Uint32(w[4*i:]))) }

func viewBytes(d arrow.ArrayData, w *view) []byte {
	if n := w.field(0); n <= inlineBytes {
		return w[4 : 4+n]
	}
	return arrowbuf.Bytes(d, 2+w.field(2))[w.field(3):][:w.field(0)]
}

// allUTF8 checks the characters as one text, and that no value starts inside a character.
func allUTF8[T int32 | int64](offsets []T, chars []byte) bool {
	end := offsets[len(offsets)-1]
	if all := chars[offsets[0]:end]; simd.IsASCII(all) {
		return true
	} else if !utf8.Valid(all) {
		return false
	}
	for _, at := range offsets {
		if at < end && !utf8.RuneStart(chars[at]) {
			return false
		}
	}
	return true
}

func viewsUTF8(d arrow.ArrayData) bool {
	var known asciiRun
	views := arrowbuf.Slots[view](d, 1)
	for i := range views {
		w := &views[i]
		if n := w.field(0); uint(n) <= inlineBytes {
			if (uint64(w.field(1))|binary.LittleEndian.Uint64(w[8:]))&highBits == 0 {
				continue
			}
		} else if at := w.field(3); w.field(2) == known.block && at >= known.lo && at+n <= known.hi {
			continue
		}
		if !arrowbuf.IsNull(d, i) && !known.extend(d, w) && !utf8.Valid(viewBytes(d, w)) {
			return false
		}
	}
	return true
}

// asciiRun is a range of one block that is known to be ASCII. Long values mostly lie one after another,
// so one look ahead settles many.
type asciiRun struct{ block, lo, hi int }

// extend moves the run to a value, and reports whether that is ASCII. It looks ahead no further than it
// has come, so that scattered values cost no more than their own bytes.
func (r *asciiRun) extend(d arrow.ArrayData, w *view) bool {
	n, block, at := w.field(0), w.field(2), w.field(3)
	if n <= inlineBytes {
		return false
	}
	ahead := 0
	if block == r.block && at >= r.lo && at <= r.hi+64 {
		ahead = min(r.hi-r.lo, 4096)
	}
	chars := arrowbuf.Bytes(d, 2+block)
	if *r = (asciiRun{block, at, min(len(chars), at+n+ahead)}); !simd.IsASCII(chars[r.lo:r.hi]) {
		r.hi = r.lo
	}
	return r.hi > r.lo
}

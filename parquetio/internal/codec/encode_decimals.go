package codec

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/s2"
)

// A wide decimal is big-endian, and mostly starts with many bytes that only repeat its sign. Snappy's best for it is a
// copy of those from an earlier value, and a literal of the rest. The library finds fewer such copies.

const (
	minDecimalBytes = 9
	maxDecimalBytes = 16

	// Snappy has a short copy of two bytes, and a long one of three.
	shortCopyTag    = 1
	longCopyTag     = 2
	minCopy         = 4
	maxShortCopy    = 11
	shortCopyWindow = 1 << 11
	longCopyWindow  = 1 << 16
)

// codeDecimals sets *scratch to the Snappy elements of values of a width, unless a trial shows that the library suits
// them better. It reports whether it did.
func codeDecimals(scratch *[]byte, values []byte, width int) bool {
	if width < minDecimalBytes || width > maxDecimalBytes || len(values) < 4*trialBytes || len(values) > maxWordsPage {
		return false
	}
	n := len(values) / width
	// A value grows by one byte at most, and the last one is stored with bytes to spare.
	*scratch = slices.Grow((*scratch)[:0], len(values)+n+len(window{}))
	dst := (*scratch)[:cap(*scratch)]
	sample := values[n/2*width:][:trialBytes/width*width]
	own, _ := putDecimals(dst, sample, width)
	if library := len(s2.EncodeSnappy(dst, sample)); own > min(library*51/50, trialBytes*15/16) {
		return false
	}
	size, repeats := putDecimals(dst, values, width)
	*scratch = dst[:size]
	return repeats <= n/8 // the library takes a whole run in one copy
}

// window is the bytes from some position on. It is so long that no access to a value or its elements needs a check.
type window = [48]byte

// putDecimals returns the size of the elements that it writes, and how many values were copied whole.
func putDecimals(dst, values []byte, width int) (size, repeats int) {
	// This has the latest value for each number of sign bytes, and each byte that follows them.
	var latest [maxDecimalBytes << 8]uint32
	size = putLiteral(dst, values[:width])
	at := width
	for ; at+len(window{}) <= len(values); at += width {
		value := (*window)(values[at:])
		first, second := wordsOf(value)
		sign := uint64(int64(first) >> 63)
		signBytes := min(leadingZeros(first^sign, second^sign), width-1) & (maxDecimalBytes - 1)
		slot := &latest[signBytes<<8|int(value[signBytes])]
		from := int(*slot)
		*slot = uint32(at)
		if at-from >= longCopyWindow || from == 0 {
			from = at - width
		}
		otherFirst, otherSecond := wordsOf((*window)(values[from:]))
		shared := min(leadingZeros(first^otherFirst, second^otherSecond), width)

		out := (*window)(dst[size:])
		copyBytes := 0
		if shared < minCopy {
			shared = 0
		} else {
			copyBytes = putCopy(out, at-from, shared)
		}
		size += copyBytes
		if shared == width {
			repeats++
			continue
		}
		out[copyBytes] = literalTag(width - shared)
		*(*[maxDecimalBytes]byte)(out[copyBytes+1:]) = [maxDecimalBytes]byte(value[shared&(maxDecimalBytes-1):])
		size += 1 + width - shared
	}
	return size + putLiteral(dst[size:], values[at:]), repeats
}

// wordsOf returns the first sixteen bytes, which for a narrower value take in part of the next.
func wordsOf(w *window) (first, second uint64) {
	return binary.BigEndian.Uint64(w[:]), binary.BigEndian.Uint64(w[8:])
}

// leadingZeros counts the zero bytes that open these words.
func leadingZeros(first, second uint64) int {
	zeros := bits.LeadingZeros64(second) + 64
	if first != 0 {
		zeros = bits.LeadingZeros64(first)
	}
	return zeros >> 3
}

// putCopy writes a copy of n bytes, and returns its size.
func putCopy(dst *window, distance, n int) int {
	if n <= maxShortCopy && distance < shortCopyWindow {
		binary.LittleEndian.PutUint16(dst[:], uint16(distance<<8|distance>>8<<5|(n-minCopy)<<2|shortCopyTag))
		return 2
	}
	binary.LittleEndian.PutUint32(dst[:], uint32(distance<<8|(n-1)<<2|longCopyTag))
	return 3
}

// literalTag opens a literal of 1 to 60 bytes.
func literalTag(n int) byte { return byte(n-1) << 2 }

// putLiteral writes so short a literal, and returns its size.
func putLiteral(dst, src []byte) int {
	dst[0] = literalTag(len(src))
	return 1 + copy(dst[1:], src)
}

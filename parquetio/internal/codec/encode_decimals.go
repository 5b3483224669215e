package codec

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/s2"
)

// A wide decimal is big-endian, and mostly starts with many bytes that only repeat its sign. Snappy's best for it is a
// copy of those from an earlier value, and a literal of the rest. Coding just that spares the library's search.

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
	*scratch = slices.Grow((*scratch)[:0], len(values)+n+2*maxDecimalBytes)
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

// putDecimals returns the size of the elements that it writes, and how many values were copied whole.
func putDecimals(dst, values []byte, width int) (size, repeats int) {
	// This has the latest value for each number of sign bytes, and each byte that follows them.
	var latest [maxDecimalBytes << 8]uint32
	size = putLiteral(dst, values, width)
	for at := width; at < len(values); at += width {
		first, last := wordsOf(values, at, width)
		sign := uint64(int64(first) >> 63)
		signBytes := min(leadingZeros(first^sign, last^sign, width), width-1)
		slot := &latest[signBytes<<8|int(values[at+signBytes])]
		distance := at - int(*slot)
		*slot = uint32(at)

		otherFirst, otherLast := wordsOf(values, at-distance, width)
		shared := leadingZeros(first^otherFirst, last^otherLast, width)
		if distance >= longCopyWindow || shared <= signBytes {
			distance = width
			otherFirst, otherLast = wordsOf(values, at-width, width)
			shared = leadingZeros(first^otherFirst, last^otherLast, width)
		}
		if shared < minCopy {
			shared = 0
		} else {
			size += putCopy(dst[size:], distance, shared)
		}
		if shared == width {
			repeats++
		} else {
			size += putLiteral(dst[size:], values[at+shared:], width-shared)
		}
	}
	return size, repeats
}

// wordsOf returns the first and the last eight bytes of the value at a position.
func wordsOf(values []byte, at, width int) (first, last uint64) {
	return binary.BigEndian.Uint64(values[at:]), binary.BigEndian.Uint64(values[at+width-8:])
}

// leadingZeros counts the zero bytes that open a value with these words.
func leadingZeros(first, last uint64, width int) int {
	if first != 0 {
		return bits.LeadingZeros64(first) >> 3
	}
	return width - 8 + bits.LeadingZeros64(last)>>3
}

// putCopy writes a copy of n bytes, and returns its size.
func putCopy(dst []byte, distance, n int) int {
	if n <= maxShortCopy && distance < shortCopyWindow {
		binary.LittleEndian.PutUint16(dst, uint16(distance<<8|distance>>8<<5|(n-minCopy)<<2|shortCopyTag))
		return 2
	}
	binary.LittleEndian.PutUint32(dst, uint32(distance<<8|(n-1)<<2|longCopyTag))
	return 3
}

// putLiteral writes the first n bytes of src as a literal, and returns its size.
func putLiteral(dst, src []byte, n int) int {
	dst[0] = byte(n-1) << 2
	if len(src) >= maxDecimalBytes {
		*(*[maxDecimalBytes]byte)(dst[1:]) = [maxDecimalBytes]byte(src)
	} else {
		copy(dst[1:], src)
	}
	return 1 + n
}

package arrowbuf

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
)

const (
	// InlineBytes is the longest value that a View holds in itself.
	InlineBytes = 12
	// PrefixBytes is how much of a longer value a View holds.
	PrefixBytes = 4
	// FirstBlock is the index of a view array's first buffer of characters, after its validity and its views.
	FirstBlock = 2
)

// Where a View's fields start. The length is at 0.
const (
	valueAt  = 4
	blockAt  = 8
	offsetAt = 12
)

// View is Arrow's 16-byte string header: a length, then either the value padded with zeros, or its first four bytes,
// the index of a block of characters and an offset in that block. Each number is 32 bits, little-endian.
//
// arrow.ViewHeader has the same bytes, but gives no access to whole words, by which views are compared and built.
type View [arrow.ViewHeaderSizeBytes]byte

var le = binary.LittleEndian

// Len returns the value's length.
func (w *View) Len() int { return int(le.Uint32(w[:])) }

// Head returns the length and the first four bytes as one word. Equal values have equal heads.
func (w *View) Head() uint64 { return w.words()[0] }

// Tail returns the second word: the rest of an inline value, or the place of a long one.
func (w *View) Tail() uint64 { return w.words()[1] }

// Prefix returns the first four bytes, padded with zeros, as a number that orders as they do.
func (w *View) Prefix() uint32 { return binary.BigEndian.Uint32(w[valueAt:]) }

// Inline returns the twelve bytes after the length, which are an inline value and its padding.
func (w *View) Inline() *[InlineBytes]byte { return (*[InlineBytes]byte)(w[valueAt:]) }

// Place returns where a value longer than InlineBytes lies.
func (w *View) Place() (block, offset int) {
	return int(le.Uint32(w[blockAt:])), int(le.Uint32(w[offsetAt:]))
}

// Move changes where a value longer than InlineBytes lies.
func (w *View) Move(block, offset int) { le.PutUint64(w[blockAt:], uint64(block)|uint64(offset)<<32) }

// Bytes returns the value, given the blocks of characters.
func (w *View) Bytes(blocks [][]byte) []byte {
	n := le.Uint32(w[:])
	if n <= InlineBytes {
		return w[valueAt : valueAt+n]
	}
	return blocks[le.Uint32(w[blockAt:])][le.Uint32(w[offsetAt:]):][:n]
}

// In returns the value, given the array that the view is a slot of.
func (w *View) In(d arrow.ArrayData) []byte {
	n := le.Uint32(w[:])
	if n <= InlineBytes {
		return w[valueAt : valueAt+n]
	}
	return d.Buffers()[FirstBlock+le.Uint32(w[blockAt:])].Bytes()[le.Uint32(w[offsetAt:]):][:n]
}

// valueMasks holds, for each inline length, the bits of the value among its first four bytes and among its last eight.
var valueMasks = func() (masks [InlineBytes + 1]struct{ prefix, tail uint64 }) {
	for n := range masks {
		masks[n].prefix = 1<<(8*min(n, PrefixBytes)) - 1
		masks[n].tail = 1<<(8*max(n-PrefixBytes, 0)) - 1
	}
	return masks
}()

// IsPaddedInline reports whether the view holds its value in itself, with nothing but zeros after it.
func (w *View) IsPaddedInline() bool {
	n := le.Uint32(w[:])
	return n <= InlineBytes && w.Head()>>32&^valueMasks[n].prefix|w.Tail()&^valueMasks[n].tail == 0
}

// Set points the view at the n bytes at offset in chars, which is block number block.
func (w *View) Set(chars []byte, block, offset, n int) {
	if offset+InlineBytes > len(chars) { // whole words cannot be loaded, and the value is short
		*w = View{byte(n)}
		copy(w[valueAt:], chars[offset:offset+n])
		return
	}
	start := (*[InlineBytes]byte)(chars[offset:])
	mask := &valueMasks[min(n, InlineBytes)]
	prefix := uint64(le.Uint32(start[:])) & mask.prefix
	tail := le.Uint64(start[PrefixBytes:]) & mask.tail
	if n > InlineBytes {
		tail = uint64(block) | uint64(offset)<<32
	}
	le.PutUint64(w[:], uint64(n)|prefix<<32)
	le.PutUint64(w[blockAt:], tail)
}

// Blocks returns the buffers of characters of a view array.
func Blocks(d arrow.ArrayData) [][]byte {
	var blocks [][]byte
	for i := FirstBlock; i < len(d.Buffers()); i++ {
		blocks = append(blocks, Bytes(d, i))
	}
	return blocks
}

// LiesIn reports whether the view is of a long value that lies inside chars, and has that value's prefix.
func (w *View) LiesIn(chars []byte) bool {
	n, offset := int(int32(le.Uint32(w[:]))), int(int32(le.Uint32(w[offsetAt:])))
	return n > InlineBytes && offset >= 0 && offset+n <= len(chars) &&
		le.Uint32(chars[offset:]) == le.Uint32(w[valueAt:])
}

// Problem says what is wrong with a view over these blocks, as the end of a sentence. It is empty for a sound view.
func (w *View) Problem(blocks [][]byte) string {
	n := w.Len()
	block, offset := w.Place()
	switch {
	case w.IsPaddedInline():
		return ""
	case n > math.MaxInt32:
		return "has a negative length"
	case n <= InlineBytes:
		return "is not padded with zeros"
	case block >= len(blocks) || offset > math.MaxInt32 || offset+n > len(blocks[block]):
		return "points outside its buffers"
	case [PrefixBytes]byte(blocks[block][offset:]) != [PrefixBytes]byte(w[valueAt:]):
		return "has a prefix that differs from its value"
	}
	return ""
}

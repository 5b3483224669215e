package capi

// #include "capi.h"
import "C"

import "unsafe"

// wordSize is the space that a pointer or a length takes in a block, and the alignment of every piece.
const wordSize = 8

// block is one allocation of C memory, handed out in aligned pieces.
type block struct {
	head *C.struct_UrsusBlock
	free []byte
}

func newBlock(size int) block {
	size += C.sizeof_struct_UrsusBlock + wordSize // the spare word keeps empty pieces inside the block
	memory := unsafe.Slice((*byte)(C.malloc(C.size_t(size))), size)
	clear(memory)
	b := block{free: memory}
	b.head = &take[C.struct_UrsusBlock](&b, 1)[0]
	return b
}

func padded(n int) int { return (n + wordSize - 1) &^ (wordSize - 1) }

// take hands out the next n values of the block.
func take[T any](b *block, n int) []T {
	piece := b.free
	b.free = b.free[padded(n*int(unsafe.Sizeof(*new(T)))):]
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(piece))), n)
}

// text stores s with a zero byte after it.
func (b *block) text(s string) *C.char {
	piece := take[byte](b, len(s)+1)
	copy(piece, s)
	return (*C.char)(unsafe.Pointer(&piece[0]))
}

// A caller's struct is cleared and moved as bytes. An assignment would show the collector's write barrier
// whatever the fields hold, which may look like pointers to freed Go memory.
func bytesOf[T any](p *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(p)), unsafe.Sizeof(*p)) }

func zero[T any](p *T) { clear(bytesOf(p)) }

// move takes a producer's struct into C memory of ours, for the caller to free.
func move[T any](from *T) *T {
	to := (*T)(C.malloc(C.size_t(unsafe.Sizeof(*from))))
	copy(bytesOf(to), bytesOf(from))
	zero(from)
	return to
}

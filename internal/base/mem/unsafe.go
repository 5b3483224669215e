package mem

import (
	"strings"
	"unsafe"

	"github.com/ursusbridge/ursusbridge/internal/base/invariants"
)

// Cast views a slice's memory as another pointer-free element type. It keeps the capacity.
func Cast[To, From any](s []From) []To {
	var (
		from From
		to   To
	)
	fromSize, toSize := int(unsafe.Sizeof(from)), int(unsafe.Sizeof(to))
	if cap(s)*fromSize < toSize {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), cap(s)*fromSize/toSize)[:len(s)*fromSize/toSize]
}

// Bytes views a slice of a pointer-free type as its bytes.
func Bytes[T any](s []T) []byte { return Cast[byte](s) }

// String views bytes that never change again as a string.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Address identifies a slice's memory, for telling shared buffers apart.
func Address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// smallAllocation is the size below which Raw leaves the work to make.
const smallAllocation = 1024

// Raw is make for a pointer-free type, without the zeroing. The caller must write every element:
// what it leaves alone holds old heap contents, or poison in a build that checks invariants.
func Raw[T any](n int) []T {
	var zero T
	size := n * int(unsafe.Sizeof(zero))
	var out []T
	if size < smallAllocation {
		out = make([]T, n)
	} else {
		// strings.Builder is the one public way to get memory that the runtime has not cleared.
		var b strings.Builder
		b.Grow(size)
		b.WriteByte(0)
		out = unsafe.Slice((*T)(unsafe.Pointer(unsafe.StringData(b.String()))), n)
	}
	if invariants.Enabled {
		invariants.Poison(Bytes(out))
	}
	return out
}

// RawBytes is Raw for n bytes that are aligned for any value.
func RawBytes(n int) []byte { return Bytes(Raw[uint64]((n + 7) / 8))[:n] }

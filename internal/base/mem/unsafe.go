package mem

import (
	"strings"
	"unsafe"
)

// Cast views a slice's memory as another pointer-free element type. It keeps the capacity.
func Cast[To, From any](s []From) []To {
	var (
		from From
		to   To
	)
	a, b := int(unsafe.Sizeof(from)), int(unsafe.Sizeof(to))
	if cap(s)*a < b {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), cap(s)*a/b)[:len(s)*a/b]
}

// Bytes views a slice of a pointer-free type as its bytes.
func Bytes[T any](s []T) []byte { return Cast[byte](s) }

// String views bytes that never change again as a string.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Address identifies a slice's memory, for telling shared buffers apart.
func Address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// Raw is make for a pointer-free type, without the zeroing. The caller must write every element:
// what it leaves alone holds old heap contents.
func Raw[T any](n int) []T {
	var zero T
	size := n * int(unsafe.Sizeof(zero))
	if size < 1024 {
		return make([]T, n)
	}
	// strings.Builder is the one public door to memory that the runtime has not cleared.
	var b strings.Builder
	b.Grow(size)
	b.WriteByte(0)
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.StringData(b.String()))), n)
}

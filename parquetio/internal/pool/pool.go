// Package pool recycles scratch memory, across row groups and files.
package pool

import (
	"math/bits"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/invariants"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// Slack is the spare capacity of every buffer, so that decoders may load whole words past its end.
const Slack = 64

// There are four sizes for each doubling: a page that views keep alive wastes at most a fifth.
const smallest = 256

// Largest is the size past which a buffer is allocated exactly, and not recycled.
const Largest = 16 << 20

var classes [4 * 25]sync.Pool

func class(n int) (index, size int) {
	shift := bits.Len(uint(n-1)) - 3
	steps := (n-1)>>shift + 1
	return 4*shift + steps - 5, steps << shift
}

// Get returns n elements of a pointer-free type, with arbitrary contents.
func Get[T any](n int) []T {
	var one [1]T
	size := max(n*len(mem.Bytes(one[:]))+Slack, smallest)
	if size <= Largest {
		var index int
		index, size = class(size)
		if b, ok := classes[index].Get().(*[]byte); ok {
			invariants.Poison(*b)
			return mem.Cast[T](*b)[:n]
		}
	}
	return mem.Cast[T](mem.Raw[byte](size))[:n]
}

// Put takes back a slice that came from Get, or nil.
func Put[T any](s []T) {
	b := mem.Bytes(s[:cap(s)])
	invariants.Poison(b)
	if len(b) < smallest || len(b) > Largest {
		return
	}
	if index, size := class(len(b)); size == len(b) {
		classes[index].Put(new(b))
	}
}

// Extend lengthens a slice from Get, or nil, by n elements, and returns the new ones.
func Extend[T any](s *[]T, n int) []T {
	old := *s
	if len(old)+n > cap(old) {
		*s = Get[T](max(len(old)+n, 2*len(old)))
		copy(*s, old)
		Put(old)
	}
	*s = (*s)[:len(old)+n]
	return (*s)[len(old):]
}

// Resize makes a slice from Get, or nil, n elements long with Slack to spare. It drops the contents.
func Resize[T any](s *[]T, n int) []T {
	if n > cap(*s) || len(mem.Bytes((*s)[n:cap(*s)])) < Slack {
		Put(*s)
		*s = Get[T](n)
	}
	*s = (*s)[:n]
	invariants.Poison(mem.Bytes((*s)[:cap(*s)]))
	return *s
}

// Free is Put, and forgets the slice.
func Free[T any](s *[]T) {
	Put(*s)
	*s = nil
}

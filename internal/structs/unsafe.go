package structs

import (
	"reflect"
	"unsafe"
)

// address is where a Go value lies. The node that goes with it knows the value's type.
type address struct{ pointer unsafe.Pointer }

func addressOf[T any](value *T) address { return address{unsafe.Pointer(value)} }

// allocate returns the address of a new zero value.
func allocate(t reflect.Type) address { return address{reflect.New(t).UnsafePointer()} }

// at returns the value at an address, whose type must have the memory layout of T. A pointer has that of an address.
func at[T any](a address) *T { return (*T)(a.pointer) }

func (a address) isNil() bool { return a.pointer == nil }

// plus returns the address of a field or an element. The offset must lie inside the same allocation.
func (a address) plus(offset uintptr) address { return address{unsafe.Add(a.pointer, offset)} }

// value returns the value at an address, which may be set.
func (a address) value(t reflect.Type) reflect.Value { return reflect.NewAt(t, a.pointer).Elem() }

// bytes returns the byte array of length n at an address.
func (a address) bytes(n int) []byte { return unsafe.Slice((*byte)(a.pointer), n) }

// elements returns where the elements of a slice of any type start, which is nil for a nil slice, and their number.
func (a address) elements() (first address, n int) {
	header := *at[[]struct{}](a)
	return address{unsafe.Pointer(unsafe.SliceData(header))}, len(header)
}

// firstElement returns where the elements of a slice start.
func firstElement(slice reflect.Value) address { return address{slice.UnsafePointer()} }

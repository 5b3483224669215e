package kernel

import (
	"math/bits"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// The arithmetic kernels take operands with a value for each of n rows, or with one value for all of them.

// unboundedBits is the resultBits of a result that no integer type is sure to hold.
const unboundedBits = 128

// indexMask returns the mask that turns a row number into an index of the operand. It is 0 for a single value,
// and all ones otherwise, so one loop serves both.
func indexMask[T any](operand []T) int {
	if len(operand) == 1 {
		return 0
	}
	return -1
}

// magnitudeBits returns x, with its bits inverted if it is negative. The OR of many such words has a bit length
// that bounds the magnitude of them all, and is cheaper to compute than an overflow check for each row.
func magnitudeBits[T int128.Integer](x T) uint64 {
	if ^T(0) > 0 { // T is unsigned.
		return uint64(x)
	}
	return uint64(int64(x) ^ int64(x)>>63)
}

// AddInts adds, wrapping on overflow. No true result is further from zero than 2^resultBits, so the caller has
// to check single rows only when that bound is outside the result's type.
func AddInts[T int128.Integer](a, b []T, n int) (out []T, resultBits int) {
	if len(a) == 1 {
		a, b = b, a
	}
	out = mem.Raw[T](n)
	var seen uint64
	if len(a) < n {
		a = broadcast(a[0], n)
	}
	a = a[:len(out)]
	if len(b) == 1 {
		y := b[0]
		seen = magnitudeBits(y)
		for i, x := range a {
			out[i] = x + y
			seen |= magnitudeBits(x)
		}
	} else {
		for i, y := range b[:len(out)] {
			out[i] = a[i] + y
			seen |= magnitudeBits(a[i]) | magnitudeBits(y)
		}
	}
	return out, bits.Len64(seen) + 1
}

// SubInts subtracts, wrapping on overflow. See AddInts for resultBits.
func SubInts[T int128.Integer](a, b []T, n int) (out []T, resultBits int) {
	out = mem.Raw[T](n)
	var seen uint64
	if len(a) == 1 && len(b) == n {
		x := a[0]
		seen = magnitudeBits(x)
		for i, y := range b[:len(out)] {
			out[i] = x - y
			seen |= magnitudeBits(y)
		}
	} else {
		maskA, maskB := indexMask(a), indexMask(b)
		for i := range out {
			x, y := a[i&maskA], b[i&maskB]
			out[i] = x - y
			seen |= magnitudeBits(x) | magnitudeBits(y)
		}
	}
	if ^T(0) > 0 {
		// T is unsigned, so even small operands can overflow, by going below zero.
		return out, unboundedBits
	}
	return out, bits.Len64(seen) + 1
}

// MulInts multiplies, wrapping on overflow. See AddInts for resultBits.
func MulInts[T int128.Integer](a, b []T, n int) (out []T, resultBits int) {
	if len(a) == 1 {
		a, b = b, a
	}
	out = mem.Raw[T](n)
	var seenA, seenB uint64
	if len(a) < n {
		a = broadcast(a[0], n)
	}
	a = a[:len(out)]
	if len(b) == 1 {
		y := b[0]
		seenB = magnitudeBits(y)
		for i, x := range a {
			out[i] = x * y
			seenA |= magnitudeBits(x)
		}
	} else {
		for i, y := range b[:len(out)] {
			out[i] = a[i] * y
			seenA |= magnitudeBits(a[i])
			seenB |= magnitudeBits(y)
		}
	}
	return out, bits.Len64(seenA) + bits.Len64(seenB)
}

// broadcast returns n copies of x.
func broadcast[T any](x T, n int) []T {
	out := mem.Raw[T](n)
	for i := range out {
		out[i] = x
	}
	return out
}

// DivInts returns quotients, rounded towards zero, or remainders. It reports whether any row had a divisor of 0
// or -1. Only those can fail, so only then does the caller have to check single rows.
func DivInts[T int128.Integer](a, b []T, n int, remainder bool) (out []T, mayFail bool) {
	out = mem.Raw[T](n)
	maskA, maskB := indexMask(a), indexMask(b)
	for i := range out {
		x, y := a[i&maskA], b[i&maskB]
		if y == 0 || y == ^T(0) {
			mayFail = true
			y |= 1 // Go panics on a division by zero.
		}
		if remainder {
			out[i] = x % y
		} else {
			out[i] = x / y
		}
	}
	return out, mayFail
}

// FloatArith applies one of + - * /.
func FloatArith[T float32 | float64](op byte, a, b []T, n int) []T {
	out := mem.Raw[T](n)
	maskA, maskB := indexMask(a), indexMask(b)
	switch op {
	case '+':
		for i := range out {
			out[i] = a[i&maskA] + b[i&maskB]
		}
	case '-':
		for i := range out {
			out[i] = a[i&maskA] - b[i&maskB]
		}
	case '*':
		for i := range out {
			out[i] = a[i&maskA] * b[i&maskB]
		}
	default:
		for i := range out {
			out[i] = a[i&maskA] / b[i&maskB]
		}
	}
	return out
}

// Convert converts each number as Go does, with no check.
func Convert[To, From int128.Integer | float32 | float64](src []From) []To {
	if same, ok := any(src).([]To); ok {
		return same
	}
	out := mem.Raw[To](len(src))[:len(src)]
	for i, x := range src {
		out[i] = To(x)
	}
	return out
}

// Extremes returns the least and the greatest of one or more integers.
func Extremes[T int128.Integer](values []T) (least, greatest T) {
	least, greatest = values[0], values[0]
	for _, x := range values {
		least, greatest = min(least, x), max(greatest, x)
	}
	return least, greatest
}

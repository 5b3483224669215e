package kernel

import (
	"math/bits"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// The arithmetic kernels take operands with a value for each of n rows, or with one value for all of them.

// spread returns the mask that turns a row number into an index of the operand.
func spread[T any](operand []T) int {
	if len(operand) == 1 {
		return 0
	}
	return -1
}

// bitsOf has the highest bit that the size of x needs, so that OR-ing many bounds them all.
func bitsOf[T int128.Integer](x T) uint64 {
	if ^T(0) > 0 {
		return uint64(x)
	}
	return uint64(int64(x) ^ int64(x)>>63)
}

// AddInts adds, wrapping on overflow. No true result is further from zero than 2^reach, so the caller need
// look at single rows only when that is out of range.
func AddInts[T int128.Integer](a, b []T, n int) (out []T, reach int) {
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
		seen = bitsOf(y)
		for i, x := range a {
			out[i] = x + y
			seen |= bitsOf(x)
		}
	} else {
		for i, y := range b[:len(out)] {
			out[i] = a[i] + y
			seen |= bitsOf(a[i]) | bitsOf(y)
		}
	}
	return out, bits.Len64(seen) + 1
}

// SubInts subtracts, as AddInts adds. An unsigned result below zero reaches past every range.
func SubInts[T int128.Integer](a, b []T, n int) (out []T, reach int) {
	out = mem.Raw[T](n)
	var seen uint64
	if len(a) == 1 && len(b) == n {
		x := a[0]
		seen = bitsOf(x)
		for i, y := range b[:len(out)] {
			out[i] = x - y
			seen |= bitsOf(y)
		}
	} else {
		ma, mb := spread(a), spread(b)
		for i := range out {
			x, y := a[i&ma], b[i&mb]
			out[i] = x - y
			seen |= bitsOf(x) | bitsOf(y)
		}
	}
	if ^T(0) > 0 {
		return out, 128
	}
	return out, bits.Len64(seen) + 1
}

// MulInts multiplies, as AddInts adds.
func MulInts[T int128.Integer](a, b []T, n int) (out []T, reach int) {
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
		seenB = bitsOf(y)
		for i, x := range a {
			out[i] = x * y
			seenA |= bitsOf(x)
		}
	} else {
		for i, y := range b[:len(out)] {
			out[i] = a[i] * y
			seenA |= bitsOf(a[i])
			seenB |= bitsOf(y)
		}
	}
	return out, bits.Len64(seenA) + bits.Len64(seenB)
}

func broadcast[T any](x T, n int) []T {
	out := mem.Raw[T](n)
	for i := range out {
		out[i] = x
	}
	return out
}

// DivInts returns quotients, rounded towards zero, or remainders. It reports whether a slot divided by zero
// or by -1, which are the divisors that can fail.
func DivInts[T int128.Integer](a, b []T, n int, remainder bool) (out []T, doubtful bool) {
	out = mem.Raw[T](n)
	ma, mb := spread(a), spread(b)
	for i := range out {
		x, y := a[i&ma], b[i&mb]
		if y == 0 || y == ^T(0) {
			doubtful = true
			y |= 1
		}
		if remainder {
			out[i] = x % y
		} else {
			out[i] = x / y
		}
	}
	return out, doubtful
}

// FloatArith applies one of + - * /.
func FloatArith[T float32 | float64](op byte, a, b []T, n int) []T {
	out := mem.Raw[T](n)
	ma, mb := spread(a), spread(b)
	switch op {
	case '+':
		for i := range out {
			out[i] = a[i&ma] + b[i&mb]
		}
	case '-':
		for i := range out {
			out[i] = a[i&ma] - b[i&mb]
		}
	case '*':
		for i := range out {
			out[i] = a[i&ma] * b[i&mb]
		}
	default:
		for i := range out {
			out[i] = a[i&ma] / b[i&mb]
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

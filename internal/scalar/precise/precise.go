// Package precise has the elementary functions for which package math is not close enough to a C library.
//
// math.Pow loses a bit for each doubling of the exponent, math.Log2 most of its digits near 1, and on amd64 math.Log
// misreads subnormal numbers and math.Exp overflows early. Here nearly every result of a logarithm or a power is the
// nearest float. math/big has no logarithm, and the libraries that add one allocate for each call.
//
// log.go and exp.go each look up a nearby point in a table, and cover the rest of the way with a short series.
// wide.go has the arithmetic on pairs of floats that fills those tables. This file has the other functions.
package precise

import "math"

// nearOverflow is an argument above which math.Sinh and math.Cosh may give infinity for a result that fits.
const nearOverflow = 709

// Sinh returns the hyperbolic sine.
func Sinh(x float64) float64 {
	if math.Abs(x) > nearOverflow {
		return math.Copysign(Cosh(x), x)
	}
	return math.Sinh(x)
}

// Cosh returns the hyperbolic cosine.
func Cosh(x float64) float64 {
	if math.Abs(x) > nearOverflow {
		root := Exp(math.Abs(x) / 2)
		return root / 2 * root
	}
	return math.Cosh(x)
}

// otherSide returns sqrt(1 - x*x), in a form that loses no digits where x is near 1 or -1.
func otherSide(x float64) float64 { return math.Sqrt((1 - x) * (1 + x)) }

// Asin returns the arc sine.
func Asin(x float64) float64 { return math.Atan2(x, otherSide(x)) }

// Acos returns the arc cosine.
func Acos(x float64) float64 { return math.Atan2(otherSide(x), x) }

// Lgamma returns the logarithm of the size of the gamma function.
func Lgamma(x float64) float64 {
	const tiny = 0x1p-70 // Below this, gamma(x) is 1/x to the last bit.
	size := math.Abs(x)
	switch {
	case size < tiny:
		return -Log(size)
	case math.IsInf(x, 0):
		return size
	}
	y, _ := math.Lgamma(x)
	return y
}

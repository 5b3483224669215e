// Package precise has the elementary functions for which package math is not close enough to a C library.
//
// math.Pow loses a bit for each doubling of the exponent, math.Log2 most of its digits near 1, and on amd64 math.Log
// misreads subnormal numbers and math.Exp overflows early. Here the logarithm is computed to about 65 bits, and
// corrects the results of package math, so that nearly every result is the nearest float. math/big has no logarithm,
// and the libraries that add one allocate for each call.
package precise

import "math"

// wide is the sum of two floats, of which lo is below the last bit of hi.
type wide struct{ hi, lo float64 }

// sum returns a+b without rounding.
func sum(a, b float64) wide {
	hi := a + b
	taken := hi - a
	return wide{hi, (a - (hi - taken)) + (b - taken)}
}

func (a wide) plus(b wide) wide {
	s := sum(a.hi, b.hi)
	return sum(s.hi, s.lo+a.lo+b.lo)
}

func (a wide) times(b wide) wide {
	hi := float64(a.hi * b.hi) // The conversion keeps the compiler from fusing this product into a sum.
	return sum(hi, math.FMA(a.hi, b.hi, -hi)+a.hi*b.lo+a.lo*b.hi)
}

func (a wide) negated() wide { return wide{-a.hi, -a.lo} }

// Each constant is the nearest float, and what that leaves over.
var (
	ln2       = wide{math.Ln2, 2.3190468138462996e-17}
	log2E     = wide{math.Log2E, 2.0355273740931033e-17}
	log10E    = wide{math.Log10E, 1.098319650216765e-17}
	twoThirds = wide{2.0 / 3, 3.700743415417188e-17}
)

// atanhTail holds the coefficients of 2*atanh(s), from that of s^25 down to that of s^5.
var atanhTail = [...]float64{
	2.0 / 25, 2.0 / 23, 2.0 / 21, 2.0 / 19, 2.0 / 17, 2.0 / 15, 2.0 / 13, 2.0 / 11, 2.0 / 9, 2.0 / 7, 2.0 / 5,
}

// logarithm returns the natural logarithm of a number that is positive and finite.
func logarithm(x float64) wide {
	m, exponent := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m, exponent = 2*m, exponent-1
	}

	// log(m) is 2*atanh(s) for s = (m-1)/(m+1), whose series falls quickly as s is within 0.18 of zero.
	divisor := sum(m, 1)
	s := wide{hi: (m - 1) / divisor.hi}
	s.lo = (math.FMA(-s.hi, divisor.hi, m-1) - s.hi*divisor.lo) / divisor.hi
	square := s.times(s)
	tail := 0.0
	for _, coefficient := range atanhTail {
		tail = (tail + coefficient) * square.hi
	}
	fromCube := square.times(s).times(twoThirds.plus(wide{hi: tail}))
	logM := wide{2 * s.hi, 2 * s.lo}.plus(fromCube)

	return ln2.times(wide{hi: float64(exponent)}).plus(logM)
}

func positiveFinite(x float64) bool { return 0 < x && x <= math.MaxFloat64 }

// scaledLog returns the natural logarithm times a factor.
func scaledLog(x float64, factor wide) float64 {
	if !positiveFinite(x) {
		return math.Log(x)
	}
	return logarithm(x).times(factor).hi
}

// Log returns the natural logarithm.
func Log(x float64) float64 { return scaledLog(x, wide{hi: 1}) }

// Log2 returns the logarithm to base 2.
func Log2(x float64) float64 { return scaledLog(x, log2E) }

// Log10 returns the logarithm to base 10.
func Log10(x float64) float64 { return scaledLog(x, log10E) }

// corrected moves an estimate to the number of the same sign whose size has the logarithm given.
func corrected(estimate float64, wanted wide) float64 {
	size := math.Abs(estimate)
	if !positiveFinite(size) {
		return estimate
	}
	miss := wanted.plus(logarithm(size).negated()).hi
	return math.FMA(estimate, math.Expm1(miss), estimate)
}

// nearOverflow is an exponent above which math.Exp may give infinity for a result that fits.
const nearOverflow = 709

// Exp returns e to the power x.
func Exp(x float64) float64 {
	estimate := math.Exp(x)
	if x > nearOverflow {
		estimate = math.Exp(x-1) * math.E
	}
	return corrected(estimate, wide{hi: x})
}

// Pow returns x to the power y.
func Pow(x, y float64) float64 {
	switch size := math.Abs(x); {
	case y == 2:
		return x * x
	case y == 0.5 || size == 1 || !positiveFinite(size) || !positiveFinite(math.Abs(y)):
		return math.Pow(x, y)
	case size < 0x1p-1022 && x > 0:
		// math.Pow would take the logarithm of a subnormal number.
		wanted := logarithm(x).times(wide{hi: y})
		return corrected(Exp(Log(x)*y), wanted)
	default:
		return corrected(math.Pow(x, y), logarithm(size).times(wide{hi: y}))
	}
}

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
	switch size := math.Abs(x); {
	case size < tiny:
		return -Log(size)
	case math.IsInf(x, 0):
		return size
	}
	y, _ := math.Lgamma(x)
	return y
}

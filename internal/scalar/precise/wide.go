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
	p := product(a.hi, b.hi)
	return sum(p.hi, p.lo+a.hi*b.lo+a.lo*b.hi)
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

// seriesLog returns the natural logarithm of a positive, finite number to about 65 bits. It is slow, and only fills
// the tables.
func seriesLog(x float64) wide {
	m, exponent := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m *= 2
		exponent--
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

// orderedSum is a quicker sum, for an a that is zero or at least as large as b.
func orderedSum(a, b float64) wide {
	hi := a + b
	return wide{hi, a - hi + b}
}

// product returns a*b without rounding.
func product(a, b float64) wide {
	hi := float64(a * b) // The conversion keeps the compiler from fusing this product into a sum.
	return wide{hi, math.FMA(a, b, -hi)}
}

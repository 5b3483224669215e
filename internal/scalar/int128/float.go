package int128

import (
	"math"
	"math/bits"
	"strconv"
)

// maxPow5 is the greatest power of five that fits 64 bits.
const maxPow5 = 27

var pow5 = func() (powers [maxPow5 + 1]uint64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 5 * powers[i-1]
	}
	return powers
}()

// Nearest returns the float that is nearest to x / 10^scale, which is what reading the decimal's text gives.
func Nearest[T float32 | float64](x Int, scale int) T {
	if x == (Int{}) {
		return 0
	}
	if scale > maxPow5 || x == Min {
		return nearestByText[T](x, scale)
	}

	// 10^scale is 5^scale * 2^scale, and only the first factor needs a division. With the dividend shifted up to
	// 127 bits and the divisor to 64, the quotient has 63 or 64, which is more than either float keeps.
	hi, lo := magnitude(x)
	zeros := bits.LeadingZeros64(hi)
	if hi == 0 {
		zeros += bits.LeadingZeros64(lo)
	}
	dividendShift := zeros - 1
	if dividendShift >= 64 {
		hi, lo = lo<<(dividendShift-64), 0
	} else {
		hi, lo = hi<<dividendShift|lo>>(64-dividendShift), lo<<dividendShift
	}
	divisorShift := bits.LeadingZeros64(pow5[scale])
	quotient, remainder := bits.Div64(hi, lo, pow5[scale]<<divisorShift)
	if remainder != 0 {
		quotient |= 1 // The bits cut off still break a tie.
	}

	rounded := float64(T(quotient))
	size := math.Ldexp(rounded, divisorShift-dividendShift-scale)
	return T(math.Copysign(size, float64(x.Hi)))
}

// nearestByText is the slow form of Nearest, for the inputs that its one division cannot take.
func nearestByText[T float32 | float64](x Int, scale int) T {
	width := 64
	if _, single := any(T(0)).(float32); single {
		width = 32
	}
	// The text is a well-formed number, and even a float32 has the range for every Int.
	nearest, _ := strconv.ParseFloat(string(Append(nil, x, scale, false)), width)
	return T(nearest)
}

// Float returns the nearest float64.
func Float(x Int) float64 {
	hi, lo := magnitude(x)
	f := float64(lo)
	if n := bits.Len64(hi); n > 0 {
		// The top 64 bits are more than a float keeps, so converting them rounds correctly.
		top := hi<<(64-n) | lo>>n
		if lo<<(64-n) != 0 {
			top |= 1 // The bits cut off still break a tie.
		}
		f = math.Ldexp(float64(top), n)
	}
	return math.Copysign(f, float64(x.Hi))
}

// FromFloat converts a whole number, and reports whether it fits.
func FromFloat(f float64) (Int, bool) {
	size := math.Abs(f)
	switch {
	case size < 0x1p63:
		return From(int64(f)), true
	case size <= 0x1p127:
		hi := uint64(size / 0x1p64)
		lo := uint64(math.Mod(size, 0x1p64))
		return withSign(hi, lo, f < 0)
	}
	return Int{}, false
}

package function

import (
	"math/bits"
)

// fit returns x, if the computation that gave it did not overflow.
func fit[T any](x T, ok bool) T {
	if !ok {
		fail("overflow: the result is out of range for its type")
	}
	return x
}

// addInt adds, and fails on overflow: that is when the sum's sign differs from those of both operands.
func addInt(a, b int64) int64 { return fit(a+b, (a^(a+b))&(b^(a+b)) >= 0) }

// subInt subtracts, and fails on overflow.
func subInt(a, b int64) int64 { return fit(a-b, (a^b)&(a^(a-b)) >= 0) }

// mulInt multiplies, and fails on overflow.
func mulInt(a, b int64) int64 { return fit(tryMul(a, b)) }

// tryMul returns a*b, and whether it fits.
func tryMul(a, b int64) (int64, bool) {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	// Correcting the unsigned product for negative factors gives the signed high word, which must be all sign bits.
	return int64(lo), int64(hi)-a>>63&b-b>>63&a == int64(lo)>>63
}

func toInt32(x int64) int32 { return fit(int32(x), x == int64(int32(x))) }

// wholeNumber converts a float that has no fraction, if it fits.
func wholeNumber(x float64) int64 { return fit(int64(x), -0x1p63 <= x && x < 0x1p63) }

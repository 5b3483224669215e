package int128

import (
	"math/big"
	"strconv"
)

// Append writes x with scale digits after the point. With bare set, a lone zero before the point is left out.
func Append(dst []byte, x Int, scale int, bare bool) []byte {
	if x.Hi < 0 {
		dst = append(dst, '-')
	}
	var buf [MaxDigits + 2]byte
	var digits []byte
	if hi, lo := magnitude(x); hi == 0 {
		digits = strconv.AppendUint(buf[:0], lo, 10)
	} else {
		digits = []byte(new(big.Int).Abs(Big(x)).String())
	}

	wholeDigits := max(len(digits)-scale, 0)
	dst = append(dst, digits[:wholeDigits]...)
	if scale == 0 {
		return dst
	}
	if wholeDigits == 0 && !bare {
		dst = append(dst, '0')
	}
	dst = append(dst, '.')
	for range scale - len(digits) {
		dst = append(dst, '0')
	}
	return append(dst, digits[wholeDigits:]...)
}

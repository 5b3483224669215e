package function

import (
	"math/bits"

	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// onWords applies a bitwise operation to both halves of two 128-bit integers.
func onWords(f func(a, b uint64) uint64, a, b hugeint) hugeint {
	return hugeint{Hi: int64(f(uint64(a.Hi), uint64(b.Hi))), Lo: f(a.Lo, b.Lo)}
}

func bitwise(f func(a, b uint64) uint64) []overload {
	return perInteger(func(t *typ) overload {
		if t == tInt128 {
			return fn2(func(a, b hugeint) hugeint { return onWords(f, a, b) }).with(total)
		}
		return sig(always(func(_ *Meter, args []*vector, n int) *vector {
			a, _ := narrowValues(args[0].Expand())
			b, _ := narrowValues(args[1].Expand())
			values := tabulate(n, func(i int) int64 { return int64(f(uint64(a[i]), uint64(b[i]))) })
			return fromNarrow(t, values, allValid(args, n))
		}), t, t, t).with(total)
	})
}

// invert is bitwise NOT, which is the same as subtracting from a number whose bits are all set.
func invert(t *typ) overload {
	_, ones := rangeOf(t)
	if t.IsSigned() {
		ones = int128.From(-1)
	}
	return sig(always(onStored(t, func(x, _ hugeint) (hugeint, bool) { return int128.Sub(ones, x) })), t, t).with(total)
}

// shift makes the overload of a shift for a type. f is given two to the power of the count. If the count is negative
// or beyond the type's width, it is given the count itself, and beyond is set.
func shift(f func(x, power hugeint, beyond bool) (hugeint, bool)) func(*typ) overload {
	return func(t *typ) overload {
		return sig(always(onStored(t, func(x, by hugeint) (hugeint, bool) {
			if by.Hi != 0 || by.Lo >= uint64(8*t.Width()) {
				return f(x, by, true)
			}
			// A shift by 64 or more gives 0, so only one of the words gets the bit.
			power := hugeint{Hi: int64(uint64(1) << (by.Lo - 64)), Lo: 1 << by.Lo}
			return f(x, power, false)
		})), t, t, t)
	}
}

func shiftLeft(x, power hugeint, beyond bool) (hugeint, bool) {
	if x.Hi < 0 || beyond && power.Hi < 0 {
		fail("a negative number cannot be shifted left, nor a number by a negative count")
	}
	if beyond || power == int128.Min {
		return x, x == hugeint{}
	}
	return int128.Mul(x, power)
}

func shiftRight(x, power hugeint, beyond bool) (hugeint, bool) {
	switch {
	case beyond:
		return hugeint{}, true
	case power == int128.Min:
		return int128.From(x.Hi >> 63), true
	}
	return floorDivide(x, power), true
}

func bitCount(t *typ) overload {
	result := tInt8
	if t == tInt128 {
		result = tInt16
	}
	return sig(always(onStored(result, func(x, _ hugeint) (hugeint, bool) {
		// Widening a negative number to 128 bits set bits that its own type does not have.
		extension := (128 - 8*t.Width()) & int(x.Hi>>63)
		return int128.From(int64(bits.OnesCount64(uint64(x.Hi)) + bits.OnesCount64(x.Lo) - extension)), true
	})), result, t).with(total)
}

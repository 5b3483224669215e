// Package int128 is checked arithmetic on the 128-bit integers that hold HUGEINT and DECIMAL values.
//
// int128.go has the arithmetic, float.go converts to and from floats, and parse.go and format.go read and write
// decimal text.
package int128

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"

	"github.com/ursusbridge/ursusbridge/seams"
)

// Int is a signed 128-bit integer.
type Int = seams.Int128

// MaxDigits is the most digits with which every number fits an Int.
const MaxDigits = 38

// The ends of the range.
var (
	Min = Int{Hi: math.MinInt64}
	Max = Int{Hi: math.MaxInt64, Lo: math.MaxUint64}
)

// Pow10 holds the powers of ten.
var Pow10 = func() (powers [MaxDigits + 1]Int) {
	powers[0].Lo = 1
	for i := 1; i < len(powers); i++ {
		powers[i], _ = Mul(powers[i-1], From(10))
	}
	return powers
}()

// Integer is any of Go's sized integers.
type Integer interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// From widens an int64.
func From(x int64) Int { return Int{Hi: x >> 63, Lo: uint64(x)} }

// Of widens any integer.
func Of[T Integer](x T) Int {
	if x < 0 {
		return Int{Hi: -1, Lo: uint64(x)}
	}
	return Int{Lo: uint64(x)}
}

// To narrows x, and reports whether it fits.
func To[T Integer](x Int) (T, bool) { return T(x.Lo), Of(T(x.Lo)) == x }

// Cmp orders two values.
func Cmp(a, b Int) int {
	if a.Hi != b.Hi {
		return cmp.Compare(a.Hi, b.Hi)
	}
	return cmp.Compare(a.Lo, b.Lo)
}

// Add returns a+b, and whether it fits.
func Add(a, b Int) (Int, bool) {
	lo, carry := bits.Add64(a.Lo, b.Lo, 0)
	hi := a.Hi + b.Hi + int64(carry)
	// A sum has overflowed if its sign differs from those of both operands.
	return Int{Hi: hi, Lo: lo}, (a.Hi^hi)&(b.Hi^hi) >= 0
}

// Sub returns a-b, and whether it fits.
func Sub(a, b Int) (Int, bool) {
	lo, borrow := bits.Sub64(a.Lo, b.Lo, 0)
	hi := a.Hi - b.Hi - int64(borrow)
	// A difference has overflowed if a's sign differs from both b's and the result's.
	return Int{Hi: hi, Lo: lo}, (a.Hi^b.Hi)&(a.Hi^hi) >= 0
}

// Neg returns -x. Min stays Min.
func Neg(x Int) Int {
	x, _ = Sub(Int{}, x)
	return x
}

// magnitude returns |x| as an unsigned number.
func magnitude(x Int) (hi, lo uint64) {
	if x.Hi < 0 {
		x = Neg(x)
	}
	return uint64(x.Hi), x.Lo
}

// withSign undoes magnitude, and reports whether the result fits.
func withSign(hi, lo uint64, negative bool) (Int, bool) {
	x := Int{Hi: int64(hi), Lo: lo}
	if negative {
		return Neg(x), x.Hi >= 0 || x == Min
	}
	return x, x.Hi >= 0
}

// Mul returns a*b, and whether it fits.
func Mul(a, b Int) (Int, bool) {
	aHi, aLo := magnitude(a)
	bHi, bLo := magnitude(b)
	// The product can fit only if one factor fits 64 bits. If there is one, it becomes b.
	if bHi != 0 {
		aHi, bHi = bHi, aHi
		aLo, bLo = bLo, aLo
	}
	hi, lo := bits.Mul64(aLo, bLo)
	lost, cross := bits.Mul64(aHi, bLo)
	hi, carry := bits.Add64(hi, cross, 0)
	negative := a.Hi^b.Hi < 0
	x, ok := withSign(hi, lo, negative)
	return x, ok && bHi|lost|carry == 0
}

// QuoRem divides towards zero. b is not zero. Min / -1 wraps to Min.
func QuoRem(a, b Int) (quo, rem Int) {
	aHi, aLo := magnitude(a)
	bHi, bLo := magnitude(b)
	if bHi != 0 {
		q, r := new(big.Int).QuoRem(Big(a), Big(b), new(big.Int))
		return fromBig(q), fromBig(r)
	}
	// With a divisor of one word, this is long division in two steps.
	lo, r := bits.Div64(aHi%bLo, aLo, bLo)
	quo, _ = withSign(aHi/bLo, lo, a.Hi^b.Hi < 0)
	rem, _ = withSign(0, r, a.Hi < 0)
	return quo, rem
}

// DivRound divides by a positive number, and rounds halves away from zero.
func DivRound(a, b Int) Int {
	quo, rem := QuoRem(a, b)
	step := From(1)
	if rem.Hi < 0 {
		rem = Neg(rem)
		step = From(-1)
	}
	// This asks whether rem is at least half of b. Doubling rem could overflow.
	rest, _ := Sub(b, rem)
	if Cmp(rem, rest) >= 0 {
		quo, _ = Add(quo, step)
	}
	return quo
}

// Shift multiplies x by 10^digits, and rounds if digits is negative. It reports whether the result fits.
func Shift(x Int, digits int) (Int, bool) {
	switch {
	case digits == 0:
		return x, true
	case digits < -MaxDigits:
		return Int{}, true
	case digits < 0:
		return DivRound(x, Pow10[-digits]), true
	case digits > MaxDigits:
		return x, x == Int{}
	}
	return Mul(x, Pow10[digits])
}

// Fits reports whether x has at most that many digits.
func Fits(x Int, digits int32) bool {
	hi, lo := magnitude(x)
	limit := Pow10[digits]
	return hi < uint64(limit.Hi) || hi == uint64(limit.Hi) && lo < limit.Lo
}

// Big returns x as a big.Int.
func Big(x Int) *big.Int {
	z := big.NewInt(x.Hi)
	return z.Add(z.Lsh(z, 64), new(big.Int).SetUint64(x.Lo))
}

// fromBig returns the low 128 bits of z.
func fromBig(z *big.Int) Int {
	lo := new(big.Int).And(z, new(big.Int).SetUint64(math.MaxUint64))
	return Int{Hi: new(big.Int).Rsh(z, 64).Int64(), Lo: lo.Uint64()}
}

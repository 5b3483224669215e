package function

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
	"github.com/ursusbridge/ursusbridge/internal/scalar/precise"
)

func maths() []entry {
	return []entry{
		def("abs, @", "abs(-1.5)",
			"The absolute value.",
			absolutes()...),
		def("sign", "sign(-2.5)",
			"-1, 0 or 1.",
			fn1(signOf).with(total)),
		def("round", "round(2.345, 2)",
			"Rounds to a number of places, which may be negative. Halves go away from zero.",
			rounding(math.Round, int128.DivRound, signedTypes)...),
		def("round_even, roundbankers", "round_even(2.5, 0)",
			"Rounds halves to the even neighbour.",
			rounding(math.RoundToEven, divideToEven, signedTypes)...),
		def("trunc", "trunc(-2.78, 1)",
			"Rounds towards zero.",
			rounding(math.Trunc, truncDivide, integerTypes)...),
		def("floor", "floor(-2.5)",
			"Rounds down.",
			wholeRounding(math.Floor, floorDivide)...),
		def("ceil, ceiling", "ceil(2.1)",
			"Rounds up.",
			wholeRounding(math.Ceil, ceilDivide)...),
		defDouble("even", "2.5", "Rounds away from zero to an even number.", roundAwayToEven),
		def("pow, power, **, ^", "2 ** 10",
			"A power.",
			fn2(precise.Pow).with(total)),
		defDouble("sqrt", "2", "The square root.", math.Sqrt),
		defDouble("cbrt", "27", "The cube root.", math.Cbrt),
		defDouble("exp", "0", "A power of e.", precise.Exp),
		defDouble("ln", "1", "The natural logarithm.", precise.Log),
		defDouble("log2", "8", "The logarithm to base 2.", precise.Log2),
		def("log, log10", "log(2, 8)",
			"The logarithm to base 10, or to the base given first.",
			fn1(precise.Log10).with(total),
			fn2(logToBase).with(total)),
		defDouble("sin", "0", "The sine.", math.Sin),
		defDouble("cos", "0", "The cosine.", math.Cos),
		defDouble("tan", "0", "The tangent.", math.Tan),
		defDouble("cot", "0", "The cotangent.", func(x float64) float64 { return 1 / math.Tan(x) }),
		defDouble("asin", "1", "The arc sine.", precise.Asin),
		defDouble("acos", "1", "The arc cosine.", precise.Acos),
		defDouble("atan", "1", "The arc tangent.", math.Atan),
		def("atan2", "atan2(1, 0)",
			"The angle of the point (y, x).",
			fn2(math.Atan2).with(total)),
		defDouble("sinh", "0", "The hyperbolic sine.", precise.Sinh),
		defDouble("cosh", "0", "The hyperbolic cosine.", precise.Cosh),
		defDouble("tanh", "0", "The hyperbolic tangent.", math.Tanh),
		defDouble("asinh", "0", "The inverse of sinh.", math.Asinh),
		defDouble("acosh", "1", "The inverse of cosh.", math.Acosh),
		defDouble("atanh", "0", "The inverse of tanh.", math.Atanh),
		defDouble("degrees", "pi()", "Radians as degrees.", func(x float64) float64 { return x * (180 / math.Pi) }),
		defDouble("radians", "180", "Degrees as radians.", func(x float64) float64 { return x * (math.Pi / 180) }),
		defDouble("gamma", "5", "The gamma function.", math.Gamma),
		defDouble("lgamma", "1", "The logarithm of gamma.", precise.Lgamma),
		def("pi", "pi()",
			"The constant π.",
			fn0(func(*call) *vector { return column.Scalar(tDouble, math.Pi) })),
		def("factorial, !__postfix", "factorial(20)",
			"The product of 1 to n.",
			fn1(factorial)),
		def("gcd, greatest_common_divisor", "gcd(12, 18)",
			"The greatest common divisor.",
			narrowOrWide(gcd)...),
		def("lcm, least_common_multiple", "lcm(4, 6)",
			"The least common multiple.",
			narrowOrWide(lcm)...),
		def("fdiv", "fdiv(-7, 2)",
			"Division, rounded down.",
			fn2(floorQuotient[float64]),
			fn2(floorQuotient[float32])),
		def("fmod", "fmod(-7, 2)",
			"The remainder of fdiv.",
			fn2(floorMod[float64]),
			fn2(floorMod[float32])),
		def("isnan", "isnan(0 / 0)",
			"Whether a number is NaN.",
			fn1(math.IsNaN).with(total)),
		def("isinf", "isinf(1 / 0)",
			"Whether a number is infinite.",
			fn1(func(x float64) bool { return math.IsInf(x, 0) }).with(total),
			constantFor(anyTimestamp, false)),
		def("isfinite", "isfinite(1.5)",
			"Whether a number is neither infinite nor NaN.",
			fn1(isFinite).with(total),
			constantFor(anyTimestamp, true)),
		def("signbit", "signbit(-1.5)",
			"Whether the sign bit is set.",
			fn1(math.Signbit).with(total)),
		def("nextafter", "nextafter(1.0::DOUBLE, 2)",
			"The next float in a direction.",
			fn2(math.Nextafter),
			fn2(math.Nextafter32)),
		def("random", "random() < 1",
			"A random number from 0 up to 1.",
			sig(always(randomRows), tDouble).with(volatile|total)),
		def("&", "12 & 10",
			"Bitwise AND.",
			bitwise(func(a, b uint64) uint64 { return a & b })...),
		def("|", "12 | 10",
			"Bitwise OR.",
			bitwise(func(a, b uint64) uint64 { return a | b })...),
		def("xor", "xor(12, 10)",
			"Bitwise exclusive OR.",
			bitwise(func(a, b uint64) uint64 { return a ^ b })...),
		def("~", "~5",
			"Bitwise NOT; between two texts, `regexp_full_match`.",
			append(perInteger(invert), sig(bindRegexTest(true), tBool, tText, tText))...),
		def("<<", "1 << 4",
			"Shifts left. Overflow is an error.",
			perInteger(shift(shiftLeft))...),
		def(">>", "-8 >> 1",
			"Shifts right.",
			perInteger(shift(shiftRight))...),
		def("bit_count", "bit_count(7)",
			"The number of bits that are set.",
			mapped(signedTypes, bitCount)...),
	}
}

// defDouble is the entry of a function from one DOUBLE to another that never fails. Its example is a call on argument.
func defDouble(name, argument, doc string, f func(float64) float64) entry {
	return def(name, name+"("+argument+")", doc, fn1(f).with(total))
}

func signOf(x float64) int8 { return int8(column.Bit(x > 0)) - int8(column.Bit(x < 0)) }

func roundAwayToEven(x float64) float64 {
	whole := math.Ceil(math.Abs(x))
	return math.Copysign(math.Ceil(whole/2)*2, x)
}

func randomRows(_ *Meter, _ []*vector, n int) *vector {
	return column.New(tDouble, tabulate(n, func(int) float64 { return rand.Float64() }), nil)
}

// constantFor gives one value for every argument that is not null.
func constantFor(param *typ, value bool) overload {
	return sig(always(func(_ *Meter, args []*vector, n int) *vector {
		return column.BoolScalar(value).Repeat(0, n).Masked(args[0].Valid)
	}), tBool, param).with(total)
}

// onFloat32 makes a function on DOUBLE serve FLOAT.
func onFloat32(f func(float64) float64) func(float32) float32 {
	return func(x float32) float32 { return float32(f(float64(x))) }
}

func floorQuotient[T float32 | float64](a, b T) T { return T(math.Floor(float64(a / b))) }

func floorMod[T float32 | float64](a, b T) T {
	rest := modFloats(a, b)
	switch {
	case rest == 0:
		return 0 // It may have been -0.
	case (rest < 0) != (b < 0):
		return rest + b
	}
	return rest
}

func logToBase(base, x float64) float64 { return precise.Log10(x) / precise.Log10(base) }

// onStored applies f to the stored integers of the first and the last argument. A result out of range is an error.
func onStored(t *typ, f func(a, b hugeint) (hugeint, bool)) evaluator {
	return func(_ *Meter, args []*vector, n int) *vector {
		a := readWide(args[0])
		b := readWide(args[len(args)-1])
		valid := allValid(args, n)
		out := exactRows(t, valid, n, func(i int) (hugeint, bool) { return f(a.at(i), b.at(i)) })
		return fit(out, out.Valid.Count(n) == valid.Count(n))
	}
}

func absolutes() []overload {
	return append(perInteger(absExact),
		absExact(anyDecimal),
		fn1(math.Abs).with(total),
		fn1(onFloat32(math.Abs)).with(total))
}

func abs(x hugeint) (hugeint, bool) {
	if x.Hi < 0 {
		return int128.Neg(x), x != int128.Min
	}
	return x, true
}

func absExact(param *typ) overload {
	return sig(func(c *call) evaluator {
		t := c.result
		slow := onStored(t, func(x, _ hugeint) (hugeint, bool) { return abs(x) })
		least, _ := rangeOf(t)
		return func(m *Meter, args []*vector, n int) *vector {
			values, ok := narrowValues(args[0])
			// The least integer of a width has no opposite in that width.
			mayOverflow := slices.Contains(values, math.MinInt64) || t.Width() < 8 && slices.Contains(values, int64(least.Lo))
			if !ok || mayOverflow {
				return slow(m, args, n)
			}
			return fromNarrow(t, mapped(values, func(x int64) int64 { return max(x, -x) }), args[0].Valid)
		}
	}, nil, param).prepared(sameAsFirst)
}

func factorial(n int32) hugeint {
	if n < 0 {
		fail("the factorial of a negative number is undefined")
	}
	product := int128.From(1)
	for ; n > 1; n-- {
		product = fit(int128.Mul(product, int128.Of(n)))
	}
	return product
}

// narrowOrWide returns the overloads of f for BIGINT and for HUGEINT.
func narrowOrWide(f func(a, b hugeint) (hugeint, bool)) []overload {
	return mapped([]*typ{tInt64, tInt128}, func(t *typ) overload { return sig(always(onStored(t, f)), t, t, t) })
}

func gcd(a, b hugeint) (hugeint, bool) {
	for b != (hugeint{}) {
		_, rem := int128.QuoRem(a, b)
		a = b
		b = rem
	}
	return abs(a)
}

func lcm(a, b hugeint) (hugeint, bool) {
	if a == (hugeint{}) || b == (hugeint{}) {
		return hugeint{}, true
	}
	divisor := fit(gcd(a, b))
	return abs(fit(int128.Mul(a, truncDivide(b, divisor))))
}

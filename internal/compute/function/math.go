package function

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
	"github.com/ursusbridge/ursusbridge/internal/scalar/precise"
)

func maths() []entry {
	real := func(name, argument, doc string, f func(float64) float64) entry {
		return def(name, (&entry{names: name}).name()+"("+argument+")", doc, fn1(f).with(total))
	}
	return []entry{
		def("abs, @", "abs(-1.5)", "The absolute value.", append(perInteger(absExact), absExact(anyDecimal),
			fn1(math.Abs).with(total), fn1(single32(math.Abs)).with(total))...),
		def("sign", "sign(-2.5)", "-1, 0 or 1.",
			fn1(func(x float64) int8 { return int8(column.Bit(x > 0)) - int8(column.Bit(x < 0)) }).with(total)),
		def("round", "round(2.345, 2)", "Rounds to a number of places, which may be negative. Halves go away from zero.",
			rounding(math.Round, int128.DivRound, integerTypes[:5])...),
		def("round_even, roundbankers", "round_even(2.5, 0)", "Rounds halves to the even neighbour.",
			rounding(math.RoundToEven, divideToEven, integerTypes[:5])...),
		def("trunc", "trunc(-2.78, 1)", "Rounds towards zero.", rounding(math.Trunc, truncDivide, integerTypes)...),
		def("floor", "floor(-2.5)", "Rounds down.", wholeRounding(math.Floor, floorDivide)...),
		def("ceil, ceiling", "ceil(2.1)", "Rounds up.", wholeRounding(math.Ceil, ceilDivide)...),
		real("even", "2.5", "Rounds away from zero to an even number.", func(x float64) float64 {
			return math.Copysign(math.Ceil(math.Ceil(math.Abs(x))/2)*2, x)
		}),
		def("pow, power, **, ^", "2 ** 10", "A power.", fn2(precise.Pow).with(total)),
		real("sqrt", "2", "The square root.", math.Sqrt),
		real("cbrt", "27", "The cube root.", math.Cbrt),
		real("exp", "0", "A power of e.", precise.Exp),
		real("ln", "1", "The natural logarithm.", precise.Log),
		real("log2", "8", "The logarithm to base 2.", precise.Log2),
		def("log, log10", "log(2, 8)", "The logarithm to base 10, or to the base given first.",
			fn1(precise.Log10).with(total), fn2(logToBase).with(total)),
		real("sin", "0", "The sine.", math.Sin),
		real("cos", "0", "The cosine.", math.Cos),
		real("tan", "0", "The tangent.", math.Tan),
		real("cot", "0", "The cotangent.", func(x float64) float64 { return 1 / math.Tan(x) }),
		real("asin", "1", "The arc sine.", precise.Asin),
		real("acos", "1", "The arc cosine.", precise.Acos),
		real("atan", "1", "The arc tangent.", math.Atan),
		def("atan2", "atan2(1, 0)", "The angle of the point (y, x).", fn2(math.Atan2).with(total)),
		real("sinh", "0", "The hyperbolic sine.", precise.Sinh),
		real("cosh", "0", "The hyperbolic cosine.", precise.Cosh),
		real("tanh", "0", "The hyperbolic tangent.", math.Tanh),
		real("asinh", "0", "The inverse of sinh.", math.Asinh),
		real("acosh", "1", "The inverse of cosh.", math.Acosh),
		real("atanh", "0", "The inverse of tanh.", math.Atanh),
		real("degrees", "pi()", "Radians as degrees.", func(x float64) float64 { return x * (180 / math.Pi) }),
		real("radians", "180", "Degrees as radians.", func(x float64) float64 { return x * (math.Pi / 180) }),
		real("gamma", "5", "The gamma function.", math.Gamma),
		real("lgamma", "1", "The logarithm of gamma.", precise.Lgamma),
		def("pi", "pi()", "The constant π.", fn0(func(*call) *vector { return column.Scalar(tDouble, math.Pi) })),
		def("factorial, !__postfix", "factorial(20)", "The product of 1 to n.", fn1(factorial)),
		def("gcd, greatest_common_divisor", "gcd(12, 18)", "The greatest common divisor.", narrowOrWide(gcd)...),
		def("lcm, least_common_multiple", "lcm(4, 6)", "The least common multiple.", narrowOrWide(lcm)...),
		def("fdiv", "fdiv(-7, 2)", "Division, rounded down.", fn2(floorQuotient[float64]), fn2(floorQuotient[float32])),
		def("fmod", "fmod(-7, 2)", "The remainder of fdiv.", fn2(floorMod[float64]), fn2(floorMod[float32])),
		def("isnan", "isnan(0 / 0)", "Whether a number is NaN.", fn1(math.IsNaN).with(total)),
		def("isinf", "isinf(1 / 0)", "Whether a number is infinite.",
			fn1(func(x float64) bool { return math.IsInf(x, 0) }).with(total), constantFor(anyTimestamp, false)),
		def("isfinite", "isfinite(1.5)", "Whether a number is neither infinite nor NaN.", fn1(isFinite).with(total),
			constantFor(anyTimestamp, true)),
		def("signbit", "signbit(-1.5)", "Whether the sign bit is set.", fn1(math.Signbit).with(total)),
		def("nextafter", "nextafter(1.0::DOUBLE, 2)", "The next float in a direction.", fn2(math.Nextafter),
			fn2(math.Nextafter32)),
		def("random", "random() < 1", "A random number from 0 up to 1.", sig(always(func(_ []*vector, n int) *vector {
			return column.New(tDouble, tabulate(n, func(int) float64 { return rand.Float64() }), nil)
		}), tDouble).with(volatile|total)),
		def("&", "12 & 10", "Bitwise AND.", bitwise(func(a, b uint64) uint64 { return a & b })...),
		def("|", "12 | 10", "Bitwise OR.", bitwise(func(a, b uint64) uint64 { return a | b })...),
		def("xor", "xor(12, 10)", "Bitwise exclusive OR.", bitwise(func(a, b uint64) uint64 { return a ^ b })...),
		def("~", "~5", "Bitwise NOT; between two texts, `regexp_full_match`.",
			append(perInteger(invert), sig(bindRegexTest(true), tBool, tText, tText))...),
		def("<<", "1 << 4", "Shifts left. Overflow is an error.", perInteger(shift(shiftLeft))...),
		def(">>", "-8 >> 1", "Shifts right.", perInteger(shift(shiftRight))...),
		def("bit_count", "bit_count(7)", "The number of bits that are set.", mapped(integerTypes[:5], bitCount)...),
	}
}

// fn0 is a function with one value for the whole statement.
func fn0(value func(*call) *vector, params ...*typ) overload {
	return sig(func(c *call) evaluator {
		v := value(c)
		c.result = v.Type
		return func(_ []*vector, n int) *vector { return v.Repeat(0, n) }
	}, nil, params...).with(total)
}

func constantFor(param *typ, value bool) overload {
	return sig(always(func(args []*vector, n int) *vector {
		return column.BoolScalar(value).Repeat(0, n).Masked(args[0].Valid)
	}), tBool, param).with(total)
}

func single32(f func(float64) float64) func(float32) float32 {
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
	return func(args []*vector, n int) *vector {
		a, b, valid := readWide(args[0]), readWide(args[len(args)-1]), allValid(args, n)
		out := exactRows(t, valid, n, func(i int) (hugeint, bool) { return f(a.at(i), b.at(i)) })
		return fit(out, out.Valid.Count(n) == valid.Count(n))
	}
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
		return func(args []*vector, n int) *vector {
			values, ok := narrowValues(args[0])
			if !ok || slices.Contains(values, math.MinInt64) || t.Width() < 8 && slices.Contains(values, int64(least.Lo)) {
				return slow(args, n)
			}
			return fromNarrow(t, mapped(values, func(x int64) int64 { return max(x, -x) }), args[0].Valid)
		}
	}, nil, param).prepared(sameAsFirst)
}

// A divider divides by a positive number, with its own way of rounding.
type divider func(a, b hugeint) hugeint

func truncDivide(a, b hugeint) hugeint {
	quo, _ := int128.QuoRem(a, b)
	return quo
}

func ceilDivide(a, b hugeint) hugeint { return int128.Neg(floorDivide(int128.Neg(a), b)) }

func divideToEven(a, b hugeint) hugeint {
	quo, rem := int128.QuoRem(a, b)
	if twice, ok := int128.Add(rem, rem); ok && (twice == b || twice == int128.Neg(b)) && quo.Lo&1 == 0 {
		return quo
	}
	return int128.DivRound(a, b)
}

// roundStored drops digits from the end of x, and puts back zeros for some of them.
func roundStored(divide divider, x hugeint, dropped, restored int) (hugeint, bool) {
	if dropped <= 0 {
		return x, true
	} else if dropped > int128.MaxDigits {
		return hugeint{}, true
	}
	return int128.Shift(divide(x, int128.Pow10[dropped]), restored)
}

func wholeRounding(round func(float64) float64, divide divider) []overload {
	return []overload{fn1(round).with(total), fn1(single32(round)).with(total), sig(roundDecimal(divide), nil, anyDecimal)}
}

func rounding(round func(float64) float64, divide divider, integers []*typ) []overload {
	toNearest := round(1.5) == 2
	// Scaling can land on a half that x is not quite at. What it lost says which side x is on.
	settle := func(scaled, lost float64) float64 {
		if lost != 0 && math.Abs(scaled-math.Trunc(scaled)) == 0.5 && toNearest {
			return math.Round(scaled + math.Copysign(0.5, lost))
		}
		return round(scaled)
	}
	toPlaces := func(x float64, places int32) float64 {
		if factor := math.Pow10(int(places)); places >= 0 && math.Abs(x*factor) < 0x1p53 {
			scaled := float64(x * factor)
			return math.Copysign(settle(scaled, math.FMA(x, factor, -scaled))/factor, x)
		} else if places >= 0 || !isFinite(x) {
			return x
		}
		factor := math.Pow10(-int(places))
		if rounded := settle(x/factor, math.FMA(-x/factor, factor, x)) * factor; isFinite(rounded) {
			return math.Copysign(rounded, x)
		}
		return 0
	}
	all := append(wholeRounding(round, divide), fn2(toPlaces).with(total), sig(roundDecimal(divide), nil, anyDecimal, tInt32),
		fn2(func(x float32, places int32) float32 { return float32(toPlaces(float64(x), places)) }).with(total))
	for _, t := range integers {
		all = append(all, unchanged(t), sig(always(onStored(t, func(x, places hugeint) (hugeint, bool) {
			return roundStored(divide, x, -int(places.Lo), -int(places.Lo))
		})), t, t, tInt32))
	}
	return all
}

func roundDecimal(divide divider) func(*call) evaluator {
	return func(c *call) evaluator {
		t, places := c.types[0], int(option(c, 1, int32(0)))
		c.result = column.DecimalOf(t.Precision, int32(min(max(places, 0), int(t.Scale))))
		if places < 0 && t.Scale == 0 && c.name != "trunc" {
			c.result.Precision = min(t.Precision+1, int128.MaxDigits) // 99 can become 100
		}
		if c.name == "round" && places >= 0 {
			return convertFirst(exactCast(t, c.result))
		}
		return onStored(c.result, func(x, _ hugeint) (hugeint, bool) {
			return roundStored(divide, x, int(t.Scale)-places, max(-places, 0))
		})
	}
}

func convertFirst(convert converter) evaluator {
	return func(args []*vector, _ int) *vector { return anyLayout(convert, args[0]) }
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

func narrowOrWide(f func(a, b hugeint) (hugeint, bool)) []overload {
	return mapped([]*typ{tInt64, tInt128}, func(t *typ) overload { return sig(always(onStored(t, f)), t, t, t) })
}

func gcd(a, b hugeint) (hugeint, bool) {
	for b != (hugeint{}) {
		_, rem := int128.QuoRem(a, b)
		a, b = b, rem
	}
	return abs(a)
}

func lcm(a, b hugeint) (hugeint, bool) {
	if a == (hugeint{}) || b == (hugeint{}) {
		return hugeint{}, true
	}
	return abs(fit(int128.Mul(a, truncDivide(b, fit(gcd(a, b))))))
}

func onWords(f func(a, b uint64) uint64, a, b hugeint) hugeint {
	return hugeint{Hi: int64(f(uint64(a.Hi), uint64(b.Hi))), Lo: f(a.Lo, b.Lo)}
}

func bitwise(f func(a, b uint64) uint64) []overload {
	return perInteger(func(t *typ) overload {
		if t == tInt128 {
			return fn2(func(a, b hugeint) hugeint { return onWords(f, a, b) }).with(total)
		}
		return sig(always(func(args []*vector, n int) *vector {
			a, _ := narrowValues(args[0].Expand())
			b, _ := narrowValues(args[1].Expand())
			return fromNarrow(t, tabulate(n,
				func(i int) int64 { return int64(f(uint64(a[i]), uint64(b[i]))) }), allValid(args, n))
		}), t, t, t).with(total)
	})
}

func invert(t *typ) overload {
	_, ones := rangeOf(t)
	if t.IsSigned() {
		ones = int128.From(-1)
	}
	return sig(always(onStored(t, func(x, _ hugeint) (hugeint, bool) { return int128.Sub(ones, x) })), t, t).with(total)
}

func shift(f func(x, power hugeint, beyond bool) (hugeint, bool)) func(*typ) overload {
	return func(t *typ) overload {
		return sig(always(onStored(t, func(x, by hugeint) (hugeint, bool) {
			if by.Hi != 0 || by.Lo >= uint64(8*t.Width()) {
				return f(x, by, true)
			}
			return f(x, hugeint{Hi: int64(uint64(1) << (by.Lo - 64)), Lo: 1 << by.Lo}, false)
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
		extension := (128 - 8*t.Width()) & int(x.Hi>>63)
		return int128.From(int64(bits.OnesCount64(uint64(x.Hi)) + bits.OnesCount64(x.Lo) - extension)), true
	})), result, t).with(total)
}

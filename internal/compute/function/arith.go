package function

import (
	"math"
	"math/bits"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// operator is one of + - * % and / for the division of integers.
type operator byte

func arithmetic() []entry {
	signed := append(perInteger(unchanged), unchanged(tFloat), unchanged(tDouble), unchanged(anyDecimal))
	negated := mapped(signed, func(o overload) overload { return sig(bindNegate, nil, o.params...) })
	joinLists := sig(bindListConcat, nil, anyList, anyList).with(seesNulls)
	return []entry{
		def("+, add", "1.5 + 2",
			"Addition. A time of day wraps at midnight. Lists are joined as by `list_concat`.",
			slices.Concat(numeric('+'), signed, temporalSums(), []overload{joinLists})...),
		def("-, subtract", "DATE '2024-03-01' - DATE '2024-02-01'",
			"Subtraction, or negation.",
			slices.Concat(numeric('-'), negated, temporalDifferences())...),
		def("*, multiply", "1.25 * 1.5",
			"Multiplication. The scales of decimals add up.",
			slices.Concat(numeric('*'), temporalProducts())...),
		def("/", "7 / 2",
			"Division in floating point, where a zero divisor gives infinity.",
			append([]overload{floatOp[float32]('/'), floatOp[float64]('/')}, temporalQuotients()...)...),
		def("//, divide", "7 // 2",
			"Division that rounds integers towards zero.",
			append(integerOps('/'), fn2(divideFloats[float32]), fn2(divideFloats[float64]))...),
		def("%, mod", "-7 % 2",
			"The remainder, which has the sign of the dividend.",
			append(integerOps('%'), fn2(modFloats[float32]), fn2(math.Mod), decimalOp('%'))...),
	}
}

var (
	signedTypes  = []*typ{tInt8, tInt16, tInt32, tInt64, tInt128}
	integerTypes = slices.Concat(signedTypes, []*typ{tUint8, tUint16, tUint32, tUint64})
)

// perInteger makes an overload for each integer type.
func perInteger(f func(*typ) overload) []overload { return mapped(integerTypes, f) }

// numeric returns the overloads of an operator for integers, floats and decimals.
func numeric(op operator) []overload {
	return append(integerOps(op), floatOp[float32](op), floatOp[float64](op), decimalOp(op))
}

func integerOps(op operator) []overload {
	return perInteger(func(t *typ) overload { return sig(always(op.exact(t)), t, t, t) })
}

func floatOp[T float32 | float64](op operator) overload {
	t := sqlType[T]()
	return sig(always(func(_ *Meter, args []*vector, n int) *vector {
		a, b := read[T](args[0]), read[T](args[1])
		return column.New(t, kernel.FloatArith(byte(op), a.values, b.values, n), allValid(args, n))
	}), t, t, t).with(total)
}

func divideFloats[T float32 | float64](a, b T) T {
	if b == 0 {
		fail("division by zero")
	}
	return a / b
}

func modFloats[T float32 | float64](a, b T) T { return T(math.Mod(float64(a), float64(b))) }

func bindNegate(c *call) evaluator {
	t := c.types[0]
	c.result = t
	if t.IsFloat() {
		minusOne := castTo(nil, column.Scalar(tDouble, -1.0), t, false)
		c.traits |= total
		if t.Kind == column.Float32 {
			return withSecond(floatOp[float32]('*').bind(c), minusOne)
		}
		return withSecond(floatOp[float64]('*').bind(c), minusOne)
	}
	subtract := operator('-').exact(t)
	zero := column.Nulls(t, 1) // A null slot holds zero, in any type.
	zero.Valid = nil
	return func(m *Meter, args []*vector, n int) *vector {
		return subtract(m, []*vector{zero.Repeat(0, n), args[0]}, n)
	}
}

// withSecond fixes the second argument of an evaluator.
func withSecond(eval evaluator, second *vector) evaluator {
	return func(m *Meter, args []*vector, n int) *vector {
		return eval(m, []*vector{args[0], second.Repeat(0, n)}, n)
	}
}

// decimalOp follows DuckDB's rules for the result's precision.
func decimalOp(op operator) overload {
	return sig(func(c *call) evaluator {
		a, b := c.types[0], c.types[1]
		scale := max(a.Scale, b.Scale)
		precision := max(a.Precision-a.Scale, b.Precision-b.Scale) + scale
		switch op {
		case '*':
			scale = a.Scale + b.Scale
			precision = a.Precision + b.Precision
			if scale > int128.MaxDigits {
				refuse("the product of %s and %s needs a scale of %d, and the most is 38: cast one to DOUBLE", a, b, scale)
			}
		case '%':
			if precision > int128.MaxDigits {
				c.types = []*typ{tDouble, tDouble}
				c.result = tDouble
				return fn2(math.Mod).bind(c)
			}
		default:
			precision++
		}
		limit := int32(int128.MaxDigits)
		if op == '*' && max(a.Precision, b.Precision) <= narrowDigits && scale < narrowDigits {
			limit = narrowDigits
		}
		// A HUGEINT may have one digit more than the decimal that it is cast to.
		fromHugeint := c.args[0].Type.Kind == column.Int128 || c.args[1].Type.Kind == column.Int128
		if op != '%' && precision <= limit && !fromHugeint {
			c.traits |= total
		}
		c.result = column.DecimalOf(min(precision, limit), scale)
		for i, t := range c.types {
			if op != '*' && t.Scale != scale {
				c.types[i] = c.result
			}
		}
		return op.exact(c.result)
	}, nil, anyDecimal, anyDecimal)
}

// narrowDigits is the most digits with which every number fits 64 bits.
const narrowDigits = 18

// exact returns the operator on the stored integers of an integer, decimal or temporal type.
func (op operator) exact(t *typ) evaluator {
	switch t.Physical() {
	case column.Int8:
		return integerOp[int8](op, t)
	case column.Int16:
		return integerOp[int16](op, t)
	case column.Int32:
		return integerOp[int32](op, t)
	case column.Int64:
		return integerOp[int64](op, t)
	case column.Uint8:
		return integerOp[uint8](op, t)
	case column.Uint16:
		return integerOp[uint16](op, t)
	case column.Uint32:
		return integerOp[uint32](op, t)
	case column.Uint64:
		return integerOp[uint64](op, t)
	}
	safeBits := headroom(t)
	return func(_ *Meter, args []*vector, n int) *vector {
		a := unrepeated(args[0]).Narrowed()
		b := unrepeated(args[1]).Narrowed()
		if a.Layout == column.Narrow && b.Layout == column.Narrow {
			if out, resultBits := wrapping(op, a.Int64s(), b.Int64s(), n); resultBits <= safeBits {
				return column.New(t, out, allValid(args, n))
			}
		}
		return column.New(t, op.checked(t, args, n), allValid(args, n))
	}
}

// headroom returns the exponent of the greatest power of two that fits both t and 64 bits.
func headroom(t *typ) int {
	_, greatest := rangeOf(t)
	if greatest.Hi != 0 || greatest.Lo > math.MaxInt64 {
		return 62
	}
	return bits.Len64(greatest.Lo) - 1
}

func integerOp[T int128.Integer](op operator, t *typ) evaluator {
	safeBits := headroom(t)
	return func(_ *Meter, args []*vector, n int) *vector {
		out, resultBits := wrapping(op, read[T](args[0]).values, read[T](args[1]).values, n)
		if resultBits > safeBits {
			op.checked(t, args, n) // It fails if a row did overflow. If none did, out is right.
		}
		return column.New(t, out, allValid(args, n))
	}
}

// wrapping runs the kernel of an operator, which wraps around on overflow. It also returns a bound on the bits of the
// true results: if 2^resultBits is in range, nothing has wrapped.
func wrapping[T int128.Integer](op operator, a, b []T, n int) (out []T, resultBits int) {
	switch op {
	case '+':
		return kernel.AddInts(a, b, n)
	case '-':
		return kernel.SubInts(a, b, n)
	case '*':
		return kernel.MulInts(a, b, n)
	}
	out, doubtful := kernel.DivInts(a, b, n, op == '%')
	if doubtful {
		resultBits = 128 // No type has this much headroom, so the caller checks each row.
	}
	return out, resultBits
}

// checked computes in 128 bits, and fails on the first row that is not null and does not fit t.
func (op operator) checked(t *typ, args []*vector, n int) []hugeint {
	a := readWide(args[0])
	b := readWide(args[1])
	valid := allValid(args, n)
	least, greatest := rangeOf(t)
	out := mem.Raw[hugeint](n)
	for i := range out {
		x := a.at(i)
		y := b.at(i)
		ok := true
		var z hugeint
		switch {
		case op == '+':
			z, ok = int128.Add(x, y)
		case op == '-':
			z, ok = int128.Sub(x, y)
		case op == '*':
			z, ok = int128.Mul(x, y)
		case y == hugeint{}:
			if valid.Has(i) {
				fail("division by zero")
			}
		case op == '%':
			_, z = int128.QuoRem(x, y)
		default:
			z, _ = int128.QuoRem(x, y)
			ok = x != int128.Min || y != int128.From(-1)
		}
		out[i] = z
		fits := ok && int128.Cmp(z, least) >= 0 && int128.Cmp(z, greatest) <= 0
		if !fits && valid.Has(i) {
			fail("overflow: %s %c %s does not fit %s", show(args[0], i), op, show(args[1], i), t)
		}
	}
	return out
}

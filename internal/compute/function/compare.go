package function

import (
	"bytes"
	"math"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

func comparisons() []entry {
	return []entry{
		def("=, ==", "1 = 1.0", "Equality. NaN equals itself.", comparison(kernel.Eq)),
		def("<>, !=", "'a' <> 'A'", "Inequality.", comparison(kernel.Ne)),
		def("<", "[1, 2] < [1, 3]", "Less than. Text is ordered by its bytes, and NaN is above every number.",
			comparison(kernel.Lt)),
		def("<=", "INTERVAL 30 DAY <= INTERVAL 1 MONTH", "At most.", comparison(kernel.Le)),
		def(">", "DATE '2024-01-02' > '2024-01-01'", "Greater than.", comparison(kernel.Gt)),
		def(">=", "2 >= 1.5", "At least.", comparison(kernel.Ge)),
		def("is distinct from", "1 IS DISTINCT FROM NULL", "Inequality, with null as a value.",
			comparison(kernel.Distinct).with(seesNulls)),
		def("is not distinct from", "NULL IS NOT DISTINCT FROM NULL", "Equality, with null as a value.",
			comparison(kernel.NotDistinct).with(seesNulls)),
		def("in", "2 IN (1, 2, NULL)", "Whether a value equals any item. Null if it does not and an item is null.",
			sig(bindIn, tBool, anyType, anyType, anyType).with(variadic|seesNulls|total)),
		def("not", "NOT true", "Negation.", sig(always(not), tBool, tBool).with(total),
			sig(always(not), tBool, tDouble).prepared(func(c *call) { c.castAllTo(tBool) }).with(total)),
		def("is null", "NULL IS NULL", "Whether a value is null.", sig(always(func(args []*vector, n int) *vector {
			return column.NewBool(args[0].Valid.Not(n), n, nil)
		}), tBool, anyType).with(seesNulls|total)),
		def("is not null", "1 IS NOT NULL", "Whether a value is not null.", sig(always(func(args []*vector, n int) *vector {
			return column.NewBool(args[0].Valid, n, nil)
		}), tBool, anyType).with(seesNulls|total)),
		def("nullif", "nullif(1, 1)", "The first argument, or null if it equals the second.",
			sig(bindNullIf, nil, anyType, anyType).with(seesNulls)),
		def("least", "least(3, NULL, 1.5)", "The smallest argument that is not null.", extremeOf(-1)),
		def("greatest", "greatest('a', 'b')", "The largest argument that is not null.", extremeOf(1)),
	}
}

func not(args []*vector, n int) *vector {
	return column.NewBool(args[0].Bits().Not(n), n, args[0].Valid)
}

func (c *call) castAllTo(t *typ) {
	for i := range c.types {
		c.types[i] = t
	}
}

func comparison(op kernel.Op) overload {
	return sig(func(c *call) evaluator {
		c.castAllTo(comparedAs(c.env, c.args, !slices.Contains([]kernel.Op{kernel.Lt, kernel.Le, kernel.Gt, kernel.Ge}, op)))
		return func(args []*vector, _ int) *vector { return kernel.Compare(op, args[0], args[1]) }
	}, tBool, anyType, anyType).with(total)
}

// comparedAs returns the type in which values are compared. That is the type of the one argument that
// varies, if the constants lose nothing in it: a column left bare can prune a scan.
func comparedAs(env *Env, args []Arg, equality bool) *typ {
	t, err := commonOrder(args, equality)
	if err != nil && equality {
		// A test for equality reads text as the type of the other side.
		t, err = Common(mapped(args, func(a Arg) Arg {
			if isTextual(a.Type) {
				return Arg{Type: tText, Literal: true}
			}
			return a
		})...)
	}
	if err != nil {
		a, b := clashingTypes(args)
		refuse("cannot compare %s with %s without a cast", a, b)
	}
	varies := func(a Arg) bool { return a.Const == nil }
	if i := slices.IndexFunc(args, varies); i >= 0 && !args[i].Type.Equal(t) && !slices.ContainsFunc(args[i+1:], varies) {
		own := args[i].Type
		if !slices.ContainsFunc(args, func(a Arg) bool { return !varies(a) && !comparesAlike(env, a.Const, own, t) }) {
			return own
		}
	}
	if t.Kind == column.Decimal {
		// Common gives up fractional digits before whole ones. Here that would make unequal values equal.
		for _, a := range args {
			t = column.DecimalOf(t.Precision, max(t.Scale, a.Type.Scale))
		}
	}
	return t
}

// clashingTypes returns the type of the leading arguments, and that of the first which does not mix with it.
func clashingTypes(args []Arg) (leading, other *typ) {
	leading = tNull
	for _, a := range args {
		if a.isTextLiteral() {
			continue
		}
		other = a.Type
		both := unifier{}.unify(leading, other)
		if both == nil {
			break
		}
		leading = both
	}
	return leading, other
}

// commonOrder is Common for values that are compared. Only its own categories have a place in an ENUM's order.
func commonOrder(args []Arg, equality bool) (*typ, error) {
	enum := slices.IndexFunc(args, func(a Arg) bool { return countEnums(a.Type) > 0 })
	if enum < 0 {
		return Common(args...)
	}
	t, err := Common(mapped(args, func(a Arg) Arg {
		if isText(a.Type) && a.Const != nil {
			a.Type, a.Literal = tText, true
		}
		return a
	})...)
	if err == nil && !equality && countEnums(t) < countEnums(args[enum].Type) {
		refuse("%.1000s can be ranked only against its own categories: to compare text, cast it to VARCHAR", args[enum].Type)
	}
	return t, err
}

func countEnums(t *typ) int {
	n := int(column.Bit(isEnum(t)))
	for _, f := range t.Fields {
		n += countEnums(f.Type)
	}
	return n
}

// comparesAlike reports whether a constant compares with every value of the type own just as it would if
// both were cast to the type shared.
func comparesAlike(env *Env, constant *vector, own, shared *typ) bool {
	if constant.Type.Kind == column.Null {
		return true
	}
	switch precise := map[column.Kind]int32{column.Float32: 6, column.Float64: 15}[shared.Kind]; {
	case own.IsNested() || own.Kind == column.Null:
		return false
	case isExact(own) && isExact(constant.Type):
		shared = constant.Type
	case own.Kind == column.Decimal && own.Precision <= precise:
	case own.IsInteger() && precise > 0:
		if size := math.Abs(floatAt(castTo(env, constant, tDouble, true), 0)); size >= math.Pow10(int(precise)) {
			return false
		}
	case shared.Zone == "UTC" && own.Zone == "" && constant.Type.Zone == "UTC":
	case !Lossless(own, shared):
		return false
	}
	narrowed := castTo(env, constant, own, true)
	return narrowed.IsNull(0) == constant.IsNull(0) && bytes.Equal(
		kernel.AppendKey(nil, castTo(env, narrowed, shared, true), 0), kernel.AppendKey(nil, castTo(env, constant, shared, true), 0))
}

func bindIn(c *call) evaluator {
	t := comparedAs(c.env, c.args, true)
	c.castAllTo(t)
	var (
		constants []*vector
		varying   []int
	)
	for i := 1; i < len(c.args); i++ {
		if v := c.constant(i); v != nil {
			constants, c.absorbed = append(constants, v), c.absorbed+1
		} else {
			varying, c.absorbed = append(varying, i), 0
		}
	}
	set := kernel.NewSet(column.Concat(t, constants))
	return func(args []*vector, n int) (found *vector) {
		if len(constants) > 0 {
			found = set.Contains(args[0])
		}
		for _, i := range varying {
			found = either(found, kernel.Compare(kernel.Eq, args[0], args[i]))
		}
		return found
	}
}

// trueBits marks the rows that are true and not null.
func trueBits(v *vector) column.Bitmap { return column.And(v.Bits(), v.Valid, v.Len) }

// either is SQL's OR. a may be nil.
func either(a, b *vector) *vector {
	if a == nil {
		return b
	}
	bits := column.Or(trueBits(a), trueBits(b), a.Len)
	return column.NewBool(bits, a.Len, column.Or(bits, column.And(a.Valid, b.Valid, a.Len), a.Len))
}

func bindNullIf(c *call) evaluator {
	t := comparedAs(c.env, c.args, true)
	c.types[1], c.result = t, c.types[0]
	convert := caster{env: c.env}.between(c.result, t)
	return func(args []*vector, n int) *vector {
		return args[0].Masked(trueBits(kernel.Compare(kernel.Eq, anyLayout(convert, args[0]), args[1])).Not(n))
	}
}

// extremeOf is least for a negative sign, and greatest for a positive one.
func extremeOf(sign int) overload {
	return sig(func(c *call) evaluator {
		c.result = must(commonOrder(c.args, false))
		c.castAllTo(c.result)
		op := kernel.Gt
		if sign < 0 {
			op = kernel.Lt
		}
		return func(args []*vector, n int) *vector {
			best := args[0]
			for _, next := range args[1:] {
				wins := column.Or(trueBits(kernel.Compare(op, next, best)), best.Valid.Not(n), n)
				rows := column.Sequence(0, n)
				for i := range rows {
					rows[i] += int32(n) * int32(column.Bit(wins.Get(i)))
				}
				best = column.Concat(c.result, []*vector{best, next}).Take(rows)
			}
			return best
		}
	}, nil, anyType, anyType).with(variadic | seesNulls | total)
}

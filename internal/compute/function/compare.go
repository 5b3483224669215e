package function

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

func comparisons() []entry {
	return []entry{
		def("=, ==", "1 = 1.0",
			"Equality. NaN equals itself.",
			comparison(kernel.Eq)),
		def("<>, !=", "'a' <> 'A'",
			"Inequality.",
			comparison(kernel.Ne)),
		def("<", "[1, 2] < [1, 3]",
			"Less than. Text is ordered by its bytes, and NaN is above every number.",
			comparison(kernel.Lt)),
		def("<=", "INTERVAL 30 DAY <= INTERVAL 1 MONTH",
			"At most.",
			comparison(kernel.Le)),
		def(">", "DATE '2024-01-02' > '2024-01-01'",
			"Greater than.",
			comparison(kernel.Gt)),
		def(">=", "2 >= 1.5",
			"At least.",
			comparison(kernel.Ge)),
		def("is distinct from", "1 IS DISTINCT FROM NULL",
			"Inequality, with null as a value.",
			comparison(kernel.Distinct).with(seesNulls)),
		def("is not distinct from", "NULL IS NOT DISTINCT FROM NULL",
			"Equality, with null as a value.",
			comparison(kernel.NotDistinct).with(seesNulls)),
		def("in", "2 IN (1, 2, NULL)",
			"Whether a value equals any item. Null if it does not and an item is null.",
			sig(bindIn, tBool, anyType, anyType, anyType).with(variadic|seesNulls|total)),
		def("not", "NOT true",
			"Negation.",
			sig(always(not), tBool, tBool).with(total),
			sig(bindNotNumber, tBool, tDouble).with(total)),
		def("is null", "NULL IS NULL",
			"Whether a value is null.",
			sig(always(isNull), tBool, anyType).with(seesNulls|total)),
		def("is not null", "1 IS NOT NULL",
			"Whether a value is not null.",
			sig(always(isNotNull), tBool, anyType).with(seesNulls|total)),
		def("nullif", "nullif(1, 1)",
			"The first argument, or null if it equals the second.",
			sig(bindNullIf, nil, anyType, anyType).with(seesNulls)),
		def("least", "least(3, NULL, 1.5)",
			"The smallest argument that is not null.",
			extremeOf(smallest)),
		def("greatest", "greatest('a', 'b')",
			"The largest argument that is not null.",
			extremeOf(largest)),
	}
}

func isNull(_ *Meter, args []*vector, n int) *vector {
	return column.NewBool(args[0].Valid.Not(n), n, nil)
}

func isNotNull(_ *Meter, args []*vector, n int) *vector { return column.NewBool(args[0].Valid, n, nil) }

func bindNotNumber(c *call) evaluator {
	c.castAllTo(tBool)
	return not
}

func not(_ *Meter, args []*vector, n int) *vector {
	return column.NewBool(args[0].Bits().Not(n), n, args[0].Valid)
}

func comparison(op kernel.Op) overload {
	return sig(func(c *call) evaluator {
		ranks := op == kernel.Lt || op == kernel.Le || op == kernel.Gt || op == kernel.Ge
		c.castAllTo(comparedAs(c.env, c.args, !ranks))
		return func(m *Meter, args []*vector, _ int) *vector { return m.compare(op, args[0], args[1]) }
	}, tBool, anyType, anyType).with(total)
}

// bindIn puts the constant items into a set, and compares with the others one by one.
func bindIn(c *call) evaluator {
	t := comparedAs(c.env, c.args, true)
	c.castAllTo(t)
	var (
		constants []*vector
		varying   []int
	)
	for i := 1; i < len(c.args); i++ {
		if v := c.constant(i); v != nil {
			constants = append(constants, v)
			c.absorbed++
		} else {
			varying = append(varying, i)
			c.absorbed = 0 // Only constants at the end can be left out.
		}
	}
	set := kernel.NewSet(column.Concat(t, constants))
	return func(m *Meter, args []*vector, n int) (found *vector) {
		if len(constants) > 0 {
			found = set.Contains(args[0])
		}
		for _, i := range varying {
			m.poll()
			found = either(found, m.compare(kernel.Eq, args[0], args[i]))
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
	bothValid := column.And(a.Valid, b.Valid, a.Len)
	return column.NewBool(bits, a.Len, column.Or(bits, bothValid, a.Len))
}

func bindNullIf(c *call) evaluator {
	t := comparedAs(c.env, c.args, true)
	c.result = c.types[0]
	c.types[1] = t
	convert := caster{env: c.env}.between(c.result, t)
	return func(m *Meter, args []*vector, n int) *vector {
		m.KeepExpanded(args[0])
		equal := m.compare(kernel.Eq, anyLayout(m, convert, args[0]), args[1])
		return args[0].Masked(trueBits(equal).Not(n))
	}
}

// extremeOf is least for the sign smallest, and greatest for largest.
func extremeOf(sign int) overload {
	return sig(func(c *call) evaluator {
		c.result = must(commonOrder(c.args, false))
		c.castAllTo(c.result)
		op := kernel.Gt
		if sign < 0 {
			op = kernel.Lt
		}
		return func(m *Meter, args []*vector, n int) *vector {
			m.KeepExpanded(args...)
			best := args[0]
			for _, next := range args[1:] {
				m.poll()
				wins := column.Or(trueBits(m.compare(op, next, best)), best.Valid.Not(n), n)
				// With next placed after best, adding n to a row's number picks it from next.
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

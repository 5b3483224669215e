package function

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

// pickers are the aggregates that choose or combine single values.
func pickers() []entry {
	return []entry{
		def("first, arbitrary", "first(n)",
			"The first value, null or not.",
			edgeValue(false, keepNulls)),
		def("last", "last(n)",
			"The last value, null or not.",
			edgeValue(true, keepNulls)),
		def("any_value", "any_value(s)",
			"The first value that is not null.",
			edgeValue(false, skipNulls)),
		def("arg_min, argmin, min_by", "arg_min(s, n)",
			"The first argument where the second is smallest, or a list of the n smallest.",
			argExtreme(smallest, skipNulls),
			topValues(smallest, 1)),
		def("arg_max, argmax, max_by", "arg_max(s, n)",
			"The first argument where the second is largest, or a list of the n largest.",
			argExtreme(largest, skipNulls),
			topValues(largest, 1)),
		def("arg_min_null", "arg_min_null(s, n)",
			"As arg_min, where the first argument may be null.",
			argExtreme(smallest, keepNulls)),
		def("arg_max_null", "arg_max_null(s, n)",
			"As arg_max, where the first argument may be null.",
			argExtreme(largest, keepNulls)),
		def("bool_and", "bool_and(n > 1)",
			"Whether every value is true.",
			folding(func(a, b bool) bool { return a && b })),
		def("bool_or", "bool_or(n > 1)",
			"Whether any value is true.",
			folding(func(a, b bool) bool { return a || b })),
		def("product", "product(n)",
			"The product.",
			folding(func(a, b float64) float64 { return a * b })),
		def("bit_and", "bit_and(n)",
			"The bitwise AND.",
			bitFolding(func(a, b uint64) uint64 { return a & b })...),
		def("bit_or", "bit_or(n)",
			"The bitwise OR.",
			bitFolding(func(a, b uint64) uint64 { return a | b })...),
		def("bit_xor", "bit_xor(n)",
			"The bitwise exclusive OR.",
			bitFolding(func(a, b uint64) uint64 { return a ^ b })...),
	}
}

// The values of reducer.nullable for an aggregate that skips a null first argument, and for one that keeps it.
const (
	skipNulls = 0
	keepNulls = 1
)

// argExtreme keeps the first argument of the row at which the second is smallest or largest.
func argExtreme(sign, nullable int) overload {
	return agg(func(c *call) reducer[keyed] {
		c.result = c.types[0]
		return keyedExtreme(c.result, sign, 1, nullable)
	}, nil, anyType, anyType).with(ordered)
}

// edgeValue keeps the first or the last value.
func edgeValue(last bool, nullable int) overload {
	return agg(func(c *call) reducer[[]byte] {
		t := c.types[0]
		c.result = t
		return reducer[[]byte]{
			nullable: nullable,
			update: func(a *accumulator[[]byte], groups []int32, args []*vector) {
				for i, g := range groups {
					s := &a.states[g]
					// Of a run of rows in one group, only the last can be the group's last.
					if *s == nil || last && (i+1 == len(groups) || groups[i+1] != g) {
						setBytes(&a.heap, s, appendValue((*s)[:0], args[0], i))
					}
				}
			},
			merge: func(a *accumulator[[]byte], into, from *[]byte) {
				if *from != nil && (last || *into == nil) {
					setBytes(&a.heap, into, append((*into)[:0], *from...))
				}
			},
			result: builtResults(t, func(b *column.Builder, s *[]byte) { readValue(b, t, *s) }),
		}
	}, nil, anyType).with(ordered)
}

// foldOf combines values two at a time.
func foldOf[T any](
	values func(args []*vector) []T, f func(a, b T) T, result func([]maybe[T]) *vector,
) reducer[maybe[T]] {
	add := func(s *maybe[T], x T) {
		if s.seen {
			x = f(s.value, x)
		}
		*s = maybe[T]{x, true}
	}
	return reducer[maybe[T]]{
		update: func(a *accumulator[maybe[T]], groups []int32, args []*vector) {
			for i, x := range values(args) {
				add(&a.states[groups[i]], x)
			}
		},
		merge: func(_ *accumulator[maybe[T]], into, from *maybe[T]) {
			if from.seen {
				add(into, from.value)
			}
		},
		result: result,
	}
}

// folding is the aggregate that combines its argument's values with f.
func folding[T any](f func(a, b T) T) overload {
	t := sqlType[T]()
	values := func(args []*vector) []T { return read[T](args[0]).values }
	return agg(func(*call) reducer[maybe[T]] {
		return foldOf(values, f, results(t, (*maybe[T]).get))
	}, t, t)
}

// bitFolding is folding for a bitwise operation, on every integer type.
func bitFolding(f func(a, b uint64) uint64) []overload {
	values := func(args []*vector) []hugeint { return wideValues(args[0]) }
	combine := func(a, b hugeint) hugeint { return onWords(f, a, b) }
	return perInteger(func(t *typ) overload {
		result := func(states []maybe[hugeint]) *vector {
			return exactRows(t, nil, len(states), func(i int) (hugeint, bool) { return states[i].get() })
		}
		return agg(func(*call) reducer[maybe[hugeint]] { return foldOf(values, combine, result) }, t, t)
	})
}

// maxTop bounds the n of min(x, n) and its kin.
const maxTop = 1_000_000

// topValues lists the first argument of the n rows at which argument number by is furthest in the direction of sign.
func topValues(sign, by int) overload {
	params := append(slices.Repeat([]*typ{anyType}, by+1), tInt64)
	return agg(func(c *call) reducer[[]keyed] {
		n := int(clampPosition(option(c, by+1, int64(1))))
		if n < 1 || n >= maxTop {
			refuse("%s lists from 1 up to %d values, not %d", c.name, maxTop, n)
		}
		c.result = column.ListOf(c.types[0])
		return topReducer(c.env, c.result, n, sign, by)
	}, nil, params...).with(ordered)
}

func topReducer(env *Env, result *typ, n, sign, by int) reducer[[]keyed] {
	const overhead = 96 // the bytes charged for a candidate besides its key and its value
	size := func(k keyed) int64 { return int64(cap(k.key) + cap(k.value) + overhead) }
	best := func(all []keyed) []keyed {
		slices.SortStableFunc(all, polled(env, func(a, b keyed) int { return -sign * slices.Compare(a.key, b.key) }))
		return all[:min(len(all), n)]
	}
	// Candidates gather up to twice n, and a few more for a small n, so that sorting them costs little for each row.
	maxCandidates := 2*n + 8
	add := func(heap *int64, s *[]keyed, k keyed) {
		*s = append(*s, k)
		*heap += size(k)
		if len(*s) <= maxCandidates {
			return
		}
		kept := best(*s)
		for _, dropped := range (*s)[n:] {
			*heap -= size(dropped)
		}
		*s = kept
	}
	return reducer[[]keyed]{
		update: func(a *accumulator[[]keyed], groups []int32, args []*vector) {
			for i, g := range groups {
				candidate := keyed{key: kernel.AppendKey(nil, args[by], i), value: appendValue(nil, args[0], i)}
				add(&a.heap, &a.states[g], candidate)
			}
		},
		merge: func(a *accumulator[[]keyed], into, from *[]keyed) {
			for _, k := range *from {
				add(&a.heap, into, k)
			}
		},
		result: builtResults(result, func(b *column.Builder, s *[]keyed) {
			for _, k := range best(slices.Clone(*s)) {
				readValue(b.Kid(0), result.Elem(), k.value)
			}
			endRow(b, len(*s) > 0)
		}),
	}
}

// endRow ends a list, which is null if the group had no rows.
func endRow(b *column.Builder, present bool) {
	if present {
		b.EndRow()
	} else {
		b.AppendNull()
	}
}

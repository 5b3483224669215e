package function

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

// pickers are the aggregates that choose or combine single values.
func pickers() []entry {
	by := func(sign, nullable int) overload {
		return agg(func(c *call) reducer[keyed] {
			c.result = c.types[0]
			return keyedExtreme(c.result, sign, 1, nullable)
		}, nil, anyType, anyType).with(ordered)
	}
	return []entry{
		def("first, arbitrary", "first(n)", "The first value, null or not.", edgeValue(false, 1)),
		def("last", "last(n)", "The last value, null or not.", edgeValue(true, 1)),
		def("any_value", "any_value(s)", "The first value that is not null.", edgeValue(false, 0)),
		def("arg_min, argmin, min_by", "arg_min(s, n)",
			"The first argument where the second is smallest, or a list of the n smallest.",
			by(-1, 0), topValues(-1, 1)),
		def("arg_max, argmax, max_by", "arg_max(s, n)",
			"The first argument where the second is largest, or a list of the n largest.",
			by(1, 0), topValues(1, 1)),
		def("arg_min_null", "arg_min_null(s, n)", "As arg_min, where the first argument may be null.", by(-1, 1)),
		def("arg_max_null", "arg_max_null(s, n)", "As arg_max, where the first argument may be null.", by(1, 1)),
		def("bool_and", "bool_and(n > 1)", "Whether every value is true.", folding(func(a, b bool) bool { return a && b })),
		def("bool_or", "bool_or(n > 1)", "Whether any value is true.", folding(func(a, b bool) bool { return a || b })),
		def("product", "product(n)", "The product.", folding(func(a, b float64) float64 { return a * b })),
		def("bit_and", "bit_and(n)", "The bitwise AND.", bitFolding(func(a, b uint64) uint64 { return a & b })...),
		def("bit_or", "bit_or(n)", "The bitwise OR.", bitFolding(func(a, b uint64) uint64 { return a | b })...),
		def("bit_xor", "bit_xor(n)", "The bitwise exclusive OR.", bitFolding(func(a, b uint64) uint64 { return a ^ b })...),
	}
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
					if s := &a.states[g]; *s == nil || last && (i+1 == len(groups) || groups[i+1] != g) {
						keep(&a.heap, s, appendValue((*s)[:0], args[0], i))
					}
				}
			},
			merge: func(a *accumulator[[]byte], into, from *[]byte) {
				if *from != nil && (last || *into == nil) {
					keep(&a.heap, into, append((*into)[:0], *from...))
				}
			},
			result: built(t, func(b *column.Builder, s *[]byte) { readValue(b, t, *s) }),
		}
	}, nil, anyType).with(ordered)
}

// foldOf combines values two at a time.
func foldOf[T any](values func(args []*vector) []T, f func(a, b T) T, result func([]maybe[T]) *vector) reducer[maybe[T]] {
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

func folding[T any](f func(a, b T) T) overload {
	t := sqlType[T]()
	return agg(func(*call) reducer[maybe[T]] {
		return foldOf(func(args []*vector) []T { return read[T](args[0]).values }, f, results(t, (*maybe[T]).get))
	}, t, t)
}

func bitFolding(f func(a, b uint64) uint64) []overload {
	return perInteger(func(t *typ) overload {
		return agg(func(*call) reducer[maybe[hugeint]] {
			values := func(args []*vector) []hugeint { return wideValues(args[0]) }
			return foldOf(values, func(a, b hugeint) hugeint { return onWords(f, a, b) },
				func(states []maybe[hugeint]) *vector {
					return exactRows(t, nil, len(states), func(i int) (hugeint, bool) { return states[i].get() })
				})
		}, t, t)
	})
}

// maxTop bounds the n of min(x, n) and its kin.
const maxTop = 1_000_000

// topValues lists the first argument of the n rows at which argument number by is furthest in the direction of sign.
func topValues(sign, by int) overload {
	return agg(func(c *call) reducer[[]keyed] {
		t, n := c.types[0], int(near(option(c, by+1, int64(1))))
		if c.result = column.ListOf(t); n < 1 || n >= maxTop {
			refuse("%s lists from 1 up to %d values, not %d", c.name, maxTop, n)
		}
		best := func(all []keyed) []keyed {
			slices.SortStableFunc(all, func(a, b keyed) int { return -sign * slices.Compare(a.key, b.key) })
			return all[:min(len(all), n)]
		}
		size := func(k keyed) int64 { return int64(cap(k.key) + cap(k.value) + 96) }
		// Candidates pile up to twice n, so that sorting them costs little for each row.
		add := func(heap *int64, s *[]keyed, k keyed) {
			if *s, *heap = append(*s, k), *heap+size(k); len(*s) > 2*n+8 {
				kept := best(*s)
				for _, dropped := range (*s)[n:] {
					*heap -= size(dropped)
				}
				*s = kept
			}
		}
		return reducer[[]keyed]{
			update: func(a *accumulator[[]keyed], groups []int32, args []*vector) {
				for i, g := range groups {
					add(&a.heap, &a.states[g], keyed{kernel.AppendKey(nil, args[by], i), appendValue(nil, args[0], i)})
				}
			},
			merge: func(a *accumulator[[]keyed], into, from *[]keyed) {
				for _, k := range *from {
					add(&a.heap, into, k)
				}
			},
			result: built(c.result, func(b *column.Builder, s *[]keyed) {
				for _, k := range best(slices.Clone(*s)) {
					readValue(b.Kid(0), t, k.value)
				}
				endRow(b, len(*s) > 0)
			}),
		}
	}, nil, append([]*typ{anyType, anyType}[:by+1], tInt64)...).with(ordered)
}

// endRow ends a list, which is null if the group had no rows.
func endRow(b *column.Builder, present bool) {
	if present {
		b.EndRow()
	} else {
		b.AppendNull()
	}
}

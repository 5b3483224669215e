package function

import (
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

func listAggregates() []entry {
	return []entry{
		def("list_aggregate, list_aggr, array_aggregate, array_aggr, aggregate", "list_aggregate([1, 2], 'string_agg', '-')",
			"Runs an aggregate over each list.",
			sig(bindListAggregate, nil, anyList, tText, anyType).with(variadic)),
		def(listShorthands, "list_sum([1, 2, NULL])",
			"Short for `list_aggregate` with that aggregate.",
			sig(bindListShorthand, nil, anyList)),
		def("array_to_string", "array_to_string([1, NULL, 2], '-')",
			"Joins the items that are not null. A list of nothing but nulls gives null.",
			sig(always(listToText), tText, anyList, tText).prepared(func(c *call) { c.types[0] = tTexts })),
		def("list_dot_product, list_inner_product, array_dot_product, array_inner_product",
			"list_dot_product([1, 2], [3, 4])",
			"The dot product.",
			listPairs(dotProduct[float64]), listPairs(dotProduct[float32])),
		def("list_distance, array_distance, <->", "list_distance([0, 0], [3, 4])",
			"The Euclidean distance.",
			listPairs(distance[float64]), listPairs(distance[float32])),
		def("list_cosine_similarity, array_cosine_similarity", "list_cosine_similarity([1, 0], [0, 1])",
			"The cosine of the angle.",
			listPairs(cosine[float64]), listPairs(cosine[float32])),
		def("list_cosine_distance, array_cosine_distance, <=>", "list_cosine_distance([1, 0], [0, 1])",
			"One minus that cosine.",
			listPairs(cosineDistance[float64]), listPairs(cosineDistance[float32])),
	}
}

// listShorthands are the names that stand for list_aggregate with the aggregate after their prefix.
const listShorthands = "list_sum, list_avg, list_count, list_min, list_max, list_first, list_last, list_any_value, " +
	"list_median, list_mode, list_product, list_string_agg, list_histogram, list_bool_and, list_bool_or, " +
	"list_bit_and, list_bit_or, list_bit_xor, list_stddev_pop, list_stddev_samp, list_var_pop, list_var_samp, " +
	"list_sem, list_skewness, list_kurtosis, list_entropy, list_mad"

func bindListAggregate(c *call) evaluator { return aggregateLists(c, fixed[string](c, 1), 2) }

func bindListShorthand(c *call) evaluator {
	c.name = c.alias
	return aggregateLists(c, strings.TrimPrefix(c.alias, "list_"), 1)
}

// aggregateLists runs an aggregate with each list as a group. It passes on the arguments from number extra.
func aggregateLists(c *call, name string, extra int) evaluator {
	itemArg := Arg{Type: c.types[0].Elem()}
	a := must(BindAggregate(c.env, name, append([]Arg{itemArg}, c.args[extra:]...)))
	c.types[0] = column.ListOf(a.Args[0])
	copy(c.types[extra:], a.Args[1:])
	c.result = a.Result
	return func(m *Meter, args []*vector, n int) *vector {
		m.KeepExpanded(args[0])
		offsets, items := elements(args[0])
		state := a.New()
		state.Grow(n)
		row := int32(0)
		var kept int64
		for lo := 0; lo < items.Len; lo += column.BatchRows {
			m.poll()
			groups := make([]int32, min(column.BatchRows, items.Len-lo))
			for k := range groups {
				for int(offsets[row+1]) <= lo+k {
					row++
				}
				groups[k] = row
			}
			inputs := []*vector{items.Slice(lo, lo+len(groups))}
			for _, v := range args[extra:] {
				inputs = append(inputs, v.Take(groups))
			}
			raiseIf(state.Update(groups, inputs, len(groups)))
			// The size of a state includes that of its result.
			if half := state.Size() / resultCost; half > kept {
				m.Keep(half - kept)
				kept = half
			}
		}
		return must(state.Result(0, n)).Masked(args[0].Valid)
	}
}

func listToText(m *Meter, args []*vector, n int) *vector {
	l := readLists(args[0])
	hasText := column.NewBitmap(n)
	for i := range n {
		lo, hi := l.span(i)
		empty := lo == hi
		for lo < hi && l.items.IsNull(int(lo)) {
			lo++
		}
		hasText.Put(i, empty || lo < hi)
	}
	return joinItems(m, args, n).Masked(hasText)
}

// joinItems joins the texts of each list that are not null, with the separator in the second argument.
func joinItems(m *Meter, args []*vector, n int) *vector {
	l := readLists(args[0])
	return appendRows(m, tText, allValid(args, n), n, func(dst []byte, i int) []byte {
		var separator []byte
		lo, hi := l.span(i)
		m.Expect(times(hi-lo-1, len(args[1].Bytes(i))))
		for ; lo < hi; lo++ {
			if !l.items.IsNull(int(lo)) {
				m.step(itemWork)
				dst = m.append(dst, separator)
				dst = m.append(dst, l.items.Bytes(int(lo)))
				separator = args[1].Bytes(i)
			}
		}
		return dst
	})
}

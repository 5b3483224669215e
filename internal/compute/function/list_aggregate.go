package function

import (
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

func listAggregates() []entry {
	var shorthands []string
	for name := range strings.FieldsSeq("sum avg count min max first last any_value median mode product string_agg histogram " +
		"bool_and bool_or bit_and bit_or bit_xor stddev_pop stddev_samp var_pop var_samp sem skewness kurtosis entropy mad") {
		shorthands = append(shorthands, "list_"+name)
	}
	return []entry{
		def("list_aggregate, list_aggr, array_aggregate, array_aggr, aggregate", "list_aggregate([1, 2], 'string_agg', '-')",
			"Runs an aggregate over each list.", sig(func(c *call) evaluator {
				return aggregateLists(c, fixed[string](c, 1), 2)
			}, nil, anyList, tText, anyType).with(variadic)),
		def(strings.Join(shorthands, ", "), "list_sum([1, 2, NULL])", "Short for `list_aggregate` with that aggregate.",
			sig(func(c *call) evaluator {
				c.name = c.alias
				return aggregateLists(c, strings.TrimPrefix(c.alias, "list_"), 1)
			}, nil, anyList)),
		def("array_to_string", "array_to_string([1, NULL, 2], '-')",
			"Joins the items that are not null. A list of nothing but nulls gives null.",
			sig(always(listToText), tText, anyList, tText).prepared(func(c *call) { c.types[0] = tTexts })),
		def("list_dot_product, list_inner_product, array_dot_product, array_inner_product", "list_dot_product([1, 2], [3, 4])",
			"The dot product.", geometry(dotProduct)...),
		def("list_distance, array_distance, <->", "list_distance([0, 0], [3, 4])", "The Euclidean distance.",
			geometry(distance)...),
		def("list_cosine_similarity, array_cosine_similarity", "list_cosine_similarity([1, 0], [0, 1])",
			"The cosine of the angle.",
			geometry(cosine)...),
		def("list_cosine_distance, array_cosine_distance, <=>", "list_cosine_distance([1, 0], [0, 1])",
			"One minus that cosine.",
			geometry(cosineDistance)...),
	}
}

// owners returns the row that each item belongs to.
func owners(offsets []int32) []int32 {
	rows := make([]int32, 0, offsets[len(offsets)-1])
	for i := range int32(len(offsets) - 1) {
		for range offsets[i+1] - offsets[i] {
			rows = append(rows, i)
		}
	}
	return rows
}

// aggregateLists passes the arguments from number extra on to the aggregate.
func aggregateLists(c *call, name string, extra int) evaluator {
	a := must(BindAggregate(c.env, name, append([]Arg{{Type: c.types[0].Elem()}}, c.args[extra:]...)))
	c.types[0], c.result = column.ListOf(a.Args[0]), a.Result
	copy(c.types[extra:], a.Args[1:])
	return func(args []*vector, n int) *vector {
		offsets, items := elements(args[0])
		groups, state := owners(offsets), a.New()
		state.Grow(n)
		inputs := append([]*vector{items}, mapped(args[extra:], func(v *vector) *vector { return v.Take(groups) })...)
		return must(state.Result(0, must(n, state.Update(groups, inputs, items.Len)))).Masked(args[0].Valid)
	}
}

func listToText(args []*vector, n int) *vector {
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
	return joinItems(args, n).Masked(hasText)
}

func joinItems(args []*vector, n int) *vector {
	l := readLists(args[0])
	return appendRows(tText, args, allValid(args, n), n, func(dst []byte, i int) []byte {
		var separator []byte
		lo, hi := l.span(i)
		for checkSize(int64(hi-lo), int64(len(args[1].Bytes(i)))); lo < hi; lo++ {
			if !l.items.IsNull(int(lo)) {
				dst, separator = append(append(dst, separator...), l.items.Bytes(int(lo))...), args[1].Bytes(i)
			}
		}
		return dst
	})
}

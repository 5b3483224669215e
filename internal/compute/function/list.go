package function

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
)

func lists() []entry {
	return []entry{
		def("list_value, list_pack", "[1, 2.5, NULL]",
			"A list of its arguments.",
			sig(bindListValue, nil, anyType).with(variadic|seesNulls)),
		def("array_value", "array_value(1, 2)",
			"An array of its arguments.",
			sig(bindListValue, nil, anyType, anyType).with(variadic|seesNulls)),
		def("array_extract, list_extract, list_element", "[10, 20, 30][-1]",
			"An item or a character, counted from 1, or from the end if negative; a map's value; a struct's field.",
			subscripts()...),
		def("array_slice, list_slice", "[10, 20, 30][2:3]",
			"Items or characters from one position to another, with an optional step.",
			append(sig(always(sliceList), nil, anyList, tInt64, tInt64, tInt64).prepared(sameAsFirst).upTo(3),
				sig(always(sliceText), tText, tText, tInt64, tInt64).with(total))...),
		def("array_length", "array_length([1, 2])",
			"The number of items.",
			listLength(tInt64, anyList),
			listLength(tInt64, anyList, tInt64).prepared(onlyFirstDimension)),
		def("list_contains, list_has, array_contains, array_has", "list_contains([1, 2], 2)",
			"Whether a list holds an item. An empty list gives false even for a null.",
			listContains()),
		def("list_position, list_indexof, array_position, array_indexof", "list_position([5, 6], 6)",
			"Where an item first is, or null.",
			sig(always(listPosition), tInt32, anyList, anyType).prepared(listAndItem).with(seesNulls|total)),
		def("list_has_any, array_has_any, &&", "list_has_any([1, 2], [2, 3])",
			"Whether two lists share an item.",
			listOverlap(false)),
		def("list_has_all, array_has_all, @>", "list_has_all([1, 2], [2])",
			"Whether the first list holds every item of the second.",
			listOverlap(true)),
		def("<@", "[2] <@ [1, 2]",
			"Whether the second list holds every item of the first.",
			listOverlap(true).swapped()),
		def("list_concat, list_cat, array_concat, array_cat", "list_concat([1], NULL, [2])",
			"Joins lists, leaving out null ones.",
			sig(bindListConcat, nil, anyList, anyList).with(variadic|seesNulls)),
		def("list_append, array_append, array_push_back", "list_append([1], 2)",
			"Adds an item at the end.",
			listAdd(false)),
		def("list_prepend, array_prepend", "list_prepend(0, [1])",
			"Adds an item at the start.",
			listAdd(true).swapped()),
		def("array_push_front", "array_push_front([1], 0)",
			"Adds an item at the start.",
			listAdd(true)),
		def("array_pop_back", "array_pop_back([1, 2])",
			"Drops the last item.",
			rearrange(func(rows []int32) []int32 { return rows[:max(len(rows)-1, 0)] })),
		def("array_pop_front", "array_pop_front([1, 2])",
			"Drops the first item.",
			rearrange(func(rows []int32) []int32 { return rows[min(len(rows), 1):] })),
		def("list_reverse, array_reverse", "list_reverse([1, 2])",
			"The items in reverse.",
			rearrange(reverseRows)),
		def("list_sort, array_sort", "list_sort([2, NULL, 1], 'DESC', 'NULLS FIRST')",
			"Sorts, by default upwards with nulls last.",
			sig(bindListSort, nil, anyList, tText, tText).upTo(1)...),
		def("list_reverse_sort, array_reverse_sort", "list_reverse_sort([1, 2])",
			"Sorts downwards.",
			sig(bindListReverseSort, nil, anyList, tText).upTo(1)...),
		def("list_distinct, array_distinct", "list_distinct([1, NULL, 1])",
			"Each item once, in the order met, without nulls.",
			sig(always(distinctItems), nil, anyList).prepared(sameAsFirst)),
		def("list_unique, array_unique", "list_unique([1, NULL, 1])",
			"The number of distinct items.",
			sig(bindListUnique, tUint64, anyList)),
		def("list_intersect, array_intersect", "list_intersect([1, 2], [2, 3])",
			"The distinct items that both lists hold.",
			sig(always(distinctItems), nil, anyList, anyList).prepared(commonList)),
		def("list_select, array_select", "list_select([10, 20], [2, 2, 3])",
			"The items at a list of positions.",
			sig(always(selectItems), nil, anyList, column.ListOf(tInt64)).prepared(sameAsFirst)),
		def("list_where, array_where", "list_where([10, 20], [false, true])",
			"The items that a list of booleans marks.",
			sig(always(selectItems), nil, anyList, column.ListOf(tBool)).prepared(sameAsFirst)),
		def("list_resize, array_resize", "list_resize([1], 3, 0)",
			"Cuts, or pads with nulls or a value, to a length.",
			sig(bindListResize, nil, anyList, tInt64, anyType).with(seesNulls).upTo(2)...),
		def("list_zip, array_zip", "list_zip([1, 2], ['a'])[2][1]",
			"A list of tuples, as long as the longest list or, with a last argument of `true`, the shortest.",
			sig(bindListZip, nil, anyList, anyType).with(variadic|seesNulls)),
		def("flatten", "flatten([[1], [2, 3]])",
			"Joins the lists in a list.",
			sig(bindFlatten, nil, anyList)),
		def("range", "range(1, 10, 4)",
			"A list from a start up to a stop, in steps.",
			series(false)...),
		def("generate_series", "generate_series(1, 9, 4)",
			"As range, including the stop.",
			series(true)...),
	}
}

func onlyFirstDimension(c *call) {
	if fixed[int64](c, 1) != 1 {
		refuse("array_length counts only dimension 1")
	}
}

// listLength counts the items of a list or a map, as a 64-bit integer of the type result.
func listLength(result *typ, params ...*typ) overload {
	return sig(always(func(_ *Meter, args []*vector, n int) *vector {
		lengths := tabulate(n, func(i int) int64 {
			_, lo, hi := args[0].Span(i)
			return int64(hi - lo)
		})
		return column.New(result, lengths, args[0].Valid)
	}), result, params...).with(total)
}

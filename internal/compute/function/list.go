package function

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

func lists() []entry {
	return []entry{
		def("list_value, list_pack", "[1, 2.5, NULL]", "A list of its arguments.",
			sig(bindListValue, nil, anyType).with(variadic|seesNulls)),
		def("array_value", "array_value(1, 2)", "An array of its arguments.",
			sig(bindListValue, nil, anyType, anyType).with(variadic|seesNulls)),
		def("array_extract, list_extract, list_element", "[10, 20, 30][-1]",
			"An item or a character, counted from 1, or from the end if negative; a map's value; a struct's field.",
			slices.Concat([]overload{sig(bindListExtract, nil, anyList, tInt64).with(total), cutBy(character),
				mapLookup(false)}, structFields())...),
		def("array_slice, list_slice", "[10, 20, 30][2:3]",
			"Items or characters from one position to another, with an optional step.",
			append(sig(always(sliceList), nil, anyList, tInt64, tInt64, tInt64).prepared(sameAsFirst).upTo(3),
				sig(always(sliceText), tText, tText, tInt64, tInt64).with(total))...),
		def("array_length", "array_length([1, 2])", "The number of items.", listLength(tInt64, anyList),
			listLength(tInt64, anyList, tInt64).prepared(func(c *call) {
				if fixed[int64](c, 1) != 1 {
					refuse("array_length counts only dimension 1")
				}
			})),
		def("list_contains, list_has, array_contains, array_has", "list_contains([1, 2], 2)",
			"Whether a list holds an item. An empty list gives false even for a null.", listContains()),
		def("list_position, list_indexof, array_position, array_indexof", "list_position([5, 6], 6)",
			"Where an item first is, or null.",
			sig(always(listPosition), tInt32, anyList, anyType).prepared(listAndItem).with(seesNulls|total)),
		def("list_has_any, array_has_any, &&", "list_has_any([1, 2], [2, 3])", "Whether two lists share an item.",
			listOverlap(false)),
		def("list_has_all, array_has_all, @>", "list_has_all([1, 2], [2])",
			"Whether the first list holds every item of the second.", listOverlap(true)),
		def("<@", "[2] <@ [1, 2]", "Whether the second list holds every item of the first.", listOverlap(true).swapped()),
		def("list_concat, list_cat, array_concat, array_cat", "list_concat([1], NULL, [2])",
			"Joins lists, leaving out null ones.",
			sig(bindListConcat, nil, anyList, anyList).with(variadic|seesNulls)),
		def("list_append, array_append, array_push_back", "list_append([1], 2)", "Adds an item at the end.", listAdd(false)),
		def("list_prepend, array_prepend", "list_prepend(0, [1])", "Adds an item at the start.", listAdd(true).swapped()),
		def("array_push_front", "array_push_front([1], 0)", "Adds an item at the start.", listAdd(true)),
		def("array_pop_back", "array_pop_back([1, 2])", "Drops the last item.",
			rearrange(func(rows []int32) []int32 { return rows[:max(len(rows)-1, 0)] })),
		def("array_pop_front", "array_pop_front([1, 2])", "Drops the first item.",
			rearrange(func(rows []int32) []int32 { return rows[min(len(rows), 1):] })),
		def("list_reverse, array_reverse", "list_reverse([1, 2])", "The items in reverse.",
			rearrange(func(rows []int32) []int32 {
				slices.Reverse(rows)
				return rows
			})),
		def("list_sort, array_sort", "list_sort([2, NULL, 1], 'DESC', 'NULLS FIRST')",
			"Sorts, by default upwards with nulls last.",
			sig(func(c *call) evaluator {
				return sortList(c, option(c, 1, "ASC"), option(c, 2, "NULLS LAST"))
			}, nil, anyList, tText, tText).upTo(1)...),
		def("list_reverse_sort, array_reverse_sort", "list_reverse_sort([1, 2])", "Sorts downwards.",
			sig(func(c *call) evaluator {
				return sortList(c, "DESC", option(c, 1, "NULLS LAST"))
			}, nil, anyList, tText).upTo(1)...),
		def("list_distinct, array_distinct", "list_distinct([1, NULL, 1])", "Each item once, in the order met, without nulls.",
			sig(always(distinctItems), nil, anyList).prepared(sameAsFirst)),
		def("list_unique, array_unique", "list_unique([1, NULL, 1])", "The number of distinct items.",
			sig(func(c *call) evaluator {
				count := listLength(tUint64).bind(c)
				return func(args []*vector, n int) *vector { return count([]*vector{distinctItems(args, n)}, n) }
			}, tUint64, anyList)),
		def("list_intersect, array_intersect", "list_intersect([1, 2], [2, 3])", "The distinct items that both lists hold.",
			sig(always(distinctItems), nil, anyList, anyList).prepared(commonList)),
		def("list_select, array_select", "list_select([10, 20], [2, 2, 3])", "The items at a list of positions.",
			sig(always(selectItems), nil, anyList, column.ListOf(tInt64)).prepared(sameAsFirst)),
		def("list_where, array_where", "list_where([10, 20], [false, true])", "The items that a list of booleans marks.",
			sig(always(selectItems), nil, anyList, column.ListOf(tBool)).prepared(sameAsFirst)),
		def("list_resize, array_resize", "list_resize([1], 3, 0)", "Cuts, or pads with nulls or a value, to a length.",
			sig(bindListResize, nil, anyList, tInt64, anyType).with(seesNulls).upTo(2)...),
		def("list_zip, array_zip", "list_zip([1, 2], ['a'])[2][1]",
			"A list of tuples, as long as the longest list or, with a last argument of `true`, the shortest.",
			sig(bindListZip, nil, anyList, anyType).with(variadic|seesNulls)),
		def("flatten", "flatten([[1], [2, 3]])", "Joins the lists in a list.", sig(bindFlatten, nil, anyList)),
		def("range", "range(1, 10, 4)", "A list from a start up to a stop, in steps.", series(false)...),
		def("generate_series", "generate_series(1, 9, 4)", "As range, including the stop.", series(true)...),
	}
}

// listOperand is the lists of one argument. A constant is not expanded.
type listOperand struct {
	offsets []int32
	items   *vector
	mask    int
}

func readLists(v *vector) (l listOperand) {
	if l.offsets, l.items = elements(single(v)); len(l.offsets) > 2 {
		l.mask = -1
	}
	return l
}

// span returns the items of row i. A null row has none.
func (l listOperand) span(i int) (lo, hi int32) { return l.offsets[i&l.mask], l.offsets[i&l.mask+1] }

func (l listOperand) appendRows(rows []int32, i int, shift int32) []int32 {
	for lo, hi := l.span(i); lo < hi; lo++ {
		rows = append(rows, lo+shift)
	}
	return rows
}

// weight estimates the bytes that row i takes once it is written out.
func weight(v *vector, i int) int {
	total := 4 + v.Type.Width()
	switch {
	case i < 0 || v.IsNull(i):
	case v.Type.IsBytes():
		total += len(v.Bytes(i))
	case v.Type.Kind == column.Struct:
		if v.Layout == column.Const {
			v, i = v.Base, 0
		}
		for _, kid := range v.Kids {
			total += weight(kid, i)
		}
	case v.Type.IsNested():
		for items, lo, hi := v.Span(i); lo < hi; lo++ {
			total += weight(items, lo)
		}
	}
	return total
}

// gatherLists makes lists of rows of items: f appends those of each row that valid marks, with -1 for null.
func gatherLists(t *typ, items *vector, args []*vector, valid column.Bitmap, n int, f func(rows []int32, i int) []int32) *vector {
	offsets, rows, m := make([]int32, n+1), []int32{}, meter{args: args}
	for i := range n {
		if valid.Has(i) {
			rows = f(rows, i)
			for _, r := range rows[offsets[i]:] {
				m.add(weight(items, int(r)))
			}
		}
		offsets[i+1] = int32(len(rows))
	}
	return column.NewList(t, offsets, pick(items, rows), valid)
}

// rearrange makes a list of some of the items of another.
func rearrange(f func(rows []int32) []int32) overload {
	return sig(always(func(args []*vector, n int) *vector {
		l := readLists(args[0])
		return gatherLists(args[0].Type, l.items, args, args[0].Valid, n, func(rows []int32, i int) []int32 {
			return append(rows, f(l.appendRows(nil, i, 0))...)
		})
	}), nil, anyList).prepared(sameAsFirst)
}

func bindListValue(c *call) evaluator {
	item, width := must(Common(c.args...)), len(c.args)
	c.castAllTo(item)
	if c.result = column.ListOf(item); c.name == "array_value" {
		c.result = column.ArrayOf(item, int32(width))
	}
	return func(args []*vector, n int) *vector {
		m := meter{args: args}
		for _, a := range args {
			if a.Layout == column.Const {
				m.add(n * weight(a, 0))
			}
		}
		return asCollection(c.result, strides(n, width), interleave(item, args, n), nil)
	}
}

func bindListExtract(c *call) evaluator {
	c.result = c.types[0].Elem()
	return func(args []*vector, n int) *vector {
		l, positions := readLists(args[0]), read[int64](args[1])
		return l.items.TakeOrNull(tabulate(n, func(i int) int32 {
			if args[1].IsNull(i) {
				return -1
			}
			return l.at(i, positions.at(i))
		}))
	}
}

// at returns the item of row i at a position, or -1.
func (l listOperand) at(i int, position int64) int32 {
	switch lo, hi := l.span(i); {
	case 0 < position && position <= int64(hi-lo):
		return lo + int32(position) - 1
	case int64(lo-hi) <= position && position < 0:
		return hi + int32(position)
	}
	return -1
}

func character(s []byte, position int64) (int, int) {
	if position = near(position); position < 0 {
		position += int64(utf8.RuneCount(s)) + 1
	}
	return between(s, position-1, position)
}

// sliceBounds turns two inclusive positions into a range from 0.
func sliceBounds(begin, end, size int64) (lo, hi int64) {
	if begin, end = near(begin), near(end); begin < 0 {
		begin += size + 1
	}
	if end < 0 {
		end += size + 1
	}
	return max(begin-1, 0), min(end, size)
}

func sliceText(args []*vector, n int) *vector {
	begins, ends := read[int64](args[1]), read[int64](args[2])
	return views(args, n, func(i int, s []byte) (int, int) {
		lo, hi := sliceBounds(begins.at(i), ends.at(i), int64(utf8.RuneCount(s)))
		return between(s, lo, hi)
	})
}

func sliceList(args []*vector, n int) *vector {
	l, numbers := readLists(args[0]), append(mapped(args[1:], read[int64]), operand[int64]{values: []int64{1}})
	return gatherLists(args[0].Type, l.items, args, allValid(args, n), n, func(rows []int32, i int) []int32 {
		begin, end, step := numbers[0].at(i), numbers[1].at(i), near(numbers[2].at(i))
		if step == 0 {
			fail("the step of a slice cannot be zero")
		} else if step < 0 {
			begin, end = end, begin
		}
		start, stop := l.span(i)
		lo, hi := sliceBounds(begin, end, int64(stop-start))
		k := lo
		if step < 0 {
			k = hi - 1
		}
		for ; lo <= k && k < hi; k += step {
			rows = append(rows, start+int32(k))
		}
		return rows
	})
}

func listLength(result *typ, params ...*typ) overload {
	return sig(always(func(args []*vector, n int) *vector {
		return column.New(result, tabulate(n, func(i int) int64 {
			_, lo, hi := args[0].Span(i)
			return int64(hi - lo)
		}), args[0].Valid)
	}), result, params...).with(total)
}

func bindListConcat(c *call) evaluator {
	if !slices.ContainsFunc(c.args, func(a Arg) bool { return a.Type.Kind != column.Null }) {
		c.traits &^= seesNulls // Nulls of no type are no lists, so they give null.
	}
	commonList(c)
	return func(args []*vector, n int) *vector {
		var valid column.Bitmap
		if c.traits&seesNulls == 0 {
			valid = allValid(args, n)
		}
		return concatLists(c.result, mapped(args, readLists), args, valid, n)
	}
}

func concatLists(t *typ, parts []listOperand, args []*vector, valid column.Bitmap, n int) *vector {
	items := column.Concat(t.Elem(), mapped(parts, func(l listOperand) *vector { return l.items }))
	return gatherLists(t, items, args, valid, n, func(rows []int32, i int) []int32 {
		shift := int32(0)
		for _, l := range parts {
			rows, shift = l.appendRows(rows, i, shift), shift+int32(l.items.Len)
		}
		return rows
	})
}

func listAdd(front bool) overload {
	return sig(always(func(args []*vector, n int) *vector {
		item := listOperand{strides(n, 1), single(args[1]), -int(column.Bit(args[1].Layout != column.Const))}
		parts := []listOperand{readLists(args[0]), item}
		if front {
			slices.Reverse(parts)
		}
		return concatLists(args[0].Type, parts, args, nil, n)
	}), nil, anyList, anyType).prepared(sameAsFirst).prepared(listAndItem).with(seesNulls)
}

func repeatList() overload {
	return sig(always(func(args []*vector, n int) *vector {
		l, counts := readLists(args[0]), read[int64](args[1])
		return gatherLists(args[0].Type, l.items, args, allValid(args, n), n, func(rows []int32, i int) []int32 {
			once := l.appendRows(nil, i, 0)
			checkSize(counts.at(i), 8*int64(len(once)))
			return append(rows, slices.Repeat(once, int(max(counts.at(i), 0)))...)
		})
	}), nil, anyList, tInt64).prepared(sameAsFirst)
}

func sortList(c *call, direction, nulls string) evaluator {
	sign := map[string]int{"ASC": 1, "DESC": -1}[strings.ToUpper(direction)]
	nullSign := map[string]int{"NULLS LAST": 1, "NULLS FIRST": -1}[strings.ToUpper(nulls)]
	if sameAsFirst(c); sign == 0 || nullSign == 0 {
		refuse("%s takes 'ASC' or 'DESC', and 'NULLS FIRST' or 'NULLS LAST'", c.name)
	}
	return func(args []*vector, n int) *vector {
		l := readLists(args[0])
		compare := polled(c.env, kernel.Comparer(l.items, l.items))
		return gatherLists(c.result, l.items, args, args[0].Valid, n, func(rows []int32, i int) []int32 {
			start := len(rows)
			rows = l.appendRows(rows, i, 0)
			slices.SortFunc(rows[start:], func(a, b int32) int {
				if l.items.IsNull(int(a)) || l.items.IsNull(int(b)) {
					return nullSign * compare(int(a), int(b))
				}
				return sign * compare(int(a), int(b))
			})
			return rows
		})
	}
}

// selectItems picks by a list of positions, or of booleans.
func selectItems(args []*vector, n int) *vector {
	l, by := readLists(args[0]), readLists(args[1])
	return gatherLists(args[0].Type, l.items, args, allValid(args, n), n, func(rows []int32, i int) []int32 {
		start, stop := by.span(i)
		for k := int(start); k < int(stop); k++ {
			switch {
			case by.items.IsNull(k):
				fail("the list that selects items holds a null")
			case by.items.Type.Kind != column.Bool:
				rows = append(rows, l.at(i, max(column.At[int64](by.items, k), 0)))
			case by.items.Bool(k):
				rows = append(rows, l.at(i, int64(k)-int64(start)+1))
			}
		}
		return rows
	})
}

func bindListResize(c *call) evaluator {
	if len(c.args) > 2 {
		// The filler takes the type of the items, unless they have none.
		if c.types[0].Elem().Kind == column.Null {
			listAndItem(c)
		}
		c.types[2] = c.types[0].Elem()
	}
	sameAsFirst(c)
	return func(args []*vector, n int) *vector {
		l, sizes := readLists(args[0]), read[int64](args[1])
		items := column.Concat(c.result.Elem(), append([]*vector{l.items}, args[2:]...))
		return gatherLists(c.result, items, args, args[0].Valid, n, func(rows []int32, i int) []int32 {
			size := sizes.at(i) * int64(column.Bit(!args[1].IsNull(i)))
			if checkSize(size, 8); size < 0 {
				fail("a list cannot have %d items", size)
			}
			for k := range size {
				if rows = append(rows, l.at(i, k+1)); rows[len(rows)-1] < 0 && len(args) > 2 {
					rows[len(rows)-1] = int32(l.items.Len + i)
				}
			}
			return rows
		})
	}
}

// zipLengths returns the length of the longest list of each row, or of the shortest where truncate is true.
func zipLengths(parts []listOperand, truncate *vector, n int) []int32 {
	return tabulate(n, func(i int) int32 {
		shortest, longest := int32(math.MaxInt32), int32(0)
		for _, l := range parts {
			lo, hi := l.span(i)
			shortest, longest = min(shortest, hi-lo), max(longest, hi-lo)
		}
		if truncate != nil && !truncate.IsNull(i) && truncate.Bool(i) {
			return shortest
		}
		return longest
	})
}

func bindListZip(c *call) evaluator {
	count := len(c.args)
	if c.types[count-1].Kind == column.Bool {
		count--
	}
	fields := make([]column.Field, count)
	for i := range fields {
		list, _ := coerce(c.env, c.args[i], anyList)
		if list == nil {
			refuse("list_zip takes lists and then at most one BOOLEAN, not %s", c.args[i].Type)
		}
		c.types[i] = list
		fields[i].Type = list.Elem()
	}
	tuple := column.StructOf(fields...)
	c.result = column.ListOf(tuple)
	return func(args []*vector, n int) *vector {
		var truncate *vector
		if len(args) > count {
			truncate = args[count]
		}
		parts := mapped(args[:count], readLists)
		lengths := zipLengths(parts, truncate, n)
		var padded *vector
		kids := mapped(parts, func(l listOperand) *vector {
			padded = gatherLists(c.result, l.items, args, nil, n, func(rows []int32, i int) []int32 {
				for k := range int64(lengths[i]) {
					rows = append(rows, l.at(i, k+1))
				}
				return rows
			})
			return padded.Kids[0]
		})
		return column.NewList(c.result, padded.Offsets(), column.NewNested(tuple, kids[0].Len, kids, nil), nil)
	}
}

func bindFlatten(c *call) evaluator {
	inner, _ := coerce(c.env, Arg{Type: c.types[0].Elem()}, anyList)
	if inner == nil {
		refuse("flatten takes a list of lists, not %s", c.types[0])
	}
	c.types[0], c.result = column.ListOf(inner), inner
	return func(args []*vector, _ int) *vector {
		outer, middle := elements(args[0])
		offsets, items := elements(middle)
		return column.NewList(inner, mapped(outer, func(o int32) int32 { return offsets[o] }), items, args[0].Valid)
	}
}

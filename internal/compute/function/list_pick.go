package function

import (
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// rearrange makes a list of some of the items of another.
func rearrange(f func(rows []int32) []int32) overload {
	return sig(always(func(m *Meter, args []*vector, n int) *vector {
		l := readLists(args[0])
		return gatherLists(m, args[0].Type, l.items, args[0].Valid, n, func(rows []int32, i int) []int32 {
			start := len(rows)
			rows = l.appendRows(m, rows, i, 0)
			return append(rows[:start], f(rows[start:])...)
		})
	}), nil, anyList).prepared(sameAsFirst)
}

func reverseRows(rows []int32) []int32 {
	slices.Reverse(rows)
	return rows
}

// subscripts returns the overloads of x[i], for lists, texts, maps and structs.
func subscripts() []overload {
	all := []overload{sig(bindListExtract, nil, anyList, tInt64).with(total), cutBy(character), mapLookup(false)}
	return append(all, structFields()...)
}

func bindListExtract(c *call) evaluator {
	c.result = c.types[0].Elem()
	return func(m *Meter, args []*vector, n int) *vector {
		l := readLists(args[0])
		positions := read[int64](args[1])
		return l.take(m, l.items, tabulate(n, func(i int) int32 {
			if args[1].IsNull(i) {
				return -1
			}
			return l.at(i, positions.at(i))
		}))
	}
}

// character returns the bytes of the character at a position, counted from 1, or from the end if negative.
func character(m *Meter, s []byte, position int64) (int, int) {
	position = clampPosition(position)
	if position < 0 {
		position += m.runeCount(s) + 1
	}
	return between(m, s, position-1, position)
}

// sliceBounds turns two inclusive positions into a range from 0.
func sliceBounds(begin, end, size int64) (lo, hi int64) {
	begin, end = clampPosition(begin), clampPosition(end)
	if begin < 0 {
		begin += size + 1
	}
	if end < 0 {
		end += size + 1
	}
	return max(begin-1, 0), min(end, size)
}

func sliceText(m *Meter, args []*vector, n int) *vector {
	begins, ends := read[int64](args[1]), read[int64](args[2])
	return substrings(m, args, n, func(i int, s []byte) (int, int) {
		lo, hi := sliceBounds(begins.at(i), ends.at(i), m.runeCount(s))
		return between(m, s, lo, hi)
	})
}

func sliceList(m *Meter, args []*vector, n int) *vector {
	l := readLists(args[0])
	begins, ends := read[int64](args[1]), read[int64](args[2])
	steps := constantOperand[int64](1)
	if len(args) > 3 {
		steps = read[int64](args[3])
	}
	return gatherLists(m, args[0].Type, l.items, allValid(args, n), n, func(rows []int32, i int) []int32 {
		step := clampPosition(steps.at(i))
		if step == 0 {
			fail("the step of a slice cannot be zero")
		}
		begin, end := begins.at(i), ends.at(i)
		if step < 0 {
			begin, end = end, begin
		}
		start, stop := l.span(i)
		lo, hi := sliceBounds(begin, end, int64(stop-start))
		k := lo
		if step < 0 {
			k = hi - 1
		}
		rows = expectRows(m, rows, max(hi-lo, 0)/max(step, -step)+1)
		for ; lo <= k && k < hi; k += step {
			m.step(1)
			rows = append(rows, start+int32(k))
		}
		return rows
	})
}

func bindListSort(c *call) evaluator {
	return sortList(c, option(c, 1, "ASC"), option(c, 2, "NULLS LAST"))
}

func bindListReverseSort(c *call) evaluator { return sortList(c, "DESC", option(c, 1, "NULLS LAST")) }

func sortList(c *call, direction, nulls string) evaluator {
	sign := map[string]int{"ASC": 1, "DESC": -1}[strings.ToUpper(direction)]
	nullSign := map[string]int{"NULLS LAST": 1, "NULLS FIRST": -1}[strings.ToUpper(nulls)]
	sameAsFirst(c)
	if sign == 0 || nullSign == 0 {
		refuse("%s takes 'ASC' or 'DESC', and 'NULLS FIRST' or 'NULLS LAST'", c.name)
	}
	return func(m *Meter, args []*vector, n int) *vector {
		l := readLists(args[0])
		compare := m.comparer(l.items, l.items)
		return gatherLists(m, c.result, l.items, args[0].Valid, n, func(rows []int32, i int) []int32 {
			start := len(rows)
			rows = l.appendRows(m, rows, i, 0)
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
func selectItems(m *Meter, args []*vector, n int) *vector {
	l, by := readLists(args[0]), readLists(args[1])
	return gatherLists(m, args[0].Type, l.items, allValid(args, n), n, func(rows []int32, i int) []int32 {
		start, stop := by.span(i)
		rows = expectRows(m, rows, int64(stop-start))
		for k := int(start); k < int(stop); k++ {
			m.step(1)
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

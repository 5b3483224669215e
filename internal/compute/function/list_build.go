package function

import (
	"math"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

func bindListValue(c *call) evaluator {
	item := must(Common(c.args...))
	width := len(c.args)
	c.castAllTo(item)
	c.result = column.ListOf(item)
	if c.name == "array_value" {
		c.result = column.ArrayOf(item, int32(width))
	}
	return func(m *Meter, args []*vector, n int) *vector {
		var size int64
		for _, a := range args {
			size += a.StoredSize()
			m.Expect(size)
		}
		m.Keep(size)
		return asCollection(m, c.result, strides(n, width), interleaveLarge(m, item, args, n), nil)
	}
}

// interleaveLarge is interleave, but copies large nested values once and one by one.
func interleaveLarge(m *Meter, t *typ, parts []*vector, n int) *vector {
	if !t.IsNested() || m.argBytes() <= times(n*len(parts), partBytes) {
		return interleave(t, parts, n)
	}
	return m.Concat(t, tabulate(n*len(parts), func(i int) *vector {
		row := i / len(parts)
		return parts[i%len(parts)].Slice(row, row+1)
	})).Expand()
}

func bindListConcat(c *call) evaluator {
	if !slices.ContainsFunc(c.args, func(a Arg) bool { return a.Type.Kind != column.Null }) {
		c.traits &^= seesNulls // Nulls of no type are no lists, so they give null.
	}
	commonList(c)
	return func(m *Meter, args []*vector, n int) *vector {
		var valid column.Bitmap
		if c.traits&seesNulls == 0 {
			valid = allValid(args, n)
		}
		return concatLists(m, c.result, mapped(args, readLists), valid, n)
	}
}

// joinSources joins the vectors from which a call picks its items.
func joinSources(m *Meter, t *typ, sources []*vector) *vector {
	m.KeepExpanded(sources...)
	var size int64
	for _, v := range sources {
		size += v.StoredSize()
	}
	m.borrow(size)
	return m.Concat(t, sources)
}

func concatLists(m *Meter, t *typ, parts []listOperand, valid column.Bitmap, n int) *vector {
	items := joinSources(m, t.Elem(), mapped(parts, func(l listOperand) *vector { return l.items }))
	return gatherLists(m, t, items, valid, n, func(rows []int32, i int) []int32 {
		shift := int32(0)
		for _, l := range parts {
			rows = l.appendRows(m, rows, i, shift)
			shift += int32(l.items.Len)
		}
		return rows
	})
}

// listAdd adds the second argument to the list in the first, at its front or at its end.
func listAdd(front bool) overload {
	return sig(always(func(m *Meter, args []*vector, n int) *vector {
		item := listOperand{offsets: strides(n, 1), items: unrepeated(args[1])}
		if args[1].Layout != column.Const {
			item.mask = everyRow
		}
		parts := []listOperand{readLists(args[0]), item}
		if front {
			slices.Reverse(parts)
		}
		return concatLists(m, args[0].Type, parts, nil, n)
	}), nil, anyList, anyType).prepared(sameAsFirst).prepared(listAndItem).with(seesNulls)
}

func repeatList() overload {
	return sig(always(func(m *Meter, args []*vector, n int) *vector {
		l := readLists(args[0])
		counts := read[int64](args[1])
		return gatherLists(m, args[0].Type, l.items, allValid(args, n), n, func(rows []int32, i int) []int32 {
			once := l.appendRows(m, nil, i, 0)
			count := times(counts.at(i), len(once))
			m.Expect(times(count, slotBytes(l.items.Type)))
			rows = expectRows(m, rows, count)
			for end := len(rows) + int(count); len(rows) < end; {
				m.step(len(once))
				rows = append(rows, once...)
			}
			return rows
		})
	}), nil, anyList, tInt64).prepared(sameAsFirst)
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
	return func(m *Meter, args []*vector, n int) *vector {
		l := readLists(args[0])
		sizes := read[int64](args[1])
		items := joinSources(m, c.result.Elem(), append([]*vector{l.items}, args[2:]...))
		return gatherLists(m, c.result, items, args[0].Valid, n, func(rows []int32, i int) []int32 {
			var size int64
			if !args[1].IsNull(i) {
				size = sizes.at(i)
			}
			if size < 0 {
				fail("a list cannot have %d items", size)
			}
			m.Expect(times(size, slotBytes(items.Type)))
			rows = expectRows(m, rows, size)
			for k := range size {
				m.step(1)
				item := l.at(i, k+1)
				if item < 0 && len(args) > 2 {
					item = int32(l.items.Len + i) // The fillers come after the lists' own items.
				}
				rows = append(rows, item)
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
			shortest = min(shortest, hi-lo)
			longest = max(longest, hi-lo)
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
	return func(m *Meter, args []*vector, n int) *vector {
		var truncate *vector
		if len(args) > count {
			truncate = args[count]
		}
		parts := mapped(args[:count], readLists)
		lengths := zipLengths(parts, truncate, n)
		var padded *vector
		kids := mapped(parts, func(l listOperand) *vector {
			padded = gatherLists(m, c.result, l.items, nil, n, func(rows []int32, i int) []int32 {
				rows = expectRows(m, rows, int64(lengths[i]))
				for k := range int64(lengths[i]) {
					m.step(1)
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
	c.types[0] = column.ListOf(inner)
	c.result = inner
	return func(_ *Meter, args []*vector, _ int) *vector {
		outer, middle := elements(args[0])
		offsets, items := elements(middle)
		joined := mapped(outer, func(o int32) int32 { return offsets[o] })
		return column.NewList(inner, joined, items, args[0].Valid)
	}
}

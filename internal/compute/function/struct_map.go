package function

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

func emptyMap(*call) *vector {
	t := column.MapOf(tNull, tNull)
	return column.NewList(t, []int32{0, 0}, column.Nulls(t.Elem(), 0), nil)
}

// The fields of a map's entries.
const (
	keySide   = 0
	valueSide = 1
)

// plainStructs returns a map's entries as ordinary structs.
func plainStructs(entries *vector) *vector {
	return entries.As(column.StructOf(plainFields(entries.Type)...))
}

func newMaps(m *Meter, t *typ, offsets []int32, keys, values *vector, valid column.Bitmap) *vector {
	n := len(offsets) - 1
	if validKeys(m, offsets, keys).Count(n) < n {
		fail("the keys of a map must be distinct and not null")
	}
	return column.NewList(t, offsets, newStructs(m, t.Elem(), []*vector{keys, values}, keys.Len), valid)
}

func bindMap(c *call) evaluator {
	c.result = column.MapOf(c.types[0].Elem(), c.types[1].Elem())
	return func(m *Meter, args []*vector, n int) *vector {
		m.KeepExpanded(args...)
		valid := allValid(args, n)
		offsets, keys := elements(args[0].Masked(valid))
		others, values := elements(args[1].Masked(valid))
		if !slices.Equal(offsets, others) {
			fail("a map needs as many values as keys")
		}
		return newMaps(m, c.result, offsets, keys, values, valid)
	}
}

func bindMapFromEntries(c *call) evaluator {
	pair := c.types[0].Elem()
	if pair.Kind == column.Null {
		pair = column.MapOf(tNull, tNull).Elem()
		c.types[0] = column.ListOf(pair)
	} else if pair.Kind != column.Struct || len(pair.Fields) != 2 {
		refuse("map_from_entries takes a list of structs with two fields, not %s", c.types[0])
	}
	c.result = column.MapOf(pair.Fields[0].Type, pair.Fields[1].Type)
	return func(m *Meter, args []*vector, _ int) *vector {
		offsets, pairs := elements(args[0])
		return newMaps(m, c.result, offsets, pairs.Field(keySide), pairs.Field(valueSide), args[0].Valid)
	}
}

// mapPart returns, for each map, a list of one part of its entries.
func mapPart(part func(entries *vector) *vector) overload {
	return sig(func(c *call) evaluator {
		c.result = column.ListOf(part(column.Nulls(c.types[0].Elem(), 0)).Type)
		return func(_ *Meter, args []*vector, _ int) *vector {
			offsets, entries := elements(args[0])
			return column.NewList(c.result, offsets, part(entries), args[0].Valid)
		}
	}, nil, anyMap).with(total)
}

// mapAndPart gives the second argument and the map's keys or values one type.
func mapAndPart(side int) func(*call) {
	return func(c *call) {
		sides := [...]*typ{mapKey(c.types[0]), mapValue(c.types[0])}
		sides[side] = must(Common(Arg{Type: sides[side]}, c.args[1]))
		c.types[0] = column.MapOf(sides[0], sides[1])
		c.types[1] = sides[side]
	}
}

// mapLookup finds the value of a key. With asList it gives a list, which is empty if the key is missing.
func mapLookup(asList bool) overload {
	return sig(func(c *call) evaluator {
		c.result = mapValue(c.types[0])
		if asList {
			c.result = column.ListOf(c.result)
			c.traits = seesNulls
		}
		return func(m *Meter, args []*vector, n int) *vector {
			l := readLists(args[0])
			hits := find(m, l, l.items.Field(keySide), args[1])
			if !asList {
				return l.take(m, l.items.Field(valueSide), hits)
			}
			return gatherLists(m, c.result, l.items.Field(valueSide), args[0].Valid, n, func(rows []int32, i int) []int32 {
				if hits[i] < 0 {
					return rows
				}
				return append(rows, hits[i])
			})
		}
	}, nil, anyMap, anyType).prepared(mapAndPart(keySide)).with(total)
}

func mapContains(side int) overload {
	return sig(always(func(m *Meter, args []*vector, n int) *vector {
		l := readLists(args[0])
		return foundFlags(find(m, l, l.items.Field(side), args[1]), allValid(args, n))
	}), tBool, anyMap, anyType).prepared(mapAndPart(side)).with(total)
}

func bindMapConcat(c *call) evaluator {
	c.result = must(Common(mapped(c.types, func(t *typ) Arg { return Arg{Type: t} })...))
	c.castAllTo(c.result)
	return func(m *Meter, args []*vector, n int) *vector {
		valid := column.NewBitmap(n)
		for _, a := range args {
			valid = column.Or(valid, a.Valid, n)
		}
		all := readLists(concatLists(m, c.result, mapped(args, readLists), nil, n))
		keys := all.items.Field(keySide)
		return gatherLists(m, c.result, all.items, valid, n, func(rows []int32, i int) []int32 {
			places := map[string]int{}
			for lo, hi := all.span(i); lo < hi; lo++ {
				key := string(kernel.AppendKey(nil, keys, int(lo)))
				m.step(itemWork + len(key))
				m.borrow(times(len(places), mapEntryBytes+len(key)))
				if place, ok := places[key]; ok {
					rows[place] = lo
				} else {
					places[key] = len(rows)
					rows = append(rows, lo)
				}
			}
			return rows
		})
	}
}

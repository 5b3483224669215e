package function

import (
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

func structsAndMaps() []entry {
	return []entry{
		def("struct_pack", "{a: 1, b: 'x'}", "A struct of named arguments.",
			sig(bindStruct, nil, anyType, anyType).with(variadic|seesNulls|total)),
		def("row", "row(1, 'x')::STRUCT(a INT, b TEXT)", "A struct whose fields have no names.",
			sig(bindStruct, nil, anyType, anyType).with(variadic|seesNulls|total)),
		def("struct_extract, struct_extract_at", "({a: 1}).a", "A field, by name or by position.", structFields()...),
		def("struct_insert", "struct_insert({a: 1}, b := 2)", "Adds fields.",
			sig(bindStructEdit, nil, anyStruct, anyType, anyType).with(variadic|seesNulls)),
		def("struct_update", "struct_update({a: 1}, a := 'x')", "Replaces or adds fields.",
			sig(bindStructEdit, nil, anyStruct, anyType, anyType).with(variadic|seesNulls)),
		def("struct_concat", "struct_concat({a: 1}, {b: 2})", "The fields of several structs.", sig(func(c *call) evaluator {
			c.result = structOf(slices.Concat(mapped(c.types, plainFields)...))
			return func(args []*vector, n int) *vector {
				return packed(c.result, slices.Concat(mapped(args, fieldsOf)...), n)
			}
		}, nil, anyStruct, anyStruct).with(variadic|seesNulls)),
		def("struct_keys", "struct_keys({a: 1, b: 2})", "The names of the fields.", sig(func(c *call) evaluator {
			names := write(tTexts, [][]string{fieldNames(c.types[0])}, nil)
			return func(args []*vector, n int) *vector { return names.Repeat(0, n).Masked(args[0].Valid) }
		}, tTexts, anyStruct)),
		def("map", "MAP {'a': 1, 'b': 2}", "A map of a list of keys and a list of values.", sig(bindMap, nil, anyList, anyList),
			fn0(func(*call) *vector {
				t := column.MapOf(tNull, tNull)
				return column.NewList(t, []int32{0, 0}, column.Nulls(t.Elem(), 0), nil)
			})),
		def("map_from_entries", "map_from_entries([{k: 1, v: 'x'}])", "A map of a list of pairs.",
			sig(bindMapFromEntries, nil, anyList)),
		def("map_keys", "map_keys(MAP {'a': 1})", "The keys.",
			mapPart(func(entries *vector) *vector { return entries.Field(0) })),
		def("map_values", "map_values(MAP {'a': 1})", "The values.",
			mapPart(func(entries *vector) *vector { return entries.Field(1) })),
		def("map_entries", "map_entries(MAP {'a': 1})", "The pairs.", mapPart(func(entries *vector) *vector {
			return entries.As(column.StructOf(plainFields(entries.Type)...))
		})),
		def("map_extract_value", "MAP {'a': 1}['a']", "The value of a key, or null.", mapLookup(false)),
		def("map_extract, element_at", "map_extract(MAP {'a': 1}, 'a')", "A list of the value of a key, or an empty one.",
			mapLookup(true)),
		def("map_contains", "map_contains(MAP {'a': 1}, 'a')", "Whether a map has a key.", mapContains(0)),
		def("map_contains_value", "map_contains_value(MAP {'a': 1}, 2)", "Whether a map has a value.", mapContains(1)),
		def("map_concat", "map_concat(MAP {'a': 1}, MAP {'a': 2, 'b': 3})", "Joins maps. The last value of a key wins.",
			sig(bindMapConcat, nil, anyMap, anyMap, anyMap).with(variadic|seesNulls)),
		def("cardinality", "cardinality(MAP {'a': 1})", "The number of keys, or of a list's items.",
			listLength(tUint64, anyMap), listLength(tUint64, anyList)),
	}
}

func plainFields(t *typ) []column.Field {
	return mapped(t.Fields, func(f column.Field) column.Field { return column.Field{Name: f.Name, Type: f.Type} })
}

func fieldNames(t *typ) []string {
	return mapped(t.Fields, func(f column.Field) string { return f.Name })
}

func fieldsOf(v *vector) []*vector { return tabulate(len(v.Type.Fields), v.Field) }

func packed(t *typ, fields []*vector, n int) *vector {
	return column.NewNested(t, n, mapped(fields, (*vector).Expand), nil)
}

func (c *call) field(i int) column.Field {
	if c.name == "row" {
		return column.Field{Type: c.types[i]}
	} else if c.args[i].Name == "" {
		refuse("argument %d of %s needs a name, as in x := 1", i+1, c.name)
	}
	return column.Field{Name: c.args[i].Name, Type: c.types[i]}
}

func bindStruct(c *call) evaluator {
	c.result = structOf(tabulate(len(c.args), c.field))
	return func(args []*vector, n int) *vector { return packed(c.result, args, n) }
}

func bindStructEdit(c *call) evaluator {
	structOf(tabulate(len(c.args)-1, func(i int) column.Field { return c.field(i + 1) })) // No name may come twice.
	fields, places := plainFields(c.types[0]), make([]int, len(c.args))
	for i := 1; i < len(c.args); i++ {
		if places[i] = fieldIndex(fields, c.args[i].Name); places[i] < 0 || c.name == "struct_insert" {
			places[i], fields = len(fields), append(fields, column.Field{})
		}
		fields[places[i]] = c.field(i)
	}
	c.result = structOf(fields)
	return func(args []*vector, n int) *vector {
		kids := make([]*vector, len(fields))
		copy(kids, fieldsOf(args[0]))
		for i := 1; i < len(args); i++ {
			kids[places[i]] = args[i]
		}
		return packed(c.result, kids, n)
	}
}

func structFields() []overload {
	bind := func(c *call) evaluator {
		t, i := c.types[0], 0
		if c.args[0].Type.Kind == column.Null {
			c.types[0], c.result = tNull, tNull
			return first
		}
		if c.types[1].Kind == column.Int64 {
			if i = int(near(fixed[int64](c, 1))) - 1; i < 0 || i >= len(t.Fields) {
				refuse("%s has no field %d", t, i+1)
			}
		} else if i = fieldIndex(t.Fields, fixed[string](c, 1)); i < 0 {
			name := fixed[string](c, 1)
			if similar := Nearest(name, fieldNames(t)); similar != "" {
				refuse("the struct has no field %q; did you mean %q?", name, similar)
			}
			refuse("%s has no field %q", t, name)
		}
		c.name, c.result = "struct_extract", t.Fields[i].Type
		return func(args []*vector, _ int) *vector { return args[0].Field(i) }
	}
	return []overload{sig(bind, nil, anyStruct, tText).with(total), sig(bind, nil, anyStruct, tInt64).with(total)}
}

func newMaps(t *typ, offsets []int32, keys, values *vector, valid column.Bitmap) *vector {
	n := len(offsets) - 1
	if soundKeys(offsets, keys).Count(n) < n {
		fail("the keys of a map must be distinct and not null")
	}
	return column.NewList(t, offsets, packed(t.Elem(), []*vector{keys, values}, keys.Len), valid)
}

func bindMap(c *call) evaluator {
	c.result = column.MapOf(c.types[0].Elem(), c.types[1].Elem())
	return func(args []*vector, n int) *vector {
		valid := allValid(args, n)
		offsets, keys := elements(args[0].Masked(valid))
		others, values := elements(args[1].Masked(valid))
		if !slices.Equal(offsets, others) {
			fail("a map needs as many values as keys")
		}
		return newMaps(c.result, offsets, keys, values, valid)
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
	return func(args []*vector, _ int) *vector {
		offsets, pairs := elements(args[0])
		return newMaps(c.result, offsets, pairs.Field(0), pairs.Field(1), args[0].Valid)
	}
}

func mapPart(part func(entries *vector) *vector) overload {
	return sig(func(c *call) evaluator {
		c.result = column.ListOf(part(column.Nulls(c.types[0].Elem(), 0)).Type)
		return func(args []*vector, _ int) *vector {
			offsets, entries := elements(args[0])
			return column.NewList(c.result, offsets, part(entries), args[0].Valid)
		}
	}, nil, anyMap).with(total)
}

// mapAndPart gives the second argument and the map's keys (side 0) or values (side 1) one type.
func mapAndPart(side int) func(*call) {
	return func(c *call) {
		sides := [...]*typ{mapKey(c.types[0]), mapValue(c.types[0])}
		sides[side] = must(Common(Arg{Type: sides[side]}, c.args[1]))
		c.types[0], c.types[1] = column.MapOf(sides[0], sides[1]), sides[side]
	}
}

func mapLookup(asList bool) overload {
	return sig(func(c *call) evaluator {
		if c.result = mapValue(c.types[0]); asList {
			c.result, c.traits = column.ListOf(c.result), seesNulls
		}
		return func(args []*vector, n int) *vector {
			l := readLists(args[0])
			hits := find(l, l.items.Field(0), args[1])
			if !asList {
				return l.items.Field(1).TakeOrNull(hits)
			}
			return gatherLists(c.result, l.items.Field(1), args, args[0].Valid, n, func(rows []int32, i int) []int32 {
				if hits[i] < 0 {
					return rows
				}
				return append(rows, hits[i])
			})
		}
	}, nil, anyMap, anyType).prepared(mapAndPart(0)).with(total)
}

func mapContains(side int) overload {
	return sig(always(func(args []*vector, n int) *vector {
		l := readLists(args[0])
		return found(find(l, l.items.Field(side), args[1]), allValid(args, n))
	}), tBool, anyMap, anyType).prepared(mapAndPart(side)).with(total)
}

func bindMapConcat(c *call) evaluator {
	c.result = must(Common(mapped(c.types, func(t *typ) Arg { return Arg{Type: t} })...))
	c.castAllTo(c.result)
	return func(args []*vector, n int) *vector {
		valid := column.NewBitmap(n)
		for _, a := range args {
			valid = column.Or(valid, a.Valid, n)
		}
		all := readLists(concatLists(c.result, mapped(args, readLists), args, nil, n))
		keys := all.items.Field(0)
		return gatherLists(c.result, all.items, args, valid, n, func(rows []int32, i int) []int32 {
			places := map[string]int{}
			for lo, hi := all.span(i); lo < hi; lo++ {
				key := string(kernel.AppendKey(nil, keys, int(lo)))
				if place, ok := places[key]; ok {
					rows[place] = lo
				} else {
					places[key], rows = len(rows), append(rows, lo)
				}
			}
			return rows
		})
	}
}

// structOf refuses the structs that have no use: one with no fields, a name twice, or names for only some.
func structOf(fields []column.Field) *typ {
	seen := map[string]bool{}
	for _, f := range fields {
		if name := strings.ToLower(f.Name); name != "" && seen[name] {
			refuse("a struct has two fields named %q", f.Name)
		}
		if (f.Name == "") != (fields[0].Name == "") {
			refuse("a struct cannot mix fields that have names with fields that have none")
		}
		seen[strings.ToLower(f.Name)] = true
	}
	if len(fields) == 0 {
		refuse("a struct needs at least one field")
	}
	return column.StructOf(fields...)
}

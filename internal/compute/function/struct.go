package function

import (
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

func structsAndMaps() []entry {
	return []entry{
		def("struct_pack", "{a: 1, b: 'x'}",
			"A struct of named arguments.",
			sig(bindStruct, nil, anyType, anyType).with(variadic|seesNulls|total)),
		def("row", "row(1, 'x')::STRUCT(a INT, b TEXT)",
			"A struct whose fields have no names.",
			sig(bindStruct, nil, anyType, anyType).with(variadic|seesNulls|total)),
		def("struct_extract, struct_extract_at", "({a: 1}).a",
			"A field, by name or by position.",
			structFields()...),
		def("struct_insert", "struct_insert({a: 1}, b := 2)",
			"Adds fields.",
			sig(bindStructEdit, nil, anyStruct, anyType, anyType).with(variadic|seesNulls)),
		def("struct_update", "struct_update({a: 1}, a := 'x')",
			"Replaces or adds fields.",
			sig(bindStructEdit, nil, anyStruct, anyType, anyType).with(variadic|seesNulls)),
		def("struct_concat", "struct_concat({a: 1}, {b: 2})",
			"The fields of several structs.",
			sig(bindStructConcat, nil, anyStruct, anyStruct).with(variadic|seesNulls)),
		def("struct_keys", "struct_keys({a: 1, b: 2})",
			"The names of the fields.",
			sig(bindStructKeys, tTexts, anyStruct)),
		def("map", "MAP {'a': 1, 'b': 2}",
			"A map of a list of keys and a list of values.",
			sig(bindMap, nil, anyList, anyList),
			fn0(emptyMap)),
		def("map_from_entries", "map_from_entries([{k: 1, v: 'x'}])",
			"A map of a list of pairs.",
			sig(bindMapFromEntries, nil, anyList)),
		def("map_keys", "map_keys(MAP {'a': 1})",
			"The keys.",
			mapPart(func(entries *vector) *vector { return entries.Field(keySide) })),
		def("map_values", "map_values(MAP {'a': 1})",
			"The values.",
			mapPart(func(entries *vector) *vector { return entries.Field(valueSide) })),
		def("map_entries", "map_entries(MAP {'a': 1})",
			"The pairs.",
			mapPart(plainStructs)),
		def("map_extract_value", "MAP {'a': 1}['a']",
			"The value of a key, or null.",
			mapLookup(false)),
		def("map_extract, element_at", "map_extract(MAP {'a': 1}, 'a')",
			"A list of the value of a key, or an empty one.",
			mapLookup(true)),
		def("map_contains", "map_contains(MAP {'a': 1}, 'a')",
			"Whether a map has a key.",
			mapContains(keySide)),
		def("map_contains_value", "map_contains_value(MAP {'a': 1}, 2)",
			"Whether a map has a value.",
			mapContains(valueSide)),
		def("map_concat", "map_concat(MAP {'a': 1}, MAP {'a': 2, 'b': 3})",
			"Joins maps. The last value of a key wins.",
			sig(bindMapConcat, nil, anyMap, anyMap, anyMap).with(variadic|seesNulls)),
		def("cardinality", "cardinality(MAP {'a': 1})",
			"The number of keys, or of a list's items.",
			listLength(tUint64, anyMap),
			listLength(tUint64, anyList)),
	}
}

// plainFields returns the fields of a struct with only their names and types.
func plainFields(t *typ) []column.Field {
	return mapped(t.Fields, func(f column.Field) column.Field { return column.Field{Name: f.Name, Type: f.Type} })
}

func fieldNames(t *typ) []string {
	return mapped(t.Fields, func(f column.Field) string { return f.Name })
}

func fieldsOf(v *vector) []*vector { return tabulate(len(v.Type.Fields), v.Field) }

// newStructs makes a struct vector of its fields.
func newStructs(m *Meter, t *typ, fields []*vector, n int) *vector {
	m.KeepExpanded(fields...)
	return column.NewNested(t, n, mapped(fields, (*vector).Expand), nil)
}

// field returns the field that argument i of struct_pack or its kin makes.
func (c *call) field(i int) column.Field {
	if c.name == "row" {
		return column.Field{Type: c.types[i]}
	}
	if c.args[i].Name == "" {
		refuse("argument %d of %s needs a name, as in x := 1", i+1, c.name)
	}
	return column.Field{Name: c.args[i].Name, Type: c.types[i]}
}

func bindStruct(c *call) evaluator {
	c.result = structOf(tabulate(len(c.args), c.field))
	return func(m *Meter, args []*vector, n int) *vector { return newStructs(m, c.result, args, n) }
}

func bindStructConcat(c *call) evaluator {
	c.result = structOf(slices.Concat(mapped(c.types, plainFields)...))
	return func(m *Meter, args []*vector, n int) *vector {
		return newStructs(m, c.result, slices.Concat(mapped(args, fieldsOf)...), n)
	}
}

func bindStructKeys(c *call) evaluator {
	names := write(tTexts, [][]string{fieldNames(c.types[0])}, nil)
	return func(_ *Meter, args []*vector, n int) *vector { return names.Repeat(0, n).Masked(args[0].Valid) }
}

// bindStructEdit binds struct_insert and struct_update.
func bindStructEdit(c *call) evaluator {
	structOf(tabulate(len(c.args)-1, func(i int) column.Field { return c.field(i + 1) })) // No name may come twice.
	fields := plainFields(c.types[0])
	places := make([]int, len(c.args))
	for i := 1; i < len(c.args); i++ {
		places[i] = fieldIndex(fields, c.args[i].Name)
		if places[i] < 0 || c.name == "struct_insert" {
			places[i] = len(fields)
			fields = append(fields, column.Field{})
		}
		fields[places[i]] = c.field(i)
	}
	c.result = structOf(fields)
	return func(m *Meter, args []*vector, n int) *vector {
		kids := make([]*vector, len(fields))
		copy(kids, fieldsOf(args[0]))
		for i := 1; i < len(args); i++ {
			kids[places[i]] = args[i]
		}
		return newStructs(m, c.result, kids, n)
	}
}

// structFields returns the overloads that extract a field, by name and by position.
func structFields() []overload {
	bind := func(c *call) evaluator {
		if c.args[0].Type.Kind == column.Null {
			c.types[0], c.result = tNull, tNull
			return first
		}
		i := chosenField(c)
		c.name = "struct_extract"
		c.result = c.types[0].Fields[i].Type
		return func(_ *Meter, args []*vector, _ int) *vector { return args[0].Field(i) }
	}
	return []overload{sig(bind, nil, anyStruct, tText).with(total), sig(bind, nil, anyStruct, tInt64).with(total)}
}

// chosenField returns the index of the field of the first argument that the second names or numbers.
func chosenField(c *call) int {
	t := c.types[0]
	if c.types[1].Kind == column.Int64 {
		position := int(clampPosition(fixed[int64](c, 1)))
		if position < 1 || position > len(t.Fields) {
			refuse("%s has no field %d", t, position)
		}
		return position - 1
	}
	name := fixed[string](c, 1)
	i := fieldIndex(t.Fields, name)
	if i < 0 {
		if similar := Nearest(name, fieldNames(t)); similar != "" {
			refuse("the struct has no field %q; did you mean %q?", name, similar)
		}
		refuse("%s has no field %q", t, name)
	}
	return i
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

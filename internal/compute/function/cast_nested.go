package function

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/spell"
)

// nested returns the converter between two nested types, or nil.
func (c caster) nested(from, to *typ) converter {
	switch {
	case from.Kind == column.Struct && to.Kind == column.Struct:
		return c.structs(from, to)
	case from.Kind == column.Struct && to.Kind == column.Map && !spell.IsTuple(from):
		return c.structToMap(from, to)
	case from.Kind == column.Struct || to.Kind == column.Struct || (from.Kind == column.Map) != (to.Kind == column.Map):
		return nil
	}
	source := from.Elem()
	if from.Kind == column.Map {
		source = column.StructOf(column.Field{Type: mapKey(from)}, column.Field{Type: mapValue(from)})
	}
	convert := c.between(source, to.Elem())
	return func(m *Meter, v *vector) *vector {
		offsets, elems := elements(v)
		if source.Equal(to.Elem()) {
			return asCollection(m, to, offsets, elems.As(to.Elem()), v.Valid)
		}
		m.Keep(times(elems.Len, slotBytes(to.Elem())))
		converted := inSteps(m, to.Elem(), elems.Len, func(lo, hi int) *vector {
			return anyLayout(m, convert, elems.Slice(lo, hi))
		})
		return asCollection(m, to, offsets, converted, v.Valid)
	}
}

// structs matches fields by name, or by position if one side has no names. A missing field is null.
func (c caster) structs(from, to *typ) converter {
	positional := spell.IsTuple(from) || spell.IsTuple(to)
	sources := make([]int, len(to.Fields))
	converters := make([]converter, len(to.Fields))
	if positional && len(from.Fields) != len(to.Fields) {
		return nil
	}
	for i, f := range to.Fields {
		sources[i] = i
		if !positional {
			sources[i] = fieldIndex(from.Fields, f.Name)
		}
		if sources[i] >= 0 {
			converters[i] = c.between(from.Fields[sources[i]].Type, f.Type)
		}
	}
	if len(sources) > 0 && slices.Max(sources) < 0 {
		return nil
	}
	return func(m *Meter, v *vector) *vector {
		fields := tabulate(len(sources), func(i int) *vector {
			if sources[i] < 0 {
				m.Keep(times(v.Len, slotBytes(to.Fields[i].Type)))
				return column.Nulls(to.Fields[i].Type, v.Len)
			}
			return anyLayout(m, converters[i], v.Field(sources[i])).Expand()
		})
		return column.NewNested(to, v.Len, fields, v.Valid)
	}
}

func (c caster) structToMap(from, to *typ) converter {
	names := column.Strings(tText, fieldNames(from)...)
	keys := castTo(c.env, names, mapKey(to), c.try)
	converters := mapped(from.Fields, func(f column.Field) converter { return c.between(f.Type, mapValue(to)) })
	return func(m *Meter, v *vector) *vector {
		width := len(converters)
		m.Keep(times(v.Len*width, slotBytes(to.Elem())))
		fields := tabulate(width, func(i int) *vector { return anyLayout(m, converters[i], v.Field(i)) })
		values := interleave(mapValue(to), fields, v.Len)
		keyRows := tabulate(values.Len, func(i int) int32 { return int32(i % width) })
		entries := column.NewNested(to.Elem(), values.Len, []*vector{keys.Take(keyRows), values}, nil)
		return asCollection(m, to, strides(v.Len, width), entries, v.Valid)
	}
}

package function

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// converter casts a vector that is not Const.
type converter func(*vector) *vector

// BindCast binds CAST or, with try, TRY_CAST, which gives null where CAST fails.
func BindCast(env *Env, from, to *typ, try bool) (_ *Scalar, err error) {
	defer errs.Recover(&err)
	convert := caster{env, try}.between(from, to)
	c := &call{name: "cast", types: []*typ{from}, result: to}
	if try {
		c.name = "try_cast"
	}
	if try || neverFails(from, to) {
		c.traits = total
	}
	return c.scalar(func(args []*vector, _ int) *vector { return convert(args[0]) }), nil
}

func neverFails(from, to *typ) bool {
	switch {
	case from.Kind == column.Null || from.Equal(to) || isText(to):
		return true
	case from.IsNumeric() && to.Kind == column.Float64:
		return true
	case from.Kind == column.Date || from.IsNested() || hasUnit(from) && from.Kind != column.Time && from.Unit != to.Unit:
		return false
	}
	return Lossless(from, to)
}

// castTo casts a vector in any layout.
func castTo(env *Env, v *vector, to *typ, try bool) *vector {
	if v.Type.Equal(to) {
		return v
	}
	return anyLayout(caster{env, try}.between(v.Type, to), v)
}

func anyLayout(convert converter, v *vector) *vector {
	if v.Layout == column.Const && v.Len > 0 {
		return convert(v.Base).Repeat(0, v.Len)
	}
	return convert(v.Expand())
}

type caster struct {
	env *Env
	try bool
}

func (c caster) between(from, to *typ) converter {
	if to.Kind == column.Timestamp {
		zoneOf(to)
	}
	var convert converter
	switch {
	case from.Kind == column.Null:
		return func(v *vector) *vector { return column.Nulls(to, v.Len) }
	case from.Equal(to), isText(from) && isText(to):
		return func(v *vector) *vector { return v.As(to) }
	case isEnum(from) && to.Kind != column.Null:
		rest := c.between(tText, to)
		return func(v *vector) *vector { return rest(v.EnumText(from)) }
	case isText(from) && isEnum(to):
		convert = func(v *vector) *vector { return v.ToEnum(to) }
	case isEnum(to):
	case isText(to):
		return func(v *vector) *vector { return formatAll(v).As(to) }
	case to.Kind == column.Null:
		convert = func(v *vector) *vector { return column.Nulls(to, v.Len) }
	case isText(from) && to.IsNested():
		convert = c.parseNested(to)
	case isText(from):
		convert = parser(to)
	case from.IsNested() && to.IsNested():
		convert = c.nested(from, to)
	case (from.IsNumeric() || from.Kind == column.Bool) && (to.IsNumeric() || to.Kind == column.Bool):
		convert = numberCast(from, to)
	default:
		convert = temporalCast(from, to)
	}
	if convert == nil {
		refuse("cannot cast %s to %s", from, to)
	}
	if c.try {
		return convert
	}
	// Every converter marks what it cannot convert as null.
	return func(v *vector) *vector {
		out := convert(v)
		if out.Valid != nil && out.NullCount() != v.NullCount() {
			row := column.And(out.Valid.Not(v.Len), v.Valid, v.Len).Rows(v.Len)[0]
			fail("cannot cast %s %s to %.1000s", from, show(v, int(row)), to)
		}
		return out
	}
}

// show writes a value for an error message.
func show(v *vector, i int) string {
	const longest = 100
	s := string(formatter(v)(nil, i))
	if utf8.RuneCountInString(s) > longest {
		s = string([]rune(s)[:longest]) + "..."
	}
	if isText(v.Type) {
		quoted := fmt.Sprintf("%q", s)
		return "'" + strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`) + "'"
	}
	return s
}

// convertRows makes a converter of a function on Go values.
func convertRows[A, R any](to *typ, f func(A) (R, bool)) converter {
	return func(v *vector) *vector {
		a := read[A](v)
		return eachRow(to, []*vector{v}, v.Valid, v.Len, func(i int) (R, bool) { return f(a.at(i)) })
	}
}

// elements returns the offsets, from 0, and the elements of the rows of a list, array or map that are not
// null. Whatever else the child holds is left out, so that it raises no error.
func elements(v *vector) (offsets []int32, elems *vector) {
	v = v.Expand()
	offsets = make([]int32, v.Len+1)
	if v.Len == 0 {
		return offsets, v.Kids[0].Slice(0, 0)
	}
	for i := range v.Len {
		offsets[i+1] = offsets[i]
		if _, lo, hi := v.Span(i); !v.IsNull(i) {
			offsets[i+1] += int32(hi - lo)
		}
	}
	_, first, _ := v.Span(0)
	if _, _, last := v.Span(v.Len - 1); last-first == int(offsets[v.Len]) {
		return offsets, v.Kids[0].Slice(first, last)
	}
	rows := make([]int32, 0, offsets[v.Len])
	for i := range v.Len {
		for _, lo, hi := v.Span(i); lo < hi && !v.IsNull(i); lo++ {
			rows = append(rows, int32(lo))
		}
	}
	return offsets, v.Kids[0].Take(rows)
}

func (c caster) nested(from, to *typ) converter {
	switch {
	case from.Kind == column.Struct && to.Kind == column.Struct:
		return c.structs(from, to)
	case from.Kind == column.Struct && to.Kind == column.Map && !isTuple(from):
		return c.structToMap(from, to)
	case from.Kind == column.Struct || to.Kind == column.Struct || (from.Kind == column.Map) != (to.Kind == column.Map):
		return nil
	}
	source := from.Elem()
	if from.Kind == column.Map {
		source = column.StructOf(column.Field{Type: mapKey(from)}, column.Field{Type: mapValue(from)})
	}
	convert := c.between(source, to.Elem())
	return func(v *vector) *vector {
		offsets, elems := elements(v)
		return asCollection(to, offsets, anyLayout(convert, elems), v.Valid)
	}
}

// asCollection makes lists, arrays or maps. An array of the wrong length, or a map with a null or repeated
// key, is null.
func asCollection(t *typ, offsets []int32, elems *vector, valid column.Bitmap) *vector {
	n := len(offsets) - 1
	switch t.Kind {
	case column.List:
		return column.NewList(t, offsets, elems, valid)
	case column.Map:
		return column.NewList(t, offsets, elems, column.And(valid, soundKeys(offsets, elems.Field(0)), n))
	}
	checkSize(int64(n)*int64(t.Size)-int64(elems.Len), 16)
	valid, rows := cleared(valid, n), make([]int32, 0, n*int(t.Size))
	for i := range n {
		if offsets[i+1]-offsets[i] != t.Size {
			valid.Clear(i)
		}
		for k := range t.Size {
			if rows = append(rows, -1); valid.Get(i) {
				rows[len(rows)-1] = offsets[i] + k
			}
		}
	}
	return column.NewNested(t, n, []*vector{pick(elems, rows)}, valid)
}

// pick is TakeOrNull for a result that becomes a child, and so should not be Const.
func pick(v *vector, rows []int32) *vector {
	if len(rows) == 0 {
		return column.Nulls(v.Type, 0)
	}
	return v.TakeOrNull(rows).Expand()
}

// soundKeys marks the rows whose keys are distinct and not null.
func soundKeys(offsets []int32, keys *vector) column.Bitmap {
	sound, key, seen := column.FullBitmap(len(offsets)-1), keyEncoder(keys), map[string]int{}
	var buf []byte
	for i := range len(offsets) - 1 {
		for e := int(offsets[i]); e < int(offsets[i+1]); e++ {
			if buf = key(buf[:0], e); keys.IsNull(e) || seen[string(buf)] == i+1 {
				sound.Clear(i)
			}
			seen[string(buf)] = i + 1
		}
	}
	return sound
}

// structs matches fields by name, or by position if one side has no names. A missing field is null.
func (c caster) structs(from, to *typ) converter {
	positional := isTuple(from) || isTuple(to)
	sources, converters := make([]int, len(to.Fields)), make([]converter, len(to.Fields))
	if positional && len(from.Fields) != len(to.Fields) {
		return nil
	}
	for i, f := range to.Fields {
		if sources[i] = i; !positional {
			sources[i] = fieldIndex(from.Fields, f.Name)
		}
		if sources[i] >= 0 {
			converters[i] = c.between(from.Fields[sources[i]].Type, f.Type)
		}
	}
	if len(sources) > 0 && slices.Max(sources) < 0 {
		return nil
	}
	return func(v *vector) *vector {
		return column.NewNested(to, v.Len, tabulate(len(sources), func(i int) *vector {
			if sources[i] < 0 {
				return column.Nulls(to.Fields[i].Type, v.Len)
			}
			return anyLayout(converters[i], v.Field(sources[i])).Expand()
		}), v.Valid)
	}
}

func (c caster) structToMap(from, to *typ) converter {
	names := column.Strings(tText, mapped(from.Fields, func(f column.Field) string { return f.Name })...)
	keys := castTo(c.env, names, mapKey(to), c.try)
	converters := mapped(from.Fields, func(f column.Field) converter { return c.between(f.Type, mapValue(to)) })
	return func(v *vector) *vector {
		width := len(converters)
		values := interleave(mapValue(to),
			tabulate(width, func(i int) *vector { return anyLayout(converters[i], v.Field(i)) }), v.Len)
		kids := []*vector{keys.Take(tabulate(values.Len, func(i int) int32 { return int32(i % width) })), values}
		return asCollection(to, strides(v.Len, width), column.NewNested(to.Elem(), values.Len, kids, nil), v.Valid)
	}
}

// interleave returns row 0 of each vector, then row 1 of each, and so on.
func interleave(t *typ, parts []*vector, n int) *vector {
	width := len(parts)
	if width == 0 {
		return column.Nulls(t, 0)
	}
	order := tabulate(n*width, func(i int) int32 { return int32(i%width*n + i/width) })
	return column.Concat(t, parts).Take(order).Expand()
}

// strides returns the offsets of n lists of one length.
func strides(n, length int) []int32 {
	return tabulate(n+1, func(i int) int32 { return int32(i * length) })
}

package function

import (
	"slices"

	"github.com/apache/arrow-go/v18/parquet/variant"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/variants"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/spell"
)

func castToVariant(c caster, from, to *typ) converter {
	if !hasVariantForm(from) {
		return nil
	}
	return func(v *vector) *vector {
		out := column.NewBuilder(to, v.Len)
		meter := growthMeter{args: []*vector{v}}
		for i := range v.Len {
			if v.IsNull(i) {
				out.AppendNull()
				continue
			}
			value, err := variants.Build(func(w *variants.Writer) { writeVariant(w, v, i) })
			switch {
			case err == nil:
				meter.add(len(value.Bytes()) + len(value.Metadata().Bytes()))
				out.AppendVariant(value)
			case c.try:
				out.AppendNull()
			default:
				fail("cannot cast %s %s to VARIANT: %w", from, show(v, i), err)
			}
		}
		return out.Finish()
	}
}

// hasVariantForm reports whether the variant encoding can hold the values of a type.
func hasVariantForm(t *typ) bool {
	if t.IsVariantScalar() || t.IsVariant() || t.IsJSON() {
		return true
	}
	lacksForm := func(part *typ) bool { return !hasVariantForm(part) }
	return t.IsNested() && !t.IsAnnotated() && !slices.ContainsFunc(fieldTypes(t), lacksForm)
}

func writeVariant(w *variants.Writer, v *vector, row int) {
	if v.Layout == column.Const {
		v, row = v.Base, 0
	}
	t := v.Type
	switch {
	case t.Kind == column.Null || v.IsNull(row):
		w.Null()
	case t.IsVariant():
		value := spell.VariantAt(v, row)
		variants.NewReader(value.Metadata(), value.Bytes()).Copy(w)
	case t.IsJSON():
		w.JSON(v.Bytes(row))
	case t.Kind == column.Struct && spell.IsTuple(t):
		w.Array(len(v.Kids), func(f int) { writeVariant(w, v.Kids[f], row) })
	case t.Kind == column.Struct:
		w.Object(fieldNames(t), func(f int) { writeVariant(w, v.Kids[f], row) })
	case t.Kind == column.Map:
		entries, lo, hi := v.Span(row)
		entries = entries.Slice(lo, hi).Expand()
		key := spell.Formatter(entries.Kids[keySide])
		keys := tabulate(entries.Len, func(i int) string { return string(key(nil, i)) })
		w.Object(keys, func(i int) { writeVariant(w, entries.Kids[valueSide], i) })
	case t.IsNested():
		elems, lo, hi := v.Span(row)
		w.Array(hi-lo, func(i int) { writeVariant(w, elems, lo+i) })
	default:
		v.WriteVariantScalar(w, row)
	}
}

// fromVariant returns the converter from VARIANT to a type other than its storage. It raises its own faults, because
// the variant null becomes NULL without being one.
func (c caster) fromVariant(to *typ) converter {
	if !hasVariantForm(to) && to.Kind != column.Interval {
		refuse("cannot cast VARIANT to %s", to)
	}
	return func(v *vector) *vector {
		values := tabulate(v.Len, func(i int) variant.Value { return spell.VariantAt(v, i) })
		if to.IsJSON() { // Only here does the variant null differ from NULL.
			return appendRows(to, []*vector{v}, v.Valid, v.Len, func(dst []byte, i int) []byte {
				return spell.AppendVariantJSON(dst, values[i])
			})
		}
		return c.variantsTo(to, values, v)
	}
}

// variantsTo converts values, which are the rows of source or parts of them.
func (c caster) variantsTo(to *typ, values []variant.Value, source *vector) *vector {
	present := variantsWhere(values, func(t variant.Type) bool { return t != variant.Null })
	asText := func(t *typ, write func([]byte, variant.Value) []byte) *vector {
		row := func(dst []byte, i int) []byte { return write(dst, values[i]) }
		return appendRows(t, []*vector{source}, present, len(values), row)
	}
	var out *vector
	switch {
	case to.IsVariant():
		return packVariants(values)
	case to.IsJSON():
		return asText(to, spell.AppendVariantJSON)
	case isText(to):
		return asText(tText, spell.AppendVariantText).As(to)
	case to.Kind == column.Struct:
		out = c.variantsToStructs(to, values, source)
	case to.Kind == column.Map:
		out = c.variantsToMaps(to, values, source)
	case to.IsNested():
		out = c.variantsToLists(to, values, source)
	default:
		out = c.variantsToScalars(to, values)
	}
	for i, value := range values {
		if !c.try && present.Has(i) && out.IsNull(i) {
			fail("cannot cast VARIANT %.100s to %.1000s", spell.AppendVariantJSON(nil, value), to)
		}
	}
	return out
}

func variantsWhere(values []variant.Value, test func(variant.Type) bool) column.Bitmap {
	bits := column.NewBitmap(len(values))
	for i, value := range values {
		bits.Put(i, test(value.Type()))
	}
	return bits
}

func isVariantObject(t variant.Type) bool { return t == variant.Object }

func isVariantArray(t variant.Type) bool { return t == variant.Array }

// variantsToStructs matches fields by their exact names. A missing one is null.
func (c caster) variantsToStructs(to *typ, values []variant.Value, source *vector) *vector {
	fields := mapped(to.Fields, func(f column.Field) *vector {
		parts := mapped(values, func(value variant.Value) variant.Value { return variantField(value, f.Name) })
		return c.variantsTo(f.Type, parts, source).Expand()
	})
	return column.NewNested(to, len(values), fields, variantsWhere(values, isVariantObject))
}

func (c caster) variantsToLists(to *typ, values []variant.Value, source *vector) *vector {
	var elems []variant.Value
	offsets := make([]int32, len(values)+1)
	for i, value := range values {
		if array, ok := value.Value().(variant.ArrayValue); ok {
			elems = slices.AppendSeq(elems, array.Values())
		}
		checkSize(int64(len(elems)), itemBytes)
		offsets[i+1] = int32(len(elems))
	}
	return asCollection(to, offsets, c.variantsTo(to.Elem(), elems, source), variantsWhere(values, isVariantArray))
}

func (c caster) variantsToMaps(to *typ, values []variant.Value, source *vector) *vector {
	var (
		keys  []string
		items []variant.Value
	)
	meter := growthMeter{args: []*vector{source}}
	offsets := make([]int32, len(values)+1)
	for i, value := range values {
		if object, ok := value.Value().(variant.ObjectValue); ok {
			for key, item := range object.Values() {
				meter.add(len(key) + itemBytes)
				keys = append(keys, key)
				items = append(items, item)
			}
		}
		offsets[i+1] = int32(len(keys))
	}
	sides := []*vector{
		castTo(c.env, column.Strings(tText, keys...), mapKey(to), c.try),
		c.variantsTo(mapValue(to), items, source),
	}
	entries := column.NewNested(to.Elem(), len(keys), sides, nil)
	return asCollection(to, offsets, entries, variantsWhere(values, isVariantObject))
}

// variantsToScalars gathers the values of each SQL type, and casts them as a column of that type is cast.
func (c caster) variantsToScalars(to *typ, values []variant.Value) *vector {
	var (
		types    []*typ
		builders []*column.Builder
		rows     [][]int32
	)
	for i, value := range values {
		scalar := spell.VariantScalar(value)
		if scalar == nil {
			continue
		}
		group := slices.IndexFunc(types, scalar.Type.Equal)
		if group < 0 {
			group = len(types)
			types = append(types, scalar.Type)
			builders = append(builders, column.NewBuilder(scalar.Type, 0))
			rows = append(rows, nil)
		}
		builders[group].AppendFrom(scalar, 0)
		rows[group] = append(rows[group], int32(i))
	}
	if len(types) == 0 {
		return column.Nulls(to, len(values))
	}
	parts := mapped(builders, func(b *column.Builder) *vector {
		converted, err := c.tryCast(b.Finish(), to)
		if err != nil {
			return column.Nulls(to, b.Len())
		}
		return converted.Expand()
	})
	return column.Scatter(to, len(values), parts, rows)
}

// tryCast is TRY_CAST. Its error says that there is no cast between the two types.
func (c caster) tryCast(v *vector, to *typ) (_ *vector, err error) {
	defer errs.Recover(&err)
	return castTo(c.env, v, to, true), nil
}

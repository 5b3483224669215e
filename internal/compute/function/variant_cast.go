package function

import (
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/parquet/variant"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/jsondoc"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/variants"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/spell"
)

// variantScratch is about how many bytes the builder of a VARIANT takes for each byte of the value.
const variantScratch = 4

func castToVariant(c caster, from, to *typ) converter {
	if !hasVariantForm(from) {
		return nil
	}
	return func(m *Meter, v *vector) *vector {
		out := column.NewBuilder(to, v.Len)
		for i := range v.Len {
			if v.IsNull(i) {
				out.AppendNull()
				continue
			}
			m.borrow(times(RowBytes(v, i), variantScratch))
			value, err := variants.Build(func(w *variants.Writer) { writeVariant(m, w, v, i) })
			switch {
			case err == nil:
				m.Keep(int64(len(value.Bytes()) + len(value.Metadata().Bytes())))
				out.AppendVariant(value)
			case errs.KindOf(err) == errs.Cancelled || errs.KindOf(err) == errs.Memory:
				raiseIf(err)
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

func writeVariant(m *Meter, w *variants.Writer, v *vector, row int) {
	m.step(itemWork)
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
		writeDocument(m, w, v.Bytes(row))
	case t.Kind == column.Struct && spell.IsTuple(t):
		w.Array(len(v.Kids), func(f int) { writeVariant(m, w, v.Kids[f], row) })
	case t.Kind == column.Struct:
		w.Object(fieldNames(t), func(f int) { writeVariant(m, w, v.Kids[f], row) })
	case t.Kind == column.Map:
		entries, lo, hi := v.Span(row)
		entries = entries.Slice(lo, hi).Expand()
		key := spell.Formatter(entries.Kids[keySide])
		keys := tabulate(entries.Len, func(i int) string { return string(key(nil, i)) })
		w.Object(keys, func(i int) { writeVariant(m, w, entries.Kids[valueSide], i) })
	case t.IsNested():
		elems, lo, hi := v.Span(row)
		w.Array(hi-lo, func(i int) { writeVariant(m, w, elems, lo+i) })
	default:
		v.WriteVariantScalar(w, row)
	}
}

// writeDocument is w.JSON, which cannot be cancelled and takes many times a document's size. So it gets a long document
// in parts.
func writeDocument(m *Meter, w *variants.Writer, document []byte) {
	if len(document) <= partBytes || checkJSON(m, document) != nil {
		w.JSON(document)
		return
	}
	writeJSONValue(m, w, jsondoc.Root(mem.String(document)))
}

func writeJSONValue(m *Meter, w *variants.Writer, value string) {
	m.step(len(value))
	isObject := jsondoc.IsObject(value)
	if len(value) <= partBytes || !isObject && !jsondoc.IsArray(value) {
		w.JSON([]byte(value))
		return
	}
	var children []string
	members := map[string]string{} // Of two members with one key, the last counts.
	jsondoc.Each(value, func(key, child string) bool {
		m.step(len(child))
		if isObject {
			members[key] = child
		} else {
			children = append(children, child)
		}
		m.borrow(times(len(members), mapEntryBytes) + times(len(children), resultCost*itemBytes))
		return true
	})
	if !isObject {
		w.Array(len(children), func(i int) { writeJSONValue(m, w, children[i]) })
		return
	}
	keys := slices.Collect(maps.Keys(members))
	w.Object(keys, func(i int) { writeJSONValue(m, w, members[keys[i]]) })
}

// fromVariant returns the converter from VARIANT to a type other than its storage. It raises its own faults, because
// the variant null becomes NULL without being one.
func (c caster) fromVariant(to *typ) converter {
	if !hasVariantForm(to) && to.Kind != column.Interval {
		refuse("cannot cast VARIANT to %s", to)
	}
	return func(m *Meter, v *vector) *vector {
		values := tabulate(v.Len, func(i int) variant.Value { return variantAt(m, v, i) })
		if to.IsJSON() { // Only here does the variant null differ from NULL.
			speller := m.speller()
			return appendRows(m, to, v.Valid, v.Len, func(dst []byte, i int) []byte {
				return speller.AppendVariantJSON(dst, values[i])
			})
		}
		return c.variantsTo(m, to, values)
	}
}

// variantsTo converts values, which are the rows of a vector or parts of them.
func (c caster) variantsTo(m *Meter, to *typ, values []variant.Value) *vector {
	m.Keep(times(len(values), slotBytes(to)))
	present := variantsWhere(values, func(t variant.Type) bool { return t != variant.Null })
	asText := func(t *typ, write func([]byte, variant.Value) []byte) *vector {
		row := func(dst []byte, i int) []byte { return write(dst, values[i]) }
		return appendRows(m, t, present, len(values), row)
	}
	var out *vector
	switch {
	case to.IsVariant():
		return packVariants(m, values)
	case to.IsJSON():
		return asText(to, m.speller().AppendVariantJSON)
	case isText(to):
		return asText(tText, m.speller().AppendVariantText).As(to)
	case to.Kind == column.Struct:
		out = c.variantsToStructs(m, to, values)
	case to.Kind == column.Map:
		out = c.variantsToMaps(m, to, values)
	case to.IsNested():
		out = c.variantsToLists(m, to, values)
	default:
		out = c.variantsToScalars(m, to, values)
	}
	for i, value := range values {
		if !c.try && present.Has(i) && out.IsNull(i) {
			fail("cannot cast VARIANT %.100s to %.1000s", spell.Speller{}.AppendVariantJSON(nil, value), to)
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
func (c caster) variantsToStructs(m *Meter, to *typ, values []variant.Value) *vector {
	fields := mapped(to.Fields, func(f column.Field) *vector {
		parts := mapped(values, func(value variant.Value) variant.Value { return variantField(value, f.Name) })
		return c.variantsTo(m, f.Type, parts).Expand()
	})
	return column.NewNested(to, len(values), fields, variantsWhere(values, isVariantObject))
}

func (c caster) variantsToLists(m *Meter, to *typ, values []variant.Value) *vector {
	var elems []variant.Value
	offsets := make([]int32, len(values)+1)
	for i, value := range values {
		if array, ok := value.Value().(variant.ArrayValue); ok {
			m.Keep(times(int64(array.Len()), variantBytes))
			elems = slices.Grow(elems, int(array.Len()))
			for elem := range array.Values() {
				m.step(itemWork)
				elems = append(elems, elem)
			}
		}
		offsets[i+1] = int32(len(elems))
	}
	return asCollection(m, to, offsets, c.variantsTo(m, to.Elem(), elems), variantsWhere(values, isVariantArray))
}

func (c caster) variantsToMaps(m *Meter, to *typ, values []variant.Value) *vector {
	var (
		keys  []string
		items []variant.Value
	)
	offsets := make([]int32, len(values)+1)
	for i, value := range values {
		if object, ok := value.Value().(variant.ObjectValue); ok {
			for key, item := range object.Values() {
				m.Keep(int64(len(key) + itemBytes + variantBytes))
				keys = append(keys, key)
				items = append(items, item)
			}
		}
		offsets[i+1] = int32(len(keys))
	}
	sides := []*vector{
		c.cast(m, column.Strings(tText, keys...), mapKey(to)),
		c.variantsTo(m, mapValue(to), items),
	}
	entries := column.NewNested(to.Elem(), len(keys), sides, nil)
	return asCollection(m, to, offsets, entries, variantsWhere(values, isVariantObject))
}

// variantsToScalars gathers the values of each SQL type, and casts them as a column of that type is cast.
func (c caster) variantsToScalars(m *Meter, to *typ, values []variant.Value) *vector {
	var (
		types    []*typ
		builders []*column.Builder
		rows     [][]int32
	)
	for i, value := range values {
		m.step(itemWork + len(value.Bytes()))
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
		v := b.Finish()
		convert, err := c.tryConverter(v.Type, to)
		if err != nil {
			return column.Nulls(to, b.Len())
		}
		return convert(m, v).Expand()
	})
	return column.Scatter(to, len(values), parts, rows)
}

// tryConverter returns the converter of TRY_CAST. Its error says that there is no cast between the two types.
func (c caster) tryConverter(from, to *typ) (_ converter, err error) {
	defer errs.Recover(&err)
	return caster{env: c.env, try: true}.between(from, to), nil
}

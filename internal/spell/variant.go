package spell

import (
	"slices"

	"github.com/apache/arrow-go/v18/parquet/variant"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// variantFormatter writes an object as a struct is written, an array as a list, and a primitive as its SQL type.
func (sp Speller) variantFormatter(v *column.Vector) Appender {
	return func(dst []byte, i int) []byte { return sp.AppendVariantText(dst, VariantAt(v, i)) }
}

// variantItemFormatter is itemFormatter for a VARIANT.
func (sp Speller) variantItemFormatter(v *column.Vector) Appender {
	return func(dst []byte, i int) []byte { return sp.appendVariantItem(dst, VariantAt(v, i)) }
}

// AppendVariantText writes a value as a cast to VARCHAR does.
func (sp Speller) AppendVariantText(dst []byte, value variant.Value) []byte {
	switch value.Type() {
	case variant.Null:
		return append(dst, "NULL"...)
	case variant.Array:
		return sp.appendVariantArray(dst, value, ", ", sp.appendVariantItem)
	case variant.Object:
		return sp.appendVariantObject(dst, value, ", ", func(dst []byte, field variant.ObjectField) []byte {
			dst = sp.appendQuoted(dst, []byte(field.Key))
			return sp.appendVariantItem(append(dst, ": "...), field.Value)
		})
	}
	return sp.Formatter(VariantScalar(value))(dst, 0)
}

// appendVariantItem writes a value inside another, in quotes where it would not read back bare.
func (sp Speller) appendVariantItem(dst []byte, value variant.Value) []byte {
	start := len(dst)
	dst = sp.AppendVariantText(dst, value)
	neverQuoted := slices.Contains([]variant.Type{variant.Null, variant.Array, variant.Object}, value.Type())
	if text := dst[start:]; !neverQuoted && sp.needsQuotes(text) {
		return sp.appendQuoted(dst[:start], slices.Clone(text))
	}
	return dst
}

// AppendVariantJSON writes a value as JSON.
func (sp Speller) AppendVariantJSON(dst []byte, value variant.Value) []byte {
	switch value.Type() {
	case variant.Null:
		return append(dst, "null"...)
	case variant.Array:
		return sp.appendVariantArray(dst, value, ",", sp.AppendVariantJSON)
	case variant.Object:
		return sp.appendVariantObject(dst, value, ",", func(dst []byte, field variant.ObjectField) []byte {
			dst = sp.AppendJSONString(dst, []byte(field.Key))
			return sp.AppendVariantJSON(append(dst, ':'), field.Value)
		})
	}
	return sp.AppendJSON(dst, VariantScalar(value), 0)
}

func (sp Speller) appendVariantArray(
	dst []byte, value variant.Value, separator string, element func([]byte, variant.Value) []byte,
) []byte {
	array := value.Value().(variant.ArrayValue)
	return sp.AppendJoined(dst, "[", separator, "]", 0, int(array.Len()), func(dst []byte, i int) []byte {
		return element(dst, must(array.Value(uint32(i))))
	})
}

func (sp Speller) appendVariantObject(
	dst []byte, value variant.Value, separator string, field func([]byte, variant.ObjectField) []byte,
) []byte {
	object := value.Value().(variant.ObjectValue)
	return sp.AppendJoined(dst, "{", separator, "}", 0, int(object.NumElements()), func(dst []byte, i int) []byte {
		return field(dst, must(object.FieldAt(uint32(i))))
	})
}

package function

import (
	"slices"

	"github.com/apache/arrow-go/v18/parquet/variant"
)

// variantFormatter writes an object as a struct is written, an array as a list, and a primitive as its SQL type.
func variantFormatter(v *vector) appender {
	return func(dst []byte, i int) []byte { return appendVariantText(dst, variantAt(v, i)) }
}

// variantItemFormatter is itemFormatter for a VARIANT.
func variantItemFormatter(v *vector) appender {
	return func(dst []byte, i int) []byte { return appendVariantItem(dst, variantAt(v, i)) }
}

func appendVariantText(dst []byte, value variant.Value) []byte {
	switch value.Type() {
	case variant.Null:
		return append(dst, "NULL"...)
	case variant.Array:
		return appendVariantArray(dst, value, ", ", appendVariantItem)
	case variant.Object:
		return appendVariantObject(dst, value, ", ", func(dst []byte, field variant.ObjectField) []byte {
			dst = appendQuoted(dst, []byte(field.Key))
			return appendVariantItem(append(dst, ": "...), field.Value)
		})
	}
	return formatter(variantScalar(value))(dst, 0)
}

// appendVariantItem writes a value inside another, in quotes where it would not read back bare.
func appendVariantItem(dst []byte, value variant.Value) []byte {
	start := len(dst)
	dst = appendVariantText(dst, value)
	neverQuoted := slices.Contains([]variant.Type{variant.Null, variant.Array, variant.Object}, value.Type())
	if text := dst[start:]; !neverQuoted && needsQuotes(text) {
		return appendQuoted(dst[:start], slices.Clone(text))
	}
	return dst
}

func appendVariantJSON(dst []byte, value variant.Value) []byte {
	switch value.Type() {
	case variant.Null:
		return append(dst, "null"...)
	case variant.Array:
		return appendVariantArray(dst, value, ",", appendVariantJSON)
	case variant.Object:
		return appendVariantObject(dst, value, ",", func(dst []byte, field variant.ObjectField) []byte {
			dst = appendJSONString(dst, []byte(field.Key))
			return appendVariantJSON(append(dst, ':'), field.Value)
		})
	}
	return AppendJSON(dst, variantScalar(value), 0)
}

func appendVariantArray(
	dst []byte, value variant.Value, separator string, element func([]byte, variant.Value) []byte,
) []byte {
	array := value.Value().(variant.ArrayValue)
	return appendJoined(dst, "[", separator, "]", 0, int(array.Len()), func(dst []byte, i int) []byte {
		return element(dst, must(array.Value(uint32(i))))
	})
}

func appendVariantObject(
	dst []byte, value variant.Value, separator string, field func([]byte, variant.ObjectField) []byte,
) []byte {
	object := value.Value().(variant.ObjectValue)
	return appendJoined(dst, "{", separator, "}", 0, int(object.NumElements()), func(dst []byte, i int) []byte {
		return field(dst, must(object.FieldAt(uint32(i))))
	})
}

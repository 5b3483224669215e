package function

import (
	"github.com/apache/arrow-go/v18/parquet/variant"

	"github.com/ursusbridge/ursusbridge/internal/base/variants"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/spell"
)

// This file reads a VARIANT and takes its parts. variant_cast.go converts it, and package spell prints it.

func variantType() knownType {
	return knownType{castFrom: castToVariant, context: variantContext}
}

func variantContext(_, to *typ) castContext {
	if to.IsVariant() {
		return castOnAssign
	}
	return castExplicit
}

func variantFunctions() []entry {
	t := column.VariantType()
	return []entry{
		def("variant_extract", "variant_extract({a: 1}::VARIANT, 'a')::INTEGER",
			"A field of a VARIANT by its key, or an element by its position from 1. Null if there is none.",
			sig(bindVariantPart(variantField), t, t, tText),
			sig(bindVariantPart(variantElement), t, t, tInt64)),
	}
}

// bindVariantPart binds a function that takes a part of each VARIANT, which its second argument names.
func bindVariantPart[K any](part func(variant.Value, K) variant.Value) func(*call) evaluator {
	return func(*call) evaluator {
		return func(m *Meter, args []*vector, n int) *vector {
			names := read[K](args[1])
			valid := allValid(args, n)
			return packVariants(m, tabulate(n, func(i int) variant.Value {
				if !valid.Has(i) {
					return variant.NullValue
				}
				return part(variantAt(m, args[0], i), names.at(i))
			}))
		}
	}
}

// variantBytes is about the size of a variant.Value.
const variantBytes = 80

func variantAt(m *Meter, v *vector, row int) variant.Value {
	m.step(int(RowBytes(v, row)))
	return spell.VariantAt(v, row)
}

func variantField(value variant.Value, key string) variant.Value {
	if object, ok := value.Value().(variant.ObjectValue); ok {
		if field, err := object.ValueByKey(key); err == nil {
			return field.Value
		}
	}
	return variant.NullValue
}

func variantElement(value variant.Value, position int64) variant.Value {
	if position < 1 {
		refuse("the elements of a VARIANT are counted from 1, so it has none at %d", position)
	}
	if array, ok := value.Value().(variant.ArrayValue); ok && position <= int64(array.Len()) {
		return must(array.Value(uint32(position - 1)))
	}
	return variant.NullValue
}

// packVariants makes a vector of parts of other values, with NULL for the variant null.
// Each is written anew, since its metadata still has the keys of the whole.
func packVariants(m *Meter, parts []variant.Value) *vector {
	out := column.NewBuilder(column.VariantType(), len(parts))
	for _, part := range parts {
		if part.Type() == variant.Null {
			out.AppendNull()
			continue
		}
		m.Keep(int64(len(part.Bytes())))
		m.step(len(part.Metadata().Bytes()) + len(part.Bytes()))
		out.AppendVariant(must(variants.Build(variants.NewReader(part.Metadata(), part.Bytes()).Copy)))
	}
	return out.Finish()
}

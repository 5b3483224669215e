package function

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal"
	"github.com/apache/arrow-go/v18/parquet/variant"
	"github.com/google/uuid"

	"github.com/ursusbridge/ursusbridge/internal/base/variants"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// This file reads a VARIANT and takes its parts. variant_cast.go converts it, and variant_format.go prints it.

func variantType() knownType {
	return knownType{
		castFrom:   castToVariant,
		context:    variantContext,
		format:     variantFormatter,
		appendJSON: func(dst []byte, v *vector, row int) []byte { return appendVariantJSON(dst, variantAt(v, row)) },
	}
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
		return func(args []*vector, n int) *vector {
			names := read[K](args[1])
			valid := allValid(args, n)
			return packVariants(tabulate(n, func(i int) variant.Value {
				if !valid.Has(i) {
					return variant.NullValue
				}
				return part(variantAt(args[0], i), names.at(i))
			}))
		}
	}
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

// variantAt returns row i of a VARIANT, with the variant null for NULL.
func variantAt(v *vector, i int) variant.Value {
	if v.IsNull(i) {
		return variant.NullValue
	}
	value, err := variant.New(v.VariantBytes(i))
	if err != nil {
		fail("invalid VARIANT: %w", err)
	}
	return value
}

// packVariants makes a vector of parts of other values, with NULL for the variant null.
// Each is written anew, since its metadata still has the keys of the whole.
func packVariants(parts []variant.Value) *vector {
	out := column.NewBuilder(column.VariantType(), len(parts))
	for _, part := range parts {
		if part.Type() == variant.Null {
			out.AppendNull()
			continue
		}
		out.AppendVariant(must(variants.Build(variants.NewReader(part.Metadata(), part.Bytes()).Copy)))
	}
	return out.Finish()
}

// variantScalar returns a primitive as one row of its SQL type. It returns nil for a null, an object or an array.
// arrow-go's own JSON and text are not used, because they move local times into the zone of the process.
func variantScalar(value variant.Value) *vector {
	switch x := value.Value().(type) {
	case bool:
		return column.BoolScalar(x)
	case int8:
		return column.Scalar(tInt64, int64(x))
	case int16:
		return column.Scalar(tInt64, int64(x))
	case int32:
		return column.Scalar(tInt64, int64(x))
	case int64:
		return column.Scalar(tInt64, x)
	case float32:
		return column.Scalar(tFloat, x)
	case float64:
		return column.Scalar(tDouble, x)
	case variant.DecimalValue[decimal.Decimal32]:
		return widestDecimal(int128.From(int64(x.Value.(decimal.Decimal32))), x.Scale)
	case variant.DecimalValue[decimal.Decimal64]:
		return widestDecimal(int128.From(int64(x.Value.(decimal.Decimal64))), x.Scale)
	case variant.DecimalValue[decimal.Decimal128]:
		unscaled := x.Value.(decimal.Decimal128)
		return widestDecimal(hugeint{Hi: unscaled.HighBits(), Lo: unscaled.LowBits()}, x.Scale)
	case string:
		return column.Strings(tText, x)
	case []byte:
		return column.Strings(tBlob, string(x))
	case uuid.UUID:
		return column.Strings(column.UUIDType(), string(x[:]))
	case arrow.Date32:
		return column.Scalar(tDate, x)
	case arrow.Time64:
		return column.Scalar(variantTimeTypes[variant.Time], int64(x))
	case arrow.Timestamp:
		return column.Scalar(variantTimeTypes[value.Type()], int64(x))
	}
	return nil
}

func widestDecimal(unscaled hugeint, scale uint8) *vector {
	return column.Scalar(column.DecimalOf(int128.MaxDigits, int32(scale)), unscaled)
}

var variantTimeTypes = map[variant.Type]*typ{
	variant.Time:               column.TimeOf(arrow.Microsecond),
	variant.TimestampMicros:    column.TimestampOf(arrow.Microsecond, "UTC"),
	variant.TimestampMicrosNTZ: column.TimestampOf(arrow.Microsecond, ""),
	variant.TimestampNanos:     column.TimestampOf(arrow.Nanosecond, "UTC"),
	variant.TimestampNanosNTZ:  column.TimestampOf(arrow.Nanosecond, ""),
}

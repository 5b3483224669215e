package arrowtest

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/carried"
)

const (
	jsonExtension     = "arrow.json"
	variantExtension  = "arrow.parquet.variant"
	geometryExtension = "geoarrow.wkb"
)

// Annotate returns f under an extension type, which its metadata states.
func Annotate(f arrow.Field, name, parameters string) arrow.Field {
	keys := append(slices.Clone(f.Metadata.Keys()), arrowbuf.ExtensionNameKey, arrowbuf.ExtensionMetadataKey)
	values := append(slices.Clone(f.Metadata.Values()), name, parameters)
	f.Metadata = arrow.NewMetadata(keys, values)
	return f
}

// annotatedField returns a known or a carried type. plain is the storage of the extension that nobody knows.
func (g *Gen) annotatedField(plain arrow.Field) arrow.Field {
	over := func(storage arrow.DataType) arrow.Field {
		return arrow.Field{Name: plain.Name, Type: storage, Nullable: true}
	}
	fixed := &arrow.FixedWidthTypes
	bytes := arrow.BinaryTypes.Binary
	variant := arrow.StructOf(
		arrow.Field{Name: "metadata", Type: bytes},
		arrow.Field{Name: "value", Type: bytes, Nullable: true},
	)
	digits := decimal128.MaxPrecision + 1 + g.Int32N(decimal256.MaxPrecision-decimal128.MaxPrecision)
	unknown := Annotate(plain, "example.unknown", Pick(g, "", `{"unit":"km"}`, "\x00binary"))
	return Pick(g,
		unknown, unknown, unknown, unknown,
		Annotate(over(&arrow.FixedSizeBinaryType{ByteWidth: 16}), "arrow.uuid", ""),
		Annotate(over(arrow.BinaryTypes.String), jsonExtension, ""),
		Annotate(over(variant), variantExtension, ""),
		Annotate(over(bytes), geometryExtension, "{}"),
		Annotate(over(bytes), carried.BSON, ""),
		Annotate(over(Pick(g, fixed.Time32ms, fixed.Time64us, fixed.Time64ns)), carried.TimeUTC, ""),
		over(&arrow.Decimal256Type{Precision: digits, Scale: g.Int32N(digits + 1)}),
	)
}

// encodedData returns n valid rows of a field whose values have an encoding of their own, or nil for any other field.
func (g *Gen) encodedData(f arrow.Field, n int) arrow.ArrayData {
	name, _ := f.Metadata.GetValue(arrowbuf.ExtensionNameKey)
	if name != jsonExtension && name != variantExtension && name != geometryExtension {
		return nil
	}
	builder := array.NewBuilder(memory.DefaultAllocator, f.Type)
	offset := g.IntN(12)
	for range offset + n {
		if g.IntN(4) == 0 {
			builder.AppendNull()
			continue
		}
		switch b := builder.(type) {
		case *array.StringBuilder:
			b.Append(g.document())
		case *array.BinaryBuilder:
			b.Append(g.point())
		case *array.StructBuilder:
			noKeys := []byte{1, 0, 0}
			b.Append(true)
			b.FieldBuilder(0).(*array.BinaryBuilder).Append(noKeys)
			b.FieldBuilder(1).(*array.BinaryBuilder).Append(g.variantValue())
		}
	}
	return array.NewSliceData(builder.NewArray().Data(), int64(offset), int64(offset+n))
}

func (g *Gen) document() string {
	value := Pick[any](g, nil, g.Int64(), g.Text(), []any{true, g.Text()}, map[string]any{g.Text(): g.NormFloat64()})
	text, _ := json.MarshalIndent(value, "", Pick(g, "", " ")) // Each of the values can be encoded.
	return string(text)
}

// point returns a point as little-endian WKB.
func (g *Gen) point() []byte {
	wkb := []byte{1, 1, 0, 0, 0}
	for range 2 {
		wkb = binary.LittleEndian.AppendUint64(wkb, math.Float64bits(g.NormFloat64()))
	}
	return wkb
}

// variantValue returns true, a small integer, a text or an array, in VARIANT's shortest encoding,
// which is the one that the engine gives every value.
func (g *Gen) variantValue() []byte {
	const (
		trueTag  = 1 << 2
		int8Tag  = 3 << 2
		textTag  = 1 // of a text of under 64 bytes, as all of Text's are
		arrayTag = 3
	)
	text := g.Text()
	return Pick(g,
		[]byte{trueTag},
		[]byte{int8Tag, byte(g.IntN(256))},
		append([]byte{byte(len(text))<<2 | textTag}, text...),
		[]byte{arrayTag, 1, 0, 1, trueTag},
	)
}

package column

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/seams"
)

// A carried type is held in the engine's own layouts, and goes out in the Arrow layout that it came in,
// since an extension type need not be valid over any other.

// wideDecimalName annotates a decimal of more than 38 digits, which is a Blob of Arrow's 32 bytes.
// The name is never exported.
const wideDecimalName = "ursus.decimal256"

// asWideDecimal returns dt if it is a decimal that Arrow allows and that no DECIMAL holds, and otherwise nil.
func asWideDecimal(dt arrow.DataType) *arrow.Decimal256Type {
	d, ok := dt.(*arrow.Decimal256Type)
	if !ok || d.Precision <= decimal128.MaxPrecision || d.Precision > decimal256.MaxPrecision {
		return nil
	}
	if d.Scale < 0 || d.Scale > d.Precision {
		return nil
	}
	return d
}

func decimalFromArrow(dt arrow.DecimalType) *Type {
	if asWideDecimal(dt) == nil {
		return nearestDecimal(dt.GetPrecision(), dt.GetScale())
	}
	t := &Type{Kind: Blob, Size: int32(arrow.Decimal256SizeBytes), Extension: &Extension{Name: wideDecimalName}}
	t.Extension.keep(dt)
	return t
}

// WideDecimal returns the Arrow type of a decimal of more than 38 digits, or of an extension over one.
// For any other type it returns nil.
func (t *Type) WideDecimal() *arrow.Decimal256Type {
	if t.Extension == nil {
		return nil
	}
	return asWideDecimal(t.Extension.layout)
}

// WideDecimalAt returns the unscaled value in row i of a wide decimal.
func (v *Vector) WideDecimalAt(i int) *big.Int {
	var value [1]decimal256.Num
	copy(mem.Bytes(value[:]), v.Bytes(i))
	return value[0].BigInt()
}

// keep records the Arrow type that a carried extension stands over.
func (e *Extension) keep(storage arrow.DataType) {
	e.layout = decoded(storage)
	var limits []string
	if e.layout.ID() != arrow.FIXED_SIZE_BINARY { // Its width is the type's Size.
		limits = limitedLeaves(e.layout)
	}
	e.limits = strings.Join(limits, " ")
}

// annotatedLike returns t under the annotation of other, if that has one.
func (t *Type) annotatedLike(other *Type) *Type {
	if other.Extension == nil {
		return t
	}
	out := *t
	out.Extension = other.Extension
	return &out
}

// Widened returns t with each extension over the engine's own storage: float32 for float16, and binary for a nested
// binary of a fixed size. If that changes nothing, it returns t itself.
func (t *Type) Widened() *Type {
	out := *t
	if e := t.Extension; e != nil && e.limits != "" && t.WideDecimal() == nil {
		out.Extension = &Extension{Name: e.Name, Metadata: e.Metadata}
	}
	out.Fields = collect(t.Fields, func(f Field) Field {
		f.Type = f.Type.Widened()
		return f
	})
	if out.Equal(t) {
		return t
	}
	return &out
}

// decoded returns the type of the values behind extensions, dictionaries and run ends.
func decoded(dt arrow.DataType) arrow.DataType {
	switch dt := dt.(type) {
	case arrow.ExtensionType:
		return decoded(dt.StorageType())
	case *arrow.DictionaryType:
		return decoded(dt.ValueType)
	case *arrow.RunEndEncodedType:
		return decoded(dt.Encoded())
	}
	return dt
}

// limitedLeaves names the types in dt that hold only some of the values of the engine's type for them.
func limitedLeaves(dt arrow.DataType) (names []string) {
	dt = decoded(dt)
	if dt.ID() == arrow.FLOAT16 || dt.ID() == arrow.FIXED_SIZE_BINARY || asWideDecimal(dt) != nil {
		return []string{dt.String()}
	}
	if nested, ok := dt.(arrow.NestedType); ok {
		for _, f := range nested.Fields() {
			names = append(names, limitedLeaves(f.Type)...)
		}
	}
	return names
}

// otherLayouts lists, for a type that the engine exports, the others in which it can give the same values.
var otherLayouts = func() map[arrow.Type][]arrow.Type {
	text := []arrow.Type{arrow.STRING, arrow.LARGE_STRING, arrow.STRING_VIEW}
	bytes := []arrow.Type{arrow.BINARY, arrow.LARGE_BINARY, arrow.BINARY_VIEW, arrow.FIXED_SIZE_BINARY}
	return map[arrow.Type][]arrow.Type{
		arrow.STRING: text, arrow.LARGE_STRING: text, arrow.STRING_VIEW: text,
		arrow.BINARY: bytes, arrow.LARGE_BINARY: bytes, arrow.BINARY_VIEW: bytes,
		arrow.FIXED_SIZE_BINARY: {arrow.DECIMAL256},
		arrow.FLOAT32:           {arrow.FLOAT16},
		arrow.DATE32:            {arrow.DATE64},
		arrow.DECIMAL128:        {arrow.DECIMAL32, arrow.DECIMAL64, arrow.DECIMAL256},
	}
}()

// keptLayout returns ours, the type that the engine would export, with the layouts and the nullability of theirs
// at every depth.
func keptLayout(ours, theirs arrow.DataType) arrow.DataType {
	theirs = decoded(theirs)
	if slices.Contains(otherLayouts[ours.ID()], theirs.ID()) {
		return theirs
	}
	if ours.ID() == arrow.EXTENSION { // It has its own layout already.
		return ours
	}
	ourNested, oursIsNested := ours.(arrow.NestedType)
	theirNested, theirsIsNested := theirs.(arrow.NestedType)
	if !oursIsNested || !theirsIsNested || ourNested.NumFields() != theirNested.NumFields() {
		return ours
	}
	fields := ourNested.Fields()
	for i, f := range theirNested.Fields() {
		fields[i].Type = keptLayout(fields[i].Type, f.Type)
		fields[i].Nullable = f.Nullable
	}
	switch ours := ours.(type) {
	case *arrow.StructType:
		return arrow.StructOf(fields...)
	case *arrow.FixedSizeListType:
		return arrow.FixedSizeListOfField(ours.Len(), fields[0])
	case *arrow.MapType:
		return nestedType(&Type{Kind: Map}, fields)
	}
	switch theirs.ID() {
	case arrow.LARGE_LIST:
		return arrow.LargeListOfField(fields[0])
	case arrow.LIST_VIEW:
		return arrow.ListViewOfField(fields[0])
	case arrow.LARGE_LIST_VIEW:
		return arrow.LargeListViewOfField(fields[0])
	}
	return arrow.ListOfField(fields[0])
}

// keptValues exports a vector whose Arrow type dt has a fixed width, and is one that only an annotated type
// goes out in. For any other type it returns nil.
func keptValues(v *Vector, t *Type, dt arrow.DataType) *array.Data {
	var data []byte
	storage := arrowbuf.Storage(dt)
	switch storage.ID() {
	case arrow.FLOAT16:
		data = mem.Bytes(collect(Values[float32](v), floatToHalf))
	case arrow.DATE64:
		millisPerDay := seams.TicksPerDay(arrow.Millisecond)
		data = mem.Bytes(collect(Values[int32](v), func(days int32) int64 { return int64(days) * millisPerDay }))
	case arrow.FIXED_SIZE_BINARY:
		data = v.fixedBytes(storage.(*arrow.FixedSizeBinaryType).ByteWidth)
	case arrow.DECIMAL32:
		data = convertDecimals(v, func(x seams.Int128) int32 { return int32(x.Lo) })
	case arrow.DECIMAL64:
		data = convertDecimals(v, func(x seams.Int128) int64 { return int64(x.Lo) })
	case arrow.DECIMAL256:
		if t.Kind == Blob {
			data = alignedCopy(v.fixedBytes(arrow.Decimal256SizeBytes))
			break
		}
		data = convertDecimals(v, func(x seams.Int128) decimal256.Num {
			return decimal256.FromDecimal128(decimal128.New(x.Hi, x.Lo))
		})
	default:
		return nil
	}
	return arrayOf(dt, v, nil, data)
}

func convertDecimals[To any](v *Vector, convert func(seams.Int128) To) []byte {
	return mem.Bytes(collect(Values[seams.Int128](v.Plain()), convert))
}

// floatToHalf is the reverse of HalfToFloat.
func floatToHalf(f float32) uint16 {
	const (
		signBit       = 0x8000
		quietNaN      = 0x7e00
		leastNormal   = 0x1p-14
		subnormalStep = 0x1p-24
	)
	size := math.Abs(float64(f))
	switch {
	case math.IsNaN(size):
		return quietNaN
	case size >= leastNormal:
		return float16.New(f).Uint16()
	case math.Signbit(float64(f)):
		return signBit | uint16(size/subnormalStep)
	}
	return uint16(size / subnormalStep)
}

// listBuffers returns the buffers, after the validity, of a list or a map of the Arrow type dt.
func listBuffers(offsets []int32, dt arrow.DataType) [][]byte {
	widen := func(values []int32) []byte {
		return mem.Bytes(collect(values, func(x int32) int64 { return int64(x) }))
	}
	id := arrowbuf.Storage(dt).ID()
	if id == arrow.LARGE_LIST {
		return [][]byte{widen(offsets)}
	}
	if id != arrow.LIST_VIEW && id != arrow.LARGE_LIST_VIEW {
		return [][]byte{mem.Bytes(offsets)}
	}
	sizes := make([]int32, len(offsets)-1)
	for i := range sizes {
		sizes[i] = offsets[i+1] - offsets[i]
	}
	starts := offsets[:len(sizes)]
	if id == arrow.LARGE_LIST_VIEW {
		return [][]byte{widen(starts), widen(sizes)}
	}
	return [][]byte{mem.Bytes(starts), mem.Bytes(sizes)}
}

// carriedStorageName names what a carried type stands over.
func (t *Type) carriedStorageName() string {
	if d := t.WideDecimal(); d != nil {
		return fmt.Sprintf("DECIMAL(%d,%d)", d.Precision, d.Scale)
	}
	name := t.Storage().String()
	if t.Kind == Blob && t.Size > 0 {
		name += fmt.Sprintf("(%d)", t.Size)
	}
	if t.Extension.limits != "" {
		name += " AS " + t.Extension.limits
	}
	return name
}

// Package arrowtest makes seeded random Arrow data for property tests, and compares it across layouts.
//
// schema.go picks types, generate.go lays arrays out, values.go picks the values in them, and compare.go turns arrays
// into text. annotated.go has the annotated types.
//
// What a seed gives depends on the order of the random draws, so reordering them changes every test's data.
package arrowtest

import (
	"encoding/binary"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// Gen makes schemas and records. At every depth an array may start inside a byte, and its null slots hold
// values that the seams would refuse.
type Gen struct {
	*rand.Rand
	Exotic  bool    // also use the layouts that are accepted as input, but that no result has
	BadRate float64 // the share of decimals and times that are out of range, though not null

	Annotated bool // also use UUID, JSON, VARIANT, GEOMETRY and carried types
}

// New returns a generator of valid data in the layouts that results have.
func New(seed uint64) *Gen {
	const stream = 0x75727375 // PCG takes two seeds. This one is arbitrary.
	return &Gen{Rand: rand.New(rand.NewPCG(seed, stream))}
}

// Pick returns one of the choices.
func Pick[T any](g *Gen, choices ...T) T { return choices[g.IntN(len(choices))] }

// Record returns n rows of a schema.
func (g *Gen) Record(schema *arrow.Schema, n int) arrow.RecordBatch {
	cols := make([]arrow.Array, schema.NumFields())
	for i, f := range schema.Fields() {
		cols[i] = array.MakeFromData(g.Data(f, n))
	}
	return array.NewRecordBatch(schema, cols, int64(n))
}

// Data returns n rows of a field. They are a slice of longer buffers, which have spare slots at either end.
func (g *Gen) Data(f arrow.Field, n int) arrow.ArrayData {
	if data := g.encodedData(f, n); data != nil {
		return data
	}
	offset := Pick(g, 0, 0, 8, g.IntN(12))
	slots := offset + n + g.IntN(3)
	nullRate := Pick(g, 0, 0.1, 0.5, 0.95)
	switch f.Type.ID() {
	case arrow.NULL:
		return array.NewData(f.Type, n, []*memory.Buffer{nil}, nil, n, 0)
	case arrow.RUN_END_ENCODED:
		children := g.runs(f.Type.(*arrow.RunEndEncodedType), slots)
		return array.NewData(f.Type, n, []*memory.Buffer{nil}, children, 0, offset)
	}
	valid := make([]byte, slots/8+1)
	for i := range slots {
		bitutil.SetBitTo(valid, i, !f.Nullable || g.Float64() >= nullRate)
	}
	raw, children := g.layout(f.Type, slots, func(i int) bool { return !bitutil.BitIsSet(valid, i) })
	buffers := []*memory.Buffer{nil}
	nulls := n - bitutil.CountSetBits(valid, offset, n)
	// An array without nulls may or may not have a bitmap.
	if nulls > 0 || g.IntN(2) == 0 {
		buffers[0] = memory.NewBufferBytes(valid)
	}
	for _, b := range raw {
		buffers = append(buffers, memory.NewBufferBytes(b))
	}
	if f.Type.ID() == arrow.DICTIONARY {
		return array.NewDataWithDictionary(f.Type, n, buffers, nulls, offset, children[0].(*array.Data))
	}
	return array.NewData(f.Type, n, buffers, children, nulls, offset)
}

// alignedBytes returns an empty slice that starts at a multiple of 8, with capacity for that many words.
func alignedBytes(words int) []byte { return mem.Bytes(make([]uint64, words))[:0] }

// packInts returns the values as little-endian integers of width bytes.
func packInts(values []int, width int) []byte {
	out := alignedBytes(len(values) + 1)
	for _, v := range values {
		out = binary.LittleEndian.AppendUint64(out, uint64(v))[:len(out)+width]
	}
	return out
}

// widthOf returns the bytes of one value, which are 0 for a boolean.
func widthOf(dt arrow.DataType) int { return dt.(arrow.FixedWidthDataType).BitWidth() / 8 }

// runs returns the two children of a run-end encoded array.
func (g *Gen) runs(dt *arrow.RunEndEncodedType, slots int) []arrow.ArrayData {
	var ends []int
	for end := 0; end < slots; {
		end += 1 + g.IntN(5)
		ends = append(ends, end)
	}
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(packInts(ends, widthOf(dt.RunEnds())))}
	return []arrow.ArrayData{
		array.NewData(dt.RunEnds(), len(ends), buffers, nil, 0, 0),
		g.Data(arrow.Field{Type: dt.Encoded(), Nullable: true}, len(ends)),
	}
}

// layout returns an array's buffers, without the validity bitmap, and its children or its dictionary.
func (g *Gen) layout(dt arrow.DataType, slots int, null func(int) bool) ([][]byte, []arrow.ArrayData) {
	switch dt := dt.(type) {
	case *arrow.StructType:
		var children []arrow.ArrayData
		for _, f := range dt.Fields() {
			children = append(children, g.Data(f, slots))
		}
		return nil, children
	case *arrow.FixedSizeListType:
		return nil, []arrow.ArrayData{g.Data(dt.ElemField(), slots*int(dt.Len()))}
	case arrow.ListLikeType:
		return g.lists(dt, slots)
	case *arrow.DictionaryType:
		size := 1 + g.IntN(20)
		codes := make([]int, slots)
		for i := range codes {
			codes[i] = g.IntN(size)
			if null(i) {
				codes[i] = 100 // This is outside the dictionary.
			}
		}
		values := g.Data(arrow.Field{Type: dt.ValueType, Nullable: g.Exotic}, size)
		return [][]byte{packInts(codes, widthOf(dt.IndexType))}, []arrow.ArrayData{values}
	case arrow.BinaryDataType:
		return g.strings(dt, slots, null), nil
	}
	const maxValueWords = 4 // of a 256-bit decimal
	out := alignedBytes(maxValueWords * (slots + 1))
	for i := range slots {
		bad := null(i) || g.Float64() < g.BadRate
		value := g.fixedValue(dt, bad)
		out = append(out, value[:max(widthOf(dt), 1)]...)
	}
	return [][]byte{out}, nil
}

// lists is layout for lists and maps. The rows of a list view lie anywhere in its child, and may overlap.
func (g *Gen) lists(dt arrow.ListLikeType, slots int) ([][]byte, []arrow.ArrayData) {
	offsets := []int{g.IntN(3)}
	sizes := make([]int, slots)
	width := dt.Layout().Buffers[1].ByteWidth
	for i := range sizes {
		sizes[i] = g.IntN(4)
		offsets = append(offsets, offsets[i]+sizes[i])
	}
	total := offsets[slots]
	children := []arrow.ArrayData{g.Data(dt.ElemField(), total)}
	if dt.ID() != arrow.LIST_VIEW && dt.ID() != arrow.LARGE_LIST_VIEW {
		return [][]byte{packInts(offsets, width)}, children
	}
	for i, size := range sizes {
		offsets[i] = g.IntN(total - size + 1)
	}
	return [][]byte{packInts(offsets[:slots], width), packInts(sizes, width)}, children
}

// strings returns the buffers of strings or blobs. Views point into either of two equal data buffers.
func (g *Gen) strings(dt arrow.BinaryDataType, slots int, null func(int) bool) [][]byte {
	chars := []byte("pad") // The first offset need not be 0.
	offsets := []int{len(chars)}
	views := make([]arrow.ViewHeader, slots)
	for i := range slots {
		value := []byte(g.Text())
		if !dt.IsUtf8() && g.IntN(3) == 0 {
			value = append(value, 0xff)
		}
		views[i].SetBytes(value)
		if !views[i].IsInline() {
			views[i].SetIndexOffset(g.Int32N(2), int32(len(chars)))
			if null(i) {
				views[i].SetIndexOffset(7, 1<<30) // This is outside every buffer.
			}
		}
		chars = append(chars, value...)
		offsets = append(offsets, len(chars))
	}
	if _, ok := dt.(arrow.BinaryViewDataType); ok {
		return [][]byte{mem.Bytes(views), chars, append([]byte{}, chars...)}
	}
	return [][]byte{packInts(offsets, dt.Layout().Buffers[1].ByteWidth), chars}
}

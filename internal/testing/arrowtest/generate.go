// Package arrowtest makes seeded random Arrow data for property tests, and compares it across layouts.
package arrowtest

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/seams"
)

// Gen makes schemas and records. At every depth an array may start inside a byte, and its null slots hold
// values that the seams would refuse.
type Gen struct {
	*rand.Rand
	Exotic  bool    // also use the layouts that are only taken on the way in
	BadRate float64 // the share of decimals and times that are out of range, though not null
}

// New returns a generator of valid data in the layouts that results have.
func New(seed uint64) *Gen { return &Gen{Rand: rand.New(rand.NewPCG(seed, 0x75727375))} }

// Pick returns one of the choices.
func Pick[T any](g *Gen, choices ...T) T { return choices[g.IntN(len(choices))] }

// Schema returns from one to six columns, nested up to three deep.
func (g *Gen) Schema() *arrow.Schema { return arrow.NewSchema(g.fields("c", 6, 3), nil) }

func (g *Gen) fields(prefix string, most, depth int) []arrow.Field {
	fields := make([]arrow.Field, 1+g.IntN(most))
	for i := range fields {
		fields[i] = g.Field(fmt.Sprint(prefix, i), depth)
	}
	return fields
}

// Field returns a nullable field, nested up to depth.
func (g *Gen) Field(name string, depth int) arrow.Field {
	f := arrow.Field{Name: name, Nullable: true}
	switch {
	case depth > 0 && g.IntN(3) == 0:
		f.Type = g.nestedType(depth - 1)
	case g.IntN(12) == 0:
		return seams.MarkInt128(f)
	case g.Exotic && g.IntN(2) == 0:
		f.Type = g.exoticType()
	default:
		f.Type = g.flatType()
	}
	return f
}

func (g *Gen) nestedType(depth int) arrow.DataType {
	elem := g.Field("item", depth)
	types := []arrow.DataType{
		arrow.ListOfField(elem), arrow.FixedSizeListOfField(1+g.Int32N(3), elem), arrow.StructOf(g.fields("f", 3, depth)...),
		arrow.MapOfFields(arrow.Field{Name: "key", Type: Pick(g, arrow.BinaryTypes.String.(arrow.DataType), arrow.PrimitiveTypes.Int32)}, g.Field("value", depth)),
	}
	if g.Exotic {
		types = append(types, arrow.LargeListOfField(elem), arrow.ListViewOfField(elem), arrow.LargeListViewOfField(elem))
	}
	return Pick(g, types...)
}

func (g *Gen) digits(most int32) (precision, scale int32) {
	precision = 1 + g.Int32N(most)
	return precision, g.Int32N(precision + 1)
}

func (g *Gen) flatType() arrow.DataType {
	p, f, b := arrow.PrimitiveTypes, arrow.FixedWidthTypes, arrow.BinaryTypes
	precision, scale := g.digits(38)
	unit, decimal := arrow.TimeUnit(g.IntN(4)), &arrow.Decimal128Type{Precision: precision, Scale: scale}
	return Pick[arrow.DataType](g, f.Boolean, p.Int8, p.Int16, p.Int32, p.Int64, p.Uint8, p.Uint16, p.Uint32, p.Uint64,
		p.Float32, p.Float64, f.Date32, b.String, b.String, b.Binary, decimal, decimal, decimal,
		f.Time32s, f.Time32ms, f.Time64us, f.Time64ns, f.MonthDayNanoInterval, &arrow.DurationType{Unit: unit},
		&arrow.TimestampType{Unit: unit, TimeZone: Pick(g, "", "UTC", "Europe/Paris")},
		&arrow.DictionaryType{IndexType: p.Int32, ValueType: b.String})
}

func (g *Gen) exoticType() arrow.DataType {
	p, f, b := arrow.PrimitiveTypes, arrow.FixedWidthTypes, arrow.BinaryTypes
	p32, s32 := g.digits(9)
	p64, s64 := g.digits(18)
	values := Pick[arrow.DataType](g, b.LargeString, b.StringView, b.Binary, p.Int64, f.Time32s, f.Timestamp_s, &arrow.Decimal128Type{Precision: 5})
	dictionary := &arrow.DictionaryType{IndexType: Pick(g, p.Int8, p.Uint8, p.Int16, p.Uint32, p.Int64), ValueType: values}
	return Pick[arrow.DataType](g, arrow.Null, b.LargeString, b.LargeBinary, b.StringView, b.BinaryView, f.Date64, f.Float16,
		f.MonthInterval, f.DayTimeInterval, &arrow.FixedSizeBinaryType{ByteWidth: 1 + g.IntN(20)}, dictionary, dictionary,
		&arrow.Decimal32Type{Precision: p32, Scale: s32}, &arrow.Decimal64Type{Precision: p64, Scale: s64},
		&arrow.Decimal256Type{Precision: 30, Scale: 3}, arrow.RunEndEncodedOf(Pick(g, p.Int16, p.Int32, p.Int64), values))
}

// Record returns n rows of a schema.
func (g *Gen) Record(schema *arrow.Schema, n int) arrow.RecordBatch {
	cols := make([]arrow.Array, schema.NumFields())
	for i, f := range schema.Fields() {
		cols[i] = array.MakeFromData(g.Data(f, n))
	}
	return array.NewRecordBatch(schema, cols, int64(n))
}

// Data returns n rows of a field.
func (g *Gen) Data(f arrow.Field, n int) arrow.ArrayData {
	offset := Pick(g, 0, 0, 8, g.IntN(12))
	slots, nullRate := offset+n+g.IntN(3), Pick(g, 0, 0.1, 0.5, 0.95)
	switch f.Type.ID() {
	case arrow.NULL:
		return array.NewData(f.Type, n, []*memory.Buffer{nil}, nil, n, 0)
	case arrow.RUN_END_ENCODED:
		return array.NewData(f.Type, n, []*memory.Buffer{nil}, g.runs(f.Type.(*arrow.RunEndEncodedType), slots), 0, offset)
	}
	valid := make([]byte, slots/8+1)
	for i := range slots {
		bitutil.SetBitTo(valid, i, !f.Nullable || g.Float64() >= nullRate)
	}
	raw, children := g.layout(f.Type, slots, func(i int) bool { return !bitutil.BitIsSet(valid, i) })
	buffers, nulls := []*memory.Buffer{nil}, n-bitutil.CountSetBits(valid, offset, n)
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

func packInts(values []int, width int) []byte {
	out := mem.Bytes(make([]uint64, len(values)+1))[:0]
	for _, v := range values {
		out = binary.LittleEndian.AppendUint64(out, uint64(v))[:len(out)+width]
	}
	return out
}

func widthOf(dt arrow.DataType) int { return dt.(arrow.FixedWidthDataType).BitWidth() / 8 }

func (g *Gen) runs(dt *arrow.RunEndEncodedType, slots int) []arrow.ArrayData {
	var ends []int
	for end := 0; end < slots; ends = append(ends, end) {
		end += 1 + g.IntN(5)
	}
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(packInts(ends, widthOf(dt.RunEnds())))}
	return []arrow.ArrayData{
		array.NewData(dt.RunEnds(), len(ends), buffers, nil, 0, 0),
		g.Data(arrow.Field{Type: dt.Encoded(), Nullable: true}, len(ends)),
	}
}

func (g *Gen) layout(dt arrow.DataType, slots int, null func(int) bool) (buffers [][]byte, children []arrow.ArrayData) {
	switch dt := dt.(type) {
	case *arrow.StructType:
		for _, f := range dt.Fields() {
			children = append(children, g.Data(f, slots))
		}
		return nil, children
	case *arrow.FixedSizeListType:
		return nil, []arrow.ArrayData{g.Data(dt.ElemField(), slots*int(dt.Len()))}
	case arrow.ListLikeType:
		return g.lists(dt, slots)
	case *arrow.DictionaryType:
		size, codes := 1+g.IntN(20), make([]int, slots)
		for i := range codes {
			if codes[i] = g.IntN(size); null(i) {
				codes[i] = 100
			}
		}
		values := g.Data(arrow.Field{Type: dt.ValueType, Nullable: g.Exotic}, size)
		return [][]byte{packInts(codes, widthOf(dt.IndexType))}, []arrow.ArrayData{values}
	case arrow.BinaryDataType:
		return g.strings(dt, slots, null), nil
	}
	out := mem.Bytes(make([]uint64, 4*slots+4))[:0]
	for i := range slots {
		out = append(out, g.fixed(dt, null(i) || g.Float64() < g.BadRate)[:max(widthOf(dt), 1)]...)
	}
	return [][]byte{out}, nil
}

func (g *Gen) lists(dt arrow.ListLikeType, slots int) ([][]byte, []arrow.ArrayData) {
	offsets, sizes, width := []int{g.IntN(3)}, make([]int, slots), dt.Layout().Buffers[1].ByteWidth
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

// Text returns a string near the lengths where views change form, often with a long shared prefix, zero
// bytes, or bytes above 0x7f.
func (g *Gen) Text() string {
	var s strings.Builder
	if g.IntN(4) == 0 {
		s.WriteString("https://www.example")
	}
	for want := s.Len() + Pick(g, 0, 1, 3, 4, 5, 11, 12, 13, 14, 40); s.Len() < want; {
		s.WriteString(Pick(g, "a", "a", "a", "a", "b", "b", "B", "\x00", "é", "€", "%", "_"))
	}
	return s.String()
}

func (g *Gen) strings(dt arrow.BinaryDataType, slots int, null func(int) bool) [][]byte {
	chars, offsets, views := []byte("pad"), []int{3}, make([]arrow.ViewHeader, slots)
	for i := range slots {
		value := []byte(g.Text())
		if !dt.IsUtf8() && g.IntN(3) == 0 {
			value = append(value, 0xff)
		}
		if views[i].SetBytes(value); !views[i].IsInline() {
			views[i].SetIndexOffset(g.Int32N(2), int32(len(chars)))
			if null(i) {
				views[i].SetIndexOffset(7, 1<<30)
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

// fixed returns one value's bytes, and maybe more. With bad, a decimal or a time is out of range.
func (g *Gen) fixed(dt arrow.DataType, bad bool) []byte {
	words := func(w ...int64) []byte { return mem.Bytes(w) }
	switch dt := dt.(type) {
	case arrow.DecimalType:
		limit := decimal256.GetMaxValue(dt.GetPrecision()).BigInt()
		v := new(big.Int).SetBytes(words(g.Int64(), g.Int64(), g.Int64()))
		if v = Pick(g, limit, big.NewInt(g.Int64N(10)), v.Mod(v, limit), v); bad {
			v = new(big.Int).Add(limit, big.NewInt(1))
		}
		if g.IntN(2) == 0 {
			v = new(big.Int).Neg(v)
		}
		return mem.Bytes([]decimal256.Num{decimal256.FromBigInt(v)})
	case *arrow.Time32Type, *arrow.Time64Type:
		day := seams.TicksPerDay(dt.(arrow.TemporalWithUnit).TimeUnit())
		if bad {
			return words(Pick(g, -1, day, day+day/12))
		}
		return words(Pick(g, 0, day-1, g.Int64N(day)))
	case *arrow.TimestampType, *arrow.DurationType:
		return words(Pick(g, 0, -1, g.Int64N(8e9)-4e9))
	case *arrow.Date32Type:
		return words(g.Int64N(200_000) - 100_000)
	case *arrow.Date64Type:
		return words((g.Int64N(200_000) - 100_000) * 86_400_000)
	case *arrow.MonthIntervalType:
		return words(g.Int64N(30))
	case *arrow.DayTimeIntervalType:
		return words(g.Int64N(40) | g.Int64N(1e6)<<32)
	case *arrow.MonthDayNanoIntervalType: // one that Parquet holds exactly
		return words(g.Int64N(3)|g.Int64N(40)<<32, g.Int64N(3)*43_200e9)
	case *arrow.Float32Type:
		return mem.Bytes([]float32{float32(g.float())})
	case *arrow.Float64Type:
		return mem.Bytes([]float64{g.float()})
	}
	top := int64(1) << (8*min(max(widthOf(dt), 1), 8) - 1)
	return words(Pick(g, 0, -1, top, top-1, g.Int64N(5), g.Int64()), g.Int64(), g.Int64())
}

func (g *Gen) float() float64 {
	return Pick(g, 0, math.Copysign(0, -1), 1.5, math.NaN(), math.Inf(1), math.Inf(-1), g.NormFloat64(), g.NormFloat64()*1e30)
}

package kernel

import (
	"math"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/seams"
)

// keyColumn maps one key column to its lanes: 1 for a null, then the value, then the high half of 128 bits.
// Strings, intervals and nested values are numbered first, and the number is the value.
type keyColumn struct {
	typ     *column.Type
	lane    int
	strings *stringTable
	kept    *column.Builder // the first interval or nested value with each number
}

func newKeyColumn(t *column.Type, lane int, poll func()) keyColumn {
	c := keyColumn{typ: t, lane: lane}
	if t.IsNested() || t.Kind == column.Interval {
		c.kept = column.NewBuilder(t, 0)
	}
	if c.kept != nil || t.IsBytes() {
		c.strings = newStringTable(poll)
	}
	return c
}

func (c *keyColumn) width() int {
	if c.typ.Physical() == column.Int128 {
		return 3
	}
	return 2
}

func (c *keyColumn) size() int64 {
	switch {
	case c.kept != nil:
		return 2 * c.strings.size()
	case c.strings != nil:
		return c.strings.size()
	}
	return 0
}

func (f *KeyFinder) lane(l, n int) []int64 {
	f.scratch[l] = resized(f.scratch[l], n)
	f.in[l] = f.scratch[l]
	return f.in[l]
}

// encode sets the lanes for n rows. Without add, a string that has no number gets -1.
func (f *KeyFinder) encode(keys []*column.Vector, n int, add bool) {
	clear(f.in)
	for k, v := range keys {
		c := &f.t.cols[k]
		v = v.Expand()
		value := c.lane + 1
		switch {
		case c.typ.Kind == column.Null:
			continue
		case c.kept != nil:
			f.numberEncoded(c, v, f.lane(value, n), add)
		case c.strings != nil:
			c.strings.number(v, &f.dicts[k], f.lane(value, n), add)
		case c.width() == 3 && v.Layout != column.Narrow:
			low, high := f.lane(value, n), f.lane(value+1, n)
			for i, x := range column.Values[seams.Int128](v) {
				low[i], high[i] = int64(x.Lo), x.Hi-int64(x.Lo)>>63
			}
		default:
			f.in[value] = asInt64s(v, &f.scratch[value])
		}
		if v.NullCount() > 0 {
			f.maskNulls(c, v)
		}
	}
}

func (f *KeyFinder) maskNulls(c *keyColumn, v *column.Vector) {
	nulls := f.lane(c.lane, v.Len)
	for i := range nulls {
		nulls[i] = int64(column.Bit(!v.Valid.Get(i)))
	}
	for l := c.lane + 1; l < c.lane+c.width(); l++ {
		if src := f.in[l]; src != nil {
			dst := f.lane(l, v.Len)
			for i, x := range src {
				dst[i] = x & (nulls[i] - 1)
			}
		}
	}
}

func (f *KeyFinder) numberEncoded(c *keyColumn, v *column.Vector, out []int64, add bool) {
	for i := range out {
		f.encoded = AppendKey(f.encoded[:0], v, i)
		out[i] = int64(c.strings.findBytes(f.encoded, add))
		if int(out[i]) == c.kept.Len() {
			c.kept.AppendFrom(v, i)
		}
	}
}

// asInt64s returns values of up to 64 bits as integers that are equal where the values are. They order as
// the values do too, except for UBIGINT. It uses scratch unless v holds such integers already.
func asInt64s(v *column.Vector, scratch *[]int64) []int64 {
	v = v.Expand()
	kind := v.Type.Physical()
	if kind == column.Int64 || kind == column.Uint64 || v.Layout == column.Narrow {
		return v.Int64s()
	}
	*scratch = resized(*scratch, v.Len)
	out := *scratch
	switch kind {
	case column.Bool:
		for i := range out {
			out[i] = int64(column.Bit(column.Bitmap(v.Data).Get(i)))
		}
	case column.Int8:
		convertInts(out, column.Values[int8](v))
	case column.Int16:
		convertInts(out, column.Values[int16](v))
	case column.Int32:
		convertInts(out, column.Values[int32](v))
	case column.Uint8:
		convertInts(out, column.Values[uint8](v))
	case column.Uint16:
		convertInts(out, column.Values[uint16](v))
	case column.Uint32:
		convertInts(out, column.Values[uint32](v))
	case column.Float32:
		for i, x := range column.Values[float32](v) {
			out[i] = floatRank(float64(x))
		}
	case column.Float64:
		for i, x := range column.Values[float64](v) {
			out[i] = floatRank(x)
		}
	default:
		clear(out)
	}
	return out
}

type smallInt interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32
}

func convertInts[To, From smallInt](dst []To, src []From) []To {
	dst = dst[:len(src)]
	for i, x := range src {
		dst[i] = To(x)
	}
	return dst
}

// floatRank orders floats as integers: both zeros are one value, and so are all NaNs, above infinity.
func floatRank(x float64) int64 {
	if x != x {
		return math.MaxInt64
	}
	b := int64(math.Float64bits(x))
	if x == 0 {
		b = 0
	}
	return b ^ int64(uint64(b>>63)>>1)
}

func rankedFloats[T float32 | float64](ranks []int64) []T {
	out := mem.Raw[T](len(ranks))
	for i, r := range ranks {
		if r == math.MaxInt64 {
			out[i] = T(math.NaN())
		} else {
			out[i] = T(math.Float64frombits(uint64(r) ^ uint64(r>>63)>>1))
		}
	}
	return out
}

func (l *keyLane) take(ids []int32) []int64 {
	if l.values == nil {
		return make([]int64, len(ids))
	}
	out := mem.Raw[int64](len(ids))
	for i, id := range ids {
		out[i] = l.values[id]
	}
	return out
}

// sharedStrings is the most strings that a table hands out as a dictionary.
const sharedStrings = 1024

// decode turns the lanes of the given keys back into a vector.
func (c *keyColumn) decode(lanes []keyLane, ids []int32) *column.Vector {
	n := len(ids)
	var valid column.Bitmap
	if nulls := lanes[c.lane].values; nulls != nil {
		valid = column.NewBitmap(n)
		for i, id := range ids {
			valid.Put(i, nulls[id] == 0)
		}
	}
	values := lanes[c.lane+1].take(ids)
	if c.strings != nil {
		codes := convertInts(mem.Raw[int32](n), values)
		if c.kept != nil {
			return c.kept.Finish().Take(codes).Masked(valid)
		}
		base := column.NewViews(c.typ, c.strings.views, slices.Clone(c.strings.arena.Blocks), nil)
		if base.Len <= sharedStrings {
			return column.NewDict(c.typ, codes, base, valid)
		}
		return base.Take(codes).Masked(valid)
	}
	switch kind := c.typ.Physical(); {
	case kind == column.Null:
		return column.Nulls(c.typ, n)
	case kind == column.Bool:
		bits := column.NewBitmap(n)
		for i, x := range values {
			bits.Put(i, x != 0)
		}
		return column.NewBool(bits, n, valid)
	case kind == column.Float32:
		return column.New(c.typ, rankedFloats[float32](values), valid)
	case kind == column.Float64:
		return column.New(c.typ, rankedFloats[float64](values), valid)
	case kind == column.Int128 && lanes[c.lane+2].values != nil:
		wide := mem.Raw[seams.Int128](n)
		for i, id := range ids {
			wide[i] = seams.Int128{Hi: lanes[c.lane+2].values[id] + values[i]>>63, Lo: uint64(values[i])}
		}
		return column.New(c.typ, wide, valid)
	}
	return fromInt64s(c.typ, values, valid)
}

// fromInt64s undoes asInt64s for integers.
func fromInt64s(t *column.Type, values []int64, valid column.Bitmap) *column.Vector {
	switch t.Width() {
	case 1:
		return column.New(t, convertInts(mem.Raw[int8](len(values)), values), valid)
	case 2:
		return column.New(t, convertInts(mem.Raw[int16](len(values)), values), valid)
	case 4:
		return column.New(t, convertInts(mem.Raw[int32](len(values)), values), valid)
	}
	return column.New(t, values, valid)
}

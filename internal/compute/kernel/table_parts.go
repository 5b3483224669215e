package kernel

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/seams"
)

// The parts of a key column, counted from its first. They are chosen so that the usual value is 0: a part that is all
// zeros takes no memory, no time and no bits of a packed word.
const (
	nullPart  = iota // 1 for a null, whose other parts are then 0
	valuePart        // the value, or the low word of a 128-bit one
	highPart         // only for 128 bits: the high word, less the sign of the low one, so 0 for a value that fits 64 bits
)

// maxDictionaryStrings is the most distinct strings for which decode returns a dictionary.
const maxDictionaryStrings = 1024

// keyColumn turns one key column into its parts, and back. A string's value is its number in a stringTable. An
// interval or a nested value is first made a string, by AppendKey.
type keyColumn struct {
	typ       *column.Type
	firstPart int
	strings   *stringTable
	originals *column.Builder // the first interval or nested value with each number, as AppendKey cannot be undone
}

func newKeyColumn(t *column.Type, firstPart int, poll func()) keyColumn {
	c := keyColumn{typ: t, firstPart: firstPart}
	if t.IsNested() || t.Kind == column.Interval {
		c.originals = column.NewBuilder(t, 0)
	}
	if c.originals != nil || t.IsBytes() {
		c.strings = newStringTable(poll)
	}
	return c
}

func (c *keyColumn) partCount() int {
	if c.typ.Physical() == column.Int128 {
		return highPart + 1
	}
	return valuePart + 1
}

// size returns the bytes that the column holds besides its parts.
func (c *keyColumn) size() int64 {
	switch {
	case c.originals != nil:
		return 2 * c.strings.size() // The originals are taken to be as large as their keys.
	case c.strings != nil:
		return c.strings.size()
	}
	return 0
}

// scratchPart points part p of the batch at n elements of the finder's own memory, and returns them to be filled.
func (f *KeyFinder) scratchPart(p, n int) []int64 {
	f.scratch[p] = resized(f.scratch[p], n)
	f.parts[p] = f.scratch[p]
	return f.parts[p]
}

// encode sets f.parts from n rows of the key columns. With add, a new string gets the next number. Without, it gets
// -1, which no stored key has.
func (f *KeyFinder) encode(keys []*column.Vector, n int, add bool) {
	clear(f.parts)
	for k, v := range keys {
		c := &f.t.cols[k]
		v = v.Expand()
		value := c.firstPart + valuePart
		switch {
		case c.typ.Kind == column.Null:
			continue
		case c.originals != nil:
			f.numberByKeyBytes(c, v, f.scratchPart(value, n), add)
		case c.strings != nil:
			c.strings.number(v, &f.dicts[k], f.scratchPart(value, n), add)
		case c.typ.Physical() == column.Int128 && v.Layout != column.Narrow:
			low := f.scratchPart(value, n)
			high := f.scratchPart(c.firstPart+highPart, n)
			for i, x := range column.Values[seams.Int128](v) {
				low[i] = int64(x.Lo)
				high[i] = x.Hi - int64(x.Lo)>>63
			}
		default:
			f.parts[value] = asInt64s(v, &f.scratch[value])
		}
		if v.NullCount() > 0 {
			f.encodeNulls(c, v)
		}
	}
}

// encodeNulls fills a column's nullPart. It also zeroes the arbitrary values of null rows, so that all nulls are equal.
func (f *KeyFinder) encodeNulls(c *keyColumn, v *column.Vector) {
	nulls := f.scratchPart(c.firstPart+nullPart, v.Len)
	for i := range nulls {
		nulls[i] = int64(column.Bit(!v.Valid.Get(i)))
	}
	for p := c.firstPart + valuePart; p < c.firstPart+c.partCount(); p++ {
		src := f.parts[p]
		if src == nil {
			continue
		}
		// src may be the vector's own buffer, which must not change.
		dst := f.scratchPart(p, v.Len)
		for i, x := range src {
			dst[i] = x & (nulls[i] - 1)
		}
	}
}

// numberByKeyBytes writes the number of each interval or nested value to out.
func (f *KeyFinder) numberByKeyBytes(c *keyColumn, v *column.Vector, out []int64, add bool) {
	for i := range out {
		f.keyBytes = AppendKey(f.keyBytes[:0], v, i)
		out[i] = int64(c.strings.findBytes(f.keyBytes, add))
		isNew := int(out[i]) == c.originals.Len()
		if isNew {
			c.originals.AppendFrom(v, i)
		}
	}
}

// take returns the part's values for the keys with the given ids.
func (p *keyPart) take(ids []int32) []int64 {
	if p.values == nil {
		return make([]int64, len(ids))
	}
	out := mem.Raw[int64](len(ids))
	for i, id := range ids {
		out[i] = p.values[id]
	}
	return out
}

// decode turns the column's stored parts back into a vector, for the keys with the given ids.
func (c *keyColumn) decode(tableParts []keyPart, ids []int32) *column.Vector {
	parts := tableParts[c.firstPart:]
	n := len(ids)
	var valid column.Bitmap
	if nulls := parts[nullPart].values; nulls != nil {
		valid = column.NewBitmap(n)
		for i, id := range ids {
			valid.Put(i, nulls[id] == 0)
		}
	}
	values := parts[valuePart].take(ids)
	kind := c.typ.Physical()
	switch {
	case c.strings != nil:
		return c.decodeNumbered(values, valid)
	case kind == column.Null:
		return column.Nulls(c.typ, n)
	case kind == column.Bool:
		bits := column.NewBitmap(n)
		for i, x := range values {
			bits.Put(i, x != 0)
		}
		return column.NewBool(bits, n, valid)
	case kind == column.Float32:
		return column.New(c.typ, floatsFromRanks[float32](values), valid)
	case kind == column.Float64:
		return column.New(c.typ, floatsFromRanks[float64](values), valid)
	case kind == column.Int128 && parts[highPart].values != nil:
		high := parts[highPart].values
		wide := mem.Raw[seams.Int128](n)
		for i, id := range ids {
			wide[i] = seams.Int128{Hi: high[id] + values[i]>>63, Lo: uint64(values[i])}
		}
		return column.New(c.typ, wide, valid)
	}
	return fromInt64s(c.typ, values, valid)
}

// decodeNumbered returns the strings, intervals or nested values that have the given numbers.
func (c *keyColumn) decodeNumbered(numbers []int64, valid column.Bitmap) *column.Vector {
	codes := convertInts(mem.Raw[int32](len(numbers)), numbers)
	if c.originals != nil {
		return c.originals.Finish().Take(codes).Masked(valid)
	}
	distinct := column.NewViews(c.typ, c.strings.views, slices.Clone(c.strings.arena.Blocks), nil)
	if distinct.Len <= maxDictionaryStrings {
		return column.NewDict(c.typ, codes, distinct, valid)
	}
	return distinct.Take(codes).Masked(valid)
}

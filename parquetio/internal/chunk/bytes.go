package chunk

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/dict"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/layout"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/shred"
)

// byteArrays encodes BYTE_ARRAY and FIXED_LEN_BYTE_ARRAY. Values go from their Arrow buffers
// straight to the dictionary or to the page.
type byteArrays struct {
	dict dict.Strings

	ranked       int         // the entries that extremes cover
	extremes     [2][]uint32 // the ids of the least entries and of the greatest, the most extreme first
	source       arrow.ArrayData
	translations []uint32 // for each entry of source, an input's dictionary: our id plus one, once it is used
	listing      listing
}

func newByteArrays(leaf *layout.Leaf) *byteArrays {
	b := &byteArrays{}
	if leaf.Width == 0 {
		b.dict.Prefix = 4
	}
	return b
}

func (b *byteArrays) add(c *Column, v shred.Values, s *Scratch, immutable bool) error {
	switch {
	case c.leaf.Width > 0:
		return b.addFixed(c, v, s)
	case v.Type.ID() == arrow.DICTIONARY:
		b.addDictionary(c, v, s, immutable)
	default:
		b.addStrings(c, v)
	}
	return nil
}

func (b *byteArrays) addStrings(c *Column, v shred.Values) {
	switch v.Type.ID() {
	case arrow.STRING, arrow.BINARY:
		addOffsets(b, c, v, shred.Buffer[int32](v.Data, 1))
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		addOffsets(b, c, v, shred.Buffer[int64](v.Data, 1))
	default:
		if c.indexing {
			b.dict.EncodeViews(pool.Extend(&c.page.ids, v.N), v)
		} else {
			appendViews(&c.page.plain, v)
		}
	}
}

func addOffsets[O int32 | int64](b *byteArrays, c *Column, v shred.Values, offsets []O) {
	if chars := shred.Buffer[byte](v.Data, 2); c.indexing {
		dict.EncodeOffsets(&b.dict, pool.Extend(&c.page.ids, v.N), offsets, chars, v.Slots)
	} else {
		appendOffsets(&c.page.plain, offsets, chars, v.Slots)
	}
}

// addDictionary keeps the input's dictionary: each entry that is used is looked up once.
// Unused entries stay out of the file, since they may be the very values that a filter removed.
// Only an ordered dictionary is written whole, because its list is its type.
func (b *byteArrays) addDictionary(c *Column, v shred.Values, s *Scratch, immutable bool) {
	source := v.Data.Dictionary()
	known := immutable && source == b.source
	whole := c.leaf.Ordered
	if !c.indexing || !known && !whole && source.Len() > 64*v.N {
		pos := mem.Cast[int](pool.Resize(&s.offsets, v.N))
		shred.Indices(pos, v.Data, v.Slots)
		if c.indexing && c.leaf.Categorical {
			b.admit(source, slices.Clone(pos))
		}
		slots := shred.Slots{Base: source.Offset(), N: v.N, Pos: pos}
		b.addStrings(c, shred.Values{Data: source, Type: layout.Unwrap(source.DataType()), Slots: slots})
		return
	}
	if !known {
		if b.source = nil; immutable {
			b.source = source
		}
		clear(pool.Resize(&b.translations, source.Len()))
		if whole {
			c.chunk.whole = true
			for i := range b.translations {
				b.translations[i] = b.dict.Add(shred.Bytes(source, source.Offset()+i)) + 1
			}
		}
	}
	ids := pool.Extend(&c.page.ids, v.N)
	shred.Indices(ids, v.Data, v.Slots)
	for i := translate(ids, 0, b.translations); i < len(ids); i = translate(ids, i, b.translations) {
		if c.leaf.Categorical {
			b.admitUntranslated(source, ids[i:])
		} else {
			b.translations[ids[i]] = b.dict.Add(shred.Bytes(source, source.Offset()+int(ids[i]))) + 1
		}
	}
}

// translate goes on from i until it meets an entry that has no translation yet.
func translate(ids []uint32, i int, translations []uint32) int {
	for ; i < len(ids); i++ {
		id := translations[ids[i]]
		if id == 0 {
			break
		}
		ids[i] = id - 1
	}
	return i
}

func (b *byteArrays) addFixed(c *Column, v shred.Values, s *Scratch) error {
	width := c.leaf.Width
	if !c.indexing {
		return convertFixed(pool.Extend(&c.page.plain, v.N*width), width, v)
	}
	converted, offsets := pool.Resize(&s.converted, v.N*width), pool.Resize(&s.offsets, v.N+1)
	if err := convertFixed(converted, width, v); err != nil {
		return err
	}
	for i := range offsets {
		offsets[i] = int64(i * width)
	}
	dict.EncodeOffsets(&b.dict, pool.Extend(&c.page.ids, v.N), offsets, converted, shred.Slots{N: v.N})
	return nil
}

// index finds the page's bounds among dictionary entries, rather than among values.
func (b *byteArrays) index(c *Column, p *page, s *Scratch) {
	if c.leaf.Order == layout.Unordered {
		return
	}
	var seen []byte
	var bounds [2][]byte
	for end, sign := range [2]int{1, -1} {
		order := func(x, y uint32) int { return sign * compare(c.leaf, b.dict.Value(x), b.dict.Value(y)) }
		b.extremes[end] = keepLeast(b.extremes[end], b.ranked, b.dict.Len(), order)
		id := b.extremes[end][0]
		if !slices.Contains(c.page.ids, id) {
			if seen == nil {
				seen = mark(pool.Resize(&s.marks, b.dict.Len()), c.page.ids)
			}
			id = leastSeen(b.extremes[end], seen, c.page.ids[0], order)
		}
		bounds[end] = b.dict.Value(id)
	}
	b.ranked = b.dict.Len()
	p.setBounds(bounds[0], bounds[1])
}

// keepLeast merges the ids from lo to hi into a short sorted list. Most pages hold one of so many.
func keepLeast(least []uint32, lo, hi int, order func(x, y uint32) int) []uint32 {
	const kept = 64
	// In sorted input the extremes are at either end, and every id would enter the list if met in the wrong order.
	id, step := lo, 1
	if lo < hi && order(uint32(hi-1), uint32(lo)) < 0 {
		id, step = hi-1, -1
	}
	for ; lo <= id && id < hi; id += step {
		if len(least) < kept || order(uint32(id), least[kept-1]) < 0 {
			at, _ := slices.BinarySearchFunc(least, uint32(id), order)
			least = slices.Insert(least[:min(len(least), kept-1)], at, uint32(id))
		}
	}
	return least
}

func mark(seen []byte, ids []uint32) []byte {
	clear(seen)
	for _, id := range ids {
		seen[id] = 1
	}
	return seen
}

// leastSeen returns the least marked id, given the least of all ids and one that is marked.
func leastSeen(least []uint32, seen []byte, best uint32, order func(x, y uint32) int) uint32 {
	if i := slices.IndexFunc(least, func(id uint32) bool { return seen[id] != 0 }); i >= 0 {
		return least[i]
	}
	for id, marked := range seen {
		if marked != 0 && order(uint32(id), best) < 0 {
			best = uint32(id)
		}
	}
	return best
}

func (b *byteArrays) revert(c *Column) {
	for _, id := range c.page.ids {
		v := b.dict.Value(id)
		room := pool.Extend(&c.page.plain, b.dict.Prefix+len(v))
		if b.dict.Prefix > 0 {
			binary.LittleEndian.PutUint32(room, uint32(len(v)))
		}
		copy(room[b.dict.Prefix:], v)
	}
}

func (b *byteArrays) size() (entries, bytes int) { return b.dict.Len(), len(b.dict.Plain) }

func (b *byteArrays) take() []byte {
	plain := b.dict.Take()
	pool.Put(b.translations)
	*b = byteArrays{dict: b.dict}
	return plain
}

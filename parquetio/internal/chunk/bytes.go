package chunk

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/mem"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/dict"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/layout"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/shred"
)

// byteArrays encodes BYTE_ARRAY and FIXED_LEN_BYTE_ARRAY. Values go from their Arrow buffers
// straight to the dictionary or to the page.
type byteArrays struct {
	dict dict.Strings

	ranked       int    // the entries that least and most cover
	least, most  uint32 // ids
	source       arrow.ArrayData
	translations []uint32 // for each entry of source, an input's dictionary: our id plus one, once it is used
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
// Unless they are categories, unused entries stay out of the file: they may be the very values that a filter removed.
func (b *byteArrays) addDictionary(c *Column, v shred.Values, s *Scratch, immutable bool) {
	source := v.Data.Dictionary()
	known := immutable && source == b.source
	whole := c.leaf.Ordered || c.leaf.Categorical && b.dict.Len() == 0
	if !c.indexing || !known && !whole && source.Len() > 64*v.N {
		pos := mem.Cast[int](pool.Resize(&s.offsets, v.N))
		shred.Indices(pos, v.Data, v.Slots)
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
		b.translations[ids[i]] = b.dict.Add(shred.Bytes(source, source.Offset()+int(ids[i]))) + 1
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
	widen := func(least, most *uint32, id uint32) {
		if v := b.dict.Value(id); compare(c.leaf, v, b.dict.Value(*least)) < 0 {
			*least = id
		} else if compare(c.leaf, v, b.dict.Value(*most)) > 0 {
			*most = id
		}
	}
	for ; b.ranked < b.dict.Len(); b.ranked++ {
		widen(&b.least, &b.most, uint32(b.ranked))
	}
	ids, least, most := c.page.ids, b.least, b.most
	if !slices.Contains(ids, least) || !slices.Contains(ids, most) {
		least, most = ids[0], ids[0]
		seen := pool.Resize(&s.marks, b.dict.Len())
		clear(seen)
		for _, id := range ids {
			seen[id] = 1
		}
		for id, mark := range seen {
			if mark != 0 {
				widen(&least, &most, uint32(id))
			}
		}
	}
	p.setBounds(b.dict.Value(least), b.dict.Value(most))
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

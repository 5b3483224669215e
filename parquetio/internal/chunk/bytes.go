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
	dict     dict.Strings
	deferred bool // the page holds plain values, until its end shows whether they want the dictionary (distinct.go)

	// For the bounds of pages.
	ranked   int         // the entries that extremes cover
	extremes [2][]uint32 // the ids of the least entries and of the greatest, the most extreme first

	// For input that comes as a dictionary.
	source       arrow.ArrayData // the latest such dictionary, for as long as it cannot have changed
	record       int64           // the first row of the latest record
	immutable    bool            // whether that record's dictionaries never change
	translations []uint32        // for each entry of source: its id plus one, or 0 until a row uses it
	inputOrder   inputOrder
}

func newByteArrays(leaf *layout.Leaf) *byteArrays {
	b := &byteArrays{}
	if leaf.Width == 0 {
		b.dict.Prefix = lengthBytes
	}
	return b
}

// enterRecord forgets the input's dictionary between records, since a producer may fill the same array anew.
func (b *byteArrays) enterRecord(firstRow int64, immutable bool) {
	neverChanges := immutable && b.immutable
	if firstRow != b.record && !neverChanges {
		b.source = nil
	}
	b.record = firstRow
	b.immutable = immutable
}

func (b *byteArrays) add(c *Column, v shred.Values, s *Scratch) error {
	if !b.completesTrial(c, v) {
		return b.addValues(c, v, s)
	}
	trial, rest := v, v
	trial.Slots, rest.Slots = v.Cut(trialValues - len(c.page.ids))
	if err := b.addValues(c, trial, s); err != nil {
		return err
	}
	b.deferIfDistinct(c)
	if rest.N == 0 {
		return nil
	}
	return b.addValues(c, rest, s)
}

// looksUp reports whether values go to the dictionary as they arrive.
func (b *byteArrays) looksUp(c *Column) bool { return c.indexing && !b.deferred }

func (b *byteArrays) addValues(c *Column, v shred.Values, s *Scratch) error {
	switch {
	case c.leaf.Width > 0:
		return b.addFixed(c, v, s)
	case v.Type.ID() == arrow.DICTIONARY:
		b.addDictionary(c, v, s)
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
		if b.looksUp(c) {
			b.dict.EncodeViews(pool.Extend(&c.page.ids, v.N), v)
		} else {
			appendViews(&c.page.plain, v)
		}
	}
}

func addOffsets[O int32 | int64](b *byteArrays, c *Column, v shred.Values, offsets []O) {
	chars := shred.Buffer[byte](v.Data, 2)
	if b.looksUp(c) {
		dict.EncodeOffsets(&b.dict, pool.Extend(&c.page.ids, v.N), offsets, chars, v.Slots)
	} else {
		appendOffsets(&c.page.plain, offsets, chars, v.Slots)
	}
}

// maxEntriesPerValue says when a new dictionary is too large for its few rows to be worth a table of translations.
const maxEntriesPerValue = 64

// addDictionary keeps the input's dictionary: each entry that is used is looked up once.
// Unused entries stay out of the file, since they may be the very values that a filter removed.
// Only an ordered dictionary is written whole, because its list is its type.
func (b *byteArrays) addDictionary(c *Column, v shred.Values, s *Scratch) {
	source := v.Data.Dictionary()
	known := source == b.source
	whole := c.leaf.Ordered
	mostlyUnused := !known && !whole && source.Len() > maxEntriesPerValue*v.N
	if !b.looksUp(c) || mostlyUnused {
		b.addDecoded(c, v, s)
		return
	}
	if !known {
		b.source = source
		clear(pool.Resize(&b.translations, source.Len()))
		if whole {
			c.chunk.mayHaveUnused = true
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

// addDecoded adds the values of a dictionary array as if they had come as plain strings.
func (b *byteArrays) addDecoded(c *Column, v shred.Values, s *Scratch) {
	source := v.Data.Dictionary()
	pos := mem.Cast[int](pool.Resize(&s.offsets, v.N))
	shred.Indices(pos, v.Data, v.Slots)
	if c.indexing && c.leaf.Categorical {
		b.admit(source, slices.Clone(pos))
	}
	slots := shred.Slots{Base: source.Offset(), N: v.N, Pos: pos}
	b.addStrings(c, shred.Values{Data: source, Type: layout.Unwrap(source.DataType()), Slots: slots})
}

// translate turns indices into ids in place, from i on. It stops at one that has no translation yet, and returns where.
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
	if !b.looksUp(c) {
		return convertFixed(pool.Extend(&c.page.plain, v.N*width), width, v)
	}
	converted := pool.Resize(&s.converted, v.N*width)
	offsets := pool.Resize(&s.offsets, v.N+1)
	if err := convertFixed(converted, width, v); err != nil {
		return err
	}
	for i := range offsets {
		offsets[i] = int64(i * width)
	}
	dict.EncodeOffsets(&b.dict, pool.Extend(&c.page.ids, v.N), offsets, converted, shred.Slots{N: v.N})
	return nil
}

func (b *byteArrays) revert(c *Column) {
	if ids := c.page.ids; len(ids) == b.dict.Len() && isCounting(ids) { // the dictionary's page is the plain one
		copy(pool.Extend(&c.page.plain, len(b.dict.Plain)), b.dict.Plain)
		return
	}
	for _, id := range c.page.ids {
		v := b.dict.Value(id)
		dst := pool.Extend(&c.page.plain, b.dict.Prefix+len(v))
		if b.dict.Prefix > 0 {
			binary.LittleEndian.PutUint32(dst, uint32(len(v)))
		}
		copy(dst[b.dict.Prefix:], v)
	}
}

// isCounting reports whether ids are 0, 1, 2 and so on.
func isCounting(ids []uint32) bool {
	for i, id := range ids {
		if id != uint32(i) {
			return false
		}
	}
	return true
}

func (b *byteArrays) size() (entries, bytes int) { return b.dict.Len(), len(b.dict.Plain) }

func (b *byteArrays) take() []byte {
	plain := b.dict.Take()
	pool.Put(b.translations)
	*b = byteArrays{dict: b.dict}
	return plain
}

package kernel

import (
	"math"
	"math/bits"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// KeyTable is the hash table behind grouping and joins. It gives each distinct row of some key columns an id,
// counting from 0 in the order met. Nulls equal each other. Callers keep whatever belongs to a key in their own
// arrays, indexed by that id.
//
// The table works on integers only. Each key column is first split into parts, which are columns of int64: one that
// says whether the value is null, and one or two for the value (table_parts.go). A string is replaced by its number
// in a table of strings. The parts of the distinct keys are stored by id, and an index leads from a key to its id.
//
// The index is of one of three kinds, depending on how many bits the ranges of the parts need together:
//
//   - Direct. The parts are packed into one word, and that word is small enough to index an array. For example, a
//     year from 2000 to 2025 and a month need 5 + 4 bits, so the array has 512 entries. Nothing is hashed or compared.
//   - Packed. The word fits 64 bits, but an array would be mostly empty. The word is hashed, and a slot holds the word
//     itself, so a search reads nothing but slots.
//   - Tagged. The parts need more than 64 bits. A slot holds half of the key's hash as a tag, and where the tag
//     matches, the key is compared with the stored parts.
//
// Both kinds of hash table use linear probing. The ranges are learnt from the data. When a batch has a value outside
// its part's range, or the hash table gets too full, the kind is chosen anew and the index is rebuilt from the stored
// parts (table_rebuild.go). Ids never change.
type KeyTable struct {
	cols     []keyColumn
	parts    []keyPart
	n        int // how many distinct keys there are
	expected int // how many more keys the caller expects
	poll     func()
	batch    KeyFinder // holds the parts of the batch that is being inserted
	newRows  []int32   // the rows of that batch that brought a new key

	// Only one of the three indexes is in use. Each stores an id plus one, so that 0 marks an empty slot.
	direct []int32
	packed []packedSlot
	tagged []uint64 // the low half of the hash in the high 32 bits, and the id plus one in the low 32
}

// keyPart is one int64 of every distinct key, and its place in a packed word.
type keyPart struct {
	values []int64 // by id; nil while every value is 0
	needed bitSpan // covers every value met
	// This is the span that packing uses. It is the one needed, or wider if a packed index has bits to spare.
	bitSpan
	shift uint8 // the part's lowest bit in a packed word
}

// bitSpan is the 2^bits integers from base on. It may wrap around the end of int64.
type bitSpan struct {
	base int64
	bits uint8
}

type packedSlot struct {
	word uint64
	id   int32 // plus one
}

// packedSlotBytes is the size of a packedSlot, with its padding.
const packedSlotBytes = 16

// NewKeyTable returns an empty table. Long rebuilds call poll, which may panic to give up.
func NewKeyTable(types []*column.Type, poll func()) *KeyTable {
	t := &KeyTable{poll: poll}
	parts := 0
	for _, typ := range types {
		c := newKeyColumn(typ, parts, poll)
		t.cols = append(t.cols, c)
		parts += c.partCount()
	}
	t.parts = make([]keyPart, parts)
	t.batch = *t.NewFinder()
	return t
}

// Len returns the number of distinct keys.
func (t *KeyTable) Len() int { return t.n }

// Size returns the bytes held.
func (t *KeyTable) Size() int64 {
	size := int64(4*len(t.direct) + packedSlotBytes*len(t.packed) + 8*len(t.tagged))
	for i := range t.parts {
		size += int64(8 * cap(t.parts[i].values))
	}
	for i := range t.cols {
		size += t.cols[i].size()
	}
	return size
}

// Keys returns the keys with the given ids. Many goroutines may call it once inserting is over.
func (t *KeyTable) Keys(ids []int32) []*column.Vector {
	out := make([]*column.Vector, len(t.cols))
	for i := range out {
		out[i] = t.cols[i].decode(t.parts, ids)
	}
	return out
}

// Insert writes the id of each row's key to ids, adding the keys that are new. expected is how many further new keys
// later calls are likely to bring. It returns the rows that brought a new key, in a slice that the next call reuses.
func (t *KeyTable) Insert(keys []*column.Vector, ids []int32, expected int) (newRows []int32) {
	rows := len(ids)
	if rows == 0 {
		return nil
	}
	if t.n+rows >= math.MaxInt32 {
		panic(errs.New(errs.Invalid, "more than %d distinct keys in one table", math.MaxInt32))
	}
	t.expected = expected
	batch := &t.batch
	batch.encode(keys, rows, true)
	t.prepareIndex(rows)

	t.newRows = slices.Grow(t.newRows[:0], rows)
	switch {
	case t.direct != nil:
		t.insertDirect(batch.words, ids)
		t.store(batch.parts, t.newRows)
	case t.packed != nil:
		t.insertPacked(batch.words, ids)
		t.store(batch.parts, t.newRows)
	default:
		batch.hash(rows)
		t.insertTagged(batch.parts, batch.words, ids)
	}
	return t.newRows
}

// prepareIndex makes sure that the index can take every row of t.batch, so that the loops that insert need no checks.
// Unless the index is tagged, it leaves the batch packed.
func (t *KeyTable) prepareIndex(rows int) {
	if !t.tooFull(rows) {
		if t.tagged != nil {
			return
		}
		if inRange := t.batch.pack(rows); inRange {
			return
		}
	}
	t.rebuild(t.batch.parts, rows)
	if t.tagged == nil {
		t.batch.pack(rows)
	}
}

// tooFull reports whether the hash table is more than half full, or would be more than three quarters full if all the
// rows were new keys. A table that has no index yet is too full, and a direct index never is.
func (t *KeyTable) tooFull(rows int) bool {
	if t.direct != nil {
		return false
	}
	slots := len(t.packed) + len(t.tagged)
	return 2*t.n > slots || 4*(t.n+rows) > 3*slots
}

// insertDirect gives ids to packed words in a direct index, and lists the new rows. The caller stores their keys.
func (t *KeyTable) insertDirect(words []uint64, ids []int32) {
	direct := t.direct
	newRows := t.newRows
	n := int32(t.n)
	for i, w := range words[:len(ids)] {
		id := direct[w]
		if id == 0 {
			n++
			id = n
			direct[w] = n
			newRows = append(newRows, int32(i))
		}
		ids[i] = id - 1
	}
	t.newRows = newRows
}

// homeSlot returns where the search for a word begins. It takes the top bits of a product, which depend on the most
// bits of the word.
func homeSlot(word uint64, shift int) int {
	return int((word ^ word>>32) * goldenRatio >> (shift & 63))
}

// slotShift returns the shift that turns a hash into an index of that many slots, which is a power of two.
func slotShift(slots int) int { return 64 - bits.TrailingZeros(uint(slots)) }

// insertPacked is insertDirect for a packed index.
func (t *KeyTable) insertPacked(words []uint64, ids []int32) {
	slots := t.packed
	newRows := t.newRows
	n := int32(t.n)
	shift := slotShift(len(slots))
	mask := len(slots) - 1
	words = words[:len(ids)]
	for i, w := range words {
		if i%prefetchRows == 0 {
			t.batch.prefetch(words[i:])
		}
		at := homeSlot(w, shift)
		for slots[at].id != 0 && slots[at].word != w {
			at = (at + 1) & mask
		}
		if slots[at].id == 0 {
			n++
			slots[at] = packedSlot{word: w, id: n}
			newRows = append(newRows, int32(i))
		}
		ids[i] = slots[at].id - 1
	}
	t.newRows = newRows
}

// insertTagged gives ids to rows in a tagged index. It stores each new key at once, because later rows of the batch
// are compared with it.
func (t *KeyTable) insertTagged(batch [][]int64, hashes []uint64, ids []int32) {
	for i, h := range hashes[:len(ids)] {
		at := t.searchTagged(batch, i, h)
		if t.tagged[at] == 0 {
			t.newRows = append(t.newRows, int32(i))
			t.store(batch, t.newRows[len(t.newRows)-1:])
			t.tagged[at] = h<<32 | uint64(t.n)
		}
		ids[i] = int32(t.tagged[at]) - 1
	}
}

// searchTagged returns the slot that holds a row's key, or the empty one where it belongs. The high half of the hash
// chooses the first slot, and the low half is the tag.
func (t *KeyTable) searchTagged(batch [][]int64, row int, hash uint64) int {
	mask := len(t.tagged) - 1
	for at := int(hash>>32) & mask; ; at = (at + 1) & mask {
		slot := t.tagged[at]
		if slot == 0 {
			return at
		}
		if uint32(slot>>32) == uint32(hash) && t.keyEquals(int(int32(slot))-1, batch, row) {
			return at
		}
	}
}

// keyEquals reports whether the stored key with an id equals a row of a batch.
func (t *KeyTable) keyEquals(id int, batch [][]int64, row int) bool {
	for p, values := range batch {
		if partAt(values, row) != partAt(t.parts[p].values, id) {
			return false
		}
	}
	return true
}

// partAt returns element i of a part's values, where nil stands for all zeros.
func partAt(values []int64, i int) int64 {
	if values == nil {
		return 0
	}
	return values[i]
}

// store appends rows of a batch to the stored keys.
func (t *KeyTable) store(batch [][]int64, rows []int32) {
	if len(rows) == 0 {
		return
	}
	end := t.n + len(rows)
	for p, src := range batch {
		part := &t.parts[p]
		if src == nil && part.values == nil {
			continue
		}
		if cap(part.values) < end {
			grown := mem.Raw[int64](max(2*t.n, end+t.expected))
			copied := copy(grown, part.values)
			clear(grown[copied:t.n]) // If the part was nil, these are the zeros that it stood for.
			part.values = grown
		}
		part.values = part.values[:end]
		for k, r := range rows {
			part.values[t.n+k] = partAt(src, int(r))
		}
	}
	t.n = end
}

package dict

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/shred"
)

// The functions here that start with "find" take the first step for each layout of strings. They set each id, or mark
// it as missed, and report whether they found all. They make no call, and so stay in registers.

// EncodeOffsets sets the id of each picked value of an array with offsets.
func EncodeOffsets[O int32 | int64](d *Strings, ids []uint32, offsets []O, chars []byte, picked shred.Slots) {
	offsets = offsets[picked.Base:]
	picked.Base = 0
	find := func(from int, ids []uint32) bool {
		switch {
		case picked.Pos != nil:
			return findPicked(d.slots, d.keys, ids, offsets, chars, picked.Pos[from:])
		case d.longest <= wordBytes:
			return findWords(d.slots, d.keys, ids, offsets[from:], chars)
		}
		return findOffsets(d.slots, d.keys, ids, offsets[from:], chars)
	}
	d.encode(ids, find, func(i int) []byte {
		slot := picked.At(i)
		return chars[offsets[slot]:offsets[slot+1]]
	})
}

func findOffsets[O int32 | int64](slots []uint32, keys []key, ids []uint32, offsets []O, chars []byte) bool {
	var all uint32
	offsets = offsets[:len(ids)+1]
	for i := range ids {
		id := uint32(missed)
		start := int(offsets[i])
		n := uint(int(offsets[i+1]) - start)
		if n <= short && start+short <= len(chars) {
			a, b, c := words((*[short]byte)(chars[start:start+short]), n)
			id = slots[hash(a, b, c, n)&uint64(len(slots)-1)] &^ taken
			id |= keys[id].missedUnless(a, b, c, n)
		}
		ids[i] = id
		all |= id
	}
	return all < missed
}

// findPicked is findOffsets for values that do not adjoin.
func findPicked[O int32 | int64](slots []uint32, keys []key, ids []uint32, offsets []O, chars []byte, pos []int) bool {
	var all uint32
	for i, p := range pos[:len(ids)] {
		id := uint32(missed)
		start := int(offsets[p])
		n := uint(int(offsets[p+1]) - start)
		if n <= short && start+short <= len(chars) {
			a, b, c := words((*[short]byte)(chars[start:start+short]), n)
			id = slots[hash(a, b, c, n)&uint64(len(slots)-1)] &^ taken
			id |= keys[id].missedUnless(a, b, c, n)
		}
		ids[i] = id
		all |= id
	}
	return all < missed
}

// wordBytes is the longest string that findWords finds.
const wordBytes = 8

// findWords is findOffsets for codes and flags, which fit one word.
func findWords[O int32 | int64](slots []uint32, keys []key, ids []uint32, offsets []O, chars []byte) bool {
	var all uint32
	start := int(offsets[0])
	for i, end := range offsets[1:][:len(ids)] {
		id := uint32(missed)
		n := uint(int(end) - start)
		if n <= wordBytes && start+wordBytes <= len(chars) {
			a := binary.LittleEndian.Uint64(chars[start:start+wordBytes:start+wordBytes]) & masks[n][0]
			id = slots[hash(a, 0, 0, n)&uint64(len(slots)-1)] &^ taken
			entry := &keys[id]
			id |= missedUnlessZero((entry.a ^ a) | uint64(entry.size^uint32(n)))
		}
		ids[i] = id
		all |= id
		start = int(end)
	}
	return all < missed
}

// EncodeViews sets the id of each picked value of a view array.
func (d *Strings) EncodeViews(ids []uint32, v shred.Values) {
	views := shred.Buffer[arrowbuf.View](v.Data, 1)
	raw := mem.Cast[[2]uint64](views)[v.Base:]
	buffers := v.Data.Buffers()[arrowbuf.FirstBlock:]
	var gathered [block][2]uint64
	find := func(from int, ids []uint32) bool {
		if v.Pos == nil {
			return findViews(d.slots, d.keys, ids, raw[from:], buffers)
		}
		for i, p := range v.Pos[from:][:len(ids)] {
			gathered[i] = raw[p]
		}
		return findViews(d.slots, d.keys, ids, gathered[:], buffers)
	}
	d.encode(ids, find, func(i int) []byte { return views[v.At(i)].In(v.Data) })
}

// findViews takes each view as two words: the length and four bytes, and then eight bytes or their place.
func findViews(slots []uint32, keys []key, ids []uint32, views [][2]uint64, buffers []*memory.Buffer) bool {
	var all uint32
	views = views[:len(ids)]
	for i := range views {
		head, tail := views[i][0], views[i][1]
		n := uint(uint32(head))
		// An inline value is already padded with zeros.
		a := head>>32 | tail<<32
		b := tail >> 32
		var c uint64
		if n > arrowbuf.InlineBytes {
			chars := buffers[uint32(tail)].Bytes()[tail>>32:]
			if n > short || len(chars) < short {
				ids[i] = missed
				all = missed
				continue
			}
			a, b, c = words((*[short]byte)(chars), n)
		}
		id := slots[hash(a, b, c, n)&uint64(len(slots)-1)] &^ taken
		id |= keys[id].missedUnless(a, b, c, n)
		ids[i] = id
		all |= id
	}
	return all < missed
}

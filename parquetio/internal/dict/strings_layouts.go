package dict

import (
	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/shred"
)

// adjoining has the positions of a block of values that follow one another.
var adjoining = func() (pos [block]int) {
	for i := range pos {
		pos[i] = i
	}
	return pos
}()

// blockOf returns the slots of n picked values from a position on, as a base and what each adds to it.
func blockOf(picked shred.Slots, from, n int) (base int, pos []int) {
	if picked.Pos == nil {
		return picked.Base + from, adjoining[:n]
	}
	return picked.Base, picked.Pos[from:][:n]
}

// EncodeOffsets sets the id of each picked value of an array with offsets.
func EncodeOffsets[O int32 | int64](d *Strings, ids []uint32, offsets []O, chars []byte, picked shred.Slots) {
	find := func(from int, ids []uint32) bool {
		base, pos := blockOf(picked, from, len(ids))
		return findOffsets(d, ids, pos, offsets[base:], chars)
	}
	d.encode(ids, find, func(i int) []byte {
		slot := picked.At(i)
		return chars[offsets[slot]:offsets[slot+1]]
	})
}

// EncodeViews sets the id of each picked value of a view array.
func (d *Strings) EncodeViews(ids []uint32, v shred.Values) {
	views := shred.Buffer[arrowbuf.View](v.Data, 1)
	// The first step looks into one buffer of characters. That of the latest long value is likely to have the next.
	var buffer int
	find := func(from int, ids []uint32) bool {
		base, pos := blockOf(v.Slots, from, len(ids))
		return findViews(d, ids, pos, views[base:], buffer, arrowbuf.Bytes(v.Data, arrowbuf.FirstBlock+buffer))
	}
	d.encode(ids, find, func(i int) []byte {
		view := &views[v.At(i)]
		if view.Len() > arrowbuf.InlineBytes {
			buffer, _ = view.Place()
		}
		return view.In(v.Data)
	})
}

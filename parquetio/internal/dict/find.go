package dict

import (
	"encoding/binary"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
)

// The functions here take the first step, for each kind of input. They set each id, or mark it as missed, and report
// whether they found all. Each is the twin of a loop in find_amd64.s.

func findDirectGo[T int32 | int64](table []uint32, base T, ids []uint32, values []T) bool {
	var all uint32
	ids = ids[:len(values)]
	for i, v := range values {
		ids[i] = table[v-base] - 1 // a free slot's zero wraps, and so counts as missed
		all |= ids[i]
	}
	return all < missed
}

func findNumbersGo[T int32 | int64](slots []uint32, entries []T, ids []uint32, values []T) bool {
	var all uint32
	ids = ids[:len(values)]
	for i, v := range values {
		id := slots[mix(uint64(v), 0)&uint64(len(slots)-1)] &^ taken
		ids[i] = id | missedUnlessZero(uint64(entries[id]^v))
		all |= ids[i]
	}
	return all < missed
}

func findOffsetsGo[O int32 | int64](d *Strings, ids []uint32, pos []int, offsets []O, chars []byte) bool {
	var all uint32
	for i, p := range pos {
		ids[i] = d.findAt(chars, int(offsets[p]), uint(offsets[p+1]-offsets[p]))
		all |= ids[i]
	}
	return all < missed
}

// findViewsGo misses the long values that do not lie in chars, which is the buffer with this index.
func findViewsGo(d *Strings, ids []uint32, pos []int, views []arrowbuf.View, buffer int, chars []byte) bool {
	var all uint32
	for i, p := range pos {
		view := &views[p]
		n := uint(view.Len())
		in, start := view.Place()
		switch {
		case n <= arrowbuf.InlineBytes: // and already padded with zeros
			ids[i] = d.findKey(binary.LittleEndian.Uint64(view.Inline()[:]), view.Tail()>>32, 0, n)
		case in == buffer:
			ids[i] = d.findAt(chars, start, n)
		default:
			ids[i] = missed
		}
		all |= ids[i]
	}
	return all < missed
}

// findAt misses a value that is not short, or that is too near the end of chars to be loaded in whole words.
func (d *Strings) findAt(chars []byte, start int, n uint) uint32 {
	if n > short || start+short > len(chars) {
		return missed
	}
	a, b, c := words((*[short]byte)(chars[start:]), n)
	return d.findKey(a, b, c, n)
}

func (d *Strings) findKey(a, b, c uint64, n uint) uint32 {
	id := d.slots[hash(a, b, c)&uint64(len(d.slots)-1)] &^ taken
	return id | d.keys[id].missedUnless(a, b, c, n)
}

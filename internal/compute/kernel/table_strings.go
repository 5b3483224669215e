package kernel

import (
	"bytes"
	"hash/maphash"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// stringTable numbers distinct byte strings, and keeps a copy of each.
type stringTable struct {
	views []column.View
	arena column.Arena
	chars int64
	slots []uint64 // half a hash, then the number plus one
	poll  func()
}

var stringSeed = maphash.MakeSeed()

func newStringTable(poll func()) *stringTable {
	return &stringTable{slots: make([]uint64, 16), poll: poll}
}

func (s *stringTable) size() int64 { return s.chars + int64(16*cap(s.views)+8*len(s.slots)) }

func hashView(w *column.View, blocks [][]byte) uint32 {
	if w.Len() <= column.InlineBytes {
		return uint32(foldedProduct(foldedProduct(w.Head(), fibonacci)^w.Tail(), 0xd6e8feb86659fd93))
	}
	return uint32(maphash.Bytes(stringSeed, w.Bytes(blocks)))
}

// find returns the number of a value, or -1 if it has none and add is false.
func (s *stringTable) find(w *column.View, blocks [][]byte, hash uint32, add bool) int32 {
	head, tail := w.Head(), w.Tail()
	var long []byte
	if w.Len() > column.InlineBytes {
		long = w.Bytes(blocks)
	}
	mask := len(s.slots) - 1
	at := int(hash) & mask
	for ; s.slots[at] != 0; at = (at + 1) & mask {
		if uint32(s.slots[at]>>32) != hash {
			continue
		}
		id := int32(s.slots[at]) - 1
		held := &s.views[id]
		if held.Head() == head && (long == nil && held.Tail() == tail || long != nil && bytes.Equal(held.Bytes(s.arena.Blocks), long)) {
			return id
		}
	}
	if !add {
		return -1
	}
	id := len(s.views)
	if id == cap(s.views) {
		s.views = append(mem.Raw[column.View](2*id + 8)[:0], s.views...)
	}
	s.views = append(s.views, *w)
	if long != nil {
		s.arena.Add(&s.views[id], long)
		s.chars += int64(len(long))
	}
	s.slots[at] = uint64(hash)<<32 | uint64(id+1)
	if 2*id > mask {
		s.grow()
	}
	return int32(id)
}

func (s *stringTable) grow() {
	slots := emptySlots[uint64](2*len(s.slots), s.poll)
	for i, slot := range s.slots {
		if i%pollRows == 0 {
			s.poll()
		}
		if slot != 0 {
			at := int(slot>>32) & (len(slots) - 1)
			for slots[at] != 0 {
				at = (at + 1) & (len(slots) - 1)
			}
			slots[at] = slot
		}
	}
	s.slots = slots
}

// dictNumbers remembers the numbers of one dictionary's entries, so that each is looked up once.
type dictNumbers struct {
	base    *column.Vector
	rows    int     // met with this dictionary
	numbers []int32 // by code: the number plus two, or 0 until it is looked up
	warmed  uint64
}

// number writes the number of each value to out. What it writes for a null is arbitrary.
func (s *stringTable) number(v *column.Vector, dict *dictNumbers, out []int64, add bool) {
	if v.Layout == column.Dict && v.Base.Len > 0 {
		if dict.base != v.Base {
			*dict = dictNumbers{base: v.Base, numbers: dict.numbers[:0]}
		}
		// Until enough rows have used a large dictionary, an entry for each code costs more than it saves.
		if dict.rows += v.Len; 8*dict.rows >= v.Base.Len {
			s.numberCodes(v, dict, out, add)
			return
		}
	}
	v = v.ToViews()
	views := v.Views()
	for lo := 0; lo < len(views); lo += warmRows {
		run, hashes := views[lo:min(lo+warmRows, len(views))], out[lo:]
		for i := range run {
			hashes[i] = int64(hashView(&run[i], v.Blocks))
		}
		if len(s.slots) > cachedSlots {
			dict.warmed += s.warm(hashes[:len(run)])
		}
		for i := range run {
			if v.Valid.Has(lo + i) {
				hashes[i] = int64(s.find(&run[i], v.Blocks, uint32(hashes[i]), add))
			}
		}
	}
}

// A table of more than cachedSlots is warmed for warmRows searches at a time.
const (
	cachedSlots = 1 << 14
	warmRows    = 128
)

// warm reads what searches for the hashes will, in loops so short that their cache misses overlap. The
// caller keeps the result, or the compiler would drop the reads.
func (s *stringTable) warm(hashes []int64) (sum uint64) {
	var found [warmRows]int32
	n, mask := 0, int64(len(s.slots)-1)
	for _, h := range hashes {
		slot := s.slots[h&mask]
		found[n%warmRows] = int32(slot) - 1
		n += int(column.Bit(int64(slot>>32) == h) & column.Bit(slot != 0))
	}
	for _, id := range found[:n] {
		sum += s.views[id].Head()
	}
	for _, id := range found[:n] {
		if w := &s.views[id]; w.Len() > column.InlineBytes {
			sum += uint64(w.Bytes(s.arena.Blocks)[column.InlineBytes])
		}
	}
	return sum
}

func (s *stringTable) numberCodes(v *column.Vector, dict *dictNumbers, out []int64, add bool) {
	if len(dict.numbers) == 0 {
		dict.numbers = resized(dict.numbers, v.Base.Len)
		clear(dict.numbers)
	}
	numbers, codes := dict.numbers, v.Codes()
	out = out[:len(codes)]
	for i, code := range codes {
		if numbers[code] == 0 {
			numbers[code] = s.findBytes(v.Base.Bytes(int(code)), add) + 2
		}
		out[i] = int64(numbers[code] - 2)
	}
}

func (s *stringTable) findBytes(value []byte, add bool) int32 {
	var w column.View
	w.Set(value, 0, 0, len(value))
	blocks := [][]byte{value}
	return s.find(&w, blocks, hashView(&w, blocks), add)
}

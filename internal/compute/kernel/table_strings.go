package kernel

import (
	"bytes"
	"hash/maphash"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// stringTable numbers distinct byte strings from 0, and keeps a copy of each. It is a hash table with linear probing,
// which doubles when it is half full. A slot holds its string's whole 32-bit hash, so a search seldom reads a string
// that differs, and growing reads none.
type stringTable struct {
	views      []column.View // by number
	arena      column.Arena  // the characters of the strings that are too long for a view
	arenaBytes int64
	slots      []uint64 // the hash in the high 32 bits, and the number plus one in the low 32; 0 if empty
	poll       func()
}

const (
	initialStringSlots = 16
	initialStringViews = 8

	// A table of more than cachedSlots is taken not to fit the cache, so its memory is prefetched for prefetchRows
	// searches at a time.
	cachedSlots  = 1 << 14
	prefetchRows = 128

	// maxEntriesPerRow says when a dictionary's numbers are remembered: once it has at most this many entries for each
	// row that has used it. Before that, an array with an element for each entry costs more than it saves.
	maxEntriesPerRow = 8
	// numberBias is added to a remembered number, so that even -1 differs from 0, which means not yet looked up.
	numberBias = 2
)

var stringSeed = maphash.MakeSeed()

func newStringTable(poll func()) *stringTable {
	return &stringTable{slots: make([]uint64, initialStringSlots), poll: poll}
}

// size returns the bytes held.
func (s *stringTable) size() int64 {
	return s.arenaBytes + int64(viewBytes*cap(s.views)+8*len(s.slots))
}

// hashView hashes an inline value as the two words of its view, and a long one by its characters.
func hashView(w *column.View, blocks [][]byte) uint32 {
	if w.Len() <= column.InlineBytes {
		return uint32(foldedProduct(foldedProduct(w.Head(), goldenRatio)^w.Tail(), pairFactor))
	}
	return uint32(maphash.Bytes(stringSeed, w.Bytes(blocks)))
}

// find returns the number of a value. A new value gets the next number if add is set, and otherwise -1.
func (s *stringTable) find(w *column.View, blocks [][]byte, hash uint32, add bool) int32 {
	head, tail := w.Head(), w.Tail()
	var long []byte // the characters, unless they are inline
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
		stored := &s.views[id]
		if stored.Head() != head {
			continue
		}
		if long == nil {
			if stored.Tail() == tail {
				return id
			}
		} else if bytes.Equal(stored.Bytes(s.arena.Blocks), long) {
			return id
		}
	}
	if !add {
		return -1
	}

	id := len(s.views)
	if id == cap(s.views) {
		// append would grow a long slice by less than double, and so copy it more often.
		grown := mem.Raw[column.View](2*id + initialStringViews)
		s.views = append(grown[:0], s.views...)
	}
	s.views = append(s.views, *w)
	if long != nil {
		s.arena.Add(&s.views[id], long)
		s.arenaBytes += int64(len(long))
	}
	s.slots[at] = uint64(hash)<<32 | uint64(id+1)
	if 2*id > mask {
		s.grow()
	}
	return int32(id)
}

// findBytes is find for a value that has no view.
func (s *stringTable) findBytes(value []byte, add bool) int32 {
	var w column.View
	w.Set(value, 0, 0, len(value))
	blocks := [][]byte{value}
	return s.find(&w, blocks, hashView(&w, blocks), add)
}

// grow doubles the slots.
func (s *stringTable) grow() {
	slots := emptySlots[uint64](2*len(s.slots), s.poll)
	mask := len(slots) - 1
	for i, slot := range s.slots {
		if i%pollRows == 0 {
			s.poll()
		}
		if slot == 0 {
			continue
		}
		at := int(slot>>32) & mask
		for slots[at] != 0 {
			at = (at + 1) & mask
		}
		slots[at] = slot
	}
	s.slots = slots
}

// dictNumbers remembers the numbers of one dictionary's entries from batch to batch, so that each is looked up once.
type dictNumbers struct {
	base    *column.Vector // the dictionary
	rows    int            // how many rows have come with it
	numbers []int32        // by code: the number plus numberBias, or 0 until it is looked up

	// prefetched takes the results of prefetch. It is here because each goroutine has its own dictNumbers.
	prefetched uint64
}

// number writes the number of each value to out, as find gives it. What it writes for a null is arbitrary.
func (s *stringTable) number(v *column.Vector, dict *dictNumbers, out []int64, add bool) {
	if v.Layout == column.Dict && v.Base.Len > 0 {
		if dict.base != v.Base {
			*dict = dictNumbers{base: v.Base, numbers: dict.numbers[:0]}
		}
		dict.rows += v.Len
		if v.Base.Len <= maxEntriesPerRow*dict.rows {
			s.numberCodes(v, dict, out, add)
			return
		}
	}
	v = v.ToViews()
	views := v.Views()
	for lo := 0; lo < len(views); lo += prefetchRows {
		chunk := views[lo:min(lo+prefetchRows, len(views))]
		// Each result holds its row's hash, until the number replaces it.
		results := out[lo:]
		for i := range chunk {
			results[i] = int64(hashView(&chunk[i], v.Blocks))
		}
		if len(s.slots) > cachedSlots {
			dict.prefetched += s.prefetch(results[:len(chunk)])
		}
		for i := range chunk {
			if v.Valid.Has(lo + i) {
				results[i] = int64(s.find(&chunk[i], v.Blocks, uint32(results[i]), add))
			}
		}
	}
}

// prefetch brings into the cache what searches for the hashes will read: the slots, then their views, then the
// characters. Go has no prefetch instruction, so it reads them, in loops so short that their cache misses overlap.
// The caller must keep the meaningless result, or the compiler would drop the reads.
func (s *stringTable) prefetch(hashes []int64) (sum uint64) {
	var found [prefetchRows]int32
	n := 0
	mask := int64(len(s.slots) - 1)
	for _, h := range hashes {
		slot := s.slots[h&mask]
		found[n%prefetchRows] = int32(slot) - 1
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

// numberCodes is number for a dictionary whose numbers are remembered.
func (s *stringTable) numberCodes(v *column.Vector, dict *dictNumbers, out []int64, add bool) {
	if len(dict.numbers) == 0 {
		dict.numbers = resized(dict.numbers, v.Base.Len)
		clear(dict.numbers)
	}
	numbers := dict.numbers
	codes := v.Codes()
	out = out[:len(codes)]
	for i, code := range codes {
		if numbers[code] == 0 {
			numbers[code] = s.findBytes(v.Base.Bytes(int(code)), add) + numberBias
		}
		out[i] = int64(numbers[code] - numberBias)
	}
}

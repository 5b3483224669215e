// Package dict builds the dictionaries of column chunks. Ids count up in order of first appearance,
// so they depend on the values alone, and not on the table that found them.
package dict

import (
	"math/bits"
	"math/rand/v2"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
)

// Random seeds keep any fixed input from colliding every time.
var seedA, seedB = rand.Uint64(), rand.Uint64() | 1

func mix(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a^seedA, b^seedB)
	return (hi ^ lo) * 0x9e3779b97f4a7c15 >> 32
}

const (
	minSlots            = 8
	cachedSlots         = 1 << 14 // the largest table that stays in the cache
	sparseSlotsPerEntry = 64
	lookupsPerSlot      = 16
)

// tableSize returns a power of two. A collision costs a mispredicted branch, so a small table is kept sparse,
// once it has seen enough lookups to be worth the memory.
func tableSize(entries, seen int) int {
	sparse := min(sparseSlotsPerEntry*entries, seen/lookupsPerSlot, cachedSlots-1)
	return 1 << bits.Len(uint(max(sparse, 2*entries, minSlots-1)))
}

// A range of values is looked up by subtraction up to maxSpan, and up to spanPerValue for each value seen.
const (
	maxSpan      = 1 << 19
	spanPerValue = 16
)

// Numbers is a dictionary of 32-bit or 64-bit patterns. While values only rise it needs no table;
// while they lie close together it indexes one directly; after that it hashes.
type Numbers[T int32 | int64] struct {
	Values []T

	seen   int
	lo, hi T
	base   T
	direct []uint32 // by value minus base: the id plus one
	slots  []numberSlot
}

type numberSlot struct {
	value int64
	id    uint32 // plus one
}

// Encode sets the id of each value. All of them lie between lo and hi.
func (d *Numbers[T]) Encode(ids []uint32, values []T, lo, hi T) {
	if d.seen > 0 {
		lo, hi = min(lo, d.lo), max(hi, d.hi)
	}
	d.lo, d.hi = lo, hi
	d.seen += len(values)
	if d.direct == nil && d.slots == nil {
		n := d.encodeRising(ids, values)
		ids, values = ids[n:], values[n:]
	}
	span := uint64(int64(hi) - int64(lo))
	switch {
	case len(values) == 0:
	case d.slots == nil && span < uint64(min(maxSpan, spanPerValue*d.seen)):
		d.cover(int(span))
		d.encodeDirect(ids, values)
	default:
		d.encodeHashed(ids, values)
	}
}

// encodeRising goes as far as the values do not fall, and returns how far that is.
func (d *Numbers[T]) encodeRising(ids []uint32, values []T) int {
	if len(d.Values) == 0 {
		pool.Extend(&d.Values, 1)[0] = values[0]
	}
	const block = 1024 // bounds the room made for values that may never come
	for start := 0; start < len(values); start += block {
		part := values[start:min(start+block, len(values))]
		last := len(d.Values) - 1
		pool.Extend(&d.Values, len(part))
		all, out := d.Values, ids[start:][:len(part)]
		previous := all[last]
		for i, v := range part {
			if v < previous {
				d.Values = all[:last+1]
				return start + i
			}
			step := 0
			if v != previous {
				step = 1
			}
			last += step
			all[last] = v
			out[i] = uint32(last)
			previous = v
		}
		d.Values = all[:last+1]
	}
	return len(values)
}

// cover makes the direct table hold the whole range, with room for it to drift.
func (d *Numbers[T]) cover(span int) {
	if first := int64(d.lo - d.base); first >= 0 && first < int64(len(d.direct)-span) {
		return
	}
	d.base = d.lo - T(span/4)
	clear(pool.Resize(&d.direct, span+span/2+1))
	for id, v := range d.Values {
		d.direct[v-d.base] = uint32(id + 1)
	}
}

func (d *Numbers[T]) encodeDirect(ids []uint32, values []T) {
	count := len(d.Values)
	pool.Extend(&d.Values, min(len(values), len(d.direct)-count))
	table := d.direct
	base := d.base
	all := d.Values
	ids = ids[:len(values)]
	for i, v := range values {
		id := table[v-base]
		if id == 0 {
			all[count] = v
			count++
			id = uint32(count)
			table[v-base] = id
		}
		ids[i] = id - 1
	}
	d.Values = all[:count]
}

func (d *Numbers[T]) encodeHashed(ids []uint32, values []T) {
	pool.Put(d.direct)
	d.direct = nil
	for len(values) > 0 {
		if size := tableSize(len(d.Values), d.seen); size > len(d.slots) {
			d.rehash(size)
		}
		// No more values than could, if all were new, leave a quarter of the table free.
		count := len(d.Values)
		n := min(len(values), len(d.slots)*3/4-count)
		pool.Extend(&d.Values, n)
		d.Values = d.Values[:probe(d.slots, d.Values, count, ids[:n], values[:n])]
		ids, values = ids[n:], values[n:]
	}
}

// probe adds new values to all, of which count are in use, and returns the new count.
func probe[T int32 | int64](slots []numberSlot, all []T, count int, ids []uint32, values []T) int {
	mask := uint64(len(slots) - 1)
	for i, v := range values {
		at := mix(uint64(v), 0)
		slot := &slots[at&mask]
		for slot.value != int64(v) && slot.id != 0 {
			at++
			slot = &slots[at&mask]
		}
		if slot.id == 0 {
			all[count] = v
			count++
			*slot = numberSlot{int64(v), uint32(count)}
		}
		ids[i] = slot.id - 1
	}
	return count
}

func (d *Numbers[T]) rehash(size int) {
	clear(pool.Resize(&d.slots, size))
	mask := uint64(size - 1)
	for id, v := range d.Values {
		at := mix(uint64(v), 0)
		for d.slots[at&mask].id != 0 {
			at++
		}
		d.slots[at&mask] = numberSlot{int64(v), uint32(id + 1)}
	}
}

// Take empties the dictionary, and hands over its values in a buffer of the pool.
func (d *Numbers[T]) Take() []T {
	values := d.Values
	pool.Put(d.direct)
	pool.Put(d.slots)
	*d = Numbers[T]{}
	return values
}

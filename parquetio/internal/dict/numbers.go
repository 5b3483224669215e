package dict

import (
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
)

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
	slots  []uint32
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
	const step = 1024 // bounds the room made for values that may never come
	for start := 0; start < len(values); start += step {
		part := values[start:min(start+step, len(values))]
		last := len(d.Values) - 1
		pool.Extend(&d.Values, len(part))
		all, out := d.Values, ids[start:][:len(part)]
		previous := all[last]
		for i, v := range part {
			if v < previous {
				d.Values = all[:last+1]
				return start + i
			}
			rise := 0
			if v != previous {
				rise = 1
			}
			last += rise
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
	all := d.Values
	var buffer [block]uint8
	for from := 0; from < len(values); from += block {
		part := values[from:min(from+block, len(values))]
		partIDs := ids[from:][:len(part)]
		if findDirect(d.direct, d.base, partIDs, part) {
			continue
		}
		for _, i := range listMisses(&buffer, partIDs) {
			slot := &d.direct[part[i]-d.base]
			if *slot == 0 {
				all[count] = part[i]
				count++
				*slot = uint32(count)
			}
			partIDs[i] = *slot - 1
		}
	}
	d.Values = all[:count]
}

func (d *Numbers[T]) encodeHashed(ids []uint32, values []T) {
	pool.Put(d.direct)
	d.direct = nil
	d.reserve(0)
	var buffer [block]uint8
	for from := 0; from < len(values); from += block {
		part := values[from:min(from+block, len(values))]
		partIDs := ids[from:][:len(part)]
		if findNumbers(d.slots, d.Values, partIDs, part) {
			continue
		}
		misses := listMisses(&buffer, partIDs)
		d.reserve(len(misses))
		count := len(d.Values)
		pool.Extend(&d.Values, len(misses))
		d.Values = d.Values[:probeNumbers(d.slots, d.Values, count, partIDs, part, misses)]
	}
}

// probeNumbers is the second step. It adds new values to entries, of which count are in use, and returns the new count.
func probeNumbers[T int32 | int64](
	slots []uint32, entries []T, count int, ids []uint32, values []T, misses []uint8,
) int {
	mask := uint64(len(slots) - 1)
	for _, i := range misses {
		v := values[i]
		at := mix(uint64(v), 0)
		for slots[at&mask] != 0 && entries[slots[at&mask]&^taken] != v {
			at++
		}
		slot := &slots[at&mask]
		if *slot == 0 {
			*slot = taken | uint32(count)
			entries[count] = v
			count++
		}
		ids[i] = *slot &^ taken
	}
	return count
}

// reserve makes room in the hash table for n more values.
func (d *Numbers[T]) reserve(n int) {
	size := tableSize(len(d.Values)+n, d.seen)
	if size <= len(d.slots) {
		return
	}
	clear(pool.Resize(&d.slots, size))
	for id, v := range d.Values {
		place(d.slots, mix(uint64(v), 0), id)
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

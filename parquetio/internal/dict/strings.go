package dict

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/shred"
)

// short is the longest string that a slot holds whole, so that comparing it follows no pointer.
const short = 24

var (
	stringSeed = maphash.MakeSeed()

	// masks keeps the first n bytes of three words.
	masks = func() (m [short + 1][4]uint64) {
		for n := range m {
			for i := range n {
				m[n][i/8] |= 0xff << (i % 8 * 8)
			}
		}
		return m
	}()
)

// Strings is a dictionary of byte strings.
type Strings struct {
	Prefix int    // the bytes of length before each value: 4, or 0 where all have one width
	Plain  []byte // the dictionary page

	ends          []uint32 // of each value in Plain
	slots         []stringSlot
	seen, longest int
}

// stringSlot holds a short string padded with zeros, or in a the hash of a long one.
type stringSlot struct {
	a, b, c uint64
	size    uint32 // the length plus one; 0 in a free slot
	id      uint32
}

func hash(a, b, c uint64, size uint32) uint64 { return mix(a+uint64(size)<<56, b+c*seedB) }

// Len returns the number of values.
func (d *Strings) Len() int { return len(d.ends) }

// Value returns the value with an id.
func (d *Strings) Value(id uint32) []byte {
	start := uint32(d.Prefix)
	if id > 0 {
		start += d.ends[id-1]
	}
	return d.Plain[start:d.ends[id]]
}

// Add returns the id of a value.
func (d *Strings) Add(v []byte) uint32 {
	var id [1]uint32
	var key [1]stringSlot
	d.addAll(id[:], key[:], [][]byte{v})
	return id[0]
}

func words(b *[short]byte) (_, _, _ uint64) {
	return binary.LittleEndian.Uint64(b[:]), binary.LittleEndian.Uint64(b[8:]), binary.LittleEndian.Uint64(b[16:])
}

// addAll sets the id of each value. It hashes them all first, so that their slots come from memory side by side.
// keys is scratch, whose ids hold the hashes.
func (d *Strings) addAll(ids []uint32, keys []stringSlot, values [][]byte) {
	d.reserve(len(values))
	slots, mask := d.slots, uint32(len(d.slots)-1)
	keys, ids = keys[:len(values)], ids[:len(values)]
	for i, v := range values {
		var a, b, c uint64
		if len(v) > short {
			a = maphash.Bytes(stringSeed, v)
		} else if cap(v) >= short {
			m := &masks[len(v)]
			a, b, c = words((*[short]byte)(v[:short]))
			a &= m[0]
			b &= m[1]
			c &= m[2]
		} else {
			var padded [short]byte
			copy(padded[:], v)
			a, b, c = words(&padded)
		}
		key := &keys[i]
		size := uint32(len(v) + 1)
		key.a = a
		key.b = b
		key.c = c
		key.size = size
		key.id = uint32(hash(a, b, c, size))
	}
	for i := range keys {
		ids[i] = slots[keys[i].id&mask].id
	}
	for i := range keys {
		key := &keys[i]
		for at := key.id; ; at++ {
			slot := &slots[at&mask]
			if slot.holds(key.a, key.b, key.c, key.size) {
				if key.size > short+1 && !bytes.Equal(d.Value(slot.id), values[i]) {
					continue
				}
			} else if slot.size != 0 {
				continue
			} else {
				*slot = stringSlot{key.a, key.b, key.c, key.size, uint32(len(d.ends))}
				d.store(values[i])
			}
			ids[i] = slot.id
			break
		}
	}
}

// block is how many values addAll takes at once.
const block = 64

// suitsLoops reports whether the loops over known values will seldom stop or wait: no value is longer than those
// that they take, and the table is in the cache.
func (d *Strings) suitsLoops(longest int) bool {
	return d.longest <= longest && len(d.slots) <= cachedSlots
}

func (s *stringSlot) holds(a, b, c uint64, size uint32) bool {
	return (s.a^a)|(s.b^b)|(s.c^c)|uint64(s.size^size) == 0
}

func (d *Strings) store(v []byte) {
	dst := pool.Extend(&d.Plain, d.Prefix+len(v))
	if d.Prefix > 0 {
		binary.LittleEndian.PutUint32(dst, uint32(len(v)))
	}
	copy(dst[d.Prefix:], v)
	d.longest = max(d.longest, len(v))
	pool.Extend(&d.ends, 1)[0] = uint32(len(d.Plain))
}

// reserve makes room for n more values.
func (d *Strings) reserve(n int) {
	if size := max(tableSize(len(d.ends), d.seen), tableSize(len(d.ends)+n, 0)); size > len(d.slots) {
		d.rehash(size)
	}
}

func (d *Strings) rehash(size int) {
	old := d.slots
	d.slots = pool.Get[stringSlot](size)
	clear(d.slots)
	mask := uint64(size - 1)
	for _, slot := range old {
		if slot.size != 0 {
			at := hash(slot.a, slot.b, slot.c, slot.size)
			for d.slots[at&mask].size != 0 {
				at++
			}
			d.slots[at&mask] = slot
		}
	}
	pool.Put(old)
}

// EncodeOffsets sets the id of each picked value of an array with offsets.
func EncodeOffsets[O int32 | int64](d *Strings, ids []uint32, offsets []O, chars []byte, picked shred.Slots) {
	d.seen += len(ids)
	d.reserve(0)
	var keys [block]stringSlot
	var values [block][]byte
	for i := 0; i < len(ids); {
		n := block
		if d.suitsLoops(short) {
			n = 1
			if d.longest <= 8 && picked.Pos == nil {
				i += knownWords(d.slots, ids[i:], offsets[picked.Base+i:], chars)
			} else {
				i = knownOffsets(d.slots, ids, i, offsets[picked.Base:], chars, picked.Pos)
			}
		}
		n = min(n, len(ids)-i)
		for k := range n {
			slot := picked.At(i + k)
			values[k] = chars[offsets[slot]:offsets[slot+1]]
		}
		d.addAll(ids[i:], keys[:], values[:n])
		i += n
	}
}

// knownOffsets goes on from i while the values are short and known. It makes no call, and so stays in registers.
func knownOffsets[O int32 | int64](slots []stringSlot, ids []uint32, i int, offsets []O, chars []byte, pos []int) int {
	for ; i < len(ids); i++ {
		p := i
		if pos != nil {
			p = pos[i]
		}
		start := int(offsets[p])
		n := uint(int(offsets[p+1]) - start)
		if n > short || start+short > len(chars) {
			break
		}
		a, b, c := words((*[short]byte)(chars[start : start+short]))
		m := &masks[n]
		a &= m[0]
		b &= m[1]
		c &= m[2]
		at := hash(a, b, c, uint32(n+1))
		slot := &slots[at&uint64(len(slots)-1)]
		for !slot.holds(a, b, c, uint32(n+1)) {
			if slot.size == 0 {
				return i
			}
			at++
			slot = &slots[at&uint64(len(slots)-1)]
		}
		ids[i] = slot.id
	}
	return i
}

// knownWords is knownOffsets for codes and flags, which fit one word. It returns how many it did.
func knownWords[O int32 | int64](slots []stringSlot, ids []uint32, offsets []O, chars []byte) int {
	start, ends := int(offsets[0]), offsets[1:][:len(ids)]
	for i, end := range ends {
		n := uint(int(end) - start)
		if n > 8 || start+8 > len(chars) {
			return i
		}
		a := binary.LittleEndian.Uint64(chars[start:start+8:start+8]) & masks[n][0]
		at := hash(a, 0, 0, uint32(n+1))
		slot := &slots[at&uint64(len(slots)-1)]
		for slot.a != a || slot.size != uint32(n+1) {
			if slot.size == 0 {
				return i
			}
			at++
			slot = &slots[at&uint64(len(slots)-1)]
		}
		ids[i] = slot.id
		start = int(end)
	}
	return len(ids)
}

// EncodeViews sets the id of each picked value of a view array.
func (d *Strings) EncodeViews(ids []uint32, v shred.Values) {
	d.seen += len(ids)
	d.reserve(0)
	views := shred.Buffer[arrowbuf.View](v.Data, 1)
	raw := mem.Cast[[2]uint64](views)[v.Base:]
	var keys [block]stringSlot
	var values [block][]byte
	for i := 0; i < len(ids); {
		n := block
		if d.suitsLoops(arrowbuf.InlineBytes) {
			i = knownViews(d.slots, ids, i, raw, v.Pos)
			n = 1
		}
		n = min(n, len(ids)-i)
		for k := range n {
			values[k] = views[v.At(i+k)].In(v.Data)
		}
		d.addAll(ids[i:], keys[:], values[:n])
		i += n
	}
}

// knownViews goes on from i while the values are inline and known.
func knownViews(slots []stringSlot, ids []uint32, i int, views [][2]uint64, pos []int) int {
	for ; i < len(ids); i++ {
		p := i
		if pos != nil {
			p = pos[i]
		}
		lo, hi := views[p][0], views[p][1]
		n := uint32(lo)
		if n > arrowbuf.InlineBytes {
			break
		}
		m := &masks[n]
		a, b := (lo>>32|hi<<32)&m[0], hi>>32&m[1]
		at := hash(a, b, 0, n+1)
		slot := &slots[at&uint64(len(slots)-1)]
		for !slot.holds(a, b, 0, n+1) {
			if slot.size == 0 {
				return i
			}
			at++
			slot = &slots[at&uint64(len(slots)-1)]
		}
		ids[i] = slot.id
	}
	return i
}

// Take empties the dictionary, and hands over its page in a buffer of the pool.
func (d *Strings) Take() []byte {
	plain := d.Plain
	pool.Put(d.ends)
	pool.Put(d.slots)
	*d = Strings{Prefix: d.Prefix}
	return plain
}

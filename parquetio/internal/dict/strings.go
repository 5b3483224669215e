package dict

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
)

// short is the longest string that a key holds whole, so that comparing it follows no pointer.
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

	keys  []key // by id
	slots []uint32
	seen  int
}

// key stands for a string in comparisons. It holds a short one padded with zeros, or in a the hash of a long one.
type key struct {
	a, b, c uint64
	size    uint32
	end     uint32 // of an entry's bytes in Plain
}

// words returns the first n bytes, padded with zeros.
func words(b *[short]byte, n uint) (_, _, _ uint64) {
	le, m := binary.LittleEndian, &masks[n]
	return le.Uint64(b[:]) & m[0], le.Uint64(b[8:]) & m[1], le.Uint64(b[16:]) & m[2]
}

// hash leaves out the size. Only strings that differ in how many zeros they end in collide for that, and they are few.
func hash(a, b, c uint64) uint64 { return mix(a, b+c*seedB) }

// set makes k the key of a value.
func (k *key) set(v []byte) {
	k.size = uint32(len(v))
	switch {
	case len(v) > short:
		k.a = maphash.Bytes(stringSeed, v)
		k.b, k.c = 0, 0
	case cap(v) >= short:
		k.a, k.b, k.c = words((*[short]byte)(v[:short]), uint(len(v)))
	default:
		var padded [short]byte
		copy(padded[:], v)
		k.a, k.b, k.c = words(&padded, short)
	}
}

func (k *key) hash() uint64 { return hash(k.a, k.b, k.c) }

// missedUnless returns missed, or 0 if these are the key's words and size.
func (k *key) missedUnless(a, b, c uint64, size uint) uint32 {
	return missedUnlessZero((k.a ^ a) | (k.b ^ b) | (k.c ^ c) | uint64(k.size^uint32(size)))
}

// Len returns the number of values.
func (d *Strings) Len() int { return len(d.keys) }

// Value returns the value with an id.
func (d *Strings) Value(id uint32) []byte {
	k := &d.keys[id]
	return d.Plain[k.end-k.size : k.end]
}

// Add returns the id of a value.
func (d *Strings) Add(v []byte) uint32 {
	d.reserve(1)
	var k key
	k.set(v)
	return d.probe(&k, v)
}

// encode sets the id of each value. find takes the first step for the block that starts at a position.
func (d *Strings) encode(ids []uint32, find func(from int, ids []uint32) bool, value func(i int) []byte) {
	if len(ids) > 0 && len(d.keys) == 0 {
		d.Add(value(0)) // The first step needs an entry to compare with.
	}
	d.seen += len(ids)
	var buffer [block]uint8
	for from := 0; from < len(ids); from += block {
		part := ids[from:min(from+block, len(ids))]
		if find(from, part) {
			continue
		}
		misses := listMisses(&buffer, part)
		d.reserve(len(misses))
		for _, i := range misses {
			v := value(from + int(i))
			var k key
			k.set(v)
			part[i] = d.probe(&k, v)
		}
	}
}

// probe is the second step. The table has room for the value.
func (d *Strings) probe(k *key, v []byte) uint32 {
	for at := k.hash(); ; at++ {
		slot := &d.slots[at&uint64(len(d.slots)-1)]
		if *slot == 0 {
			*slot = taken | uint32(len(d.keys))
			d.store(k, v)
			return *slot &^ taken
		}
		id := *slot &^ taken
		sameKey := d.keys[id].missedUnless(k.a, k.b, k.c, uint(k.size)) == 0
		if sameKey && (len(v) <= short || bytes.Equal(d.Value(id), v)) {
			return id
		}
	}
}

func (d *Strings) store(k *key, v []byte) {
	dst := pool.Extend(&d.Plain, d.Prefix+len(v))
	if d.Prefix > 0 {
		binary.LittleEndian.PutUint32(dst, uint32(len(v)))
	}
	copy(dst[d.Prefix:], v)
	pool.Extend(&d.keys, 1)[0] = key{a: k.a, b: k.b, c: k.c, size: k.size, end: uint32(len(d.Plain))}
}

// reserve makes room for n more values.
func (d *Strings) reserve(n int) {
	size := tableSize(len(d.keys)+n, d.seen)
	if size <= len(d.slots) {
		return
	}
	clear(pool.Resize(&d.slots, size))
	for id := range d.keys {
		place(d.slots, d.keys[id].hash(), id)
	}
}

// Take empties the dictionary, and hands over its page in a buffer of the pool.
func (d *Strings) Take() []byte {
	plain := d.Plain
	pool.Put(d.keys)
	pool.Put(d.slots)
	*d = Strings{Prefix: d.Prefix}
	return plain
}

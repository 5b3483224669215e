package keyset

import (
	"bytes"
	"encoding/binary"

	"github.com/zeebo/xxh3"
)

// table is a hash table without pointers. A Go map of strings would take three times the memory, and the collector
// would have to trace it.
type table struct {
	entries []byte   // as appendEntry lays them out
	slots   []uint32 // the offset of an entry plus one, or zero; a power of two of them
	count   int
}

const leastSlots = 1 << 10

// appendEntry appends a key and a short value, each after its length.
func appendEntry(entries, key, value []byte) []byte {
	entries = binary.AppendUvarint(entries, uint64(len(key)))
	entries = append(entries, key...)
	entries = append(entries, byte(len(value)))
	return append(entries, value...)
}

// cutEntry splits the first entry off.
func cutEntry(entries []byte) (key, value, rest []byte) {
	length, n := binary.Uvarint(entries)
	key, rest = entries[n:][:length], entries[n:][length:]
	return key, rest[1:][:rest[0]], rest[1:][rest[0]:]
}

func eachEntry(entries []byte, visit func(key, value []byte) error) error {
	for len(entries) > 0 {
		var key, value []byte
		key, value, entries = cutEntry(entries)
		if err := visit(key, value); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) bytes() int { return len(t.entries) }

// locate returns the slot that holds a key and its value, or else the free slot that would hold it.
func (t *table) locate(key []byte) (slot *uint32, value []byte) {
	mask := uint64(len(t.slots) - 1)
	for at := xxh3.Hash(key); ; at++ {
		slot = &t.slots[at&mask]
		if *slot == 0 {
			return slot, nil
		}
		if there, value, _ := cutEntry(t.entries[*slot-1:]); bytes.Equal(there, key) {
			return slot, value
		}
	}
}

// find returns a key's value, or nil.
func (t *table) find(key []byte) []byte {
	if t.count == 0 {
		return nil
	}
	_, value := t.locate(key)
	return value
}

// insert adds a key, unless it is there.
func (t *table) insert(key, value []byte) (isNew bool) {
	if t.count >= len(t.slots)/2 {
		t.grow()
	}
	slot, _ := t.locate(key)
	if *slot != 0 {
		return false
	}
	*slot = uint32(len(t.entries)) + 1
	t.entries = appendEntry(t.entries, key, value)
	t.count++
	return true
}

func (t *table) grow() {
	t.slots = make([]uint32, max(2*len(t.slots), leastSlots))
	mask := uint64(len(t.slots) - 1)
	for rest := t.entries; len(rest) > 0; {
		offset := len(t.entries) - len(rest)
		var key []byte
		key, _, rest = cutEntry(rest)
		at := xxh3.Hash(key)
		for t.slots[at&mask] != 0 {
			at++
		}
		t.slots[at&mask] = uint32(offset) + 1
	}
}

// Package dict builds the dictionaries of column chunks. Ids count up in order of first appearance,
// so they depend on the values alone, and not on the table that found them.
//
// A hash table holds only ids, which keeps it small enough for the cache. Values go through it a block at a time:
//
//  1. Each value is compared with the entry in the slot that it hashes to. That loop has no branch on the data, so
//     the processor waits for many slots at once (find.go).
//  2. The few values that this misses are looked for in the following slots, or added.
package dict

import (
	"math/bits"
	"math/rand/v2"
)

// Random seeds keep any fixed input from colliding every time.
var seedA, seedB = rand.Uint64(), rand.Uint64() | 1

// golden is 2^64 divided by the golden ratio, a factor that spreads any pattern of bits.
const golden = 0x9e3779b97f4a7c15

func mix(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a^seedA, b^seedB)
	return (hi ^ lo) * golden >> 32
}

const (
	// taken marks a slot that holds an id. A free slot reads as id 0, with which any value may safely be compared.
	taken = 1 << 31
	// missed stands for the id of a value that the first step did not find.
	missed = 1 << 31
	// block is how many values take each step together. The frames in find_amd64.s are sized for it.
	block = 128
)

// listMisses returns the positions of the ids that are missed, in a buffer of the caller's.
func listMisses(buffer *[block]uint8, ids []uint32) []uint8 {
	var n uint
	for i, id := range ids {
		buffer[n%block] = uint8(i)
		n += uint(id / missed)
	}
	return buffer[:n]
}

const (
	minSlots       = 8
	sparseSlots    = 1 << 14 // up to this size a table has 32 slots for each entry, if it has seen enough lookups
	cachedSlots    = 1 << 18 // up to this size it has 4, and beyond it 2
	lookupsPerSlot = 2
)

// tableSize returns a power of two. A collision costs the second step, so a table is as sparse as the cache allows.
func tableSize(entries, lookups int) int {
	sparse := min(32*entries, lookups/lookupsPerSlot, sparseSlots-1)
	cached := min(4*entries, cachedSlots-1)
	return 1 << bits.Len(uint(max(sparse, cached, 2*entries, minSlots-1)))
}

// missedUnlessZero returns missed, or 0 if there is no difference. It has no branch.
func missedUnlessZero(difference uint64) uint32 { return uint32((difference|-difference)>>32) & missed }

// place puts an id into the first free slot from that of its hash.
func place(slots []uint32, at uint64, id int) {
	mask := uint64(len(slots) - 1)
	for slots[at&mask] != 0 {
		at++
	}
	slots[at&mask] = taken | uint32(id)
}

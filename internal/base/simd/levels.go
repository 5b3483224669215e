package simd

import (
	"encoding/binary"
	"math/bits"
)

// Parquet's definition and repetition levels are held one to a byte. Levels are below 128, and floors at most 128.

// CountAtLeast counts the levels that reach floor.
func CountAtLeast(levels []uint8, floor int) int {
	count, done := countAtLeastFast(levels, floor)
	return count + countAtLeastGo(levels[done:], floor)
}

// countAtLeastGo takes eight levels at once. Adding lift sets the top bit of those that reach the floor,
// and multiplying by eachByte sums the eight bytes into the highest.
func countAtLeastGo(levels []uint8, floor int) (count int) {
	const eachByte = 0x0101010101010101
	lift := uint64(128-floor) * eachByte
	for ; len(levels) >= 8; levels = levels[8:] {
		count += int((binary.LittleEndian.Uint64(levels) + lift) & topBits >> 7 * eachByte >> 56)
	}
	for _, level := range levels {
		count += (int(level) + 128 - floor) >> 7
	}
	return count
}

// ListLevels says which entries count for a field. An entry begins a slot of the field if its definition level reaches
// SlotDef and its repetition level is at most SlotRep. The other two say the same of the field's elements.
type ListLevels struct{ SlotDef, SlotRep, ElementDef, ElementRep uint8 }

// ListSlots writes the definition level of each slot of a field to slotDefs, and the number of elements before it to
// offsets. Each has room for a slot from every entry. It returns the numbers of slots and of elements.
func ListSlots(slotDefs []uint8, offsets []int32, defs, reps []uint8, f ListLevels) (slots, elements int) {
	n := len(defs)
	done, slots, elements := listSlotsFast(slotDefs[:n], offsets[:n], defs, reps[:n], f)
	more, elements := listSlotsGo(slotDefs[slots:], offsets[slots:], defs[done:], reps[done:], f, elements)
	return slots + more, elements
}

// listSlotsGo classifies 64 entries at a time, so that a long list costs little more than a short one.
func listSlotsGo(slotDefs []uint8, offsets []int32, defs, reps []uint8, f ListLevels, elements int) (slots, _ int) {
	var d, r [64]uint8
	for at := 0; at < len(defs); at += 64 {
		inside := ^uint64(0) >> (64 - copy(d[:], defs[at:]))
		copy(r[:], reps[at:])
		starts := atLeastGo(&d, f.SlotDef) &^ atLeastGo(&r, f.SlotRep+1) & inside
		members := atLeastGo(&d, f.ElementDef) &^ atLeastGo(&r, f.ElementRep+1) & inside
		for ; starts != 0; starts &= starts - 1 {
			i := bits.TrailingZeros64(starts) & 63
			slotDefs[slots] = d[i]
			offsets[slots] = int32(elements + bits.OnesCount64(members&(1<<i-1)))
			slots++
		}
		elements += bits.OnesCount64(members)
	}
	return slots, elements
}

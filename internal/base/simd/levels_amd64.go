//go:build !purego

package simd

// levelBlock is how many levels the assembly takes at a time.
const levelBlock = 64

//go:noescape
func countAboveAVX2(levels *uint8, blocks int, limit int8) int

//go:noescape
func listSlotsAVX2(slotDefs *uint8, offsets *int32, defs, reps *uint8, blocks int, limits *[4]int8) (slots, total int)

// countAtLeastFast counts in the whole blocks, and returns how many levels those hold.
func countAtLeastFast(levels []uint8, floor int) (count, done int) {
	blocks := len(levels) / levelBlock
	if !hasAVX2 || blocks == 0 {
		return 0, 0
	}
	return countAboveAVX2(&levels[0], blocks, int8(floor-1)), blocks * levelBlock
}

// listSlotsFast takes the whole blocks, and returns how many entries those hold.
func listSlotsFast(slotDefs []uint8, offsets []int32, defs, reps []uint8, f ListLevels) (done, slots, elements int) {
	blocks := len(defs) / levelBlock
	if !hasAVX2 || blocks == 0 {
		return 0, 0, 0
	}
	limits := [4]int8{int8(f.SlotDef - 1), int8(f.SlotRep), int8(f.ElementDef - 1), int8(f.ElementRep)}
	slots, elements = listSlotsAVX2(&slotDefs[0], &offsets[0], &defs[0], &reps[0], blocks, &limits)
	return blocks * levelBlock, slots, elements
}

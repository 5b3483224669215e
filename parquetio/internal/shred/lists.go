package shred

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/layout"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
)

// enterList gives each item of the current lists an entry of its own.
func (s *Shredder) enterList(step layout.Step, t arrow.ListLikeType) {
	starts := s.nextPos(s.N)
	lengths := pool.Resize(&s.lengths, s.N)
	switch t.ID() {
	case arrow.FIXED_SIZE_LIST:
		size := t.(*arrow.FixedSizeListType).Len()
		for i := range starts {
			starts[i], lengths[i] = s.At(i)*int(size), size
		}
	case arrow.LIST_VIEW:
		Gather(starts, Buffer[int32](s.Data, 1), s.Slots, 1)
		Gather(lengths, Buffer[int32](s.Data, 2), s.Slots, 1)
	case arrow.LARGE_LIST_VIEW:
		Gather(starts, Buffer[int64](s.Data, 1), s.Slots, 1)
		Gather(lengths, Buffer[int64](s.Data, 2), s.Slots, 1)
	case arrow.LARGE_LIST:
		spans(starts, lengths, Buffer[int64](s.Data, 1), s.Slots)
	default:
		spans(starts, lengths, Buffer[int32](s.Data, 1), s.Slots)
	}
	gaps := 0 // stays 0 if each list starts where the one before ends
	next := starts[0]
	for i, n := range lengths {
		gaps |= starts[i] ^ next
		next += int(n)
	}
	items := next - starts[0]
	s.expandEntries(step, lengths, items)

	slots := Slots{Base: starts[0], N: items}
	if gaps != 0 {
		slots = Slots{N: items, Pos: s.nextPos(items)}
		at := 0
		for i, start := range starts {
			for j := range int(lengths[i]) {
				slots.Pos[at+j] = start + j
			}
			at += int(lengths[i])
		}
	}
	s.enter(s.Data.Children()[0], slots)
}

// spans finds where the picked lists start, and their lengths.
func spans[O int32 | int64](starts []int, lengths []int32, offsets []O, slots Slots) {
	for i := range starts {
		slot := slots.At(i)
		starts[i], lengths[i] = int(offsets[slot]), int32(offsets[slot+1]-offsets[slot])
	}
}

// expandEntries replaces the entry of each list by one for each of its items. An empty list keeps one, lowered.
func (s *Shredder) expandEntries(step layout.Step, lengths []int32, items int) {
	oldDef, oldRep := s.Def, s.Rep[:len(s.Def)]
	extra := pool.Resize(&s.extraEntries, len(oldDef))
	clear(extra)
	empty := step.EmptyDef()
	raise := s.leaf.MaxDef - empty
	for i, entry := range s.findOwners() {
		filled := -lengths[i] >> 31 // -1 unless the list is empty
		extra[entry] = lengths[i] + filled
		oldDef[entry] = empty + raise&uint8(filled)
	}
	def := pool.Resize(&s.spareDef, len(oldDef)+items)
	rep := pool.Resize(&s.spareRep, len(oldDef)+items)
	fill(def, s.leaf.MaxDef)
	fill(rep, step.Rep)
	at := 0
	for entry, n := range extra {
		def[at], rep[at] = oldDef[entry], oldRep[entry]
		at += 1 + int(n)
	}
	s.Def, s.Rep = def[:at], rep[:at]
	s.spareDef, s.spareRep = oldDef, oldRep
	s.Entries = at
	s.ownersKnown = false
}

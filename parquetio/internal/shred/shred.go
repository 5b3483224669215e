// Package shred turns Arrow arrays of any layout into one leaf's levels, and the slots that hold its values.
//
// It works down the path an array at a time, not a row at a time. Every entry starts at the leaf's highest
// definition level. A null or an empty list lowers its entry, which then drops out of the slots still followed.
package shred

import (
	"encoding/binary"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/layout"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
)

// Values are a leaf's non-null values. Data has no run ends, and is a dictionary only of strings or binary values.
type Values struct {
	Data  arrow.ArrayData
	Type  arrow.DataType // of Data, or its storage if that is an extension
	Slots                // with Data's offset added
}

// Shredder holds the result of its latest call, in buffers that the next call reuses.
type Shredder struct {
	Values
	Def, Rep []byte // empty where the leaf has no such levels
	Entries  int

	leaf               *layout.Leaf
	spareDef, spareRep []byte
	pos, sparePos      []int
	owners             []int32 // the entry of each slot
	ownersKnown        bool
	lengths, widths    []int32
}

// Shred follows the path to leaf through rows lo to hi of a valid column.
func (s *Shredder) Shred(leaf *layout.Leaf, column arrow.ArrayData, lo, hi int) error {
	s.leaf, s.Entries, s.ownersKnown = leaf, hi-lo, false
	s.Def, s.Rep = s.Def[:0], s.Rep[:0]
	if leaf.MaxDef > 0 {
		fill(pool.Resize(&s.Def, s.Entries), leaf.MaxDef)
	}
	if leaf.MaxRep > 0 {
		clear(pool.Resize(&s.Rep, s.Entries))
	}
	s.enter(column, Slots{Base: lo, N: hi - lo})
	for _, step := range leaf.Steps {
		if err := s.resolve(step); err != nil || s.N == 0 {
			return err
		}
		switch t := s.Type.(type) {
		case *arrow.StructType:
			s.enter(s.Data.Children()[step.Child], s.Slots)
		case arrow.ListLikeType:
			s.enterList(step, t)
		}
	}
	return nil
}

func (s *Shredder) enter(data arrow.ArrayData, slots Slots) {
	slots.Base += data.Offset()
	s.Values = Values{Data: data, Type: arrowbuf.Storage(data.DataType()), Slots: slots}
}

// resolve drops the nulls of the current array, and looks through dictionaries and run ends.
func (s *Shredder) resolve(step layout.Step) error {
	for s.N > 0 {
		if err := s.dropNulls(step); err != nil {
			return err
		}
		switch s.Type.ID() {
		case arrow.DICTIONARY:
			values := s.Data.Dictionary()
			if isBytes(values) && arrowbuf.Validity(values) == nil {
				return nil
			}
			pos := s.nextPos(s.N)
			Indices(pos, s.Data, s.Slots)
			s.enter(values, Slots{N: s.N, Pos: pos})
		case arrow.RUN_END_ENCODED:
			pos, r := s.nextPos(s.N), runs{ends: s.Data.Children()[0]}
			for i := range pos {
				r.seek(s.At(i))
				pos[i] = r.index
			}
			s.enter(s.Data.Children()[1], Slots{N: s.N, Pos: pos})
		default:
			return nil
		}
	}
	return nil
}

// nextPos returns a buffer for n positions, other than the one in use.
func (s *Shredder) nextPos(n int) []int {
	s.pos, s.sparePos = s.sparePos, s.pos
	return pool.Resize(&s.pos, n+8)[:n]
}

func (s *Shredder) dropNulls(step layout.Step) error {
	bitmap, allNull := arrowbuf.Validity(s.Data), s.Type.ID() == arrow.NULL
	switch {
	case allNull:
		for _, entry := range s.findOwners() {
			s.Def[entry] = step.Def
		}
		s.N = 0
	case bitmap == nil:
	case s.Pos == nil && bitutil.CountSetBits(bitmap, s.Base, s.N) == s.N:
	case !step.Nullable:
		for i := range s.N {
			if bit(bitmap, s.At(i)) == 0 {
				return errs.New(errs.Constraint, "a null in a field that is declared non-nullable")
			}
		}
	case s.Pos == nil && s.N == s.Entries:
		s.dropFromRange(bitmap, step.Def)
	default:
		s.dropFromAny(bitmap, step.Def)
	}
	return nil
}

const ones = 0x0101010101010101

// Spread gives each of eight bits a byte of its own.
func Spread(bits byte) uint64 { return (uint64(bits)*ones&0x8040201008040201 + 0x7f*ones) >> 7 & ones }

// dropFromRange is the common case, in which entry i is slot i, and so goes 64 slots at a time.
func (s *Shredder) dropFromRange(bitmap []byte, null uint8) {
	pos, kept := s.nextPos(s.N), 0
	def := pool.Resize(&s.Def, s.N+8)
	nulls, raise := uint64(null)*ones, uint64(s.leaf.MaxDef-null)
	for i := 0; i < s.N; i += 64 {
		n := min(64, s.N-i)
		word := load(bitmap, s.Base+i, n)
		for j := 0; j < n; j += 8 {
			binary.LittleEndian.PutUint64(def[i+j:], nulls+Spread(byte(word>>(j&63)))*raise)
		}
		for ; word != 0; word &= word - 1 {
			pos[kept] = i + bits.TrailingZeros64(word)
			kept++
		}
	}
	s.Def = def[:s.N]
	s.Slots, s.ownersKnown = Slots{Base: s.Base, N: kept, Pos: pos[:kept]}, false
}

// load returns n bits of a bitmap, for n up to 64.
func load(bitmap []byte, from, n int) uint64 {
	var window [9]byte
	copy(window[:], bitmap[from>>3:])
	word := binary.LittleEndian.Uint64(window[:])>>(from&7) | uint64(window[8])<<(64-from&7)
	return word & (1<<n - 1)
}

// dropFromAny has no branch on the data, since nulls are seldom predictable.
func (s *Shredder) dropFromAny(bitmap []byte, null uint8) {
	owners, slots, def := s.findOwners(), s.Slots, s.Def
	pos, kept := s.nextPos(s.N), 0
	raise := s.leaf.MaxDef - null
	for i, entry := range owners {
		slot := slots.At(i)
		valid := bit(bitmap, slot)
		def[entry] = null + raise&-uint8(valid)
		pos[kept], owners[kept] = slot, entry
		kept += valid
	}
	s.Slots = Slots{N: kept, Pos: pos[:kept]}
}

// findOwners returns the entry of each slot that is still followed.
func (s *Shredder) findOwners() []int32 {
	if !s.ownersKnown {
		owners, n, full := pool.Resize(&s.owners, s.N+1), 0, s.leaf.MaxDef
		for entry, def := range s.Def {
			owners[n] = int32(entry)
			n += int((uint32(def^full) - 1) >> 31)
		}
		s.ownersKnown = true
	}
	return s.owners[:s.N]
}

// enterList gives each item of the current lists an entry of its own.
func (s *Shredder) enterList(step layout.Step, t arrow.ListLikeType) {
	starts, lengths := s.nextPos(s.N), pool.Resize(&s.lengths, s.N)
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
	gaps, next := 0, starts[0]
	for i, n := range lengths {
		gaps |= starts[i] ^ next
		next += int(n)
	}
	items := next - starts[0]
	s.widen(step, lengths, items)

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

func spans[O int32 | int64](starts []int, lengths []int32, offsets []O, slots Slots) {
	for i := range starts {
		slot := slots.At(i)
		starts[i], lengths[i] = int(offsets[slot]), int32(offsets[slot+1]-offsets[slot])
	}
}

// widen replaces the entry of each list by one for each of its items. An empty list keeps one, lowered.
func (s *Shredder) widen(step layout.Step, lengths []int32, items int) {
	oldDef, oldRep := s.Def, s.Rep[:len(s.Def)]
	extra := pool.Resize(&s.widths, len(oldDef))
	clear(extra)
	empty, raise := step.EmptyDef(), s.leaf.MaxDef-step.EmptyDef()
	for i, entry := range s.findOwners() {
		filled := -lengths[i] >> 31 // -1 unless the list is empty
		extra[entry] = lengths[i] + filled
		oldDef[entry] = empty + raise&uint8(filled)
	}
	def, rep := pool.Resize(&s.spareDef, len(oldDef)+items), pool.Resize(&s.spareRep, len(oldDef)+items)
	fill(def, s.leaf.MaxDef)
	fill(rep, step.Rep)
	at := 0
	for entry, n := range extra {
		def[at], rep[at] = oldDef[entry], oldRep[entry]
		at += 1 + int(n)
	}
	s.Def, s.Rep, s.spareDef, s.spareRep = def[:at], rep[:at], oldDef, oldRep
	s.Entries, s.ownersKnown = at, false
}

func fill(b []byte, v byte) {
	if len(b) > 0 {
		b[0] = v
	}
	for n := 1; n < len(b); n *= 2 {
		copy(b[n:], b[:n])
	}
}

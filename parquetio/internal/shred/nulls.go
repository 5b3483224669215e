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

// dropNulls lowers the entries of the null slots, and stops following those slots.
func (s *Shredder) dropNulls(step layout.Step) error {
	bitmap := arrowbuf.Validity(s.Data)
	allNull := s.Type.ID() == arrow.NULL
	switch {
	case allNull:
		for _, entry := range s.findOwners() {
			s.Def[entry] = step.Def
		}
		s.N = 0
	case bitmap == nil: // there are no nulls
	case s.Pos == nil && bitutil.CountSetBits(bitmap, s.Base, s.N) == s.N: // there are none in this range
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

// ones has a 1 in each byte.
const ones = 0x0101010101010101

// Spread gives each of eight bits a byte of its own.
func Spread(bits byte) uint64 { return (uint64(bits)*ones&0x8040201008040201 + 0x7f*ones) >> 7 & ones }

// dropFromRange is the common case, in which entry i is slot i, and so goes 64 slots at a time.
func (s *Shredder) dropFromRange(bitmap []byte, null uint8) {
	pos := s.nextPos(s.N)
	kept := 0
	def := pool.Resize(&s.Def, s.N+8)
	nulls := uint64(null) * ones
	raise := uint64(s.leaf.MaxDef - null) // from a null's level to a value's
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
	s.Slots = Slots{Base: s.Base, N: kept, Pos: pos[:kept]}
	s.ownersKnown = false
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
	owners := s.findOwners()
	picked := s.Pos
	pos := s.nextPos(s.N)
	if picked == nil {
		picked = pos
		for i := range picked {
			picked[i] = i
		}
	}
	valid := pool.Resize(&s.valid, s.N)
	for i, p := range picked[:len(valid)] {
		valid[i] = uint8(bit(bitmap, s.Base+p))
	}
	// Three short loops keep their variables in registers, which one long loop would not.
	def, raise := s.Def, s.leaf.MaxDef-null
	for i, entry := range owners[:len(valid)] {
		def[entry] = null + raise&-valid[i]
	}
	kept := keepValid(pos, picked, owners, valid)
	s.Slots = Slots{Base: s.Base, N: kept, Pos: pos[:kept]}
}

// keepValid copies the valid ones of picked to pos, and moves their owners up likewise. It returns their number.
func keepValid(pos, picked []int, owners []int32, valid []uint8) (kept int) {
	for i, isValid := range valid {
		pos[kept] = picked[i]
		owners[kept] = owners[i]
		kept += int(isValid)
	}
	return kept
}

// Package shred turns Arrow arrays of any layout into one leaf's levels, and the slots that hold its values.
//
// An entry is what a Parquet page counts: a value, a null or an empty list, with its two levels. A slot is a position
// in an Arrow array. A Shredder works down the path to the leaf an array at a time, not a row at a time:
//
//  1. Each row starts as one entry, at the leaf's highest definition level, and its slot is followed.
//  2. A null lowers the level of its entry, and its slot is no longer followed (nulls.go).
//  3. A list replaces its entry by one for each item, and the items' slots are followed (lists.go).
//     An empty list keeps its entry, at a lower level.
//
// The slots that are still followed at the leaf hold its values. arrays.go reads Arrow's layouts,
// and size.go measures rows, so that the writer can decide where pages end.
package shred

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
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

	leaf *layout.Leaf

	// A step reads one buffer of a pair while it writes the other.
	spareDef, spareRep []byte
	pos, sparePos      []int

	owners       []int32 // the entry of each slot
	ownersKnown  bool
	valid        []uint8 // for each slot, 1 unless it is null
	lengths      []int32 // of each list
	extraEntries []int32 // that each entry gains from its list
}

// Shred follows the path to leaf through rows lo to hi of a valid column.
func (s *Shredder) Shred(leaf *layout.Leaf, column arrow.ArrayData, lo, hi int) error {
	s.leaf = leaf
	s.Entries = hi - lo
	s.ownersKnown = false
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

// enter makes data the current array.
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
			pos := s.nextPos(s.N)
			r := runs{ends: s.Data.Children()[0]}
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

// findOwners returns the entry of each slot that is still followed.
func (s *Shredder) findOwners() []int32 {
	if !s.ownersKnown {
		owners := pool.Resize(&s.owners, s.N+1)
		n := 0
		full := s.leaf.MaxDef
		for entry, def := range s.Def {
			owners[n] = int32(entry)
			n += int((uint32(def^full) - 1) >> 31) // 1 if def is full, with no branch
		}
		s.ownersKnown = true
	}
	return s.owners[:s.N]
}

func fill(b []byte, v byte) {
	if len(b) > 0 {
		b[0] = v
	}
	for n := 1; n < len(b); n *= 2 {
		copy(b[n:], b[:n])
	}
}

package kernel

import (
	"math/bits"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Set holds the constants of an IN list. Many goroutines may use it at once.
type Set struct {
	values  *column.Vector // without nulls
	hasNull bool
	hashes  []uint64
	slots   []int32 // a row of values plus one, by open addressing; nil for a short list
}

// shortList is the length up to which comparing with each value beats hashing.
const shortList = 4

// NewSet returns the set of a vector's rows.
func NewSet(values *column.Vector) *Set {
	s := &Set{values: values.Take(values.Valid.Rows(values.Len)).Plain(), hasNull: values.NullCount() > 0}
	n := s.values.Len
	if n <= shortList {
		return s
	}
	s.hashes, s.slots = make([]uint64, n), make([]int32, 1<<bits.Len(uint(4*n)))
	Hash(s.values, s.hashes, false)
	order := Comparer(s.values, s.values)
	for i, h := range s.hashes {
		if at, found := s.find(h, i, order); !found {
			s.slots[at] = int32(i + 1)
		}
	}
	return s
}

func (s *Set) find(hash uint64, row int, order func(i, j int) int) (slot int, found bool) {
	mask := len(s.slots) - 1
	for slot = int(hash) & mask; s.slots[slot] != 0; slot = (slot + 1) & mask {
		if j := int(s.slots[slot] - 1); s.hashes[j] == hash && order(row, j) == 0 {
			return slot, true
		}
	}
	return slot, false
}

// Contains is SQL's IN: null for a null, and for a miss when the list has a null.
func (s *Set) Contains(v *column.Vector) *column.Vector {
	found, valid := s.members(v), v.Valid
	if s.hasNull {
		valid = column.And(valid, found, v.Len)
	}
	return column.NewBool(found, v.Len, valid)
}

func (s *Set) members(v *column.Vector) column.Bitmap {
	if found, ok := perDistinct(v, s.members); ok {
		return found
	}
	found := column.NewBitmap(v.Len)
	if s.slots == nil {
		for j := range s.values.Len {
			found = column.Or(found, compareBits(false, v, s.values.Repeat(j, v.Len)), v.Len)
		}
		return found
	}
	hashes, order := mem.Raw[uint64](v.Len), Comparer(v, s.values)
	Hash(v, hashes, false)
	for i, h := range hashes {
		_, ok := s.find(h, i, order)
		found.Put(i, ok)
	}
	return found
}

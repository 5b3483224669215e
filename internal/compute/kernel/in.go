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

	// A list longer than shortList has a hash table with linear probing.
	hashes []uint64 // for each row of values
	slots  []int32  // a row of values plus one, or 0 for an empty slot
}

// shortList is the length up to which comparing with each value beats hashing.
const shortList = 4

// slotsPerValue keeps the table mostly empty, so that a search for an absent value ends soon.
const slotsPerValue = 4

// NewSet returns the set of a vector's rows.
func NewSet(values *column.Vector) *Set { return NewSetPolling(values, func() {}) }

// SetRowBytes is about what a Set takes for each row: its hash and its slots.
const SetRowBytes = 8 + 2*slotsPerValue*4

// NewSetPolling is NewSet for many rows. It calls poll often, which may panic to give up.
func NewSetPolling(values *column.Vector, poll func()) *Set {
	notNull := values
	if values.Valid != nil {
		notNull = values.Take(values.Valid.Rows(values.Len))
	}
	s := &Set{values: notNull.Plain(), hasNull: values.NullCount() > 0}
	n := s.values.Len
	if n <= shortList {
		return s
	}
	s.hashes = mem.Raw[uint64](n)
	s.slots = emptySlots[int32](1<<bits.Len(uint(slotsPerValue*n)), poll)
	order := Comparer(s.values, s.values)
	for i := range n {
		if i%pollRows == 0 {
			poll()
			end := min(i+pollRows, n)
			Hash(s.values.Slice(i, end), s.hashes[i:end], false)
		}
		if at, found := s.find(s.hashes[i], i, order); !found {
			s.slots[at] = int32(i + 1)
		}
	}
	return s
}

// find returns the slot that holds a row's value, or the empty one where it belongs. order compares that row
// with a row of s.values.
func (s *Set) find(hash uint64, row int, order func(i, j int) int) (slot int, found bool) {
	mask := len(s.slots) - 1
	for slot = int(hash) & mask; s.slots[slot] != 0; slot = (slot + 1) & mask {
		j := int(s.slots[slot] - 1)
		if s.hashes[j] == hash && order(row, j) == 0 {
			return slot, true
		}
	}
	return slot, false
}

// Contains is SQL's IN: null for a null, and for a miss when the list has a null.
func (s *Set) Contains(v *column.Vector) *column.Vector {
	found := s.members(v)
	valid := v.Valid
	if s.hasNull {
		valid = column.And(valid, found, v.Len)
	}
	return column.NewBool(found, v.Len, valid)
}

// members marks the rows whose value is in the set. The bits of null rows are arbitrary.
func (s *Set) members(v *column.Vector) column.Bitmap {
	if found, ok := testDictionary(v, s.members); ok {
		return found
	}
	found := column.NewBitmap(v.Len)
	if s.slots == nil {
		for j := range s.values.Len {
			equal := compareBits(false, v, s.values.Repeat(j, v.Len), nil)
			found = column.Or(found, equal, v.Len)
		}
		return found
	}
	order := Comparer(v, s.values)
	hashes := mem.Raw[uint64](v.Len)
	Hash(v, hashes, false)
	for i, h := range hashes {
		_, ok := s.find(h, i, order)
		found.Put(i, ok)
	}
	return found
}

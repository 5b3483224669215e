package kernel

import (
	"math/bits"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// SparseSet is a Bloom filter of integers, with two bits of one word for each. A few strangers pass for members.
type SparseSet struct {
	intRange
	words []uint64
	shift int
}

// NewSparseSet is NewDenseSet for integers in any range.
func NewSparseSet(v *column.Vector, poll func()) *SparseSet {
	r, ok := rangeOfInts(v, poll)
	if !ok {
		return nil
	}
	s := &SparseSet{intRange: r, words: make([]uint64, 1<<bits.Len(uint(max(v.Len/4, 255))))}
	s.shift = slotShift(len(s.words))
	eachPresent(v, poll, func(values []int64) {
		for _, x := range values {
			at, mask := s.place(x)
			s.words[at] |= mask
		}
	})
	return s
}

func (s *SparseSet) place(x int64) (at, mask uint64) {
	h := uint64(x^x>>32) * fibonacci
	return h >> (s.shift & 63), 1<<(h>>20&63) | 1<<(h>>26&63)
}

// Keep returns those of the rows whose value may be a member. It reuses rows, and nil stands for all.
func (s *SparseSet) Keep(v *column.Vector, rows []int32) []int32 {
	if rows = keepValid(v, rows); rows == nil {
		rows = column.Sequence(0, v.Len)
	}
	values, n := asInt64s(v, new([]int64)), 0
	for _, r := range rows {
		at, mask := s.place(values[r])
		rows[n] = r
		n += int(column.Bit(s.words[at]&mask == mask))
	}
	return rows[:n]
}

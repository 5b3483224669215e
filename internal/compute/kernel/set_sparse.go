package kernel

import (
	"math/bits"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// SparseSet is a Bloom filter of integers: it passes every member, and a few other values too. Each member sets two
// bits in one word, so a test reads memory once.
type SparseSet struct {
	intRange
	words []uint64
	shift int // turns a hash into an index of words
}

// The filter's size is the next power of two above what these ask for.
const (
	sparseValuesPerWord = 4
	minSparseWords      = 256
)

// NewSparseSet returns a filter of v's values, leaving out nulls. It returns nil if they are not integers of up to
// 64 bits, or if there are none. Unlike a DenseSet, it takes values that lie any distance apart.
func NewSparseSet(v *column.Vector, poll func()) *SparseSet {
	r, ok := rangeOfInts(v, poll)
	if !ok {
		return nil
	}
	wanted := max(v.Len/sparseValuesPerWord, minSparseWords-1)
	s := &SparseSet{intRange: r, words: make([]uint64, 1<<bits.Len(uint(wanted)))}
	s.shift = slotShift(len(s.words))
	eachNotNull(v, poll, func(values []int64) {
		for _, x := range values {
			at, mask := s.locate(x)
			s.words[at] |= mask
		}
	})
	return s
}

// locate returns a value's word, which the top bits of its hash choose, and its two bits, which two groups of six
// lower bits choose.
func (s *SparseSet) locate(x int64) (at, mask uint64) {
	h := uint64(x^x>>32) * goldenRatio
	return h >> (s.shift & 63), 1<<(h>>20&63) | 1<<(h>>26&63)
}

// Keep returns those of the rows whose value may be a member. It overwrites rows. Passing nil means all rows.
func (s *SparseSet) Keep(v *column.Vector, rows []int32) []int32 {
	rows = keepValid(v, rows)
	if rows == nil {
		rows = column.Sequence(0, v.Len)
	}
	values := asInt64s(v, new([]int64))
	n := 0
	for _, r := range rows {
		at, mask := s.locate(values[r])
		rows[n] = r
		n += int(column.Bit(s.words[at]&mask == mask))
	}
	return rows[:n]
}

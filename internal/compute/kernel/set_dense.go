package kernel

import (
	"math"
	"math/bits"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// intRange is the least and the greatest of some integers.
type intRange struct {
	typ      *column.Type
	min, max int64
}

// rangeOfInts returns the range of v's values. It returns false if v has only nulls, or if its type is not an
// integer type that int64 can hold.
func rangeOfInts(v *column.Vector, poll func()) (intRange, bool) {
	r := intRange{typ: v.Type, min: math.MaxInt64, max: math.MinInt64}
	kind := v.Type.Physical()
	fitsInt64 := column.Int8 <= kind && kind <= column.Uint32 && kind != column.Int128
	if fitsInt64 {
		eachNotNull(v, poll, func(values []int64) {
			lo, hi := int64Range(values)
			r.min, r.max = min(r.min, lo), max(r.max, hi)
		})
	}
	return r, r.min <= r.max
}

// Ends returns the least and the greatest member, as a vector of two rows.
func (r intRange) Ends() *column.Vector { return fromInt64s(r.typ, []int64{r.min, r.max}, nil) }

// DenseSet is a fixed set of integers in a narrow range, as a bitmap. A member's rank, which is the count of
// smaller members, serves as its id. That makes the set a perfect hash table that is small enough to stay in cache.
type DenseSet struct {
	intRange
	words []uint64 // bit d stands for min+d; an extra word of zeros at the end answers for values out of range
	ranks []int32  // how many members lie before each word
	n     int
}

// A DenseSet may always take denseBitsPerValue, which is still less than a hash table would. It may take up to
// cheapBitsPerValue while the whole bitmap stays within cheapBits, because a megabyte is cheap.
const (
	denseBitsPerValue = 128
	cheapBitsPerValue = 1 << 18
	cheapBits         = 1 << 23
)

// NewDenseSet returns the set of v's values, leaving out nulls. It returns nil if they are not integers of
// up to 64 bits, if there are none, or if they lie too far apart.
func NewDenseSet(v *column.Vector, poll func()) *DenseSet {
	r, ok := rangeOfInts(v, poll)
	span := uint64(r.max - r.min)
	n := uint64(v.Len)
	maxSpan := max(denseBitsPerValue*n, min(cheapBits, cheapBitsPerValue*n))
	if !ok || span > maxSpan {
		return nil
	}
	s := &DenseSet{intRange: r}
	s.words = emptySlots[uint64](int(span/64+2), poll)
	eachNotNull(v, poll, func(values []int64) {
		for _, x := range values {
			d := uint64(x - s.min)
			s.words[d/64] |= 1 << (d % 64)
		}
	})
	s.ranks = mem.Raw[int32](len(s.words))
	for i, w := range s.words {
		s.ranks[i] = int32(s.n)
		s.n += bits.OnesCount64(w)
	}
	return s
}

// eachNotNull passes the integers of v that are not null to f, a batch at a time.
func eachNotNull(v *column.Vector, poll func(), f func([]int64)) {
	var scratch []int64
	for lo := 0; lo < v.Len; lo += column.BatchRows {
		poll()
		batch := v.Slice(lo, min(lo+column.BatchRows, v.Len))
		if batch.NullCount() > 0 {
			batch = batch.Take(batch.Valid.Rows(batch.Len))
		}
		if batch.Len > 0 {
			f(asInt64s(batch, &scratch))
		}
	}
}

// Len returns the number of members.
func (s *DenseSet) Len() int { return s.n }

// Find writes each value's rank among the members to ids, or -1 for a null or a value that is no member.
func (s *DenseSet) Find(v *column.Vector, ids []int32) {
	if v.Type.Physical() == column.Int32 {
		denseRanks(s, column.Values[int32](v), ids)
	} else {
		denseRanks(s, asInt64s(v, new([]int64)), ids)
	}
	if v.NullCount() > 0 {
		for _, i := range v.Valid.Not(v.Len).Rows(v.Len) {
			ids[i] = -1
		}
	}
}

// denseRanks is the loop of Find.
func denseRanks[T int32 | int64](s *DenseSet, values []T, ids []int32) {
	words := s.words
	ranks := s.ranks[:len(words)]
	base := s.min
	last := uint64(len(words) - 1)
	ids = ids[:len(values)]
	for i, x := range values {
		d := uint64(int64(x) - base)
		at := min(d/64, last)
		// The shift drops the bits of greater values, and leaves this value's own bit at the top.
		upTo := words[at] << (63 - d%64)
		membersUpTo := ranks[at] + int32(bits.OnesCount64(upTo))
		isMember := int32(int64(upTo) >> 63) // all ones, or 0
		ids[i] = membersUpTo&isMember - 1
	}
}

// Keep returns those of the rows whose value is a member. It overwrites rows. Passing nil means all rows.
func (s *DenseSet) Keep(v *column.Vector, rows []int32) []int32 {
	// Nulls are dropped last, when few rows are left. Whatever their slots hold is safe to look up.
	if v.Type.Physical() == column.Int32 {
		return keepValid(v, denseMembers(s, column.Values[int32](v), rows))
	}
	return keepValid(v, denseMembers(s, asInt64s(v, new([]int64)), rows))
}

// keepValid drops the rows that are null. As an argument or a result, nil means all rows.
func keepValid(v *column.Vector, rows []int32) []int32 {
	switch {
	case v.NullCount() == 0:
		return rows
	case rows == nil:
		return v.Valid.Rows(v.Len)
	}
	n := 0
	for _, r := range rows {
		rows[n] = r
		n += int(column.Bit(v.Valid.Get(int(r))))
	}
	return rows[:n]
}

// denseMembers is the loop of Keep. It writes every row, and advances past it only if it is a member.
func denseMembers[T int32 | int64](s *DenseSet, values []T, rows []int32) []int32 {
	words := s.words
	base := s.min
	last := uint64(len(words) - 1)
	n := 0
	if rows == nil {
		rows = mem.Raw[int32](len(values))
		for i, x := range values {
			d := uint64(int64(x) - base)
			rows[n] = int32(i)
			n += int(words[min(d/64, last)] >> (d % 64) & 1)
		}
		return rows[:n]
	}
	for _, r := range rows {
		d := uint64(int64(values[r]) - base)
		rows[n] = r
		n += int(words[min(d/64, last)] >> (d % 64) & 1)
	}
	return rows[:n]
}

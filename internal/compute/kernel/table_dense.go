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

// rangeOfInts returns false unless v holds signed or short integers, and not just nulls.
func rangeOfInts(v *column.Vector, poll func()) (intRange, bool) {
	r := intRange{typ: v.Type, min: math.MaxInt64, max: math.MinInt64}
	if kind := v.Type.Physical(); column.Int8 <= kind && kind <= column.Uint32 && kind != column.Int128 {
		eachPresent(v, poll, func(values []int64) {
			lo, hi := laneRange(values)
			r.min, r.max = min(r.min, lo), max(r.max, hi)
		})
	}
	return r, r.min <= r.max
}

// Ends returns the least and the greatest member, as a vector of two rows.
func (r intRange) Ends() *column.Vector { return fromInt64s(r.typ, []int64{r.min, r.max}, nil) }

// DenseSet is a fixed set of integers in a narrow range, as a bitmap. A member's rank numbers it, which
// makes the set a perfect hash table that is small enough to stay in cache.
type DenseSet struct {
	intRange
	words []uint64 // with a clear word at the end, where values out of range land
	ranks []int32  // the members before each word
	n     int
}

// NewDenseSet returns the set of v's values, leaving out nulls. It returns nil if they are not integers of
// up to 64 bits, if there are none, or if they lie too far apart.
func NewDenseSet(v *column.Vector, poll func()) *DenseSet {
	r, ok := rangeOfInts(v, poll)
	// Two words of bitmap for each value are still less than a hash table takes, and a megabyte is cheap.
	span := uint64(r.max - r.min)
	if !ok || span > max(128*uint64(v.Len), min(1<<23, 1<<18*uint64(v.Len))) {
		return nil
	}
	s := &DenseSet{intRange: r}
	s.words = emptySlots[uint64](int(span/64+2), poll)
	eachPresent(v, poll, func(values []int64) {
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

// eachPresent passes the integers of v that are not null to f, a run at a time.
func eachPresent(v *column.Vector, poll func(), f func([]int64)) {
	var scratch []int64
	for lo := 0; lo < v.Len; lo += column.BatchRows {
		poll()
		run := v.Slice(lo, min(lo+column.BatchRows, v.Len))
		if run.NullCount() > 0 {
			run = run.Take(run.Valid.Rows(run.Len))
		}
		if run.Len > 0 {
			f(asInt64s(run, &scratch))
		}
	}
}

// Len returns the number of members.
func (s *DenseSet) Len() int { return s.n }

// Find writes each value's rank among the members to ids, or -1 for a null or a stranger.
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

func denseRanks[T int32 | int64](s *DenseSet, values []T, ids []int32) {
	words, ranks, base := s.words, s.ranks[:len(s.words)], s.min
	last := uint64(len(words) - 1)
	ids = ids[:len(values)]
	for i, x := range values {
		d := uint64(int64(x) - base)
		at := min(d/64, last)
		upTo := words[at] << (63 - d%64)
		ids[i] = (ranks[at]+int32(bits.OnesCount64(upTo)))&int32(int64(upTo)>>63) - 1
	}
}

// Keep returns those of the rows whose value is a member. It reuses rows, and nil stands for all.
func (s *DenseSet) Keep(v *column.Vector, rows []int32) []int32 {
	rows = keepValid(v, rows)
	if v.Type.Physical() == column.Int32 {
		return denseMembers(s, column.Values[int32](v), rows)
	}
	return denseMembers(s, asInt64s(v, new([]int64)), rows)
}

// keepValid drops the rows that are null. nil stands for all.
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

func denseMembers[T int32 | int64](s *DenseSet, values []T, rows []int32) []int32 {
	words, base, n := s.words, s.min, 0
	last := uint64(len(words) - 1)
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

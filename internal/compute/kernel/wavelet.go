package kernel

import (
	"math/bits"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// Wavelet is a wavelet matrix over numbers that are not negative. For any range of positions it finds the nth
// smallest number, or counts the numbers below a limit, in one step for each bit.
//
// It has a level for each bit, from the highest. A level records that bit of every number, and then reorders the
// numbers for the next level: first those whose bit is 0, then those whose bit is 1, each in their old order. So the
// zeros of a range are again a range on the next level, and so are its ones. A query follows one of the two down.
type Wavelet struct {
	levels []waveletLevel
}

// waveletLevel holds one bit of each number.
type waveletLevel struct {
	words []waveletWord
	zeros int32 // how many bits are 0, which is where the ones start on the next level
}

const waveletWordBits = 32

type waveletWord struct {
	bits   uint32
	before int32 // how many bits are 1 in earlier words
}

// onesBefore counts the ones at positions below i.
func (l *waveletLevel) onesBefore(i int32) int32 {
	w := l.words[i/waveletWordBits]
	earlier := uint32(1)<<(i&(waveletWordBits-1)) - 1
	return w.before + int32(bits.OnesCount32(w.bits&earlier))
}

// NewWavelet returns the matrix of the values, which it uses as scratch space.
func NewWavelet(values []int32, poll func()) *Wavelet {
	w := &Wavelet{}
	if len(values) == 0 {
		return w
	}
	withOne := mem.Raw[int32](len(values))
	for bit := bits.Len32(uint32(slices.Max(values))) - 1; bit >= 0; bit-- {
		poll()
		words := make([]waveletWord, len(values)/waveletWordBits+1)
		var zeros, ones int32
		for i, x := range values {
			b := x >> bit & 1
			words[i/waveletWordBits].bits |= uint32(b) << (i & (waveletWordBits - 1))
			// The value is written to both lists, and only the right one grows. That needs no branch.
			values[zeros] = x
			withOne[ones] = x
			zeros += 1 - b
			ones += b
		}
		copy(values[zeros:], withOne[:ones])
		for i := 1; i < len(words); i++ {
			words[i].before = words[i-1].before + int32(bits.OnesCount32(words[i-1].bits))
		}
		w.levels = append(w.levels, waveletLevel{words: words, zeros: zeros})
	}
	return w
}

// Nth returns the value that would be at index n if those from lo up to hi were sorted.
func (w *Wavelet) Nth(lo, hi, n int32) (value int32) {
	for i := range w.levels {
		l := &w.levels[i]
		onesLo, onesHi := l.onesBefore(lo), l.onesBefore(hi)
		zeros := hi - lo - (onesHi - onesLo)
		if n < zeros {
			lo, hi = lo-onesLo, hi-onesHi
			value <<= 1
		} else {
			lo, hi = l.zeros+onesLo, l.zeros+onesHi
			value = value<<1 | 1
			n -= zeros
		}
	}
	return value
}

// NthAmong is Nth for the values of several ranges together, each from los[i] up to his[i]. It overwrites both lists.
func (w *Wavelet) NthAmong(los, his []int32, n int32) (value int32) {
	for i := range w.levels {
		l := &w.levels[i]
		var zeros int32
		for k, lo := range los {
			zeros += his[k] - lo - (l.onesBefore(his[k]) - l.onesBefore(lo))
		}
		value <<= 1
		if n < zeros {
			for k := range los {
				los[k] -= l.onesBefore(los[k])
				his[k] -= l.onesBefore(his[k])
			}
			continue
		}
		for k := range los {
			los[k] = l.zeros + l.onesBefore(los[k])
			his[k] = l.zeros + l.onesBefore(his[k])
		}
		value |= 1
		n -= zeros
	}
	return value
}

// CountBelow counts the values from lo up to hi that are less than limit.
func (w *Wavelet) CountBelow(lo, hi, limit int32) (count int32) {
	if limit>>len(w.levels) != 0 {
		return hi - lo
	}
	for i := range w.levels {
		l := &w.levels[i]
		onesLo, onesHi := l.onesBefore(lo), l.onesBefore(hi)
		limitBit := limit >> (len(w.levels) - 1 - i) & 1
		if limitBit == 0 {
			lo, hi = lo-onesLo, hi-onesHi
		} else {
			// The values with a zero here agree with the limit in all higher bits, so they are below it.
			count += hi - lo - (onesHi - onesLo)
			lo, hi = l.zeros+onesLo, l.zeros+onesHi
		}
	}
	return count
}

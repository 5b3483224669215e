package kernel

import (
	"math/bits"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// Wavelet is a wavelet matrix over numbers that are not negative. It answers questions about the order
// within any range of them, in one step for each bit.
type Wavelet struct {
	levels []waveletLevel // from the highest bit
}

// waveletLevel holds one bit of each number. The next level has the numbers with a clear bit first.
type waveletLevel struct {
	words []waveletWord
	zeros int32
}

type waveletWord struct {
	bits   uint32
	before int32 // set bits in earlier words
}

func (l *waveletLevel) onesBefore(i int32) int32 {
	w := l.words[i/32]
	return w.before + int32(bits.OnesCount32(w.bits&(1<<(i&31)-1)))
}

// NewWavelet returns the matrix of the values, which it uses as scratch space.
func NewWavelet(values []int32, poll func()) *Wavelet {
	w, ones := &Wavelet{}, mem.Raw[int32](len(values))
	if len(values) == 0 {
		return w
	}
	for bit := bits.Len32(uint32(slices.Max(values))) - 1; bit >= 0; bit-- {
		poll()
		words := make([]waveletWord, len(values)/32+1)
		var zeros, set int32
		for i, x := range values {
			b := x >> bit & 1
			words[i/32].bits |= uint32(b) << (i & 31)
			values[zeros], ones[set] = x, x
			zeros, set = zeros+1-b, set+b
		}
		copy(values[zeros:], ones[:set])
		for i := 1; i < len(words); i++ {
			words[i].before = words[i-1].before + int32(bits.OnesCount32(words[i-1].bits))
		}
		w.levels = append(w.levels, waveletLevel{words, zeros})
	}
	return w
}

// Nth returns the value with n smaller ones, among those from lo up to hi.
func (w *Wavelet) Nth(lo, hi, n int32) (value int32) {
	for i := range w.levels {
		l := &w.levels[i]
		a, b := l.onesBefore(lo), l.onesBefore(hi)
		if zeros := hi - lo - (b - a); n < zeros {
			lo, hi, value = lo-a, hi-b, value<<1
		} else {
			lo, hi, value, n = l.zeros+a, l.zeros+b, value<<1|1, n-zeros
		}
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
		a, b := l.onesBefore(lo), l.onesBefore(hi)
		if limit>>(len(w.levels)-1-i)&1 == 0 {
			lo, hi = lo-a, hi-b
		} else {
			lo, hi, count = l.zeros+a, l.zeros+b, count+hi-lo-(b-a)
		}
	}
	return count
}

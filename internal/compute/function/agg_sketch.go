package function

import (
	"math"
	"math/bits"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

const (
	sketchBits      = 12 // the leading bits of a hash, which choose its register
	sketchRegisters = 1 << sketchBits
	sketchExact     = sketchRegisters / 8 // the number of 8-byte hashes that are as large as the registers
	sketchHashCost  = 12                  // the bytes charged for a hash, with its slice's spare capacity
)

// sketch holds distinct hashes, in order, until they take as much memory as the registers of a HyperLogLog.
type sketch struct {
	hashes    []uint64
	registers []uint8
}

func (s *sketch) add(heap *int64, hash uint64) {
	if s.registers != nil {
		register := &s.registers[hash>>(64-sketchBits)]
		rank := uint8(bits.LeadingZeros64(hash<<sketchBits|1)) + 1
		*register = max(*register, rank)
		return
	}
	at, known := slices.BinarySearch(s.hashes, hash)
	if known {
		return
	}
	s.hashes = slices.Insert(s.hashes, at, hash)
	*heap += sketchHashCost
	if len(s.hashes) > sketchExact {
		s.densify(heap)
	}
}

// densify replaces the hashes by registers.
func (s *sketch) densify(heap *int64) {
	hashes := s.hashes
	*s = sketch{registers: make([]uint8, sketchRegisters)}
	*heap += sketchRegisters - sketchHashCost*int64(len(hashes))
	for _, hash := range hashes {
		s.add(heap, hash)
	}
}

func (s *sketch) estimate() (int64, bool) {
	if s.registers == nil {
		return int64(len(s.hashes)), true
	}
	const m = sketchRegisters
	var sum, empty float64
	for _, r := range s.registers {
		sum += math.Ldexp(1, -int(r))
		if r == 0 {
			empty++
		}
	}
	const biasCorrection = 0.7213 / (1 + 1.079/m) // HyperLogLog's constant alpha
	estimate := biasCorrection * m * m / sum
	// For few values, the share of empty registers gives the better estimate.
	if estimate < 3*m && empty > 0 {
		estimate = m * math.Log(m/empty)
	}
	return int64(math.Round(estimate)), true
}

// mixBits spreads a hash that was made for a hash table evenly over all of its bits. It is SplitMix64's finaliser.
func mixBits(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func bindSketch(*call) reducer[sketch] {
	return reducer[sketch]{
		update: func(a *accumulator[sketch], groups []int32, args []*vector) {
			hashes := make([]uint64, len(groups))
			kernel.Hash(args[0], hashes, false)
			for i, g := range groups {
				a.states[g].add(&a.heap, mixBits(hashes[i]))
			}
		},
		merge: func(a *accumulator[sketch], into, from *sketch) {
			for _, hash := range from.hashes {
				into.add(&a.heap, hash)
			}
			if from.registers != nil && into.registers == nil {
				into.densify(&a.heap)
			}
			for i, r := range from.registers {
				into.registers[i] = max(into.registers[i], r)
			}
		},
		result: results(tInt64, (*sketch).estimate),
	}
}

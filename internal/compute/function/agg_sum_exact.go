package function

import (
	"math/big"
	"math/bits"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// exactSum is a 192-bit sum, so that no order of rows overflows it on the way to a result that fits.
type exactSum struct {
	lo    uint64
	hi    uint64
	top   int64
	count int64
}

// add adds the sum of count rows, whose low 128 bits are x and whose high 64 are top.
func (s *exactSum) add(x hugeint, top, count int64) {
	var carry uint64
	s.lo, carry = bits.Add64(s.lo, x.Lo, 0)
	s.hi, carry = bits.Add64(s.hi, uint64(x.Hi), carry)
	s.top += top + int64(carry)
	s.count += count
}

// value returns the sum, and whether it fits 128 bits.
func (s *exactSum) value() (hugeint, bool) {
	return hugeint{Hi: int64(s.hi), Lo: s.lo}, s.top == int64(s.hi)>>63
}

// sumGroups adds each value to the state of its group.
func sumGroups[T int32 | int64](states []exactSum, groups []int32, values []T) {
	for len(states) <= fewGroups && len(groups) >= minLanedRows {
		n := min(len(groups), sumLanes*laneRows) &^ (sumLanes - 1)
		if !sumFewGroups(states, groups[:n], values[:n]) {
			break
		}
		groups = groups[n:]
		values = values[n:]
	}
	for i, x := range values[:len(groups)] {
		s := &states[groups[i]]
		lo, carry := bits.Add64(s.lo, uint64(x), 0)
		s.lo = lo
		s.count++
		// The upper words change only when the carry and the sign do not cancel.
		if upper := int64(carry) + int64(x)>>63; upper != 0 {
			s.add(hugeint{Hi: upper}, upper>>63, 0)
		}
	}
}

// With few groups, rows wait on each other's stores. So each of four lanes has its own partial sums, and one
// word holds both a sum and, in its low bits, a count.
const (
	fewGroups    = 64
	sumLanes     = 4
	laneRowBits  = 10
	laneRows     = 1 << laneRowBits     // the most rows that a lane takes in one pass
	minLanedRows = sumLanes * fewGroups // one for each partial sum that a pass has to clear and gather
	countBits    = laneRowBits + 1
	valueBits    = 63 - countBits - laneRowBits // what a value may take, so that a lane's sum fits its word
)

// sumFewGroups adds nothing, and returns false, if a value needs more than valueBits.
func sumFewGroups[T int32 | int64](states []exactSum, groups []int32, values []T) bool {
	const bias, mask = 1 << (valueBits - 1), fewGroups - 1
	var (
		lanes [sumLanes][fewGroups]int64
		seen  int64
	)
	for i := 0; i+sumLanes <= len(groups); i += sumLanes {
		g := (*[sumLanes]int32)(groups[i:])
		x := (*[sumLanes]T)(values[i:])
		a := int64(x[0])
		b := int64(x[1])
		c := int64(x[2])
		d := int64(x[3])
		lanes[0][g[0]&mask] += a<<countBits + 1
		lanes[1][g[1]&mask] += b<<countBits + 1
		lanes[2][g[2]&mask] += c<<countBits + 1
		lanes[3][g[3]&mask] += d<<countBits + 1
		seen |= (a + bias) | (b + bias) | (c + bias) | (d + bias)
	}
	if seen>>valueBits != 0 {
		return false
	}
	for g := range states {
		var sum, count int64
		for lane := range lanes {
			sum += lanes[lane][g] >> countBits
			count += lanes[lane][g] & (1<<countBits - 1)
		}
		states[g].add(int128.From(sum), sum>>63, count)
	}
	return true
}

// sumAll adds the two halves of each value apart, so that the loop has no carry.
func sumAll[T int32 | int64](s *exactSum, values []T) {
	var low, high int64
	for _, x := range values {
		low += int64(uint32(x))
		high += int64(x) >> 32
	}
	x := chrono.AddProduct(int128.From(low), high, 1<<32)
	s.add(x, x.Hi>>63, int64(len(values)))
}

// exactSums is the reducer that sums the stored integers of its argument.
func exactSums(result func([]exactSum) *vector) reducer[exactSum] {
	isWide := func(v *vector) bool {
		return v.Type.Kind == column.Uint64 || v.Type.Physical() == column.Int128 && v.Layout != column.Narrow
	}
	return reducer[exactSum]{
		update: func(a *accumulator[exactSum], groups []int32, args []*vector) {
			v := args[0]
			switch {
			case isWide(v):
				for i, x := range wideValues(v) {
					a.states[groups[i]].add(x, x.Hi>>63, 1)
				}
			case v.Type.Kind == column.Int32:
				sumGroups(a.states, groups, column.Values[int32](v))
			default:
				values, _ := narrowValues(v)
				sumGroups(a.states, groups, values)
			}
		},
		updateAll: func(_ *accumulator[exactSum], state *exactSum, args []*vector) {
			v := args[0]
			switch {
			case isWide(v):
				for _, x := range wideValues(v) {
					state.add(x, x.Hi>>63, 1)
				}
			case v.Type.Kind == column.Int32:
				sumAll(state, column.Values[int32](v))
			default:
				values, _ := narrowValues(v)
				sumAll(state, values)
			}
		},
		merge: func(_ *accumulator[exactSum], into, from *exactSum) {
			into.add(hugeint{Hi: int64(from.hi), Lo: from.lo}, from.top, from.count)
		},
		result: result,
	}
}

// exactMean returns the float nearest to the mean, for a sum of decimals of that scale.
func (s *exactSum) exactMean(scale int32) float64 {
	low, _ := s.value()
	sum := big.NewInt(s.top - low.Hi>>63)
	sum.Lsh(sum, 128)
	sum.Add(sum, int128.Big(low))
	divisor := big.NewInt(s.count)
	divisor.Mul(divisor, int128.Big(int128.Pow10[scale]))
	mean, _ := new(big.Rat).SetFrac(sum, divisor).Float64()
	return mean
}

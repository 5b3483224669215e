package precise

import "math"

// expTable holds 2 to the power i/tableSize.
var expTable = newExpTable()

func newExpTable() (table [tableSize]wide) {
	for i := range table {
		power := float64(i) / tableSize
		estimate := math.Exp2(power)
		miss := ln2.times(wide{hi: power}).plus(seriesLog(estimate).negated())
		table[i] = sum(estimate, estimate*miss.hi)
	}
	return table
}

const (
	// normalPowers bounds the powers of e that are surely normal floats.
	normalPowers = 708
	// finitePowers bounds the powers of e that can be other than zero or infinity.
	finitePowers = 746
	// rounder rounds a small number to a whole one when it is added, since floats of its size have no fraction.
	rounder = 0x1.8p52
)

// exponential returns e to the power hi+lo, where lo is at most about the last bit of hi.
func exponential(hi, lo float64) float64 {
	size := math.Abs(hi)
	if !(size < finitePowers) { // This holds for NaN too.
		return math.Exp(hi)
	}

	// Write the power as a whole number of table steps, and a rest r that is below 1/256 in size.
	shifted := hi*(tableSize/math.Ln2) + rounder
	steps := shifted - rounder
	r := hi - steps*(ln2High/tableSize) + (lo - steps*(ln2Low/tableSize))
	wholeSteps := int32(math.Float64bits(shifted))
	point := &expTable[wholeSteps&(tableSize-1)]
	doublings := int(wholeSteps >> tableBits)

	r2 := r * r
	growth := r + r2*(0.5+r*(1.0/6)) + r2*r2*(1.0/24+r*(1.0/120)+r2*(1.0/720))
	fraction := point.hi + (point.lo + point.hi*growth)
	if size > normalPowers {
		return math.Ldexp(fraction, doublings)
	}
	return fraction * math.Float64frombits(uint64(doublings+exponentBias)<<fractionBits)
}

// Exp returns e to the power x.
func Exp(x float64) float64 { return exponential(x, 0) }

// Pow returns x to the power y.
func Pow(x, y float64) float64 {
	size := math.Abs(x)
	switch {
	case y == 2:
		return x * x
	case y == 0.5 || size == 1 || !positiveFinite(size) || !positiveFinite(math.Abs(y)):
		return math.Pow(x, y)
	case x < 0 && y != math.Trunc(y):
		return math.NaN()
	}
	log := logarithm(size)
	power := product(log.hi, y)
	result := exponential(power.hi, power.lo+log.lo*y)
	if x < 0 && y/2 != math.Trunc(y/2) {
		return -result
	}
	return result
}

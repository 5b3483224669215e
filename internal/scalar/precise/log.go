package precise

import "math"

// The layout of a float64.
const (
	fractionBits   = 52
	exponentBias   = 1023
	smallestNormal = 0x1p-1022
)

// Each table divides a doubling into tableSize steps.
const (
	tableBits = 7
	tableSize = 1 << tableBits
)

// ln2High has so few bits that its product with any exponent, or any count of table steps, is exact.
const (
	ln2High = 0x1.62e42fefp-1
	ln2Low  = math.Ln2 - ln2High
	ln2Grid = 0x1p-33 // ln2High is a multiple of this.
)

// The points of logTable run from 0.75 up to 1.5, evenly spaced in their bits. One of them is 1, so that the
// logarithm of a number near 1 is not the difference of two larger numbers.
const (
	firstPointBits = 0x3fe8 << 48 // 0.75
	pointShift     = fractionBits - tableBits
	halfStepBits   = 1 << (pointShift - 1)
)

// logPoint serves the numbers near one point.
type logPoint struct {
	// inverse is about 1/point. It has so few bits that z*inverse - 1 is a float for each z near the point.
	inverse float64
	// high + low is -log(inverse). Adding high to a multiple of ln2High is exact.
	high, low float64
}

var logTable = newLogTable()

func newLogTable() (table [tableSize]logPoint) {
	for i := range table {
		point := math.Float64frombits(firstPointBits + uint64(i)<<pointShift)
		grid := 1.0 / tableSize
		if point > 1 {
			grid /= 2 // Floats above 1 are twice as far apart, which leaves a bit for the inverse.
		}
		inverse := math.Round(1/point/grid) * grid
		log := seriesLog(inverse).negated()
		high := math.Round(log.hi/ln2Grid) * ln2Grid
		table[i] = logPoint{inverse: inverse, high: high, low: log.hi - high + log.lo}
	}
	return table
}

// logarithm returns the natural logarithm of a positive, finite number to about 65 bits.
func logarithm(x float64) wide {
	var exponent int64
	if x < smallestNormal {
		x *= 1 << fractionBits
		exponent = -fractionBits
	}

	// Write x as a power of two times z, where z is near a point of the table.
	bits := math.Float64bits(x)
	fromFirst := int64(bits - (firstPointBits - halfStepBits))
	doublings := fromFirst >> fractionBits
	z := math.Float64frombits(bits - uint64(doublings)<<fractionBits)
	point := &logTable[fromFirst>>pointShift&(tableSize-1)]
	k := float64(exponent + doublings)

	// log(x) is k*log(2) - log(inverse) + log(1+r), where r is below 1/128 in size.
	r := math.FMA(z, point.inverse, -1)
	linear := orderedSum(k*ln2High+point.high, r)
	square := product(r, r)
	quadratic := orderedSum(linear.hi, -0.5*square.hi)
	r2 := square.hi
	fromCube := r * r2 * (1.0/3 - r*0.25 + r2*(1.0/5-r*(1.0/6)) + r2*r2*(1.0/7-r*0.125+r2*(1.0/9)))
	small := k*ln2Low + point.low + linear.lo - 0.5*square.lo + quadratic.lo
	return orderedSum(quadratic.hi, small+fromCube)
}

func positiveFinite(x float64) bool { return 0 < x && x <= math.MaxFloat64 }

// Log returns the natural logarithm.
func Log(x float64) float64 {
	if !positiveFinite(x) {
		return math.Log(x)
	}
	return logarithm(x).hi
}

// scaledLog returns the natural logarithm times a factor.
func scaledLog(x float64, factor wide) float64 {
	if !positiveFinite(x) {
		return math.Log(x)
	}
	log := logarithm(x)
	return math.FMA(log.hi, factor.hi, log.hi*factor.lo+log.lo*factor.hi)
}

// Log2 returns the logarithm to base 2.
func Log2(x float64) float64 { return scaledLog(x, log2E) }

// Log10 returns the logarithm to base 10.
func Log10(x float64) float64 { return scaledLog(x, log10E) }

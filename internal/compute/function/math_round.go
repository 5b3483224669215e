package function

import (
	"math"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// A divider divides by a positive number, with its own way of rounding.
type divider func(a, b hugeint) hugeint

func truncDivide(a, b hugeint) hugeint {
	quo, _ := int128.QuoRem(a, b)
	return quo
}

func ceilDivide(a, b hugeint) hugeint { return int128.Neg(floorDivide(int128.Neg(a), b)) }

func divideToEven(a, b hugeint) hugeint {
	quo, rem := int128.QuoRem(a, b)
	twice, ok := int128.Add(rem, rem)
	isHalf := ok && (twice == b || twice == int128.Neg(b))
	if isHalf && quo.Lo&1 == 0 {
		return quo
	}
	return int128.DivRound(a, b)
}

// roundStored drops digits from the end of x, and puts back zeros for some of them.
func roundStored(divide divider, x hugeint, dropped, restored int) (hugeint, bool) {
	if dropped <= 0 {
		return x, true
	}
	if dropped > int128.MaxDigits {
		return hugeint{}, true
	}
	return int128.Shift(divide(x, int128.Pow10[dropped]), restored)
}

// wholeRounding returns the overloads that round floats and decimals to whole numbers.
func wholeRounding(round func(float64) float64, divide divider) []overload {
	return []overload{
		fn1(round).with(total),
		fn1(onFloat32(round)).with(total),
		sig(roundDecimal(divide), nil, anyDecimal),
	}
}

// rounding returns the overloads that round to whole numbers or to a number of places.
func rounding(round func(float64) float64, divide divider, integers []*typ) []overload {
	toPlaces := floatRounder(round)
	toPlaces32 := func(x float32, places int32) float32 { return float32(toPlaces(float64(x), places)) }
	roundInteger := func(x, places hugeint) (hugeint, bool) {
		zeros := -int(places.Lo)
		return roundStored(divide, x, zeros, zeros)
	}
	all := append(wholeRounding(round, divide),
		fn2(toPlaces).with(total),
		sig(roundDecimal(divide), nil, anyDecimal, tInt32),
		fn2(toPlaces32).with(total))
	for _, t := range integers {
		all = append(all, unchanged(t), sig(always(onStored(t, roundInteger)), t, t, tInt32))
	}
	return all
}

// floatRounder extends a way of rounding to whole numbers to any number of places.
func floatRounder(round func(float64) float64) func(x float64, places int32) float64 {
	toNearest := round(1.5) == 2
	// Scaling can land on a half that x is not quite at. What it lost says which side x is on.
	roundScaled := func(scaled, lost float64) float64 {
		if lost != 0 && math.Abs(scaled-math.Trunc(scaled)) == 0.5 && toNearest {
			return math.Round(scaled + math.Copysign(0.5, lost))
		}
		return round(scaled)
	}
	return func(x float64, places int32) float64 {
		if places >= 0 {
			factor := math.Pow10(int(places))
			scaled := float64(x * factor)
			if math.Abs(scaled) < exactFloatLimit {
				lost := math.FMA(x, factor, -scaled)
				return math.Copysign(roundScaled(scaled, lost)/factor, x)
			}
			return x // It has no digits that far down.
		}
		if !isFinite(x) {
			return x
		}
		factor := math.Pow10(-int(places))
		lost := math.FMA(-x/factor, factor, x)
		if rounded := roundScaled(x/factor, lost) * factor; isFinite(rounded) {
			return math.Copysign(rounded, x)
		}
		return 0
	}
}

func roundDecimal(divide divider) func(*call) evaluator {
	return func(c *call) evaluator {
		t := c.types[0]
		places := int(option(c, 1, int32(0)))
		c.result = column.DecimalOf(t.Precision, int32(min(max(places, 0), int(t.Scale))))
		if places < 0 && t.Scale == 0 && c.name != "trunc" {
			c.result.Precision = min(t.Precision+1, int128.MaxDigits) // 99 can become 100
		}
		if c.name == "round" && places >= 0 {
			return convertFirst(exactCast(t, c.result))
		}
		return onStored(c.result, func(x, _ hugeint) (hugeint, bool) {
			return roundStored(divide, x, int(t.Scale)-places, max(-places, 0))
		})
	}
}

func convertFirst(convert converter) evaluator {
	return func(m *Meter, args []*vector, _ int) *vector { return anyLayout(m, convert, args[0]) }
}

// floorDivide divides by a positive number, rounding down.
func floorDivide(a, b hugeint) hugeint {
	quo, rem := int128.QuoRem(a, b)
	quo, _ = int128.Add(quo, int128.From(rem.Hi>>63)) // The shift gives -1 for a negative remainder, and else 0.
	return quo
}

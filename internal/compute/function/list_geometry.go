package function

import (
	"math"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

type coordinate interface{ float32 | float64 }

// pairMeasure measures two lists of coordinates of one length, in double precision. It returns false for null.
type pairMeasure[T coordinate] = func(m *Meter, xs, ys []T) (float64, bool)

func dotProduct[T coordinate](m *Meter, xs, ys []T) (sum float64, _ bool) {
	for lo, hi := range m.runs(len(xs)) {
		for i := lo; i < hi; i++ {
			sum += float64(xs[i]) * float64(ys[i])
		}
	}
	return sum, true
}

func distance[T coordinate](m *Meter, xs, ys []T) (float64, bool) {
	var squares float64
	for lo, hi := range m.runs(len(xs)) {
		for i := lo; i < hi; i++ {
			difference := float64(xs[i]) - float64(ys[i])
			squares += difference * difference
		}
	}
	return math.Sqrt(squares), true
}

// unitScale returns the power of two that brings the largest coordinate near 1.
func unitScale[T coordinate](m *Meter, xs []T) float64 {
	const leastExponent = -1022 // A smaller one has no reciprocal that is a float.
	var longest float64
	for lo, hi := range m.runs(len(xs)) {
		for _, x := range xs[lo:hi] {
			longest = max(longest, math.Abs(float64(x)))
		}
	}
	_, exponent := math.Frexp(longest)
	return math.Ldexp(1, -max(exponent, leastExponent))
}

// cosine scales each list, which leaves the angle as it is and keeps the squares in range.
func cosine[T coordinate](m *Meter, xs, ys []T) (float64, bool) {
	xScale, yScale := unitScale(m, xs), unitScale(m, ys)
	var xx, xy, yy float64
	for lo, hi := range m.runs(len(xs)) {
		for i := lo; i < hi; i++ {
			x := float64(xs[i]) * xScale
			y := float64(ys[i]) * yScale
			xx += x * x
			xy += x * y
			yy += y * y
		}
	}
	return max(-1, min(xy/math.Sqrt(xx*yy), 1)), len(xs) > 0
}

func cosineDistance[T coordinate](m *Meter, xs, ys []T) (float64, bool) {
	similarity, ok := cosine(m, xs, ys)
	return 1 - similarity, ok
}

func listPairs[T coordinate](f pairMeasure[T]) overload {
	t := column.ListOf(sqlType[T]())
	return rowwise(func(m *Meter, args []*vector) func(int) (T, bool) {
		left, right := readCoordinates[T](m, args[0]), readCoordinates[T](m, args[1])
		return func(i int) (T, bool) {
			xs := left(i)
			ys := right(i)
			if len(xs) != len(ys) {
				fail("lists of %d and %d items cannot be paired", len(xs), len(ys))
			}
			result, ok := f(m, xs, ys)
			return T(result), ok
		}
	}, t, t)
}

// readCoordinates returns a source of each row's coordinates.
func readCoordinates[T coordinate](m *Meter, lists *vector) func(row int) []T {
	l := readLists(lists)
	values := column.Values[T](l.items.Expand())
	mayHoldNull := l.items.NullCount() > 0
	return func(row int) []T {
		lo, hi := l.span(row)
		for k := lo; mayHoldNull && k < hi; k++ {
			m.step(1)
			if l.items.IsNull(int(k)) {
				fail("a list of coordinates holds a null")
			}
		}
		return values[lo:hi]
	}
}

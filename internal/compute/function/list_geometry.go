package function

import (
	"math"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// pairMeasure measures two lists of coordinates of one length. It returns false for null.
type pairMeasure func(xs, ys []float64) (float64, bool)

func dotProduct(xs, ys []float64) (sum float64, _ bool) {
	for i, x := range xs {
		sum += x * ys[i]
	}
	return sum, true
}

func distance(xs, ys []float64) (float64, bool) {
	var squares float64
	for i, x := range xs {
		squares += (x - ys[i]) * (x - ys[i])
	}
	return math.Sqrt(squares), true
}

// unitScale returns the power of two that brings the largest coordinate near 1.
func unitScale(xs []float64) float64 {
	const leastExponent = -1022 // A smaller one has no reciprocal that is a float.
	var longest float64
	for _, x := range xs {
		longest = max(longest, math.Abs(x))
	}
	_, exponent := math.Frexp(longest)
	return math.Ldexp(1, -max(exponent, leastExponent))
}

// cosine scales each list, which leaves the angle as it is and keeps the squares in range.
func cosine(xs, ys []float64) (float64, bool) {
	xScale, yScale := unitScale(xs), unitScale(ys)
	var xx, xy, yy float64
	for i := range xs {
		x := xs[i] * xScale
		y := ys[i] * yScale
		xx += x * x
		xy += x * y
		yy += y * y
	}
	return max(-1, min(xy/math.Sqrt(xx*yy), 1)), len(xs) > 0
}

func cosineDistance(xs, ys []float64) (float64, bool) {
	similarity, ok := cosine(xs, ys)
	return 1 - similarity, ok
}

func geometry(f pairMeasure) []overload {
	return []overload{listPairs[float64](f), listPairs[float32](f)}
}

func listPairs[T float32 | float64](f pairMeasure) overload {
	t := column.ListOf(sqlType[T]())
	return rowwise(func(m *Meter, args []*vector) func(int) (T, bool) {
		left, right := readCoordinates(m, args[0]), readCoordinates(m, args[1])
		return func(i int) (T, bool) {
			xs := left(i)
			ys := right(i)
			if len(xs) != len(ys) {
				fail("lists of %d and %d items cannot be paired", len(xs), len(ys))
			}
			result, ok := f(xs, ys)
			return T(result), ok
		}
	}, t, t)
}

// readCoordinates returns a source of each row's coordinates.
func readCoordinates(m *Meter, lists *vector) func(row int) []float64 {
	l := readLists(lists)
	if l.items.Type.Kind != column.Float64 && l.mask == everyRow {
		m.Keep(times(l.items.Len, slotBytes(tFloat))) // This counts twice, as the doubles take.
	}
	values := floatValues[float64](l.items.Expand())
	return func(row int) []float64 {
		lo, hi := l.span(row)
		for k := lo; k < hi; k++ {
			if l.items.IsNull(int(k)) {
				fail("a list of coordinates holds a null")
			}
		}
		return values[lo:hi]
	}
}

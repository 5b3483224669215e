package chrono

import (
	"math"

	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// billion is the number of parts in which the fraction of a unit is counted.
const billion = 1_000_000_000

// Span is an interval whose parts cannot overflow while it is read.
type Span struct{ Months, Days, Nanos int128.Int }

// Interval narrows the span, and reports whether it fits.
func (s Span) Interval() (Interval, bool) {
	months, okMonths := int128.To[int32](s.Months)
	days, okDays := int128.To[int32](s.Days)
	nanos, okNanos := int128.To[int64](s.Nanos)
	return Interval{Months: months, Days: days, Nanoseconds: nanos}, okMonths && okDays && okNanos
}

// AddProduct returns sum + a*b, for sums that stay far from the ends of the range.
func AddProduct(sum int128.Int, a, b int64) int128.Int {
	product, _ := int128.Mul(int128.From(a), int128.From(b))
	sum, _ = int128.Add(sum, product)
	return sum
}

// add adds whole units and billionths of one. A fraction passes down into the next smaller field.
func (s *Span) add(unit Part, whole, fraction int64) bool {
	size := unit.Size()
	switch {
	case size.Months != 0:
		s.addMonths(int64(size.Months), whole, fraction)
	case size.Days != 0:
		s.Days = AddProduct(s.Days, whole, int64(size.Days))
		s.addDayFraction(fraction * int64(size.Days))
	case size.Nanoseconds >= SecondNanos:
		s.Nanos = AddProduct(s.Nanos, whole, size.Nanoseconds)
		s.Nanos = AddProduct(s.Nanos, fraction, size.Nanoseconds/billion)
	case size.Nanoseconds != 0:
		s.Nanos = AddProduct(s.Nanos, whole, size.Nanoseconds)
		s.Nanos = AddProduct(s.Nanos, fraction*size.Nanoseconds/billion, 1)
	default:
		return false
	}
	return true
}

// addDayFraction adds billionths of a day.
func (s *Span) addDayFraction(billionths int64) {
	s.Days = AddProduct(s.Days, billionths/billion, 1)
	s.Nanos = AddProduct(s.Nanos, billionths%billion, DaySeconds)
}

// addMonths adds whole units and billionths of one, for a unit of that many months. As in DuckDB, a fraction of a year
// or more is rounded to months, one of a quarter to days, and one of a month is kept whole.
func (s *Span) addMonths(unitMonths, whole, fraction int64) {
	rounded := func(billionths int64) int64 { return int64(math.Round(float64(billionths) / billion)) }

	s.Months = AddProduct(s.Months, whole, unitMonths)
	months := fraction * unitMonths
	if unitMonths >= YearMonths {
		s.Months = AddProduct(s.Months, rounded(months), 1)
		return
	}
	s.Months = AddProduct(s.Months, months/billion, 1)
	days := months % billion * NominalMonthDays
	if unitMonths > 1 {
		s.Days = AddProduct(s.Days, rounded(days), 1)
		return
	}
	s.addDayFraction(days)
}

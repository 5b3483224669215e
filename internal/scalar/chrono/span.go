package chrono

import "math"

// monthDays is the length of a month where a fraction of one has to become days.
const monthDays = 30

// addMonths adds whole units and billionths of one, for a unit of that many months. As in DuckDB, a fraction of a year
// or more is rounded to months, one of a quarter to days, and one of a month is kept whole.
func (s *Span) addMonths(unitMonths, whole, fraction int64) {
	const billion = 1_000_000_000
	rounded := func(billionths int64) int64 { return int64(math.Round(float64(billionths) / billion)) }

	s.Months = AddProduct(s.Months, whole, unitMonths)
	months := fraction * unitMonths
	if unitMonths >= 12 {
		s.Months = AddProduct(s.Months, rounded(months), 1)
		return
	}
	s.Months = AddProduct(s.Months, months/billion, 1)
	days := months % billion * monthDays
	if unitMonths > 1 {
		s.Days = AddProduct(s.Days, rounded(days), 1)
		return
	}
	s.Days = AddProduct(s.Days, days/billion, 1)
	s.Nanos = AddProduct(s.Nanos, days%billion, DaySeconds)
}

package parquetprivate

import "cmp"

// OpenSettings is embedded in parquetio.OpenOptions.
type OpenSettings struct {
	unitOption string
}

func (s *OpenSettings) openSettings() *OpenSettings { return s }

// OpenOptions is a *parquetio.OpenOptions.
type OpenOptions interface{ openSettings() *OpenSettings }

// NameUnitOption says what the user calls the option Int96Unit, for the errors that advise it.
func NameUnitOption(o OpenOptions, name string) { o.openSettings().unitOption = name }

// UnitOption returns the name that was given to [NameUnitOption], or else the one in Go.
func UnitOption(o OpenOptions) string {
	return cmp.Or(o.openSettings().unitOption, "OpenOptions.Int96Unit")
}

// IntervalSettings is embedded in parquetio.WriterOptions and parquetio.File.
type IntervalSettings struct {
	parquetIntervals bool
}

func (s *IntervalSettings) intervalSettings() *IntervalSettings { return s }

// IntervalHolder is a *parquetio.WriterOptions or a *parquetio.File.
type IntervalHolder interface{ intervalSettings() *IntervalSettings }

// SetParquetIntervals says whether a file holds intervals as Parquet's own INTERVAL, and not as structs. Other readers
// cannot read a dataset that has both forms, so files that are added to one follow those that are there.
func SetParquetIntervals(h IntervalHolder, on bool) { h.intervalSettings().parquetIntervals = on }

// ParquetIntervals returns what was given to [SetParquetIntervals].
func ParquetIntervals(h IntervalHolder) bool { return h.intervalSettings().parquetIntervals }

package parquetprivate

import (
	"cmp"
	"context"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// OpenSettings is embedded in parquetio.OpenOptions.
type OpenSettings struct {
	unitOption string
	sibling    File
	claim      *mem.Claim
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

// SetSibling names a file that was opened with the same options. If the next one has the same schema, it may share
// what was made of that. Both then return the same pointer from Schema.
func SetSibling(o OpenOptions, f File) { o.openSettings().sibling = f }

// Sibling returns the file that was given to [SetSibling], or nil.
func Sibling(o OpenOptions) File { return o.openSettings().sibling }

// ChargeFooter has the footer charged to a claim as it is read. The caller releases the claim.
func ChargeFooter(o OpenOptions, claim *mem.Claim) { o.openSettings().claim = claim }

// FooterClaim returns the claim that was given to [ChargeFooter], or else one without a limit.
func FooterClaim(o OpenOptions) *mem.Claim {
	return cmp.Or(o.openSettings().claim, mem.NewClaim(context.Background(), ReadingFooter))
}

// ReadingFooter is the purpose of a footer's claim.
const ReadingFooter = "reading the footer"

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

// ReadSettings is embedded in parquetio.ReadOptions.
type ReadSettings struct {
	threads chan struct{}
	place   *mem.Place
}

func (s *ReadSettings) readSettings() *ReadSettings { return s }

// ReadOptions is a *parquetio.ReadOptions.
type ReadOptions interface{ readSettings() *ReadSettings }

// ShareThreads gives n threads to all the readers that are made from these options, together. Each reader decodes only
// while it is asked for a record, and the threads that the others leave idle then help it.
func ShareThreads(o ReadOptions, n int) { o.readSettings().threads = make(chan struct{}, n) }

// SharedThreads returns a channel with a place for each thread that was given to [ShareThreads], or nil.
func SharedThreads(o ReadOptions) chan struct{} { return o.readSettings().threads }

// SetPlace makes a reader one part of a larger scan, so that it waits for the earlier parts when memory is short.
// The caller leaves the place once it has released the reader.
func SetPlace(o ReadOptions, place *mem.Place) { o.readSettings().place = place }

// Place returns what was given to [SetPlace], or nil.
func Place(o ReadOptions) *mem.Place { return o.readSettings().place }

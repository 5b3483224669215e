package parquetio

import (
	"cmp"
	"context"
	"runtime"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/prune"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/scan"
)

// ReadOptions say what to read. The zero value reads everything.
type ReadOptions struct {
	// Columns are paths through structs. Nil means all columns, and an empty list none.
	// Paths that start with the same name give one column, at the place of the first.
	Columns [][]string
	// RowGroups are read in the order given. Nil means all of them.
	RowGroups []int
	// Where lets the reader leave out rows that fail one of these. It may still return such rows.
	Where []Predicate
	// Filter, if not nil, decides exactly which rows are returned.
	Filter *RowFilter
	// Strings is the layout of text and binary columns.
	Strings Layout
	// BatchRows is the most rows in a record, by default 65,536. Wide rows come in smaller records.
	BatchRows int
	// Threads is the most goroutines that decode at once, by default one for each CPU.
	Threads int

	privateReadSettings //nolint:unused // parquetprivate calls its methods
}

// privateReadSettings gives the embedded field an unexported name.
type privateReadSettings = parquetprivate.ReadSettings //nolint:unused // as its field

// Layout is the form in which text and binary columns are returned. A column that the schema
// calls a dictionary is always one.
type Layout uint8

const (
	// Offsets gives the types of [File.Schema].
	Offsets = Layout(scan.Offsets)
	// Views gives string and binary views, which point into the decompressed pages and dictionaries.
	Views = Layout(scan.Views)
	// Native gives each top-level column of each record whichever is cheapest: offsets, views, or int32
	// indices into a dictionary that is the same arrow.ArrayData throughout a row group. So a record's
	// schema may differ from its reader's. Top-level decimals of up to 18 digits come as decimal64.
	Native = Layout(scan.Native)
)

// Op is the test of a [Predicate]. NaN is above every number and equals itself, as in SQL.
type Op uint8

// The tests. Eq is true of a value that equals any of the predicate's.
const (
	Eq      = Op(prune.Eq)
	Lt      = Op(prune.Lt)
	Le      = Op(prune.Le)
	Gt      = Op(prune.Gt)
	Ge      = Op(prune.Ge)
	IsNull  = Op(prune.IsNull)
	NotNull = Op(prune.NotNull)
)

// Predicate compares a column with constants.
type Predicate struct {
	Column []string // a path through structs
	Op     Op
	// Values has the column's type, though the layout of text, a decimal's precision and a zone may differ.
	// An inequality takes one value, and IsNull and NotNull none.
	Values arrow.Array
}

// RowFilter selects rows by some columns, before the others are decoded.
type RowFilter struct {
	// Columns are the positions in the output of the columns that Keep is given.
	Columns []int
	// Keep returns the ascending positions of the rows to keep. Nil keeps none.
	// With more than one thread it is called concurrently. It may be given a row twice.
	Keep func(arrow.RecordBatch) ([]int32, error)

	privateSettings //nolint:unused // parquetprivate calls its methods
}

// privateSettings gives the embedded field an unexported name.
type privateSettings = parquetprivate.FilterSettings //nolint:unused // as its field

func (f *RowFilter) forScan() *scan.Filter {
	if f == nil {
		return nil
	}
	return &scan.Filter{Columns: f.Columns, Keep: f.Keep, Discard: parquetprivate.Discarded(f)}
}

const (
	defaultBatchRows = 1 << 16
	maxBatchRows     = 1 << 28
)

// Read streams the file's rows in order, holding a page of each column and a few records at a time.
// Records are never empty, have passed the seam checks, and stay valid after the reader is released.
// The reader must be released, or read to its end.
func (f *File) Read(ctx context.Context, opts ReadOptions) (array.RecordReader, error) {
	o, err := f.scanOptions(opts)
	if err != nil {
		return nil, f.named(err)
	}
	return scan.NewReader(ctx, o), nil
}

// scanOptions checks the options, fills in their defaults, and resolves their columns and predicates.
func (f *File) scanOptions(opts ReadOptions) (o scan.Options, err error) {
	defer errs.Recover(&err)
	if opts.BatchRows < 0 || opts.Threads < 0 {
		return o, errs.New(errs.Invalid, "ReadOptions.BatchRows and ReadOptions.Threads cannot be negative")
	}
	o = scan.Options{
		Name:      f.name,
		Source:    f.source,
		Parts:     f.parts,
		BatchRows: min(cmp.Or(opts.BatchRows, defaultBatchRows), maxBatchRows),
		Threads:   cmp.Or(opts.Threads, runtime.GOMAXPROCS(0)),
		Shared:    parquetprivate.SharedThreads(&opts),
		Place:     parquetprivate.Place(&opts),
	}
	if opts.RowGroups != nil {
		o.Parts = make([]scan.Part, len(opts.RowGroups))
	}
	for i, g := range opts.RowGroups {
		if g < 0 || g >= len(f.parts) {
			return o, errs.New(errs.Invalid, "there is no row group %d: the file has %d", g, len(f.parts))
		}
		o.Parts[i] = f.parts[g]
	}
	o.Where, err = f.compile(opts.Where)
	if err != nil {
		return o, err
	}
	o.Plan, err = f.planner.Plan(opts.Columns, scan.Layout(opts.Strings), opts.Filter.forScan())
	return o, err
}

// compile turns predicates into tests on the statistics of their leaves.
func (f *File) compile(where []Predicate) (tests prune.Tests, err error) {
	for _, p := range where {
		if err := tests.Add(f.tree, f.footer, p.Column, prune.Op(p.Op), p.Values); err != nil {
			return nil, err
		}
	}
	return tests, nil
}

// MayMatch reports whether the footer's statistics allow a row of a row group to pass every predicate.
// It reads nothing. It is true for arguments that [File.Read] would refuse.
func (f *File) MayMatch(rowGroup int, where []Predicate) bool {
	tests, err := f.compile(where)
	if err != nil || rowGroup < 0 || rowGroup >= len(f.parts) {
		return true
	}
	return tests.MayMatch(f.parts[rowGroup].Group)
}

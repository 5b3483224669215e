package mirror

import (
	"context"
	"math"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/pick"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/fit"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// filesAtOnce is how many of the mirror's files are read together.
const filesAtOnce = 2

// contents reads some columns of a table's mirror, in types that the source's rows can be given too.
type contents struct {
	fields []column.Field
	// fromSource converts the source's batches of those columns.
	fromSource *fit.Converter
	files      int
	read       func(ctx context.Context, file int, visit visitor) error
	// bounds returns what a file's statistics say of the first column, which must be an integer.
	bounds func(ctx context.Context, file int) (span, error)
}

// span is the integers from low to high, both included.
type span struct{ low, high int64 }

var allIntegers = span{math.MinInt64, math.MaxInt64}

func (s span) contains(other span) bool { return s.low <= other.low && other.high <= s.high }

// openContents opens the mirror at a path for the columns that the source has as these fields.
func (d *destination) openContents(ctx context.Context, path string, source []column.Field) (*contents, error) {
	open := d.openDataset
	if d.isLake() {
		open = d.openLakeTable
	}
	c, err := open(ctx, path, source)
	if err != nil {
		return nil, err
	}
	c.fromSource, err = fit.NewConverter(source, c.fields, fit.Options{Plain: true})
	return c, err
}

// scan visits the rows of all files, with the number of the file and the position of the batch in it.
// visit must be safe for concurrent use. If there is a gap, it passes over the files whose first column lies in that.
func (c *contents) scan(
	ctx context.Context, gap *span, visit func(b *column.Batch, file int, first int64) error,
) error {
	return storage.Each(ctx, filesAtOnce, column.Sequence(0, c.files), func(_ context.Context, file int32) error {
		if gap != nil {
			bounds, err := c.bounds(ctx, int(file))
			if err != nil || gap.contains(bounds) {
				return err
			}
		}
		return c.scanFile(ctx, int(file), func(b *column.Batch, first int64) error { return visit(b, int(file), first) })
	})
}

func (c *contents) scanFile(ctx context.Context, file int, visit func(b *column.Batch, first int64) error) error {
	var next int64
	return c.read(ctx, file, func(b *column.Batch) error {
		first := next
		next += int64(b.Len)
		return visit(b, first)
	})
}

func (d *destination) openLakeTable(ctx context.Context, path string, source []column.Field) (*contents, error) {
	format, err := lake.Lookup(string(d.format))
	if err != nil {
		return nil, err
	}
	version, err := format.Open(ctx, d.access, path, lake.At{})
	if err != nil {
		return nil, err
	}
	positions, err := positionsOf(source, lake.Columns(version.Fields), path)
	if err != nil {
		return nil, err
	}
	fields := pick.At(version.Fields, positions)
	files, err := version.Files(ctx, nil)
	reader := lake.NewReader(version)
	c := &contents{fields: lake.Columns(fields), files: len(files)}
	c.read = func(ctx context.Context, file int, visit visitor) error {
		return reader.Live(ctx, files[file], fields, func(b *column.Batch) error {
			return visit(column.Conform(b, c.fields))
		})
	}
	c.bounds = func(_ context.Context, file int) (span, error) {
		stats := files[file].StatsOf(lake.Path{fields[0]})
		if stats.Min == nil || stats.Max == nil {
			return allIntegers, nil
		}
		return span{integersOf(stats.Min)[0], integersOf(stats.Max)[0]}, nil
	}
	return c, err
}

// positionsOf finds the wanted columns among those that a file or a table has.
func positionsOf(want, stored []column.Field, path string) ([]int, error) {
	positions := make([]int, len(want))
	for i, f := range want {
		positions[i] = fit.IndexOf(stored, f.Name)
		if positions[i] < 0 {
			return nil, errs.New(errs.Data, "%s has no column %q", path, f.Name)
		}
	}
	return positions, nil
}

package mirror

import (
	"cmp"
	"context"
	"fmt"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/fit"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/parquetio"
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
}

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
// visit must be safe for concurrent use.
func (c *contents) scan(ctx context.Context, visit func(b *column.Batch, file int, first int64) error) error {
	return storage.Each(ctx, filesAtOnce, column.Sequence(0, c.files), func(_ context.Context, file int32) error {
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
	fields := pick(version.Fields, positions)
	files, err := version.Files(ctx, nil)
	reader := lake.NewReader(version)
	c := &contents{fields: lake.Columns(fields), files: len(files)}
	c.read = func(ctx context.Context, file int, visit visitor) error {
		return reader.Live(ctx, files[file], fields, func(b *column.Batch) error {
			return visit(column.Conform(b, c.fields))
		})
	}
	return c, err
}

func (d *destination) openDataset(ctx context.Context, path string, source []column.Field) (*contents, error) {
	files, err := d.access.DestinationMembers(ctx, path, nil)
	c := &contents{fields: withEnumsAsText(source), files: len(files)}
	c.read = func(ctx context.Context, file int, visit visitor) error {
		return d.readFile(ctx, files[file].Path, c.fields, visit)
	}
	return c, err
}

// withEnumsAsText makes labels comparable, whatever codes a file gives them.
func withEnumsAsText(fields []column.Field) []column.Field {
	plain := make([]column.Field, len(fields))
	for i, f := range fields {
		plain[i] = f
		switch f.Type.Kind {
		case column.Enum:
			plain[i].Type = column.Of(column.String)
		case column.List:
			plain[i].Type = column.ListOf(withEnumsAsText(f.Type.Fields)[0].Type)
		case column.Struct:
			plain[i].Type = column.StructOf(withEnumsAsText(f.Type.Fields)...)
		}
	}
	return plain
}

func (d *destination) readFile(ctx context.Context, path string, want []column.Field, visit visitor) error {
	opened, err := d.access.Open(ctx, path)
	if err != nil {
		return err
	}
	defer opened.Close()
	f, err := parquetio.Open(opened, opened.Size(), parquetio.OpenOptions{Name: path})
	if err != nil || f.NumRows() == 0 {
		return err
	}
	stored, err := column.FromArrow(f.Schema())
	if err != nil {
		return err
	}
	positions, err := positionsOf(want, stored, path)
	if err != nil {
		return err
	}
	return readColumns(ctx, f, pick(stored, positions), want, visit)
}

func readColumns(ctx context.Context, f *parquetio.File, stored, want []column.Field, visit visitor) error {
	converter, err := fit.NewConverter(stored, want, fit.Options{Plain: true})
	if err != nil {
		return fmt.Errorf("a file of the mirror does not match: %w", err)
	}
	opts := parquetio.ReadOptions{Strings: parquetio.Native}
	for _, field := range stored {
		opts.Columns = append(opts.Columns, []string{field.Name})
	}
	records, err := f.Read(ctx, opts)
	if err != nil {
		return err
	}
	defer records.Release()
	var importer column.Importer
	for records.Next() {
		b, err := importer.Batch(records.RecordBatch(), stored)
		if err == nil {
			b, err = converter.Convert(b)
		}
		if err == nil {
			err = visit(b)
		}
		if err != nil {
			return err
		}
	}
	return cmp.Or(ctx.Err(), records.Err())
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

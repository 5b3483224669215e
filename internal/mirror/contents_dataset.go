package mirror

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/base/pick"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/fit"
	"github.com/ursusbridge/ursusbridge/internal/storage/filetype"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

func (d *destination) openDataset(ctx context.Context, path string, source []column.Field) (*contents, error) {
	files, err := d.access.DestinationMembers(ctx, path, filetype.Parquet)
	c := &contents{fields: withEnumsAsText(source), files: len(files)}
	c.read = func(ctx context.Context, file int, visit visitor) error {
		path := files[file].Path
		return d.withFile(ctx, path, func(f *parquetio.File) error { return readFile(ctx, f, path, c.fields, visit) })
	}
	c.bounds = func(ctx context.Context, file int) (bounds span, err error) {
		err = d.withFile(ctx, files[file].Path, func(f *parquetio.File) (err error) {
			bounds, err = boundsInFooter(f, c.fields[0])
			return err
		})
		return bounds, err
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

func (d *destination) withFile(ctx context.Context, path string, use func(*parquetio.File) error) error {
	opened, err := d.access.Open(ctx, path)
	if err != nil {
		return err
	}
	defer opened.Close()
	f, err := parquetio.Open(opened, opened.Size(), parquetio.OpenOptions{Name: path})
	if err != nil {
		return err
	}
	return use(f)
}

func boundsInFooter(f *parquetio.File, field column.Field) (span, error) {
	leaves, _ := parquetprivate.Leaves(f)
	for _, leaf := range leaves {
		if !slices.Equal(leaf.Path, []string{field.Name}) || leaf.Bounds == nil {
			continue
		}
		both, err := new(column.Importer).Vector(leaf.Bounds.Data(), field.Type)
		if err != nil {
			return span{}, err
		}
		values := integersOf(both)
		return span{values[0], values[1]}, nil
	}
	return allIntegers, nil
}

// readFile visits the wanted columns of a file.
func readFile(ctx context.Context, f *parquetio.File, path string, want []column.Field, visit visitor) error {
	all, err := column.FromArrow(f.Schema())
	if err != nil || f.NumRows() == 0 {
		return err
	}
	positions, err := positionsOf(want, all, path)
	if err != nil {
		return err
	}
	stored := pick.At(all, positions)
	converter, err := fit.NewConverter(stored, want, fit.Options{Plain: true})
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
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

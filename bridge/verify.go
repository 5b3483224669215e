package bridge

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/checksum"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// checksums sum up each column's values and their order, whatever the layouts and the batch sizes.
type checksums struct {
	fields   []column.Field
	importer column.Importer
	rows     int64
	sums     []uint64
}

func newChecksums(schema *arrow.Schema) (*checksums, error) {
	fields, err := column.FromArrow(schema)
	return &checksums{fields: fields, sums: make([]uint64, len(fields))}, err
}

func (c *checksums) add(rec arrow.RecordBatch) error {
	return inSlices(rec, func() int64 { return sliceRows }, func(rec arrow.RecordBatch) error {
		b, err := c.importer.Batch(rec, c.fields)
		if err != nil {
			return err
		}
		c.rows += int64(b.Len)
		for i, v := range b.Cols {
			c.sums[i] = checksum.Fold(c.sums[i], checksum.Rows(v))
		}
		return nil
	})
}

// verify reads a stored file, and compares it with the records that were added.
func (c *checksums) verify(ctx context.Context, stored storage.File, name string) error {
	read := checksums{fields: c.fields, sums: make([]uint64, len(c.fields))}
	if err := read.addFile(ctx, stored, name); err != nil {
		return errs.New(errs.KindOf(err), "verification failed: %w", err)
	}
	if read.rows != c.rows {
		return errs.New(errs.Data, "verification failed: %s has %d rows, but %d were written", name, read.rows, c.rows)
	}
	for i, f := range c.fields {
		if read.sums[i] != c.sums[i] {
			return errs.New(errs.Data, "verification failed: column %q of %s differs from what was written",
				f.Name, name)
		}
	}
	return nil
}

func (c *checksums) addFile(ctx context.Context, stored storage.File, name string) error {
	f, err := parquetio.Open(stored, stored.Size(), parquetio.OpenOptions{Name: name})
	if err != nil {
		return err
	}
	reader, err := f.Read(ctx, parquetio.ReadOptions{Strings: parquetio.Native})
	if err != nil {
		return err
	}
	defer reader.Release()
	for reader.Next() {
		if err := c.add(reader.RecordBatch()); err != nil {
			return err
		}
	}
	return reader.Err()
}

package bridge

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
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
			c.sums[i] = fold(c.sums[i], hashRows(v))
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

const (
	nullHash    = 0x6e756c6c6e756c6c // "nullnull"
	goldenRatio = 0x9E3779B97F4A7C15 // an odd multiplier, so that no bit is lost
)

// mix is one-to-one in each argument, so no single changed value goes unseen.
func mix(sum, hash uint64) uint64 {
	sum = (sum + hash + 1) * goldenRatio
	return sum ^ sum>>32
}

func fold(sum uint64, hashes []uint64) uint64 {
	for _, h := range hashes {
		sum = mix(sum, h)
	}
	return sum
}

// hashRows returns a hash of each row's value.
func hashRows(v *column.Vector) []uint64 {
	v = v.Plain()
	hashes := make([]uint64, v.Len)
	t := v.Type
	switch {
	case t.Kind == column.Null || v.Len == 0:
	case t.Kind == column.Bool:
		for i := range hashes {
			hashes[i] = uint64(column.Bit(v.Bool(i)))
		}
	case t.IsBytes():
		for i := range hashes {
			hashes[i] = xxh3.Hash(v.Bytes(i))
		}
	case t.Kind == column.Struct:
		for _, kid := range v.Kids {
			for i, h := range hashRows(kid.Slice(0, v.Len)) {
				hashes[i] = mix(hashes[i], h)
			}
		}
	case t.IsNested():
		kid, first, _ := v.Span(0)
		_, _, end := v.Span(v.Len - 1)
		elems := hashRows(kid.Slice(first, end))
		for i := range hashes {
			_, lo, hi := v.Span(i)
			hashes[i] = fold(uint64(hi-lo), elems[lo-first:hi-first])
		}
	default:
		width := t.Width()
		for i := range hashes {
			hashes[i] = xxh3.Hash(v.Data[i*width:][:width])
		}
	}
	if v.Valid != nil || v.Type.Kind == column.Null {
		for i := range hashes {
			if v.IsNull(i) {
				hashes[i] = nullHash
			}
		}
	}
	return hashes
}

// Package cut divides an Arrow record into runs of rows that are small once they are vectors.
//
// A small record can stand for a large batch: nulls and runs take no bytes, and the rows of a dictionary or of views
// share theirs. size.go says what column.Importer allocates for some rows, so that it can be claimed first.
package cut

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// TargetBytes returns the size to aim for in a batch from outside: several fit the memory limit at once, and none
// takes so long that a cancellation has to wait.
func TargetBytes(ctx context.Context) int {
	const (
		batchesInCapacity = 24
		most              = 64 << 20
	)
	return int(min(mem.Capacity(ctx)/batchesInCapacity, most))
}

// Cutter hands out the rows of a valid record in runs. The zero value has none.
type Cutter struct {
	ctx    context.Context
	record arrow.RecordBatch
	copies bool

	at, rows int
	step     int // the rows to try for the next run
}

// New returns a cutter of a record. copies says that the batches must share no memory with it.
func New(ctx context.Context, record arrow.RecordBatch, copies bool) Cutter {
	rows := int(record.NumRows())
	return Cutter{ctx: ctx, record: record, copies: copies, rows: rows, step: rows}
}

// HasRows reports whether there is another run.
func (c *Cutter) HasRows() bool { return c.at < c.rows }

// Run is some rows of a record.
type Run struct {
	Rows  int
	Bytes int // that converting it allocates, or more than the limit allows

	record arrow.RecordBatch
	first  int
	copies bool
}

// Next returns the next run. It is within TargetBytes, unless it is one row or its dictionaries are larger.
func (c *Cutter) Next() (Run, error) {
	target := TargetBytes(c.ctx)
	for {
		run := Run{Rows: min(c.step, c.rows-c.at), record: c.record, first: c.at, copies: c.copies}
		m := meter{ctx: c.ctx, enough: int(mem.Capacity(c.ctx))}
		m.addRun(run)
		if err := c.ctx.Err(); err != nil {
			return Run{}, err
		}
		// Each run converts the dictionaries again, so it must not be much smaller than they are.
		most := max(target, m.dictionaries)
		if m.rows > most && run.Rows > 1 {
			c.step = run.Rows / 2
			continue
		}
		if m.rows < most/4 {
			c.step = min(2*c.step, c.rows)
		}
		c.at += run.Rows
		run.Bytes = m.rows + m.dictionaries
		return run, nil
	}
}

// copiesColumn reports whether a column is copied. A slice of lists would otherwise convert all elements before it too.
func (r Run) copiesColumn(d arrow.ArrayData) bool {
	_, isNested := arrowbuf.Storage(d.DataType()).(arrow.NestedType)
	return r.copies || isNested && r.Rows < int(r.record.NumRows())
}

// Batch converts the rows. The record's columns match the fields by position.
func (r Run) Batch(importer *column.Importer, fields []column.Field) (*column.Batch, error) {
	importer.NextBatch()
	b := &column.Batch{Cols: make([]*column.Vector, len(fields)), Len: r.Rows}
	for i, f := range fields {
		var err error
		b.Cols[i], err = r.vector(importer, r.record.Column(i).Data(), f.Type)
		if err != nil {
			return nil, errs.New(errs.KindOf(err), "column %q: %w", f.Name, err)
		}
	}
	return b, nil
}

func (r Run) vector(importer *column.Importer, d arrow.ArrayData, t *column.Type) (*column.Vector, error) {
	importer.Copy = r.copiesColumn(d)
	if r.Rows < d.Len() {
		d = array.NewSliceData(d, int64(r.first), int64(r.first+r.Rows))
		defer d.Release()
	}
	return importer.Vector(d, t)
}

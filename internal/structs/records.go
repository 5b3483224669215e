package structs

import (
	"context"
	"iter"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/lease"
	"github.com/ursusbridge/ursusbridge/internal/base/pull"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/seams"
)

const (
	// A record ends with the row that reaches either of these.
	recordRows  = 16 << 10
	recordBytes = 4 << 20
)

// Lifetime says how long a stream's records stay valid.
type Lifetime bool

const (
	// Forever is for records that are kept, or that reach users.
	Forever Lifetime = false
	// UntilReleased is for an export. A record's memory is used again once the record itself is released.
	UntilReleased Lifetime = true
)

// recordBuilder gathers rows into records.
type recordBuilder struct {
	plan     rowPlan
	size     batchSize
	rowBytes int
	columns  *structEncoder
	exporter *column.Exporter
	buffers  *buffers
	lifetime Lifetime
	firstRow int64 // of the record that is being built
}

func newRecordBuilder(plan rowPlan, lifetime Lifetime) (*recordBuilder, error) {
	fields := make([]column.Field, len(plan.members))
	for i, m := range plan.members {
		fields[i] = column.Field{Name: m.name, Type: m.typ, NotNull: !m.nullable()}
	}
	b := &recordBuilder{
		plan:     plan,
		rowBytes: slotBytes(plan.typ),
		exporter: column.NewExporter(fields, column.UTF8),
		buffers:  newBuffers(),
		lifetime: lifetime,
	}
	b.columns = newStructEncoder(plan.node, &b.size)
	return b, seams.CheckSchema(b.exporter.Schema())
}

func recordBuilderFor[T any](lifetime Lifetime) (*recordBuilder, error) {
	plan, err := planRow(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	return newRecordBuilder(plan, lifetime)
}

// add copies a row, so the caller may then change it.
func (b *recordBuilder) add(row address) error {
	number := b.firstRow + int64(b.columns.rows)
	if b.plan.indirect {
		row = *at[address](row)
		if row.isNil() {
			return errs.New(errs.Data, "row %d is a nil pointer", number)
		}
	}
	b.size.bytes += b.rowBytes
	if err := b.columns.add(row); err != nil {
		return inRow(number, err)
	}
	return nil
}

func inRow(number int64, err error) error {
	return errs.New(errs.KindOf(err), "row %d, %w", number, err)
}

func (b *recordBuilder) full() bool {
	return b.columns.rows >= recordRows || b.size.bytes >= recordBytes
}

// finish returns the rows since the last call as a valid record, or nil if there are none.
func (b *recordBuilder) finish() (arrow.RecordBatch, error) {
	if b.columns.rows == 0 {
		return nil, nil
	}
	b.buffers.begin()
	rows := b.columns.finish(b.buffers)
	giveBack := b.buffers.end()
	b.size.bytes = 0
	recs, err := b.exporter.Records(&column.Batch{Cols: rows.Kids, Len: rows.Len})
	if err != nil {
		return nil, err
	}
	// There is one record, since batchSize keeps the text under 2 GiB. The exporter has sealed it on trust, but a Go
	// string need not be UTF-8.
	rec := array.NewRecordBatch(recs[0].Schema(), recs[0].Columns(), recs[0].NumRows())
	if err := seams.Validate(rec, b.firstRow); err != nil {
		return nil, err
	}
	b.firstRow += rec.NumRows()
	if b.lifetime == UntilReleased {
		return arrowbuf.MarkValidated(lease.Record(rec, giveBack)), nil
	}
	return arrowbuf.Seal(rec), nil
}

// Column returns a value as a column of one row, for the parameter of a statement. option is as in a tag.
func Column(name string, value reflect.Value, option string) (arrow.Field, arrow.Array, error) {
	n, err := planType(value.Type(), "argument "+name, option, nil)
	if err != nil {
		return arrow.Field{}, nil, err
	}
	row := &node{typ: column.StructOf(column.Field{Name: name, Type: n.typ}), members: []member{{node: n, name: name}}}
	b, err := newRecordBuilder(rowPlan{node: row}, Forever)
	if err != nil {
		return arrow.Field{}, nil, err
	}
	copied := allocate(value.Type())
	copied.value(value.Type()).Set(value)
	if err := b.columns.add(copied); err != nil {
		return arrow.Field{}, nil, err
	}
	rec, err := b.finish()
	if err != nil {
		return arrow.Field{}, nil, err
	}
	return rec.Schema().Field(0), rec.Column(0), nil
}

// FromSlice returns a stream that copies rows as it is read.
func FromSlice[T any](rows []T, lifetime Lifetime) (array.RecordReader, error) {
	b, err := recordBuilderFor[T](lifetime)
	if err != nil {
		return nil, err
	}
	next := func() (arrow.RecordBatch, error) {
		for ; len(rows) > 0 && !b.full(); rows = rows[1:] {
			if err := b.add(addressOf(&rows[0])); err != nil {
				return nil, err
			}
		}
		return b.finish()
	}
	return pull.Records(b.exporter.Schema(), next, func() {}), nil
}

// FromSeq returns a stream of an iterator's rows for an export. It ends at the iterator's first error.
//
// The iterator starts at the first read, on a goroutine.
// Releasing the stream stops the iterator and waits for it, though only briefly once ctx has ended.
func FromSeq[T any](ctx context.Context, rows iter.Seq2[T, error]) (array.RecordReader, error) {
	b, err := recordBuilderFor[T](UntilReleased)
	if err != nil {
		return nil, err
	}
	opts := pull.Options[arrow.RecordBatch]{Buffer: 1, MayBlock: true}
	records := pull.New(ctx, opts, func(ctx context.Context, send func(arrow.RecordBatch) error) error {
		return sendRows(ctx, b, rows, send)
	})
	return pull.Records(b.exporter.Schema(), records.Next, records.Stop), nil
}

func sendRows[T any](
	ctx context.Context, b *recordBuilder, rows iter.Seq2[T, error], send func(arrow.RecordBatch) error,
) error {
	flush := func() error {
		rec, err := b.finish()
		if rec == nil {
			return err
		}
		return send(rec)
	}
	current := new(T) // the address of the loop's own variable would cost an allocation for each row
	for row, err := range rows {
		if err != nil {
			return errs.Default(errs.IO, err)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		*current = row
		if err := b.add(addressOf(current)); err != nil {
			return err
		}
		if !b.full() {
			continue
		}
		if err := flush(); err != nil {
			return err
		}
	}
	if err := flush(); err != nil {
		return err
	}
	return ctx.Err() // a cancelled iterator may simply stop
}

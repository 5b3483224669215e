package structs

import (
	"context"
	"iter"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/lease"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/seams"
)

const (
	// A record ends with the row that reaches either of these.
	recordRows  = 16 << 10
	recordBytes = 4 << 20
	// iteratorGrace is how long a cancelled call waits for its iterator, which may be blocked for good.
	iteratorGrace = 50 * time.Millisecond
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
	return &reader{schema: b.exporter.Schema(), next: next, stop: func() {}}, nil
}

// FromSeq returns a stream of an iterator's rows for an export. It ends at the iterator's first error.
//
// The iterator starts at the first read, on a goroutine: iter.Pull kills the process if another C thread advances it.
// Releasing the stream stops the iterator and waits for it, though only briefly once ctx has ended.
func FromSeq[T any](ctx context.Context, rows iter.Seq2[T, error]) (array.RecordReader, error) {
	b, err := recordBuilderFor[T](UntilReleased)
	if err != nil {
		return nil, err
	}
	producing, cancel := context.WithCancel(ctx)
	p := &producer{
		caller: ctx,
		cancel: cancel,
		run:    func(to chan<- arrow.RecordBatch) error { return sendRows(producing, b, rows, to) },
	}
	return &reader{schema: b.exporter.Schema(), next: p.next, stop: p.stop}, nil
}

func sendRows[T any](
	ctx context.Context, b *recordBuilder, rows iter.Seq2[T, error], to chan<- arrow.RecordBatch,
) error {
	send := func() error {
		rec, err := b.finish()
		if rec == nil {
			return err
		}
		select {
		case to <- rec:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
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
		if err := send(); err != nil {
			return err
		}
	}
	if err := send(); err != nil {
		return err
	}
	return ctx.Err() // a cancelled iterator may simply stop
}

// producer runs a function that sends records.
type producer struct {
	caller  context.Context
	cancel  func()
	run     func(to chan<- arrow.RecordBatch) error
	records chan arrow.RecordBatch // nil until it has started
	failure error                  // belongs to the goroutine until records is closed
}

func (p *producer) produce() {
	defer close(p.records)
	defer errs.Recover(&p.failure)
	// runtime.Goexit leaves this error in place, so that the rows so far do not pass for all of them.
	p.failure = errs.New(errs.IO, "the iterator's goroutine exited before the last row")
	p.failure = p.run(p.records)
}

func (p *producer) next() (arrow.RecordBatch, error) {
	if p.records == nil {
		p.records = make(chan arrow.RecordBatch, 1)
		go p.produce()
	}
	select {
	case rec, ok := <-p.records:
		if !ok {
			return nil, p.failure
		}
		return rec, nil
	case <-p.caller.Done():
		return nil, p.caller.Err()
	}
}

func (p *producer) stop() {
	p.cancel()
	if p.records == nil || p.drain(p.caller.Done()) {
		return
	}
	grace, cancel := context.WithTimeout(context.Background(), iteratorGrace)
	defer cancel()
	p.drain(grace.Done())
}

// drain drops records until the goroutine ends, and reports whether that came before giveUp.
func (p *producer) drain(giveUp <-chan struct{}) bool {
	for {
		select {
		case _, ok := <-p.records:
			if !ok {
				return true
			}
		case <-giveUp:
			return false
		}
	}
}

// reader is an array.RecordReader over a function. A record that is never released is only garbage.
type reader struct {
	extraRefs atomic.Int64
	schema    *arrow.Schema
	next      func() (arrow.RecordBatch, error) // returns nil after the last
	stop      func()
	current   arrow.RecordBatch
	err       error
}

func (r *reader) Schema() *arrow.Schema          { return r.schema }
func (r *reader) RecordBatch() arrow.RecordBatch { return r.current }
func (r *reader) Record() arrow.RecordBatch      { return r.current }
func (r *reader) Err() error                     { return r.err }
func (r *reader) Retain()                        { r.extraRefs.Add(1) }

func (r *reader) Next() bool {
	if r.current != nil {
		r.current.Release()
	}
	if r.err == nil {
		r.current, r.err = r.next()
	}
	return r.current != nil
}

func (r *reader) Release() {
	if r.extraRefs.Add(-1) == -1 {
		r.stop()
	}
}

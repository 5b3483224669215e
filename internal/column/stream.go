package column

import (
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/valuerange"
	"github.com/ursusbridge/ursusbridge/seams"
)

// Stream is a query's rows as the engine holds them, for a consumer inside this module: COPY, and the CLI.
//
// An Arrow stream gives a column one layout for all of its records. These batches keep their dictionaries, views
// and 64-bit decimals, which differ from batch to batch, and which the Parquet writer takes faster. They may also
// hold values that no row shows, in null slots and as unused categories, so they must never reach a client.
//
// A query is run either as a Stream or as Arrow records, and that is chosen before it starts.
type Stream interface {
	// Fields returns the columns.
	Fields() ([]Field, error)
	// Facts returns what is known of the rows as a whole. Fields must have succeeded.
	Facts() Facts
	// Next returns the next batch, or nil after the last. It has been through Conform, and its rows have passed the
	// seam checks. It never changes, so it may be kept.
	Next() (*Batch, error)
	// Close stops the query.
	Close()
}

// Facts are what a query's plan says of its rows, for the footer of a file.
type Facts struct {
	// Order is the first keys of ORDER BY, for as long as they are columns of the result.
	Order []SortedColumn
	// Copied is the metadata of the file that the rows are a whole copy of, if there is one.
	Copied arrow.Metadata
}

// SortedColumn is one key of an order.
type SortedColumn struct {
	Position         int
	Desc, NullsFirst bool
}

// StreamReader lets a Stream go where an array.RecordReader is asked for, as in bridge.Export. A consumer that knows
// this type reads Stream. Any other gets ordinary records, which agree with the schema.
type StreamReader struct {
	Stream Stream

	extraRefs atomic.Int64
	exporter  *Exporter
	records   []arrow.RecordBatch // of the current batch, starting with the current one
	err       error
}

// Schema implements array.RecordReader. It is nil if the query fails to start.
func (r *StreamReader) Schema() *arrow.Schema {
	if r.exporter == nil {
		fields, err := r.Stream.Fields()
		if err != nil {
			r.err = err
			return nil
		}
		r.exporter = NewExporter(WithoutUnusedCategories(fields), UTF8)
		r.exporter.Checked = true
	}
	return r.exporter.Schema()
}

// Next implements array.RecordReader.
func (r *StreamReader) Next() bool {
	if len(r.records) > 1 {
		r.records = r.records[1:]
		return true
	}
	r.records = nil
	if r.err != nil || r.Schema() == nil {
		return false
	}
	b, err := r.Stream.Next()
	if err != nil || b == nil {
		r.err = err
		return false
	}
	r.records, r.err = r.exporter.Records(b)
	return r.err == nil
}

// RecordBatch implements array.RecordReader.
func (r *StreamReader) RecordBatch() arrow.RecordBatch {
	if len(r.records) == 0 {
		return nil
	}
	return r.records[0]
}

// Record implements array.RecordReader.
func (r *StreamReader) Record() arrow.RecordBatch { return r.RecordBatch() }

// Err implements array.RecordReader.
func (r *StreamReader) Err() error { return r.err }

// Retain implements array.RecordReader.
func (r *StreamReader) Retain() { r.extraRefs.Add(1) }

// Release implements array.RecordReader. The last one closes the stream.
func (r *StreamReader) Release() {
	if r.extraRefs.Add(-1) == -1 {
		r.Stream.Close()
	}
}

// Conform returns a batch whose vectors have exactly the types of the fields, at every depth, with no constants and
// with decimals in 64 bits where that holds their precision. Categories may be codes on one side and text on the other.
func Conform(b *Batch, fields []Field) *Batch {
	out := &Batch{Cols: make([]*Vector, len(fields)), Len: b.Len}
	for i, f := range fields {
		b.Cols[i].Verify()
		out.Cols[i] = b.Cols[i].conformed(f.Type)
	}
	return out
}

func (v *Vector) conformed(t *Type) *Vector {
	if v.Type.Kind == Null || t.Kind == Null {
		return Nulls(t, v.Len)
	}
	v = v.Expand()
	if v.Type.Kind == Enum && !v.Type.Equal(t) {
		v = v.EnumText(v.Type)
	}
	switch {
	case t.Kind == Enum && v.Type.IsBytes():
		return v.mustBeEnum(t)
	case t.isDecimal64():
		v = v.Narrowed()
	case t.Physical() == List:
		v = v.trimmed()
	}
	out := v.As(t)
	if t.IsNested() {
		out.Kids = make([]*Vector, len(t.Fields))
		for i, f := range t.Fields {
			out.Kids[i] = v.Kids[i].conformed(f.Type)
		}
	}
	return out
}

// InRange reports whether every decimal and time slot of a batch from Conform, null or not, passes the seam checks.
// If not, Check decides.
func (b *Batch) InRange() bool { return all(b.Cols, (*Vector).inRange) }

func (v *Vector) inRange() bool {
	switch {
	case v.Type.Kind == Time:
		return valuerange.AllInDay(Values[int64](v), v.Type.Unit)
	case v.Layout == Narrow:
		return valuerange.DecimalsFit(v.Int64s(), v.Type.arrowPrecision())
	case v.Type.Physical() == Int128:
		digits := valuerange.DigitsOf(v.Type.arrowPrecision())
		var beyond uint64
		for _, x := range Values[seams.Int128](v) {
			beyond |= digits.Beyond(x.Hi, x.Lo)
		}
		return beyond == 0
	}
	return all(v.Kids, (*Vector).inRange)
}

// Check is seams.Check for a batch, so it refuses what a fetch of the same rows refuses, in the same words.
// It converts the batch to Arrow, so call it only for one that is not InRange.
func (b *Batch) Check(fields []Field, firstRow int64) error {
	recs, err := NewExporter(fields, AnyLayout).Records(b)
	if err != nil {
		return err
	}
	for _, rec := range recs {
		if err := seams.Check(rec, firstRow); err != nil {
			return err
		}
		firstRow += rec.NumRows()
	}
	return nil
}

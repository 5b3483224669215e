// Package ipcio reads Arrow IPC files and streams from outside.
//
// arrow-go's reader sizes allocations by lengths that it does not check, and decompresses all of a batch at once. So it
// parses only the schema, once that is checked (schema.go). A batch takes these steps:
//
//  1. Its metadata is read (messages.go and file.go), and gives the place of each buffer (batch.go).
//  2. The buffers of the selected columns are fetched, or left in the file if they are large (body.go).
//  3. Arrays are made of as many rows as a piece may have (array.go and views.go). Each buffer is decompressed as far
//     as those rows reach (buffer.go and compression.go), after its bytes are claimed (usage.go).
//  4. The piece is validated.
package ipcio

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/flatbuf"
	"github.com/ursusbridge/ursusbridge/internal/formats/cut"
	"github.com/ursusbridge/ursusbridge/seams"
)

var (
	errDamaged   = errs.New(errs.Data, "not an Arrow IPC file or stream, or a damaged one")
	errTruncated = errs.New(errs.Data, "the Arrow data ends early: it is truncated, or not Arrow")
)

func damaged(what string, args ...any) error {
	return errs.New(errs.Data, "the Arrow data is damaged: "+what, args...)
}

// Reader gives validated records, which stay valid for good. A large batch comes as several.
type Reader struct {
	*usage
	messages    *messages
	schema      *schema
	targetBytes int // of a piece

	selected     []int
	outputSchema *arrow.Schema
	dictionaries map[int]*dictionary // those that the selected columns use, by their ids
	outlineOnly  bool

	current   *batch
	rowsLeft  int // of the current batch
	pieceRows int
	row       int64
}

// NewReader is OpenStream for data of our own, to which no memory limit applies.
func NewReader(in io.Reader, size int64) (*Reader, error) {
	return OpenStream(context.Background(), in, size)
}

// OpenStream reads the schema of input that cannot seek. size is that of the input as stored, which may be compressed.
func OpenStream(ctx context.Context, in io.Reader, size int64) (*Reader, error) {
	return open(ctx, func(u *usage) (*messages, error) { return sequentialMessages(u, in, size), nil })
}

// Open reads the schema of a file or a stream.
func Open(ctx context.Context, in io.ReaderAt, size int64) (*Reader, error) {
	return open(ctx, func(u *usage) (*messages, error) { return storedMessages(u, in, size) })
}

func open(ctx context.Context, start func(*usage) (*messages, error)) (_ *Reader, err error) {
	r := &Reader{usage: newUsage(ctx), targetBytes: cut.TargetBytes(ctx)}
	defer func() {
		if err != nil {
			r.Close()
		}
	}()
	defer explain(&err)
	r.messages, err = start(r.usage)
	if err != nil {
		return nil, err
	}
	first, err := r.messages.next()
	if err != nil {
		return nil, err
	}
	r.schema, err = parseSchema(first)
	if err != nil {
		return nil, err
	}
	all := make([]int, len(r.schema.columns))
	for i := range all {
		all[i] = i
	}
	r.Select(all)
	return r, nil
}

// explain replaces a panic of arrow-go, and gives a kind to an error that has none. It must be deferred.
func explain(err *error) {
	switch {
	case recover() != nil:
		*err = errDamaged
	case errors.Is(*err, io.ErrUnexpectedEOF):
		*err = errTruncated
	}
	*err = errs.Default(errs.Data, *err)
}

// Schema returns the schema, with all its columns.
func (r *Reader) Schema() *arrow.Schema { return r.schema.parsed }

// Select narrows the records to some columns, before any is read. The others are neither decompressed nor checked.
func (r *Reader) Select(columns []int) {
	r.selected = columns
	r.dictionaries = map[int]*dictionary{}
	fields := make([]arrow.Field, len(columns))
	for i, k := range columns {
		fields[i] = r.Schema().Field(k)
		r.schema.columns[k].eachDictionary(r.addDictionary)
	}
	r.outputSchema = arrow.NewSchema(fields, new(r.Schema().Metadata()))
}

// Read returns the next record, or nil after the last.
func (r *Reader) Read() (_ arrow.RecordBatch, err error) {
	defer explain(&err)
	r.dropPiece()
	if r.rowsLeft == 0 {
		if more, err := r.nextBatch(); !more {
			return nil, err
		}
		if err := r.planPieces(); err != nil {
			return nil, err
		}
	}
	rows := min(r.pieceRows, r.rowsLeft)
	rec, err := r.record(rows)
	if err == nil && rows == r.rowsLeft {
		err = r.finishDecoders()
	}
	if err != nil {
		return nil, err
	}
	if err := seams.Validate(rec, r.row); err != nil {
		return nil, err
	}
	r.rowsLeft -= rows
	r.row += int64(rows)
	return rec, nil
}

// Outline is Read for a caller that wants no values. It returns the length of the next batch, and a record of no rows
// that has its dictionaries. Those are not validated, and a large one that is not ordered is left empty.
func (r *Reader) Outline() (_ arrow.RecordBatch, rows int, err error) {
	defer explain(&err)
	r.outlineOnly = true
	if more, err := r.nextBatch(); !more {
		return nil, 0, err
	}
	rec, err := r.record(0)
	return rec, r.current.rows, err
}

// Held returns the bytes that the last record may keep alive, apart from the dictionaries that later ones use too.
func (r *Reader) Held() int { return r.batchBytes + r.pieceBytes }

// Close gives back the reader's memory.
func (r *Reader) Close() {
	r.dropBatch()
	r.claim.Release()
}

// nextBatch reads the messages up to the next record batch, and reports whether there is one.
func (r *Reader) nextBatch() (bool, error) {
	r.current = nil
	r.dropBatch()
	for {
		m, err := r.messages.next()
		if m == nil {
			return false, err
		}
		switch m.kind {
		case flatbuf.HeaderDictionaryBatch:
			err = r.readDictionary(m)
			r.batchBytes -= (1 + parsedPerByte) * len(m.metadata) // Nothing of the metadata is kept.
		case flatbuf.HeaderRecordBatch:
			r.current, err = parseBatch(m, m.header, r.schema.columns)
			return err == nil, err
		default:
			err = damaged("a message after the schema is neither a record batch nor a dictionary")
		}
		if err != nil {
			return false, err
		}
	}
}

// planPieces fetches the selected columns of the current batch, and decides how many rows each record gets.
func (r *Reader) planPieces() error {
	const (
		wordBits = 64 // Bitmaps need no shifting if pieces have a multiple of this many rows.
		// Each record's dictionaries are validated again, so a piece is at least this fraction of them.
		dictionaryDivisor = 4
	)
	var buffers []*buffer
	for _, k := range r.selected {
		buffers = r.current.columns[k].appendBuffers(buffers)
	}
	size, err := r.fetch(buffers)
	if err != nil {
		return err
	}
	pieces := size/max(r.targetBytes, r.dictionaryBytes/dictionaryDivisor) + 1
	r.rowsLeft = r.current.rows
	r.pieceRows = (r.rowsLeft + pieces - 1) / pieces
	if pieces > 1 && r.pieceRows > wordBits*pieces {
		r.pieceRows += -r.pieceRows & (wordBits - 1)
	}
	return nil
}

// record takes the next rows of the current batch.
func (r *Reader) record(rows int) (arrow.RecordBatch, error) {
	columns := make([]arrow.Array, len(r.selected))
	for i, k := range r.selected {
		data, err := r.take(r.current.columns[k], rows)
		if errs.KindOf(err) == errs.Memory {
			return nil, errs.New(errs.Memory, "column %q: %w", r.outputSchema.Field(i).Name, err)
		}
		if err != nil {
			return nil, err
		}
		columns[i] = array.MakeFromData(data)
	}
	return array.NewRecordBatch(r.outputSchema, columns, int64(rows)), nil
}

// ReadAll returns the schema and the records of a stream that is in memory.
func ReadAll(stream []byte) (*arrow.Schema, []arrow.RecordBatch, error) {
	r, err := NewReader(bytes.NewReader(stream), int64(len(stream)))
	if err != nil {
		return nil, nil, err
	}
	var records []arrow.RecordBatch
	for {
		rec, err := r.Read()
		if rec == nil {
			return r.Schema(), records, err
		}
		records = append(records, rec)
	}
}

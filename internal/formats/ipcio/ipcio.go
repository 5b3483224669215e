// Package ipcio reads Arrow IPC files and streams from outside.
//
// arrow-go sizes allocations by lengths that it does not check, and Go cannot recover from an allocation that
// fails. So each message is checked before arrow-go sees it (schema.go and batch.go), and each record afterwards.
package ipcio

import (
	"bufio"
	"bytes"
	"cmp"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/seams"
)

var errDamaged = errs.New(errs.Data, "not an Arrow IPC file or stream, or a damaged one")

func damaged(what string, args ...any) error {
	return errs.New(errs.Data, "the Arrow data is damaged: "+what, args...)
}

// Reader gives validated records, which stay valid for good.
type Reader struct {
	inner    *ipc.Reader
	messages *messages
	row      int64
}

// NewReader reads the schema of a stream. size is that of the input as stored, which may be compressed.
func NewReader(in io.Reader, size int64) (*Reader, error) {
	const paddedMagic = 8
	buffered := bufio.NewReader(in)
	if head, _ := buffered.Peek(paddedMagic); bytes.HasPrefix(head, []byte(Magic)) {
		_, _ = buffered.Discard(paddedMagic) // a file is a stream between a mark and a footer
		return newReader(buffered, size, markRequired)
	}
	return newReader(buffered, size, markOptional)
}

func newReader(in *bufio.Reader, size int64, end ending) (_ *Reader, err error) {
	m := newMessages(in, size, end)
	defer m.explain(&err)
	inner, err := ipc.NewReaderFromMessageReader(m, ipc.WithAllocator(&m.allocator))
	if err != nil {
		return nil, err
	}
	if err := arrowbuf.CheckMaps(inner.Schema()); err != nil {
		return nil, err
	}
	m.schema.setTypes(inner.Schema())
	return &Reader{inner: inner, messages: m}, nil
}

// Schema returns the schema.
func (r *Reader) Schema() *arrow.Schema { return r.inner.Schema() }

// Read returns the next record, or nil after the last.
func (r *Reader) Read() (_ arrow.RecordBatch, err error) {
	defer r.messages.explain(&err)
	if !r.inner.Next() {
		return nil, cmp.Or(r.messages.failure, r.inner.Err())
	}
	rec := r.inner.RecordBatch()
	rec.Retain()
	if err := seams.Validate(rec, r.row); err != nil {
		return nil, err
	}
	r.row += rec.NumRows()
	return rec, nil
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

// Package ipcio reads Arrow IPC files and streams from outside. arrow-go sizes allocations by lengths that it
// does not check, so each message is checked before arrow-go sees it, and each record afterwards.
package ipcio

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/flatbuf"
	"github.com/ursusbridge/ursusbridge/seams"
)

const (
	maxMetadata = 64 << 20
	maxBuffer   = 8 << 30
	maxRatio    = 1 << 15 // the most that zstd compresses by
)

var errDamaged = errs.New(errs.Data, "not an Arrow IPC file or stream, or a damaged one")

// Reader gives validated records, which stay valid for good.
type Reader struct {
	inner    *ipc.Reader
	messages *messages
	row      int64
}

// NewReader reads the schema. size is that of the input as stored, and bounds what a buffer may claim.
func NewReader(in io.Reader, size int64) (r *Reader, err error) {
	m := &messages{in: bufio.NewReader(in), alloc: allocator{memory.NewGoAllocator(), min(size*maxRatio, maxBuffer)}}
	if head, _ := m.in.Peek(8); bytes.HasPrefix(head, []byte(Magic)) {
		_, _ = m.in.Discard(8) // a file is a stream between a mark and a footer
		m.mustEnd = true
	}
	r = &Reader{messages: m}
	defer r.explain(&err)
	r.inner, err = ipc.NewReaderFromMessageReader(m, ipc.WithAllocator(m.alloc))
	return r, err
}

// explain replaces what arrow-go made of a fault, a panic included.
func (r *Reader) explain(err *error) {
	if recover() != nil {
		*err = errDamaged
	}
	if *err != nil {
		*err = errs.Default(errs.Data, cmp.Or(r.messages.failure, *err))
	}
}

// Schema returns the schema.
func (r *Reader) Schema() *arrow.Schema { return r.inner.Schema() }

// Read returns the next record, or nil after the last.
func (r *Reader) Read() (rec arrow.RecordBatch, err error) {
	defer r.explain(&err)
	if !r.inner.Next() {
		return nil, cmp.Or(r.messages.failure, r.inner.Err())
	}
	rec = r.inner.RecordBatch()
	rec.Retain()
	if err := seams.Validate(rec, r.row); err != nil {
		return nil, err
	}
	r.row += rec.NumRows()
	return rec, nil
}

// allocator refuses a decompressed size that the input cannot hold. arrow-go turns its panic into an error.
type allocator struct {
	memory.Allocator
	limit int64
}

func (a allocator) Allocate(size int) []byte { return a.Reallocate(size, nil) }

func (a allocator) Reallocate(size int, old []byte) []byte {
	if int64(size) > a.limit {
		panic(errDamaged)
	}
	return a.Allocator.Reallocate(size, old)
}

// messages implements ipc.MessageReader.
type messages struct {
	in      *bufio.Reader
	alloc   allocator
	mustEnd bool // with the end-of-stream mark
	failure error
}

func (m *messages) Retain()  {}
func (m *messages) Release() {}

func (m *messages) Message() (*ipc.Message, error) {
	msg, err := m.read()
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errs.New(errs.Data, "the Arrow data ends early: it is truncated, or not Arrow")
	}
	if err != io.EOF {
		m.failure = err
	}
	return msg, err
}

// bytes reads n bytes, allocating no faster than they arrive.
func (m *messages) bytes(n int) ([]byte, error) {
	var out []byte
	for len(out) < n {
		have := len(out)
		out = append(make([]byte, 0, min(n, max(4*have, 16<<20))), out...)
		if _, err := io.ReadFull(m.in, out[have:cap(out)]); err == io.EOF {
			return nil, io.ErrUnexpectedEOF
		} else if err != nil {
			return nil, err
		}
		out = out[:cap(out)]
	}
	return out, nil
}

func (m *messages) read() (*ipc.Message, error) {
	if _, err := m.in.Peek(1); err == io.EOF && !m.mustEnd {
		return nil, io.EOF
	}
	prefix, err := m.bytes(4)
	if string(prefix) == "\xff\xff\xff\xff" { // absent before Arrow 0.15
		prefix, err = m.bytes(4)
	}
	if err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint32(prefix)
	if size == 0 {
		return nil, io.EOF
	} else if size > maxMetadata {
		return nil, errDamaged
	}
	meta, err := m.bytes(int(size))
	if err != nil {
		return nil, err
	}
	bodySize, ok := check(flatbuf.New(meta))
	if !ok {
		return nil, errDamaged
	}
	body, err := m.bytes(bodySize)
	if err != nil {
		return nil, err
	}
	return ipc.NewMessage(memory.NewBufferBytes(meta), memory.NewBufferBytes(body)), nil
}

// check walks every vector of a Message table, as Message.fbs and Schema.fbs lay it out.
func check(b *flatbuf.Reader) (bodySize int, ok bool) {
	const schema, dictionaryBatch = 1, 2
	message := b.Follow(0)
	header := b.Child(message, 2)
	b.Metadata(message, 4)
	switch b.Scalar(message, 1, 1, 0) {
	case schema:
		checkFields(b, header, 1, 0)
		b.Metadata(header, 2)
	case dictionaryBatch:
		checkBatch(b, b.Child(header, 1))
	default:
		checkBatch(b, header)
	}
	bodySize = b.Scalar(message, 3, 8, 0)
	return bodySize, bodySize >= 0 && !b.Failed()
}

func checkFields(b *flatbuf.Reader, table, field, depth int) {
	const timestamp, union = 10, 14
	if depth > 2*seams.MaxDepth {
		b.Fail()
	}
	start, n := b.Vector(table, field, 4, 128)
	for i := 0; i < n && !b.Failed(); i++ {
		f := b.Follow(start + 4*i)
		b.Text(f, 0)
		b.Metadata(f, 6)
		switch b.Scalar(f, 2, 1, 0) {
		case timestamp:
			b.Text(b.Child(f, 3), 1)
		case union:
			b.Vector(b.Child(f, 3), 1, 4, 4)
		}
		checkFields(b, f, 5, depth+1)
	}
}

func checkBatch(b *flatbuf.Reader, batch int) {
	b.Vector(batch, 1, 16, 0)
	_, buffers := b.Vector(batch, 2, 16, 0)
	start, n := b.Vector(batch, 4, 8, 0)
	for i := range n {
		if variadic := b.Number(start+8*i, 8); variadic < 0 || variadic > buffers {
			b.Fail()
		}
	}
}

package ipcio

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/flatbuf"
)

const (
	maxMetadata = 64 << 20
	lengthSize  = 4 // of the length before a message, and after a footer

	// The first allocation for a message is as large as the input, within these bounds.
	minFirstRead = 4 << 10
	maxFirstRead = 16 << 20
)

// ending says whether the input ends with the end-of-stream mark.
type ending int

const (
	markOptional  ending = iota // a stream
	markRequired                // a file that is read from its start
	markForbidden               // the blocks that a file's footer lists
)

// messages is an ipc.MessageReader that gives only messages that have passed the checks.
type messages struct {
	in        *bufio.Reader
	firstRead int
	ending    ending
	failure   error

	schema          *schema // nil before the first message
	dictionaryBytes int     // the decompressed size of all dictionaries so far
	allocator       allocator
}

func newMessages(in *bufio.Reader, size int64, end ending) *messages {
	return &messages{
		in:        in,
		firstRead: int(min(max(size, minFirstRead), maxFirstRead)),
		ending:    end,
		allocator: allocator{Allocator: memory.NewGoAllocator()},
	}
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

// explain replaces what arrow-go made of a fault, a panic included. It must be deferred.
func (m *messages) explain(err *error) {
	if recover() != nil {
		*err = errDamaged
	}
	if *err != nil {
		*err = errs.Default(errs.Data, cmp.Or(m.failure, *err))
	}
}

func (m *messages) read() (*ipc.Message, error) {
	length, err := m.readLength()
	if err != nil {
		return nil, err
	}
	metadata, err := m.readBytes(length)
	if err != nil {
		return nil, err
	}
	b := flatbuf.New(metadata)
	message := b.Root()
	b.Metadata(message, flatbuf.MessageMetadata)
	bodyLength := b.Int64(message, flatbuf.MessageBodyLength)
	if b.Failed() || bodyLength < 0 {
		return nil, errDamaged
	}
	body, err := m.readBytes(bodyLength)
	if err != nil {
		return nil, err
	}
	err = m.check(b, message, body)
	if b.Failed() {
		return nil, errDamaged
	}
	if err != nil {
		return nil, err
	}
	return ipc.NewMessage(memory.NewBufferBytes(metadata), memory.NewBufferBytes(body)), nil
}

// readLength returns the length of the next message's metadata, or io.EOF after the last message.
func (m *messages) readLength() (int, error) {
	if _, err := m.in.Peek(1); err == io.EOF && m.ending != markRequired {
		return 0, io.EOF
	}
	prefix, err := m.readBytes(lengthSize)
	if string(prefix) == flatbuf.Continuation {
		prefix, err = m.readBytes(lengthSize)
	}
	if err != nil {
		return 0, err
	}
	length := binary.LittleEndian.Uint32(prefix)
	switch {
	case length == 0 && m.ending == markForbidden:
		return 0, damaged("the footer lists a batch that is not there")
	case length == 0:
		return 0, io.EOF
	case length > maxMetadata:
		return 0, errDamaged
	}
	return int(length), nil
}

// readBytes reads n bytes, allocating no faster than they arrive.
func (m *messages) readBytes(n int) ([]byte, error) {
	const growth = 4
	var out []byte
	for len(out) < n {
		grown := make([]byte, min(n, max(growth*len(out), m.firstRead)))
		have := copy(grown, out)
		_, err := io.ReadFull(m.in, grown[have:])
		if err == io.EOF {
			return nil, io.ErrUnexpectedEOF
		}
		if err != nil {
			return nil, err
		}
		out = grown
	}
	return out, nil
}

func (m *messages) check(b *flatbuf.Reader, message int, body []byte) error {
	header := b.Child(message, flatbuf.MessageHeader)
	kind := b.Int8(message, flatbuf.MessageHeaderType)
	switch {
	case m.schema == nil && kind == flatbuf.HeaderSchema:
		m.schema = checkSchema(b, header)
		return nil
	case m.schema == nil:
		return errDamaged
	case kind == flatbuf.HeaderRecordBatch:
		version := b.Int16(message, flatbuf.MessageVersion, 0)
		sizes, err := checkBatch(b, header, version, body, m.schema.columns)
		m.allocator.limit = max(sizes.largest, m.dictionaryBytes)
		return err
	case kind == flatbuf.HeaderDictionaryBatch:
		id := b.Int64(header, flatbuf.DictionaryBatchID)
		values, ok := m.schema.dictionaries[id]
		if !ok {
			return damaged("no column uses dictionary %d", id)
		}
		const version = 0 // arrow-go loads a dictionary without looking at its version
		sizes, err := checkBatch(b, b.Child(header, flatbuf.DictionaryBatchData), version, body, values)
		m.dictionaryBytes += sizes.total
		m.allocator.limit = sizes.largest
		return err
	}
	return damaged("a message after the schema is neither a record batch nor a dictionary")
}

// allocator refuses a buffer that the data read so far cannot fill. arrow-go asks for one to decompress, and to
// join a dictionary with its deltas, by offsets that nobody has checked yet. It turns the panic into an error.
type allocator struct {
	memory.Allocator
	limit int
}

func (a *allocator) Allocate(size int) []byte { return a.Reallocate(size, nil) }

func (a *allocator) Reallocate(size int, old []byte) []byte {
	const slack = 1 << 20 // for padding, and for a validity bitmap that only one of the deltas had
	if size > a.limit+slack {
		panic(errDamaged)
	}
	return a.Allocator.Reallocate(size, old)
}

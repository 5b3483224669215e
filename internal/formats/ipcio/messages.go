package ipcio

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"

	"github.com/ursusbridge/ursusbridge/internal/base/flatbuf"
)

const (
	maxMetadata = 64 << 20
	maxBody     = 1 << 48 // keeps sums of sizes far from overflowing
	lengthSize  = 4       // of the length before a message, and after a footer

	// parsedPerByte is about how many bytes the arrays of a batch take for each byte of its metadata.
	parsedPerByte = 4

	// The first allocation for bytes that may not be there is as large as the input, within these bounds.
	minFirstRead = 4 << 10
	maxFirstRead = 16 << 20

	// readAheadBytes is large because each read from a remote store is a request.
	readAheadBytes = 4 << 20
)

// ending says whether the input ends with the end-of-stream mark.
type ending int

const (
	markOptional  ending = iota // a stream
	markRequired                // a file that is read from its start
	markForbidden               // the blocks that a file's footer lists
)

// messages reads the metadata of each message, and of its body only what is asked for.
type messages struct {
	*usage
	in        *bufio.Reader
	stored    io.ReaderAt // nil if the input cannot seek
	firstRead int
	ending    ending

	at, end            int // where in is, and where it ends if the input can seek
	bodyStart, bodyEnd int // of the last message

	// These are for a file that is read by its footer.
	schema *message
	blocks []block
}

// message is the metadata of one message. Reading past its bounds fails the flatbuffer.
type message struct {
	*flatbuf.Reader
	metadata      []byte
	kind, version int
	header        int
	bodyLength    int
}

// sequentialMessages reads input that cannot seek.
func sequentialMessages(u *usage, in io.Reader, size int64) *messages {
	const paddedMagic = 8
	m := &messages{usage: u, in: bufio.NewReader(in), firstRead: int(min(max(size, minFirstRead), maxFirstRead))}
	if head, _ := m.in.Peek(paddedMagic); bytes.HasPrefix(head, []byte(fileMagic)) {
		_, _ = m.in.Discard(paddedMagic) // a file is a stream between a mark and a footer
		m.ending = markRequired
	}
	return m
}

// storedMessages reads a file or a stream that can seek.
func storedMessages(u *usage, in io.ReaderAt, size int64) (*messages, error) {
	m := &messages{usage: u, stored: in}
	head := make([]byte, len(fileMagic))
	_, _ = in.ReadAt(head, 0) // a fault shows again when the stream is read
	if string(head) == fileMagic {
		m.in = bufio.NewReader(nil)
		m.ending = markForbidden
		return m, m.readFooter(int(size))
	}
	m.in = bufio.NewReaderSize(nil, int(min(size, readAheadBytes)))
	m.seek(0, int(size))
	return m, nil
}

func (m *messages) seek(at, end int) {
	m.at, m.end = at, end
	m.in.Reset(io.NewSectionReader(m.stored, int64(at), int64(end-at)))
}

// skipTo passes over the bytes before a place.
func (m *messages) skipTo(place int) error {
	const longestSkip = 1 << 20
	if m.stored != nil && place-m.at > m.in.Buffered() {
		m.seek(place, m.end)
	}
	for m.at < place {
		if err := m.ctx.Err(); err != nil {
			return err
		}
		n, err := m.in.Discard(min(place-m.at, longestSkip))
		m.at += n
		if err == io.EOF {
			return errTruncated
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readBytes reads n bytes that are kept as long as the batch.
func (m *messages) readBytes(n int) ([]byte, error) {
	sure := m.firstRead
	if m.stored != nil {
		if n > m.end-m.at {
			return nil, errTruncated
		}
		sure = n
	}
	m.at += n
	return m.read(&m.batchBytes, m.in, n, sure)
}

// next returns the next message, or nil after the last.
func (m *messages) next() (*message, error) {
	if first := m.schema; first != nil {
		m.schema = nil
		return first, nil
	}
	if more, err := m.leaveMessage(); !more {
		return nil, err
	}
	length, err := m.readLength()
	if length == 0 {
		return nil, err
	}
	metadata, err := m.readBytes(length)
	if err != nil {
		return nil, err
	}
	msg, err := m.parse(metadata)
	if err != nil {
		return nil, err
	}
	m.bodyStart = m.at
	m.bodyEnd = m.at + msg.bodyLength
	if m.stored != nil && m.bodyEnd > m.end {
		return nil, errTruncated
	}
	return msg, nil
}

// leaveMessage moves to where the next message starts, and reports whether there may be one.
func (m *messages) leaveMessage() (bool, error) {
	if m.ending != markForbidden {
		err := m.skipTo(m.bodyEnd)
		return err == nil, err
	}
	if len(m.blocks) == 0 {
		return false, nil
	}
	m.seek(m.blocks[0].start, m.blocks[0].end)
	m.blocks = m.blocks[1:]
	return true, nil
}

// readLength returns the length of the next message's metadata, or 0 after the last message.
func (m *messages) readLength() (int, error) {
	if _, err := m.in.Peek(1); err == io.EOF && m.ending == markOptional {
		return 0, nil
	}
	prefix := make([]byte, lengthSize)
	err := m.fill(m.in, prefix)
	m.at += lengthSize
	if err == nil && string(prefix) == flatbuf.Continuation {
		err = m.fill(m.in, prefix)
		m.at += lengthSize
	}
	length := binary.LittleEndian.Uint32(prefix)
	switch {
	case err != nil:
		return 0, err
	case length == 0 && m.ending == markForbidden:
		return 0, damaged("the footer lists a batch that is not there")
	case length > maxMetadata:
		return 0, errDamaged
	}
	return int(length), nil
}

func (m *messages) parse(metadata []byte) (*message, error) {
	b := flatbuf.New(metadata)
	root := b.Root()
	b.Metadata(root, flatbuf.MessageMetadata)
	msg := &message{
		Reader:     b,
		metadata:   metadata,
		kind:       b.Int8(root, flatbuf.MessageHeaderType),
		version:    b.Int16(root, flatbuf.MessageVersion, 0),
		header:     b.Child(root, flatbuf.MessageHeader),
		bodyLength: b.Int64(root, flatbuf.MessageBodyLength),
	}
	if b.Failed() || msg.bodyLength < 0 || msg.bodyLength > maxBody {
		return nil, errDamaged
	}
	return msg, m.add(&m.batchBytes, parsedPerByte*len(metadata))
}

package rejects

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"os"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// Rows holds the bad rows of one chunk. The zero value is empty.
type Rows struct {
	encoded []byte // for each row: its line, and then its text and its reason, each after its length
}

// Add appends a row, which must not lie above the last one. It copies the text, without its final line break.
func (r *Rows) Add(line int, text []byte, reason string) {
	text = bytes.TrimRight(text, "\r\n")
	if !utf8.Valid(text) {
		text = asBlobLiteral(text)
		reason += "; cast the text to BLOB for its bytes"
	}
	r.encoded = binary.AppendUvarint(r.encoded, uint64(line))
	for _, value := range [][]byte{text, bytes.ToValidUTF8([]byte(reason), []byte("?"))} {
		r.encoded = binary.AppendUvarint(r.encoded, uint64(len(value)))
		r.encoded = append(r.encoded, value...)
	}
}

// Size returns about the most bytes that a row takes, from when it is added until it is published.
func Size(text []byte) int {
	const (
		reasonBytes = 256
		copies      = 5 // It is read back, put in a batch, encoded and compressed, beside the row before it.
	)
	if utf8.Valid(text) {
		return reasonBytes + copies*len(text)
	}
	return reasonBytes + copies*len(text)*len(`\xFF`)
}

// asBlobLiteral spells bytes as the text that a cast to BLOB turns back into them.
func asBlobLiteral(text []byte) (literal []byte) {
	const digits = "0123456789ABCDEF"
	for _, c := range text {
		if c >= utf8.RuneSelf || c == '\\' {
			literal = append(literal, '\\', 'x', digits[c>>4], digits[c&0xf])
		} else {
			literal = append(literal, c)
		}
	}
	return literal
}

// spool is a temporary file, which is made when it is first written.
type spool struct {
	mu   sync.Mutex
	file *os.File
	size int64
}

// segment is the place of one chunk's rows in the spool.
type segment struct {
	offset int64
	size   int
	chunk  int
}

func (s *spool) close() {
	if s.file != nil {
		s.file.Close()
		_ = os.Remove(s.file.Name()) // Only Windows still has it.
	}
}

// Log takes the bad rows of one file. Workers may add to it at once, and in any order. The zero value keeps nothing.
type Log struct {
	input    string
	spool    *spool    // nil if the rows are not kept
	segments []segment // guarded by the spool's lock
}

// Add keeps the rows of a chunk. chunk is any number that grows from one chunk of the file to the next.
func (l *Log) Add(chunk int, rows Rows) (err error) {
	if len(rows.encoded) == 0 || l.spool == nil {
		return nil
	}
	s := l.spool
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		s.file, err = localfs.CreateNameless("rejects")
		if err != nil {
			return errs.New(errs.IO, "keeping the rejects of %s: %w", l.input, err)
		}
	}
	if _, err := s.file.WriteAt(rows.encoded, s.size); err != nil {
		return errs.New(errs.IO, "keeping the rejects of %s: %w", l.input, err)
	}
	l.segments = append(l.segments, segment{offset: s.size, size: len(rows.encoded), chunk: chunk})
	s.size += int64(len(rows.encoded))
	return nil
}

// row is a bad row, as the rejects file has it.
type row struct {
	file         string
	line         int64
	text, reason string
}

// cursor reads a log's rows in the order of the file.
type cursor struct {
	log      *Log
	segments []segment
	encoded  []byte
	row      row
	ended    bool
}

func (c *cursor) advance() error {
	if len(c.encoded) == 0 {
		c.ended = len(c.segments) == 0
		if c.ended {
			return nil
		}
		c.encoded = make([]byte, c.segments[0].size)
		if _, err := c.log.spool.file.ReadAt(c.encoded, c.segments[0].offset); err != nil {
			return errs.New(errs.IO, "reading back the rejects of %s: %w", c.log.input, err)
		}
		c.segments = c.segments[1:]
	}
	c.row.line = int64(c.number())
	c.row.text = c.text()
	c.row.reason = c.text()
	return nil
}

func (c *cursor) number() uint64 {
	n, size := binary.Uvarint(c.encoded)
	c.encoded = c.encoded[size:]
	return n
}

func (c *cursor) text() string {
	size := c.number()
	text := mem.String(c.encoded[:size])
	c.encoded = c.encoded[size:]
	return text
}

// merge visits the rows of several passes over one file by their lines. A row that several passes found comes once.
func merge(logs []*Log, visit func(row) error) error {
	cursors := make([]*cursor, len(logs))
	for i, log := range logs {
		slices.SortFunc(log.segments, func(a, b segment) int { return cmp.Compare(a.chunk, b.chunk) })
		cursors[i] = &cursor{log: log, segments: log.segments, row: row{file: log.input}}
		if err := cursors[i].advance(); err != nil {
			return err
		}
	}
	for {
		cursors = slices.DeleteFunc(cursors, func(c *cursor) bool { return c.ended })
		if len(cursors) == 0 {
			return nil
		}
		next := slices.MinFunc(cursors, func(a, b *cursor) int { return cmp.Compare(a.row.line, b.row.line) }).row
		if err := visit(next); err != nil {
			return err
		}
		for _, c := range cursors {
			if c.row.line != next.line || c.row.text != next.text {
				continue
			}
			if err := c.advance(); err != nil {
				return err
			}
		}
	}
}

package csvio

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"slices"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

var (
	chunkBytes = 1 << 20  // tests lower it
	maxRecord  = 64 << 20 // an unclosed quote would otherwise swallow the file
)

// chunk is a run of whole records, which one worker parses.
type chunk struct {
	text  []byte
	line  int // of its first byte, from 1
	cells []cell
}

var chunkPool = sync.Pool{New: func() any { return new(chunk) }}

func lineBreaks(text []byte) int {
	if n := bytes.Count(text, []byte{'\n'}); n > 0 {
		return n
	}
	return bytes.Count(text, []byte{'\r'})
}

func (c *chunk) lineAt(offset int) int { return c.line + lineBreaks(c.text[:offset]) }

// splitter cuts a file's text into chunks.
type splitter struct {
	ctx    context.Context
	file   *File
	source io.Closer
	text   io.Reader
	rest   []byte
	line   int
	ended  bool
}

func (f *File) split(ctx context.Context) (*splitter, error) {
	decoder, err := f.opts.decoder()
	if err != nil {
		return nil, err
	}
	source, err := f.open(ctx)
	if err != nil {
		return nil, err
	}
	text := transform.NewReader(bufio.NewReaderSize(source, 1<<20), unicode.BOMOverride(decoder))
	return &splitter{ctx: ctx, file: f, source: source, text: text, line: 1}, nil
}

// fill reads n more bytes onto text, or to the end.
func (s *splitter) fill(text []byte, n int) ([]byte, error) {
	text = slices.Grow(text, n)
	for want := len(text) + n; len(text) < want && !s.ended; {
		got, err := s.text.Read(text[len(text):want])
		if text, s.ended = text[:len(text)+got], err == io.EOF; err != nil && !s.ended {
			return nil, errs.New(errs.KindOf(errs.Default(errs.Data, err)), "%s: %w", s.file.name, err)
		}
	}
	if s.ended { // Windows's copy command ends a text with Ctrl-Z
		text = bytes.TrimSuffix(text, []byte{0x1a})
	}
	return text, s.ctx.Err()
}

// skipPreamble passes over the title and the header.
func (s *splitter) skipPreamble() error {
	text, err := s.fill(nil, s.file.preamble)
	s.line += lineBreaks(text)
	return err
}

// next returns the next chunk, or nil at the end.
func (s *splitter) next() (c *chunk, err error) {
	c = chunkPool.Get().(*chunk)
	c.text, c.line = append(c.text[:0], s.rest...), s.line
	end := 0
	for end == 0 {
		if len(c.text) > maxRecord {
			return nil, s.file.fault(s.line, "the row is longer than the limit of %d MB: is a quote left open?", maxRecord>>20)
		}
		if c.text, err = s.fill(c.text, max(chunkBytes, len(c.text))); err != nil || len(c.text) == 0 {
			return nil, err
		}
		if end = len(c.text); !s.ended {
			end = s.file.dialect.lastBoundary(c.text)
		}
	}
	c.text, s.rest = c.text[:end], append(s.rest[:0], c.text[end:]...)
	s.line += lineBreaks(c.text)
	return c, nil
}

// checkText refuses what is not text. A decoder marks bytes that it cannot read with U+FFFD.
func (f *File) checkText(c *chunk) error {
	at, likely := -1, "windows-1252"
	if c.line == 1 { // UTF-16 with no byte-order mark passes for UTF-8, but for its zero bytes
		if at = bytes.IndexByte(firstLine(c.text), 0); at >= 0 {
			likely = [...]string{"utf-16be", "utf-16le"}[at%2]
		}
	}
	if at < 0 && (!utf8.Valid(c.text) || f.opts.Encoding != "") {
		for at = 0; at < len(c.text); {
			r, size := utf8.DecodeRune(c.text[at:])
			if r == utf8.RuneError && (size == 1 || f.opts.Encoding != "") {
				break
			}
			at += size
		}
	}
	if at < 0 || at == len(c.text) {
		return nil
	}
	name := f.opts.Encoding
	if name == "" {
		name = "UTF-8"
	}
	return f.fault(c.lineAt(at), "the bytes are not %s text: set the encoding option, as in read_csv(path, encoding = '%s')", name, likely)
}

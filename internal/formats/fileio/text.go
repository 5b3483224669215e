package fileio

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// This file has what the readers of text share: they fill a buffer, cut it into chunks, and give those to workers.

// ChunkBytes lets a chunk and the places of its values stay in the second-level cache while each column is made.
const ChunkBytes = 256 << 10

// Opener opens a file at its first byte. It is called for each pass.
type Opener = func(context.Context) (io.ReadCloser, error)

// Text reads a file as UTF-8, without its byte-order mark.
type Text struct {
	io.Closer
	// Ended says that the last byte has been read.
	Ended bool

	ctx    context.Context
	name   string
	reader io.Reader
}

// OpenText opens a file. decoder is for a file without a byte-order mark, and may be transform.Nop.
func OpenText(ctx context.Context, name string, open Opener, decoder transform.Transformer) (*Text, error) {
	source, err := open(ctx)
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewReader(source)
	t := &Text{Closer: source, ctx: ctx, name: name, reader: buffered}
	// A transformer copies all the text twice, so it is left out where the first byte cannot start a mark.
	const firstBytesOfMarks = "\xef\xfe\xff"
	head, err := buffered.Peek(1)
	if err != nil && err != io.EOF {
		source.Close()
		return nil, t.fault(err)
	}
	if decoder != transform.Nop || len(head) > 0 && bytes.IndexByte([]byte(firstBytesOfMarks), head[0]) >= 0 {
		t.reader = transform.NewReader(buffered, unicode.BOMOverride(decoder))
	}
	return t, nil
}

func (t *Text) fault(err error) error { return Named(t.name, errs.Default(errs.Data, err)) }

// Fill reads n more bytes onto text, or to the end.
func (t *Text) Fill(text []byte, n int) ([]byte, error) {
	const (
		leastGrowth = 4 << 10 // The buffer grows by steps, because most files are far smaller than a chunk.
		longestRead = 1 << 20 // A cancellation is noticed between reads.
	)
	want := len(text) + n
	for len(text) < want && !t.Ended && t.ctx.Err() == nil {
		if len(text) == cap(text) {
			text = slices.Grow(text, min(want-len(text), max(len(text), leastGrowth)))
		}
		got, err := t.reader.Read(text[len(text):min(want, cap(text), len(text)+longestRead)])
		text = text[:len(text)+got]
		t.Ended = err == io.EOF
		if err != nil && !t.Ended {
			return nil, t.fault(err)
		}
	}
	return text, t.ctx.Err()
}

// LineBreaks counts the lines that end in text. They end in CR only if none ends in LF.
func LineBreaks(text []byte) int {
	if n := bytes.Count(text, []byte{'\n'}); n > 0 {
		return n
	}
	return bytes.Count(text, []byte{'\r'})
}

// EachChunk has workers visit the chunks that next gives, until it gives nil. Of several errors it returns that of the
// earliest chunk, so that the error does not depend on which worker is first.
func EachChunk[Chunk any](next func() (*Chunk, error), visit func(*Chunk) error) error {
	var (
		workers errgroup.Group
		fault   earliestFault
	)
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for index := 0; ; index++ {
		chunk, err := next()
		if fault.add(index, err) || chunk == nil {
			break
		}
		workers.Go(func() (err error) {
			defer func() { fault.add(index, err) }()
			defer errs.Recover(&err)
			return visit(chunk)
		})
	}
	_ = workers.Wait() // The workers report through fault.
	return fault.err
}

type earliestFault struct {
	mu    sync.Mutex
	err   error
	index int
}

// add takes a chunk's error or nil, and reports whether any chunk has failed.
func (e *earliestFault) add(index int, err error) (failed bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err != nil && (e.err == nil || index < e.index) {
		e.err, e.index = err, index
	}
	return e.err != nil
}

// LineCounter finds the lines of places in a text. Each place must not lie before the last.
type LineCounter struct {
	Text []byte
	Line int // that of the last place, and at first that of the text's first byte

	at int
}

// At returns the line of a byte.
func (c *LineCounter) At(offset int) int {
	c.Line += LineBreaks(c.Text[c.at:offset])
	c.at = offset
	return c.Line
}

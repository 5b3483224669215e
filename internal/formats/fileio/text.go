package fileio

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/formats/pace"
)

// This file has what the readers of text share: they fill a buffer, cut it into chunks, and give those to workers.

// ChunkBytes lets a chunk and the places of its values stay in the second-level cache while each column is made.
const ChunkBytes = 256 << 10

// LongText is the size past which a chunk is taken to hold a very long record. Such a chunk ends soon after that
// record, and its buffers are not used again.
const LongText = 2 << 20

// VectorBytes is about what a column takes in a batch, apart from its values.
const VectorBytes = 320

// Opener opens a file at its first byte. It is called for each pass.
type Opener = func(context.Context) (io.ReadCloser, error)

// Text reads a file as UTF-8, without its byte-order mark.
type Text struct {
	// Ended says that the last byte has been read.
	Ended bool

	ctx    context.Context
	name   string
	source io.Closer
	reader io.Reader

	unread   []byte // comes before the rest of the reader, from unreadAt on
	unreadAt int
	claim    *mem.Claim // for that
}

// Close closes the file.
func (t *Text) Close() error {
	t.claim.Release()
	return t.source.Close()
}

// OpenText opens a file. decoder is for a file without a byte-order mark, and may be transform.Nop.
func OpenText(ctx context.Context, name string, open Opener, decoder transform.Transformer) (*Text, error) {
	source, err := open(ctx)
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewReader(source)
	t := &Text{ctx: ctx, name: name, source: source, reader: buffered, claim: mem.NewClaim(ctx, "reading "+name)}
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
		got, err := t.read(text[len(text):min(want, cap(text), len(text)+longestRead)])
		text = text[:len(text)+got]
		t.Ended = err == io.EOF
		if err != nil && !t.Ended {
			return nil, t.fault(err)
		}
	}
	return text, t.ctx.Err()
}

// FillWithin is Fill that first has a share claim the text. If that must wait and cannot, it puts all of text back.
func (t *Text) FillWithin(share *pace.Share, text []byte, n int) ([]byte, error) {
	const copies = 2 // A buffer that grows leaves its smaller forms to the collector.
	err := share.Resize(copies * (len(text) + n))
	if errors.Is(err, mem.ErrWait) {
		return nil, cmp.Or(t.Unread(text), err)
	}
	if err != nil {
		return nil, err
	}
	return t.Fill(text, n)
}

// Unread puts back a copy of the last bytes that were read.
func (t *Text) Unread(last []byte) error {
	if len(last) == 0 {
		return nil
	}
	t.Ended = false
	if len(last) <= t.unreadAt {
		t.unreadAt -= len(last)
		return nil
	}
	if len(last) > LongText {
		if err := t.claim.Resize(int64(len(last))); err != nil {
			return err
		}
	}
	t.unread = bytes.Clone(last)
	return nil
}

func (t *Text) read(p []byte) (int, error) {
	if t.unread == nil {
		return t.reader.Read(p)
	}
	n := copy(p, t.unread[t.unreadAt:])
	t.unreadAt += n
	if t.unreadAt == len(t.unread) {
		t.unread = nil
		t.unreadAt = 0
		t.claim.Release()
	}
	return n, nil
}

// LineBreaks counts the lines that end in text. They end in CR only if none ends in LF.
func LineBreaks(text []byte) int {
	if n := bytes.Count(text, []byte{'\n'}); n > 0 {
		return n
	}
	return bytes.Count(text, []byte{'\r'})
}

// EachChunk has workers visit the chunks that next gives, until it gives nil. Of several errors it returns that of the
// earliest chunk, so that the error does not depend on which worker is first. A chunk's share lasts until it has been
// visited, and what names its purpose.
func EachChunk[Chunk any](
	ctx context.Context, what string, next func(*pace.Share) (*Chunk, error), visit func(*Chunk) error,
) error {
	var (
		workers errgroup.Group
		fault   earliestFault
	)
	workers.SetLimit(runtime.GOMAXPROCS(0))
	queue := mem.QueueOf(ctx)
	read := func(share *pace.Share) (_ *Chunk, err error) {
		defer errs.Recover(&err) // A share that stayed open would hold up the other files of the queue.
		return next(share)
	}
	for index := 0; ; index++ {
		share := pace.NewShare(ctx, queue, what)
		chunk, err := read(share)
		if fault.add(index, err) || chunk == nil {
			share.Close()
			break
		}
		workers.Go(func() (err error) {
			defer share.Close()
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

// Interruptible runs work that takes time in proportion to a text of some bytes, and cannot stop midway. If the text is
// long, it returns as soon as the context is done. The work then goes on alone, so nothing may use what it changes.
func Interruptible(ctx context.Context, textBytes int, work func() error) error {
	if textBytes <= LongText {
		return work()
	}
	_, err := detach.Call(ctx, func() (struct{}, error) { return struct{}{}, work() })
	return err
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

package encode

import (
	"context"
	"io"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

const (
	// chunkBytes is the text that a chunk aims for.
	chunkBytes = 1 << 20
	// maxTextBytes bounds the text of the chunks that are not yet written, which matters where rows exceed chunkBytes.
	maxTextBytes = 32 << 20
	// sampledRows of each batch are spelled ahead, to see how many make a chunk.
	sampledRows = 8
)

// textRows is a format whose rows are lines.
type textRows interface {
	// isLeadingNulls reports whether one of the first batches has only nulls, whose text depends on the rows after them.
	isLeadingNulls(b *column.Batch) bool
	// canStart sees each of the first batches, which are held back until it reports true.
	canStart(b *column.Batch) bool
	// start returns the text before the first row. isWhole says that canStart has seen all the rows.
	start(isWhole bool) []byte
	// speller returns a function that appends one row of a batch, with its line end. Several may run at once.
	speller(b *column.Batch) func(dst []byte, row int) []byte
}

// textWriter spells each chunk on a goroutine of its own, which writes it once the chunk before it is written.
type textWriter struct {
	*Encoder
	ctx  context.Context
	fail context.CancelCauseFunc // ends ctx with the first error
	out  io.Writer
	rows textRows

	started   bool
	nulls     nullRun // come before held
	held      []measured
	heldText  int64         // as far as the samples tell
	heldBytes int64         // in memory
	given     int64         // rows
	last      chan struct{} // closed when the newest chunk has ended

	// Of the chunks that are written.
	doneRows, doneBytes atomic.Int64
}

// measured is a batch, and the text that one of its rows is likely to take. Chunks are cut by that alone, so that the
// bytes of a compressed file do not depend on the threads or their timing.
type measured struct {
	*column.Batch
	rowBytes int
}

// nullRun is any number of rows of nulls, in the memory of one batch.
type nullRun struct {
	longest measured
	rows    int
}

func (r *nullRun) add(m measured) {
	if r.rows == 0 || m.Len > r.longest.Len {
		r.longest = m
	}
	r.rows += m.Len
}

// followedBy yields the run's rows, and then the batches.
func (r nullRun) followedBy(batches []measured) iter.Seq[measured] {
	return func(yield func(measured) bool) {
		for left := r.rows; left > 0; left -= r.longest.Len {
			nulls := r.longest.Slice(0, min(left, r.longest.Len))
			if !yield(measured{nulls, r.longest.rowBytes}) {
				return
			}
		}
		slices.Values(batches)(yield)
	}
}

func newTextWriter(ctx context.Context, e *Encoder, out io.Writer, rows textRows) *textWriter {
	w := &textWriter{Encoder: e, out: out, rows: rows, last: make(chan struct{})}
	w.ctx, w.fail = context.WithCancelCause(ctx)
	close(w.last)
	return w
}

func (w *textWriter) Write(b *column.Batch) (err error) {
	defer errs.Recover(&err)
	if b.Len == 0 {
		return context.Cause(w.ctx)
	}
	m := w.measure(b)
	w.heldText += int64(m.rowBytes) * int64(b.Len)
	w.given += int64(b.Len)
	if !w.started && w.rows.isLeadingNulls(b) {
		w.nulls.add(m)
		return context.Cause(w.ctx)
	}
	w.held = append(w.held, m)
	w.heldBytes += b.Size()
	if !w.started && !w.rows.canStart(b) {
		return context.Cause(w.ctx)
	}
	// A few rows compress badly, and are not worth a goroutine.
	isSmall := max(w.heldText, w.heldBytes) < chunkBytes
	if w.started && isSmall && !w.opts.Live {
		return context.Cause(w.ctx)
	}
	return w.sendHeld(false)
}

func (w *textWriter) measure(b *column.Batch) measured {
	if rowBytes := b.StoredSize() / int64(b.Len); rowBytes > chunkBytes { // each row is a chunk in any case
		return measured{b, int(rowBytes)}
	}
	appendRow := w.rows.speller(b)
	samples := min(b.Len, sampledRows)
	var text []byte
	total := 0
	for i := range samples {
		text = appendRow(text[:0], b.Len/samples*i)
		total += len(text)
	}
	return measured{b, total / samples}
}

// sendHeld starts the chunks of all the rows that are held. isLast says that no more will come.
func (w *textWriter) sendHeld(isLast bool) error {
	next := chunk{}
	isFirst := !w.started
	if isFirst {
		next.head = w.rows.start(isLast)
		w.started = true
	}
	for b := range w.nulls.followedBy(w.held) {
		if w.ctx.Err() != nil {
			break
		}
		for lo := 0; lo < b.Len && w.ctx.Err() == nil; {
			rows := min(b.Len-lo, (chunkBytes-next.bytes)/b.rowBytes+1)
			next.batches = append(next.batches, b.Slice(lo, lo+rows))
			next.rows += rows
			next.bytes += rows * b.rowBytes
			lo += rows
			if next.bytes >= chunkBytes {
				w.send(next)
				next = chunk{}
				isFirst = false
			}
		}
	}
	if next.rows > 0 || isFirst { // a compressed file needs a frame even for no text
		w.send(next)
	}
	w.nulls = nullRun{}
	w.held = nil
	w.heldText = 0
	w.heldBytes = 0
	return context.Cause(w.ctx)
}

// chunk is the rows that one goroutine encodes.
type chunk struct {
	head    []byte
	batches []*column.Batch
	rows    int
	bytes   int // of their text, as far as the samples tell
}

func (w *textWriter) send(c chunk) {
	weight := min(int64(c.bytes), maxTextBytes)
	if w.text.Acquire(w.ctx, weight) != nil {
		return
	}
	select {
	case w.workers <- struct{}{}:
	case <-w.ctx.Done():
		w.text.Release(weight)
		return
	}
	previous := w.last
	done := make(chan struct{})
	w.last = done
	go func() {
		if err := w.writeChunk(c, previous); err != nil {
			w.fail(err)
		}
		<-previous
		close(done)
		<-w.workers
		w.text.Release(weight)
	}()
	if weight == maxTextBytes { // so that the source does not make the next huge row meanwhile
		<-done
	}
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (w *textWriter) writeChunk(c chunk, previous <-chan struct{}) (err error) {
	defer errs.Recover(&err)
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	const sparePart = 16 // of the expected text, so that a little more need not move it
	text := slices.Grow((*buffer)[:0], c.bytes+c.bytes/sparePart)
	text = append(text, c.head...)
	for _, b := range c.batches {
		appendRow := w.rows.speller(b)
		for row := range b.Len {
			if err := w.ctx.Err(); err != nil {
				return err
			}
			text = appendRow(text, row)
		}
	}
	*buffer = text
	if w.compress != nil {
		compressed := buffers.Get().(*[]byte)
		defer buffers.Put(compressed)
		plain, room := text, (*compressed)[:0]
		*compressed, err = detach.Call(w.ctx, func() ([]byte, error) { return w.compress(room, plain), nil })
		if err != nil {
			*buffer = nil // The codec was left behind, and is still reading it.
			return err
		}
		text = *compressed
	}
	<-previous
	if err := w.ctx.Err(); err != nil || len(text) == 0 {
		return err
	}
	_, err = w.out.Write(text)
	w.doneBytes.Add(int64(len(text)))
	w.doneRows.Add(int64(c.rows))
	return err
}

// Flush writes nothing before the first row, not even a header.
func (w *textWriter) Flush() error {
	if w.nulls.rows > 0 || len(w.held) > 0 {
		_ = w.sendHeld(false) // its error is the cause below
	}
	<-w.last
	return context.Cause(w.ctx)
}

func (w *textWriter) Size() int64 {
	rows := w.doneRows.Load()
	if rows == 0 {
		return w.heldText
	}
	return int64(float64(w.doneBytes.Load()) / float64(rows) * float64(w.given))
}

func (w *textWriter) Buffered() int64 { return w.heldBytes }

func (w *textWriter) Close() error {
	defer w.Abort()
	_ = w.sendHeld(true) // its error is the cause below
	<-w.last
	return context.Cause(w.ctx)
}

func (w *textWriter) Abort() {
	w.fail(nil)
	<-w.last
}

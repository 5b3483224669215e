package scan

import (
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/simd"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/plain"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
)

// store is memory that values lie in: a page, the dictionary, or what a decoder expanded.
type store struct {
	buffer []byte // from package pool, or nil
	shared bool   // a result points into it, so it is never recycled
}

func (s *store) release() {
	if s != nil && !s.shared {
		pool.Free(&s.buffer)
	}
}

// segment is a run of a batch's values that lie in one buffer.
type segment struct {
	data  []byte // with pool.Slack bytes of spare capacity
	end   int    // in text.spans
	store *store
}

// text is the builder of strings and binaries. It notes where each value lies, and copies
// nothing until the batch is complete and its layout can be chosen.
type text struct {
	*field
	chunk     *format.Chunk
	valueType arrow.DataType // utf8 or binary

	words   words
	indices indices
	decoder plain.BytesDecoder // nil on a page of indices
	page    *store

	// A batch is pending indices alone until it meets a plain page.
	pending         []uint32
	spans           []plain.Span
	segments        []segment
	expected, limit int
	held            int // bytes that the decoder expanded for this batch
	suspect         bool
}

// words is a chunk's dictionary.
type words struct {
	store
	data    []byte
	spans   []plain.Span
	suspect bool
	array   *array.Data // made once, so that users can tell that it is the same
	views   []arrowbuf.View
}

func newText(f *field, chunk *format.Chunk) *text {
	t := &text{field: f, chunk: chunk, valueType: arrow.BinaryTypes.Binary}
	storage := f.Storage
	if d, ok := storage.(*arrow.DictionaryType); ok {
		storage = d.ValueType
	}
	if storage.ID() == arrow.STRING || storage.ID() == arrow.STRING_VIEW {
		t.valueType = arrow.BinaryTypes.String
	}
	return t
}

func (t *text) close() {
	t.dropBatch()
	t.page.release()
	t.words.release()
	pool.Free(&t.words.spans)
	pool.Free(&t.words.views)
}

func (t *text) dropBatch() {
	for _, s := range t.segments {
		if s.store != t.page && s.store != &t.words.store {
			s.store.release()
		}
	}
	clear(t.segments)
	pool.Free(&t.spans)
	t.segments, t.pending = t.segments[:0], nil
}

func (t *text) keeps(e format.Encoding) bool { return !e.Indexed() }

func (t *text) setDictionary(data []byte, n int) error {
	if n > len(data)/4 {
		return plain.ErrShort
	}
	w := &t.words
	w.buffer, w.spans, t.indices.size = data, pool.Get[plain.Span](n), n
	w.data = data
	if _, _, err := (&plain.Bytes{Data: w.data}).Next(w.spans); err != nil {
		return err
	}
	w.suspect = t.invalid(w.data, w.spans)
	return nil
}

// invalid reports whether a string is not UTF-8. Most text is ASCII, and so are the lengths between short values.
func (t *text) invalid(data []byte, spans []plain.Span) bool {
	if t.valueType.ID() != arrow.STRING || len(spans) == 0 {
		return false
	}
	last := spans[len(spans)-1]
	if simd.IsASCII(data[spans[0].Start : last.Start+last.Len]) {
		return false
	}
	for _, s := range spans {
		if !utf8.Valid(data[s.Start:][:s.Len]) {
			return true
		}
	}
	return false
}

func (t *text) setPage(e format.Encoding, data, buffer []byte) (err error) {
	if len(t.segments) == 0 || t.segments[len(t.segments)-1].store != t.page {
		t.page.release()
	}
	if t.decoder, t.page = nil, nil; e.Indexed() {
		return t.indices.reset(data)
	}
	t.page = &store{buffer: buffer}
	t.decoder, err = bytesDecoder(e, data)
	return err
}

func (t *text) begin(n, limit int) {
	t.expected, t.limit, t.held, t.suspect = n, limit, 0, false
}

func (t *text) read(s *scratch, n int, sel selection) error {
	if t.decoder == nil {
		return t.indices.read(s, t.extendPending(sel.count(n)), n, sel)
	}
	for n > 0 {
		spans, used := s.spans[:n], 0
		if sel.count(n) > 0 {
			t.resolve()
			used = len(t.spans)
		}
		if sel.all {
			spans = t.extendSpans(n)
		}
		data, k, err := t.decoder.Next(spans)
		if err != nil {
			return err
		}
		n -= k
		switch part := sel.cut(k); {
		case sel.all:
			t.spans = t.spans[:used+k]
		case len(part.at) > 0:
			gatherAs(t.extendSpans(len(part.at)), spans, mem.Cast[uint32](part.at), uint32(part.base))
		default:
			continue
		}
		t.suspect = t.suspect || t.invalid(data, t.spans[used:])
		if t.addSegment(data, t.page) {
			// Whole pages count, so that a few kept rows cannot hold on to a huge chunk.
			if t.held += len(data); t.held-len(data) > t.limit {
				return errTooBig
			}
		}
	}
	return nil
}

func (t *text) extendPending(n int) []uint32 {
	used := len(t.pending)
	if used+n > cap(t.pending) {
		grown := mem.Raw[uint32](max(used+n, t.expected, used+used/2))
		copy(grown, t.pending)
		t.pending = grown
	}
	t.pending = t.pending[:used+n]
	return t.pending[used:]
}

func (t *text) extendSpans(n int) []plain.Span {
	if t.spans == nil {
		t.spans = pool.Get[plain.Span](max(n, t.expected))[:0]
	}
	return pool.Extend(&t.spans, n)
}

// addSegment notes that the newest spans lie in data, and reports whether that is a new buffer.
func (t *text) addSegment(data []byte, s *store) bool {
	if n := len(t.segments); n > 0 && t.segments[n-1].store == s && mem.Address(t.segments[n-1].data) == mem.Address(data) {
		t.segments[n-1].end = len(t.spans)
		return false
	}
	t.segments = append(t.segments, segment{data: data, end: len(t.spans), store: s})
	return true
}

// resolve turns the pending indices into spans.
func (t *text) resolve() {
	if len(t.pending) == 0 {
		return
	}
	gatherAs(t.extendSpans(len(t.pending)), t.words.spans, t.pending, 0)
	t.addSegment(t.words.data, &t.words.store)
	t.pending, t.suspect = t.pending[:0], t.suspect || t.words.suspect
}

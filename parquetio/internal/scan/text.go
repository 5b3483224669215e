package scan

import (
	"cmp"
	"slices"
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
	charge charge
}

func (s *store) release() {
	switch {
	case s == nil:
	case s.shared:
		s.buffer = nil
		s.charge.pin()
	default:
		pool.Free(&s.buffer)
		s.charge.release()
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

	memory        *meter
	decoderCharge charge
	frugal        bool // its pages are dropped after this batch, unless the batch points into them

	dict    textDictionary
	indices indices
	decoder plain.BytesDecoder // nil on a page of indices
	page    *store
	expands bool // the decoder writes values out, and does not point into the page

	// The current batch. Its dictionary indices stay pending until it meets a page without them, or ends.
	// Only then do they become spans, so a batch of indices alone can be returned as a dictionary array.
	filler          filler
	pending         []uint32 // from package pool, unless it may become the result
	spans           []plain.Span
	segments        []segment
	expected, limit int
	held            int // the bytes of the buffers that its segments keep alive
	values          int // how many it has
	counted         int // the values whose indices and spans the meter counts
	expanded        int // the bytes that were written out for it
	suspect         bool
}

// valueBytes is the most that a value takes until its batch is finished: an index and a span, in buffers that double.
const valueBytes = 2 * (indexBytes + spanBytes)

// textDictionary is a chunk's dictionary.
type textDictionary struct {
	store
	data    []byte
	spans   []plain.Span
	suspect bool
	array   *array.Data // made once, so that users can tell that it is the same
	views   []arrowbuf.View
	short   []simd.ShortValue

	tablesCharge charge // for spans, views and short
	arrayCharge  charge

	shortest, longest int // the lengths of its entries
}

func newText(f *field, chunk *format.Chunk, memory *meter) *text {
	t := &text{field: f, chunk: chunk, valueType: arrow.BinaryTypes.Binary, memory: memory}
	t.decoderCharge.meter = memory
	t.dict.charge.meter = memory
	t.dict.tablesCharge.meter = memory
	t.dict.arrayCharge.meter = memory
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
	t.dropDictionary()
	t.decoderCharge.release()
	t.decoder = nil // A closed leaf stays until its batch ends, and must not keep its pages from the collector.
}

// dropDictionary leaves the builder as if it had had no dictionary.
func (t *text) dropDictionary() {
	d := &t.dict
	d.release()
	pool.Free(&d.spans)
	pool.Free(&d.views)
	pool.Free(&d.short)
	d.tablesCharge.release()
	d.arrayCharge.pin()
	*d = textDictionary{store: store{charge: d.charge}, tablesCharge: d.tablesCharge, arrayCharge: d.arrayCharge}
	t.indices = indices{}
}

func (t *text) dropBatch() {
	for _, s := range t.segments {
		if s.store != t.page && s.store != &t.dict.store {
			s.store.release()
		}
	}
	clear(t.segments)
	pool.Free(&t.spans)
	t.segments = t.segments[:0]
	if t.layout == Offsets {
		pool.Put(t.pending)
	}
	t.pending = nil
	t.memory.unbuild(t.counted*valueBytes + t.expanded)
	t.counted = 0
	t.expanded = 0
}

func (t *text) keeps(e format.Encoding) bool { return !e.Indexed() }

func (t *text) setDictionary(data []byte, n int) error {
	if n > len(data)/lengthBytes {
		return plain.ErrShort
	}
	d := &t.dict
	d.buffer = data
	d.data = data
	d.array = nil // a batch of nulls may have made an empty one
	if err := cmp.Or(d.charge.set(cap(data)), d.tablesCharge.set(pooledSize(n*spanBytes))); err != nil {
		return err
	}
	d.spans = pool.Get[plain.Span](n)
	t.indices.size = n
	decoder := plain.Bytes{Data: data}
	if _, _, err := decoder.Next(d.spans); err != nil {
		return err
	}
	d.suspect = t.invalid(d.data, d.spans)
	d.shortest = len(data)
	for _, s := range d.spans {
		d.shortest = min(d.shortest, int(s.Len))
		d.longest = max(d.longest, int(s.Len))
	}
	return nil
}

// invalid reports whether a string may not be UTF-8.
// Most text is ASCII, and so are the lengths between short values, so one pass over all the bytes often settles it.
func (t *text) invalid(data []byte, spans []plain.Span) bool {
	if t.valueType.ID() != arrow.STRING || len(spans) == 0 {
		return false
	}
	last := spans[len(spans)-1]
	all := data[spans[0].Start : last.Start+last.Len]
	if simd.IsASCII(all) {
		return false
	}
	if !simd.ValidUTF8(all) { // the length of a long value may be all that is wrong
		return slices.ContainsFunc(spans, func(s plain.Span) bool { return !simd.ValidUTF8(data[s.Start:][:s.Len]) })
	}
	// A part of valid text is valid unless it starts or ends inside a character.
	splits := func(at uint32) bool { return at < last.Start+last.Len && !utf8.RuneStart(data[at]) }
	return slices.ContainsFunc(spans, func(s plain.Span) bool {
		return s.Len > 0 && (splits(s.Start) || splits(s.Start+s.Len))
	})
}

// batchUsesPage reports whether the batch points into the current page. If it does, so do all the values that it
// reads from the page afterwards, so the last segment tells.
func (t *text) batchUsesPage() bool {
	return len(t.segments) > 0 && t.segments[len(t.segments)-1].store == t.page
}

func (t *text) endPage() {
	if !t.batchUsesPage() {
		t.page.release()
	}
	t.decoder = nil
	t.page = nil
}

func (t *text) setPage(e format.Encoding, data, buffer []byte) (err error) {
	if e.Indexed() {
		return t.indices.reset(data)
	}
	t.page = &store{buffer: buffer, charge: charge{meter: t.memory}}
	if err := cmp.Or(t.page.charge.set(cap(buffer)), t.decoderCharge.set(decoderBytes(e, data))); err != nil {
		return err
	}
	t.expands = e == format.DeltaByteArray
	t.decoder, err = bytesDecoder(e, data)
	return err
}

func (t *text) begin(f filler, n, limit int) {
	t.filler = f
	t.expected = n
	t.limit = limit
	t.held = 0
	t.values = 0
	t.suspect = false
}

func (t *text) read(s *scratch, n int, sel selection) error {
	t.values += sel.count(n)
	if room := max(t.values, t.expected); room > t.counted {
		if err := t.memory.build((room - t.counted) * valueBytes); err != nil {
			return err
		}
		t.counted = room
	}
	if t.decoder == nil {
		return t.indices.read(s, t.extendPending(sel.count(n)), n, sel)
	}
	for n > 0 {
		spans := s.spans[:n]
		used := 0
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
		part := sel.cut(k)
		switch {
		case sel.all:
			t.spans = t.spans[:used+k]
		case len(part.at) > 0:
			gatherAs(t.extendSpans(len(part.at)), spans, mem.Cast[uint32](part.at), uint32(part.base))
		default:
			continue
		}
		t.suspect = t.suspect || t.invalid(data, t.spans[used:])
		switch {
		case t.isWorthCopying(data, t.spans[used:]):
			err = t.copyOut(data, t.spans[used:])
		case t.addSegment(data, t.page):
			err = t.hold(len(data), t.expands)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// hold counts a buffer of that size which the batch keeps alive. It is a page, unless it is the batch's own.
func (t *text) hold(size int, isOwn bool) error {
	// Whole pages count, so that a few kept rows cannot hold on to a huge chunk.
	if t.held > t.limit {
		return errTooBig
	}
	t.held += size
	if !isOwn {
		return nil
	}
	t.expanded += size
	return t.memory.build(size)
}

func (t *text) extendPending(n int) []uint32 {
	used := len(t.pending)
	if used+n > cap(t.pending) {
		allocate := mem.Raw[uint32]
		if t.layout == Offsets {
			allocate = pool.Get[uint32]
			defer pool.Put(t.pending)
		}
		grown := allocate(max(used+n, t.expected, used+used/2))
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
	if n := len(t.segments); n > 0 {
		last := &t.segments[n-1]
		if last.store == s && mem.Address(last.data) == mem.Address(data) {
			last.end = len(t.spans)
			return false
		}
	}
	t.segments = append(t.segments, segment{data: data, end: len(t.spans), store: s})
	return true
}

// resolve turns the pending indices into spans.
func (t *text) resolve() {
	if len(t.pending) == 0 {
		return
	}
	gatherAs(t.extendSpans(len(t.pending)), t.dict.spans, t.pending, 0)
	t.addSegment(t.dict.data, &t.dict.store)
	t.pending = t.pending[:0]
	t.suspect = t.suspect || t.dict.suspect
}

package scan

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/simd"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/plain"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
)

const (
	viewBytes  = 16
	indexBytes = 4

	// Strings of up to shortBytes on average take at most half the memory as offsets that they do as views.
	shortBytes = 4
	// A dictionary is returned as one if it has at most smallDictionary entries, or each is used minUses times on average.
	smallDictionary = 256
	minUses         = 4
	// Views may keep alive up to maxPinnedRatio times the bytes of their values.
	maxPinnedRatio = 4
	// Where values average up to shortCopyBytes, copyValues first tries a move of sixteen bytes.
	shortCopyBytes = 12
)

// finish chooses the batch's layout, and builds its array.
func (t *text) finish(sh shape) (data *array.Data, suspect bool, err error) {
	defer t.dropBatch()
	if len(t.pending)+len(t.spans) != sh.length-sh.nulls {
		return nil, false, errLevels
	}
	onlyIndices := len(t.spans) == 0
	if onlyIndices && !t.dict.suspect {
		switch {
		case t.layout == categorical, t.layout == Native && len(t.pending) > 0 && t.repetitive():
			return t.indexed(sh, t.dictionary()), false, nil
		case t.layout == Views:
			return t.dictionaryViews(sh), false, nil
		}
	}
	t.resolve()
	size := 0
	for _, s := range t.spans {
		size += int(s.Len)
	}
	switch {
	case t.layout == Views, t.layout == Native && size > shortBytes*len(t.spans) && !t.sparse(size):
		return t.toViews(sh), t.suspect, nil
	case size > t.limit:
		return nil, false, errTooBig
	case t.layout == categorical:
		return t.indexed(sh, t.deduplicate()), t.suspect, nil
	}
	return toOffsets(sh, t.Type(), t.spans, t.segments, size), t.suspect, nil
}

// repetitive reports whether work done once for each entry of the dictionary is less than
// work done for each of the chunk's rows, by enough to return a dictionary array.
func (t *text) repetitive() bool {
	return t.indices.size <= smallDictionary || !t.chunk.Unindexed && int64(t.indices.size) <= t.chunk.Values/minUses
}

// eachSegment calls f with the spans of each segment, and the place of the first among all.
func eachSegment(spans []plain.Span, segments []segment, f func(s segment, first int, spans []plain.Span)) {
	first := 0
	for _, s := range segments {
		f(s, first, spans[first:s.end])
		first = s.end
	}
}

// extent returns the part of a segment's buffer that its values need.
func (t *text) extent(s segment, spans []plain.Span) (start, end uint32) {
	if s.store == &t.dict.store {
		return 0, uint32(len(s.data))
	}
	last := spans[len(spans)-1]
	return spans[0].Start, last.Start + last.Len
}

// sparse reports whether views would mostly keep alive bytes that were filtered out.
func (t *text) sparse(size int) bool {
	pinned := 0
	eachSegment(t.spans, t.segments, func(s segment, _ int, spans []plain.Span) {
		if s.store != &t.dict.store {
			start, end := t.extent(s, spans)
			pinned += int(end - start)
		}
	})
	return pinned > maxPinnedRatio*size
}

// dictionary returns the chunk's dictionary as an array.
func (t *text) dictionary() *array.Data {
	d := &t.dict
	if d.array == nil {
		size := 0
		for _, s := range d.spans {
			size += int(s.Len)
		}
		all := []segment{{data: d.data, end: len(d.spans)}}
		d.array = toOffsets(shape{length: len(d.spans)}, t.valueType, d.spans, all, size)
	}
	return d.array
}

// indexed returns the pending indices as a dictionary array.
func (t *text) indexed(sh shape, values *array.Data) *array.Data {
	t.extendPending(sh.nulls)
	slots := mem.Bytes(t.pending)
	spreadBytes(slots, indexBytes, sh)
	dt := t.Type()
	if t.layout != categorical {
		dt = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: t.valueType}
	}
	sh.nullable = sh.nullable || values.Len() == 0 // index 0 would point at nothing
	data := sh.data(dt, nil, slots)
	data.SetDictionary(values)
	return data
}

// deduplicate makes a dictionary and pending indices for a categorical column that the file stores plain.
func (t *text) deduplicate() *array.Data {
	var chars []byte
	offsets := []int32{0}
	seen := map[string]uint32{}
	indices := t.extendPending(len(t.spans))
	eachSegment(t.spans, t.segments, func(s segment, first int, spans []plain.Span) {
		for i, span := range spans {
			value := s.data[span.Start:][:span.Len]
			index, ok := seen[string(value)]
			if !ok {
				index = uint32(len(seen))
				seen[mem.String(value)] = index
				chars = append(chars, value...)
				offsets = append(offsets, int32(len(chars)))
			}
			indices[first+i] = index
		}
	})
	return shape{length: len(seen)}.data(t.valueType, nil, mem.Bytes(offsets), chars)
}

// toOffsets copies the values, which have size bytes in all, into an array with 32-bit offsets.
func toOffsets(sh shape, dt arrow.DataType, spans []plain.Span, segments []segment, size int) *array.Data {
	offsets := mem.Raw[int32](sh.length + 1)
	chars := mem.Raw[byte](size + pool.Slack)
	offsets[0] = 0
	eachSegment(spans, segments, func(s segment, first int, spans []plain.Span) {
		copyValues(chars, offsets[first:], s.data[:cap(s.data)], spans, size <= shortCopyBytes*sh.length)
	})
	// The offsets are those of the values alone. Spread them out, so that each null slot repeats the one before.
	for i, present := sh.length, len(spans); i > present; i-- {
		offsets[i] = offsets[present]
		present -= isSet(sh.valid, i-1)
	}
	return sh.data(dt, nil, mem.Bytes(offsets), chars[:size])
}

// copyValues appends values from offsets[0] on. Moves of a fixed size beat calls and branches,
// so it moves more than a value has, and both buffers need pool.Slack bytes to spare.
func copyValues(chars []byte, offsets []int32, data []byte, spans []plain.Span, short bool) {
	at := int(offsets[0])
	ends := offsets[1:][:len(spans)]
	for i, s := range spans {
		from, n := int(s.Start), int(s.Len)
		switch {
		case short && n <= 16:
			*(*[16]byte)(chars[at : at+16 : at+16]) = [16]byte(data[from : from+16 : from+16])
		case n <= 64:
			dst, src := (*[64]byte)(chars[at:at+64:at+64]), (*[64]byte)(data[from:from+64:from+64])
			*(*[16]byte)(dst[:]), *(*[16]byte)(dst[16:]) = [16]byte(src[:]), [16]byte(src[16:])
			*(*[16]byte)(dst[32:]), *(*[16]byte)(dst[48:]) = [16]byte(src[32:]), [16]byte(src[48:])
		default:
			copy(chars[at:], data[from:from+n])
		}
		at += n
		ends[i] = int32(at)
	}
}

// makeViews points views at spans of data, in a buffer that starts at origin. It reports whether any needs the buffer.
func makeViews(views []arrowbuf.View, data []byte, spans []plain.Span, buffer int, origin uint32) bool {
	words := mem.Cast[[2]uint64](views)
	return simd.Views(words, data[:cap(data)], mem.Cast[[2]uint32](spans), uint32(buffer), origin)
}

// toViews points into the pages themselves. Each batch gets only the part of a page that it uses.
func (t *text) toViews(sh shape) *array.Data {
	views := mem.Raw[arrowbuf.View](sh.length)
	buffers := [][]byte{mem.Bytes(views)}
	eachSegment(t.spans, t.segments, func(s segment, first int, spans []plain.Span) {
		start, end := t.extent(s, spans)
		if makeViews(views[first:], s.data, spans, len(buffers)-1, start) {
			buffers = append(buffers, s.data[start:end])
			s.store.shared = true
		}
	})
	spreadBytes(buffers[0], viewBytes, sh)
	return sh.data(viewType(t.valueType), nil, buffers...)
}

// dictionaryViews copies each row's view from those of the dictionary.
func (t *text) dictionaryViews(sh shape) *array.Data {
	d := &t.dict
	if d.views == nil && len(d.spans) > 0 {
		d.views = pool.Get[arrowbuf.View](len(d.spans))
		d.shared = makeViews(d.views, d.data, d.spans, 0, 0) || d.shared
	}
	views := mem.Raw[arrowbuf.View](sh.length)
	gatherAs(views, d.views, t.pending, 0)
	buffers := [][]byte{mem.Bytes(views)}
	if d.shared {
		buffers = append(buffers, d.data)
	}
	spreadBytes(buffers[0], viewBytes, sh)
	return sh.data(viewType(t.valueType), nil, buffers...)
}

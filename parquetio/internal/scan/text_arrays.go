package scan

import (
	"cmp"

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
	spanBytes  = 8

	// Strings of up to shortBytes on average take at most half the memory as offsets that they do as views.
	shortBytes = 4
	// A dictionary is returned as one if it has at most smallDictionary entries, or each is used minUses times on average.
	smallDictionary = 256
	minUses         = 4
	// Returning it takes a copy, so one of more than smallDictionaryBytes is not small, however few its entries.
	smallDictionaryBytes = 1 << 20
	// Views may keep alive up to maxPinnedRatio times the bytes of their values.
	maxPinnedRatio = 4
)

// finish chooses the batch's layout, and builds its array.
func (t *text) finish(sh shape) (data *array.Data, suspect bool, err error) {
	defer t.dropBatch()
	if len(t.pending)+len(t.spans) != sh.length-sh.nulls {
		return nil, false, errLevels
	}
	if onlyIndices := len(t.spans) == 0; onlyIndices && !t.dict.suspect {
		native := t.layout == Native && len(t.pending) > 0
		switch {
		case t.layout == Offsets, native && t.frugal && pinsTooMuch(len(t.dict.data), t.dict.pickedSize(t.pending)):
			data, err = t.dictionaryOffsets(sh)
			return data, false, err
		case t.layout == categorical, native && t.repetitive():
			data, err = t.dictionary()
			if err == nil {
				data, err = t.indexed(sh, data)
			}
			return data, false, err
		case t.layout == Views:
			data, err = t.dictionaryViews(sh)
			return data, false, err
		}
	}
	t.resolve()
	data, err = t.fromSpans(sh)
	return data, t.suspect, err
}

// fromSpans builds the array of a batch that has no pending indices.
func (t *text) fromSpans(sh shape) (*array.Data, error) {
	size := spansSize(t.spans)
	switch {
	case t.layout == Views, t.layout == Native && size > shortBytes*len(t.spans) && !t.sparse(size):
		return t.toViews(sh)
	case size > t.limit:
		return nil, errTooBig
	case t.layout == categorical:
		values, err := t.deduplicate()
		if err != nil {
			return nil, err
		}
		return t.indexed(sh, values)
	}
	if err := t.memory.build(offsetsBytes(sh.length, size)); err != nil {
		return nil, err
	}
	out := newOffsetsArray(t.filler, len(t.spans), size)
	eachSegment(t.spans, t.segments, func(s segment, _ int, spans []plain.Span) { out.add(s.data, spans) })
	return out.finish(sh, t.Type()), nil
}

// pinsTooMuch reports whether a frugal leaf had better copy values of that size out of buffers of so many bytes.
func pinsTooMuch(buffers, size int) bool { return buffers > 2*size }

// dictionaryOffsets copies each row's value straight from the dictionary.
func (t *text) dictionaryOffsets(sh shape) (*array.Data, error) {
	size := t.dict.pickedSize(t.pending)
	if size > t.limit {
		return nil, errTooBig
	}
	if err := t.memory.build(offsetsBytes(sh.length, size)); err != nil {
		return nil, err
	}
	out := newOffsetsArray(t.filler, len(t.pending), size)
	reusesEntries := len(t.pending) > len(t.dict.spans)
	if out.stage != nil && reusesEntries && t.dict.shortValues() != nil {
		out.addShort(t.dict.short, t.pending)
	} else {
		out.addPicked(t.dict.data, t.dict.spans, t.pending)
	}
	return out.finish(sh, t.Type()), nil
}

// repetitive reports whether work done once for each entry of the dictionary is less than
// work done for each of the chunk's rows, by enough to return a dictionary array.
func (t *text) repetitive() bool {
	small := t.indices.size <= smallDictionary && len(t.dict.data) <= smallDictionaryBytes
	return small || !t.chunk.Unindexed && int64(t.indices.size) <= t.chunk.Values/minUses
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

// sparse reports whether views would mostly keep alive bytes that were filtered out, or are read again.
func (t *text) sparse(size int) bool {
	if t.frugal || t.memory.isHuge(len(t.dict.data)) {
		return pinsTooMuch(t.held+len(t.dict.data), size)
	}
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
func (t *text) dictionary() (*array.Data, error) {
	d := &t.dict
	if d.array == nil {
		size := spansSize(d.spans)
		if err := d.arrayCharge.set(offsetsBytes(len(d.spans), size)); err != nil {
			return nil, err
		}
		out := newOffsetsArray(filler{}, len(d.spans), size)
		out.add(d.data, d.spans)
		d.array = out.finish(shape{length: len(d.spans)}, t.valueType)
	}
	return d.array, nil
}

// indexed returns the pending indices as a dictionary array.
func (t *text) indexed(sh shape, values *array.Data) (*array.Data, error) {
	if err := t.memory.build(sh.length * indexBytes); err != nil {
		return nil, err
	}
	t.extendPending(sh.nulls)
	slots := mem.Bytes(t.pending)
	spreadInPlace(slots, indexBytes, sh)
	dt := t.Type()
	if t.layout != categorical {
		dt = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: t.valueType}
	}
	sh.nullable = sh.nullable || values.Len() == 0 // index 0 would point at nothing
	data := sh.data(dt, nil, slots)
	data.SetDictionary(values)
	return data, nil
}

// deduplicate makes a dictionary and pending indices for a categorical column that the file stores plain.
func (t *text) deduplicate() (*array.Data, error) {
	const mapEntryBytes = 48
	var err error
	var chars []byte
	offsets := []int32{0}
	seen := map[string]uint32{}
	indices := t.extendPending(len(t.spans))
	eachSegment(t.spans, t.segments, func(s segment, first int, spans []plain.Span) {
		for i, span := range spans {
			value := s.data[span.Start:][:span.Len]
			index, ok := seen[string(value)]
			if !ok {
				err = cmp.Or(err, t.memory.build(2*len(value)+mapEntryBytes)) // chars grows by copying
				if err != nil {
					return
				}
				index = uint32(len(seen))
				seen[mem.String(value)] = index
				chars = append(chars, value...)
				offsets = append(offsets, int32(len(chars)))
			}
			indices[first+i] = index
		}
	})
	return shape{length: len(seen)}.data(t.valueType, nil, mem.Bytes(offsets), chars), err
}

// makeViews points views at spans of data, in a buffer that starts at origin. It reports whether any needs the buffer.
func makeViews(views []arrowbuf.View, data []byte, spans []plain.Span, buffer int, origin uint32) bool {
	words := mem.Cast[[2]uint64](views)
	return simd.Views(words, data[:cap(data)], mem.Cast[[2]uint32](spans), uint32(buffer), origin)
}

// toViews points into the pages themselves. Each batch gets only the part of a page that it uses.
func (t *text) toViews(sh shape) (*array.Data, error) {
	if err := t.memory.build(sh.length * viewBytes); err != nil {
		return nil, err
	}
	t.expanded = 0 // what was written out stays in the batch
	views := mem.Raw[arrowbuf.View](sh.length)
	buffers := [][]byte{mem.Bytes(views)}
	eachSegment(t.spans, t.segments, func(s segment, first int, spans []plain.Span) {
		start, end := t.extent(s, spans)
		if makeViews(views[first:], s.data, spans, len(buffers)-1, start) {
			buffers = append(buffers, s.data[start:end])
			s.store.shared = true
		}
	})
	spreadInPlace(buffers[0], viewBytes, sh)
	return sh.data(viewType(t.valueType), nil, buffers...), nil
}

// dictionaryViews copies each row's view from those of the dictionary.
func (t *text) dictionaryViews(sh shape) (*array.Data, error) {
	if err := t.memory.build(sh.length * viewBytes); err != nil {
		return nil, err
	}
	d := &t.dict
	if d.views == nil && len(d.spans) > 0 {
		if err := d.tablesCharge.grow(len(d.spans) * viewBytes); err != nil {
			return nil, err
		}
		d.views = pool.Get[arrowbuf.View](len(d.spans))
		d.shared = makeViews(d.views, d.data, d.spans, 0, 0) || d.shared
	}
	views := mem.Raw[arrowbuf.View](sh.length)
	gatherAs(views, d.views, t.pending, 0)
	buffers := [][]byte{mem.Bytes(views)}
	if d.shared {
		buffers = append(buffers, d.data)
	}
	spreadInPlace(buffers[0], viewBytes, sh)
	return sh.data(viewType(t.valueType), nil, buffers...), nil
}

package scan

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/simd"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/plain"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
)

// Where values average up to shortCopyBytes, few are too long for one move.
const shortCopyBytes = 16

// inOrder picks each span of a block in turn.
var inOrder = func() (picks [blockEntries]uint32) {
	for i := range picks {
		picks[i] = uint32(i)
	}
	return picks
}()

// offsetsArray builds an array of strings with 32-bit offsets, by copying its values one after another.
type offsetsArray struct {
	filler
	chars   []byte  // with pool.Slack bytes to spare
	offsets []int32 // of the values so far, without the nulls; from package pool
	short   bool
}

// offsetsBytes returns what an offsetsArray of so many slots and bytes takes.
func offsetsBytes(slots, size int) int { return slots*arrow.Int32SizeBytes + size }

// newOffsetsArray starts on n values, which have size bytes in all.
func newOffsetsArray(f filler, n, size int) *offsetsArray {
	return &offsetsArray{
		filler:  f,
		chars:   f.allocate(size + pool.Slack),
		offsets: append(pool.Get[int32](n + 1)[:0], 0),
		short:   size <= shortCopyBytes*n,
	}
}

// addPicked adds the spans of data that picks has the positions of.
func (a *offsetsArray) addPicked(data []byte, spans []plain.Span, picks []uint32) {
	size := int(a.offsets[len(a.offsets)-1])
	ends := pool.Extend(&a.offsets, len(picks))
	for len(picks) > 0 {
		dst := a.chars[size:]
		draft := dst
		if int(spans[picks[0]].Len)+pool.Slack <= len(a.stage) {
			draft = a.stage
		}
		done, written := simd.Join(draft, ends, size, data[:cap(data)], mem.Cast[[2]uint32](spans), picks, a.short)
		if done == 0 {
			panic("the values are longer than their stated size")
		}
		a.commit(dst[:written], draft[:written])
		size += written
		ends, picks = ends[done:], picks[done:]
	}
}

// addShort is addPicked for short values, and needs a stage.
func (a *offsetsArray) addShort(values []simd.ShortValue, picks []uint32) {
	for block := range slices.Chunk(picks, blockEntries) {
		size := int(a.offsets[len(a.offsets)-1])
		written := simd.JoinShort(a.stage, pool.Extend(&a.offsets, len(block)), size, values, block)
		a.commit(a.chars[size:][:written], a.stage[:written])
	}
}

// add adds all the spans of data.
func (a *offsetsArray) add(data []byte, spans []plain.Span) {
	for at := 0; at < len(spans); at += blockEntries {
		a.addPicked(data, spans[at:], inOrder[:min(blockEntries, len(spans)-at)])
	}
}

// finish puts the values in the valid slots of a shape.
func (a *offsetsArray) finish(sh shape, dt arrow.DataType) *array.Data {
	defer pool.Free(&a.offsets)
	size := a.offsets[len(a.offsets)-1]
	offsets := mem.Cast[int32](a.allocate((sh.length + 1) * arrow.Int32SizeBytes))
	starts := mem.Bytes(offsets[:sh.length])
	if sh.nulls == 0 {
		a.copy(starts, mem.Bytes(a.offsets))
	} else {
		spreadBlocks(a.filler, starts, mem.Bytes(a.offsets), sh.valid, simd.SpreadOffsets)
	}
	offsets[sh.length] = size
	return sh.data(dt, nil, mem.Bytes(offsets), a.chars[:size])
}

func spansSize(spans []plain.Span) (size int) {
	for _, s := range spans {
		size += int(s.Len)
	}
	return size
}

// pickedSize returns the bytes of the dictionary's entries at some indices.
func (d *textDictionary) pickedSize(indices []uint32) (size int) {
	if d.shortest == d.longest { // as codes and ids are
		return len(indices) * d.longest
	}
	spans := d.spans
	for _, i := range indices {
		size += int(spans[i].Len)
	}
	return size
}

// shortValues returns the entries in the form that is fastest to copy, or nil if one is too long for that
// or memory is short.
func (d *textDictionary) shortValues() []simd.ShortValue {
	const entryBytes = len(simd.ShortValue{}.Bytes) + 1
	if d.short == nil && d.longest < entryBytes && d.tablesCharge.grow(len(d.spans)*entryBytes) == nil {
		d.short = pool.Get[simd.ShortValue](len(d.spans))
		data := d.data[:cap(d.data)]
		for i, s := range d.spans {
			d.short[i] = simd.ShortValue{Bytes: [15]byte(data[s.Start:]), Len: uint8(s.Len)}
		}
	}
	return d.short
}

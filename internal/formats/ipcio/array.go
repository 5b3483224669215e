package ipcio

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// node is one array of a batch, whose rows are taken from the first to the last.
type node struct {
	*field
	length, nulls int
	validity      *buffer   // nil if no row is null
	buffers       []*buffer // those after the validity bitmap
	children      []*node

	taken      int
	lastOffset int             // of the rows that are taken, if the type has offsets
	whole      arrow.ArrayData // if it cannot be read in pieces
	blocks     []blockState    // of an array of views, once a piece has read some of them in part
	openBlocks []int           // those that the last piece used
}

// appendBuffers appends the buffers of the array and of its children.
func (a *node) appendBuffers(buffers []*buffer) []*buffer {
	if a.validity != nil {
		buffers = append(buffers, a.validity)
	}
	buffers = append(buffers, a.buffers...)
	for _, child := range a.children {
		buffers = child.appendBuffers(buffers)
	}
	return buffers
}

// take returns the next n rows of an array. What its buffers hold is left to seams.Validate.
func (r *Reader) take(a *node, n int) (data arrow.ArrayData, err error) {
	if n < 0 || n > a.length-a.taken {
		return nil, damaged("an array of %d values is too short for its parent", a.length)
	}
	if n > 0 && isIndivisible(a.typ) {
		data, err = r.sliceOfWhole(a, n)
	} else {
		data, err = r.build(a, n)
	}
	a.taken += n
	return data, err
}

// isIndivisible reports whether some rows of an array do not lie in one run of each of its children.
func isIndivisible(t arrow.DataType) bool {
	id := arrowbuf.Storage(t).ID()
	return id == arrow.RUN_END_ENCODED || id == arrow.LIST_VIEW || id == arrow.LARGE_LIST_VIEW
}

func (r *Reader) sliceOfWhole(a *node, n int) (_ arrow.ArrayData, err error) {
	if a.whole == nil {
		before := r.pieceBytes
		a.whole, err = r.build(a, a.length)
		if err != nil {
			return nil, err
		}
		r.batchBytes += r.pieceBytes - before
		r.pieceBytes = before
	}
	if n == a.length {
		return a.whole, nil
	}
	return array.NewSliceData(a.whole, int64(a.taken), int64(a.taken+n)), nil
}

func (r *Reader) build(a *node, n int) (_ arrow.ArrayData, err error) {
	buffers := make([]*memory.Buffer, 1, 1+len(a.buffers))
	nulls := 0
	if n > 0 {
		buffers[0], nulls, err = r.takeValidity(a, n)
		if err != nil {
			return nil, err
		}
	}
	contents, childRows, err := r.takeValues(a, n)
	if err != nil {
		return nil, err
	}
	for _, content := range contents {
		buffers = append(buffers, memory.NewBufferBytes(content))
	}
	children := make([]arrow.ArrayData, len(a.children))
	for i, child := range a.children {
		if n > 0 && isIndivisible(a.typ) {
			childRows = child.length
		}
		children[i], err = r.take(child, childRows)
		if err != nil {
			return nil, err
		}
	}
	data := array.NewData(a.typ, n, buffers, children, nulls, 0)
	if a.values != nil {
		values, err := r.valuesOf(a.dictionaryID)
		if err != nil {
			return nil, err
		}
		data.SetDictionary(values)
	}
	return data, nil
}

func (r *Reader) takeValidity(a *node, n int) (_ *memory.Buffer, nulls int, err error) {
	if arrowbuf.Storage(a.typ).ID() == arrow.NULL {
		return nil, n, nil
	}
	if a.validity == nil {
		return nil, 0, nil
	}
	bitmap, err := r.takeBits(a.validity, a.taken, n)
	if err != nil {
		return nil, 0, err
	}
	nulls = a.nulls
	if n < a.length {
		nulls = n - bitutil.CountSetBits(bitmap, 0, n)
	}
	return memory.NewBufferBytes(bitmap), nulls, nil
}

// takeValues returns the next n rows of each buffer after the validity bitmap, and how many child rows they use.
func (r *Reader) takeValues(a *node, n int) (contents [][]byte, childRows int, err error) {
	contents = make([][]byte, len(a.buffers))
	if n == 0 {
		return contents, 0, nil
	}
	switch t := arrowbuf.Storage(a.typ); t.ID() {
	case arrow.BOOL:
		contents[0], err = r.takeBits(a.buffers[0], a.taken, n)
	case arrow.STRING, arrow.BINARY, arrow.LARGE_STRING, arrow.LARGE_BINARY:
		var characters int
		contents[0], characters, err = r.takeOffsets(a, n)
		if err == nil {
			contents[1], err = a.buffers[1].take(r.usage, characters)
		}
	case arrow.LIST, arrow.LARGE_LIST, arrow.MAP:
		contents[0], childRows, err = r.takeOffsets(a, n)
	case arrow.FIXED_SIZE_LIST:
		size := int(t.(*arrow.FixedSizeListType).Len())
		if size > 0 && n > a.children[0].length/size {
			return nil, 0, damaged("an array of %d values is too short for its parent", a.children[0].length)
		}
		childRows = n * size
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		contents, err = r.takeViews(a, n)
	default:
		childRows = n
		for i := 0; i < len(contents) && err == nil; i++ {
			contents[i], err = a.buffers[i].take(r.usage, n*(a.buffers[i].bits/8))
		}
	}
	return contents, childRows, err
}

// takeBits returns n bits of a bitmap, of which the first ones are taken, as a bitmap that starts with them.
func (r *Reader) takeBits(b *buffer, taken, n int) ([]byte, error) {
	byteBefore := b.lastByte
	fresh, err := b.take(r.usage, bitutil.CeilByte(taken+n)/8-b.taken)
	if err != nil || taken%8 == 0 {
		return fresh, err
	}
	if err := r.add(&r.pieceBytes, len(fresh)); err != nil {
		return nil, err
	}
	shifted := make([]byte, bitutil.CeilByte(n)/8)
	bitutil.CopyBitmap(slices.Concat([]byte{byteBefore}, fresh), taken%8, n, shifted, 0)
	return shifted, nil
}

// takeOffsets returns the offsets of the next n rows, and how many more characters or elements those reach over.
func (r *Reader) takeOffsets(a *node, n int) (offsets []byte, span int, err error) {
	width := a.buffers[0].bits / 8
	size := n * width
	if a.taken == 0 {
		size += width
	} else if err := r.add(&r.pieceBytes, size); err != nil {
		return nil, 0, err
	}
	offsets, err = a.buffers[0].take(r.usage, size)
	switch {
	case err != nil:
		return nil, 0, err
	case width == arrow.Int32SizeBytes:
		offsets, span = rebase(a, mem.Cast[int32](offsets))
	default:
		offsets, span = rebase(a, mem.Cast[int64](offsets))
	}
	return offsets, span, nil
}

// rebase makes the offsets of a piece count from where the last piece ended. Only the first has its own start.
func rebase[T int32 | int64](a *node, stored []T) (offsets []byte, span int) {
	start := a.lastOffset
	a.lastOffset = int(stored[len(stored)-1])
	if a.taken == 0 {
		return mem.Bytes(stored), a.lastOffset
	}
	rebased := make([]T, len(stored)+1)
	for i, offset := range stored {
		rebased[i+1] = offset - T(start)
	}
	return mem.Bytes(rebased), a.lastOffset - start
}

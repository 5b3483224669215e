package ipcio

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// A view may point anywhere in any block of characters. But writers mostly fill the blocks in the order of the rows, so
// a piece reads only the stretch of each block that its views cover. A block is read whole if they jump back in it. It
// is dropped once a piece does not use it, and is kept for good if it then has to be read a second time.

// blockState is what has become of one block of a view array.
type blockState struct {
	wasRead, isWhole, isKept bool

	stretch int // its position among the current piece's stretches plus one, or 0
}

// stretch is the bytes of a block that the views of a piece cover.
type stretch struct {
	block      int
	start, end int
	last       int // the offset of the latest view
	jumpsBack  bool
}

// takeViews returns the views of the next n rows, followed by their blocks.
func (r *Reader) takeViews(a *node, n int) ([][]byte, error) {
	stored, err := a.buffers[0].take(r.usage, n*arrow.ViewHeaderSizeBytes)
	if err != nil {
		return nil, err
	}
	if a.blocks == nil {
		if n == a.length || len(a.buffers) == 1 {
			return r.withAllBlocks(a, stored)
		}
		a.blocks = make([]blockState, len(a.buffers)-1)
	}
	// The views are moved in a copy, since the buffers of a damaged file may share their bytes.
	if err := r.add(&r.pieceBytes, len(stored)); err != nil {
		return nil, err
	}
	moved := mem.RawBytes(len(stored))
	copy(moved, stored)
	views := mem.Cast[arrowbuf.View](moved)
	stretches := a.findStretches(views)
	if len(stretches) == 0 { // A run of nulls or short values does not mean that the rows have left a block.
		return [][]byte{moved}, nil
	}
	if err := r.dropUnusedBlocks(a); err != nil {
		return nil, err
	}
	contents := [][]byte{moved}
	for i := range stretches {
		s := &stretches[i]
		characters, err := r.takeStretch(a, s)
		if err != nil {
			return nil, err
		}
		contents = append(contents, characters)
		a.blocks[s.block].stretch = 0
		a.openBlocks = append(a.openBlocks, s.block)
	}
	moveToStretches(views, stretches)
	return contents, nil
}

func (r *Reader) withAllBlocks(a *node, views []byte) ([][]byte, error) {
	contents := [][]byte{views}
	for _, b := range a.buffers[1:] {
		characters, err := b.takeAll(r.usage)
		if err != nil {
			return nil, err
		}
		contents = append(contents, characters)
	}
	return contents, nil
}

// nowhere is the block of a view that lies outside its array's blocks. That is damage unless the row is null, which is
// for seams.Validate to tell.
const nowhere = 1<<31 - 1

// findStretches also has each long view name its stretch in place of its block.
func (a *node) findStretches(views []arrowbuf.View) (stretches []stretch) {
	for i := range views {
		view := &views[i]
		if view.Len() <= arrowbuf.InlineBytes {
			continue
		}
		index, offset := view.Place()
		end := offset + view.Len()
		if index >= len(a.blocks) || end > a.buffers[1+index].size {
			view.Move(nowhere, 0)
			continue
		}
		b := &a.blocks[index]
		if b.stretch == 0 {
			stretches = append(stretches, stretch{block: index, start: offset})
			b.stretch = len(stretches)
		}
		s := &stretches[b.stretch-1]
		s.jumpsBack = s.jumpsBack || offset < s.last
		s.last = offset
		s.end = max(s.end, end)
		view.Move(b.stretch-1, offset)
	}
	return stretches
}

// dropUnusedBlocks gives back the memory of the blocks that the last piece used, and the current one does not.
func (r *Reader) dropUnusedBlocks(a *node) error {
	for _, index := range a.openBlocks {
		b := &a.blocks[index]
		content := a.buffers[1+index]
		if b.stretch != 0 || b.isKept || content.held == 0 {
			continue
		}
		b.isWhole = false
		if err := content.rewind(r.usage); err != nil {
			return err
		}
	}
	a.openBlocks = a.openBlocks[:0]
	return nil
}

// takeStretch returns the bytes of a stretch, which it may first widen to the whole block.
func (r *Reader) takeStretch(a *node, s *stretch) ([]byte, error) {
	b := &a.blocks[s.block]
	content := a.buffers[1+s.block]
	wasDropped := b.wasRead && content.taken == 0
	if !b.isWhole && (s.jumpsBack || s.start < content.taken || wasDropped) {
		b.isWhole = true
		b.isKept = b.wasRead
		if err := content.rewind(r.usage); err != nil {
			return nil, err
		}
	}
	b.wasRead = true
	if b.isWhole {
		s.start = 0
		return content.takeAll(r.usage)
	}
	if err := content.skipTo(r.usage, s.start); err != nil {
		return nil, err
	}
	return content.take(r.usage, s.end-s.start)
}

// moveToStretches makes the offset of each long view count from the start of its stretch.
func moveToStretches(views []arrowbuf.View, stretches []stretch) {
	if !slices.ContainsFunc(stretches, func(s stretch) bool { return s.start > 0 }) {
		return
	}
	for i := range views {
		view := &views[i]
		index, offset := view.Place()
		if view.Len() > arrowbuf.InlineBytes && index != nowhere {
			view.Move(index, offset-stretches[index].start)
		}
	}
}

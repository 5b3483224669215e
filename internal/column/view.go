package column

import (
	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// View is Arrow's 16-byte string header.
type View = arrowbuf.View

// InlineBytes is the longest value that a View holds in itself.
const InlineBytes = arrowbuf.InlineBytes

// Views returns the views of a vector in the Views layout.
func (v *Vector) Views() []View { return mem.Cast[View](v.Data)[:v.Len] }

// NewViews wraps views over blocks.
func NewViews(t *Type, views []View, blocks [][]byte, valid Bitmap) *Vector {
	return &Vector{Type: t, Len: len(views), Layout: Views, Valid: valid, Data: mem.Bytes(views), Blocks: blocks}
}

// withViews returns new views over the characters of v, which is Flat or Views.
func (v *Vector) withViews(views []View, valid Bitmap) *Vector {
	out := NewViews(v.Type, views, v.Blocks, valid)
	out.Held = v.Held
	if v.Layout == Flat {
		out.Blocks = [][]byte{v.Chars}
	}
	return out
}

// takeViews gathers rows of Flat or Views bytes as views, leaving validity to the caller.
func (v *Vector) takeViews(rows []int32) *Vector {
	if v.Layout == Flat && v.Len*2 <= len(rows) { // rows repeat, so each view is made once and then copied
		v = v.ToViews()
	}
	if v.Layout == Views {
		return v.withViews(gather(v.Views(), rows), nil)
	}
	views := mem.Raw[View](len(rows))
	offsets := v.Offsets()
	for i, r := range rows {
		views[i].Set(v.Chars, 0, int(offsets[r]), int(offsets[r+1]-offsets[r]))
	}
	return v.withViews(views, nil)
}

// Substrings returns a part of each value as a view, copying no characters. cut gives the byte range to
// keep; it is not called for nulls.
func (v *Vector) Substrings(cut func(row int, value []byte) (lo, hi int)) *Vector {
	v = v.ToViews()
	whole := v.Views()
	parts := make([]View, v.Len)
	for i := range whole {
		if v.IsNull(i) {
			continue
		}
		w := &whole[i]
		value := w.Bytes(v.Blocks)
		lo, hi := cut(i, value)
		if hi-lo <= InlineBytes {
			parts[i].Set(value, 0, lo, hi-lo)
			continue
		}
		block, offset := w.Place()
		parts[i].Set(v.Blocks[block], block, offset+lo, hi-lo)
	}
	return v.withViews(parts, v.Valid)
}

// An arena's blocks start small so that a short column wastes little, and double so that a long one has few.
const (
	firstBlockBytes = 1 << 10
	lastBlockBytes  = 2 << 20
)

// Arena copies values into blocks, and makes views of them. The zero value is empty.
type Arena struct {
	Blocks     [][]byte
	blockBytes int // the size that the last block was meant to have
}

// Add copies a value, and points w at the copy.
func (a *Arena) Add(w *View, value []byte) {
	n := checkedLen(len(value))
	if n <= InlineBytes {
		w.Set(value, 0, 0, n)
		return
	}
	last := len(a.Blocks) - 1
	if last < 0 || spare(a.Blocks[last]) < n {
		a.blockBytes = min(max(a.blockBytes*2, firstBlockBytes), lastBlockBytes)
		a.Blocks = append(a.Blocks, mem.Raw[byte](max(a.blockBytes, n))[:0])
		last++
	}
	offset := len(a.Blocks[last])
	a.Blocks[last] = append(a.Blocks[last], value...)
	w.Set(a.Blocks[last], last, offset, n)
}

// spare returns how many more bytes a block takes without growing.
func spare(block []byte) int { return cap(block) - len(block) }

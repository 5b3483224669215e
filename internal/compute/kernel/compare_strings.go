package kernel

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// viewOrder compares two views, and follows them to their characters only if their prefixes tie.
func viewOrder(x *column.View, xBlocks [][]byte, y *column.View, yBlocks [][]byte) int {
	if p, q := x.Prefix(), y.Prefix(); p != q {
		return int(column.Bit(p > q))*2 - 1
	}
	if x.Len() > column.InlineBytes || y.Len() > column.InlineBytes {
		return bytes.Compare(x.Bytes(xBlocks), y.Bytes(yBlocks))
	}
	// Padding is zeros, so a tie leaves only the lengths: "a" comes before "a\x00".
	if c := cmp.Compare(bits.ReverseBytes64(x.Tail()), bits.ReverseBytes64(y.Tail())); c != 0 {
		return c
	}
	return x.Len() - y.Len()
}

// wordOrder compares the first two words of values that long, with no call and no branch on the outcome.
// It returns 0 if they do not decide.
func wordOrder(a, b []byte) int {
	if len(a) < 16 || len(b) < 16 {
		return 0
	}
	be := binary.BigEndian
	low, borrow := bits.Sub64(be.Uint64(a[8:]), be.Uint64(b[8:]), 0)
	high, less := bits.Sub64(be.Uint64(a), be.Uint64(b), borrow)
	return int(column.Bit(low|high != 0)) - 2*int(less)
}

// perDistinct answers a test on a dictionary's values, if they are fewer than the rows.
func perDistinct(v *column.Vector, test func(values *column.Vector) column.Bitmap) (column.Bitmap, bool) {
	if v.Layout != column.Dict || v.Base.Len == 0 || v.Base.Len > v.Len {
		return nil, false
	}
	return column.NewBool(test(v.Base), v.Base.Len, nil).Take(v.Codes()).Bits(), true
}

func compareStrings(out column.Bitmap, less bool, a, b *column.Vector) column.Bitmap {
	switch {
	case b.Layout == column.Const:
		return compareWithConstant(out, a, b.Base, -int(column.Bit(less)))
	case a.Layout == column.Const:
		return compareWithConstant(out, b, a.Base, 1)
	}
	a, b = a.ToViews(), b.ToViews()
	xs, ys := a.Views(), b.Views()
	for i := range xs {
		switch x, y := &xs[i], &ys[i]; {
		case less:
			out.Put(i, viewOrder(x, a.Blocks, y, b.Blocks) < 0)
		case x.Head() != y.Head():
		case x.Len() <= column.InlineBytes:
			out.Put(i, x.Tail() == y.Tail())
		default:
			out.Put(i, bytes.Equal(x.Bytes(a.Blocks), y.Bytes(b.Blocks)))
		}
	}
	return out
}

// compareWithConstant sets the rows whose order against the one row of c is want: -1, 0 or 1.
func compareWithConstant(out column.Bitmap, v, c *column.Vector, want int) column.Bitmap {
	if got, ok := perDistinct(v, func(values *column.Vector) column.Bitmap {
		return compareWithConstant(column.NewBitmap(values.Len), values, c, want)
	}); ok {
		return got
	}
	if v = v.Plain(); v.Layout == column.Flat {
		compareOffsets(out, v, c.Bytes(0), want)
	} else {
		compareViews(out.Words(), v, &c.ToViews().Views()[0], c.Bytes(0), want)
	}
	return out
}

// compareViews settles 64 rows by their heads without a branch, and then goes back to those that tied.
func compareViews(out []uint64, v *column.Vector, c *column.View, value []byte, want int) {
	all, blocks := v.Views(), v.Blocks
	for w := range out {
		views := all[w*64 : min(w*64+64, len(all))]
		var holds, tied uint64
		if want == 0 {
			holds, tied = sameHeads(views, c)
		} else {
			if holds, tied = orderedPrefixes(views, c.Prefix()); tied != 0 && len(value) >= 16 {
				var below uint64
				below, tied = orderedWords(views, blocks, tied, binary.BigEndian.Uint64(value), binary.BigEndian.Uint64(value[8:]))
				holds |= below
			}
			if want > 0 {
				holds = ^(holds | tied)
			}
		}
		for ; tied != 0; tied &= tied - 1 {
			i := lowestBit(tied)
			holds |= uint64(column.Bit(bytes.Compare(views[i].Bytes(blocks), value) == want)) << (i & 63)
		}
		out[w] = holds
	}
}

// lowestBit is bits.TrailingZeros64, whose instruction would wait for the characters of the row before.
func lowestBit(word uint64) int { return bits.OnesCount64(^word & (word - 1)) }

// sameHeads marks the views that equal c, and those that only their characters can tell from it.
func sameHeads(views []column.View, c *column.View) (equal, tied uint64) {
	head, tail, mask := c.Head(), c.Tail(), ^uint64(0)
	if c.Len() > column.InlineBytes {
		mask = 0
	}
	var word uint64
	for i := range views {
		word |= uint64(column.Bit((views[i].Head()^head)|(views[i].Tail()^tail)&mask == 0)) << (i & 63)
	}
	return word & mask, word &^ mask
}

// orderedPrefixes marks the views whose prefix is below c, and those that tie.
// Inlined, its sums would spill from their registers.
//
//go:noinline
func orderedPrefixes(views []column.View, c uint32) (below, tied uint64) {
	for i := range views {
		prefix := uint64(views[i].Prefix())
		below = 2*below + (prefix-uint64(c))>>63
		tied = 2*tied + ((prefix^uint64(c))-1)>>63
	}
	return bits.Reverse64(below) >> (64 - len(views)), bits.Reverse64(tied) >> (64 - len(views))
}

// orderedWords is orderedPrefixes for the first 16 bytes of some rows. Shorter values stay tied.
func orderedWords(views []column.View, blocks [][]byte, rows, high, low uint64) (below, tied uint64) {
	for rows != 0 {
		w, row := &views[lowestBit(rows)], rows&-rows
		if rows ^= row; w.Len() < 16 {
			tied |= row
			continue
		}
		block, at := w.Place()
		head := blocks[block][at : at+16 : at+16]
		a, b := binary.BigEndian.Uint64(head), binary.BigEndian.Uint64(head[8:])
		if (a^high)|(b^low) == 0 {
			tied |= row
		}
		_, borrow := bits.Sub64(b, low, 0)
		_, borrow = bits.Sub64(a, high, borrow)
		below |= row & -borrow
	}
	return below, tied
}

func compareOffsets(out column.Bitmap, v *column.Vector, c []byte, want int) {
	offsets := v.Offsets()
	for i := range v.Len {
		value := v.Chars[offsets[i]:offsets[i+1]]
		if want != 0 {
			order := wordOrder(value, c)
			if order == 0 {
				order = bytes.Compare(value, c)
			}
			out.Put(i, order == want)
		} else if len(value) == len(c) && (len(c) == 0 || value[0] == c[0] && bytes.Equal(value, c)) {
			out.Set(i)
		}
	}
}

package kernel

import (
	"bytes"
	"cmp"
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

// longEqual finishes comparing two long values whose heads are equal.
func longEqual(x *column.View, xBlocks [][]byte, y *column.View, yBlocks [][]byte) bool {
	return bytes.Equal(x.Bytes(xBlocks), y.Bytes(yBlocks))
}

// perDistinct answers a test on a dictionary's values, if they are fewer than the rows.
func perDistinct(v *column.Vector, test func(values *column.Vector) column.Bitmap) (column.Bitmap, bool) {
	if v.Layout != column.Dict || v.Base.Len == 0 || v.Base.Len > v.Len {
		return nil, false
	}
	return column.NewBool(test(v.Base), v.Base.Len, nil).Take(v.Codes()).Bits(), true
}

func viewOperand(v *column.Vector) (*column.Vector, int) {
	if v.Layout == column.Const {
		return v.Base.ToViews(), 0
	}
	return v.ToViews(), -1
}

func compareStrings(out column.Bitmap, less bool, a, b *column.Vector) column.Bitmap {
	if b.Layout == column.Const {
		if got, ok := perDistinct(a, func(v *column.Vector) column.Bitmap { return compareBits(less, v, b.Repeat(0, v.Len)) }); ok {
			return got
		}
		if a.Layout == column.Flat {
			compareOffsets(out, a, b.Bytes(0), -int(column.Bit(less)))
			return out
		}
	} else if a.Layout == column.Const {
		if got, ok := perDistinct(b, func(v *column.Vector) column.Bitmap { return compareBits(less, a.Repeat(0, v.Len), v) }); ok {
			return got
		}
		if b.Layout == column.Flat {
			compareOffsets(out, b, a.Bytes(0), 1)
			return out
		}
	}
	n := a.Len
	a, am := viewOperand(a)
	b, bm := viewOperand(b)
	xs, ys := a.Views(), b.Views()
	for w, words := 0, out.Words(); w < len(words); w++ {
		var word uint64
		for i := min(w*64+64, n) - 1; i >= w*64; i-- {
			x, y := &xs[i&am], &ys[i&bm]
			var bit bool
			switch {
			case less && x.Prefix() != y.Prefix():
				bit = x.Prefix() < y.Prefix()
			case less:
				bit = viewOrder(x, a.Blocks, y, b.Blocks) < 0
			case x.Head() != y.Head():
			case x.Len() <= column.InlineBytes:
				bit = x.Tail() == y.Tail()
			default:
				bit = longEqual(x, a.Blocks, y, b.Blocks)
			}
			word = word<<1 | uint64(column.Bit(bit))
		}
		words[w] = word
	}
	return out
}

// compareOffsets sets the rows of Flat bytes whose order against c is want: -1, 0 or 1.
func compareOffsets(out column.Bitmap, v *column.Vector, c []byte, want int) {
	offsets := v.Offsets()
	for i := range v.Len {
		value := v.Chars[offsets[i]:offsets[i+1]]
		if want != 0 {
			out.Put(i, bytes.Compare(value, c) == want)
		} else if len(value) == len(c) && (len(c) == 0 || value[0] == c[0] && bytes.Equal(value, c)) {
			out.Set(i)
		}
	}
}

package kernel

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// The results of comparing two values, as bytes.Compare gives them.
const (
	orderLess    = -1
	orderEqual   = 0
	orderGreater = 1
)

// leadingBytes is how much of two long strings is compared as a pair of words, before a call compares the rest.
const leadingBytes = 16

// viewOrder compares two views, and follows them to their characters only if their prefixes tie.
func viewOrder(x *column.View, xBlocks [][]byte, y *column.View, yBlocks [][]byte) int {
	p, q := x.Prefix(), y.Prefix()
	if p != q {
		return int(column.Bit(p > q))*2 - 1
	}
	if x.Len() > column.InlineBytes || y.Len() > column.InlineBytes {
		return bytes.Compare(x.Bytes(xBlocks), y.Bytes(yBlocks))
	}
	if c := cmp.Compare(bits.ReverseBytes64(x.Tail()), bits.ReverseBytes64(y.Tail())); c != 0 {
		return c
	}
	// Inline values are padded with zeros, so a tie leaves only the lengths: "a" comes before "a\x00".
	return x.Len() - y.Len()
}

// leadingOrder compares the leadingBytes of two values, by subtracting them as 128-bit numbers. That takes no call,
// and no branch on the outcome. It returns 0 if those bytes tie, or if a value is shorter.
func leadingOrder(a, b []byte) int {
	if len(a) < leadingBytes || len(b) < leadingBytes {
		return 0
	}
	be := binary.BigEndian
	low, borrow := bits.Sub64(be.Uint64(a[8:]), be.Uint64(b[8:]), 0)
	high, less := bits.Sub64(be.Uint64(a), be.Uint64(b), borrow)
	return int(column.Bit(low|high != 0)) - 2*int(less)
}

// hasSmallDictionary reports whether it is less work to visit v's dictionary than its rows.
func hasSmallDictionary(v *column.Vector) bool {
	return v.Layout == column.Dict && 0 < v.Base.Len && v.Base.Len <= v.Len
}

// testDictionary runs a test once for each entry of a small dictionary, and gives each row its entry's answer.
// It returns false if v has no such dictionary.
func testDictionary(v *column.Vector, test func(entries *column.Vector) column.Bitmap) (column.Bitmap, bool) {
	if !hasSmallDictionary(v) {
		return nil, false
	}
	answers := column.NewBool(test(v.Base), v.Base.Len, nil)
	return answers.Take(v.Codes()).Bits(), true
}

// compareStrings is compareBits for strings. It returns out, or a bitmap of its own.
func compareStrings(out column.Bitmap, less bool, a, b *column.Vector) column.Bitmap {
	switch {
	case b.Layout == column.Const && less:
		return compareWithConstant(out, a, b.Base, orderLess)
	case b.Layout == column.Const:
		return compareWithConstant(out, a, b.Base, orderEqual)
	case a.Layout == column.Const:
		// The test is <, because compareBits puts the constant of = on the right.
		return compareWithConstant(out, b, a.Base, orderGreater)
	}
	a, b = a.ToViews(), b.ToViews()
	xs, ys := a.Views(), b.Views()
	for i := range xs {
		x, y := &xs[i], &ys[i]
		switch {
		case less:
			out.Put(i, viewOrder(x, a.Blocks, y, b.Blocks) < 0)
		case x.Head() != y.Head():
			// The lengths or the prefixes differ, so the bit stays clear.
		case x.Len() <= column.InlineBytes:
			out.Put(i, x.Tail() == y.Tail())
		default:
			out.Put(i, bytes.Equal(x.Bytes(a.Blocks), y.Bytes(b.Blocks)))
		}
	}
	return out
}

// compareWithConstant marks the rows of v whose order against the one row of constant is want.
func compareWithConstant(out column.Bitmap, v, constant *column.Vector, want int) column.Bitmap {
	compareEntries := func(entries *column.Vector) column.Bitmap {
		return compareWithConstant(column.NewBitmap(entries.Len), entries, constant, want)
	}
	if answers, ok := testDictionary(v, compareEntries); ok {
		return answers
	}
	v = v.Plain()
	if v.Layout == column.Flat {
		compareOffsets(out, v, constant.Bytes(0), want)
	} else {
		compareViews(out.Words(), v, &constant.ToViews().Views()[0], constant.Bytes(0), want)
	}
	return out
}

// compareViews is compareWithConstant for views. The constant comes both as a view and as its bytes, in value.
// For 64 rows at a time, it first decides what the views alone can, without a branch. Only the rows that tie there
// have their characters read.
func compareViews(out []uint64, v *column.Vector, constant *column.View, value []byte, want int) {
	all := v.Views()
	blocks := v.Blocks
	for w := range out {
		views := all[w*64 : min(w*64+64, len(all))]
		var matches, tied uint64
		if want == orderEqual {
			matches, tied = equalViews(views, constant)
		} else {
			matches, tied = prefixesBelow(views, constant.Prefix())
			if tied != 0 && len(value) >= leadingBytes {
				high, low := binary.BigEndian.Uint64(value), binary.BigEndian.Uint64(value[8:])
				var below uint64
				below, tied = leadingBytesBelow(views, blocks, tied, high, low)
				matches |= below
			}
			if want > orderEqual {
				matches = ^(matches | tied)
			}
		}
		for ; tied != 0; tied &= tied - 1 {
			i := lowestBit(tied)
			order := bytes.Compare(views[i].Bytes(blocks), value)
			matches |= uint64(column.Bit(order == want)) << (i & 63)
		}
		out[w] = matches
	}
}

// lowestBit gives the same as bits.TrailingZeros64. That function's instruction also depends on the old value of its
// result register, which here would make each row wait for the characters of the row before.
func lowestBit(word uint64) int { return bits.OnesCount64(^word & (word - 1)) }

// equalViews compares up to 64 views with a constant. An inline constant is decided by the views alone, so none tie.
// With a long one, none are known to be equal, and those with its length and prefix tie.
func equalViews(views []column.View, constant *column.View) (equal, tied uint64) {
	head, tail := constant.Head(), constant.Tail()
	ifInline := ^uint64(0)
	if constant.Len() > column.InlineBytes {
		ifInline = 0
	}
	var same uint64
	for i := range views {
		difference := (views[i].Head() ^ head) | (views[i].Tail()^tail)&ifInline
		same |= uint64(column.Bit(difference == 0)) << (i & 63)
	}
	return same & ifInline, same &^ ifInline
}

// prefixesBelow marks, of up to 64 views, those whose prefix is below the constant's, and those whose prefix ties.
// If it were inlined, its two results would not stay in registers.
//
//go:noinline
func prefixesBelow(views []column.View, constant uint32) (below, tied uint64) {
	for i := range views {
		// Each subtraction sets the top bit if it goes below zero. Those bits are shifted in from the right.
		prefix := uint64(views[i].Prefix())
		below = 2*below + (prefix-uint64(constant))>>63
		tied = 2*tied + ((prefix^uint64(constant))-1)>>63
	}
	unused := 64 - len(views)
	return bits.Reverse64(below) >> unused, bits.Reverse64(tied) >> unused
}

// leadingBytesBelow is prefixesBelow for the leadingBytes of the views that rows marks. high and low are those bytes
// of the constant. Shorter values stay tied.
func leadingBytesBelow(views []column.View, blocks [][]byte, rows, high, low uint64) (below, tied uint64) {
	for rows != 0 {
		w := &views[lowestBit(rows)]
		rowBit := rows & -rows
		rows ^= rowBit
		if w.Len() < leadingBytes {
			tied |= rowBit
			continue
		}
		block, at := w.Place()
		leading := blocks[block][at : at+leadingBytes : at+leadingBytes]
		rowHigh, rowLow := binary.BigEndian.Uint64(leading), binary.BigEndian.Uint64(leading[8:])
		if (rowHigh^high)|(rowLow^low) == 0 {
			tied |= rowBit
		}
		_, borrow := bits.Sub64(rowLow, low, 0)
		_, borrow = bits.Sub64(rowHigh, high, borrow)
		below |= rowBit & -borrow
	}
	return below, tied
}

// compareOffsets is compareWithConstant for the Flat layout.
func compareOffsets(out column.Bitmap, v *column.Vector, constant []byte, want int) {
	offsets := v.Offsets()
	for i := range v.Len {
		value := v.Chars[offsets[i]:offsets[i+1]]
		if want != orderEqual {
			order := leadingOrder(value, constant)
			if order == 0 {
				order = bytes.Compare(value, constant)
			}
			out.Put(i, order == want)
		} else if len(value) == len(constant) {
			// Testing the first byte saves the call for most values that differ.
			if len(constant) == 0 || value[0] == constant[0] && bytes.Equal(value, constant) {
				out.Set(i)
			}
		}
	}
}

package column

import (
	"crypto/subtle"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// Bitmap holds one bit per row, least significant first, starting at bit 0. Bits past the last row are
// unspecified. As validity, nil means that no row is null.
type Bitmap []byte

// NewBitmap returns n clear bits, with capacity up to a whole 64-bit word.
func NewBitmap(n int) Bitmap { return mem.Bytes(make([]uint64, n/64+1))[:(n+7)/8] }

func bitmapBytes(n int) int { return (n + 7) / 8 }

// Clone returns a copy of the bytes that hold the first n bits, with the capacity that NewBitmap gives.
func (b Bitmap) Clone(n int) Bitmap {
	out := NewBitmap(n)
	copy(out, b[:len(out)])
	return out
}

// FullBitmap returns n set bits.
func FullBitmap(n int) Bitmap {
	b := NewBitmap(n)
	words := b.Words()
	for i := range words {
		words[i] = ^uint64(0)
	}
	return b
}

// Words views a bitmap from NewBitmap as whole words, for the kernel that fills it.
func (b Bitmap) Words() []uint64 { return mem.Cast[uint64](b[:(len(b)+7)&^7]) }

// Get returns bit i.
func (b Bitmap) Get(i int) bool { return b[i>>3]>>(i&7)&1 != 0 }

// Has is Get for validity: every bit of a nil bitmap is set.
func (b Bitmap) Has(i int) bool { return b == nil || b.Get(i) }

// Set sets bit i.
func (b Bitmap) Set(i int) { b[i>>3] |= 1 << (i & 7) }

// Clear clears bit i.
func (b Bitmap) Clear(i int) { b[i>>3] &^= 1 << (i & 7) }

// Put sets bit i, which must be clear, to v without a branch.
func (b Bitmap) Put(i int, v bool) { b[i>>3] |= Bit(v) << (i & 7) }

// Bit returns 1 for true and 0 for false. It compiles without a branch.
func Bit(v bool) byte {
	if v {
		return 1
	}
	return 0
}

// Count returns how many of the first n bits are set; n for a nil bitmap.
func (b Bitmap) Count(n int) int {
	if b == nil || n == 0 {
		return n
	}
	return bitutil.CountSetBits(b, 0, n)
}

// Slice returns bits lo to hi. It copies only when lo lies inside a byte.
func (b Bitmap) Slice(lo, hi int) Bitmap {
	switch {
	case b == nil:
		return nil
	case lo%8 == 0:
		return b[lo/8 : bitmapBytes(hi)]
	}
	out := NewBitmap(hi - lo)
	bitutil.CopyBitmap(b, lo, hi-lo, out, 0)
	return out
}

// And returns the first n bits of a AND b, with nil as all set. It may return a or b itself.
func And(a, b Bitmap, n int) Bitmap {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	out := NewBitmap(n)
	bitutil.BitmapAnd(a, b, 0, 0, out, 0, int64(n))
	return out
}

// Or returns the first n bits of a OR b, with nil as all set.
func Or(a, b Bitmap, n int) Bitmap {
	if a == nil || b == nil {
		return nil
	}
	out := NewBitmap(n)
	bitutil.BitmapOr(a, b, 0, 0, out, 0, int64(n))
	return out
}

// Not returns the first n bits inverted, with nil as all set.
func (b Bitmap) Not(n int) Bitmap {
	if b == nil {
		return NewBitmap(n)
	}
	out := FullBitmap(n)
	subtle.XORBytes(out, out, b[:len(out)]) // the standard library's vectorised XOR
	return out
}

// Rows lists the set bits among the first n. The result is never nil.
func (b Bitmap) Rows(n int) []int32 {
	if b == nil {
		return Sequence(0, n)
	}
	rows := mem.Raw[int32](b.Count(n))
	k := 0
	whole := mem.Cast[uint64](b[:n/64*8])
	for w, word := range whole {
		for base := int32(w * 64); word != 0; word &= word - 1 {
			rows[k] = base + int32(bits.TrailingZeros64(word))
			k++
		}
	}
	for i := len(whole) * 64; i < n; i++ {
		if b.Get(i) {
			rows[k] = int32(i)
			k++
		}
	}
	return rows
}

// nullRows lists the clear bits among the first n of a validity bitmap.
func (b Bitmap) nullRows(n int) []int32 {
	if b == nil {
		return nil
	}
	return b.Not(n).Rows(n)
}

// Sequence returns the row numbers from lo up to hi.
func Sequence(lo, hi int) []int32 {
	rows := mem.Raw[int32](hi - lo)
	for i := range rows {
		rows[i] = int32(lo + i)
	}
	return rows
}

// take gathers bits, eight to a store.
func (b Bitmap) take(rows []int32) Bitmap {
	if b == nil {
		return nil
	}
	out := NewBitmap(len(rows))
	bit := func(r int32) byte { return b[r>>3] >> (r & 7) & 1 }
	whole := len(rows) / 8
	for i := range whole {
		r := (*[8]int32)(rows[i*8:])
		low := bit(r[0]) | bit(r[1])<<1 | bit(r[2])<<2 | bit(r[3])<<3
		high := bit(r[4]) | bit(r[5])<<1 | bit(r[6])<<2 | bit(r[7])<<3
		out[i] = low | high<<4
	}
	for j, r := range rows[whole*8:] {
		out[whole] |= bit(r) << j
	}
	return out
}

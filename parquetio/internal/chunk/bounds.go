package chunk

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/simd"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/layout"
)

// Longer bounds are cut short: a chunk's in the footer, and a page's in the page index.
const (
	chunkBoundLimit = 4096
	pageBoundLimit  = 128
)

// bounds are the least and the greatest value in their plain encoding, without a length.
type bounds struct {
	min, max []byte
	bounded  bool
}

// setBounds copies enough of each value to tell later that it was too long.
func (b *bounds) setBounds(lo, hi []byte) {
	lo = lo[:min(len(lo), chunkBoundLimit+1)]
	hi = hi[:min(len(hi), chunkBoundLimit+1)]
	both := slices.Concat(lo, hi)
	*b = bounds{min: both[:len(lo)], max: both[len(lo):], bounded: true}
}

// compare orders two plain values of a leaf. Neither is NaN.
func compare(leaf *layout.Leaf, a, b []byte) int {
	switch {
	case leaf.Order == layout.Float || leaf.Physical == format.Int32 || leaf.Physical == format.Int64:
		return cmp.Compare(rank(leaf.Order, a), rank(leaf.Order, b))
	case leaf.Order == layout.Signed && a[0] != b[0]:
		return cmp.Compare(int8(a[0]), int8(b[0]))
	}
	return bytes.Compare(a, b)
}

// rank maps a little-endian number to an unsigned one of the same order.
func rank(order layout.Order, plain []byte) uint64 {
	var word [8]byte
	copy(word[8-len(plain):], plain)
	x := binary.LittleEndian.Uint64(word[:])
	switch {
	case order == layout.Unsigned:
		return x
	case order == layout.Float && int64(x) < 0:
		return ^x
	default:
		return x ^ 1<<63
	}
}

// boundPlain finds the bounds of a page of plain values, of which there is at least one.
func boundPlain(p *page, leaf *layout.Leaf, plain []byte) {
	switch {
	case leaf.Order == layout.Unordered:
	case leaf.Physical == format.Boolean:
		lo, hi := []byte{0}, []byte{1}
		if !bytes.Contains(plain, lo) {
			lo = hi
		} else if !bytes.Contains(plain, hi) {
			hi = lo
		}
		p.setBounds(lo, hi)
	case leaf.IsFloat16():
		values := mem.Cast[int16](plain)
		boundNumbers(p, leaf.Order, values, slices.Min(values), slices.Max(values))
	case leaf.Physical == format.FixedLenByteArray && 8 <= leaf.Width && leaf.Width <= 16:
		boundTwoWords(p, leaf, plain)
	case leaf.Physical == format.ByteArray || leaf.Physical == format.FixedLenByteArray:
		boundByteArrays(p, leaf, plain)
	case leaf.Width == 4:
		values := mem.Cast[int32](plain)
		lo, hi := simd.MinMax(values, 0)
		boundNumbers(p, leaf.Order, values, lo, hi)
	default:
		values := mem.Cast[int64](plain)
		lo, hi := simd.MinMax(values, 0)
		boundNumbers(p, leaf.Order, values, lo, hi)
	}
}

// boundNumbers sets a page's bounds, given the least and greatest of its values as signed integers.
func boundNumbers[T int16 | int32 | int64](p *page, order layout.Order, values []T, lo, hi T) {
	size := len(mem.Bytes(values[:1]))
	sign := T(1) << (8*size - 1)
	switch order {
	case layout.Unordered:
		return
	case layout.Unsigned:
		if lo < 0 && hi >= 0 {
			lo, hi = unsignedMinMax(values, sign)
		}
	case layout.Float:
		// Among negative floats, the greater bits are the lesser value.
		if lo < 0 && hi < 0 {
			lo, hi = hi, lo
		} else if lo < 0 {
			_, lo = unsignedMinMax(values, sign)
		}
		infinity := T(infinities[size])
		if lo&^sign > infinity || hi&^sign > infinity {
			for _, v := range values {
				if v&^sign > infinity {
					p.nans++
				}
			}
			return // readers disagree on where NaN stands, and would lose rows by any bound
		}
		// The format asks that a zero bound take in both zeros.
		if lo == 0 {
			lo = sign
		}
		if hi == sign {
			hi = 0
		}
	}
	both := mem.Bytes([]T{lo, hi})
	p.bounds = bounds{min: both[:size], max: both[size:], bounded: true}
}

// infinities has the bits of positive infinity, by the size of the float. Greater bits are NaN.
var infinities = [9]int64{2: 0x7c00, 4: 0x7f800000, 8: 0x7ff << 52}

func unsignedMinMax[T int16 | int32 | int64](values []T, sign T) (lo, hi T) {
	lo, hi = simd.MinMax(values, sign)
	return lo ^ sign, hi ^ sign
}

// signFlip returns the bit to flip in a byte array's first word, so that it orders as an unsigned number.
func signFlip(leaf *layout.Leaf) uint64 {
	if leaf.Order == layout.Signed {
		return 1 << 63
	}
	return 0
}

// twoWords is the first and the last eight bytes of a value of 8 to 16. That they may overlap changes no order.
type twoWords struct{ first, last uint64 }

func (w twoWords) less(other twoWords) bool {
	_, borrow := bits.Sub64(w.last, other.last, 0)
	_, borrow = bits.Sub64(w.first, other.first, borrow)
	return borrow != 0
}

// boundTwoWords is for wide decimals and UUIDs, which it compares as numbers.
func boundTwoWords(p *page, leaf *layout.Leaf, plain []byte) {
	width := leaf.Width
	flip := signFlip(leaf)
	least, greatest := twoWords{math.MaxUint64, math.MaxUint64}, twoWords{}
	var leastAt, greatestAt int
	for at := 0; at < len(plain); at += width {
		value := plain[at : at+width]
		words := twoWords{binary.BigEndian.Uint64(value) ^ flip, binary.BigEndian.Uint64(value[width-8:])}
		if words.less(least) {
			least, leastAt = words, at
		}
		if greatest.less(words) {
			greatest, greatestAt = words, at
		}
	}
	p.setBounds(plain[leastAt:][:width], plain[greatestAt:][:width])
}

// boundByteArrays compares whole values only where their first sixteen bytes do not decide.
func boundByteArrays(p *page, leaf *layout.Leaf, plain []byte) {
	flip := signFlip(leaf)
	plain = slices.Grow(plain, 16)
	lo, _ := nextValue(plain, leaf.Width)
	hi := lo
	// A value's key is its first eight bytes, and next is the eight after those.
	loKey, loNext := wordAt(lo, 0)^flip, wordAt(lo, 8)
	hiKey, hiNext := loKey, loNext
	width := leaf.Width
	for len(plain) > 0 {
		var v []byte
		v, plain = nextValue(plain, width)
		key := wordAt(v, 0) ^ flip
		if loKey < key && key < hiKey {
			continue
		}
		// Equal keys have equal signs, so bytes decide in either order.
		next := wordAt(v, 8)
		if key < loKey || key == loKey && (next < loNext || next == loNext && bytes.Compare(v, lo) < 0) {
			lo = v
			loKey, loNext = key, next
		}
		if key > hiKey || key == hiKey && (next > hiNext || next == hiNext && bytes.Compare(v, hi) > 0) {
			hi = v
			hiKey, hiNext = key, next
		}
	}
	p.setBounds(lo, hi)
}

// wordAt returns eight bytes of a value, padded with zeros, as a number that orders as they do.
// The value has sixteen bytes of capacity.
func wordAt(v []byte, at int) uint64 {
	return binary.BigEndian.Uint64(v[at:at+8]) & prefixMasks[min(max(len(v)-at, 0), 8)]
}

var prefixMasks = func() (m [9]uint64) {
	for n := range m {
		m[n] = ^(math.MaxUint64 >> (8 * n))
	}
	return m
}()

// nextValue splits the first value off plain values of a width, or with lengths if that is 0.
func nextValue(plain []byte, width int) (value, rest []byte) {
	if width == 0 {
		width = int(binary.LittleEndian.Uint32(plain))
		plain = plain[lengthBytes:]
	}
	return plain[:width], plain[width:]
}

// shorten returns bounds of at most limit bytes that still enclose the values, if there are such.
func (b bounds) shorten(leaf *layout.Leaf, limit int) bounds {
	if leaf.Width > 0 {
		b.bounded = b.bounded && leaf.Width <= chunkBoundLimit
		return b
	}
	if len(b.min) > limit {
		b.min = prefix(b.min, limit, leaf.Text)
	}
	if len(b.max) > limit {
		b.max = successor(prefix(b.max, limit, leaf.Text), leaf.Text)
		b.bounded = b.max != nil
	}
	return b
}

// prefix returns the first n bytes of a longer value, or fewer if that would split a character of text.
func prefix(v []byte, n int, text bool) []byte {
	for text && n > 0 && !utf8.RuneStart(v[n]) {
		n--
	}
	return v[:n]
}

// successor returns a value above all that start with v, or nil. The successor of text is valid UTF-8.
func successor(v []byte, text bool) []byte {
	for len(v) > 0 {
		if !text {
			last := v[len(v)-1]
			v = v[:len(v)-1]
			if last < 0xff {
				return append(slices.Clip(v), last+1)
			}
			continue
		}
		last, size := utf8.DecodeLastRune(v)
		v = v[:len(v)-size]
		if utf8.ValidRune(last + 1) {
			return utf8.AppendRune(slices.Clip(v), last+1)
		}
	}
	return nil
}

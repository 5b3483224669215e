package kernel

import (
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

const nullHash = 0x2545f4914f6cdd1d

// mixWord spreads a word over all 64 bits, by folding a 128-bit product twice.
func mixWord(x uint64) uint64 {
	hi, lo := bits.Mul64(x^0xa0761d6478bd642f, 0x9e3779b97f4a7c15)
	hi, lo = bits.Mul64(hi^lo, 0xe7037ed1a0b428db)
	return hi ^ lo
}

func mixPair(a, b uint64) uint64 { return mixWord(bits.RotateLeft64(a, 23)*0xd6e8feb86659fd93 + b) }

// Hash sets hashes[i] from row i or, with combine, mixes row i into it. Values that compare equal hash
// alike in every layout, and so do nulls.
func Hash(v *column.Vector, hashes []uint64, combine bool) {
	hashes = hashes[:v.Len]
	if combine {
		own := mem.Raw[uint64](v.Len)
		Hash(v, own, false)
		for i, h := range own {
			hashes[i] = mixPair(hashes[i], h)
		}
		return
	}
	if v.Len == 0 {
		return
	}
	hashValues(v, hashes)
	if v.Valid != nil {
		for _, i := range v.Valid.Not(v.Len).Rows(v.Len) {
			hashes[i] = nullHash
		}
	}
}

func hashValues(v *column.Vector, hashes []uint64) {
	if v.Layout == column.Const {
		Hash(v.Base, hashes, false)
		for i := range hashes {
			hashes[i] = hashes[0]
		}
		return
	}
	switch v.Type.Physical() {
	case column.Null:
	case column.Bool:
		for i := range hashes {
			hashes[i] = mixWord(uint64(column.Bit(v.Bool(i))))
		}
	case column.Int8, column.Uint8:
		hashInts(column.Values[uint8](v), hashes)
	case column.Int16, column.Uint16:
		hashInts(column.Values[uint16](v), hashes)
	case column.Int32, column.Uint32:
		hashInts(column.Values[uint32](v), hashes)
	case column.Int64, column.Uint64:
		hashInts(column.Values[uint64](v), hashes)
	case column.Float32:
		hashFloats(column.Values[float32](v), hashes)
	case column.Float64:
		hashFloats(column.Values[float64](v), hashes)
	case column.Int128, column.Interval:
		hashWide(v, hashes)
	case column.String:
		hashStrings(v, hashes)
	case column.Struct:
		clear(hashes)
		for _, kid := range v.Kids {
			Hash(kid, hashes, true)
		}
	default:
		hashLists(v, hashes)
	}
}

func hashInts[T ordinal](values []T, hashes []uint64) {
	for i, x := range values[:len(hashes)] {
		hashes[i] = mixWord(uint64(x))
	}
}

func hashFloats[T float32 | float64](values []T, hashes []uint64) {
	for i, x := range values {
		word := math.Float64bits(float64(x))
		if x == 0 {
			word = 0
		} else if isNaN(x) {
			word = math.MaxUint64
		}
		hashes[i] = mixWord(word)
	}
}

func hashWide(v *column.Vector, hashes []uint64) {
	if v.Layout == column.Narrow {
		hashInts(v.Int64s(), hashes)
		return
	}
	read := wideReader(v)
	for i := range hashes {
		x := read(i)
		hashes[i] = mixPair(uint64(x.Hi^int64(x.Lo)>>63), x.Lo) // as the Narrow layout, when it fits
	}
}

func hashStrings(v *column.Vector, hashes []uint64) {
	if v.Layout == column.Dict && 0 < v.Base.Len && v.Base.Len <= v.Len {
		distinct := mem.Raw[uint64](v.Base.Len)
		hashStrings(v.Base, distinct)
		for i, c := range v.Codes() {
			hashes[i] = distinct[c]
		}
		return
	}
	v = v.ToViews()
	views := v.Views()
	for i := range views {
		if w := &views[i]; w.Len() <= column.InlineBytes {
			hashes[i] = mixPair(w.Head(), w.Tail())
		} else {
			hashes[i] = xxh3.Hash(w.Bytes(v.Blocks))
		}
	}
}

func hashLists(v *column.Vector, hashes []uint64) {
	elems, first, _ := v.Span(0)
	_, _, last := v.Span(v.Len - 1)
	inner := mem.Raw[uint64](last - first)
	Hash(elems.Slice(first, last), inner, false)
	for i := range hashes {
		_, lo, hi := v.Span(i)
		hashes[i] = mixWord(uint64(hi - lo))
		for _, h := range inner[lo-first : hi-first] {
			hashes[i] = mixPair(hashes[i], h)
		}
	}
}

package kernel

import (
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// nullHash is the hash of every null. Its value is arbitrary.
const nullHash = 0x2545f4914f6cdd1d

// The hash functions of this package multiply by odd constants whose bits look random.
const (
	goldenRatio = 0x9e3779b97f4a7c15 // 2^64 divided by the golden ratio, as in Fibonacci hashing
	wordFactor  = 0xe7037ed1a0b428db
	pairFactor  = 0xd6e8feb86659fd93
	wordSeed    = 0xa0761d6478bd642f // keeps the common value 0 from hashing to 0
)

// foldedProduct returns the XOR of the two halves of a 128-bit product.
func foldedProduct(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}

// mixWord spreads a word over all 64 bits. It is foldedProduct, applied twice.
func mixWord(x uint64) uint64 {
	hi, lo := bits.Mul64(x^wordSeed, goldenRatio)
	hi, lo = bits.Mul64(hi^lo, wordFactor)
	return hi ^ lo
}

// mixPair hashes two words, in a way that depends on their order. mixPair(0, b) equals mixWord(b).
func mixPair(a, b uint64) uint64 {
	return mixWord(bits.RotateLeft64(a, 23)*pairFactor + b)
}

// Hash sets hashes[i] from row i or, with combine, mixes row i into it. Values that compare equal hash
// alike in every layout, and so do nulls.
func Hash(v *column.Vector, hashes []uint64, combine bool) {
	HashPolling(v, hashes, combine, func() {})
}

// HashPolling is Hash that calls poll within lists. That may panic to give up.
func HashPolling(v *column.Vector, hashes []uint64, combine bool, poll func()) {
	hashes = hashes[:v.Len]
	if combine {
		own := mem.Raw[uint64](v.Len)
		HashPolling(v, own, false, poll)
		for i, h := range own {
			hashes[i] = mixPair(hashes[i], h)
		}
		return
	}
	if v.Len == 0 {
		return
	}
	hashValues(v, hashes, poll)
	if v.Valid != nil {
		for _, i := range v.Valid.Not(v.Len).Rows(v.Len) {
			hashes[i] = nullHash
		}
	}
}

// hashValues hashes every row, without regard to nulls.
func hashValues(v *column.Vector, hashes []uint64, poll func()) {
	if v.Layout == column.Const {
		HashPolling(v.Base, hashes, false, poll)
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
		hashInt128s(v, hashes)
	case column.String:
		hashStrings(v, hashes)
	case column.Struct:
		clear(hashes)
		for _, kid := range v.Kids {
			HashPolling(kid, hashes, true, poll)
		}
	default:
		hashLists(v, hashes, poll)
	}
}

func hashInts[T number](values []T, hashes []uint64) {
	for i, x := range values[:len(hashes)] {
		hashes[i] = mixWord(uint64(x))
	}
}

// hashFloats gives both zeros one hash, and all NaNs another, because they compare equal.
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

func hashInt128s(v *column.Vector, hashes []uint64) {
	if v.Layout == column.Narrow {
		hashInts(v.Int64s(), hashes)
		return
	}
	read := int128Reader(v)
	for i := range hashes {
		x := read(i)
		// This is 0 for a value that fits 64 bits, which then hashes as it does in the Narrow layout.
		high := uint64(x.Hi ^ int64(x.Lo)>>63)
		hashes[i] = mixPair(high, x.Lo)
	}
}

func hashStrings(v *column.Vector, hashes []uint64) {
	if hasSmallDictionary(v) {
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
		w := &views[i]
		if w.Len() <= column.InlineBytes {
			hashes[i] = mixPair(w.Head(), w.Tail())
		} else {
			hashes[i] = xxh3.Hash(w.Bytes(v.Blocks))
		}
	}
}

// hashLists mixes each list's length with the hashes of its items, which it computes for a run of items at a time.
func hashLists(v *column.Vector, hashes []uint64, poll func()) {
	items, first, _ := v.Span(0)
	_, _, last := v.Span(v.Len - 1)
	run := mem.Raw[uint64](min(last-first, itemsPerPoll))
	var start, end int // the items whose hashes are in run
	for i := range hashes {
		_, lo, hi := v.Span(i)
		hash := mixWord(uint64(hi - lo))
		for item := lo; item < hi; item++ {
			if item >= end {
				poll()
				start, end = item, min(item+len(run), last)
				HashPolling(items.Slice(start, end), run, false, poll)
			}
			hash = mixPair(hash, run[item-start])
		}
		hashes[i] = hash
	}
}

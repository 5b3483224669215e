package kernel

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/seams"
)

// sortDigit is one step of the order. It is either a word for each row, into which one or more fixed-width keys are
// packed from the top, or a column of strings.
type sortDigit struct {
	words    []uint64
	freeBits int // how many low bits of the words no key uses yet

	strings *column.Vector
	flip    uint64 // all ones to reverse the order of the strings, and otherwise 0
}

// addKey appends a key to the digits. Fixed-width keys take only the bits that their range needs, so that
// several share a word.
func (s *sorter) addKey(k SortKey) {
	v := k.Values
	nulls := v.NullCount()
	if v.Layout == column.Const || nulls == v.Len {
		return // All rows are equal in this key.
	}
	var scratch []int64
	plain := func(batch *column.Vector) []int64 { return asInt64s(batch, &scratch) }
	addComputed := func(valueOf func(batch *column.Vector, i int) int64) {
		s.addIntegers(v, k.Desc, func(batch *column.Vector) []int64 {
			scratch = resized(scratch, batch.Len)
			for i := range scratch {
				scratch[i] = valueOf(batch, i)
			}
			return scratch
		})
	}

	if nulls > 0 {
		// Whether a row is null is a key of one bit, ahead of the value.
		notNull := column.NewBool(v.Valid, v.Len, nil)
		s.addIntegers(notNull, !k.NullsFirst, plain)
	}
	// An unsigned word orders as a signed one once its top bit is inverted.
	const topBit = math.MinInt64
	kind := v.Type.Physical()
	switch {
	case v.Layout == column.Dict && v.Base.Len <= v.Len:
		ranks := s.rankDictionary(v.Base)
		addComputed(func(batch *column.Vector, i int) int64 { return ranks[batch.Codes()[i]] })
	case kind == column.String:
		s.addStrings(v.ToViews(), k.Desc)
	case v.Type.IsNested() || kind == column.Interval:
		s.addStrings(s.normalisedKeys(v), k.Desc)
	case kind == column.Uint64:
		addComputed(func(batch *column.Vector, i int) int64 { return batch.Int64s()[i] ^ topBit })
	case kind == column.Int128 && v.Layout != column.Narrow:
		if narrow := v.Narrowed(); narrow.Layout == column.Narrow {
			s.addIntegers(narrow, k.Desc, (*column.Vector).Int64s)
			return
		}
		addComputed(func(batch *column.Vector, i int) int64 {
			return column.At[seams.Int128](batch, i).Hi
		})
		addComputed(func(batch *column.Vector, i int) int64 {
			return int64(column.At[seams.Int128](batch, i).Lo) ^ topBit
		})
	default:
		s.addIntegers(v, k.Desc, plain)
	}
}

func (s *sorter) addStrings(v *column.Vector, desc bool) {
	s.digits = append(s.digits, sortDigit{strings: v, flip: -uint64(column.Bit(desc))})
}

// addIntegers packs a key into the last digit, or into a new one if it does not fit there. integersOf gives the
// key's values for a batch of v. Each is stored as its distance from the value that sorts first, and a null as 0.
func (s *sorter) addIntegers(v *column.Vector, desc bool, integersOf func(batch *column.Vector) []int64) {
	least, greatest := int64(math.MaxInt64), int64(math.MinInt64)
	for lo, hi := range s.batches(0, v.Len) {
		batch := v.Slice(lo, hi)
		for i, x := range integersOf(batch) {
			if batch.Valid.Has(i) {
				least, greatest = min(least, x), max(greatest, x)
			}
		}
	}
	width := bits.Len64(uint64(greatest - least))
	if width == 0 {
		return
	}

	if len(s.digits) == 0 || s.digits[len(s.digits)-1].freeBits < width {
		s.digits = append(s.digits, sortDigit{words: make([]uint64, v.Len), freeBits: 64})
	}
	d := &s.digits[len(s.digits)-1]
	d.freeBits -= width
	shift := d.freeBits & 63
	first := least
	direction := int64(1)
	if desc {
		first = greatest
		direction = -1
	}
	for lo, hi := range s.batches(0, v.Len) {
		batch := v.Slice(lo, hi)
		words := d.words[lo:hi]
		for i, x := range integersOf(batch) {
			if batch.Valid.Has(i) {
				words[i] |= uint64((x-first)*direction) << shift
			}
		}
	}
}

// rankDictionary returns the rank of each entry of a dictionary, so that rows can be sorted as integers.
// Equal entries get one rank.
func (s *sorter) rankDictionary(base *column.Vector) []int64 {
	entrySorter := &sorter{poll: s.poll}
	order := entrySorter.sort([]SortKey{{Values: base}}, base.Len)
	ranks := make([]int64, base.Len)
	for i := 1; i < len(order); i++ {
		previous, entry := order[i-1], order[i]
		differs := !bytes.Equal(base.Bytes(int(previous)), base.Bytes(int(entry)))
		ranks[entry] = ranks[previous] + int64(column.Bit(differs))
	}
	return ranks
}

// normalisedKeys returns the AppendKey of each row, so that nested values and intervals can be sorted as strings.
func (s *sorter) normalisedKeys(v *column.Vector) *column.Vector {
	out := column.NewBuilder(column.Of(column.Blob), v.Len)
	var key []byte
	for lo, hi := range s.batches(0, v.Len) {
		for i := lo; i < hi; i++ {
			key = AppendKey(key[:0], v, i)
			out.AppendBytes(key)
		}
	}
	return out.Finish().Masked(v.Valid)
}

// A string is sorted one word at a time. The first word has the prefix that the string's view holds, so it costs no
// visit to the characters. Each later word has the next stepBytes. The bytes are padded with zeros, and the lowest
// byte of the word counts them, which puts "a" before "a\x00". If the string goes on, that byte is continues instead.
const (
	prefixBytes = 4
	stepBytes   = 7
	continues   = 8
)

// stringWords writes, for each of the rows, the word that starts depth bytes into its string.
func (d *sortDigit) stringWords(words []uint64, rows []int32, depth int) {
	v := d.strings
	views := mem.Cast[column.View](v.Data)
	for i, r := range rows {
		w := &views[r]
		var word uint64
		switch {
		case !v.Valid.Has(int(r)):
			// All nulls get one word. An earlier digit has set them apart from the values.
		case depth == 0 && w.Len() > prefixBytes:
			word = uint64(w.Prefix())<<8 | continues
		case depth == 0:
			word = uint64(w.Prefix())<<8 | uint64(w.Len())
		case w.Len()-depth > stepBytes:
			word = binary.BigEndian.Uint64(w.Bytes(v.Blocks)[depth:])&^0xff | continues
		default:
			rest := w.Bytes(v.Blocks)[depth:]
			for k, c := range rest {
				word |= uint64(c) << ((56 - 8*k) & 63)
			}
			word |= uint64(len(rest))
		}
		words[i] = word ^ d.flip
	}
}

package kernel

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/seams"
)

// sortDigit is one step of the order: a word for each row, or a column of strings.
type sortDigit struct {
	words   []uint64
	free    int // the low bits of the words that no key uses yet
	strings *column.Vector
	flip    uint64 // all ones to reverse the strings
}

// addKey appends a key to the digits. Fixed-width keys take only the bits that their range needs, so that
// several share a word.
func (s *sorter) addKey(k SortKey) {
	v := k.Values
	nulls := v.NullCount()
	if v.Layout == column.Const || nulls == v.Len {
		return
	}
	var scratch []int64
	if nulls > 0 {
		s.addLane(column.NewBool(v.Valid, v.Len, nil), !k.NullsFirst, func(run *column.Vector) []int64 {
			return asInt64s(run, &scratch)
		})
	}
	// derived makes a lane from a function of the row.
	derived := func(of func(run *column.Vector, i int) int64) {
		s.addLane(v, k.Desc, func(run *column.Vector) []int64 {
			scratch = resized(scratch, run.Len)
			for i := range scratch {
				scratch[i] = of(run, i)
			}
			return scratch
		})
	}
	switch kind := v.Type.Physical(); {
	case v.Layout == column.Dict && v.Base.Len <= v.Len:
		ranks := s.rankDictionary(v.Base)
		derived(func(run *column.Vector, i int) int64 { return ranks[run.Codes()[i]] })
	case kind == column.String:
		s.addStrings(v.ToViews(), k.Desc)
	case v.Type.IsNested() || kind == column.Interval:
		s.addStrings(s.encode(v), k.Desc)
	case kind == column.Uint64:
		derived(func(run *column.Vector, i int) int64 { return run.Int64s()[i] ^ math.MinInt64 })
	case kind == column.Int128 && v.Layout != column.Narrow:
		if k.Values = v.Narrowed(); k.Values.Layout == column.Narrow {
			s.addLane(k.Values, k.Desc, (*column.Vector).Int64s)
			return
		}
		derived(func(run *column.Vector, i int) int64 { return column.At[seams.Int128](run, i).Hi })
		derived(func(run *column.Vector, i int) int64 {
			return int64(column.At[seams.Int128](run, i).Lo) ^ math.MinInt64
		})
	default:
		s.addLane(v, k.Desc, func(run *column.Vector) []int64 { return asInt64s(run, &scratch) })
	}
}

func (s *sorter) addStrings(v *column.Vector, desc bool) {
	s.digits = append(s.digits, sortDigit{strings: v, flip: -uint64(column.Bit(desc))})
}

// addLane packs the integers that lane gives for runs of v. Null rows get zero bits.
func (s *sorter) addLane(v *column.Vector, desc bool, lane func(run *column.Vector) []int64) {
	least, most := int64(math.MaxInt64), int64(math.MinInt64)
	for lo, hi := range s.runs(0, v.Len) {
		run := v.Slice(lo, hi)
		for i, x := range lane(run) {
			if run.Valid.Has(i) {
				least, most = min(least, x), max(most, x)
			}
		}
	}
	width := bits.Len64(uint64(most - least))
	if width == 0 {
		return
	}
	if len(s.digits) == 0 || s.digits[len(s.digits)-1].free < width {
		s.digits = append(s.digits, sortDigit{words: make([]uint64, v.Len), free: 64})
	}
	d := &s.digits[len(s.digits)-1]
	d.free -= width
	base, sign, shift := least, int64(1), d.free&63
	if desc {
		base, sign = most, -1
	}
	for lo, hi := range s.runs(0, v.Len) {
		run, words := v.Slice(lo, hi), d.words[lo:hi]
		for i, x := range lane(run) {
			if run.Valid.Has(i) {
				words[i] |= uint64((x-base)*sign) << shift
			}
		}
	}
}

// rankDictionary numbers a dictionary's entries in their order, so that rows sort by code.
func (s *sorter) rankDictionary(base *column.Vector) []int64 {
	order := (&sorter{poll: s.poll}).sort([]SortKey{{Values: base}}, base.Len)
	ranks := make([]int64, base.Len)
	for i := 1; i < len(order); i++ {
		differs := !bytes.Equal(base.Bytes(int(order[i-1])), base.Bytes(int(order[i])))
		ranks[order[i]] = ranks[order[i-1]] + int64(column.Bit(differs))
	}
	return ranks
}

func (s *sorter) encode(v *column.Vector) *column.Vector {
	out := column.NewBuilder(column.Of(column.Blob), v.Len)
	var key []byte
	for lo, hi := range s.runs(0, v.Len) {
		for i := lo; i < hi; i++ {
			key = AppendKey(key[:0], v, i)
			out.AppendBytes(key)
		}
	}
	return out.Finish().Masked(v.Valid)
}

// AppendKey appends bytes that order as the value does, with nulls last, and are equal just where
// values are. No key is a prefix of another.
func AppendKey(dst []byte, v *column.Vector, i int) []byte {
	const end, present, null = 0, 1, 2
	if v.IsNull(i) {
		return append(dst, null)
	}
	if v.Layout == column.Const {
		v, i = v.Base, 0
	}
	dst = append(dst, present)
	switch v.Type.Physical() {
	case column.Bool:
		return append(dst, column.Bit(v.Bool(i)))
	case column.String:
		for _, c := range v.Bytes(i) {
			if dst = append(dst, c); c == 0 {
				dst = append(dst, 1)
			}
		}
		return append(dst, 0, 0)
	case column.List, column.Array:
		for elems, lo, hi := v.Span(i); lo < hi; lo++ {
			dst = AppendKey(dst, elems, lo)
		}
		return append(dst, end)
	case column.Struct:
		for _, kid := range v.Kids {
			dst = AppendKey(dst, kid, i)
		}
		return dst
	case column.Int128:
		x := column.At[seams.Int128](v, i)
		return binary.BigEndian.AppendUint64(appendSigned(dst, x.Hi), x.Lo)
	case column.Interval:
		const day = 24 * 3600 * 1e9
		x := column.At[arrow.MonthDayNanoInterval](v, i)
		days, rest := int64(x.Months)*30+int64(x.Days)+x.Nanoseconds/day, x.Nanoseconds%day
		if rest < 0 {
			days, rest = days-1, rest+day
		}
		return appendSigned(appendSigned(dst, days), rest)
	case column.Float32:
		return appendSigned(dst, floatRank(float64(column.At[float32](v, i))))
	case column.Float64:
		return appendSigned(dst, floatRank(column.At[float64](v, i)))
	}
	width, first := v.Type.Width(), len(dst)
	for b := width - 1; b >= 0; b-- {
		dst = append(dst, v.Data[i*width+b])
	}
	if !v.Type.IsUnsigned() {
		dst[first] ^= 0x80
	}
	return dst
}

func appendSigned(dst []byte, x int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(x)^1<<63)
}

// A string is sorted a word at a time: first the prefix that its view holds, then seven bytes a step.
// The low byte of a word counts the bytes in it, or is goesOn.
const (
	prefixBytes = 4
	stepBytes   = 7
	goesOn      = 8
)

// stringWords writes the word at a depth of each row's string.
func (d *sortDigit) stringWords(words []uint64, rows []int32, depth int) {
	v, views := d.strings, mem.Cast[column.View](d.strings.Data)
	for i, r := range rows {
		var word uint64
		switch w := &views[r]; {
		case !v.Valid.Has(int(r)):
		case depth == 0 && w.Len() > prefixBytes:
			word = uint64(w.Prefix())<<8 | goesOn
		case depth == 0:
			word = uint64(w.Prefix())<<8 | uint64(w.Len())
		case w.Len()-depth > stepBytes:
			word = binary.BigEndian.Uint64(w.Bytes(v.Blocks)[depth:])&^0xff | goesOn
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

package convert

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

var errWide = errs.New(errs.Data, "a decimal has far more digits than its precision allows")

func (c *Converter) decimal(physical format.Type, t arrow.DecimalType) {
	if physical == format.ByteArray {
		c.In = max(arrow.Decimal128SizeBytes, c.Out)
	}
	in, out := c.In, c.Out
	switch {
	case physical == format.ByteArray || physical == format.FixedLenByteArray:
		c.Run = func(dst, src []byte) error { return fromBigEndian(dst, src, in, out) }
	case in == out:
	case in == arrow.Int32SizeBytes:
		c.Run = func(dst, src []byte) error { return fromIntegers(dst, mem.Cast[int32](src), out) }
	default:
		c.Run = func(dst, src []byte) error { return fromIntegers(dst, mem.Cast[int64](src), out) }
	}
}

// fromUint128 copies little-endian integers, unless one would pass for a negative number.
func fromUint128(dst, src []byte) error {
	for value := range slices.Chunk(src, arrow.Decimal128SizeBytes) {
		if int8(value[len(value)-1]) < 0 {
			return errs.New(errs.Data, "a UInt128 of Polars has 39 digits, and does not fit HUGEINT: cast it to String there")
		}
	}
	copy(dst, src)
	return nil
}

func fromIntegers[T int32 | int64](dst []byte, src []T, width int) error {
	switch width {
	case arrow.Decimal32SizeBytes:
		out := mem.Cast[int32](dst)
		for i, v := range src {
			out[i] = int32(v)
			if T(out[i]) != v {
				return errWide
			}
		}
	case arrow.Decimal64SizeBytes:
		out := mem.Cast[int64](dst)[:len(src)]
		for i, v := range src {
			out[i] = int64(v)
		}
	case arrow.Decimal256SizeBytes:
		out := mem.Cast[[4]int64](dst)[:len(src)]
		for i, v := range src {
			sign := int64(v) >> 63
			out[i] = [4]int64{int64(v), sign, sign, sign}
		}
	default:
		out := mem.Cast[[2]int64](dst)[:len(src)]
		for i, v := range src {
			out[i] = [2]int64{int64(v), int64(v) >> 63}
		}
	}
	return nil
}

// fromBigEndian converts values of in bytes to little-endian ones of out bytes.
func fromBigEndian(dst, src []byte, in, out int) error {
	const word = 8
	n := len(src) / in
	words := mem.Cast[int64](dst)
	// The common widths load whole words, for as long as those lie inside src. The first word of a value is shifted
	// down until only its own bytes, or only those that the low word lacks, are left.
	shift := uint(-8*in) % 64
	i := 0
	switch {
	case in <= word && out == word:
		for ; i*in+word <= len(src); i++ {
			words[i] = int64(binary.BigEndian.Uint64(src[i*in:])) >> shift
		}
	case in <= word && out == 2*word:
		for ; i*in+word <= len(src); i++ {
			v := int64(binary.BigEndian.Uint64(src[i*in:])) >> shift
			words[2*i], words[2*i+1] = v, v>>63
		}
	case in <= 2*word && out == 2*word:
		for ; i < n; i++ {
			words[2*i] = int64(binary.BigEndian.Uint64(src[i*in+in-word:]))
			words[2*i+1] = int64(binary.BigEndian.Uint64(src[i*in:])) >> shift
		}
	}
	for ; i < n; i++ {
		value := dst[i*out:][:out]
		if err := SignExtend(value, src[i*in:][:in]); err != nil {
			return err
		}
		slices.Reverse(value)
	}
	return nil
}

// SignExtend copies a big-endian integer to another width, which must hold it.
func SignExtend(dst, src []byte) error {
	if len(src) == 0 {
		return format.Damaged("a decimal has no bytes")
	}
	sign := byte(int8(src[0]) >> 7)
	for ; len(src) > len(dst); src = src[1:] {
		signChanges := int8(src[1]^sign) < 0
		if src[0] != sign || signChanges {
			return errWide
		}
	}
	pad := len(dst) - len(src)
	for i := range pad {
		dst[i] = sign
	}
	copy(dst[pad:], src)
	return nil
}

func plainDecimal(e *format.Element, value []byte) ([]byte, bool) {
	// A BYTE_ARRAY may be padded to any length.
	if e.Type == format.ByteArray || e.Width() > arrow.Decimal256SizeBytes {
		return nil, false
	}
	out := resize(value, e.Width())
	if e.Type == format.FixedLenByteArray {
		slices.Reverse(out)
	}
	return out, true
}

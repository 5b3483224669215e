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
		c.In = max(16, c.Out)
	}
	in, out := c.In, c.Out
	switch {
	case physical == format.ByteArray || physical == format.FixedLenByteArray:
		c.Run = func(dst, src []byte) error { return fromBigEndian(dst, src, in, out) }
	case in == out:
	case in == 4:
		c.Run = func(dst, src []byte) error { return fromIntegers(dst, mem.Cast[int32](src), out) }
	default:
		c.Run = func(dst, src []byte) error { return fromIntegers(dst, mem.Cast[int64](src), out) }
	}
}

func fromIntegers[T int32 | int64](dst []byte, src []T, width int) error {
	switch width {
	case 4:
		out := mem.Cast[int32](dst)
		for i, v := range src {
			if out[i] = int32(v); T(out[i]) != v {
				return errWide
			}
		}
	case 8:
		out := mem.Cast[int64](dst)[:len(src)]
		for i, v := range src {
			out[i] = int64(v)
		}
	case 32:
		out := mem.Cast[[4]int64](dst)[:len(src)]
		for i, v := range src {
			out[i] = [4]int64{int64(v), int64(v) >> 63, int64(v) >> 63, int64(v) >> 63}
		}
	default:
		out := mem.Cast[[2]int64](dst)[:len(src)]
		for i, v := range src {
			out[i] = [2]int64{int64(v), int64(v) >> 63}
		}
	}
	return nil
}

func fromBigEndian(dst, src []byte, in, out int) error {
	i, n, words := 0, len(src)/in, mem.Cast[int64](dst)
	// The common widths load whole words, for as long as those lie inside src.
	switch {
	case in <= 8 && out == 8:
		for shift := uint(64-8*in) % 64; i*in+8 <= len(src); i++ {
			words[i] = int64(binary.BigEndian.Uint64(src[i*in:])) >> shift
		}
	case in <= 8 && out == 16:
		for shift := uint(64-8*in) % 64; i*in+8 <= len(src); i++ {
			v := int64(binary.BigEndian.Uint64(src[i*in:])) >> shift
			words[2*i], words[2*i+1] = v, v>>63
		}
	case in <= 16 && out == 16:
		for shift := uint(128-8*in) % 64; i < n; i++ {
			words[2*i] = int64(binary.BigEndian.Uint64(src[i*in+in-8:]))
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
		if src[0] != sign || (src[1]^sign)&0x80 != 0 {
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
	if e.Type == format.ByteArray || e.Width() > 32 {
		return nil, false
	}
	out := resize(value, e.Width())
	if e.Type == format.FixedLenByteArray {
		slices.Reverse(out)
	}
	return out, true
}

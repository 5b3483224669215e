package chunk

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/shred"
)

// lengthBytes is the size of the length before a PLAIN byte array, or before a run of levels.
const lengthBytes = 4

// overrun is how much is copied for a short value. A copy of fixed size has no branch on the length to mispredict.
const overrun = 64

// putString writes the first n bytes of src, after their length. dst has overrun bytes to spare.
func putString(dst, src []byte, n int) {
	binary.LittleEndian.PutUint32(dst, uint32(n))
	if n > overrun || len(src) < overrun {
		copy(dst[lengthBytes:], src[:n])
		return
	}
	to, from := (*[lengthBytes + overrun]byte)(dst), (*[overrun]byte)(src)
	*(*[16]byte)(to[lengthBytes:]) = *(*[16]byte)(from[:])
	*(*[16]byte)(to[lengthBytes+16:]) = *(*[16]byte)(from[16:])
	*(*[16]byte)(to[lengthBytes+32:]) = *(*[16]byte)(from[32:])
	*(*[16]byte)(to[lengthBytes+48:]) = *(*[16]byte)(from[48:])
}

// extendWithOverrun lengthens *plain by n bytes, and returns them with overrun bytes more.
func extendWithOverrun(plain *[]byte, n int) []byte {
	dst := pool.Extend(plain, n+overrun)
	*plain = (*plain)[:len(*plain)-overrun]
	return dst
}

// appendOffsets appends the picked strings in the PLAIN encoding.
func appendOffsets[O int32 | int64](plain *[]byte, offsets []O, chars []byte, picked shred.Slots) {
	size := 0
	if picked.Pos == nil {
		size = int(offsets[picked.Base+picked.N] - offsets[picked.Base])
	}
	for _, p := range picked.Pos {
		size += int(offsets[picked.Base+p+1] - offsets[picked.Base+p])
	}
	dst := extendWithOverrun(plain, lengthBytes*picked.N+size)
	for i := range picked.N {
		slot := picked.At(i)
		n := int(offsets[slot+1] - offsets[slot])
		putString(dst, chars[offsets[slot]:], n)
		dst = dst[lengthBytes+n:]
	}
}

// appendViews is appendOffsets for views.
func appendViews(plain *[]byte, v shred.Values) {
	views := shred.Buffer[arrowbuf.View](v.Data, 1)
	buffers := v.Data.Buffers()[arrowbuf.FirstBlock:]
	size := 0
	for i := range v.N {
		size += views[v.At(i)].Len()
	}
	dst := extendWithOverrun(plain, lengthBytes*v.N+size)
	for i := range v.N {
		view := &views[v.At(i)]
		n := view.Len()
		if n <= arrowbuf.InlineBytes {
			*(*arrowbuf.View)(dst) = *view // an inline view is already a length and its bytes
		} else {
			block, offset := view.Place()
			putString(dst, buffers[block].Bytes()[offset:], n)
		}
		dst = dst[lengthBytes+n:]
	}
}

// convertFixed writes values as fixed-length byte arrays.
func convertFixed(dst []byte, width int, v shred.Values) error {
	src := shred.Buffer[byte](v.Data, 1)
	size := v.Type.(arrow.FixedWidthDataType).Bytes()
	id := v.Type.ID()
	switch {
	case id == arrow.DECIMAL128 && v.Pos == nil:
		convertDecimals(dst, mem.Cast[[2]uint64](src)[v.Base:][:v.N], width)
	case id == arrow.DECIMAL128 || id == arrow.DECIMAL256:
		for i := range v.N {
			reverse(dst[i*width:][:width], src[v.At(i)*size:][:width])
		}
	case id == arrow.INTERVAL_MONTHS || id == arrow.INTERVAL_DAY_TIME || id == arrow.INTERVAL_MONTH_DAY_NANO:
		return convertIntervals(mem.Cast[[3]int32](dst), v)
	case v.Pos == nil:
		copy(dst, src[v.Base*size:])
	default:
		for i := range v.N {
			copy(dst[i*width:][:width], src[v.At(i)*size:])
		}
	}
	return nil
}

// convertDecimals writes values of a low and a high word as big-endian ones of 9 to 16 bytes.
func convertDecimals(dst []byte, values [][2]uint64, width int) {
	unusedBits := 8 * uint(16-width) & 63
	for i := range values {
		out := dst[i*width:]
		binary.BigEndian.PutUint64(out, values[i][1]<<unusedBits)
		binary.BigEndian.PutUint64(out[width-8:], values[i][0])
	}
}

// reverse copies eight bytes or more, last byte first.
func reverse(dst, src []byte) {
	last := len(src) - 8
	for i := 0; i < last; i += 8 {
		binary.BigEndian.PutUint64(dst[last-i:], binary.LittleEndian.Uint64(src[i:]))
	}
	binary.BigEndian.PutUint64(dst, binary.LittleEndian.Uint64(src[last:]))
}

// Package rle implements Parquet's hybrid of run-length encoding and bit packing,
// which holds levels, dictionary indices and booleans.
package rle

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/ursusbridge/ursusbridge/internal/base/simd"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

var errRuns = format.Damaged("a page has fewer levels or indices than it claims")

// A run starts with a varint. Its lowest bit says whether the run is bit-packed, and the others count its values,
// or its groups of eight if it is.
const packedFlag = 1

// eachByte spreads a byte over a word, by multiplication.
const eachByte = 0x0101010101010101

// Decoder reads a stream of runs.
type Decoder struct {
	data   []byte // the runs after the current one
	packed []byte // from the current run on, if that is bit-packed
	width  int
	value  uint32 // of a repeated run
	pos    int    // values consumed of a bit-packed run
	left   int
}

// Reset starts on runs of values that are width bits wide, from 0 to 32.
func (d *Decoder) Reset(data []byte, width int) { *d = Decoder{data: data, width: width} }

// ResetPacked starts on bit-packed values that have no run header, as plain booleans are.
func (d *Decoder) ResetPacked(data []byte, width int) {
	*d = Decoder{packed: data, width: width, left: len(data) * 8 / width}
}

// nextRun moves to the next run that has values.
func (d *Decoder) nextRun() bool {
	for d.left == 0 {
		header, n := binary.Uvarint(d.data)
		if n <= 0 || header > math.MaxUint32 {
			return false
		}
		data := d.data[n:]
		count := int(header >> 1)
		d.packed = nil
		d.value = 0
		d.pos = 0
		if header&packedFlag == 0 {
			size := (d.width + 7) / 8
			if size > len(data) {
				return false
			}
			for i, b := range data[:size] {
				d.value |= uint32(b) << (8 * i)
			}
			if uint64(d.value)>>d.width != 0 {
				return false
			}
			d.data = data[size:]
			d.left = count
			continue
		}
		size := count * d.width
		d.left = count * 8
		if size > len(data) { // some writers leave out the padding of the last group
			size = len(data)
			d.left = len(data) * 8 / d.width
		}
		d.data = data[size:]
		if size > 0 {
			d.packed = data
		}
	}
	return true
}

// Read fills dst with the next values.
func (d *Decoder) Read(dst []uint32) error {
	for len(dst) > 0 {
		if d.left == 0 {
			dst = d.readShort(dst)
			if len(dst) == 0 {
				break
			}
		}
		if d.left == 0 && !d.nextRun() {
			return errRuns
		}
		n := min(d.left, len(dst))
		if d.packed == nil {
			simd.Fill32(dst[:n], d.value)
		} else {
			simd.Unpack32(dst[:n], d.packed, d.pos, d.width)
		}
		dst = dst[n:]
		d.pos += n
		d.left -= n
	}
	return nil
}

// ReadBytes is Read for values of at most 7 bits.
func (d *Decoder) ReadBytes(dst []uint8) error {
	for len(dst) > 0 {
		if d.left == 0 && d.width == 1 {
			dst = d.readShortBits(dst)
			if len(dst) == 0 {
				break
			}
		}
		if d.left == 0 && !d.nextRun() {
			return errRuns
		}
		n := min(d.left, len(dst))
		if d.packed == nil {
			fillBytes(dst, n, uint8(d.value))
		} else {
			unpackBytes(dst, n, d.packed, d.pos, uint(d.width))
		}
		dst = dst[n:]
		d.pos += n
		d.left -= n
	}
	return nil
}

// ReadBits is Read for values of one bit. It writes n of them to a bitmap from position at on, and returns how many
// are set. The bits after those become clear. The bitmap must have eight bytes to spare.
func (d *Decoder) ReadBits(bitmap []byte, at, n int) (set int, err error) {
	const stepBits = 56 // with the up to seven bits before them, they fit a word
	pos, end := uint(at), uint(at+n)
	pending := uint64(bitmap[pos/8]) & (1<<(pos%8) - 1) // the bits of the byte that pos lies in
	for pos < end {
		if d.left == 0 && !d.nextRun() {
			return 0, errRuns
		}
		k := min(uint(d.left), end-pos, stepBits)
		word := -uint64(d.value)
		if d.packed != nil {
			word = wordAt(d.packed, uint(d.pos))
		}
		word &= 1<<(k%64) - 1
		set += bits.OnesCount64(word)
		pending |= word << (pos % 8)
		binary.LittleEndian.PutUint64(bitmap[pos/8:], pending)
		pending >>= (pos%8 + k) &^ 7 % 64
		pos += k
		d.pos += int(k)
		d.left -= int(k)
	}
	return set, nil
}

// wordAt returns at least 57 bits of src from a position on.
func wordAt(src []byte, bit uint) uint64 {
	if int(bit/8)+8 > len(src) {
		return simd.BitsAt(src, int(bit), 64)
	}
	return binary.LittleEndian.Uint64(src[bit/8:]) >> (bit % 8)
}

// Skip passes over n values.
func (d *Decoder) Skip(n int) error {
	for n > 0 {
		if d.left == 0 && !d.nextRun() {
			return errRuns
		}
		k := min(d.left, n)
		n -= k
		d.pos += k
		d.left -= k
	}
	return nil
}

// SkipEqual passes over the next n values if they are repeated runs of value, and else over none.
func (d *Decoder) SkipEqual(value uint32, n int) bool {
	ahead := *d
	for n > 0 {
		if !ahead.nextRun() || ahead.packed != nil || ahead.value != value {
			return false
		}
		k := min(ahead.left, n)
		n -= k
		ahead.left -= k
	}
	*d = ahead
	return true
}

// fillBytes sets the first n of dst, and may write to the rest.
func fillBytes(dst []uint8, n int, value uint8) {
	i := 0
	word := uint64(value) * eachByte
	for ; i < n && i+32 <= len(dst); i += 32 {
		out := dst[i : i+32 : i+32]
		binary.LittleEndian.PutUint64(out, word)
		binary.LittleEndian.PutUint64(out[8:], word)
		binary.LittleEndian.PutUint64(out[16:], word)
		binary.LittleEndian.PutUint64(out[24:], word)
	}
	for ; i < n; i++ {
		dst[i] = value
	}
}

// unpackBytes sets the first n of dst to the values from position pos on, and may write to the rest.
func unpackBytes(dst []uint8, n int, src []byte, pos int, width uint) {
	width &= 7
	four := uint64(1)<<(4*width) - 1
	two := (uint64(1)<<(2*width) - 1) * 0x0000000100000001
	one := (uint64(1)<<width - 1) * 0x0001000100010001
	i, bit := 0, uint(pos)*width
	for ; i < n && i+8 <= len(dst) && int(bit/8)+8 <= len(src); i, bit = i+8, bit+8*width {
		// Eight values move apart in three steps: by fours, by twos and singly.
		x := binary.LittleEndian.Uint64(src[bit/8:]) >> (bit % 8)
		x = x&four | x>>(4*width)&four<<32
		x = x&two | x>>(2*width)&two<<16
		x = x&one | x>>width&one<<8
		binary.LittleEndian.PutUint64(dst[i:], x)
	}
	for ; i < n; i, bit = i+1, bit+width {
		dst[i] = uint8(simd.BitsAt(src, int(bit), int(width)))
	}
}

// FromBitPacked repacks levels in the deprecated BIT_PACKED encoding, which fills each byte
// from its top bit, for ResetPacked.
func FromBitPacked(src []byte, n, width int) []byte {
	dst := make([]byte, len(src))
	for bit := range n * width {
		to := bit - bit%width + width - 1 - bit%width
		dst[to/8] |= src[bit/8] >> (7 - bit%8) & 1 << (to % 8)
	}
	return dst
}

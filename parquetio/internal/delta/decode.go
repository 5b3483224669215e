// Package delta encodes and decodes DELTA_BINARY_PACKED, and the two encodings of byte arrays built on it.
package delta

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/simd"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/plain"
)

var errBlock = format.Damaged("a block of deltas is malformed")

// Ints is the FixedDecoder of DELTA_BINARY_PACKED. Its sums wrap, as the writer's differences did.
type Ints[T uint32 | uint64] struct {
	data                []byte // after the current miniblock
	miniblocks, perMini int
	left                int // values in the page
	last, minDelta      T
	started             bool   // the first value, which is in the header, has been returned
	widths              []byte // of the block's remaining miniblocks
	packed              []byte
	width, pos, count   int // of the current miniblock
	out                 []T
}

// NewInts reads a page's header.
func NewInts[T uint32 | uint64](data []byte) (*Ints[T], error) {
	if len(data) == 0 { // a page of nulls
		return &Ints[T]{}, nil
	}
	var header [3]int // the values in a block, the miniblocks in a block, and the values in the page
	for i := range header {
		v, n := binary.Uvarint(data)
		if n <= 0 || v > math.MaxInt32 {
			return nil, errBlock
		}
		header[i] = int(v)
		data = data[n:]
	}
	first, n := binary.Varint(data)
	block, miniblocks := header[0], header[1]
	if n <= 0 || block == 0 || miniblocks == 0 || block%(8*miniblocks) != 0 {
		return nil, errBlock
	}
	return &Ints[T]{
		data:       data[n:],
		miniblocks: miniblocks,
		perMini:    block / miniblocks,
		left:       header[2],
		last:       T(first),
	}, nil
}

func (d *Ints[T]) nextMiniblock() error {
	if len(d.widths) == 0 {
		minDelta, n := binary.Varint(d.data)
		if n <= 0 || d.miniblocks > len(d.data)-n {
			return errBlock
		}
		d.minDelta = T(minDelta)
		d.widths = d.data[n : n+d.miniblocks]
		d.data = d.data[n+d.miniblocks:]
	}
	// Widths past 32 occur in INT32 columns, from writers that took their differences in 64 bits.
	d.width = int(d.widths[0])
	d.widths = d.widths[1:]
	d.pos = 0
	d.count = min(d.perMini, d.left)
	if d.width > 64 || d.count*d.width > 8*len(d.data) {
		return errBlock
	}
	d.packed = d.data
	d.data = d.data[min(len(d.data), d.perMini/8*d.width):]
	return nil
}

// read returns the next n values, in a buffer that the next call reuses.
func (d *Ints[T]) read(n int) ([]T, error) {
	if n > d.left {
		return nil, plain.ErrShort
	}
	d.out = slices.Grow(d.out[:0], n)[:n]
	dst := d.out
	if !d.started && n > 0 {
		dst[0] = d.last
		dst = dst[1:]
		d.started = true
		d.left--
	}
	for len(dst) > 0 {
		if d.pos == d.count {
			if err := d.nextMiniblock(); err != nil {
				return nil, err
			}
		}
		k := min(len(dst), d.count-d.pos)
		d.last = simd.Undelta(dst[:k], d.packed, d.pos, d.width, d.last, d.minDelta)
		dst = dst[k:]
		d.pos += k
		d.left -= k
	}
	return d.out, nil
}

// Next implements plain.FixedDecoder.
func (d *Ints[T]) Next(n int) ([]byte, error) {
	values, err := d.read(n)
	return mem.Bytes(values), err
}

// newLengths reads a run of lengths, and returns the bytes that follow it.
func newLengths(data []byte) (*Ints[uint32], []byte, error) {
	d, err := NewInts[uint32](data)
	if err != nil {
		return nil, nil, err
	}
	ahead := *d
	for ahead.left--; ahead.left > 0; ahead.left -= ahead.count {
		if err := ahead.nextMiniblock(); err != nil {
			return nil, nil, err
		}
	}
	return d, ahead.data, nil
}

// Package alp decodes ALP, which stores floats as scaled integers, and the misfits verbatim.
package alp

import (
	"encoding/binary"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/simd"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/plain"
)

var errVector = format.Damaged("an ALP vector is malformed")

type decoder[F float32 | float64, I int32 | int64] struct {
	data         []byte // from the vectors' offsets on
	size, left   int    // values in a vector, and in the vectors not yet decoded
	vector, used int
	out          []F
}

// A page starts with its mode, its integer encoding, the logarithm of a vector's size, and its count of values.
// The offsets of its vectors follow.
const (
	pageHeaderSize = 7
	minLogSize     = 3
	maxLogSize     = 15
	offsetSize     = 4
)

// A vector starts with its exponent, its factor and its count of misfits. Then come the base and the bit width of
// its integers, those integers, the misfits' positions, and their values.
const (
	vectorHeaderSize = 4
	positionSize     = 2
	maxExponent      = 18
)

// NewDecoder reads a page of F, whose integers are the I of the same width.
func NewDecoder[F float32 | float64, I int32 | int64](page []byte) (plain.FixedDecoder, error) {
	if len(page) == 0 {
		return &decoder[F, I]{}, nil
	}
	if len(page) < pageHeaderSize {
		return nil, errVector
	}
	mode, encoding := page[0], page[1]
	logSize := page[2]
	count := int(binary.LittleEndian.Uint32(page[3:]))
	switch {
	case logSize < minLogSize || logSize > maxLogSize:
		return nil, errVector
	case mode != 0 || encoding != 0:
		return nil, errs.New(errs.Unsupported, "ALP mode %d with integer encoding %d is not supported", mode, encoding)
	}
	return &decoder[F, I]{data: page[pageHeaderSize:], size: 1 << logSize, left: count}, nil
}

func (d *decoder[F, I]) Next(n int) ([]byte, error) {
	if n > len(d.out)-d.used {
		d.out = append(d.out[:0], d.out[d.used:]...)
		d.used = 0
	}
	for n > len(d.out) {
		if d.left == 0 {
			return nil, plain.ErrShort
		}
		if err := d.appendVector(); err != nil {
			return nil, err
		}
	}
	d.used += n
	return mem.Bytes(d.out[d.used-n : d.used]), nil
}

// powers returns 10^e and 10^-e. Each constant is rounded once, to F, as the format requires.
func powers[F float32 | float64]() (up, down [maxExponent + 1]F) {
	up = [...]F{
		1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9,
		1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
	}
	down = [...]F{
		1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9,
		1e-10, 1e-11, 1e-12, 1e-13, 1e-14, 1e-15, 1e-16, 1e-17, 1e-18,
	}
	return up, down
}

func (d *decoder[F, I]) appendVector() error {
	size := len(mem.Bytes([]F{0}))
	if offsetSize*(d.vector+1) > len(d.data) {
		return errVector
	}
	start := int(binary.LittleEndian.Uint32(d.data[offsetSize*d.vector:]))
	widthAt := vectorHeaderSize + size
	if start+widthAt >= len(d.data) {
		return errVector
	}
	header := d.data[start:]
	exponent, factor := header[0], header[1]
	misfits := int(binary.LittleEndian.Uint16(header[2:]))
	base := simd.BitsAt(header, 8*vectorHeaderSize, 8*size)
	width := int(header[widthAt])
	body := header[widthAt+1:]

	n := min(d.size, d.left)
	packed := (n*width + 7) / 8
	if exponent > maxExponent || factor > exponent || width > 8*size || packed+misfits*(positionSize+size) > len(body) {
		return errVector
	}
	up, down := powers[F]()
	for i := range n {
		d.out = append(d.out, F(I(base+simd.BitsAt(body, i*width, width)))*up[factor]*down[exponent])
	}
	out := mem.Bytes(d.out[len(d.out)-n:])
	positions := body[packed:]
	values := positions[positionSize*misfits:]
	for i := range misfits {
		at := int(binary.LittleEndian.Uint16(positions[positionSize*i:]))
		if at >= n {
			return errVector
		}
		copy(out[at*size:], values[i*size:][:size])
	}
	d.vector++
	d.left -= n
	return nil
}

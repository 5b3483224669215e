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

// NewDecoder reads a page of F, whose integers are the I of the same width.
func NewDecoder[F float32 | float64, I int32 | int64](page []byte) (plain.FixedDecoder, error) {
	switch {
	case len(page) == 0:
		return &decoder[F, I]{}, nil
	case len(page) < 7 || page[2] < 3 || page[2] > 15:
		return nil, errVector
	case page[0] != 0 || page[1] != 0:
		return nil, errs.New(errs.Unsupported, "ALP mode %d with integer encoding %d is not supported", page[0], page[1])
	}
	return &decoder[F, I]{data: page[7:], size: 1 << page[2], left: int(binary.LittleEndian.Uint32(page[3:]))}, nil
}

func (d *decoder[F, I]) Next(n int) ([]byte, error) {
	if n > len(d.out)-d.used {
		d.out, d.used = append(d.out[:0], d.out[d.used:]...), 0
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
func powers[F float32 | float64]() (up, down [19]F) {
	return [...]F{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18},
		[...]F{1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10, 1e-11, 1e-12, 1e-13, 1e-14, 1e-15, 1e-16, 1e-17, 1e-18}
}

func (d *decoder[F, I]) appendVector() error {
	size := len(mem.Bytes([]F{0}))
	if 4*d.vector+4 > len(d.data) {
		return errVector
	}
	start := int(binary.LittleEndian.Uint32(d.data[4*d.vector:]))
	if start+5+size > len(d.data) {
		return errVector
	}
	v, n := d.data[start:], min(d.size, d.left)
	exponent, factor, misfits := v[0], v[1], int(binary.LittleEndian.Uint16(v[2:]))
	base, width := simd.BitsAt(v, 32, 8*size), int(v[4+size])
	v = v[5+size:]
	packed := (n*width + 7) / 8
	if exponent > 18 || factor > exponent || width > 8*size || packed+misfits*(2+size) > len(v) {
		return errVector
	}
	up, down := powers[F]()
	for i := range n {
		d.out = append(d.out, F(I(base+simd.BitsAt(v, i*width, width)))*up[factor]*down[exponent])
	}
	out, positions, values := mem.Bytes(d.out[len(d.out)-n:]), v[packed:], v[packed+2*misfits:]
	for i := range misfits {
		at := int(binary.LittleEndian.Uint16(positions[2*i:]))
		if at >= n {
			return errVector
		}
		copy(out[at*size:], values[i*size:][:size])
	}
	d.vector, d.left = d.vector+1, d.left-n
	return nil
}

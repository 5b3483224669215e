package delta

import (
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/plain"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
)

type lengthDecoder struct {
	lengths *Ints[uint32]
	page    []byte
	pos     int
}

// NewLengths reads a page in DELTA_LENGTH_BYTE_ARRAY: all the lengths, then all the bytes.
func NewLengths(page []byte) (plain.BytesDecoder, error) {
	lengths, rest, err := newLengths(page)
	return &lengthDecoder{lengths: lengths, page: page, pos: len(page) - len(rest)}, err
}

func (d *lengthDecoder) Next(spans []plain.Span) ([]byte, int, error) {
	lengths, err := d.lengths.read(len(spans))
	if err != nil {
		return nil, 0, err
	}
	pos := d.pos
	for i, n := range lengths {
		spans[i] = plain.Span{Start: uint32(pos), Len: n}
		pos += int(n)
	}
	if pos > len(d.page) {
		return nil, 0, plain.ErrShort
	}
	d.pos = pos
	return d.page, len(spans), nil
}

type prefixDecoder struct {
	prefixes, suffixes *Ints[uint32]
	prefix, suffix     []uint32 // lengths that are decoded but not used yet
	data, previous     []byte
}

// NewPrefixes reads a page in DELTA_BYTE_ARRAY, where a value shares a prefix with the one before it.
func NewPrefixes(page []byte) (plain.BytesDecoder, error) {
	prefixes, rest, err := newLengths(page)
	if err != nil {
		return nil, err
	}
	suffixes, rest, err := newLengths(rest)
	return &prefixDecoder{prefixes: prefixes, suffixes: suffixes, data: rest}, err
}

// expansion ends a call to Next, since a few bytes of page can stand for any number of long values.
const expansion = 1 << 20

func (d *prefixDecoder) Next(spans []plain.Span) (buf []byte, n int, err error) {
	if len(d.prefix) == 0 {
		d.prefix, err = d.prefixes.read(len(spans))
		if err != nil {
			return nil, 0, err
		}
		d.suffix, err = d.suffixes.read(len(spans))
		if err != nil {
			return nil, 0, err
		}
	}
	size := 0
	last := len(d.previous) // the length of the value before
	left := len(d.data)     // the bytes of suffixes that remain
	for ; n < min(len(spans), len(d.prefix)) && size < expansion; n++ {
		prefix, suffix := int(d.prefix[n]), int(d.suffix[n])
		if prefix > last || suffix > left {
			return nil, 0, format.Damaged("a value's prefix or suffix is longer than its source")
		}
		last = prefix + suffix
		left -= suffix
		spans[n] = plain.Span{Start: uint32(size), Len: uint32(last)}
		size += last
	}
	buf = mem.Raw[byte](size + pool.Slack)[:size]
	if n > 0 {
		d.expand(buf, spans[:n])
	}
	d.prefix, d.suffix = d.prefix[n:], d.suffix[n:]
	return buf, n, nil
}

// expand writes one or more values, whose lengths have been checked, to their spans of buf.
func (d *prefixDecoder) expand(buf []byte, spans []plain.Span) {
	// A short piece is moved with the bytes after it, which beats a call. The next piece overwrites those.
	const short = 32
	out, suffixes := buf[:cap(buf)], d.data[:cap(d.data)]
	prefixes := d.prefix[:len(spans)]
	copy(out, d.previous[:prefixes[0]])
	before, read := 0, 0 // where the value before starts, and the next suffix
	for i, s := range spans {
		start, shared := int(s.Start), int(prefixes[i])
		own := int(s.Len) - shared
		switch {
		case shared > short:
			copy(out[start:], out[before:before+shared])
		case shared > 0:
			move32(out[start:], out[before:])
		}
		if own <= short && read+short <= len(suffixes) {
			move32(out[start+shared:], suffixes[read:])
		} else {
			copy(out[start+shared:], suffixes[read:read+own])
		}
		read += own
		before = start
	}
	d.data = d.data[read:]
	d.previous = buf[before:]
}

// move32 copies 32 bytes, which may overlap. The compiler makes a call of any overlapping move of over 16.
func move32(dst, src []byte) {
	from, to := (*[32]byte)(src), (*[32]byte)(dst)
	low, high := [16]byte(from[:16]), [16]byte(from[16:])
	*(*[16]byte)(to[:16]), *(*[16]byte)(to[16:]) = low, high
}

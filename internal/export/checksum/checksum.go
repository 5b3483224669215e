// Package checksum hashes values exactly, whatever their layout, to compare what was stored with its source.
package checksum

import (
	"github.com/zeebo/xxh3"

	"github.com/ursusbridge/ursusbridge/internal/base/wkb"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

const (
	nullHash    = 0x6e756c6c6e756c6c // "nullnull"
	goldenRatio = 0x9E3779B97F4A7C15 // an odd multiplier, so that no bit is lost
)

// Mix adds a hash to a sum. It is one-to-one in each argument, so no single changed value goes unseen.
func Mix(sum, hash uint64) uint64 {
	sum = (sum + hash + 1) * goldenRatio
	return sum ^ sum>>32
}

// Fold mixes hashes into a sum, in their order.
func Fold(sum uint64, hashes []uint64) uint64 {
	for _, h := range hashes {
		sum = Mix(sum, h)
	}
	return sum
}

// Rows returns a hash of each row's value.
func Rows(v *column.Vector) []uint64 {
	v = v.Plain()
	hashes := make([]uint64, v.Len)
	t := v.Type
	switch {
	case t.Kind == column.Null || v.Len == 0:
	case t.Kind == column.Bool:
		for i := range hashes {
			hashes[i] = uint64(column.Bit(v.Bool(i)))
		}
	case t.IsGeometry():
		hashGeometries(hashes, v)
	case t.IsBytes():
		for i := range hashes {
			hashes[i] = xxh3.Hash(v.Bytes(i))
		}
	case t.Kind == column.Struct:
		for _, kid := range v.Kids {
			for i, h := range Rows(kid.Slice(0, v.Len)) {
				hashes[i] = Mix(hashes[i], h)
			}
		}
	case t.IsNested():
		kid, first, _ := v.Span(0)
		_, _, end := v.Span(v.Len - 1)
		elems := Rows(kid.Slice(first, end))
		for i := range hashes {
			_, lo, hi := v.Span(i)
			hashes[i] = Fold(uint64(hi-lo), elems[lo-first:hi-first])
		}
	default:
		width := t.Width()
		for i := range hashes {
			hashes[i] = xxh3.Hash(v.Data[i*width:][:width])
		}
	}
	if v.Valid != nil || v.Type.Kind == column.Null {
		for i := range hashes {
			if v.IsNull(i) {
				hashes[i] = nullHash
			}
		}
	}
	return hashes
}

// hashGeometries hashes EWKB as the ISO WKB that a Parquet file holds for it.
func hashGeometries(hashes []uint64, v *column.Vector) {
	var standard []byte
	for i := range hashes {
		var err error
		standard, _, err = wkb.AppendISO(standard[:0], v.Bytes(i))
		if err != nil {
			hashes[i] = xxh3.Hash(v.Bytes(i))
		} else {
			hashes[i] = xxh3.Hash(standard)
		}
	}
}

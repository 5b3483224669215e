package scan

import (
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/simd"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/rle"
)

var errIndex = format.Damaged("a dictionary index lies outside its dictionary")

const maxIndexBits = 32

// indices reads a page of dictionary indices.
type indices struct {
	runs rle.Decoder
	size int // of the dictionary
}

// reset starts on a page, whose first byte gives the bits in an index.
func (x *indices) reset(data []byte) error {
	switch {
	case len(data) == 0: // a page of nulls
		x.runs.Reset(nil, 0)
	case data[0] > maxIndexBits:
		return format.Damaged("dictionary indices are %d bits wide", data[0])
	default:
		x.runs.Reset(data[1:], int(data[0]))
	}
	return nil
}

// read consumes n indices, and puts the selected ones in dst, each checked against the dictionary's size.
func (x *indices) read(s *scratch, dst []uint32, n int, sel selection) error {
	var err error
	switch {
	case sel.all:
		err = x.runs.Read(dst)
	case len(sel.at) == 0:
		return x.runs.Skip(n)
	default:
		// dst may be the scratch itself: no index moves to a later place.
		err = x.runs.Read(s.indices[:n])
		if err == nil {
			gatherAs(dst, s.indices[:n], mem.Cast[uint32](sel.at), uint32(sel.base))
		}
	}
	if err == nil && !simd.AllBelow(dst, uint32(x.size)) {
		return errIndex
	}
	return err
}

// gather copies to dst the values of src at the given positions less base.
func gather(dst, src []byte, width int, at []uint32, base uint32) {
	switch width {
	case 1:
		gatherAs(dst, src, at, base)
	case 2:
		gatherAs(mem.Cast[uint16](dst), mem.Cast[uint16](src), at, base)
	case 4:
		gatherAs(mem.Cast[uint32](dst), mem.Cast[uint32](src), at, base)
	case 8:
		gatherAs(mem.Cast[uint64](dst), mem.Cast[uint64](src), at, base)
	case 16:
		gatherAs(mem.Cast[[2]uint64](dst), mem.Cast[[2]uint64](src), at, base)
	default:
		for i, from := range at {
			copy(dst[i*width:], src[int(from-base)*width:][:width])
		}
	}
}

// gatherAs is gather for one type. It copies four values at a time, which saves bounds checks.
func gatherAs[T any](dst, src []T, at []uint32, base uint32) {
	dst = dst[:len(at)]
	i := 0
	for ; i+4 <= len(at); i += 4 {
		to, from := (*[4]T)(dst[i:i+4]), (*[4]uint32)(at[i:i+4])
		to[0] = src[from[0]-base]
		to[1] = src[from[1]-base]
		to[2] = src[from[2]-base]
		to[3] = src[from[3]-base]
	}
	for ; i < len(at); i++ {
		dst[i] = src[at[i]-base]
	}
}

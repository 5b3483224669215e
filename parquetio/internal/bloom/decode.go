// Package bloom builds and probes Parquet's split-block bloom filters.
package bloom

import (
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/thrift"
)

// A filter is an array of blocks. A value sets one bit in each word of one block.
const (
	blockWords = 8
	blockBytes = 4 * blockWords
)

var salts = [blockWords]uint32{
	0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31,
}

func blockOf(hash, blocks uint64) uint64 { return hash >> 32 * blocks >> 32 }

func bitOf(hash uint64, salt uint32) uint32 { return uint32(hash) * salt >> 27 }

// MayContain reports whether the filter at offset may hold any of values, which are in the plain
// encoding without a length. For a few values it reads only their own blocks, and else a large filter in pieces.
func MayContain(s format.Source, offset int64, values [][]byte) (bool, error) {
	const (
		fewValues    = 4
		maxReadBytes = 2 << 20
	)
	bits, err := locateBits(s, offset)
	if err != nil || bits.Length == 0 {
		return true, err
	}
	readBytes := int64(maxReadBytes)
	if len(values) <= fewValues {
		readBytes = blockBytes
	}
	hashes := make([]uint64, len(values))
	for i, v := range values {
		hashes[i] = xxhash.Sum64(v)
	}
	slices.Sort(hashes) // which puts their blocks in order
	var (
		window []byte
		start  int64 // of the window in the filter
	)
	for _, hash := range hashes {
		at := int64(blockOf(hash, uint64(bits.Length/blockBytes))) * blockBytes
		if at >= start+int64(len(window)) {
			start = at
			window, err = s.Bytes(bits.Offset+at, min(readBytes, bits.Length-at))
		}
		if err != nil || holds(window[at-start:], hash) {
			return true, err
		}
	}
	return false, nil
}

func holds(block []byte, hash uint64) bool {
	found := uint32(1)
	for i, salt := range salts {
		found &= binary.LittleEndian.Uint32(block[4*i:]) >> bitOf(hash, salt)
	}
	return found == 1
}

// locateBits reads a filter's header. It returns nothing for a kind of filter that it does not know.
func locateBits(s format.Source, offset int64) (format.Extent, error) {
	const maxHeader = 64
	header, err := s.Bytes(offset, min(maxHeader, s.Size-offset))
	if err != nil {
		return format.Extent{}, err
	}
	var size int64
	var splitBlock, xxHash, uncompressed bool
	d := thrift.NewDecoder(header)
	d.Struct(func(id int) {
		switch id {
		case format.BloomNumBytes:
			size = d.Int()
		case format.BloomAlgorithm:
			d.Struct(func(member int) { splitBlock = member == format.BloomSplitBlock })
		case format.BloomHash:
			d.Struct(func(member int) { xxHash = member == format.BloomXXHash })
		case format.BloomCompression:
			d.Struct(func(member int) { uncompressed = member == format.BloomUncompressed })
		}
	})
	known := splitBlock && xxHash && uncompressed
	offset += int64(d.Consumed())
	if d.Err() != nil || !known || size%blockBytes != 0 || !s.Holds(offset, size) {
		return format.Extent{}, nil
	}
	return format.Extent{Offset: offset, Length: size}, nil
}

package bloom

import (
	"math"
	"math/bits"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/thrift"
)

const (
	bitsPerValue = 10.5      // gives one false positive in a hundred
	maxBuilt     = 128 << 20 // the largest filter that other readers take
)

// Build returns the header and bitset of a filter over XXH64 hashes, sized for the distinct ones.
func Build(hashes [][]uint64) []byte {
	size := blockBytes
	for need := distinct(hashes) * bitsPerValue / 8; float64(size) < need && size < maxBuilt; {
		size *= 2
	}
	blocks := make([][blockWords]uint32, size/blockBytes)
	for _, part := range hashes {
		for _, h := range part {
			block := &blocks[blockOf(h, uint64(len(blocks)))]
			for i, salt := range salts {
				block[i] |= 1 << bitOf(h, salt)
			}
		}
	}
	var e thrift.Encoder
	e.Begin(thrift.Item)
	e.I32(format.BloomNumBytes, size)
	e.Choice(format.BloomAlgorithm, format.BloomSplitBlock)
	e.Choice(format.BloomHash, format.BloomXXHash)
	e.Choice(format.BloomCompression, format.BloomUncompressed)
	e.End()
	return append(e.Buf, mem.Bytes(blocks)...)
}

// distinct estimates the number of different hashes from the share of a bitmap that they leave clear.
func distinct(hashes [][]uint64) float64 {
	total := 0
	for _, part := range hashes {
		total += len(part)
	}
	seen := make([]uint64, total/32+16)
	size := uint64(64 * len(seen))
	for _, part := range hashes {
		for _, h := range part {
			bit, _ := bits.Mul64(h, size)
			seen[bit/64] |= 1 << (bit % 64)
		}
	}
	unset := 0
	for _, word := range seen {
		unset += bits.OnesCount64(^word)
	}
	return float64(size) * math.Log(float64(size)/float64(unset))
}

package delta

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/simd"
)

// A block has one least difference, and each of its miniblocks has one width.
const (
	blockValues     = 256
	blockMiniblocks = 4
	miniblockValues = blockValues / blockMiniblocks
)

// AppendInts appends one value or more as DELTA_BINARY_PACKED. Differences wrap at the width of the type.
func AppendInts[T int32 | int64](dst []byte, values []T) []byte {
	dst = binary.AppendUvarint(dst, blockValues)
	dst = binary.AppendUvarint(dst, blockMiniblocks)
	dst = binary.AppendUvarint(dst, uint64(len(values)))
	dst = binary.AppendVarint(dst, int64(values[0]))
	var deltas [blockValues]T
	previous := values[0]
	for block := range slices.Chunk(values[1:], blockValues) {
		used := deltas[:len(block)]
		for i, v := range block {
			used[i] = v - previous
			previous = v
		}
		dst = appendBlock(dst, &deltas, len(block))
	}
	return dst
}

// appendBlock appends the first n of these differences. It overwrites the others.
func appendBlock[T int32 | int64](dst []byte, deltas *[blockValues]T, n int) []byte {
	least, _ := simd.MinMax(deltas[:n], 0)
	for i := n; i%miniblockValues != 0; i++ {
		deltas[i] = least // The last miniblock is padded with zeros.
	}
	dst = binary.AppendVarint(dst, int64(least))
	widthsAt := len(dst)
	dst = append(dst, make([]byte, blockMiniblocks)...)
	typeBits := 8 * len(mem.Bytes(deltas[:1]))
	var low [miniblockValues]uint32
	for k := 0; k*miniblockValues < n; k++ {
		miniblock := (*[miniblockValues]T)(deltas[k*miniblockValues:])
		var usedBits T
		for i := range miniblock {
			above := miniblock[i] - least
			usedBits |= above
			low[i] = uint32(above)
		}
		width := min(bits.Len64(uint64(usedBits)), typeBits)
		dst[widthsAt+k] = byte(width)
		size := miniblockValues / 8 * width
		dst = slices.Grow(dst, size+simd.PackSlack)
		packed := dst[len(dst):cap(dst)]
		if width > 32 {
			packWide(packed, miniblock, least, uint(width))
		} else if width > 0 {
			simd.Pack(packed, low[:], width)
		}
		dst = dst[:len(dst)+size]
	}
	return dst
}

// packWide packs differences of more than 32 bits. A miniblock of them fills whole words.
func packWide[T int32 | int64](dst []byte, deltas *[miniblockValues]T, least T, width uint) {
	var word uint64
	var filled uint
	for _, d := range deltas {
		above := uint64(d - least)
		word |= above << filled
		filled += width
		if filled >= 64 {
			binary.LittleEndian.PutUint64(dst, word)
			dst = dst[8:]
			filled -= 64
			word = above >> (width - filled)
		}
	}
}

package rle

import (
	"encoding/binary"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/simd"
)

// AppendRun appends n repeats of a value that is width bits wide.
func AppendRun(dst []byte, value uint32, n, width int) []byte {
	dst = binary.AppendUvarint(dst, uint64(n)<<1)
	return binary.LittleEndian.AppendUint32(dst, value)[:len(dst)+(width+7)/8]
}

// AppendLevels appends repetition or definition levels of 1 to 8 bits.
func AppendLevels(dst, levels []byte, width int) []byte {
	// Runs start and end on groups of eight, so that a group is one word.
	groups := mem.Cast[uint64](levels)
	need := max(4/width, 1) // a shorter run saves less than its headers cost
	packed := 0
	for i := 0; i+need <= len(groups); {
		word := groups[i]
		if (word^(word&0xff)*eachByte)|(word^groups[i+need-1]) != 0 {
			i++
			continue
		}
		end := i + 1
		for end < len(groups) && groups[end] == word {
			end++
		}
		if end-i >= need {
			dst = appendPackedLevels(dst, levels[8*packed:8*i], width)
			dst = AppendRun(dst, uint32(word&0xff), 8*(end-i), width)
			packed = end
		}
		i = end
	}
	return appendPackedLevels(dst, levels[8*packed:], width)
}

func appendPackedLevels(dst, levels []byte, width int) []byte {
	if len(levels) == 0 {
		return dst
	}
	return AppendBytesPacked(binary.AppendUvarint(dst, uint64(len(levels)+7)/8<<1|packedFlag), levels, width)
}

// AppendBytesPacked appends the low bits of each byte, with no header, padded to a group of eight.
func AppendBytesPacked(dst, values []byte, width int) []byte {
	at, size := len(dst), (len(values)+7)/8*width
	dst = slices.Grow(dst, size+8)[:at+size+8]
	w := uint(width)
	for _, word := range mem.Cast[uint64](values) {
		binary.LittleEndian.PutUint64(dst[at:], squeeze(word, w))
		at += width
	}
	if rest := values[len(values)&^7:]; len(rest) > 0 {
		var group [8]byte
		copy(group[:], rest)
		binary.LittleEndian.PutUint64(dst[at:], squeeze(binary.LittleEndian.Uint64(group[:]), w))
		at += width
	}
	return dst[:at]
}

// squeeze joins the low w bits of each of a word's bytes.
func squeeze(x uint64, w uint) uint64 {
	x = x&0x00ff00ff00ff00ff | x>>8&0x00ff00ff00ff00ff<<(w&63)
	x = x&0x0000ffff0000ffff | x>>16&0x0000ffff0000ffff<<(2*w&63)
	return x&0xffffffff | x>>32<<(4*w&63)
}

// AppendIndices appends dictionary indices of 1 to 32 bits.
func AppendIndices(dst []byte, ids []uint32, width int) []byte {
	const (
		sample      = 256 // indices that are tried before all are counted
		runCostBits = 48  // what a run in the midst of packed groups costs, with the header that follows it
	)
	if runsBeatPacking(ids[:min(len(ids), sample)], width) && runsBeatPacking(ids, width) {
		for i := 0; i < len(ids); {
			end := runEnd(ids, i, i+1)
			dst = AppendRun(dst, ids[i], end-i, width)
			i = end
		}
		return dst
	}
	need := max(runCostBits/width, 8)
	packed := 0
	for i := 0; i+need <= len(ids); {
		group := (*[8]uint32)(ids[i:])
		v := group[0]
		// Most groups are no run, and a few of their values show that without a branch for each.
		if (v^group[1])|(v^group[2])|(v^group[3])|(v^group[5])|(v^group[7])|(v^ids[i+need-1]) != 0 {
			i += 8
			continue
		}
		end := runEnd(ids, i, i+1)
		if end-i < need {
			i += 8
			continue
		}
		dst = appendPackedIndices(dst, ids[packed:i], width)
		dst = AppendRun(dst, ids[i], end-i, width)
		packed, i = end, end
	}
	return appendPackedIndices(dst, ids[packed:], width)
}

func runEnd(ids []uint32, start, from int) int {
	v := ids[start]
	for from < len(ids) && ids[from] == v {
		from++
	}
	return from
}

// runsBeatPacking reports whether writing every run as a run, however short, saves a third or more.
// Packed groups come in eights, and would swallow the ends of such runs.
func runsBeatPacking(ids []uint32, width int) bool {
	return 12*CountRuns(ids)*(1+(width+7)/8) < len(ids)*width
}

// CountRuns returns the number of runs of equal values.
func CountRuns(ids []uint32) int {
	if len(ids) == 0 {
		return 0
	}
	runs, previous := 1, ids[0]
	for _, id := range ids {
		runs += int((uint64(id^previous) + 1<<32 - 1) >> 32)
		previous = id
	}
	return runs
}

func appendPackedIndices(dst []byte, ids []uint32, width int) []byte {
	if len(ids) == 0 {
		return dst
	}
	groups, whole := (len(ids)+7)/8, len(ids)&^7
	dst = binary.AppendUvarint(dst, uint64(groups)<<1|packedFlag)
	at, end := len(dst), len(dst)+groups*width
	dst = slices.Grow(dst, groups*width+simd.PackSlack)[:end+simd.PackSlack]
	simd.Pack(dst[at:], ids[:whole], width)
	if whole < len(ids) {
		var group [8]uint32
		copy(group[:], ids[whole:])
		simd.Pack(dst[end-width:], group[:], width)
	}
	return dst[:end]
}

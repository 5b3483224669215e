//go:build !purego

package dict

import (
	"math"

	"golang.org/x/sys/cpu"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// Each routine of the assembly takes one value or more, and returns the OR of the ids that it sets.

//go:noescape
func findDirect32AVX2(ids *uint32, values *byte, groups int, table *uint32, base, last uint32) uint32

//go:noescape
func findDirect64AVX2(ids *uint32, values *byte, groups int, table *uint32, base, last uint32) uint32

//go:noescape
func findNumbers32(ids *uint32, values *byte, n int, slots *uint32, mask int, entries *byte) uint32

//go:noescape
func findNumbers64(ids *uint32, values *byte, n int, slots *uint32, mask int, entries *byte) uint32

//go:noescape
func findInOffsets(ids *uint32, pos []int, slots *uint32, mask int, keys *key, chars []byte, at *byte, step int) uint32

//go:noescape
func findInViews(ids *uint32, pos []int, slots *uint32, mask int, keys *key, chars []byte, at *byte, buffer int) uint32

func findDirect[T int32 | int64](table []uint32, base T, ids []uint32, values []T) bool {
	const group = 8
	if !cpu.X86.HasAVX2 || len(values)%group != 0 {
		return findDirectGo(table, base, ids, values)
	}
	raw := mem.Bytes(values)
	find := findDirect64AVX2
	if len(raw) == 4*len(values) {
		find = findDirect32AVX2
	}
	return find(&ids[:len(values)][0], &raw[0], len(values)/group, &table[0], uint32(base), uint32(len(table)-1)) < missed
}

func findNumbers[T int32 | int64](slots []uint32, entries []T, ids []uint32, values []T) bool {
	raw := mem.Bytes(values)
	find := findNumbers64
	if len(raw) == 4*len(values) {
		find = findNumbers32
	}
	return find(&ids[:len(values)][0], &raw[0], len(values), &slots[0], len(slots)-1, &mem.Bytes(entries)[0]) < missed
}

func findOffsets[O int32 | int64](d *Strings, ids []uint32, pos []int, offsets []O, chars []byte) bool {
	if len(chars) > math.MaxUint32 { // The assembly reads only the low half of an offset of 64 bits.
		return findOffsetsGo(d, ids, pos, offsets, chars)
	}
	first := mem.Bytes(offsets[:1])
	all := findInOffsets(&ids[:len(pos)][0], pos, &d.slots[0], len(d.slots)-1, &d.keys[0], chars, &first[0], len(first))
	return all < missed
}

func findViews(d *Strings, ids []uint32, pos []int, views []arrowbuf.View, buffer int, chars []byte) bool {
	all := findInViews(&ids[:len(pos)][0], pos, &d.slots[0], len(d.slots)-1, &d.keys[0], chars, &views[0][0], buffer)
	return all < missed
}

//go:build !purego

package simd

import "github.com/ursusbridge/ursusbridge/internal/base/mem"

const (
	cacheLine = 64
	// minUncached is the size below which the wait for the stores to finish costs more than they save.
	minUncached = 8 * cacheLine
)

//go:noescape
func streamAVX2(dst, src *byte, lines int)

// copyUncachedFast reports whether it made the copy. The assembly takes the whole cache lines of dst.
func copyUncachedFast(dst, src []byte) bool {
	if !hasAVX2 || len(dst) < minUncached {
		return false
	}
	head := int(-mem.Address(dst) % cacheLine)
	lines := (len(dst) - head) / cacheLine
	tail := head + lines*cacheLine
	streamAVX2(&dst[head], &src[head], lines)
	copy(dst[:head], src)
	copy(dst[tail:], src[tail:])
	return true
}

//go:noescape
func streamGather8AVX2(dst, src *byte, at *uint32, groups int)

//go:noescape
func streamGather16AVX2(dst, src *byte, at *uint32, groups int)

// gatherUncachedFast writes whole groups of four values, if dst is aligned and all positions are in bounds.
func gatherUncachedFast(dst, src []byte, width int, at []uint32) (done int) {
	const alignment, group = 32, 4
	suits := hasAVX2 && len(dst) >= minUncached && mem.Address(dst)%alignment == 0 && (width == 8 || width == 16)
	if !suits || !AllBelow(at, uint32(len(src)/width)) {
		return 0
	}
	groups := len(at) / group
	if width == 8 {
		streamGather8AVX2(&dst[0], &src[0], &at[0], groups)
	} else {
		streamGather16AVX2(&dst[0], &src[0], &at[0], groups)
	}
	return groups * group
}

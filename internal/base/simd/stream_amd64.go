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

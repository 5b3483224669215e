package simd

// CopyUncached is copy for a destination that will not be read soon, and that does not overlap the source. Its stores
// bypass the cache. An ordinary store first fetches the line that it overwrites, which takes most of a copy's time.
func CopyUncached(dst, src []byte) {
	n := min(len(dst), len(src))
	if !copyUncachedFast(dst[:n], src[:n]) {
		copy(dst, src)
	}
}

// GatherUncached fills dst with the values of src at the given positions, bypassing the cache as CopyUncached does.
// It returns how many it wrote. The caller's own loop is its twin, and takes the rest, which may be all.
func GatherUncached(dst, src []byte, width int, at []uint32) (done int) {
	return gatherUncachedFast(dst[:len(at)*width], src, width, at)
}

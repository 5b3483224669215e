package simd

// CopyUncached is copy for a destination that will not be read soon, and that does not overlap the source. Its stores
// bypass the cache. An ordinary store first fetches the line that it overwrites, which takes most of a copy's time.
func CopyUncached(dst, src []byte) {
	n := min(len(dst), len(src))
	if !copyUncachedFast(dst[:n], src[:n]) {
		copy(dst, src)
	}
}

//go:build !purego

package simd

// joinJob is laid out for the assembly.
type joinJob struct {
	dst, data        *byte
	dstEnd, dataEnd  int // the greatest offset at which a value may end
	spans            *[2]uint32
	picks            *uint32
	ends             *int32
	spanCount, count int
	base             int
	oneMove          int // the greatest length that gets a single move of 32 bytes
}

//go:noescape
func joinAVX2(job *joinJob) (done, size int)

// joinFast copies values until it meets one that is out of bounds, or too near the end of either buffer.
func joinFast(
	dst []byte, ends []int32, base int, data []byte, spans [][2]uint32, picks []uint32, short bool,
) (done, size int) {
	if !hasAVX2 || len(picks) == 0 || len(spans) == 0 || len(dst) < joinSlack || len(data) < joinSlack {
		return 0, 0
	}
	job := joinJob{
		dst: &dst[0], dstEnd: len(dst) - joinSlack,
		data: &data[0], dataEnd: len(data) - joinSlack,
		spans: &spans[0], spanCount: len(spans),
		picks: &picks[0], count: len(picks),
		ends: &ends[0], base: base,
		oneMove: -1, // a second move is cheaper than a branch that cannot be predicted
	}
	if short {
		job.oneMove = 32
	}
	return joinAVX2(&job)
}

//go:noescape
func joinShortAVX2(
	dst *byte, ends *int32, base int, values *ShortValue, count int, picks *uint32, n int,
) (done, end int)

// joinShortFast copies values until a pick is out of bounds.
func joinShortFast(dst []byte, ends []int32, base int, values []ShortValue, picks []uint32) (done, size int) {
	if !hasAVX2 || len(picks) == 0 || len(values) == 0 {
		return 0, 0
	}
	done, end := joinShortAVX2(&dst[0], &ends[0], base, &values[0], len(values), &picks[0], len(picks))
	return done, end - base
}

//go:noescape
func findSpansPrefetching(spans *[2]uint32, n int, data *byte, pos, last int) (done, end int)

// findSpansFast stops at a length that is not inside data. It returns how many spans it found, and where they end.
func findSpansFast(spans [][2]uint32, data []byte, pos int) (done, end int) {
	if len(spans) == 0 || len(data) < 4 {
		return 0, pos
	}
	return findSpansPrefetching(&spans[0], len(spans), &data[0], pos, len(data)-4)
}

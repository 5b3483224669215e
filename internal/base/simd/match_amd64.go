//go:build !purego

package simd

//go:noescape
func matchAVX2(text *byte, table *uint16, at *[MatchLanes]int, next *[MatchLanes]*Match, count *[MatchLanes]int, steps int, factor, one uint64)

// Accelerated reports whether the AVX2 versions run.
func Accelerated() bool { return hasAVX2 }

// stepFast takes steps in all lanes, none of which can reach its end in so many.
func (m *Matcher) stepFast(steps int) bool {
	if !hasAVX2 {
		return false
	}
	var (
		next  [MatchLanes]*Match
		count [MatchLanes]int
	)
	for k, found := range m.found {
		next[k] = &found[:len(found)+steps][len(found)]
	}
	matchAVX2(&m.text[0], &m.table[0][0], &m.at, &next, &count, steps, hashFactor, 1)
	for k, found := range m.found {
		m.found[k] = found[:len(found)+count[k]]
	}
	return true
}

//go:build !purego

package simd

//go:noescape
func matchAVX2(
	text *byte, table *uint16,
	at *[MatchLanes]int, next *[MatchLanes]*Match, count *[MatchLanes]int,
	steps int, factor, one uint64,
)

// stepFast takes steps in all lanes, and reports whether it could. The caller makes sure that no lane can reach its
// end in so many.
func (m *Matcher) stepFast(steps int) bool {
	if !hasAVX2 {
		return false
	}
	var (
		next  [MatchLanes]*Match
		count [MatchLanes]int
	)
	for lane, found := range m.found {
		// The slicing checks that there is capacity for a match at every step.
		next[lane] = &found[:len(found)+steps][len(found)]
	}
	matchAVX2(&m.text[0], &m.table[0][0], &m.at, &next, &count, steps, hashFactor, 1)
	for lane, found := range m.found {
		m.found[lane] = found[:len(found)+count[lane]]
	}
	return true
}

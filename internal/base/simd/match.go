package simd

import (
	"encoding/binary"
	"math/bits"
)

// The assembly has these values built in.
const (
	// MatchLanes is how many stretches of text a Matcher searches side by side.
	MatchLanes = 4
	minMatch   = 4
	maxMatch   = 32 // what one AVX2 comparison covers
	tableBits  = 13
)

// hashFactor hashes the first five bytes of a word. The shift pushes the other three out of the product.
const hashFactor = 0xcf1bbcdcbb << 24

// Match says that Len bytes at At repeat those Offset before them. An Offset of 0 is no match.
type Match struct {
	At          uint32
	Offset, Len uint16
}

// Matcher finds repeats for an LZ77 codec such as Snappy. At each step it hashes the next bytes, looks up where that
// hash was last seen, and counts how many bytes agree with those there.
//
// In text the repeats are short, so a usual matcher mispredicts a branch for each. The assembly has no such branch,
// but then each step must wait for the result of the one before. So the text is cut into stretches, called lanes, whose
// steps are independent and overlap in the processor.
type Matcher struct {
	table [MatchLanes][1 << tableBits]uint16 // the low 16 bits of the position where each hash was last seen
	at    [MatchLanes]int                    // the position of each lane's next step
	end   [MatchLanes]int                    // no step starts here or later, so that no match leaves its lane
	found [MatchLanes][]Match
	text  []byte
}

// Reset starts on a text of less than 4 GiB.
func (m *Matcher) Reset(text []byte) {
	m.text = text
	for lane := range m.at {
		start := len(text) * lane / MatchLanes
		end := len(text) * (lane + 1) / MatchLanes
		// Every hash starts out as seen at the lane's first byte, so that a lookup never needs a test for empty.
		for h := range m.table[lane] {
			m.table[lane][h] = uint16(start)
		}
		m.at[lane] = start + 1
		m.end[lane] = end - maxMatch
		mostMatches := (end-start)/minMatch + 1
		if cap(m.found[lane]) < mostMatches {
			m.found[lane] = make([]Match, mostMatches)
		}
		m.found[lane] = m.found[lane][:0]
	}
}

// Forget lets go of the text.
func (m *Matcher) Forget() { m.text = nil }

// Advance takes up to that many steps in each lane. A step passes one byte or one match.
func (m *Matcher) Advance(steps int) {
	for {
		// The assembly does not test for a lane's end, so it gets only as many steps as cannot pass one.
		safe := steps
		for lane, at := range m.at {
			safe = min(safe, (m.end[lane]-at)/maxMatch)
		}
		if safe <= 0 || !m.stepFast(safe) {
			break
		}
		steps -= safe
	}
	for lane := range m.at {
		m.stepGo(lane, steps)
	}
}

// Found returns a lane's matches. They ascend, and lie before those of the next lane.
func (m *Matcher) Found(lane int) []Match { return m.found[lane] }

// stepGo takes up to that many steps in one lane.
func (m *Matcher) stepGo(lane, steps int) {
	le := binary.LittleEndian
	at := m.at[lane]
	for ; steps > 0 && at < m.end[lane]; steps-- {
		hash := le.Uint64(m.text[at:]) * hashFactor >> (64 - tableBits)
		seen := &m.table[lane][hash]
		offset := uint16(at) - *seen
		*seen = uint16(at)

		// Count the bytes that agree, a word at a time.
		n := 0
		for same := 8; same == 8 && n < maxMatch; n += same {
			difference := le.Uint64(m.text[at+n:]) ^ le.Uint64(m.text[at+n-int(offset):])
			same = bits.TrailingZeros64(difference) / 8
		}
		if n >= minMatch {
			m.found[lane] = append(m.found[lane], Match{At: uint32(at), Offset: offset, Len: uint16(n)})
			at += n
		} else {
			at++
		}
	}
	m.at[lane] = at
}

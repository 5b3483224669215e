package simd

import (
	"encoding/binary"
	"math/bits"
)

const (
	// MatchLanes is how many stretches of text a Matcher searches side by side.
	MatchLanes = 4
	minMatch   = 4
	maxMatch   = 32
	tableBits  = 13
	hashFactor = 0xcf1bbcdcbb << 24 // the shift leaves five bytes in the product
)

// Match says that Len bytes at At repeat those Offset before them. An Offset of 0 is no match.
type Match struct {
	At          uint32
	Offset, Len uint16
}

// Matcher finds repeats for an LZ77 codec. In text they are short, so a usual matcher mispredicts a branch
// for each. This one has no branch, and hides the latency of each step behind those of the other lanes.
type Matcher struct {
	table   [MatchLanes][1 << tableBits]uint16 // the low bits of where each hash was last seen
	at, end [MatchLanes]int
	found   [MatchLanes][]Match
	text    []byte
}

// Reset starts on a text of less than 4 GiB.
func (m *Matcher) Reset(text []byte) {
	m.text = text
	for k := range m.at {
		start, end := len(text)*k/MatchLanes, len(text)*(k+1)/MatchLanes
		m.at[k], m.end[k] = start+1, end-maxMatch
		for h := range m.table[k] {
			m.table[k][h] = uint16(start)
		}
		if most := (end-start)/minMatch + 1; cap(m.found[k]) < most {
			m.found[k] = make([]Match, most)
		}
		m.found[k] = m.found[k][:0]
	}
}

// Forget lets go of the text.
func (m *Matcher) Forget() { m.text = nil }

// Advance takes up to that many steps in each lane. A step passes one byte or one match.
func (m *Matcher) Advance(steps int) {
	for {
		safe := steps
		for k, at := range m.at {
			safe = min(safe, (m.end[k]-at)/maxMatch)
		}
		if safe <= 0 || !m.stepFast(safe) {
			break
		}
		steps -= safe
	}
	for k := range m.at {
		m.stepGo(k, steps)
	}
}

// Found returns a lane's matches. They ascend, and lie before those of the next lane.
func (m *Matcher) Found(lane int) []Match { return m.found[lane] }

func (m *Matcher) stepGo(k, steps int) {
	le, at := binary.LittleEndian, m.at[k]
	for ; steps > 0 && at < m.end[k]; steps-- {
		seen := &m.table[k][le.Uint64(m.text[at:])*hashFactor>>(64-tableBits)]
		offset, n := uint16(at)-*seen, 0
		*seen = uint16(at)
		for same := 8; same == 8 && n < maxMatch; n += same {
			same = bits.TrailingZeros64(le.Uint64(m.text[at+n:])^le.Uint64(m.text[at+n-int(offset):])) / 8
		}
		if n >= minMatch {
			m.found[k] = append(m.found[k], Match{uint32(at), offset, uint16(n)})
			at += n
		} else {
			at++
		}
	}
	m.at[k] = at
}

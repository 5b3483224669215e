package codec

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/ursusbridge/ursusbridge/internal/base/simd"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

const (
	minText, maxText = 128 << 10, 4 << 20 // below, the trial costs too much; above, the matches take too much memory
	trialSteps       = 4096
)

var matchers = sync.Pool{New: func() any { return new(simd.Matcher) }}

// compressText is Compress for a page of strings. Words make many short matches, on which simd.Matcher is
// faster than the library. Where a trial finds few matches, or long ones, the library is.
func (c Compressor) compressText(scratch *[]byte, src []byte) ([]byte, error) {
	if c.ID != format.Snappy || !simd.Accelerated() || len(src) < minText || len(src) > maxText {
		return c.Compress(scratch, src)
	}
	m := matchers.Get().(*simd.Matcher)
	defer matchers.Put(m)
	defer m.Forget()
	m.Reset(src)
	m.Advance(trialSteps)
	if !manyShortMatches(m) {
		return c.Compress(scratch, src)
	}
	m.Advance(math.MaxInt)
	// A literal before each match may take three bytes more than it holds, and the shortest match saves one.
	dst := slices.Grow((*scratch)[:0], s2.MaxEncodedLen(len(src))+len(src)/16+64)
	dst = binary.AppendUvarint(dst, uint64(len(src)))
	done := 0
	for lane := range simd.MatchLanes {
		dst, done = appendElements(dst, src, done, m.Found(lane))
	}
	*scratch = appendLiteral(dst, src[done:])
	return *scratch, nil
}

func manyShortMatches(m *simd.Matcher) bool {
	matches, bytes := 0, 0
	for lane := range simd.MatchLanes {
		for _, match := range m.Found(lane) {
			matches++
			bytes += int(match.Len)
		}
	}
	const stepsPerMatch, shortMatch = 6, 12
	return matches >= trialSteps*simd.MatchLanes/stepsPerMatch && bytes <= shortMatch*matches
}

// appendElements writes each match as a Snappy copy, after a literal of what lies before it.
func appendElements(dst, src []byte, done int, matches []simd.Match) ([]byte, int) {
	for len(matches) > 0 {
		var taken, written int
		taken, written, done = putShortElements(dst[len(dst):cap(dst)], src, done, matches)
		dst = dst[:len(dst)+written]
		matches = matches[taken:]
		if len(matches) > 0 {
			dst = appendLiteral(dst, src[done:matches[0].At])
			done = int(matches[0].At)
		}
	}
	return dst, done
}

// putShortElements stops at a literal of more than 16 bytes, so that its loop makes no call and guesses no
// branch. Every match has 16 bytes of src from its start.
func putShortElements(dst, src []byte, done int, matches []simd.Match) (taken, written, _ int) {
	for i := range matches {
		m := &matches[i]
		literal := uint(int(m.At) - done)
		offset, n := uint32(m.Offset), uint32(m.Len)
		if offset == 0 {
			continue
		} else if literal > 16 {
			return i, written, done
		}
		// The literal is written even when it is empty, and then not counted.
		out := (*[64]byte)(dst[written : written+64])
		out[0] = byte(literal-1) << 2
		*(*[16]byte)(out[1:]) = [16]byte(src[done : done+16])
		literal += (literal + 15) >> 4
		// A copy takes two bytes if its offset is below 2048 and its length below 12, and else three.
		isShort := uint32(int32((offset>>11|(n+4)>>4)-1) >> 31)
		long := 2 | (n-1)<<2 | offset<<8
		short := 1 | (n-4)<<2 | offset>>8<<5 | offset<<8
		binary.LittleEndian.PutUint32(out[literal&31:], long^(long^short)&isShort)
		written = written + int(literal) + int(3+isShort)
		done = int(m.At + n)
	}
	return len(matches), written, done
}

func appendLiteral(dst, literal []byte) []byte {
	const (
		maxInTag        = 60 // a length below this stands in the tag itself
		threeByteLength = 62
	)
	n := len(literal) - 1
	switch {
	case n < 0:
	case n < maxInTag:
		dst = append(dst, byte(n)<<2)
	default:
		dst = append(dst, threeByteLength<<2, byte(n), byte(n>>8), byte(n>>16))
	}
	return append(dst, literal...)
}

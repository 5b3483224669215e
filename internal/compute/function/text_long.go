package function

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/spell"
)

// The steps that texts are built of. Each takes a long text in parts, so that a Meter can stop it between two.

const (
	// partBytes is about the length of a part. It is a multiple of 3, as Base64 needs.
	partBytes = 48 << 10
	// spareBytes is room for what any function makes of one part.
	spareBytes = 8 * partBytes
	// longBuffer is the length from which append would take too long to move a buffer.
	longBuffer = 1 << 20
)

// grow expects n more bytes on the text that is being built.
func (m *Meter) grow(dst []byte, n int64) []byte {
	size := int64(len(dst)) + n
	m.Expect(size)
	if size <= longBuffer || size <= int64(cap(dst)) {
		return dst
	}
	larger := mem.Raw[byte](max(int(size), cap(dst)+cap(dst)/2))
	return m.copyParts(larger[:0], dst)
}

// append adds to the text that is being built.
func (m *Meter) append(dst, src []byte) []byte {
	if len(dst)+len(src) <= longBuffer {
		return append(dst, src...)
	}
	return m.copyParts(m.grow(dst, int64(len(src))), src)
}

func (m *Meter) copyParts(dst, src []byte) []byte {
	for len(src) > partBytes {
		m.poll()
		dst = append(dst, src[:partBytes]...)
		src = src[partBytes:]
	}
	return append(dst, src...)
}

// appendRepeated adds s count times.
func (m *Meter) appendRepeated(dst, s []byte, count int64) []byte {
	size := times(count, len(s))
	if size == 0 {
		return dst
	}
	start := len(dst)
	dst = m.append(m.grow(dst, size), s)
	// The run that is copied doubles until it is as long as a part.
	run := len(s)
	for missing := int(size) - len(s); missing > 0; missing = int(size) - (len(dst) - start) {
		if run < partBytes {
			run = len(dst) - start
		}
		m.step(run)
		dst = m.copyParts(dst, dst[start:start+min(run, missing)])
	}
	return dst
}

// speller returns a writer of values that builds its text under the meter.
func (m *Meter) speller() spell.Speller {
	return spell.Speller{Watch: func(dst []byte) []byte {
		m.poll()
		return m.grow(dst, spareBytes)
	}}
}

// index is bytes.Index.
func (m *Meter) index(s, part []byte) int {
	at := kernel.Index(s, part, m.poll)
	m.step(at + len(part) + itemWork)
	return at
}

// lastIndexAny is bytes.LastIndexAny for ASCII characters.
func lastIndexAny(m *Meter, s []byte, characters string) int {
	for end := len(s); end > 0; end -= partBytes {
		start := max(end-partBytes, 0)
		m.step(end - start)
		if at := bytes.LastIndexAny(s[start:end], characters); at >= 0 {
			return start + at
		}
	}
	return -1
}

// cutter returns where the first part ends, in a text that is longer than partBytes.
type cutter func(s []byte) int

func atByte([]byte) int { return partBytes }

func atCharacter(s []byte) int {
	end := partBytes
	for end < len(s) && !utf8.RuneStart(s[end]) {
		end++
	}
	return end
}

// atBaseCharacter cuts before a character that is no mark, and that combines with nothing before it.
func atBaseCharacter(s []byte) int {
	end := atCharacter(s)
	for end < len(s) {
		r, size := utf8.DecodeRune(s[end:])
		if !unicode.IsMark(r) && norm.NFC.Properties(s[end:]).BoundaryBefore() {
			break
		}
		end += size
	}
	return end
}

// eachPart calls f on each part of s, or once if s is empty.
func (m *Meter) eachPart(s []byte, cut cutter, f func(part []byte)) {
	for len(s) > partBytes {
		m.poll()
		end := cut(s)
		f(s[:end])
		s = s[end:]
	}
	m.step(len(s))
	f(s)
}

// runeCount is utf8.RuneCount.
func (m *Meter) runeCount(s []byte) (count int64) {
	m.eachPart(s, atCharacter, func(part []byte) { count += int64(utf8.RuneCountInString(mem.String(part))) })
	return count
}

// appendParts adds what f makes of each part of s.
func (m *Meter) appendParts(dst, s []byte, cut cutter, f func(dst, part []byte) []byte) []byte {
	if len(s) <= partBytes {
		return f(dst, s)
	}
	dst = m.grow(dst, int64(len(s))+2*spareBytes)
	m.eachPart(s, cut, func(part []byte) { dst = f(m.grow(dst, spareBytes), part) })
	return dst
}

// rewriting is an overload that makes a text or a blob of another. f appends it.
func rewriting(result, param *typ, f func(m *Meter, dst, s []byte) []byte) overload {
	return sig(always(func(m *Meter, args []*vector, n int) *vector {
		return appendRows(m, result, args[0].Valid, n, func(dst []byte, i int) []byte { return f(m, dst, args[0].Bytes(i)) })
	}), result, param)
}

// partwise is rewriting for a text that is the same when it is made of each part of the argument in turn.
func partwise(param *typ, cut cutter, f func(dst, part []byte) []byte) overload {
	return rewriting(tText, param, func(m *Meter, dst, s []byte) []byte { return m.appendParts(dst, s, cut, f) })
}

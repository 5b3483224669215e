package jsondoc

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// Extract is [Check] and then [Path.Find], for a whole document. The result shares its memory. In a long
// document it tells progress of the bytes that it has read, and progress may panic to give up.
//
// gjson needs a pass for the check and one for each step, which takes over twice DuckDB's time. So a scanner first
// tries to do it all in one pass. It refuses nothing: it gives up on whatever is invalid or rare, and gjson decides.
func (p Path) Extract(document []byte, progress func(bytes int)) (string, error) {
	if found, ok := p.scan(document, progress); ok {
		return found, nil
	}
	if err := CheckLong(document, progress); err != nil {
		return "", err
	}
	return p.Find(Root(mem.String(document)), progress), nil
}

// CheckLong is [Check] with the progress of [Path.Extract]. Without a path, the scanner gives up only on what is
// invalid. So Check is needed only to word a refusal, and is spared a long document.
func CheckLong(document []byte, progress func(bytes int)) error {
	text := mem.String(document)
	s := scanner{text: document, progress: progress}
	switch {
	case s.document():
		return nil
	case len(text) <= progressBytes:
		return Check(text)
	case s.isTooDeep:
		return describe(text, errDepth)
	}
	return describe(text, errSyntax)
}

const (
	wordBytes = 8
	// progressBytes is how far the scanner reads between two reports.
	progressBytes = 64 << 10
	// GaveUp takes the place of a position. It is past the end of any text, so whatever reads there gives up too.
	GaveUp = math.MaxInt - wordBytes
	// offPath takes the place of the number of steps taken, in a value that the path does not lead through.
	offPath = -1
)

// scanner follows a path while it checks a document. Its methods take a position, and return the one after what they
// have read.
type scanner struct {
	text  []byte
	path  Path
	depth int
	found []byte

	isTooDeep bool // It has given up at MaxDepth.

	progress func(bytes int)
	reported int // the position at the last report
}

func (p Path) scan(document []byte, progress func(bytes int)) (found string, ok bool) {
	s := scanner{text: document, path: p, progress: progress}
	ok = s.document()
	return mem.String(s.found), ok
}

// document reads the whole text, and reports whether it got to the end.
func (s *scanner) document() bool {
	end := s.value(SkipSpaces(s.text, 0), 0)
	return SkipSpaces(s.text, end) == len(s.text)
}

// ByteAt gives 0, which JSON allows nowhere, past the end.
func ByteAt(text []byte, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

// SkipSpaces passes over what JSON allows between tokens.
func SkipSpaces(text []byte, i int) int {
	const spaces uint64 = 1<<' ' | 1<<'\n' | 1<<'\r' | 1<<'\t'
	for uint(i) < uint(len(text)) && text[i] <= ' ' && spaces>>text[i]&1 != 0 {
		i++
	}
	return i
}

// value reads a value that is so many steps along the path.
func (s *scanner) value(start, steps int) (end int) {
	text := s.text
	if start-s.reported > progressBytes {
		s.progress(progressBytes)
		s.reported = start
	}
	switch ByteAt(text, start) {
	case '"':
		end, _ = SkipString(text, start)
	case '{':
		end = s.object(start, steps)
	case '[':
		end = s.array(start, steps)
	case 't':
		end = skipWord(text, start, "true")
	case 'f':
		end = skipWord(text, start, "false")
	case 'n':
		end = skipWord(text, start, Null)
	default:
		end = SkipNumber(text, start)
	}
	if steps == len(s.path) && end != GaveUp {
		s.found = text[start:end]
	}
	return end
}

// nextStep returns the step to take from a value, if it has that kind. Otherwise it returns nil.
func (s *scanner) nextStep(steps int, kind stepKind) *step {
	if uint(steps) >= uint(len(s.path)) {
		return nil
	}
	if next := &s.path[steps]; next.kind == kind || next.kind == byKeyOrIndex {
		return next
	}
	return nil
}

func (s *scanner) object(i, steps int) int {
	text := s.text
	wanted := s.nextStep(steps, byKey)
	if s.depth == MaxDepth {
		s.isTooDeep = true
		return GaveUp
	}
	i = SkipSpaces(text, i+1)
	if ByteAt(text, i) == '}' {
		return i + 1
	}
	s.depth++
	for ByteAt(text, i) == '"' {
		keyEnd, hasEscape := SkipString(text, i)
		colon := SkipSpaces(text, keyEnd)
		if ByteAt(text, colon) != ':' || hasEscape && wanted != nil {
			break
		}
		memberSteps := offPath
		if wanted != nil && string(text[i+1:keyEnd-1]) == wanted.key {
			memberSteps = steps + 1
			wanted = nil
		}
		i = SkipSpaces(text, s.value(SkipSpaces(text, colon+1), memberSteps))
		if ByteAt(text, i) != ',' {
			return s.close(i, '}')
		}
		i = SkipSpaces(text, i+1)
	}
	return GaveUp
}

func (s *scanner) array(i, steps int) int {
	text := s.text
	wanted := s.nextStep(steps, byIndex)
	if s.depth == MaxDepth {
		s.isTooDeep = true
		return GaveUp
	}
	if wanted != nil && wanted.index < 0 {
		return GaveUp
	}
	i = SkipSpaces(text, i+1)
	if ByteAt(text, i) == ']' {
		return i + 1
	}
	s.depth++
	for index := int64(0); ; index++ {
		elementSteps := offPath
		if wanted != nil && wanted.index == index {
			elementSteps = steps + 1
		}
		i = SkipSpaces(text, s.value(i, elementSteps))
		if ByteAt(text, i) != ',' {
			return s.close(i, ']')
		}
		i = SkipSpaces(text, i+1)
	}
}

func (s *scanner) close(i int, bracket byte) int {
	s.depth--
	if ByteAt(s.text, i) != bracket {
		return GaveUp
	}
	return i + 1
}

func skipWord(text []byte, i int, word string) int {
	if !strings.HasPrefix(mem.String(text[i:]), word) {
		return GaveUp
	}
	return i + len(word)
}

// SkipString passes over the string at i, or gives up. It does not check that the bytes are UTF-8.
func SkipString(text []byte, i int) (end int, hasEscape bool) {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	for i++; ; {
		if i+wordBytes <= len(text) {
			// Subtracting sets the high bit of the first byte that is a quote, a backslash or a control character.
			word := binary.LittleEndian.Uint64(text[i:])
			quotes := (word ^ '"'*ones) - ones
			backslashes := (word ^ '\\'*ones) - ones
			controls := word - ' '*ones
			special := (quotes | backslashes | controls) &^ word & highBits
			if special == 0 {
				i += wordBytes
				continue
			}
			i += bits.TrailingZeros64(special) / 8
		}
		c := ByteAt(text, i)
		switch {
		case c == '"':
			return i + 1, hasEscape
		case c == '\\':
			hasEscape = true
			i = SkipEscape(text, i)
		case c < ' ':
			return GaveUp, hasEscape
		default:
			i++
		}
	}
}

const unitEscapeBytes = len(`\u0000`)

// SkipEscape passes over the escape at i, or over both halves of a surrogate pair. It gives up on a half alone.
func SkipEscape(text []byte, i int) int {
	if strings.IndexByte(`"\/bfnrt`, ByteAt(text, i+1)) >= 0 {
		return i + len(`\n`)
	}
	unit := escapedUnit(text, i)
	switch {
	case unit < 0:
		return GaveUp
	case !utf16.IsSurrogate(unit):
		return i + unitEscapeBytes
	case utf16.DecodeRune(unit, escapedUnit(text, i+unitEscapeBytes)) == unicode.ReplacementChar:
		return GaveUp
	}
	return i + 2*unitEscapeBytes
}

// IsSurrogate reports whether the escape at i is half of a surrogate pair.
func IsSurrogate(text []byte, i int) bool { return utf16.IsSurrogate(escapedUnit(text, i)) }

// escapedUnit returns the UTF-16 unit of a \u escape at i, or -1.
func escapedUnit(text []byte, i int) (unit rune) {
	if i+unitEscapeBytes > len(text) || text[i] != '\\' || text[i+1] != 'u' {
		return -1
	}
	for _, c := range text[i+len(`\u`) : i+unitEscapeBytes] {
		const lowerCase = 0x20
		letter := c | lowerCase
		switch {
		case '0' <= c && c <= '9':
			unit = unit<<4 | rune(c-'0')
		case 'a' <= letter && letter <= 'f':
			unit = unit<<4 | rune(letter-'a'+10)
		default:
			return -1
		}
	}
	return unit
}

// SkipNumber passes over the number at i, or gives up.
func SkipNumber(text []byte, i int) int {
	if ByteAt(text, i) == '-' {
		i++
	}
	if ByteAt(text, i) == '0' {
		i++
	} else {
		i = skipDigits(text, i)
	}
	if ByteAt(text, i) == '.' {
		i = skipDigits(text, i+1)
	}
	if c := ByteAt(text, i); c == 'e' || c == 'E' {
		i++
		if sign := ByteAt(text, i); sign == '+' || sign == '-' {
			i++
		}
		i = skipDigits(text, i)
	}
	return i
}

// skipDigits wants at least one.
func skipDigits(text []byte, start int) int {
	i := start
	for uint(i) < uint(len(text)) && text[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return GaveUp
	}
	return i
}

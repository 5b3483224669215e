package jsondoc

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// Extract is [Check] and then [Path.Find], for a whole document. The result shares its memory.
//
// gjson needs a pass for the check and one for each step, which takes over twice DuckDB's time. So a scanner first
// tries to do it all in one pass. It refuses nothing: it gives up on whatever is invalid or rare, and gjson decides.
func (p Path) Extract(document []byte) (string, error) {
	if found, ok := p.scan(document); ok {
		return found, nil
	}
	text := mem.String(document)
	if err := Check(text); err != nil {
		return "", err
	}
	return p.Find(Root(text)), nil
}

const (
	wordBytes = 8
	// gaveUp takes the place of a position. It is past the end of any text, so whatever reads there gives up too.
	gaveUp = math.MaxInt - wordBytes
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
}

func (p Path) scan(document []byte) (found string, ok bool) {
	s := scanner{text: document, path: p}
	end := skipSpaces(s.text, s.value(skipSpaces(s.text, 0), 0))
	return mem.String(s.found), end == len(document)
}

// byteAt gives 0, which JSON allows nowhere, past the end.
func byteAt(text []byte, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

func skipSpaces(text []byte, i int) int {
	const spaces uint64 = 1<<' ' | 1<<'\n' | 1<<'\r' | 1<<'\t'
	for uint(i) < uint(len(text)) && text[i] <= ' ' && spaces>>text[i]&1 != 0 {
		i++
	}
	return i
}

// value reads a value that is so many steps along the path.
func (s *scanner) value(start, steps int) (end int) {
	text := s.text
	switch byteAt(text, start) {
	case '"':
		end, _ = skipString(text, start)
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
		end = skipNumber(text, start)
	}
	if steps == len(s.path) && end != gaveUp {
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
		return gaveUp
	}
	i = skipSpaces(text, i+1)
	if byteAt(text, i) == '}' {
		return i + 1
	}
	s.depth++
	for byteAt(text, i) == '"' {
		keyEnd, hasEscape := skipString(text, i)
		colon := skipSpaces(text, keyEnd)
		if byteAt(text, colon) != ':' || hasEscape && wanted != nil {
			break
		}
		memberSteps := offPath
		if wanted != nil && string(text[i+1:keyEnd-1]) == wanted.key {
			memberSteps = steps + 1
			wanted = nil
		}
		i = skipSpaces(text, s.value(skipSpaces(text, colon+1), memberSteps))
		if byteAt(text, i) != ',' {
			return s.close(i, '}')
		}
		i = skipSpaces(text, i+1)
	}
	return gaveUp
}

func (s *scanner) array(i, steps int) int {
	text := s.text
	wanted := s.nextStep(steps, byIndex)
	if s.depth == MaxDepth || wanted != nil && wanted.index < 0 {
		return gaveUp
	}
	i = skipSpaces(text, i+1)
	if byteAt(text, i) == ']' {
		return i + 1
	}
	s.depth++
	for index := int64(0); ; index++ {
		elementSteps := offPath
		if wanted != nil && wanted.index == index {
			elementSteps = steps + 1
		}
		i = skipSpaces(text, s.value(i, elementSteps))
		if byteAt(text, i) != ',' {
			return s.close(i, ']')
		}
		i = skipSpaces(text, i+1)
	}
}

func (s *scanner) close(i int, bracket byte) int {
	s.depth--
	if byteAt(s.text, i) != bracket {
		return gaveUp
	}
	return i + 1
}

func skipWord(text []byte, i int, word string) int {
	if !strings.HasPrefix(mem.String(text[i:]), word) {
		return gaveUp
	}
	return i + len(word)
}

func skipString(text []byte, i int) (end int, hasEscape bool) {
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
		c := byteAt(text, i)
		switch {
		case c == '"':
			return i + 1, hasEscape
		case c == '\\':
			hasEscape = true
			i = skipEscape(text, i)
		case c < ' ':
			return gaveUp, hasEscape
		default:
			i++
		}
	}
}

// skipEscape gives up on a surrogate, which starts with D and a digit from 8 up.
func skipEscape(text []byte, i int) int {
	letter := byteAt(text, i+1)
	if strings.IndexByte(`"\/bfnrt`, letter) >= 0 {
		return i + len(`\n`)
	}
	end := i + len(`\u0000`)
	if letter != 'u' || end > len(text) {
		return gaveUp
	}
	digits := text[i+len(`\u`) : end]
	for _, digit := range digits {
		if strings.IndexByte("0123456789abcdefABCDEF", digit) < 0 {
			return gaveUp
		}
	}
	if (digits[0] == 'd' || digits[0] == 'D') && digits[1] >= '8' {
		return gaveUp
	}
	return end
}

func skipNumber(text []byte, i int) int {
	if byteAt(text, i) == '-' {
		i++
	}
	if byteAt(text, i) == '0' {
		i++
	} else {
		i = skipDigits(text, i)
	}
	if byteAt(text, i) == '.' {
		i = skipDigits(text, i+1)
	}
	if c := byteAt(text, i); c == 'e' || c == 'E' {
		i++
		if sign := byteAt(text, i); sign == '+' || sign == '-' {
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
		return gaveUp
	}
	return i
}

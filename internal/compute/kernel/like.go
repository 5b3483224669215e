package kernel

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// Like is a compiled LIKE pattern. Many goroutines may use it at once.
//
// The pattern is split at each % into segments, and each segment at each _ into literals. So 'a_c%d%' has the
// segments {"a", "c"}, {"d"} and {""}. The first segment must match at the start of a value, and the last at its end.
// The others must follow each other in between. Taking the earliest match of each is always right, so matching never
// backtracks to an earlier segment.
type Like struct {
	segments []segment
	fold     bool // letter case is ignored, and the literals are in lower case
}

// segment is one or more literals, with one arbitrary character between each two.
type segment [][]byte

// empty reports whether the segment matches only the empty string.
func (s segment) empty() bool { return len(s) == 1 && len(s[0]) == 0 }

// NewLike compiles a pattern. An escape of 0 means none. With fold, letter case is ignored.
func NewLike(pattern string, escape rune, fold bool) (*Like, error) {
	l := &Like{segments: []segment{{nil}}, fold: fold}
	if fold {
		escape = unicode.ToLower(escape)
	}
	escaped := false
	for _, r := range pattern {
		if fold {
			r = unicode.ToLower(r)
		}
		current := &l.segments[len(l.segments)-1]
		switch {
		case !escaped && r == escape && escape != 0:
			escaped = true
		case !escaped && r == '%':
			l.segments = append(l.segments, segment{nil})
		case !escaped && r == '_':
			*current = append(*current, nil)
		default:
			escaped = false
			literal := &(*current)[len(*current)-1]
			*literal = utf8.AppendRune(*literal, r)
		}
	}
	if escaped {
		quoted := strings.ReplaceAll(pattern, "'", "''")
		return nil, errs.New(errs.Invalid, "the LIKE pattern '%s' ends with its escape character", quoted)
	}
	return l, nil
}

// Prefix matches values that start with s.
func Prefix(s string) *Like { return &Like{segments: []segment{{[]byte(s)}, {nil}}} }

// Suffix matches values that end with s.
func Suffix(s string) *Like { return &Like{segments: []segment{{nil}, {[]byte(s)}}} }

// Infix matches values that contain s.
func Infix(s string) *Like { return &Like{segments: []segment{{nil}, {[]byte(s)}, {nil}}} }

// cutPrefix matches the segment at the start of text, and returns the rest.
func (s segment) cutPrefix(text []byte) (rest []byte, ok bool) {
	for i, literal := range s {
		if i > 0 {
			_, size := utf8.DecodeRune(text)
			if size == 0 {
				return nil, false
			}
			text = text[size:]
		}
		text, ok = bytes.CutPrefix(text, literal)
		if !ok {
			return nil, false
		}
	}
	return text, true
}

// cutSuffix matches the segment at the end of text, and returns the rest.
func (s segment) cutSuffix(text []byte) (rest []byte, ok bool) {
	for i := len(s) - 1; ; i-- {
		text, ok = bytes.CutSuffix(text, s[i])
		if !ok || i == 0 {
			return text, ok
		}
		_, size := utf8.DecodeLastRune(text)
		if size == 0 {
			return nil, false
		}
		text = text[:len(text)-size]
	}
}

// cutFirst finds the segment's first match, and returns what follows it.
func (s segment) cutFirst(text []byte, poll func()) (rest []byte, ok bool) {
	for {
		at := Index(text, s[0], poll)
		if at < 0 {
			return nil, false
		}
		rest, ok = s.cutPrefix(text[at:])
		if ok || at == len(text) {
			return rest, ok
		}
		_, size := utf8.DecodeRune(text[at:])
		text = text[at+size:]
		poll()
	}
}

// Matches tests one value.
func (l *Like) Matches(text []byte) bool { return l.MatchesPolling(text, func() {}) }

// MatchesPolling is Matches for a value that may take long. It calls poll often, which may panic to give up.
func (l *Like) MatchesPolling(text []byte, poll func()) bool {
	if l.fold {
		text = toLower(text, poll)
	}
	text, ok := l.segments[0].cutPrefix(text)
	last := len(l.segments) - 1
	if !ok || last == 0 {
		return ok && len(text) == 0
	}
	text, ok = l.segments[last].cutSuffix(text)
	for i := 1; ok && i < last; i++ {
		text, ok = l.segments[i].cutFirst(text, poll)
	}
	return ok
}

// IgnoresCase reports whether matching makes a copy of each value, in lower case.
func (l *Like) IgnoresCase() bool { return l.fold }

// StepsPerByte bounds the work of matching, for each byte of a value. It is 0 if that only compares the value's ends.
func (l *Like) StepsPerByte() (steps int) {
	const bytesPerStep = 64 // of a literal that is compared
	for i, s := range l.segments {
		searches := 0 < i && i < len(l.segments)-1
		switch {
		case searches && len(s) > 1:
			size := 0
			for _, literal := range s {
				size += len(literal)
			}
			steps = max(steps, len(s)+size/bytesPerStep)
		case searches || len(s) > 1 || l.fold:
			steps = max(steps, 1)
		}
	}
	return steps
}

// pollBytes is how much of a text is read between two polls.
const pollBytes = 256 << 10

// Index is bytes.Index for a text that may be long. It calls poll often, which may panic to give up.
func Index(text, part []byte, poll func()) int {
	stride := max(pollBytes, len(part))
	for start := 0; ; start += stride {
		end := min(start+stride+len(part), len(text))
		if at := bytes.Index(text[start:end], part); at >= 0 {
			return start + at
		}
		if end == len(text) {
			return -1
		}
		poll()
	}
}

func toLower(text []byte, poll func()) []byte {
	if len(text) <= pollBytes {
		return bytes.ToLower(text)
	}
	lower := mem.Raw[byte](len(text))[:0]
	for len(text) > 0 {
		poll()
		end := min(pollBytes, len(text))
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end++
		}
		lower = append(lower, bytes.ToLower(text[:end])...)
		text = text[end:]
	}
	return lower
}

package kernel

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/errs"
	"github.com/ursusbridge/ursusbridge/internal/simd"
)

// Like is a compiled LIKE pattern. Many goroutines may use it at once.
type Like struct {
	segments []segment // what lies between the % signs: the first and the last are anchored
	fold     bool
}

// segment is literal texts with one arbitrary character between each two.
type segment [][]byte

// NewLike compiles a pattern. An escape of 0 means none. With fold, letter case is ignored.
func NewLike(pattern string, escape rune, fold bool) (*Like, error) {
	l := &Like{segments: []segment{{nil}}, fold: fold}
	escaped := false
	for _, r := range pattern {
		last := &l.segments[len(l.segments)-1]
		switch {
		case !escaped && r == escape && escape != 0:
			escaped = true
		case !escaped && r == '%':
			l.segments = append(l.segments, segment{nil})
		case !escaped && r == '_':
			*last = append(*last, nil)
		default:
			if escaped = false; fold {
				r = unicode.ToLower(r)
			}
			(*last)[len(*last)-1] = utf8.AppendRune((*last)[len(*last)-1], r)
		}
	}
	if escaped {
		return nil, errs.New(errs.Invalid, "the LIKE pattern '%s' ends with its escape character", strings.ReplaceAll(pattern, "'", "''"))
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
			if text = text[size:]; size == 0 {
				return nil, false
			}
		}
		if text, ok = bytes.CutPrefix(text, literal); !ok {
			return nil, false
		}
	}
	return text, true
}

// cutSuffix matches the segment at the end of text, and returns the rest.
func (s segment) cutSuffix(text []byte) (rest []byte, ok bool) {
	for i := len(s) - 1; ; i-- {
		if text, ok = bytes.CutSuffix(text, s[i]); !ok || i == 0 {
			return text, ok
		}
		_, size := utf8.DecodeLastRune(text)
		if text = text[:len(text)-size]; size == 0 {
			return nil, false
		}
	}
}

// cutFirst finds the segment's first match, and returns what follows it.
func (s segment) cutFirst(text []byte) (rest []byte, ok bool) {
	for {
		at := bytes.Index(text, s[0])
		if at < 0 {
			return nil, false
		}
		if rest, ok = s.cutPrefix(text[at:]); ok || at == len(text) {
			return rest, ok
		}
		_, size := utf8.DecodeRune(text[at:])
		text = text[at+size:]
	}
}

// Matches tests one value.
func (l *Like) Matches(text []byte) bool {
	if l.fold {
		text = bytes.ToLower(text)
	}
	text, ok := l.segments[0].cutPrefix(text)
	last := len(l.segments) - 1
	if !ok || last == 0 {
		return ok && len(text) == 0
	}
	text, ok = l.segments[last].cutSuffix(text)
	for i := 1; ok && i < last; i++ {
		text, ok = l.segments[i].cutFirst(text)
	}
	return ok
}

// Match tests each row.
func (l *Like) Match(v *column.Vector) *column.Vector {
	return column.NewBool(l.matchBits(v.Expand()), v.Len, v.Valid)
}

func (l *Like) matchBits(v *column.Vector) column.Bitmap {
	if out, ok := perDistinct(v, l.matchBits); ok {
		return out
	}
	v = v.Plain()
	out := column.NewBitmap(v.Len)
	switch prefix, needle := l.segments[0][0], l.needle(); {
	case !l.fold && len(prefix) > 0:
		l.matchPrefix(out, v, prefix)
	case !l.fold && len(needle) > 1 && v.Layout == column.Flat:
		l.searchOffsets(out, v, needle)
	case !l.fold && len(needle) > 1:
		l.searchViews(out, v, needle)
	default:
		for i := range v.Len {
			out.Put(i, l.Matches(v.Bytes(i)))
		}
	}
	return out
}

// needle returns the longest literal that must be searched for.
func (l *Like) needle() (longest []byte) {
	for i := 1; i < len(l.segments)-1; i++ {
		for _, literal := range l.segments[i] {
			if len(literal) > len(longest) {
				longest = literal
			}
		}
	}
	return longest
}

// matchPrefix rules rows out by their first bytes, which a view holds in itself.
func (l *Like) matchPrefix(out column.Bitmap, v *column.Vector, prefix []byte) {
	onlyPrefix := len(l.segments) == 2 && len(l.segments[0]) == 1 && len(l.segments[1]) == 1 && len(l.segments[1][0]) == 0
	if v.Layout == column.Flat {
		offsets := v.Offsets()
		for i := range v.Len {
			value := v.Chars[offsets[i]:offsets[i+1]]
			if len(value) >= len(prefix) && value[0] == prefix[0] && bytes.HasPrefix(value, prefix) {
				out.Put(i, onlyPrefix || l.Matches(value))
			}
		}
		return
	}
	var head [4]byte
	shift := 8 * (4 - copy(head[:], prefix))
	want, views := binary.BigEndian.Uint32(head[:])>>shift, v.Views()
	for i := range views {
		if w := &views[i]; w.Prefix()>>shift == want && w.Len() >= len(prefix) {
			if onlyPrefix {
				out.Put(i, len(prefix) <= 4 || bytes.HasPrefix(w.Bytes(v.Blocks), prefix))
			} else {
				out.Put(i, l.Matches(w.Bytes(v.Blocks)))
			}
		}
	}
}

// searchOffsets searches all the characters as one text, and tests only the rows where the needle turns up.
func (l *Like) searchOffsets(out column.Bitmap, v *column.Vector, needle []byte) {
	offsets := v.Offsets()
	for row := 0; row < v.Len; row++ {
		at := simd.Index(v.Chars[offsets[row]:offsets[v.Len]], needle)
		if at < 0 {
			return
		}
		for at += int(offsets[row]); int(offsets[row+1]) <= at; {
			row++
		}
		out.Put(row, l.Matches(v.Chars[offsets[row]:offsets[row+1]]))
	}
}

// searchViews does the same for each run of values that lie close together in a block, as a page's do.
func (l *Like) searchViews(out column.Bitmap, v *column.Vector, needle []byte) {
	const maxGap = 64
	views := v.Views()
	for row := 0; row < len(views); {
		block, end, stop := -1, 0, row
		for ; stop < len(views); stop++ {
			if w := &views[stop]; w.Len() > column.InlineBytes {
				b, offset := w.Place()
				if block >= 0 && (b != block || uint(offset-end) > maxGap) {
					break
				}
				block, end = b, offset+w.Len()
			}
		}
		for next := -1; row < stop; row++ {
			w := &views[row]
			if w.Len() <= column.InlineBytes {
				out.Put(row, w.Len() >= len(needle) && l.Matches(w.Bytes(nil)))
				continue
			}
			_, offset := w.Place()
			if next < offset {
				if next = offset + simd.Index(v.Blocks[block][offset:end], needle); next < offset {
					next = end
				}
			}
			if next+len(needle) <= offset+w.Len() {
				out.Put(row, l.Matches(w.Bytes(v.Blocks)))
			}
		}
	}
}

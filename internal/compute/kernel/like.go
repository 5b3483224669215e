package kernel

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/simd"
	"github.com/ursusbridge/ursusbridge/internal/column"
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
	if fold {
		escape = unicode.ToLower(escape)
	}
	escaped := false
	for _, r := range pattern {
		if fold {
			r = unicode.ToLower(r)
		}
		last := &l.segments[len(l.segments)-1]
		switch {
		case !escaped && r == escape && escape != 0:
			escaped = true
		case !escaped && r == '%':
			l.segments = append(l.segments, segment{nil})
		case !escaped && r == '_':
			*last = append(*last, nil)
		default:
			escaped = false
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
	case !l.fold && len(needle) > 0 && v.Layout == column.Flat:
		l.searchOffsets(out, v, needle)
	case !l.fold && len(needle) > 0:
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
	onlyPrefix := len(l.segments) == 2 && len(l.segments[0]) == 1 && l.segments[1].empty()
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

// confirm tests a value in which the needle turned up at a place. For a plain %needle%, that place settles it.
func (l *Like) confirm(value, needle []byte, at int) bool {
	return l.onlyInfix() && at >= 0 && at+len(needle) <= len(value) || l.Matches(value)
}

func (s segment) empty() bool { return len(s) == 1 && len(s[0]) == 0 }

func (l *Like) onlyInfix() bool {
	return len(l.segments) == 3 && l.segments[0].empty() && len(l.segments[1]) == 1 && l.segments[2].empty()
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
		out.Put(row, l.confirm(v.Chars[offsets[row]:offsets[row+1]], needle, at-int(offsets[row])))
	}
}

// searchViews searches the views themselves for the inline values. For the others it searches each run of
// values that lie close together in a block, as a page's do.
func (l *Like) searchViews(out column.Bitmap, v *column.Vector, needle []byte) {
	const size, maxGap = len(column.View{}), 256
	views, long, n := v.Views(), mem.Raw[int32](v.Len+1), 0
	for i := range views {
		long[n] = int32(i)
		n += int(column.Bit(views[i].Len() > column.InlineBytes))
	}
	for row := 0; row < len(views) && n < len(views); row++ {
		at := simd.Index(v.Data[row*size:len(views)*size], needle)
		if at < 0 {
			break
		}
		if row += at / size; views[row].Len() <= column.InlineBytes {
			out.Put(row, l.confirm(views[row].Bytes(nil), needle, at%size-4))
		}
	}
	for long = long[:n]; len(long) > 0; long = long[n:] {
		// A place is a block and an offset, so with the block on top, one subtraction tests both.
		place := func(row int32) uint64 { return bits.RotateLeft64(views[row].Tail(), 32) }
		end := place(long[0])
		for n = 0; n < len(long) && place(long[n])-end <= maxGap; n++ {
			end = place(long[n]) + uint64(views[long[n]].Len())
		}
		l.searchRun(out, views, long[:n], v.Blocks[end>>32][:uint32(end)], needle)
	}
}

// searchRun tests rows whose values lie in text in ascending order.
func (l *Like) searchRun(out column.Bitmap, views []column.View, rows []int32, text, needle []byte) {
	start := func(k int) int { return int(views[rows[k]].Tail() >> 32) }
	for k := 0; k < len(rows); k++ {
		at := simd.Index(text[start(k):], needle)
		if at < 0 {
			return
		}
		for at += start(k); k+8 < len(rows) && start(k+8) <= at; {
			k += 8
		}
		for k+1 < len(rows) && start(k+1) <= at {
			k++
		}
		out.Put(int(rows[k]), l.confirm(text[start(k):][:views[rows[k]].Len()], needle, at-start(k)))
	}
}

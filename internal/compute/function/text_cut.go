package function

import (
	"bytes"
	"math"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// boundary returns the offset that lies n characters from the start or, for a negative n, from the end.
func boundary(m *Meter, s []byte, n int64) int {
	if len(s) > partBytes && max(n, -n) > partBytes {
		return farBoundary(m, s, n)
	}
	return nearBoundary(s, n)
}

// farBoundary is boundary for a long text, of which it passes over whole parts.
func farBoundary(m *Meter, s []byte, n int64) int {
	start := 0
	for n >= 0 && len(s)-start > partBytes {
		end := start + atCharacter(s[start:])
		count := m.runeCount(s[start:end])
		if count > n {
			break
		}
		n -= count
		start = end
	}
	for n < 0 && len(s) > 2*partBytes {
		cut := len(s) - 2*partBytes
		cut += atCharacter(s[cut:])
		count := m.runeCount(s[cut:])
		if count >= -n {
			break
		}
		n += count
		s = s[:cut]
	}
	return start + nearBoundary(s[start:], n)
}

func nearBoundary(s []byte, n int64) int {
	if n >= 0 {
		for i, c := range s {
			if utf8.RuneStart(c) {
				n--
				if n < 0 {
					return i
				}
			}
		}
		return len(s)
	}
	for i := len(s) - 1; i >= 0; i-- {
		if utf8.RuneStart(s[i]) {
			n++
			if n == 0 {
				return i
			}
		}
	}
	return 0
}

// between returns the bytes of the characters from lo up to hi, counted from 0.
func between(m *Meter, s []byte, lo, hi int64) (int, int) {
	lo = max(lo, 0)
	start := boundary(m, s, lo)
	if hi-lo >= int64(len(s)) {
		return start, len(s)
	}
	return start, start + boundary(m, s[start:], max(hi-lo, 0))
}

// substrings returns parts of the first argument, without copying.
func substrings(m *Meter, args []*vector, n int, cut func(i int, s []byte) (lo, hi int)) *vector {
	texts := args[0].Masked(allValid(args[1:], n))
	if !m.isHeavy() {
		return texts.Substrings(cut)
	}
	return texts.Substrings(func(i int, s []byte) (lo, hi int) {
		m.poll()
		return cut(i, s)
	})
}

// cutBy is an overload on a text and a count, whose result is the bytes from lo up to hi.
func cutBy(cut func(m *Meter, s []byte, n int64) (lo, hi int)) overload {
	return sig(always(func(m *Meter, args []*vector, n int) *vector {
		counts := read[int64](args[1])
		return substrings(m, args, n, func(i int, s []byte) (int, int) { return cut(m, s, counts.at(i)) })
	}), tText, tText, tInt64).with(total)
}

func leftPart(m *Meter, s []byte, n int64) (lo, hi int) { return 0, boundary(m, s, n) }

func rightPart(m *Meter, s []byte, n int64) (lo, hi int) {
	if n == 0 {
		return 0, 0
	}
	return boundary(m, s, -max(n, -math.MaxInt64)), len(s)
}

// farPosition is beyond any text or list, and yet safe to add to itself.
const farPosition = 1 << 60

// clampPosition limits a position or a count, so that arithmetic on it cannot overflow.
func clampPosition(x int64) int64 { return min(max(x, -farPosition), farPosition) }

func bindSubstring(*call) evaluator {
	const nearPosition = 1 << 10 // Reading every row up to here takes too little time to need a poll.
	return func(m *Meter, args []*vector, n int) *vector {
		starts := read[int64](args[1])
		lengths := constantOperand[int64](farPosition)
		if len(args) > 2 {
			lengths = read[int64](args[2])
		}
		start := starts.at(0)
		length := lengths.at(0)
		onlyTextVaries := starts.mask == 0 && lengths.mask == 0 && args[0].Layout != column.Const
		fitsView := 0 < start && start < nearPosition && 0 < length && length <= column.InlineBytes
		if onlyTextVaries && fitsView {
			if out := shortSubstrings(args[0], int(start-1), int(start-1+length)); out != nil {
				return out.Masked(allValid(args[1:], n))
			}
		}
		return substrings(m, args, n, func(i int, s []byte) (int, int) {
			lo := clampPosition(starts.at(i)) - 1
			length := clampPosition(lengths.at(i))
			if lo < -1 {
				lo += m.runeCount(s) + 1
				if len(args) == 2 {
					lo = max(lo, 0)
				}
			}
			return between(m, s, min(lo, lo+length), max(lo, lo+length))
		})
	}
}

// shortSubstrings cuts bytes lo to hi, which fit a view, from each row. It gives up, with nil, at a character
// that takes more than a byte.
func shortSubstrings(v *vector, lo, hi int) *vector {
	out := mem.Raw[column.View](v.Len)
	for i := range out {
		s := v.Bytes(i)
		start, end := min(lo, len(s)), min(hi, len(s))
		var seen byte
		for _, c := range s[:end] {
			seen |= c
		}
		if seen >= utf8.RuneSelf {
			return nil
		}
		out[i].Set(s, 0, start, end-start)
	}
	return column.NewViews(tText, out, nil, v.Valid)
}

func trimming(left, right bool) []overload {
	isSpace := func(r rune) bool { return r == ' ' || r >= utf8.RuneSelf && unicode.Is(unicode.Zs, r) }
	return sig(always(func(m *Meter, args []*vector, n int) *vector {
		return substrings(m, args, n, func(i int, s []byte) (lo, hi int) {
			set := ""
			if len(args) > 1 {
				set = args[1].Text(i)
			}
			unwanted := func(r rune) bool {
				m.step(1 + len(set))
				if len(args) > 1 {
					return strings.ContainsRune(set, r)
				}
				return isSpace(r)
			}
			if right {
				s = bytes.TrimRightFunc(s, unwanted)
			}
			if left {
				lo = len(s) - len(bytes.TrimLeftFunc(s, unwanted))
			}
			return lo, len(s)
		})
	}), tText, tText, tText).with(total).upTo(1)
}

func splitRows(m *Meter, args []*vector, n int) *vector {
	return textListRows(m, args[0].Valid, n, func(out *textLists, i int) {
		s := args[0].Bytes(i)
		separator := args[1].Bytes(i)
		switch {
		case args[1].IsNull(i):
			out.add(s)
		case len(separator) == 0:
			for len(s) > 0 {
				size := runeBytes(s)
				out.add(s[:size])
				s = s[size:]
			}
		default:
			for end := m.index(s, separator); end >= 0; end = m.index(s, separator) {
				out.add(s[:end])
				s = s[end+len(separator):]
			}
			out.add(s)
		}
	})
}

// countParts returns how many texts string_split would give.
func countParts(m *Meter, s, separator []byte) int64 {
	if len(separator) == 0 {
		return m.runeCount(s)
	}
	if len(s) <= partBytes {
		return int64(bytes.Count(s, separator)) + 1
	}
	count := int64(1)
	for end := m.index(s, separator); end >= 0; end = m.index(s, separator) {
		s = s[end+len(separator):]
		count++
	}
	return count
}

func splitPart(m *Meter, args []*vector, n int) *vector {
	positions := read[int64](args[2])
	return substrings(m, args, n, func(i int, s []byte) (lo, hi int) {
		separator := args[1].Bytes(i)
		wanted := clampPosition(positions.at(i))
		if wanted < 0 {
			wanted += countParts(m, s, separator) + 1
		}
		if len(separator) == 0 {
			return between(m, s, wanted-1, wanted)
		}
		for ; wanted > 0; wanted-- {
			end := m.index(s[lo:], separator)
			switch {
			case wanted == 1 && end < 0:
				return lo, len(s)
			case wanted == 1:
				return lo, lo + end
			case end < 0:
				return 0, 0
			}
			lo += end + len(separator)
		}
		return 0, 0
	})
}

// pathSeparators returns the separators that an option of parse_filename names.
func pathSeparators(option string) string {
	switch option {
	case "forward_slash":
		return "/"
	case "backslash":
		return `\`
	case "system":
		return string(os.PathSeparator)
	}
	return `/\`
}

func fileName(m *Meter, args []*vector, n int) *vector {
	return substrings(m, args, n, func(i int, s []byte) (lo, hi int) {
		separators := ""
		dropExtension := false
		for _, option := range args[1:] {
			if option.Type.Kind == column.Bool {
				dropExtension = option.Bool(i)
			} else {
				separators = option.Text(i)
			}
		}
		lo = lastIndexAny(m, s, pathSeparators(separators)) + 1
		if dot := lastIndexAny(m, s[lo:], "."); dot >= 0 && dropExtension {
			return lo, lo + dot
		}
		return lo, len(s)
	})
}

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
func boundary(s []byte, n int64) int {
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
func between(s []byte, lo, hi int64) (int, int) {
	lo = max(lo, 0)
	start := boundary(s, lo)
	if hi-lo >= int64(len(s)) {
		return start, len(s)
	}
	return start, start + boundary(s[start:], max(hi-lo, 0))
}

// substrings returns parts of the first argument, without copying.
func substrings(args []*vector, n int, cut func(i int, s []byte) (lo, hi int)) *vector {
	return args[0].Masked(allValid(args[1:], n)).Substrings(cut)
}

// cutBy is an overload on a text and a count, whose result is the bytes from lo up to hi.
func cutBy(cut func(s []byte, n int64) (lo, hi int)) overload {
	return sig(always(func(args []*vector, n int) *vector {
		counts := read[int64](args[1])
		return substrings(args, n, func(i int, s []byte) (int, int) { return cut(s, counts.at(i)) })
	}), tText, tText, tInt64).with(total)
}

func leftPart(s []byte, n int64) (lo, hi int) { return 0, boundary(s, n) }

func rightPart(s []byte, n int64) (lo, hi int) {
	if n == 0 {
		return 0, 0
	}
	return boundary(s, -max(n, -math.MaxInt64)), len(s)
}

// farPosition is beyond any text or list, and yet safe to add to itself.
const farPosition = 1 << 60

// clampPosition limits a position or a count, so that arithmetic on it cannot overflow.
func clampPosition(x int64) int64 { return min(max(x, -farPosition), farPosition) }

func bindSubstring(*call) evaluator {
	return func(args []*vector, n int) *vector {
		starts := read[int64](args[1])
		lengths := constantOperand[int64](farPosition)
		if len(args) > 2 {
			lengths = read[int64](args[2])
		}
		start := starts.at(0)
		length := lengths.at(0)
		onlyTextVaries := starts.mask == 0 && lengths.mask == 0 && args[0].Layout != column.Const
		fitsView := 0 < start && start < farPosition && 0 < length && length <= column.InlineBytes
		if onlyTextVaries && fitsView {
			if out := shortSubstrings(args[0], int(start-1), int(start-1+length)); out != nil {
				return out.Masked(allValid(args[1:], n))
			}
		}
		return substrings(args, n, func(i int, s []byte) (int, int) {
			lo := clampPosition(starts.at(i)) - 1
			length := clampPosition(lengths.at(i))
			if lo < -1 {
				lo += int64(utf8.RuneCount(s)) + 1
				if len(args) == 2 {
					lo = max(lo, 0)
				}
			}
			return between(s, min(lo, lo+length), max(lo, lo+length))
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
	return sig(always(func(args []*vector, n int) *vector {
		return substrings(args, n, func(i int, s []byte) (lo, hi int) {
			unwanted := isSpace
			if len(args) > 1 {
				set := args[1].Text(i)
				unwanted = func(r rune) bool { return strings.ContainsRune(set, r) }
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

func splitRows(args []*vector, n int) *vector {
	return eachRow(tTexts, args, args[0].Valid, n, func(i int) ([]string, bool) {
		s := args[0].Text(i)
		separator := args[1].Text(i)
		if args[1].IsNull(i) {
			return []string{s}, true
		}
		checkSize(int64(strings.Count(s, separator)), itemBytes)
		return strings.Split(s, separator), true
	})
}

func splitPart(args []*vector, n int) *vector {
	positions := read[int64](args[2])
	return substrings(args, n, func(i int, s []byte) (lo, hi int) {
		separator := args[1].Bytes(i)
		wanted := clampPosition(positions.at(i))
		if wanted < 0 {
			count := bytes.Count(s, separator) + 1
			if len(separator) == 0 {
				count = utf8.RuneCount(s)
			}
			wanted += int64(count) + 1
		}
		if len(separator) == 0 {
			return between(s, wanted-1, wanted)
		}
		for ; wanted > 0; wanted-- {
			end := bytes.Index(s[lo:], separator)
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

func fileName(args []*vector, n int) *vector {
	return substrings(args, n, func(i int, s []byte) (lo, hi int) {
		separators := ""
		dropExtension := false
		for _, option := range args[1:] {
			if option.Type.Kind == column.Bool {
				dropExtension = option.Bool(i)
			} else {
				separators = option.Text(i)
			}
		}
		lo = bytes.LastIndexAny(s, pathSeparators(separators)) + 1
		if dot := bytes.LastIndexByte(s, '.'); dot >= lo && dropExtension {
			return lo, dot
		}
		return lo, len(s)
	})
}

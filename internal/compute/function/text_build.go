package function

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// bindConcat binds || if strict, where a null gives null, and otherwise concat.
func bindConcat(strict bool) func(*call) evaluator {
	return func(c *call) evaluator {
		if slices.ContainsFunc(c.types, isList) {
			return bindListConcat(c)
		}
		c.result = tText
		if strict && c.types[0].Kind == column.Blob && c.types[1].Kind == column.Blob {
			c.result = tBlob
		}
		c.castAllTo(c.result)
		return func(args []*vector, n int) *vector {
			var valid column.Bitmap
			if strict {
				valid = allValid(args, n)
			}
			return joinRows(c.result, column.Strings(tText, "").Repeat(0, n), args, valid)
		}
	}
}

// bindConcatSeparated joins the items of a list as if each were an argument.
func bindConcatSeparated(c *call) evaluator {
	for i, t := range c.types {
		c.types[i] = tText
		if isList(t) {
			c.types[i] = tTexts
		}
	}
	return func(args []*vector, _ int) *vector {
		separator := args[0]
		parts := mapped(args[1:], func(v *vector) *vector {
			if v.Type.Kind != column.List {
				return v
			}
			counts := column.Values[int64](apply(c.env, "list_count", v))
			return joinItems([]*vector{v, separator}, v.Len).Masked(positiveBits(counts))
		})
		return joinRows(tText, separator, parts, separator.Valid)
	}
}

// joinRows joins the arguments of each row that are not null.
func joinRows(t *typ, separator *vector, args []*vector, valid column.Bitmap) *vector {
	return appendRows(t, args, valid, separator.Len, func(dst []byte, i int) []byte {
		var between []byte
		start := len(dst)
		for _, a := range args {
			if !a.IsNull(i) {
				checkSize(int64(len(dst)-start), 1)
				dst = append(dst, between...)
				dst = append(dst, a.Bytes(i)...)
				between = separator.Bytes(i)
			}
		}
		return dst
	})
}

func toUpper(r rune) rune {
	if r == 'ß' {
		return 'ẞ'
	}
	return unicode.ToUpper(r)
}

// changeCase changes the case of the 26 ASCII letters that start at first. A text with other than ASCII goes through
// change.
func changeCase(first byte, change func(rune) rune) overload {
	const letters, caseBit = 26, 5
	return sig(always(func(args []*vector, n int) *vector {
		return appendRows(tText, args, args[0].Valid, n, func(dst []byte, i int) []byte {
			start := len(dst)
			seen := byte(0)
			dst = append(dst, args[0].Bytes(i)...)
			tail := dst[start:]
			for k, c := range tail {
				tail[k] = c ^ column.Bit(c-first < letters)<<caseBit
				seen |= c
			}
			if seen < utf8.RuneSelf {
				return dst
			}
			return append(dst[:start], strings.Map(change, args[0].Text(i))...)
		})
	}), tText, tText).with(total)
}

func pad(left bool) func(string, int32, string) string {
	return func(s string, length int32, filler string) string {
		missing := int64(length) - int64(utf8.RuneCountInString(s))
		if missing <= 0 {
			return s[:boundary([]byte(s), int64(max(length, 0)))]
		}
		if filler == "" {
			fail("there is nothing to pad with")
		}
		each := int64(utf8.RuneCountInString(filler))
		padding := repeat(filler, missing/each) + filler[:boundary([]byte(filler), missing%each)]
		if left {
			return padding + s
		}
		return s + padding
	}
}

func repeat(s string, count int64) string {
	checkSize(count, int64(len(s)))
	return strings.Repeat(s, int(max(count, 0)))
}

func replace(s, old, replacement string) string {
	if old == "" {
		return s
	}
	if len(replacement) > len(old) {
		checkSize(int64(strings.Count(s, old)), int64(len(replacement)-len(old)))
	}
	return strings.ReplaceAll(s, old, replacement)
}

func translate(s, from, to string) string {
	partners := []rune(to)
	table := map[rune]rune{}
	for i, r := range slices.Backward([]rune(from)) {
		table[r] = -1
		if i < len(partners) {
			table[r] = partners[i]
		}
	}
	return strings.Map(func(r rune) rune {
		if partner, ok := table[r]; ok {
			return partner
		}
		return r
	}, s)
}

func overlayRows(args []*vector) func(int) (string, bool) {
	return func(i int) (string, bool) {
		s := args[0].Bytes(i)
		patch := args[1].Text(i)
		start := clampPosition(column.At[int64](args[2], i)) - 1
		length := int64(utf8.RuneCountInString(patch))
		if len(args) > 3 && column.At[int64](args[3], i) >= 0 {
			length = clampPosition(column.At[int64](args[3], i))
		}
		before := s[:boundary(s, max(start, 0))]
		after := s[boundary(s, max(start+length, 0)):]
		return string(before) + patch + string(after), true
	}
}

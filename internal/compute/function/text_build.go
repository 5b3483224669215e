package function

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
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
		return func(m *Meter, args []*vector, n int) *vector {
			var valid column.Bitmap
			if strict {
				valid = allValid(args, n)
			}
			return joinRows(m, c.result, column.Strings(tText, "").Repeat(0, n), args, valid)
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
	return func(m *Meter, args []*vector, _ int) *vector {
		separator := args[0]
		parts := mapped(args[1:], func(v *vector) *vector {
			if v.Type.Kind != column.List {
				return v
			}
			counts := column.Values[int64](apply(m, c.env, "list_count", v))
			return joinItems(m, []*vector{v, separator}, v.Len).Masked(positiveBits(counts))
		})
		return joinRows(m, tText, separator, parts, separator.Valid)
	}
}

// joinRows joins the arguments of each row that are not null.
func joinRows(m *Meter, t *typ, separator *vector, args []*vector, valid column.Bitmap) *vector {
	return appendRows(m, t, valid, separator.Len, func(dst []byte, i int) []byte {
		var between []byte
		for _, a := range args {
			if !a.IsNull(i) {
				dst = m.append(dst, between)
				dst = m.append(dst, a.Bytes(i))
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
	return partwise(tText, atCharacter, func(dst, s []byte) []byte {
		start := len(dst)
		seen := byte(0)
		dst = append(dst, s...)
		tail := dst[start:]
		for k, c := range tail {
			tail[k] = c ^ column.Bit(c-first < letters)<<caseBit
			seen |= c
		}
		if seen < utf8.RuneSelf {
			return dst
		}
		return append(dst[:start], strings.Map(change, mem.String(s))...)
	}).with(total)
}

// pad is lpad, or else rpad.
func pad(left bool) overload {
	return sig(always(func(m *Meter, args []*vector, n int) *vector {
		lengths := read[int32](args[1])
		return appendRows(m, tText, allValid(args, n), n, func(dst []byte, i int) []byte {
			s := args[0].Bytes(i)
			length := int64(max(lengths.at(i), 0))
			missing := length - m.runeCount(s)
			switch {
			case missing <= 0:
				return m.append(dst, s[:boundary(m, s, length)])
			case left:
				return m.append(appendPadding(m, dst, args[2].Bytes(i), missing), s)
			}
			return appendPadding(m, m.append(dst, s), args[2].Bytes(i), missing)
		})
	}), tText, tText, tInt32, tText)
}

// appendPadding adds so many characters of a filler that repeats.
func appendPadding(m *Meter, dst, filler []byte, characters int64) []byte {
	if len(filler) == 0 {
		fail("there is nothing to pad with")
	}
	each := m.runeCount(filler)
	dst = m.appendRepeated(dst, filler, characters/each)
	return m.append(dst, filler[:boundary(m, filler, characters%each)])
}

func repeatRows(m *Meter, args []*vector, n int) *vector {
	counts := read[int64](args[1])
	return appendRows(m, args[0].Type, allValid(args, n), n, func(dst []byte, i int) []byte {
		return m.appendRepeated(dst, args[0].Bytes(i), counts.at(i))
	})
}

func replaceRows(m *Meter, args []*vector, n int) *vector {
	return appendRows(m, tText, allValid(args, n), n, func(dst []byte, i int) []byte {
		s := args[0].Bytes(i)
		old := args[1].Bytes(i)
		replacement := args[2].Bytes(i)
		for len(old) > 0 {
			at := m.index(s, old)
			if at < 0 {
				break
			}
			dst = m.append(dst, s[:at])
			dst = m.append(dst, replacement)
			s = s[at+len(old):]
		}
		return m.append(dst, s)
	})
}

func translateRows(m *Meter, args []*vector, n int) *vector {
	return appendRows(m, tText, allValid(args, n), n, func(dst []byte, i int) []byte {
		partners := translation(m, args[1].Text(i), args[2].Text(i))
		translate := func(r rune) rune {
			if partner, ok := partners[r]; ok {
				return partner
			}
			return r
		}
		return m.appendParts(dst, args[0].Bytes(i), atCharacter, func(dst, part []byte) []byte {
			return append(dst, strings.Map(translate, mem.String(part))...)
		})
	})
}

// translation pairs the first occurrence of each character of from with the one at its place in to, or with -1.
func translation(m *Meter, from, to string) map[rune]rune {
	partners := map[rune]rune{}
	for _, r := range from {
		m.step(1)
		partner, size := utf8.DecodeRuneInString(to)
		to = to[size:]
		if size == 0 {
			partner = -1
		}
		if _, known := partners[r]; !known {
			partners[r] = partner
		}
	}
	return partners
}

func overlayRows(m *Meter, args []*vector, n int) *vector {
	return appendRows(m, tText, allValid(args, n), n, func(dst []byte, i int) []byte {
		s := args[0].Bytes(i)
		patch := args[1].Bytes(i)
		start := clampPosition(column.At[int64](args[2], i)) - 1
		length := m.runeCount(patch)
		if len(args) > 3 && column.At[int64](args[3], i) >= 0 {
			length = clampPosition(column.At[int64](args[3], i))
		}
		dst = m.append(dst, s[:boundary(m, s, max(start, 0))])
		dst = m.append(dst, patch)
		return m.append(dst, s[boundary(m, s, max(start+length, 0)):])
	})
}

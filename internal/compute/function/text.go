package function

import (
	"bytes"
	"math"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/graphemes"
	"golang.org/x/text/unicode/norm"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

func texts() []entry {
	return []entry{
		def("||", "'a' || 1", "Joins texts, blobs or lists. Null if either is.", sig(bindConcat(true), nil, anyType, anyType)),
		def("concat", "concat('a', NULL, 1)", "Joins texts or lists, leaving out nulls.",
			sig(bindConcat(false), nil, anyType, anyType).with(variadic|seesNulls)),
		def("concat_ws", "concat_ws('-', 'a', NULL, 1)", "Joins with a separator, leaving out nulls.",
			sig(bindConcatSeparated, tText, tText, anyType, anyType).with(variadic|seesNulls)),
		def("length, len, char_length, character_length", "length('héé')", "The characters of a text, or the items of a list.",
			measure(tText, utf8.RuneCount), listLength(tInt64, anyList)),
		def("length_grapheme", "length_grapheme('e' || chr(769))", "The characters as a reader sees them.",
			fn1(countClusters)),
		def("strlen, octet_length", "strlen('héé')", "The bytes of a text or a blob.", measure(tText, byteCount),
			measure(tBlob, byteCount)),
		def("bit_length", "bit_length('ab')", "The bits of a text.", measure(tText, func(b []byte) int { return 8 * len(b) })),
		def("lower, lcase", "lower('ÉA')", "Lower case.", changeCase('A', unicode.ToLower)),
		def("upper, ucase", "upper('éa')", "Upper case.", changeCase('a', toUpper)),
		def("substring, substr", "substring('ursus', 2, 3)",
			"Characters from a position, counted from 1, or from the end if negative.",
			sig(bindSubstring, tText, tText, tInt64, tInt64).with(total).upTo(2)...),
		def("left", "left('ursus', 2)", "The first n characters, or all but the last -n.",
			cutBy(func(s []byte, n int64) (int, int) {
				return 0, boundary(s, n)
			})),
		def("right", "right('ursus', 2)", "The last n characters, or all but the first -n.",
			cutBy(func(s []byte, n int64) (int, int) {
				if n == 0 {
					return 0, 0
				}
				return boundary(s, -max(n, -math.MaxInt64)), len(s)
			})),
		def("trim", "trim('xxaxx', 'x')", "Removes spaces, or the characters given, from both ends.", trimming(true, true)...),
		def("ltrim", "ltrim('  a')", "Trims the start.", trimming(true, false)...),
		def("rtrim", "rtrim('a..', '.')", "Trims the end.", trimming(false, true)...),
		def("lpad", "lpad('7', 3, '0')", "Pads the start, or cuts, to a length.", fn3(pad(true))),
		def("rpad", "rpad('a', 4, 'xy')", "Pads the end, or cuts, to a length.", fn3(pad(false))),
		def("repeat", "repeat('ab', 3)", "A text, a blob or a list, n times.",
			fn2(repeat), fn2(repeat).taking(tBlob, tInt64).giving(tBlob), repeatList()),
		def("replace", "replace('a-b-c', '-', '+')", "Replaces every occurrence.", fn3(replace)),
		def("translate", "translate('abc', 'ab', 'x')", "Replaces characters one for one, and drops those with no partner.",
			fn3(translate)),
		def("overlay", "overlay('ursus' PLACING 'XY' FROM 2 FOR 3)", "Replaces characters from a position.",
			rowwise(overlayRows, tText, tText, tInt64, tInt64).upTo(3)...),
		def("reverse", "reverse('abc')", "The characters in reverse, each with its accents.", fn1(reverseClusters)),
		def("strpos, instr, position", "strpos('ursus', 's')", "Where a text first occurs, counted from 1, or 0.",
			fn2(func(s, part string) int64 {
				if i := strings.Index(s, part); i >= 0 {
					return int64(utf8.RuneCountInString(s[:i])) + 1
				}
				return 0
			}).with(total)),
		def("string_split, str_split, string_to_array, split", "string_split('a,b', ',')", "Splits at a separator.",
			sig(always(splitRows), tTexts, tText, tText).with(seesNulls)),
		def("split_part", "split_part('a,b,c', ',', -1)", "One part, counted from 1, or from the end if negative.",
			sig(always(splitPart), tText, tText, tText, tInt64).with(total)),
		def("ascii", "ascii('A')", "The first code point, or 0.", fn1(firstRune(0)).with(total)),
		def("unicode, ord", "unicode('é')", "The first code point, or -1.", fn1(firstRune(-1)).with(total)),
		def("chr", "chr(233)", "The character of a code point.", fn1(func(r int32) string {
			if !utf8.ValidRune(r) {
				fail("%d is not a code point", r)
			}
			return string(r)
		})),
		def("strip_accents", "strip_accents('crème')", "Removes accents.", fn1(func(s string) string {
			return norm.NFC.String(strings.Map(dropMark, norm.NFD.String(s)))
		})),
		def("nfc_normalize", "nfc_normalize('e' || chr(769))", "Unicode's composed normal form.", fn1(norm.NFC.String)),
		def("format", "format('{} has {:,} rows, {:.1f}%', 't', 12345, 9.87)", "Fills `{}` fields, as in Python.",
			sig(bindTemplate(braceField), tText, tText, anyType).with(variadic)),
		def("printf", "printf('%s: %05.1f', 'x', 2.5)", "Fills `%` fields, as in C.",
			sig(bindTemplate(percentField), tText, tText, anyType).with(variadic)),
		def("format_bytes, formatreadablesize", "format_bytes(1536)", "A size in KiB, MiB and so on.", fn1(formatBytes)),
		def("parse_filename", "parse_filename('data/a.parquet', true)",
			"The last part of a path, optionally without its extension. "+
				"A last argument of `forward_slash`, `backslash` or `system` names the one separator.",
			append(sig(always(fileName), tText, tText, tBool, tText).with(total).upTo(1),
				sig(always(fileName), tText, tText, tText).with(total))...),
		def("levenshtein, editdist3", "levenshtein('kitten', 'sitting')", "The characters to insert, delete or change.",
			similarity(func(a, b []rune) int64 { return int64(editDistance(a, b, false)) })),
		def("damerau_levenshtein", "damerau_levenshtein('ca', 'abc')",
			"As levenshtein, where a swap of neighbours counts once.", similarity(damerau)),
		def("hamming, mismatches", "hamming('duck', 'luck')", "The positions at which two texts of one length differ.",
			fn2(hamming)),
		def("jaccard", "jaccard('duck', 'luck')", "The share of distinct characters that two texts have in common.",
			fn2(jaccard)),
		def("jaro_similarity", "jaro_similarity('duck', 'duckdb')", "The Jaro similarity, from 0 to 1.", similarity(jaro)),
		def("jaro_winkler_similarity", "jaro_winkler_similarity('duck', 'duckdb')", "Jaro, favouring a shared prefix.",
			similarity(jaroWinkler)),
	}
}

func byteCount(b []byte) int { return len(b) }

func measure(param *typ, size func([]byte) int) overload {
	return sig(always(func(args []*vector, n int) *vector {
		return column.New(tInt64, tabulate(n, func(i int) int64 { return int64(size(args[0].Bytes(i))) }), args[0].Valid)
	}), tInt64, param).with(total)
}

func bindConcat(strict bool) func(*call) evaluator {
	return func(c *call) evaluator {
		if slices.ContainsFunc(c.types, isList) {
			return bindListConcat(c)
		}
		if c.result = tText; strict && c.types[0].Kind == column.Blob && c.types[1].Kind == column.Blob {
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
		if c.types[i] = tText; isList(t) {
			c.types[i] = tTexts
		}
	}
	return func(args []*vector, _ int) *vector {
		return joinRows(tText, args[0], mapped(args[1:], func(v *vector) *vector {
			if v.Type.Kind != column.List {
				return v
			}
			counts := column.Values[int64](apply(c.env, "list_count", v))
			return joinItems([]*vector{v, args[0]},
				v.Len).Masked(write(tBool, mapped(counts, func(n int64) bool { return n > 0 }), nil).Bits())
		}), args[0].Valid)
	}
}

func joinRows(t *typ, separator *vector, args []*vector, valid column.Bitmap) *vector {
	return appendRows(t, args, valid, separator.Len, func(dst []byte, i int) []byte {
		var between []byte
		start := len(dst)
		for _, a := range args {
			if !a.IsNull(i) {
				checkSize(int64(len(dst)-start), 1)
				dst, between = append(append(dst, between...), a.Bytes(i)...), separator.Bytes(i)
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

// changeCase flips the ASCII letters from first on by itself, and leaves the rest to change.
func changeCase(first byte, change func(rune) rune) overload {
	return sig(always(func(args []*vector, n int) *vector {
		return appendRows(tText, args, args[0].Valid, n, func(dst []byte, i int) []byte {
			start, seen := len(dst), byte(0)
			dst = append(dst, args[0].Bytes(i)...)
			tail := dst[start:]
			for k, c := range tail {
				tail[k] = c ^ column.Bit(c-first < 26)<<5
				seen |= c
			}
			if seen < utf8.RuneSelf {
				return dst
			}
			return append(dst[:start], strings.Map(change, args[0].Text(i))...)
		})
	}), tText, tText).with(total)
}

// boundary returns the offset that lies n characters from the start or, for a negative n, from the end.
func boundary(s []byte, n int64) int {
	if n >= 0 {
		for i, c := range s {
			if utf8.RuneStart(c) {
				if n--; n < 0 {
					return i
				}
			}
		}
		return len(s)
	}
	for i := len(s) - 1; i >= 0; i-- {
		if utf8.RuneStart(s[i]) {
			if n++; n == 0 {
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

// views returns parts of the first argument, without copying.
func views(args []*vector, n int, cut func(i int, s []byte) (lo, hi int)) *vector {
	return args[0].Masked(allValid(args[1:], n)).Substrings(cut)
}

func cutBy(cut func(s []byte, n int64) (lo, hi int)) overload {
	return sig(always(func(args []*vector, n int) *vector {
		counts := read[int64](args[1])
		return views(args, n, func(i int, s []byte) (int, int) { return cut(s, counts.at(i)) })
	}), tText, tText, tInt64).with(total)
}

// far is beyond any text or list, and yet safe to add to itself.
const far = 1 << 60

func near(x int64) int64 { return min(max(x, -far), far) }

func bindSubstring(*call) evaluator {
	return func(args []*vector, n int) *vector {
		starts, lengths := read[int64](args[1]), operand[int64]{values: []int64{far}}
		if len(args) > 2 {
			lengths = read[int64](args[2])
		}
		if start, length := starts.at(0), lengths.at(0); starts.mask|lengths.mask == 0 && args[0].Layout != column.Const &&
			0 < start && start < far && 0 < length && length <= column.InlineBytes {
			if out := shortSubstrings(args[0], int(start-1), int(start-1+length)); out != nil {
				return out.Masked(allValid(args[1:], n))
			}
		}
		return views(args, n, func(i int, s []byte) (int, int) {
			lo, length := near(starts.at(i))-1, near(lengths.at(i))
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
		start, end, seen := min(lo, len(s)), min(hi, len(s)), byte(0)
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
		return views(args, n, func(i int, s []byte) (lo, hi int) {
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

func pad(left bool) func(string, int32, string) string {
	return func(s string, length int32, filler string) string {
		missing := int64(length) - int64(utf8.RuneCountInString(s))
		if missing <= 0 {
			return s[:boundary([]byte(s), int64(max(length, 0)))]
		} else if filler == "" {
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
	partners, table := []rune(to), map[rune]rune{}
	for i, r := range slices.Backward([]rune(from)) {
		if table[r] = -1; i < len(partners) {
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
		s, patch, start := args[0].Bytes(i), args[1].Text(i), near(column.At[int64](args[2], i))-1
		length := int64(utf8.RuneCountInString(patch))
		if len(args) > 3 && column.At[int64](args[3], i) >= 0 {
			length = near(column.At[int64](args[3], i))
		}
		return string(s[:boundary(s, max(start, 0))]) + patch + string(s[boundary(s, max(start+length, 0)):]), true
	}
}

func countClusters(s string) (n int64) {
	for tokens := graphemes.FromString(s); tokens.Next(); {
		n++
	}
	return n
}

func reverseClusters(s string) string {
	out, at := make([]byte, len(s)), len(s)
	for tokens := graphemes.FromString(s); tokens.Next(); {
		at -= len(tokens.Value())
		copy(out[at:], tokens.Value())
	}
	return string(out)
}

func splitRows(args []*vector, n int) *vector {
	return eachRow(tTexts, args, args[0].Valid, n, func(i int) ([]string, bool) {
		s, separator := args[0].Text(i), args[1].Text(i)
		if args[1].IsNull(i) {
			return []string{s}, true
		}
		checkSize(int64(strings.Count(s, separator)), 16)
		return strings.Split(s, separator), true
	})
}

func splitPart(args []*vector, n int) *vector {
	positions := read[int64](args[2])
	return views(args, n, func(i int, s []byte) (lo, hi int) {
		separator, wanted := args[1].Bytes(i), near(positions.at(i))
		if wanted < 0 {
			if wanted += int64(bytes.Count(s, separator)) + 2; len(separator) == 0 {
				wanted -= 2
			}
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
	return views(args, n, func(i int, s []byte) (lo, hi int) {
		separators, dropExtension := "", false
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

func firstRune(otherwise rune) func(string) rune {
	return func(s string) rune {
		for _, r := range s {
			return r
		}
		return otherwise
	}
}

func dropMark(r rune) rune {
	if unicode.IsMark(r) {
		return -1
	}
	return r
}

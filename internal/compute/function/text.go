package function

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/graphemes"
	"golang.org/x/text/unicode/norm"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

func texts() []entry {
	return []entry{
		def("||", "'a' || 1",
			"Joins texts, blobs or lists. Null if either is.",
			sig(bindConcat(true), nil, anyType, anyType)),
		def("concat", "concat('a', NULL, 1)",
			"Joins texts or lists, leaving out nulls.",
			sig(bindConcat(false), nil, anyType, anyType).with(variadic|seesNulls)),
		def("concat_ws", "concat_ws('-', 'a', NULL, 1)",
			"Joins with a separator, leaving out nulls.",
			sig(bindConcatSeparated, tText, tText, anyType, anyType).with(variadic|seesNulls)),
		def("length, len, char_length, character_length", "length('héé')",
			"The characters of a text, or the items of a list.",
			measure(tText, (*Meter).runeCount),
			listLength(tInt64, anyList)),
		def("length_grapheme", "length_grapheme('e' || chr(769))",
			"The characters as a reader sees them.",
			measure(tText, countClusters)),
		def("strlen, octet_length", "strlen('héé')",
			"The bytes of a text or a blob.",
			measure(tText, byteCount),
			measure(tBlob, byteCount)),
		def("bit_length", "bit_length('ab')",
			"The bits of a text.",
			measure(tText, func(_ *Meter, b []byte) int64 { return 8 * int64(len(b)) })),
		def("lower, lcase", "lower('ÉA')",
			"Lower case.",
			changeCase('A', unicode.ToLower)),
		def("upper, ucase", "upper('éa')",
			"Upper case.",
			changeCase('a', toUpper)),
		def("substring, substr", "substring('ursus', 2, 3)",
			"Characters from a position, counted from 1, or from the end if negative.",
			sig(bindSubstring, tText, tText, tInt64, tInt64).with(total).upTo(2)...),
		def("left", "left('ursus', 2)",
			"The first n characters, or all but the last -n.",
			cutBy(leftPart)),
		def("right", "right('ursus', 2)",
			"The last n characters, or all but the first -n.",
			cutBy(rightPart)),
		def("trim", "trim('xxaxx', 'x')",
			"Removes spaces, or the characters given, from both ends.",
			trimming(true, true)...),
		def("ltrim", "ltrim('  a')",
			"Trims the start.",
			trimming(true, false)...),
		def("rtrim", "rtrim('a..', '.')",
			"Trims the end.",
			trimming(false, true)...),
		def("lpad", "lpad('7', 3, '0')",
			"Pads the start, or cuts, to a length.",
			pad(true)),
		def("rpad", "rpad('a', 4, 'xy')",
			"Pads the end, or cuts, to a length.",
			pad(false)),
		def("repeat", "repeat('ab', 3)",
			"A text, a blob or a list, n times.",
			sig(always(repeatRows), tText, tText, tInt64),
			sig(always(repeatRows), tBlob, tBlob, tInt64),
			repeatList()),
		def("replace", "replace('a-b-c', '-', '+')",
			"Replaces every occurrence.",
			sig(always(replaceRows), tText, tText, tText, tText)),
		def("translate", "translate('abc', 'ab', 'x')",
			"Replaces characters one for one, and drops those with no partner.",
			sig(always(translateRows), tText, tText, tText, tText)),
		def("overlay", "overlay('ursus' PLACING 'XY' FROM 2 FOR 3)",
			"Replaces characters from a position.",
			sig(always(overlayRows), tText, tText, tText, tInt64, tInt64).upTo(3)...),
		def("reverse", "reverse('abc')",
			"The characters in reverse, each with its accents.",
			rewriting(tText, tText, appendReversed)),
		def("strpos, instr, position", "strpos('ursus', 's')",
			"Where a text first occurs, counted from 1, or 0.",
			metered2(textPosition).taking(tText, tText).with(total)),
		def("string_split, str_split, string_to_array, split", "string_split('a,b', ',')",
			"Splits at a separator.",
			sig(always(splitRows), tTexts, tText, tText).with(seesNulls)),
		def("split_part", "split_part('a,b,c', ',', -1)",
			"One part, counted from 1, or from the end if negative.",
			sig(always(splitPart), tText, tText, tText, tInt64).with(total)),
		def("ascii", "ascii('A')",
			"The first code point, or 0.",
			fn1(firstRune(0)).with(total)),
		def("unicode, ord", "unicode('é')",
			"The first code point, or -1.",
			fn1(firstRune(-1)).with(total)),
		def("chr", "chr(233)",
			"The character of a code point.",
			fn1(fromCodePoint)),
		def("strip_accents", "strip_accents('crème')",
			"Removes accents.",
			partwise(tText, atBaseCharacter, appendWithoutAccents)),
		def("nfc_normalize", "nfc_normalize('e' || chr(769))",
			"Unicode's composed normal form.",
			partwise(tText, atBaseCharacter, appendComposed)),
		def("format", "format('{} has {:,} rows, {:.1f}%', 't', 12345, 9.87)",
			"Fills `{}` fields, as in Python.",
			sig(bindTemplate(braceField), tText, tText, anyType).with(variadic)),
		def("printf", "printf('%s: %05.1f', 'x', 2.5)",
			"Fills `%` fields, as in C.",
			sig(bindTemplate(percentField), tText, tText, anyType).with(variadic)),
		def("format_bytes, formatreadablesize", "format_bytes(1536)",
			"A size in KiB, MiB and so on.",
			fn1(formatBytes)),
		def("parse_filename", "parse_filename('data/a.parquet', true)",
			"The last part of a path, optionally without its extension. "+
				"A last argument of `forward_slash`, `backslash` or `system` names the one separator.",
			append(sig(always(fileName), tText, tText, tBool, tText).with(total).upTo(1),
				sig(always(fileName), tText, tText, tText).with(total))...),
		def("levenshtein, editdist3", "levenshtein('kitten', 'sitting')",
			"The characters to insert, delete or change.",
			similarity(func(m *Meter, a, b []rune) int64 { return int64(editDistance(m, a, b, false)) })),
		def("damerau_levenshtein", "damerau_levenshtein('ca', 'abc')",
			"As levenshtein, where a swap of neighbours counts once.",
			similarity(damerau)),
		def("hamming, mismatches", "hamming('duck', 'luck')",
			"The positions at which two texts of one length differ.",
			metered2(hamming)),
		def("jaccard", "jaccard('duck', 'luck')",
			"The share of distinct characters that two texts have in common.",
			metered2(jaccard)),
		def("jaro_similarity", "jaro_similarity('duck', 'duckdb')",
			"The Jaro similarity, from 0 to 1.",
			similarity(jaro)),
		def("jaro_winkler_similarity", "jaro_winkler_similarity('duck', 'duckdb')",
			"Jaro, favouring a shared prefix.",
			similarity(jaroWinkler)),
	}
}

func byteCount(_ *Meter, b []byte) int64 { return int64(len(b)) }

// measure is an overload that gives a size of each text or blob.
func measure(param *typ, size func(*Meter, []byte) int64) overload {
	return sig(always(func(m *Meter, args []*vector, n int) *vector {
		sizes := tabulate(n, func(i int) int64 { return size(m, args[0].Bytes(i)) })
		return column.New(tInt64, sizes, args[0].Valid)
	}), tInt64, param).with(total)
}

func countClusters(m *Meter, s []byte) (n int64) {
	for tokens := graphemes.FromBytes(s); tokens.Next(); {
		m.step(len(tokens.Value()))
		n++
	}
	return n
}

func appendReversed(m *Meter, dst, s []byte) []byte {
	dst = m.append(dst, s) // This makes the room.
	at := len(dst)
	for tokens := graphemes.FromBytes(s); tokens.Next(); {
		m.step(len(tokens.Value()))
		at -= len(tokens.Value())
		copy(dst[at:], tokens.Value())
	}
	return dst
}

// firstRune returns what gives a text's first code point, or otherwise for the empty text.
func firstRune(otherwise rune) func(string) rune {
	return func(s string) rune {
		for _, r := range s {
			return r
		}
		return otherwise
	}
}

func fromCodePoint(r int32) string {
	if !utf8.ValidRune(r) {
		fail("%d is not a code point", r)
	}
	return string(r)
}

func textPosition(m *Meter, s, part []byte) int64 {
	i := m.index(s, part)
	if i < 0 {
		return 0
	}
	return m.runeCount(s[:i]) + 1
}

// appendComposed does not use norm's Append, which would combine s with the end of dst.
func appendComposed(dst, s []byte) []byte { return append(dst, norm.NFC.Bytes(s)...) }

func appendWithoutAccents(dst, s []byte) []byte {
	return appendComposed(dst, bytes.Map(dropMark, norm.NFD.Bytes(s)))
}

func dropMark(r rune) rune {
	if unicode.IsMark(r) {
		return -1
	}
	return r
}

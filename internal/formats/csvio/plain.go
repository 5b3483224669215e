package csvio

import (
	"math/bits"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/simd"
)

// This file is a fast path for the rows that most files are made of. The separators of a whole chunk are found at once,
// so that a field's end is one bit scan away. Any row that it is unsure of is left to dialect.record.

// isPlain reports whether the dialect has no rule that the fast path ignores.
func (d *dialect) isPlain() bool {
	return !d.padded && !d.escapesUnquoted && d.comment == 0 && !d.lenient && d.escape == d.quote
}

// markSeparators sets a bit for each delimiter and line break of the text, quoted or not, and one for its end.
func (c *chunk) markSeparators(delimiter byte) {
	end := len(c.text)
	words := end/64 + 1
	c.separators = slices.Grow(c.separators[:0], words)[:words]
	simd.MarkSeparators(c.separators, c.text, delimiter)
	c.separators[end/64] |= 1 << (end % 64)
}

func nextSeparator(separators []uint64, i int) int {
	word := separators[i>>6] >> (i & 63)
	for word == 0 {
		i = (i | 63) + 1
		word = separators[i>>6]
	}
	return i + bits.TrailingZeros64(word)
}

// plainRow fills row from the record at i, and returns where the next starts. It gives up unless the record has just
// that many fields, has no escapes and no spaces at the start of a field, is not empty, and ends in a line break.
func (d *dialect) plainRow(c *chunk, i int, row []cell) (next int, ok bool) {
	text, separators := c.text, c.separators
	start := i
	for k := range row {
		if i == len(text) {
			return 0, false
		}
		end := nextSeparator(separators, i)
		row[k] = cell{int32(i), int32(end)}
		if first := text[i]; first == d.quote || first == ' ' {
			row[k], end, ok = d.plainQuoted(text, i, end)
			if !ok {
				return 0, false
			}
		}
		isLast := k == len(row)-1
		if end == len(text) || (text[end] == d.delimiter) == isLast {
			return 0, false
		}
		i = end + 1
	}
	return afterBreak(text, i-1), i-start > len(row)
}

// plainQuoted reads a field that starts with a quote or a space. unquotedEnd is where it ends if it is not quoted.
func (d *dialect) plainQuoted(text []byte, i, unquotedEnd int) (_ cell, end int, ok bool) {
	if !d.isQuote(text, i) {
		return cell{int32(i), int32(unquotedEnd)}, unquotedEnd, !d.isQuote(text, d.skipSpaces(text, i))
	}
	closing, escaped := d.closingQuote(text, i+1)
	end = closing + 1
	ok = closing >= 0 && !escaped && end < len(text) && (text[end] == d.delimiter || isBreak(text[end]))
	return cell{^int32(i + 1), int32(closing)}, end, ok
}

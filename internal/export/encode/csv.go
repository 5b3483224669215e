package encode

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/spell"
)

// CSVOptions are documented by package bridge.
type CSVOptions struct {
	Delimiter      string
	NoHeader       bool
	Null           string
	ForSpreadsheet bool
}

func (o CSVOptions) delimiter() string { return cmp.Or(o.Delimiter, ",") }

func (o CSVOptions) validate() error {
	delimiter := o.delimiter()
	switch {
	case len(delimiter) != 1 || delimiter[0] >= utf8.RuneSelf || strings.ContainsAny(delimiter, "\"\r\n\x00"):
		return errs.New(errs.Invalid,
			"the delimiter must be one ASCII character, and no quote or line break, but is %q", delimiter)
	case strings.ContainsAny(o.Null, delimiter+"\"\r\n") || !utf8.ValidString(o.Null) || o.Null == endOfCopy:
		return errs.New(errs.Invalid,
			`the null text %q cannot hold the delimiter, a quote or a line break, nor be \.`, o.Null)
	}
	return nil
}

// How many of the first rows the header waits for, and how much memory they may hold.
const (
	headerWaitRows      = 128 << 10
	headerWaitBytes     = 16 << 20
	liveHeaderWaitRows  = 8 << 10
	liveHeaderWaitBytes = 256 << 10
)

const byteOrderMark = "\ufeff"

// csvRows spells rows that our reader takes for the same, with no options. It is not encoding/csv because that cannot
// quote the empty string, to tell it from null, nor anything else that RFC 4180 leaves bare.
//
// A row of nulls is nothing but commas, as a spreadsheet's empty row is. Our reader keeps such rows below a header in
// quotes, so the header waits for the first rows. If more follow, the header is quoted in case. The row itself cannot
// be marked, since PostgreSQL and Polars take "" for the empty string. A result of one column has no commas, and
// csv_lone.go says how its nulls are written.
type csvRows struct {
	CSVOptions
	fields    []column.Field
	live      bool
	separator byte
	special   [256]bool // the bytes that put their field in quotes

	mayHaveBlankRows bool // a row may be nothing but separators
	quotedHeader     bool

	nullText string
	lone     *loneColumn // nil unless a null may be written as ""

	waitedRows  int
	waitedBytes int64
}

func newCSVRows(fields []column.Field, opts Options) *csvRows {
	c := &csvRows{CSVOptions: opts.CSV, fields: fields, live: opts.Live}
	c.separator = c.delimiter()[0]
	c.nullText = c.Null
	if len(fields) == 1 && c.Null == "" && !fields[0].NotNull && readsBackTyped(fields[0].Type) {
		c.lone = &loneColumn{}
		c.nullText = quotedNull // the longer choice, by which rows are measured until start makes it
	}
	special := "\"\r\n" + c.delimiter()
	// With no separator in the header, another in the rows could be taken for the file's. And a spreadsheet splits at
	// that of its own language, which would start a cell in the middle of a value.
	if len(fields) == 1 || c.ForSpreadsheet {
		special += usualDelimiters
	}
	for _, b := range []byte(special) {
		c.special[b] = true
	}
	c.mayHaveBlankRows = len(fields) > 1 && c.Null == "" && !c.NoHeader
	c.quotedHeader = signature.MatchString(fields[0].Name)
	for _, f := range fields {
		c.mayHaveBlankRows = c.mayHaveBlankRows && !f.NotNull
		c.quotedHeader = c.quotedHeader || isMisleadingName(f.Name)
	}
	return c
}

func (c *csvRows) isLeadingNulls(b *column.Batch) bool {
	return c.lone != nil && !c.lone.hasValue && b.Cols[0].NullCount() == b.Len
}

func (c *csvRows) canStart(b *column.Batch) bool {
	settled := true
	switch {
	case c.lone != nil:
		settled = c.lone.survey(b.Cols[0])
	case c.mayHaveBlankRows:
		c.quotedHeader = c.quotedHeader || hasRowOfNulls(b)
		settled = c.quotedHeader
	}
	if settled {
		return true
	}
	c.waitedRows += b.Len
	c.waitedBytes += b.Size()
	if c.live {
		return c.waitedRows >= liveHeaderWaitRows || c.waitedBytes >= liveHeaderWaitBytes
	}
	return c.waitedRows >= headerWaitRows || c.waitedBytes >= headerWaitBytes
}

func hasRowOfNulls(b *column.Batch) bool {
	for row := range b.Len {
		if isRowOfNulls(b, row) {
			return true
		}
	}
	return false
}

func isRowOfNulls(b *column.Batch, row int) bool {
	return !slices.ContainsFunc(b.Cols, func(v *column.Vector) bool { return !v.IsNull(row) })
}

func (c *csvRows) start(isWhole bool) (text []byte) {
	if c.mayHaveBlankRows && !isWhole {
		c.quotedHeader = true
	}
	if c.lone != nil {
		c.nullText = c.lone.nullText(isWhole)
	}
	if c.ForSpreadsheet {
		text = append(text, byteOrderMark...)
	}
	if c.NoHeader {
		return text
	}
	for _, f := range c.fields {
		start := len(text)
		text = append(text, f.Name...)
		text = append(c.finishField(text, start, c.quotedHeader), c.separator)
	}
	text[len(text)-1] = '\n'
	return text
}

func (c *csvRows) speller(b *column.Batch) func(dst []byte, row int) []byte {
	formatters := make([]spell.Appender, len(b.Cols))
	mayBeDate := make([]bool, len(b.Cols))
	for i, v := range b.Cols {
		formatters[i] = spell.Formatter(v)
		if spell.IsBinary(v.Type) {
			formatters[i] = func(dst []byte, row int) []byte { return appendBytea(dst, v.Bytes(row)) }
		}
		mayBeDate[i] = !v.Type.IsNumeric()
	}
	return func(dst []byte, row int) []byte {
		for i, v := range b.Cols {
			start := len(dst)
			if v.IsNull(row) {
				dst = append(dst, c.nullText...)
			} else {
				dst = formatters[i](dst, row)
				dst = c.finishField(dst, start, mayBeDate[i] && isAmbiguousDate(dst[start:]))
			}
			dst = append(dst, c.separator)
		}
		dst[len(dst)-1] = '\n'
		return dst
	}
}

// finishField guards and quotes, where need be, the value that text has from start on.
func (c *csvRows) finishField(text []byte, start int, quoted bool) []byte {
	if c.ForSpreadsheet && isFormula(text[start:]) {
		text = slices.Insert(text, start, '\'')
	}
	if !quoted && !c.needsQuotes(text[start:]) {
		return text
	}
	if bytes.IndexByte(text[start:], '"') >= 0 {
		text = append(text[:start], bytes.ReplaceAll(text[start:], []byte(`"`), []byte(`""`))...)
	}
	return append(slices.Insert(text, start, '"'), '"')
}

// endOfCopy, bare on a line of its own, ends the data for PostgreSQL.
const endOfCopy = `\.`

func (c *csvRows) needsQuotes(value []byte) bool {
	for _, b := range value {
		if c.special[b] {
			return true
		}
	}
	return len(value) == 0 || string(value) == c.Null || len(c.fields) == 1 && string(value) == endOfCopy
}

// appendBytea writes bytes in PostgreSQL's escape format. Its hex format is shorter, but DuckDB would read \x0012 as
// three other bytes with no error, and we could not tell which of the two had written it.
func appendBytea(dst, value []byte) []byte {
	const octal = 8
	for _, b := range value {
		if b < ' ' || b > '~' || b == '\\' {
			dst = append(dst, '\\', '0'+b/(octal*octal), '0'+b/octal%octal, '0'+b%octal)
		} else {
			dst = append(dst, b)
		}
	}
	return dst
}

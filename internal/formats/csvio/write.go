package csvio

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
)

// heldBytes is how much of the rows a Writer sees before it writes the header.
const heldBytes = 64 << 10

// Writer writes comma-separated text that the reader takes for the same rows, with no options. It is not encoding/csv
// because that cannot quote the empty string, to tell it from null, nor anything else that RFC 4180 leaves bare.
//
// A row of nulls is nothing but commas, as a spreadsheet's empty row is. The reader keeps such rows below a header in
// quotes, so the header waits for the first rows. Once it has gone out bare, a row of nulls gets one "" instead.
type Writer struct {
	out    io.Writer
	fields []column.Field
	buf    []byte

	headerWritten bool
	quotedHeader  bool
	canMarkHeader bool // some name needs no quotes, so that quotes around it say something
	emptyColumn   int  // where a row of nulls gets its "", which is null too in a column that is not text
}

// NewWriter returns a Writer of batches with these fields, of which there must be at least one.
func NewWriter(out io.Writer, fields []column.Field) *Writer {
	w := &Writer{out: out, fields: fields}
	for _, f := range fields {
		w.quotedHeader = w.quotedHeader || isMisleadingName(f.Name)
		w.canMarkHeader = w.canMarkHeader || field{text: f.Name, quoted: true}.hasNeedlessQuotes()
	}
	w.quotedHeader = w.quotedHeader || signature.MatchString(fields[0].Name)
	w.emptyColumn = max(0, slices.IndexFunc(fields, func(f column.Field) bool { return f.Type.IsNumeric() }))
	return w
}

// signature matches the starts of a line that would pass for another format, or for a byte-order mark.
var signature = regexp.MustCompile(`^([\[{<\x{feff}]|#TYPE |sep=|PK\x03)`)

// isMisleadingName reports whether a bare name would pass for a value, for padding or for several names.
func isMisleadingName(name string) bool {
	otherDelimiter := strings.ContainsAny(name, "\t;|")
	return otherDelimiter || name == "" || name != strings.TrimSpace(name) || field{text: name}.isTyped()
}

// Write adds a batch's rows.
func (w *Writer) Write(b *column.Batch) error {
	b = b.Map(b.Len, function.Text)
	for row := range b.Len {
		start := len(w.buf)
		for k, v := range b.Cols {
			if !v.IsNull(row) {
				value := v.Bytes(row)
				w.buf = appendField(w.buf, value, w.quotes(k, value))
			}
			w.buf = append(w.buf, ',')
		}
		w.buf[len(w.buf)-1] = '\n'
		if allNull := len(w.buf)-start == len(b.Cols); allNull && len(b.Cols) > 1 {
			w.markRowOfNulls(start)
		}
	}
	if !w.headerWritten && len(w.fields) > 1 && len(w.buf) < heldBytes {
		return nil
	}
	return w.Flush()
}

func (w *Writer) quotes(k int, value []byte) bool {
	if needsQuotes(value) {
		return true
	}
	// With no comma in the header, any other delimiter in the rows could be taken for the file's.
	if len(w.fields) == 1 && hasDelimiter(mem.String(value)) {
		return true
	}
	return !w.fields[k].Type.IsNumeric() && isAmbiguousDate(value)
}

func (w *Writer) markRowOfNulls(start int) {
	if w.canMarkHeader && (w.quotedHeader || !w.headerWritten) {
		w.quotedHeader = true
		return
	}
	w.buf = slices.Insert(w.buf, start+w.emptyColumn, '"', '"')
}

// Flush writes the rows that are held. Before the first row it writes nothing, not even the header.
func (w *Writer) Flush() error {
	if len(w.buf) == 0 {
		return nil
	}
	return w.Close()
}

// Close writes the header, if it is still to come, and the rows that are held.
func (w *Writer) Close() error {
	if !w.headerWritten {
		w.buf = append(w.header(), w.buf...)
		w.headerWritten = true
	}
	if len(w.buf) == 0 {
		return nil
	}
	_, err := w.out.Write(w.buf)
	w.buf = w.buf[:0]
	return err
}

func (w *Writer) header() (line []byte) {
	for _, f := range w.fields {
		name := []byte(f.Name)
		line = appendField(line, name, w.quotedHeader || needsQuotes(name))
		line = append(line, ',')
	}
	line[len(line)-1] = '\n'
	return line
}

func appendField(out, value []byte, quoted bool) []byte {
	if !quoted {
		return append(out, value...)
	}
	out = append(out, '"')
	out = append(out, bytes.ReplaceAll(value, []byte(`"`), []byte(`""`))...)
	return append(out, '"')
}

// needsQuotes reports whether any writer of comma-separated text must quote a value.
func needsQuotes(value []byte) bool {
	for _, c := range value {
		if c <= ',' && (c == ',' || c == '"' || isBreak(c)) {
			return true
		}
	}
	return len(value) == 0
}

// isAmbiguousDate reports whether a value is like 01/02/2024, which the reader refuses unless quotes mark it as text.
func isAmbiguousDate(value []byte) bool {
	value = trim(value)
	if lead := leadingDigits(value); lead == 0 || lead > 2 {
		return false
	}
	moment, ok := chrono.ParseWritten(mem.String(value))
	return ok && slices.ContainsFunc(orderPairs[:], func(pair [2]chrono.Order) bool {
		return moment.Differ(pair[0], pair[1])
	})
}

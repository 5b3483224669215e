package csvio

import (
	"context"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/encode"
	"github.com/ursusbridge/ursusbridge/internal/formats/rejects"
)

// optionBits spends the bits of a number on choices, of which the first is always the default.
type optionBits uint64

func choose[T any](bits *optionBits, choices ...T) T {
	choice := choices[*bits%optionBits(len(choices))]
	*bits /= optionBits(len(choices))
	return choice
}

func (bits optionBits) input(text string) input {
	char := func(c byte) *byte { return &c }
	in := file(text, Options{})
	in.name = choose(&bits, "f.csv", "f.tsv")
	o := &in.opts
	o.Delimiter = choose(&bits, nil, nil, nil, char(','), char(';'), char(' '), char('\t'), char(0))
	o.Quote = choose(&bits, nil, nil, char('\''), char(0))
	o.Escape = choose(&bits, nil, nil, char('\\'), char('"'), char(0))
	o.Header = choose(&bits, nil, nil, new(true), new(false))
	o.Skip = choose(&bits, nil, nil, new(0), new(2))
	o.Names = choose(&bits, nil, nil, nil, []string{"a", "b"})
	o.Nulls = choose(&bits, nil, []string{"-", "0"})
	o.Decimal = choose[byte](&bits, 0, 0, '.', ',')
	o.DateFormat = choose(&bits, "", "", "%d/%m/%Y", "%y-%m-%d", "%Y%m%d", "%G %V %u")
	o.TimestampFormat = choose(&bits, "", "", "%m/%d/%y %I:%M %p", "%Y %j %H:%M:%S.%f%z")
	o.Encoding = choose(&bits, "", "", "", "windows-1252", "utf-16le", "shift_jis")
	o.AllText = choose(&bits, false, false, true)
	o.NullPadding = choose(&bits, false, true)
	o.KeepEmptyRows = choose(&bits, false, true)
	given := choose(&bits, nil, nil, nil, textType,
		column.Of(column.Int32), column.DecimalOf(9, 2), column.Of(column.Date))
	if given != nil {
		o.Types = []column.Field{{Name: "a", Type: given}}
	}
	o.Comment = choose[byte](&bits, 0, 0, '#', ';')
	o.Thousands = choose[byte](&bits, 0, 0, ',', ' ')
	o.OpenRejects = choose(&bits, nil, nil, discardRejects)
	return in
}

func discardRejects(context.Context) (*rejects.Log, error) { return &rejects.Log{}, nil }

// FuzzRead checks that no text and no options crash the reader, that its two passes agree, that the size of a chunk
// changes nothing, and that what it read as text is written so that it reads back.
func FuzzRead(f *testing.F) {
	for i, text := range []string{
		"t\n\na;b\n1,5;\"x\"\"\"\r\n2;31.01.2024 10:00+01\n",
		"sep=,\n-1e5,Jan 5 24,1 000\n",
		"Sales report,,\n,,\na,b,c\n\"1,234.50\",1/31/24 1:05 PM,(1.5)\n,,\n",
		"a\tb\n'x\\'y'\tu\\\tv\r\r\n24/01/15\t9223372036854775808\x1a",
		"\"a\",\"1\"\n,\n\"01/02/2024\",true\n",
		"a, b\n12:00:00.123456789, 2024-01-01T00:30:00Z\n",
		"\xff\xfea\x00,\x00b\x00\n\x001\x00,\x002\x00",
		"# note\na|b\n1.234,5|NA\n0.30000000000000004|-\n",
	} {
		f.Add(text, uint64(0), uint8(i))
		f.Add(text, uint64(i+1)*0x9e3779b97f4a7c15, uint8(i))
	}
	f.Fuzz(func(t *testing.T, text string, bits uint64, chunkBytes uint8) {
		in := optionBits(bits).input(text)
		whole, err := in.read()
		if err != nil && (errs.KindOf(err) == errs.Internal || strings.Contains(err.Error(), "changed while")) {
			t.Fatal(err)
		}
		in.limits = limits{chunkBytes: 1 + int(chunkBytes), chunkCells: 16, recordBytes: defaultLimits.recordBytes}
		in.limits.noFastPath = chunkBytes%2 == 0
		pieces, errPieces := in.read()
		if (err == nil) != (errPieces == nil) || err == nil && whole.String() != pieces.String() {
			t.Fatalf("in one chunk: %s (%v)\nin many: %s (%v)", whole, err, pieces, errPieces)
		}
		if err != nil || len(whole.fields) == 0 {
			return
		}
		if int64(whole.rows()) != whole.counted {
			t.Fatalf("the passes found %d and %d rows", whole.counted, whole.rows())
		}
		checkReadsBack(t, whole)
	})
}

func checkReadsBack(t *testing.T, r result) {
	for _, f := range r.fields {
		if !utf8.ValidString(f.Name) {
			t.Fatalf("the name %q is not text", f.Name)
		}
		if strings.Contains(f.Name, "\x00") { // A zero byte in the first line passes for UTF-16.
			return
		}
	}
	var out strings.Builder
	w := newWriter(&out, r.fields)
	for _, b := range r.batches {
		if err := w.Write(b); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	// Names that look like values pass for a row, unless the quotes around them differ from those of rows below.
	canMarkHeader := slices.ContainsFunc(r.fields, func(f column.Field) bool { return !encode.MayNeedQuotes(f.Name) })
	if (r.rows() == 0 || !canMarkHeader) && strings.HasPrefix(out.String(), `"`) {
		return
	}
	back, err := file(out.String(), Options{}).read()
	if err != nil || len(back.fields) != len(r.fields) || back.rows() != r.rows() {
		t.Fatalf("%s\nis written as %q, and reads back as\n%s (%v)", r, out.String(), back, err)
	}
}

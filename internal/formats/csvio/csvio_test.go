package csvio

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// read returns the fields as "name TYPE, ...", and then a line for each row.
func read(text string, opts Options) ([]string, error) {
	ctx := context.Background()
	f, err := Survey(ctx, "f.csv", func(context.Context) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }, opts)
	if err == nil {
		err = Resolve([]*File{f})
	}
	if err != nil {
		return nil, err
	}
	var header []string
	req := source.Request{Output: len(f.fields)}
	for i, field := range f.fields {
		header, req.Columns = append(header, field.Name+" "+field.Type.String()), append(req.Columns, source.Path{i})
	}
	scan, err := f.Scan(ctx, req)
	if err != nil {
		return nil, err
	}
	defer scan.Close()
	lines := []string{strings.Join(header, ", ")}
	for {
		part, err := scan.Next()
		if part == nil {
			return lines, err
		}
		b, err := part.Next()
		if part.Close(); err != nil {
			return nil, err
		}
		for i := 0; b != nil && i < b.Len; i++ {
			var cells []string
			for _, c := range b.Cols {
				cells = append(cells, c.Format(i))
			}
			lines = append(lines, strings.Join(cells, " "))
		}
	}
}

func check(t *testing.T, text string, opts Options, want string) {
	t.Helper()
	lines, err := read(text, opts)
	if got := strings.Join(lines, " / "); err != nil || got != want {
		t.Errorf("%.200q:\n got %s (%v)\nwant %s", text, got, err, want)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "zip,town,price,day\n00501,Köln,1234.5,2024-01-31\n10001,\"a, b\",2,2024-02-01\n"
	const want = "zip VARCHAR, town VARCHAR, price DOUBLE, day DATE / '00501' 'Köln' 1234.5 2024-01-31 / '10001' 'a, b' 2 2024-02-01"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for _, text := range []string{
		clean, utf16, "\ufeff" + clean, strings.TrimSpace(clean), swap("\n", "\r\n"), swap("\n", "\r"), swap("\n", "\n\n"),
		swap("\n", "\n,,,\n"), swap("\n", ",\n"), swap("\n", "\n  \n"), "\n\n" + clean, clean + "\x1a", strings.TrimSpace(clean) + "\x1a",
		"Prices\n" + clean, "Prices,,,\n,,,\n" + clean, "Prices, by town\nExported: 2024\n\n" + clean, "# a note; really\n" + clean,
		swap(", ", ", ", ",", "\t"), swap(", ", ", ", ",", "|"), swap(", ", ", ", ",", ", "),
		swap(`"a, b"`, "a, b", ",", ";", ".", ","), "sep=;\n" + swap(`"a, b"`, "a, b", ",", ";"),
		swap(`"a, b"`, "a, b", "1234.5", "1.234,5", ",", ";"), swap("1234.5", `"1,234.5"`), swap("1234.5", "\"1\u00a0234,5\""), swap("1234.5", "1.2345E+03"),
		swap("2024-01-31", "31/01/2024", "2024-02-01", "01/02/2024"), swap("2024-01-31", "1/31/2024", "2024-02-01", "2/1/2024"),
		swap("2024-01-31", "31.01.2024", "2024-02-01", "1.2.2024"), swap("2024-01-31", "1/31/24", "2024-02-01", "2/1/24"),
		swap("2024-01-31", "31-Jan-24", "2024-02-01", `"February 1, 2024"`), swap("2024-01-31", "2024/1/31", "2024-02-01", "1 feb 2024"),
	} {
		check(t, text, Options{}, want)
	}
	check(t, swap("ö", "\xf6"), Options{Encoding: "windows-1252"}, want)
}

func TestTypes(t *testing.T) {
	for text, want := range map[string]string{
		"land,2020,2021\nFR,1,2.5\n":          "land VARCHAR, 2020 BIGINT, 2021 DOUBLE / 'FR' 1 2.5",
		"x,2020,2021\ny,1999,2005\n":          "column0 VARCHAR, column1 BIGINT, column2 BIGINT / 'x' 2020 2021 / 'y' 1999 2005",
		"item,2024-01-31\nx,1\n":              "item VARCHAR, 2024-01-31 BIGINT / 'x' 1",
		"name,,\nx,1,2\ny,3,4\n":              "name VARCHAR, column1 BIGINT, column2 BIGINT / 'x' 1 2 / 'y' 3 4",
		"Title\nx,1\ny,3\n":                   "column0 VARCHAR, column1 BIGINT / 'x' 1 / 'y' 3",
		"n\r\r\n1\r\r\n2\r\r\n":               "n BIGINT / 1 / 2",
		"#TYPE System.String\r\nn\r\n1\r\n":   "n BIGINT / 1",
		"a;b\n192.168.100.200;1.234.567\n":    "a VARCHAR, b BIGINT / '192.168.100.200' 1234567",
		"a,b\n":                               "a VARCHAR, b VARCHAR",
		"a,A,\n1,2,3\n":                       "a BIGINT, A_1 BIGINT, column2 BIGINT / 1 2 3",
		",a\nx,y\n":                           "column0 VARCHAR, a VARCHAR / 'x' 'y'",
		"1,x\n2,y\n":                          "column0 BIGINT, column1 VARCHAR / 1 'x' / 2 'y'",
		"id,2024\n1,5\n":                      "id BIGINT, 2024 BIGINT / 1 5",
		"a,b\n\"\",1\n,NA\nNA,\"\"\n":         "a VARCHAR, b BIGINT / '' 1 / NULL NULL / 'NA' NULL",
		"a,b\n5\" pipe,\"x\"\"\ny\"\n":        "a VARCHAR, b VARCHAR / '5\" pipe' 'x\"\ny'",
		"a,b\n1,\"say \\\"hi\\\" now\"\n":     "a BIGINT, b VARCHAR / 1 'say \"hi\" now'",
		"a,b,c\n(1.5),2.50-,(1)\n3,4,x\x00\n": "a DOUBLE, b DOUBLE, c VARCHAR / -1.5 -2.5 '(1)' / 3 4 'x\x00'",
		"price\n1,5\n2,25\n":                  "price DOUBLE / 1.5 / 2.25",
		"a\nTRUE\nfalse\n":                    "a BOOLEAN / true / false",
		"a\n9223372036854775808\n1\n":         "a HUGEINT / 9223372036854775808 / 1",
		"a\n9007199254740993\n2.5\n":          "a DECIMAL(38,1) / 9007199254740993.0 / 2.5",
		"a\n0.30000000000000004\n-0.0\nInf\n": "a DOUBLE / 0.30000000000000004 / -0 / +Inf",
		"a,b,c\n+15551234567,12E3,1.2.10\n":   "a VARCHAR, b VARCHAR, c VARCHAR / '+15551234567' '12E3' '1.2.10'",
		"a;b\n1.234;2,5\n":                    "a BIGINT, b DOUBLE / 1234 2.5",
		"a,b\n1.234,\"3,4\"\n2.5,\"1,2\"\n":   "a DOUBLE, b VARCHAR / 1.234 '3,4' / 2.5 '1,2'",
		"a,b\n01/02/2024,13/02/2024\n":        "a DATE, b DATE / 2024-02-01 2024-02-13",
		"a\n2023-02-29\n":                     "a VARCHAR / '2023-02-29'",
		"a\n2024-01-01\n1/31/2024 1:05 PM\n":  "a TIMESTAMP / 2024-01-01 00:00:00 / 2024-01-31 13:05:00",
		"a\n2024-01-01T00:30:00.5+01:00\n":    "a TIMESTAMP WITH TIME ZONE / 2023-12-31 23:30:00.5",
		"a\n12:00 AM\n23:59:59.123456789\n":   "a TIME_NS / 00:00:00 / 23:59:59.123456789",
	} {
		check(t, text, Options{}, want)
	}
}

func TestOptions(t *testing.T) {
	check(t, "a\n01/02/2024\n", Options{DateFormat: "%m/%d/%Y"}, "a DATE / 2024-01-02")
	check(t, "a\n01/02/2024 10:30\n", Options{DateFormat: "%d/%m/%Y"}, "a TIMESTAMP / 2024-02-01 10:30:00")
	check(t, "a;b\n1,234;x\n", Options{Decimal: ','}, "a DOUBLE, b VARCHAR / 1.234 'x'")
	check(t, "a,b\n1\n-,2\n", Options{NullPadding: true, Nulls: []string{"-"}}, "a BIGINT, b BIGINT / 1 NULL / NULL 2")
	check(t, "a,b\n1,2\n,\n", Options{KeepEmptyRows: true}, "a BIGINT, b BIGINT / 1 2 / NULL NULL")
	check(t, "a\n\n1\n\n2\n\n", Options{}, "a BIGINT / NULL / 1 / NULL / 2 / NULL")
	check(t, "x y\na b\n1 2\n", Options{Delimiter: ' ', Skip: new(1), Header: new(false), Names: []string{"p"}}, "p VARCHAR, column1 VARCHAR / 'a' 'b' / '1' '2'")
	check(t, "a;b;c\n1;0,10;20240131\n", Options{DateFormat: "%Y%m%d", Types: []column.Field{
		{Name: "A", Type: asText.typ}, {Name: "b", Type: column.DecimalOf(5, 2)},
	}}, "a VARCHAR, b DECIMAL(5,2), c DATE / '1' 0.10 2024-01-31")
}

func TestALateValueWidensTheColumn(t *testing.T) {
	lines, err := read("n,code\n"+strings.Repeat("1,7\n", 300_000)+"2.5,007\n", Options{})
	if err != nil || len(lines) != 300_002 || lines[0] != "n DOUBLE, code VARCHAR" || lines[300_001] != "2.5 '007'" {
		t.Errorf("%d lines, error %v", len(lines), err)
	}
}

func TestFaultsNameTheLineAndTheWayOut(t *testing.T) {
	many := "a,b\n" + strings.Repeat("1,2\n", 400_000)
	for text, want := range map[string][]string{
		"day\n01/01/2024\n01/02/2024\n": {"line 3", `"01/02/2024"`, "dateformat"},
		"a;b\n1,234;x\n":                {"line 2", `"1,234"`, "decimal_separator"},
		many + "K\xf6ln,1\n":            {"line 400002", "encoding"},
		"\ufeffa\n\xf6\n":               {"line 2", "encoding"},
		"a\x00,\x00b\x00\n\x00":         {"line 1", "encoding = 'utf-16le'"},
		"PK\x03\x04\x14\x00":            {"workbook"},
		"a,b\n1,2\n(1 row)\n":           {"line 3", `"(1 row)"`},
		many + "1,2,3\n":                {"line 400002", "3 fields where 2"},
		"a,b,c\n1,2\n3,4\n":             {"line 2", "null_padding"},
		"a,b\n1,2\n3,\"x\n4,5\n":        {"line 3", "never closed"},
		"a,b\n\"x\ny\",1\n\"a\"b,2\n":   {"line 4", "follows a closing quote"},
	} {
		_, err := read(text, Options{})
		for _, part := range append(want, "f.csv") {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("%.40q: got %v, want %q in it", text, err, part)
			}
		}
	}
}

func TestAnEndlessRowIsRefused(t *testing.T) {
	defer func(old int) { maxRecord = old }(maxRecord)
	maxRecord = 1 << 20
	if _, err := read("a,b\n1,\""+strings.Repeat("x\n", 2<<20), Options{}); err == nil || !strings.Contains(err.Error(), "limit of 1 MB") {
		t.Errorf("got %v", err)
	}
}

func TestWhatEncodingCSVWritesAtAnyChunkSize(t *testing.T) {
	defer func(old int) { chunkBytes = old }(chunkBytes)
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		chunkBytes = 1 + rng.IntN(60)
		var buf bytes.Buffer
		w := csv.NewWriter(&buf)
		w.Comma = rune(",;\t|"[seed%4])
		rows, want := [][]string{{"n", "text", "day"}}, "n BIGINT, text VARCHAR, day DATE"
		for range 5 + rng.IntN(30) {
			text, n, day := "x", rng.Int64()>>rng.IntN(63), time.Unix(rng.Int64N(2e10)-1e10, 0).UTC().Format(time.DateOnly)
			for range rng.IntN(12) {
				text += []string{"a", "é", `"`, ",", ";", "\n", "\r\n", " ", `\`}[rng.IntN(9)]
			}
			rows, want = append(rows, []string{fmt.Sprint(n), text, day}), want+fmt.Sprintf(" / %d '%s' %s", n, text, day)
		}
		if err := w.WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		check(t, buf.String(), Options{}, want)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("t\n\na;b\n1,5;\"x\"\"\"\r\n2;31.01.2024 10:00+01\n")
	f.Add("sep=,\n-1e5,Jan 5 24,1 000\n")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := read(text, Options{}); err != nil && (errs.KindOf(err) == errs.Internal || strings.Contains(err.Error(), "changed while")) {
			t.Fatal(err)
		}
	})
}

package csvio

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "zip,town,price,day\n00501,Köln,1234.5,2024-01-31\n10001,\"a, b\",2,2024-02-01\n"
	const want = "zip VARCHAR, town VARCHAR, price DOUBLE, day DATE" +
		" / '00501' 'Köln' 1234.5 2024-01-31 / '10001' 'a, b' 2 2024-02-01"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for _, text := range []string{
		clean, utf16, "\ufeff" + clean, strings.TrimSpace(clean), clean + "\x1a", strings.TrimSpace(clean) + "\x1a",
		swap("\n", "\r\n"), swap("\n", "\r"),
		swap("\n", "\n\n"), swap("\n", "\n,,,\n"), swap("\n", ",\n"), swap("\n", "\n  \n"), "\n\n" + clean,
		"Prices\n" + clean, "Prices,,,\n,,,\n" + clean, "Prices, by town\nExported: 2024\n\n" + clean,
		"# a note; really\n" + clean,
		swap(", ", ", ", ",", "\t"), swap(", ", ", ", ",", "|"), swap(", ", ", ", ",", ", "),
		swap(`"a, b"`, "a, b", ",", ";", ".", ","), "sep=;\n" + swap(`"a, b"`, "a, b", ",", ";"),
		swap(`"a, b"`, "a, b", "1234.5", "1.234,5", ",", ";"), swap(`"a, b"`, "a, b", "1234.5", "1 234,5", ",", ";"),
		swap("1234.5", `"1,234.5"`), swap("1234.5", `"1.234,5"`), swap("1234.5", "1.2345E+03"),
		swap("1234.5", "\"1\u00a0234,5\""),
		swap("2024-01-31", "31/01/2024", "2024-02-01", "01/02/2024"),
		swap("2024-01-31", "1/31/2024", "2024-02-01", "2/1/2024"),
		swap("2024-01-31", "31.01.2024", "2024-02-01", "1.2.2024"),
		swap("2024-01-31", "1/31/24", "2024-02-01", "2/1/24"),
		swap("2024-01-31", "31-Jan-24", "2024-02-01", `"February 1, 2024"`),
		swap("2024-01-31", "2024/1/31", "2024-02-01", "1 feb 2024"),
	} {
		check(t, text, Options{}, want)
	}
	check(t, swap("ö", "\xf6"), Options{Encoding: "windows-1252"}, want)
}

func TestTypes(t *testing.T) {
	for _, c := range [][2]string{
		{"land,2020,2021\nFR,1,2.5\n", "land VARCHAR, 2020 BIGINT, 2021 DOUBLE / 'FR' 1 2.5"},
		{"x,2020,2021\ny,1999,2005\n", "column0 VARCHAR, column1 BIGINT, column2 BIGINT / 'x' 2020 2021 / 'y' 1999 2005"},
		{"item,2024-01-31\nx,1\n", "item VARCHAR, 2024-01-31 BIGINT / 'x' 1"},
		{"name,,\nx,1,2\ny,3,4\n", "name VARCHAR, column1 BIGINT, column2 BIGINT / 'x' 1 2 / 'y' 3 4"},
		{"n\r\r\n1\r\r\n2\r\r\n", "n BIGINT / 1 / 2"},
		{"#TYPE System.String\r\nn\r\n1\r\n", "n BIGINT / 1"},
		{"a;b\n192.168.100.200;1.234.567\n", "a VARCHAR, b BIGINT / '192.168.100.200' 1234567"},
		{"a,b\n", "a VARCHAR, b VARCHAR"},
		{"a,A,\n1,2,3\n", "a BIGINT, A_1 BIGINT, column2 BIGINT / 1 2 3"},
		{",a\nx,y\n", "column0 VARCHAR, a VARCHAR / 'x' 'y'"},
		{"1,x\n2,y\n", "column0 BIGINT, column1 VARCHAR / 1 'x' / 2 'y'"},
		{"id,2024\n1,5\n", "id BIGINT, 2024 BIGINT / 1 5"},
		{"a,b\n\"\",1\n,NA\nNA,\"\"\n", "a VARCHAR, b BIGINT / '' 1 / NULL NULL / 'NA' NULL"},
		{"a,b\n5\" pipe,\"x\"\"\ny\"\n", "a VARCHAR, b VARCHAR / '5\" pipe' 'x\"\ny'"},
		{"a,b\n1,\"say \\\"hi\\\" now\"\n", "a BIGINT, b VARCHAR / 1 'say \"hi\" now'"},
		{"a,b,c\n(1.5),2.50-,(1)\n3,4,x\x00\n", "a DOUBLE, b DOUBLE, c VARCHAR / -1.5 -2.5 '(1)' / 3 4 'x\x00'"},
		{"a\nTRUE\nfalse\n", "a BOOLEAN / true / false"},
		{"a\n9223372036854775808\n1\n", "a HUGEINT / 9223372036854775808 / 1"},
		{"a\n9007199254740993\n2.5\n", "a DECIMAL(38,1) / 9007199254740993.0 / 2.5"},
		{"a\n0.30000000000000004\n-0.0\nInf\n", "a DOUBLE / 0.30000000000000004 / -0 / +Inf"},
		{"a,b,c\n+15551234567,12E3,1.2.10\n", "a VARCHAR, b VARCHAR, c VARCHAR / '+15551234567' '12E3' '1.2.10'"},
		{"a,b\n1.234,\"3,4\"\n2.5,\"1,2\"\n", "a DOUBLE, b VARCHAR / 1.234 '3,4' / 2.5 '1,2'"},
		{"a,b\n01/02/2024,13/02/2024\n", "a DATE, b DATE / 2024-02-01 2024-02-13"},
		{"a\n2023-02-29\n", "a VARCHAR / '2023-02-29'"},
		{"a\n2024-01-01\n1/31/2024 1:05 PM\n", "a TIMESTAMP / 2024-01-01 00:00:00 / 2024-01-31 13:05:00"},
		{"a\n2024-01-01T00:30:00.5+01:00\n", "a TIMESTAMP WITH TIME ZONE / 2023-12-31 23:30:00.5"},
		{"a\n12:00 AM\n23:59:59.123456789\n", "a TIME_NS / 00:00:00 / 23:59:59.123456789"},
	} {
		check(t, c[0], Options{}, c[1])
	}
}

func TestOptions(t *testing.T) {
	check(t, "a\n01/02/2024\n", Options{DateFormat: "%m/%d/%Y"}, "a DATE / 2024-01-02")
	check(t, "a\n01/02/2024 10:30\n", Options{DateFormat: "%d/%m/%Y"}, "a TIMESTAMP / 2024-02-01 10:30:00")
	check(t, "a;b\n1,234;x\n", Options{Decimal: ','}, "a DOUBLE, b VARCHAR / 1.234 'x'")
	padded := Options{NullPadding: true, Nulls: []string{"-"}}
	check(t, "a,b\n1\n-,2\n", padded, "a BIGINT, b BIGINT / 1 NULL / NULL 2")
	check(t, "a,b\n,x\ny\n", padded, "a VARCHAR, b VARCHAR / '' 'x' / 'y' NULL")
	check(t, "a,b\nNA,1\n\"\",2\n", typed("a", column.Int32), "a INTEGER, b BIGINT / NULL 1 / NULL 2")
	check(t, "a,b\n1,2\n,\n", Options{KeepEmptyRows: true}, "a BIGINT, b BIGINT / 1 2 / NULL NULL")
	check(t, "a\n\n1\n\n2\n\n", Options{}, "a BIGINT / NULL / 1 / NULL / 2 / NULL")
	spaces := Options{Delimiter: new(byte(' ')), Skip: new(1), Header: new(false), Names: []string{"p"}}
	check(t, "x y\na b\n1 2\n", spaces, "p VARCHAR, column1 VARCHAR / 'a' 'b' / '1' '2'")
	check(t, "a;b;c\n1;0,10;20240131\n", Options{DateFormat: "%Y%m%d", Types: []column.Field{
		{Name: "A", Type: textType}, {Name: "b", Type: column.DecimalOf(5, 2)},
	}}, "a VARCHAR, b DECIMAL(5,2), c DATE / '1' 0.10 2024-01-31")
}

func TestALateValueWidensTheColumn(t *testing.T) {
	const rows = 30_000
	check(t, "n,code\n"+strings.Repeat("1,7\n", rows)+"2.5,007\n", Options{},
		"n DOUBLE, code VARCHAR"+strings.Repeat(" / 1 '7'", rows)+" / 2.5 '007'")
}

func TestFaultsNameTheLineAndTheWayOut(t *testing.T) {
	many := "a,b\n" + strings.Repeat("1,2\n", 40_000)
	for text, want := range map[string][]string{
		"day\n01/01/2024\n01/02/2024\n": {"line 3", `"01/02/2024"`, "dateformat"},
		"a;b\n1,234;x\n":                {"line 2", `"1,234"`, "decimal_separator"},
		many + "K\xf6ln,1\n":            {"line 40002", "encoding"},
		"\ufeffa\n\xf6\n":               {"line 2", "encoding"},
		"a\x00,\x00b\x00\n\x00":         {"line 1", "encoding = 'utf-16le'"},
		"PK\x03\x04\x14\x00":            {"workbook"},
		"a,b\n1,2\n(1 row)\n":           {"line 3", `"(1 row)"`},
		many + "1,2,3\n":                {"line 40002", "3 fields where 2"},
		"a,b,c\n1,2\n3,4\n":             {"line 2", "null_padding"},
		"a,\"b\n1,2\n":                  {"line 1", "never closed"},
		"a,b\n1,2\n3,\"x\n4,5\n":        {"line 3", "never closed"},
		"a,b\n\"x\ny\",1\n\"a\"b,2\n":   {"line 4", "follows a closing quote"},
	} {
		file(text, Options{}).fails(t, append(want, "f.csv")...)
	}
}

func TestLimits(t *testing.T) {
	small := limits{chunkBytes: 1 << 10, chunkCells: 100, recordBytes: 1 << 20}
	for _, start := range []string{"a,b\n1,\"", "\""} {
		input{texts: []string{start + strings.Repeat("x\n", 1<<20)}, limits: small}.fails(t, "limit of 1 MB")
	}
	file("a,b\n"+strings.Repeat(",", maxFields), Options{}).fails(t, "line 2", "250,000 fields")
	file(strings.Repeat("a;", maxFields), Options{}).fails(t, "line 1", "250,000 fields")

	wide := strings.Repeat("c,", 49) + "c\n" + strings.Repeat("1\n", 500)
	r, err := input{texts: []string{wide}, opts: Options{NullPadding: true}, limits: small}.read()
	if err != nil || r.rows() != 500 {
		t.Fatalf("%d rows, error %v", r.rows(), err)
	}
	for _, b := range r.batches {
		if b.Len*len(b.Cols) > 2*small.chunkCells {
			t.Fatalf("a chunk has %d rows of %d columns", b.Len, len(b.Cols))
		}
	}
}

func TestWhatEncodingCSVWritesAtAnyChunkSize(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		limits := defaultLimits
		limits.chunkBytes = 1 + rng.IntN(60)
		var buf bytes.Buffer
		w := csv.NewWriter(&buf)
		w.Comma = rune(",;\t|"[seed%4])
		rows := [][]string{{"n", "text", "day"}}
		want := "n BIGINT, text VARCHAR, day DATE"
		for range 5 + rng.IntN(30) {
			text := "x"
			n := rng.Int64() >> rng.IntN(63)
			day := time.Unix(rng.Int64N(2e10)-1e10, 0).UTC().Format(time.DateOnly)
			for range rng.IntN(12) {
				text += []string{"a", "é", `"`, ",", ";", "\n", "\r\n", " ", `\`}[rng.IntN(9)]
			}
			rows = append(rows, []string{fmt.Sprint(n), text, day})
			want += fmt.Sprintf(" / %d '%s' %s", n, text, day)
		}
		if err := w.WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		input{texts: []string{buf.String()}, limits: limits}.gives(t, want)
	}
}

package csvio

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

func typed(name string, kind column.Kind) Options {
	return Options{Types: []column.Field{{Name: name, Type: column.Of(kind)}}}
}

func TestNumbers(t *testing.T) {
	for _, c := range [][2]string{
		{"kg,sizes\n1.250,\"38,40\"\n2.500,\"40,42\"\n", "kg DOUBLE, sizes VARCHAR / 1.25 '38,40' / 2.5 '40,42'"},
		{"kg,p\n1.250,\"1.250,38\"\n", "kg DOUBLE, p DOUBLE / 1.25 1250.38"},
		{"kg,ip\n1.250,10.200.100\n", "kg DOUBLE, ip VARCHAR / 1.25 '10.200.100'"},
		{"kg\tip\n1.250\t10.200.100\n", "kg DOUBLE, ip VARCHAR / 1.25 '10.200.100'"},
		{"id,x\n1,\"101,102,103\"\n2,\"104,205\"\n", "id BIGINT, x VARCHAR / 1 '101,102,103' / 2 '104,205'"},
		{"id;x\n1;101,102,103\n", "id BIGINT, x VARCHAR / 1 '101,102,103'"},
		{"id;x\n1;555.123.456\n", "id BIGINT, x VARCHAR / 1 '555.123.456'"},
		{"id,x\n1,555 123 456\n", "id BIGINT, x VARCHAR / 1 '555 123 456'"},
		{"ports,v\n\"22,443,993\",2.5\n", "ports VARCHAR, v DOUBLE / '22,443,993' 2.5"},
		{"x,v\n\"1,050\",2.5\n", "x VARCHAR, v DOUBLE / '1,050' 2.5"},
		{"x,p\n\"101,102\",\"1,234.50\"\n", "x VARCHAR, p DOUBLE / '101,102' 1234.5"},
		{"x\n\"104,205\"\n2.5\n", "x VARCHAR / '104,205' / '2.5'"},
		{"x,y\n1e-400,0e-400\n", "x VARCHAR, y DOUBLE / '1e-400' 0"},
		{"x\n\"1,234\"\n", "x VARCHAR / '1,234'"},
		{"id,x\n1,\"2,3\"\n", "id BIGINT, x VARCHAR / 1 '2,3'"},
		{"x\n\"2,3\"\n4\n", "x VARCHAR / '2,3' / '4'"},

		{"n,p\n\"1,200\",\"1,234.50\"\n", "n BIGINT, p DOUBLE / 1200 1234.5"},
		{"n,m\n\"1,234,567\",1\n\"15,000\",2\n", "n BIGINT, m BIGINT / 1234567 1 / 15000 2"},
		{"x\n\"1,234\"\n2.5\n", "x DOUBLE / 1234 / 2.5"},
		{"a;b\n1,250;2,5\n", "a DOUBLE, b DOUBLE / 1.25 2.5"},
		{"a;b\n1.250;2.5\n", "a DOUBLE, b DOUBLE / 1.25 2.5"},
		{"a;b\n1.250;1.234,5\n", "a BIGINT, b DOUBLE / 1250 1234.5"},
		{"a;b\n1 250;1'250\n", "a BIGINT, b BIGINT / 1250 1250"},
		{"a\tb\nx\t12,05\ny\t3,5\n", "a VARCHAR, b DOUBLE / 'x' 12.05 / 'y' 3.5"},
		{"price\n1,50\n2,00\n", "price DOUBLE / 1.5 / 2"},
		{"1,5;2,5\n3,5;4,5\n", "column0 DOUBLE, column1 DOUBLE / 1.5 2.5 / 3.5 4.5"},
	} {
		check(t, c[0], Options{}, c[1])
	}
	for _, c := range [][2]string{
		{"kg;sizes\n1.250;38,40\n", `"1.250"`},
		{"n;v\n1,250;2.5\n", `"1,250"`},
		{"kg\tprice\n1.250\t12,05\n", `"1.250"`},
		{"id\tsizes\n1\t38,40\n", `"38,40"`},
		{"id|sizes\n1|2,3\n", `"2,3"`},
		{"sizes\n38,40\n40,42\n", `"38,40"`},
	} {
		file(c[0], Options{}).fails(t, "line 2", c[1], "decimal_separator")
	}

	const list = "id,x\n1,\"2,3\"\n"
	if notices := check(t, list, Options{}, "id BIGINT, x VARCHAR / 1 '2,3'"); !strings.Contains(notices, `"2,3"`) {
		t.Errorf("the notices are %q", notices)
	}
	check(t, list, Options{Decimal: ','}, "id BIGINT, x DOUBLE / 1 2.3")
	check(t, list, typed("x", column.Float64), "id BIGINT, x DOUBLE / 1 2.3")
	check(t, "x\n\"101,102\"\n", Options{Decimal: '.'}, "x BIGINT / 101102")
	check(t, "id\tx\n1\t2,3\n", typed("x", column.String), "id BIGINT, x VARCHAR / 1 '2,3'")
	file("x\n\"1,234\"\n", typed("x", column.Float64)).fails(t, `"1,234"`, "decimal_separator")
}

func TestDates(t *testing.T) {
	for _, text := range []string{"24/01/15\n24/01/16\n", "24-01-15\n", "24.01.15\n", "24/1/15\n", "24/01/15 10:30\n"} {
		file("d\n"+text, Options{}).fails(t, "line 2", "the day or the year first", "dateformat")
	}
	file("d\n24/01/15\n", typed("d", column.Date)).fails(t, "dateformat")
	file("\"d\",\"n\"\n\"01/02/2024\",\"1\"\n", Options{}).fails(t, "dateformat = '%d/%m/%Y'")
	file("a,b\n01/02/2024,13.02.2024\n", Options{}).fails(t, `"01/02/2024"`)
	file("a,b\n01/02/2024,13/02/2024\n", typed("b", column.String)).fails(t, `"01/02/2024"`)

	check(t, "d\n24/01/15\n", Options{DateFormat: "%y/%m/%d"}, "d DATE / 2024-01-15")
	check(t, "d\n24/01/15 10:30\n", Options{DateFormat: "%y/%m/%d"}, "d TIMESTAMP / 2024-01-15 10:30:00")
	check(t, "d\n1/2/24\n", Options{DateFormat: "%d/%m/%Y"}, "d DATE / 2024-02-01")
	check(t, "d\n01/02/2024\n1/31/2024\n", Options{DateFormat: "%d/%m/%Y"}, "d VARCHAR / '01/02/2024' / '1/31/2024'")
	check(t, "n\n202411\n", Options{DateFormat: "%Y%m%d"}, "n BIGINT / 202411")
	check(t, "t\n2024_01_31 10:00:00.123456789+0100\n", Options{TimestampFormat: "%Y_%m_%d %H:%M:%S.%f%z"},
		"t "+column.TimestampOf(arrow.Nanosecond, "UTC").String()+" / 2024-01-31 09:00:00.123456789")
	check(t, "d\n99/01/15\n01/02/03\n", Options{}, "d DATE / 1999-01-15 / 2001-02-03")
	check(t, "d\n15/01/99\n01/02/03\n", Options{}, "d DATE / 1999-01-15 / 2003-02-01")
	check(t, "d;n\n31.01.24;1\n", Options{}, "d DATE, n BIGINT / 2024-01-31 1")
	check(t, "d,n\n\"01/02/2024\",1\n", Options{}, "d VARCHAR, n BIGINT / '01/02/2024' 1")
}

func TestEachFileIsReadOnItsOwn(t *testing.T) {
	files := func(texts ...string) input { return input{texts: texts} }
	files("id;x\n1;1,5\n", "id,x\n2,1.250\n").gives(t, "id BIGINT, x DOUBLE / 1 1.5 / 2 1.25")
	files("id,x\n1,1.5\n", "id;x\n2;2,25\n", "id,x\n3,\n").gives(t, "id BIGINT, x DOUBLE / 1 1.5 / 2 2.25 / 3 NULL")
	files("id;x\n1;1,5\n", "id,x\n2,\"2,3\"\n").gives(t, "id BIGINT, x VARCHAR / 1 '1,5' / 2 '2,3'")
	files("d\n31/01/2024\n", "d\n1/30/2024 10:00\n").
		gives(t, "d TIMESTAMP / 2024-01-31 00:00:00 / 2024-01-30 10:00:00")
	files("d\nsoon\n", "d\n01/02/2024\n").gives(t, "d VARCHAR / 'soon' / '01/02/2024'")
	files("x\n1\n", "x\ntrue\n").gives(t, "x VARCHAR / '1' / 'true'")
	files("d\n31/01/2024\n", "d\n01/02/2024\n").fails(t, `"01/02/2024"`, "dateformat")
	files("id;x\n1;1.234,5\n", "id;x\n2;1.250\n").fails(t, `"1.250"`, "decimal_separator")
}

func TestTitlesArePassedOverAndReported(t *testing.T) {
	const numbers, numbersRead = "name,n\nAda,1\nCy,2\n", "name VARCHAR, n BIGINT / 'Ada' 1 / 'Cy' 2"
	const words, wordsRead = "name,city\nAda,Oslo\n", "name VARCHAR, city VARCHAR / 'Ada' 'Oslo'"
	semicolons := strings.NewReplacer(",", ";").Replace
	for _, c := range [][3]string{
		{"Report\n", numbers, numbersRead},
		{"Report,\n", numbers, numbersRead},
		{"\"Report\",\"\"\n\"\",\"\"\n", "\"name\",\"n\"\n\"Ada\",1\n\"Cy\",2\n", numbersRead},
		{"Sales report\nAs of 2024\n", semicolons(numbers), numbersRead},
		{"Report\n\n", semicolons(numbers), numbersRead},
		{"Report\n2024-01-31\n\n", numbers, numbersRead},
		{"Report\n", "name;n\nAda;1,5\n", "name VARCHAR, n DOUBLE / 'Ada' 1.5"},
		{"Report\n", "land,2020,2021\nFR,1,2\n", "land VARCHAR, 2020 BIGINT, 2021 BIGINT / 'FR' 1 2"},
		{"Account,123\nOwner,Ada\n\n", "a,b,c\n1,2,3\n", "a BIGINT, b BIGINT, c BIGINT / 1 2 3"},
		{"Size,,Weight,\n", "a,b,c,d\n1,2,3,4\n", "a BIGINT, b BIGINT, c BIGINT, d BIGINT / 1 2 3 4"},
		{"# x and y\n", "1,2\n3,4\n", "column0 BIGINT, column1 BIGINT / 1 2 / 3 4"},
		{"Staff\n\n", words, wordsRead},
		{"Staff,\n,\n", words, wordsRead},
		{"Our staff\n\n", "a;b;c\nx;y;z\n", "a VARCHAR, b VARCHAR, c VARCHAR / 'x' 'y' 'z'"},
		{"# Exported: today\n", words, wordsRead},
		{"# Exported: today\n", semicolons(words), wordsRead},
		{"Our staff\n", "a,b,c\nx,y,z\n", "a VARCHAR, b VARCHAR, c VARCHAR / 'x' 'y' 'z'"},
	} {
		notices := check(t, c[0]+c[1], Options{}, c[2])
		if !strings.Contains(notices, "line 1") || !strings.Contains(notices, excerpt(firstLine([]byte(c[0])))) {
			t.Errorf("%q: the notices are %q", c[0], notices)
		}
	}
}

func TestRowsAreNotTakenForATitle(t *testing.T) {
	for _, text := range []string{
		"name\nSmith, John\nDoe, Jane\nRoe, Rick\n",
		"tags\n" + strings.Repeat("red\n", 10) + strings.Repeat("red|blue\n", 990),
		"tags\nred;blue\ngreen;black\n",
		"code\nA|1\nB|2\n",
		"note\nhello\nhi, there\nbye\n",
	} {
		name, values, _ := strings.Cut(strings.TrimSpace(text), "\n")
		want := name + " VARCHAR / '" + strings.ReplaceAll(values, "\n", "' / '") + "'"
		for _, name := range []string{"f.csv", "f.tsv"} {
			if notices := (input{texts: []string{text}, name: name}).gives(t, want); notices != "" {
				t.Errorf("%.40q: the notices are %q", text, notices)
			}
		}
	}
	for _, text := range []string{
		"name,city\nAda,Oslo\nCy,Pune,IN\nCy,Pune,IN\n",
		"name,city\nAda,Oslo\nCy,Pune,IN\nDi,Rome,IT\nEd,Bonn,DE\n",
		"# name,city\nAda,Oslo\nCy,Pune,IN\nDi,Rome,IT\n",
		"name;city\nAda;Oslo\nCy;Pune;IN\nDi;Rome;IT\n",
		"name, city\nAda, Oslo\nCy, Pune, IN\nDi, Rome, IT\n",
		"name,age\nAda,36\nCy,old,x\nDi,40,y\nEd,41,z\n",
		"name,city\nAda,Oslo\nname,city,n\nCy,Pune,3\nDi,Rome,4\n",
	} {
		file(text, Options{}).fails(t, "line 3", "3 fields where 2")
		file(text, Options{Header: new(true)}).fails(t, "line 3", "3 fields where 2")
	}
	file("name,city\nAda,Oslo\n\nname,city,n\nCy,Pune,3\nDi,Rome,4\n", Options{}).fails(t, "line 4")
	for _, text := range []string{
		"name\nSmith,John\nDoe,Jane\n",
		"full name\nSmith, John\nDoe, Jane\n",
		"name\n\nSmith, John\nDoe, Jane\n",
		"size\nS|M\n38|40\n42|44\n",
		"full name\n\nred|blue\ngreen|black\n",
		"fruit\napple\npear\n\nred,blue\ngreen,black\n",
		"name, city\nCy,Pune,IN\nDi,Rome,IT\n",
		"home address\nMain St, Oslo\nHigh St, 12\nLow St, 13\n",
		"Title\nx,1\ny,3\n",
		"name,,\nAda,Oslo,x\nCy,Pune,y\n",
	} {
		file(text, Options{}).fails(t, "line 1", "may be a title", "skip = ")
	}
	check(t, "name\nSmith,John\n", Options{Delimiter: new(byte(0))}, "name VARCHAR / 'Smith,John'")
	check(t, "name,\nAda,Oslo\n", Options{Skip: new(0)}, "name VARCHAR, column1 VARCHAR / 'Ada' 'Oslo'")
}

func TestDelimiters(t *testing.T) {
	check(t, "a;price, EUR\nx;1,5\n", Options{}, "a VARCHAR, price, EUR DOUBLE / 'x' 1.5")
	check(t, "Name, first;town\nA, B;Oslo\n", Options{}, "Name, first VARCHAR, town VARCHAR / 'A, B' 'Oslo'")
	check(t, "c,\"a|b\"\nz,\"x|y\"\n", Options{}, "c VARCHAR, a|b VARCHAR / 'z' 'x|y'")
	check(t, "a, b\nx,  y\nz,w\n", Options{}, "a VARCHAR, b VARCHAR / 'x' '  y' / 'z' 'w'")
	check(t, "a\nx\x00y\n", Options{Header: new(false)}, "column0 VARCHAR / 'a' / 'x\x00y'")
	file("a|b,c\nx|y,z\n", Options{}).fails(t, "line 1", "delim")
	file("a\n", Options{Delimiter: new(byte('"'))}).fails(t, "must differ")
}

func TestRowsOfBlanksAreKept(t *testing.T) {
	check(t, "a,b\n\" \",\" \"\n\"\",\"\"\n\u3000,\u3000\n , \n\"\",\n", Options{},
		"a VARCHAR, b VARCHAR / ' ' ' ' / '' '' / '\u3000' '\u3000' / ' ' ' ' / '' NULL")
	notices := check(t, "a,b\n1,2\n\n,\n,\n", Options{}, "a BIGINT, b BIGINT / 1 2")
	if !strings.Contains(notices, "line 4") || !strings.Contains(notices, "2 in all") {
		t.Errorf("the notices are %q", notices)
	}
}

func TestEscapes(t *testing.T) {
	backslash := Options{Escape: new(byte('\\'))}
	for _, c := range [][2]string{
		{`"u\, v"`, "u, v"}, {`"u\; \"v\" \\"`, `u; "v" \`}, {"\"u\\\nv\"", "u\nv"}, {`"a\nb"`, `a\nb`},
		{`u\, v`, "u, v"}, {`\\host\dir`, `\\host\dir`},
	} {
		check(t, "a,b\n"+c[0]+",1\n", backslash, "a VARCHAR, b BIGINT / '"+c[1]+"' 1")
	}
	backslash.Quote = new(byte(0))
	check(t, "a,b\nu\\\nv\\\\,1\n", backslash, "a VARCHAR, b BIGINT / 'u\nv\\' 1")
	check(t, "a,b\n\"u\\, \\\"v\\\"\",1\n", Options{}, `a VARCHAR, b BIGINT / 'u\, "v"' 1`)
}

func TestOtherFormatsAreRefused(t *testing.T) {
	for _, text := range []string{
		"{\"a\":1,\"b\":2}\n{\"a\":3,\"b\":4}\n", "{\"a\": 1}\n", "[{\"a\":1},\n{\"a\":2}]", "\n{\n  \"a\": 1\n}\n",
		"[1,2]\n[3,4]\n", "[\n1,\n2\n]\n", "\ufeff{}\n{}\n",
	} {
		file(text, Options{}).fails(t, "is JSON", "delim")
	}
	file("<!DOCTYPE html>\n<p>Not found, sorry</p>\n", Options{}).fails(t, "HTML")
	check(t, "[id],[name]\n1,x\n", Options{}, "[id] BIGINT, [name] VARCHAR / 1 'x'")
	lines := Options{Delimiter: new(byte(0)), Quote: new(byte(0)), Header: new(false)}
	check(t, "{\"a\":1,\"b\":2}\n", lines, `column0 VARCHAR / '{"a":1,"b":2}'`)
}

package validation

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func TestFilesThatOthersWrote(t *testing.T) {
	dir := t.TempDir()
	testenv.Python(t, "testdata/many_files.py", dir)
	t.Chdir(dir)
	s := connect(t, nil)
	const mixed = "{'id': 1, 'price': 12.34, 's': {'a': 1, 'b': NULL}, 'note': NULL} " +
		"{'id': 5000000000, 'price': 1234.56, 's': {'a': 2, 'b': x}, 'note': n}"
	for _, c := range []struct{ sql, want string }{
		{"FROM 'mixed/*.parquet'", mixed},
		{"FROM 'mixed/'", mixed},
		{"FROM read_parquet('mixed')", mixed},
		{"FROM 'mixed/**/*.parquet'", mixed},
		{"SELECT a_1, b FROM 'twins.parquet' WHERE a_1 > 3", "{'a_1': 4, 'b': y}"},
		{
			"SELECT id, price AS price, s.a, typeof(id) i, typeof(price) p " +
				"FROM read_parquet(['mixed/b.parquet', 'mixed/a.parquet']) WHERE s.b IS NULL",
			"{'id': 1, 'price': 12.34, 'a': 1, 'i': BIGINT, 'p': 'DECIMAL(6,2)'}",
		},
		{
			"SELECT filename FROM read_parquet('mixed/*.parquet', filename = true) WHERE id > 1 AND note = 'n'",
			"{'filename': mixed/b.parquet}",
		},
		{
			"SELECT v, year, zip, typeof(year) y FROM read_parquet('hive') WHERE year = 2021 OR zip IS NULL ORDER BY v",
			"{'v': 2, 'year': 2021, 'zip': a/b, 'y': BIGINT} {'v': 3, 'year': 2020, 'zip': NULL, 'y': BIGINT}",
		},
		{"FROM read_parquet('hive/*/*/*.parquet') WHERE zip = '007'", "{'v': 1, 'year': 2020, 'zip': 007}"},
		{
			"SELECT count(*) n FROM read_parquet('hive', hive_partitioning = false) t WHERE t::VARCHAR NOT LIKE '%year%'",
			"{'n': 3}",
		},
		{"FROM 'csv/*.csv*'", "{'zip': 10001, 'n': 1.0} {'zip': 00501, 'n': 2.5}"},
		{
			"FROM read_csv('csv/a.csv', types = {'n': 'DECIMAL(4,1)'}, sep = ',', header = true)",
			"{'zip': 10001, 'n': 1.0}",
		},
	} {
		if got := s.text(c.sql); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.sql, got, c.want)
		}
	}

	arrowFiles := []string{
		"file.arrow", "stream.arrows", "lz4.feather", "polars.arrow", "polars_zstd.arrow", "file.arrow.gz",
	}
	for _, name := range arrowFiles {
		const want = "{'n': 1, 'c': x, 's': a string longer than twelve} {'n': NULL, 'c': y, 's': NULL}"
		if got := s.text("FROM '" + name + "'"); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}

	// Each of these fails, with a message that has all the parts.
	for sql, parts := range map[string][]string{
		"FROM read_parquet(['mixed/a.parquet', 'mixed/b.parquet', 'clash.parquet'])": {
			`"id"`, "mixed/a.parquet", "clash.parquet", "VARCHAR",
		},
		"FROM 'none/*.parquet'":                            {"none/*.parquet"},
		"FROM read_parquet('csv/a.csv')":                   {"csv/a.csv", "Parquet"},
		"FROM read_arrow('csv/a.csv')":                     {"csv/a.csv", "Arrow"},
		"FROM read_csv('empty.csv')":                       {"empty.csv", "empty"},
		"FROM read_csv('csv/a.csv', ignore_errors = true)": {"ignore_errors"},
		"FROM read_csv('csv/a.csv', delim = '--')":         {"delim", "one ASCII character"},
	} {
		_, _, err := s.fetch(sql)
		for _, part := range parts {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("%s: got %v, want %q in it", sql, err, part)
			}
		}
	}
}

// With its pages destroyed, a file can be queried only if they are never read.
func TestWhatIsRuledOutIsNotRead(t *testing.T) {
	t.Chdir(t.TempDir())
	s := connect(t, nil)
	const export = "COPY (SELECT i, i // 500 AS k FROM range(1000) t(i)) TO 'data' (PARTITION_BY (k))"
	if _, _, err := s.fetch(export); err != nil {
		t.Fatal(err)
	}
	path := "data/k=1/" + testenv.Must(os.ReadDir("data/k=1"))[0].Name()
	data := testenv.Must(os.ReadFile(path))
	clear(data[4:200])
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	for where, want := range map[string]string{
		"count(*) x FROM read_parquet('data')":               "{'x': 1000}",
		"count(*) x FROM read_parquet('data') WHERE k = 1":   "{'x': 500}",
		"max(i) x FROM read_parquet('data') WHERE k = 0":     "{'x': 499}",
		"max(i) x FROM read_parquet('data') WHERE k + 1 = 1": "{'x': 499}",
		"max(i) x FROM read_parquet('data') WHERE i < 7":     "{'x': 6}",
		"max(i) x FROM read_parquet('data')":                 path,
	} {
		if got := s.text("SELECT " + where); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", where, got, want)
		}
	}
}

func TestCSVAgainstDuckDB(t *testing.T) {
	path := testenv.Corpus(t, "flights/airports.csv")
	out := t.TempDir() + "/duck.parquet"
	testenv.Python(t, "-c", fmt.Sprintf("import duckdb; duckdb.sql(%q)", "COPY (FROM '"+path+"') TO '"+out+"'"))
	s := connect(t, nil)
	schema, got, err := s.fetch("FROM '" + path + "'")
	theirs, want, _ := s.fetch("FROM '" + out + "'")
	if err != nil || typeNames(schema) != typeNames(theirs) {
		t.Fatalf("got %v (%v), want %v", schema, err, theirs)
	}
	arrowtest.SameRows(t, "airports", arrowtest.Rows(got...), arrowtest.Rows(want...))
}

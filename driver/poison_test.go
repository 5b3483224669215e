package driver_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// These tests run each statement several times, and compare every byte of what comes out: null slots, the tails of
// bitmaps and spare capacity too. Uninitialised memory holds what the heap held before, and under the invariants tag
// a poison that changes from one allocation to the next. So if any reached the output, the runs would differ.
const poisonRuns = 3

// poisonRows has nulls at every depth, and a number of rows that ends inside a byte.
const poisonRows = `SELECT range AS id, range % 37 AS k,
	nullif(range % 7, 3)::TINYINT AS tiny, nullif(range % 1001, 5) AS big, nullif(range % 9, 1) / 7 AS float,
	nullif(range % 3, 1) = 0 AS flag, (nullif(range % 11, 2) / 4)::DECIMAL(9,2) AS money,
	(nullif(range % 13, 2) * 1e20)::DECIMAL(30,2) AS wide, nullif(range % 5, 2)::HUGEINT AS huge,
	DATE '2020-01-01' + nullif(range % 50, 7)::INT AS day,
	(TIME '01:00' + to_seconds(nullif(range % 60, 9)))::TIME_MS AS clock,
	TIMESTAMP '2020-01-01' + to_seconds(nullif(range % 600, 8)) AS moment, to_days(nullif(range % 4, 1)::INT) AS span,
	CASE WHEN range % 6 > 0 THEN repeat('x', range % 31) || range END AS text,
	'w' || nullif(range % 8, 4) AS word, ('c' || nullif(range % 5, 3))::CATEGORICAL AS category,
	CASE WHEN range % 4 > 0 THEN [nullif(range % 3, 0), range] END AS list,
	CASE WHEN range % 5 > 0 THEN {a: nullif(range % 3, 1), s: 'some longer text ' || nullif(range % 4, 0)} END AS pair
	FROM range(2501)`

// poisonQueries returns queries of every kind of source and operator, over rows that it stores first.
func poisonQueries(c *client, dir string) []string {
	c.exec("CREATE TABLE t AS " + poisonRows)
	c.exec(fmt.Sprintf("COPY t TO '%s/t.parquet'", dir))
	var csv strings.Builder
	csv.WriteString("n,f,b,d,s\n")
	for i := range 1001 {
		fmt.Fprintf(&csv, "%d,%d.5,true,2020-01-02,a text past twelve bytes %d\n,,,,\n", i, i, i)
	}
	ok(os.WriteFile(filepath.Join(dir, "t.csv"), []byte(csv.String()), 0o600))

	queries := []string{poisonRows, fmt.Sprintf("FROM '%s/t.csv'", dir)}
	for _, query := range []string{
		"FROM $t",
		"FROM $t LIMIT 1003 OFFSET 5",
		"FROM $t WHERE id % 3 = 1",
		"FROM $t ORDER BY big, id",
		"SELECT b.* FROM $t a LEFT JOIN $t b ON a.id = b.id * 2 ORDER BY a.id",
		"SELECT big, sum(money), avg(tiny), min(text), bool_or(flag), max(wide) FROM $t GROUP BY big ORDER BY big",
		"SELECT lag(money) OVER w, lead(text) OVER w, sum(tiny) OVER w FROM $t WINDOW w AS (PARTITION BY k ORDER BY id)",
		`SELECT big // (tiny + 1), money * tiny, wide + 1, -float, NOT flag, tiny > 2, text < word, text LIKE '%x1%',
			upper(text), text[3:20], length(text), try_cast(word AS INT), money::VARCHAR, year(day), day + 1,
			coalesce(tiny, big), CASE WHEN flag THEN wide END, list[1], pair.s, [tiny, NULL], NULL::INT FROM $t`,
		"SELECT unnest(list), text FROM $t",
	} {
		queries = append(queries, strings.ReplaceAll(query, "$t", "t"))
		queries = append(queries, strings.ReplaceAll(query, "$t", fmt.Sprintf("'%s/t.parquet'", dir)))
	}
	return queries
}

// appendBuffers copies all the memory that an array's buffers give access to.
func appendBuffers(all map[string][]byte, path string, d arrow.ArrayData) {
	for i := range d.Buffers() {
		b := arrowbuf.Bytes(d, i)
		all[fmt.Sprintf("%s, buffer %d", path, i)] = bytes.Clone(b[:cap(b)])
	}
	for i, child := range d.Children() {
		appendBuffers(all, fmt.Sprintf("%s, child %d", path, i), child)
	}
	if values := arrowbuf.Dictionary(d); values != nil {
		appendBuffers(all, path+", dictionary", values)
	}
}

func requireRepeatable(t *testing.T, what string, run func() map[string][]byte) {
	t.Helper()
	first := run()
	require.NotEmpty(t, first, what)
	for range poisonRuns - 1 {
		again := run()
		require.Len(t, again, len(first), what)
		for name, want := range first {
			if !bytes.Equal(again[name], want) {
				t.Errorf("%s: %s differs between two runs", what, name)
				return
			}
		}
	}
}

func TestNoUninitialisedByteReachesAClient(t *testing.T) {
	c := open(t, options{"ursus.threads": "1"})
	queries := poisonQueries(c, t.TempDir())
	for _, mode := range []string{"utf8", "large_utf8", "view"} {
		ok(c.options().SetOption("ursus.result.strings", mode))
		for _, query := range queries {
			requireRepeatable(t, mode+", "+query, func() map[string][]byte {
				buffers := map[string][]byte{}
				for i, rec := range c.fetch(query) {
					for k, col := range rec.Columns() {
						appendBuffers(buffers, fmt.Sprintf("record %d, %s", i, rec.ColumnName(k)), col.Data())
					}
				}
				return buffers
			})
		}
	}
}

func TestNoUninitialisedByteReachesAFile(t *testing.T) {
	c := open(t, options{"ursus.threads": "1"})
	var statements []string
	for _, query := range poisonQueries(c, t.TempDir()) {
		statements = append(statements, "COPY ("+query+") TO '$dir/out.parquet' (COMPRESSION none)")
	}
	for _, option := range []string{
		"COMPRESSION snappy", "COMPRESSION zstd", "COMPRESSION gzip", "BLOOM_FILTERS (big, text)", "PARTITION_BY (tiny)",
	} {
		statements = append(statements, "COPY t TO '$dir/out' ("+option+")")
	}
	for _, statement := range statements {
		requireRepeatable(t, statement, func() map[string][]byte {
			dir := t.TempDir()
			c.exec(strings.ReplaceAll(statement, "$dir", dir))
			return parquetFiles(dir)
		})
	}
}

// parquetFiles returns the files beneath a directory by their place and their order, since names may be random.
func parquetFiles(dir string) map[string][]byte {
	files := map[string][]byte{}
	ok(fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if data := testenv.Must(os.ReadFile(filepath.Join(dir, path))); bytes.HasPrefix(data, []byte("PAR1")) {
			files[fmt.Sprintf("file %d, in %s", len(files), filepath.Dir(path))] = data
		}
		return nil
	}))
	return files
}

package sql

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-adbc/go/adbc"

	"github.com/ursusbridge/ursusbridge/internal/engine"
	"github.com/ursusbridge/ursusbridge/internal/engine/shortcut"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// disable turns off the named shortcuts, and turns on the others.
func (s *session) disable(names string) {
	if err := s.conn.(adbc.PostInitOptions).SetOption(engine.OptionDisabled, names); err != nil {
		s.t.Fatal(err)
	}
}

// shortcutQueries has, for each shortcut after parsing, a query that takes it.
var shortcutQueries = map[string]string{
	"rollup":            "SELECT x, id % 2, avg(id) FROM big GROUP BY ROLLUP (1, 2)",
	"aggregate_filters": "SELECT sum(CASE WHEN x = 1 THEN id END) FROM big",
	"subquery_pushdown": "SELECT id FROM big, small WHERE id = z AND z = (SELECT z FROM small WHERE z * z = 4)",
	"shared_filters":    "WITH c AS (SELECT DISTINCT x FROM big) FROM c a, c b WHERE a.x = 1 AND b.x = 2",
	"eager_aggregation": "SELECT z % 2, sum(id) FROM tall JOIN small ON x = z GROUP BY 1",
	"late_filters":      "SELECT id FROM tall, small a, small b WHERE x = a.z AND y = b.z AND a.z % 9 = 1 AND b.z % 2 = 0",
	"inlining":          "WITH c AS (FROM small) SELECT z FROM c",
	"renames":           "SELECT a + 1 FROM (SELECT z AS a, z AS b FROM small) WHERE b > 1",
	"sort_removal":      "SELECT count(*) FROM (FROM small ORDER BY z)",
	"simplification":    "FROM small WHERE NOT z < 3",
	"factoring":         "FROM small WHERE z = 1 OR z = 2",
	"field_pushdown":    "SELECT sum(r.a) FROM big",
	"filter_pushdown":   "SELECT id FROM big, small WHERE id = z AND x = 1",
	"join_narrowing":    "SELECT id FROM big LEFT JOIN small ON id = z WHERE z > 1",
	"implied_filters":   "SELECT id FROM big JOIN small ON id = z WHERE z > 1",
	"join_order":        "SELECT id FROM small JOIN big ON id = z",
	"join_keys":         "SELECT id FROM big JOIN small ON id = z",
	"scan_filters":      "FROM small WHERE z % 2 = 0",
	"unused_columns":    "SELECT sum(id) FROM big",
	"limit_pushdown":    "SELECT id FROM big ORDER BY id DESC LIMIT 2",
	"pruning":           "SELECT id FROM big WHERE id = 7",
	"indexes":           "SELECT x FROM keyed WHERE id = 7",
	"runtime_filters":   "SELECT id FROM big JOIN small ON id = z",

	"ordered_subqueries": "SELECT (SELECT sum(b.z) FROM small b WHERE b.z < a.z) FROM small a",
	"or_joins":           "SELECT id FROM big JOIN range(50) r(z) ON id = z OR id = z + 7",
	"kept_joins":         "WITH RECURSIVE r(n) AS (SELECT 2960 UNION SELECT n + 1 FROM r, big WHERE n = id) FROM r",
	"sliding_frames":     "SELECT sum(DISTINCT x) OVER (ORDER BY id ROWS 50 PRECEDING) FROM big",
}

var times = regexp.MustCompile(` time=\S+`)

func (s *session) workAndMemory(query string) string {
	return times.ReplaceAllString(s.mustRun("EXPLAIN ANALYZE "+query).String(), "")
}

func TestEachShortcutChangesTheWorkAndNotTheRows(t *testing.T) {
	s := connect(t, map[string]string{"ursus.threads": "1"})
	s.mustRun(`CREATE TABLE big AS SELECT i AS id, i % 7 AS x, {'a': i, 'b': -i} AS r FROM range(3000) t(i);
		CREATE TABLE tall AS SELECT i AS id, i % 7 AS x, i % 9 AS y FROM range(20000) t(i);
		CREATE TABLE keyed (id BIGINT PRIMARY KEY, x BIGINT); INSERT INTO keyed SELECT id, x FROM big;
		CREATE TABLE small AS SELECT i AS z FROM range(10) t(i)`)
	s.mustRun(strings.Repeat(shortcutQueries["indexes"]+";", 4)) // which builds the index
	for _, name := range (shortcut.All &^ shortcut.ParseCache &^ shortcut.LiteralLifting &^ shortcut.OnePass).Names() {
		query := shortcutQueries[name]
		work := s.work
		if name == "or_joins" || name == "sliding_frames" { // these show only in the memory of their operators
			work = s.workAndMemory
		}
		s.disable("")
		rows, with := s.mustRun(query), work(query)
		if again := work(query); again != with {
			t.Fatalf("%s: two runs of one plan differ, so a difference proves nothing:\n%s%s", name, with, again)
		}
		s.disable(name)
		if work(query) == with {
			t.Errorf("turning off %s changes nothing in\n%s", name, with)
		}
		if d := differs(query, s.mustRun(query), rows); d != "" {
			t.Errorf("without %s: %s", name, d)
		}
	}
}

func TestTheOptionReachesTheParser(t *testing.T) {
	s := connect(t, nil)
	long := "SELECT 1 IN (1" + strings.Repeat(",1", 100_000) + ") AS found"
	s.mustRun("CREATE VIEW long AS " + long)
	s.disable("literal_lifting")
	for _, query := range []string{long, "FROM long"} {
		if got := s.run(query); !strings.Contains(got.Err, "tokens") {
			t.Errorf("%.20s: the literals were kept from the parser: %s", query, got)
		}
	}
}

// damage overwrites the first page of a Parquet file, so that a scan which does not skip it fails.
func damage(t *testing.T, path string) {
	const magic = len("PAR1")
	data := testenv.Must(os.ReadFile(path))
	copy(data[magic:], slices.Repeat([]byte{0xff}, 8))
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestPruningCanBeTurnedOff(t *testing.T) {
	dir := t.TempDir()
	s := connect(t, nil)
	write := func(name, query, options string) {
		s.mustRun(fmt.Sprintf("COPY (%s) TO '%s' (FORMAT parquet, %s)", query, filepath.Join(dir, name), options))
	}
	write("groups.parquet", "FROM range(4000) t(i)", "ROW_GROUP_SIZE 1000")
	write("bloom.parquet", "SELECT 2 * i AS i FROM range(4000) t(i)", "BLOOM_FILTERS (i)")
	write("hive", "SELECT i, i // 2000 AS k FROM range(4000) t(i)", "PARTITION_BY (k)")
	for _, pattern := range []string{"groups.parquet", "bloom.parquet", "hive/k=0/*.parquet"} {
		damage(t, testenv.Must(filepath.Glob(filepath.Join(dir, pattern)))[0])
	}
	for query, rows := range map[string]int{
		"FROM '%s/groups.parquet' WHERE i >= 3990":                       10,
		"FROM '%s/groups.parquet' JOIN range(3990, 3995) r(i) USING (i)": 5,
		"FROM '%s/bloom.parquet' WHERE i = 501":                          0,
		"FROM '%s/hive' WHERE k = 1":                                     2000,
		"FROM '%s/hive' WHERE k %% 2 = 1":                                2000,
	} {
		query = fmt.Sprintf(query, dir)
		s.disable("")
		if got := s.mustRun(query); len(got.Rows) != rows {
			t.Errorf("%s: got %d rows, want %d", query, len(got.Rows), rows)
		}
		s.disable("pruning")
		if s.run(query).Err == "" {
			t.Errorf("%s: the damaged page was still skipped", query)
		}
	}
}

// TestPruningKeepsEveryMatch filters each kind of source that can skip rows, with and without that.
func TestPruningKeepsEveryMatch(t *testing.T) {
	dir := t.TempDir()
	const rows = `SELECT if(i % 97 = 0, NULL, i - 1500) AS i, i // 1000 AS k, 'v' || (i // 10) AS s,
		if(i % 501 = 0, 'nan'::DOUBLE, (1500 - i) / 2) AS f, DATE '1969-01-01' + i::INTEGER AS d, {'a': -i} AS r
		FROM range(3000) t(i)`
	stored := map[string]string{"uri": filepath.Join(dir, "db")}
	s := connect(t, stored)
	s.mustRun("CREATE TABLE stored AS " + rows)
	s.close()
	s = connect(t, stored)
	s.mustRun("CREATE TEMP TABLE memory AS " + rows)
	s.mustRun(fmt.Sprintf(`COPY stored TO '%[1]s/f.parquet' (ROW_GROUP_SIZE 400, BLOOM_FILTERS (i, s));
		COPY stored TO '%[1]s/hive' (FORMAT parquet, PARTITION_BY (k))`, dir))
	for _, table := range []string{"stored", "memory", "'" + dir + "/f.parquet'", "'" + dir + "/hive'"} {
		for _, cond := range []string{
			"i = -1499", "i IN (-1, 0, 1499, NULL)", "i <= -1100", "i > 1498", "i IS NULL", "k = 2 AND i < 501",
			"s = 'v40'", "s LIKE 'v29%'", "f > 750", "f = 'nan'", "f <= 0", "d < '1970-01-01'", "r.a >= -400",
			"i IN (FROM range(-3, 3))",
		} {
			query := "SELECT count(*), sum(r.a) FROM " + table + " WHERE " + cond
			s.disable("")
			got := s.mustRun(query)
			s.disable("pruning,field_pushdown")
			if d := differs(query, got, s.mustRun(query)); d != "" || got.Rows[0][0] == "0" {
				t.Errorf("%s found %s rows\n%s", query, got.Rows[0][0], d)
			}
		}
	}
}

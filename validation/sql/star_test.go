package sql

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// starTables is a fact table with null keys, NaN and both zeros, and dimensions with missing, null and repeated keys.
var starTables = []string{
	`CREATE TABLE sales AS SELECT i AS id, if(i % 23 = 0, NULL, i * 7 % 60) AS day, if(i % 31 = 0, NULL, i % 41) AS item,
		i % 5 AS shop, if(i % 11 = 0 OR i % 41 = 3, NULL, i % 1000 / 4)::DECIMAL(9,2) AS price,
		if(i % 9001 = 5, 'nan'::DOUBLE, i % 64 / 8) AS weight, ['0.0', '-0.0', 'nan', '1.5', NULL][i % 5 + 1]::DOUBLE AS f,
		if(i % 41 = 40, 'unknown', (i % 10)::VARCHAR) AS code FROM range(16000) t(i)`,
	`CREATE TABLE items AS SELECT if(i = 7, NULL, i % 38) AS item, if(i % 9 = 0, NULL, 'brand ' || i % 6) AS brand,
		'kind ' || i % 3 AS kind, i AS rank FROM range(42) t(i)`,
	`CREATE TABLE days AS SELECT i AS day, i // 7 AS week, 'day ' || i % 7 AS name FROM range(-20, 55) t(i)`,
	`CREATE TABLE nothing AS FROM items LIMIT 0`,
	`CREATE VIEW weekly AS SELECT week, item, sum(price) AS total, max(f) + 1 AS top FROM sales JOIN days USING (day)
		GROUP BY ALL`,
}

// TestStarQueries compares each query of the file with DuckDB. A line starts with the shortcut that it is about, which
// must change the plan, or must leave it alone if it has a minus sign.
func TestStarQueries(t *testing.T) {
	var shortcuts, queries []string
	for _, line := range statements("testdata/star.txt") {
		name, query, _ := strings.Cut(line, ": ")
		shortcuts = append(shortcuts, name)
		queries = append(queries, query)
	}
	want := duckDB(t, slices.Concat(starTables, queries))[len(starTables):]
	check := func(t *testing.T, s *session) {
		for i, query := range queries {
			if d := differs(query, s.mustRun(query), want[i]); d != "" {
				t.Errorf("%s\n%s", query, d)
			}
		}
	}
	all := maps.Clone(configurations)
	all["tiny batches"] = map[string]string{"ursus.threads": "4", "ursus.batch_rows": "101"}
	all["spilling"] = map[string]string{"ursus.threads": "2", "ursus.batch_rows": "4000", "ursus.spill_bytes": "1"}
	for name, options := range all {
		t.Run(name, func(t *testing.T) {
			s := connect(t, options)
			s.mustRun(strings.Join(starTables, ";"))
			check(t, s)
		})
	}
	t.Run("Parquet", func(t *testing.T) {
		s := connect(t, nil)
		s.mustRun(strings.Join(starTables, ";"))
		path := filepath.Join(t.TempDir(), "sales.parquet")
		s.mustRun(fmt.Sprintf(`COPY sales TO '%[1]s' (ROW_GROUP_SIZE 5000);
			DROP TABLE sales; CREATE VIEW sales AS FROM '%[1]s'`, path))
		check(t, s)
	})
	t.Run("plans", func(t *testing.T) {
		s := connect(t, map[string]string{"ursus.threads": "1"})
		s.mustRun(strings.Join(starTables, ";"))
		for i, query := range queries {
			name, unsafe := strings.CutPrefix(shortcuts[i], "-")
			s.disable("")
			with := s.work(query)
			s.disable(name)
			if changed := s.work(query) != with; changed == unsafe {
				t.Errorf("%s: %s\nhas the plan\n%s", shortcuts[i], query, with)
			}
		}
	})
}

var costs = regexp.MustCompile(` (time|memory)=\S+`)

// work returns the plan of a query, with the rows of each step.
func (s *session) work(query string) string {
	return costs.ReplaceAllString(s.mustRun("EXPLAIN ANALYZE "+query).String(), "")
}

func TestStagesKeepErrorsAndExactSums(t *testing.T) {
	s := connect(t, nil)
	s.mustRun(strings.Join(starTables, ";"))
	large := strings.Repeat("9", 38)
	s.mustRun(fmt.Sprintf(`CREATE TABLE large AS SELECT i %% 2 AS item, if(i %% 2 = 0, %[1]s, -%[1]s)::DECIMAL(38,0) AS x
		FROM range(16000) t(i)`, large))
	// Each item's sum is far out of range, but the two cancel.
	const cancelling = "SELECT sum(x) FROM large JOIN range(2) r(item) USING (item) GROUP BY r.item // 2"
	if got := s.mustRun(cancelling); got.Rows[0][0] != "0" || !strings.Contains(s.work(cancelling), "partial sum") {
		t.Errorf("got %s from\n%s", got, s.work(cancelling))
	}
	for query, want := range map[string]string{
		"SELECT sum(x) FROM large JOIN range(2) r(item) USING (item) GROUP BY r.item":          "overflow",
		"SELECT sum(x) FROM large GROUP BY ROLLUP (item)":                                      "overflow",
		"FROM sales JOIN days USING (day) WHERE week = (SELECT week FROM days WHERE day > 40)": "more than one row",
	} {
		if got := s.run(query); !strings.Contains(got.Err, want) {
			t.Errorf("%s: got %.200s, want %q", query, got, want)
		}
	}
}

// Each CTE reads the one before it twice, so a filter that kept both readers' conditions would double at every step.
func TestSharedFiltersStaySmall(t *testing.T) {
	query := "WITH c0 AS (SELECT DISTINCT i FROM range(100) t(i))"
	const steps = 40
	for i := range steps {
		query += fmt.Sprintf(", c%d AS (FROM c%[2]d WHERE i <> %[2]d UNION FROM c%[2]d WHERE i > 50 + %[2]d)", i+1, i)
	}
	got := connect(t, nil).mustRun(fmt.Sprintf("%s SELECT count(*) FROM c%d", query, steps))
	if got.Rows[0][0] != "60" {
		t.Errorf("got %s", got)
	}
}

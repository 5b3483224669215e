package sql

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

// repeat joins n copies of a pattern, in which # is the copy's number from 1 and @ is the number before.
func repeat(n int, pattern, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.ReplaceAll(strings.ReplaceAll(pattern, "#", strconv.Itoa(i+1)), "@", strconv.Itoa(i))
	}
	return strings.Join(parts, separator)
}

// TestLargeStatements checks results, and that memory allocated, which work is never far from, grows in step
// with the size of a statement. Each gives one value, which is n.
func TestLargeStatements(t *testing.T) {
	wide := func(n int) string { return "(SELECT " + repeat(n, "i + # AS c#", ", ") + " FROM range(1) r(i))" }
	for name, c := range map[string]struct {
		n   int
		sql func(n int) string
	}{
		"columns": {5000, func(n int) string {
			return fmt.Sprintf("CREATE OR REPLACE TABLE w AS FROM %s; "+
				"SELECT c%d FROM (SELECT DISTINCT %s FROM w ORDER BY ALL)",
				wide(n), n, repeat(n, "c#", ", "))
		}},
		"definitions": {2000, func(n int) string {
			return fmt.Sprintf("CREATE OR REPLACE TABLE w (%s); INSERT INTO w (%s) VALUES (%s); "+
				"UPDATE w SET %s; SELECT c%d FROM w",
				repeat(n, "c# INTEGER", ", "), repeat(n, "c#", ", "), repeat(n, "@", ", "), repeat(n, "c# = c# + 1", ", "), n)
		}},
		"aggregates": {2000, func(n int) string {
			return fmt.Sprintf("SELECT max(s%d) FROM (SELECT %s FROM range(1) r(i) GROUP BY ALL)",
				n, repeat(n, "i + # k#, sum(i + #) s#", ", "))
		}},
		"keys": {5000, func(n int) string {
			return fmt.Sprintf("SELECT c%d FROM %s GROUP BY %s", n, wide(n), repeat(n, "c#", ", "))
		}},
		"values": {10000, func(n int) string {
			return "SELECT count(DISTINCT col1) FROM (VALUES " +
				repeat(n, "(-#, 'v#', #.5, NULL, DATE '2020-01-01')", ", ") + ")"
		}},
		"insert": {10000, func(n int) string {
			return "CREATE OR REPLACE TABLE w (a BIGINT PRIMARY KEY, b TEXT); INSERT INTO w VALUES " +
				repeat(n, "(#, 'v')", ", ") + "; SELECT count(*) FROM w"
		}},
		"in": {10000, func(n int) string {
			return "SELECT count(*) FROM range(20000) r(i) WHERE i IN (" + repeat(n, "#", ", ") + ")"
		}},
		"or": {2000, func(n int) string {
			return "SELECT count(*) FROM range(20000) r(i) WHERE " + repeat(n, "i = #", " OR ")
		}},
		"and": {2000, func(n int) string {
			return fmt.Sprintf("SELECT max(i) FROM range(%d) r(i) WHERE i > %d AND %s", n+1, n-3, repeat(n, "i <> -#", " AND "))
		}},
		"case": {2000, func(n int) string {
			return fmt.Sprintf("SELECT CASE i %s END FROM range(%d, %d) r(i)", repeat(n, "WHEN # THEN #", " "), n, n+1)
		}},
		"sum":   {800, func(n int) string { return "SELECT " + repeat(n, "i", " + ") + " FROM range(1, 2) r(i)" }},
		"union": {1000, func(n int) string { return "SELECT count(*) FROM (" + repeat(n, "SELECT #", " UNION ") + ")" }},
		"joins": {64, func(n int) string {
			return fmt.Sprintf("SELECT t%d.a FROM ring t0, %s WHERE %s AND t0.a = 0",
				n, repeat(n, "ring t#", ", "), repeat(n, "t#.a = t@.b", " AND "))
		}},
		"stacked joins": {500, func(n int) string {
			return fmt.Sprintf("SELECT t%d.a + %d FROM ring t0 %s WHERE t0.a = 0",
				n, n, repeat(n, "LEFT JOIN ring t# ON t#.a = t@.a", " "))
		}},
		"ordered joins": {500, func(n int) string {
			return fmt.Sprintf("SELECT t%d.a + %d FROM ring t0 %s WHERE t0.b < 2",
				n, n, repeat(n, "JOIN ring t# ON t#.a = t@.b - 1", " "))
		}},
		"joins on one key": {500, func(n int) string {
			return fmt.Sprintf("SELECT t%d.a + %d FROM ring t0 %s WHERE a = 0",
				n, n, repeat(n, "JOIN ring t# USING (a)", " "))
		}},
		"doubling expressions": {200, func(n int) string {
			return fmt.Sprintf("WITH c0 AS (SELECT a x FROM ring), %s SELECT min(x) FROM c%d WHERE x > 0",
				repeat(n, "c# AS (SELECT x + x - x + 1 x FROM c@)", ", "), n)
		}},
		"doubling CTEs": {100, func(n int) string {
			return fmt.Sprintf("WITH c0 AS (SELECT 0 x), %s FROM c%d",
				repeat(n, "c# AS (SELECT a.x + 1 x FROM c@ a JOIN c@ b USING (x))", ", "), n)
		}},
		"doubling views": {40, func(n int) string {
			return fmt.Sprintf("CREATE OR REPLACE VIEW v0 AS SELECT 0 x; %s; FROM v%d",
				repeat(n, "CREATE OR REPLACE VIEW v# AS SELECT max(x) + 1 x FROM (FROM v@ UNION ALL FROM v@)", "; "), n)
		}},
		"nested correlation": {32, func(n int) string {
			return "SELECT " + repeat(n, "(SELECT 1 + max(", "") + "0" +
				repeat(n, " + 0 * a) FROM ring WHERE a < 1 + o.a)", "") + " FROM ring o WHERE a = 0"
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := connect(t, nil)
			s.mustRun("CREATE TABLE ring AS SELECT i a, i + 1 b FROM range(70) r(i)")
			allocated := func(n int) float64 {
				var before, after runtime.MemStats
				sql := c.sql(n)
				runtime.ReadMemStats(&before)
				if got := s.mustRun(sql).Rows; len(got) != 1 || got[0][0] != strconv.Itoa(n) {
					t.Errorf("got %v, want %d", got, n)
				}
				runtime.ReadMemStats(&after)
				return float64(after.TotalAlloc - before.TotalAlloc)
			}
			quarter, whole := allocated(c.n/4), allocated(c.n)
			t.Logf("%.1f MB, then %.1f MB", quarter/1e6, whole/1e6)
			if whole > 7*quarter && whole > 30e6 {
				t.Errorf("four times the size allocates %.0f times as much", whole/quarter)
			}
		})
	}
}

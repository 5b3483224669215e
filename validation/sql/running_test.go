package sql

import (
	"fmt"
	"testing"
)

// Totals up to each of a few bounds need no memory for the rows.
func TestRunningTotalsStayWithinMemory(t *testing.T) {
	total := func(call string, rows int) string {
		const query = "SELECT d, (SELECT %s FROM range(%d) b(i) WHERE i < d * %d) v FROM range(40) a(d)"
		return fmt.Sprintf(query, call, rows, rows/40)
	}
	script := []string{
		total("arg_max(i % 997, i)", 200_000),
		total("median(i % 997)", 200_000),
		total("count(DISTINCT i % 1000)", 200_000),
		total("count(DISTINCT i) + count(*)", 200_000),
		total("max(i) - first(i // 1000000)", 200_000),
		// These rows fit, but not with the scratch space that mode takes over a window.
		total("mode(least(i % 997, 990))", 60_000),
		total("mode(least(i % 997, 990))", 50_000),
		// Each batch of these rows takes much of the limit.
		total("arg_max(repeat('x', 300) || i, i)", 40_000),
		// The outer rows have few bounds, which no statistics show.
		`SELECT sum((SELECT sum(i) FROM range(200000) b(i) WHERE i < d)) v
			FROM (SELECT i // 50000 * 60000 d FROM range(200000) r(i))`,
	}
	want := duckDB(t, script)
	s := connect(t, map[string]string{"ursus.memory_limit": "8MB", "ursus.threads": "2"})
	for i, sql := range script {
		if d := differs(sql, s.run(sql), want[i]); d != "" || want[i].Err != "" {
			t.Errorf("%s\n%s%s", sql, d, want[i].Err)
		}
	}
}

// Totals that are streamed, across the ends of batches, must equal those of each outer row's own rows.
func TestStreamedTotals(t *testing.T) {
	c := newChooser()
	calls := []string{
		"first(b.y)", "last(b.s)", "any_value(b.x)", "mode(b.z)", "mode(b.s)", "mode(b.k) FILTER (b.y > 3)", "median(b.f)",
		"arg_min(b.s, b.id)", "first(b.s ORDER BY b.y, b.id)", "count(DISTINCT b.z) + count(*)", "entropy(b.y)",
		"last(b.y) FILTER (b.k = 1) + sum(b.x)", "avg(b.y)", "max(b.s)", "count(DISTINCT b.x) + count(DISTINCT b.s)",
		"[sum(DISTINCT b.y), avg(b.z), max(b.x), count(b.s) FILTER (b.k = 1)]",
	}
	streamed := connect(t, map[string]string{"ursus.batch_rows": "7", "ursus.spill_bytes": "1"})
	paired := connect(t, map[string]string{"ursus.threads": "1"})
	paired.disable("ordered_subqueries")
	for _, sql := range []string{c.table("a", 50), c.table("b", 130)} {
		streamed.mustRun(sql)
		paired.mustRun(sql)
	}
	for i := range 3 * len(calls) {
		where, _ := c.tie()
		sql := fmt.Sprintf("SELECT id, (SELECT %s FROM b WHERE %s) v FROM a", calls[i%len(calls)], where)
		if d := differs(sql, streamed.mustRun(sql), paired.mustRun(sql)); d != "" {
			t.Errorf("%s\n%s", sql, d)
		}
	}
}

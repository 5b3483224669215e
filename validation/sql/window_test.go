package sql

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestFramesWithExclusions(t *testing.T) {
	rnd := rand.New(rand.NewPCG(*seed, 0))
	pick := func(options ...string) string { return options[rnd.IntN(len(options))] }
	// Peers have equal values, so no answer depends on their order.
	script := []string{"CREATE TABLE t AS SELECT i % 2 p, i // 5 k, nullif(i // 5 * 7 % 6, 2) v FROM range(130) r(i)"}
	for range *queries / 2 {
		call := pick("sum(v)", "count(*)", "min(v)", "list(v)", "median(v)", "count(DISTINCT v)",
			"sum(v) FILTER (v > 1)",
			"first_value(v)", "last_value(v)", "nth_value(v, 3)",
			"last_value(v IGNORE NULLS)", "nth_value(v, 4 IGNORE NULLS)")
		frame := pick("UNBOUNDED PRECEDING AND CURRENT ROW", "UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING",
			"2 PRECEDING AND 1 FOLLOWING",
			"CURRENT ROW AND 20 FOLLOWING", "30 PRECEDING AND CURRENT ROW")
		const query = "SELECT p, k, %s OVER (PARTITION BY p ORDER BY k %s BETWEEN %s EXCLUDE %s) w FROM t"
		script = append(script, fmt.Sprintf(query,
			call, pick("ROWS", "RANGE", "GROUPS"), frame, pick("CURRENT ROW", "GROUP", "TIES", "NO OTHERS")))
	}
	script = append(script, "SELECT sum(k) OVER (ORDER BY k ROWS 1 PRECEDING EXCLUDE TIES), "+
		"sum(k) OVER (ORDER BY k ROWS 1 PRECEDING) FROM t")
	s := connect(t, nil)
	for i, want := range duckDB(t, script) {
		if d := differs(script[i], s.run(script[i]), want); d != "" || want.Err != "" {
			t.Errorf("%s\n%s%s", script[i], d, want.Err)
		}
	}
	// The current row is not added to a frame that lacks it.
	query := "SELECT sum(c) FROM (SELECT count(*) OVER " +
		"(ORDER BY i // 2 ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING EXCLUDE TIES) c FROM range(4) r(i))"
	if got := s.mustRun(query).Rows[0][0]; got != "3" {
		t.Errorf("%s\ngave %s", query, got)
	}
}

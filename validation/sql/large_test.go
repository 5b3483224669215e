package sql

import (
	"strings"
	"testing"
)

// Each query makes or repeats far more bytes than the limit, a few rows at a time.
func TestLargeValuesStream(t *testing.T) {
	s := connect(t, map[string]string{"ursus.memory_limit": "64MB"})
	for _, c := range []struct{ query, want string }{
		{"SELECT sum(len(range(i % 2 + 4200))) FROM range(8192) t(i)", "34410496"},
		{"SELECT count(*) FROM range(8192) t(i) WHERE strlen(repeat('x', 40000 + i % 2)) % 2 = 1", "4096"},
		{"SELECT sum(len(l)) FROM (SELECT list(i) OVER () l FROM range(60000) t(i))", "3600000000"},
		{"SELECT sum(x + len(l)) FROM (SELECT unnest(l) x, l FROM (SELECT list(i) l FROM range(3000) t(i)))", "13498500"},
		{"SELECT sum(len([x FOR x IN l IF x < i])) FROM (SELECT list(i) l FROM range(2000) t(i)), range(99) u(i)", "4851"},
		{
			"SELECT sum(l[i + 1]) FROM range(3000) t(i) JOIN (SELECT k, range(k, 3000 + k) l " +
				"FROM range(2) u(k)) ON i % 2 = k",
			"4500000",
		},
		{"SELECT sum(len(l)) FROM (SELECT list(i) OVER (PARTITION BY i % 2) l FROM range(8000) t(i))", "32000000"},
		{
			"SELECT sum(len(f)) FROM (SELECT first_value(range(if(i = 0, 100000, 0))) OVER (ORDER BY i) f " +
				"FROM range(30000) t(i))",
			"3000000000",
		},
		{
			"SELECT sum(len(f)) FROM (SELECT lag(range(if(i = 0, 100000, 0)), i) OVER (ORDER BY i) f " +
				"FROM range(30000) t(i))",
			"3000000000",
		},
	} {
		if got := s.mustRun(c.query).Rows[0][0]; got != c.want {
			t.Errorf("%s\ngave %s, want %s", c.query, got, c.want)
		}
	}
}

func TestGreedyQueriesFailByName(t *testing.T) {
	s := connect(t, map[string]string{"ursus.memory_limit": "16MB"})
	for _, c := range []struct{ query, operator string }{
		{"SELECT list(i) FROM range(1000000000) t(i)", "aggregation"},
		{"SELECT string_agg(i::VARCHAR) FROM range(1000000000) t(i)", "aggregation"},
		{"SELECT sum(len(l)) FROM (SELECT list(i) OVER (ORDER BY i) l FROM range(8000) t(i))", "window"},
		{
			"SELECT max(len(l) + n) FROM (SELECT l, rank() OVER () + count(*) OVER () n " +
				"FROM range(8000), (SELECT list(i) l FROM range(9000) t(i)))",
			"window",
		},
		{
			"WITH RECURSIVE c(i) AS (FROM range(50000) UNION SELECT i + 50000 FROM c) SELECT count(*) FROM c",
			"WITH RECURSIVE c",
		},
		{"WITH RECURSIVE c(s) AS (SELECT 'x' UNION ALL SELECT s || s FROM c) SELECT max(len(s)) FROM c", "WITH RECURSIVE c"},
	} {
		err := s.run(c.query).Err
		if !strings.Contains(err, c.operator) || !strings.Contains(err, "ursus.memory_limit") {
			t.Errorf("%s\ngave the error %q", c.query, err)
		}
	}
}

// States of many chunks keep their order through updates, and through the merges of a sliding frame.
func TestLongCollections(t *testing.T) {
	s := connect(t, nil)
	for _, query := range []string{
		"SELECT list(i) = range(50000) AND string_agg(i, '-') = array_to_string(range(50000), '-') FROM range(50000) t(i)",
		"SELECT median(i) = 149999.5 AND mad(i) = 75000 FROM range(300000) t(i)",
		`SELECT bool_and(s = array_to_string([repeat(x::VARCHAR, 4000) FOR x IN range(greatest(i - 40, 0), i + 1)], ','))
		 FROM (SELECT i, string_agg(repeat(i::VARCHAR, 4000)) OVER (ORDER BY i ROWS 40 PRECEDING) s FROM range(70) t(i))`,
	} {
		if got := s.mustRun(query).Rows[0][0]; got != "true" {
			t.Errorf("%s\ngave %s", query, got)
		}
	}
}

// Each query has more in one group, or under one key, than the limit holds.
func TestSkewSpills(t *testing.T) {
	s := connect(t, map[string]string{"ursus.memory_limit": "8MB"})
	for _, c := range []struct{ query, want string }{
		{
			"SELECT count(DISTINCT i * 999) + count(DISTINCT i // 2) FILTER (i > 1) + count(*) FROM range(400000) t(i)",
			"999999",
		},
		{
			"SELECT sum(n) FROM (SELECT count(DISTINCT i * 999) + count(*) FILTER (b) + count(DISTINCT b) n " +
				"FROM (SELECT i, i % 4 = 0 b FROM range(400000) t(i)) GROUP BY i % 2)",
			"500003",
		},
		{"SELECT count(*) FROM range(9) t(i) WHERE i NOT IN (SELECT j % 2 FROM range(900000) u(j))", "7"},
		{"SELECT count(*) FROM range(150000) t(i) JOIN range(150000) u(j) ON i BETWEEN j AND j + 1", "299999"},
	} {
		if got := s.mustRun(c.query).Rows[0][0]; got != c.want {
			t.Errorf("%s\ngave %s, want %s", c.query, got, c.want)
		}
	}
}

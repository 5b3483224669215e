package sql

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
)

// chooser makes the random choices of a test.
type chooser struct{ *rand.Rand }

func newChooser() chooser { return chooser{rand.New(rand.NewPCG(*seed, 0))} }

func (c chooser) pick(options ...string) string { return options[c.IntN(len(options))] }

// table creates a table with a unique id, three values of k, and nulls and ties in its other columns.
func (c chooser) table(name string, rows int) string {
	var values []string
	for id := range rows {
		n := func() string {
			return c.pick(fmt.Sprint(c.IntN(200)-20), fmt.Sprint(c.IntN(60)), fmt.Sprint(id%40), fmt.Sprint(c.IntN(9)), "NULL")
		}
		values = append(values, fmt.Sprintf("(%d, %s, %s, %s, %s)", id, c.pick("0", "1", "NULL"), n(), n(), n()))
	}
	return fmt.Sprintf(`CREATE TABLE %s AS SELECT id, k, x, y, z::BIGINT z, y / 4 f, 'v' || z s, DATE '2020-01-01' + x d,
		CASE z WHEN 1 THEN 'nan'::DOUBLE WHEN 2 THEN 'inf' WHEN 3 THEN '-inf' ELSE z / 2 END g
		FROM (VALUES %s) v(id, k, x, y, z)`, name, strings.Join(values, ", "))
}

// expect runs a script in each configuration, and with a shortcut off.
func expect(t *testing.T, script []string, want []outcome, shortcut string, configs ...string) {
	run := func(name string, s *session) {
		for i, sql := range script {
			if d := differs(sql, s.run(sql), want[i]); d != "" || want[i].Err != "" {
				t.Errorf("%s: %.600s\n%s%s", name, sql, d, want[i].Err)
			}
		}
	}
	for _, name := range configs {
		run(name, connect(t, configurations[name]))
	}
	s := connect(t, nil)
	s.disable(shortcut)
	run("without "+shortcut, s)
}

func (c chooser) frame() string {
	unit := c.pick("ROWS", "RANGE", "GROUPS")
	order := c.pick("id", "x", "x DESC")
	if unit == "ROWS" {
		order += ", id"
	}
	edges := c.pick("UNBOUNDED PRECEDING AND CURRENT ROW", "CURRENT ROW AND UNBOUNDED FOLLOWING",
		"30 PRECEDING AND CURRENT ROW", "12 PRECEDING AND 25 FOLLOWING", "UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING",
		"id * 7 % 50 PRECEDING AND id % 9 FOLLOWING")
	return fmt.Sprintf("%s ORDER BY %s %s BETWEEN %s EXCLUDE %s", c.pick("", "PARTITION BY k"), order, unit, edges,
		c.pick("NO OTHERS", "NO OTHERS", "CURRENT ROW", "GROUP", "TIES"))
}

// Each aggregate over a frame must equal the plain aggregate of the frame's rows, which the engine computes with the
// shortcut off. DuckDB judges those whose ties it breaks as we do.
func TestSlidingFrames(t *testing.T) {
	c := newChooser()
	generate := func(calls ...string) []string {
		script := []string{c.table("t", 160)}
		for i := range *queries / 3 {
			call := calls[i%len(calls)] + c.pick("", "", " FILTER (id % 3 > 0)")
			script = append(script, fmt.Sprintf("SELECT id, %s OVER (%s) w FROM t", call, c.frame()))
		}
		return script
	}
	script := generate("entropy(y)", "entropy(s)", "mad(f)", "median(f)", "quantile_disc(s, 0.3)", "sum(DISTINCT y)",
		"count(DISTINCT s)", "avg(DISTINCT f)")
	expect(t, script, duckDB(t, script), "sliding_frames", "default")

	script = generate("mode(y)", "mode(s)", "mode(k)", "mode(id)", "mode(g)", "mode([k, y % 2])",
		"mode(y ORDER BY z DESC)",
		"mode(DISTINCT y)", "entropy(DISTINCT y)", "entropy({'a': k})", "mad(g)", "mad(if(k = 0, 'inf', g))",
		"first(y ORDER BY z)", "last(s ORDER BY y DESC, k)", "any_value(y ORDER BY z NULLS FIRST)", "corr(DISTINCT k, y)")
	plain := connect(t, withoutShortcuts)
	s := connect(t, configurations["tiny batches"])
	for _, sql := range script {
		if d := differs(sql, s.mustRun(sql), plain.mustRun(sql)); d != "" {
			t.Errorf("%s\n%s", sql, d)
		}
	}
}

// tie returns the WHERE clause of a subquery over b, and the expression of b that it bounds.
func (c chooser) tie() (where, bounded string) {
	name := c.pick("x", "y", "s", "d", "g", "id")
	sides := []string{"b." + name, "a." + name}
	if c.IntN(4) == 0 {
		sides = []string{"b.x + b.z", "a.y - 3"}
	}
	bounded = sides[0]
	c.Shuffle(2, func(i, j int) { sides[i], sides[j] = sides[j], sides[i] })
	where = strings.Join(sides, c.pick(" < ", " <= ", " > ", " >= "))
	for c.IntN(2) == 0 {
		where += " AND " + c.pick("a.k = b.k", "b.k IS NOT DISTINCT FROM a.k", "b.id % 3 = a.id % 2", "b.y > 5", "a.z > 3",
			"b.z <> a.z")
	}
	return where, bounded
}

func TestSubqueriesOverInequalities(t *testing.T) {
	c := newChooser()
	script := []string{c.table("small", 50), c.table("large", 130)}
	for range *queries / 2 {
		where, bounded := c.tie()
		from := "FROM " + c.pick("small", "large") + " b WHERE " + where
		order := c.pick(bounded, bounded, "b.z", "b.y * 2") + c.pick("", " DESC", " DESC NULLS FIRST") + ", b.id"
		top := from + " ORDER BY " + order
		totals := c.pick("count(*)", "sum(b.y)", "max(b.s)", "min(b.f)", "avg(b.y * b.z)", "count(DISTINCT b.z)",
			"median(b.f)", "sum(b.y) FILTER (b.k = 1) + a.id", "count(b.x) + max(b.y)", "arg_max(b.s, b.id)",
			"sum(DISTINCT b.y) + count(DISTINCT b.y)", "count(DISTINCT b.s) + count(*)",
			"[avg(DISTINCT b.z), avg(b.y), min(b.x), count(*) FILTER (b.k = 1)]")
		outer := c.pick("small", "large") + " a"
		script = append(script, c.pick(
			fmt.Sprintf("SELECT id, (SELECT b.id %s LIMIT 1) v FROM %s", top, outer),
			fmt.Sprintf("SELECT id, (SELECT a.y - b.y %s LIMIT 1 OFFSET 2) v FROM %s", top, outer),
			fmt.Sprintf("SELECT a.id, l.* FROM %s, LATERAL (SELECT b.id i, b.s %s LIMIT 3) l", outer, top),
			fmt.Sprintf("SELECT a.id, i FROM %s LEFT JOIN LATERAL (SELECT b.id i %s LIMIT 2 OFFSET 1) ON true", outer, top),
			fmt.Sprintf("SELECT id FROM %s WHERE k IN (SELECT b.k %s LIMIT 2)", outer, top),
			fmt.Sprintf("SELECT id, (SELECT %s %s) v FROM %s", totals, from, outer),
			fmt.Sprintf("SELECT id, (SELECT %s %s) v, (SELECT b.s %s LIMIT 1) w FROM %s", totals, from, top, outer),
			fmt.Sprintf("SELECT id, (SELECT %s %s HAVING count(*) <> 2) v FROM %s", totals, from, outer),
			fmt.Sprintf("SELECT a.id, v, n FROM %s, LATERAL (SELECT %s v, count(*) n %s)", outer, totals, from),
		))
	}
	script = append(script, `SELECT id, (SELECT sum((SELECT b.y FROM small b WHERE b.id < m.id + a.k ORDER BY b.id DESC
		LIMIT 1)) FROM small m WHERE m.id <= a.x) v FROM small a`)
	expect(t, script, duckDB(t, script), "ordered_subqueries", "default", "tiny batches", "spilling")
}

// A value that cannot be computed is no error in a row that the condition keeps from it.
func TestShortcutsKeepGuards(t *testing.T) {
	s := connect(t, nil)
	s.mustRun("CREATE TABLE t AS SELECT i, if(i < 99, i::VARCHAR, 'last') s FROM range(100) r(i)")
	for query, want := range map[string]string{
		"SELECT max((SELECT sum(s::INT) FROM t b WHERE b.i < a.i)) FROM t a":                         "4851",
		"SELECT max((SELECT i FROM t b WHERE b.i < a.i ORDER BY s::INT DESC LIMIT 1)) FROM t a":      "98",
		"SELECT count(*) FROM t a JOIN t b ON a.i = b.i OR a.i + b.i < 99 AND a.s::INT = b.i + 1":    "149",
		"SELECT count(*) FROM t a JOIN t b ON a.i = b.i OR a.i + b.i < 99 AND b.s::INT = a.i + 1":    "149",
		"SELECT count(*) FROM t a SEMI JOIN t b ON a.i = b.i + 1 OR a.i < 99 AND a.s::INT = b.i - 1": "100",
	} {
		if got := s.mustRun(query).Rows[0][0]; got != want {
			t.Errorf("%s\ngave %s, want %s", query, got, want)
		}
	}
}

// The same holds for the operands of a subquery's inequality and equalities.
func TestSubqueriesKeepGuards(t *testing.T) {
	s := connect(t, nil)
	s.mustRun("CREATE TABLE t AS SELECT i, if(i < 99, i::VARCHAR, 'last') s FROM range(100) r(i)")
	for _, c := range []struct{ subquery, outer, want string }{
		{"SELECT count(*) FROM t b WHERE a.i < 99 AND b.i < a.s::INT", "t", "4851"},
		{"SELECT count(*) FROM t b WHERE a.i // 99 = 0 AND b.i < a.s::INT", "t", "4851"},
		{"SELECT count(*) FROM t b WHERE a.i < 99 AND b.i = a.s::INT AND b.i <= a.i", "t", "99"},
		{"SELECT i FROM t b WHERE a.s <> 'last' AND b.i < a.s::INT ORDER BY i DESC LIMIT 1", "t", "4753"},
		{"SELECT count(*) FROM t b WHERE b.i // 99 = a.i // 999 AND b.s::INT < a.i", "range(10)", "45"},
		{"SELECT count(*) FROM t b WHERE b.i // 99 = a.i // 999 AND b.s::INT < a.i", "range(200)", "14850"},
		{"SELECT i FROM t b WHERE b.i // 99 = a.i // 999 AND b.s::INT < a.i ORDER BY i DESC LIMIT 1", "range(10)", "36"},
	} {
		query := fmt.Sprintf("SELECT sum((%s)) FROM %s a(i)", c.subquery, c.outer)
		if got := s.mustRun(query).Rows[0][0]; got != c.want {
			t.Errorf("%s\ngave %s, want %s", query, got, c.want)
		}
	}
}

// Without an order of their own, these aggregates follow the table's order, whichever way the inequality points.
func TestSubqueriesKeepTheOrderOfRows(t *testing.T) {
	for _, name := range []string{"default", "spilling"} {
		t.Run(name, func(t *testing.T) { checkOrderOfRows(t, connect(t, configurations[name])) })
	}
}

func checkOrderOfRows(t *testing.T, s *session) {
	s.mustRun("CREATE TABLE t AS SELECT i FROM range(100) r(i)")
	const next, last = "a.i + 1", "99"
	wants := map[string]string{"first": next, "arbitrary": next, "any_value": next, "mode": next, "last": last}
	for call, want := range wants {
		for _, outer := range []string{"range(50)", "range(-1, 99)"} {
			subquery := fmt.Sprintf("SELECT %s(b.i) FROM t b WHERE b.i > a.i", call)
			query := fmt.Sprintf("SELECT bool_and((%s) = %s) FROM %s a(i)", subquery, want, outer)
			if got := s.mustRun(query).Rows[0][0]; got != "true" {
				t.Errorf("%s\ngave %s", query, got)
			}
		}
	}
}

// Of the most frequent values in a frame, mode picks the one that comes first, as DuckDB does.
func TestSlidingModeBreaksTies(t *testing.T) {
	script := []string{`CREATE TABLE t AS SELECT i, x, 'a longer text ' || x s, x / 4 f, DATE '2020-01-01' + x::INT d
		FROM (SELECT i, nullif(i * i * 7 % 23, 5) x FROM range(200) r(i))`}
	for _, start := range []string{"30", "UNBOUNDED"} {
		script = append(script, fmt.Sprintf(`SELECT i, mode(x) OVER w x, mode(s) OVER w s, mode(f) OVER w f, mode(d) OVER w d
			FROM t WINDOW w AS (ORDER BY i ROWS %s PRECEDING)`, start))
	}
	expect(t, script, duckDB(t, script), "sliding_frames", "default", "tiny batches")
}

func TestJoinsUnderOr(t *testing.T) {
	c := newChooser()
	term := func() string {
		return c.pick("a.x = b.x", "a.y = b.y", "b.z = a.x", "a.s = b.s", "a.g = b.g", "a.x + 1 = b.y", "a.id = b.id",
			"a.y IS NOT DISTINCT FROM b.z", "a.x IN (b.x, b.y, 7)", "b.z IN (a.y, a.z)", "a.x BETWEEN b.y AND b.y + 2",
			"a.id > b.id + 100", "a.k = b.k", "b.x = 3", "a.y IS NULL", "a.x <> b.z", "(a.d = b.d OR a.f = b.f)")
	}
	list := func(item func() string, least int, between string) string {
		var items []string
		for len(items) < least || c.IntN(3) == 0 {
			items = append(items, item())
		}
		return "(" + strings.Join(items, between) + ")"
	}
	script := []string{c.table("a", 90), c.table("b", 1300)}
	plain := []string{script[0], script[1]}
	for i := range *queries / 3 {
		cond := list(func() string { return list(term, 1, " AND ") }, 2, " OR ")
		if c.IntN(3) == 0 {
			cond += " AND " + term()
		}
		shape := joinShapes[i%len(joinShapes)]
		script = append(script, fmt.Sprintf(shape, cond))
		// A CASE has DuckDB test every pair.
		plain = append(plain, fmt.Sprintf(shape, "CASE WHEN "+cond+" AND a.id + b.id >= 0 THEN true END"))
	}
	for _, sql := range []string{
		"SELECT a.id, b.id FROM a, b WHERE a.x = b.x OR a.y = b.y",
		"SELECT id, (SELECT b.s FROM b WHERE b.id = a.id OR b.id = a.id + 2000) v FROM a",
		"SELECT id, z IN (SELECT b.z FROM b WHERE b.id = a.x OR b.id = a.y) v FROM a",
		"SELECT id FROM a WHERE NOT EXISTS (FROM b WHERE b.id = a.x * 9 OR b.id = a.y * 30)",
	} {
		script = append(script, sql)
		plain = append(plain, sql)
	}
	expect(t, script, duckDB(t, plain), "or_joins", "default", "spilling")
}

// recursiveSteps each follow the edges e from the rows r.
var recursiveSteps = []string{
	"SELECT e.dst FROM r JOIN e ON e.src = r.n",
	"SELECT e.dst FROM e, r WHERE e.src = r.n AND e.w <> r.n % 7 + 3",
	"SELECT e.dst FROM r LEFT JOIN e ON e.src = r.n WHERE r.n IS NOT NULL",
	"SELECT e.dst FROM e RIGHT JOIN r ON e.src = r.n WHERE r.n IS NOT NULL",
	"SELECT dst FROM e WHERE src IN (SELECT n FROM r)",
	"SELECT dst FROM e WHERE EXISTS (FROM r WHERE n = src AND n < dst)",
	"SELECT n + 1 FROM r WHERE n IN (SELECT src FROM e)",
	"SELECT n + 1 FROM r WHERE n NOT IN (SELECT src + 40 FROM e)",
	"SELECT n + 1 FROM r ANTI JOIN e ON n = src + 40",
	"SELECT (SELECT min(dst) FROM e WHERE src = n) FROM r WHERE n IS NOT NULL",
	"SELECT (SELECT dst FROM e WHERE src >= n ORDER BY src, dst LIMIT 1) FROM r WHERE n IS NOT NULL",
	"SELECT g.dst FROM (SELECT src, max(dst) dst FROM e WHERE w < 9 GROUP BY src) g JOIN r ON g.src = r.n",
	"SELECT f.dst FROM e JOIN r ON e.src = r.n JOIN e f ON f.name = 'n' || e.dst",
	"SELECT e.dst FROM r JOIN e ON e.src = r.n OR e.src = -r.n - 1",
}

func TestRecursionsKeepTheirTables(t *testing.T) {
	file := filepath.Join(t.TempDir(), "edges.parquet")
	script := []string{
		"CREATE TABLE e AS SELECT i::INT src, (i + 1)::INT dst, i % 3 w, 'n' || i AS name FROM range(60) t(i)",
		"INSERT INTO e SELECT -1 - i, NULL, 9, NULL FROM range(100, 1400) t(i)",
		"INSERT INTO e VALUES (20, 22, 0, 'n20'), (45, 47, 1, 'n45')",
	}
	writer := connect(t, nil)
	writer.mustRun(strings.Join(script, ";"))
	writer.mustRun("COPY e TO '" + file + "'")
	c := newChooser()
	for _, step := range recursiveSteps {
		for _, union := range []string{"UNION", "UNION ALL"} {
			edges := c.pick("", "e AS (FROM '"+file+"'), ")
			script = append(script, fmt.Sprintf("WITH RECURSIVE %sr(n) AS (SELECT 0 %s %s) FROM r", edges, union, step))
		}
	}
	expect(t, script, duckDB(t, script), "kept_joins", "default", "tiny batches", "spilling")
}

// Visiting every pair of these rows would take many minutes.
func TestLargeInputsAreNotPaired(t *testing.T) {
	s := connect(t, nil)
	s.mustRun("CREATE TABLE t AS SELECT i, i * 7919 % 100000 x FROM range(100000) r(i)")
	for query, want := range map[string]string{
		"SELECT sum(m) FROM (SELECT mode(i) OVER (ORDER BY i ROWS 50000 PRECEDING) m FROM t)":              "1249975000",
		"SELECT min(e) FROM (SELECT entropy(i // 50000) OVER (ORDER BY i ROWS 49999 PRECEDING) e FROM t)":  "0.0",
		"SELECT max(m) FROM (SELECT mad(i) OVER (ORDER BY i) m FROM t)":                                    "25000.0",
		"SELECT max(m) FROM (SELECT sum(DISTINCT i // 2) OVER (ORDER BY i ROWS 49999 PRECEDING) m FROM t)": "937512499",
		"SELECT sum((SELECT b.i FROM t b WHERE b.i < a.i ORDER BY b.i DESC LIMIT 1)) FROM t a":             "4999850001",
		"SELECT count((SELECT x FROM t WHERE i < a.i AND x <> a.x ORDER BY i DESC LIMIT 1)) FROM t a":      "99999",
		"SELECT sum((SELECT count(*) FROM t b WHERE b.x < a.x)) FROM t a":                                  "4999950000",
		"SELECT count(*) FROM t a FULL JOIN t b ON a.i = b.i OR a.x = b.x OR a.i = b.i + 1":                "199999",
	} {
		if got := s.mustRun(query).Rows[0][0]; got != want {
			t.Errorf("%s\ngave %s, want %s", query, got, want)
		}
	}
}

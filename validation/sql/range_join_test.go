package sql

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// joinShapes put a condition between tables a and b into every kind of join.
var joinShapes = []string{
	"SELECT count(*), sum(a.id * 7 + b.id) FROM a JOIN b ON %s",
	"SELECT count(*), count(b.id), sum(a.id * 7 + b.id) FROM a LEFT JOIN b ON %s",
	"SELECT count(*), count(a.id), sum(a.id * 7 + b.id) FROM a RIGHT JOIN b ON %s",
	"SELECT count(a.id), count(b.id), sum(a.id * 7 + b.id) FROM a FULL JOIN b ON %s",
	"SELECT count(*), sum(id) FROM a SEMI JOIN b ON %s",
	"SELECT count(*), sum(id) FROM a ANTI JOIN b ON %s",
	"SELECT count(*), sum(id) FROM b SEMI JOIN a ON %s",
	"SELECT count(*), sum(id) FROM b ANTI JOIN a ON %s",
	"SELECT count(*), sum(id) FROM a WHERE id = 0 OR EXISTS (FROM b WHERE %s)",
}

func TestRangeJoins(t *testing.T) {
	rnd := rand.New(rand.NewPCG(*seed, 0))
	pick := func(options ...string) string { return options[rnd.IntN(len(options))] }
	table := func(name string, rows int) string {
		var values []string
		for id := range rows {
			n := func() string {
				return pick(fmt.Sprint(rnd.IntN(60)-20), fmt.Sprint(id%40), fmt.Sprint(rnd.IntN(9)), "NULL")
			}
			values = append(values, fmt.Sprintf("(%d, %d, %s, %s, %s)", id, rnd.IntN(3), n(), n(), n()))
		}
		return fmt.Sprintf(`CREATE TABLE %s AS SELECT id, k, x, y, z::BIGINT z,
			x / 4 f, (y / 4)::DECIMAL(9, 2) n, z::VARCHAR s,
			CASE y WHEN 1 THEN 'nan'::DOUBLE WHEN 2 THEN 'inf' WHEN 3 THEN '-inf' ELSE y / 2 END g,
			DATE '2020-01-01' + x d, TIMESTAMP '2020-01-01' + to_hours(y) t
			FROM (VALUES %s) v(id, k, x, y, z)`, name, strings.Join(values, ", "))
	}
	term := func() string {
		l, r := "a.", "b."
		if rnd.IntN(2) == 0 {
			l, r = r, l
		}
		number := func(side string) string { return side + pick("x", "y", "z", "f", "g", "n") }
		op := pick(" < ", " <= ", " > ", " >= ")
		other := pick("s", "d", "t")
		return pick(
			number(l)+op+number(r), l+other+op+r+other, number(l)+op+number(r)+" + 3",
			number(l)+" BETWEEN "+number(r)+" AND "+number(r), l+"x BETWEEN "+r+"y - 2 AND "+r+"y + 2",
			"abs("+number(l)+" - "+number(r)+")"+op+pick("3", "2.5", l+"z"), number(l)+pick(" - ", " + ")+number(r)+op+"4",
			l+"t - "+r+"t"+op+"INTERVAL 30 HOUR", l+"d - "+r+"d BETWEEN 1 AND 5", "a.k = b.k", "a.x <> b.y",
		)
	}
	script := []string{table("a", 150), table("b", 1400)}
	for i := range *queries / 3 {
		terms := []string{term()}
		for rnd.IntN(5) < 3 {
			terms = append(terms, term())
		}
		script = append(script, fmt.Sprintf(joinShapes[i%len(joinShapes)], strings.Join(terms, " AND ")))
	}
	// DuckDB's answers come from a nested loop: a CASE hides the condition from its own range joins.
	plain := []string{script[0], script[1]}
	for _, sql := range script[2:] {
		head, cond, ok := strings.Cut(sql, " ON ")
		if ok {
			sql = head + " ON CASE WHEN " + cond + " AND a.id + b.id >= 0 THEN true END"
		}
		plain = append(plain, sql)
	}
	want := duckDB(t, plain)
	for _, name := range []string{"default", "spilling"} {
		t.Run(name, func(t *testing.T) {
			s := connect(t, configurations[name])
			for i, sql := range script {
				if d := differs(sql, s.run(sql), want[i]); d != "" || want[i].Err != "" {
					t.Errorf("%.300s\n%s%s", sql, d, want[i].Err)
				}
			}
		})
	}
}

// A bound that cannot be computed for some row is no error while the condition guards it.
func TestRangeJoinsKeepGuards(t *testing.T) {
	s := connect(t, nil)
	s.mustRun("CREATE TABLE t AS SELECT i, if(i % 2 = 0, i::VARCHAR, 'odd') s FROM range(100) r(i)")
	for _, sides := range []string{"a.s::INT < b.i", "b.s::INT > a.i"} {
		query := "SELECT count(b.i) FROM t a LEFT JOIN t b ON a.i % 2 + b.i % 2 = 0 AND " + sides
		if got := s.mustRun(query).Rows[0][0]; got != "1225" {
			t.Errorf("%s\ngave %s", query, got)
		}
	}
}

// Testing every pair of these rows would take hours.
func TestRangeJoinsSkipThePairsThatFail(t *testing.T) {
	s := connect(t, nil)
	s.mustRun("CREATE TABLE t AS SELECT i, i * 7919 % 150000 x, i % 2 k FROM range(150000) r(i)")
	for query, want := range map[string]string{
		"t a JOIN t b ON abs(a.x - b.x) <= 1":                                                "449998",
		"t a FULL JOIN t b ON a.i < b.i AND a.x < b.x + 2 AND b.x < a.x + 2 WHERE a.i < b.i": "149999",
		"t a JOIN t b ON a.k = b.k AND a.i BETWEEN b.i AND b.i + 2":                          "299998",
		"(FROM t LIMIT 50000) a SEMI JOIN t b ON a.k = b.k AND a.x <> b.x":                   "50000",
		"t a ANTI JOIN t b ON a.x < b.x":                                                     "1",
		"(FROM t LIMIT 50000) a SEMI JOIN t b ON a.i < b.i AND a.i <= b.x + 50000":           "50000",
	} {
		if got := s.mustRun("SELECT count(*) FROM " + query).Rows[0][0]; got != want {
			t.Errorf("%s\ngave %s, want %s", query, got, want)
		}
	}
}

package sql

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/engine"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// keyedTable is a table t whose key is made from a number.
type keyedTable struct {
	columns string   // the key's, with their types
	unique  string   // how the key is declared, if it is
	key     []string // an expression for each column of the key, in which # is the number
}

var keyedTables = map[string]keyedTable{
	"integer":   {"k0 INTEGER", "PRIMARY KEY", []string{"#"}},
	"text":      {"k0 VARCHAR", "UNIQUE", []string{"repeat('k', # % 20) || #"}},
	"uuid":      {"k0 UUID", "PRIMARY KEY", []string{"('00000000-0000-4000-8000-' || lpad((#)::VARCHAR, 12, '0'))::UUID"}},
	"composite": {"k0 DECIMAL(9,1), k1 VARCHAR", "PRIMARY KEY", []string{"(# // 100)::DECIMAL(9,1)", "'k' || # % 100"}},
	"no key":    {"k0 DOUBLE", "", []string{"(# * 0.5)::DOUBLE"}},
}

// keyedRows is enough for a segment to be cut.
const keyedRows = 10_000

func (k keyedTable) names() string { return strings.Join([]string{"k0", "k1"}[:len(k.key)], ", ") }

func (k keyedTable) values(number any) string {
	return strings.ReplaceAll(strings.Join(k.key, ", "), "#", fmt.Sprint(number))
}

func (k keyedTable) equals(number any) string {
	var conds []string
	for i, e := range k.key {
		conds = append(conds, fmt.Sprintf("k%d = %s", i, strings.ReplaceAll(e, "#", fmt.Sprint(number))))
	}
	return "(" + strings.Join(conds, " AND ") + ")"
}

func (k keyedTable) create() []string {
	constraint := ""
	if k.unique != "" {
		constraint = fmt.Sprintf(", %s (%s)", k.unique, k.names())
	}
	shuffled := fmt.Sprintf("(SELECT range * 7919 %% %d AS i FROM range(%[1]d))", keyedRows)
	return []string{
		fmt.Sprintf("CREATE OR REPLACE TABLE t (%s, n BIGINT%s)", k.columns, constraint),
		fmt.Sprintf("INSERT INTO t SELECT %s, i FROM %s", k.values("i"), shuffled),
	}
}

// statement returns a random one. A failure would end DuckDB's transaction, so inside one it cannot fail.
func (k keyedTable) statement(rnd *rand.Rand, inTransaction bool) string {
	number := func() int { // of few enough that they meet again, and some past the table's
		return rnd.IntN(60) * keyedRows / 50
	}
	a, b, n := number(), number(), rnd.IntN(1000)
	several := fmt.Sprintf("(SELECT %d + range AS i FROM range(%d))", a, 1+rnd.IntN(50))
	safe := []string{
		fmt.Sprintf("FROM t WHERE %s", k.equals(a)),
		fmt.Sprintf("FROM t WHERE %s OR %s", k.equals(a), k.equals(b)),
		fmt.Sprintf("FROM t WHERE (%s, 0) IN ((%s, 0), (%s, 0))", k.names(), k.values(a), k.values(b)),
		fmt.Sprintf("FROM t WHERE %s AND n = %d", k.equals(a), a),
		fmt.Sprintf("SELECT i, n FROM %s LEFT JOIN t ON %s", several, k.equals("i")),
		fmt.Sprintf("UPDATE t SET n = n + %d WHERE %s", n, k.equals(a)),
		fmt.Sprintf("UPDATE t SET n = %d WHERE %s", n, k.equals(a)),
		fmt.Sprintf("UPDATE t SET n = n - i FROM %s WHERE %s", several, k.equals("i")),
		fmt.Sprintf("DELETE FROM t WHERE %s", k.equals(a)),
	}
	if k.unique != "" {
		safe = append(safe,
			fmt.Sprintf("INSERT OR REPLACE INTO t VALUES (%s, %d)", k.values(a), n),
			fmt.Sprintf("INSERT OR IGNORE INTO t SELECT %s, %d FROM %s", k.values("i"), n, several),
			fmt.Sprintf("INSERT INTO t VALUES (%s, %d) ON CONFLICT DO UPDATE SET n = n + excluded.n", k.values(a), n))
	}
	if !inTransaction {
		safe = append(safe,
			fmt.Sprintf("INSERT INTO t VALUES (%s, %d)", k.values(a), n),
			fmt.Sprintf("INSERT INTO t VALUES (%s%d)", strings.Repeat("NULL, ", len(k.key)), n),
			fmt.Sprintf("UPDATE t SET k0 = %s WHERE %s", strings.ReplaceAll(k.key[0], "#", fmt.Sprint(b)), k.equals(a)))
	}
	return safe[rnd.IntN(len(safe))]
}

func (k keyedTable) workload(rnd *rand.Rand) []string {
	statements := k.create()
	for range 8 {
		for range 10 {
			statements = append(statements, k.statement(rnd, false))
		}
		statements = append(statements, "BEGIN")
		for range 8 {
			statements = append(statements, k.statement(rnd, true))
		}
		statements = append(statements, []string{"COMMIT", "ROLLBACK"}[rnd.IntN(2)])
	}
	return append(statements, "FROM t")
}

func TestKeyedWorkloads(t *testing.T) {
	rnd := rand.New(rand.NewPCG(1, 2))
	var statements []string
	for _, name := range slices.Sorted(maps.Keys(keyedTables)) {
		statements = append(statements, keyedTables[name].workload(rnd)...)
	}
	want := duckDB(t, statements)
	dir := t.TempDir()
	inDirectory := connect(t, map[string]string{"uri": dir})
	reader := connect(t, map[string]string{"uri": dir, "ursus.read_only": "true"})
	sessions := map[string]*session{
		"in memory":       connect(t, nil),
		"in a directory":  inDirectory,
		"without indexes": connect(t, map[string]string{engine.OptionDisabled: "indexes"}),
	}
	inTransaction := false
	for i, statement := range statements {
		isQuery := strings.HasPrefix(statement, "FROM") || strings.HasPrefix(statement, "SELECT")
		if !isQuery {
			want[i].Names = nil // only whether it fails is compared
		}
		for name, s := range sessions {
			if d := differs(statement, s.run(statement), want[i]); d != "" {
				t.Fatalf("%s, statement %d: %s\n%s", name, i, statement, d)
			}
		}
		inTransaction = statement == "BEGIN" || inTransaction && statement != "COMMIT" && statement != "ROLLBACK"
		if isQuery && !inTransaction {
			if d := differs(statement, reader.run(statement), want[i]); d != "" {
				t.Fatalf("a reader, statement %d: %s\n%s", i, statement, d)
			}
		}
	}
}

func TestAPointQueryUsesAnIndex(t *testing.T) {
	for name, k := range keyedTables {
		s := connect(t, nil)
		s.mustRun(strings.Join(k.create(), ";"))
		for _, query := range []string{
			"FROM t WHERE " + k.equals(5),
			"FROM t WHERE " + k.equals(5) + " OR " + k.equals(700),
			"FROM t WHERE " + strings.ReplaceAll(k.equals(5), "=", "IS NOT DISTINCT FROM"),
			fmt.Sprintf("FROM t WHERE (%s, 0) = (%s, 0)", k.names(), k.values("5::BIGINT")),
			fmt.Sprintf("FROM t WHERE (%s, 0) IN ((%s, 0), (%s, 0))", k.names(), k.values(5), k.values(700)),
			"SELECT n FROM range(3) r(i) JOIN t ON " + k.equals("i"),
		} {
			s.mustRun(strings.Repeat(query+";", 8))
			if work := s.work(query); !strings.Contains(work, "indexes=1") {
				t.Errorf("%s: %s\n%s", name, query, work)
			}
		}
	}
}

// Keys that are equal without being the same bits, and conditions that allow more than they seem to.
func TestAnIndexFindsWhatAScanFinds(t *testing.T) {
	for _, c := range []struct {
		typ, key string
		conds    map[string]int // how many rows each has
	}{
		{"DOUBLE", "if(i = 1, 'nan'::DOUBLE, -(i::DOUBLE))", map[string]int{"k = 0": 1, "k = -('nan'::DOUBLE)": 1}},
		{"DECIMAL(9,2)", "i / 4", map[string]int{"k = 1": 1, "k = 1.500": 1, "k = 1.501": 0, "(k, n) = (1.501, 6)": 0}},
		{"INTERVAL", "to_days(i::INTEGER)", map[string]int{"k IN (INTERVAL 1 MONTH, INTERVAL 48 HOUR)": 2}},
		{"CATEGORICAL", "'k' || i", map[string]int{"k = 'k7'": 1, "(k, n) IN (('k7', 7), ('k8', 7), ('x', 7))": 1}},
		{"INTEGER", "i", map[string]int{
			"k = 1.0": 1, "k = 1.5": 0, "k IN (1, NULL)": 1, "k IS NOT DISTINCT FROM NULL": 1,
			"(k, n) IN ((4294967297, 1), (2, 2))":                    1,
			"(k, n) IN ((NULL, -1), (2, 2))":                         2,
			"(k, n) IS NOT DISTINCT FROM (NULL, -1)":                 1,
			"k = 1 AND n = 1 OR n = 2":                               2,
			"k = 1 AND n = 1 OR k IS NULL AND n < 0":                 2,
			"(k / 1, n)::STRUCT(k INTEGER, n BIGINT) = row(3, 3)":    1,
			"(k, n)::STRUCT(k BOOLEAN, n BOOLEAN) = row(true, true)": 999,
		}},
	} {
		s := connect(t, nil)
		s.mustRun(fmt.Sprintf("CREATE TABLE t (k %s UNIQUE, n BIGINT)", c.typ))
		s.mustRun(fmt.Sprintf("INSERT INTO t SELECT %s, i FROM range(1000) r(i) UNION ALL SELECT NULL, -1", c.key))
		for cond, want := range c.conds {
			for round := range 10 { // the first rounds scan
				if got := len(s.mustRun("FROM t WHERE " + cond).Rows); got != want {
					t.Fatalf("%s, round %d: %d rows have %s, not %d", c.typ, round, got, cond, want)
				}
			}
		}
	}
}

// An index that one snapshot has built must not show another snapshot rows that are not its own.
func TestSnapshotsShareIndexes(t *testing.T) {
	k := keyedTables["text"]
	for _, options := range []map[string]string{nil, {"uri": t.TempDir()}} {
		s := connect(t, options)
		s.mustRun(strings.Join(k.create(), ";"))
		old := &session{t: t, conn: testenv.Must(s.db.Open(t.Context()))}
		old.mustRun("BEGIN" + strings.Repeat("; FROM t WHERE "+k.equals(0), 8))
		for i := range 6 {
			s.mustRun(fmt.Sprintf("UPDATE t SET k0 = %s WHERE %s", k.values(keyedRows+i), k.equals(i)))
			s.mustRun("DELETE FROM t WHERE " + k.equals(100+i))
			query := fmt.Sprintf("SELECT n FROM t WHERE k0 IN (%s, %s) ORDER BY n", k.values(i), k.values(100+i))
			got := fmt.Sprint(s.mustRun(query).Rows, old.mustRun(query).Rows)
			if want := fmt.Sprintf("[] [[%d] [%d]]", i, 100+i); got != want {
				t.Fatalf("the new and the old snapshot see %s, not %s", got, want)
			}
		}
		_ = old.conn.Close()
	}
}

package sql

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/optimize"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// oneTable is a catalog with t (a INTEGER, b VARCHAR, d DATE), and the view loop, which reads itself.
type oneTable struct{ source.Source }

func (oneTable) Fields() []column.Field {
	return []column.Field{
		{Name: "a", Type: intType}, {Name: "b", Type: textType}, {Name: "d", Type: column.Of(column.Date)},
	}
}
func (oneTable) Stats() source.Stats { return source.Stats{Rows: 10} }
func (oneTable) Names() []plan.Name  { return []plan.Name{{Table: "t"}} }
func (oneTable) Current() plan.Name  { return plan.Name{Catalog: "c", Schema: "main"} }

func (oneTable) IndexOwner(_, _ string) plan.Name { return plan.Name{} }

func (c oneTable) Lookup(_ context.Context, name plan.Name) (*Relation, error) {
	switch name.Table {
	case "t":
		return &Relation{Name: plan.Name{Table: "t"}, Source: c, Stored: true}, nil
	case "loop":
		return &Relation{Name: plan.Name{Table: "loop"}, SQL: "FROM loop", Fields: c.Fields()}, nil
	}
	return nil, nil
}

func bind(text string) (stmt plan.Statement, params []*column.Type, err error) {
	s, err := Parse(text)
	if err != nil || s.Len() == 0 {
		return nil, nil, err
	}
	return Bind(context.Background(), s, 0, Env{Catalog: oneTable{}, Func: &function.Env{}})
}

func TestParameterTypes(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT ?":                                             "[NULL]",
		"SELECT ?::DATE, a + ?, upper(?) FROM t":               "[DATE INTEGER VARCHAR]",
		"FROM t WHERE a = ? AND ? < d AND b LIKE ? AND ?":      "[INTEGER DATE VARCHAR BOOLEAN]",
		"FROM t WHERE d BETWEEN ? AND ? AND ? BETWEEN a AND 9": "[DATE DATE INTEGER]",
		"FROM t WHERE b IN (?, ?, ?, ?) LIMIT ? OFFSET ?":      "[VARCHAR VARCHAR VARCHAR VARCHAR BIGINT BIGINT]",
		"FROM t WHERE ? IN (SELECT d FROM t)":                  "[DATE]",
		"FROM t WHERE $x IS NULL OR a = $x":                    "[INTEGER]",
		"SELECT coalesce(d, $2), if(a > 1, $1, b) FROM t":      "[VARCHAR DATE]",
		"INSERT INTO t (d, a) VALUES (?, ?), (?, 1)":           "[DATE INTEGER DATE]",
		"INSERT INTO t SELECT ?, ?, ?":                         "[INTEGER VARCHAR DATE]",
		"UPDATE t SET d = ? WHERE a = ?":                       "[DATE INTEGER]",
		"DELETE FROM t WHERE b = $name":                        "[VARCHAR]",
		"FROM range(?)":                                        "[BIGINT]",
		"COPY t TO ?":                                          "[VARCHAR]",
	} {
		if _, params, err := bind(text); err != nil || fmt.Sprint(params) != want {
			t.Errorf("%s: got %v, %v; want %s", text, params, err, want)
		}
	}
}

// TestGrowthIsBounded tries short texts whose meaning doubles at every step, or has no end.
func TestGrowthIsBounded(t *testing.T) {
	aliases := "SELECT a AS x0"
	for i := range 60 {
		aliases += fmt.Sprintf(", x%d + x%[1]d AS x%d", i, i+1)
	}
	nested := func(before, after string) string {
		return "SELECT " + strings.Repeat(before, 60) + "a" + strings.Repeat(after, 60) + " FROM t"
	}
	for text, want := range map[string]string{
		aliases + " FROM t":                                                  "too large",
		nested("(", " BETWEEN false AND true)"):                              "too large",
		nested("CASE ", " WHEN 1 THEN 1 WHEN 2 THEN 2 END"):                  "tokens",
		"FROM t" + strings.Repeat(", t", 2000):                               "joins",
		"SELECT 1" + strings.Repeat(", (SELECT max(a) FROM t)", 2000):        "joins",
		"FROM t GROUP BY a + 1" + strings.Repeat(", a", 300):                 "keys",
		"FROM t GROUP BY (a" + strings.Repeat(", a", 300) + ")":              "keys",
		"SELECT 1" + strings.Repeat(" EXCEPT SELECT 1 UNION SELECT 1", 2100): "nests deeper",
		"FROM loop": "in terms of itself",
	} {
		if _, _, err := bind(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzSQL(f *testing.F) {
	for _, text := range []string{
		"SELECT a + 1 AS x, count(*), max(b) FILTER (a > 1) FROM t WHERE d > '2020-01-01' " +
			"GROUP BY ROLLUP (x) HAVING x > 0 ORDER BY 2 LIMIT 3",
		"WITH c(x) AS (VALUES (1), (2), (-3), (4.5), (?)) " +
			"FROM c, LATERAL (FROM t WHERE a > x LIMIT 1) FULL JOIN t u USING (a)",
		"SELECT (SELECT count(*) FROM t WHERE a < o.a), (a, b) NOT IN (SELECT a, b FROM t), " +
			"a > ALL (FROM range(3)) FROM t o",
		"SELECT sum(a) OVER (PARTITION BY b ORDER BY d RANGE INTERVAL 1 DAY PRECEDING), " +
			"lag(b, 1) OVER () FROM t QUALIFY true",
		"SELECT * EXCLUDE (b) REPLACE (1 AS a), min(COLUMNS('a')), unnest([{'k': [a][1:]}]).k, " +
			"[x FOR x IN [1]] FROM t GROUP BY ALL",
		"SELECT DISTINCT ON (a) CASE a WHEN 1 THEN TRY(b::INT[2]) END FROM t ASOF JOIN t u USING (a) " +
			"UNION BY NAME FROM (DESCRIBE t)",
		"CREATE TABLE u (a DECIMAL(4, 1) PRIMARY KEY DEFAULT 1, s STRUCT(m MAP(INT, TEXT)) CHECK (a IN (1, 2)))",
		"INSERT INTO t (b, a) VALUES (DEFAULT, $x)",
		"UPDATE t SET a = u.a FROM t u",
		"DELETE FROM t USING unnest([1])",
		"CREATE VIEW v (x) AS FROM t",
		"ALTER TABLE t ADD e INT DEFAULT 1",
		"COPY t (a) TO 'f' (PARTITION_BY (a, b), X {a: 1})",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		stmt, _, err := bind(text)
		if q, ok := stmt.(*plan.Query); ok && err == nil {
			var root plan.Node
			root, err = optimize.Plan(q.Root)
			if err == nil && len(root.Columns()) != len(q.Fields) {
				t.Errorf("the plan has %d columns for %d fields", len(root.Columns()), len(q.Fields))
			}
		}
		if err != nil && (errs.KindOf(err) == errs.Internal || errs.Position(err) > len(text)) {
			t.Error(err)
		}
	})
}

func BenchmarkSelectOne(b *testing.B) {
	for b.Loop() {
		stmt, _, _ := bind("SELECT 1")
		if _, err := optimize.Plan(stmt.(*plan.Query).Root); err != nil {
			b.Fatal(err)
		}
	}
}

// faulty is a catalog that panics once it is asked for the current schema, which it takes an expression to do.
type faulty struct {
	oneTable
	asked *bool
}

func (c faulty) Current() plan.Name {
	if !*c.asked { // a second attempt would hide that the first was swallowed
		*c.asked = true
		panic("a bug")
	}
	return c.oneTable.Current()
}

func TestABugInTheBinderIsReported(t *testing.T) {
	for text, rows := range map[string]source.Source{
		"INSERT INTO t VALUES (?, ? || current_schema(), ?)": oneTable{},
		"SELECT unnest([current_schema()])":                  nil,
	} {
		env := Env{Catalog: faulty{asked: new(bool)}, Func: &function.Env{}, ParamRows: rows}
		_, _, err := Bind(t.Context(), testenv.Must(Parse(text)), 0, env)
		if errs.KindOf(err) != errs.Internal || !strings.Contains(fmt.Sprint(err), "a bug") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

package driver_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func TestSnapshotIsolation(t *testing.T) {
	bothKinds(t, func(t *testing.T, c *client) {
		c.exec("CREATE TABLE t AS SELECT 1 a; CREATE TABLE gone AS SELECT 2 a")
		reader, writer := c.another().manual(), c.another().manual()
		reader.want("FROM t", "1")
		writer.exec("INSERT INTO t VALUES (3); DROP TABLE gone; CREATE VIEW v AS FROM t; CREATE TEMP TABLE mine (a INT)")
		writer.want("FROM v", "1; 3")
		c.want("FROM t UNION ALL FROM gone", "1; 2")
		ok(writer.Commit(t.Context()))
		c.want("FROM v", "1; 3")

		reader.want("FROM t UNION ALL FROM gone", "1; 2")
		reader.refuse("FROM v", adbc.StatusNotFound, "v")
		ok(reader.Commit(t.Context()))
		reader.want("FROM v", "1; 3")
		reader.refuse("FROM mine", adbc.StatusNotFound, "mine")

		writer.exec("DELETE FROM t; DROP TABLE mine")
		ok(writer.Rollback(t.Context()))
		writer.want("FROM t UNION ALL FROM mine", "1; 3")
		writer.exec("INSERT INTO t VALUES (4)")
		ok(writer.options().SetOption(adbc.OptionKeyAutoCommit, "true"))
		writer.exec("BEGIN; INSERT INTO t VALUES (5)")
		writer.refuse("BEGIN", adbc.StatusInvalidState, "already")
		ok(writer.Close())
		c.want("FROM t", "1; 3; 4")
	})
}

func TestConcurrentWrites(t *testing.T) {
	const conflict = ""
	bothKinds(t, func(t *testing.T, c *client) {
		a, b := c.another().manual(), c.another().manual()
		for _, test := range [][3]string{
			{"INSERT INTO t VALUES (3)", "INSERT INTO t VALUES (4)", "1; 2; 3; 4"},
			{"INSERT INTO t VALUES (3)", "UPDATE t SET a = a * 10", "10; 20; 3"},
			{"DELETE FROM t", "INSERT INTO t VALUES (3)", "3"},
			{"UPDATE t SET a = 0 WHERE a = 9", "DELETE FROM t WHERE a = 1", "2"},
			{strings.Repeat("INSERT INTO t VALUES (3);", 9), "DELETE FROM t WHERE a = 1", "2" + strings.Repeat("; 3", 9)},
			{"DELETE FROM t WHERE a = 1", strings.Repeat("INSERT INTO t VALUES (3);", 9), "2" + strings.Repeat("; 3", 9)},
			{"CREATE TABLE u (a INT)", "CREATE TABLE u (a INT); DROP TABLE u", "1; 2"},
			{"UPDATE t SET a = a + 1", "UPDATE t SET a = a + 1", conflict},
			{"DELETE FROM t WHERE a = 1", "UPDATE t SET a = 5", conflict},
			{"DROP TABLE t", "INSERT INTO t VALUES (3)", conflict},
			{"INSERT INTO t VALUES (3)", "DROP TABLE t", conflict},
			{"CREATE OR REPLACE TABLE t (a INT)", "INSERT INTO t VALUES (3)", conflict},
			{"CREATE TABLE u (a INT)", "CREATE VIEW U AS SELECT 1", conflict},
			{"INSERT INTO keyed VALUES (1)", "INSERT INTO keyed VALUES (1)", conflict},
			{"DROP SCHEMA s", "CREATE TABLE s.u (a INT)", conflict},
			{"CREATE TABLE s.u (a INT)", "DROP SCHEMA s", conflict},
		} {
			c.exec(`DROP SCHEMA IF EXISTS s CASCADE; CREATE SCHEMA s; DROP TABLE IF EXISTS u; DROP TABLE IF EXISTS witness;
				CREATE OR REPLACE TABLE t AS FROM (VALUES (1), (2)) v(a); CREATE OR REPLACE TABLE keyed (a INT PRIMARY KEY)`)
			a.exec(test[0])
			b.exec(test[1] + "; CREATE TABLE witness (a INT)")
			ok(a.Commit(t.Context()))
			if err := b.Commit(t.Context()); test[2] == conflict {
				equal(t, "SQLSTATE", fails(t, err, adbc.StatusInvalidState, "write conflict").SqlState, [5]byte([]byte("40001")))
				b.refuse("FROM witness", adbc.StatusNotFound, "witness")
				ok(b.Rollback(t.Context()))
			} else {
				ok(err)
				c.want("FROM t UNION ALL FROM witness", test[2])
			}
		}
	})
}

func TestNoUpdateIsLostUnderAutocommit(t *testing.T) {
	bothKinds(t, func(t *testing.T, c *client) {
		c.exec("CREATE TABLE counter AS SELECT 0 n")
		var workers sync.WaitGroup
		for range 6 {
			conn := c.another()
			workers.Go(func() {
				for range 15 {
					testenv.Must(conn.try("UPDATE counter SET n = n + 1"))
					testenv.Must(conn.tryIngest("log", createAppend, streamOf(record("a", i64, "[1, 2]"))))
				}
			})
		}
		workers.Wait()
		c.want("SELECT (FROM counter), count(*), sum(a)::INT FROM log", "90 180 270")
	})
}

func TestAnOpenResultKeepsItsSnapshot(t *testing.T) {
	bothKinds(t, func(t *testing.T, c *client) {
		c.exec("SET threads = 1; SET memory_limit = '1MB'; BEGIN; CREATE TABLE t AS FROM range(800000)")
		uncommitted := c.stream("FROM t")
		c.exec("ROLLBACK; CREATE TABLE t AS FROM range(800000)")
		committed := c.stream("FROM t")
		c.exec("BEGIN")
		repeated := c.stream("SELECT count(*) + ? FROM t", record("0", i64, "[0, 1]"))
		c.exec("DELETE FROM t WHERE range > 5; COMMIT; DROP TABLE t")
		c.shut()
		for _, recs := range [][]arrow.RecordBatch{
			testenv.Must(arrowtest.Drain(uncommitted)), testenv.Must(arrowtest.Drain(committed)),
		} {
			last := recs[len(recs)-1]
			equal(t, "the last row", text(last.NewSlice(last.NumRows()-1, last.NumRows())), "799999")
		}
		equal(t, "counts", text(testenv.Must(arrowtest.Drain(repeated))...), "800000; 800001")
	})
}

func TestReadOnly(t *testing.T) {
	c := open(t, nil)
	c.exec("CREATE TABLE t (a INT); BEGIN TRANSACTION READ ONLY")
	c.refuse("INSERT INTO t VALUES (1)", adbc.StatusUnauthorized, "read-only")
	c.exec("COMMIT; INSERT INTO t VALUES (1)")
	ok(c.options().SetOption(adbc.OptionKeyReadOnly, "true"))
	for _, sql := range []string{"DROP TABLE t", "DELETE FROM t", "CREATE SCHEMA s", "CREATE VIEW v AS SELECT 1"} {
		c.refuse(sql, adbc.StatusUnauthorized, "read-only")
	}
	c.want("CREATE TEMP TABLE u AS FROM t; FROM u", "1")
}

// Random writes in random transactions leave what a slice would hold.
func TestWritesAgreeWithAModel(t *testing.T) {
	bothKinds(t, func(t *testing.T, c *client) {
		c.exec("CREATE TABLE t (a BIGINT, s VARCHAR, l BIGINT[])")
		c.manual()
		var committed, model []int
		rnd := rand.New(rand.NewPCG(1, 2))
		for range 400 {
			n, by := rnd.IntN(40), 2+rnd.IntN(9)
			switch rnd.IntN(10) {
			case 0:
				before := len(model)
				model = slices.DeleteFunc(model, func(a int) bool { return a%by == 0 })
				equal(t, "deleted", c.exec(fmt.Sprintf("DELETE FROM t WHERE a %% %d = 0", by)), int64(before-len(model)))
			case 1:
				c.exec(fmt.Sprintf("UPDATE t SET a = a + %d, s = repeat('x', (a + %[1]d) %% 20), l = [a + %[1]d] "+
					"WHERE a %% %d = 1", n, by))
				for i, a := range model {
					if a%by == 1 {
						model[i] += n
					}
				}
			case 2, 3:
				ok(c.Commit(t.Context()))
				committed = slices.Clone(model)
			case 4:
				ok(c.Rollback(t.Context()))
				model = slices.Clone(committed)
			default:
				c.exec("INSERT INTO t SELECT range, repeat('x', range % 20), [range] FROM range(?)", record("0", sequence(n, n+1)))
				for a := range n {
					model = append(model, a)
				}
			}
			want := make([]string, len(model))
			for i, a := range model {
				want[i] = fmt.Sprint(a, a%20, a)
			}
			c.want("SELECT a, length(s), l[1] FROM t", strings.Join(want, "; "))
		}
	})
}

package driver_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
)

func TestParametersCountAgainstTheLimit(t *testing.T) {
	c := open(t, options{"ursus.memory_limit": "1MB"})
	c.exec("CREATE TABLE t (a BIGINT)")
	rows := record("0", sequence(0, 50_000))
	endless := &produced{schema: rows.Schema(), next: func(int) (arrow.RecordBatch, error) { return rows, nil }}
	st := c.statement("INSERT INTO t VALUES (?)")
	defer st.Close()
	ok(st.BindStream(t.Context(), endless))
	fails(t, errOf(st.ExecuteUpdate(t.Context())), adbc.StatusIO,
		"bound parameters need more memory than ursus.memory_limit")

	result := c.stream("SELECT ?", rows)
	c.refuse("INSERT INTO t VALUES (?)", adbc.StatusIO, "bound parameters", rows)
	result.Release()
	for range 3 {
		equal(t, "inserted", c.exec("INSERT INTO t VALUES (?)", rows), 50_000)
	}
}

// Rows that share one large value while the query runs each get a copy in a result, or in a sort.
func TestRepeatedValuesLeaveInSmallRecords(t *testing.T) {
	c := open(t, options{"ursus.memory_limit": "64MB"})
	for _, query := range []string{
		"SELECT first_value(repeat('x', if(i = 0, 40000, 1))) OVER (ORDER BY i) FROM range(1000) t(i)",
		"SELECT s FROM range(1000) t(i) JOIN (SELECT k, repeat('x', 40000 + k) s FROM range(2) u(k)) ON k = i % 2",
		"SELECT l FROM range(1000), (SELECT list(i) l FROM range(5000) t(i))",
		"SELECT l FROM range(1000) u(k), (SELECT list(i) l FROM range(5000) t(i)) ORDER BY -k",
	} {
		stream, rows := c.stream(query), int64(0)
		for stream.Next() {
			n := stream.RecordBatch().NumRows()
			if rows += n; n > 250 {
				t.Errorf("%s\ngave a record of %d rows", query, n)
			}
		}
		ok(stream.Err())
		stream.Release()
		equal(t, query, rows, 1000)
	}
}

func TestClosingGivesUpABegunExport(t *testing.T) {
	sql := fmt.Sprintf("COPY (SELECT 1 a, 2 b) TO '%s' (FORMAT parquet, PARTITION_BY (a), OVERWRITE)",
		filepath.Join(t.TempDir(), "out"))
	begin := func(c *client) error {
		st := c.statement(sql)
		ok(st.SetOption("ursus.export.step", "begin"))
		return errOf(st.ExecuteUpdate(t.Context()))
	}
	first, second, third := open(t, nil), open(t, nil), open(t, nil)
	ok(begin(first))
	ok(first.another().Close())
	if begin(second) == nil {
		t.Fatal("two exports hold one destination")
	}
	ok(first.Close())
	ok(begin(second))
	ok(second.db.Close())
	ok(begin(third))
}

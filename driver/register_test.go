package driver_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
	"github.com/ursusbridge/ursusbridge/ursustest"
)

func TestRegisteredTablesHandOnTheirBuffers(t *testing.T) {
	c, rec := open(t, nil).manual(), record("n", i64, "[1, 2, null]", "s", utf8, `["a", "bb", "ccc"]`)
	c.exec("CREATE TABLE stored (a INT); COMMIT; FROM stored")
	frame := ursustest.NewFrame(rec.Schema(), rec)
	ok(c.db.RegisterFrame("frame", frame))
	ok(driver.RegisterLazyFrame(c.db, "lazy", frame.Lazy()))
	ok(c.db.RegisterStream("stream", rec.Schema(), func(context.Context, driver.Request) (array.RecordReader, error) {
		return streamOf(rec), nil
	}))
	for _, table := range []string{"frame", "lazy", "stream"} {
		got := c.fetch("SELECT * FROM " + table)
		equal(t, table, text(got...), text(rec))
		for i := range 2 {
			equal(t, table, address(got[0].Column(i)), address(rec.Column(i)))
		}
		c.want("SELECT count(*) FROM "+table+" a, "+table+" b", "9")
		c.want("SELECT s FROM "+table+" WHERE n > 1 LIMIT 1", "bb")
		c.want("SELECT n FROM "+table+" LIMIT 1 OFFSET 1", "2")
		c.refuse("DROP TABLE "+table, adbc.StatusAlreadyExists, "registered")
		c.refuse("CREATE TABLE "+table+" (a INT)", adbc.StatusAlreadyExists, "registered")
		ok(c.db.Unregister(table))
		c.refuse("FROM "+table, adbc.StatusNotFound, table)
	}
	fails(t, c.db.RegisterFrame("STORED", frame), adbc.StatusAlreadyExists, "stored")
	late := record("t", arrow.FixedWidthTypes.Time32s, "[90000]")
	fails(t, c.db.RegisterFrame("late", ursustest.NewFrame(late.Schema(), late)), adbc.StatusInvalidData,
		`column "t", row 0`)
}

func TestAStreamIsToldWhatIsWanted(t *testing.T) {
	c, rec := open(t, nil), record("a", i64, "[1, 2]", "b", i64, "[3, 4]", "c", i64, "[5, 6]")
	var asked driver.Request
	ok(c.db.RegisterStream("s", rec.Schema(), func(_ context.Context, req driver.Request) (array.RecordReader, error) {
		if asked = req; len(req.Columns) == 3 {
			return nil, errors.New("too much")
		}
		return streamOf(record("c", rec.Column(2), "a", rec.Column(0))), nil
	}))
	for _, test := range [][3]string{
		{"SELECT c, a FROM s LIMIT 1", "5 1", "{[a c] 1}"},
		{"SELECT a FROM s WHERE c = 6 LIMIT 1", "2", "{[a c] -1}"},
		{"SELECT count(*) FROM s", "2", "{[] -1}"},
	} {
		c.want(test[0], test[1])
		equal(t, test[0], fmt.Sprint(asked), test[2])
	}
	c.refuse("SELECT b FROM s", adbc.StatusInvalidData, `"b"`)
	c.refuse("FROM s", adbc.StatusIO, `table "s": too much`)
}

func TestResultsFlowBackIntoUrsus(t *testing.T) {
	c := open(t, nil)
	c.exec("CREATE TABLE t AS FROM range(3)")
	lazy := ursustest.ScanArrow(c.db.Opener(t.Context(), "SELECT range * 2 AS n FROM t"))
	ok(driver.RegisterLazyFrame(c.db, "doubled", lazy))
	equal(t, "frame", text(testenv.Must(testenv.Must(lazy.Collect(t.Context())).Record())), "0; 2; 4")
	c.want("SELECT max(n) FROM doubled", "4")
}

func TestAResultStreamsAndStopsWhenDropped(t *testing.T) {
	c, rec := open(t, options{"ursus.threads": "2"}), record("a", sequence(0, 8192))
	var read, opened atomic.Int64
	ok(c.db.RegisterStream("endless", rec.Schema(), func(context.Context, driver.Request) (array.RecordReader, error) {
		opened.Add(1)
		next := func(int) (arrow.RecordBatch, error) { read.Add(1); return rec, nil }
		return &produced{schema: rec.Schema(), next: next, done: func() { opened.Add(-1) }}, nil
	}))
	goroutines := runtime.NumGoroutine()
	stream := c.stream("SELECT a + 1 FROM endless")
	equal(t, "a record", stream.Next(), true)
	time.Sleep(20 * time.Millisecond)
	if read.Load() > 100 {
		t.Fatalf("an unread result took %d batches", read.Load())
	}
	stream.Release()
	equal(t, "streams open after Release", opened.Load(), 0)

	for range 20 {
		c.stream("SELECT a + 1 FROM endless").Next()
	}
	eventually(t, func() bool { return opened.Load() == 0 && runtime.NumGoroutine() <= goroutines })
}

func eventually(t *testing.T, done func() bool) {
	t.Helper()
	for tries := 0; !done(); tries++ {
		if tries == 2000 {
			t.Fatal("what was abandoned was never cleaned up")
		}
		runtime.GC()
		time.Sleep(5 * time.Millisecond)
	}
}

func TestAStreamOutlivesItsStatement(t *testing.T) {
	c := open(t, options{"ursus.batch_rows": "2"})
	st := c.statement("FROM range(5)")
	first, _, err := st.ExecuteQuery(t.Context())
	ok(err)
	ok(st.SetSqlQuery("SELECT 9"))
	query(t, st)
	ok(st.Close())
	c.shut()
	equal(t, "rows", text(testenv.Must(arrowtest.Drain(first))...), "0; 1; 2; 3; 4")
}

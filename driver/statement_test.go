package driver_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func fieldsOf(schema *arrow.Schema) string {
	var parts []string
	for _, f := range schema.Fields() {
		parts = append(parts, f.Name+":"+f.Type.String())
	}
	return strings.Join(parts, " ")
}

func TestParameters(t *testing.T) {
	c := open(t, nil)
	two := record("0", i64, "[1, 2]", "1", utf8, `["a", "'); DROP TABLE t; --"]`)
	c.want("SELECT ?, ?", "1 a; 2 '); DROP TABLE t; --", two)
	c.want("SELECT $2[1], $1, $1 + 1", "a 1 2; ' 2 3", two)
	c.want("SELECT $n, $s[1]", "1 a; 2 '", two)
	c.want("SELECT $a - $b", "4", record("b", i64, "[1]", "$a", i64, "[5]"))
	c.want("SELECT range FROM range(?)", "0; 0; 1; 2", record("0", i64, "[1, 0, 3]"))
	c.want("SELECT ? IS NULL, coalesce(?, 3)", "true 3", record("0", arrow.Null, "[null]", "1", arrow.Null, "[null]"))
	c.want("SELECT ?, ?", "", two.NewSlice(0, 0))

	c.refuse("SELECT ?", adbc.StatusInvalidArgument, "none is bound")
	c.refuse("SELECT ?", adbc.StatusInvalidArgument, "2 are bound", two)
	c.refuse("SELECT 1", adbc.StatusInvalidArgument, "2 are bound", two)
	c.refuse("SELECT $a, $b", adbc.StatusInvalidArgument, "$a", record("b", i64, "[1]", "c", i64, "[2]"))
	c.refuse("SELECT ?; SELECT ?", adbc.StatusInvalidArgument, "one row", two)
}

func TestBoundValuesServeOneExecution(t *testing.T) {
	c := open(t, nil)
	st := c.statement("SELECT ? AS x", record("0", f64, "[1]"))
	equal(t, "schema", fieldsOf(testenv.Must(st.(adbc.StatementExecuteSchema).ExecuteSchema(t.Context()))), "x:float64")
	equal(t, "rows", testenv.Must(st.ExecuteUpdate(t.Context())), 1)
	fails(t, errOf(st.ExecuteUpdate(t.Context())), adbc.StatusInvalidArgument, "none is bound")
}

func TestSchemasAreInferred(t *testing.T) {
	c := open(t, nil)
	c.exec("CREATE TABLE t (id INTEGER, day DATE, name VARCHAR)")
	for sql, want := range map[string]string{
		"INSERT INTO t VALUES (?, ?, ?)":              "0:int32 1:date32 2:utf8",
		"SELECT ? FROM t WHERE day > ? LIMIT ?":       "0:null 1:date32 2:int64",
		"UPDATE t SET name = $name WHERE id = $which": "name:utf8 which:int32",
		"SELECT 1": "",
	} {
		equal(t, sql, fieldsOf(testenv.Must(c.statement(sql).GetParameterSchema())), want)
	}
	for sql, want := range map[string]string{
		"SELECT name, count(*) n FROM t WHERE id = ? GROUP BY 1": "name:utf8 n:int64",
		"DROP TABLE t": "",
	} {
		equal(t, sql, fieldsOf(testenv.Must(c.statement(sql).(adbc.StatementExecuteSchema).ExecuteSchema(t.Context()))), want)
	}
	c.want("FROM t", "")
}

func TestExecuteMany(t *testing.T) {
	bothKinds(t, func(t *testing.T, c *client) {
		c.exec("CREATE TABLE t (id INTEGER NOT NULL, n BIGINT DEFAULT 5)")
		const insert = "INSERT INTO t (id) VALUES (?)"
		equal(t, "rows", c.exec(insert, record("0", sequence(0, 100_000))), 100_000)
		equal(t, "no rows", c.exec(insert, record("0", sequence(0, 0))), 0)
		c.refuse(insert, adbc.StatusInvalidData, "", record("0", sequence(1<<31-99_999, 1<<31+1)))
		c.want("SELECT count(*), max(id), min(n) FROM t", "100000 99999 5")

		// Each row sees what the rows before it did, and a late failure takes them all back.
		c.manual().exec("DELETE FROM t WHERE id NOT IN (0, 2)")
		equal(t, "updated", c.exec("UPDATE t SET n = n * 10 + ? WHERE id = 0", record("0", i64, "[1, 2, 3]")), 3)
		c.exec("INSERT INTO t SELECT max(id) + ?, count(*) FROM t", record("0", i64, "[1, 10]"))
		c.refuse("UPDATE t SET id = ?", adbc.StatusIntegrity, "t.id", record("0", i64, "[1, null]"))
		ok(c.Commit(t.Context()))
		c.another().want("FROM t", "0 5123; 2 5; 3 2; 13 3")
	})
}

func TestScripts(t *testing.T) {
	c := open(t, nil)
	c.want("CREATE TABLE t (a INT); INSERT INTO t VALUES (?), (2); SELECT 0; SELECT a + ? FROM t;", "11; 12",
		record("0", i32, "[1]", "1", i32, "[10]"))
	c.refuse("INSERT INTO t VALUES (3); SELECT 'x'::INT; INSERT INTO t VALUES (4)", adbc.StatusInvalidData, "x")
	c.refuse("INSERT INTO t VALUES (5); SELEC", adbc.StatusInvalidArgument, "")
	c.exec("BEGIN; DELETE FROM t; ROLLBACK")
	c.exec(" -- nothing\n")
	c.want("FROM t", "1; 2; 3")
}

func TestErrors(t *testing.T) {
	c := open(t, options{"ursus.files.root": t.TempDir()})
	c.exec("CREATE TABLE t (a INT NOT NULL); CREATE SCHEMA s; CREATE VIEW s.v AS SELECT 1")
	for _, bad := range []struct {
		sql   string
		code  adbc.Status
		state string
		says  string
	}{
		{"SELECT 1,\n\t'日本' FROM FROM t", adbc.StatusInvalidArgument, "42601",
			"\nLINE 2:  '日本' FROM FROM t\n                     ^"},
		{"SELECT nope FROM t", adbc.StatusInvalidArgument, "42000", "\nLINE 1: SELECT nope FROM t\n               ^"},
		{"FROM missing", adbc.StatusNotFound, "42S02", "missing"},
		{"FROM 'missing.parquet'", adbc.StatusNotFound, "42S02", "missing.parquet"},
		{"DROP VIEW missing", adbc.StatusNotFound, "42S02", "missing"},
		{"CREATE TABLE T (b INT)", adbc.StatusAlreadyExists, "42S01", `"t"`},
		{"CREATE SCHEMA S", adbc.StatusAlreadyExists, "42S01", "S"},
		{"DROP TABLE s.v", adbc.StatusInvalidArgument, "42000", "view"},
		{"DROP SCHEMA s", adbc.StatusIntegrity, "23000", "CASCADE"},
		{"SELECT 2147483647 + 1", adbc.StatusInvalidData, "22000", ""},
		{"INSERT INTO t VALUES (NULL)", adbc.StatusIntegrity, "23000", "t.a"},
		{"SET \"ursus.files.root\" = '/'", adbc.StatusNotImplemented, "0A000", "SET"},
		{"COMMIT", adbc.StatusInvalidState, "HY010", "autocommit"},
		{"COPY t TO '../out.parquet'", adbc.StatusUnauthorized, "42501", "ursus.files.root"},
		{"FROM '../in.parquet'", adbc.StatusUnauthorized, "42501", "ursus.files.root"},
		{"SELECT " + strings.Repeat("(", 100_000), adbc.StatusInvalidArgument, "42000", "128"},
		{"SELECT 1" + strings.Repeat(" ", 16<<20), adbc.StatusInvalidArgument, "42000", "limit"},
	} {
		e := fails(t, errOf(c.try(bad.sql)), bad.code, bad.says)
		equal(t, e.Msg, string(e.SqlState[:]), bad.state)
	}
	c.exec("DROP SCHEMA s CASCADE; DROP TABLE IF EXISTS s.v; CREATE TABLE IF NOT EXISTS t AS SELECT 'x'::INT")
	fails(t, c.statement("FROM missing WHERE a = ?").Prepare(t.Context()), adbc.StatusNotFound, "missing")
	fails(t, c.statement("").SetSubstraitPlan(nil), adbc.StatusNotImplemented, "Substrait")

	st := c.statement("SELECT 1")
	c.shut()
	fails(t, errOf(st.ExecuteUpdate(t.Context())), adbc.StatusInvalidState, "connection is closed")
	fails(t, errOf(c.db.Open(t.Context())), adbc.StatusInvalidState, "database is closed")
}

func TestAnErrorInTheStreamStays(t *testing.T) {
	c := open(t, options{"ursus.batch_rows": "10"})
	stream := c.stream("SELECT CASE WHEN range < 25 THEN 1 ELSE 170141183460469231731687303715884105727 END::HUGEINT " +
		"AS h FROM range(30)")
	fails(t, errOf(arrowtest.Drain(stream)), adbc.StatusInvalidData, `column "h", row 25`)
	equal(t, "Next after the error", stream.Next(), false)
	fails(t, stream.Err(), adbc.StatusInvalidData, "row 25")
}

func TestOptions(t *testing.T) {
	c := open(t, options{"ursus.result.strings": "view", "ursus.memory_limit": "512MB", "ursus.threads": "3"})
	equal(t, "limit", testenv.Must(c.db.GetOptionInt("ursus.memory_limit")), 512_000_000)
	st := c.statement("SELECT 'a' AS s")
	levels := []adbc.GetSetOptions{c.db, c.options(), st.(adbc.GetSetOptions)}
	resultType := func() string {
		return fieldsOf(testenv.Must(st.(adbc.StatementExecuteSchema).ExecuteSchema(t.Context())))
	}
	for i, mode := range [][2]string{{"view", "string_view"}, {"large_utf8", "large_utf8"}, {"utf8", "utf8"}} {
		o := levels[i]
		ok(o.SetOptionBytes("ursus.result.strings", []byte(mode[0])))
		equal(t, mode[0], resultType(), "s:"+mode[1])
		equal(t, "inherited", testenv.Must(o.GetOptionInt("ursus.threads")), int64(3+i))
		ok(o.SetOptionDouble("ursus.threads", float64(4+i)))
		fails(t, o.SetOptionInt("ursus.threads", 0), adbc.StatusInvalidArgument, "ursus.threads")
		fails(t, o.SetOption("ursus.result.strings", "short"), adbc.StatusInvalidArgument, "view")
		fails(t, o.SetOption("ursus.nope", "1"), adbc.StatusNotImplemented, "ursus.nope")
		fails(t, errOf(o.GetOption("ursus.nope")), adbc.StatusNotFound, "ursus.nope")
		fails(t, errOf(o.GetOptionDouble("ursus.result.strings")), adbc.StatusNotFound, "number")
	}
	c.exec("SET threads = 1; SET TimeZone = 'Asia/Tokyo'; SET memory_limit = '1GiB'; CREATE SCHEMA s; USE s")
	equal(t, "SET threads", testenv.Must(c.options().GetOption("ursus.threads")), "1")
	equal(t, "SET memory_limit", testenv.Must(c.db.GetOptionInt("ursus.memory_limit")), 1<<30)
	equal(t, "USE", testenv.Must(c.options().GetOption(adbc.OptionKeyCurrentDbSchema)), "s")
	c.want("SELECT epoch(TIMESTAMPTZ '1970-01-01 09:00:00')", "0")

	fails(t, c.db.SetOption("uri", "elsewhere"), adbc.StatusInvalidState, "uri")
	fails(t, c.options().SetOption(adbc.OptionKeyIsolationLevel, string(adbc.LevelSerializable)),
		adbc.StatusNotImplemented, "snapshot")
	for _, bad := range []options{
		{"uri": "postgres://user:secret@host/db"}, {"uri": "ursus://host/dir"}, {"uri": "ursus:///dir?mode=ro"},
		{"ursus.time_zone": "Mars"},
		{"ursus.memory_limit": "lots"}, {"ursus.files.root": ""}, {"ursus.read_only": "maybe"},
	} {
		if e := fails(t, errOf(driver.Open(bad)), adbc.StatusInvalidArgument, ""); strings.Contains(e.Msg, "secret") {
			t.Fatal(e.Msg)
		}
	}
}

func TestCancel(t *testing.T) {
	const says = "was cancelled" // whichever step notices
	c := open(t, nil)
	endless := fmt.Sprintf("range(%d)", int64(1)<<60)
	for _, sql := range []string{
		"SELECT sum(range % 7) FROM " + endless, "CREATE TABLE t AS FROM " + endless + " WHERE range % 5 = 7",
	} {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(5*time.Millisecond, cancel)
		fails(t, errOf(c.statement(sql).ExecuteUpdate(ctx)), adbc.StatusCancelled, says)
		ctx, cancel = context.WithTimeout(t.Context(), 5*time.Millisecond)
		fails(t, errOf(c.statement(sql).ExecuteUpdate(ctx)), adbc.StatusTimeout, "")
		cancel()
	}

	ctx, cancel := context.WithCancel(t.Context())
	stream, _, err := c.statement("FROM " + endless).ExecuteQuery(ctx)
	ok(err)
	equal(t, "a first record", stream.Next(), true)
	cancel()
	equal(t, "a record after the cancel", stream.Next(), false)
	fails(t, stream.Err(), adbc.StatusCancelled, says)

	ctx, cancel = context.WithCancel(t.Context())
	defer cancel()
	one := record("a", i64, "[1]")
	forever := &produced{schema: one.Schema(), next: func(i int) (arrow.RecordBatch, error) {
		if i == 3 {
			cancel()
		}
		return one, nil
	}}
	_, err = adbc.IngestStream(ctx, c, forever, "t", create, adbc.IngestStreamOptions{})
	fails(t, err, adbc.StatusCancelled, says)
	c.want("SHOW TABLES", "")
}

func TestAPanicFailsOneCall(t *testing.T) {
	c, schema := open(t, nil), record("a", i64, "[]").Schema()
	panics := func() array.RecordReader {
		return &produced{schema: schema, next: func(int) (arrow.RecordBatch, error) { panic("oops") }}
	}
	ok(c.db.RegisterStream("p", schema, func(context.Context, driver.Request) (array.RecordReader, error) {
		return panics(), nil
	}))
	c.refuse("SELECT sum(a) FROM p", adbc.StatusInternal, "oops")
	c.refuse("CREATE TABLE t AS FROM p", adbc.StatusInternal, "oops")
	fails(t, errOf(c.tryIngest("t", create, panics())), adbc.StatusInternal, "oops")
	c.exec("CREATE TABLE t (a INT)")
}

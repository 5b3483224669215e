package driver_test

import (
	"context"
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

type options = map[string]string

const (
	create       = adbc.OptionValueIngestModeCreate
	appendTo     = adbc.OptionValueIngestModeAppend
	replace      = adbc.OptionValueIngestModeReplace
	createAppend = adbc.OptionValueIngestModeCreateAppend
)

func ok(err error) {
	if err != nil {
		panic(err)
	}
}

// client is a connection with short calls that fail the test.
type client struct {
	adbc.Connection
	t  testing.TB
	db *driver.Database
}

func open(t testing.TB, opts options) *client {
	db := testenv.Must(driver.Open(opts))
	t.Cleanup(func() { _ = db.Close() })
	return (&client{t: t, db: db}).another()
}

// bothKinds runs a test in memory and on a directory.
func bothKinds(t *testing.T, test func(*testing.T, *client)) {
	t.Run("memory", func(t *testing.T) { test(t, open(t, nil)) })
	t.Run("directory", func(t *testing.T) { test(t, open(t, options{"uri": t.TempDir()})) })
}

func (c *client) another() *client {
	conn := testenv.Must(c.db.Open(context.Background()))
	c.t.Cleanup(func() { _ = conn.Close() })
	return &client{conn, c.t, c.db}
}

func (c *client) shut() { ok(errors.Join(c.Close(), c.db.Close())) }

func (c *client) options() adbc.GetSetOptions { return c.Connection.(adbc.GetSetOptions) }

func (c *client) manual() *client {
	ok(c.options().SetOption(adbc.OptionKeyAutoCommit, "false"))
	return c
}

func (c *client) statement(sql string, params ...arrow.RecordBatch) adbc.Statement {
	st := testenv.Must(c.NewStatement())
	ok(st.SetSqlQuery(sql))
	for _, rec := range params {
		ok(st.Bind(c.t.Context(), rec))
	}
	return st
}

func (c *client) try(sql string, params ...arrow.RecordBatch) (int64, error) {
	st := c.statement(sql, params...)
	defer st.Close()
	return st.ExecuteUpdate(c.t.Context())
}

func (c *client) exec(sql string, params ...arrow.RecordBatch) int64 {
	c.t.Helper()
	n, err := c.try(sql, params...)
	if err != nil {
		c.t.Fatalf("%s: %v", sql, err)
	}
	return n
}

func (c *client) stream(sql string, params ...arrow.RecordBatch) array.RecordReader {
	c.t.Helper()
	st := c.statement(sql, params...)
	defer st.Close()
	stream, _, err := st.ExecuteQuery(c.t.Context())
	if err != nil {
		c.t.Fatalf("%s: %v", sql, err)
	}
	return stream
}

func (c *client) fetch(sql string, params ...arrow.RecordBatch) []arrow.RecordBatch {
	c.t.Helper()
	return testenv.Must(arrowtest.Drain(c.stream(sql, params...)))
}

// want compares a query's rows, with cells parted by spaces and rows by "; ".
func (c *client) want(sql, want string, params ...arrow.RecordBatch) {
	c.t.Helper()
	equal(c.t, sql, text(c.fetch(sql, params...)...), want)
}

func (c *client) refuse(sql string, code adbc.Status, says string, params ...arrow.RecordBatch) {
	c.t.Helper()
	_, err := c.try(sql, params...)
	fails(c.t, err, code, says)
}

func (c *client) tryIngest(table, mode string, stream array.RecordReader, extra ...options) (int64, error) {
	opts := adbc.IngestStreamOptions{Extra: options{}}
	for _, more := range extra {
		maps.Copy(opts.Extra, more)
	}
	return adbc.IngestStream(c.t.Context(), c, stream, table, mode, opts)
}

func (c *client) ingest(table, mode string, recs ...arrow.RecordBatch) int64 {
	c.t.Helper()
	n, err := c.tryIngest(table, mode, streamOf(recs...))
	if err != nil {
		c.t.Fatalf("ingest into %s: %v", table, err)
	}
	return n
}

func streamOf(recs ...arrow.RecordBatch) array.RecordReader {
	return testenv.Must(array.NewRecordReader(recs[0].Schema(), recs))
}

// produced is a stream whose records come from a function, which gives nil at the end.
type produced struct {
	schema *arrow.Schema
	next   func(i int) (arrow.RecordBatch, error)
	done   func()
	rec    arrow.RecordBatch
	err    error
	calls  int
	refs   int
}

func (p *produced) Schema() *arrow.Schema          { return p.schema }
func (p *produced) Record() arrow.RecordBatch      { return p.rec }
func (p *produced) RecordBatch() arrow.RecordBatch { return p.rec }
func (p *produced) Err() error                     { return p.err }
func (p *produced) Retain()                        { p.refs++ }

func (p *produced) Release() {
	p.refs--
	if p.refs < 0 && p.done != nil {
		p.done()
	}
}

func (p *produced) Next() bool {
	p.rec, p.err = p.next(p.calls)
	p.calls++
	return p.rec != nil
}

var (
	i32, i64 = arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64
	f64      = arrow.PrimitiveTypes.Float64
	utf8     = arrow.BinaryTypes.String
)

// record takes a name, then an array or a type and JSON values, for each column.
func record(spec ...any) arrow.RecordBatch {
	var (
		fields []arrow.Field
		arrays []arrow.Array
	)
	for ; len(spec) > 0; spec = spec[2:] {
		name := spec[0].(string)
		a, given := spec[1].(arrow.Array)
		if !given {
			var err error
			a, _, err = array.FromJSON(memory.NewGoAllocator(), spec[1].(arrow.DataType), strings.NewReader(spec[2].(string)))
			ok(err)
			spec = spec[1:]
		}
		fields = append(fields, arrow.Field{Name: name, Type: a.DataType(), Nullable: true})
		arrays = append(arrays, a)
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, -1)
}

func int64s(values []int64) arrow.Array {
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.Int64Traits.CastToBytes(values))}
	return array.MakeFromData(array.NewData(i64, len(values), buffers, nil, 0, 0))
}

func sequence(lo, hi int) arrow.Array {
	values := make([]int64, hi-lo)
	for i := range values {
		values[i] = int64(lo + i)
	}
	return int64s(values)
}

func text(recs ...arrow.RecordBatch) string {
	var rows []string
	for _, rec := range recs {
		for i := range int(rec.NumRows()) {
			cells := make([]string, rec.NumCols())
			for c, col := range rec.Columns() {
				cells[c] = col.ValueStr(i)
				if col.IsNull(i) || col.DataType().ID() == arrow.NULL {
					cells[c] = "NULL"
				}
			}
			rows = append(rows, strings.Join(cells, " "))
		}
	}
	return strings.Join(rows, "; ")
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// report is an error that has been checked, and so is no longer one.
type report adbc.Error

func fails(t testing.TB, err error, code adbc.Status, says string) report {
	t.Helper()
	e, isADBC := errors.AsType[adbc.Error](err)
	if !isADBC || e.Code != code || !strings.Contains(e.Msg, says) {
		t.Fatalf("got the error %v, want %s with %q", err, code, says)
	}
	return report(e)
}

func errOf[T any](_ T, err error) error { return err }

// address returns where a column's last buffer, its values or characters, lies.
func address(a arrow.Array) *byte {
	buffers := a.Data().Buffers()
	return &buffers[len(buffers)-1].Bytes()[0]
}

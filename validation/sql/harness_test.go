package sql

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-adbc/go/adbc"

	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/engine"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// outcome is what a statement gave, with its values as text.
type outcome struct {
	Names, Types []string
	Rows         [][]string
	Err          string
	status       adbc.Status
}

// session is one connection to a database of its own.
type session struct {
	t    testing.TB
	db   *driver.Database
	conn adbc.Connection
}

func connect(t testing.TB, options map[string]string) *session {
	s := &session{t: t, db: testenv.Must(driver.Open(options))}
	s.conn = testenv.Must(s.db.Open(t.Context()))
	t.Cleanup(s.close)
	return s
}

func (s *session) close() {
	_ = s.conn.Close()
	_ = s.db.Close()
}

func (s *session) run(sql string) outcome {
	out, err := s.query(sql)
	if err != nil {
		out = outcome{Err: err.Error()}
		if e, ok := errors.AsType[adbc.Error](err); ok {
			out.Err = e.Msg
			out.status = e.Code
		}
		if out.status == adbc.StatusInternal {
			s.t.Errorf("%s\n%s", sql, out.Err)
		}
	}
	return out
}

func (s *session) mustRun(sql string) outcome {
	s.t.Helper()
	out := s.run(sql)
	if out.Err != "" {
		s.t.Fatalf("%.200s\n%.1000s", sql, out.Err)
	}
	return out
}

func (s *session) query(sql string) (out outcome, err error) {
	stmt := testenv.Must(s.conn.NewStatement())
	defer stmt.Close()
	if err := stmt.SetSqlQuery(sql); err != nil {
		return out, err
	}
	reader, _, err := stmt.ExecuteQuery(s.t.Context())
	if err != nil {
		return out, err
	}
	defer reader.Release()
	fields := testenv.Must(column.FromArrow(reader.Schema()))
	for _, f := range fields {
		out.Names = append(out.Names, f.Name)
		out.Types = append(out.Types, f.Type.String())
	}
	for reader.Next() {
		batch := testenv.Must(new(column.Importer).Batch(reader.RecordBatch(), fields))
		batch = batch.Map(batch.Len, function.Text)
		for i := range batch.Len {
			row := make([]string, len(fields))
			for c, v := range batch.Cols {
				row[c] = "NULL"
				if !v.IsNull(i) {
					row[c] = string(v.Bytes(i))
				}
			}
			out.Rows = append(out.Rows, row)
		}
	}
	return out, reader.Err()
}

// duckDB runs the statements in turn on one new database.
func duckDB(t *testing.T, statements []string) (outcomes []outcome) {
	path := filepath.Join(t.TempDir(), "statements.json")
	if err := os.WriteFile(path, testenv.Must(json.Marshal(statements)), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(testenv.Python(t, "testdata/oracle.py", path), &outcomes); err != nil {
		t.Fatal(err)
	}
	return outcomes
}

// ordered reports whether a query has an ORDER BY outside all parentheses.
func ordered(sql string) bool {
	i := strings.LastIndex(strings.ToUpper(sql), "ORDER BY")
	return i >= 0 && strings.Count(sql[:i], "(") == strings.Count(sql[:i], ")")
}

// differs says how our outcome departs from DuckDB's, or returns "".
func differs(sql string, got, want outcome) string {
	got, want = spansAsNanos(got, want)
	switch {
	case (got.Err == "") != (want.Err == ""):
		return fmt.Sprintf("our error: %.300s\nDuckDB's error: %.300s", got.Err, want.Err)
	case want.Names == nil:
		return ""
	case !slices.Equal(got.Names, want.Names):
		return fmt.Sprintf("names %q\n want %q", got.Names, want.Names)
	case strings.ReplaceAll(fmt.Sprint(got.Types), `"`, "") != strings.ReplaceAll(fmt.Sprint(want.Types), `"`, ""):
		return fmt.Sprintf("types %q\n want %q", got.Types, want.Types)
	case len(got.Rows) != len(want.Rows):
		return fmt.Sprintf("%d rows, want %d", len(got.Rows), len(want.Rows))
	}
	a, b := comparable(got, ordered(sql)), comparable(want, ordered(sql))
	for i := range a {
		for c := range a[i] {
			if a[i][c] != b[i][c] && (!isFloat(got.Types[c]) || !near(a[i][c], b[i][c])) {
				return fmt.Sprintf("row %d is %q\n    want %q", i, a[i], b[i])
			}
		}
	}
	return ""
}

// spansAsNanos makes the columns comparable that are a DURATION here and an INTERVAL in DuckDB, as the difference of
// two timestamps is.
func spansAsNanos(got, want outcome) (outcome, outcome) {
	for c := range min(len(got.Types), len(want.Types)) {
		if strings.HasPrefix(got.Types[c], "DURATION") && want.Types[c] == "INTERVAL" {
			got, want = spanAsNanos(got, c), spanAsNanos(want, c)
		}
	}
	return got, want
}

func spanAsNanos(o outcome, c int) outcome {
	o.Types = slices.Clone(o.Types)
	o.Types[c] = "INTERVAL"
	o.Rows = slices.Clone(o.Rows)
	for i, row := range o.Rows {
		span, parsed := chrono.ParseInterval(row[c])
		if value, fits := span.Interval(); parsed && fits {
			o.Rows[i] = slices.Clone(row)
			o.Rows[i][c] = fmt.Sprint(value.Months, kernel.IntervalNanos(value))
		}
	}
	return o
}

func isFloat(typ string) bool { return typ == "DOUBLE" || typ == "FLOAT" }

func near(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return errX == nil && errY == nil && math.Abs(x-y) <= 1e-9*max(math.Abs(x), 1)
}

// comparable returns the rows, sorted unless their order is part of the result. Floats are rounded first,
// since sums in another order differ in their last digits.
func comparable(o outcome, ordered bool) [][]string {
	rows := make([][]string, len(o.Rows))
	for i, row := range o.Rows {
		rows[i] = slices.Clone(row)
		for c, value := range row {
			if x, err := strconv.ParseFloat(value, 64); err == nil && isFloat(o.Types[c]) {
				rows[i][c] = strconv.FormatFloat(x+0, 'g', 11, 64)
			}
		}
	}
	if !ordered {
		slices.SortFunc(rows, slices.Compare)
	}
	return rows
}

// withoutShortcuts has every shortcut of the engine turned off.
var withoutShortcuts = map[string]string{engine.OptionDisabled: "all"}

// configurations are the ways of running a query that must all give one answer.
var configurations = map[string]map[string]string{
	"default":      {},
	"one thread":   {"ursus.threads": "1", "ursus.batch_rows": "1000"},
	"tiny batches": {"ursus.threads": "4", "ursus.batch_rows": "7"},
	"spilling":     {"ursus.threads": "3", "ursus.batch_rows": "256", "ursus.spill_bytes": "1"},
}

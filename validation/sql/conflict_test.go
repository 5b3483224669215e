package sql

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// Each row of parameters is a statement of its own, so it conflicts with the rows before it.
func TestConflictsAmongParameterRows(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "k", Type: arrow.PrimitiveTypes.Int64},
		{Name: "n", Type: arrow.PrimitiveTypes.Int64},
	}, nil)
	for action, want := range map[string]string{
		"DO NOTHING":                       "[[1 10] [2 20]]",
		"DO UPDATE SET n = n + excluded.n": "[[1 15] [2 50]]",
	} {
		s := connect(t, nil)
		s.mustRun("CREATE TABLE t (k BIGINT PRIMARY KEY, n BIGINT); INSERT INTO t VALUES (1, 10)")
		rows, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema,
			strings.NewReader(`[{"k": 2, "n": 20}, {"k": 1, "n": 5}, {"k": 2, "n": 30}]`))
		if err != nil {
			t.Fatal(err)
		}
		stmt := testenv.Must(s.conn.NewStatement())
		if err := stmt.SetSqlQuery("INSERT INTO t VALUES (?, ?) ON CONFLICT " + action); err != nil {
			t.Fatal(err)
		}
		if err := stmt.Bind(t.Context(), rows); err != nil {
			t.Fatal(err)
		}
		testenv.Must(stmt.ExecuteUpdate(t.Context()))
		_ = stmt.Close()
		if got := fmt.Sprint(s.mustRun("FROM t ORDER BY k").Rows); got != want {
			t.Errorf("%s gave %s, want %s", action, got, want)
		}
	}
}

package function_test

import (
	"database/sql"
	"fmt"
	"os"
	"strings"
	"testing"

	_ "github.com/ursusbridge/ursusbridge/driver/sqldb"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
)

func engine(t *testing.T) function.Engine {
	t.Helper()
	db, err := sql.Open("ursus", "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	db.SetMaxOpenConns(1)
	return func(zone, expression, from string) (a function.Answer) {
		if _, err := db.Exec("SET TimeZone = '" + zone + "'"); err != nil {
			t.Fatal(err)
		}
		query := fmt.Sprintf("SELECT typeof(c), c::VARCHAR FROM (SELECT %s AS c%s)", expression, from)
		if err := db.QueryRow(query).Scan(&a.Type, &a.Text); err != nil {
			if a.Error, _, _ = strings.Cut(err.Error(), "\n"); strings.Contains(a.Error, "internal error") {
				t.Errorf("%s: %v", expression, err)
			}
		}
		return a
	}
}

// lines reads a file of testdata, without its comments.
func lines(t *testing.T, name string) (all []string) {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			all = append(all, line)
		}
	}
	return all
}

func TestExamples(t *testing.T) { function.CompareSQL(t, engine(t), "UTC", function.TableExamples()) }

func TestDocs(t *testing.T) { function.CheckDocs(t, engine(t)) }

func TestEdges(t *testing.T) {
	function.CompareSQL(t, engine(t), "America/New_York", lines(t, "edges.txt"))
}

// TestOwnRules covers what DuckDB cannot judge. Each line of the file has an expression and its answer.
func TestOwnRules(t *testing.T) {
	ask := engine(t)
	for _, line := range lines(t, "rules.txt") {
		expression, want, _ := strings.Cut(line, " => ")
		from := ""
		if at := strings.Index(expression, " FROM ("); at >= 0 {
			expression, from = expression[:at], expression[at:]
		}
		got := ask("UTC", expression, from)
		if part, isError := strings.CutPrefix(want, "error: "); isError && strings.Contains(got.Error, part) {
			continue
		}
		if got.String() != want {
			t.Errorf("%s gives %s, want %s", expression, got, want)
		}
	}
}

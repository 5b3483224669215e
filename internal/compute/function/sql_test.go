package function_test

import (
	"database/sql"
	"fmt"
	"os"
	"regexp"
	"slices"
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
			a.Error, _, _ = strings.Cut(err.Error(), "\n")
			if strings.Contains(a.Error, "internal error") {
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
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			all = append(all, line)
		}
	}
	return all
}

func TestExamples(t *testing.T) {
	function.CompareSQL(t, engine(t), "UTC", false, function.TableExamples())
}

func TestDocs(t *testing.T) { function.CheckDocs(t, engine(t)) }

func TestEdges(t *testing.T) {
	function.CompareSQL(t, engine(t), "America/New_York", false, lines(t, "edges.txt"))
}

// TestGrids asks each combination of the choices in a line, once with constants and once with columns.
func TestGrids(t *testing.T) {
	var expressions []string
	for _, line := range lines(t, "grids.txt") {
		expressions = append(expressions, combinations(line)...)
	}
	function.CompareSQL(t, engine(t), "America/New_York", true, expressions)
}

var choices = regexp.MustCompile(`«(.*?)»`)

// combinations writes out a line of grids.txt.
func combinations(line string) (expressions []string) {
	rows := [][]string{nil}
	for _, match := range choices.FindAllStringSubmatch(line, -1) {
		var longer [][]string
		for _, row := range rows {
			for choice := range strings.SplitSeq(match[1], " ¦ ") {
				longer = append(longer, append(slices.Clone(row), choice))
			}
		}
		rows = longer
	}
	names := make([]string, len(rows[0]))
	for i := range names {
		names[i] = fmt.Sprint("c", i)
	}
	for _, row := range rows {
		expressions = append(expressions, filled(line, row))
		if len(row) > 0 && !strings.Contains(line, " FROM (") {
			values := strings.Join(row, ", ")
			from := fmt.Sprintf(" FROM (VALUES (%s), (%s)) t(%s)", values, values, strings.Join(names, ", "))
			expressions = append(expressions, filled(line, names)+from)
		}
	}
	return expressions
}

// filled puts a text in the place of each set of choices.
func filled(line string, texts []string) string {
	return choices.ReplaceAllStringFunc(line, func(string) string {
		text := texts[0]
		texts = texts[1:]
		return text
	})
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

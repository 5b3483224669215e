package sql

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func (o outcome) String() string {
	if o.Err != "" {
		return fmt.Sprintf("%s: %s\n", o.status, o.Err)
	}
	var out strings.Builder
	for i, name := range o.Names {
		separator := " | "
		if i == len(o.Names)-1 {
			separator = "\n"
		}
		out.WriteString(name + " " + o.Types[i] + separator)
	}
	for _, row := range o.Rows {
		out.WriteString(strings.Join(row, " | ") + "\n")
	}
	return out.String()
}

// play runs a data-driven file. Its commands are:
//
//	run      a script, giving its result or its error
//	each     a statement on each line, giving the first line of each error
//	explain  a query, giving its plan
//	reopen   the database, if it is a directory
func play(t *testing.T, path string, options map[string]string) {
	s := connect(t, options)
	datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
		var lines []string
		switch d.Cmd {
		case "run":
			return s.run(d.Input).String()
		case "each":
			for sql := range strings.SplitSeq(d.Input, "\n") {
				first, _, _ := strings.Cut(s.run(sql).String(), "\n")
				lines = append(lines, first)
			}
		case "explain":
			for _, row := range s.mustRun("EXPLAIN " + d.Input).Rows {
				lines = append(lines, row[0])
			}
		case "reopen":
			if options["uri"] != "" {
				s.close()
				s = connect(s.t, options)
			}
		default:
			t.Fatalf("unknown command %q", d.Cmd)
		}
		return strings.Join(lines, "\n")
	})
}

// TestLogic covers what DuckDB cannot be the oracle for: errors, refusals, and the deliberate differences.
func TestLogic(t *testing.T) {
	datadriven.Walk(t, "testdata/logic", func(t *testing.T, path string) {
		play(t, path, nil)
		play(t, path, withoutShortcuts)
		play(t, path, map[string]string{"uri": t.TempDir()})
	})
}

func TestPlans(t *testing.T) {
	datadriven.Walk(t, "testdata/plans", func(t *testing.T, path string) { play(t, path, nil) })
}

func TestExamplesInTheDocs(t *testing.T) {
	page := testenv.Must(os.ReadFile("../../docs/sql.md"))
	examples := regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllSubmatch(page, -1)
	s := connect(t, nil)
	for _, example := range examples {
		if len(s.mustRun(string(example[1])).Rows) == 0 {
			t.Errorf("no rows from %s", example[1])
		}
	}
	if len(examples) == 0 {
		t.Error("found no example")
	}
}

package function

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

// Tests in SQL need the driver, which imports this package. They live in function_test, and reach in here.

// Answer is what an expression gives.
type Answer = answer

// Engine answers an expression, over the rows of from, in a zone.
type Engine func(zone, expression, from string) Answer

// exampleRows is what the examples of aggregates read.
const exampleRows = " FROM (VALUES (3, 'a', 1.5), (1, 'b', 0.5), (NULL, 'b', 2.0), " +
	"(4, NULL, 4.5), (8, 'c', 3.0)) t(n, s, x)"

func (e *entry) rows() string {
	if IsAggregate(e.name()) {
		return exampleRows
	}
	return ""
}

// CompareSQL asks the engine and DuckDB each line, which is an expression with an optional " FROM (...)".
// With exact, floats must agree to the last digit.
func CompareSQL(t *testing.T, engine Engine, zone string, exact bool, lines []string) {
	t.Helper()
	compareWithDuckDB(t, mapped(lines, func(line string) *question {
		q := &question{Zone: zone, exact: exact}
		if at := strings.Index(line, " FROM ("); at >= 0 {
			q.From = line[at:]
			line = line[:at]
		}
		q.add(line, engine(zone, line, q.From))
		return q
	}))
}

// TableExamples returns the example of every entry, for CompareSQL.
func TableExamples() []string {
	return mapped(allEntries(), func(e entry) string { return e.example + e.rows() })
}

var update = flag.Bool("update", false, "rewrite docs/functions.md")

// CheckDocs compares docs/functions.md, from its marker on, with the table and what its examples give.
func CheckDocs(t *testing.T, engine Engine) {
	t.Helper()
	const (
		path   = "../../../docs/functions.md"
		marker = "<!-- The rest is generated: go test ./internal/compute/function -run Docs -update -->\n"
	)
	old := string(must(os.ReadFile(path)))
	head, _, _ := strings.Cut(old, marker)
	var page strings.Builder
	page.WriteString(head + marker)
	cell := strings.NewReplacer("|", `\|`).Replace
	for _, s := range sections() {
		fmt.Fprintf(&page, "\n## %s\n\n", s.title)
		if s.entries[0].rows() != "" {
			fmt.Fprintf(&page, "Each takes `DISTINCT`, `FILTER`, `ORDER BY` and `OVER`, "+
				"and skips nulls unless it says otherwise. "+
				"The examples read:\n\n```sql\n%s\n```\n\n", exampleRows[1:])
		}
		page.WriteString("| Name | Meaning | Example | Result |\n|---|---|---|---|\n")
		for _, e := range s.entries {
			a := engine("UTC", e.example, e.rows())
			result := "NULL"
			if a.Error != "" {
				t.Errorf("%s: %s", e.example, a.Error)
			} else if a.Text != nil {
				result = *a.Text
			}
			names := strings.ReplaceAll(strings.TrimSuffix(e.names, "__postfix"), ", ", "`, `")
			fmt.Fprintf(&page, "| `%s` | %s | `%s` | `%s` |\n", cell(names), cell(e.doc), cell(e.example), cell(result))
		}
	}
	if *update {
		must(0, os.WriteFile(path, []byte(page.String()), 0o644))
	} else if page.String() != old {
		t.Error("docs/functions.md is out of date: run this test with -update")
	}
}

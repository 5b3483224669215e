package function

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/spell"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// answer is what an expression gives.
type answer struct {
	Type  string
	Text  *string
	Error string
}

func (a answer) String() string {
	switch {
	case a.Error != "":
		return "error: " + a.Error
	case a.Text == nil:
		return a.Type + " NULL"
	}
	return fmt.Sprintf("%s %.200q", a.Type, *a.Text)
}

func answerOf(t *testing.T, v *vector, row int, err error) answer {
	t.Helper()
	if err != nil {
		if errs.KindOf(err) == errs.Internal {
			t.Errorf("%.1500v", err)
		}
		return answer{Error: "(" + err.Error() + ")"}
	}
	a := answer{Type: v.Type.String()}
	if !v.IsNull(row) {
		a.Text = new(string(spell.Formatter(v)(nil, row)))
	}
	return a
}

// question is some expressions for DuckDB, with our answers to them.
type question struct {
	Zone, From  string
	Expressions []string
	function    string // the name under which differences.txt may excuse a disagreement
	exact       bool   // whether floats must agree to the last digit
	ours        []answer
}

func (q *question) add(expression string, ours answer) {
	q.Expressions = append(q.Expressions, expression)
	q.ours = append(q.ours, ours)
}

var (
	typeNoise = regexp.MustCompile(`"| '[A-Za-z_/]+'`)
	tupleName = strings.NewReplacer("TUPLE(", "STRUCT(", "( ", "(", ",  ", ", ")
	number    = regexp.MustCompile(`-?(\d+\.?\d*(e[-+]\d+)?|nan)`)
)

// agree compares types, and texts but for the last digits of floats unless exact is set.
// Null has no type worth comparing.
func agree(ours, theirs answer, exact bool) bool {
	if ours.Error != "" || theirs.Error != "" {
		return ours.Error != "" && theirs.Error != ""
	}
	if ours.Text == nil || theirs.Text == nil {
		return ours.Text == theirs.Text
	}
	plain := func(name string) string { return tupleName.Replace(typeNoise.ReplaceAllString(name, "")) }
	if plain(ours.Type) != plain(theirs.Type) {
		return false
	}
	a := *ours.Text
	b := strings.ReplaceAll(*theirs.Text, "-nan", "nan")
	tolerance := 1e-12
	width := 64
	if strings.Contains(ours.Type, "FLOAT") {
		tolerance = 1e-6
		width = 32
	} else if !strings.Contains(ours.Type, "DOUBLE") {
		return a == b
	}
	if exact {
		tolerance = 0
	}
	xs, ys := number.FindAllString(a, -1), number.FindAllString(b, -1)
	if number.ReplaceAllString(a, "0") != number.ReplaceAllString(b, "0") {
		return false
	}
	for i := range xs {
		x, _ := strconv.ParseFloat(xs[i], width)
		y, _ := strconv.ParseFloat(ys[i], width)
		if xs[i] != ys[i] && !(math.Abs(x-y) <= tolerance*math.Abs(y)) {
			return false
		}
	}
	return true
}

// compareWithDuckDB fails for each disagreement that testdata/differences.txt does not explain, and for each
// part of that file that explains none.
func compareWithDuckDB(t *testing.T, questions []*question) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "questions.json")
	if err := os.WriteFile(path, must(json.Marshal(questions)), 0o600); err != nil {
		t.Fatal(err)
	}
	var answers [][]answer
	if err := json.Unmarshal(testenv.Python(t, "testdata/oracle.py", path), &answers); err != nil {
		t.Fatal(err)
	}
	excuses := readExcuses(t)
	var values, failures, explained int
	for i, q := range questions {
		for k, ours := range q.ours {
			theirs := answers[i][k]
			call := q.Expressions[k] + q.From
			switch {
			case agree(ours, theirs, q.exact):
				values += int(column.Bit(ours.Error == ""))
				failures += int(column.Bit(ours.Error != ""))
			case slices.ContainsFunc(excuses, func(e *excuse) bool { return e.covers(q.function, call, ours, theirs) }):
				explained++
			default:
				report := fmt.Sprintf("%s in %s: we give %s; DuckDB gives %s", call, q.Zone, ours, theirs)
				t.Error(strings.ReplaceAll(report, "\n", `\n`))
			}
		}
	}
	for _, e := range excuses {
		// Another seed draws other cases, which need not reach every excuse.
		if stale := e.stale(); len(stale) > 0 && *seed == usualSeed {
			t.Errorf("differences.txt:%d: nothing needs %q any more", e.line, stale)
		}
	}
	t.Logf("%d values and %d errors agree; %d differ for a stated reason", values, failures, explained)
	if values < 5*explained {
		t.Error("the stated differences hide too much")
	}
}

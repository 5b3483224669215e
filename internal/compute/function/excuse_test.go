package function

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// excuse is one paragraph of testdata/differences.txt, whose head explains the keys.
type excuse struct {
	line      int
	functions []string
	call      *regexp.Regexp
	ours      *regexp.Regexp
	verdicts  []verdict
	used      map[string]bool // the functions and verdicts that a disagreement has needed
}

// verdict is one thing that DuckDB may answer.
type verdict struct {
	text    string
	accepts func(ours, theirs answer) bool
}

// errorClass is how each of DuckDB's messages starts. It is cut off, so that no excuse can rest on it.
var errorClass = regexp.MustCompile(`^[A-Za-z ]+ Error: `)

// readExcuses returns the paragraphs in the section of the running test.
func readExcuses(t *testing.T) (excuses []*excuse) {
	t.Helper()
	section := ""
	for i, line := range strings.Split(string(must(os.ReadFile("testdata/differences.txt"))), "\n") {
		if strings.HasPrefix(line, "[") {
			section = strings.Trim(line, "[]")
			continue
		}
		if section != t.Name() || line == "" || line[0] == '#' {
			continue
		}
		key, value, _ := strings.Cut(line, ": ")
		if key == "function" {
			excuses = append(excuses, &excuse{line: i + 1, functions: strings.Split(value, ", "), used: map[string]bool{}})
		} else if len(excuses) == 0 || !excuses[len(excuses)-1].set(key, value) {
			t.Fatalf("differences.txt:%d: cannot read %q", i+1, line)
		}
	}
	return excuses
}

// set takes in one line of the paragraph, and reports whether it is a known one.
func (e *excuse) set(key, value string) bool {
	add := func(accepts func(ours, theirs answer) bool) {
		e.verdicts = append(e.verdicts, verdict{key + ": " + value, accepts})
	}
	switch {
	case key == "call":
		e.call = regexp.MustCompile(value)
	case key == "ours":
		e.ours = regexp.MustCompile(value)
	case key == "error" && value != "":
		add(func(_, theirs answer) bool {
			return strings.HasPrefix(errorClass.ReplaceAllString(theirs.Error, ""), value)
		})
	case key == "unknown" && strings.Contains(value, "("):
		add(func(_, theirs answer) bool {
			return strings.Contains(theirs.Error, "No function matches the given name and argument types '"+value)
		})
	case key == "value":
		pattern := regexp.MustCompile(value)
		add(func(_, theirs answer) bool { return theirs.Error == "" && pattern.MatchString(theirs.String()) })
	case key == "same" && value == "text":
		add(func(ours, theirs answer) bool {
			return ours.Text != nil && theirs.Text != nil && *ours.Text == *theirs.Text
		})
	case key == "same" && value == "items":
		add(func(ours, theirs answer) bool {
			return ours.Text != nil && theirs.Text != nil && slices.Equal(sortedItems(*ours.Text), sortedItems(*theirs.Text))
		})
	default:
		return false
	}
	return true
}

func sortedItems(list string) []string {
	items, _ := splitItems(&Meter{}, list, "[]")
	return slices.Sorted(slices.Values(mapped(items, trimSpaces)))
}

// covers reports whether the excuse explains a disagreement, and notes which of its parts did.
func (e *excuse) covers(function, call string, ours, theirs answer) bool {
	if !slices.Contains(e.functions, function) || e.call != nil && !e.call.MatchString(call) {
		return false
	}
	if e.ours == nil && ours.Error != "" || e.ours != nil && !e.ours.MatchString(ours.String()) {
		return false
	}
	for _, v := range e.verdicts {
		if v.accepts(ours, theirs) {
			e.used[function] = true
			e.used[v.text] = true
			return true
		}
	}
	return false
}

// stale returns the functions and verdicts that no disagreement has needed.
func (e *excuse) stale() []string {
	parts := slices.Concat(e.functions, mapped(e.verdicts, func(v verdict) string { return v.text }))
	return slices.DeleteFunc(parts, func(part string) bool { return e.used[part] })
}

func TestExcusesAreNarrow(t *testing.T) {
	e := &excuse{functions: []string{"bin", "hex"}, used: map[string]bool{}}
	e.set("error", "Binder Error")
	e.set("error", "Too wide")
	e.set("value", ".")
	value := answer{Type: "INTEGER", Text: new("1")}
	tooWide := answer{Error: "Binder Error: Too wide by 2"}
	for name, covered := range map[string]bool{
		"another function":      e.covers("abs", "", value, tooWide),
		"another of its errors": e.covers("bin", "", value, answer{Error: "Binder Error: Too narrow"}),
		"an error of ours":      e.covers("bin", "", answer{Error: "(refused)"}, value),
	} {
		if covered {
			t.Errorf("the excuse covers %s", name)
		}
	}
	if !e.covers("bin", "", value, tooWide) {
		t.Error("the excuse does not cover the error that it names")
	}
	got := e.stale()
	want := []string{"hex", "error: Binder Error", "value: ."}
	if !slices.Equal(got, want) {
		t.Errorf("the stale parts are %q, want %q", got, want)
	}
}

package examples_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// The manual quotes the examples without their error handling. Each of its lines must be in the one it names.
func TestTheManualQuotesTheExamples(t *testing.T) {
	page, err := os.ReadFile("../../docs/go.md")
	if err != nil {
		t.Fatal(err)
	}
	quotes := regexp.MustCompile("(?s)\\(\\.\\./examples/go/(\\w+/main\\.go)\\):\n\n```go\n(.*?)\n```").FindAllStringSubmatch(string(page), -1)
	if len(quotes) == 0 || len(quotes) != strings.Count(string(page), "```go") {
		t.Fatalf("only %d blocks name their example", len(quotes))
	}
	for _, quote := range quotes {
		program, err := os.ReadFile(quote[1])
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.SplitSeq(quote[2], "\n") {
			if !strings.Contains(string(program), line) {
				t.Errorf("%s lacks %q", quote[1], line)
			}
		}
	}
}

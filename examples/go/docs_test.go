package examples_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// quotation matches a link to an example and the block of code that follows it. It captures the path and the code.
var quotation = regexp.MustCompile("(?s)\\(\\.\\./examples/go/(\\w+/main\\.go)\\):\n\n```go\n(.*?)\n```")

// The manual quotes the examples without their error handling. Each of its lines must be in the one it names.
func TestTheManualQuotesTheExamples(t *testing.T) {
	checkQuotations(t, "../../docs/go.md")
	checkQuotations(t, "../../docs/structs.md")
}

func checkQuotations(t *testing.T, manual string) {
	page, err := os.ReadFile(manual)
	if err != nil {
		t.Fatal(err)
	}
	quotes := quotation.FindAllStringSubmatch(string(page), -1)
	if len(quotes) == 0 || len(quotes) != strings.Count(string(page), "```go") {
		t.Fatalf("only %d blocks name their example", len(quotes))
	}
	for _, quote := range quotes {
		path, code := quote[1], quote[2]
		program, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.SplitSeq(code, "\n") {
			if !strings.Contains(string(program), line) {
				t.Errorf("%s lacks %q", path, line)
			}
		}
	}
}

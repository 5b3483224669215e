package sql

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/engine/shortcut"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// TestNestingIsBounded repeats the second and fourth parts of each text. However deep, the parser must
// answer, with memory in proportion to the text: exponential backtracking shows as allocation.
func TestNestingIsBounded(t *testing.T) {
	for _, parts := range [][4]string{
		{"SELECT ", "(", "1", ")"}, {"SELECT ", "(", "1", ""}, {"", "(", "SELECT 1 +", ")"}, {"SELECT ", "f(", "1 +", ")"},
		{"SELECT ", "[", "1", "]"}, {"SELECT ", "CASE ", "1", " WHEN 1 THEN 1 WHEN 2 THEN 2 END"},
		{"SELECT ", "lambda x: ", "1", ""}, {"SELECT ", "lambda x, y: 1 AND ", "1", ""}, {"SELECT ", "x -> ", "1", ""},
		{"SELECT ", "1 = NOT ", "1", ""}, {"SELECT ", "@ ", "1", ""}, {"SELECT ", "1 * @ ", "1", ""},
		{"SELECT ", "* REPLACE ", "1", " AS a"}, {"SELECT 1::", "STRUCT(a ", "INT", ")"}, {"SELECT 1::", "SETOF ", "INT", ""},
		{"FROM t ", "JOIN t ", "", " ON true"}, {"FROM ", "(FROM ", "t WHERE", ")"},
		{"", "WITH a AS (", "SELECT 1 +", ") FROM a"}, {"", "WITH a(b) AS (DESC ", "SELECT 1 +", ") FROM a"},
		{"", "WITH a AS (FROM t) DESC ", "t", ""}, {"", "DESCRIBE ", "t", ""}, {"", "CREATE TABLE t AS ", "FROM t", ""},
		{"SELECT 1 ", "GROUP BY (SELECT 1 ", "", ")"},
	} {
		for _, n := range []int{3, 5, 7, 12, 20, 40_000} {
			text := parts[0] + strings.Repeat(parts[1], n) + parts[2] + strings.Repeat(parts[3], n)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := Parse(text)
			runtime.ReadMemStats(&after)
			const fixedBytes, bytesPerCharacter = 8e6, 200
			used := after.TotalAlloc - before.TotalAlloc
			if used > fixedBytes+bytesPerCharacter*uint64(len(text)) {
				t.Fatalf("%q %d times over took %d MB", parts, n, used>>20)
			}
			if err != nil && errs.KindOf(err) == errs.Internal || err == nil && n > MaxDepth {
				t.Errorf("%q %d times over gave %v", parts, n, err)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	nested := func(n int) string { return "SELECT " + strings.Repeat("(", n) + "1" + strings.Repeat(")", n) }
	for text, want := range map[string]string{
		nested(MaxDepth):     "",
		nested(MaxDepth + 1): "nests deeper",
		"SELECT '" + strings.Repeat("x", MaxLength) + "'":             "the limit is 16777216",
		"SELECT 1" + strings.Repeat(",1", MaxTokens):                  "tokens",
		"SELECT 1 IN (1" + strings.Repeat(",1", MaxTokens) + ")":      "",
		"FROM t" + strings.Repeat(" JOIN t ON true", 2*MaxDepth):      "",
		"FROM t" + strings.Repeat(" NATURAL LEFT JOIN t", 2*MaxDepth): "",
		"FROM t ORDER BY 1" + strings.Repeat(", a DESC", 2*MaxDepth):  "",
		"SELECT $65537": "parameters",
		"SELECT '\xff'": "UTF-8",
	} {
		if _, err := Parse(text); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", text, err, want)
		}
	}
}

func TestParameterNames(t *testing.T) {
	for text, want := range map[string][]string{
		"SELECT '?', 1 -- ?":                  nil,
		"SELECT ?+?,a=?; SELECT ?::INT":       {"1", "2", "3", "4"},
		"SELECT $3, $1, ?":                    {"1", "2", "3", "4"},
		"SELECT $b, $a, $B; SELECT $a, $from": {"b", "a", "from"},
		"VALUES (?), (?), (?), (?), (?)":      {"1", "2", "3", "4", "5"},
	} {
		if s, err := Parse(text); err != nil || !slices.Equal(s.Params(), want) {
			t.Errorf("%s: got %v, %v; want %v", text, s, err, want)
		}
	}
	if _, err := Parse("SELECT $a, ?"); errs.Position(err) != 11 {
		t.Errorf("mixed parameters gave %v", err)
	}
}

func TestCache(t *testing.T) {
	var c cache
	hot := &Script{text: "hot"}
	c.put(hot)
	for i := range 5000 {
		c.put(&Script{text: strings.Repeat("x", i)})
		if c.get("hot") != hot {
			t.Fatalf("a script in use was dropped after %d others", i)
		}
	}
	if c.get("xxx") != nil {
		t.Error("an unused script was kept")
	}
}

func TestAnUnusedRunIsAnError(t *testing.T) {
	for _, text := range []string{
		"PIVOT t ON a IN (1, 2, 3, 4)",
		"PIVOT t ON a GROUP BY b, c, d, e",
		"FROM t UNPIVOT (v FOR k IN ('a', 'b', 'c', 'd'))",
		"FROM t GROUP BY a IN (1, 2, 3, 4), a IN (1)",
		"FROM t WINDOW unread AS (PARTITION BY a IN (1, 2, 3, 4))",
	} {
		_, err := parse(text, func(int) bool { return true })
		if _, ok := errors.AsType[*unusedRuns](err); !ok {
			t.Errorf("%s: with every run lifted, got %v", text, err)
		}
		// The other runs of the script are still lifted, or it would have too many tokens.
		if _, err := Parse(text + "; SELECT 1 IN (1" + strings.Repeat(",1", MaxTokens/2) + ")"); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestLiftingCanBeTurnedOff(t *testing.T) {
	text := "SELECT 1 IN (1" + strings.Repeat(",1", MaxTokens/2) + ")"
	if _, err := Parse(text); err != nil {
		t.Fatal(err)
	}
	if _, err := ParseWithout(text, shortcut.LiteralLifting); err == nil || !strings.Contains(err.Error(), "tokens") {
		t.Errorf("the literals were kept from the parser: %v", err)
	}
}

func TestTheCacheCanBeTurnedOff(t *testing.T) {
	const text = "SELECT 'cached'"
	first := testenv.Must(Parse(text))
	if testenv.Must(Parse(text)) != first {
		t.Error("the text was parsed again")
	}
	if testenv.Must(ParseWithout(text, shortcut.ParseCache)) == first {
		t.Error("the script came from the cache")
	}
}

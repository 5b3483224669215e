package sql

import (
	"flag"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	parse "github.com/ursusbridge/ursusbridge/internal/engine/sql"
)

var (
	mutants = flag.Int("mutants", 3000, "how many statements TestMutatedQueries tries")
	compare = flag.Bool("compare", false,
		"report where DuckDB answers a mutated query otherwise, which need not be a fault")
	words = regexp.MustCompile(`'[^']*'|"[^"]*"|[\w.]+|[<>=:|!]+|\S`)

	// notMutated matches the statements whose mutants could run for long, write files or hide the tables.
	notMutated = regexp.MustCompile(`000000|9223372036854775806|RECURSIVE|DROP|COPY|USE `)
)

// TestMutatedQueries splices the written queries into each other. Whatever parses must give rows or a proper
// error, never an internal one.
func TestMutatedQueries(t *testing.T) {
	var corpus [][]string
	for _, name := range []string{"select", "group", "join", "write", "clauses", "lists", "reshape", "star", "windows"} {
		for _, sql := range statements(filepath.Join("testdata/duckdb", name+".sql")) {
			if !notMutated.MatchString(sql) {
				corpus = append(corpus, words.FindAllString(strings.TrimPrefix(sql, "! "), -1))
			}
		}
	}
	g := &generator{Rand: rand.New(rand.NewPCG(*seed, 1))}
	script := statements("testdata/tables.sql")
	script = append(script, statements("testdata/duckdb/lists.sql")[:2]...) // these make the files' own tables
	script = append(script, statements("testdata/duckdb/windows.sql")[0])
	for range *mutants {
		mutant, donor := slices.Clone(pick(g, corpus...)), pick(g, corpus...)
		at, from := g.IntN(len(mutant)), g.IntN(len(donor))
		piece := donor[from:min(len(donor), from+pick(g, 0, 1, 1, 1, 2, 4, 9))]
		end := min(len(mutant), at+pick(g, 0, 1, 1, 1, 2))
		sql := strings.Join(slices.Replace(mutant, at, end, piece...), " ")
		if parsed, err := parse.Parse(sql); err == nil && parsed.Len() == 1 {
			script = append(script, sql)
		}
	}
	var want []outcome
	if *compare {
		want = duckDB(t, script)
	}
	s := connect(t, nil)
	for i, sql := range script {
		if got := s.run(sql); *compare {
			if d := differs(sql, got, want[i]); d != "" {
				t.Errorf("%s\n%s", sql, d)
			}
		}
	}
}

package sql

import (
	"flag"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/engine/shortcut"
)

var (
	seed    = flag.Uint64("seed", 1, "the seed of TestGeneratedQueries")
	queries = flag.Int("queries", 300, "how many queries TestGeneratedQueries tries")
)

// maxQueryLength is the length, in bytes, from which a generated query is passed over.
const maxQueryLength = 1500

func TestGeneratedQueries(t *testing.T) {
	g := &generator{Rand: rand.New(rand.NewPCG(*seed, 0))}
	setup := g.tables()
	script := slices.Clone(setup)
	for len(script) < len(setup)+*queries {
		sql := g.query([]kind{g.kind(), g.kind(), g.kind()}, nil, 1+g.IntN(3))
		if len(sql) < maxQueryLength {
			script = append(script, sql)
		}
	}
	want := duckDB(t, script)
	refused, empty := 0, 0
	for _, w := range want[len(setup):] {
		if w.Err != "" {
			refused++
		} else if len(w.Rows) == 0 {
			empty++
		}
	}
	t.Logf("of %d queries, DuckDB refused %d and found no rows for %d", *queries, refused, empty)
	if refused+empty > *queries/2 {
		t.Error("too few queries test anything")
	}
	check := func(s *session, i int) {
		// Whether an overflow is met depends on the plan, and DuckDB has no plan for a few shapes.
		if got := s.run(script[i]); want[i].Err == "" {
			if d := differs(script[i], got, want[i]); d != "" {
				s.t.Errorf("%s\n%s", script[i], d)
			}
		}
	}
	all := maps.Clone(configurations)
	all["no shortcuts"] = withoutShortcuts
	for name, options := range all {
		t.Run(name, func(t *testing.T) {
			s := connect(t, options)
			for i := range script {
				check(s, i)
			}
		})
	}
	// No rule may rely on another, so each query also runs with a random half of them.
	t.Run("some shortcuts", func(t *testing.T) {
		s := connect(t, nil)
		for i := range script {
			disabled := shortcut.Set(g.Uint32()) & shortcut.All
			s.disable(disabled.String())
			check(s, i)
			if t.Failed() {
				t.Fatalf("these were off: %s", disabled)
			}
		}
	})
}

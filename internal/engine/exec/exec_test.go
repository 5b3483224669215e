package exec_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/exec"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func TestProfile(t *testing.T) {
	m := newMaker(0)
	texts := column.Strings(varchar, slices.Repeat([]string{strings.Repeat("x", 100)}, 1000)...)
	texts.Chars = slices.Clip(texts.Chars)
	batch := &column.Batch{Len: 1000, Cols: []*column.Vector{texts, counting(0, 1000)}}
	scan := m.scanOf(&table{parts: []*column.Batch{batch}}, varchar, bigint)
	filter := &plan.Filter{Input: scan, Cond: multiple(scan.Cols[1], 100)}
	sort := &plan.Sort{Input: filter, Keys: m.order(scan.Cols[1]), Limit: -1}
	profile := &exec.Profile{}
	testenv.Must(collect(sort, exec.Config{Profile: profile}))
	for node, want := range map[plan.Node][]string{
		scan:   {"rows=1000 time=", "c1: offsets live=100kB pinned=100kB"},
		filter: {"rows=10 time=", "c1: views live=1.0kB pinned=100kB"},
		sort:   {"rows=10 time=", "memory=", "c1: views live=1.0kB pinned=1.0kB"},
	} {
		got := profile.Annotate(node)
		if slices.ContainsFunc(want, func(s string) bool { return !strings.Contains(got, s) }) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func BenchmarkSelectOne(b *testing.B) {
	m := newMaker(0)
	node := &plan.Project{
		Input: &plan.Values{Rows: [][]expr.Expr{{}}},
		Items: []plan.Binding{{Col: m.col(bigint), Expr: constant(1)}},
	}
	b.ReportAllocs()
	for b.Loop() {
		stream := exec.Run(context.Background(), node, exec.Config{Threads: 2})
		for testenv.Must(stream.Next()) != nil {
		}
	}
}

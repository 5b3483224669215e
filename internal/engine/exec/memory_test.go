package exec_test

import (
	"strings"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/exec"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func TestSpillingWithinALimit(t *testing.T) {
	privateTemp(t)
	m := newMaker(0)
	g := &generator{parts: 25, batches: 2, rows: 4000}
	nodes := m.blocking(g)
	// Every right row has the same key, so hashing cannot divide them.
	left, right := m.generate(&generator{parts: 1, batches: 1, rows: 2}), m.generate(g)
	nodes["skew"] = &plan.Join{Left: left, Right: right, Keys: []plan.JoinKey{{Left: left.Cols[0], Right: constant(1)}}}
	for _, name := range []string{"sort", "aggregate", "ordered", "build", "reuse", "window", "skew"} {
		profile := &exec.Profile{}
		got, err := collect(nodes[name], exec.Config{Threads: 2, Memory: mem.NewBudget(4 << 20), Profile: profile})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if note := profile.Annotate(nodes[name]); !strings.Contains(note, "spilled=") {
			t.Errorf("%s did not spill: %s", name, note)
		}
		want := testenv.Must(collect(nodes[name], exec.Config{Threads: 2}))
		if got.Len != want.Len || checksum(got) != checksum(want) || name == "sort" && difference(got, want, true) != "" {
			t.Errorf("%s: spilling changed the result", name)
		}
	}
}

// checksum sums a hash of each row of integers.
func checksum(b *column.Batch) (sum int64) {
	cols := each(b.Cols, column.Values[int64])
	for i := range b.Len {
		var hash int64
		for _, c := range cols {
			hash = (hash ^ hash>>29 ^ c[i]) * 0x5851f42d4c957f2d
		}
		sum += hash
	}
	return sum
}

func TestWhatCannotSpillNamesItself(t *testing.T) {
	privateTemp(t)
	m := newMaker(0)
	scan := m.generate(&generator{parts: 50, batches: 1, rows: 4000})
	small := m.generate(&generator{parts: 1, batches: 1, rows: 1})
	sorted := m.aggregate("fingerprint", scan.Cols[0])
	sorted.Order = m.order(scan.Cols[1])
	for name, node := range map[string]plan.Node{
		"window":           &plan.Window{Input: scan, Calls: []plan.WindowCall{{AggregateCall: m.aggregate("count")}}},
		"aggregation":      &plan.Aggregate{Input: scan, Calls: []plan.AggregateCall{sorted}},
		"nested-loop join": &plan.Join{Kind: plan.Left, Left: small, Right: scan},
	} {
		budget := mem.NewBudget(1 << 20)
		_, err := collect(node, exec.Config{Memory: budget})
		says := func(s string) bool { return strings.Contains(err.Error(), s) }
		if errs.KindOf(err) != errs.Memory || !says(name) || !says("ursus.memory_limit") || budget.Used() != 0 {
			t.Errorf("%s: got %v, with %d bytes reserved", name, err, budget.Used())
		}
	}
}

// The first rows all make new groups, so the workers set the others aside: in memory, or past a limit on disk.
func TestManyGroups(t *testing.T) {
	privateTemp(t)
	const groups = 300_000
	m := newMaker(0)
	scan := m.generate(&generator{parts: 20, batches: 6, rows: groups / 60})
	node := &plan.Aggregate{
		Input: scan,
		Keys:  []plan.Binding{{Col: m.col(bigint), Expr: call("%", scan.Cols[0], constant(groups))}},
		Calls: []plan.AggregateCall{m.aggregate("count"), m.aggregate("max", scan.Cols[0])},
	}
	want := &column.Batch{Len: groups, Cols: []*column.Vector{
		counting(0, groups), counting(2, 3).Repeat(0, groups), counting(groups, 2*groups),
	}}
	for _, cfg := range []exec.Config{{Threads: 2}, {Threads: 1, SpillBytes: 24 << 20}} {
		if got := testenv.Must(collect(node, cfg)); got.Len != groups || checksum(got) != checksum(want) {
			t.Errorf("%+v: %d groups, or wrong values", cfg, got.Len)
		}
	}
}

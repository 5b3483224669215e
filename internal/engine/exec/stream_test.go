package exec_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/exec"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// workers counts the goroutines that the executor has started and that are still running.
func workers() int {
	// One that has been waited for may still be on its way out.
	for deadline := time.Now().Add(time.Minute); running() > 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	return running()
}

func running() int {
	stacks := make([]byte, 1<<20)
	count := 0
	for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
		if strings.Contains(stack, "/internal/engine/exec.") && !strings.Contains(stack, "testing.tRunner") {
			count++
		}
	}
	return count
}

// blocking returns a plan for each way in which an operator pulls its input.
func (m *maker) blocking(g *generator) map[string]plan.Node {
	scan := m.generate(g)
	number, scrambled := scan.Cols[0], scan.Cols[1]
	small := m.generate(&generator{parts: 1, batches: 1, rows: 100})
	keys := []plan.Binding{{Col: scrambled, Expr: scrambled}}
	return map[string]plan.Node{
		"scan":      scan,
		"limit":     &plan.Limit{Input: scan, Count: -1, Offset: 1},
		"sort":      &plan.Sort{Input: scan, Keys: m.order(scrambled), Limit: -1},
		"aggregate": &plan.Aggregate{Input: scan, Keys: keys},
		"ordered": &plan.Aggregate{Input: scan, Keys: keys,
			Calls: []plan.AggregateCall{m.aggregate("fingerprint", number)}},
		"build": &plan.Join{Left: small, Right: scan, Keys: []plan.JoinKey{{Left: small.Cols[1], Right: scrambled}}},
		"probe": &plan.Join{Kind: plan.Full, Left: scan, Right: small,
			Keys: []plan.JoinKey{{Left: scrambled, Right: small.Cols[1]}}},
		"reuse": &plan.Reuse{Of: &plan.Shared{Root: scan}, Cols: []*expr.Col{m.col(bigint), m.col(bigint)}},
		"window": &plan.Window{Input: scan, Partition: []expr.Expr{scrambled},
			Calls: []plan.WindowCall{{Name: "rank", AggregateCall: plan.AggregateCall{Col: m.col(bigint)}}}},
	}
}

func TestFailureLeavesNothingBehind(t *testing.T) {
	leftovers := privateTemp(t)
	for _, kind := range []errs.Kind{errs.IO, errs.Internal, errs.Cancelled} {
		g := &generator{parts: 1000, batches: 2, rows: 300}
		for name, node := range newMaker(0).blocking(g) {
			for _, spill := range []int64{0, 1} {
				ctx, cancel := context.WithCancel(context.Background())
				g.before = func(part, batch int) error {
					switch {
					case part != 9:
					case kind == errs.IO:
						return errs.New(errs.IO, "the disk is gone")
					case kind == errs.Internal:
						panic("a bug")
					default:
						cancel()
					}
					return costly(part, batch)
				}
				budget := mem.NewBudget(1 << 30)
				stream := exec.Run(ctx, node, exec.Config{Threads: 3, Memory: budget, SpillBytes: spill})
				b, err := stream.Next()
				for b != nil {
					b, err = stream.Next()
				}
				if err == nil || errs.KindOf(err) != kind || kind == errs.Internal && !strings.Contains(err.Error(), "a bug") {
					t.Errorf("%s: got %v, want an error of kind %d", name, err, kind)
				}
				if _, again := stream.Next(); !errors.Is(again, err) {
					t.Errorf("%s: the error changed to %v", name, again)
				}
				left := []int64{g.open.Load(), budget.Used(), int64(leftovers()), int64(workers())}
				if slices.Max(left) != 0 {
					t.Fatalf("%s, kind %d: parts, bytes, files and workers left: %v", name, kind, left)
				}
				cancel()
			}
		}
	}
}

func TestCloseHalfWayLeavesNothingBehind(t *testing.T) {
	leftovers := privateTemp(t)
	g := &generator{parts: 10, batches: 2, rows: 300, before: costly}
	for name, node := range newMaker(0).blocking(g) {
		budget := mem.NewBudget(1 << 30)
		cfg := exec.Config{Threads: 3, BatchRows: 16, Memory: budget, SpillBytes: 30_000}
		stream := exec.Run(context.Background(), node, cfg)
		for range 5 {
			testenv.Must(stream.Next())
		}
		if spills := !slices.Contains([]string{"scan", "limit", "probe"}, name); spills != (leftovers() == 1) {
			t.Errorf("%s: %d entries in the temporary directory", name, leftovers())
		}
		stream.Close()
		stream.Close()
		if left := []int64{g.open.Load(), budget.Used(), int64(leftovers()), int64(workers())}; slices.Max(left) != 0 {
			t.Fatalf("%s: parts, bytes, files and workers left: %v", name, left)
		}
	}
}

// The plan would run for days, and gives no row on the way.
func TestCancelInsideNestedLoop(t *testing.T) {
	m := newMaker(0)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	left := m.generate(&generator{parts: 1, batches: 1, rows: 1 << 20, before: func(int, int) error {
		time.AfterFunc(20*time.Millisecond, cancel)
		return nil
	}})
	right := m.generate(&generator{parts: 1, batches: 1, rows: 1 << 20})
	node := &plan.Join{Left: left, Right: right, Cond: call("<", call("+", left.Cols[0], right.Cols[0]), constant(0))}
	if _, err := exec.Run(ctx, node, exec.Config{}).Next(); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func TestUnreadResultHoldsFewBatches(t *testing.T) {
	for _, batches := range []int{1, 1000} {
		g := &generator{parts: 1000, batches: batches, rows: 5000, before: costly}
		stream := exec.Run(context.Background(), newMaker(0).generate(g), exec.Config{Threads: 2})
		testenv.Must(stream.Next())
		testenv.Must(stream.Next())
		time.Sleep(50 * time.Millisecond)
		if made := g.made.Load(); made > 10 {
			t.Errorf("%d batches were made for two that were read", made)
		}
		stream.Close()
	}
}

func TestDrainedResultReadsLargePartsAtOnce(t *testing.T) {
	var ahead atomic.Int64
	secondIsHalfDone := make(chan struct{})
	g := &generator{parts: 2, batches: 100, rows: 5000}
	g.before = func(part, batch int) error {
		if part == 1 && ahead.Add(1) == 50 {
			close(secondIsHalfDone)
		}
		if part == 0 && batch == g.batches-1 {
			select {
			case <-secondIsHalfDone:
			case <-time.After(20 * time.Second):
				return errors.New("the second part waited for the first")
			}
		}
		return costly(part, batch)
	}
	scan := newMaker(0).generate(g)
	scan.Output = 1
	got := testenv.Must(collect(scan, exec.Config{Threads: 2}))
	if !slices.Equal(got.Cols[0].Int64s(), counting(0, 1_000_000).Int64s()) {
		t.Error("the rows are out of order")
	}
}

func TestLimitStopsTheScan(t *testing.T) {
	g := &generator{parts: math.MaxInt32, batches: 10, rows: 5000, before: costly}
	scan := newMaker(0).generate(g)
	scan.Filter = multiple(scan.Cols[0], 2)
	stream := exec.Run(context.Background(), &plan.Limit{Input: scan, Count: 10, Offset: 10_000}, exec.Config{Threads: 2})
	defer stream.Close()
	if b := testenv.Must(stream.Next()); b.Len != 10 || b.Cols[0].Int64s()[0] != 20_000 || g.open.Load() != 0 {
		t.Errorf("got %d rows from %s, with %d parts open", b.Len, b.Cols[0].Format(0), g.open.Load())
	}
}

func TestOnePartStartsNoGoroutine(t *testing.T) {
	g := &generator{parts: 1, batches: 3, rows: 500}
	for name, node := range newMaker(0).blocking(g) {
		g.before = func(part, batch int) error {
			if running() > 0 {
				t.Errorf("%s started a goroutine", name)
			}
			return costly(part, batch)
		}
		if name != "probe" && name != "limit" { // these have more parts than their input
			testenv.Must(collect(node, exec.Config{Threads: 4}))
		}
	}
}

func TestBareScanHandsOnItsBuffers(t *testing.T) {
	m := newMaker(0)
	numbers := counting(0, 20_000)
	texts := column.Strings(varchar, slices.Repeat([]string{"longer than a view holds"}, 20_000)...)
	src := &table{parts: []*column.Batch{{Len: 20_000, Cols: []*column.Vector{numbers, numbers, texts}}}}
	scan := m.scanOf(src, bigint, bigint, varchar)
	node := &plan.Project{Input: scan, Items: []plan.Binding{
		{Col: m.col(varchar), Expr: scan.Cols[2]},
		{Col: m.col(bigint), Expr: scan.Cols[0]},
	}}
	got := testenv.Must(collect(node, exec.Config{}))
	if &got.Cols[0].Chars[0] != &texts.Chars[0] || &got.Cols[1].Data[0] != &numbers.Data[0] {
		t.Error("the buffers were copied")
	}
	if req := src.requests[0]; req.BatchRows != 0 || len(req.Columns) != 2 {
		t.Errorf("the scan was asked for %+v", req)
	}
}

func TestJoinFiltersItsProbeScanAndCopiesNoMatchingRow(t *testing.T) {
	m := newMaker(0)
	numbers := counting(100, 200)
	src := &table{parts: []*column.Batch{{Len: 100, Cols: []*column.Vector{numbers}}}}
	left, right := m.scanOf(src, bigint), m.generate(&generator{parts: 1, batches: 1, rows: 1000})
	keys := []plan.JoinKey{{Left: left.Cols[0], Right: right.Cols[0]}}
	got := testenv.Must(collect(&plan.Join{Left: left, Right: right, Keys: keys}, exec.Config{}))
	if &got.Cols[0].Data[0] != &numbers.Data[0] {
		t.Error("the probe side was copied")
	}
	req := src.requests[0]
	bounds := each(req.Bounds, func(b source.Bound) string { return b.Values.Format(0) })
	if !slices.Equal(bounds, []string{"0", "999"}) || req.Filter == nil {
		t.Errorf("the scan was asked for %+v", req)
	}
}

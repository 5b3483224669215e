package exec_test

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/exec"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// scanOfParts returns a scan of one column, with a part for each vector.
func (m *maker) scanOfParts(parts ...*column.Vector) *plan.Scan {
	src := &table{fields: []column.Field{{Name: "x", Type: parts[0].Type}}}
	for _, v := range parts {
		src.parts = append(src.parts, &column.Batch{Cols: []*column.Vector{v}, Len: v.Len})
	}
	return m.scanOf(src, parts[0].Type)
}

// widened returns the numbers below rows, each plus 0, plus 1 and so on.
func (m *maker) widened(rows, columns int) *plan.Project {
	scan := m.scanOfParts(counting(0, rows))
	n := &plan.Project{Input: scan}
	for k := range columns {
		n.Items = append(n.Items, plan.Binding{Col: m.col(bigint), Expr: call("+", scan.Cols[0], constant(int64(k)))})
	}
	return n
}

func TestWideRowsComeInShortBatches(t *testing.T) {
	privateTemp(t)
	const rows, columns = 700, 4200
	m := newMaker(0)
	wide := m.widened(rows, columns)
	cols := wide.Columns()
	keys := each(cols, func(c *expr.Col) plan.Binding { return plan.Binding{Col: m.col(bigint), Expr: c} })
	narrow := m.scanOfParts(counting(0, rows))
	for name, node := range map[string]plan.Node{
		"projection": wide,
		"sort":       &plan.Sort{Input: wide, Keys: []plan.Order{{Expr: cols[0], Desc: true}}, Limit: -1},
		"distinct":   &plan.Aggregate{Input: wide, Keys: keys},
		"join":       &plan.Join{Left: narrow, Right: wide, Keys: []plan.JoinKey{{Left: narrow.Cols[0], Right: cols[0]}}},
	} {
		stream := exec.Run(t.Context(), node, exec.Config{Threads: 3, Memory: mem.NewBudget(24 << 20)})
		var firsts []int64
		for b := testenv.Must(stream.Next()); b != nil; b = testenv.Must(stream.Next()) {
			if b.CopySize() > expr.PieceBytes {
				t.Errorf("%s: a batch of %d rows takes %d bytes", name, b.Len, b.CopySize())
			}
			values := each(b.Cols[len(b.Cols)-columns:], func(v *column.Vector) []int64 {
				return column.Values[int64](v.Plain())
			})
			for k := range values {
				if !slices.EqualFunc(values[0], values[k], func(first, x int64) bool { return x == first+int64(k) }) {
					t.Fatalf("%s: column %d is wrong", name, k)
				}
			}
			firsts = append(firsts, values[0]...)
		}
		switch name {
		case "sort":
			slices.Reverse(firsts)
		case "distinct", "join":
			slices.Sort(firsts)
		}
		if !slices.Equal(firsts, column.Values[int64](counting(0, rows))) {
			t.Errorf("%s: %d rows, or the wrong ones", name, len(firsts))
		}
	}
}

// Blocks of one large value let only a few runs be merged at once, so the merge takes passes. It must stay stable.
func TestSortOfLargeValuesMergesInPasses(t *testing.T) {
	privateTemp(t)
	const runs, valueBytes = 11, 5 << 20
	m := newMaker(0)
	var parts []*column.Vector
	for i := range runs {
		parts = append(parts, column.Strings(column.Of(column.String), strings.Repeat(string(rune('a'+i)), valueBytes)))
	}
	node := &plan.Sort{Input: m.scanOfParts(parts...), Keys: []plan.Order{{Expr: constant(1)}}, Limit: -1}
	got := testenv.Must(collect(node, exec.Config{Threads: 2, Memory: mem.NewBudget(1 << 20)}))
	if got.Len != runs {
		t.Fatalf("%d rows", got.Len)
	}
	for i, part := range parts {
		if string(got.Cols[0].Bytes(i)) != string(part.Bytes(0)) {
			t.Errorf("row %d is out of its place", i)
		}
	}
}

func TestLargeBatchesGetFewWorkers(t *testing.T) {
	value := column.Strings(column.Of(column.String), strings.Repeat("x", 15<<20))
	scan := newMaker(0).scanOfParts(slices.Repeat([]*column.Vector{value}, 40)...)
	var workers atomic.Int32
	stream := exec.RunMapped(t.Context(), scan, exec.Config{Threads: 32, Memory: mem.NewBudget(128 << 20)},
		func() func(*column.Batch) (int, error) {
			workers.Add(1)
			return func(b *column.Batch) (int, error) { return strings.Count(mem.String(b.Cols[0].Bytes(0)), "x"), nil }
		})
	batches := 0
	for testenv.Must(stream.Next()) > 0 {
		batches++
	}
	if batches != 40 || workers.Load() > 2 {
		t.Errorf("%d batches came from %d workers", batches, workers.Load())
	}
}

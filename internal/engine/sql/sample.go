package sql

import (
	"encoding/binary"
	"slices"

	"github.com/sqlc-dev/darkwing/ast"
	"github.com/zeebo/xxh3"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// seeded gives each row a number in [0, 1) that depends only on the seed and the row's position.
func (b *binder) seeded(node plan.Node, seed uint64) (plan.Node, expr.Expr) {
	node, number := b.numbered(node, nil, nil)
	draw := func(_ *function.Meter, args []*column.Vector, rows int) (*column.Vector, error) {
		draws := make([]float64, rows)
		var position [8]byte
		for i := range draws {
			binary.LittleEndian.PutUint64(position[:], uint64(column.At[int64](args[0], i)))
			hash := xxh3.HashSeed(position[:], seed)
			draws[i] = float64(hash>>(64-doubleMantissaBits)) / (1 << doubleMantissaBits)
		}
		return column.New(doubleType, draws, nil), nil
	}
	return node, b.closure(b.uniqueName("draw"), doubleType, number, []expr.Expr{number}, draw)
}

// sample plans USING SAMPLE and TABLESAMPLE. Each row draws a number in [0, 1). A percentage keeps the rows whose
// draws are below it, and a reservoir or a row count keeps those with the least draws.
func (b *binder) sample(node plan.Node, s *ast.SampleOptions) plan.Node {
	if s == nil {
		return node
	}
	method := fold(string(s.Method))
	if !slices.Contains([]string{"bernoulli", "reservoir", "system"}, method) {
		fail(s, errs.Invalid, "the method of a sample is bernoulli, reservoir or system, not %q", method)
	}
	size := sampleSize(s)
	draw := b.call(s, "random")
	if s.Seed >= 0 {
		node, draw = b.seeded(node, uint64(s.Seed))
	}
	share := plain(&expr.Const{Value: column.Scalar(doubleType, size/100)})
	if s.IsPercentage && method != "reservoir" {
		return plan.Where(node, b.call(s, "<", plain(draw), share))
	}
	key := plan.Binding{Col: b.column(draw), Expr: draw}
	node = &plan.Project{Input: node, Items: append(plan.Keep(node.Columns()), key)}
	if s.IsPercentage {
		return b.firstShare(s, node, key.Col, share)
	}
	sorted := &plan.Sort{Input: node, Keys: []plan.Order{{Expr: key.Col}}, Limit: -1}
	return &plan.Limit{Input: sorted, Count: int64(min(size, maxRowCount))}
}

// sampleSize returns the row count or the percentage of a sample.
func sampleSize(s *ast.SampleOptions) float64 {
	if s.SampleSize.Kind == ast.ValueDouble {
		return s.SampleSize.Float64
	}
	refuseIf(s.SampleSize.Kind != ast.ValueInt64, s, "this size of sample")
	size := float64(s.SampleSize.Int64)
	for range s.SampleSize.Type.Scale {
		size /= 10
	}
	return size
}

// firstShare keeps an exact share of the rows, rounded to a whole number: those with the least keys.
func (b *binder) firstShare(at ast.Node, node plan.Node, key *expr.Col, share operand) plan.Node {
	node, number := b.numbered(node, nil, []plan.Order{{Expr: key}})
	total := plan.WindowCall{AggregateCall: b.builtin("count"), Unit: plan.Rows}
	total.Start = plan.Edge{Unbounded: true, Preceding: true}
	total.End = plan.Edge{Unbounded: true}
	window := node.(*plan.Window)
	window.Calls = append(window.Calls, total)
	wanted := b.call(at, "round", plain(b.call(at, "*", plain(total.Col), share)))
	return plan.Where(window, b.call(at, "<=", plain(number), plain(wanted)))
}

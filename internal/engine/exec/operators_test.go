package exec_test

import (
	"slices"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/exec"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// domains returns n domains of random types and sizes.
func (m *maker) domains(n int) []*column.Vector {
	return each(make([]int, n), func(int) *column.Vector { return m.domain(arrowtest.Pick(m.Gen, 2, 6, 30, 100)) })
}

func (m *maker) rows(most int) int { return arrowtest.Pick(m.Gen, 0, 1, most/8, most/2, most, most) }

func last(n plan.Node) *expr.Col { return n.Columns()[len(n.Columns())-1] }

func TestStreamingOperatorsKeepOrder(t *testing.T) {
	property(t, 150, true, func(m *maker) plan.Node {
		domains := m.domains(2)
		scan := m.scan(m.rows(300), domains...)
		scan.Filter = multiple(last(scan), 1+m.IntN(4))
		shared := &plan.Shared{Root: m.scan(m.rows(200), domains...)}
		fresh := func() []*expr.Col { return each(scan.Cols, func(c *expr.Col) *expr.Col { return m.col(c.T) }) }
		var n plan.Node = &plan.Union{Cols: fresh(), All: []plan.Node{
			&plan.Limit{Input: &plan.Reuse{Of: shared, Cols: fresh()}, Count: int64(m.IntN(20))},
			scan,
			&plan.Reuse{Of: shared, Cols: fresh()},
		}}
		n = &plan.Filter{Input: n, Cond: multiple(last(n), 1+m.IntN(20))}
		count := arrowtest.Pick[int64](m.Gen, -1, -1, 0, 1, 30)
		return m.some(&plan.Limit{Input: n, Count: count, Offset: int64(m.IntN(10))})
	})
}

func TestUnnest(t *testing.T) {
	property(t, 100, true, func(m *maker) plan.Node {
		lists := each(m.domains(2), func(elems *column.Vector) *column.Vector {
			offsets := each(make([]int, 6), func(int) int32 { return m.Int32N(int32(elems.Len + 1)) })
			slices.Sort(offsets)
			return column.NewList(column.ListOf(elems.Type), offsets, elems, m.validity(5))
		})
		scan := m.scan(m.rows(30), lists...)
		return m.some(&plan.Unnest{Input: scan, Lists: each(scan.Cols[:1+m.IntN(2)], func(c *expr.Col) plan.Binding {
			return plan.Binding{Col: m.col(c.T.Elem()), Expr: c}
		})})
	})
}

func TestSortIsStable(t *testing.T) {
	property(t, 250, true, func(m *maker) plan.Node {
		scan := m.scan(m.rows(400), m.domains(4)...)
		limit := arrowtest.Pick[int64](m.Gen, -1, -1, -1, 0, 1, 7, 150)
		return m.some(&plan.Sort{Input: scan, Keys: m.order(scan.Cols[:1+m.IntN(3)]...), Limit: limit})
	})
}

// aggregateOf returns a random call over a column of any type, one of integers, and the row numbers.
func (m *maker) aggregateOf(anything, integers, numbers *expr.Col) plan.AggregateCall {
	c := arrowtest.Pick(m.Gen, m.aggregate("count"), m.aggregate("count", anything), m.aggregate("count", integers),
		m.aggregate("sum", integers), m.aggregate("max", integers), m.aggregate("median", integers),
		m.aggregate("fingerprint", integers))
	c.Distinct = len(c.Args) > 0 && m.chance(3)
	if m.chance(4) {
		c.Filter = multiple(numbers, 3)
	}
	if c.Fn.Ordered && m.chance(2) {
		c.Order = m.order(anything)
		if c.Distinct {
			c.Order = m.order(integers)
		}
	}
	return c
}

func TestAggregate(t *testing.T) {
	property(t, 300, false, func(m *maker) plan.Node {
		scan := m.scan(m.rows(400), append(m.domains(4), m.integers(20, 1))...)
		n := &plan.Aggregate{Input: scan, Keys: each(scan.Cols[:m.IntN(4)], func(c *expr.Col) plan.Binding {
			return plan.Binding{Col: m.col(c.T), Expr: c}
		})}
		for more := m.IntN(4); more > 0 || len(n.Columns()) == 0; more-- {
			n.Calls = append(n.Calls, m.aggregateOf(scan.Cols[3], scan.Cols[4], scan.Cols[5]))
		}
		return m.some(n)
	})
}

// join returns a random join, whose inputs begin with three columns of matching types.
func (m *maker) join(left, right plan.Node, kind plan.JoinKind) *plan.Join {
	n := &plan.Join{Kind: kind, Left: left, Right: right}
	l, r := left.Columns(), right.Columns()
	for _, k := range m.Perm(2)[:m.IntN(3)] {
		n.Keys = append(n.Keys, plan.JoinKey{Left: l[k], Right: r[k], NullsEqual: m.chance(3)})
	}
	if m.chance(2) {
		n.Cond = multiple(call("+", last(left), last(right)), arrowtest.Pick(m.Gen, 2, 7, 50))
	}
	if kind == plan.Mark {
		n.Mark = m.col(boolean)
		if !m.chance(4) {
			n.In = &plan.JoinKey{Left: l[2], Right: r[2]}
		}
	}
	return n
}

func TestJoins(t *testing.T) {
	property(t, 700, false, func(m *maker) plan.Node {
		domains := m.domains(3)
		left, right := m.scan(m.rows(50), domains...), m.scan(m.rows(40), domains...)
		return m.some(m.join(left, right, plan.JoinKind(m.IntN(int(plan.Mark)+1))))
	})
}

func TestAsOfJoin(t *testing.T) {
	property(t, 150, false, func(m *maker) plan.Node {
		domains := m.domains(3)
		left, right := m.scan(m.rows(50), domains...), m.scan(m.rows(50), domains...)
		n := m.join(left, right, arrowtest.Pick(m.Gen, plan.Inner, plan.Left))
		n.AsOf = &plan.AsOf{Left: n.Left.Columns()[2], Right: n.Right.Columns()[2], Op: source.Lt + source.Op(m.IntN(4))}
		// Which of several equally near rows is chosen is not defined, so the last column is left out.
		cols := n.Columns()
		return &plan.Project{Input: n, Items: plan.Keep(append(cols[:4:4], cols[6]))}
	})
}

// Each join's runtime filters pass through the operators below it, on their way to a scan.
func TestRuntimeFiltersKeepResults(t *testing.T) {
	property(t, 400, false, func(m *maker) plan.Node {
		domains := []*column.Vector{m.integers(8, 1), m.integers(8, arrowtest.Pick(m.Gen, 3, 1<<40)), m.integers(8, 1)}
		scan := func() plan.Node { return m.scan(m.rows(24), domains...) }
		n := scan()
		first := n.Columns()[0]
		switch m.IntN(8) {
		case 0:
			keys := []plan.Binding{{Col: m.col(bigint), Expr: first}}
			n = &plan.Aggregate{Input: n, Keys: keys, Calls: []plan.AggregateCall{m.aggregate("count")}}
		case 1:
			n = &plan.Sort{Input: n, Keys: m.order(first), Limit: arrowtest.Pick[int64](m.Gen, -1, 5)}
		case 2:
			n = &plan.Limit{Input: n, Count: 5}
		case 3:
			n = &plan.Union{All: []plan.Node{n, scan()}, Cols: each([]*column.Type{bigint, bigint, bigint, bigint}, m.col)}
		default:
			n = m.join(n, scan(), arrowtest.Pick(m.Gen,
				plan.Inner, plan.Left, plan.Right, plan.Full, plan.Semi, plan.Anti, plan.RightSemi, plan.RightAnti))
		}
		small := m.scan(3, domains...)
		if m.chance(4) {
			keys := append([]*expr.Col{arrowtest.Pick(m.Gen, n.Columns()...)}, n.Columns()...)
			return &plan.Sort{Input: n, Keys: m.order(keys...), Limit: 2}
		}
		key := plan.JoinKey{
			Left:       arrowtest.Pick(m.Gen, n.Columns()...),
			Right:      small.Cols[m.IntN(2)],
			NullsEqual: m.chance(3),
		}
		kind := arrowtest.Pick(m.Gen, plan.Inner, plan.Right, plan.Semi, plan.RightAnti)
		return &plan.Join{Kind: kind, Left: n, Right: small, Keys: []plan.JoinKey{key}}
	})
}

func (m *maker) edge(unit plan.FrameUnit, order []plan.Order, numbers *expr.Col) plan.Edge {
	e := plan.Edge{Unbounded: m.chance(4), Preceding: m.chance(2)}
	offset := constant(arrowtest.Pick[int64](m.Gen, 0, 1, 3, 25, 1000))
	switch {
	case e.Unbounded || m.chance(4):
	case unit != plan.Range:
		e.Value = arrowtest.Pick(m.Gen, offset, offset, call("%", numbers, constant(30)))
	case len(order) == 1:
		e.Value = call(map[bool]string{true: "+", false: "-"}[e.Preceding == order[0].Desc], order[0].Expr, offset)
	}
	return e
}

func TestWindows(t *testing.T) {
	property(t, 300, false, func(m *maker) plan.Node {
		scan := m.scan(m.rows(90),
			m.domain(arrowtest.Pick(m.Gen, 2, 20)), m.integers(30, 1), m.domain(10), m.integers(20, 1))
		anything := scan.Cols[2]
		integers := scan.Cols[3]
		numbers := scan.Cols[4]
		n := &plan.Window{
			Input:     scan,
			Partition: []expr.Expr{scan.Cols[0]}[:m.IntN(2)],
			Order:     m.order(scan.Cols[1 : 1+m.IntN(3)]...),
		}
		for range 1 + m.IntN(3) {
			c := plan.WindowCall{Unit: plan.FrameUnit(m.IntN(3))}
			c.Start, c.End = m.edge(c.Unit, n.Order, numbers), m.edge(c.Unit, n.Order, numbers)
			c.Name = arrowtest.Pick(m.Gen, "row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile",
				"lag", "lead", "first_value", "last_value", "nth_value")
			c.Col = m.col(bigint)
			switch {
			case m.chance(2):
				c.Name = ""
				c.AggregateCall = m.aggregateOf(anything, integers, numbers)
			case c.Name == "percent_rank" || c.Name == "cume_dist":
				c.Col.T = column.Of(column.Float64)
			case c.Name == "ntile":
				c.Args = []expr.Expr{constant(int64(1 + m.IntN(12)))}
			case c.Name == "lag" || c.Name == "lead":
				c.Args = []expr.Expr{integers, constant(int64(m.IntN(7) - 2)), numbers}
				c.IgnoreNulls = m.chance(2)
			case c.Name == "nth_value":
				c.Args = []expr.Expr{anything, constant(int64(m.IntN(4)))}
				c.Col.T = anything.T
				c.IgnoreNulls = m.chance(2)
			case c.Name == "first_value" || c.Name == "last_value":
				c.Args = []expr.Expr{anything}
				c.Col.T = anything.T
				c.IgnoreNulls = m.chance(2)
			}
			n.Calls = append(n.Calls, c)
		}
		return m.some(n)
	})
}

func TestLongNestedLoops(t *testing.T) {
	property(t, 10, false, func(m *maker) plan.Node {
		domains := m.domains(3)
		kind := plan.JoinKind(m.IntN(int(plan.Mark) + 1))
		n := m.join(m.scan(2, domains...), m.scan(2500, domains...), kind)
		n.Keys = nil
		n.Cond = multiple(call("+", last(n.Left), last(n.Right)), arrowtest.Pick(m.Gen, 20, 2400))
		return n
	})
}

// metered counts the rows and states that are added to an accumulator.
type metered struct {
	function.Accumulator
	steps *int
}

func (m metered) Update(groups []int32, args []*column.Vector, rows int) error {
	*m.steps += rows
	return m.Accumulator.Update(groups, args, rows)
}

func (m metered) Merge(other function.Accumulator, from, into []int32) error {
	*m.steps += len(from)
	return m.Accumulator.Merge(other.(metered).Accumulator, from, into)
}

func TestSlidingFramesAreNotQuadratic(t *testing.T) {
	const rows = 20_000
	m := newMaker(0)
	scan := m.generate(&generator{parts: 1, batches: 1, rows: rows})
	for _, name := range []string{"fingerprint", "max", "median", "count"} {
		c := plan.WindowCall{
			AggregateCall: m.aggregate(name, scan.Cols[1]),
			Start:         plan.Edge{Preceding: true, Value: constant(rows / 2)},
		}
		steps := 0
		fn := *c.Fn
		inner := fn.New
		fn.New = func() function.Accumulator { return metered{inner(), &steps} }
		c.Fn = &fn
		c.Distinct = name == "count"
		got := testenv.Must(collect(&plan.Window{Input: scan, Calls: []plan.WindowCall{c}}, exec.Config{Threads: 1}))
		if got.Len != rows || steps > 30*rows {
			t.Errorf("%s took %d steps for %d rows", name, steps, got.Len)
		}
	}
}

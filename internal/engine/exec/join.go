package exec

import (
	"slices"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// join holds its right input in a table, and streams the left one past it.
//
//  1. The right input is collected (join_buffer.go). If it outgrows the memory, a spilledJoin divides both inputs,
//     and starts again here for each bucket.
//  2. The algorithm that chooseAlgorithm picks indexes the table (join_table.go).
//  3. The table's keys become runtime filters for the scans below the left input.
//  4. For each left batch, the algorithm finds the right rows that each row may match. A probe tests those candidates
//     and gives the rows that the kind of join asks for (join_probe.go).
//  5. A join that gives right rows by whether they have matched gives them last.
//
// In a recursion, one table may serve many rounds (join_kept.go).
type join struct {
	*task
	*plan.Join
	left, right joinSide
	nullsEqual  []bool // for each key
	hashedIn    bool   // In is the last key; else it is tested pair by pair
	output      []joinColumn
	condCols    []*expr.Col  // the columns that Cond uses
	condInput   []joinColumn // where each of those is
	bounds      *bounds
	branches    []branch  // of an OR in Cond; nil unless each narrows the search
	topOrder    []sortKey // of AsOf.Top
	kept        bool      // the table serves many rounds of a recursion

	rightSeen, nullSeen atomic.Bool // In.Right has had a row, and a null, in any bucket
}

// joinAlgorithm is a way to find the right rows that a left row may match. A value serves one table.
type joinAlgorithm interface {
	// name is what an error calls the join.
	name() string
	// build indexes the table, once it has its rows.
	build() error
	// newMatcher returns a matcher for one worker's probe.
	newMatcher(p *probe) matcher
}

// matcher starts on its probe's batch. It either settles each row in probe.match, or lists the row's candidates in
// probe.waiting.
type matcher = func() error

// chooseAlgorithm is the one place that decides how a table is searched.
func chooseAlgorithm(t *joinTable) joinAlgorithm {
	if t.HasTop() {
		return &topJoin{asOfJoin: asOfJoin{t}}
	}
	if t.AsOf != nil {
		return &asOfJoin{t}
	}
	var algorithm joinAlgorithm = &nestedLoopJoin{t}
	if len(t.right.keys) > 0 {
		algorithm = &hashJoin{joinTable: t}
	}
	if len(t.bounds.list) > 0 || t.retires() && t.Cond != nil {
		algorithm = &rangeJoin{joinTable: t, base: algorithm}
	}
	if t.branches != nil {
		algorithm = &orJoin{joinTable: t, base: algorithm}
	}
	return algorithm
}

// joinSide says where a join finds what it needs in the batches of one input.
type joinSide struct {
	computed
	keys     []int
	spillBy  []int
	asOf, in int
}

// joinColumn is a position in the batches of one input, or the mark.
type joinColumn struct {
	from side
	at   int
}

type side uint8

const (
	leftSide side = iota
	rightSide
	markSide
)

func (t *task) join(n *plan.Join, d demand) operator {
	if kept := t.keptJoinOf(n); kept != nil {
		return deferred(func() (operator, error) { return kept.open(t, d) })
	}
	return t.joinAfresh(n, d)
}

// newJoin places what a join needs, to give the columns, in the batches of its inputs.
func (t *task) newJoin(n *plan.Join, cols []*expr.Col) *join {
	j := &join{task: t, Join: n, bounds: &bounds{}}
	j.bindKeys()
	leftCols, _ := n.Sides()
	place := func(c *expr.Col) joinColumn {
		switch {
		case n.Mark != nil && c.ID == n.Mark.ID:
			return joinColumn{from: markSide}
		case leftCols.Has(c):
			return joinColumn{leftSide, j.left.add(c)}
		}
		return joinColumn{rightSide, j.right.add(c)}
	}
	j.output = each(cols, place)
	if n.Cond != nil {
		j.condCols = expr.Columns(n.Cond)
		j.condInput = each(j.condCols, place)
		if n.AsOf == nil {
			j.bounds = boundsOf(n.Right, n.Cond)
			j.branches = j.branchesOfCond()
		}
	}
	if n.HasTop() {
		j.topOrder = each(n.AsOf.Top.Order, j.right.addOrder)
	}
	return j
}

// joinAfresh opens a join that builds a table of its own.
func (t *task) joinAfresh(n *plan.Join, d demand) operator {
	j := t.newJoin(n, d.cols)
	leftCols, rightCols := n.Sides()
	// A runtime filter may go to an input whose rows are never padded with nulls, and never stand in for each other.
	var leftFilters, rightFilters []runtimeFilter
	filtersOf := func(input plan.Side) []runtimeFilter {
		return slices.DeleteFunc(slices.Clone(d.filters), func(s runtimeFilter) bool { return !input.Has(s.col) })
	}
	if !j.is(plan.Right, plan.Full) {
		leftFilters = filtersOf(leftCols)
	}
	if j.is(plan.Inner, plan.Right, plan.RightSemi, plan.RightAnti) && n.AsOf == nil {
		rightFilters = filtersOf(rightCols)
	}
	left := func(t *task, more []runtimeFilter) operator {
		filters := append(more, leftFilters...)
		return t.compute(n.Left, j.left.exprs, demand{filters: filters[:min(len(filters), maxRuntimeFilters)]})
	}
	return deferred(func() (operator, error) {
		return j.run(left, t.computing(n.Right, j.right.exprs, rightFilters), 0, true)
	})
}

// bindKeys places the keys, and the operands of AsOf or In, in the batches of each input.
func (j *join) bindKeys() {
	keys := j.Keys
	j.hashedIn = j.In != nil && j.Cond == nil
	if j.hashedIn {
		keys = append(slices.Clip(keys), plan.JoinKey{Left: j.In.Left, Right: j.In.Right})
	}
	for _, k := range keys {
		j.left.keys = append(j.left.keys, j.left.add(k.Left))
		j.right.keys = append(j.right.keys, j.right.add(k.Right))
		j.nullsEqual = append(j.nullsEqual, k.NullsEqual)
	}
	// The rows that one three-valued mark depends on must spill together, so In divides them only if it is the sole key.
	spillKeys := min(max(len(j.Keys), 1), len(keys))
	j.left.spillBy = j.left.keys[:spillKeys]
	j.right.spillBy = j.right.keys[:spillKeys]
	switch {
	case j.AsOf != nil:
		j.left.asOf = j.left.add(j.AsOf.Left)
		j.right.asOf = j.right.add(j.AsOf.Right)
	case j.hashedIn:
		j.left.in = j.left.keys[len(j.Keys)]
		j.right.in = j.right.keys[len(j.Keys)]
	case j.In != nil:
		j.left.in = j.left.add(j.In.Left)
		j.right.in = j.right.add(j.In.Right)
	}
}

func (j *join) is(kinds ...plan.JoinKind) bool { return slices.Contains(kinds, j.Kind) }

// needsMatch reports whether a left row without a match has no effect.
func (j *join) needsMatch() bool {
	return j.is(plan.Inner, plan.Right, plan.Semi, plan.RightSemi, plan.RightAnti)
}

// marksRight reports whether the join ends by giving right rows, by whether they have matched.
func (j *join) marksRight() bool { return j.is(plan.Right, plan.Full, plan.RightSemi, plan.RightAnti) }

// testsExistence reports whether the join asks only whether a left row has a match.
func (j *join) testsExistence() bool { return j.is(plan.Semi, plan.Anti, plan.Mark) }

// wantsFirstMatch reports whether a left row is joined to just the first of its candidates that passes the condition.
func (j *join) wantsFirstMatch() bool { return j.AsOf != nil && (!j.HasTop() || j.Cond != nil) }

// onlyKeysCount reports whether the result depends on nothing of the right input but which keys occur in it.
func (j *join) onlyKeysCount() bool { return j.Cond == nil && j.testsExistence() }

// retires reports whether a right row that has matched needs no further match. In a kept table it does, in the
// next round.
func (j *join) retires() bool { return j.is(plan.RightSemi, plan.RightAnti) && !j.kept }

// leftInput opens the left input, which may leave out rows that fail the filters.
type leftInput = func(t *task, filters []runtimeFilter) operator

// run joins two inputs, or two buckets of them that have been spilled level times.
func (j *join) run(left leftInput, right input, level int, maySpill bool) (operator, error) {
	table := &joinTable{join: j}
	algorithm := chooseAlgorithm(table)
	held := &joinBuffer{join: j, memory: j.account(algorithm.name()), level: level, maySpill: maySpill}
	if err := j.drain(right, func() sink { return held.add }); err != nil {
		return nil, err
	}
	if held.spilled != nil {
		return (&spilledJoin{j}).run(left, held.spilled)
	}
	if held.rows == 0 && j.needsMatch() {
		return nothing(), nil
	}
	if held.rows == 0 && level == 0 {
		j.skipLeftExprs()
	}

	start := j.stats.now()
	if err := table.takeRows(held); err != nil {
		return nil, err
	}
	if err := algorithm.build(); err != nil {
		return nil, err
	}
	filters := append(table.runtimeFilters(), table.keyFilters()...)
	j.stats.since(start)

	out := table.probing(algorithm, left(j.task, filters))
	if j.marksRight() {
		out = table.thenRightRows(out)
	}
	return closing(out, held.memory.close), nil
}

// skipLeftExprs puts nulls in the place of the left input's computed keys. It serves an empty right input: a key that
// is compared with nothing must not fail.
func (j *join) skipLeftExprs() {
	for i, e := range j.left.exprs {
		if _, isCol := e.(*expr.Col); !isCol {
			j.left.exprs[i] = plan.Null(e.Type())
		}
	}
}

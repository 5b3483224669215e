package exec

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/shortcut"
)

// keptJoin is a join in the step of a recursion. If just one of its inputs changes from round to round, it builds a
// table of the other and keeps that, so a round takes time for its own rows only. If the table does not fit in memory,
// each round joins afresh.
//
// Rounds follow one another, so one goroutine at a time uses a keptJoin.
type keptJoin struct {
	node      *plan.Join
	rounds    int
	tried     bool
	table     *joinTable // nil if none is kept
	algorithm joinAlgorithm

	marking sync.Mutex
	marked  []int32 // the right rows that have matched in this round, for RightSemi
}

// freshRounds is how many rounds run before a table is kept. Such a round scans a large input for the few keys that it
// needs, which is far cheaper than to index it all. So a shallow recursion is better off without the table.
const freshRounds = 16

// keptJoinOf counts a run of a join. It returns nil until there have been enough of them.
func (t *task) keptJoinOf(n *plan.Join) *keptJoin {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.rounds == nil || t.Disabled.Has(shortcut.KeptJoins) {
		return nil
	}
	if t.keptJoins == nil {
		t.keptJoins = map[*plan.Join]*keptJoin{}
	}
	if t.keptJoins[n] == nil {
		t.keptJoins[n] = &keptJoin{node: n}
	}
	k := t.keptJoins[n]
	k.rounds++
	if k.rounds <= freshRounds {
		return nil
	}
	return k
}

// dropKeptJoins gives back the tables of a recursion that has ended.
func (r *recursion) dropKeptJoins() {
	r.mu.Lock()
	defer r.mu.Unlock()
	drop := func(node plan.Node) {
		n, _ := node.(*plan.Join)
		if k := r.keptJoins[n]; k != nil && k.table != nil {
			k.table.memory.close()
		}
		delete(r.keptJoins, n)
	}
	plan.Walk(r.node.Step, drop)
	for _, s := range r.stale {
		plan.Walk(s.Root, drop)
	}
}

// open runs the join for one round.
func (k *keptJoin) open(t *task, d demand) (operator, error) {
	if !k.tried {
		k.tried = true
		if err := k.build(t, d.cols); err != nil {
			return nil, err
		}
	}
	if k.table == nil {
		return t.joinAfresh(k.node, d), nil
	}
	probing := func(t *task) operator {
		return k.table.probing(k.algorithm, t.compute(k.table.Left, k.table.left.exprs, demand{}))
	}
	if k.table.Kind != plan.RightSemi {
		return probing(t), nil
	}
	if err := t.drain(probing, func() sink { return nil }); err != nil { // the probes give no rows
		return nil, err
	}
	return k.markedRows()
}

var errTableTooLarge = errors.New("the table does not fit in memory")

// build sets the table, if one can be kept.
func (k *keptJoin) build(t *task, cols []*expr.Col) error {
	n := withFixedRight(k.node)
	if n == nil {
		return nil
	}
	lasting := *t
	lasting.ctx = t.root // the table outlives the context of this round
	j := lasting.newJoin(n, cols)
	j.kept = true
	if n.Kind == plan.RightSemi && len(n.Keys) == 0 && j.branches == nil {
		return nil // it may test every pair, unless the rows that have matched retire
	}
	table := &joinTable{join: j}
	algorithm := chooseAlgorithm(table)
	held := &joinBuffer{join: j, memory: j.account(algorithm.name()), maySpill: true}
	collect := func(b *column.Batch, part int) error {
		j.noteIn(b)
		_, spilled, err := held.hold(numberedBatch{b.Compact(), part})
		if spilled != nil {
			return errTableTooLarge
		}
		return err
	}
	if err := t.drain(t.computing(n.Right, j.right.exprs, nil), func() sink { return collect }); err != nil {
		// A fresh join may do without the memory, or the row that has failed. If not, it meets the error again.
		held.memory.close()
		return t.cancelled()
	}
	defer t.stats.since(t.stats.now())
	if held.rows == 0 {
		j.skipLeftExprs()
	}
	if err := table.takeRows(held); err != nil {
		return err
	}
	if err := algorithm.build(); err != nil {
		return err
	}
	table.onMatch = k.noteMatch
	k.table, k.algorithm = table, algorithm
	return nil
}

func (k *keptJoin) noteMatch(row int32) {
	k.marking.Lock()
	defer k.marking.Unlock()
	k.marked = append(k.marked, row)
}

// markedRows gives the right rows that have matched, and forgets that they have.
func (k *keptJoin) markedRows() (operator, error) {
	table, marked := k.table, k.marked
	k.marked = nil
	numbers := column.New(column.Of(column.Int32), marked, nil)
	order, err := table.order(&column.Batch{Cols: []*column.Vector{numbers}, Len: len(marked)}, byValue, 1)
	if err != nil {
		return nil, err
	}
	rows := slices.Compact(gatherIDs(marked, order)) // two workers may have marked a row at once
	for _, row := range rows {
		table.matched[row/32].Store(0)
	}
	wanted := pickColumns(table.rows, each(table.output, func(c joinColumn) int { return c.at }))
	take := func(lo, hi int) (*column.Batch, error) { return wanted.Take(rows[lo:hi]), nil }
	return table.ranges(len(rows), take), nil
}

// mirrored gives the kind of join that has the same result when the inputs change places.
var mirrored = map[plan.JoinKind]plan.JoinKind{
	plan.Inner:     plan.Inner,
	plan.Right:     plan.Left,
	plan.Semi:      plan.RightSemi,
	plan.RightSemi: plan.Semi,
	plan.RightAnti: plan.Anti,
}

// withFixedRight returns a join with the result of n, in which only the left input changes. It returns nil if there is
// none, or if a round would visit every right row anyway.
func withFixedRight(n *plan.Join) *plan.Join {
	leftFixed := isFixed(n.Left)
	if leftFixed == isFixed(n.Right) {
		return nil
	}
	if leftFixed {
		kind, ok := mirrored[n.Kind]
		if !ok || n.AsOf != nil {
			return nil
		}
		keys := each(n.Keys, func(k plan.JoinKey) plan.JoinKey {
			return plan.JoinKey{Left: k.Right, Right: k.Left, NullsEqual: k.NullsEqual}
		})
		n = &plan.Join{Kind: kind, Left: n.Right, Right: n.Left, Keys: keys, Cond: n.Cond}
	}
	if n.Kind == plan.Right || n.Kind == plan.Full || n.Kind == plan.RightAnti {
		return nil
	}
	return n
}

// isFixed reports whether a plan gives the same rows in each round of any recursion around it.
func isFixed(root plan.Node) bool {
	volatile := false
	read := map[*plan.Loop]bool{}
	own := map[*plan.Loop]bool{}
	visit := func(node plan.Node) {
		switch n := node.(type) {
		case *plan.Previous:
			read[n.Of] = true
		case *plan.Recursive:
			own[n.Loop] = true
		}
	}
	plan.Walk(root, func(node plan.Node) {
		visit(node)
		plan.Exprs(node, func(e *expr.Expr) { volatile = volatile || expr.Volatile(*e) })
	})
	for _, s := range plan.Subplans(root) { // one that is volatile still runs only once
		plan.Walk(s.Root, visit)
	}
	maps.DeleteFunc(read, func(loop *plan.Loop, _ bool) bool { return own[loop] })
	return len(read) == 0 && !volatile
}

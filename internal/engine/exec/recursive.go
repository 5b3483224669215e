package exec

import (
	"math"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// recursion runs a round only when its rows are asked for, so a LIMIT can end a recursion that has no end.
type recursion struct {
	*task
	node      *plan.Recursive
	name      string         // for errors
	positions []int          // of the wanted columns
	stale     []*plan.Shared // the subplans that run again in each round
	output    *chain         // of the rounds

	seen       *kernel.KeyTable // the rows given so far; nil unless they must be distinct
	seenMemory *account
	lastMemory *account // of the last round's rows
}

// rowGrowth is how many times the size of a large row must be free. A row cannot be spilled in parts, and the next
// round may build several times its size from it.
const rowGrowth = 8

func (t *task) recursive(n *plan.Recursive, d demand) operator {
	name := "WITH RECURSIVE " + n.Loop.Name
	r := &recursion{
		task:       t,
		node:       n,
		name:       name,
		positions:  layoutOf(n.Cols).positions(d.cols),
		stale:      dependents(n),
		seenMemory: t.account(name),
		lastMemory: t.account(name),
	}
	if n.Distinct {
		r.seen = kernel.NewKeyTable(each(n.Cols, func(c *expr.Col) *column.Type { return c.T }), t.poll)
	}
	r.output = &chain{n: math.MaxInt, open: r.runRound}
	return closing(r.output, func() {
		r.seenMemory.close()
		r.lastMemory.close()
		r.dropKeptJoins()
	})
}

// runRound runs the seed or one step into a spool, and returns a reader of it.
func (r *recursion) runRound(round int) (operator, error) {
	node := r.node.Step
	if round == 0 {
		node = r.node.Seed
	}
	rows := &spool{}
	memory := r.account(r.name)
	open := func(t *task) operator { return t.splitBeforeExpansion(t.open(node, demand{cols: node.Columns()})) }
	err := r.inOrder(open, compacting, func(b *column.Batch) error { return r.add(b, rows, memory) })
	r.lastMemory.close()
	r.lastMemory = memory
	if err != nil {
		return nil, err
	}
	r.startRound(r.node.Loop, rows, r.stale)
	if rows.rows == 0 {
		r.output.n = round + 1
	}
	return picked(rows.read(r.task), r.positions), r.cancelled()
}

// add keeps the rows of b that count.
func (r *recursion) add(b *column.Batch, rows *spool, memory *account) error {
	if r.seen != nil && b.Len > 0 {
		before := r.seen.Size()
		b = b.Take(r.seen.Insert(b.Cols, make([]int32, b.Len), 0))
		// The growth counts twice, because the table's arrays double while the old ones are still there.
		if err := r.seenMemory.require(2 * (r.seen.Size() - before)); err != nil {
			return err
		}
	}
	if b.Len == 0 {
		return nil
	}
	rowBytes := max(b.CopySize()/int64(b.Len), b.Slice(0, 1).CopySize())
	if rowBytes > expr.PieceBytes {
		if err := memory.require(rowGrowth * rowBytes); err != nil {
			return err
		}
		memory.release(rowGrowth * rowBytes)
	}
	return rows.add(r.task, b, spillIf(!memory.allow(b.Size())))
}

// dependents lists the shared subplans of a step that read the previous round.
func dependents(n *plan.Recursive) (list []*plan.Shared) {
	found := map[*plan.Shared]bool{}
	for _, s := range plan.Subplans(n.Step) {
		plan.Walk(s.Root, func(node plan.Node) {
			switch node := node.(type) {
			case *plan.Previous:
				found[s] = found[s] || node.Of == n.Loop
			case *plan.Reuse:
				found[s] = found[s] || found[node.Of]
			}
		})
		if found[s] {
			list = append(list, s)
		}
	}
	return list
}

// startRound gives the next round its input, and forgets the shared rows that were made from the last one.
func (t *task) startRound(loop *plan.Loop, previous *spool, stale []*plan.Shared) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.rounds == nil {
		t.rounds = map[*plan.Loop]*spool{}
	}
	t.rounds[loop] = previous
	for _, s := range stale {
		if rows := t.shared[s]; rows != nil {
			rows.memory.close()
			delete(t.shared, s)
		}
	}
}

func (t *task) previous(n *plan.Previous, d demand) operator {
	t.mu.Lock()
	rows := t.rounds[n.Of]
	t.mu.Unlock()
	return picked(rows.read(t), layoutOf(n.Cols).positions(d.cols))
}

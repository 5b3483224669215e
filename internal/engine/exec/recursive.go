package exec

import (
	"math"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// recursive runs a round only when its rows are asked for, so a LIMIT can end a recursion that has no end.
func (t *task) recursive(n *plan.Recursive, d demand) operator {
	var (
		positions = layoutOf(n.Cols).positions(d.cols)
		stale     = dependents(n)
		name      = "WITH RECURSIVE " + n.Loop.Name
		keys      = t.account(name)
		last      = t.account(name)
		seen      *kernel.KeyTable
		rounds    = &chain{n: math.MaxInt}
	)
	if n.Distinct {
		seen = kernel.NewKeyTable(each(n.Cols, func(c *expr.Col) *column.Type { return c.T }), t.poll)
	}
	rounds.open = func(round int) (operator, error) {
		node, rows, memory := n.Step, &spool{}, t.account(name)
		if round == 0 {
			node = n.Seed
		}
		open := func(t *task) operator { return t.portioned(t.open(node, demand{cols: node.Columns()})) }
		err := t.inOrder(open, compacting, func(b *column.Batch) error {
			if seen != nil && b.Len > 0 {
				before := seen.Size()
				b = b.Take(seen.Insert(b.Cols, make([]int32, b.Len), 0))
				// Twice over: the table's arrays double as they grow, while the old ones are still there.
				if err := keys.require(2 * (seen.Size() - before)); err != nil {
					return err
				}
			}
			if b.Len == 0 {
				return nil
			}
			// A row cannot be spilled in parts, and the next round may build several times its size from it.
			if row := max(b.CopySize()/int64(b.Len), b.Slice(0, 1).CopySize()); row > expr.PieceBytes {
				if err := memory.require(8 * row); err != nil {
					return err
				}
				memory.release(8 * row)
			}
			return rows.add(t, b, spillIf(!memory.allow(b.Size())))
		})
		last.close()
		if last = memory; err != nil {
			return nil, err
		}
		if t.startRound(n.Loop, rows, stale); rows.rows == 0 {
			rounds.n = round + 1
		}
		return picked(rows.read(t), positions), t.cancelled()
	}
	return closing(rounds, func() {
		keys.close()
		last.close()
	})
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

package exec

import (
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// reuse reads a shared subplan. The first reader runs it into a spool, which lasts as long as the query.
func (t *task) reuse(n *plan.Reuse, d demand) operator {
	return deferred(func() (operator, error) {
		rows, err := t.sharedRows(n.Of).get()
		if err != nil {
			return nil, err
		}
		return picked(rows.read(t.fitted(widthOf(n.Cols))), layoutOf(n.Cols).positions(d.cols)), nil
	})
}

type sharedRows struct {
	get    func() (*spool, error)
	memory *account
}

func (t *task) sharedRows(s *plan.Shared) *sharedRows {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.shared == nil {
		t.shared = map[*plan.Shared]*sharedRows{}
	}
	if t.shared[s] == nil {
		// A LIMIT above the first reader must not cancel what the others need.
		whole := t.unfitted()
		whole.ctx = t.root
		memory := whole.account("WITH " + s.Name)
		get := sync.OnceValues(func() (*spool, error) { return whole.materialise(s, memory) })
		t.shared[s] = &sharedRows{get: get, memory: memory}
	}
	return t.shared[s]
}

func (t *task) materialise(s *plan.Shared, memory *account) (*spool, error) {
	rows := &spool{}
	open := func(t *task) operator { return t.open(s.Root, demand{cols: s.Root.Columns()}) }
	return rows, t.inOrder(open, compacting, func(b *column.Batch) error {
		return rows.add(t, b, spillIf(!memory.allow(b.Size())))
	})
}

func compacting() mapper {
	return func(b *column.Batch) (*column.Batch, error) { return b.Compact(), nil }
}

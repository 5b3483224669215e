package exec

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// gather gives an input's batches to one consumer, in order. It begins on the consumer's goroutine, and
// starts workers once there proves to be work for them.
//
// Workers ahead of the consumer buffer what they make, within an allowance. That starts at nothing and
// grows only while the consumer has to wait, and shrinks while the workers do. So an unread result holds
// a few batches, while one that is drained keeps every worker busy even if parts are large.
type gather[T any] struct {
	*task
	open      input
	cancel    context.CancelFunc
	newMap    func() func(*column.Batch) (T, error)
	in        operator
	writesOut bool // the map may write out what rows share

	// While there are no workers:
	current     part
	mapping     func(*column.Batch) (T, error)
	pulls, rows int
	spent       time.Duration

	claiming sync.Mutex
	ended    bool // the input has no more parts
	workers  sync.WaitGroup
	started  bool

	mu                  sync.Mutex
	ready               sync.Cond    // wakes the consumer
	hasSpace            sync.Cond    // wakes the workers
	queue               []*outbox[T] // one for each part that is claimed and not yet consumed
	working             int
	buffered, allowance int64
	closed              bool
}

// outbox holds the output of one part until the consumer takes it.
type outbox[T any] struct {
	items []sizedItem[T]
	done  bool
	err   error
}

type sizedItem[T any] struct {
	value T
	size  int64
}

const (
	// handOffCost is the time below which a batch is not worth passing between goroutines.
	handOffCost = 30 * time.Microsecond
	// handOffRows is how many rows a first batch must have for its time alone to start the workers.
	handOffRows = 4096
	// aheadBytes is the greatest allowance for each worker beyond the first.
	aheadBytes = 64 << 20
	// aheadMemoryDivisor keeps the allowance within a fraction of the memory limit.
	aheadMemoryDivisor = 8
	// aheadParts is how many parts may be claimed and not yet consumed, for each worker.
	aheadParts = 4
	// headroomItems is how many items the part that the consumer is reading may always hold.
	headroomItems = 2
	// itemOverheadBytes is added to each item's size, so that a batch without columns counts too.
	itemOverheadBytes = 64
)

func unmapped() mapper { return func(b *column.Batch) (*column.Batch, error) { return b, nil } }

func newGather[T any](t *task, open input, newMap func() func(*column.Batch) (T, error)) *gather[T] {
	g := &gather[T]{open: open, newMap: newMap}
	g.task, g.cancel = t.consuming()
	g.ready.L = &g.mu
	g.hasSpace.L = &g.mu
	return g
}

// inOrder passes every batch of an input through a map on the workers, and then to consume, in order.
func (t *task) inOrder(open input, newMap func() mapper, consume func(*column.Batch) error) (err error) {
	g := newGather(t, open, newMap)
	defer func() { err = cmp.Or(err, g.close()) }()
	for {
		b, ok, err := g.next()
		if !ok {
			return err
		}
		if b.Len > 0 {
			start := t.stats.now()
			if err := consume(b); err != nil {
				return err
			}
			t.stats.since(start)
		}
	}
}

// next returns the next batch that has rows, mapped. ok is false at the end, and with an error.
func (g *gather[T]) next() (item T, ok bool, err error) {
	defer errs.Recover(&err)
	if g.in == nil {
		g.in = g.open(g.task)
	}
	for err == nil && !ok {
		if err = g.cancelled(); err != nil {
			break
		}
		switch {
		case g.started:
			return g.receive()
		case g.current == nil && g.ended:
			return item, false, nil
		case g.current == nil:
			g.current, err = g.nextPart()
		case g.worthWorkers():
			err = g.start()
		default:
			item, ok, err = g.pull()
		}
	}
	return item, ok, err
}

func (g *gather[T]) nextPart() (part, error) {
	g.ended = true // and stays so after an error or a panic
	p, err := g.in.Next()
	if p == nil || err != nil {
		return nil, err
	}
	g.ended = false
	return p, nil
}

// pull reads one batch on the consumer's goroutine.
func (g *gather[T]) pull() (item T, ok bool, err error) {
	start := time.Now()
	b, err := g.current.Next()
	if err != nil {
		return item, false, err
	}
	if b == nil {
		done := g.current
		g.current = nil
		done.Close()
		return item, false, nil
	}
	if b.Len > 0 {
		g.expectBatch(g.sizeOf(b))
		if g.mapping == nil {
			g.mapping = g.newMap()
		}
		item, err = g.mapping(b)
	}
	g.pulls++
	g.rows += b.Len
	g.spent += time.Since(start)
	return item, b.Len > 0 && err == nil, err
}

// sizeOf returns the memory that a batch takes once it is mapped.
func (g *gather[T]) sizeOf(b *column.Batch) int64 {
	if g.writesOut {
		return max(b.Size(), expandedBytes(b.Cols, true))
	}
	return b.Size()
}

// worthWorkers reports whether the batches so far have been slow enough to gain by other goroutines.
func (g *gather[T]) worthWorkers() bool {
	seenEnough := g.pulls > 1 || g.rows >= handOffRows
	slow := g.spent > time.Duration(g.pulls)*handOffCost
	return !g.ended && seenEnough && slow && g.maxWorkers() > 1
}

// mayBlock reports whether asking for a part could wait on a producer outside the engine.
func (q *query) mayBlock() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.ContainsFunc(q.sources, func(s source.Source) bool { return s.Stats().Rows < 0 })
}

// start hands the current part to a worker and starts the others, unless it is the last part.
func (g *gather[T]) start() error {
	parts := []part{g.current}
	if !g.mayBlock() {
		p, err := g.nextPart()
		if err != nil {
			p = &funcPart{next: func() (*column.Batch, error) { return nil, err }}
		}
		if p == nil {
			return nil
		}
		parts = append(parts, p)
	}
	g.current = nil
	g.started = true
	workers := max(g.maxWorkers(), len(parts))
	g.working = workers
	boxes := each(parts, func(part) *outbox[T] { return &outbox[T]{} })
	g.queue = slices.Clone(boxes)
	for i := range workers {
		w := &gatherWorker[T]{gather: g, number: i}
		if i < len(parts) {
			w.part, w.box = parts[i], boxes[i]
		}
		if i == 0 {
			w.mapping = g.mapping
		}
		g.workers.Go(w.run)
	}
	return nil
}

// receive takes the next item that the workers have made.
func (g *gather[T]) receive() (item T, ok bool, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	starved := false
	for len(g.queue) > 0 || g.working > 0 {
		if len(g.queue) > 0 {
			head := g.queue[0]
			switch {
			case len(head.items) > 0:
				p := head.items[0]
				head.items[0] = sizedItem[T]{}
				head.items = head.items[1:]
				g.buffered -= p.size
				g.adjustAllowance(p.size, starved)
				g.hasSpace.Broadcast()
				return p.value, true, nil
			case head.err != nil:
				return item, false, head.err
			case head.done:
				g.queue[0] = nil
				g.queue = g.queue[1:]
				g.hasSpace.Broadcast()
				continue
			}
		}
		starved = true
		g.ready.Wait()
	}
	return item, false, nil
}

// adjustAllowance follows the taking of an item of that size. starved says that the consumer had to wait for it.
func (g *gather[T]) adjustAllowance(size int64, starved bool) {
	if starved {
		most := min(aheadBytes*int64(g.Threads-1), g.Memory.Limit()/aheadMemoryDivisor)
		g.allowance = min(g.allowance+2*size, most)
	} else if g.buffered+size > g.allowance { // the workers are waiting, so more lead gains nothing
		g.allowance = max(g.allowance-size/2, 0)
	}
}

// close stops the workers, waits for them, and closes the input. It may be called again.
func (g *gather[T]) close() error {
	if g.closed {
		return nil
	}
	g.cancel()
	g.mu.Lock()
	g.closed = true
	g.hasSpace.Broadcast()
	g.mu.Unlock()
	g.workers.Wait()
	g.queue = nil
	if g.current != nil {
		g.current.Close()
	}
	if g.in == nil {
		return nil
	}
	return g.in.Close()
}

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
	ready, room         sync.Cond
	queue               []*outbox[T] // one for each part that is claimed and not yet consumed
	working             int
	buffered, allowance int64
	closed              bool
}

type outbox[T any] struct {
	items []parcel[T]
	done  bool
	err   error
}

type parcel[T any] struct {
	value T
	size  int64
}

const (
	handOffCost   = 30 * time.Microsecond // a batch that takes less is not worth passing between goroutines
	handOffRows   = 4096
	aheadBytes    = 64 << 20 // the greatest allowance for each worker beyond the first
	aheadParts    = 4        // for each worker
	headroomItems = 2        // the part that the consumer is reading may always hold these
)

func unmapped() mapper { return func(b *column.Batch) (*column.Batch, error) { return b, nil } }

func newGather[T any](t *task, open input, newMap func() func(*column.Batch) (T, error)) *gather[T] {
	g := &gather[T]{open: open, newMap: newMap}
	g.task, g.cancel = t.cancellable()
	g.ready.L, g.room.L = &g.mu, &g.mu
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
		if g.mapping == nil {
			g.mapping = g.newMap()
		}
		item, err = g.mapping(b)
	}
	g.pulls, g.rows, g.spent = g.pulls+1, g.rows+b.Len, g.spent+time.Since(start)
	return item, b.Len > 0 && err == nil, err
}

func (g *gather[T]) worthWorkers() bool {
	return g.Threads > 1 && !g.ended && (g.pulls > 1 || g.rows >= handOffRows) &&
		g.spent > time.Duration(g.pulls)*handOffCost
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
	g.current, g.started, g.working = nil, true, g.Threads
	boxes := each(parts, func(part) *outbox[T] { return &outbox[T]{} })
	g.queue = slices.Clone(boxes)
	for i := range g.Threads {
		w := &gatherWorker[T]{gather: g}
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

func (g *gather[T]) receive() (item T, ok bool, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for starved := false; len(g.queue) > 0 || g.working > 0; {
		if len(g.queue) > 0 {
			head := g.queue[0]
			switch {
			case len(head.items) > 0:
				p := head.items[0]
				head.items[0], head.items = parcel[T]{}, head.items[1:]
				g.buffered -= p.size
				if starved {
					most := min(aheadBytes*int64(g.Threads-1), g.Memory.Limit()/8)
					g.allowance = min(g.allowance+2*p.size, most)
				} else if g.buffered+p.size > g.allowance { // the workers are waiting, so more lead gains nothing
					g.allowance = max(g.allowance-p.size/2, 0)
				}
				g.room.Broadcast()
				return p.value, true, nil
			case head.err != nil:
				return item, false, head.err
			case head.done:
				g.queue[0], g.queue = nil, g.queue[1:]
				g.room.Broadcast()
				continue
			}
		}
		starved = true
		g.ready.Wait()
	}
	return item, false, nil
}

// close stops the workers, waits for them, and closes the input. It may be called again.
func (g *gather[T]) close() error {
	if g.closed {
		return nil
	}
	g.cancel()
	g.mu.Lock()
	g.closed = true
	g.room.Broadcast()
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

type gatherWorker[T any] struct {
	*gather[T]
	part    part
	box     *outbox[T]
	mapping func(*column.Batch) (T, error)
}

func (w *gatherWorker[T]) run() {
	for more := true; more; {
		err := w.readPart()
		more = w.box != nil && err == nil
		w.mu.Lock()
		if w.box == nil && err != nil {
			w.box = &outbox[T]{}
			w.queue = append(w.queue, w.box)
		}
		if w.box != nil {
			w.box.done, w.box.err = true, err
		}
		if !more {
			w.working--
		}
		w.part, w.box = nil, nil
		w.ready.Signal()
		w.mu.Unlock()
	}
}

// readPart claims a part if the worker has none, and empties it into its outbox.
func (w *gatherWorker[T]) readPart() (err error) {
	defer errs.Recover(&err)
	if w.part == nil {
		if err := w.claim(); w.part == nil {
			return err
		}
	}
	defer w.part.Close()
	for {
		if err := w.cancelled(); err != nil {
			return err
		}
		b, err := w.part.Next()
		if b == nil || err != nil {
			return err
		}
		if b.Len == 0 {
			continue
		}
		if w.mapping == nil {
			w.mapping = w.newMap()
		}
		value, err := w.mapping(b)
		if err != nil {
			return err
		}
		size := b.Size()
		if w.writesOut {
			size = max(size, repeats(b.Cols, true))
		}
		w.send(parcel[T]{value, size + 64})
	}
}

func (w *gatherWorker[T]) claim() error {
	w.mu.Lock()
	for !w.closed && len(w.queue) >= aheadParts*w.Threads {
		w.room.Wait()
	}
	w.mu.Unlock()
	w.claiming.Lock()
	defer w.claiming.Unlock()
	if err := w.cancelled(); err != nil || w.ended {
		return err
	}
	p, err := w.nextPart()
	if p != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.part, w.box = p, &outbox[T]{}
		w.queue = append(w.queue, w.box)
	}
	return err
}

// send delivers a parcel, and waits until there is room for another.
func (w *gatherWorker[T]) send(p parcel[T]) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.box.items = append(w.box.items, p)
	w.buffered += p.size
	if w.queue[0] == w.box {
		w.ready.Signal()
	}
	for !w.closed && w.buffered > w.allowance && (w.queue[0] != w.box || len(w.box.items) >= headroomItems) {
		w.room.Wait()
	}
}

package exec

import (
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// gatherWorker reads parts for a gather, each into an outbox of its own.
type gatherWorker[T any] struct {
	*gather[T]
	number  int // from 0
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
			w.box.done = true
			w.box.err = err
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
		err := w.claim()
		if w.part == nil {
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
		size := w.sizeOf(b)
		w.expectBatch(size)
		w.send(sizedItem[T]{value, size + itemOverheadBytes})
	}
}

// claim takes the input's next part, if there is one, once the queue is short enough. It takes none if batches have
// proved too large for so many workers.
func (w *gatherWorker[T]) claim() error {
	if w.number >= w.maxWorkers() {
		return nil
	}
	w.mu.Lock()
	for !w.closed && len(w.queue) >= aheadParts*w.Threads {
		w.hasSpace.Wait()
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
		w.part = p
		w.box = &outbox[T]{}
		w.queue = append(w.queue, w.box)
	}
	return err
}

// send delivers an item, and waits until there is space for another.
func (w *gatherWorker[T]) send(p sizedItem[T]) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.box.items = append(w.box.items, p)
	w.buffered += p.size
	if w.queue[0] == w.box {
		w.ready.Signal()
	}
	for w.mustWait() {
		w.hasSpace.Wait()
	}
}

// mustWait reports whether the worker is too far ahead of the consumer. The caller holds mu.
func (w *gatherWorker[T]) mustWait() bool {
	if w.closed || w.buffered <= w.allowance {
		return false
	}
	beingRead := w.queue[0] == w.box
	return !beingRead || len(w.box.items) >= headroomItems
}

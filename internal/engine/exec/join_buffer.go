package exec

import (
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// joinBuffer collects the right input from the workers, and spills it all once it outgrows the memory.
type joinBuffer struct {
	*join
	memory   *account
	level    int
	maySpill bool

	mu      sync.Mutex
	batches []numberedBatch
	rows    int
	spilled *spillBuckets
}

type numberedBatch struct {
	batch *column.Batch
	part  int
}

const (
	// maxTableRows keeps row numbers well within 32 bits.
	maxTableRows = 1 << 30
	// A table's index takes about indexRowBytes for each row, and indexKeyBytes more for each of its keys.
	indexRowBytes = 8
	indexKeyBytes = 32
)

// noteIn records what a right batch means for a three-valued mark.
func (j *join) noteIn(b *column.Batch) {
	if j.In != nil {
		j.rightSeen.Store(true)
		if b.Cols[j.right.in].NullCount() > 0 {
			j.nullSeen.Store(true)
		}
	}
}

func (h *joinBuffer) add(b *column.Batch, part int) error {
	h.noteIn(b)
	excess, to, err := h.hold(numberedBatch{b.Compact(), part})
	for i := 0; err == nil && i < len(excess); i++ {
		err = to.add(h.task, excess[i].batch, h.right.spillBy, onDisk)
		excess[i].batch = nil
	}
	return err
}

// indexBytes estimates the memory that indexing so many right rows takes.
func (j *join) indexBytes(rows int) int64 {
	oneIndex := func(keys int, b *bounds) int {
		return indexRowBytes + indexKeyBytes*keys + axisRowBytes*len(b.axes.List)
	}
	rowBytes := oneIndex(len(j.right.keys), j.bounds)
	for _, b := range j.branches {
		rowBytes += oneIndex(len(j.right.keys)+len(b.keys), b.bounds)
	}
	if j.HasTop() {
		rowBytes += axisRowBytes
	}
	return int64(rows) * int64(rowBytes)
}

// hold keeps a batch, or returns those that the caller is to spill.
func (h *joinBuffer) hold(b numberedBatch) ([]numberedBatch, *spillBuckets, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.batches = append(h.batches, b)
	h.rows += b.batch.Len
	size := heldBytes(b.batch) + h.indexBytes(b.batch.Len)
	switch {
	case h.spilled != nil:
	case !h.maySpill:
		return nil, nil, h.memory.require(size)
	case h.rows < maxTableRows && h.memory.allow(size):
		return nil, nil, nil
	default:
		h.spilled = &spillBuckets{bucketHash: h.newBucketHash(h.level)}
		h.memory.close()
	}
	excess := h.batches
	h.batches = nil
	return excess, h.spilled, nil
}

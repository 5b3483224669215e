package exec

import (
	"math/bits"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
)

// Operators reserve the memory that they keep, but not that of the batches which pass through them. This file bounds
// those: wide rows make shorter batches, and large batches get fewer workers.

const (
	// stringBytes is the size assumed for a string. Longer ones are found by measuring, in batch_size.go.
	stringBytes = 16
	// vectorBytes is about what a vector takes besides its values.
	vectorBytes = 176
	// pipelineVectorBytes is what a column costs a worker besides its values, with its compiled expression and its
	// Arrow array.
	pipelineVectorBytes = 1 << 10

	// minWorkerMemory is what the workers' batches may always take, however low the memory limit.
	minWorkerMemory = 64 << 20
	// batchesPerWorker is how many batches a worker holds: the one that it makes, and one that waits to be taken.
	batchesPerWorker = 2
)

// rowWidth is the size of a row, as far as its types tell.
type rowWidth struct{ bytes, vectors int64 }

func widthOf[E expr.Expr](values []E) (w rowWidth) {
	for _, value := range values {
		w.add(value.Type(), 1)
	}
	return w
}

// add counts n values of a type in each row. A list is taken to have one element.
func (w *rowWidth) add(t *column.Type, n int64) {
	w.vectors++
	switch {
	case t.IsBytes():
		w.bytes += n * stringBytes
	case t.Physical() == column.Array:
		w.add(t.Elem(), min(n*int64(t.Size), expr.PieceBytes))
	default:
		w.bytes += n * int64(max(t.Width(), 1))
		for _, f := range t.Fields {
			w.add(f.Type, n)
		}
	}
}

// batchBytes returns what a batch of so many rows costs a worker.
func (w rowWidth) batchBytes(rows int) int64 {
	return int64(rows)*w.bytes + w.vectors*pipelineVectorBytes
}

// widthToEvaluate is the width of expressions with their intermediate results. Those are garbage as soon as the batch
// is made, so they count half.
func widthToEvaluate(exprs []expr.Expr) rowWidth {
	var intermediate rowWidth
	seen := map[expr.Expr]bool{}
	var visit func(expr.Expr)
	visit = func(e expr.Expr) {
		for _, in := range e.Inputs() {
			if len(in.Inputs()) > 0 && !seen[in] {
				seen[in] = true
				intermediate.add(in.Type(), 1)
				visit(in)
			}
		}
	}
	for _, e := range exprs {
		visit(e)
	}
	w := widthOf(exprs)
	return rowWidth{bytes: w.bytes + intermediate.bytes/2, vectors: w.vectors + intermediate.vectors/2}
}

// fitted returns the task with batches that are short enough for rows of this width too. Their length is then a power
// of two, so that operators of similar widths do not cut slivers off each other's batches.
func (t *task) fitted(w rowWidth) *task {
	out := *t
	fitting := max(expr.PieceBytes/max(w.bytes, 1), 1)
	if fitting < int64(t.BatchRows) {
		out.BatchRows = 1 << (bits.Len64(uint64(fitting)) - 1)
	}
	t.expectBatch(w.batchBytes(out.BatchRows))
	return &out
}

// unfitted returns the task with batches of the query's full length.
func (t *task) unfitted() *task {
	out := *t
	out.BatchRows = t.Config.BatchRows
	return &out
}

// hasVeryWideRows reports whether batches are so short that their vectors cost about as much as their values.
func (t *task) hasVeryWideRows() bool {
	const fewRows = 512
	return t.BatchRows < min(fewRows, t.Config.BatchRows)
}

// shortened cuts the batches of an input to the task's length, if that is less than the query's.
func (t *task) shortened(in operator) operator {
	if t.BatchRows == t.Config.BatchRows {
		return in
	}
	return piped(in, func(in puller) puller {
		return inPieces(in, func(*column.Batch) int { return t.BatchRows })
	})
}

// expectBatch notes that a worker holds, or will hold, a batch of this size.
func (q *query) expectBatch(size int64) {
	for {
		largest := q.largestBatch.Load()
		if size <= largest || q.largestBatch.CompareAndSwap(largest, size) {
			return
		}
	}
}

// workerMemory returns what the batches of all workers may take together.
func (q *query) workerMemory() int64 { return max(q.Memory.Limit()/2, minWorkerMemory) }

// maxWorkers returns how many workers may read an input, going by the query's largest batch so far.
func (q *query) maxWorkers() int { return q.workersFor(q.largestBatch.Load()) }

// workersFor returns how many workers may hold batches of this size.
func (q *query) workersFor(batchBytes int64) int {
	fitting := q.workerMemory() / max(batchesPerWorker*batchBytes, 1)
	return int(min(max(fitting, 1), int64(q.Threads)))
}

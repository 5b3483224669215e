// Package exec runs plans: vectorised, in parallel, within a memory budget.
//
// An opened operator is a [source.Scan]: it hands out parts in order, and a worker pulls the batches of one
// part while others pull theirs. A streaming operator wraps the parts of its input. A blocking one drains
// its input when it is first asked for a part, and then hands out parts of its result.
//
// A part does a bounded amount of work in each call, and returns an empty batch if that found no rows. So
// the loops, and the checks for cancellation, are in the two places that pull: drain and gather.
//
// The files, in an order for reading:
//
//   - exec.go starts a run. open.go turns each plan node into its operator, and layout.go places columns in batches.
//   - parts.go and chain.go build operators out of functions. drain.go reads an input in any order, and gather.go
//     reads it in order. batch_size.go keeps batches from growing too large or too small.
//     row_width.go shortens the batches of wide rows, and gives large batches fewer workers.
//   - memory.go reserves memory. spill.go keeps batches on disk, and spill_bucket.go divides them by hash.
//   - Each operator has a file of its name. The larger ones have several, and begin in aggregate.go, join.go, sort.go
//     and window.go.
//   - runtime_filter.go lets a join or a top-k filter the scans below it, and scan_late.go chooses which of those
//     filters a source tests itself. scan_keys.go gives a source with indexes the keys to look up.
//   - profile.go serves EXPLAIN ANALYZE.
package exec

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/shortcut"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// Config says how to run a plan. The zero value uses every CPU, and has no memory limit.
type Config struct {
	Threads   int
	BatchRows int
	Memory    *mem.Budget
	// GiveWay, if set, frees what tables hold of the memory that an operator has just reserved.
	GiveWay func(context.Context)
	// SpillBytes, if set, is the most that an operator which can spill holds. Tests force spilling with 1.
	SpillBytes int64
	// Offsets says that strings leave as offsets, so a bare scan had best give them so.
	Offsets bool
	// KeepArrow says that the batches become Arrow records, so a bare scan may leave seam values as Arrow has them.
	KeepArrow bool
	// Disabled holds the shortcuts not to take.
	Disabled shortcut.Set
	Profile  *Profile // filled in as the plan runs; may be nil
}

// Stream is a running plan's result. One goroutine at a time uses it; cancel its context to interrupt.
type Stream[T any] struct {
	query *query
	out   *gather[T]
	err   error
}

// Run starts a plan. Nothing is read until the first call of Next.
func Run(ctx context.Context, node plan.Node, cfg Config) *Stream[*column.Batch] {
	return RunMapped(ctx, node, cfg, unmapped)
}

// RunMapped is Run with each batch mapped on the worker that made it. Each worker calls newMap once.
func RunMapped[T any](
	ctx context.Context, node plan.Node, cfg Config, newMap func() func(*column.Batch) (T, error),
) *Stream[T] {
	if cfg.Threads <= 0 {
		cfg.Threads = runtime.GOMAXPROCS(0)
	}
	if cfg.BatchRows <= 0 {
		cfg.BatchRows = column.BatchRows
	}
	if cfg.Memory == nil {
		cfg.Memory = mem.NewBudget(math.MaxInt64 / 2)
	}
	q := &query{Config: cfg}
	ctx, q.ledger = mem.OpenLedger(ctx, cfg.Memory)
	out := newGather(&task{query: q, ctx: ctx, BatchRows: cfg.BatchRows}, func(t *task) operator {
		q.root = t.ctx
		return t.splitBeforeExpansion(t.open(node, demand{cols: node.Columns(), untouched: true}))
	}, newMap)
	out.writesOut = true
	return &Stream[T]{query: q, out: out}
}

// Next returns the next batch, which is never empty, or the zero T after the last. Once it has reached the
// end or an error, the stream holds nothing more.
func (s *Stream[T]) Next() (T, error) {
	var (
		item T
		ok   bool
	)
	if s.out == nil {
		return item, s.err
	}
	item, ok, s.err = s.out.next()
	if !ok {
		closeErr := s.finish()
		s.err = cmp.Or(s.err, closeErr)
	}
	return item, s.err
}

// Close stops the workers and waits for them, gives back the memory, and removes what was spilled.
func (s *Stream[T]) Close() { _ = s.finish() }

func (s *Stream[T]) finish() (err error) {
	if s.out == nil {
		return nil
	}
	out := s.out
	s.out = nil
	defer errs.Recover(&err)
	defer s.query.release()
	return out.close()
}

// query is what the operators of one run share.
type query struct {
	Config
	root     context.Context
	reserved atomic.Int64 // by operators
	ledger   *mem.Ledger  // what sources have claimed
	disk     spillFile

	largestBatch atomic.Int64 // in bytes, of those that workers have held or are expected to

	mu        sync.Mutex
	shared    map[*plan.Shared]*sharedRows
	rounds    map[*plan.Loop]*spool // what each recursion last gave
	keptJoins map[*plan.Join]*keptJoin
	sources   []source.Source
}

func (q *query) release() {
	q.Memory.Release(q.reserved.Swap(0))
	q.ledger.Close()
	q.disk.remove()
	q.shared = nil
	q.keptJoins = nil
}

// task is the query as one operator sees it.
type task struct {
	*query
	ctx   context.Context
	stats *stats // nil unless the run is profiled

	// BatchRows hides that of the Config, which it equals unless the operator's rows are wide.
	BatchRows int
}

// cancelled returns an error once the operator's output is no longer wanted.
func (t *task) cancelled() error {
	if err := t.ctx.Err(); err != nil {
		return errs.New(errs.Cancelled, "%w", err)
	}
	return nil
}

// poll is cancelled for loops and kernels that have no error result. errs.Recover catches its panic.
func (t *task) poll() {
	if err := t.cancelled(); err != nil {
		panic(err)
	}
}

// pollAt is poll for step i of a loop whose steps are short.
func (t *task) pollAt(i int) {
	if i%column.BatchRows == 0 {
		t.poll()
	}
}

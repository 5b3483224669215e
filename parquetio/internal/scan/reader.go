package scan

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/prune"
)

// Part is a row group to read.
type Part struct {
	Group    *format.RowGroup
	FirstRow int64
}

// Options describe a read.
type Options struct {
	Name               string // of the file, for errors
	Source             format.Source
	Plan               *Plan
	Parts              []Part
	Where              prune.Tests
	BatchRows, Threads int
	// Shared, if not nil, is the threads of several readers, in place of Threads. Such a reader does not read row
	// groups ahead, and those threads that the others leave idle help it with each batch.
	Shared Threads
	// Place, if not nil, is where a reader of one row group stands among the parts of a larger scan.
	Place *mem.Place
}

// Reader is an array.RecordReader. With one thread it starts no goroutine.
type Reader struct {
	Options
	ctx  context.Context
	refs atomic.Int64
	rec  arrow.RecordBatch
	err  error
	done bool

	capacity int64     // the most memory that the query can claim
	queue    mem.Queue // of its row groups, unless it has a Place

	threads Threads
	current *group // with one thread, or with shared ones

	// Otherwise row groups are read ahead, each by a goroutine that fills one of the queues.
	cancel  context.CancelFunc
	queues  []chan result
	workers sync.WaitGroup
	used    chan struct{} // of the current record's result
}

type result struct {
	rec  arrow.RecordBatch
	err  error
	used chan struct{} // if not nil, it is closed when the consumer asks for the next record
}

const (
	// queuedBatches is how many batches a row group may have waiting.
	queuedBatches = 2
	// Waiting batches are not counted against the memory limit. So one may wait only if it takes less than this part of
	// the capacity, divided among the threads.
	queuedDivisor = 16
)

// NewReader reads nothing until the first call to Next.
func NewReader(ctx context.Context, opts Options) *Reader {
	r := &Reader{Options: opts, ctx: ctx, capacity: mem.Capacity(ctx)}
	r.refs.Store(1)
	switch {
	case r.Shared != nil:
		r.Threads = 1
		r.threads = r.Shared
	case r.Threads > 1:
		r.ctx, r.cancel = context.WithCancel(ctx)
		r.threads = make(Threads, r.Threads)
	}
	return r
}

// Schema returns the schema of the records.
func (r *Reader) Schema() *arrow.Schema { return r.Plan.schema }

// RecordBatch returns the current record, which stays valid for good.
func (r *Reader) RecordBatch() arrow.RecordBatch { return r.rec }

// Record is the old name of RecordBatch.
func (r *Reader) Record() arrow.RecordBatch { return r.rec }

// Err returns the error that ended the stream.
func (r *Reader) Err() error { return r.err }

// Retain adds a reference.
func (r *Reader) Retain() { r.refs.Add(1) }

// Release drops a reference. The last one returns once the file is no longer being read.
func (r *Reader) Release() {
	if r.refs.Add(-1) == 0 {
		r.stop()
	}
}

// Next moves to the next record.
func (r *Reader) Next() bool {
	if r.done {
		return false
	}
	r.rec = nil // so that it can be collected while the next is read
	if r.used != nil {
		close(r.used)
		r.used = nil
	}
	r.rec, r.err = r.next()
	if r.rec == nil || r.err != nil {
		r.stop()
	}
	return !r.done
}

func (r *Reader) stop() {
	if r.cancel != nil {
		r.cancel()
		r.workers.Wait()
	}
	if r.current != nil {
		r.current.close()
	}
	r.done = true
	r.rec = nil
	r.current = nil
	r.queues = nil
}

func (r *Reader) named(err error) error {
	if err == nil || r.Name == "" {
		return err
	}
	return fmt.Errorf("%s: %w", r.Name, err)
}

// next returns the next record, or nil at the end.
func (r *Reader) next() (rec arrow.RecordBatch, err error) {
	defer errs.Recover(&err)
	for {
		if err := r.ctx.Err(); err != nil {
			return nil, err
		}
		for r.Threads > 1 && len(r.queues) < r.Threads && len(r.Parts) > 0 {
			r.start(r.Parts[0])
			r.Parts = r.Parts[1:]
		}
		switch {
		case len(r.queues) > 0:
			if res, ok := <-r.queues[0]; ok {
				r.used = res.used
				return res.rec, res.err
			}
			r.queues = r.queues[1:]
		case r.current != nil:
			rec, err = r.current.next()
			if rec != nil || err != nil {
				return rec, err
			}
			r.current.close()
			r.current = nil
		case len(r.Parts) > 0:
			r.current = r.newGroup(r.Parts[0])
			if err := r.current.plan(); err != nil {
				return nil, err
			}
			r.Parts = r.Parts[1:]
		default:
			return nil, nil
		}
	}
}

// start reads a row group ahead, on a goroutine of its own.
func (r *Reader) start(part Part) {
	queue := make(chan result, queuedBatches)
	r.queues = append(r.queues, queue)
	g := r.newGroup(part)
	r.workers.Go(func() {
		defer close(queue)
		send := func(res result) {
			select {
			case queue <- res:
			case <-r.ctx.Done():
			}
		}
		if err := r.produce(g, send); err != nil {
			send(result{err: err})
		}
	})
}

// produce sends every record of a row group. It holds no thread while it waits to send.
func (r *Reader) produce(g *group, send func(result)) (err error) {
	defer errs.Recover(&err)
	defer g.close()
	if err := g.plan(); err != nil {
		return err
	}
	for {
		rec, err := g.next()
		if rec == nil || err != nil {
			return err
		}
		if g.memory.batch() <= r.capacity/queuedDivisor/int64(r.Threads) {
			send(result{rec: rec})
			continue
		}
		used := make(chan struct{})
		send(result{rec: rec, used: used})
		select {
		case <-used:
		case <-r.ctx.Done():
		}
	}
}

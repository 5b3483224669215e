package parquetio

import (
	"slices"
	"sync"
)

// taskQueue decides which task a worker does next. A task is one leaf's share of a job.
//
// It works in sweeps. A sweep takes the jobs that are waiting, up to the end of a row group, and goes through them a
// leaf at a time. A leaf's dictionary thus stays in one core's cache, and the first chunks of a row group can be
// written while the others are encoded. Workers that run out of leaves share those that remain.
type taskQueue struct {
	mu       sync.Mutex
	freed    sync.Cond // a leaf may have become ready
	finished sync.Cond // a task has finished

	// Jobs are numbered in the order of their arrival.
	jobs     []*writeJob // from the oldest that has unfinished tasks
	first    int         // the number of jobs[0]
	sweepEnd int         // the number of the first job after the sweep

	leaves  []leafTurn
	unswept int   // the first leaf that the sweep has not reached
	open    []int // the leaves that a sweep has reached, and that have tasks left
	workers int
}

// leafTurn is how far a leaf has come. Its tasks start in order, and each has the leaf to itself until it frees it.
type leafTurn struct {
	next, end int // the numbers of the jobs that it may do
	busy      bool
}

func (l leafTurn) ready() bool { return !l.busy && l.next < l.end }

// noLeaf stands for no leaf at all.
const noLeaf = -1

func newTaskQueue(leaves int) *taskQueue {
	q := &taskQueue{leaves: make([]leafTurn, leaves), unswept: leaves}
	q.freed.L = &q.mu
	q.finished.L = &q.mu
	return q
}

// add queues a job, and returns how many workers the caller must start, so that there are at most so many.
func (q *taskQueue) add(job *writeJob, maxWorkers int) (newWorkers int) {
	job.left.Store(int64(len(q.leaves)))
	job.done.Add(1)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.jobs = append(q.jobs, job)
	q.freed.Broadcast()
	newWorkers = min(max(maxWorkers-q.workers, 0), len(q.leaves))
	q.workers += newWorkers
	return newWorkers
}

// take returns the next task for a worker, given the leaf of its last one.
// With none left it returns nil, and the worker must end.
func (q *taskQueue) take(last int) (*writeJob, int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	leaf := q.pick(last)
	for leaf == noLeaf && len(q.open) > 0 {
		q.freed.Wait()
		leaf = q.pick(last)
	}
	if leaf == noLeaf {
		q.workers--
		return nil, noLeaf
	}
	turn := &q.leaves[leaf]
	job := q.jobs[turn.next-q.first]
	turn.busy = true
	turn.next++
	if turn.next == turn.end {
		q.open = slices.DeleteFunc(q.open, func(open int) bool { return open == leaf })
	}
	return job, leaf
}

// pick returns a leaf that is ready: the same one, else a new one, else another worker's, else one of the next sweep.
func (q *taskQueue) pick(last int) int {
	if last != noLeaf && q.leaves[last].ready() {
		return last
	}
	for {
		if leaf := q.sweepOn(); leaf != noLeaf {
			return leaf
		}
		for _, leaf := range q.open {
			if q.leaves[leaf].ready() {
				return leaf
			}
		}
		if !q.startSweep() {
			return noLeaf
		}
	}
}

// sweepOn opens leaves until it finds one that is ready.
func (q *taskQueue) sweepOn() int {
	for q.unswept < len(q.leaves) {
		leaf := q.unswept
		q.unswept++
		turn := &q.leaves[leaf]
		if turn.next == turn.end {
			q.open = append(q.open, leaf)
		}
		turn.end = q.sweepEnd
		if turn.ready() {
			return leaf
		}
	}
	return noLeaf
}

// startSweep reports whether any job was waiting.
func (q *taskQueue) startSweep() bool {
	waiting := q.jobs[q.sweepEnd-q.first:]
	for _, job := range waiting {
		q.unswept = 0
		q.sweepEnd++
		if job.group {
			break
		}
	}
	return len(waiting) > 0
}

// free lets the leaf's next task start.
func (q *taskQueue) free(leaf int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.leaves[leaf].busy = false
	q.freed.Broadcast()
}

// finish notes that a task is done, or was passed over after a failure.
func (q *taskQueue) finish(job *writeJob, leaf int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if job.page {
		job.outputs[leaf].finished = true
		q.finished.Signal()
	}
	if job.left.Add(-1) == 0 {
		job.done.Done()
	}
	for len(q.jobs) > 0 && q.jobs[0].left.Load() == 0 {
		q.jobs[0] = nil
		q.jobs = q.jobs[1:]
		q.first++
	}
}

// await waits for a task of a job that ends a page. Only one goroutine may wait at a time.
func (q *taskQueue) await(job *writeJob, leaf int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for job.left.Load() > 0 && !job.outputs[leaf].finished {
		q.finished.Wait()
	}
}

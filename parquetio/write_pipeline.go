package parquetio

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/chunk"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/layout"
)

const (
	// maxJobPieces is how many records are held back for one page. With more, their rows are copied into the page
	// before it ends, so that the records can be released.
	maxJobPieces = 8
	// maxInlineBytes is the size below which a job is not worth waking a goroutine.
	maxInlineBytes = 64 << 10
	// minActiveJobs may always be in progress. Further jobs start only while all hold less input than maxActiveBytes.
	minActiveJobs  = 2
	maxActiveBytes = 64 << 20
)

var writeScratch = sync.Pool{New: func() any { return new(chunk.Scratch) }}

// writePiece is a range of rows of a retained record.
type writePiece struct {
	rec      arrow.RecordBatch
	columns  []arrow.ArrayData
	lo, hi   int
	firstRow int64 // of the record, in the file
	sealed   bool  // the record is one of our own, whose dictionaries never change
}

// writeJob adds pieces to every leaf's page, and may end that page. It is one task for each leaf.
type writeJob struct {
	rowCut
	pieces  []writePiece
	bytes   int64          // of the pieces, before encoding
	turn    int            // the job's number among those that were enqueued
	chunks  []*chunk.Chunk // the row group, if the job ends it
	encoded atomic.Int64   // the bytes that its tasks have produced
	started int            // the tasks that workers have taken, under the pipeline's lock
	left    atomic.Int64   // the tasks that have not finished
	done    sync.WaitGroup
}

// writePipeline runs jobs on workers that exist only while there are tasks, and writes each row group
// while the next is encoded. Records are released on the caller's goroutine, as some producers require.
type writePipeline struct {
	leaves  []*layout.Leaf
	columns []*chunk.Column
	file    *fileOutput
	threads int

	// Only the caller's goroutine uses these.
	next     *writeJob      // still collecting pieces
	active   []*writeJob    // submitted, with their records still retained
	jobs     int            // enqueued so far
	writing  sync.WaitGroup // for the row group that is being written
	estimate sizeEstimate

	failure atomic.Pointer[error]

	// mu guards what the workers share.
	mu      sync.Mutex
	queue   []*writeJob
	workers int
	turns   []int // for each leaf, the job that may use its column
	turned  sync.Cond
}

func newWritePipeline(leaves []*layout.Leaf, columns []*chunk.Column, file *fileOutput, threads int) *writePipeline {
	p := &writePipeline{leaves: leaves, columns: columns, file: file, threads: threads}
	p.next = &writeJob{}
	p.turns = make([]int, len(leaves))
	p.turned.L = &p.mu
	return p
}

// add retains a piece for the next job. size is its size before encoding.
func (p *writePipeline) add(piece writePiece, size int64) {
	piece.rec.Retain()
	p.next.pieces = append(p.next.pieces, piece)
	p.next.bytes += size
	p.estimate.open += size
}

// submit starts a job for the pieces added, if a page ends or they are many.
func (p *writePipeline) submit(cut rowCut) error {
	job := p.next
	if !cut.page && len(job.pieces) < maxJobPieces {
		return p.err()
	}
	p.releaseFinished(p.canStartJob)
	job.rowCut = cut
	if cut.group {
		job.chunks = make([]*chunk.Chunk, len(p.leaves))
	}
	p.next = &writeJob{}
	p.active = append(p.active, job)
	smallAndAlone := len(p.active) == 1 && job.bytes < maxInlineBytes
	if p.threads == 1 || smallAndAlone {
		p.runInline(job)
	} else {
		p.enqueue(job)
	}
	if cut.page {
		p.estimate.endPage(job)
	}
	if cut.group {
		p.output(job)
	}
	p.releaseFinished(func() bool { return true })
	return p.err()
}

// canStartJob bounds the input that active jobs keep in memory.
func (p *writePipeline) canStartJob() bool {
	if len(p.active) < minActiveJobs {
		return true
	}
	return len(p.active) < p.threads+minActiveJobs && p.activeBytes() < maxActiveBytes
}

func (p *writePipeline) activeBytes() (size int64) {
	for _, job := range p.active {
		size += job.bytes
	}
	return size
}

// releaseFinished releases the records of finished jobs, oldest first.
// For as long as enough returns false, it also waits for the oldest job to finish.
func (p *writePipeline) releaseFinished(enough func() bool) {
	for len(p.active) > 0 && (p.active[0].left.Load() == 0 || !enough()) {
		p.active[0].done.Wait()
		p.active[0].release()
		p.active = slices.Delete(p.active, 0, 1)
	}
}

func (j *writeJob) release() {
	for _, piece := range j.pieces {
		piece.rec.Release()
	}
	j.pieces = nil
}

// runInline does all of a job's tasks on the caller's goroutine.
func (p *writePipeline) runInline(job *writeJob) {
	s := writeScratch.Get().(*chunk.Scratch)
	defer writeScratch.Put(s)
	for leaf := range p.leaves {
		var work chunk.Work
		p.try(func() error { return p.stage(job, leaf, s, &work) })
		p.try(func() error { return job.encode(s, &work) })
	}
}

// enqueue hands a job to the workers, and starts more of them if it can use them.
func (p *writePipeline) enqueue(job *writeJob) {
	job.turn = p.jobs
	p.jobs++
	job.left.Store(int64(len(p.leaves)))
	job.done.Add(1)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queue = append(p.queue, job)
	for range min(p.threads-p.workers, len(p.leaves)) {
		p.workers++
		go p.work()
	}
}

// work takes tasks in order. A column passes to its next job before the page is compressed,
// which is how one heavy column keeps several workers busy.
func (p *writePipeline) work() {
	s := writeScratch.Get().(*chunk.Scratch)
	defer writeScratch.Put(s)
	for {
		job, leaf := p.take()
		if job == nil {
			return
		}
		var work chunk.Work
		p.try(func() error { return p.stage(job, leaf, s, &work) })
		p.mu.Lock()
		p.turns[leaf]++
		p.mu.Unlock()
		p.turned.Broadcast()
		p.try(func() error { return job.encode(s, &work) })
		if job.left.Add(-1) == 0 {
			job.done.Done()
		}
	}
}

// take returns the next task once its column is free. With none left it returns nil, and the worker must end.
func (p *writePipeline) take() (*writeJob, int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.queue) == 0 {
		p.workers--
		return nil, 0
	}
	job := p.queue[0]
	leaf := job.started
	job.started++
	if job.started == len(p.leaves) {
		p.queue = slices.Delete(p.queue, 0, 1)
	}
	for p.turns[leaf] != job.turn {
		p.turned.Wait()
	}
	return job, leaf
}

// stage adds a job's rows to one leaf's page. If the page ends, it sets work to what remains to be done on it.
func (p *writePipeline) stage(job *writeJob, leaf int, s *chunk.Scratch, work *chunk.Work) error {
	column := p.columns[leaf]
	from := p.leaves[leaf].Column
	for _, piece := range job.pieces {
		if err := column.Append(s, piece.columns[from], piece.lo, piece.hi, piece.firstRow, piece.sealed); err != nil {
			return err
		}
	}
	if job.page {
		*work = column.EndPage(s, job.pages, job.group)
	}
	if job.group {
		job.chunks[leaf] = work.Chunk
	}
	return nil
}

func (j *writeJob) encode(s *chunk.Scratch, work *chunk.Work) error {
	size, err := work.Encode(s)
	j.encoded.Add(size)
	return err
}

// output writes the row group that job ends. It first waits for the one before, so at most two are in memory.
func (p *writePipeline) output(job *writeJob) {
	p.writing.Wait()
	jobs := slices.Clone(p.active)
	write := func() {
		for _, j := range jobs {
			j.done.Wait()
		}
		p.try(func() error { return p.file.writeRowGroup(job.chunks, job.rows) })
		job.chunks = nil
	}
	smallAndReady := len(jobs) == 1 && job.left.Load() == 0 && job.encoded.Load() < maxInlineBytes
	if p.threads == 1 || smallAndReady {
		write()
	} else {
		p.writing.Go(write)
	}
}

// try runs a step unless one has failed. It keeps the first error or panic.
func (p *writePipeline) try(step func() error) {
	if p.failure.Load() != nil {
		return
	}
	var err error
	defer func() {
		if err != nil {
			p.abandon(err)
		}
	}()
	defer errs.Recover(&err)
	err = step()
}

func (p *writePipeline) abandon(err error) { p.failure.CompareAndSwap(nil, &err) }

func (p *writePipeline) err() error {
	if err := p.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// drain waits until all that was submitted is written.
func (p *writePipeline) drain() error {
	p.releaseFinished(func() bool { return false })
	p.writing.Wait()
	p.estimate.settle(p.file.offset)
	return p.err()
}

// stop abandons the work, and releases every record.
func (p *writePipeline) stop(err error) {
	p.abandon(err)
	_ = p.drain() // the caller has the error
	p.next.release()
	p.columns = nil
}

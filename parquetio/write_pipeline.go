package parquetio

import (
	"cmp"
	"io"
	"runtime"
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
	// before it ends, so that the records can be released. Small records may be more (write_small.go).
	maxJobPieces = 8
	// maxJobBytes is how much of their input is held back likewise.
	maxJobBytes = 16 << 20
	// maxInlineBytes is the size below which a job is not worth waking a goroutine.
	maxInlineBytes = 64 << 10
	// minActiveJobs may always be in progress. Further jobs start only while all hold less input than maxActiveBytes,
	// and fewer records than would fill one job more for each thread.
	minActiveJobs  = 2
	maxActiveBytes = 64 << 20
	// manyLeaves is the width from which a page of every leaf takes about a whole row group. Little input is then held
	// besides, since each job has tasks enough for every worker.
	manyLeaves = 512
	// hugeRowBytes is the size from which rows are written one at a time.
	hugeRowBytes = 16 << 20
	// Under a memory limit below frugalLimit, a writer is frugal: it gives up some overlap, so that it holds only one
	// row group, and frugalActiveBytes in place of maxActiveBytes. What it writes is the same.
	frugalLimit       = 1_000_000_000
	frugalActiveBytes = 8 << 20
)

var writeScratch = sync.Pool{New: func() any { return new(chunk.Scratch) }}

// writePiece is a range of rows of a retained record.
type writePiece struct {
	rec       arrow.RecordBatch
	columns   []arrow.ArrayData
	lo, hi    int
	firstRow  int64 // of the record, in the file
	sealed    bool  // the record is one of our own, whose dictionaries never change
	unchecked bool  // only the record's outline has been validated
}

// endsRecord reports whether the piece has its record's last row.
func (piece *writePiece) endsRecord() bool { return int64(piece.hi) == piece.rec.NumRows() }

// writeJob adds pieces to every leaf's page, and may end that page. It is one task for each leaf.
type writeJob struct {
	rowCut
	pieces  []writePiece
	bytes   int64        // of the pieces, before encoding
	held    int          // the memory that the pieces after the first keep alive
	outputs []taskOutput // by leaf, if the job ends a page
	encoded atomic.Int64 // the bytes that its tasks have produced
	left    atomic.Int64 // the tasks that have not finished
	done    sync.WaitGroup
}

// hasHugeRow reports whether the job's rows are huge on average.
func (j *writeJob) hasHugeRow() bool {
	var rows int64
	for i := range j.pieces {
		rows += int64(j.pieces[i].hi - j.pieces[i].lo)
	}
	return rows > 0 && j.bytes/rows >= hugeRowBytes
}

// taskOutput is what a task leaves for the file.
type taskOutput struct {
	leading  io.WriterTo  // its page, if that need not wait for the chunk's end
	chunk    *chunk.Chunk // if the job ends the row group
	finished bool         // under the queue's lock
}

// writePipeline runs jobs on workers that exist only while there are tasks, and writes each row group
// while it is encoded. Records are released on the caller's goroutine, as some producers require.
type writePipeline struct {
	leaves    []*layout.Leaf
	columns   []*chunk.Column
	file      *fileOutput
	threads   int
	frugal    bool
	cancelled func() error
	tasks     *taskQueue
	failure   atomic.Pointer[error]

	// Only the caller's goroutine uses these.
	next     *writeJob      // still collecting pieces
	active   []*writeJob    // submitted, with their records still retained
	pages    []*writeJob    // that ended a page of the unfinished row group
	writing  sync.WaitGroup // for the row group that is being written
	estimate sizeEstimate
	fault    error // of the first invalid record, once findFault has come to it
}

func newWritePipeline(leaves []*layout.Leaf, columns []*chunk.Column, file *fileOutput, threads int) *writePipeline {
	p := &writePipeline{leaves: leaves, columns: columns, file: file, threads: threads}
	p.next = &writeJob{}
	p.tasks = newTaskQueue(len(leaves))
	return p
}

// add retains a piece for the next job. size is its size before encoding.
func (p *writePipeline) add(piece writePiece, size int64) {
	piece.rec.Retain()
	p.next.countHeld(&piece)
	p.next.pieces = append(p.next.pieces, piece)
	p.next.bytes += size
	p.estimate.open += size
}

// submit starts a job for the pieces added, if a page ends or they are many or large.
func (p *writePipeline) submit(cut rowCut) error {
	job := p.next
	if !cut.page && job.hasRoom(len(p.leaves)) {
		return p.err()
	}
	p.releaseFinished(p.canStartJob)
	hasHugeRow := job.hasHugeRow()
	job.rowCut = cut
	if cut.page {
		job.outputs = make([]taskOutput, len(p.leaves))
		p.pages = append(p.pages, job)
	}
	p.next = &writeJob{}
	p.active = append(p.active, job)
	smallAndAlone := len(p.active) == 1 && job.bytes < maxInlineBytes
	if p.threads == 1 || smallAndAlone {
		p.runInline(job)
	} else {
		for range p.tasks.add(job, p.workersFor(job)) {
			go p.work()
		}
	}
	if cut.page {
		p.estimate.endPage(job)
	}
	if cut.group {
		p.output()
	}
	mustFinish := hasHugeRow || p.frugal && cut.group
	p.releaseFinished(func() bool { return !mustFinish })
	if mustFinish {
		p.writing.Wait()
	}
	return p.err()
}

// workersFor returns how many workers may run, each of which holds a few copies of one leaf's share of the job.
func (p *writePipeline) workersFor(job *writeJob) int {
	if !job.hasHugeRow() {
		return p.threads
	}
	const copies = 3
	leafBytes := job.bytes / int64(len(p.leaves))
	return int(min(max(maxActiveBytes/max(copies*leafBytes, 1), 1), int64(p.threads)))
}

// canStartJob bounds the input that active jobs keep in memory. The record that is being written does not count,
// since its producer holds it too.
func (p *writePipeline) canStartJob() bool {
	var size, heldSize int64
	records := 0
	for _, job := range p.active {
		size += job.bytes
		for i := range job.pieces {
			if job.pieces[i].endsRecord() {
				records++
				heldSize = size
			}
		}
	}
	if len(p.leaves) >= manyLeaves {
		return len(p.active) < minActiveJobs || records == 0
	}
	mostRecords := maxJobPieces * (minActiveJobs + p.threads)
	mostBytes := int64(maxActiveBytes)
	if p.frugal {
		mostBytes = frugalActiveBytes
	}
	return len(p.active) < minActiveJobs || heldSize < mostBytes && records < mostRecords
}

// releaseFinished releases the records of finished jobs, oldest first.
// For as long as enough returns false, it also waits for the oldest job to finish.
func (p *writePipeline) releaseFinished(enough func() bool) {
	for len(p.active) > 0 && (p.active[0].left.Load() == 0 || !enough()) {
		p.active[0].done.Wait()
		p.release(p.active[0])
		p.active = slices.Delete(p.active, 0, 1)
	}
}

func (p *writePipeline) release(job *writeJob) {
	p.findFault(job)
	for _, piece := range job.pieces {
		piece.rec.Release()
	}
	job.pieces = nil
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

// work takes tasks until none is left. A column passes to its next job before the page is compressed,
// which is how one heavy column keeps several workers busy.
func (p *writePipeline) work() {
	s := writeScratch.Get().(*chunk.Scratch)
	defer writeScratch.Put(s)
	for job, leaf := p.tasks.take(noLeaf); job != nil; job, leaf = p.tasks.take(leaf) {
		var work chunk.Work
		p.try(func() error { return p.stage(job, leaf, s, &work) })
		p.tasks.free(leaf)
		p.try(func() error { return job.encode(s, &work) })
		p.tasks.finish(job, leaf)
		// With a worker on every processor, the goroutines that fetch records and write pages would otherwise wait
		// for the scheduler's next preemption, and the disk with them.
		runtime.Gosched()
	}
}

// stage adds a job's rows to one leaf's page. If the page ends, it sets work to what remains to be done on it.
func (p *writePipeline) stage(job *writeJob, leaf int, s *chunk.Scratch, work *chunk.Work) error {
	if err := p.cancelled(); err != nil {
		return err
	}
	column := p.columns[leaf]
	from := p.leaves[leaf].Column
	for i := range job.pieces {
		piece := &job.pieces[i]
		if !piece.validColumn(from) {
			return errBadRows
		}
		if err := column.Append(s, piece.columns[from], piece.lo, piece.hi, piece.firstRow, piece.sealed); err != nil {
			return err
		}
	}
	if !job.page {
		column.Detach()
		return nil
	}
	*work = column.EndPage(s, job.pages, job.group)
	job.outputs[leaf].leading = work.Leading()
	job.outputs[leaf].chunk = work.Chunk
	return nil
}

func (j *writeJob) encode(s *chunk.Scratch, work *chunk.Work) error {
	size, err := work.Encode(s)
	j.encoded.Add(size)
	return err
}

// output writes the row group that has just ended. It first waits for the one before, so at most two are in memory.
func (p *writePipeline) output() {
	p.writing.Wait()
	jobs := p.pages
	p.pages = nil
	last := jobs[len(jobs)-1]
	writeChunk := func(out io.Writer, leaf int) (*chunk.Chunk, error) { return p.writeChunk(out, jobs, leaf) }
	write := func() { p.try(func() error { return p.file.writeRowGroup(last.rows, writeChunk) }) }
	smallAndReady := len(jobs) == 1 && last.left.Load() == 0 && last.encoded.Load() < maxInlineBytes
	if p.threads == 1 || smallAndReady {
		write()
	} else {
		p.writing.Go(write)
	}
}

// writeChunk writes a leaf's pages of these jobs, each as soon as it can.
func (p *writePipeline) writeChunk(out io.Writer, jobs []*writeJob, leaf int) (*chunk.Chunk, error) {
	var c *chunk.Chunk
	for _, job := range jobs {
		p.tasks.await(job, leaf)
		if err := p.err(); err != nil {
			return nil, err
		}
		output := job.outputs[leaf]
		job.outputs[leaf] = taskOutput{}
		c = output.chunk
		if output.leading == nil {
			continue
		}
		if _, err := output.leading.WriteTo(out); err != nil {
			return nil, err
		}
	}
	s := writeScratch.Get().(*chunk.Scratch)
	defer writeScratch.Put(s)
	if err := c.Renumber(s); err != nil {
		return nil, err
	}
	return c, c.WritePages(out)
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

// stop abandons the work because of err, and releases every record. It returns the error to report.
func (p *writePipeline) stop(err error) error {
	p.abandon(err)
	_ = p.drain() // the caller has the error
	p.release(p.next)
	p.columns = nil
	p.pages = nil
	return cmp.Or(p.fault, err)
}

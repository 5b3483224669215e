package s3

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

const (
	beatsPerLease = 5
	looksPerLease = 30
)

// lockedJournal is a dataset's journal on S3, which is also its lock. A live job rewrites it several times a lease,
// and every write is conditional on the one before, so a job that was taken for dead cannot publish.
type lockedJournal struct {
	bucket *Bucket
	key    string
	dest   string

	beating  sync.WaitGroup
	endBeats context.CancelFunc // starts no further beat
	dropBeat context.CancelFunc // also cancels the one under way

	mu      sync.Mutex
	current storage.Journal // as this job last wrote it
}

// read returns the journal, and the condition under which a write replaces exactly that one.
func (j *lockedJournal) read(ctx context.Context) (storage.Journal, string, error) {
	data, etag, err := j.bucket.Get(ctx, j.key)
	if errors.Is(err, fs.ErrNotExist) {
		return storage.Journal{}, IfAbsent, nil
	}
	if err != nil {
		return storage.Journal{}, "", err
	}
	journal, err := storage.ParseJournal(j.bucket.Path(j.key), data)
	return journal, etag, err
}

// acquire takes the lock for a job, and returns the files that a dead job's journal hides.
func (j *lockedJournal) acquire(ctx context.Context, job string) (hidden []string, err error) {
	journal, condition, err := j.read(ctx)
	if err != nil {
		return nil, err
	}
	if condition != IfAbsent {
		if err := j.waitOutLease(ctx, condition); err != nil {
			return nil, err
		}
	}
	journal.Job = job
	_, err = j.bucket.Put(ctx, j.key, journal.Bytes(), condition)
	if errs.KindOf(err) == errs.Conflict {
		return nil, storage.BusyError(j.dest)
	}
	if err != nil {
		return nil, err
	}
	j.current = journal
	j.startBeating()
	return journal.Hidden, nil
}

// waitOutLease fails if the journal changes within a lease. Watching needs no agreement between clocks.
func (j *lockedJournal) waitOutLease(ctx context.Context, etag string) error {
	for range looksPerLease {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(j.bucket.Tuning().Lease / looksPerLease):
		}
		_, now, err := j.read(ctx)
		if err != nil {
			return err
		}
		if now != etag {
			return storage.BusyError(j.dest)
		}
	}
	return nil
}

func (j *lockedJournal) startBeating() {
	ctx, dropBeat := context.WithCancel(context.Background())
	wanted, endBeats := context.WithCancel(ctx)
	j.dropBeat = dropBeat
	j.endBeats = endBeats
	j.beating.Go(func() {
		var ignored error // a beat that fails is tried again, and a lost lock fails the commit
		defer errs.Recover(&ignored)
		ticker := time.NewTicker(j.bucket.Tuning().Lease / beatsPerLease)
		defer ticker.Stop()
		for {
			select {
			case <-wanted.Done():
				return
			case <-ticker.C:
				ignored = j.update(ctx, func(*storage.Journal) {})
			}
		}
	})
}

// stopBeating waits for the beat that is under way.
func (j *lockedJournal) stopBeating(ctx context.Context) {
	defer j.dropBeatOnCancel(ctx)()
	j.endBeats()
	j.beating.Wait()
}

// dropBeatOnCancel keeps a beat that has stalled from holding up a caller who cancels, until stop is called.
func (j *lockedJournal) dropBeatOnCancel(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(detach.Caller(ctx), j.dropBeat)
}

// update rewrites the journal, if it is still ours. Any error but ErrUncertain means that it did not.
func (j *lockedJournal) update(ctx context.Context, change func(*storage.Journal)) error {
	defer j.dropBeatOnCancel(ctx)()
	j.mu.Lock()
	defer j.mu.Unlock()
	j.current.Beat++
	next := j.current
	change(&next)
	// An earlier write of our own that timed out may land between the read and the write, but only one can.
	const tries = 2
	for range tries {
		// Reading first also helps where a store ignores conditions.
		stored, etag, err := j.read(ctx)
		if err != nil {
			return err
		}
		if stored.Job != next.Job {
			break
		}
		_, err = j.bucket.Put(ctx, j.key, next.Bytes(), etag)
		if err == nil {
			j.current = next
		}
		if errs.KindOf(err) != errs.Conflict {
			return err
		}
	}
	return errs.New(errs.Conflict, "another export has taken over %s", j.dest)
}

// release unlocks. A journal that still hides files stays, for readers and for the next job.
func (j *lockedJournal) release(ctx context.Context) {
	j.stopBeating(ctx)
	stored, _, err := j.read(ctx)
	if err == nil && stored.Job == j.current.Job && len(stored.Hidden) == 0 {
		_ = j.bucket.Remove(ctx, j.key)
	}
}

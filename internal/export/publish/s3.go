package publish

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// Lease is how long a journal on S3 must stand still before its job counts as dead. Tests shorten it.
var Lease = 15 * time.Second

// remote is a dataset's prefix on S3. Its journal is also its lock: a live job rewrites it several times a lease,
// and every write is conditional on the one before, so a job that was taken for dead cannot publish.
type remote struct {
	bucket       *storage.Bucket
	dest, prefix string
	stage        s3Stage
	stopBeating  func()

	mu      sync.Mutex
	journal storage.Journal
	etag    string
}

func locate(access storage.Access, dest, id string) (*remote, error) {
	bucket, key, err := access.Bucket(dest)
	if err != nil {
		return nil, err
	}
	key = strings.TrimSuffix(key, "/")
	if err := checkKey(key, dest); err != nil {
		return nil, err
	}
	prefix := strings.TrimPrefix(key+"/", "/")
	return &remote{bucket: bucket, dest: dest, prefix: prefix, stage: s3Stage{bucket, prefix + stageName + "/" + id + "/"}}, nil
}

func beginS3(ctx context.Context, access storage.Access, dest, id string) (place, Stage, []string, error) {
	r, err := locate(access, dest, id)
	if err != nil {
		return nil, nil, nil, err
	}
	if r.prefix != "" {
		if entry, err := r.bucket.Stat(ctx, strings.TrimSuffix(r.prefix, "/")); err == nil && entry.Size > 0 {
			return nil, nil, nil, errs.New(errs.Exists, "%s already exists and is a file, but a dataset is a directory", dest)
		}
	}
	if err := r.acquire(ctx, id); err != nil {
		return nil, nil, nil, err
	}
	hidden := append([]string(nil), r.journal.Hidden...)
	r.beat(context.WithoutCancel(ctx))
	if err := clearPrefix(ctx, r.bucket, r.prefix+stageName+"/", everything); err != nil {
		ctx, cancel := storage.Cleanup(ctx)
		defer cancel()
		r.close(ctx)
		return nil, nil, nil, err
	}
	return r, r.stage, hidden, nil
}

func everything(string) bool { return true }

func attachS3(ctx context.Context, access storage.Access, dest, id string) (Stage, error) {
	r, err := locate(access, dest, id)
	if err != nil {
		return nil, err
	}
	journal, _, err := r.read(ctx)
	if err == nil && journal.Job != id {
		err = notRunning(dest)
	}
	return r.stage, err
}

// read returns the journal, and the condition under which a write replaces exactly that one.
func (r *remote) read(ctx context.Context) (storage.Journal, string, error) {
	data, etag, err := r.bucket.Get(ctx, r.prefix+storage.JournalName)
	if errors.Is(err, fs.ErrNotExist) {
		return storage.Journal{}, storage.IfAbsent, nil
	} else if err != nil {
		return storage.Journal{}, "", err
	}
	journal, err := storage.ParseJournal(r.bucket.Path(r.prefix+storage.JournalName), data)
	return journal, etag, err
}

func (r *remote) acquire(ctx context.Context, id string) (err error) {
	if r.journal, r.etag, err = r.read(ctx); err != nil {
		return err
	}
	// Watching needs no agreement between clocks.
	for waited := time.Duration(0); r.etag != storage.IfAbsent && waited < Lease; waited += Lease / 30 {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(Lease / 30):
		}
		if _, etag, err := r.read(ctx); err != nil {
			return err
		} else if etag != r.etag {
			return busy(r.dest)
		}
	}
	r.journal.Job = id
	r.etag, err = r.bucket.Put(context.WithoutCancel(ctx), r.prefix+storage.JournalName, r.journal.Bytes(), r.etag)
	if errs.KindOf(err) == errs.Conflict {
		return busy(r.dest)
	}
	return err
}

func (r *remote) beat(ctx context.Context) {
	stop, ticker := make(chan struct{}), time.NewTicker(Lease/5)
	var done sync.WaitGroup
	done.Go(func() {
		var ignored error // a beat that fails is tried again, and a lost lock fails the commit
		defer errs.Recover(&ignored)
		defer ticker.Stop()
		for {
			select {
			case <-stop:
				return
			case <-ticker.C:
				ignored = r.update(ctx, func(*storage.Journal) {})
			}
		}
	})
	r.stopBeating = sync.OnceFunc(func() { close(stop); done.Wait() })
}

// update rewrites the journal, if it is still ours.
func (r *remote) update(ctx context.Context, change func(*storage.Journal)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.journal.Beat++
	next := r.journal
	change(&next)
	// Looking first recovers from a write whose answer was lost, and helps where a server ignores conditions.
	stored, etag, err := r.read(ctx)
	if err == nil && stored.Job == next.Job {
		if _, err = r.bucket.Put(ctx, r.prefix+storage.JournalName, next.Bytes(), etag); err == nil {
			r.journal = next
			return nil
		}
	}
	if err == nil || errs.KindOf(err) == errs.Conflict {
		return errs.New(errs.Conflict, "another export has taken over %s", r.dest)
	}
	return err
}

func (r *remote) hide(ctx context.Context, names []string) error {
	return r.update(ctx, func(j *storage.Journal) { j.Hidden = names })
}

func (r *remote) close(ctx context.Context) {
	_ = clearPrefix(ctx, r.bucket, r.stage.prefix, everything)
	r.stopBeating()
	// A journal that still hides files stays, for readers and for the next job.
	if stored, _, err := r.read(ctx); err == nil && stored.Job == r.journal.Job && len(stored.Hidden) == 0 {
		_ = r.bucket.Remove(ctx, r.prefix+storage.JournalName)
	}
}

func (r *remote) list(ctx context.Context) (map[string]bool, error) {
	files := map[string]bool{}
	err := r.bucket.Walk(ctx, r.prefix, func(key string, _ storage.Entry) bool {
		if name := key[len(r.prefix):]; name != storage.JournalName && !strings.HasPrefix(name, stageName+"/") {
			files[name] = true
		}
		return true
	})
	return files, err
}

func (r *remote) open(ctx context.Context, name string) (storage.File, error) {
	return r.bucket.Open(ctx, r.prefix+name)
}

func (r *remote) swap(context.Context, []move) (bool, error) { return false, nil }

func (r *remote) move(ctx context.Context, moves []move) error {
	const atOnce = 128 // the server does the work, and each copy holds only a connection here
	return each(ctx, atOnce, moves, func(ctx context.Context, m move) error {
		return r.bucket.Copy(ctx, r.stage.prefix+m.Name, r.prefix+m.to, m.Size, storage.Always)
	})
}

func (r *remote) remove(ctx context.Context, names []string) error {
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = r.prefix + name
	}
	return r.bucket.Remove(ctx, keys...)
}

func (r *remote) mark(ctx context.Context, whole bool) error {
	if !whole {
		return r.bucket.Remove(ctx, r.prefix+successName)
	}
	_ = clearPrefix(ctx, r.bucket, r.stage.prefix, everything)
	r.stopBeating() // so that the marker is the last write
	_, err := r.bucket.Put(ctx, r.prefix+successName, nil, storage.Always)
	return err
}

type s3Stage struct {
	bucket *storage.Bucket
	prefix string
}

func (s s3Stage) Create(ctx context.Context) (string, Sink, error) {
	name := newID() + storage.TempSuffix
	return name, s.bucket.Create(ctx, s.prefix+name, storage.Always), nil
}

func (s s3Stage) Open(ctx context.Context, name string) (storage.File, error) {
	return s.bucket.Open(ctx, s.prefix+name)
}

func (s s3Stage) Scratch() (storage.FS, string) {
	return storage.OS, filepath.Join(os.TempDir(), "ursus-"+newID()+storage.ScratchSuffix)
}

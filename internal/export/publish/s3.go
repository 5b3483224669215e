package publish

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3"
)

// remote is a dataset's prefix on S3.
type remote struct {
	bucket  *s3.Bucket
	prefix  string // empty, or ending in a slash
	stage   s3Stage
	journal s3Journal
	// strayCopy is set once a failed copy may still arrive. The journal must then go on hiding it.
	strayCopy atomic.Bool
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
	return &remote{
		bucket:  bucket,
		prefix:  prefix,
		stage:   s3Stage{bucket: bucket, prefix: prefix + stageName + "/" + id + "/"},
		journal: s3Journal{bucket: bucket, key: prefix + storage.JournalName, dest: dest},
	}, nil
}

func beginS3(ctx context.Context, access storage.Access, dest, id string) (place, Stage, []string, error) {
	r, err := locate(access, dest, id)
	if err != nil {
		return nil, nil, nil, err
	}
	if err := r.checkNoFile(ctx, dest); err != nil {
		return nil, nil, nil, err
	}
	hidden, err := r.journal.acquire(ctx, id)
	if err != nil {
		return nil, nil, nil, err
	}
	// We hold the lock, so whatever is staged is a dead job's.
	if err := clearPrefix(ctx, r.bucket, r.prefix+stageName+"/", everything); err != nil {
		ctx, cancel := storage.Cleanup(ctx)
		defer cancel()
		r.close(ctx)
		return nil, nil, nil, err
	}
	return r, r.stage, hidden, nil
}

func everything(string) bool { return true }

func (r *remote) checkNoFile(ctx context.Context, dest string) error {
	if r.prefix == "" {
		return nil
	}
	file, err := r.bucket.Stat(ctx, strings.TrimSuffix(r.prefix, "/"))
	if file.Size > 0 {
		return errs.New(errs.Exists, "%s already exists and is a file, but a dataset is a directory", dest)
	}
	return ignoreUnseen(err)
}

func attachS3(ctx context.Context, access storage.Access, dest, id string) (Stage, error) {
	r, err := locate(access, dest, id)
	if err != nil {
		return nil, err
	}
	journal, _, err := r.journal.read(ctx)
	if err == nil && journal.Job != id {
		err = notRunning(dest)
	}
	return r.stage, err
}

func (r *remote) hide(ctx context.Context, names []string) error {
	if r.strayCopy.Load() {
		return nil
	}
	err := r.journal.update(ctx, func(j *storage.Journal) { j.Hidden = names })
	if err != nil && !errors.Is(err, s3.ErrUncertain) {
		return journalUnchanged{err}
	}
	return err
}

func (r *remote) close(ctx context.Context) {
	r.clearStage(ctx)
	r.journal.release(ctx)
}

// clearStage may fail: staged files are hidden, and the next job clears them.
func (r *remote) clearStage(ctx context.Context) {
	_ = clearPrefix(ctx, r.bucket, r.stage.prefix, everything)
}

func (r *remote) list(ctx context.Context) (map[string]bool, error) {
	files := map[string]bool{}
	err := r.bucket.Walk(ctx, r.prefix, func(object s3.Object) bool {
		name := object.Key[len(r.prefix):]
		if name != storage.JournalName && !strings.HasPrefix(name, stageName+"/") {
			files[name] = true
		}
		return true
	})
	return files, err
}

func (r *remote) open(ctx context.Context, name string) (storage.File, error) {
	return storage.OpenObject(ctx, r.bucket, r.prefix+name)
}

func (r *remote) swap(context.Context, []move) (bool, error) { return false, nil }

func (r *remote) move(ctx context.Context, moves []move) error {
	const atOnce = 128 // the store does the work, and each copy holds only a connection here
	err := each(ctx, atOnce, moves, r.copyIn)
	if r.strayCopy.Load() {
		r.clearStage(context.WithoutCancel(ctx)) // a copy that has not begun then has no source
	}
	return err
}

// copyIn copies a staged file to its place, and looks at it there. Old data is deleted on the strength of this.
func (r *remote) copyIn(ctx context.Context, m move) error {
	key := r.prefix + m.to
	err := r.bucket.Copy(ctx, r.stage.prefix+m.Name, key, m.Size, s3.Always)
	if errors.Is(err, s3.ErrUncertain) {
		r.strayCopy.Store(true)
	}
	if err != nil {
		return err
	}
	copied, err := r.bucket.Stat(ctx, key)
	switch {
	case errs.KindOf(err) == errs.NotFound:
		return errs.New(errs.IO, "%s is missing, though the store confirmed its copy", r.bucket.Path(key))
	case err == nil && copied.Size != m.Size:
		return errs.New(errs.IO, "%s holds %d bytes, but %d were written", r.bucket.Path(key), copied.Size, m.Size)
	}
	return err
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
	// The marker must be the last write, and whoever waits for it must find no staged file.
	r.clearStage(ctx)
	r.journal.stopBeating()
	_, err := r.bucket.Put(ctx, r.prefix+successName, nil, s3.Always)
	return err
}

type s3Stage struct {
	bucket *s3.Bucket
	prefix string
}

func (s s3Stage) Create(ctx context.Context) (string, Sink, error) {
	name := newID() + storage.TempSuffix
	return name, s.bucket.Create(ctx, s.prefix+name, s3.Always), nil
}

func (s s3Stage) Open(ctx context.Context, name string) (storage.File, error) {
	return storage.OpenObject(ctx, s.bucket, s.prefix+name)
}

func (s s3Stage) Scratch() (storage.FS, string) {
	return storage.OS, filepath.Join(os.TempDir(), "ursus-"+newID()+storage.ScratchSuffix)
}

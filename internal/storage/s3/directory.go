package s3

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// directory is a dataset's prefix on S3.
type directory struct {
	bucket  *Bucket
	prefix  string // empty, or ending in a slash
	stage   stage
	journal lockedJournal
	// strayCopy is set once a failed copy may still arrive. The journal must then go on hiding it.
	strayCopy atomic.Bool
}

func (s Store) locate(dest, job string) (*directory, error) {
	bucket := s.bucket
	key := strings.TrimSuffix(keyOf(dest), "/")
	if err := checkKey(key, dest); err != nil {
		return nil, err
	}
	prefix := strings.TrimPrefix(key+"/", "/")
	return &directory{
		bucket:  bucket,
		prefix:  prefix,
		stage:   stage{bucket: bucket, prefix: prefix + storage.StageName + "/" + job + "/"},
		journal: lockedJournal{bucket: bucket, key: prefix + storage.JournalName, dest: dest},
	}, nil
}

// LockDirectory implements storage.Store.
func (s Store) LockDirectory(ctx context.Context, dest, job string) (storage.Directory, []string, error) {
	d, err := s.locate(dest, job)
	if err != nil {
		return nil, nil, err
	}
	if err := d.checkNoFile(ctx, dest); err != nil {
		return nil, nil, err
	}
	hidden, err := d.journal.acquire(ctx, job)
	if err != nil {
		return nil, nil, err
	}
	// We hold the lock, so whatever is staged is a dead job's.
	if err := clearPrefix(ctx, d.bucket, d.prefix+storage.StageName+"/", everything); err != nil {
		ctx, cancel := storage.Cleanup(ctx)
		defer cancel()
		d.Close(ctx)
		return nil, nil, err
	}
	return d, hidden, nil
}

func (d *directory) Stage() storage.Stage { return d.stage }

func everything(string) bool { return true }

func (d *directory) checkNoFile(ctx context.Context, dest string) error {
	if d.prefix == "" {
		return nil
	}
	file, err := d.bucket.Stat(ctx, strings.TrimSuffix(d.prefix, "/"))
	if file.Size > 0 {
		return storage.IsFileError(dest)
	}
	return ignoreUnseen(err)
}

// AttachStage implements storage.Store.
func (s Store) AttachStage(ctx context.Context, dest, job string) (storage.Stage, error) {
	d, err := s.locate(dest, job)
	if err != nil {
		return nil, err
	}
	journal, _, err := d.journal.read(ctx)
	if err == nil && journal.Job != job {
		err = storage.NotRunningError(dest)
	}
	return d.stage, err
}

func (d *directory) Hide(ctx context.Context, names []string) error {
	if d.strayCopy.Load() {
		return nil
	}
	err := d.journal.update(ctx, func(j *storage.Journal) { j.Hidden = names })
	if err != nil && !errors.Is(err, ErrUncertain) {
		return storage.JournalUnchanged{Cause: err}
	}
	return err
}

func (d *directory) Close(ctx context.Context) {
	d.clearStage(ctx)
	d.journal.release(ctx)
}

// clearStage may fail: staged files are hidden, and the next job clears them.
func (d *directory) clearStage(ctx context.Context) {
	_ = clearPrefix(ctx, d.bucket, d.stage.prefix, everything)
}

func (d *directory) List(ctx context.Context, _ storage.Scope) (contents storage.Contents, err error) {
	err = d.bucket.Walk(ctx, d.prefix, func(object Object) bool {
		name := object.Key[len(d.prefix):]
		if name != storage.JournalName && !strings.HasPrefix(name, storage.StageName+"/") {
			file := storage.Listed{Name: name, Regular: true, Size: object.Size, Seal: sealOf(object.Size)}
			contents.Files = append(contents.Files, file)
		}
		return true
	})
	return contents, err
}

// Lacks declines, because each name would take a request, and a listing takes one for a thousand files.
func (d *directory) Lacks(context.Context, []string) bool { return false }

func (d *directory) Seal(part storage.Part) uint64 { return sealOf(part.Size) }

// sealOf has only the size to go by. A copy gets a new time, and under some kinds of encryption a new ETag.
func sealOf(size int64) uint64 { return storage.Seal(size, time.Time{}) }

func (d *directory) Open(ctx context.Context, name string) (storage.File, error) {
	return d.bucket.openFile(ctx, d.prefix+name)
}

// Swap declines, because S3 has no rename.
func (d *directory) Swap(context.Context, []storage.Move) (bool, error) { return false, nil }

func (d *directory) Move(ctx context.Context, moves []storage.Move) error {
	const atOnce = 128 // the store does the work, and each copy holds only a connection here
	err := storage.Each(ctx, atOnce, moves, d.copyIn)
	if d.strayCopy.Load() {
		d.clearStage(detach.Context(ctx)) // a copy that has not begun then has no source
	}
	return err
}

// copyIn copies a staged file to its place, and looks at it there. Old data is deleted on the strength of this.
func (d *directory) copyIn(ctx context.Context, m storage.Move) error {
	key := d.prefix + m.To
	err := d.bucket.Copy(ctx, d.stage.prefix+m.Name, key, m.Size, Always)
	if errors.Is(err, ErrUncertain) {
		d.strayCopy.Store(true)
	}
	if err != nil {
		return err
	}
	copied, err := d.bucket.Stat(ctx, key)
	switch {
	case errs.KindOf(err) == errs.NotFound:
		return errs.New(errs.IO, "%s is missing, though the store confirmed its copy", d.bucket.Path(key))
	case err == nil && copied.Size != m.Size:
		return errs.New(errs.IO, "%s holds %d bytes, but %d were written", d.bucket.Path(key), copied.Size, m.Size)
	}
	return err
}

func (d *directory) Remove(ctx context.Context, names []string) error {
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = d.prefix + name
	}
	return d.bucket.Remove(ctx, keys...)
}

func (d *directory) Mark(ctx context.Context, whole bool) error {
	if !whole {
		return d.bucket.Remove(ctx, d.prefix+storage.SuccessName)
	}
	// The marker must be the last write, and whoever waits for it must find no staged file.
	d.clearStage(ctx)
	d.journal.stopBeating(ctx)
	_, err := d.bucket.Put(ctx, d.prefix+storage.SuccessName, nil, Always)
	return err
}

// stage is the prefix below which a job's files wait.
type stage struct {
	bucket *Bucket
	prefix string
}

func (s stage) Create(ctx context.Context) (string, storage.Sink, error) {
	name := storage.NewStagedName()
	return name, s.bucket.Create(ctx, s.prefix+name, Always), nil
}

func (s stage) Open(ctx context.Context, name string) (storage.File, error) {
	return s.bucket.openFile(ctx, s.prefix+name)
}

func (s stage) Scratch() (localfs.FS, string) { return storage.TempScratch() }

package s3

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// abandonedAfter is the age at which a hidden copy of a single file counts as a dead job's.
// No lock says so sooner, and another export to the same key may be running.
const abandonedAfter = 7 * 24 * time.Hour

// singleFile is the destination of one file. It needs no lock: the store completes an upload in one step,
// and can refuse it if the key is taken.
type singleFile struct {
	bucket    *Bucket
	key       string
	dest      string
	overwrite bool
}

// PublishFile implements storage.Store.
func (s Store) PublishFile(ctx context.Context, dest string, file storage.NewFile) (err error) {
	f := singleFile{bucket: s.bucket, key: keyOf(dest), dest: dest, overwrite: file.Overwrite}
	if err := f.checkDestination(ctx); err != nil {
		return err
	}
	if file.Check == nil {
		err = f.upload(ctx, file.Fill)
	} else {
		err = f.uploadChecked(ctx, file)
	}
	if err == nil {
		f.clearAbandoned(ctx)
	}
	return err
}

func (f singleFile) checkDestination(ctx context.Context) error {
	if f.key == "" {
		return storage.IsDirectoryError(f.dest)
	}
	if err := checkKey(f.key, f.dest); err != nil {
		return err
	}
	isDir, err := f.bucket.hasPrefix(ctx, f.key+"/")
	if isDir {
		return storage.IsDirectoryError(f.dest)
	}
	if err != nil && errs.KindOf(err) != errs.Denied { // a writer need not be allowed to list
		return err
	}
	return f.checkVacant(ctx)
}

// checkVacant backs up the condition on the last request, which some stores ignore.
func (f singleFile) checkVacant(ctx context.Context) error {
	if f.overwrite {
		return nil
	}
	_, err := f.bucket.Stat(ctx, f.key)
	if err == nil {
		return storage.TakenError(f.dest)
	}
	return ignoreUnseen(err)
}

// ignoreUnseen returns err, unless it says that an object is missing, or that we may not look at it.
func ignoreUnseen(err error) error {
	if errs.KindOf(err) == errs.Denied {
		return nil
	}
	return ignoreMissing(err)
}

func (f singleFile) condition() string {
	if f.overwrite {
		return Always
	}
	return IfAbsent
}

// outcome turns the error of the request that publishes into the export's.
func (f singleFile) outcome(err error) error {
	switch {
	case errors.Is(err, ErrUncertain):
		return storage.UncertainError(f.dest, err)
	case errs.KindOf(err) == errs.Conflict && !f.overwrite:
		return storage.TakenError(f.dest)
	}
	return err
}

func (f singleFile) upload(ctx context.Context, fill func(io.Writer) error) error {
	upload := f.bucket.Create(ctx, f.key, f.condition())
	defer upload.Abort()
	if err := fill(upload); err != nil {
		return err
	}
	if err := f.checkVacant(ctx); err != nil {
		return err
	}
	return f.outcome(upload.Close())
}

// uploadChecked goes by way of a hidden key, because an upload cannot be read before it is complete.
func (f singleFile) uploadChecked(ctx context.Context, file storage.NewFile) error {
	hidden := f.hiddenPrefix() + storage.NewStagedName()
	defer func() {
		ctx, cancel := storage.Cleanup(ctx)
		defer cancel()
		_ = f.bucket.Remove(ctx, hidden)
	}()
	upload := f.bucket.Create(ctx, hidden, Always)
	defer upload.Abort()
	if err := file.Fill(upload); err != nil {
		return err
	}
	if err := upload.Close(); err != nil {
		return err
	}
	stored, err := f.bucket.Open(ctx, hidden)
	if err != nil {
		return err
	}
	if err := file.Check(stored); err != nil {
		return err
	}
	if err := cmp.Or(f.checkVacant(ctx), ctx.Err()); err != nil {
		return err
	}
	return f.outcome(f.bucket.Copy(ctx, hidden, f.key, stored.Size(), f.condition()))
}

func (f singleFile) hiddenPrefix() string {
	dir, name := path.Split(f.key)
	return dir + storage.SiblingName(name, ".")
}

// clearAbandoned deletes the hidden copies that dead jobs left. They are invisible, so a failure fails nothing.
// Unfinished uploads to the key itself stay: nothing tells a dead job's from those of a running program.
func (f singleFile) clearAbandoned(ctx context.Context) {
	prefix := f.hiddenPrefix()
	oldestLive := storage.IDPrefix(time.Now().Add(-abandonedAfter))
	_ = clearPrefix(ctx, f.bucket, prefix, func(key string) bool {
		name := key[len(prefix):]
		return storage.IsStagedName(name) && name < oldestLive
	})
}

// checkKey refuses what a server that stores keys as paths would take for another key.
func checkKey(key, dest string) error {
	if key != "" && (!fs.ValidPath(key) || key == "." || strings.ContainsRune(key, 0)) {
		return errs.New(errs.Invalid, "%s: a key cannot have an empty part, . or ..", dest)
	}
	return nil
}

// clearPrefix deletes the matching objects and unfinished uploads.
func clearPrefix(ctx context.Context, bucket *Bucket, prefix string, match func(key string) bool) error {
	_ = bucket.AbortUploads(ctx, prefix, match) // listing uploads takes a permission of its own
	var keys []string
	err := bucket.Walk(ctx, prefix, func(object Object) bool {
		if match(object.Key) {
			keys = append(keys, object.Key)
		}
		return true
	})
	if err != nil {
		return err
	}
	return bucket.Remove(ctx, keys...)
}

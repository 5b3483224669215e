package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3"
)

// abandonedAfter is the age at which a hidden copy of a single file counts as a dead job's.
// No lock says so sooner, and another export to the same key may be running.
const abandonedAfter = 7 * 24 * time.Hour

// object is a single file's destination on S3. It needs no lock: the store completes an upload in one step,
// and can refuse it if the key is taken.
type object struct {
	bucket    *s3.Bucket
	key       string
	dest      string
	overwrite bool
}

func s3File(
	ctx context.Context, access storage.Access, dest string, overwrite bool,
	fill func(io.Writer) error, check func(storage.File) error,
) error {
	bucket, key, err := access.Bucket(dest)
	if err != nil {
		return err
	}
	o := object{bucket: bucket, key: key, dest: dest, overwrite: overwrite}
	if err := o.checkDestination(ctx); err != nil {
		return err
	}
	if check == nil {
		err = o.upload(ctx, fill)
	} else {
		err = o.uploadChecked(ctx, fill, check)
	}
	if err == nil {
		o.clearAbandoned(ctx)
	}
	return err
}

func (o object) checkDestination(ctx context.Context) error {
	if o.key == "" {
		return isDirectory(o.dest)
	}
	if err := checkKey(o.key, o.dest); err != nil {
		return err
	}
	isDir, err := o.bucket.HasPrefix(ctx, o.key+"/")
	if isDir {
		return isDirectory(o.dest)
	}
	if err != nil && errs.KindOf(err) != errs.Denied { // a writer need not be allowed to list
		return err
	}
	return o.checkVacant(ctx)
}

// checkVacant backs up the condition on the last request, which some stores ignore.
func (o object) checkVacant(ctx context.Context) error {
	if o.overwrite {
		return nil
	}
	_, err := o.bucket.Stat(ctx, o.key)
	if err == nil {
		return taken(o.dest)
	}
	return ignoreUnseen(err)
}

// ignoreUnseen returns err, unless it says that an object is missing, or that we may not look at it.
func ignoreUnseen(err error) error {
	if errs.KindOf(err) == errs.Denied {
		return nil
	}
	return storage.IgnoreMissing(err)
}

func (o object) condition() string {
	if o.overwrite {
		return s3.Always
	}
	return s3.IfAbsent
}

// outcome turns the error of the request that publishes into the export's.
func (o object) outcome(err error) error {
	switch {
	case errors.Is(err, s3.ErrUncertain):
		return uncertain(o.dest, err)
	case errs.KindOf(err) == errs.Conflict && !o.overwrite:
		return taken(o.dest)
	}
	return err
}

func (o object) upload(ctx context.Context, fill func(io.Writer) error) error {
	upload := o.bucket.Create(ctx, o.key, o.condition())
	defer upload.Abort()
	if err := fill(upload); err != nil {
		return err
	}
	if err := o.checkVacant(ctx); err != nil {
		return err
	}
	return o.outcome(upload.Close())
}

// uploadChecked goes by way of a hidden key, because an upload cannot be read before it is complete.
func (o object) uploadChecked(ctx context.Context, fill func(io.Writer) error, check func(storage.File) error) error {
	hidden := o.hiddenPrefix() + newID() + storage.TempSuffix
	defer func() {
		ctx, cancel := storage.Cleanup(ctx)
		defer cancel()
		_ = o.bucket.Remove(ctx, hidden)
	}()
	upload := o.bucket.Create(ctx, hidden, s3.Always)
	defer upload.Abort()
	if err := fill(upload); err != nil {
		return err
	}
	if err := upload.Close(); err != nil {
		return err
	}
	stored, err := o.bucket.Open(ctx, hidden)
	if err != nil {
		return err
	}
	if err := check(stored); err != nil {
		return err
	}
	if err := cmp.Or(o.checkVacant(ctx), ctx.Err()); err != nil {
		return err
	}
	return o.outcome(o.bucket.Copy(ctx, hidden, o.key, stored.Size(), o.condition()))
}

func (o object) hiddenPrefix() string {
	dir, name := path.Split(o.key)
	return dir + sibling(name, ".")
}

// clearAbandoned deletes the hidden copies that dead jobs left. They are invisible, so a failure fails nothing.
// Unfinished uploads to the key itself stay: nothing tells a dead job's from those of a running program.
func (o object) clearAbandoned(ctx context.Context) {
	prefix := o.hiddenPrefix()
	oldestLive := fmt.Sprintf("%014x", time.Now().Add(-abandonedAfter).UnixMicro()) // as newID starts
	_ = clearPrefix(ctx, o.bucket, prefix, func(key string) bool {
		name := key[len(prefix):]
		return stagedName.MatchString(name) && name < oldestLive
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
func clearPrefix(ctx context.Context, bucket *s3.Bucket, prefix string, match func(key string) bool) error {
	_ = bucket.AbortUploads(ctx, prefix, match) // listing uploads takes a permission of its own
	var keys []string
	err := bucket.Walk(ctx, prefix, func(object s3.Object) bool {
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

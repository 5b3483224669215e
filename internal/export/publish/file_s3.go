package publish

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// s3File needs no lock: the server completes an upload in one step, and can refuse it if the key is taken.
func s3File(ctx context.Context, access storage.Access, dest string, overwrite bool, fill func(io.Writer) error, check func(storage.File) error) error {
	bucket, key, err := access.Bucket(dest)
	if err != nil {
		return err
	}
	if key == "" {
		return isDirectory(dest)
	}
	if err := checkKey(key, dest); err != nil {
		return err
	}
	isDir := false
	err = bucket.Walk(ctx, key+"/", func(string, storage.Entry) bool { isDir = true; return false })
	if isDir {
		return isDirectory(dest)
	} else if err != nil && errs.KindOf(err) != errs.Denied { // a writer need not be allowed to list
		return err
	}
	vacant := func() error {
		if _, err := bucket.Stat(ctx, key); err == nil && !overwrite {
			return taken(dest)
		}
		return nil
	}
	if err := vacant(); err != nil {
		return err
	}
	condition := storage.IfAbsent
	if overwrite {
		condition = storage.Always
	}
	// An upload cannot be read before it is complete, so one that is to be checked goes by way of a hidden key.
	dir, name := path.Split(key)
	hidden, target := dir+sibling(name, "."), key
	if check != nil {
		target = hidden + newID() + storage.TempSuffix
		defer func() {
			ctx, cancel := storage.Cleanup(ctx)
			defer cancel()
			_ = bucket.Remove(ctx, target)
		}()
	}
	upload := bucket.Create(ctx, target, condition)
	defer upload.Abort()
	if err := fill(upload); err != nil {
		return err
	}
	if err = cmp.Or(vacant(), ctx.Err()); err == nil { // some servers ignore the condition
		err = upload.Close()
	}
	if err == nil && check != nil {
		err = checked(func(f storage.File) error {
			if err := cmp.Or(check(f), vacant(), ctx.Err()); err != nil {
				return err
			}
			return bucket.Copy(ctx, target, key, f.Size(), condition)
		})(bucket.Open(ctx, target))
	}
	if errs.KindOf(err) == errs.Conflict && !overwrite {
		return taken(dest)
	} else if err != nil {
		return err
	}
	// What dead jobs left is invisible, so failing to clear it fails nothing.
	_ = bucket.AbortUploads(ctx, key, func(k string) bool { return k == key })
	_ = clearPrefix(ctx, bucket, hidden, func(k string) bool { return stagedName.MatchString(k[len(hidden):]) })
	return nil
}

// checkKey refuses what a server that stores keys as paths would take for another key.
func checkKey(key, dest string) error {
	if key != "" && (!fs.ValidPath(key) || key == "." || strings.ContainsRune(key, 0)) {
		return errs.New(errs.Invalid, "%s: a key cannot have an empty part, . or ..", dest)
	}
	return nil
}

// clearPrefix deletes the matching objects and unfinished uploads.
func clearPrefix(ctx context.Context, bucket *storage.Bucket, prefix string, match func(key string) bool) error {
	_ = bucket.AbortUploads(ctx, prefix, match) // listing uploads takes a permission of its own
	var keys []string
	if err := bucket.Walk(ctx, prefix, func(key string, _ storage.Entry) bool {
		if match(key) {
			keys = append(keys, key)
		}
		return true
	}); err != nil {
		return err
	}
	return bucket.Remove(ctx, keys...)
}

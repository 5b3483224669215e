// Package publish makes a file or a dataset appear whole or not at all, on disk or S3.
// It moves bytes, and knows nothing of what is in them.
package publish

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// ErrPublished marks a failure that came too late to undo: the destination holds the new data.
var ErrPublished = errors.New("the new data is published")

func published(problem string, err error) error {
	if err == nil {
		return nil
	}
	return errs.New(errs.IO, "%w, but %s: %w", ErrPublished, problem, err)
}

func taken(dest string) error {
	return errs.New(errs.Exists, "%s already exists; to replace it, ask for overwriting (--overwrite, OVERWRITE)", dest)
}

func busy(dest string) error {
	return errs.New(errs.Conflict, "another export is writing to %s", dest)
}

// newID returns 24 hex digits that are never used twice and sort by time.
func newID() string {
	var random [5]byte
	rand.Read(random[:])
	return fmt.Sprintf("%014x%x", time.Now().UnixMicro(), random)
}

// sibling names a hidden working file that belongs to the destination called name.
func sibling(name, suffix string) string {
	if len(name) > 200 { // the result must still be a legal name
		name = fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	}
	return "." + name + ".ursus" + suffix
}

func beside(dest, suffix string) string {
	return filepath.Join(filepath.Dir(dest), sibling(filepath.Base(dest), suffix))
}

// lockBeside locks a destination, which need not exist, by a file in the same directory.
func lockBeside(fsys storage.FS, dest string) (io.Closer, error) {
	permissions, err := fsys.Permissions(dest)
	if storage.IgnoreMissing(err) != nil {
		return nil, err
	}
	return fsys.Like(permissions).Lock(beside(dest, ".lock"))
}

func fileSystem(access storage.Access) storage.FS {
	if access.FS == nil {
		return storage.OS
	}
	return access.FS
}

// resolve finds a local destination. It refuses the files of a database directory, whose data looks like a dataset.
func resolve(access storage.Access, dest string) (string, error) {
	real, err := access.Resolve(dest)
	if err != nil {
		return "", err
	}
	for _, own := range []string{real, filepath.Dir(real)} {
		if slices.Contains([]string{"data", "manifest.json"}, filepath.Base(own)) && isDatabase(filepath.Dir(own)) {
			return "", errs.New(errs.Exists, "%s belongs to a database directory: export to another place", dest)
		}
	}
	return real, nil
}

func isDatabase(dir string) bool {
	name := filepath.Join(dir, "manifest.json")
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(name)
	if err != nil {
		return false
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 64))
	return strings.Contains(string(head), `"format":"ursusbridge"`)
}

// File publishes what fill writes at dest. If check is not nil, it sees the stored bytes first, and may refuse them.
func File(ctx context.Context, access storage.Access, dest string, overwrite bool, fill func(io.Writer) error, check func(storage.File) error) error {
	if err := access.CheckOutsideTables(ctx, dest); err != nil {
		return err
	}
	if storage.IsS3(dest) {
		return s3File(ctx, access, dest, overwrite, fill, check)
	}
	fsys := fileSystem(access)
	real, err := resolve(access, dest)
	if err != nil {
		return err
	}
	// Looking before locking leaves no trace beside a destination that is refused.
	if _, err := replaced(fsys, real, dest, overwrite); err != nil {
		return err
	}
	lock, err := lockBeside(fsys, real)
	switch {
	case errors.Is(err, storage.ErrLocked):
		return busy(dest)
	case errors.Is(err, fs.ErrNotExist):
		return errs.New(errs.NotFound, "cannot write %s: the directory %s does not exist", dest, filepath.Dir(real))
	case err != nil:
		return err
	}
	defer lock.Close()
	old, err := replaced(fsys, real, dest, overwrite)
	if err != nil {
		return err
	}
	permissions, err := fsys.Permissions(real)
	if storage.IgnoreMissing(err) != nil {
		return err
	}
	temp := beside(real, storage.TempSuffix)
	if err := storage.RemoveAll(fsys, temp); err != nil { // a dead job's
		return err
	}
	defer func() { _ = fsys.Remove(temp) }()
	err = storage.WriteFile(fsys.Like(permissions), temp, fill)
	if err == nil && check != nil {
		err = checked(check)(fsys.Open(temp))
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	rename := fsys.RenameNew
	if overwrite {
		rename = fsys.Rename
	}
	if err := rename(temp, real); errors.Is(err, fs.ErrExist) {
		return taken(dest)
	} else if err != nil {
		return err
	}
	err = fsys.SyncDir(filepath.Dir(real))
	if err != nil && old == nil && fsys.Remove(real) == nil {
		return err
	}
	return published("a power cut may undo that", err)
}

// replaced describes the file that publishing would replace, if there is one and it may be.
func replaced(fsys storage.FS, real, dest string, overwrite bool) (fs.FileInfo, error) {
	info, err := fsys.Lstat(real)
	switch {
	case err != nil:
		return nil, storage.IgnoreMissing(err)
	case info.IsDir():
		return nil, isDirectory(dest)
	case !info.Mode().IsRegular():
		return nil, errs.New(errs.Invalid, "%s is not a regular file", dest)
	case !overwrite:
		return nil, taken(dest)
	}
	return info, nil
}

func isDirectory(dest string) error {
	return errs.New(errs.Exists, "%s already exists and is a directory; to write a dataset there, end its name with /", dest)
}

func checked(check func(storage.File) error) func(storage.File, error) error {
	return func(f storage.File, err error) error {
		if err != nil {
			return err
		}
		defer f.Close()
		return check(f)
	}
}

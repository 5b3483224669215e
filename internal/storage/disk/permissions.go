package disk

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"path/filepath"

	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// survey holds the permissions that a job found in each directory of a dataset, with "." for the top.
// It is empty for a new dataset, whose files get the system's default.
type survey map[string]surveyed

// surveyed is one directory. Where several files or directories count, it holds the intersection of theirs.
type surveyed struct {
	own        *localfs.Permissions
	files      *localfs.Permissions // directly inside
	filesBelow *localfs.Permissions // at any depth
	dirsBelow  *localfs.Permissions
}

func (d *directory) surveyPermissions(ctx context.Context) error {
	d.permissions = survey{}
	d.entries = map[string][]fs.DirEntry{}
	return d.permissions.add(ctx, d, ".")
}

// add surveys dir, which lies in a dataset, and what readers see inside it.
func (s survey) add(ctx context.Context, dataset *directory, dir string) error {
	fsys := dataset.fs
	here := dataset.path(dir)
	own, err := fsys.Permissions(here)
	if err != nil {
		return localfs.IgnoreMissing(err)
	}
	entries, err := fsys.ReadDir(here)
	if err := cmp.Or(localfs.IgnoreMissing(err), ctx.Err()); err != nil {
		return err
	}
	if dir != "." { // The job is about to clear the top of what a dead one left.
		dataset.entries[dir] = entries
	}
	found := surveyed{own: own}
	for _, entry := range entries {
		switch {
		case storage.Hidden(entry.Name(), entry.IsDir()):
		case entry.IsDir():
			child := path.Join(dir, entry.Name())
			if err := s.add(ctx, dataset, child); err != nil {
				return err
			}
			found.dirsBelow = found.dirsBelow.Intersect(s[child].own).Intersect(s[child].dirsBelow)
			found.filesBelow = found.filesBelow.Intersect(s[child].filesBelow)
		default:
			file, err := fsys.Permissions(filepath.Join(here, entry.Name()))
			if localfs.IgnoreMissing(err) != nil {
				return err
			}
			found.files = found.files.Intersect(file)
		}
	}
	found.filesBelow = found.filesBelow.Intersect(found.files)
	s[dir] = found
	return nil
}

// nearest returns dir or the closest directory above it that holds any file, at any depth.
func (s survey) nearest(dir string) surveyed {
	for s[dir].filesBelow == nil && dir != "." {
		dir = path.Dir(dir)
	}
	return s[dir]
}

// forDir returns the permissions of a partition's directory: those that it had, or else those of its neighbours.
func (s survey) forDir(dir string) *localfs.Permissions {
	if own := s[dir].own; own != nil {
		return own
	}
	above := s.nearest(dir)
	if above.filesBelow == nil {
		return above.dirsBelow
	}
	return cmp.Or(above.dirsBelow, above.own)
}

// forFile returns the permissions of a new file in dir: those of the files there, or else those of its neighbours.
func (s survey) forFile(dir string) *localfs.Permissions {
	here := s[dir]
	switch {
	case here.files != nil:
		return here.files
	case here.filesBelow != nil: // the rows move up, out of directories that may have been all that guarded them
		return here.filesBelow.Intersect(here.dirsBelow)
	}
	return s.nearest(dir).filesBelow
}

// forStagedFile returns the permissions of a file that may hold the rows of any partition.
func (s survey) forStagedFile() *localfs.Permissions { return s["."].filesBelow }

// forWorkDir returns the permissions of a directory that holds staged files.
func (s survey) forWorkDir() *localfs.Permissions {
	top := s["."]
	return top.own.Intersect(top.dirsBelow).Ours()
}

//go:build !linux && !darwin

package localfs

import (
	"errors"
	"io/fs"
)

func renameNew(_, _ string) error { return errors.ErrUnsupported }
func exchange(_, _ string) error  { return errors.ErrUnsupported }

// Inode returns the number of a file within its file system, or 0 where there is none.
func Inode(fs.FileInfo) uint64 { return 0 }

//go:build !linux && !darwin

package storage

import (
	"errors"
	"io/fs"
)

func renameNew(_, _ string) error { return errors.ErrUnsupported }
func exchange(_, _ string) error  { return errors.ErrUnsupported }
func inode(fs.FileInfo) uint64    { return 0 }

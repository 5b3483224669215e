//go:build !linux && !darwin

package vfs

import (
	"errors"
	"io/fs"
	"os"
)

func renameNew(_, _ string) error           { return errors.ErrUnsupported }
func exchange(_, _ string) error            { return errors.ErrUnsupported }
func startWriteback(*os.File, int64, int64) {}
func inode(fs.FileInfo) uint64              { return 0 }

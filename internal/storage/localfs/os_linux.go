package localfs

import (
	"errors"
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

func renameNew(from, to string) error { return rename2(from, to, unix.RENAME_NOREPLACE) }
func exchange(a, b string) error      { return rename2(a, b, unix.RENAME_EXCHANGE) }

func rename2(from, to string, flags uint) error {
	err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, flags)
	if errors.Is(err, unix.EINVAL) { // how NFS and others refuse the flag
		return errors.ErrUnsupported
	}
	return err
}

// Inode returns the number of a file within its file system, or 0 where there is none.
func Inode(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

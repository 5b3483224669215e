package localfs

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

func renameNew(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }
func exchange(a, b string) error      { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }

// Inode returns the number of a file within its file system, or 0 where there is none.
func Inode(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

package storage

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

func renameNew(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }
func exchange(a, b string) error      { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }
func inode(info fs.FileInfo) uint64   { return info.Sys().(*syscall.Stat_t).Ino }

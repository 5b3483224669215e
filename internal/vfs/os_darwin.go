package vfs

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func renameNew(from, to string) error       { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }
func exchange(a, b string) error            { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }
func startWriteback(*os.File, int64, int64) {}
func inode(info fs.FileInfo) uint64         { return info.Sys().(*syscall.Stat_t).Ino }

package disk

import (
	"slices"

	"golang.org/x/sys/unix"
)

// stamper gives the stamps of what lies below one directory.
type stamper struct {
	fd  int // or noDescriptor
	top stamp
}

const (
	noDescriptor  = -1
	zfsSuperMagic = 0x2fc12fc1
)

// timedFileSystems are known to keep the time of every change. FAT does not, a network's client may answer from its
// cache, and a FUSE driver may make the times up.
var timedFileSystems = []uint32{
	unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, zfsSuperMagic,
	unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC,
}

// openStamper cannot fail: without stamps, everything is read, and that reports what is wrong.
func openStamper(dir string) stamper {
	fd, err := unix.Open(dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return stamper{fd: noDescriptor}
	}
	s := stamper{fd: fd}
	var system unix.Statfs_t
	if unix.Fstatfs(fd, &system) == nil && slices.Contains(timedFileSystems, uint32(system.Type)) {
		s.top = s.read(".")
	}
	return s
}

// works reports whether any stamp can be trusted here.
func (s stamper) works() bool { return s.top != stamp{} }

// of returns a stamp that can be trusted, or the zero value. The name lies below the directory.
func (s stamper) of(name string) stamp {
	if !s.works() {
		return stamp{}
	}
	return s.read(name).trustedUnder(s.top)
}

// read gives a link no stamp, since what it leads to changes without it.
func (s stamper) read(name string) stamp {
	var info unix.Stat_t
	if unix.Fstatat(s.fd, name, &info, unix.AT_SYMLINK_NOFOLLOW) != nil || info.Mode&unix.S_IFMT == unix.S_IFLNK {
		return stamp{}
	}
	//nolint:unconvert // Dev has 32 bits on MIPS.
	return stamp{device: uint64(info.Dev), inode: info.Ino, changed: info.Ctim.Nano()}
}

func (s stamper) close() {
	if s.fd != noDescriptor {
		_ = unix.Close(s.fd)
	}
}

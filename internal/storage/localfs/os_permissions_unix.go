//go:build unix

package localfs

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

func (osFS) Permissions(name string) (*Permissions, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	stat := info.Sys().(*syscall.Stat_t)
	p := &Permissions{mode: info.Mode() & keptBits, owner: int(stat.Uid), group: int(stat.Gid)}
	p.acl, err = readACL(name, accessACL)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		p.defaultACL, err = readACL(name, defaultACL)
	}
	return p, err
}

func (osFS) Permit(name string, p *Permissions) error {
	if p == nil {
		return nil
	}
	f, err := os.OpenFile(name, readFlags|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	return permit(f, p)
}

// permit sets the group before the bits that the group gets, and gives the file away last, after which it could
// not be changed. What the user or the file system cannot set leaves the file narrower, never wider.
func permit(f *os.File, p *Permissions) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if f.Chown(unassigned, p.group) != nil {
		p = p.withoutGroup()
	}
	mode := p.mode
	err = writeACL(f, accessACL, p.acl)
	if err == nil && info.IsDir() {
		err = writeACL(f, defaultACL, p.defaultACL)
	}
	if err != nil {
		mode &^= groupBits | otherBits
	}
	err = f.Chmod(mode)
	hasNoModes := errors.Is(err, errors.ErrUnsupported) || errors.Is(err, fs.ErrPermission) // as on FAT and SMB
	if err != nil && !hasNoModes {
		return err
	}
	_ = f.Chown(p.owner, unassigned) // only root may, and otherwise the file stays with the user who wrote it
	return nil
}

package localfs

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// The extended attributes in which Linux keeps POSIX ACLs. They are only copied, so no ACL library is needed.
const (
	accessACL  = "system.posix_acl_access"
	defaultACL = "system.posix_acl_default"
)

func hasNoACL(err error) bool {
	return errors.Is(err, unix.ENODATA) || errors.Is(err, errors.ErrUnsupported)
}

func readACL(name, attribute string) (string, error) {
	size, err := unix.Getxattr(name, attribute, nil)
	if err == nil {
		acl := make([]byte, size)
		size, err = unix.Getxattr(name, attribute, acl)
		if err == nil {
			return string(acl[:min(size, len(acl))]), nil
		}
	}
	if hasNoACL(err) {
		return "", nil
	}
	return "", &fs.PathError{Op: "read the ACL of", Path: name, Err: err}
}

// writeACL sets an ACL. An empty one removes what the file inherited from its directory.
func writeACL(f *os.File, attribute, acl string) error {
	if acl != "" {
		return unix.Fsetxattr(int(f.Fd()), attribute, []byte(acl), 0)
	}
	if err := unix.Fremovexattr(int(f.Fd()), attribute); !hasNoACL(err) {
		return err
	}
	return nil
}

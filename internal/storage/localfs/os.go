package localfs

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"syscall"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// OS is the real file system.
var OS FS = osFS{}

type osFS struct {
	like *Permissions // of what it creates
}

func (osFS) Like(p *Permissions) FS { return osFS{p} }

func (o osFS) Mkdir(name string) error {
	if o.like == nil {
		return os.Mkdir(name, fs.ModePerm)
	}
	if err := os.Mkdir(name, ownerBits); err != nil {
		return err
	}
	usable := *o.like
	usable.mode |= ownerBits
	err := o.Permit(name, &usable)
	if err != nil {
		_ = os.Remove(name)
	}
	return err
}

func (osFS) Remove(name string) error                   { return os.Remove(name) }
func (osFS) Lstat(name string) (fs.FileInfo, error)     { return os.Lstat(name) }
func (osFS) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(name) }

func (osFS) Rename(from, to string) error { return errs.Default(errs.IO, os.Rename(from, to)) }
func (osFS) Exchange(a, b string) error   { return renameError(a, b, exchange(a, b)) }

func (o osFS) RenameNew(from, to string) error {
	if err := renameNew(from, to); !errors.Is(err, errors.ErrUnsupported) {
		return renameError(from, to, err)
	}
	// A link also refuses a name that is taken. Without links, only a look beforehand is left.
	if os.Link(from, to) == nil {
		_ = os.Remove(from)
		return nil
	}
	if _, err := os.Lstat(to); err == nil {
		return renameError(from, to, fs.ErrExist)
	}
	return o.Rename(from, to)
}

func renameError(from, to string, err error) error {
	if err == nil {
		return nil
	}
	return errs.Default(errs.IO, &os.LinkError{Op: "rename", Old: from, New: to, Err: err})
}

// ScratchSuffix ends the name of a file that is private, and that need never reach the disk.
const ScratchSuffix = ".spill"

func (o osFS) Create(name string) (Writer, error) {
	if strings.HasSuffix(name, ScratchSuffix) {
		f, err := os.OpenFile(name, createFlags, privateMode)
		if err != nil {
			return nil, err
		}
		return f, nil
	}
	f, err := create(name, o.like)
	if err != nil {
		return nil, err
	}
	return &eagerWriter{Writer: f}, nil
}

const (
	createFlags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	defaultMode = 0o666
	privateMode = 0o600
)

// create starts a file as private, because whoever opens it while it is wider can go on reading after a chmod.
func create(name string, p *Permissions) (*os.File, error) {
	if p == nil {
		return os.OpenFile(name, createFlags, defaultMode)
	}
	f, err := os.OpenFile(name, createFlags, privateMode)
	if err != nil {
		return nil, err
	}
	if err := permit(f, p); err != nil {
		f.Close()
		_ = os.Remove(name)
		return nil, err
	}
	return f, nil
}

func (osFS) Open(name string) (File, error) { return sized(os.OpenFile(name, readFlags, 0)) }

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
const readFlags = os.O_RDONLY | syscall.O_NONBLOCK

type osFile struct {
	*os.File
	size int64
}

func (f osFile) Size() int64 { return f.size }

func sized(f *os.File, err error) (File, error) {
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errs.New(errs.Invalid, "%s is not a regular file", f.Name())
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return osFile{f, info.Size()}, nil
}

func (osFS) SyncDir(name string) error {
	if runtime.GOOS == "windows" { // it has no such call
		return nil
	}
	dir, err := os.Open(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil // some network and FUSE file systems have none either
}

// OpenBelow opens a file by its path below root. It cannot leave root, even if a link appears on the way meanwhile.
func OpenBelow(root, name string) (File, error) {
	dir, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return sized(dir.OpenFile(name, readFlags, 0))
}

// Package faultfs is a file system for tests. It works on a real directory, fails the calls that it is told to,
// and remembers what was synced, so that it can show what a power cut would leave.
package faultfs

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// Fault is what happens at the chosen call.
type Fault int

// The faults.
const (
	Error      Fault = iota // the call fails and has no effect
	ShortWrite              // as Error, but a write stores half of its bytes: a full disk
	Crash                   // as ShortWrite, and every later call fails too: the process is dead
)

// Faults lists every Fault.
var Faults = []Fault{Error, ShortWrite, Crash}

func (f Fault) String() string { return [...]string{"error", "short write", "crash"}[f] }

// FS is a localfs.FS that is safe for concurrent use.
type FS struct {
	// NoExchange makes it a file system that cannot swap two names, as NFS is.
	NoExchange bool

	mu    sync.Mutex
	dir   string
	root  *node
	calls int // so far
	at    int // the call that fails, or -1
	fault Fault
	hit   string
}

// New returns a file system for paths below dir, whose present contents count as synced.
func New(dir string) *FS {
	dir, err := filepath.EvalSymlinks(dir)
	must(err)
	return &FS{dir: dir, root: load(dir), at: -1}
}

// FailAt arms a fault for the nth call from now, counting from 0.
func (f *FS) FailAt(n int, fault Fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.at = f.calls + n
	f.fault = fault
	f.hit = ""
}

// Hit describes the call that failed. It is empty until the fault is reached, which ends a loop over n.
func (f *FS) Hit() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.hit
}

// PowerCut rewrites the directory without the file contents that were not synced and, unless keepNames is set,
// without the changes to directories that were not. Every later call fails.
func (f *FS) PowerCut(keepNames bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.at = 0
	f.fault = Crash
	f.calls++
	must(os.RemoveAll(f.dir))
	f.root.store(f.dir, keepNames)
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// do runs one call, unless it is to fail.
func (f *FS) do(op, path string, call func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.inject(op, path); err != nil {
		return err
	}
	return call()
}

func (f *FS) inject(op, path string) error {
	n := f.calls
	f.calls++
	switch {
	case n == f.at:
		f.hit = op + " " + path
	case f.at < 0 || n < f.at || f.fault != Crash:
		return nil
	}
	if f.fault == ShortWrite {
		return &fs.PathError{Op: op, Path: path, Err: syscall.ENOSPC}
	}
	return &fs.PathError{Op: op, Path: path, Err: syscall.EIO}
}

// change runs a call and, if it succeeds, repeats it on the mirror.
func (f *FS) change(op, path string, call func() error, mirror func()) error {
	return f.do(op, path, func() error {
		err := call()
		if err == nil {
			mirror()
		}
		return err
	})
}

// creator is an FS that creates through real, which knows the permissions to give.
type creator struct {
	*FS
	real localfs.FS
}

func (f *FS) Like(p *localfs.Permissions) localfs.FS { return creator{f, localfs.OS.Like(p)} }

func (f *FS) Mkdir(name string) error                    { return f.Like(nil).Mkdir(name) }
func (f *FS) Create(name string) (localfs.Writer, error) { return f.Like(nil).Create(name) }
func (f *FS) Lock(name string) (io.Closer, error)        { return f.Like(nil).Lock(name) }

func (f creator) Mkdir(name string) error {
	return f.change("mkdir", name, func() error { return f.real.Mkdir(name) },
		func() { f.set(name, &node{names: map[string]*node{}}) })
}

func (f *FS) Rename(from, to string) error {
	return f.change("rename", to, func() error { return localfs.OS.Rename(from, to) },
		func() { f.set(to, f.set(from, nil)) })
}

func (f *FS) RenameNew(from, to string) error {
	return f.change("rename", to, func() error { return localfs.OS.RenameNew(from, to) },
		func() { f.set(to, f.set(from, nil)) })
}

func (f *FS) Exchange(a, b string) error {
	if f.NoExchange {
		return &os.LinkError{Op: "exchange", Old: a, New: b, Err: syscall.ENOSYS}
	}
	return f.change("exchange", b, func() error { return localfs.OS.Exchange(a, b) },
		func() { f.set(a, f.set(b, f.set(a, nil))) })
}

func (f *FS) Remove(name string) error {
	return f.change("remove", name, func() error { return localfs.OS.Remove(name) }, func() { f.set(name, nil) })
}

func (f *FS) SyncDir(name string) error {
	exists := func() error {
		_, err := os.Stat(name)
		return err
	}
	return f.change("sync", name, exists, func() {
		dir := f.find(name)
		dir.syncedNames = maps.Clone(dir.names)
	})
}

func (f *FS) Permissions(name string) (*localfs.Permissions, error) {
	return query(f, "stat", name, localfs.OS.Permissions)
}

func (f *FS) Permit(name string, p *localfs.Permissions) error {
	return f.do("chmod", name, func() error { return localfs.OS.Permit(name, p) })
}

func query[T any](f *FS, op, name string, call func(string) (T, error)) (result T, err error) {
	err = f.do(op, name, func() error {
		result, err = call(name)
		return err
	})
	return result, err
}

func (f *FS) Lstat(name string) (fs.FileInfo, error) {
	return query(f, "lstat", name, localfs.OS.Lstat)
}

func (f creator) Lock(name string) (io.Closer, error) { return query(f.FS, "lock", name, f.real.Lock) }

func (f *FS) ReadDir(name string) ([]fs.DirEntry, error) {
	return query(f, "readdir", name, localfs.OS.ReadDir)
}

func (f *FS) Open(name string) (localfs.File, error) {
	file, err := query(f, "open", name, localfs.OS.Open)
	if err != nil {
		return nil, err
	}
	return reader{file, f, name}, nil
}

type reader struct {
	localfs.File
	fs   *FS
	name string
}

func (r reader) ReadAt(p []byte, offset int64) (int, error) {
	return query(r.fs, "read", r.name, func(string) (int, error) { return r.File.ReadAt(p, offset) })
}

func (f creator) Create(name string) (localfs.Writer, error) {
	w := &writer{fs: f.FS, name: name, node: &node{}}
	create := func() (err error) {
		w.file, err = f.real.Create(name)
		return err
	}
	err := f.change("create", name, create, func() { f.set(name, w.node) })
	if err != nil {
		return nil, err
	}
	return w, nil
}

type writer struct {
	file localfs.Writer
	fs   *FS
	name string
	node *node
}

func (w *writer) Write(p []byte) (int, error) {
	f := w.fs
	f.mu.Lock()
	defer f.mu.Unlock()
	injected := f.inject("write", w.name)
	if injected != nil {
		isChosenCall := f.calls-1 == f.at // the calls after a crash store nothing
		if f.fault == Error || !isChosenCall {
			return 0, injected
		}
		p = p[:len(p)/2]
	}
	n, err := w.file.Write(p)
	w.node.data = append(w.node.data, p[:n]...)
	if injected != nil {
		return n, injected
	}
	return n, err
}

func (w *writer) Sync() error {
	return w.fs.do("sync", w.name, func() error {
		w.node.syncedData = w.node.data
		return nil
	})
}

func (w *writer) Close() error {
	err := w.file.Close()
	return w.fs.do("close", w.name, func() error { return err })
}

// Package storage reads and publishes files, wherever they are kept.
//
// [Store] is the one interface to a place that keeps files. Packages disk, s3 and web implement it, and package
// stores picks one by a path's scheme. An [Access] carries that choice to whoever reads or writes, and no caller asks
// which kind of store it has.
//
// The rest of this package is what holds on every store:
//
//   - list.go and glob.go find the files that a pattern names, as of one moment.
//   - members.go decides which files of a directory make up its dataset, and contents.go applies that to a locked one.
//   - table.go recognises lake tables, which must not be taken for plain directories.
//   - names.go, part_name.go and journal.go name and describe the files that an export writes.
//   - memory.go charges a file that is read whole to the memory limit.
//   - errors.go has the failures that every store reports in the same words.
package storage

import (
	"context"
	"io"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// Store is a place that keeps files. Its methods take whole paths, as the user wrote them.
type Store interface {
	// Canonical returns the spelling of a path that means the same in any process. The file need not exist.
	// It refuses a path that the store may not reach, and sends no request.
	Canonical(path string) (string, error)

	// Open opens a file. Reads that go over a network end with ctx.
	Open(ctx context.Context, path string) (File, error)
	// ReadFile returns one version of a small file, even if the file is being replaced. It refuses one that does not
	// fit in the memory limit.
	ReadFile(ctx context.Context, path string) ([]byte, error)
	// Stat describes a file, or reports a directory. If there is neither, its error matches fs.ErrNotExist.
	Stat(ctx context.Context, path string) (entry Entry, isDir bool, err error)
	// Walk makes one pass over the files that a glob can match.
	Walk(ctx context.Context, g Glob) (Listing, error)
	// EnclosingTable returns the lake table whose root is dir or lies above it, or nil.
	EnclosingTable(ctx context.Context, dir string) (*Table, error)

	// PublishFile makes one file appear at dest, whole or not at all.
	PublishFile(ctx context.Context, dest string, file NewFile) error
	// LockDirectory gives a job the directory of a dataset, which need not exist, and clears a dead job's stage.
	// It also returns the files that a dead job's journal hides.
	LockDirectory(ctx context.Context, dest, job string) (dir Directory, hidden []string, err error)
	// AttachStage returns the stage of a job that holds dest, which another process may have begun.
	AttachStage(ctx context.Context, dest, job string) (Stage, error)

	InPlace
}

// InPlace is the part of a Store that lake tables need. Their files are written where they stay, and count only once
// a commit names them. Missing directories are created, and a write that succeeds survives a power cut.
type InPlace interface {
	// CreateFile starts a file under a name that is never used twice. Readers may see it before it is whole.
	CreateFile(ctx context.Context, path string) (Sink, error)
	// PutIfAbsent makes a small file appear whole, unless the name is taken, which is an error that matches [ErrTaken].
	// A lost reply is settled by looking. After [ErrUncertain] the file may be there, and after [ErrPublished] it is.
	// After any other error it is not.
	PutIfAbsent(ctx context.Context, path string, data []byte) error
	// Put is PutIfAbsent for a file that may be replaced. Of several writers, the last one wins.
	Put(ctx context.Context, path string, data []byte) error
	// Remove deletes files. Those that are missing are no error.
	// A path that ends in a slash is a directory, which goes only if it is empty.
	Remove(ctx context.Context, paths []string) error
	// ListFiles returns the files at any depth below dir, hidden ones too, whose names below it sort later than after.
	// They are sorted by path. It follows no link to a directory, and a missing directory has no files.
	ListFiles(ctx context.Context, dir, after string) ([]Entry, error)
	// ListStarting is ListFiles for the files directly in dir whose names start with any prefix, in any order.
	ListStarting(ctx context.Context, dir string, prefixes ...string) ([]Entry, error)
	// Scratch names a local file for a job that writes to dir, which the caller creates and removes.
	Scratch(dir string) (localfs.FS, string)
}

// File is an open file of any store. ReadAt is safe for concurrent use.
type File = localfs.File

// Entry is a file that a listing found.
type Entry struct {
	Path    string // starts as the pattern did, with forward slashes; Open takes it
	Size    int64
	Version string // changes when the file does
	// Modified is when the file was last written. ListFiles and ListStarting set it, and a disk always does.
	Modified time.Time
	// Pinned is set if Path is not enough to open the file, as for a URL, whose query it leaves out.
	Pinned Pinned
}

// Pinned opens the very version of a file that was listed.
type Pinned interface {
	Open(ctx context.Context) File
}

// NewFile is a single file that is to be published.
type NewFile struct {
	// Overwrite allows replacing a file that is there.
	Overwrite bool
	// Fill writes the content. It is called only once the destination is known to be free.
	Fill func(io.Writer) error
	// Check, if it is set, sees the stored bytes before they are published, and may refuse them.
	Check func(File) error
}

// Directory is a dataset's directory, which one job has locked. Package publish calls these steps in the order that
// makes a commit atomic. Names are slash-separated, below the directory.
type Directory interface {
	// Stage returns the place where the job's files wait.
	Stage() Stage
	// List returns what the directory holds now, in any order. For a directory outside the scope, and all that lies
	// below it, it may repeat its last answer.
	List(ctx context.Context, scope Scope) (Contents, error)
	// Lacks reports whether none of these names exists. It may say false if it would rather be asked for a listing.
	Lacks(ctx context.Context, names []string) bool
	// Seal returns the seal that List will give a staged file once it is moved in. See [Seal].
	Seal(part Part) uint64
	// Open opens a regular file that List gave.
	Open(ctx context.Context, name string) (File, error)
	// Swap replaces the whole directory in one step, or returns false if it cannot try.
	Swap(ctx context.Context, moves []Move) (bool, error)
	// Hide durably replaces the journal's list of files that readers pass over.
	// After a failure the journal may be the old one or the new, unless the error is a [JournalUnchanged].
	Hide(ctx context.Context, names []string) error
	// Move durably puts staged files in their places.
	Move(ctx context.Context, moves []Move) error
	// Remove durably deletes files. Those that are missing are no error.
	Remove(ctx context.Context, names []string) error
	// Mark sets or clears the sign for other programs that the dataset is whole, on stores that have one.
	Mark(ctx context.Context, whole bool) error
	// Close drops the stage and unlocks.
	Close(ctx context.Context)
}

// Stage is where a job's files wait, out of readers' sight. It is safe for concurrent use.
type Stage interface {
	// Create starts a file under a name that is never used again.
	Create(ctx context.Context) (name string, sink Sink, err error)
	Open(ctx context.Context, name string) (File, error)
	// Scratch names a local file for the caller to create and remove.
	Scratch() (localfs.FS, string)
}

// Sink is a file being staged. Close makes it durable; Abort, which may follow Close, lets go of it.
type Sink interface {
	io.WriteCloser
	Abort()
}

// Part is a staged file, and the partition directory that it is bound for.
type Part struct {
	Name string `json:"name"`
	Dir  string `json:"dir"` // slash-separated; empty for the top
	Size int64  `json:"size"`
}

// Move is a staged file, and the name that it gets in the dataset.
type Move struct {
	Part
	To string
}

// Targets returns the names that moves give.
func Targets(moves []Move) []string {
	names := make([]string, len(moves))
	for i, m := range moves {
		names[i] = m.To
	}
	return names
}

// Parents returns the top, as "", and every directory above these files, each before its children.
func Parents(files []string) []string {
	dirs := map[string]bool{"": true}
	for _, file := range files {
		for dir := path.Dir(file); dir != "." && !dirs[dir]; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	return slices.Sorted(maps.Keys(dirs))
}

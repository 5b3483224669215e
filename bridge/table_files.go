package bridge

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// tableFileBytes is where a table's files are cut by default, so that an upsert need not rewrite a huge one.
const tableFileBytes = 256 << 20

// placedFiles are the data files of one job, which are written where they stay in a table.
type placedFiles struct {
	store   storage.Store
	dir     string
	job     string
	missing []string // dir and those above it that were not there, innermost first

	mu      sync.Mutex
	created []string        // names below dir
	kept    map[string]bool // by name
}

func newPlacedFiles(ctx context.Context, access storage.Access, dir, job string) (*placedFiles, error) {
	store, err := access.StoreOf(dir)
	if err != nil {
		return nil, err
	}
	f := &placedFiles{store: store, dir: dir, job: job, kept: map[string]bool{}}
	if storage.Scheme(dir) != "" { // only a disk has empty directories
		return f, nil
	}
	for above := path.Clean(storage.Join(dir, "")); above != path.Dir(above); above = path.Dir(above) {
		if _, _, err := store.Stat(ctx, above); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		f.missing = append(f.missing, above+"/")
	}
	return f, nil
}

func (f *placedFiles) create(ctx context.Context, dir string) (string, storage.Sink, error) {
	p := storage.Part{Name: storage.NewTableFileName(f.job), Dir: dir}
	f.mu.Lock()
	f.created = append(f.created, nameOf(p))
	f.mu.Unlock()
	sink, err := f.store.CreateFile(ctx, storage.Join(f.dir, nameOf(p)))
	return p.Name, sink, err
}

// nameOf returns a part's name below the table's data directory.
func nameOf(p storage.Part) string { return path.Join(p.Dir, p.Name) }

// check refuses a part that this job cannot have written, since parts may come from other processes.
func (f *placedFiles) check(p storage.Part) error {
	if !f.isOurs(p.Name) || strings.Contains(p.Name, "/") || !fs.ValidPath(cmp.Or(p.Dir, ".")) {
		return publish.InvalidPartError(p)
	}
	return nil
}

// checkPresent refuses parts of which one is gone. A commit that named it would leave the table unreadable.
func (f *placedFiles) checkPresent(ctx context.Context, parts []part) error {
	// Looking changes nothing, so it may stop as soon as ctx ends.
	return storage.Each(ctx, storage.CallsAtOnce, parts, func(_ context.Context, p part) error {
		file := storage.Join(f.dir, nameOf(p.Part))
		_, _, err := f.store.Stat(ctx, file)
		if errors.Is(err, fs.ErrNotExist) {
			return errs.New(errs.Conflict,
				"%s was removed before its commit, as by a vacuum with too short a period; nothing was published", file)
		}
		return err
	})
}

func (f *placedFiles) isOurs(name string) bool {
	return storage.IsTableFileName(name) && strings.HasPrefix(path.Base(name), storage.TableFilePrefix(f.job))
}

func (f *placedFiles) open(ctx context.Context, p storage.Part) (storage.File, error) {
	return f.store.Open(ctx, storage.Join(f.dir, nameOf(p)))
}

func (f *placedFiles) scratch() (localfs.FS, string) { return f.store.Scratch(f.dir) }
func (f *placedFiles) needsFooters() bool            { return true }
func (f *placedFiles) fileBytes(option int64) int64  { return cmp.Or(option, tableFileBytes) }

// keep spares parts from removeUnkept.
func (f *placedFiles) keep(parts []part) {
	for _, p := range parts {
		f.kept[nameOf(p.Part)] = true
	}
}

func (f *placedFiles) keepAll() {
	for _, name := range f.created {
		f.kept[name] = true
	}
}

// removeUnkept deletes the job's files that no commit names, and the directories that this empties. With others, it
// also looks for those that other processes wrote. It may fail: readers do not see such files, and a vacuum takes them.
func (f *placedFiles) removeUnkept(ctx context.Context, others bool) {
	names := f.created
	if others {
		listed, _ := f.store.ListFiles(ctx, f.dir, "")
		for _, file := range listed {
			if name := strings.TrimPrefix(file.Path, storage.Join(f.dir, "")); f.isOurs(name) {
				names = append(names, name)
			}
		}
	}
	var paths []string
	for _, name := range names {
		if f.kept[name] {
			continue
		}
		paths = append(paths, storage.Join(f.dir, name))
		for dir := dirOf(name); dir != ""; dir = dirOf(dir) {
			paths = append(paths, storage.Join(f.dir, dir+"/"))
		}
	}
	// In reverse order, a directory follows all that it holds.
	slices.Sort(paths)
	slices.Reverse(paths)
	_ = f.store.Remove(ctx, append(slices.Compact(paths), f.missing...))
}

// describeFile reads the statistics of a part from its footer.
func describeFile(p part) (lake.DataFile, error) {
	file := lake.DataFile{Name: nameOf(p.Part), Size: p.Size, Rows: p.Rows}
	f, err := parquetio.Open(footerOnly{p}, p.Size, parquetio.OpenOptions{Name: file.Name})
	if err != nil {
		return file, err
	}
	var leaves []parquetprivate.Leaf
	leaves, file.RowGroupOffsets = parquetprivate.Leaves(f)
	for _, leaf := range leaves {
		stats := lake.LeafStats{
			Path:     leaf.Path,
			FieldID:  leaf.FieldID,
			Repeated: leaf.Repeated,
			Values:   leaf.Values,
			Nulls:    leaf.Nulls,
			NaNs:     leaf.NaNs,
			Bytes:    leaf.Bytes,
		}
		stats.Min, stats.Max, err = importBounds(leaf.Bounds)
		if err != nil {
			return file, err
		}
		file.Leaves = append(file.Leaves, stats)
	}
	return file, nil
}

func importBounds(bounds arrow.Array) (lower, upper *column.Vector, err error) {
	if bounds == nil {
		return nil, nil, nil
	}
	t, err := column.TypeFromArrow(arrow.Field{Type: bounds.DataType()})
	if err != nil {
		return nil, nil, err
	}
	both, err := new(column.Importer).Vector(bounds.Data(), t)
	if err != nil {
		return nil, nil, err
	}
	return both.Slice(0, 1), both.Slice(1, 2), nil
}

// footerOnly reads as a part's file would if all its bytes before the footer were zero.
type footerOnly struct{ part part }

func (f footerOnly) ReadAt(p []byte, offset int64) (int, error) {
	start := f.part.Size - int64(len(f.part.Footer))
	zeros := min(max(start-offset, 0), int64(len(p)))
	clear(p[:zeros])
	n, err := bytes.NewReader(f.part.Footer).ReadAt(p[zeros:], max(offset-start, 0))
	return int(zeros) + n, err
}

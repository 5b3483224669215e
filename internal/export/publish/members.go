package publish

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/export/hive"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// Existing returns the data files that the destination held at Begin, sorted.
func (d *Dataset) Existing() []string {
	var names []string
	for name := range d.files {
		if !isHidden(name) && dataName.MatchString(path.Base(name)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// isHidden reports whether readers pass over the file, or a directory above it.
func isHidden(name string) bool {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		if storage.Hidden(part, i < len(parts)-1) {
			return true
		}
	}
	return false
}

// OpenExisting opens one of the files that Existing named.
func (d *Dataset) OpenExisting(ctx context.Context, name string) (storage.File, error) {
	return d.place.open(ctx, name)
}

// fitsDataset reports whether a name is that of a data file or a marker, with only partition directories above it.
func fitsDataset(name string) bool {
	dir, base := path.Split(name)
	return (dataName.MatchString(base) || markerName.MatchString(base)) &&
		len(hive.Split(name)) == strings.Count(dir, "/") && !strings.ContainsAny(name, "\\\x00")
}

// partitionOf is the same for every spelling of a partition's directories.
func partitionOf(name string) string { return fmt.Sprintf("%#v", hive.Split(name)) }

// doomed lists the destination, and returns the files that publishing moves would replace.
func (d *Dataset) doomed(ctx context.Context, moves []move) (names []string, err error) {
	if d.files, err = d.place.list(ctx); err != nil {
		return nil, err
	}
	if d.mode == Create && len(d.files) > 0 {
		return nil, taken(d.dest)
	}
	written := map[string]bool{}
	for _, m := range moves {
		written[partitionOf(m.to)] = true
	}
	for name := range d.files {
		// A summary of every footer would be stale, and would hide the new files from Dask.
		if d.mode == Overwrite || name == "_metadata" || d.mode == ReplacePartitions && written[partitionOf(name)] && !isHidden(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, each(ctx, 16, names, func(ctx context.Context, name string) error {
		ok, err := d.belongs(ctx, name)
		if err == nil && !ok {
			err = errs.New(errs.Exists, "%s is not replaced: it holds %q, which is not part of a Parquet dataset", d.dest, name)
		}
		return err
	})
}

func (d *Dataset) belongs(ctx context.Context, name string) (bool, error) {
	base := path.Base(name)
	if fits := d.files[name] && fitsDataset(name); !fits || ownFile.MatchString(base) || markerName.MatchString(base) {
		return fits, nil
	}
	f, err := d.place.open(ctx, name)
	if err != nil {
		return false, err
	}
	defer f.Close()
	magic, err := io.ReadAll(io.NewSectionReader(f, 0, 4))
	return string(magic) == "PAR1" || f.Size() == 0, err
}

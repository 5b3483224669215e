package publish

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/export/hive"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// fitsDataset reports whether a name may be that of a data file or a marker, with only partition directories above it.
func fitsDataset(name string) bool {
	dir, base := path.Split(name)
	return (storage.MayBeParquetMember(base) || storage.IsPartName(base) || storage.IsMarkerName(base)) &&
		len(hive.Split(name)) == strings.Count(dir, "/") && !strings.ContainsAny(name, "\\\x00")
}

// partitionOf is the same for every spelling of a partition's directories.
func partitionOf(values []hive.Value) string { return fmt.Sprintf("%#v", values) }

// filesToReplace lists the destination, and returns the files that a change would replace or drop.
func (d *Dataset) filesToReplace(ctx context.Context, c Change) (names []string, err error) {
	d.files, err = d.dir.List(ctx)
	if err != nil {
		return nil, err
	}
	all := slices.Sorted(maps.Keys(d.files))
	for _, name := range all {
		if err := storage.CheckNoTableFile(d.dest, name); err != nil {
			return nil, err
		}
	}
	if d.mode == Create && len(all) > 0 {
		return nil, storage.TakenError(d.dest)
	}
	replaced := d.ReplacedBy(c.Added)
	names = slices.Clone(c.Drop)
	for _, name := range all {
		// A summary of every footer would be stale, and would hide the new files from Dask.
		isStale := name == storage.SummaryName || name == storage.SchemaName && c.NewColumns
		if isStale || replaced(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return names, storage.Each(ctx, storage.CallsAtOnce, names, func(ctx context.Context, name string) error {
		ok, err := d.belongs(ctx, name)
		if err == nil && !ok {
			err = errs.New(errs.Exists,
				"%s is not replaced: it holds %q, which is not part of a Parquet dataset or of an export", d.dest, name)
		}
		return err
	})
}

// ReplacedBy returns a test for the existing files that the mode deletes when these parts are added.
func (d *Dataset) ReplacedBy(added []storage.Part) func(name string) bool {
	if d.mode != ReplacePartitions {
		return func(string) bool { return d.mode == Overwrite }
	}
	written, onTheWay := map[string]bool{}, map[string]bool{}
	for _, part := range added {
		values := hive.Split(part.Dir + "/")
		written[partitionOf(values)] = true
		for i := range values {
			onTheWay[partitionOf(values[:i+1])] = true
		}
	}
	return func(name string) bool {
		// Readers follow a link to a partition's directory, and would find the old rows there.
		isPartitionLink := !d.files[name] && strings.Contains(path.Base(name), "=")
		linksToOldRows := isPartitionLink && onTheWay[partitionOf(hive.Split(name+"/"))]
		return !storage.HiddenPath(name) && (written[partitionOf(hive.Split(name))] || linksToOldRows)
	}
}

// belongs reports whether a listed file is part of the dataset, and so may be deleted.
func (d *Dataset) belongs(ctx context.Context, name string) (bool, error) {
	base := path.Base(name)
	if !d.files[name] || !fitsDataset(name) {
		return false, nil
	}
	if storage.IsPartName(base) || storage.IsMarkerName(base) {
		return true, nil
	}
	f, err := d.dir.Open(ctx, name)
	if err != nil {
		return false, err
	}
	defer f.Close()
	return storage.IsParquetMember(base, f)
}

// dropLeftovers deletes the files that a dead job's journal hides. Whoever wrote the journal, it can only have
// a dataset's files deleted.
func (d *Dataset) dropLeftovers(ctx context.Context, hidden []string) (err error) {
	d.files, err = d.dir.List(ctx)
	if err != nil {
		return err
	}
	var names []string
	for _, name := range hidden {
		ok, err := d.belongs(ctx, name)
		if err != nil {
			return err
		}
		// A part that never arrived may have left an empty directory.
		if ok || fitsDataset(name) && storage.IsPartName(name) {
			names = append(names, name)
		}
	}
	return d.purge(ctx, names)
}

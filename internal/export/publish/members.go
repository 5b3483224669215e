package publish

import (
	"context"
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

// list reads the destination's contents anew.
func (d *Dataset) list(ctx context.Context, scope storage.Scope) (err error) {
	d.contents, err = d.dir.List(ctx, scope)
	slices.SortFunc(d.contents.Files, func(a, b storage.Listed) int { return strings.Compare(a.Name, b.Name) })
	return err
}

// hasFile reports whether the last listing had a regular file of this name.
func (d *Dataset) hasFile(name string) bool {
	byName := func(file storage.Listed, name string) int { return strings.Compare(file.Name, name) }
	at, found := slices.BinarySearchFunc(d.contents.Files, name, byName)
	return found && d.contents.Files[at].Regular
}

// Members returns the data files that the job found, sorted by name. Their format must be that of the ending.
func (d *Dataset) Members(ctx context.Context, ending string) ([]storage.Listed, error) {
	return d.access.LockedMembers(ctx, d.dest, d.contents, ending)
}

// onlyAdds reports whether a change is sure to delete nothing and to write into no lake table, which spares it a
// second listing. The names that would say otherwise are all known beforehand.
func (d *Dataset) onlyAdds(ctx context.Context, c Change, moves []storage.Move) bool {
	if len(c.Drop) > 0 || c.NewColumns {
		return false
	}
	names := []string{storage.SummaryName}
	if d.mode != Append {
		replaced := d.ReplacedBy(c.Added)
		if slices.ContainsFunc(d.contents.Files, func(file storage.Listed) bool { return replaced(file.Name) }) {
			return false
		}
		for _, part := range c.Added {
			names = append(names, part.Dir) // another program may have made the partition during the job
		}
	}
	for _, dir := range storage.Parents(storage.Targets(moves)) {
		for _, format := range storage.TableFormats {
			names = append(names, path.Join(dir, format.Dir))
		}
	}
	return len(names) < len(d.contents.Files) && d.dir.Lacks(ctx, names) // or else the listing is no more work
}

// touchedBy returns the scope of a change that adds or deletes these files. It leaves out the other partitions, where
// whatever has happened during the job has the same outcome as if it had happened just after.
func touchedBy(files []string) storage.Scope {
	touched := routesTo(files)
	return func(dir string) bool {
		above, name := path.Split(dir)
		v, isPartition := hive.ParseDir(name)
		return !isPartition || touched[hive.RouteOf(above).Into(v)]
	}
}

// routesTo returns the routes of all partition directories above some files.
func routesTo(files []string) map[hive.Route]bool {
	routes := map[hive.Route]bool{}
	for _, file := range files {
		var route hive.Route
		for v := range hive.Values(file) {
			route = route.Into(v)
			routes[route] = true
		}
	}
	return routes
}

// filesToReplace lists the destination, and returns the files that a change would replace or drop.
func (d *Dataset) filesToReplace(ctx context.Context, c Change, scope storage.Scope) (names []string, err error) {
	if err := d.list(ctx, scope); err != nil {
		return nil, err
	}
	for _, file := range d.contents.Files {
		if err := storage.CheckNoTableFile(d.dest, file.Name); err != nil {
			return nil, err
		}
	}
	if d.mode == Create && len(d.contents.Files) > 0 {
		return nil, storage.TakenError(d.dest)
	}
	replaced := d.ReplacedBy(c.Added)
	names = slices.Clone(c.Drop)
	for _, file := range d.contents.Files {
		// A summary of every footer would be stale, and would hide the new files from Dask.
		isStale := file.Name == storage.SummaryName || file.Name == storage.SchemaName && c.NewColumns
		if isStale || replaced(file.Name) {
			names = append(names, file.Name)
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
	if d.mode != ReplacePartitions || len(added) == 0 {
		return func(string) bool { return d.mode == Overwrite }
	}
	written := map[hive.Route]bool{}
	dirs := make([]string, len(added))
	for i, part := range added {
		dirs[i] = part.Dir + "/"
		written[hive.RouteOf(dirs[i])] = true
	}
	onTheWay := routesTo(dirs)
	return func(name string) bool {
		// Readers follow a link to a partition's directory, and would find the old rows there.
		isPartitionLink := strings.Contains(path.Base(name), "=") && !d.hasFile(name)
		linksToOldRows := isPartitionLink && onTheWay[hive.RouteOf(name+"/")]
		return (written[hive.RouteOf(name)] || linksToOldRows) && !storage.HiddenPath(name)
	}
}

// belongs reports whether a listed file is part of the dataset, and so may be deleted.
func (d *Dataset) belongs(ctx context.Context, name string) (bool, error) {
	base := path.Base(name)
	if !d.hasFile(name) || !fitsDataset(name) {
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
func (d *Dataset) dropLeftovers(ctx context.Context, hidden []string) error {
	if err := d.list(ctx, storage.Everywhere); err != nil {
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

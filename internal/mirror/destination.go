package mirror

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"strings"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/export/hive"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// markerName is the file that shows a directory to be a mirror.
const markerName = "_ursus.sync"

// marker is its content.
type marker struct {
	Format bridge.Format `json:"format"`
}

// destination is the directory of a mirror.
type destination struct {
	root   string
	access storage.Access
	store  storage.Store
	format bridge.Format
	isNew  bool
	// tableDirs are the directories, as schema/table, that held files when the run began.
	tableDirs map[string]bool
}

// openDestination refuses a place that is neither a mirror nor empty. It changes nothing.
func openDestination(
	ctx context.Context, access storage.Access, root string, format bridge.Format,
) (*destination, error) {
	if err := access.CheckOutsideTables(ctx, root); err != nil {
		return nil, err
	}
	store, err := access.StoreOf(root)
	if err != nil {
		return nil, err
	}
	d := &destination{root: root, access: access, store: store, format: format}
	_, isDir, err := store.Stat(ctx, root)
	if err == nil && !isDir {
		return nil, storage.IsFileError(root)
	}
	files, err := d.listNames(ctx)
	if err != nil {
		return nil, err
	}
	d.tableDirs = tableDirsOf(files)
	if err := d.readMarker(ctx); !errors.Is(err, fs.ErrNotExist) {
		return d, err
	}
	d.isNew = true
	d.format = cmp.Or(format, bridge.FormatParquet)
	return d, d.checkEmpty(files)
}

func (d *destination) markerPath() string { return storage.Join(d.root, markerName) }

func (d *destination) readMarker(ctx context.Context) error {
	data, err := d.store.ReadFile(ctx, d.markerPath())
	if err != nil {
		return err
	}
	var m marker
	if json.Unmarshal(data, &m) != nil || m.Format == "" || m.Format.Validate() != nil {
		return errs.New(errs.Data, "%s is damaged", d.markerPath())
	}
	if d.format != "" && d.format != m.Format {
		return errs.New(errs.Exists, "%s is a mirror in the format %s: sync to another directory for %s",
			d.root, m.Format, d.format)
	}
	d.format = m.Format
	return nil
}

func tableDirsOf(files []string) map[string]bool {
	dirs := map[string]bool{}
	for _, file := range files {
		schema, rest, _ := strings.Cut(file, "/")
		if table, _, isInTable := strings.Cut(rest, "/"); isInTable {
			dirs[schema+"/"+table] = true
		}
	}
	return dirs
}

func (d *destination) checkEmpty(files []string) error {
	for _, name := range files {
		// A sync that was killed while it wrote the marker leaves a hidden file that is named after it.
		if !strings.HasPrefix(name, "."+markerName) {
			return errs.New(errs.Exists, "%s holds %q, and no sync made it: a mirror needs a directory of its own",
				d.root, name)
		}
	}
	return nil
}

// listNames returns the slash-separated names of all files below the root.
func (d *destination) listNames(ctx context.Context) ([]string, error) {
	files, err := d.store.ListFiles(ctx, d.root, "")
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = strings.TrimPrefix(file.Path, storage.Join(d.root, ""))
	}
	return names, err
}

// claim marks a new mirror as ours.
func (d *destination) claim(ctx context.Context) error {
	if !d.isNew {
		return nil
	}
	d.isNew = false
	data, err := json.Marshal(marker{Format: d.format})
	if err != nil {
		return err
	}
	err = d.store.PutIfAbsent(ctx, d.markerPath(), append(data, '\n'))
	if errors.Is(err, storage.ErrTaken) {
		return d.readMarker(ctx)
	}
	return err
}

func (d *destination) isLake() bool { return d.format != bridge.FormatParquet }

func (d *destination) caller() publish.Caller { return publish.Caller{Access: d.access} }

func directoryOf(name Name) string {
	return hive.EscapeName(name.Schema) + "/" + hive.EscapeName(name.Table)
}

func (d *destination) holds(name Name) bool { return d.tableDirs[directoryOf(name)] }

func (d *destination) pathOf(name Name) string { return storage.Join(d.root, directoryOf(name)) }

// readState returns the state of the table at a path, or nil if no sync has written there.
func (d *destination) readState(ctx context.Context, path string) (*state, error) {
	stored, err := bridge.ReadState(ctx, d.caller(), path)
	if err != nil || stored.Text == "" && !stored.Stale {
		return nil, err
	}
	s := &state{text: stored.Text, stale: stored.Stale}
	// A lake table's log may have lost the text, and still show that there was one.
	if s.text != "" && (json.Unmarshal([]byte(s.text), s) != nil || s.Version != stateVersion) {
		return nil, errs.New(errs.Exists, "%s has a state that this version of sync did not write", path)
	}
	return s, nil
}

// stateOf is readState for a table's own directory, which must not hold another table.
func (d *destination) stateOf(ctx context.Context, name Name) (*state, error) {
	s, err := d.readState(ctx, d.pathOf(name))
	if s != nil && s.text != "" && s.Name != name {
		return nil, errs.New(errs.Exists,
			"%s holds the table %s: either it was moved there, or the file system ignores the case of names",
			d.pathOf(name), s.Name)
	}
	return s, err
}

// tidy removes what a killed sync left in a dataset that gets no export now. Its journal hides those files from us, but
// other programs would read their rows twice.
func (d *destination) tidy(ctx context.Context, path string) error {
	if d.isLake() {
		return nil
	}
	return publish.Tidy(ctx, d.access, path)
}

// tablesBesides returns the states of the mirror's tables that have none of these names.
func (d *destination) tablesBesides(ctx context.Context, names []Name) (others []*state, err error) {
	dirs := maps.Clone(d.tableDirs)
	for _, name := range names {
		delete(dirs, directoryOf(name))
	}
	for dir := range dirs {
		// A directory without a state of its own is somebody else's, or holds what a killed sync left.
		s, _ := d.readState(ctx, storage.Join(d.root, dir))
		if s != nil && directoryOf(s.Name) == dir {
			others = append(others, s)
		}
	}
	return others, ctx.Err()
}

package bridge

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/base/pick"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/hive"
	"github.com/ursusbridge/ursusbridge/internal/export/keyset"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// datasetLayout is the layout of a plain dataset.
type datasetLayout struct {
	dest     string
	opts     Options
	stage    storage.Stage
	existing *conventions // nil unless the job adds to files that are there
}

func attachDataset(ctx context.Context, dest, id string, t ticket, opts Options) (*datasetLayout, error) {
	stage, err := publish.Attach(ctx, opts.caller().Access, dest, id)
	return &datasetLayout{dest: dest, opts: opts, stage: stage, existing: t.Existing}, err
}

func (l *datasetLayout) keyNames(opts Options) []string {
	if len(opts.PartitionBy) == 0 && opts.isUpsert() && l.existing != nil {
		return l.existing.Keys
	}
	return opts.PartitionBy
}

func (l *datasetLayout) plan(_ context.Context, s *shape) error {
	omitted := s.keys
	if l.existing == nil {
		if err := s.findUpsertKeys(s.fields, l.opts.UpsertBy); err != nil {
			return err
		}
	} else {
		if err := l.existing.apply(s, l.opts); err != nil {
			return mismatchError(l.dest, l.existing.First, err)
		}
		parquetprivate.SetParquetIntervals(&s.parquet, l.existing.ParquetIntervals)
		if l.existing.KeysInFiles {
			omitted = nil
		}
	}
	s.storeAllBut(omitted)
	if len(s.keys) == 0 {
		return nil
	}
	if err := s.shapeFiles(); err != nil {
		return err
	}
	return s.stateKeys()
}

func (l *datasetLayout) files() fileStore { return stagedFiles{l.stage} }

// stagedFiles are those of a plain dataset, which get their places and names when they are published.
type stagedFiles struct{ stage storage.Stage }

func (f stagedFiles) create(ctx context.Context, _ string) (string, storage.Sink, error) {
	return f.stage.Create(ctx)
}

func (f stagedFiles) open(ctx context.Context, p storage.Part) (storage.File, error) {
	if !storage.IsStagedName(p.Name) {
		return nil, publish.InvalidPartError(p)
	}
	return f.stage.Open(ctx, p.Name)
}

func (f stagedFiles) scratch() (localfs.FS, string) { return f.stage.Scratch() }
func (f stagedFiles) needsFooters() bool            { return false }
func (f stagedFiles) fileBytes(option int64) int64  { return option }

// dataset is a plain dataset that a job holds.
type dataset struct {
	datasetLayout
	held    *publish.Dataset
	members []member // the files that the job adds to
	names   []string // of those
}

func beginDataset(ctx context.Context, dest string, opts Options) (*dataset, error) {
	held, err := publish.Begin(ctx, opts.caller().Access, dest, publish.Mode(opts.mode()))
	if err != nil {
		return nil, err
	}
	d := &dataset{datasetLayout: datasetLayout{dest: dest, opts: opts, stage: held}, held: held}
	if err := d.readExisting(ctx); err != nil {
		d.close(ctx)
		return nil, err
	}
	return d, nil
}

func (d *dataset) readExisting(ctx context.Context) error {
	if d.opts.Mode == ReplacePartitions && len(d.opts.PartitionBy) == 0 {
		return d.opts.noPartitionsError()
	}
	if !d.opts.mode().keepsFiles() {
		return nil
	}
	files, err := d.held.Members(ctx, storage.ParquetEnding)
	if err != nil || len(files) == 0 {
		return err
	}
	d.names = namesOf(files)
	d.members, err = readMembers(ctx, d.opts.caller().Access, d.dest, files)
	if err != nil {
		return err
	}
	d.existing, err = conventionsOf(d.dest, d.members, d.opts.MergeSchema)
	return err
}

func namesOf(files []storage.Listed) []string {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.Name
	}
	return names
}

func (d *dataset) share() ticket { return ticket{Format: FormatParquet, Existing: d.existing} }

func (d *dataset) close(ctx context.Context) { d.held.Close(ctx) }

func (d *dataset) state(ctx context.Context) (lake.State, error) {
	return datasetState(ctx, d.opts.caller().Access, d.dest)
}

func (d *dataset) plan(ctx context.Context, s *shape) error {
	if err := d.datasetLayout.plan(ctx, s); err != nil || d.existing == nil || d.existing.Placeholder {
		return err
	}
	return d.checkMembers(s)
}

// commit publishes the new files, and with them the rows that stay of the old files that must go.
func (d *dataset) commit(ctx context.Context, s *shape, parts []part) (Result, error) {
	added := d.respelled(withRows(parts), d.names)
	description := fmt.Sprintf("%q %d %t", s.signature(), s.stored, parquetprivate.ParquetIntervals(&s.parquet))
	change := publish.Change{Description: description, Ending: storage.ParquetEnding}
	old, dropped := d.sortOut(added)
	matches, err := d.findMatches(ctx, s, added, old)
	if err != nil {
		return Result{}, err
	}
	isOutdated := outdatedFor(s)
	isMerged := filesToMerge(d.opts, s, old, func(m member) int64 { return m.Size })
	kept := make([]member, 0, len(old))
	var stale rewriteGroups
	for i, m := range old {
		change.NewColumns = change.NewColumns || isOutdated(m)
		if isOutdated(m) || matches.Rows[i] != nil || isMerged(m) {
			stale.add(i, isMerged(m))
			dropped = append(dropped, m.Name)
		} else {
			kept = append(kept, m)
		}
	}
	rewritten, err := d.rewrite(ctx, s, old, stale.all(), matches)
	if err != nil {
		return Result{}, err
	}
	// A file without rows is kept only where nothing else would tell a reader the columns.
	if len(kept)+len(added)+len(rewritten) == 0 && d.opts.mirror.State == nil {
		added = parts[:1]
	}
	change.Added = storedParts(added)
	change.Rewritten = storedParts(rewritten)
	change.Drop = dropped
	if d.opts.mirror.State != nil {
		change.State, err = d.stageState(ctx, s, kept, d.held.Moves(change))
		if err != nil {
			return Result{}, err
		}
	}
	return resultOf(added, rewritten, matches), d.held.Commit(ctx, change)
}

func storedParts(parts []part) []storage.Part {
	stored := make([]storage.Part, len(parts))
	for i, p := range parts {
		stored[i] = p.Part
	}
	return stored
}

// sortOut returns the existing files whose rows are to stay, and the names of those without rows that have served.
func (d *dataset) sortOut(added []part) (old []member, dropped []string) {
	isReplaced := d.held.ReplacedBy(storedParts(added))
	setsState := d.opts.mirror.State != nil
	old = make([]member, 0, len(d.members))
	for _, m := range d.members {
		switch {
		case d.existing.Placeholder && (len(added) > 0 || setsState || d.opts.MergeSchema),
			storage.IsStateName(m.Name) && setsState:
			dropped = append(dropped, m.Name)
		case !isReplaced(m.Name):
			old = append(old, m)
		}
	}
	return old, dropped
}

// outdatedFor returns a test for the files that must be written again to agree with those of a shape.
func outdatedFor(s *shape) func(member) bool {
	want := s.signature()
	known := map[*footer]bool{}
	return func(m member) bool {
		outdated, isKnown := known[m.footer]
		if !isKnown {
			outdated = m.footer.isOutdated(want)
			known[m.footer] = outdated
		}
		return outdated
	}
}

func (d *dataset) fileOf(m member) parquetFile {
	access := d.opts.caller().Access
	path := storage.Join(d.dest, m.Name)
	open := func(ctx context.Context) (storage.File, error) { return access.Open(ctx, path) }
	return parquetFile{name: path, open: open, partition: hive.Split(m.Name)}
}

// findMatches finds the rows of the old files that an upsert replaces or deletes.
func (d *dataset) findMatches(ctx context.Context, s *shape, added []part, old []member) (keyset.Matches, error) {
	if !d.opts.isUpsert() {
		return keyset.Matches{}, nil
	}
	key := nullable(pick.At(s.fields, s.upsertKeys))
	u := newUpsert(ctx, key, d.files(), d.opts)
	defer u.close()
	for _, p := range added {
		if err := u.addFile(ctx, stagedFile(d.files(), p, hive.Split(p.Dir+"/")), key); err != nil {
			return keyset.Matches{}, err
		}
	}
	if err := u.addDeleted(ctx); err != nil {
		return keyset.Matches{}, err
	}
	where := u.conditions()
	return u.match(ctx, len(old), func(i int, visit placedVisitor) error {
		return d.fileOf(old[i]).search(ctx, key, where, visit)
	})
}

// rewrite writes groups of the old files again, each into its own directory, without the rows that matched.
func (d *dataset) rewrite(
	ctx context.Context, s *shape, old []member, stale [][]int, matches keyset.Matches,
) ([]part, error) {
	if len(stale) == 0 {
		return nil, nil
	}
	// Old rows may have nulls and categories that the source lacks, and are not in its order.
	again := *s
	again.order = nil
	again.setFields(nullable(column.WithoutUnusedCategories(s.fields)))
	if err := again.shapeFiles(); err != nil {
		return nil, err
	}
	return withStager(ctx, d.files(), &again, d.opts, func(st *stager) error {
		for _, group := range stale {
			rows := rowsOfGroup(again.fields, group, func(ctx context.Context, i int, visit visitor) error {
				return d.fileOf(old[i]).readAll(ctx, again.fields, without(matches.Rows[i], visit))
			})
			if err := st.writeInto(dirOf(old[group[0]].Name), rows); err != nil {
				return err
			}
		}
		return nil
	})
}

// dirOf returns the directories above a file's name, which are empty at the top.
func dirOf(name string) string {
	dir, _ := path.Split(name)
	return strings.TrimSuffix(dir, "/")
}

package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"time"

	ice "github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/lake"
)

// producer writes the manifests of one commit's snapshot, anew for each attempt.
type producer struct {
	*plan
	change     lake.Change
	cache      *manifestCache
	snapshotID int64
	name       string // a UUID in the names of its files

	added      ice.ManifestFile // the manifest of the new files, which all attempts share; nil if there are none
	addedTally tally
	// written has every file that was begun, each with the path of the manifest list that needs it. That is empty for
	// the manifest which all share.
	written map[string]string
	list    string // of the attempt that is under way
}

func newProducer(c lake.Change, cache *manifestCache) *producer {
	return &producer{
		plan:       c.Layout.Plan.(*plan),
		change:     c,
		cache:      cache,
		snapshotID: rand.Int64(),
		name:       uuid.NewString(),
		written:    map[string]string{},
	}
}

// writeAdded writes the manifest of the new files. Its entries inherit their sequence number from the list.
func (p *producer) writeAdded(ctx context.Context) (err error) {
	if len(p.change.Added) == 0 {
		return nil
	}
	fill := func(w *ice.ManifestWriter) error {
		for _, added := range p.change.Added {
			file, err := p.dataFileOf(added)
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			p.addedTally.add(file)
			if err := w.Add(ice.NewManifestEntry(ice.EntryStatusADDED, &p.snapshotID, nil, nil, file)); err != nil {
				return err
			}
		}
		return nil
	}
	p.added, err = p.writeManifest(ctx, p.spec, p.schema.Schema, ice.ManifestContentData, fill)
	return err
}

// produce writes the snapshot that follows the current one of a table.
func (p *producer) produce(ctx context.Context, table *metadata, attempt int) (*snapshot, error) {
	p.list = fmt.Sprintf("%s/snap-%d-%d-%s.avro", p.base.metadataDir(), p.snapshotID, attempt, p.name)
	list, err := table.manifestsOf(ctx, table.current)
	if err != nil {
		return nil, err
	}
	// A manifest that lists only deleted files matters only to the snapshot that deleted them.
	list = slices.DeleteFunc(list, func(m ice.ManifestFile) bool { return liveCount(m) == 0 })
	var removed tally
	if len(p.change.Removed) > 0 {
		list, removed, err = p.withoutRemoved(ctx, table, list)
	} else {
		list, err = p.merged(ctx, table, list)
	}
	if err != nil {
		return nil, err
	}
	if p.added != nil {
		list = slices.Insert(list, 0, p.added)
	}
	s := &snapshot{
		ID:           p.snapshotID,
		Timestamp:    max(time.Now().UnixMilli(), table.lastUpdated+1),
		ManifestList: p.list,
		Summary:      summarize(table.current, p.addedTally, removed),
		SchemaID:     &p.schema.ID,
	}
	if table.current != nil {
		s.ParentID = &table.current.ID
	}
	if p.version > 1 {
		s.Sequence = table.lastSequence + 1
	}
	return s, p.writeList(ctx, table, s, list)
}

// writeList also counts the row IDs that the snapshot hands out.
func (p *producer) writeList(ctx context.Context, table *metadata, s *snapshot, list []ice.ManifestFile) error {
	var out bytes.Buffer
	err := ice.WriteManifestList(p.version, &out, s.ID, s.ParentID, &s.Sequence, table.nextRowID, list)
	if err != nil {
		return errs.New(errs.Data, "cannot list the manifests of %s: %w", table.location, err)
	}
	if p.version >= richVersion {
		var assigned int64
		for _, manifest := range list {
			if !isDeletes(manifest) && manifest.FirstRowID() == nil {
				assigned += manifest.AddedRows() + manifest.ExistingRows()
			}
		}
		s.FirstRowID = &table.nextRowID
		s.AddedRows = &assigned
	}
	return p.store(ctx, p.list, out.Bytes())
}

// withoutRemoved rewrites the manifests that hold removed files, or the deletes that only those files needed.
func (p *producer) withoutRemoved(
	ctx context.Context, table *metadata, list []ice.ManifestFile,
) (_ []ice.ManifestFile, removed tally, err error) {
	entries, err := p.cache.read(ctx, table, list)
	if err != nil {
		return nil, removed, err
	}
	goes := p.removalTest(slices.Concat(entries...))
	for i, manifest := range list {
		if !slices.ContainsFunc(entries[i], goes) {
			continue
		}
		list[i], err = p.rewrite(ctx, table, manifest, entries[i], goes)
		if err != nil {
			return nil, removed, err
		}
		for _, entry := range entries[i] {
			if goes(entry) {
				removed.add(entry.DataFile())
			}
		}
	}
	return list, removed, nil
}

// removalTest returns what tells which of a table's entries the commit removes.
func (p *producer) removalTest(entries []ice.ManifestEntry) func(ice.ManifestEntry) bool {
	paths := map[string]bool{}
	for _, file := range p.change.Removed {
		paths[file.Entry.(*fileEntry).DataFile().FilePath()] = true
	}
	oldestKept := int64(math.MaxInt64)
	for _, e := range entries {
		if e.DataFile().ContentType() == ice.EntryContentData && !paths[e.DataFile().FilePath()] {
			oldestKept = min(oldestKept, e.SequenceNum())
		}
	}
	return func(e ice.ManifestEntry) bool {
		file := e.DataFile()
		if file.ContentType() == ice.EntryContentData {
			return paths[file.FilePath()]
		}
		return e.SequenceNum() < oldestKept || paths[referencedFile(file)]
	}
}

// merged joins manifests of about one size once there are many of them, so that a list stays short and a file's entry
// is rewritten only a few times.
func (p *producer) merged(ctx context.Context, table *metadata, list []ice.ManifestFile) ([]ice.ManifestFile, error) {
	const defaultCount, defaultBytes = 100, 8 << 20
	count := max(table.properties.GetInt64("commit.manifest.min-count-to-merge", defaultCount), 2)
	targetBytes := table.properties.GetInt64("commit.manifest.target-size-bytes", defaultBytes)
	if !table.properties.GetBool("commit.manifest-merge.enabled", true) {
		return list, nil
	}
	type class struct {
		specID int32
		tier   int
	}
	classes := map[class][]ice.ManifestFile{}
	var group []ice.ManifestFile
	for _, manifest := range list {
		if isDeletes(manifest) || liveCount(manifest) < 0 || manifest.Length() > targetBytes/count {
			continue
		}
		c := class{specID: manifest.PartitionSpecID()}
		for files := liveCount(manifest); files >= count; files /= count {
			c.tier++
		}
		classes[c] = append(classes[c], manifest)
		if int64(len(classes[c])) == count {
			group = classes[c]
			break
		}
	}
	if group == nil {
		return list, nil
	}
	entries, err := p.cache.read(ctx, table, group)
	if err != nil {
		return nil, err
	}
	slices.Reverse(entries)
	none := func(ice.ManifestEntry) bool { return false }
	joined, err := p.rewrite(ctx, table, group[0], slices.Concat(entries...), none)
	list[slices.Index(list, group[0])] = joined
	return slices.DeleteFunc(list, func(m ice.ManifestFile) bool { return slices.Contains(group, m) }), err
}

// rewrite writes a manifest like another, in which each of some entries is kept or marked as deleted.
func (p *producer) rewrite(
	ctx context.Context, table *metadata, like ice.ManifestFile, entries []ice.ManifestEntry,
	goes func(ice.ManifestEntry) bool,
) (ice.ManifestFile, error) {
	spec := table.specs[int(like.PartitionSpecID())]
	return p.writeManifest(ctx, spec, table.schemaFor(spec), like.ManifestContent(), func(w *ice.ManifestWriter) error {
		for _, entry := range entries {
			write := w.Existing
			if goes(entry) {
				write = w.Delete
			}
			if err := cmp.Or(write(entry), ctx.Err()); err != nil {
				return err
			}
		}
		return nil
	})
}

// schemaFor returns the latest schema that has the sources of a spec, which gives its partition values their types.
func (m *metadata) schemaFor(spec *ice.PartitionSpec) *ice.Schema {
	for _, s := range slices.Backward(append(slices.Clip(m.schemas), m.schema)) {
		lacksSource := func(field ice.PartitionField) bool {
			_, found := s.FindTypeByID(field.SourceID())
			return !found
		}
		if !slices.ContainsFunc(activeFields(spec), lacksSource) {
			return s.Schema
		}
	}
	return m.schema.Schema
}

func (p *producer) writeManifest(
	ctx context.Context, spec *ice.PartitionSpec, s *ice.Schema, content ice.ManifestContent,
	fill func(*ice.ManifestWriter) error,
) (ice.ManifestFile, error) {
	path := fmt.Sprintf("%s/%s-m%d.avro", p.base.metadataDir(), p.name, len(p.written))
	var out bytes.Buffer
	w, err := ice.NewManifestWriter(p.version, &out, withAvroNames(spec), s, p.snapshotID,
		ice.WithManifestWriterContent(content))
	if err == nil {
		err = cmp.Or(fill(w), w.Close())
	}
	var manifest ice.ManifestFile
	if err == nil {
		manifest, err = w.ToManifestFile(path, int64(out.Len()))
	}
	if err != nil {
		return nil, errs.Default(errs.Data, fmt.Errorf("cannot write the manifest %s: %w", path, err))
	}
	return withEmptyBounds(manifest), p.store(ctx, path, out.Bytes())
}

// withEmptyBounds repairs a new manifest whose least partition value is the empty text. iceberg-go would list that
// bound as null, which tells readers that the manifest has only nulls there, and so to skip it.
func withEmptyBounds(m ice.ManifestFile) ice.ManifestFile {
	summaries := m.Partitions()
	for _, summary := range summaries {
		for _, bound := range []*[]byte{summary.LowerBound, summary.UpperBound} {
			if bound != nil && *bound == nil {
				*bound = []byte{}
			}
		}
	}
	b := ice.NewManifestFile(m.Version(), m.FilePath(), m.Length(), m.PartitionSpecID(), m.SnapshotID())
	b.Content(m.ManifestContent()).SequenceNum(m.SequenceNum(), m.MinSequenceNum()).Partitions(summaries)
	b.AddedFiles(m.AddedDataFiles()).ExistingFiles(m.ExistingDataFiles()).DeletedFiles(m.DeletedDataFiles())
	b.AddedRows(m.AddedRows()).ExistingRows(m.ExistingRows()).DeletedRows(m.DeletedRows())
	return b.Build()
}

var notInAvroName = regexp.MustCompile(`^[0-9]|[^A-Za-z0-9_]`)

// withAvroNames spells out what Avro does not allow in the names of a spec's fields. Readers go by their IDs.
func withAvroNames(spec *ice.PartitionSpec) ice.PartitionSpec {
	var fields []ice.PartitionField
	for _, field := range spec.Fields() {
		field.Name = notInAvroName.ReplaceAllStringFunc(field.Name, func(text string) string {
			if '0' <= text[0] && text[0] <= '9' {
				return "_" + text
			}
			return fmt.Sprintf("_x%X", []rune(text)[0])
		})
		fields = append(fields, field)
	}
	return ice.NewPartitionSpecID(spec.ID(), fields...)
}

func (p *producer) store(ctx context.Context, path string, data []byte) error {
	path = plainPath(path)
	store, err := p.base.access.StoreOf(path)
	if err != nil {
		return err
	}
	p.written[path] = p.list
	sink, err := store.CreateFile(ctx, path)
	if err != nil {
		return err
	}
	defer sink.Abort()
	if _, err := sink.Write(data); err != nil {
		return notCommitted(err)
	}
	return notCommitted(sink.Close())
}

// discard removes the files that the published snapshot, which may be nil, does not need.
// Those that it fails to remove are a vacuum's.
func (p *producer) discard(ctx context.Context, published *snapshot) {
	var unused []string
	for path, list := range p.written {
		if published == nil || list != "" && list != published.ManifestList {
			unused = append(unused, path)
		}
	}
	if len(unused) == 0 {
		return
	}
	slices.Sort(unused)
	if published == nil && p.base.isBlank() {
		unused = append(unused, plainPath(p.base.metadataDir())+"/")
	}
	if store, err := p.base.access.StoreOf(unused[0]); err == nil {
		_ = store.Remove(detach.Context(ctx), unused)
	}
}

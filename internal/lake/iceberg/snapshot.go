package iceberg

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	ice "github.com/apache/iceberg-go"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/lake"
)

// view is one snapshot of a table, seen through one of its schemas.
type view struct {
	*metadata
	seen   *snapshot // nil for a table that has none
	fields []*lake.Field
	cache  *manifestCache

	mu   sync.Mutex
	list []ice.ManifestFile // nil until it is read
}

// fileEntry is the lake.File.Entry of a data file.
type fileEntry struct {
	ice.ManifestEntry
	// deletes lists the files whose position deletes apply to it, or may.
	deletes []*positionDelete
}

func newView(m *metadata, s *snapshot, through *schema, cache *manifestCache) (*view, error) {
	fields, err := m.fieldsOf(through)
	return &view{metadata: m, seen: s, fields: fields, cache: cache}, err
}

// open returns a snapshot of the table to read. An earlier one has the columns that it had then.
func (m *metadata) open(ctx context.Context, at lake.At) (*lake.Snapshot, error) {
	if at.Time != nil {
		id, err := m.idAt(*at.Time)
		if err != nil {
			return nil, err
		}
		at.Version = &id
	}
	s, through := m.current, m.schema
	if at.Version != nil {
		s = m.snapshot(*at.Version)
		if s == nil {
			return nil, errs.New(errs.NotFound, "%s has no snapshot %d, or it has expired", m.location, *at.Version)
		}
		through = cmp.Or(m.schemaOf(s), through)
	}
	v, err := newView(m, s, through, &manifestCache{})
	if err != nil {
		return nil, err
	}
	out := v.lakeSnapshot()
	out.Version = at.Version
	out.Sample, err = v.sample(ctx)
	return out, err
}

// schemaOf returns the schema that was current when a snapshot was made, or nil if it does not say.
func (m *metadata) schemaOf(s *snapshot) *schema {
	for _, candidate := range m.schemas {
		if s.SchemaID != nil && candidate.ID == *s.SchemaID {
			return candidate
		}
	}
	return nil
}

func (v *view) lakeSnapshot() *lake.Snapshot {
	out := &lake.Snapshot{
		Format:      lake.Iceberg,
		Location:    v.path,
		Access:      v.access,
		Fields:      v.fields,
		MatchByID:   true,
		PartitionBy: partitionWords(v.spec, v.schema.Schema),
		Files:       v.files,
		Size:        v.cache.size.Load,
	}
	if v.seen != nil {
		stored := v.seen.Summary.GetInt64(totalRecords, -1)
		out.Rows = max(stored-v.seen.Summary.GetInt64(totalPositionDeletes, 0), -1)
	}
	return out
}

func (v *view) manifests(ctx context.Context) (_ []ice.ManifestFile, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.list == nil {
		list, err := v.manifestsOf(ctx, v.seen)
		if err != nil {
			return nil, err
		}
		v.list = list
	}
	return v.list, nil
}

// sample returns the statistics of a few of the newest files, if their manifest is short.
func (v *view) sample(ctx context.Context) (files []*lake.File, err error) {
	const mostFiles = 64
	list, err := v.manifests(ctx)
	if err != nil || len(list) == 0 {
		return nil, err
	}
	if count := liveCount(list[0]); count < 0 || count > mostFiles || isDeletes(list[0]) {
		return nil, nil
	}
	entries, err := v.cache.read(ctx, v.metadata, list[:1])
	for _, entry := range entries[0] {
		files = append(files, &lake.File{Stats: statsOf(entry.DataFile())})
	}
	return files, err
}

func isDeletes(manifest ice.ManifestFile) bool {
	return manifest.ManifestContent() == ice.ManifestContentDeletes
}

// files implements lake.Snapshot.Files. The oldest come first, so that rows are read in the order of their appends.
func (v *view) files(ctx context.Context, where []lake.Condition) ([]*lake.File, error) {
	list, err := v.manifests(ctx)
	if err != nil {
		return nil, err
	}
	filters := map[int32]partitionFilter{}
	for id, spec := range v.specs {
		filters[int32(id)] = newPartitionFilter(spec, where)
	}
	list = slices.DeleteFunc(slices.Clone(list), func(manifest ice.ManifestFile) bool {
		return !filters[manifest.PartitionSpecID()].allowsManifest(manifest)
	})
	slices.Reverse(list)
	byManifest, err := v.cache.read(ctx, v.metadata, list)
	if err != nil {
		return nil, err
	}
	entries := slices.DeleteFunc(slices.Concat(byManifest...), func(e ice.ManifestEntry) bool {
		return ctx.Err() != nil || !filters[e.DataFile().SpecID()].allowsFile(e.DataFile())
	})
	slices.SortStableFunc(entries, func(a, b ice.ManifestEntry) int {
		return cmp.Compare(a.SequenceNum(), b.SequenceNum())
	})
	return v.filesOf(ctx, entries)
}

// filesOf takes the entries of data files and of delete files, in the order of their sequence numbers.
func (v *view) filesOf(ctx context.Context, entries []ice.ManifestEntry) ([]*lake.File, error) {
	deletes, err := v.indexDeletes(entries)
	if err != nil {
		return nil, err
	}
	var files []*lake.File
	for _, entry := range entries {
		if ctx.Err() != nil || entry.DataFile().ContentType() != ice.EntryContentData {
			continue
		}
		file, err := v.fileOf(entry)
		if err != nil {
			return nil, err
		}
		deletes.applyTo(file)
		files = append(files, file)
	}
	return files, ctx.Err()
}

func (v *view) fileOf(entry ice.ManifestEntry) (*lake.File, error) {
	stored := entry.DataFile()
	if err := checkReadable(stored, ice.ParquetFile); err != nil {
		return nil, err
	}
	file := &lake.File{
		Path:      v.reachable(stored.FilePath()),
		Size:      stored.FileSizeBytes(),
		Rows:      stored.Count(),
		Stats:     statsOf(stored),
		Partition: map[int]*column.Vector{},
		Entry:     &fileEntry{ManifestEntry: entry},
	}
	values := stored.Partition()
	for _, field := range v.specs[int(stored.SpecID())].Fields() {
		value, isStated := values[field.FieldID]
		if !isStated || !isIdentity(field) {
			continue
		}
		source := pathTo(v.fields, field.SourceID())
		if source == nil {
			continue
		}
		file.Partition[field.SourceID()] = scalarOf(source.Leaf().Type, value)
		if file.Partition[field.SourceID()] == nil {
			cause := fmt.Errorf("%v is no value of the partition column %q", value, source.String())
			return nil, damaged("the manifest entry of "+file.Path, cause)
		}
	}
	return file, nil
}

// checkReadable refuses a file that is encrypted, or has none of the formats.
func checkReadable(file ice.DataFile, formats ...ice.FileFormat) error {
	format, err := ice.FileFormatFromString(string(file.FileFormat()))
	switch {
	case err != nil || !slices.Contains(formats, format):
		return errs.New(errs.Unsupported, "%s has the format %s, and only Parquet is supported in an Iceberg table",
			file.FilePath(), file.FileFormat())
	case len(file.KeyMetadata()) > 0:
		return errEncrypted(file.FilePath())
	}
	return nil
}

package delta

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/tidwall/gjson"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/lake"
)

// snapshot describes the version, without reading its files yet.
func (s *state) snapshot() *lake.Snapshot {
	return &lake.Snapshot{
		Format:      lake.Delta,
		Location:    s.root,
		Version:     new(s.version),
		Access:      s.access,
		Fields:      s.schema.fields,
		MatchByID:   s.schema.byID,
		PartitionBy: s.metadata.PartitionColumns,
		Files:       func(ctx context.Context, _ []lake.Condition) ([]*lake.File, error) { return s.dataFiles(ctx) },
		Size:        s.heldSize,
		Rows:        -1,
	}
}

func (s *state) heldSize() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.size + s.filesSize
}

func (s *state) dataFiles(ctx context.Context) ([]*lake.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files != nil {
		return s.files, nil
	}
	set, err := s.replayFiles(ctx)
	if err != nil {
		return nil, err
	}
	files := make([]*lake.File, 0, len(set.live))
	d := newDescriber(s.log, s.schema)
	for _, a := range set.adds() {
		file, err := d.describe(a)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	s.files = files
	s.filesSize = set.size
	return files, nil
}

// describer turns add actions into files. The files of one partition share its values.
type describer struct {
	log        *log
	schema     *schema
	partitions map[string]map[int]*column.Vector
}

func newDescriber(l *log, s *schema) *describer {
	return &describer{log: l, schema: s, partitions: map[string]map[int]*column.Vector{}}
}

func (d *describer) describe(a *add) (*lake.File, error) {
	path, err := d.log.resolve(d.log.root, a.Path)
	if err != nil {
		return nil, err
	}
	file := &lake.File{Path: path, Size: a.Size, Rows: -1, Entry: a}
	file.Partition, err = d.partitionOf(a)
	if err != nil {
		return nil, damaged(d.log.path(""), "for %s, %w", a.Path, err)
	}
	if rows := gjson.Get(a.Stats, "numRecords"); rows.Type == gjson.Number {
		file.Rows = rows.Int()
	}
	if a.Stats != "" {
		file.Stats = func(path lake.Path) lake.Stats { return d.schema.statsOf(a.Stats, file.Rows, path) }
	}
	if a.Vector != nil {
		file.Deleted = func(ctx context.Context) (*roaring64.Bitmap, error) { return a.Vector.load(ctx, d.log, path) }
	}
	return file, nil
}

func (d *describer) partitionOf(a *add) (map[int]*column.Vector, error) {
	var key []byte
	for _, f := range d.schema.partition {
		key = strconv.AppendQuote(key, a.partitionText(f))
	}
	if values, seen := d.partitions[string(key)]; seen {
		return values, nil
	}
	values := map[int]*column.Vector{}
	for _, f := range d.schema.partition {
		value, err := parsePartitionValue(f, a.partitionText(f))
		if err != nil {
			return nil, err
		}
		values[f.ID] = value
	}
	d.partitions[string(key)] = values
	return values, nil
}

// partitionText returns the file's value of a partition column, which is "" for null.
func (a *add) partitionText(f *lake.Field) string {
	text, found := a.PartitionValues[physicalName(f)]
	if !found {
		for name, other := range a.PartitionValues {
			if strings.EqualFold(name, physicalName(f)) {
				text = other
			}
		}
	}
	if text == nil {
		return ""
	}
	return *text
}

// liveRows returns -1 unless every file states its rows.
func liveRows(files []*lake.File) (rows int64) {
	for _, file := range files {
		if file.Rows < 0 {
			return -1
		}
		rows += file.Rows
		if vector := file.Entry.(*add).Vector; vector != nil {
			rows -= vector.Cardinality
		}
	}
	return max(rows, 0)
}

// sample returns the first file, the last, and a few that lie evenly between them.
func sample(files []*lake.File) []*lake.File {
	const size = 5
	if len(files) <= size {
		return files
	}
	picked := make([]*lake.File, size)
	for i := range picked {
		picked[i] = files[i*(len(files)-1)/(size-1)]
	}
	return picked
}

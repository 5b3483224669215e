package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	ice "github.com/apache/iceberg-go"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/lake"
)

// The columns of a file of position deletes.
const (
	filePathID = 2147483546
	positionID = 2147483545
)

// deleteIndex finds the deletes that apply to a data file. Each list is in the order of sequence numbers.
type deleteIndex struct {
	byFile      map[string][]*positionDelete // those that are known to concern one data file
	byPartition map[string][]*positionDelete
	equality    map[string]*equalityList // by partition
}

// everyPartition is the key of the equality deletes of an unpartitioned spec.
const everyPartition = ""

type equalityList struct {
	deletes   []*lake.EqualityDelete
	sequences []int64
}

// after returns the deletes that are newer than a sequence number. The list may be nil.
func (l *equalityList) after(sequence int64) []*lake.EqualityDelete {
	if l == nil {
		return nil
	}
	first, _ := slices.BinarySearch(l.sequences, sequence+1)
	return slices.Clip(l.deletes[first:])
}

// partitionKey is equal for the files that have the same spec and the same partition values.
func partitionKey(file ice.DataFile) string {
	key := strconv.AppendInt(nil, int64(file.SpecID()), 10)
	values := file.Partition()
	for _, id := range slices.Sorted(maps.Keys(values)) {
		key = fmt.Appendf(key, "/%#v", plainValue(values[id]))
	}
	return string(key)
}

// referencedFile returns the one data file that a file of position deletes concerns, or "" if there may be several.
func referencedFile(file ice.DataFile) string {
	if file.ContentType() != ice.EntryContentPosDeletes {
		return ""
	}
	if path := file.ReferencedDataFile(); path != nil {
		return *path
	}
	if lower := file.LowerBoundValues()[filePathID]; bytes.Equal(lower, file.UpperBoundValues()[filePathID]) {
		return string(lower)
	}
	return ""
}

// indexDeletes takes entries in the order of their sequence numbers, and passes over those of data files.
func (v *view) indexDeletes(entries []ice.ManifestEntry) (*deleteIndex, error) {
	x := &deleteIndex{
		byFile:      map[string][]*positionDelete{},
		byPartition: map[string][]*positionDelete{},
		equality:    map[string]*equalityList{},
	}
	for _, entry := range entries {
		var err error
		switch entry.DataFile().ContentType() {
		case ice.EntryContentPosDeletes:
			err = x.addPositions(v, entry)
		case ice.EntryContentEqDeletes:
			err = x.addEquality(v, entry)
		}
		if err != nil {
			return nil, err
		}
	}
	return x, nil
}

func (x *deleteIndex) addPositions(v *view, entry ice.ManifestEntry) error {
	file := entry.DataFile()
	d := &positionDelete{table: v.metadata, file: file, sequence: entry.SequenceNum()}
	if path := referencedFile(file); path != "" {
		x.byFile[path] = append(x.byFile[path], d)
		return checkReadable(file, ice.ParquetFile, ice.PuffinFile)
	}
	d.shared = true
	key := partitionKey(file)
	x.byPartition[key] = append(x.byPartition[key], d)
	return checkReadable(file, ice.ParquetFile)
}

func (x *deleteIndex) addEquality(v *view, entry ice.ManifestEntry) error {
	file := entry.DataFile()
	d := &lake.EqualityDelete{Path: v.reachable(file.FilePath()), Size: file.FileSizeBytes()}
	for _, id := range file.EqualityFieldIDs() {
		path, err := v.keyField(id)
		if err != nil {
			return damaged("the manifest entry of "+d.Path, err)
		}
		d.Key = append(d.Key, path)
	}
	if d.Key == nil {
		return damaged("the manifest entry of "+d.Path, errors.New("it names no equality field"))
	}
	key := partitionKey(file)
	if v.specs[int(file.SpecID())].IsUnpartitioned() {
		key = everyPartition
	}
	list := cmp.Or(x.equality[key], &equalityList{})
	list.deletes = append(list.deletes, d)
	list.sequences = append(list.sequences, entry.SequenceNum())
	x.equality[key] = list
	return checkReadable(file, ice.ParquetFile)
}

// keyField finds a field that an equality delete compares, even if the table has dropped it since.
func (v *view) keyField(id int) (lake.Path, error) {
	path := pathTo(v.fields, id)
	for i := len(v.schemas) - 1; path == nil && i >= 0; i-- {
		if _, found := v.schemas[i].FindTypeByID(id); !found {
			continue
		}
		fields, err := v.fieldsOf(v.schemas[i])
		if err != nil {
			return nil, err
		}
		path = pathTo(fields, id)
	}
	if path == nil {
		return nil, fmt.Errorf("no schema has its equality field, %d", id)
	}
	return path, nil
}

// applyTo gives a data file its deletes.
func (x *deleteIndex) applyTo(file *lake.File) {
	entry := file.Entry.(*fileEntry)
	path, sequence := entry.DataFile().FilePath(), entry.SequenceNum()
	partition := everyPartition
	if len(x.byPartition)+len(x.equality) > 0 {
		partition = partitionKey(entry.DataFile())
		file.Equality = x.equality[partition].after(sequence)
	}
	// Where only one of the two lists applies, the files share it.
	global := x.equality[everyPartition].after(sequence)
	if len(file.Equality) == 0 {
		file.Equality = global
	} else {
		file.Equality = append(file.Equality, global...)
	}
	for _, d := range slices.Concat(x.byPartition[partition], x.byFile[path]) {
		if d.sequence >= sequence {
			entry.deletes = append(entry.deletes, d)
		}
	}
	// A deletion vector holds all the earlier position deletes of its file.
	if slices.ContainsFunc(entry.deletes, (*positionDelete).isVector) {
		entry.deletes = slices.DeleteFunc(entry.deletes, func(d *positionDelete) bool { return !d.isVector() })
	}
	if len(entry.deletes) > 0 {
		file.Deleted = entry.deleted
	}
}

// deleted implements lake.File.Deleted.
func (e *fileEntry) deleted(ctx context.Context) (*roaring64.Bitmap, error) {
	all := roaring64.New()
	for _, d := range e.deletes {
		positions, err := d.positionsIn(ctx, e.DataFile().FilePath())
		if err != nil {
			return nil, err
		}
		if positions != nil {
			all.Or(positions)
		}
	}
	return all, nil
}

// positionDelete is a Parquet file of paths and positions, or a deletion vector in a Puffin file.
type positionDelete struct {
	table    *metadata
	file     ice.DataFile
	sequence int64
	shared   bool // several data files may ask for it, so it is kept once it is read

	mu     sync.Mutex
	byPath map[string]*roaring64.Bitmap
}

func (d *positionDelete) isVector() bool {
	format, _ := ice.FileFormatFromString(string(d.file.FileFormat()))
	return format == ice.PuffinFile
}

// positionsIn returns the rows that are deleted from one data file, or nil. The caller may change them.
func (d *positionDelete) positionsIn(ctx context.Context, dataPath string) (*roaring64.Bitmap, error) {
	if d.isVector() {
		return d.readVector(ctx)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byPath == nil {
		claim := newClaim(ctx, d.table.reachable(d.file.FilePath()))
		byPath, err := d.readPositions(ctx, claim)
		if err != nil || !d.shared { // A shared one stays charged until the query ends.
			claim.Release()
			return byPath[dataPath], err
		}
		d.byPath = byPath
	}
	if d.byPath[dataPath] == nil {
		return nil, nil
	}
	return d.byPath[dataPath].Clone(), nil
}

// A bitmap keeps the positions that share their high bits in one container, at two bytes or less for each.
const (
	containerBits  = 16
	containerBytes = 256
	positionBytes  = 2
)

// container identifies a container of a bitmap.
type container struct {
	bitmap *roaring64.Bitmap
	high   uint64
}

func (d *positionDelete) readPositions(ctx context.Context, claim *mem.Claim) (map[string]*roaring64.Bitmap, error) {
	fields := []*lake.Field{
		{Name: "file_path", ID: filePathID, Type: column.Of(column.String), Stored: []string{"file_path"}},
		{Name: "pos", ID: positionID, Type: column.Of(column.Int64), Stored: []string{"pos"}},
	}
	file := &lake.File{Path: d.table.reachable(d.file.FilePath()), Size: d.file.FileSizeBytes()}
	reader := lake.NewReader(&lake.Snapshot{Access: d.table.access, Fields: fields, MatchByID: true})
	byPath := map[string]*roaring64.Bitmap{}
	charged := map[container]bool{}
	var (
		rows int64
		last container
	)
	err := reader.Live(ctx, file, fields, func(b *column.Batch) error {
		if err := claim.Grow(positionBytes * int64(b.Len)); err != nil {
			return err
		}
		paths, positions := b.Cols[0], b.Cols[1]
		for i := range b.Len {
			if paths.IsNull(i) || positions.IsNull(i) {
				return damaged(file.Path, errors.New("a delete has no path or no position"))
			}
			deleted := byPath[string(paths.Bytes(i))]
			if deleted == nil {
				if err := claim.Grow(containerBytes + int64(len(paths.Bytes(i)))); err != nil {
					return err
				}
				deleted = roaring64.New()
				byPath[string(paths.Bytes(i))] = deleted
			}
			position := uint64(column.At[int64](positions, i))
			current := container{deleted, position >> containerBits}
			if current != last && !charged[current] {
				if err := claim.Grow(containerBytes); err != nil {
					return err
				}
				charged[current] = true
			}
			last = current
			deleted.Add(position)
		}
		rows += int64(b.Len)
		return nil
	})
	if err == nil && rows != d.file.Count() {
		err = damaged(file.Path, fmt.Errorf("it has %d deletes, and should have %d", rows, d.file.Count()))
	}
	return byPath, err
}

func (d *positionDelete) readVector(ctx context.Context) (*roaring64.Bitmap, error) {
	path := d.table.reachable(d.file.FilePath())
	offset, size := d.file.ContentOffset(), d.file.ContentSizeInBytes()
	if offset == nil || size == nil {
		return nil, damaged("the manifest entry of "+path, errors.New("it does not say where its deletion vector lies"))
	}
	return lake.ReadDeletionVector(ctx, d.table.access, path, *offset, *size, d.file.Count())
}

package bridge

import (
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/notes"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/hive"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// maxKeys keeps a partition's path within what systems allow.
const maxKeys = 16

// shape says which of a source's columns go into directory names, and which into files.
type shape struct {
	input  input // to be read in place of the caller's reader
	whole  *arrow.Schema
	fields []column.Field // of whole
	keys   []int          // the positions of the partition columns
	stored []int          // the positions of the columns that files hold

	// Of a file inside a partition.
	schema  *arrow.Schema
	parquet parquetio.WriterOptions

	order []parquetprivate.SortKey // of the rows of every file
}

// newShape may read the source's first record. With keysInFiles, the partition columns go into the files too.
func newShape(src array.RecordReader, opts Options, keysInFiles bool) (*shape, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	whole, err := schemaToExport(src)
	if err != nil {
		return nil, err
	}
	fields, err := column.FromArrow(whole)
	if err != nil {
		return nil, err
	}
	if _, ok := opts.Parquet.Metadata[hive.MetadataKey]; ok {
		return nil, errs.New(errs.Invalid, "the metadata key %s is reserved", hive.MetadataKey)
	}
	keys, err := findKeys(fields, opts.PartitionBy)
	if err != nil {
		return nil, err
	}
	s := &shape{whole: whole, keys: keys, schema: whole, parquet: opts.Parquet}
	s.input, s.fields, err = newInput(src, fields, opts.Parquet.Threads)
	if err != nil {
		return nil, err
	}
	for i := range s.fields {
		s.fields[i].NotNull = !whole.Field(i).Nullable
		if keysInFiles || !slices.Contains(keys, i) {
			s.stored = append(s.stored, i)
		}
	}
	if opts.Compat == CompatSpark {
		if err := s.convertForSpark(src.Schema()); err != nil {
			return nil, err
		}
	}
	s.order = s.orderInFiles(factsOf(src).Order)
	if len(keys) == 0 {
		return s, nil
	}
	return s, s.shapePartitions()
}

// schemaToExport returns the source's schema, with the metadata that is true of a file. It drops the mark of a source
// that was one file of a dataset: that describes partitions that these files will not have.
func schemaToExport(src array.RecordReader) (*arrow.Schema, error) {
	if src == nil || src.Schema() == nil || src.Schema().NumFields() == 0 {
		if src != nil && src.Err() != nil {
			return nil, errs.Default(errs.IO, src.Err())
		}
		return nil, errs.New(errs.Invalid, "the source has no columns to export")
	}
	keys := notes.Portable(src.Schema().Metadata())
	delete(keys, hive.MetadataKey)
	return notes.ForFile(notes.Split(src.Schema()), keys), nil
}

// findKeys matches names as SQL does, without regard to case. Readers do too, so a match must be the only one.
func findKeys(fields []column.Field, names []string) ([]int, error) {
	if len(names) > maxKeys {
		return nil, errs.New(errs.Invalid, "%d partition columns are more than the limit of %d", len(names), maxKeys)
	}
	var keys []int
	for _, name := range names {
		matches := func(f column.Field) bool { return strings.EqualFold(f.Name, name) }
		at := slices.IndexFunc(fields, matches)
		switch {
		case at < 0 || name == "":
			return nil, errs.New(errs.Invalid, "cannot partition by %q: the result has no such column", name)
		case slices.ContainsFunc(fields[at+1:], matches):
			return nil, errs.New(errs.Invalid, "cannot partition by %q: the result has two columns of that name", name)
		case slices.Contains(keys, at):
			return nil, errs.New(errs.Invalid, "the partition column %q is named twice", name)
		}
		keys = append(keys, at)
	}
	return keys, nil
}

// shapePartitions sets the schema and the metadata of the files inside partitions.
func (s *shape) shapePartitions() error {
	if len(s.stored) == 0 {
		return errs.New(errs.Invalid, "every column is a partition column, so none is left for the files")
	}
	stored := column.NotedSchema(pick(s.fields, s.stored))
	s.schema = notes.ForFile(stored.Fields(), notes.Unknown(s.whole.Metadata()))

	// Every file describes the keys, and must not name the values that other partitions have.
	keyFields := column.Listed(column.WithoutUnusedCategories(pick(s.fields, s.keys)))
	columns := make([]hive.Column, len(s.keys))
	for i, at := range s.keys {
		field := column.ArrowField(keyFields[i], column.UTF8)
		field.Nullable = true
		if !hive.Supports(field.Type) {
			return errs.New(errs.Invalid, "cannot partition by %q: a directory's name cannot hold a %s",
				s.fields[at].Name, s.fields[at].Type)
		}
		columns[i] = hive.Column{Field: field, Position: at}
	}
	description, err := hive.Encode(columns)
	if err != nil {
		return err
	}
	metadata := map[string]string{hive.MetadataKey: description}
	maps.Copy(metadata, s.parquet.Metadata)
	s.parquet.Metadata = metadata
	return nil
}

func pick[T any](all []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, at := range positions {
		picked[i] = all[at]
	}
	return picked
}

func (s *shape) signature() signature {
	isKey := func(i int) bool { return slices.Contains(s.keys, i) }
	others := slices.DeleteFunc(slices.Clone(s.stored), isKey)
	keys := describe(pick(s.fields, s.keys))
	columns := describe(pick(s.fields, others))
	return signature{keys, columns, s.parquet.Metadata[hive.MetadataKey]}
}

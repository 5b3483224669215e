package bridge

import (
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/hive"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// maxKeys keeps a partition's path within what systems allow.
const maxKeys = 16

// shape says which of a source's columns go into directory names, and which into files.
type shape struct {
	src        array.RecordReader // to be read in place of the caller's
	whole      *arrow.Schema
	fields     []column.Field
	keys, rest []int // positions in whole

	// Of a file inside a partition.
	schema  *arrow.Schema
	parquet parquetio.WriterOptions
}

// newShape may read the source's first record. With keysInFiles, the partition columns go into the files too.
func newShape(src array.RecordReader, opts Options, keysInFiles bool) (s *shape, err error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	if src == nil || src.Schema() == nil || src.Schema().NumFields() == 0 {
		if src != nil && src.Err() != nil {
			return nil, errs.Default(errs.IO, src.Err())
		}
		return nil, errs.New(errs.Invalid, "the source has no columns to export")
	}
	// A source that was one file of a dataset describes partitions that these files will not have.
	var keys, values []string
	for i, key := range src.Schema().Metadata().Keys() {
		if key != hive.MetadataKey {
			keys, values = append(keys, key), append(values, src.Schema().Metadata().Values()[i])
		}
	}
	metadata := arrow.NewMetadata(keys, values)
	s = &shape{whole: arrow.NewSchema(src.Schema().Fields(), &metadata), parquet: opts.Parquet}
	if s.fields, err = column.FromArrow(s.whole); err != nil {
		return nil, err
	}
	if _, ok := opts.Parquet.Metadata[hive.MetadataKey]; ok {
		return nil, errs.New(errs.Invalid, "the metadata key %s is reserved", hive.MetadataKey)
	}
	if err := s.findKeys(opts.PartitionBy); err != nil {
		return nil, err
	}
	// The engine then keeps its dictionaries and views, which the writer takes faster.
	if engine, ok := src.(interface{ AnyLayout() }); ok {
		engine.AnyLayout()
	}
	s.fields, s.src = column.Peek(s.fields, src)
	for i := range s.fields {
		if s.fields[i].NotNull = !s.whole.Field(i).Nullable; keysInFiles || !slices.Contains(s.keys, i) {
			s.rest = append(s.rest, i)
		}
	}
	if len(s.keys) == 0 {
		s.schema = s.whole
		return s, nil
	}
	if len(s.rest) == 0 {
		return nil, errs.New(errs.Invalid, "every column is a partition column, so none is left for the files")
	}
	s.schema = arrow.NewSchema(column.ArrowSchema(pick(s.fields, s.rest), column.UTF8).Fields(), &metadata)
	columns := make([]hive.Column, len(s.keys))
	// Every file describes the keys, and must not name the values that other partitions have.
	keyFields := column.Listed(column.WithoutUnusedCategories(pick(s.fields, s.keys)))
	for i, at := range s.keys {
		columns[i] = hive.Column{Field: column.ArrowField(keyFields[i], column.UTF8), Position: at}
		if columns[i].Field.Nullable = true; !hive.Supports(columns[i].Field.Type) {
			return nil, errs.New(errs.Invalid, "cannot partition by %q: a directory's name cannot hold a %s", s.fields[at].Name, s.fields[at].Type)
		}
	}
	s.parquet.Metadata = map[string]string{}
	maps.Copy(s.parquet.Metadata, opts.Parquet.Metadata)
	s.parquet.Metadata[hive.MetadataKey], err = hive.Encode(columns)
	return s, err
}

// findKeys matches names as SQL does, without regard to case. Readers do too, so a match must be the only one.
func (s *shape) findKeys(names []string) error {
	if len(names) > maxKeys {
		return errs.New(errs.Invalid, "%d partition columns are more than the limit of %d", len(names), maxKeys)
	}
	for _, name := range names {
		matches := func(f column.Field) bool { return strings.EqualFold(f.Name, name) }
		at := slices.IndexFunc(s.fields, matches)
		switch {
		case at < 0 || name == "":
			return errs.New(errs.Invalid, "cannot partition by %q: the result has no such column", name)
		case slices.ContainsFunc(s.fields[at+1:], matches):
			return errs.New(errs.Invalid, "cannot partition by %q: the result has two columns of that name", name)
		case slices.Contains(s.keys, at):
			return errs.New(errs.Invalid, "the partition column %q is named twice", name)
		}
		s.keys = append(s.keys, at)
	}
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
	others := slices.DeleteFunc(slices.Clone(s.rest), func(i int) bool { return slices.Contains(s.keys, i) })
	return signature{describe(pick(s.fields, s.keys)), describe(pick(s.fields, others)), s.parquet.Metadata[hive.MetadataKey]}
}

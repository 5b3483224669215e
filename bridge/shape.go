package bridge

import (
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/notes"
	"github.com/ursusbridge/ursusbridge/internal/base/pick"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/fit"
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

	order      []column.SortedColumn // of the rows
	upsertKeys []int                 // the positions of an upsert's key
}

// newShape describes a source, and may read its first record. The shape of a dataset or a table is complete only once
// the destination has planned it.
func newShape(src array.RecordReader, opts Options, partitionBy []string) (*shape, error) {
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
	keys, err := findColumns(fields, partitionBy, "partition")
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
	}
	if opts.Compat == CompatSpark {
		if err := s.convertForSpark(src.Schema()); err != nil {
			return nil, err
		}
	}
	s.order = factsOf(src).Order
	return s, nil
}

// shapeOfFields describes a source that another process has read.
func shapeOfFields(fields []column.Field, opts Options, partitionBy []string) (*shape, error) {
	keys, err := findColumns(fields, partitionBy, "partition")
	s := &shape{whole: arrow.NewSchema(nil, nil), keys: keys, parquet: opts.Parquet}
	s.setFields(fields)
	return s, err
}

// setFields gives the shape other columns, and keeps the metadata that does not describe the old ones.
func (s *shape) setFields(fields []column.Field) {
	s.fields = fields
	s.whole = notes.ForFile(column.NotedSchema(fields).Fields(), notes.Unknown(s.whole.Metadata()))
	s.schema = s.whole
}

// convert changes the shape's input to a destination's columns, which match its own by name.
func (s *shape) convert(columns []column.Field, opts fit.Options) error {
	converter, err := fit.NewConverter(s.fields, columns, opts)
	if err != nil {
		return err
	}
	moved := func(at int) int { return fit.IndexOf(columns, s.fields[at].Name) }
	for i, at := range s.keys {
		s.keys[i] = moved(at)
	}
	var order []column.SortedColumn
	for _, c := range s.order {
		from := s.fields[c.Position].Type
		c.Position = moved(c.Position)
		if !from.Equal(columns[c.Position].Type) { // another type may sort in another way
			break
		}
		order = append(order, c)
	}
	s.order = order
	s.input = mappedInput(s.input, columns, converter.Convert)
	s.setFields(columns)
	return nil
}

// findUpsertKeys finds an upsert's key among a destination's columns. The source must have it too.
func (s *shape) findUpsertKeys(columns []column.Field, names []string) error {
	inSource, err := findColumns(s.fields, names, "upsert")
	if err != nil {
		return err
	}
	for _, f := range pick.At(s.fields, inSource) {
		at := fit.IndexOf(columns, f.Name)
		switch {
		case at < 0:
			return errs.New(errs.Invalid, "cannot upsert by %q: the destination has no such column", f.Name)
		case columns[at].Type.IsNested():
			return errs.New(errs.Invalid, "cannot upsert by %q: a key cannot be a %s", f.Name, columns[at].Type)
		}
		s.upsertKeys = append(s.upsertKeys, at)
	}
	return nil
}

// storeAllBut makes the files hold every column apart from those at some positions.
func (s *shape) storeAllBut(omitted []int) {
	for i := range s.fields {
		if !slices.Contains(omitted, i) {
			s.stored = append(s.stored, i)
		}
	}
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

// findColumns finds the columns to partition or to upsert by, as verb says. It matches names as SQL does, without
// regard to case. Readers do too, so a match must be the only one.
func findColumns(fields []column.Field, names []string, verb string) ([]int, error) {
	if len(names) > maxKeys {
		return nil, errs.New(errs.Invalid, "%d %s columns are more than the limit of %d", len(names), verb, maxKeys)
	}
	var keys []int
	for _, name := range names {
		matches := func(f column.Field) bool { return strings.EqualFold(f.Name, name) }
		at := slices.IndexFunc(fields, matches)
		switch {
		case at < 0 || name == "":
			return nil, errs.New(errs.Invalid, "cannot %s by %q: the result has no such column", verb, name)
		case slices.ContainsFunc(fields[at+1:], matches):
			return nil, errs.New(errs.Invalid, "cannot %s by %q: the result has two columns of that name", verb, name)
		case slices.Contains(keys, at):
			return nil, errs.New(errs.Invalid, "the %s column %q is named twice", verb, name)
		}
		keys = append(keys, at)
	}
	return keys, nil
}

// shapeFiles sets the schema of the files inside partitions, once the stored columns are known.
func (s *shape) shapeFiles() error {
	if len(s.stored) == 0 {
		return errs.New(errs.Invalid, "every column is a partition column, so none is left for the files")
	}
	for _, key := range pick.At(s.fields, s.keys) {
		if !hive.Supports(column.ArrowField(key, column.UTF8).Type) {
			return errs.New(errs.Invalid, "cannot partition by %q: a directory's name cannot hold a %s", key.Name, key.Type)
		}
	}
	stored := column.NotedSchema(pick.At(s.fields, s.stored))
	s.schema = notes.ForFile(stored.Fields(), notes.Unknown(s.whole.Metadata()))
	return nil
}

// stateKeys makes the footer of each file of a plain dataset describe the partition columns.
func (s *shape) stateKeys() error {
	// Every file describes the keys, and must not name the values that other partitions have.
	keyFields := column.Listed(column.WithoutUnusedCategories(pick.At(s.fields, s.keys)))
	columns := make([]hive.Column, len(s.keys))
	for i, at := range s.keys {
		field := column.ArrowField(keyFields[i], column.UTF8)
		field.Nullable = true
		columns[i] = hive.Column{Field: field, Position: at}
	}
	description, err := hive.Encode(columns)
	if err != nil {
		return err
	}
	s.parquet = withMetadata(s.parquet, hive.MetadataKey, description)
	return nil
}

func withMetadata(opts parquetio.WriterOptions, key, value string) parquetio.WriterOptions {
	metadata := map[string]string{}
	maps.Copy(metadata, opts.Metadata)
	metadata[key] = value
	opts.Metadata = metadata
	return opts
}

func (s *shape) signature() signature {
	isKey := func(i int) bool { return slices.Contains(s.keys, i) }
	others := slices.DeleteFunc(slices.Clone(s.stored), isKey)
	keys := describe(pick.At(s.fields, s.keys))
	columns := describe(pick.At(s.fields, others))
	return signature{keys, columns, s.parquet.Metadata[hive.MetadataKey]}
}

package bridge

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/fit"
	"github.com/ursusbridge/ursusbridge/internal/export/hive"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// parquetFile is a file that a job reads: one of a plain dataset, or one that it has staged.
// Its columns are found by name, and one that it lacks is null.
type parquetFile struct {
	name      string
	open      func(context.Context) (storage.File, error)
	partition []hive.Value // the columns that its path holds
}

// placedVisitor takes rows that follow one another in a file, and the position of the first.
type placedVisitor = func(b *column.Batch, first int64) error

// placing counts the rows for a placedVisitor, from a position on.
func placing(first int64, visit placedVisitor) visitor {
	return func(b *column.Batch) error {
		first += int64(b.Len)
		return visit(b, first-int64(b.Len))
	}
}

func stagedFile(files fileStore, p part, partition []hive.Value) parquetFile {
	open := func(ctx context.Context) (storage.File, error) { return files.open(ctx, p.Part) }
	return parquetFile{name: "the new file in " + p.Dir + "/", open: open, partition: partition}
}

// readAll visits every row. It refuses a file with a column that is not wanted, since that would be lost.
func (p parquetFile) readAll(ctx context.Context, want []column.Field, visit visitor) error {
	return p.with(ctx, func(f *parquetio.File, stored []column.Field) error {
		read, err := p.reader(f, stored, want)
		if err != nil {
			return err
		}
		return read(ctx, nil, visit)
	})
}

// search visits some columns. It passes over the rows that cannot meet every condition, by what the path and the
// footer say. The conditions name wanted columns.
func (p parquetFile) search(
	ctx context.Context, want []column.Field, where []lake.Condition, visit placedVisitor,
) error {
	if mayMatch, err := p.pathAllows(where); err != nil || !mayMatch {
		return err
	}
	return p.with(ctx, func(f *parquetio.File, stored []column.Field) error {
		var chosen []column.Field
		for _, field := range want {
			if at := fit.IndexOf(stored, field.Name); at >= 0 {
				chosen = append(chosen, stored[at])
			}
		}
		read, err := p.reader(f, chosen, want)
		if err != nil {
			return err
		}
		predicates := predicatesFor(f.Schema(), stored, where)
		var first int64
		for group := range f.NumRowGroups() {
			if f.MayMatch(group, predicates) {
				if err := read(ctx, []int{group}, placing(first, visit)); err != nil {
					return err
				}
			}
			first += f.RowGroupRows(group)
		}
		return nil
	})
}

// openParquet reads a footer within a query's memory limit. The caller releases the claim, even after an error.
func openParquet(ctx context.Context, stored storage.File, name string) (*parquetio.File, *mem.Claim, error) {
	claim := mem.NewClaim(ctx, parquetprivate.ReadingFooter)
	opts := parquetio.OpenOptions{Name: name}
	parquetprivate.ChargeFooter(&opts, claim)
	f, err := parquetio.Open(stored, stored.Size(), opts)
	return f, claim, err
}

func (p parquetFile) with(ctx context.Context, use func(f *parquetio.File, stored []column.Field) error) error {
	opened, err := p.open(ctx)
	if err != nil {
		return err
	}
	defer opened.Close()
	f, claim, err := openParquet(ctx, opened, p.name)
	defer claim.Release()
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	stored, err := column.FromArrow(f.Schema())
	if err != nil {
		return p.named(err)
	}
	return use(f, stored)
}

func (p parquetFile) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", p.name, err)
}

// groupReader visits the rows of some row groups, or of all for nil.
type groupReader = func(ctx context.Context, groups []int, visit visitor) error

// reader returns the way to read some of a file's columns, and those of its path, as the wanted ones.
func (p parquetFile) reader(f *parquetio.File, chosen, want []column.Field) (groupReader, error) {
	opts := fit.Options{FillMissing: true, Defaults: map[int]*column.Vector{}}
	for _, v := range p.partition {
		if at := fit.IndexOf(want, v.Key); at >= 0 {
			value, err := parseValue(want[at].Type, v)
			if err != nil {
				return nil, p.named(err)
			}
			opts.Defaults[at] = value
		}
	}
	converter, err := fit.NewConverter(chosen, want, opts)
	if err != nil {
		return nil, p.named(err)
	}
	paths := make([][]string, len(chosen))
	for i, field := range chosen {
		paths[i] = []string{field.Name}
	}
	return func(ctx context.Context, groups []int, visit visitor) error {
		readOpts := lake.RereadOptions(paths)
		readOpts.RowGroups = groups
		records, err := f.Read(ctx, readOpts)
		if err != nil {
			return err
		}
		defer records.Release()
		var importer column.Importer
		for records.Next() {
			b, err := importer.Batch(records.RecordBatch(), chosen)
			if err == nil {
				b, err = converter.Convert(b)
			}
			if err != nil {
				return p.named(err)
			}
			if err := visit(b); err != nil {
				return err
			}
		}
		return cmp.Or(ctx.Err(), records.Err())
	}, nil
}

// parseValue returns the value of a partition's directory as one row of a type.
func parseValue(t *column.Type, v hive.Value) (*column.Vector, error) {
	parsed, err := hive.Parse(column.ArrowField(column.Field{Type: t}, column.UTF8).Type, []hive.Value{v})
	if err != nil {
		return nil, err
	}
	return new(column.Importer).Vector(parsed.Data(), t)
}

func (p parquetFile) pathAllows(where []lake.Condition) (bool, error) {
	for _, c := range where {
		field := c.Path.Leaf()
		at := slices.IndexFunc(p.partition, func(v hive.Value) bool { return v.Key == field.Name })
		if at < 0 {
			continue
		}
		value, err := parseValue(field.Type, p.partition[at])
		if err != nil {
			return false, p.named(err)
		}
		file := lake.File{Partition: map[int]*column.Vector{field.ID: value}}
		if !file.MayMatch([]lake.Condition{c}) {
			return false, nil
		}
	}
	return true, nil
}

// predicatesFor returns the conditions on the columns that a file stores in just their types.
func predicatesFor(schema *arrow.Schema, stored []column.Field, where []lake.Condition) []parquetio.Predicate {
	var predicates []parquetio.Predicate
	for _, c := range where {
		field := c.Path.Leaf()
		at := fit.IndexOf(stored, field.Name)
		if at < 0 || !stored[at].Type.Equal(field.Type) {
			continue
		}
		exporter := column.NewExporter([]column.Field{{Type: field.Type}}, column.UTF8)
		records, err := exporter.Records(&column.Batch{Cols: []*column.Vector{c.Values}, Len: c.Values.Len})
		if err != nil || len(records) != 1 {
			continue
		}
		// The same column type may stand for other bytes, as DATE does for Arrow's date64.
		if values := records[0].Column(0); values.DataType().ID() == schema.Field(at).Type.ID() {
			predicates = append(predicates, parquetio.Predicate{Column: []string{stored[at].Name}, Op: c.Op, Values: values})
		}
	}
	return predicates
}

package delta

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// These name kinds of action, each with a field that is never null in it. A row group without that field is skipped.
var (
	headActions = [][]string{
		{"protocol", "minReaderVersion"}, {"metaData", "schemaString"}, {"txn", "appId"},
		{"domainMetadata", "domain"}, {"sidecar", "path"},
	}
	fileActions = [][]string{{"add", "path"}, {"remove", "path"}}
)

// The fields in which a checkpoint may repeat those of an add action, in the table's own types.
const (
	typedStatsField     = "stats_parsed"
	typedPartitionField = "partitionValues_parsed"
)

func isJSON(path string) bool { return strings.HasSuffix(path, ".json") }

// readCheckpointHead replays all of the checkpoint but the file actions that are in Parquet.
func (s *state) readCheckpointHead(ctx context.Context, claim *mem.Claim) error {
	for _, file := range s.checkpoint {
		visit := func(a action) error {
			if a.Sidecar == nil {
				s.apply(file.Path, a)
				return nil
			}
			path, err := s.resolve(s.path("_sidecars"), a.Sidecar.Path)
			s.sidecars = append(s.sidecars, path)
			return err
		}
		if !isJSON(file.Path) {
			rows, err := s.readParquet(ctx, file.Path, headActions, charging(claim, visit))
			if err != nil {
				return err
			}
			s.checkpointRows += rows
			continue
		}
		actions, err := s.readJSON(ctx, file.Path)
		if err != nil {
			return err
		}
		for _, a := range actions {
			if err := visit(a); err != nil {
				return err
			}
		}
	}
	if len(s.checkpoint) == 0 {
		return nil
	}
	return s.checkDescribed(s.checkpoint[0].Path)
}

// readCheckpointFiles visits the file actions that readCheckpointHead left.
func (s *state) readCheckpointFiles(ctx context.Context, visit func(action) error) error {
	paths := slices.Clone(s.sidecars)
	for _, file := range s.checkpoint {
		if !isJSON(file.Path) {
			paths = append(paths, file.Path)
		}
	}
	for _, path := range paths {
		if _, err := s.readParquet(ctx, path, fileActions, visit); err != nil {
			return err
		}
	}
	return nil
}

// readParquet visits the actions of some kinds in one file, and returns how many it has of any kind.
func (l *log) readParquet(ctx context.Context, path string, kinds [][]string, visit func(action) error) (int64, error) {
	file, done, err := lake.OpenParquet(ctx, l.access, path)
	if err != nil {
		return 0, err
	}
	defer done()
	records, err := file.Read(ctx, readOptions(file, kinds))
	if err != nil {
		return 0, err
	}
	defer records.Release()
	fields, err := column.FromParquet(records.Schema())
	if err != nil {
		return 0, damaged(path, "%w", err)
	}
	rowType := column.StructOf(fields...)
	decode, err := newDecoder(rowType, reflect.TypeFor[action]())
	if err != nil {
		return 0, damaged(path, "%w", err)
	}
	var importer column.Importer
	decoding := newClaim(ctx, path)
	defer decoding.Release()
	for records.Next() {
		b, err := importer.Batch(records.RecordBatch(), fields)
		if err != nil {
			return 0, damaged(path, "%w", err)
		}
		// An action is charged once it is decoded. This covers the one that is under way, which may be the whole batch.
		if err := decoding.Resize(b.Size()); err != nil {
			return 0, err
		}
		if err := visitRows(path, column.NewNested(rowType, b.Len, b.Cols, nil), decode, visit); err != nil {
			return 0, err
		}
	}
	return file.NumRows(), cmp.Or(ctx.Err(), records.Err())
}

// readOptions picks the columns and the row groups that have some kinds of action.
func readOptions(file *parquetio.File, kinds [][]string) parquetio.ReadOptions {
	opts := parquetio.ReadOptions{Columns: [][]string{}, RowGroups: []int{}, BatchRows: column.BatchRows, Threads: 1}
	kinds = slices.DeleteFunc(slices.Clone(kinds), func(kind []string) bool { return !file.Schema().HasField(kind[0]) })
	for _, kind := range kinds {
		opts.Columns = append(opts.Columns, kind[:1])
	}
	for group := range file.NumRowGroups() {
		mayHave := func(kind []string) bool {
			return file.MayMatch(group, []parquetio.Predicate{{Column: kind, Op: parquetio.NotNull}})
		}
		if slices.ContainsFunc(kinds, mayHave) {
			opts.RowGroups = append(opts.RowGroups, group)
		}
	}
	return opts
}

func visitRows(path string, rows *column.Vector, decode decoder, visit func(action) error) error {
	var typedStats *column.Vector
	if at := kidNamed(rows.Type, "add"); at >= 0 {
		if kid := kidNamed(rows.Kids[at].Type, typedStatsField); kid >= 0 {
			typedStats = rows.Kids[at].Kids[kid]
		}
	}
	var a action
	target := reflect.ValueOf(&a).Elem()
	for row := range rows.Len {
		a = action{}
		decode(rows, row, target)
		if lacks := a.lacks(); lacks != "" {
			return errs.New(errs.Data, "%s is damaged: an action has no %s", path, lacks)
		}
		if a.Add != nil && a.Add.Stats == "" && typedStats != nil {
			a.Add.Stats = statsFromStruct(typedStats, row)
		}
		if err := visit(a); err != nil {
			return err
		}
	}
	return nil
}

package files

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/formats/parquetfile"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	_ "github.com/ursusbridge/ursusbridge/internal/lake/delta" // registers the format
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// TableFunctions gives the format that each of the table functions for lake tables reads.
var TableFunctions = map[string]string{"delta_scan": lake.Delta, "iceberg_scan": lake.Iceberg}

// table is one snapshot of a lake table as a source. Its metadata has the columns, so a file is opened only by a scan
// that cannot rule it out.
type table struct {
	snapshot *lake.Snapshot
	fields   []column.Field
	// share, for a result partition, has the paths of the files to read. Each has its row groups, or nil for all.
	share map[string][]int

	stats  func() source.Stats
	reader *parquetfile.Reader
}

// OfSnapshot returns the live rows of a snapshot as a source.
func OfSnapshot(s *lake.Snapshot) source.Source { return newTable(s) }

func newTable(s *lake.Snapshot) *table {
	t := &table{snapshot: s, fields: lake.Columns(s.Fields), reader: &parquetfile.Reader{Int96Unit: lake.Int96Unit}}
	t.stats = sync.OnceValue(t.estimate)
	return t
}

func openTable(
	ctx context.Context, access storage.Access, formatName string, paths []string, given map[string]*column.Vector,
) (source.Source, error) {
	tableFunction := formatName + "_scan"
	if len(paths) != 1 {
		return nil, errs.New(errs.Invalid, "%s reads one table: join several with UNION ALL", tableFunction)
	}
	var at lake.At
	known := fileio.Options{
		"version":   func(o *fileio.Option) { at.Version = versionOption(o) },
		"timestamp": func(o *fileio.Option) { at.Time = timeOption(o) },
	}
	if formatName == lake.Iceberg { // These are the names that DuckDB has.
		known["snapshot_from_id"] = known["version"]
		known["snapshot_from_timestamp"] = known["timestamp"]
	}
	if err := known.Parse(tableFunction, given); err != nil {
		return nil, err
	}
	if len(given) > 1 {
		return nil, errs.New(errs.Invalid, "%s takes one version or one timestamp, not both", tableFunction)
	}
	format, err := lake.Lookup(formatName)
	if err != nil {
		return nil, err
	}
	snapshot, err := format.Open(ctx, access, paths[0], at)
	if err != nil {
		return nil, err
	}
	return newTable(snapshot), nil
}

func versionOption(o *fileio.Option) *int64 {
	version, err := strconv.ParseInt(o.Text(), 10, 64)
	o.Expect(err == nil, "a whole number")
	return &version
}

// timeOption takes a time without a zone as UTC, so that it picks the same version in every session.
func timeOption(o *fileio.Option) *time.Time {
	text := column.Strings(column.Of(column.String), o.Text())
	instant := column.TimestampOf(arrow.Microsecond, "UTC")
	cast, err := function.BindCast(&function.Env{Zone: "UTC"}, text.Type, instant, false)
	var micros *column.Vector
	if err == nil {
		micros, err = cast.Eval([]*column.Vector{text}, 1)
	}
	o.Expect(err == nil, "a timestamp, such as '2025-01-31 12:00:00+00'")
	if err != nil {
		return nil
	}
	return new(time.UnixMicro(column.At[int64](micros, 0)).UTC())
}

func (t *table) Fields() []column.Field { return t.fields }

func (t *table) Stats() source.Stats { return t.stats() }

// estimate takes the range that an integer or a date spans in the sample for the number of its distinct values.
func (t *table) estimate() source.Stats {
	stats := source.Stats{Rows: t.snapshot.Rows, Distinct: make([]int64, len(t.fields))}
	for i, f := range t.snapshot.Fields {
		if f.Type.Kind != column.Int32 && f.Type.Kind != column.Int64 && f.Type.Kind != column.Date {
			continue
		}
		var ends []int64
		for _, file := range t.snapshot.Sample {
			if s := file.StatsOf(lake.Path{f}); s.Min != nil && s.Max != nil {
				ends = append(ends, integerOf(s.Min), integerOf(s.Max))
			}
		}
		if len(ends) > 0 {
			stats.Distinct[i] = max(slices.Max(ends)-slices.Min(ends)+1, 0)
		}
	}
	return stats
}

func integerOf(v *column.Vector) int64 {
	if v.Type.Kind == column.Int64 {
		return column.At[int64](v, 0)
	}
	return int64(column.At[int32](v, 0))
}

// version identifies the snapshot.
func (t *table) version() string {
	s := t.snapshot
	if s.Version == nil {
		return s.Location
	}
	return fmt.Sprint(s.Location, "@", *s.Version)
}

// lakePath returns the fields along a path.
func (t *table) lakePath(path source.Path) lake.Path {
	out := make(lake.Path, len(path))
	fields := t.snapshot.Fields
	for depth, index := range path {
		out[depth] = fields[index]
		fields = fields[index].Children
	}
	return out
}

// matchingFiles returns the files that a request's bounds leave, in order.
func (t *table) matchingFiles(ctx context.Context, req source.Request) ([]*lake.File, error) {
	var where []lake.Condition
	for _, b := range req.Bounds {
		path := t.lakePath(req.Columns[b.Column])
		where = append(where, lake.Condition{Path: path, Op: parquetfile.Ops[b.Op], Values: b.Values})
	}
	all, err := t.snapshot.Files(ctx, where)
	if err != nil {
		return nil, err
	}
	var matching []*lake.File
	for _, file := range all {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		_, inShare := t.share[file.Path]
		if (inShare || t.share == nil) && file.MayMatch(where) {
			matching = append(matching, file)
		}
	}
	return matching, nil
}

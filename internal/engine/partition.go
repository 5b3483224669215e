package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/engine/optimize"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/sql"
	"github.com/ursusbridge/ursusbridge/internal/formats/files"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

const descriptorVersion = 1

// descriptor is a result partition: a query, the versions of what it read, and the share of its one source to read.
// The session that reads it binds the query again, and reaches only the files that it could reach by itself.
type descriptor struct {
	Version  int       `json:"ursus_partition"`
	SQL      string    `json:"sql"`
	Params   []byte    `json:"params,omitempty"` // an Arrow IPC stream, in the script's order
	Schema   string    `json:"schema"`
	Zone     string    `json:"zone"`
	Strings  string    `json:"strings"`
	Sums     string    `json:"integer_sums,omitempty"`
	Now      time.Time `json:"now"`
	Database uint64    `json:"database,string"`
	Dir      string    `json:"dir,omitempty"`
	WorkDir  string    `json:"work_dir,omitempty"`

	Relations map[string]string `json:"relations,omitempty"` // versions by name
	Files     map[string]bool   `json:"files,omitempty"`     // versions, when the files are read whole
	FilePart  []byte            `json:"file_part,omitempty"`
	RowRanges [][2]int64        `json:"rows,omitempty"` // of a stored table
}

// recorder notes in a descriptor what the binder reads.
type recorder struct {
	*descriptor
	opened []source.Source
}

func newRecorder(sc *scope, query string, params *column.Batch) (*recorder, error) {
	encoded, err := encodeParams(params)
	if err != nil {
		return nil, err
	}
	return &recorder{descriptor: &descriptor{
		Version:   descriptorVersion,
		SQL:       query,
		Params:    encoded,
		Schema:    sc.schema,
		Zone:      sc.Zone,
		Strings:   sc.Strings,
		Sums:      sc.IntegerSums,
		Now:       sc.funcs.Now,
		Database:  sc.db.id,
		Relations: map[string]string{},
		Files:     map[string]bool{},
	}}, nil
}

func (r *recorder) relation(name, version string) error {
	if version != "" {
		r.Relations[name] = version
	}
	return nil
}

func (r *recorder) open(
	ctx context.Context, sc *scope, function string, paths []string, options fileOptions,
) (source.Source, error) {
	src, err := files.Open(ctx, sc.access, function, paths, options)
	if err != nil {
		return nil, err
	}
	version, ok := files.Version(src)
	if !ok {
		return nil, errs.New(errs.Invalid, "%s can be read only once, so it cannot be in a partition", paths[0])
	}
	r.Files[version] = true
	r.opened = append(r.opened, src)
	r.WorkDir = sc.access.WorkDir
	if r.WorkDir == "" {
		r.WorkDir, _ = os.Getwd()
	}
	return src, nil
}

// Partitions describes a query's result as result partitions, which in order make it up. It runs nothing.
// want is how many to aim for, or 0 to go by the source's size.
func (s *Session) Partitions(ctx context.Context, c Command, want int) (schema *arrow.Schema, out [][]byte, err error) {
	ctx, ledger := mem.OpenLedger(ctx, s.db.budget)
	defer ledger.Close()
	script, params, err := c.parse(ctx)
	if err != nil {
		return nil, nil, err
	}
	var parts []descriptor
	err = s.look(ctx, c.Settings, func(sc *scope) error {
		r, err := newRecorder(sc, c.SQL, params)
		if err != nil {
			return err
		}
		sc.watcher = r
		// Each row of parameters may name other files, so all are bound.
		var q *plan.Query
		for row := range max(params.Len, 1) {
			q, err = sc.bindQuery(ctx, script, params, row)
			if err != nil {
				return err
			}
		}
		if sc.db.store != nil && len(r.Relations) > 0 {
			r.Dir = sc.db.store.Dir()
		}
		schema = column.ArrowSchema(q.Fields, stringModes[sc.Strings])
		if params.Len == 1 {
			parts, err = r.split(ctx, sc, q, want)
		}
		if len(parts) == 0 {
			parts = []descriptor{*r.descriptor}
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	for _, part := range parts {
		data, err := json.Marshal(part)
		if err != nil {
			return nil, nil, err
		}
		out = append(out, data)
	}
	return schema, out, nil
}

func (sc *scope) bindQuery(
	ctx context.Context, script *sql.Script, params *column.Batch, row int,
) (*plan.Query, error) {
	if script.Len() == 1 {
		st, err := sc.bind(ctx, script, 0, sc.env(rowOf(params, row)))
		if q, ok := st.(*plan.Query); ok || err != nil {
			return q, err
		}
	}
	return nil, errs.New(errs.Invalid, "only a single query has partitions")
}

// splittableScan returns the scan of a plan that treats each row by itself, or nil for any other plan.
func splittableScan(node plan.Node) *plan.Scan {
	for {
		switch n := node.(type) {
		case *plan.Scan:
			return n
		case *plan.Project, *plan.Filter, *plan.Unnest:
			node = *n.Inputs()[0]
		default:
			return nil
		}
	}
}

// Unless the caller says how many result partitions it wants, there are enough to keep a few workers busy, and more
// for a source that is large.
const (
	minPartitions       = 4
	partitionsPerThread = 2
	partitionRows       = 2 << 20
)

// split divides a query by its source. It returns nothing if the query cannot be divided.
func (r *recorder) split(ctx context.Context, sc *scope, q *plan.Query, want int) ([]descriptor, error) {
	root, err := optimize.Plan(q.Root)
	if err != nil {
		return nil, err
	}
	scan := splittableScan(root)
	if scan == nil {
		return nil, nil
	}
	if want == 0 {
		want = max(minPartitions, partitionsPerThread*sc.Threads, int(scan.Source.Stats().Rows/partitionRows))
	}
	if len(r.opened) == 1 && r.opened[0] == scan.Source {
		return r.splitFiles(ctx, scan, want)
	}
	table, ok := scan.Source.(catalog.Table)
	isInDirectory := ok && r.Dir != "" && table.Name != ""
	if isInDirectory {
		return r.splitTable(table, scan, want)
	}
	return nil, nil
}

func (r *recorder) splitFiles(ctx context.Context, scan *plan.Scan, want int) (parts []descriptor, err error) {
	shares, err := files.Split(ctx, scan.Source, scan.Paths, scan.Bounds, want)
	if err != nil {
		return nil, err
	}
	for _, share := range shares {
		// A share names its own files and their versions.
		part := *r.descriptor
		part.Files = nil
		part.WorkDir = ""
		part.FilePart = share
		parts = append(parts, part)
	}
	return parts, nil
}

func (r *recorder) splitTable(table catalog.Table, scan *plan.Scan, want int) (parts []descriptor, err error) {
	shares, err := table.Split(&source.Request{Columns: scan.Paths, Bounds: scan.Bounds}, want)
	if err != nil {
		return nil, err
	}
	for _, share := range shares {
		part := *r.descriptor
		part.RowRanges = share
		parts = append(parts, part)
	}
	return parts, nil
}

func encodeParams(params *column.Batch) ([]byte, error) {
	if len(params.Cols) == 0 && params.Len == 1 {
		return nil, nil
	}
	exporter := column.NewExporter(batchSource(params).Fields(), column.UTF8)
	records, err := exporter.Records(params)
	if err != nil {
		return nil, err
	}
	var stream bytes.Buffer
	w := ipc.NewWriter(&stream, ipc.WithSchema(exporter.Schema()))
	for _, rec := range records {
		if err := w.Write(rec); err != nil {
			return nil, err
		}
	}
	err = w.Close()
	return stream.Bytes(), err
}

package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/engine/optimize"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/store"
	"github.com/ursusbridge/ursusbridge/internal/formats/files"
	"github.com/ursusbridge/ursusbridge/internal/formats/ipcio"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

const changedSince = "has changed since the partitions were made"

func errBadDescriptor() error {
	return errs.New(errs.Invalid, "this is not a partition descriptor of ursusbridge, or it is damaged")
}

// ReadPartition runs one of the result partitions that Partitions gave, here or in another process.
func (s *Session) ReadPartition(ctx context.Context, data []byte) (*Result, error) {
	result, err := s.partition(ctx, data, Settings{})
	if err != nil {
		return nil, err
	}
	return result.started()
}

func decodeDescriptor(data []byte) (*descriptor, error) {
	d := &descriptor{}
	err := json.Unmarshal(data, d)
	// A later version may not decode, so its number is looked at before the error.
	if d.Version > descriptorVersion {
		return nil, errs.New(errs.Unsupported, "the partition descriptor has version %d, and this release reads version %d",
			d.Version, descriptorVersion)
	}
	if err != nil || d.Version < 1 {
		return nil, errBadDescriptor()
	}
	return d, nil
}

// partition returns the result of a descriptor, not yet started. settings win over the descriptor's, except for the
// time zone, which decides values.
func (s *Session) partition(ctx context.Context, data []byte, settings Settings) (result *Result, err error) {
	d, err := decodeDescriptor(data)
	if err != nil {
		return nil, err
	}
	var described Settings
	params, err := d.params(ctx, s)
	err = cmp.Or(err,
		described.Set(OptionStrings, d.Strings),
		described.Set(OptionTimeZone, d.Zone),
		described.Set(OptionIntegerSums, d.Sums))
	if err != nil {
		return nil, errBadDescriptor()
	}
	settings = Settings{Zone: d.Zone, IntegerSums: d.Sums}.Over(settings).Over(described)
	err = s.look(ctx, settings, func(sc *scope) (err error) {
		sc.schema = d.Schema
		sc.funcs.Now = d.Now
		sc.watcher = d
		result, err = s.runPartition(ctx, sc, d, params)
		return err
	})
	return result, err
}

// runPartition finds the catalog that holds the descriptor's tables, and runs its query there.
func (s *Session) runPartition(ctx context.Context, sc *scope, d *descriptor, params *Params) (*Result, error) {
	readsTables := len(d.Relations) > 0
	if readsTables && d.Dir == "" && d.Database != s.db.id {
		return nil, errs.New(errs.NotFound, "the partition reads a table in the memory of another database or process, "+
			"or one that is attached there: use files or a database directory")
	}
	isOurDirectory := s.db.store != nil && s.db.store.Dir() == d.Dir
	if readsTables && d.Dir != "" && !isOurDirectory {
		return d.runInDirectory(ctx, sc, params)
	}
	// The open transaction goes first, since it may have written what was described. If it is too old to hold that
	// version, the latest state may.
	result, err := d.run(ctx, sc, params)
	if s.txn == nil || errs.KindOf(err) != errs.State {
		return result, err
	}
	return d.runOnLatest(ctx, sc, s.db.catalog, params)
}

func (d *descriptor) runInDirectory(ctx context.Context, sc *scope, params *Params) (*Result, error) {
	dir, err := sc.access.Canonical(d.Dir)
	if err != nil {
		return nil, err
	}
	other, err := store.Open(dir, store.Options{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer other.Close()
	return d.runOnLatest(ctx, sc, other.Catalog(), params)
}

func (d *descriptor) runOnLatest(ctx context.Context, sc *scope, c *catalog.Catalog, params *Params) (*Result, error) {
	latest, err := c.Begin()
	if err != nil {
		return nil, err
	}
	defer latest.Release()
	sc.txn = &txn{main: latest, temp: sc.txn.temp}
	return d.run(ctx, sc, params)
}

func (d *descriptor) params(ctx context.Context, s *Session) (_ *Params, err error) {
	defer errs.Recover(&err)
	if d.Params == nil {
		return nil, nil
	}
	schema, records, err := ipcio.ReadAll(d.Params)
	if err != nil {
		return nil, err
	}
	stream, err := array.NewRecordReader(schema, records)
	if err != nil {
		return nil, err
	}
	defer stream.Release()
	return s.ReadParams(ctx, stream)
}

func (d *descriptor) run(ctx context.Context, sc *scope, bound *Params) (*Result, error) {
	script, params, err := Command{SQL: d.SQL, Params: bound}.parse(ctx)
	if err != nil {
		return nil, err
	}
	q, err := sc.bindQuery(ctx, script, params, 0)
	if err != nil {
		return nil, err
	}
	if d.RowRanges == nil {
		return sc.repeat(ctx, q, params.Len, func(sc *scope, row int) (plan.Statement, error) {
			return sc.bindQuery(ctx, script, params, row)
		}), nil
	}
	root, err := optimize.Plan(q.Root)
	if err != nil {
		return nil, err
	}
	scan := splittableScan(root)
	if scan == nil {
		return nil, errBadDescriptor()
	}
	table, ok := scan.Source.(catalog.Table)
	if !ok {
		return nil, errBadDescriptor()
	}
	scan.Source = table.Only(d.RowRanges)
	return sc.result(ctx, q.Fields, func() (next plan.Node, _ error) {
		next, root = root, nil
		return next, nil
	}), nil
}

func (d *descriptor) relation(name, version string) error {
	if d.Relations[name] != version {
		return errs.New(errs.State, "%s %s, or is private to the connection that made them", name, changedSince)
	}
	return nil
}

func (d *descriptor) open(
	ctx context.Context, sc *scope, function string, paths []string, options fileOptions,
) (source.Source, error) {
	if d.FilePart != nil {
		return files.OpenPart(ctx, sc.access, d.FilePart)
	}
	// A relative path means what it meant where the descriptor was made.
	here, _ := os.Getwd()
	if cmp.Or(sc.access.WorkDir, here) != d.WorkDir {
		paths = slices.Clone(paths)
		for i, path := range paths {
			if storage.IsRelative(path) {
				paths[i] = d.WorkDir + string(filepath.Separator) + path
			}
		}
	}
	src, err := files.Open(ctx, sc.access, function, paths, options)
	if err != nil {
		return nil, err
	}
	version, _ := files.Version(src)
	if !d.Files[version] {
		return nil, errs.New(errs.IO, "%s %s", paths[0], changedSince)
	}
	return src, nil
}

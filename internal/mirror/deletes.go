package mirror

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/pick"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/keyset"
	"github.com/ursusbridge/ursusbridge/internal/remote/postgres"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// deleteSearch finds the rows of the mirror that the source has deleted. Those leave no trace there, so:
//
//  1. Each row of the source that has not changed is in the mirror. The mirror's other rows were replaced or deleted.
//  2. Looking up the changed keys in the mirror shows how many were replaced, and so how many were deleted.
//  3. If any were, the keys of both sides are compared within a region, and then within wider ones, until that many
//     are found.
//
// Keys are compared as the mirror stores them. A key that changes from 1.0 to 1.00 is thus deleted and added.
type deleteSearch struct {
	session *postgres.Session
	table   *table
	server  server
	mirror  *contents // of the key's columns
	changed string    // SQL that holds for the source's changed rows
	newSet  func() *keyset.Set

	sourceRows, mirrorRows, changedRows int64
	changedKeys                         *keyset.Set
	lowestChanged                       int64 // in the key's first column, if that is an integer
}

// positions are rows of the mirror, by the numbers of their files.
type positions map[int]*roaring64.Bitmap

func newDeleteSearch(ctx context.Context, t *transfer, sourceRows int64, changed string) (*deleteSearch, error) {
	mirror, err := t.dest.openContents(ctx, t.outcome.Path, pick.At(t.table.fields, t.table.key))
	if err != nil {
		return nil, err
	}
	scratch := func() (localfs.FS, string) { return t.dest.store.Scratch(t.dest.root) }
	s := &deleteSearch{
		session:       t.snap.session,
		table:         t.table,
		server:        t.snap.server,
		mirror:        mirror,
		changed:       changed,
		newSet:        func() *keyset.Set { return keyset.New(ctx, keyset.Config{Fields: mirror.fields, Scratch: scratch}) },
		sourceRows:    sourceRows,
		mirrorRows:    t.earlier.Rows,
		lowestChanged: math.MaxInt64,
	}
	s.changedKeys = s.newSet()
	return s, nil
}

func (s *deleteSearch) close() { s.changedKeys.Close() }

// noteChanged takes rows of the source that are new or changed.
func (s *deleteSearch) noteChanged(b *column.Batch) error {
	keys, err := s.mirror.fromSource.Convert(&column.Batch{Cols: pick.At(b.Cols, s.table.key), Len: b.Len})
	if err != nil || b.Len == 0 {
		return err
	}
	s.changedRows += int64(b.Len)
	if s.startsWithInteger() {
		s.lowestChanged = min(s.lowestChanged, slices.Min(integersOf(keys.Cols[0])))
	}
	return s.changedKeys.Add(keys, keyset.Delete)
}

func (s *deleteSearch) startsWithInteger() bool { return s.mirror.fields[0].Type.IsInteger() }

// outdatedRows counts the rows of the mirror that were replaced or deleted.
func (s *deleteSearch) outdatedRows() int64 { return s.mirrorRows - (s.sourceRows - s.changedRows) }

// checkCounts refuses an upsert after which the mirror would not have as many rows as the source.
func (s *deleteSearch) checkCounts(replaced, deleted int64) error {
	if replaced+deleted != s.outdatedRows() {
		return errMiscounted
	}
	return nil
}

// deletedKeys returns the keys of the deleted rows, once all changed rows are noted.
func (s *deleteSearch) deletedKeys(ctx context.Context) (array.RecordReader, error) {
	deleted, err := s.find(ctx)
	if err != nil {
		return nil, err
	}
	return readerOf(s.mirror.fields, func(visit visitor) error {
		for file, rows := range deleted {
			if err := s.mirror.scanFile(ctx, file, only(rows, s.mirror.fields, visit)); err != nil {
				return err
			}
		}
		return nil
	}), nil
}

// only returns a visitor for a file's batches that hands on the rows at some positions.
func only(positions *roaring64.Bitmap, fields []column.Field, visit visitor) func(*column.Batch, int64) error {
	next := positions.Iterator()
	return func(b *column.Batch, first int64) error {
		var rows []int32
		for next.HasNext() && int64(next.PeekNext()) < first+int64(b.Len) {
			rows = append(rows, int32(int64(next.Next())-first))
		}
		if len(rows) == 0 {
			return nil
		}
		return visit(column.Conform(b.Filter(rows), fields))
	}
}

func (s *deleteSearch) find(ctx context.Context) (positions, error) {
	missing, err := s.countDeleted(ctx)
	if err != nil || missing == 0 {
		return nil, err
	}
	if missing < 0 {
		return nil, errMiscounted
	}
	for _, choose := range []func(context.Context) (*region, error){s.ends, s.unequalBuckets, everywhere} {
		within, err := choose(ctx)
		if err != nil {
			return nil, err
		}
		if within == nil {
			continue
		}
		deleted, err := s.compare(ctx, within)
		if err != nil || deleted.count() == missing {
			return deleted, err
		}
	}
	return nil, errMiscounted
}

func (s *deleteSearch) countDeleted(ctx context.Context) (int64, error) {
	if s.outdatedRows() <= 0 || s.changedRows == 0 {
		return s.outdatedRows(), nil
	}
	var gap *span
	if s.startsWithInteger() && s.lowestChanged > math.MinInt64 {
		gap = &span{math.MinInt64, s.lowestChanged - 1}
	}
	if err := s.mirror.scan(ctx, gap, s.changedKeys.Probe); err != nil {
		return 0, err
	}
	replaced, err := s.changedKeys.Finish()
	return s.outdatedRows() - positions(replaced.Rows).count(), err
}

// compare returns the rows of the mirror within a region whose keys the source lacks.
func (s *deleteSearch) compare(ctx context.Context, within *region) (positions, error) {
	sourceKeys := s.newSet()
	defer sourceKeys.Close()
	sql := s.table.query(strings.Join(s.keyExpressions(), ", "), within.condition)
	err := eachBatch(ctx, s.session, sql, func(b *column.Batch) error {
		keys, err := s.mirror.fromSource.Convert(b)
		if err != nil {
			return err
		}
		return sourceKeys.Add(keys, keyset.Delete)
	})
	if err != nil {
		return nil, err
	}
	candidates, err := s.probe(ctx, sourceKeys, within)
	if err != nil {
		return nil, err
	}
	present, err := sourceKeys.Finish()
	for file, rows := range present.Rows {
		candidates[file].AndNot(rows)
		if candidates[file].IsEmpty() {
			delete(candidates, file)
		}
	}
	return candidates, err
}

// probe looks up the mirror's rows within a region in a set of keys, and returns those rows.
func (s *deleteSearch) probe(ctx context.Context, keys *keyset.Set, within *region) (positions, error) {
	probed := positions{}
	var mu sync.Mutex
	err := s.mirror.scan(ctx, within.gap, func(b *column.Batch, file int, first int64) error {
		inside := within.rowsOf(b)
		rows := inside.Rows(b.Len)
		if len(rows) == 0 {
			return nil
		}
		mu.Lock()
		probed.add(file, first, rows)
		mu.Unlock()
		// The keys outside the region become nulls, which Probe skips.
		masked := b.Map(b.Len, func(v *column.Vector) *column.Vector { return v.Plain().Masked(inside) })
		return keys.Probe(masked, file, first)
	})
	return probed, err
}

func (s *deleteSearch) keyExpressions() []string { return pick.At(s.table.expressions, s.table.key) }

func (p positions) add(file int, first int64, rows []int32) {
	if p[file] == nil {
		p[file] = roaring64.New()
	}
	for _, row := range rows {
		p[file].Add(uint64(first) + uint64(row))
	}
}

func (p positions) count() (n int64) {
	for _, rows := range p {
		n += int64(rows.GetCardinality())
	}
	return n
}

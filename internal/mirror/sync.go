package mirror

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/remote/postgres"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// Options configure a sync.
type Options struct {
	Source    postgres.Options
	Selection Selection

	Access storage.Access
	// Format is that of a new mirror. Empty means the format that the mirror has, or else Parquet.
	Format  bridge.Format
	Parquet parquetio.WriterOptions

	// Full copies every table whole.
	Full bool
	// Verify compares each table with the source once it is published.
	Verify bool

	// Started, Progress and Finished follow the work, on the goroutine that called Sync. They must be set.
	Started  func(table Name, position, tables int)
	Progress func(bridge.Result)
	Finished func(Outcome)
}

// maxStaleSnapshots is how many snapshots a run gives up because tables are being created or rewritten.
const maxStaleSnapshots = 5

// errStartOver ends a pass over the tables whose snapshot is lost, or cannot read them all.
var errStartOver = errors.New("the sync needs a new snapshot")

// run is one call of Sync.
type run struct {
	opts Options
	uri  string
	dest *destination

	outcomes       map[Name]Outcome
	staleSnapshots int
	snapshot       string
}

// Sync brings the mirror at dest up to date with the database at uri. A table that fails is in the report, and does
// not stop the others. An error means that the run could not go on. The report then has the tables so far.
func Sync(ctx context.Context, uri, dest string, opts Options) (_ Report, err error) {
	defer errs.Recover(&err)
	r := &run{opts: opts, uri: uri, outcomes: map[Name]Outcome{}}
	r.dest, err = openDestination(ctx, opts.Access, dest, opts.Format)
	if err != nil {
		return Report{}, err
	}
	// This ends, since each pass that starts over has a stale snapshot or leaves one more table out.
	err = errStartOver
	for errors.Is(err, errStartOver) {
		err = r.pass(ctx)
	}
	byName := func(a, b Outcome) int { return a.compare(b.Name) }
	return Report{Snapshot: r.snapshot, Tables: slices.SortedFunc(maps.Values(r.outcomes), byName)}, err
}

// pass syncs all tables that have not failed yet, under one snapshot.
func (r *run) pass(ctx context.Context) error {
	session, err := r.connect(ctx)
	if err != nil {
		return err
	}
	snap, err := takeSnapshot(ctx, session, r.wanted)
	if err != nil {
		return err
	}
	defer snap.close()
	if err := r.reportGone(ctx, snap.relations); err != nil {
		return err
	}
	if err := r.dest.claim(ctx); err != nil {
		return err
	}
	r.snapshot = snap.text
	tables := r.wanted(snap.relations)
	for i, rel := range tables {
		r.opts.Started(rel.Name, i, len(tables))
		outcome := r.syncTable(ctx, snap, rel)
		if outcome.Err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if errors.Is(outcome.Err, postgres.ErrStaleSnapshot) && r.staleSnapshots < maxStaleSnapshots {
			r.staleSnapshots++
			return errStartOver
		}
		r.outcomes[rel.Name] = outcome.after(r.outcomes[rel.Name])
		r.opts.Finished(outcome)
		isLast := i == len(tables)-1
		if outcome.Err != nil && !isLast && !snap.survive(ctx) {
			return errStartOver
		}
	}
	return nil
}

// connect opens a session. After an earlier pass it tries for a while, since the server may still count that pass's
// connections against a limit.
func (r *run) connect(ctx context.Context) (*postgres.Session, error) {
	const (
		reconnects = 20
		pause      = 100 * time.Millisecond
	)
	for attempt := 0; ; attempt++ {
		session, err := postgres.Connect(ctx, r.uri, r.opts.Source)
		isFirstPass := r.snapshot == ""
		if err == nil || isFirstPass || attempt == reconnects {
			return session, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

// wanted returns the relations that the options select, apart from those that have failed.
func (r *run) wanted(relations []relation) []relation {
	return slices.DeleteFunc(slices.Clone(relations), func(rel relation) bool {
		return !r.opts.Selection.takes(rel, r.dest.holds(rel.Name)) || r.outcomes[rel.Name].Status == Failed
	})
}

// reportGone notes the mirror's tables that the source lacks, and refuses a pattern that matches nothing at all.
func (r *run) reportGone(ctx context.Context, relations []relation) error {
	names := make([]Name, len(relations))
	for i, rel := range relations {
		names[i] = rel.Name
	}
	others, err := r.dest.tablesBesides(ctx, names)
	if err != nil {
		return err
	}
	for _, gone := range others {
		names = append(names, gone.Name)
		if r.opts.Selection.takes(relation{Name: gone.Name}, true) {
			r.outcomes[gone.Name] = Outcome{Name: gone.Name, Path: r.dest.pathOf(gone.Name), Status: Gone, Rows: gone.Rows}
		}
	}
	return r.opts.Selection.checkMatches(names)
}

func (r *run) syncTable(ctx context.Context, snap *snapshot, rel relation) Outcome {
	t := &transfer{opts: r.opts, dest: r.dest, snap: snap}
	t.outcome = Outcome{Name: rel.Name, Path: r.dest.pathOf(rel.Name)}
	if err := t.run(ctx, rel); err != nil {
		t.outcome.Status = Failed
		t.outcome.Err = err
	}
	return t.outcome
}

package mirror

import (
	"context"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/remote/postgres"
)

// oldestVersion is the first PostgreSQL whose catalog has all that we ask of it, as server_version_num spells it.
const oldestVersion = 12_00_00

// snapshot is one view of the database, which outlasts the failure of a table.
type snapshot struct {
	session *postgres.Session
	// spare has the same snapshot and locks, since a failed query ends its session's transaction. It may be nil.
	spare  *postgres.Session
	locked []string // the tables that were locked before the snapshot was taken, as SQL and in order

	relations []relation
	server    server
	text      string
	xmax      uint64 // No transaction from this one on is visible.
	horizon   horizon
}

// server is what a sync needs to know of the server, besides its tables.
type server struct {
	// identity stays the same for only as long as a transaction ID keeps its meaning.
	identity string
	version  uint64
	// textSettings are those that the text of a range of instants or of money depends on.
	textSettings string
	isUTF8       bool
}

// describeServer identifies one life of one database. The system identifier and the timeline would not do: a copy of
// the data directory that is put back keeps both, and hands out the same transaction IDs again. So may the recovery
// after a crash, which keeps the start time but resets the statistics.
const describeServer = `
	SELECT pg_catalog.concat_ws(' ', d.oid, EXTRACT(epoch FROM pg_catalog.pg_postmaster_start_time()),
			EXTRACT(epoch FROM (SELECT stats_reset FROM pg_catalog.pg_stat_archiver))),
		pg_catalog.current_setting('server_version_num'),
		pg_catalog.current_setting('TimeZone') || ' ' || pg_catalog.current_setting('lc_monetary'),
		pg_catalog.current_setting('server_encoding') = 'UTF8'
	FROM pg_catalog.pg_database d WHERE d.datname = pg_catalog.current_database()`

const describeSnapshot = `
	SELECT s, pg_catalog.txid_snapshot_xmin(s), pg_catalog.txid_snapshot_xmax(s)
	FROM pg_catalog.txid_current_snapshot() s`

// takeSnapshot locks the relations that wanted picks, as far as it can, and takes a snapshot. It owns the session.
func takeSnapshot(
	ctx context.Context, session *postgres.Session, wanted func([]relation) []relation,
) (*snapshot, error) {
	s := &snapshot{session: session}
	if err := s.begin(ctx, wanted); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *snapshot) begin(ctx context.Context, wanted func([]relation) []relation) error {
	before, err := serverOf(ctx, s.session)
	if err != nil {
		return err
	}
	relations, err := relationsOf(ctx, s.session)
	if err != nil {
		return err
	}
	var lockable []string
	for _, rel := range wanted(relations) {
		if rel.isLockable() {
			lockable = append(lockable, rel.sql())
		}
	}
	slices.Sort(lockable)
	settled, err := findHorizon(ctx, s.session, before)
	if err != nil {
		return err
	}
	s.locked, err = s.session.BeginLocked(ctx, lockable)
	if err != nil {
		return err
	}
	if err := s.describe(ctx); err != nil {
		return err
	}
	// A pooler may have sent the earlier queries to another server.
	if settled != nil && s.server.identity == before.identity {
		s.horizon = *settled
	}
	tables := wanted(s.relations)
	if err := s.lockTheRest(ctx, tables); err != nil {
		return err
	}
	if len(tables) > 1 {
		s.openSpare(ctx)
	}
	return nil
}

// withoutJIT spares simple scans and catalog queries a compilation that takes longer than it saves.
const withoutJIT = "SET LOCAL jit = off"

// describe reads what the transaction sees. Its horizon is the snapshot's xmin, which is always safe.
func (s *snapshot) describe(ctx context.Context) (err error) {
	if err := s.session.Exec(ctx, withoutJIT); err != nil {
		return err
	}
	row, err := fetchRow(ctx, s.session, describeSnapshot)
	if err != nil {
		return err
	}
	s.text = row[0]
	s.horizon = horizon{Next: postgres.Integer[uint64](row[1])}
	s.xmax = postgres.Integer[uint64](row[2])
	s.server, err = serverOf(ctx, s.session)
	if err != nil {
		return err
	}
	s.relations, err = relationsOf(ctx, s.session)
	return err
}

func serverOf(ctx context.Context, session *postgres.Session) (server, error) {
	row, err := fetchRow(ctx, session, describeServer)
	if err != nil {
		return server{}, err
	}
	found := server{
		identity:     row[0],
		version:      postgres.Integer[uint64](row[1]),
		textSettings: row[2],
		isUTF8:       row[3] == sqlTrue,
	}
	if found.version < oldestVersion {
		return server{}, errs.New(errs.Unsupported, "sync needs PostgreSQL 12 or later")
	}
	return found, nil
}

func (s *snapshot) isLocked(rel relation) bool {
	_, found := slices.BinarySearch(s.locked, rel.sql())
	return found
}

// lockTheRest locks what LOCK TABLE does not take by selecting from it, so that a REFRESH, for one, has to wait.
// A relation that cannot be read fails later, in its turn.
func (s *snapshot) lockTheRest(ctx context.Context, tables []relation) error {
	for _, rel := range tables {
		if s.isLocked(rel) {
			continue
		}
		if _, err := s.session.Try(ctx, "SELECT FROM "+rel.sql()+" LIMIT 0"); err != nil {
			return err
		}
	}
	return nil
}

const mayExportSnapshot = "SELECT pg_catalog.has_function_privilege('pg_catalog.pg_export_snapshot()', 'EXECUTE')"

// openSpare may fail, as at a limit on connections. A failed table then costs a new snapshot.
func (s *snapshot) openSpare(ctx context.Context) {
	row, err := fetchRow(ctx, s.session, mayExportSnapshot)
	if err == nil && row[0] == sqlTrue {
		s.spare, _ = s.session.Twin(ctx, s.locked)
	}
}

// survive reports whether the snapshot can still be read after a failure.
func (s *snapshot) survive(ctx context.Context) bool {
	if s.session.HoldsSnapshot() {
		return true
	}
	if s.spare == nil || s.spare.Exec(ctx, withoutJIT) != nil {
		return false
	}
	s.session.Close()
	s.session = s.spare
	s.spare = nil
	s.openSpare(ctx)
	return s.session.HoldsSnapshot()
}

func (s *snapshot) close() {
	s.session.Close()
	if s.spare != nil {
		s.spare.Close()
	}
}

// fetchRow runs a query that gives exactly one row.
func fetchRow(ctx context.Context, session *postgres.Session, sql string, args ...string) ([]string, error) {
	rows, err := session.Fetch(ctx, sql, args...)
	if err != nil {
		return nil, err
	}
	if len(rows) != 1 {
		return nil, errs.New(errs.IO, "PostgreSQL gave %d rows where one was expected", len(rows))
	}
	return rows[0], nil
}

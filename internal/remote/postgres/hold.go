package postgres

import (
	"context"
	"strings"
)

// BeginLocked is Begin for a session without a transaction. It first locks tables, which are named as in SQL, so that
// their definitions stay those of the snapshot. It returns the ones that it could lock.
func (s *Session) BeginLocked(ctx context.Context, tables []string) (locked []string, err error) {
	if err := s.Exec(ctx, beginReadOnly); err != nil {
		return nil, err
	}
	for _, table := range tables {
		isLocked, err := s.Try(ctx, lockStatement(table))
		if err != nil {
			return nil, err
		}
		if isLocked {
			locked = append(locked, table)
		}
	}
	// LOCK takes no snapshot. The first query does, and that is among the settings.
	return locked, s.setUp(ctx, "")
}

func lockStatement(tables ...string) string {
	return "LOCK TABLE " + strings.Join(tables, ", ") + " IN ACCESS SHARE MODE"
}

// Try runs a statement of our own, and reports whether the server took it. The transaction goes on either way.
func (s *Session) Try(ctx context.Context, sql string) (bool, error) {
	err := s.Exec(ctx, "SAVEPOINT attempt; "+sql+"; RELEASE attempt")
	if err == nil || s.conn.IsClosed() {
		return err == nil, err
	}
	return false, s.Exec(ctx, "ROLLBACK TO attempt; RELEASE attempt")
}

// Twin opens a session with the same snapshot and locks, which can carry on if this one fails.
// Like join, it fails rather than wait for a lock.
func (s *Session) Twin(ctx context.Context, locked []string) (*Session, error) {
	snapshot, err := s.exportSnapshot(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	twin, err := s.join(ctx, snapshot, "SELECT")
	if err != nil {
		return nil, err
	}
	if len(locked) > 0 {
		if err := twin.Exec(ctx, lockStatement(locked...)+" NOWAIT"); err != nil {
			twin.Close()
			return nil, err
		}
	}
	return twin, nil
}

// HoldsSnapshot reports whether the session's transaction can still run queries.
func (s *Session) HoldsSnapshot() bool { return !s.conn.IsClosed() && s.conn.TxStatus() == 'T' }

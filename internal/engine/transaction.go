package engine

import (
	"context"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// txn is a transaction over both catalogs.
type txn struct {
	main, temp *catalog.Txn
	start      time.Time
	readOnly   bool
	single     bool // it commits when its one statement ends
}

func (t *txn) changed() bool { return t.main.Changed() || t.temp.Changed() }

// commit ends the transaction, whatever the outcome. The temporary catalog goes second, since it cannot fail.
func (t *txn) commit(ctx context.Context, threads int) error {
	defer t.main.Release()
	if err := t.main.Commit(ctx, threads); err != nil {
		return err
	}
	return t.temp.Commit(context.WithoutCancel(ctx), threads)
}

func (s *Session) begin() (*txn, error) {
	temp, err := s.temp.Begin()
	if err != nil {
		return nil, err
	}
	main, err := s.db.catalog.Begin()
	if err != nil {
		return nil, err
	}
	return &txn{main: main, temp: temp, start: time.Now()}, nil
}

func (s *Session) rollback() {
	if s.txn != nil {
		s.txn.main.Release()
		s.txn = nil
	}
}

// statement runs f as one atomic step: in the open transaction, or in one of its own.
func (s *Session) statement(ctx context.Context, settings Settings, f func(*scope) error) error {
	return s.locked(ctx, func() (err error) {
		if s.txn == nil && s.Autocommit() {
			return s.inOwnTransaction(ctx, settings, f)
		}
		if s.txn == nil {
			s.txn, err = s.begin()
			if err != nil {
				return err
			}
		}
		return s.inOpenTransaction(ctx, settings, f)
	})
}

// inOpenTransaction undoes what f did if it fails. The transaction goes on either way.
func (s *Session) inOpenTransaction(ctx context.Context, settings Settings, f func(*scope) error) error {
	t := s.txn
	t.main.Mark()
	t.temp.Mark()
	err := runIn(f, s.scope(ctx, t, settings))
	if err != nil {
		t.main.Undo()
		t.temp.Undo()
	}
	return err
}

// inOwnTransaction commits what f does. The caller has seen nothing of that transaction, so after a conflict f can
// simply run again.
func (s *Session) inOwnTransaction(ctx context.Context, settings Settings, f func(*scope) error) error {
	for {
		t, err := s.begin()
		if err != nil {
			return err
		}
		t.single = true
		sc := s.scope(ctx, t, settings)
		if err := runIn(f, sc); err != nil {
			t.main.Release()
			return err
		}
		err = t.commit(ctx, sc.Threads)
		if err == nil || errs.KindOf(err) != errs.Conflict {
			return err
		}
	}
}

// look runs f, which changes nothing, on the open transaction or else on the latest state. It starts no
// transaction, so describing things never fixes a connection's snapshot.
func (s *Session) look(ctx context.Context, settings Settings, f func(*scope) error) error {
	return s.locked(ctx, func() (err error) {
		t := s.txn
		if t == nil {
			t, err = s.begin()
			if err != nil {
				return err
			}
			defer t.main.Release()
		}
		return runIn(f, s.scope(ctx, t, settings))
	})
}

// runIn runs f in a new scope, and ends that. It turns a panic into an error, so that the transaction can be undone.
func runIn(f func(*scope) error, sc *scope) (err error) {
	defer errs.Recover(&err)
	defer sc.loans.Release()
	return f(sc)
}

// Transact begins, commits or rolls back.
func (s *Session) Transact(ctx context.Context, what plan.Transaction) error {
	return s.locked(ctx, func() error {
		switch {
		case what.Verb == plan.Begin:
			return s.beginExplicitly(what.ReadOnly)
		case s.txn == nil && s.Autocommit():
			return errs.New(errs.State, "no transaction is open: autocommit is on")
		case what.Verb == plan.Commit:
			return s.commit(ctx)
		}
		s.rollback()
		return nil
	})
}

// beginExplicitly runs BEGIN. With autocommit off, any statement opens a transaction, so one that has only read is
// replaced by the new one.
func (s *Session) beginExplicitly(readOnly bool) error {
	if s.txn != nil && (s.Autocommit() || s.txn.changed()) {
		return errs.New(errs.State, "a transaction is already open")
	}
	s.rollback()
	t, err := s.begin()
	if err != nil {
		return err
	}
	t.readOnly = readOnly
	s.txn = t
	return nil
}

func (s *Session) commit(ctx context.Context) error {
	t := s.txn
	if t == nil {
		return nil
	}
	s.txn = nil
	return t.commit(ctx, s.Settings().Threads)
}

// Autocommit reports whether a statement outside BEGIN and COMMIT commits by itself.
func (s *Session) Autocommit() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.manualCommit
}

// SetAutocommit turns autocommit on, which commits the open transaction, or off.
func (s *Session) SetAutocommit(on bool) error {
	ctx := context.Background()
	return s.locked(ctx, func() error {
		if on && !s.Autocommit() {
			if err := s.commit(ctx); err != nil {
				return err
			}
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.manualCommit = !on
		return nil
	})
}

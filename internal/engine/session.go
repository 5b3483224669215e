package engine

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// Session is one connection. Its statements take turns, but their results are read at any time.
type Session struct {
	db   *Database
	turn chan struct{} // a mutex whose wait can be cancelled; it guards the next three fields
	temp *catalog.Catalog
	txn  *txn // nil between transactions
	gone bool

	mu       sync.Mutex
	settings Settings
	schema   string
	manual   bool // autocommit is off
	readOnly bool
}

// txn is a transaction over both catalogs.
type txn struct {
	main, temp *catalog.Txn
	start      time.Time
	readOnly   bool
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

// Connect starts a session.
func (db *Database) Connect() (*Session, error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.closed {
		return nil, errClosed("database")
	}
	db.sessions++
	return &Session{db: db, turn: make(chan struct{}, 1), temp: catalog.InMemory(), schema: catalog.DefaultSchema}, nil
}

// Close rolls back what is not committed, and gives up the exports that the session began.
func (s *Session) Close() error {
	return s.locked(context.Background(), func() error {
		s.rollback()
		s.db.abortJobs(func(_ *bridge.Job, owner *Session) bool { return owner == s })
		s.gone, s.temp = true, nil
		s.db.mu.Lock()
		defer s.db.mu.Unlock()
		s.db.sessions--
		return s.db.closeIfIdle()
	})
}

func (s *Session) locked(ctx context.Context, f func() error) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-s.turn }()
	defer errs.Recover(&err)
	if s.gone {
		return errClosed("connection")
	}
	return f()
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

// scope gathers what one statement works with.
func (s *Session) scope(ctx context.Context, t *txn, settings Settings) *scope {
	sc := &scope{db: s.db, txn: t, Settings: settings.Over(s.Settings())}
	s.mu.Lock()
	sc.schema, sc.readOnly = s.schema, s.readOnly || t.readOnly
	s.mu.Unlock()
	s.db.mu.Lock()
	sc.access, sc.registered = s.db.stores.Access(), s.db.registered
	s.db.mu.Unlock()
	sc.funcs = &function.Env{Now: t.start, Zone: sc.Zone, Cancelled: ctx.Err}
	return sc
}

// statement runs f as one atomic step: in the open transaction, or in one of its own. Its own transaction has
// shown the caller nothing, so after a conflict it simply runs again.
func (s *Session) statement(ctx context.Context, settings Settings, f func(*scope) error) error {
	return s.locked(ctx, func() (err error) {
		if s.txn == nil && !s.Autocommit() {
			if s.txn, err = s.begin(); err != nil {
				return err
			}
		}
		if t := s.txn; t != nil {
			t.main.Mark()
			t.temp.Mark()
			if err = guarded(f, s.scope(ctx, t, settings)); err != nil {
				t.main.Undo()
				t.temp.Undo()
			}
			return err
		}
		for {
			t, err := s.begin()
			if err != nil {
				return err
			}
			sc := s.scope(ctx, t, settings)
			if err := guarded(f, sc); err != nil {
				t.main.Release()
				return err
			}
			if err := t.commit(ctx, sc.Threads); err == nil || errs.KindOf(err) != errs.Conflict {
				return err
			}
		}
	})
}

// look runs f, which changes nothing, on the open transaction or else on the latest state. It starts no
// transaction, so describing things never fixes a connection's snapshot.
func (s *Session) look(ctx context.Context, settings Settings, f func(*scope) error) error {
	return s.locked(ctx, func() (err error) {
		t := s.txn
		if t == nil {
			if t, err = s.begin(); err != nil {
				return err
			}
			defer t.main.Release()
		}
		return f(s.scope(ctx, t, settings))
	})
}

func guarded(f func(*scope) error, sc *scope) (err error) {
	defer errs.Recover(&err)
	return f(sc)
}

// Transact begins, commits or rolls back.
func (s *Session) Transact(ctx context.Context, what plan.Transaction) error {
	return s.locked(ctx, func() (err error) {
		switch {
		case what.Verb == plan.Begin:
			// With autocommit off, a transaction that has only read may be started afresh.
			if s.txn != nil && (s.Autocommit() || s.txn.changed()) {
				return errs.New(errs.State, "a transaction is already open")
			}
			s.rollback()
			if s.txn, err = s.begin(); err == nil {
				s.txn.readOnly = what.ReadOnly
			}
			return err
		case s.txn == nil && s.Autocommit():
			return errs.New(errs.State, "no transaction is open: autocommit is on")
		case what.Verb == plan.Commit:
			return s.commit(ctx)
		}
		s.rollback()
		return nil
	})
}

func (s *Session) commit(ctx context.Context) error {
	t := s.txn
	if s.txn = nil; t == nil {
		return nil
	}
	return t.commit(ctx, s.Settings().Threads)
}

// Autocommit reports whether a statement outside BEGIN and COMMIT commits by itself.
func (s *Session) Autocommit() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.manual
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
		s.manual = !on
		return nil
	})
}

// ReadOnly reports whether the session refuses to change the database.
func (s *Session) ReadOnly() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.readOnly || s.db.readOnly
}

// SetReadOnly makes the session refuse to change the database, or allows it again.
func (s *Session) SetReadOnly(on bool) error {
	if !on && s.db.readOnly {
		return errs.New(errs.Denied, "the database was opened with %s", OptionReadOnly)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readOnly = on
	return nil
}

// Schema returns the current schema.
func (s *Session) Schema() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.schema
}

// SetSchema changes the current schema.
func (s *Session) SetSchema(name string) error {
	return s.look(context.Background(), Settings{}, func(sc *scope) error {
		e := sc.txn.main.Get(name, "")
		if e == nil {
			return errNoSchema(name)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.schema = e.Schema
		return nil
	})
}

// Settings returns the session's settings, with what it inherits.
func (s *Session) Settings() Settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.db.mu.Lock()
	defer s.db.mu.Unlock()
	return s.settings.Over(s.db.effective())
}

// Set sets one of the options of Settings.
func (s *Session) Set(key, value string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings.Set(key, value)
}

var sqlSettings = map[string]string{"threads": OptionThreads, "timezone": OptionTimeZone, "memory_limit": OptionMemoryLimit}

// set runs SQL's SET. The file root and S3's options are the host's to choose, so SQL cannot reach them.
func (s *Session) set(st *plan.Set) error {
	key := strings.ToLower(st.Name)
	if full, ok := sqlSettings[key]; ok {
		key = full
	}
	switch key {
	case "schema", "search_path":
		name := strings.TrimPrefix(st.Value, MainCatalog+".")
		if name == "" {
			name = catalog.DefaultSchema
		}
		return s.SetSchema(name)
	case OptionMemoryLimit:
		return s.db.setMemoryLimit(st.Value)
	}
	if _, ok := (Settings{}).Get(key); !ok {
		return errs.New(errs.Unsupported, "SET %s is not supported", st.Name)
	}
	return s.Set(key, st.Value)
}

package engine

import (
	"context"
	"strings"
	"sync"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// Session is one connection. Its statements take turns, but their results are read at any time.
type Session struct {
	db     *Database
	turn   chan struct{}    // a mutex whose wait can be cancelled; it guards the next three fields
	temp   *catalog.Catalog // the temporary objects
	txn    *txn             // nil between transactions
	closed bool

	mu           sync.Mutex
	settings     Settings
	schema       string
	manualCommit bool // autocommit is off
	readOnly     bool
}

// Connect starts a session.
func (db *Database) Connect() (*Session, error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.closed {
		return nil, errClosed("database")
	}
	db.sessions++
	temp := catalog.InMemory(db.tables)
	return &Session{db: db, turn: make(chan struct{}, 1), temp: temp, schema: catalog.DefaultSchema}, nil
}

// Close rolls back what is not committed, and gives up the exports that the session began.
func (s *Session) Close() error {
	defer s.db.unregisterIfIdle()
	return s.locked(context.Background(), func() error {
		s.rollback()
		s.db.abortJobs(func(_ *bridge.Job, owner *Session) bool { return owner == s })
		s.closed = true
		s.temp = nil
		s.db.mu.Lock()
		defer s.db.mu.Unlock()
		s.db.sessions--
		return s.db.closeIfIdle()
	})
}

// locked runs f in the session's turn, and turns its panic into an error.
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
	if s.closed {
		return errClosed("connection")
	}
	return f()
}

// scope gathers what one statement works with. The caller releases its loans.
func (s *Session) scope(ctx context.Context, t *txn, settings Settings) *scope {
	sc := &scope{db: s.db, txn: t, Settings: settings.Over(s.Settings()), loans: newLoans()}
	sc.rejectsFiles = map[string]bool{}
	s.mu.Lock()
	sc.schema = s.schema
	sc.readOnly = s.readOnly || t.readOnly
	s.mu.Unlock()
	s.db.mu.Lock()
	stores := s.db.stores
	sc.registered = s.db.registered
	s.db.mu.Unlock()
	stores.Visits = &sc.loans.visits
	sc.access = stores.Access()
	// This ledger needs no closing, since each evaluation gives back what it claims.
	ctx, _ = mem.OpenLedger(ctx, s.db.budget)
	sc.funcs = &function.Env{Now: t.start, Zone: sc.Zone, Int64Sums: sc.IntegerSums == SumsInt64, Context: ctx}
	return sc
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
		catalogName, _, _ := strings.Cut(name, ".")
		if a := s.db.attached.Get(catalogName); e == nil && a != nil {
			return errs.New(errs.Unsupported, "USE of an attached catalog is not supported: write %s.table", name)
		}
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

// sqlSettings holds the options that SQL's SET also knows by DuckDB's name.
var sqlSettings = map[string]string{
	"threads":      OptionThreads,
	"timezone":     OptionTimeZone,
	"memory_limit": OptionMemoryLimit,
}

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

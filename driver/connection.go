package driver

import (
	"context"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/driver/internal/adbcerr"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/engine"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// connection is an [adbc.Connection] over one session of the engine.
type connection struct {
	typedOptions
	db     *Database // held so that the collector does not close it
	engine *engine.Session
	closed atomic.Bool
}

var _ interface {
	adbc.Connection
	adbc.GetSetOptions
	adbc.ConnectionGetStatistics
} = (*connection)(nil)

func newConnection(db *Database, session *engine.Session) *connection {
	c := &connection{db: db, engine: session}
	c.typedOptions = typedOptions{get: c.option, set: c.setOption}
	// Closing waits for a running statement, which a cleanup must not do, so it gets a goroutine.
	runtime.AddCleanup(c, func(s *engine.Session) { go func() { _ = s.Close() }() }, session)
	return c
}

// do runs one call on an open connection.
func (c *connection) do(f func(*engine.Session) error) (err error) {
	defer adbcerr.Finish(&err, "")
	defer runtime.KeepAlive(c)
	if c.closed.Load() {
		return errs.New(errs.State, "the connection is closed")
	}
	return f(c.engine)
}

// Close rolls back what is not committed. Results that are open go on.
func (c *connection) Close() error {
	return c.do(func(s *engine.Session) error {
		c.closed.Store(true)
		return s.Close()
	})
}

func (c *connection) Commit(ctx context.Context) error {
	return c.do(func(s *engine.Session) error { return s.Transact(ctx, plan.Transaction{Verb: plan.Commit}) })
}

// Rollback goes ahead even when its context has ended, which is often why it is called.
func (c *connection) Rollback(ctx context.Context) error {
	return c.do(func(s *engine.Session) error {
		return s.Transact(context.WithoutCancel(ctx), plan.Transaction{Verb: plan.Rollback})
	})
}

func (c *connection) NewStatement() (stmt adbc.Statement, err error) {
	err = c.do(func(*engine.Session) error {
		stmt = newStatement(c)
		return nil
	})
	return stmt, err
}

func (c *connection) ReadPartition(ctx context.Context, descriptor []byte) (stream array.RecordReader, err error) {
	err = c.do(func(s *engine.Session) error {
		result, err := s.ReadPartition(ctx, descriptor)
		if err == nil {
			stream = newReader(result, "")
		}
		return err
	})
	return stream, err
}

func (c *connection) option(key string) (string, bool) {
	switch key {
	case adbc.OptionKeyAutoCommit:
		return strconv.FormatBool(c.engine.Autocommit()), true
	case adbc.OptionKeyReadOnly:
		return strconv.FormatBool(c.engine.ReadOnly()), true
	case adbc.OptionKeyCurrentCatalog:
		return engine.MainCatalog, true
	case adbc.OptionKeyCurrentDbSchema:
		return c.engine.Schema(), true
	case adbc.OptionKeyIsolationLevel:
		return string(adbc.LevelSnapshot), true
	}
	return c.engine.Settings().Get(key)
}

func (c *connection) setOption(key, value string) error {
	return c.do(func(s *engine.Session) error {
		switch key {
		case adbc.OptionKeyAutoCommit:
			return setBool(key, value, s.SetAutocommit)
		case adbc.OptionKeyReadOnly:
			return setBool(key, value, s.SetReadOnly)
		case adbc.OptionKeyCurrentCatalog:
			if !strings.EqualFold(value, engine.MainCatalog) {
				return errs.New(errs.NotFound, "the current catalog can only be %q, not %q", engine.MainCatalog, value)
			}
			return nil
		case adbc.OptionKeyCurrentDbSchema:
			return s.SetSchema(value)
		case adbc.OptionKeyIsolationLevel:
			return checkIsolation(adbc.OptionIsolationLevel(value))
		}
		return s.Set(key, value)
	})
}

func setBool(key, value string, set func(bool) error) error {
	on, err := engine.ParseBool(key, value)
	if err != nil {
		return err
	}
	return set(on)
}

// checkIsolation takes the levels that snapshot isolation satisfies.
func checkIsolation(level adbc.OptionIsolationLevel) error {
	switch level {
	case adbc.LevelDefault, adbc.LevelReadUncommitted, adbc.LevelReadCommitted,
		adbc.LevelRepeatableRead, adbc.LevelSnapshot:
		return nil
	case adbc.LevelSerializable, adbc.LevelLinearizable:
		return errs.New(errs.Unsupported, "the strongest isolation level is snapshot")
	}
	return errs.New(errs.Invalid, "unknown isolation level %q", level)
}

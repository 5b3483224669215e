package sqldb

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"

	"github.com/apache/arrow-adbc/go/adbc"

	"github.com/ursusbridge/ursusbridge/driver/internal/adbcerr"
	"github.com/ursusbridge/ursusbridge/driver/internal/goargs"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// conn is a connection of database/sql.
type conn struct{ adbc adbc.Connection }

var _ interface {
	sqldriver.ConnPrepareContext
	sqldriver.ConnBeginTx
	sqldriver.ExecerContext
	sqldriver.QueryerContext
	sqldriver.NamedValueChecker
} = conn{}

func invalid(format string, args ...any) error { return adbcerr.New(errs.Invalid, format, args...) }

func unsupported(format string, args ...any) error {
	return adbcerr.New(errs.Unsupported, format, args...)
}

func (c conn) Close() error { return c.adbc.Close() }

// CheckNamedValue leaves to database/sql the arguments that it converts without loss.
func (conn) CheckNamedValue(arg *sqldriver.NamedValue) error {
	if goargs.KeepsType(arg.Value) {
		return nil
	}
	return sqldriver.ErrSkip
}

// withStatement calls f on a new statement that has its query and arguments. Results outlive the statement.
func (c conn) withStatement(
	ctx context.Context, query string, args []sqldriver.NamedValue, f func(adbc.Statement) error,
) error {
	st, err := c.adbc.NewStatement()
	if err != nil {
		return err
	}
	defer st.Close()
	if err := st.SetSqlQuery(query); err != nil {
		return err
	}
	if err := goargs.Bind(ctx, st, args); err != nil {
		return err
	}
	return f(st)
}

func (c conn) ExecContext(ctx context.Context, query string, args []sqldriver.NamedValue) (sqldriver.Result, error) {
	var affected int64
	err := c.withStatement(ctx, query, args, func(st adbc.Statement) (err error) {
		affected, err = st.ExecuteUpdate(ctx)
		return err
	})
	return sqldriver.RowsAffected(affected), err
}

func (c conn) QueryContext(ctx context.Context, query string, args []sqldriver.NamedValue) (sqldriver.Rows, error) {
	r := &rows{}
	err := c.withStatement(ctx, query, args, func(st adbc.Statement) (err error) {
		r.stream, _, err = st.ExecuteQuery(ctx)
		return err
	})
	return r, err
}

func (c conn) Prepare(query string) (sqldriver.Stmt, error) {
	return c.PrepareContext(context.Background(), query)
}

func (c conn) PrepareContext(ctx context.Context, query string) (sqldriver.Stmt, error) {
	err := c.withStatement(ctx, query, nil, func(st adbc.Statement) error { return st.Prepare(ctx) })
	return stmt{conn: c, query: query}, err
}

func (c conn) Begin() (sqldriver.Tx, error) {
	return c.BeginTx(context.Background(), sqldriver.TxOptions{})
}

func (c conn) BeginTx(ctx context.Context, opts sqldriver.TxOptions) (sqldriver.Tx, error) {
	if level := sql.IsolationLevel(opts.Isolation); level > sql.LevelSnapshot {
		return nil, unsupported("the strongest isolation level is snapshot, not %s", level)
	}
	query := "BEGIN"
	if opts.ReadOnly {
		query = "BEGIN TRANSACTION READ ONLY"
	}
	_, err := c.ExecContext(ctx, query, nil)
	return tx(c), err
}

// tx is the open transaction of a connection.
type tx conn

func (t tx) Commit() error   { return t.adbc.Commit(context.Background()) }
func (t tx) Rollback() error { return t.adbc.Rollback(context.Background()) }

// stmt is only its text: the engine caches what it parses, and plans each execution anew.
type stmt struct {
	conn  conn
	query string
}

func (stmt) Close() error  { return nil }
func (stmt) NumInput() int { return -1 }

func (s stmt) ExecContext(ctx context.Context, args []sqldriver.NamedValue) (sqldriver.Result, error) {
	return s.conn.ExecContext(ctx, s.query, args)
}

func (s stmt) QueryContext(ctx context.Context, args []sqldriver.NamedValue) (sqldriver.Rows, error) {
	return s.conn.QueryContext(ctx, s.query, args)
}

func (stmt) Exec([]sqldriver.Value) (sqldriver.Result, error) {
	return nil, unsupported("use ExecContext")
}

func (stmt) Query([]sqldriver.Value) (sqldriver.Rows, error) {
	return nil, unsupported("use QueryContext")
}

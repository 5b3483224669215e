package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow-adbc/go/adbc"
)

type conn struct{ adbc adbc.Connection }

var _ interface {
	sqldriver.ConnPrepareContext
	sqldriver.ConnBeginTx
	sqldriver.ExecerContext
	sqldriver.QueryerContext
	sqldriver.NamedValueChecker
} = conn{}

func invalid(format string, args ...any) error {
	return adbc.Error{Code: adbc.StatusInvalidArgument, Msg: fmt.Sprintf(format, args...), SqlState: [5]byte([]byte("42000"))}
}

func unsupported(format string, args ...any) error {
	return adbc.Error{Code: adbc.StatusNotImplemented, Msg: fmt.Sprintf(format, args...), SqlState: [5]byte([]byte("0A000"))}
}

func (c conn) Close() error { return c.adbc.Close() }

// with calls f on a new statement that has its query and arguments. Results outlive it.
func (c conn) with(ctx context.Context, query string, args []sqldriver.NamedValue, f func(adbc.Statement) error) error {
	st, err := c.adbc.NewStatement()
	if err != nil {
		return err
	}
	defer st.Close()
	if err := st.SetSqlQuery(query); err != nil {
		return err
	}
	if len(args) > 0 {
		rec, err := record(args)
		if err != nil {
			return err
		}
		defer rec.Release()
		named := slices.ContainsFunc(args, func(a sqldriver.NamedValue) bool { return a.Name != "" })
		if err := cmp.Or(st.Bind(ctx, rec), st.SetOption("adbc.statement.bind_by_name", strconv.FormatBool(named))); err != nil {
			return err
		}
	}
	return f(st)
}

func (c conn) ExecContext(ctx context.Context, query string, args []sqldriver.NamedValue) (sqldriver.Result, error) {
	var affected int64
	err := c.with(ctx, query, args, func(st adbc.Statement) (err error) {
		affected, err = st.ExecuteUpdate(ctx)
		return err
	})
	return sqldriver.RowsAffected(affected), cause(ctx, err)
}

func (c conn) QueryContext(ctx context.Context, query string, args []sqldriver.NamedValue) (sqldriver.Rows, error) {
	r := &rows{ctx: ctx}
	err := c.with(ctx, query, args, func(st adbc.Statement) (err error) {
		r.stream, _, err = st.ExecuteQuery(ctx)
		return err
	})
	return r, cause(ctx, err)
}

// cause lets errors.Is find the context's error, as users of database/sql expect.
func cause(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%w: %w", ctx.Err(), err)
	}
	return err
}

func (c conn) Prepare(query string) (sqldriver.Stmt, error) {
	return c.PrepareContext(context.Background(), query)
}

func (c conn) PrepareContext(ctx context.Context, query string) (sqldriver.Stmt, error) {
	return stmt{c, query}, c.with(ctx, query, nil, func(st adbc.Statement) error { return st.Prepare(ctx) })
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

package postgres

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// closeTimeout is how long a server gets to confirm that it has cancelled a query and closed the connection.
const closeTimeout = time.Second

// fixedSettings keep the text of values, and the order of rows, from depending on how the server or the role is set
// up. They are LOCAL so that they do not outlast the transaction on a pooler's connection. TimeZone, search_path and
// the order of day and month are left alone, since they say what the user's SQL means.
//
// The timeouts are meant for short queries, so they are turned off, unless the connection string itself sets them.
const fixedSettings = `
	SET LOCAL client_encoding = 'UTF8';
	SET LOCAL standard_conforming_strings = on;
	SET LOCAL DateStyle = 'ISO';
	SET LOCAL IntervalStyle = 'postgres';
	SET LOCAL extra_float_digits = 3;
	SET LOCAL bytea_output = 'hex';
	SET LOCAL synchronize_seqscans = off;
	SET LOCAL enable_tidscan = on;
	SET LOCAL idle_in_transaction_session_timeout = 0;
	SELECT pg_catalog.set_config(name, '0', true) FROM pg_catalog.pg_settings
	WHERE name IN ('statement_timeout', 'lock_timeout', 'transaction_timeout') AND source <> 'client'`

const beginReadOnly = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY;"

// Session is a connection, which does one thing at a time. A cancelled call closes it, as do Rows that are closed
// before their end, and the server is then asked to stop the query.
type Session struct {
	conn    *pgconn.PgConn
	config  *pgconn.Config
	options Options
	codecs  map[typeID]*codec // as of the current snapshot
}

// Connect opens a session. The URI is anything that libpq takes, and no error shows its password.
func Connect(ctx context.Context, uri string, options Options) (*Session, error) {
	config, err := parseConfig(uri)
	if err != nil {
		return nil, connectError(ctx, err, uri)
	}
	options.Connections = cmp.Or(options.Connections, defaultConnections)
	s, err := connect(ctx, config, options)
	if err != nil {
		return nil, connectError(ctx, err, uri)
	}
	return s, nil
}

func connect(ctx context.Context, config *pgconn.Config, options Options) (*Session, error) {
	conn, err := pgconn.ConnectConfig(ctx, config.Copy())
	if err != nil {
		return nil, err
	}
	return &Session{conn: conn, config: config, options: options}, nil
}

// Begin starts a read-only transaction, in place of any that is open. All of its queries see one snapshot.
func (s *Session) Begin(ctx context.Context) error {
	s.codecs = map[typeID]*codec{}
	if s.inTransaction() {
		if err := s.Exec(ctx, "ROLLBACK"); err != nil {
			return err
		}
	}
	return s.Exec(ctx, beginReadOnly+fixedSettings)
}

func (s *Session) inTransaction() bool { return s.conn.TxStatus() != 'I' }

// Exec runs statements of our own, and drops their rows.
func (s *Session) Exec(ctx context.Context, sql string) error {
	return queryError(ctx, s.conn.Exec(ctx, sql).Close())
}

// Fetch runs a query with a small result, such as one of the catalog. Its parameters $1, $2 and so on, and its values,
// are text. A null is the empty text.
func (s *Session) Fetch(ctx context.Context, sql string, args ...string) ([][]string, error) {
	params := make([][]byte, len(args))
	for i, arg := range args {
		params[i] = []byte(arg)
	}
	result := s.conn.ExecParams(ctx, sql, params, nil, nil, nil).Read()
	if result.Err != nil {
		return nil, queryError(ctx, result.Err)
	}
	rows := make([][]string, len(result.Rows))
	for i, row := range result.Rows {
		for _, value := range row {
			rows[i] = append(rows[i], string(value))
		}
	}
	return rows, nil
}

// fetchValue is Fetch for a query of one value. It returns the empty text if there is no row.
func (s *Session) fetchValue(ctx context.Context, sql string, args ...string) (string, error) {
	rows, err := s.Fetch(ctx, sql, args...)
	if err != nil || len(rows) == 0 {
		return "", err
	}
	return rows[0][0], nil
}

// majorVersion returns the number that the server's version starts with, or 0.
func (s *Session) majorVersion() int {
	version := s.conn.ParameterStatus("server_version")
	afterNumber := strings.TrimLeft(version, "0123456789")
	return int(integer(strings.TrimSuffix(version, afterNumber)))
}

// Close ends the transaction and the connection. Any Rows must be closed first.
func (s *Session) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if !s.conn.IsClosed() && s.inTransaction() {
		// A pooler discards a connection that is left inside a transaction.
		_ = s.Exec(ctx, "ROLLBACK")
	}
	_ = s.conn.Close(ctx) // The server ends the session by itself if this fails.

	// After an interrupted call, pgx sends the request to cancel in the background. The process must outlive that.
	select {
	case <-s.conn.CleanupDone():
	case <-ctx.Done():
	}
}

// checkSnapshot refuses a snapshot that would show a table of this transaction as empty. TRUNCATE and some forms of
// ALTER TABLE give a table a new file, whose rows are invisible to older snapshots. The locks that a planned query
// holds rule that out from then on. pg_class is read under the snapshot, and the functions see the present.
func (s *Session) checkSnapshot(ctx context.Context) error {
	table, err := s.fetchValue(ctx, `
		SELECT l.relation::pg_catalog.regclass
		FROM pg_catalog.pg_locks l LEFT JOIN pg_catalog.pg_class c ON c.oid = l.relation
		WHERE l.pid = pg_catalog.pg_backend_pid() AND l.locktype = 'relation'
			AND c.relfilenode IS DISTINCT FROM 0
			AND COALESCE(c.relfilenode, 0) <> pg_catalog.pg_relation_filenode(l.relation)
			AND pg_catalog.pg_get_indexdef(l.relation) IS NULL`)
	if err != nil || table == "" {
		return err
	}
	return errs.New(errs.Conflict, "%w: %s", ErrStaleSnapshot, table)
}

// integer reads a number that the server wrote. A null is 0.
func integer(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// QuoteName writes a name as SQL.
func QuoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// QuoteText writes text as SQL, for use after Begin.
func QuoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

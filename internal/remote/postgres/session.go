package postgres

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/sqltext"
)

// closeTimeout is how long a server gets to confirm that it has cancelled a query and closed the connection.
const closeTimeout = time.Second

// cancelTime is what a server gets to stop a query, beyond the time of an answer.
const cancelTime = 20 * time.Millisecond

// fixedSettings keep the text of values, and the order of rows, from depending on how the server or the role is set
// up. They are LOCAL so that they do not outlast the transaction on a pooler's connection. TimeZone, search_path and
// the order of day and month are left alone, since they say what the user's SQL means. Text from sqltext.Literal
// is safe only with standard_conforming_strings, so it may be sent only after these.
//
// The timeouts are meant for short queries, so they are turned off, unless the connection string itself sets them.
//
// A process may end before its request to cancel has got through, or be killed. So the server is told to look for its
// client while it runs a query. It can do that from version 14 on, but refuses to on some systems other than Linux.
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
	SELECT pg_catalog.set_config(name, '1s', true) FROM pg_catalog.pg_settings
	WHERE name = 'client_connection_check_interval' AND source = 'default' AND pg_catalog.version() LIKE '%linux%';
	SELECT pg_catalog.set_config(name, '0', true) FROM pg_catalog.pg_settings
	WHERE name IN ('statement_timeout', 'lock_timeout', 'transaction_timeout') AND source <> 'client'`

const beginReadOnly = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY;"

// Session is a connection, which does one thing at a time. A cancelled call closes it, as do Rows that are closed
// before their end, and the server is then asked to stop the query.
type Session struct {
	conn    *pgconn.PgConn
	inflow  *inflow
	config  *pgconn.Config
	options Options
	ctx     context.Context // of the call that began the transaction, or else connected

	// These two last as long as the transaction. Behind a pooler, the next one may have another process.
	codecs map[typeID]*codec
	pid    string // of the server's process
}

// Connect opens a session. The URI is anything that libpq takes, and no error shows its password.
func Connect(ctx context.Context, uri string, options Options) (*Session, error) {
	config, err := parseConfig(uri)
	if err != nil {
		return nil, connectError(ctx, err, uri)
	}
	options.Connections = cmp.Or(options.Connections, defaultConnections)
	options.pace = cmp.Or(options.pace, &detach.Pace{})
	s, err := connect(ctx, config, options)
	if err != nil {
		return nil, connectError(ctx, err, uri)
	}
	return s, nil
}

func connect(ctx context.Context, config *pgconn.Config, options Options) (*Session, error) {
	start := time.Now()
	in := &inflow{}
	conn, err := pgconn.ConnectConfig(ctx, in.watch(config))
	if err != nil {
		return nil, err
	}
	const leastExchanges = 2 // to open the socket, and to log in
	options.pace.Answered(time.Since(start) / leastExchanges)
	return &Session{conn: conn, inflow: in, config: config, options: options, ctx: ctx}, nil
}

// another opens a session in the same way as this one. It may be called while this one is busy.
func (s *Session) another(ctx context.Context) (*Session, error) {
	return connect(ctx, s.config, s.options)
}

// Begin starts a read-only transaction, in place of any that is open. All of its queries see one snapshot.
func (s *Session) Begin(ctx context.Context) error {
	if s.inTransaction() {
		if err := s.Exec(ctx, "ROLLBACK"); err != nil {
			return err
		}
	}
	return s.setUp(ctx, beginReadOnly)
}

// setUp runs the statements that open a transaction, each with its semicolon, and makes that ready for queries.
func (s *Session) setUp(ctx context.Context, opening string) error {
	s.ctx = ctx
	results, err := s.conn.Exec(ctx, opening+fixedSettings+"; SELECT pg_catalog.pg_backend_pid()").ReadAll()
	if err != nil {
		return queryError(ctx, err)
	}
	s.codecs = map[typeID]*codec{}
	s.pid = string(results[len(results)-1].Rows[0][0])
	return nil
}

// beginOn returns the opening of a transaction that shares an exported snapshot.
func beginOn(snapshot string) string {
	return beginReadOnly + "SET TRANSACTION SNAPSHOT " + sqltext.Literal(snapshot) + ";"
}

// exportSnapshot returns the name by which other sessions can share the transaction's snapshot.
func (s *Session) exportSnapshot(ctx context.Context) (string, error) {
	return s.fetchValue(ctx, "SELECT pg_catalog.pg_export_snapshot()")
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
	return Integer[int](strings.TrimSuffix(version, afterNumber))
}

// Close ends the transaction and the connection. Any Rows must be closed first.
func (s *Session) Close() {
	_ = s.rollBack() // A pooler discards a connection that is left inside a transaction.
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_ = s.conn.Close(ctx) // The server ends the session by itself if this fails.
	// After an interrupted call, pgx sends the request to cancel in the background. The process must outlive that.
	_ = s.cleanUp(func(ctx context.Context) error {
		select {
		case <-s.conn.CleanupDone():
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

// rollBack ends the transaction, if there is one.
func (s *Session) rollBack() error {
	if s.conn.IsClosed() || !s.inTransaction() {
		return nil
	}
	return s.cleanUp(func(ctx context.Context) error { return s.Exec(ctx, "ROLLBACK") })
}

// cleanUp makes a request that must be made after a cancellation too. A server that has stalled does not hold it up.
func (s *Session) cleanUp(request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(detach.Context(s.ctx), closeTimeout)
	defer cancel()
	return s.options.pace.Do(ctx, cancelTime, request)
}

// findStaleTable looks among the tables in $1 for one that the snapshot does not know under that name, or knows with
// another file. pg_class is read under the snapshot, and the functions see the present.
const findStaleTable = `
	SELECT "Schema" || '.' || "Relation Name"
	FROM pg_catalog.json_to_recordset($1) AS planned("Schema" name, "Relation Name" name)
	WHERE (
		SELECT CASE WHEN c.relfilenode IN (0, pg_catalog.pg_relation_filenode(c.oid)) THEN
			(pg_catalog.pg_identify_object_as_address(c.tableoid, c.oid, 0)).object_names
		END
		FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
		WHERE n.nspname = "Schema" AND c.relname = "Relation Name"
	) IS DISTINCT FROM ARRAY["Schema"::pg_catalog.text, "Relation Name"::pg_catalog.text]
	LIMIT 1`

// checkSnapshot refuses a snapshot that could show one of a plan's tables as empty. TRUNCATE and some forms of
// ALTER TABLE give a table a new file, whose rows are invisible to older snapshots, and so are those of a new table
// that takes an old one's name. The locks that planning took rule that out from then on.
func (s *Session) checkSnapshot(ctx context.Context, p *plan) error {
	if len(p.tables) == 0 {
		return nil
	}
	table, err := s.fetchValue(ctx, findStaleTable, asJSON(p.tables))
	if err != nil || table == "" {
		return err
	}
	return errs.New(errs.Conflict, "%w: %s", ErrStaleSnapshot, table)
}

// Integer reads a number that the server wrote. A null is 0.
func Integer[T int | int32 | uint32 | int64 | uint64](text string) T {
	n, _ := strconv.ParseInt(text, 10, 64)
	return T(n)
}

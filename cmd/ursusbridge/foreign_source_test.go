//go:build cgo && unix

package main

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/testing/pgtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// otherDatabase is a source, and a way to run SQL in it that shares nothing with the program.
type otherDatabase struct {
	from []string
	ask  func(sql string) string
}

func (db otherDatabase) export(args ...string) []string {
	return append(append([]string{"export"}, db.from...), args...)
}

func postgresSource(t *testing.T) otherDatabase {
	uri := pgtest.Start(t)
	psql := filepath.Join(testenv.Need(t, "URSUSBRIDGE_POSTGRES"), "psql")
	return otherDatabase{
		from: []string{"--from-driver", driverPath(t, "postgresql"), "--from-uri", uri},
		ask: func(sql string) string {
			out, err := exec.Command(psql, "-XAtq", "-c", sql, uri).CombinedOutput()
			require.NoError(t, err, "%s", out)
			return strings.TrimSpace(string(out))
		},
	}
}

func sqliteSource(t *testing.T) otherDatabase {
	path := filepath.Join(t.TempDir(), "source.db")
	return otherDatabase{
		from: []string{"--from-driver", driverPath(t, "sqlite"), "--from-uri", path},
		ask: func(sql string) string {
			return string(testenv.Python(t, "-c", `
import sqlite3, sys
for row in sqlite3.connect(sys.argv[1], isolation_level=None).execute(sys.argv[2]):
    print(*row, end="")`, path, sql))
		},
	}
}

// changesOnlyIfPublished moves the rows of a table out. refused is an expression whose value no export takes.
func changesOnlyIfPublished(t *testing.T, db otherDatabase, refused string) {
	const move, count = "DELETE FROM t RETURNING *", "SELECT count(*) FROM t"
	inEmptyDir(t)
	db.ask(`CREATE TABLE t AS WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 50000)
		SELECT i FROM r`)
	ok(t, "export", "SELECT 'text' i", "taken/")

	fails(t, exitFailed, `"bad"`, db.export(move+", "+refused+" AS bad", "f.parquet")...)
	fails(t, exitFailed, "", db.export("DELETE FROM t", "f.parquet")...)
	fails(t, exitFailed, "taken", db.export(move, "taken/")...)
	fails(t, exitFailed, `"i"`, db.export(move, "taken/", "--append")...)
	fails(t, exitFailed, "missing", db.export(move, "d", "--partition-by", "missing")...)
	fails(t, exitUsage, "leave out COMMIT", db.export("DELETE FROM t; commit; SELECT 1", "f.parquet")...)
	limited := append([]string{"-c", `ulimit -f 64; exec "$@"`, "sh", program(t)}, db.export(move, "f.parquet")...)
	out, err := exec.Command("sh", limited...).CombinedOutput()
	require.EqualError(t, err, "exit status 1", "%s", out)
	require.Equal(t, "50000", db.ask(count))
	require.Equal(t, []string{"taken"}, listing(t))

	require.Contains(t, ok(t, db.export(move, "f.parquet")...), "50,000 rows")
	require.Equal(t, "0", db.ask(count))
}

// interrupt runs the program, and signals it once started says so.
func interrupt(t *testing.T, signal syscall.Signal, args []string, started func()) {
	job := exec.CommandContext(t.Context(), program(t), args...)
	require.NoError(t, job.Start())
	started()
	require.NoError(t, job.Process.Signal(signal))
	require.EqualError(t, job.Wait(), "exit status 130")
	require.Empty(t, listing(t))
}

func TestSQLiteIsOnlyRead(t *testing.T) {
	db := sqliteSource(t)
	changesOnlyIfPublished(t, db, "CAST(x'ff' AS TEXT)")

	// This driver cannot cancel, so the query ends with the process, in the middle of its transaction.
	inEmptyDir(t)
	db.ask("INSERT INTO t VALUES (1), (2)")
	const endless = `DELETE FROM t WHERE i = 1 OR i = 2 RETURNING
		(WITH RECURSIVE r(n) AS (SELECT i UNION ALL SELECT n + 1 FROM r WHERE i = 2) SELECT max(n) FROM r)`
	journal := db.from[len(db.from)-1] + "-journal"
	interrupt(t, syscall.SIGTERM, db.export(endless, "f.parquet"), func() { waitFor(t, journal) })
	require.Equal(t, "2", db.ask("SELECT count(*) FROM t"))
}

func TestPostgreSQLIsOnlyRead(t *testing.T) {
	db := postgresSource(t)
	changesOnlyIfPublished(t, db, "'24:00'::time")

	// A commit can fail after the file is in place.
	db.ask(`CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (1);
		CREATE TABLE child (id int REFERENCES parent INITIALLY DEFERRED); INSERT INTO child VALUES (1)`)
	fails(t, exitPublished, "foreign key", db.export("DELETE FROM parent RETURNING *", "parent.parquet")...)
	require.Equal(t, "id\n1\n", ok(t, "query", "FROM 'parent.parquet'"))
	require.Equal(t, "1", db.ask("SELECT count(*) FROM parent"))

	// A sleeping server does not notice that its client has gone, so only a request to cancel wakes it.
	awaitSleepers := func(want string) {
		const sleepers = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
		for deadline := time.Now().Add(time.Minute); db.ask(sleepers) != want; time.Sleep(20 * time.Millisecond) {
			require.True(t, time.Now().Before(deadline), "the number of sleeping queries is not %s", want)
		}
	}
	sleepingAt := func(row, more string) []string {
		sql := `WITH gone AS (DELETE FROM child) SELECT g, CASE WHEN g = ` + row + ` THEN pg_sleep(3600)::text END` +
			more + ` FROM generate_series(1, 100000) g`
		return db.export(sql, "f.parquet", "--from-statement-option", "adbc.postgresql.batch_size_hint_bytes=10000")
	}
	inEmptyDir(t)
	// The time that a stopped job has for that request follows the time that connecting took. On loopback it would be
	// 30 ms, which a busy machine may miss.
	farAway := []string{"--from-uri", db.from[len(db.from)-1] + "?options=-c%20post_auth_delay%3D1"}
	for row, signal := range map[string]syscall.Signal{"1": syscall.SIGINT, "50000": syscall.SIGTERM} {
		interrupt(t, signal, append(sleepingAt(row, ""), farAway...), func() { awaitSleepers("1") })
		awaitSleepers("0")
	}
	fails(t, exitFailed, `"bad"`, sleepingAt("2000", ", '24:00'::time bad")...)
	awaitSleepers("0")
	require.Equal(t, "1", db.ask("SELECT count(*) FROM child"))
}

func TestSQLMayNotEndTheSourcesTransaction(t *testing.T) {
	for _, sql := range []string{
		"COMMIT", "DELETE FROM t;/* ; */ Commit work; SELECT 1", "SELECT 1;\n-- x\nEND", "ROLLBACK; DELETE FROM t", "abort",
		"DELETE FROM t; PREPARE TRANSACTION 'x'", `SELECT 'it\'s'; COMMIT`,
	} {
		require.ErrorContains(t, checkKeepsTransaction(sql), "leave out", sql)
	}
	for _, sql := range []string{
		"", "SELECT commit, CASE WHEN a THEN b END FROM t;", `SELECT '; COMMIT', "; END", $x$; COMMIT$x$ -- ; COMMIT`,
		"SAVEPOINT a; ROLLBACK TO a; SELECT `b` FROM [t]",
	} {
		require.NoError(t, checkKeepsTransaction(sql), sql)
	}
}

// autocommitOnly is the connection of a driver without transactions.
type autocommitOnly struct{ adbc.Connection }

func (autocommitOnly) SetOption(string, string) error { return errors.ErrUnsupported }

func TestADriverWithoutTransactionsOnlyReads(t *testing.T) {
	for _, sql := range []string{
		`(select 'DELETE', "update" FROM t)`, "USE a; WITH x AS (FROM t) FROM x", "SHOW CREATE TABLE t",
	} {
		txn, err := beginInSource(autocommitOnly{}, sql)
		require.NoError(t, err, sql)
		require.NoError(t, txn.Commit(), sql)
	}
	for sql, word := range map[string]string{
		"delete FROM t RETURNING *": "DELETE", "WITH x AS (UPDATE t SET a = 1 RETURNING *) FROM x": "UPDATE",
		"SELECT * INTO u FROM t": "INTO", "SELECT 1; CALL purge()": "CALL",
	} {
		_, err := beginInSource(autocommitOnly{}, sql)
		require.ErrorContains(t, err, "could not undo "+word, sql)
	}
}

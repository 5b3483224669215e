//go:build unix

package postgres

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/testing/pgtest"
)

// The tests of types, of divided scans and of connecting are in python/tests, where other readers judge the files.

func countRows(t *testing.T, s *Session, sql string) (count, readers int) {
	rows, err := s.Query(t.Context(), sql)
	require.NoError(t, err)
	defer rows.Close()
	for {
		batch, err := rows.Next()
		require.NoError(t, err)
		if batch == nil {
			return count, len(rows.readers)
		}
		count += batch.Len
	}
}

func TestTheQueriesOfATransactionShareItsSnapshot(t *testing.T) {
	ctx, uri := t.Context(), pgtest.Start(t)
	open := func() *Session {
		s, err := Connect(ctx, uri, Options{})
		require.NoError(t, err)
		t.Cleanup(s.Close)
		return s
	}
	writer, s := open(), open()
	require.NoError(t, writer.Exec(ctx, `
		CREATE TABLE big WITH (fillfactor = 10) AS SELECT generate_series(1, 10000) AS id;
		CREATE TABLE reloaded AS SELECT 1 AS id; CREATE TABLE swapped AS SELECT 1 AS id;
		CREATE VIEW over_reloaded AS TABLE reloaded`))
	require.NoError(t, s.Begin(ctx))
	require.NoError(t, writer.Exec(ctx, `
		DELETE FROM big WHERE id > 10; TRUNCATE reloaded; CREATE TABLE created AS SELECT 1 AS id;
		ALTER TABLE swapped RENAME TO old; CREATE TABLE swapped AS SELECT 2 AS id`))
	for _, table := range []string{"reloaded", "over_reloaded", "created", "swapped"} {
		_, err := s.Query(ctx, "SELECT (TABLE "+table+")")
		require.ErrorIs(t, err, ErrStaleSnapshot, table)
	}

	fields, err := s.Describe(ctx, "TABLE big")
	require.NoError(t, err)
	require.Equal(t, []column.Field{{Name: "id", Type: column.Of(column.Int32)}}, fields)
	for _, sql := range []string{"TABLE big", "SELECT id FROM big WHERE xmin::text::bigint > 0"} {
		count, readers := countRows(t, s, sql)
		require.Equal(t, 10000, count)
		require.Equal(t, defaultConnections, readers)
	}

	require.NoError(t, s.Begin(ctx))
	count, _ := countRows(t, s, "TABLE big")
	require.Equal(t, 10, count)
}

func TestAStatementLosesOnlyItsSemicolonsAndOuterComments(t *testing.T) {
	for _, text := range []string{
		"SELECT ';', \"a;\"\"b\", $é$ ; $$ $é$, a$b$",
		"SELECT /* /* ; */ -- */ 1",
		"SELECT '\\', E'\\'; --', U&'\\0041'",
		"SELECT E'a' -- b\n '\\'; --'",
	} {
		require.Equal(t, text, parseStatement("; -- first\n"+text+" ;; /* last */ -- line").text)
	}
}

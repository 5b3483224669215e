package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWhatIsPassedOverIsReported(t *testing.T) {
	inEmptyDir(t)
	const name = "t\x1b.csv"
	require.NoError(t, os.WriteFile(name, []byte("Sales \x1b[2J report\n\nid,n\n1,2\n,\n"), 0o600))
	const from = "FROM '" + name + "'"
	for _, args := range [][]string{
		{"query", from + " UNION ALL " + from},
		{"query", "CREATE TABLE t (id INT, n INT); COPY t " + from},
		{"export", from, "t.parquet"},
	} {
		code, _, stderr := cli(t, args...)
		require.Zero(t, code, stderr)
		require.Contains(t, stderr, `note: t\x1b.csv, line 1: passed over a title above line 3: "Sales \x1b[2J report"`)
		require.Contains(t, stderr, `line 5: passed over a row of nothing but separators`)
		require.Equal(t, 2, strings.Count(stderr, "\n"), stderr)
		require.NotContains(t, stderr, "\x1b")
	}
	ok(t, "query", "FROM read_csv('"+name+"', skip = 2, keep_empty_rows = true)")
}

func TestManyNotesAreCounted(t *testing.T) {
	inEmptyDir(t)
	for i := range maxNotices + 2 {
		require.NoError(t, os.WriteFile(fmt.Sprint(i, ".csv"), []byte("Sales report\nid,n\n1,2\n"), 0o600))
	}
	_, _, stderr := cli(t, "query", "FROM '*.csv'")
	require.Equal(t, maxNotices+1, strings.Count(stderr, "\n"))
	require.Contains(t, stderr, "and 2 more notes")
}

func TestOurCSVReadsBack(t *testing.T) {
	inEmptyDir(t)
	for _, sql := range []string{
		"SELECT if(i < 10, 'red', 'red|blue') tags FROM range(1000) t(i)",
		"SELECT if(i = 0, 'a;b', i || ';' || i) \"my pairs\" FROM range(5) t(i)",
		"SELECT 1, 2",
		"FROM (VALUES ('x', 'y'), (NULL, NULL), (' ', ''), (NULL, NULL)) t(a, b)",
		"SELECT nullif(i, 19999) a, nullif(i, 19999)::VARCHAR || 'x' b FROM range(20000) t(i)",
		"SELECT '01/02/2024' d, '1,234' n, [101, 102] l, {'a': 1} s, DATE '2024-01-02' AS day",
	} {
		written := ok(t, "query", sql)
		require.NoError(t, os.WriteFile("t.csv", []byte(written), 0o600))
		code, again, stderr := cli(t, "query", "FROM 't.csv'")
		require.Zero(t, code, stderr)
		require.Equal(t, written, again, sql)
		require.NotContains(t, stderr, "passed over")
	}
}

func TestALateRowOfNullsIsNothingButSeparators(t *testing.T) {
	written := ok(t, "query", "SELECT nullif(i, 19999)::VARCHAR a, nullif(i, 19999) b FROM range(20000) t(i)")
	require.True(t, strings.HasSuffix(written, "\n19998,19998\n,\n"))
}

func TestARowOfNullsSurvivesEveryDialect(t *testing.T) {
	inEmptyDir(t)
	for _, c := range []struct{ names, write, read string }{
		{"a, b", "DELIMITER '\t'", ""},
		{"a, b", "DELIMITER ';'", ""},
		{"a, b", "DELIMITER ':'", ", delim = ':'"},
		{"a, b", "HEADER false", ", header = false"},
		{"a, b", "FOR_SPREADSHEET", ""},
		{`"a, x", "b, y"`, "HEADER", ""},
	} {
		rows := "FROM (VALUES ('p:q', 1), (NULL, NULL), ('r', 2)) t(" + c.names + ")"
		ok(t, "query", "COPY ("+rows+") TO 't.csv' (OVERWRITE, "+c.write+")")
		got := ok(t, "query", "--header=false", "--null", "-", "FROM read_csv('t.csv'"+c.read+")")
		require.Equal(t, "p:q,1\n-,-\nr,2\n", got, c.write)
	}
}

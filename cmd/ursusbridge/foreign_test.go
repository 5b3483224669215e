//go:build cgo && unix

package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/testing/pgtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func driverPath(t *testing.T, name string) string {
	return strings.TrimSpace(string(testenv.Python(t, "-c", "import adbc_driver_"+name+" as d; print(d._driver_path())")))
}

// inPyarrow prints each column of a file as its name, its type and its values.
func inPyarrow(t *testing.T, path string) string {
	return string(testenv.Python(t, "-c", `
import sys, pyarrow.parquet as pq
t = pq.read_table(sys.argv[1])
for f in t.schema:
    print(f.name, getattr(f.type, "storage_type", f.type), *t[f.name].to_pylist(), sep="|")`, path))
}

func TestFromSQLite(t *testing.T) {
	inEmptyDir(t)
	prefix := testenv.Python(t, "-c", `
import sqlite3, sys
with sqlite3.connect("shop.db") as db:
    db.execute("CREATE TABLE t (i INTEGER, f REAL, s TEXT, b BLOB)")
    db.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", [(-2**63, 0.5, "é", b"\0"), (None,) * 4])
    db.execute("CREATE TABLE mixed (x)")
    db.executemany("INSERT INTO mixed VALUES (?)", [(1,)] * 3000 + [(2.5,)])
print(sys.prefix, end="")`)
	from := []string{
		"export", "--from-driver", driverPath(t, "sqlite"), "--from-uri", "shop.db", "--verify", "--overwrite",
	}
	ok(t, append(from, "SELECT * FROM t", "t.parquet")...)
	require.Equal(t, "i|int64|-9223372036854775808|None\nf|double|0.5|None\ns|string|é|None\nb|binary|b'\\x00'|None\n",
		inPyarrow(t, "t.parquet"))

	// The driver types a column by its first batch, and a later value that does not fit is never rounded.
	fails(t, exitFailed, "mismatch", append(from, "SELECT * FROM mixed", "m.parquet")...)
	ok(t, append(from, "SELECT * FROM mixed", "m.parquet", "--from-statement-option",
		"adbc.sqlite.query.batch_rows=10000")...)
	require.Equal(t, "m\n2.5\n", ok(t, "query", "SELECT max(x) m FROM 'm.parquet'"))

	fails(t, exitFailed, "no such table", append(from, "SELECT * FROM none", "t.parquet")...)
	fails(t, exitFailed, "no_such_driver", "export", "--from-driver", "no_such_driver", "SELECT 1", "n.parquet")

	t.Setenv("VIRTUAL_ENV", string(prefix))
	t.Setenv(uriVariable, "shop.db")
	require.Contains(t, ok(t, "export", "--from-driver", "sqlite", "SELECT * FROM t", "d", "--partition-by", "s"),
		"2 files")
	require.Contains(t, ok(t, "export", "--from-driver", "sqlite", "SELECT * FROM t WHERE 0", "e.parquet"), "0 rows")
}

func TestFromPostgreSQLThroughItsADBCDriver(t *testing.T) {
	uri, library := pgtest.Start(t), driverPath(t, "postgresql")
	inEmptyDir(t)
	t.Setenv(uriVariable, uri)
	from := []string{"export", "--from-driver", library, "--verify", "--overwrite"}
	const types = `SELECT 123456789012345678901234567890123456789012.50::numeric n, -1.5::numeric(6,2) d,
		'2024-01-02 03:04:05.678901+02'::timestamptz z, '23:59:59.999999'::time t, '2024-02-29'::date dt,
		'00112233-4455-6677-8899-aabbccddeeff'::uuid u, '{"a": [1]}'::json j, '{"b":2}'::jsonb jb,
		ARRAY[1, NULL] a, ARRAY['x', 'é'] s, NULL::int2 nothing`
	ok(t, append(from, types, "f.parquet")...)
	want := `
n|string|123456789012345678901234567890123456789012.50
d|string|-1.50
z|timestamp[us, tz=UTC]|2024-01-02 01:04:05.678901+00:00
t|time64[us]|23:59:59.999999
dt|date32[day]|2024-02-29
u|fixed_size_binary[16]|00112233-4455-6677-8899-aabbccddeeff
j|string|{"a": [1]}
jb|string|{"b": 2}
a|list<element: int32>|[1, None]
s|list<element: string>|['x', 'é']
nothing|int16|None
`[1:]
	require.Equal(t, want, inPyarrow(t, "f.parquet"))
	stored, _ := os.ReadFile("f.parquet")
	require.NotContains(t, string(stored), pgtest.Password)
	ok(t, append(from, types, "d", "--partition-by", "d,z,u")...)
	require.Equal(t, ok(t, "query", "FROM 'f.parquet'"), ok(t, "query", "FROM 'd/**/*.parquet'"))

	require.Contains(t, ok(t, append(from, types+" WHERE false", "empty.parquet")...), "0 rows")
	require.Contains(t, inPyarrow(t, "empty.parquet"), "z|timestamp[us, tz=UTC]\n")

	small := []string{"--from-statement-option", "adbc.postgresql.batch_size_hint_bytes=1000"}
	const series = " FROM generate_series(1, 100000) g"
	for sql, message := range map[string]string{
		"SELECT '24:00'::time t": `"t"`,
		"SELECT g, CASE WHEN g = 50000 THEN pg_terminate_backend(pg_backend_pid()) END" + series: "connection",
		"SELECT 1 / (50000 - g)" + series: "division by zero",
	} {
		fails(t, exitFailed, message, append(append(from, small...), sql, "f.parquet")...)
	}
	for _, bad := range []string{
		strings.Replace(uri, "me:", "you:", 1),
		strings.Replace(uri, pgtest.Password, pgtest.Password+"%zz", 1),
		uri + "?nothing",
	} {
		require.NotContains(t, fails(t, exitFailed, "", append(from, "--from-uri", bad, "SELECT 1", "f.parquet")...),
			pgtest.Password)
	}
	require.Equal(t, want, inPyarrow(t, "f.parquet"))
	require.Equal(t, []string{"d", "empty.parquet", "f.parquet"}, listing(t))
}

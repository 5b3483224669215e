package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/base/secret"
	"github.com/ursusbridge/ursusbridge/internal/base/version"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// asProgram makes the test binary the CLI, for tests that need a process.
const asProgram = "URSUSBRIDGE_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	os.Exit(m.Run())
}

func cli(t *testing.T, args ...string) (code int, stdout, stderr string) {
	var out, errOut bytes.Buffer
	code = run(t.Context(), args, &out, &errOut)
	return code, out.String(), errOut.String()
}

func ok(t *testing.T, args ...string) string {
	t.Helper()
	code, stdout, stderr := cli(t, args...)
	require.Empty(t, stderr)
	require.Zero(t, code)
	return stdout
}

func fails(t *testing.T, want int, message string, args ...string) string {
	t.Helper()
	code, stdout, stderr := cli(t, args...)
	require.Contains(t, stderr, message, args)
	require.Equal(t, want, code, stderr)
	require.Empty(t, stdout)
	return stderr
}

func inEmptyDir(t *testing.T) { t.Chdir(t.TempDir()) }

func listing(t *testing.T) (names []string) {
	entries, err := os.ReadDir(".")
	require.NoError(t, err)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

func TestMainJob(t *testing.T) {
	flights := testenv.Corpus(t, "flights/flights-3m.parquet")
	inEmptyDir(t)
	out := ok(t, "export", "SELECT origin, count(*) n, sum(delay) s FROM '"+flights+"' WHERE delay > 15 GROUP BY "+
		"origin ORDER BY n DESC", "out.parquet")
	require.Regexp(t, `^Wrote \d+ rows \([\d.]+ kB, 1 file\) to out.parquet in [\d.]+m?s\n$`, out)
	require.Equal(t, "ORD 41079 2298634\nDFW 34012 1717405\n", string(testenv.Python(t, "-c",
		"import pyarrow.parquet as pq\nfor r in pq.read_table('out.parquet').to_pylist()[:2]: print(*r.values())")))
}

func TestFormats(t *testing.T) {
	const sql = `SELECT * FROM (VALUES (1.50, 'a,"b"', [1, NULL]), (NULL, '', NULL)) t(n, "s t", l)`
	require.Equal(t, "n,s t,l\n1.50,\"a,\"\"b\"\"\",\"[1, NULL]\"\n,\"\",\n", ok(t, "query", sql))
	require.Equal(t, `{"n":1.50,"s t":"a,\"b\"","l":[1,null]}`+"\n"+`{"n":null,"s t":"","l":null}`+"\n",
		ok(t, "query", "--format", "jsonl", sql))
	require.Equal(t, `
┌──────────────┬─────────┬───────────┐
│            n │ s t     │ l         │
│ DECIMAL(3,2) │ VARCHAR │ INTEGER[] │
├──────────────┼─────────┼───────────┤
│         1.50 │ a,"b"   │ [1, NULL] │
└──────────────┴─────────┴───────────┘
2 rows (1 shown)
`[1:], ok(t, "query", "--format", "table", "--max-rows", "1", sql))
	require.Equal(t, "x\n", ok(t, "query", "SELECT 1 x WHERE false"))
	require.Equal(t, "x\n1\n", ok(t, "query", "-- not a flag\nSELECT 1 x"))

	reader, err := ipc.NewReader(strings.NewReader(ok(t, "query", "--format", "arrow", sql)))
	require.NoError(t, err)
	require.True(t, reader.Next())
	require.Equal(t, `a,"b"`, reader.RecordBatch().Column(1).ValueStr(0))
}

func TestNarrowTerminalCutsTextButNoNumber(t *testing.T) {
	number := strings.Repeat("9", 38)
	g := grid{
		header: [][]string{{"n", "s", "t"}}, rows: [][]string{{number, strings.Repeat("x", 100), strings.Repeat("y", 100)}},
		right: []bool{true, false, false},
	}
	require.Equal(t, 2, g.fit(80))
	require.Equal(t, []string{number, strings.Repeat("x", 25) + "…"}, g.rows[0])
}

func TestDataCannotSteerTheTerminal(t *testing.T) {
	inEmptyDir(t)
	const evil = "\x1b[2J\u009b\r\u202e"
	sql := `SELECT '` + evil + `' "` + evil + `"`
	_, _, message := cli(t, "query", "SELECT '"+evil+"'::INT")
	for _, out := range []string{
		message, ok(t, "query", "--format", "table", sql),
		ok(t, "export", sql, evil, "--metadata", evil+"="+evil), ok(t, "inspect", evil), ok(t, "inspect", "."),
	} {
		require.False(t, strings.ContainsAny(out, "\x1b\u009b\r\u202e"), "%q", out)
		require.Contains(t, out, `[2J`)
	}
	require.Contains(t, ok(t, "query", sql), evil, "a pipe gets the exact bytes")
}

func TestExitCodes(t *testing.T) {
	inEmptyDir(t)
	for message, args := range map[string][]string{
		"name a command":       {},
		"unknown command":      {"exprot"},
		"unknown flag":         {"query", "--nothing", "SELECT 1"},
		"unknown format":       {"query", "--format", "xml", "SELECT 1"},
		"ursus.threads":        {"query", "--threads", "many", "SELECT 1"},
		"ursus.nothing":        {"query", "-o", "ursus.nothing=1", "SELECT 1"},
		"cannot be empty":      {"query", "--files-root", "", "SELECT 1"},
		"and a destination":    {"export", "SELECT 1"},
		"names another format": {"export", "SELECT 1", "f.xlsx"},
		"lzo":                  {"export", "SELECT 1", "f", "--compression", "lzo"},
		"such as 256MB":        {"export", "SELECT 1", "f", "--file-size", "big"},
		"[append overwrite]":   {"export", "SELECT 1", "f", "--append", "--overwrite"},
		"needs --partition-by": {"export", "SELECT 1", "f", "--replace-partitions"},
		"need --from-driver":   {"export", "SELECT 1", "f", "--from-uri", "x"},
	} {
		fails(t, exitUsage, message, args...)
	}
	fails(t, exitFailed, "none.parquet", "export", "FROM 'none.parquet'", "f")
	fails(t, exitFailed, "none.parquet", "inspect", "none.parquet")
	fails(t, exitFailed, "90000", "export", "--json",
		"SELECT CASE WHEN range = 90000 THEN 'x90000' ELSE '1' END::INT FROM range(100000)", "f")
	require.Regexp(t, `SELECT nothing\n +\^`, fails(t, exitFailed, "nothing", "query", "SELECT nothing"))
	require.Empty(t, listing(t))
	ok(t, "export", "SELECT 1 x", "f.parquet")
	fails(t, exitFailed, "--overwrite", "export", "SELECT this is never run", "f.parquet")
	ok(t, "export", "SELECT x + 1 x FROM 'f.parquet'", "f.parquet", "--overwrite")
	require.Equal(t, "x\n2\n", ok(t, "query", "FROM 'f.parquet'"))
}

func TestWriterOptionsAndInspect(t *testing.T) {
	inEmptyDir(t)
	var got summary
	require.NoError(t, json.Unmarshal([]byte(ok(t, "export", "SELECT range id, 'x' s FROM range(2500)", "f.parquet",
		"--json", "--verify",
		"--compression", "zstd", "--compression-level", "9", "--row-group-rows", "1000", "--bloom-filter", "id",
		"--metadata", "job=a=b,c")), &got))
	info, _ := os.Stat("f.parquet")
	require.Equal(t, summary{Rows: 2500, Bytes: info.Size(), Files: 1, Seconds: got.Seconds}, got)
	require.Equal(t, "3 ZSTD b'a=b,c'\n", string(testenv.Python(t, "-c",
		"import pyarrow.parquet as pq\nm = pq.read_metadata('f.parquet')\n"+
			"print(m.num_row_groups, m.row_group(0).column(0).compression, m.metadata[b'job'])")))
	out := ok(t, "inspect", "f.parquet")
	for _, want := range []string{
		`2,500 rows, 3 row groups`, `id +│ BIGINT`, `id .* 9\d\.\d% .*ZSTD.*bloom`, `2 │ +500 │`, `job +│ a=b,c`,
	} {
		require.Regexp(t, want, out)
	}
}

// Types, positions and odd values survive a dataset, on disk and on S3.
func TestDatasetsReadBack(t *testing.T) {
	inEmptyDir(t)
	useS3(t, nil)
	const sql = `SELECT k, v, 1.50 "_d", TIMESTAMP_MS '2024-01-02 03:04:05.6' t, 7::UTINYINT u
		FROM (VALUES ('NULL', 1), ('', 2), (NULL, 3),
		('__HIVE_DEFAULT_PARTITION__', 4), ('007', 5), ('../a b=é%41:', 6)) x(k, v)`
	for _, dest := range []string{"d", "s3://lake/d"} {
		ok(t, "export", sql, dest, "--partition-by", "u,k,_d", "--partition-by", "t")
		require.Equal(t, ok(t, "query", "--format", "table", sql),
			ok(t, "query", "--format", "table", "FROM '"+dest+"' ORDER BY v"))
		require.Contains(t, ok(t, "inspect", dest), "6 rows, 6 files")

		ok(t, "export", "SELECT '007' k, 1 v", dest, "--partition-by", "k", "--overwrite")
		ok(t, "export", "SELECT '008' k, 2 v", dest, "--partition-by", "k", "--append")
		ok(t, "export", "SELECT k, v + 10 v FROM '"+dest+"/*/*.parquet' WHERE k = '008'", dest, "--partition-by", "k",
			"--replace-partitions")
		require.Equal(t, "k,v\n007,1\n008,12\n", ok(t, "query", "FROM '"+dest+"/**/*.parquet'"))
	}
	require.Equal(t, []string{"d"}, listing(t))
}

func TestGlobUnifiesFilesInAnyOrder(t *testing.T) {
	inEmptyDir(t)
	narrow, wide := "SELECT 12.34::DECIMAL(4,2) d, 1::INT i", "SELECT 5000000000 i, 'x' s, 1234.56::DECIMAL(6,2) d"
	for _, order := range [][]string{{narrow, wide}, {wide, narrow}} {
		ok(t, "export", order[0], "1.parquet", "--overwrite")
		ok(t, "export", order[1], "2.parquet", "--overwrite")
		require.Equal(t, "d,i,s\n12.34,1,\n1234.56,5000000000,x\n",
			ok(t, "query", "SELECT d, i, s FROM '*.parquet' ORDER BY i"))
	}
}

func TestFilesRoot(t *testing.T) {
	inEmptyDir(t)
	require.NoError(t, os.Mkdir("root", 0o777))
	ok(t, "export", "SELECT 1 x", "outside.parquet")
	ok(t, "export", "--files-root", "root", "SELECT 2 x", "inside.parquet")
	require.Equal(t, "x\n2\n", ok(t, "query", "--files-root", "root", "FROM 'inside.parquet'"))
	fails(t, exitFailed, "outside ursus.files.root", "query", "--files-root", "root", "FROM '../outside.parquet'")
	fails(t, exitFailed, "outside ursus.files.root", "query", "--files-root", "root", "COPY (SELECT 1) TO '../f.parquet'")
	fails(t, exitFailed, "outside ursus.files.root", "export", "--files-root", "root", "SELECT 1", "../f.parquet")
	require.Equal(t, []string{"outside.parquet", "root"}, listing(t))
}

func TestDatabaseDirectory(t *testing.T) {
	inEmptyDir(t)
	require.Empty(t, ok(t, "query", "--db", "db", "CREATE TABLE t AS FROM range(3)"))
	require.Equal(t, "2 rows affected\n",
		ok(t, "query", "--db", "db", "--format", "table", "INSERT INTO t VALUES (3), (4)"))
	fails(t, exitFailed, "add COMMIT", "query", "--db", "db", "BEGIN; DELETE FROM t")
	log := "db/manifest." + strings.Repeat("0", 32) + ".log"
	for _, dest := range []string{"db/data/", "db/manifest.json", "db/data/x.parquet", log, "db/write.lock"} {
		_, err := bridge.Export(t.Context(), nil, dest, bridge.Options{Mode: bridge.Overwrite})
		require.ErrorContains(t, err, "belongs to a database directory")
	}
	require.Equal(t, "n\n5\n", ok(t, "query", "--db", "db", "--read-only", "SELECT count(*) n FROM t"))
	require.Contains(t, ok(t, "export", "--db", "db", "FROM t", "t.parquet"), "5 rows")
	require.Regexp(t, `(?s)1 table\n.*main\.t .* 5 │.*\.parquet`, ok(t, "inspect", "db"))
}

func TestVersionHelpAndCompletion(t *testing.T) {
	require.Equal(t, "ursusbridge "+version.Number+"\n", ok(t, "--version"))
	for _, command := range []string{"query", "export", "inspect", "completion"} {
		require.Regexp(t, "Examples:\n.*ursusbridge "+command, ok(t, command, "--help"))
	}
	require.Contains(t, ok(t, "completion", "bash"), "complete -o")
	_, choices, _ := cli(t, "__complete", "query", "--format", "")
	require.Contains(t, choices, "jsonl\n")
}

func TestPasswordsAreRedacted(t *testing.T) {
	for uri, message := range map[string]string{
		"postgresql://me:hunter2@db/x":                 `bad URI "postgresql://me:hunter2@db/x"`,
		"postgresql://me:a@hunter2@db/x":               `no host "hunter2@db"`,
		"postgresql://me:hunter2/b@db/x":               `bad port "hunter2"`,
		"postgresql://me:%68unter2@db/x":               `wrong: hunter2`,
		"postgresql://db/x?password=hunter2&sslmode=x": `wrong: hunter2`,
		"host=db password='a hunter2' user=me":         `wrong: hunter2`,
		"host=db password=a hunter2 user=me":           `missing "=" after "hunter2"`,
		"Server=db;Pwd={x;hunter2};Uid=me":             `wrong: hunter2`,
		"me:hunter2@tcp(db)/x":                         `wrong: hunter2`,
		"":                                             `syntax error at postgresql://me:hunter2@db/x`,
	} {
		require.NotContains(t, secret.Redact(message, secret.In(uri)), "hunter2", uri)
	}
	for _, uri := range []string{"postgresql://me@db:5432/shop", "host=db password=hunter2 dbname=shop", "file:shop.db"} {
		require.Equal(t, "me db 5432 shop", secret.Redact("me db 5432 shop", secret.In(uri)))
	}
}

func TestFailedArrowStreamCannotPassForWhole(t *testing.T) {
	inEmptyDir(t)
	code, stream, _ := cli(t, "query", "--format", "arrow",
		"SELECT if(range = 90000, error('x'), range) FROM range(100000)")
	require.Equal(t, exitFailed, code)
	require.NoError(t, os.WriteFile("cut.arrows", []byte(stream), 0o600))
	fails(t, exitFailed, "cut.arrows", "export", "FROM 'cut.arrows'", "f.parquet")
}

func TestCSVIsNotRoundedIntoIntegers(t *testing.T) {
	inEmptyDir(t)
	require.NoError(t, os.WriteFile("t.csv", []byte("a,b\n2.0,1\n,2.5\n"), 0o600))
	require.Equal(t, "a,b\n2,1.0\n,2.5\n", ok(t, "query", "FROM read_csv('t.csv', types = {a: 'INT'})"))
	fails(t, exitFailed, "2.5 does not fit INTEGER", "query", "CREATE TABLE t (a INT, b INT); COPY t FROM 't.csv'")
}

func TestTildeIsTheHomeDirectory(t *testing.T) {
	inEmptyDir(t)
	home := t.TempDir()
	t.Setenv("HOME", home)
	ok(t, "export", "SELECT 1 AS a", "~/d/")
	ok(t, "query", "--db", "~/db", "CREATE TABLE t AS FROM '~/d/*.parquet'")
	require.Equal(t, "a\n1\n", ok(t, "query", "--db", filepath.Join(home, "db"), "FROM t"))
	require.Equal(t, "a\n1\n", ok(t, "query", "--files-root", "~/d", "FROM '~/d'"))
	fails(t, exitFailed, "outside ursus.files.root", "query", "--files-root", ".", "FROM '~/d'")
	require.Empty(t, listing(t))
}

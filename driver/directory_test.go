package driver_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/internal/engine/store"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func dataFiles(dir string) []string {
	return testenv.Must(filepath.Glob(filepath.Join(dir, "data", "*")))
}

func listing(dir string) (names string) {
	ok(filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		names += path + "\n"
		return err
	}))
	return names
}

// testdata/v1 was made by this script. It is never made again: every later release must open it as it is.
const versionOne = `
CREATE SCHEMA "Sales";
CREATE TABLE "Sales"."../Orders" (id INTEGER PRIMARY KEY, total DECIMAL(9,2) DEFAULT 1.50, t TIME_S, stamp TIMESTAMP_S,
	wait DURATION_MS, span INTERVAL, big HUGEINT, kind CATEGORICAL, parts STRUCT(n TINYINT, gaps INTERVAL[]));
INSERT INTO "Sales"."../Orders" VALUES (1, -12.34, '23:59:59', '2001-02-03 04:05:06', 1500, '-1 month 1 microsecond',
	18446744073709551616, 'web', {n: 7, gaps: [INTERVAL 2 DAY, NULL]});
INSERT INTO "Sales"."../Orders" (id) VALUES (2);
CREATE TABLE empty (s VARCHAR NOT NULL);
CREATE VIEW totals AS SELECT sum(total) AS total FROM "Sales"."../Orders"`

func TestVersionOneOpens(t *testing.T) {
	old := t.TempDir()
	ok(os.CopyFS(old, os.DirFS("testdata/v1")))
	fresh := open(t, nil)
	fresh.exec(versionOne)
	c := open(t, options{"uri": "ursus://" + filepath.ToSlash(old)})
	for _, sql := range []string{
		`FROM sales."../orders"`, "FROM totals", "FROM empty", `DESCRIBE sales."../orders"`, "DESCRIBE empty",
	} {
		equal(t, sql, c.stream(sql).Schema().String(), fresh.stream(sql).Schema().String())
		arrowtest.SameRows(t, sql, arrowtest.Rows(c.fetch(sql)...), arrowtest.Rows(fresh.fetch(sql)...))
	}
	c.refuse(`INSERT INTO sales."../orders" (id) VALUES (2)`, adbc.StatusIntegrity, "PRIMARY KEY")
	c.want(`INSERT INTO sales."../orders" (id) VALUES (3); SELECT total::VARCHAR FROM totals`, "-9.34")
}

func TestAnotherToolReadsTheDirectory(t *testing.T) {
	dir := t.TempDir()
	open(t, options{"uri": dir}).exec(versionOne)
	got := testenv.Python(t, "-c", `
import base64, json, sys, zlib, duckdb, pyarrow as pa
raw = open(sys.argv[1] + "/manifest.json", "rb").read()
manifest = json.loads(raw)
assert zlib.crc32(raw[raw.index(b"["):raw.rindex(b"]") + 1]) == manifest["crc32"]
table = next(o for o in manifest["objects"] if o.get("name") == "../Orders")
print(pa.ipc.open_stream(base64.b64decode(table["arrow_schema"])).schema.field("t").type)
files = [sys.argv[1] + "/" + f["path"] for f in table["files"]]
print(duckdb.execute("SELECT id, total::VARCHAR, span.months, kind FROM read_parquet(?)", [files]).fetchall())`, dir)
	equal(t, "what it sees", string(got), "time32[s]\n[(1, '-12.34', -1, 'web'), (2, '1.50', None, None)]\n")
}

func TestWorkIsInProportion(t *testing.T) {
	dir := t.TempDir()
	c := open(t, options{"uri": dir})
	c.exec("CREATE TABLE t AS SELECT range::INT a FROM range(700000)")
	changes := func(sql string) string {
		before := dataFiles(dir)
		c.exec(sql)
		after := dataFiles(dir)
		kept := len(slices.DeleteFunc(slices.Clone(after), func(f string) bool { return !slices.Contains(before, f) }))
		return fmt.Sprintf("+%d -%d", len(after)-kept, len(before)-kept)
	}
	equal(t, "an append", changes("INSERT INTO t VALUES (-1)"), "+1 -0")
	equal(t, "an update", changes("UPDATE t SET a = 0 WHERE a = 300000"), "+1 -1")
	equal(t, "many updates", changes("BEGIN;"+strings.Repeat("UPDATE t SET a = a + 1 WHERE a = 5;", 5)+"COMMIT"), "+1 -1")
	equal(t, "a delete", changes("DELETE FROM t WHERE a IN (-1, 699999)"), "+1 -2")
	equal(t, "a rollback", changes("BEGIN; INSERT INTO t FROM t; ROLLBACK"), "+0 -0")
	equal(t, "a temporary table", changes("CREATE TEMP TABLE u AS FROM t"), "+0 -0")
	for range 300 {
		c.exec("INSERT INTO t VALUES (1)")
	}
	if n := len(dataFiles(dir)); n > 16 || n != len(testenv.Must(store.Inspect(dir))[0].Files) {
		t.Fatalf("%d files after 300 commits", n)
	}
	equal(t, "rows", testenv.Must(store.Inspect(dir))[0].Rows, 700_299)
	c.exec("DROP TABLE ursus.t")
	equal(t, "files after DROP", len(dataFiles(dir)), 0)
}

func TestATableMayExceedMemory(t *testing.T) {
	c, rec := open(t, options{"uri": t.TempDir(), "ursus.memory_limit": "16MB"}), record("a", sequence(0, 1<<17))
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc) >> 20
	}
	start, during := heap(), int64(0)
	testenv.Must(c.tryIngest("t", create, &produced{schema: rec.Schema(), next: func(i int) (arrow.RecordBatch, error) {
		if i == 128 {
			during = heap()
			return nil, nil
		}
		return rec, nil
	}}))
	c.want("SELECT count(a), max(a) FROM t", "16777216 131071")
	if after := heap(); max(during, after)-start > 64 {
		t.Fatalf("a table of 128 MiB took %d MiB to ingest and %d MiB after a scan", during-start, after-start)
	}
}

func TestSharingADirectory(t *testing.T) {
	dir := t.TempDir()
	writer := open(t, options{"uri": dir})
	twin := open(t, options{"uri": dir + "/../" + filepath.Base(dir)})
	reader := open(t, options{"uri": dir, "ursus.read_only": "true"}).manual()
	writer.exec("CREATE TABLE t AS SELECT 1 a")
	reader.want("SHOW TABLES", "t")
	reader.refuse("DELETE FROM t", adbc.StatusUnauthorized, "read-only")

	writer.shut()
	twin.exec("UPDATE t SET a = 2")
	twin.shut()
	writer = open(t, options{"uri": dir})
	writer.exec("UPDATE t SET a = 3")
	reader.want("FROM t", "1") // from a file that it had not opened yet
	ok(reader.Rollback(t.Context()))
	writer.want("FROM t", "3")
	equal(t, "files once nobody reads", len(dataFiles(dir)), 1)
	reader.want("FROM t", "3")
}

// Readers elsewhere hold on to their own files only, whether one stays for ever or there is always some.
func TestReadersDoNotStopTheCleaning(t *testing.T) {
	dir := t.TempDir()
	writer := open(t, options{"uri": dir})
	writer.exec("CREATE TABLE t AS SELECT 0 a")
	begin := func() *client {
		reader := open(t, options{"uri": dir, "ursus.read_only": "true"})
		reader.exec("BEGIN")
		return reader
	}
	idle, last := begin(), begin()
	for i := range 40 {
		writer.exec("UPDATE t SET a = a + 1")
		next := begin()
		writer.exec("UPDATE t SET a = a")
		last.want("FROM t", fmt.Sprint(i))
		last.shut()
		last = next
	}
	if left := listing(dir); strings.Count(left, "\n") > 16 {
		t.Fatal(left)
	}
	writer.shut()
	writer = open(t, options{"uri": dir})
	writer.exec("DROP TABLE t")
	idle.want("FROM t", "0")
	last.want("FROM t", "40")
	idle.shut()
	last.shut()
	writer.shut()
	equal(t, "what is left", strings.ReplaceAll(listing(dir), dir, ""), "\n/data\n/manifest.json\n/read.lock\n")
}

func TestWhatIsAbandonedFreesItsFiles(t *testing.T) {
	dir := t.TempDir()
	c := open(t, options{"uri": dir})
	c.exec("CREATE TABLE t AS FROM range(10)")
	(&client{testenv.Must(c.db.Open(t.Context())), t, c.db}).manual().exec("FROM t")
	c.stream("FROM t")
	c.exec("DROP TABLE t")
	eventually(t, func() bool { return len(dataFiles(dir)) == 0 })

	other := t.TempDir()
	testenv.Must(driver.Open(options{"uri": other}))
	eventually(t, func() bool { return !strings.Contains(listing(other), "write.lock") })
}

func TestDamageIsReportedAndDeletesNothing(t *testing.T) {
	dir := t.TempDir()
	c := open(t, options{"uri": dir})
	c.exec("CREATE TABLE t AS SELECT 1 a")
	c.shut()
	file, manifest := dataFiles(dir)[0], filepath.Join(dir, "manifest.json")
	good, before := testenv.Must(os.ReadFile(manifest)), listing(dir)
	for _, bad := range []struct {
		text []byte
		code adbc.Status
		says string
	}{
		{nil, adbc.StatusInvalidData, "manifest.json"},
		{good[:len(good)/2], adbc.StatusInvalidData, "manifest.json"},
		{bytes.Replace(good, []byte(`"rows":1`), []byte(`"rows":2`), 1), adbc.StatusInvalidData, "checksum"},
		{[]byte(`{"name": "a web app"}`), adbc.StatusInvalidData, "manifest.json"},
		{bytes.Replace(good, []byte(`"version":1`), []byte(`"version":3`), 1), adbc.StatusNotImplemented, "format version 3"},
	} {
		ok(os.WriteFile(manifest, bad.text, 0o666))
		fails(t, errOf(driver.Open(options{"uri": dir})), bad.code, bad.says)
		equal(t, "the directory", listing(dir), before)
	}
	ok(os.Remove(manifest))
	before = listing(dir)
	fails(t, errOf(driver.Open(options{"uri": dir})), adbc.StatusInvalidArgument, "not a database")
	fails(t, errOf(driver.Open(options{"uri": file})), adbc.StatusInvalidArgument, "is a file")
	fails(t, errOf(driver.Open(options{"uri": dir + "/none", "ursus.read_only": "true"})), adbc.StatusNotFound,
		"no database")
	equal(t, "the directory", listing(dir), before)

	// With a listed file gone, even a file that looks like a leftover may be wanted.
	moved := filepath.Join(dir, "data", strings.Repeat("0", 32)+".parquet")
	ok(os.WriteFile(manifest, good, 0o666))
	ok(os.Rename(file, moved))
	c = open(t, options{"uri": dir})
	c.refuse("FROM t", adbc.StatusIO, filepath.Base(file))
	ok(os.WriteFile(file, testenv.Must(os.ReadFile(moved))[1:], 0o666))
	c.refuse("FROM t", adbc.StatusInvalidData, filepath.Base(file))
	ok(os.Rename(moved, file))
	c.want("FROM t", "1")
}

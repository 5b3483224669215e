package driver_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-adbc/go/adbc"

	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func TestCopyOptionsReachTheFile(t *testing.T) {
	dir := t.TempDir()
	c := open(t, options{"ursus.files.root": dir, "ursus.result.strings": "view"})
	c.exec("CREATE TABLE t AS SELECT range id, range % 2 k, 'v' || range s FROM range(10000)")
	equal(t, "rows", c.exec(`COPY t TO 'a.parquet' (FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 3,
		ROW_GROUP_SIZE 4000, BLOOM_FILTERS (s), KV_METADATA {owner: 'sales'}, VERIFY)`), 10000)
	c.exec("COPY (SELECT id FROM t) TO 'b.parquet' (CODEC 'uncompressed', ROW_GROUP_SIZE_BYTES '40KB')")
	got := testenv.Python(t, "-c", `
import sys, duckdb, pyarrow.parquet as pq
for name in "a", "b":
    path = f"{sys.argv[1]}/{name}.parquet"
    m = pq.read_metadata(path)
    sql = f"SELECT DISTINCT path_in_schema FROM parquet_metadata('{path}') WHERE bloom_filter_offset > 0"
    blooms = duckdb.sql(sql).fetchall()
    codec = m.row_group(0).column(0).compression
    print(m.num_row_groups, codec, m.metadata.get(b"owner"), blooms, pq.read_schema(path).types[-1])`, dir)
	equal(t, "what pyarrow and DuckDB see", string(got),
		"3 ZSTD b'sales' [('s',)] string\n2 UNCOMPRESSED None [] int64\n")
}

func TestCopyModes(t *testing.T) {
	dir := t.TempDir()
	c := open(t, options{"ursus.files.root": dir})
	c.exec("COPY (SELECT 1 a) TO ?", record("0", utf8, `["f.parquet"]`))
	c.refuse("COPY (SELECT 2 a) TO 'f.parquet'", adbc.StatusAlreadyExists, "f.parquet")
	c.refuse("COPY (SELECT 2 a) TO 'f.parquet' (OVERWRITE false)", adbc.StatusAlreadyExists, "f.parquet")
	c.refuse("COPY (SELECT 'x'::INT) TO 'f.parquet' (OVERWRITE)", adbc.StatusInvalidData, "x")
	c.exec("COPY (SELECT a + 10 a FROM 'f.parquet') TO 'f.parquet' (OVERWRITE)")
	c.want("FROM 'f.parquet'", "11")

	c.exec("COPY (SELECT range a, range % 2 k FROM range(4)) TO 'd' (PARTITION_BY (k))")
	c.exec("COPY (SELECT 4::BIGINT a, 0::BIGINT k) TO 'd' (PARTITION_BY k, APPEND)")
	c.exec("COPY (SELECT 9::BIGINT a, 1::BIGINT k) TO 'd' (PARTITION_BY (k), REPLACE_PARTITIONS)")
	c.want("SELECT k, a FROM read_parquet('d') ORDER BY ALL", "0 0; 0 2; 0 4; 1 9")
	c.exec("COPY (SELECT random() FROM range(100000)) TO 'sized' (FILE_SIZE_BYTES '200KB')")
	if files := testenv.Must(filepath.Glob(filepath.Join(dir, "sized", "*.parquet"))); len(files) < 3 {
		t.Fatal(files)
	}

	for clause, code := range map[string]adbc.Status{
		"(HEADER)":     adbc.StatusNotImplemented,
		"(FORMAT orc)": adbc.StatusNotImplemented, "(ROW_GROUPS 1)": adbc.StatusNotImplemented,
		"(COMPRESSION 'rar')": adbc.StatusInvalidArgument, "(ROW_GROUP_SIZE 0)": adbc.StatusInvalidArgument,
		"(OVERWRITE, APPEND)": adbc.StatusInvalidArgument, "(KV_METADATA 'x')": adbc.StatusInvalidArgument,
		"(PARTITION_BY (nope))": adbc.StatusInvalidArgument, "(VERIFY 'perhaps')": adbc.StatusInvalidArgument,
	} {
		c.refuse("COPY (SELECT 1 a) TO 'bad.parquet' "+clause, code, "")
	}
	c.refuse("COPY (SELECT 1) TO 'bad.orc'", adbc.StatusNotImplemented, "orc")
	for _, entry := range testenv.Must(os.ReadDir(dir)) {
		equal(t, entry.Name()+" was left behind", strings.Contains(entry.Name(), "bad"), false)
	}
}

func TestBothExitsRefuseTheSameValue(t *testing.T) {
	c := open(t, options{"ursus.files.root": t.TempDir()})
	c.exec("CREATE TABLE t AS SELECT [{h: range * 99999999999999999999999999999999999999::HUGEINT + range}] l " +
		"FROM range(2)")
	fetched := fails(t, errOf(c.try("FROM t")), adbc.StatusInvalidData, "row 1")
	c.refuse("COPY t TO 't.parquet'", adbc.StatusInvalidData, fetched.Msg)
}

func TestTheMainJob(t *testing.T) {
	c, out := open(t, nil), filepath.Join(t.TempDir(), "out.parquet")
	paths := record("0", utf8, `["`+testenv.Corpus(t, "flights/flights-3m.parquet")+`"]`, "1", utf8, `["`+out+`"]`)
	c.exec("COPY (SELECT origin, count(*) n, sum(delay) s FROM read_parquet($1) WHERE delay > 15 "+
		"GROUP BY origin ORDER BY n DESC) TO $2", paths)
	c.want("SELECT origin, n, s::BIGINT FROM '"+out+"' LIMIT 2", "ORD 41079 2298634; DFW 34012 1717405")
}

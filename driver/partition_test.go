package driver_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func (c *client) partitions(sql string, params ...arrow.RecordBatch) [][]byte {
	c.t.Helper()
	st := c.statement(sql, params...)
	ok(st.SetOption("ursus.partitions", "4"))
	_, parts, _, err := st.ExecutePartitions(c.t.Context())
	if err != nil {
		c.t.Fatalf("%s: %v", sql, err)
	}
	return parts.PartitionIDs
}

func (c *client) read(parts [][]byte) (recs []arrow.RecordBatch) {
	for _, part := range parts {
		recs = append(recs, testenv.Must(arrowtest.Drain(testenv.Must(c.ReadPartition(c.t.Context(), part))))...)
	}
	return recs
}

func (c *client) splits(worker *client, sql string, n int, params ...arrow.RecordBatch) {
	c.t.Helper()
	parts := c.partitions(sql, params...)
	equal(c.t, "partitions of "+sql, len(parts), n)
	arrowtest.SameRows(c.t, sql, arrowtest.Rows(worker.read(parts)...), arrowtest.Rows(c.fetch(sql, params...)...))
}

func TestPartitionsOfFiles(t *testing.T) {
	dir := t.TempDir()
	c, worker := open(t, options{"ursus.files.root": dir, "ursus.s3.secret_access_key": "hunter2"}), open(t, nil)
	c.exec("COPY (SELECT range id, range // 4000 k FROM range(8000)) TO 'd' (PARTITION_BY (k), ROW_GROUP_SIZE 1000)")
	const from = " FROM 'd/*/*.parquet' "
	c.splits(worker, "SELECT id + 1, k"+from, 4)
	c.splits(worker, "SELECT unnest([id, k])"+from+"WHERE id % 7 = 0", 4)
	c.splits(worker, "SELECT id"+from+"WHERE id >= ?", 2, record("0", i64, "[6500]"))
	c.splits(worker, "SELECT id"+from+"WHERE id = -1", 1)
	c.splits(worker, "SELECT id"+from+"WHERE id = ?", 1, record("0", i64, "[7000, 3]"))
	for _, whole := range []string{
		"SELECT count(*)" + from, "SELECT id" + from + "LIMIT 3", "SELECT id" + from + "ORDER BY id DESC",
		"SELECT row_number() OVER ()" + from, "SELECT id" + from + "WHERE id > (SELECT avg(id)" + from + ")", "SELECT 42",
	} {
		c.splits(worker, whole, 1)
	}

	split, whole := c.partitions("SELECT now() t"+from), c.partitions("SELECT sum(id)"+from)
	recs := worker.read(split)
	equal(t, "now()", text(recs[0].NewSlice(0, 1)), text(recs[len(recs)-1].NewSlice(0, 1)))
	equal(t, "rows of a partition", len(arrowtest.Rows(worker.read(split[:1])...)), 2000)
	confined := open(t, options{"ursus.files.root": t.TempDir()})
	for _, part := range [][]byte{split[0], whole[0]} {
		equal(t, "holds the secret", bytes.Contains(part, []byte("hunter2")), false)
		fails(t, errOf(confined.ReadPartition(t.Context(), part)), adbc.StatusUnauthorized, "ursus.files.root")
	}
	for _, file := range testenv.Must(filepath.Glob(filepath.Join(dir, "d", "*", "*.parquet"))) {
		c.exec("COPY (SELECT 1::BIGINT id) TO 'new.parquet'")
		ok(os.Rename(filepath.Join(dir, "new.parquet"), file))
	}
	for _, part := range [][]byte{split[0], whole[0]} {
		fails(t, errOf(worker.ReadPartition(t.Context(), part)), adbc.StatusIO, "changed")
	}
}

func TestPartitionsOfADirectory(t *testing.T) {
	c, worker := open(t, options{"uri": t.TempDir()}), open(t, nil)
	c.exec("CREATE SCHEMA s; USE s; CREATE TABLE t AS SELECT range::INT id FROM range(1048576); " +
		"CREATE VIEW v AS FROM t WHERE id % 5000 = 0")
	c.splits(worker, "FROM v", 4)
	c.splits(worker, "FROM v WHERE id > 600000", 2)
	c.splits(worker, "FROM t WHERE id IN (5, 1000000)", 2)
	c.splits(worker, "FROM t WHERE id < 0", 1)
	c.splits(worker, "SELECT count(*) FROM t", 1)

	stale := c.another().manual()
	stale.exec("FROM s.v")
	c.exec("INSERT INTO t VALUES (0)")
	c.splits(stale, "FROM v", 4)

	part := c.partitions("FROM v")[0]
	fails(t, errOf(open(t, options{"ursus.files.root": t.TempDir()}).ReadPartition(t.Context(), part)),
		adbc.StatusUnauthorized, "ursus.files.root")
	c.exec("UPDATE t SET id = 1 WHERE id = 2")
	fails(t, errOf(worker.ReadPartition(t.Context(), part)), adbc.StatusInvalidState, "s.t has changed")
}

func TestPartitionsInMemory(t *testing.T) {
	c := open(t, nil)
	c.exec("CREATE TABLE t AS FROM range(3); CREATE TEMP TABLE mine AS FROM t")
	c.splits(c.another(), "FROM t", 1)
	c.splits(c, "FROM mine", 1)
	fails(t, errOf(c.another().ReadPartition(t.Context(), c.partitions("FROM mine")[0])), adbc.StatusInvalidState,
		"private")
	part := c.partitions("FROM t")[0]
	fails(t, errOf(open(t, nil).ReadPartition(t.Context(), part)), adbc.StatusNotFound, "memory of another")

	_, _, _, err := c.statement("DROP TABLE t").ExecutePartitions(t.Context())
	fails(t, err, adbc.StatusInvalidArgument, "query")
	for _, bad := range [][]byte{
		nil, []byte("{}"), part[:len(part)/2], bytes.Replace(part, []byte("FROM t"), []byte("DROP TABLE t"), 1),
	} {
		fails(t, errOf(c.ReadPartition(t.Context(), bad)), adbc.StatusInvalidArgument, "")
	}
	fails(t, errOf(c.ReadPartition(t.Context(), []byte(`{"ursus_partition":2}`))), adbc.StatusNotImplemented, "version 2")
	c.want("FROM t", "0; 1; 2")
}

func TestExportInSteps(t *testing.T) {
	dir := t.TempDir()
	c := open(t, options{"ursus.files.root": dir})
	c.exec("COPY (SELECT range id, range % 2 k FROM range(4000)) TO 'in.parquet' (ROW_GROUP_SIZE 1000)")
	const copySQL = "COPY (SELECT 1) TO 'out' (PARTITION_BY (k))"
	step := func(st adbc.Statement, opts options) arrow.RecordBatch {
		for key, value := range opts {
			ok(st.SetOption("ursus.export."+key, value))
		}
		stream, _, err := st.ExecuteQuery(t.Context())
		ok(err)
		return testenv.Must(arrowtest.Drain(stream))[0]
	}
	for _, publish := range []bool{false, true} {
		job, receipts := c.statement(copySQL), ""
		ticket := step(job, options{"step": "begin"}).Column(3).ValueStr(0)
		for _, part := range c.partitions("FROM 'in.parquet'") {
			worker := open(t, options{"ursus.files.root": dir})
			stage := options{"step": "stage", "job": ticket, "partition": string(part)}
			step(worker.statement(copySQL), stage) // an attempt whose receipt is lost
			receipts += step(worker.statement(copySQL), stage).Column(3).ValueStr(0) + "\n"
		}
		c.refuse("FROM 'out/*/*.parquet'", adbc.StatusNotFound, "")
		if publish {
			equal(t, "rows", step(job, options{"step": "publish", "receipts": receipts}).Column(0).ValueStr(0), "4000")
		}
		ok(job.Close())
	}
	c.want("SELECT count(*), count(DISTINCT id), max(k) FROM 'out/*/*.parquet'", "4000 4000 1")
}

package driver_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
)

func noBug(t *testing.T, err error) {
	if e, isADBC := errors.AsType[adbc.Error](err); err != nil && (!isADBC || e.Code == adbc.StatusInternal) {
		t.Fatal(err)
	}
}

// FuzzSQL runs text against a database that is confined to a temporary directory.
func FuzzSQL(f *testing.F) {
	for _, seed := range []string{
		"SELECT a, sum(d), max(s) FROM t WHERE s LIKE 'a%' GROUP BY ALL ORDER BY 1 LIMIT 2",
		"BEGIN; UPDATE t SET l = [a], s = s || 'x' WHERE a > 1; DELETE FROM t WHERE d IS NULL; FROM v; COMMIT",
		"CREATE SCHEMA x; USE x; CREATE TEMP TABLE u AS FROM main.t; INSERT INTO u FROM u; DROP SCHEMA x CASCADE",
		"COPY t TO 'o' (PARTITION_BY (a), COMPRESSION zstd); EXPLAIN ANALYZE FROM 'o/*/*.parquet' JOIN t USING (a)",
		"CREATE TABLE k (i INT PRIMARY KEY, r STRUCT(i INTERVAL)); INSERT INTO k (i) VALUES (1); " +
			"ALTER TABLE k ADD b BOOL; FROM k",
		"SELECT l[1], unnest(l), rank() OVER (ORDER BY d), (SELECT min(a) FROM v WHERE v.a > t.a) FROM t",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		c := open(t, options{"ursus.files.root": t.TempDir(), "ursus.memory_limit": "64MB"})
		c.exec("CREATE TABLE t AS FROM (VALUES (1, 'ab', 1.5, [1]), (2, NULL, NULL, [])) v(a, s, d, l); " +
			"CREATE VIEW v AS FROM t")
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		st := c.statement(sql)
		noBug(t, st.Prepare(ctx))
		noBug(t, errOf(st.GetParameterSchema()))
		noBug(t, errOf(st.ExecuteUpdate(ctx)))
	})
}

// FuzzIngest overwrites bytes in the buffers of a random record. What is let in must come out as it went in.
func FuzzIngest(f *testing.F) {
	for seed := range uint64(60) {
		f.Add(seed, []byte{byte(seed), byte(seed * 7), byte(seed * 37), byte(seed / 2), 4, 0xff})
	}
	f.Fuzz(func(t *testing.T, seed uint64, edits []byte) {
		g := arrowtest.New(seed)
		g.Exotic = true
		rec := g.Record(g.Schema(), 9)
		var (
			buffers [][]byte
			gather  func(arrow.ArrayData)
		)
		gather = func(d arrow.ArrayData) {
			for i, b := range d.Buffers() {
				if i > 0 && b != nil && b.Len() > 0 {
					buffers = append(buffers, b.Bytes())
				}
			}
			for _, child := range d.Children() {
				gather(child)
			}
			if dict := d.Dictionary().(*array.Data); dict != nil {
				gather(dict)
			}
		}
		for _, col := range rec.Columns() {
			gather(col.Data())
		}
		for edit := range slices.Chunk(edits, 3) {
			if len(edit) == 3 && len(buffers) > 0 {
				b := buffers[int(edit[0])%len(buffers)]
				b[int(edit[1])%len(b)] = edit[2]
			}
		}
		c := open(t, nil)
		_, err := c.tryIngest("t", create, streamOf(rec))
		if noBug(t, err); err == nil {
			arrowtest.SameRows(t, "rows", arrowtest.Rows(c.fetch("FROM t")...), arrowtest.Rows(rec))
		}
	})
}

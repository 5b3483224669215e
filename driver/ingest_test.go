package driver_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func TestIngestModes(t *testing.T) {
	bothKinds(t, func(t *testing.T, c *client) {
		one, other := record("a", i64, "[1]"), record("b", utf8, `["x"]`)
		e := fails(t, errOf(c.tryIngest("t", appendTo, streamOf(one))), adbc.StatusNotFound, `"t"`)
		equal(t, "SQLSTATE", string(e.SqlState[:]), "42S02")
		equal(t, "rows", c.ingest("t", createAppend, one, one), 2)
		c.ingest("T", createAppend, one)
		fails(t, errOf(c.tryIngest("T", create, streamOf(one))), adbc.StatusAlreadyExists, `"t"`)
		fails(t, errOf(c.tryIngest("t", appendTo, streamOf(other))), adbc.StatusAlreadyExists, `no column "b"`)
		c.want("FROM t", "1; 1; 1")
		c.ingest("t", replace, other)
		c.want("FROM t", "x")

		c.exec("CREATE VIEW v AS SELECT 1 a")
		fails(t, errOf(c.tryIngest("v", replace, streamOf(one))), adbc.StatusAlreadyExists, "view")
		fails(t, errOf(c.tryIngest("v", appendTo, streamOf(one))), adbc.StatusInvalidArgument, "view")
		fails(t, errOf(c.tryIngest("d", create, streamOf(record("a", i64, "[1]", "A", i64, "[1]")))),
			adbc.StatusInvalidArgument, "twice")

		c.ingest(`../a"; DROP TABLE t --`, create, one.NewSlice(0, 0))
		c.want(`SELECT count(a) FROM "../a""; DROP TABLE t --"`, "0")
	})
}

func TestIngestTargets(t *testing.T) {
	bothKinds(t, func(t *testing.T, c *client) {
		c.exec("CREATE SCHEMA s")
		inSchema := options{adbc.OptionValueIngestTargetDBSchema: "s"}
		temporary := options{adbc.OptionValueIngestTemporary: "true"}
		testenv.Must(c.tryIngest("t", create, streamOf(record("a", i64, "[1]"))))
		testenv.Must(c.tryIngest("t", create, streamOf(record("a", i64, "[2]")), inSchema))
		testenv.Must(c.tryIngest("t", create, streamOf(record("a", i64, "[3]")), temporary))
		c.ingest("t", appendTo, record("a", i64, "[4]"))
		c.want("FROM t UNION ALL FROM s.t UNION ALL FROM ursus.main.t UNION ALL FROM temp.t", "3; 2; 1; 4; 3")
		c.another().want("FROM t", "1; 4")

		one := record("a", i64, "[1]")
		fails(t, errOf(c.tryIngest("u", create, streamOf(one), inSchema, temporary)), adbc.StatusInvalidArgument, "temporary")
		fails(t, errOf(c.tryIngest("u", create, streamOf(one), options{adbc.OptionValueIngestTargetDBSchema: "no"})),
			adbc.StatusNotFound, "schema")
		fails(t, errOf(c.tryIngest("u", create, streamOf(one), options{adbc.OptionValueIngestTargetCatalog: "no"})),
			adbc.StatusNotFound, "catalog")
	})
}

func TestAppendMatchesByNameAndRefusesLoss(t *testing.T) {
	c := open(t, nil)
	c.exec("CREATE TABLE t (id INTEGER NOT NULL, name VARCHAR, stamp TIMESTAMP, n DOUBLE DEFAULT 1 + 1, r DOUBLE " +
		"DEFAULT random())")
	ns, view := &arrow.TimestampType{Unit: arrow.Nanosecond}, arrow.BinaryTypes.StringView
	c.ingest("t", appendTo, record("STAMP", ns, "[1000, null]", "name", view, `["a", "b"]`, "id", i64, "[1, 2]"))
	c.ingest("t", appendTo, record("id", f64, "[3]", "name", arrow.Null, "[null]", "n", i32, "[7]"))
	const rows = "1 a 1 2; 2 b NULL 2; 3 NULL NULL 7"
	c.want("SELECT id, name, epoch_us(stamp), n FROM t", rows)
	c.want("SELECT count(DISTINCT r) FROM t", "3")

	zoned := arrow.FixedWidthTypes.Timestamp_us
	for _, bad := range []struct {
		rec  arrow.RecordBatch
		code adbc.Status
		says string
	}{
		{record("id", i64, "[4, 3000000000]"), adbc.StatusInvalidData, `column "id": row 1`},
		{record("id", f64, "[1.5]"), adbc.StatusInvalidData, `column "id"`},
		{record("id", i32, "[1]", "stamp", ns, "[1001]"), adbc.StatusInvalidData, `column "stamp"`},
		{record("id", i32, "[1]", "n", i64, "[9007199254740993]"), adbc.StatusInvalidData, `column "n"`},
		{record("id", i32, "[1]", "stamp", zoned, "[1]"), adbc.StatusAlreadyExists, `column "stamp"`},
		{record("id", utf8, `["1"]`), adbc.StatusAlreadyExists, `column "id"`},
		{record("id", i32, "[1]", "name", i32, "[1]"), adbc.StatusAlreadyExists, `column "name"`},
		{record("id", i32, "[1, 2]", "name", f64, "[null, 1]"), adbc.StatusAlreadyExists, `column "name"`},
		{record("id", i32, "[null]"), adbc.StatusIntegrity, "t.id"},
		{record("name", utf8, `["x"]`), adbc.StatusIntegrity, "t.id"},
	} {
		fails(t, errOf(c.tryIngest("t", appendTo, streamOf(bad.rec))), bad.code, bad.says)
	}
	c.want("SELECT id, name, epoch_us(stamp), n FROM t", rows)
}

func TestAColumnOfNothingButNullsSuitsAnyType(t *testing.T) {
	boolean := arrow.FixedWidthTypes.Boolean
	blank, late := record("x", boolean, "[null, null]"), record("x", boolean, "[null, true]")
	c := open(t, nil)
	for _, sqlType := range []string{
		"VARCHAR", "DATE", "TIME", "TIMESTAMPTZ", "INTERVAL", "BLOB", "INTEGER", "DECIMAL(9, 2)", "ENUM('a')",
		"CATEGORICAL", "DATE[]", "STRUCT(a INTEGER)",
	} {
		c.exec("CREATE OR REPLACE TABLE t (x " + sqlType + ")")
		c.ingest("t", appendTo, blank, blank)
		c.ingest("t", appendTo, record("x", f64, "[null]"))
		c.exec("INSERT INTO t VALUES (?)", blank)
		c.exec("INSERT INTO t VALUES (?)", blank.NewSlice(0, 1))
		c.exec("UPDATE t SET x = coalesce($1, x) WHERE x IS NOT DISTINCT FROM $1", blank)
		fails(t, errOf(c.tryIngest("t", appendTo, streamOf(blank, late))), adbc.StatusAlreadyExists, `column "x"`)
		c.want("SELECT count(*), count(x) FROM t", "8 0")
	}
}

func TestAFieldThatIsNotNullableMakesANotNullColumn(t *testing.T) {
	rows := record("strict", i64, "[1, 2]", "loose", i64, "[1, 2]", "untrue", i64, "[1, null]")
	fields := rows.Schema().Fields()
	fields[0].Nullable = false
	fields[2].Nullable = false
	rows = array.NewRecordBatch(arrow.NewSchema(fields, nil), rows.Columns(), rows.NumRows())
	check := func(c *client, table string) {
		c.want(`SELECT column_name, "null" FROM (DESCRIBE `+table+")", "strict NO; loose YES; untrue YES")
		schema := testenv.Must(c.GetTableSchema(t.Context(), nil, nil, table))
		equal(t, "nullable", schema.Field(0).Nullable, false)
		null := streamOf(record("strict", i64, "[null]"))
		fails(t, errOf(c.tryIngest(table, appendTo, null)), adbc.StatusIntegrity, table+".strict")
	}
	for _, opts := range []options{nil, {"uri": t.TempDir()}} {
		c := open(t, opts)
		for table, mode := range map[string]string{"a": create, "b": replace, "c": createAppend} {
			c.ingest(table, mode, rows)
			c.ingest(table, appendTo, record("strict", i64, "[3]")) // nullable, as every frame of pandas, Polars and R is
			check(c, table)
		}
		if opts != nil {
			c.shut()
			c = open(t, opts)
			check(c, "a")
		}
		c.exec("ALTER TABLE a ALTER strict DROP NOT NULL")
		c.ingest("a", appendTo, record("strict", i64, "[null]"))
		c.want("SELECT strict FROM a", "1; 2; 3; NULL")
	}
}

func TestAppendKeepsKeysAndChecks(t *testing.T) {
	bothKinds(t, func(t *testing.T, c *client) {
		c.exec("CREATE TABLE t (id BIGINT PRIMARY KEY CHECK (id > 0))")
		c.ingest("t", appendTo, record("id", i64, "[1, 2]"))
		for _, values := range []string{"[3, 2]", "[3, 3]", "[0]", "[null]"} {
			fails(t, errOf(c.tryIngest("t", appendTo, streamOf(record("id", i64, values)))), adbc.StatusIntegrity, "")
		}
		c.want("FROM t", "1; 2")
	})
}

func TestIngestIsAtomic(t *testing.T) {
	bothKinds(t, func(t *testing.T, c *client) {
		big := record("a", sequence(0, 300_000))
		c.ingest("t", create, record("a", i64, "[7]"))
		for _, conn := range []*client{c, c.another().manual()} {
			for mode, table := range map[string]string{appendTo: "t", replace: "t", create: "u"} {
				broken := &produced{schema: big.Schema(), next: func(i int) (arrow.RecordBatch, error) {
					if i == 1 {
						return nil, errors.New("100% unplugged")
					}
					return big, nil
				}}
				fails(t, errOf(conn.tryIngest(table, mode, broken)), adbc.StatusIO, "100% unplugged")
				equal(t, "references to the stream", broken.refs, 0)
			}
			conn.want("FROM t", "7")
			conn.refuse("FROM u", adbc.StatusNotFound, "u")
		}
	})
}

func rawStrings(chars string, offsets ...int32) arrow.Array {
	buffers := []*memory.Buffer{
		nil, memory.NewBufferBytes(arrow.Int32Traits.CastToBytes(offsets)), memory.NewBufferBytes([]byte(chars)),
	}
	return array.MakeFromData(array.NewData(utf8, len(offsets)-1, buffers, nil, 0, 0))
}

func TestInvalidInputIsRefused(t *testing.T) {
	c := open(t, nil)
	for _, bad := range []arrow.RecordBatch{
		record("x", rawStrings("abc", 0, 9, 3)),
		record("x", rawStrings("a\xff", 0, 1, 2)),
		record("x", arrow.FixedWidthTypes.Time32s, "[86400]"),
		record("x", arrow.FixedWidthTypes.Time64ns, "[-1]"),
	} {
		fails(t, errOf(c.tryIngest("t", create, streamOf(bad))), adbc.StatusInvalidData, `column "x"`)
		c.refuse("SELECT ?", adbc.StatusInvalidData, `column "x"`, bad)
	}
	changing := &produced{schema: record("x", i64, "[]").Schema(), next: func(int) (arrow.RecordBatch, error) {
		return record("x", f64, "[1]"), nil
	}}
	fails(t, errOf(c.tryIngest("t", create, changing)), adbc.StatusInvalidData, `column "x"`)

	deep := i64
	for range 65 {
		deep = arrow.ListOf(deep)
	}
	fails(t, errOf(c.tryIngest("t", create, streamOf(record("x", deep, "[]")))), adbc.StatusInvalidArgument, "64")
	c.want("SHOW TABLES", "")
}

func TestBadTextIsFoundAmongLongViews(t *testing.T) {
	c := open(t, nil)
	for bad := range 300 {
		b := array.NewStringViewBuilder(memory.NewGoAllocator())
		for i := range 300 {
			value := "a value too long to be inline"
			switch i {
			case bad:
				value += "\xc3"
			case bad / 2:
				value += "é"
			}
			b.Append(value)
		}
		fails(t, errOf(c.tryIngest("t", create, streamOf(record("x", b.NewArray())))), adbc.StatusInvalidData,
			fmt.Sprintf("row %d:", bad))
	}
}

// A producer may refill one buffer for every batch, and may query the same connection to do so.
func TestIngestCopiesEachRecordBeforeTheNext(t *testing.T) {
	bothKinds(t, func(t *testing.T, c *client) {
		for _, rows := range []int{3, 100_000} {
			values := make([]int64, rows)
			flat := int64s(values)
			rec := record("a", flat, "s", testenv.Must(array.NewStructArray([]arrow.Array{flat}, []string{"b"})))
			testenv.Must(c.tryIngest("t", replace, &produced{schema: rec.Schema(), next: func(i int) (arrow.RecordBatch, error) {
				for k := range values {
					values[k] = int64(i)
				}
				if c.want("SELECT 1", "1"); i == 4 {
					return nil, nil
				}
				return rec, nil
			}}))
			c.want("SELECT sum(a)::BIGINT, sum(s.b)::BIGINT FROM t", fmt.Sprint(6*rows, 6*rows))
		}
	})
}

// What goes in comes out the same by a fetch, by COPY, and from the directory once it is opened again.
func TestRandomTablesComeBackExactly(t *testing.T) {
	dir, out := t.TempDir(), filepath.Join(t.TempDir(), "out.parquet")
	c, schemas, rows := open(t, options{"uri": dir, "ursus.batch_rows": "7"}), map[string]string{}, map[string][]string{}
	for seed := range uint64(120) {
		g, table := arrowtest.New(seed), fmt.Sprint("t", seed)
		g.Exotic = seed%2 == 1
		schema := g.Schema()
		var recs []arrow.RecordBatch
		for range 1 + g.IntN(3) {
			recs = append(recs, g.Record(schema, g.IntN(70)))
		}
		want := arrowtest.Rows(recs...)
		c.ingest(table, create, recs...)
		for range g.IntN(2) * 9 { // enough appends to be merged
			more := g.Record(schema, g.IntN(20))
			c.ingest(table, appendTo, more)
			want = append(want, arrowtest.Rows(more)...)
		}
		arrowtest.SameRows(t, table+" fetched", arrowtest.Rows(c.fetch("FROM "+table)...), want)
		c.exec("CREATE OR REPLACE TEMP TABLE copied AS FROM " + table)
		arrowtest.SameRows(t, table+" copied", arrowtest.Rows(c.fetch("FROM copied")...), want)
		if _, err := c.try(fmt.Sprintf("COPY %s TO '%s' (OVERWRITE)", table, out)); err != nil {
			fails(t, err, adbc.StatusInvalidData, "INTERVAL")
		} else {
			arrowtest.SameRows(t, table+" exported", arrowtest.Rows(c.fetch("FROM '"+out+"'")...), want)
		}
		schemas[table], rows[table] = testenv.Must(c.GetTableSchema(t.Context(), nil, nil, table)).String(), want
	}
	c.shut()
	c = open(t, options{"uri": dir})
	for table, want := range rows {
		equal(t, table, testenv.Must(c.GetTableSchema(t.Context(), nil, nil, table)).String(), schemas[table])
		arrowtest.SameRows(t, table+" reopened", arrowtest.Rows(c.fetch("FROM "+table)...), want)
	}
}

func TestFetchSharesTheTablesBuffers(t *testing.T) {
	bothKinds(t, func(t *testing.T, c *client) {
		var small []arrow.RecordBatch
		for i := range 600 {
			small = append(small, record("a", sequence(i*1000, i*1000+1000)))
		}
		c.ingest("numbers", create, small...)
		equal(t, "records of 600 small batches", len(c.fetch("FROM numbers")), 3)
		c.exec("CREATE TABLE t AS SELECT a, 'row ' || a AS s FROM numbers")
		first, second := c.fetch("FROM t"), c.another().fetch("SELECT s, a FROM t")
		equal(t, "records", len(first), 3)
		for i := range first {
			equal(t, "numbers", address(first[i].Column(0)), address(second[i].Column(1)))
			equal(t, "text", address(first[i].Column(1)), address(second[i].Column(0)))
		}
		c.exec("UPDATE t SET a = -1")
		c.exec("DROP TABLE t")
		c.shut()
		first[2].Release()
		equal(t, "a record after its database", text(second[2].NewSlice(0, 1)), "row 524288 524288")
	})
}

func TestManySmallInsertsLeaveFewRecords(t *testing.T) {
	c := open(t, nil)
	c.exec("CREATE TABLE t (a BIGINT, s VARCHAR)")
	for i := range 3000 {
		c.exec("INSERT INTO t VALUES ($1, 'row ' || $1)", record("0", sequence(i, i+1)))
	}
	recs := c.fetch("FROM t")
	if len(recs) > 20 {
		t.Fatalf("%d records", len(recs))
	}
	arrowtest.SameRows(t, "rows", arrowtest.Rows(recs...),
		arrowtest.Rows(c.fetch("SELECT range, 'row ' || range FROM range(3000)")...))
}

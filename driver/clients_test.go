package driver_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// These tests replay the calls that real clients make.

func query(t *testing.T, st adbc.Statement) (rows string, affected int64) {
	t.Helper()
	stream, affected, err := st.ExecuteQuery(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return text(testenv.Must(arrowtest.Drain(stream))...), affected
}

func TestPythonRunsEverythingAsAQueryAndSkipsPrepare(t *testing.T) {
	c := open(t, nil).manual()
	query(t, c.statement("CREATE TABLE t (a INT)"))
	_, affected := query(t, c.statement("INSERT INTO t VALUES (1), (2)"))
	equal(t, "rows affected", affected, 2)

	st := c.statement("SELECT * FROM t")
	ok(st.Prepare(t.Context()))
	query(t, st)
	c.exec("DROP TABLE t; CREATE TABLE t AS SELECT 'x' s, 'y' u")
	rows, affected := query(t, st)
	equal(t, "rows of the new table", rows, "x y")
	equal(t, "rows affected by a query", affected, -1)
	equal(t, "default strings", c.fetch("FROM t")[0].Column(0).DataType().ID(), arrow.STRING)
}

func TestPythonSetsBindByNameAfterBind(t *testing.T) {
	c := open(t, nil)
	st := c.statement("SELECT $2, $1", record("2", i64, "[2]", "unused", i64, "[0]", "1", i64, "[1]"))
	ok(st.SetOption("adbc.statement.bind_by_name", "true"))
	rows, _ := query(t, st)
	equal(t, "rows", rows, "2 1")
}

func TestPythonReusesAnIngestStatement(t *testing.T) {
	c := open(t, nil)
	c.exec("CREATE SCHEMA s")
	st := testenv.Must(c.NewStatement())
	run := func(values string, opts ...string) {
		for i := 0; i < len(opts); i += 2 {
			ok(st.SetOption(opts[i], opts[i+1]))
		}
		ok(st.Bind(t.Context(), record("a", i64, values)))
		testenv.Must(st.ExecuteUpdate(t.Context()))
	}
	const (
		table     = adbc.OptionKeyIngestTargetTable
		schema    = adbc.OptionValueIngestTargetDBSchema
		temporary = adbc.OptionValueIngestTemporary
	)
	run("[1]", table, "t", schema, "s", temporary, "false")
	run("[2]", adbc.OptionKeyIngestMode, createAppend) // the same target
	run("[3]", table, "t", temporary, "true")
	run("[4]", schema, "s", table, "u", temporary, "false")
	run("[5]", table, "t", temporary, "false")
	ok(st.SetSqlQuery("FROM s.t UNION ALL FROM temp.t UNION ALL FROM s.u UNION ALL FROM ursus.t"))
	rows, _ := query(t, st)
	equal(t, "rows", rows, "1; 2; 3; 4; 5")
}

func TestRBindsBeforePrepareAndSendsNoMode(t *testing.T) {
	c := open(t, nil)
	st := testenv.Must(c.NewStatement())
	ok(st.SetOption(adbc.OptionKeyIngestTargetTable, "t"))
	ok(st.BindStream(t.Context(), streamOf(record("a", i32, "[1, 2, 3]"))))
	equal(t, "rows", testenv.Must(st.ExecuteUpdate(t.Context())), 3)

	st = c.statement("SELECT a FROM t WHERE a >= ?")
	ok(st.BindStream(t.Context(), streamOf(record("x", f64, "[3, 9]"), record("x", f64, "[2]"))))
	ok(st.Prepare(t.Context()))
	equal(t, "parameters", fieldsOf(testenv.Must(st.GetParameterSchema())), "0:int32")
	rows, _ := query(t, st)
	equal(t, "rows", rows, "3; 2; 3")
}

func TestPandasAndPolarsTypes(t *testing.T) {
	bothKinds(t, func(t *testing.T, c *client) {
		large, view, words := arrow.BinaryTypes.LargeString, arrow.BinaryTypes.StringView, `["b", null, "a"]`
		coded := func(index, values arrow.DataType) arrow.Array {
			rec := record("codes", index, "[1, null, 0]", "values", values, `["a", "b", "c"]`)
			return array.NewDictionaryArray(&arrow.DictionaryType{IndexType: index, ValueType: values}, rec.Column(0),
				rec.Column(1))
		}
		rec := record("a", large, words, "b", coded(arrow.PrimitiveTypes.Int8, large), "c", arrow.Null, "[null, null, null]",
			"d", arrow.FixedWidthTypes.Duration_s, "[1, 2, null]", "e", view, words, "f", arrow.BinaryTypes.BinaryView,
			`["AA==", null, ""]`,
			"g", coded(arrow.PrimitiveTypes.Uint32, view), "h", arrow.LargeListOf(i64), "[[1], [], null]", "i",
			arrow.FixedWidthTypes.Time64ns, "[1, 0, null]")
		fails(t, errOf(c.GetTableSchema(t.Context(), nil, nil, "T")), adbc.StatusNotFound, "T")
		c.ingest("T", create, rec)
		equal(t, "deleted", c.exec(`DELETE FROM "T"`), 3)
		c.ingest("T", appendTo, rec)
		arrowtest.SameRows(t, "rows", arrowtest.Rows(c.fetch(`FROM "T"`)...), arrowtest.Rows(rec))
		const categorical = "dictionary<values=utf8, indices=int32, ordered=false>"
		equal(t, "types", fieldsOf(testenv.Must(c.GetTableSchema(t.Context(), nil, nil, "T"))),
			"a:utf8 b:"+categorical+" c:null d:duration[s] e:utf8 f:binary g:"+categorical+" h:list<item: int64, nullable> "+
				"i:time64[ns]")
		c.exec(`DROP TABLE "T"`)
		equal(t, "vendor", testenv.Must(adbc.GetDriverInfo(t.Context(), c)).VendorName, "ursus")
	})
}

// asJSON spells a stream's rows with no null fields, quotes or key prefixes.
func asJSON(stream array.RecordReader) string {
	var prune func(any) any
	prune = func(v any) any {
		switch v := v.(type) {
		case map[string]any:
			out := map[string]any{}
			for key, value := range v {
				if key == "xdbc_type_name" {
					key = "type" // without its prefix it would meet column_name
				}
				if value != nil && !strings.HasPrefix(key, "xdbc") {
					out[key[strings.LastIndex(key, "_")+1:]] = prune(value)
				}
			}
			return out
		case []any:
			for i := range v {
				v[i] = prune(v[i])
			}
		}
		return v
	}
	var rows any
	ok(json.Unmarshal(testenv.Must(json.Marshal(testenv.Must(arrowtest.Drain(stream))[0])), &rows))
	return strings.ReplaceAll(string(testenv.Must(json.Marshal(prune(rows)))), `"`, "")
}

func TestGetObjects(t *testing.T) {
	c := open(t, nil)
	c.exec(`CREATE SCHEMA s; CREATE TABLE s.a_b ("i ""d" INT PRIMARY KEY, n INT); CREATE TABLE s.aXb (n INT);
		CREATE VIEW s.v AS SELECT 1 x; CREATE TEMP TABLE tmp (n INT)`)
	get := func(depth adbc.ObjectDepth, catalog, schema, table, column *string, types ...string) string {
		return asJSON(testenv.Must(c.GetObjects(t.Context(), depth, catalog, schema, table, column, types)))
	}
	inS := func(tables string) string { return "[{name:ursus,schemas:[{name:s,tables:[" + tables + "]}]}]" }
	ursus, s := new("ursus"), new("S")
	equal(t, "catalogs", get(adbc.ObjectDepthCatalogs, nil, nil, nil, nil), "[{name:ursus},{name:temp}]")
	equal(t, "no catalog", get(adbc.ObjectDepthAll, new(""), nil, nil, nil), "[]")
	equal(t, "schemas", get(adbc.ObjectDepthDBSchemas, nil, s, nil, nil),
		"[{name:ursus,schemas:[{name:s}]},{name:temp,schemas:[]}]")
	equal(t, "temporary", get(adbc.ObjectDepthTables, new("t%"), nil, nil, nil),
		"[{name:temp,schemas:[{name:main,tables:[{name:tmp,type:table}]}]}]")
	equal(t, "a wildcard", get(adbc.ObjectDepthTables, ursus, s, new("a_b"), nil),
		inS("{name:aXb,type:table},{name:a_b,type:table}"))
	equal(t, "views", get(adbc.ObjectDepthTables, ursus, s, nil, nil, "VIEW"), inS("{name:v,type:view}"))
	equal(t, "columns", get(adbc.ObjectDepthAll, ursus, s, new(`a\_b`), new("none")),
		inS(`{columns:[],constraints:[{names:[i \d],type:PRIMARY KEY}],name:a_b,type:table}`))
	// pandas.read_sql asks whether its query is a table's name.
	for _, sql := range []string{"SELECT * FROM t WHERE s LIKE '%_%'", `SELECT '\`, strings.Repeat("%a", 5000)} {
		equal(t, "SQL as a pattern", get(adbc.ObjectDepthAll, ursus, s, &sql, nil), inS(""))
	}
}

func TestGetStatistics(t *testing.T) {
	bothKinds(t, func(t *testing.T, c *client) {
		c.exec("CREATE TABLE t AS FROM (VALUES (1), (NULL), (NULL)) v(a); CREATE TABLE u (a INT)")
		stats := c.Connection.(adbc.ConnectionGetStatistics)
		const rows, nulls = "{approximate:false,key:6,name:t,value:[0,3]}", "key:5"
		equal(t, "approximate", asJSON(testenv.Must(stats.GetStatistics(t.Context(), new("ursus"), nil, new("t"), true))),
			"[{name:ursus,schemas:[{name:main,statistics:["+rows+"]}]}]")
		exact := asJSON(testenv.Must(stats.GetStatistics(t.Context(), nil, nil, new("t"), false)))
		if strings.Count(exact, nulls) != 1 || !strings.Contains(exact, "value:[0,2]") {
			t.Fatal(exact)
		}
		equal(t, "names", asJSON(testenv.Must(stats.GetStatisticNames(t.Context()))), "[]")
	})
}

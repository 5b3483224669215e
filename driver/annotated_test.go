package driver_test

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// annotate puts an extension type on the first column of a record.
func annotate(rec arrow.RecordBatch, name, parameters string) arrow.RecordBatch {
	fields := rec.Schema().Fields()
	fields[0].Metadata = arrow.MetadataFrom(map[string]string{
		"ARROW:extension:name": name, "ARROW:extension:metadata": parameters,
	})
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), rec.Columns(), rec.NumRows())
}

func periods(parameters string) arrow.RecordBatch {
	return annotate(record("p", i64, "[600, 601, 600, null]", "n", i64, "[1, 2, 3, 4]"), "pandas.period", parameters)
}

const (
	monthly     = `{"freq": "M"}`
	daily       = `{"freq": "D"}`
	monthlyName = `EXTENSION('pandas.period', '{"freq":"M"}', BIGINT)`
)

func TestMovingKeepsAnAnnotation(t *testing.T) {
	bothKinds(t, func(t *testing.T, c *client) {
		c.ingest("m", adbc.OptionValueIngestModeCreate, periods(monthly))
		for _, value := range []string{
			"p", "coalesce(p, p)", "CASE WHEN n > 1 THEN p END", "first(p)", "any_value(p)", "list(p)[1]", "{'a': p}.a",
			"[p, NULL][1]", "unnest([p])", "lag(p) OVER (ORDER BY n)", "nullif(p, p)", "arg_max(p, n)", "([p] || [p])[1]",
		} {
			c.want("SELECT DISTINCT typeof(x) FROM (SELECT "+value+" AS x FROM m GROUP BY p, n)", monthlyName)
		}
		c.want("SELECT count(DISTINCT p) FROM m WHERE p IS NOT NULL", "2")
		c.want("SELECT count(*) FROM m a JOIN m b USING (p)", "5")
		c.want("SELECT count(*) FROM m WHERE p IN (SELECT p FROM m WHERE n = 1)", "2")
		c.want("SELECT count(*) FROM (SELECT p FROM m UNION SELECT p FROM m)", "3")
		c.want("SELECT max(p::BIGINT + 1) FROM m", "602")
		c.want("SELECT count(*) FROM (SUMMARIZE m)", "2")
		c.ingest("m", adbc.OptionValueIngestModeAppend, periods(`{"freq":"M"}`))
		c.exec("INSERT INTO m FROM m")
		c.want("SELECT count(p) FROM m", "12")
	})
}

func TestACarriedValueIsNotItsStorage(t *testing.T) {
	c := open(t, nil)
	c.ingest("m", adbc.OptionValueIngestModeCreate, periods(monthly))
	c.ingest("d", adbc.OptionValueIngestModeCreate, periods(daily))
	for _, value := range []string{
		"p + 1", "-p", "sum(p)", "min(p)", "median(p)", "p = 600", "p = '600'", "p = n", "p < p", "p IN (600, 601)",
		"coalesce(p, 0)", "[p, n]", "p || 'x'", "format('{}', p)", "string_agg(p)", "list_sum([p])", "list_sort([p])",
		"arg_max(n, p)", "CASE WHEN p THEN 1 END", "rank() OVER (ORDER BY p)", "[p] = [n]", "{'a': p} = {'a': n}",
	} {
		c.refuse("SELECT "+value+" FROM m", adbc.StatusInvalidArgument, "x::BIGINT")
	}
	for _, statement := range []string{
		"FROM m ORDER BY p", "FROM m UNION ALL FROM d", "FROM m JOIN d USING (p)", "INSERT INTO m FROM d",
		"FROM m WHERE p IN (SELECT p FROM d)", "INSERT INTO m VALUES (1, 1)", "UPDATE m SET n = p", "UPDATE m SET p = n",
		"SELECT p FROM m UNION SELECT 'x'",
	} {
		c.refuse(statement, adbc.StatusInvalidArgument, "pandas.period")
	}
	for _, other := range []arrow.RecordBatch{periods(daily), record("p", i64, "[1]", "n", i64, "[1]")} {
		_, err := c.tryIngest("m", adbc.OptionValueIngestModeAppend, streamOf(other))
		fails(t, err, adbc.StatusAlreadyExists, "pandas.period")
	}

	c.ingest("l", adbc.OptionValueIngestModeCreate, annotate(record("x", arrow.ListOf(i64), "[[1]]"), "a.list", ""))
	for _, value := range []string{"x[1]", "unnest(x)", "len(x)", "[y FOR y IN x]", "x || x", "flatten([x])"} {
		c.refuse("SELECT "+value+" FROM l", adbc.StatusInvalidArgument, "a.list")
	}
	c.want("SELECT (x::BIGINT[])[1] FROM l", "1")
	point := arrow.StructOf(arrow.Field{Name: "a", Type: i64, Nullable: true})
	c.ingest("s", adbc.OptionValueIngestModeCreate, annotate(record("x", point, `[{"a": 1}]`), "a.point", ""))
	for _, value := range []string{"x.a", "x['a']", "x.*", "unnest(x)"} {
		c.refuse("SELECT "+value+" FROM s", adbc.StatusInvalidArgument, "a.point")
	}
}

func TestFilesOfDifferentAnnotationsDoNotMix(t *testing.T) {
	c := open(t, nil)
	dir := t.TempDir()
	c.ingest("m", adbc.OptionValueIngestModeCreate, periods(monthly))
	c.ingest("respelled", adbc.OptionValueIngestModeCreate, periods(`{"freq":"M"}`))
	c.ingest("d", adbc.OptionValueIngestModeCreate, periods(daily))
	c.exec(fmt.Sprintf("COPY m TO '%[1]s/m.parquet'; COPY d TO '%[1]s/d.parquet'", dir))
	c.refuse(fmt.Sprintf("FROM '%s/*.parquet'", dir), adbc.StatusInvalidArgument, "pandas.period")

	const appendTo = "COPY %s TO '%s/set' (FORMAT parquet, PARTITION_BY n, APPEND)"
	c.exec(fmt.Sprintf(appendTo, "m", dir))
	c.exec(fmt.Sprintf(appendTo, "respelled", dir))
	c.refuse(fmt.Sprintf(appendTo, "d", dir), adbc.StatusInvalidArgument, "pandas.period")
	c.want(fmt.Sprintf("SELECT count(p) FROM '%s/set/*/*.parquet'", dir), "6")
}

func TestTheKnownTypesHaveNames(t *testing.T) {
	c := open(t, nil)
	for _, name := range []string{"UUID", "JSON[]", "VARIANT", "GEOMETRY", "GEOGRAPHY", "GEOMETRY('EPSG:4326')"} {
		c.want("SELECT typeof(NULL::"+name+")", name)
	}
	const id = "00112233-4455-6677-8899-aabbccddeeff"
	c.exec("CREATE TABLE t (u UUID, j JSON); INSERT INTO t VALUES ('" + id + "', '[1]')")
	c.want("SELECT u || upper(j) FROM t WHERE u = '"+id+"'", id+"[1]")
	c.refuse("INSERT INTO t (j) VALUES ('not json')", adbc.StatusInvalidData, "not json")
	broken := annotate(record("j", utf8, `["1", null, "{"]`), "arrow.json", "")
	_, err := c.tryIngest("t", adbc.OptionValueIngestModeAppend, streamOf(broken))
	fails(t, err, adbc.StatusInvalidData, `column "j", row 2`)
	inList := record("l", arrow.ListOfField(broken.Schema().Field(0)), `[["1", null], null, ["2", "{"]]`)
	_, err = c.tryIngest("lists", adbc.OptionValueIngestModeCreate, streamOf(inList))
	fails(t, err, adbc.StatusInvalidData, `column "l", row 2`)
	c.refuse("SELECT octet_length(u) FROM t", adbc.StatusInvalidArgument, "UUID")

	c.ingest("odd", adbc.OptionValueIngestModeCreate, annotate(record("u", i64, "[1]"), "arrow.uuid", ""))
	c.want("SELECT typeof(u) FROM odd", "EXTENSION('arrow.uuid', BIGINT)")
}

package driver_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
	"github.com/ursusbridge/ursusbridge/seams"
	"github.com/ursusbridge/ursusbridge/ursustest"
)

// registerEachWay registers a record as the tables frame, lazy and stream.
func (c *client) registerEachWay(rec arrow.RecordBatch) []string {
	frame := ursustest.NewFrame(rec.Schema(), rec)
	ok(c.db.RegisterFrame("frame", frame))
	ok(driver.RegisterLazyFrame(c.db, "lazy", frame.Lazy()))
	ok(c.db.RegisterStream("stream", rec.Schema(), func(context.Context, driver.Request) (array.RecordReader, error) {
		return streamOf(rec), nil
	}))
	return []string{"frame", "lazy", "stream"}
}

// everyType returns a record with a column of each type that ursus has, and with the seams at each depth.
func everyType() arrow.RecordBatch {
	const numbers, decimals = "[1, 2, null]", `["1.25", "-99.99", null]`
	p, f := arrow.PrimitiveTypes, arrow.FixedWidthTypes
	money := &arrow.Decimal128Type{Precision: 9, Scale: 2}
	spec := []any{
		"huge", &arrow.Decimal128Type{Precision: 38}, `["18446744073709551617", "-2", null]`,
		"money", money, decimals,
		"wide", &arrow.Decimal128Type{Precision: 30, Scale: 2}, decimals,
		"flag", f.Boolean, "[true, false, null]",
		"text", utf8, `["a", "longer than a view holds", null]`,
		"blob", arrow.BinaryTypes.Binary, `["YQ==", "YmM=", null]`,
		"category", &arrow.DictionaryType{IndexType: p.Uint32, ValueType: utf8}, `["a", "b", null]`,
		"interval", f.MonthDayNanoInterval, `[{"months": 1, "days": 2, "nanoseconds": 0}, null, null]`,
		"list", arrow.ListOf(money), `[["1.25", null], [], null]`,
		"array", arrow.FixedSizeListOf(1, f.Time32ms), "[[1], [2], [null]]",
		"map", arrow.MapOf(utf8, money), `[[{"key": "k", "value": "1.25"}], [], null]`,
		"struct", arrow.StructOf(arrow.Field{Name: "at", Type: f.Time32s, Nullable: true}), `[{"at": 1}, {}, null]`,
	}
	for i, dt := range []arrow.DataType{
		p.Int8, p.Int16, p.Int32, p.Int64, p.Uint8, p.Uint16, p.Uint32, p.Uint64, p.Float32, p.Float64, f.Date32,
		f.Time32s, f.Time32ms, f.Time64us, f.Time64ns, f.Timestamp_s, f.Timestamp_ns, f.Duration_ms,
	} {
		spec = append(spec, fmt.Sprint(dt.Name(), "_", i), dt, numbers)
	}
	rec := record(spec...)
	fields := rec.Schema().Fields()
	fields[0] = seams.MarkInt128(fields[0])
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), rec.Columns(), rec.NumRows())
}

func requireSameBuffers(t *testing.T, what string, got, want arrow.ArrayData) {
	t.Helper()
	for i := range want.Buffers() {
		if i == 0 && got.NullN() == 0 { // a bitmap without nulls is left out
			continue
		}
		require.Equal(t, mem.Address(arrowbuf.Bytes(want, i)), mem.Address(arrowbuf.Bytes(got, i)),
			"%s: buffer %d of %s", what, i, want.DataType())
	}
	for i, child := range want.Children() {
		requireSameBuffers(t, what, got.Children()[i], child)
	}
}

func TestEveryTypeOfARegisteredTablePassesUncopied(t *testing.T) {
	c := open(t, nil)
	rec := everyType()
	for _, table := range c.registerEachWay(rec) {
		for _, query := range []string{"SELECT * FROM %s", "FROM (FROM %s) LIMIT 3", "FROM %[1]s UNION ALL FROM %[1]s"} {
			query = fmt.Sprintf(query, table)
			got := c.fetch(query)[0]
			arrowtest.SameRows(t, query, arrowtest.Rows(got), arrowtest.Rows(rec))
			for i, col := range rec.Columns() {
				requireSameBuffers(t, query, got.Column(i).Data(), col.Data())
			}
		}
	}
}

// A stored table holds ursus's layout, so it shows what each query must give.
func TestQueriesOverBorrowedSeamValues(t *testing.T) {
	c := open(t, nil)
	rec := everyType()
	c.ingest("stored", "adbc.ingest.mode.create", rec)
	c.want("SELECT huge + 1, money * 2, time32_11::VARCHAR FROM stored LIMIT 1", "18446744073709551618 2.5 00:00:01")
	dir := t.TempDir()
	const columns = "huge, money, wide, time32_11, time32_12, list, struct"
	for _, table := range c.registerEachWay(rec) {
		file := filepath.Join(dir, table+".parquet")
		c.exec(fmt.Sprintf("COPY %s TO '%s'", table, file))
		c.exec(fmt.Sprintf("CREATE TABLE %[1]s_copy AS FROM %[1]s; INSERT INTO %[1]s_copy FROM %[1]s", table))
		expand := strings.NewReplacer("COLUMNS", columns, "$copy", table+"_copy", "$file", "'"+file+"'", "$t", table)
		stored := strings.NewReplacer("COLUMNS", columns, "$copy", "(FROM stored UNION ALL FROM stored)",
			"$file", "stored", "$t", "stored")
		for _, query := range []string{
			"SELECT COLUMNS FROM $t LIMIT 1 OFFSET 1",
			"SELECT huge + 1, money * 2, -wide, time32_11 + INTERVAL 23 HOUR, list[1], struct.at FROM $t",
			"SELECT struct.at FROM $t",
			"SELECT COLUMNS FROM $t WHERE money < 0 AND time32_12 > TIME '00:00:00.001'",
			"SELECT COLUMNS FROM $t ORDER BY huge",
			"SELECT COLUMNS FROM (FROM $t LIMIT 2) ORDER BY time32_11 DESC",
			"SELECT sum(money), min(huge), max(time32_12), list(wide) FROM $t",
			"SELECT DISTINCT COLUMNS FROM $t ORDER BY ALL",
			"SELECT a.huge FROM $t a JOIN stored b USING (money, time32_11) ORDER BY ALL",
			"SELECT sum(wide) OVER (ORDER BY time32_11) FROM $t ORDER BY ALL",
			"SELECT unnest(list) FROM $t",
			"WITH w AS MATERIALIZED (FROM $t) SELECT COLUMNS FROM w UNION ALL SELECT COLUMNS FROM w",
			"SELECT money FROM $t UNION ALL SELECT wide FROM $t UNION ALL SELECT money FROM stored",
			"SELECT COLUMNS FROM $copy",
			"SELECT money, wide, time32_11::VARCHAR, list FROM $file",
		} {
			got := c.fetch(expand.Replace(query))
			want := c.fetch(stored.Replace(query))
			arrowtest.SameRows(t, expand.Replace(query), arrowtest.Rows(got...), arrowtest.Rows(want...))
		}
	}
}

func TestAResultExportsAsCopyDoesAndKeepsItsSchema(t *testing.T) {
	c := open(t, nil)
	dir := t.TempDir()
	c.exec(fmt.Sprintf(`COPY (SELECT range %% 3 AS k, 'text number ' || range %% 5 AS s, (range / 4)::DECIMAL(9,2) AS d,
		NULL AS n, 7 AS c, ('e' || range %% 2)::ENUM('e1', 'e0') AS e FROM range(20000)) TO '%s/in.parquet'`, dir))
	source := fmt.Sprintf("FROM '%s/in.parquet'", dir)
	want := arrowtest.Rows(c.fetch("SELECT k, s, d, n, c, e " + source + " ORDER BY ALL")...)
	for name, by := range map[string][]string{"file.parquet": nil, "dataset": {"k", "e"}} {
		copied, exported := filepath.Join(dir, "copy-"+name), filepath.Join(dir, "export-"+name)
		options := ""
		if by != nil {
			options = "(PARTITION_BY (k, e))"
		}
		c.exec(fmt.Sprintf("COPY (%s) TO '%s' %s", source, copied, options))

		result := c.stream(source)
		opts := bridge.Options{PartitionBy: by}
		opts.Progress = func(bridge.Result) {
			schema := result.RecordBatch().Schema()
			require.True(t, schema.Equal(result.Schema()), "a record has %s", schema)
		}
		require.EqualValues(t, len(want), testenv.Must(bridge.Export(t.Context(), result, exported, opts)).Rows)
		for _, path := range []string{copied, exported} {
			got := c.fetch(fmt.Sprintf("SELECT k, s, d, n, c, e FROM read_parquet('%s') ORDER BY ALL", path))
			arrowtest.SameRows(t, path, arrowtest.Rows(got...), want)
		}
	}
}

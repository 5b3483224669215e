package driver_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
)

func TestSpilledTablesOfEveryTypeComeBackExactly(t *testing.T) {
	c := open(t, options{"ursus.memory_limit": "1MB"})
	rows := map[string][]string{}
	first := map[string]arrow.RecordBatch{}
	// A column of a few hundred bytes is never spilled, so a record is repeated up to some number of rows.
	add := func(table string, rec arrow.RecordBatch, atLeast int) {
		times := atLeast/int(rec.NumRows()) + 1
		c.ingest(table, create, slices.Repeat([]arrow.RecordBatch{rec}, times)...)
		rows[table] = slices.Repeat(arrowtest.Rows(rec), times)
		first[table] = c.fetch("FROM " + table)[0]
	}
	add("every", everyType(), 4000)
	for seed := range uint64(200) {
		g := arrowtest.New(seed)
		g.Exotic = seed%2 == 1
		g.Annotated = seed%3 == 1
		add(fmt.Sprint("t", seed), g.Record(g.Schema(), 1+g.IntN(70)), 400)
	}
	c.exec("CREATE TABLE newer AS FROM range(1000000)") // the oldest columns are spilled first
	if address(c.fetch("FROM every")[0].Column(4)) == address(first["every"].Column(4)) {
		t.Fatal("the first table is still in memory")
	}
	for table, want := range rows {
		got := c.fetch("FROM " + table)
		arrowtest.SameRows(t, table, arrowtest.Rows(got...), want)
		equal(t, table+"'s schema", got[0].Schema().String(), first[table].Schema().String())
	}
}

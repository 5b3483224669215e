// Command query ingests Arrow records, queries them, and exports the result to Parquet.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/driver"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "delays")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	flights, err := sample()
	if err != nil {
		return err
	}
	defer flights.Release()

	db, err := driver.Open(map[string]string{driver.OptionMemoryLimit: "1GB"})
	if err != nil {
		return err
	}
	defer db.Close()
	conn, err := db.Open(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	const mode = adbc.OptionValueIngestModeCreate
	ingested, err := adbc.IngestStream(ctx, conn, flights, "flights", mode, adbc.IngestStreamOptions{})
	if err != nil {
		return err
	}

	const query = "SELECT origin, sum(delay) AS total FROM flights WHERE delay > ? GROUP BY origin"
	records, err := db.Query(ctx, query, 0)
	if err != nil {
		return err
	}
	defer records.Release()
	written, err := bridge.Export(ctx, records, filepath.Join(dir, "delays.parquet"), bridge.Options{})
	if err != nil {
		return err
	}
	fmt.Println(ingested, "rows in,", written.Rows, "rows out")
	return nil
}

func sample() (array.RecordReader, error) {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "origin", Type: arrow.BinaryTypes.String},
		{Name: "delay", Type: arrow.PrimitiveTypes.Int32},
	}, nil)
	const rows = `[{"origin": "ORD", "delay": 20}, {"origin": "DFW", "delay": 5}, {"origin": "ORD", "delay": 45}]`
	rec, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	if err != nil {
		return nil, err
	}
	defer rec.Release()
	return array.NewRecordReader(schema, []arrow.RecordBatch{rec})
}

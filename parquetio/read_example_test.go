package parquetio_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/parquetio"
)

func ExampleFile_Read() {
	data := threeAirports()
	f, err := parquetio.Open(bytes.NewReader(data), int64(len(data)), parquetio.OpenOptions{Name: "airports.parquet"})
	if err != nil {
		log.Fatal(err)
	}
	busy := func(rec arrow.RecordBatch) (rows []int32, err error) {
		for i, flights := range rec.Column(0).(*array.Int64).Values() {
			if flights > 100 {
				rows = append(rows, int32(i))
			}
		}
		return rows, nil
	}
	r, err := f.Read(context.Background(), parquetio.ReadOptions{
		Columns: [][]string{{"flights"}, {"code"}},
		Filter:  &parquetio.RowFilter{Columns: []int{0}, Keep: busy},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer r.Release()
	for r.Next() {
		fmt.Println(r.RecordBatch().Columns())
	}
	if err := r.Err(); err != nil {
		log.Fatal(err)
	}
	// Output: [[410 340] ["ORD" "DFW"]]
}

func threeAirports() []byte {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "code", Type: arrow.BinaryTypes.String}, {Name: "flights", Type: arrow.PrimitiveTypes.Int64},
	}, nil)
	rows := `[{"code": "ORD", "flights": 410}, {"code": "BTV", "flights": 12}, {"code": "DFW", "flights": 340}]`
	rec, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	if err != nil {
		log.Fatal(err)
	}
	var file bytes.Buffer
	w, err := parquetio.NewWriter(&file, schema, parquetio.WriterOptions{})
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(w.Write(rec), w.Close()); err != nil {
		log.Fatal(err)
	}
	return file.Bytes()
}

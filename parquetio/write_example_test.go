package parquetio_test

import (
	"bytes"
	"fmt"
	"log"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/parquetio"
)

func ExampleNewWriter() {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "origin", Type: arrow.BinaryTypes.String},
		{Name: "departs", Type: arrow.FixedWidthTypes.Time32s, Nullable: true},
	}, nil)
	rec, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema,
		strings.NewReader(`[{"origin": "ORD", "departs": "06:15:00"}, {"origin": "DFW"}]`))
	if err != nil {
		log.Fatal(err)
	}
	defer rec.Release()

	var out bytes.Buffer
	opts := parquetio.WriterOptions{Compression: "zstd", BloomFilters: []string{"origin"}}
	w, err := parquetio.NewWriter(&out, schema, opts)
	if err != nil {
		log.Fatal(err)
	}
	defer w.Abort() // does nothing after Close
	if err := w.Write(rec); err != nil {
		log.Fatal(err)
	}
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}

	f, err := parquetio.Open(bytes.NewReader(out.Bytes()), w.Size(), parquetio.OpenOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(f.NumRows(), f.Schema().Field(1).Type)
	// Output: 2 time32[s]
}

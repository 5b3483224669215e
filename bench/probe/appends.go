package main

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/bridge"
)

// appendRows adds n rows to a dataset, each by an export of its own and in a new partition.
func appendRows(n int, out string) {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "k", Type: arrow.PrimitiveTypes.Int64},
		{Name: "v", Type: arrow.PrimitiveTypes.Int64},
	}, nil)
	opts := bridge.Options{Mode: bridge.Append, PartitionBy: []string{"k"}}
	numbers := array.NewInt64Builder(memory.DefaultAllocator)
	for i := range n {
		numbers.Append(int64(i))
		number := numbers.NewArray()
		row := array.NewRecordBatch(schema, []arrow.Array{number, number}, 1)
		source := must(array.NewRecordReader(schema, []arrow.RecordBatch{row}))
		must(bridge.Export(context.Background(), source, out, opts))
	}
}

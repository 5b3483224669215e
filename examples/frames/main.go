//go:build cgo

// Command frames is an ADBC driver that serves this program's own data to Python and R:
//
//	go build -buildmode=c-shared -o libframes.so .
package main

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/driver/capi"
	"github.com/ursusbridge/ursusbridge/ursustest"
)

func init() {
	frame := readings()
	capi.OnOpen(func(db *driver.Database) error {
		if err := db.RegisterFrame("readings", frame); err != nil {
			return err
		}
		return driver.RegisterLazyFrame(db, "first_readings", frame.Lazy().Head(3))
	})
}

// readings builds the frame. In your program it is an *ursus.DataFrame, which has the same methods.
func readings() *ursustest.DataFrame {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "station", Type: arrow.BinaryTypes.String},
		{Name: "celsius", Type: arrow.PrimitiveTypes.Float64},
	}, nil)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer builder.Release()
	builder.Field(0).(*array.StringBuilder).AppendValues([]string{"north", "south", "north", "south"}, nil)
	builder.Field(1).(*array.Float64Builder).AppendValues([]float64{-3, 21.5, -5, 24.5}, nil)
	return ursustest.NewFrame(schema, builder.NewRecordBatch())
}

// main never runs in a shared library.
func main() {}

//go:build cgo

package capi_test

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/driver/capi"
	"github.com/ursusbridge/ursusbridge/ursustest"
)

// In a program built with -buildmode=c-shared, this goes in an init function.
// Every database that Python or R opens through that library then has the table "readings".
func ExampleOnOpen() {
	frame := ursustest.NewFrame(arrow.NewSchema([]arrow.Field{{Name: "celsius", Type: arrow.PrimitiveTypes.Float64}}, nil))
	capi.OnOpen(func(db *driver.Database) error {
		return db.RegisterFrame("readings", frame)
	})
	// Output:
}

// Package driver is the ADBC driver.
package driver

import (
	"context"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Driver is an adbc.Driver. The zero value works.
type Driver struct{ Getenv func(string) string }

// NewDatabase opens a database, which is a *Database.
func (d Driver) NewDatabase(opts map[string]string) (adbc.Database, error) {
	return nil, adbc.Error{Code: adbc.StatusNotImplemented, Msg: "the driver has not landed"}
}

// Open opens a database.
func Open(opts map[string]string) (*Database, error) {
	_, err := Driver{}.NewDatabase(opts)
	return nil, err
}

// Database is an adbc.Database.
type Database struct {
	adbc.Database
	adbc.GetSetOptions
}

// Request says what a query wants of a registered stream.
type Request struct {
	Columns []string
	Limit   int64
}

// RegisterStream makes a function that opens a record stream a table.
func (db *Database) RegisterStream(name string, schema *arrow.Schema, open func(context.Context, Request) (array.RecordReader, error)) error {
	return nil
}

// Frame is the part of ursus's DataFrame that is needed.
type Frame interface {
	ArrowSchema() (*arrow.Schema, error)
	Record() (arrow.RecordBatch, error)
}

// RegisterFrame makes a frame a table.
func (db *Database) RegisterFrame(name string, frame Frame) error { return nil }

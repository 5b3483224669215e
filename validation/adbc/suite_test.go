// Package adbc_test runs Apache's conformance suite on the Go driver and on the C library.
package adbc_test

import (
	"context"
	"fmt"
	"maps"
	"testing"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-adbc/go/adbc/validation"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/suite"

	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/internal/base/version"
)

// quirks describes our driver to the suite. It also poses as the driver, and so learns of the database in which to
// make sample tables.
type quirks struct {
	driver    adbc.Driver
	base      map[string]string // options that every database needs
	directory bool              // whether the database is stored, or only in memory
	wrapped   bool              // through drivermgr, which lacks options, statistics and result partitions

	options map[string]string
	db      adbc.Database
	alloc   *memory.CheckedAllocator
}

func (q *quirks) NewDatabase(opts map[string]string) (_ adbc.Database, err error) {
	q.db, err = q.driver.NewDatabase(opts)
	return q.db, err
}

func (q *quirks) SetupDriver(t *testing.T) adbc.Driver {
	q.alloc = memory.NewCheckedAllocator(memory.NewGoAllocator())
	q.options = map[string]string{}
	maps.Copy(q.options, q.base)
	if q.directory {
		q.options[adbc.OptionKeyURI] = t.TempDir()
	}
	return q
}

func (q *quirks) TearDownDriver(t *testing.T, _ adbc.Driver) { q.alloc.AssertSize(t, 0) }
func (q *quirks) DatabaseOptions() map[string]string         { return q.options }
func (q *quirks) Alloc() memory.Allocator                    { return q.alloc }
func (q *quirks) SupportsCurrentCatalogSchema() bool         { return true }
func (q *quirks) SupportsGetSetOptions() bool                { return !q.wrapped }
func (q *quirks) SupportsStatistics() bool                   { return !q.wrapped }
func (*quirks) SupportsPartitionedData() bool                { return true }
func (*quirks) SupportsExecuteSchema() bool                  { return true }
func (*quirks) SupportsBulkIngest(string) bool               { return true }
func (*quirks) SupportsConcurrentStatements() bool           { return true }
func (*quirks) SupportsTransactions() bool                   { return true }
func (*quirks) SupportsGetParameterSchema() bool             { return true }
func (*quirks) SupportsDynamicParameterBinding() bool        { return true }
func (*quirks) BindParameter(i int) string                   { return fmt.Sprint("$", i+1) }
func (*quirks) Catalog() string                              { return "ursus" }
func (*quirks) DBSchema() string                             { return "main" }

// The suite wants INTERNAL for creating a table that exists. The driver's own tests check for ALREADY_EXISTS.
func (*quirks) SupportsErrorIngestIncompatibleSchema() bool { return false }

func (*quirks) SampleTableSchemaMetadata(string, arrow.DataType) arrow.Metadata {
	return arrow.Metadata{}
}

func (*quirks) GetMetadata(code adbc.InfoCode) any {
	return map[adbc.InfoCode]any{
		adbc.InfoVendorName:         "ursus",
		adbc.InfoVendorVersion:      version.Number,
		adbc.InfoVendorArrowVersion: "v" + arrow.PkgVersion,
		adbc.InfoDriverName:         "ursusbridge",
		adbc.InfoDriverVersion:      version.Number,
		adbc.InfoDriverArrowVersion: "v" + arrow.PkgVersion,
		adbc.InfoDriverADBCVersion:  adbc.AdbcVersion1_1_0,
	}[code]
}

func (q *quirks) CreateSampleTable(name string, rec arrow.RecordBatch) error {
	conn, err := q.db.Open(context.Background())
	if err != nil {
		return err
	}
	defer conn.Close()
	stream, err := array.NewRecordReader(rec.Schema(), []arrow.RecordBatch{rec})
	if err != nil {
		return err
	}
	defer stream.Release()
	const mode = adbc.OptionValueIngestModeCreate
	_, err = adbc.IngestStream(context.Background(), conn, stream, name, mode, adbc.IngestStreamOptions{})
	return err
}

func (*quirks) DropTable(conn adbc.Connection, name string) error {
	stmt, err := conn.NewStatement()
	if err != nil {
		return err
	}
	defer stmt.Close()
	if err := stmt.SetSqlQuery(fmt.Sprintf("DROP TABLE IF EXISTS %q", name)); err != nil {
		return err
	}
	_, err = stmt.ExecuteUpdate(context.Background())
	return err
}

// managerTests leaves out the tests of calls that drivermgr does not pass on. Its fields hide the methods of those
// names.
type managerTests struct {
	*validation.StatementTests
	TestSqlExecuteSchema, TestSqlPartitionedInts struct{}
}

func run(t *testing.T, q quirks) {
	for name, directory := range map[string]bool{"memory": false, "directory": true} {
		q.directory = directory
		t.Run(name, func(t *testing.T) {
			suite.Run(t, &validation.DatabaseTests{Quirks: &q})
			suite.Run(t, &validation.ConnectionTests{Quirks: &q})
			statements := &validation.StatementTests{Quirks: &q}
			if q.wrapped {
				suite.Run(t, &managerTests{StatementTests: statements})
			} else {
				suite.Run(t, statements)
			}
		})
	}
}

func TestGoDriver(t *testing.T) { run(t, quirks{driver: driver.Driver{}}) }

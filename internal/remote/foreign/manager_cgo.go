//go:build cgo

package foreign

// #include <stdint.h>
//
// // Package drivermgr compiles the C driver manager, which defines this, into the program.
// uint8_t AdbcStatementCancel(void* statement, void* error);
import "C"

import (
	"reflect"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-adbc/go/adbc/drivermgr"
)

// load hands the options, which name the driver, to ADBC's driver manager.
func load(options map[string]string) (adbc.Database, error) {
	return drivermgr.Driver{}.NewDatabase(options)
}

// cancelStatement asks a driver to stop a statement. It may be called while another goroutine uses the statement.
//
// Package drivermgr ignores contexts and has no Cancel, so this reads the C handle from its unexported field. The
// alternative is a second wrapper of the whole driver manager. The tests fail if an upgrade renames the field.
func cancelStatement(stmt adbc.Statement) {
	handle := reflect.ValueOf(stmt).Elem().FieldByName("st")
	if handle.Kind() == reflect.Pointer {
		// A failure means that nothing is running or that the driver cannot cancel, and neither has a remedy.
		C.AdbcStatementCancel(handle.UnsafePointer(), nil)
	}
}

//go:build cgo

package main

// #include <stdint.h>
//
// // Package drivermgr compiles the C driver manager, which defines this, into the program.
// uint8_t AdbcStatementCancel(void* statement, void* error);
import "C"

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-adbc/go/adbc/drivermgr"
)

// openForeign loads an ADBC driver by its library's path, its manifest, or its name.
func openForeign(name string, opts map[string]string) (adbc.Database, error) {
	opts["driver"] = name
	db, err := drivermgr.Driver{}.NewDatabase(opts)
	if e, ok := errors.AsType[adbc.Error](err); ok && e.Code == adbc.StatusNotFound {
		if path := inPythonEnvironment(name); path != "" {
			opts["driver"] = path
			return drivermgr.Driver{}.NewDatabase(opts)
		}
	}
	return db, err
}

// cancelForeign asks a driver to stop a statement. It may be called while another goroutine uses the statement.
//
// Package drivermgr ignores contexts and has no Cancel, so this reads the C handle from its unexported field. The
// alternative is a second wrapper of the whole driver manager. The tests fail if an upgrade renames the field.
func cancelForeign(stmt adbc.Statement) {
	handle := reflect.ValueOf(stmt).Elem().FieldByName("st")
	if handle.Kind() == reflect.Pointer {
		// A failure means that nothing is running or that the driver cannot cancel, and neither has a remedy.
		C.AdbcStatementCancel(handle.UnsafePointer(), nil)
	}
}

// inPythonEnvironment finds a driver that pip installed in the active environment. Wheels bring no manifest.
func inPythonEnvironment(name string) string {
	if strings.ContainsAny(name, `/\.*?[`) {
		return ""
	}
	pkg := "adbc_driver_" + strings.TrimPrefix(name, "adbc_driver_")
	for _, env := range []string{os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX")} {
		if env == "" {
			continue
		}
		found, _ := filepath.Glob(filepath.Join(env, "lib", "python*", "site-packages", pkg, "lib"+pkg+".so"))
		if found != nil {
			return found[0]
		}
	}
	return ""
}

//go:build cgo

package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-adbc/go/adbc/drivermgr"
)

// openForeign loads an ADBC driver by its library's path, its manifest, or its name.
func openForeign(name string, opts map[string]string) (adbc.Database, error) {
	opts["driver"] = name
	db, err := drivermgr.Driver{}.NewDatabase(opts)
	if e, ok := errors.AsType[adbc.Error](err); ok && e.Code == adbc.StatusNotFound {
		if opts["driver"] = inPythonEnvironment(name); opts["driver"] != "" {
			return drivermgr.Driver{}.NewDatabase(opts)
		}
	}
	return db, err
}

// inPythonEnvironment finds a driver that pip installed in the active environment. Wheels bring no manifest.
func inPythonEnvironment(name string) string {
	if strings.ContainsAny(name, `/\.*?[`) {
		return ""
	}
	pkg := "adbc_driver_" + strings.TrimPrefix(name, "adbc_driver_")
	for _, env := range []string{os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX")} {
		if found, _ := filepath.Glob(filepath.Join(env, "lib", "python*", "site-packages", pkg, "lib"+pkg+".so")); env != "" && found != nil {
			return found[0]
		}
	}
	return ""
}

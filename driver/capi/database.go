package capi

// #include "capi.h"
import "C"

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/arrow-adbc/go/adbc"

	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/hostenv"
)

// hooks holds the functions that OnOpen was given.
var hooks struct {
	sync.Mutex
	list []func(*driver.Database) error
}

// OnOpen adds a function that runs on each database that a C client opens, before its first connection.
// Call it from an init function: main never runs in a shared library. An error fails the client's open.
func OnOpen(hook func(*driver.Database) error) {
	hooks.Lock()
	defer hooks.Unlock()
	hooks.list = append(hooks.list, hook)
}

type database struct {
	early earlyOptions
	db    *driver.Database // nil until DatabaseInit
}

func (d *database) options() adbc.GetSetOptions {
	if d.db == nil {
		return &d.early
	}
	return d.db
}

func (d *database) close() error {
	if d.db == nil {
		return nil
	}
	return d.db.Close()
}

func (d *database) init() error {
	if d.db != nil {
		return errs.New(errs.State, "the database is already initialised")
	}
	opts := make(map[string]string, len(d.early))
	for _, o := range d.early {
		opts[o.key] = o.text
	}
	hostenv.Sync() // for TMPDIR
	db, err := driver.Open(opts)
	if err != nil {
		return err
	}
	if err := runHooks(db); err != nil {
		return errors.Join(fmt.Errorf("OnOpen: %w", err), db.Close())
	}
	d.db = db
	return nil
}

func runHooks(db *driver.Database) (err error) {
	defer errs.Recover(&err)
	hooks.Lock()
	list := slices.Clone(hooks.list)
	hooks.Unlock()
	for _, hook := range list {
		if err := hook(db); err != nil {
			return errs.Default(errs.IO, err)
		}
	}
	return nil
}

func create(o *C.struct_AdbcObject, v closer) error {
	if o == nil {
		return errNull("the object")
	}
	o.private_data = newHandle(v)
	return nil
}

//export ursusDatabaseNew
func ursusDatabaseNew(o *C.struct_AdbcObject, e *C.struct_AdbcError) C.uint8_t {
	return guard(e, func() error { return create(o, &database{}) })
}

//export ursusDatabaseInit
func ursusDatabaseInit(o *C.struct_AdbcObject, e *C.struct_AdbcError) C.uint8_t {
	return with(o, e, (*database).init)
}

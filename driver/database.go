package driver

import (
	"context"
	"maps"
	"runtime"
	"slices"

	"github.com/apache/arrow-adbc/go/adbc"

	"github.com/ursusbridge/ursusbridge/driver/internal/adbcerr"
	"github.com/ursusbridge/ursusbridge/internal/attach"
	"github.com/ursusbridge/ursusbridge/internal/engine"
	_ "github.com/ursusbridge/ursusbridge/internal/remote/postgres" // for ATTACH
)

// Database is an [adbc.Database] with [adbc.GetSetOptions]. It is safe for concurrent use.
type Database struct {
	typedOptions
	engine *engine.Database
}

var _ interface {
	adbc.Database
	adbc.GetSetOptions
} = (*Database)(nil)

func newDatabase(e *engine.Database) *Database {
	db := &Database{typedOptions: typedOptions{get: e.Get, set: e.Set}, engine: e}
	// The cleanup serves a caller who drops the database unclosed. Methods keep db alive until they return.
	runtime.AddCleanup(db, func(e *engine.Database) { _ = e.Close() }, e)
	return db
}

// SetOptions sets several options.
func (db *Database) SetOptions(opts map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(opts)) {
		if err := db.SetOption(key, opts[key]); err != nil {
			return err
		}
	}
	return nil
}

// Open returns a new connection, with autocommit on.
func (db *Database) Open(context.Context) (_ adbc.Connection, err error) {
	defer adbcerr.Finish(&err, "")
	defer runtime.KeepAlive(db)
	session, err := db.engine.Connect()
	if err != nil {
		return nil, err
	}
	return newConnection(db, session), nil
}

// Attached is for this module's CLI, and other programs cannot name its result. They attach catalogs with SQL.
func (db *Database) Attached() *attach.Set { return db.engine.Attached() }

// Close closes the database. Connections that are open go on, and keep its directory locked until they close.
func (db *Database) Close() (err error) {
	defer adbcerr.Finish(&err, "")
	defer runtime.KeepAlive(db)
	return db.engine.Close()
}

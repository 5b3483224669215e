// Package driver is an in-process ADBC 1.1 driver that answers SQL over ursus frames, Arrow streams, stored
// tables and files.
//
// Results stream, and share the buffers of what they read wherever the layouts agree. A record stays valid
// after its reader, statement, connection and database are gone. The context given to a call cancels it,
// and the one given to ExecuteQuery governs its stream too. Every error is an [adbc.Error].
//
// docs/reference.md lists the options, types, errors and limits.
package driver

import (
	"github.com/apache/arrow-adbc/go/adbc"

	"github.com/ursusbridge/ursusbridge/internal/engine"
)

// Driver is an [adbc.Driver].
type Driver struct{}

// NewDatabase opens a database, which is a *[Database].
func (Driver) NewDatabase(opts map[string]string) (adbc.Database, error) {
	db, err := Open(opts)
	if err != nil {
		return nil, err
	}
	return db, nil
}

// Open opens a database: in memory, or in the directory that the option "uri" names.
func Open(opts map[string]string) (_ *Database, err error) {
	defer finish(&err, "")
	db, err := engine.Open(opts)
	if err != nil {
		return nil, err
	}
	return newDatabase(db), nil
}

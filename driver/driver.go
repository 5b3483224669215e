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

// Driver is an [adbc.Driver]. The zero value works.
type Driver struct {
	// Getenv reads the environment, for S3's settings. Nil means os.Getenv.
	Getenv func(string) string
}

// NewDatabase opens a database, which is a *[Database].
func (d Driver) NewDatabase(opts map[string]string) (adbc.Database, error) {
	db, err := d.open(opts)
	if err != nil {
		return nil, err
	}
	return db, nil
}

// Open opens a database: in memory, or in the directory that the option "uri" names.
func Open(opts map[string]string) (*Database, error) { return Driver{}.open(opts) }

func (d Driver) open(opts map[string]string) (_ *Database, err error) {
	defer finish(&err, "")
	db, err := engine.Open(opts, d.Getenv)
	if err != nil {
		return nil, err
	}
	return newDatabase(db), nil
}

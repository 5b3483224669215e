package driver

import (
	"github.com/apache/arrow-adbc/go/adbc"

	"github.com/ursusbridge/ursusbridge/driver/internal/adbcerr"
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

// Open opens a database: in memory, or in the directory that [OptionURI] names. opts may be nil.
func Open(opts map[string]string) (_ *Database, err error) {
	defer adbcerr.Finish(&err, "")
	db, err := engine.Open(opts)
	if err != nil {
		return nil, err
	}
	return newDatabase(db), nil
}

// Package sqldb is a database/sql driver on top of the ADBC driver. Importing it registers the name "ursus".
//
// The data source name is the ADBC uri, which is empty for a database in memory, and then any other options
// as a query: "/data/shop?ursus.threads=4". All the connections of one sql.DB share one database.
//
// Errors are those of package driver: [errors.Is] tests their kind and cause, and [errors.As] finds an adbc.Error.
package sqldb

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"
	"net/url"
	"strings"

	"github.com/ursusbridge/ursusbridge/driver"
)

func init() { sql.Register("ursus", ursusDriver{}) }

// Decimal is a string that holds an exact number in plain digits, such as "-12.50". As an argument it is a DECIMAL
// of that scale. A DECIMAL column scans into it, or into a string or a number.
type Decimal = driver.Decimal

// OpenDB returns a pool of connections to a database that is open, such as one with registered frames.
// Closing the pool leaves the database open.
func OpenDB(db *driver.Database) *sql.DB { return sql.OpenDB(connector{db: db}) }

type ursusDriver struct{}

func (ursusDriver) OpenConnector(dsn string) (sqldriver.Connector, error) {
	uri, query, _ := strings.Cut(dsn, "?")
	values, err := url.ParseQuery(query)
	if err != nil {
		return nil, invalid("the options of the data source name are not a URL query")
	}
	opts := map[string]string{driver.OptionURI: uri}
	for key, value := range values {
		if _, taken := opts[key]; taken || len(value) > 1 {
			return nil, invalid("the option %q is given twice", key)
		}
		opts[key] = value[0]
	}
	db, err := driver.Open(opts)
	if err != nil {
		return nil, err
	}
	return connector{db: db, owned: true}, nil
}

// Open gives a connection to a database of its own. database/sql uses OpenConnector instead.
func (d ursusDriver) Open(dsn string) (sqldriver.Conn, error) {
	c, err := d.OpenConnector(dsn)
	if err != nil {
		return nil, err
	}
	conn, err := c.Connect(context.Background())
	return conn, errors.Join(err, c.(connector).Close())
}

type connector struct {
	db    *driver.Database
	owned bool // closing the pool closes the database
}

func (connector) Driver() sqldriver.Driver { return ursusDriver{} }

func (c connector) Connect(ctx context.Context) (sqldriver.Conn, error) {
	adbcConn, err := c.db.Open(ctx)
	if err != nil {
		return nil, err
	}
	return conn{adbcConn}, nil
}

func (c connector) Close() error {
	if c.owned {
		return c.db.Close()
	}
	return nil
}

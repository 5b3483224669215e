package driver

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/driver/internal/adbcerr"
	"github.com/ursusbridge/ursusbridge/driver/internal/goargs"
)

// Decimal is a string that holds an exact number in plain digits, such as "-12.50".
// As an argument of [Database.Query] it is a DECIMAL of that scale.
type Decimal = goargs.Decimal

// Query runs SQL, and returns the records of its last statement. The caller must release them. ctx governs the
// stream too. A statement that gives no rows has a stream without columns.
//
// The arguments are the values of the parameters ?, $1 or $name. They may be whatever database/sql takes,
// [database/sql.Named] included, and also a uint64, a float32, a [time.Duration], a *[math/big.Int] or a [Decimal].
// A slice is a list.
//
// Each call has a connection of its own, with autocommit on. So it sees what is committed by then, and its temporary
// tables and any transaction that it leaves open end with it.
func (db *Database) Query(ctx context.Context, query string, args ...any) (_ array.RecordReader, err error) {
	defer adbcerr.Finish(&err, "")
	values, err := goargs.Convert(args)
	if err != nil {
		return nil, err
	}
	conn, err := db.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	stmt, err := conn.NewStatement()
	if err != nil {
		return nil, err
	}
	defer stmt.Close()
	if err := stmt.SetSqlQuery(query); err != nil {
		return nil, err
	}
	if err := goargs.Bind(ctx, stmt, values); err != nil {
		return nil, err
	}
	records, _, err := stmt.ExecuteQuery(ctx)
	return records, err
}

// Opener returns a function that calls [Database.Query] anew each time, which is what ursus's ScanArrow takes.
func (db *Database) Opener(ctx context.Context, query string) func() (array.RecordReader, error) {
	return func() (array.RecordReader, error) { return db.Query(ctx, query) }
}

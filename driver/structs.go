package driver

import (
	"context"
	"runtime"

	"github.com/ursusbridge/ursusbridge/driver/internal/adbcerr"
	"github.com/ursusbridge/ursusbridge/internal/structs"
)

// QueryStructs is [Database.Query], and returns the whole result as structs, or as pointers to them.
//
// Fields find their columns by name, or by the tag `ursus:"name"`. It is an error if a column is missing, or if a field
// cannot hold a value exactly, as an int cannot hold NULL or 1.5. docs/structs.md has the rules.
// To read a result one row at a time, give it to Structs of package bridge.
func QueryStructs[T any](ctx context.Context, db *Database, query string, args ...any) (_ []T, err error) {
	defer adbcerr.Finish(&err, "")
	if err := structs.Check[T](); err != nil { // before the statement changes anything
		return nil, err
	}
	records, err := db.Query(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer records.Release()
	return structs.Collect[T](ctx, records)
}

// RegisterStructs makes a read-only table of a copy of the rows, which are structs or pointers to them.
func RegisterStructs[T any](ctx context.Context, db *Database, name string, rows []T) (err error) {
	defer adbcerr.Finish(&err, "")
	records, err := structs.FromSlice(rows, structs.Forever)
	if err != nil {
		return err
	}
	defer records.Release()
	return db.engine.RegisterRecords(ctx, name, records, runtime.GOMAXPROCS(0))
}

package driver

import (
	"context"
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/driver/internal/adbcerr"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// Request says what a query wants of a registered stream.
type Request struct {
	// Columns are those needed, in the schema's order. Records may have others too: they are matched by name.
	Columns []string
	// Limit is the number of rows after which the stream may stop, or -1.
	Limit int64
}

// RegisterStream makes a read-only table, for every connection, of the streams that open gives. open is called
// for each scan, perhaps by several goroutines at once, and should heed its context.
//
// Records are validated and then borrowed: results share their buffers, which must not change while they are retained.
// A record is released, on any goroutine, once the query and the result records that use it are done with it.
// Registering a name again replaces it.
func (db *Database) RegisterStream(
	name string, schema *arrow.Schema, open func(context.Context, Request) (array.RecordReader, error),
) (err error) {
	defer adbcerr.Finish(&err, "")
	if schema == nil || open == nil {
		return errs.New(errs.Invalid, "a registered stream needs a schema and a function")
	}
	scan := func(ctx context.Context, columns []string, limit int64) (array.RecordReader, error) {
		return open(ctx, Request{Columns: columns, Limit: limit})
	}
	return db.engine.RegisterStream(name, schema, scan)
}

// RegisterFrame makes a read-only table of an ursus DataFrame, without copying it. Its record is released when the
// table and the last result record that uses it are gone.
func (db *Database) RegisterFrame(name string, frame bridge.Frame) (err error) {
	defer adbcerr.Finish(&err, "")
	stream, err := bridge.FromFrame(frame)
	if err != nil {
		return err
	}
	defer stream.Release()
	return db.engine.RegisterRecords(context.Background(), name, stream, runtime.GOMAXPROCS(0))
}

// RegisterRecords makes a read-only table of one or more records with the same schema, without copying them.
// It retains them as [Database.RegisterFrame] does, so the caller still releases its own references.
func (db *Database) RegisterRecords(name string, records ...arrow.RecordBatch) (err error) {
	defer adbcerr.Finish(&err, "")
	if len(records) == 0 || slices.Contains(records, nil) {
		return errs.New(errs.Invalid, "a registered table needs at least one record, and none may be nil")
	}
	stream, err := array.NewRecordReader(records[0].Schema(), records)
	if err != nil {
		return errs.New(errs.Invalid, "the records for %q do not all have the same schema", name)
	}
	defer stream.Release()
	return db.engine.RegisterRecords(context.Background(), name, stream, runtime.GOMAXPROCS(0))
}

// RegisterLazyFrame makes a read-only table of an ursus LazyFrame, which runs anew for each scan.
func RegisterLazyFrame[L bridge.LazyFrame[L, F, O], F bridge.Frame, O any](
	db *Database, name string, lazy L,
) (err error) {
	defer adbcerr.Finish(&err, "")
	unread, err := bridge.FromLazyFrame[L, F, O](context.Background(), lazy)
	if err != nil {
		return err
	}
	defer unread.Release()
	return db.RegisterStream(name, unread.Schema(), func(ctx context.Context, req Request) (array.RecordReader, error) {
		if req.Limit >= 0 {
			return bridge.FromLazyFrame[L, F, O](ctx, lazy.Head(int(req.Limit)))
		}
		return bridge.FromLazyFrame[L, F, O](ctx, lazy)
	})
}

// Unregister removes a registered table. Queries that have started go on.
func (db *Database) Unregister(name string) (err error) {
	defer adbcerr.Finish(&err, "")
	return db.engine.Unregister(name)
}

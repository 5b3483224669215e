package foreign

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/secret"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/remote"
)

// stopTime is how long a driver gets to notice a cancellation, beyond the time of an answer from its server. One that
// does not is left to end by itself.
const stopTime = 20 * time.Millisecond

// database is a driver's database, which stays open while it is attached or has a connection.
type database struct {
	driver  string
	options map[string]string
	secrets []string
	pace    detach.Pace
	// undone is closed once the last change that was left behind has been rolled back. It is nil if there was none.
	undone atomic.Pointer[chan struct{}]

	mu       sync.Mutex
	handle   adbc.Database // nil while nothing needs it
	users    int
	detached bool
}

func (d *database) acquire() (_ adbc.Database, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.handle == nil {
		d.handle, err = Open(d.driver, d.options)
		if err != nil {
			return nil, err
		}
	}
	d.users++
	return d.handle, nil
}

func (d *database) release() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.users--
	d.closeIfUnused()
}

func (d *database) detach() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.detached = true
	d.closeIfUnused()
}

func (d *database) closeIfUnused() {
	if d.detached && d.users == 0 && d.handle != nil {
		_ = d.handle.Close() // Nothing is uncommitted, so a failure loses nothing.
		d.handle = nil
	}
}

// use calls f with a connection of its own.
func (d *database) use(ctx context.Context, f func(connection) error) (err error) {
	defer func() { err = d.explain(ctx, err) }()
	defer errs.Recover(&err)
	if err := d.awaitUndone(ctx); err != nil {
		return err
	}
	handle, err := d.acquire()
	if err != nil {
		return err
	}
	defer d.release()
	start := time.Now()
	conn, err := handle.Open(ctx)
	if err != nil {
		return err
	}
	d.pace.Answered(time.Since(start) / 2) // Connecting takes at least two answers.
	defer conn.Close()
	return f(connection{conn})
}

var statusKinds = map[adbc.Status]errs.Kind{
	adbc.StatusNotImplemented:  errs.Unsupported,
	adbc.StatusNotFound:        errs.NotFound,
	adbc.StatusAlreadyExists:   errs.Exists,
	adbc.StatusInvalidArgument: errs.Invalid,
	adbc.StatusInvalidData:     errs.Data,
	adbc.StatusIntegrity:       errs.Constraint,
	adbc.StatusUnauthenticated: errs.Denied,
	adbc.StatusUnauthorized:    errs.Denied,
}

// explain words a failure, which may be nil. It wraps nothing, since a driver's error may hold a password.
func (d *database) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	kind := errs.KindOf(errs.Default(errs.IO, err))
	if e, ok := errors.AsType[adbc.Error](err); ok {
		if known, ok := statusKinds[e.Code]; ok {
			kind = known
		}
	}
	return errs.New(kind, "%s", secret.Redact(driverMessage(err), d.secrets))
}

// driverMessage drops the status and the SQLSTATE that an adbc.Error puts around its message.
func driverMessage(err error) string {
	if e, ok := errors.AsType[adbc.Error](err); ok {
		return strings.Replace(err.Error(), e.Error(), strings.TrimSpace(e.Msg), 1)
	}
	return err.Error()
}

// connection adds the calls that the dialects make.
type connection struct{ adbc.Connection }

func (c connection) exec(ctx context.Context, sql string) error {
	return Statement{SQL: sql}.update(ctx, c)
}

// fetch runs a query with a small result that has no nulls, and returns its values as text.
func (c connection) fetch(ctx context.Context, sql string) (values [][]string, err error) {
	err = Statement{SQL: sql}.Query(ctx, c, func(reader array.RecordReader) error {
		for reader.Next() {
			rec := reader.RecordBatch()
			for i := range int(rec.NumRows()) {
				var row []string
				for _, col := range rec.Columns() {
					row = append(row, strings.Clone(col.ValueStr(i)))
				}
				values = append(values, row)
			}
		}
		return reader.Err()
	})
	return values, err
}

// answers reports whether the connection still reaches its database.
func (c connection) answers(ctx context.Context) bool {
	_, err := c.fetch(ctx, "SELECT 1")
	return err == nil
}

// columns starts a query to learn its columns, and reads no row.
func (c connection) columns(ctx context.Context, sql string) (fields []column.Field, err error) {
	err = Statement{SQL: sql}.Query(ctx, c, func(reader array.RecordReader) error {
		fields, err = column.FromArrow(reader.Schema())
		return err
	})
	if err == nil && len(fields) == 0 {
		return nil, errs.New(errs.Invalid, "the query returns no columns")
	}
	return fields, err
}

// read runs a query whose result must have these types, unless none are given.
func (c connection) read(ctx context.Context, query Statement, types []*column.Type, emit emitter) error {
	return query.Query(ctx, c, func(reader array.RecordReader) error {
		result, err := remote.BatchesOf(ctx, reader)
		if err != nil {
			return err
		}
		sameType := func(f column.Field, t *column.Type) bool { return f.Type.Equal(t) }
		if len(types) > 0 && !slices.EqualFunc(result.Fields, types, sameType) {
			return errs.New(errs.Conflict, "the driver now gives the columns other types: cast them in a remote_query")
		}
		return each(result, emit)
	})
}

func each(rows remote.Batches, emit emitter) error {
	for {
		batch, err := rows.Next()
		if batch == nil || err != nil {
			return err
		}
		if err := emit(batch); err != nil {
			return err
		}
	}
}

// bind runs a statement with the rows of a batch as its parameters.
func (c connection) bind(ctx context.Context, s Statement, fields []column.Field, batch *column.Batch) error {
	records, err := column.NewExporter(fields, column.UTF8).Records(column.Conform(batch, fields))
	if err != nil {
		return err
	}
	for _, rec := range records {
		s.Params = rec
		if err := s.update(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

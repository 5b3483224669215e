package capi

// #include "capi.h"
import "C"

import (
	"context"
	"errors"
	"slices"
	"unsafe"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

type driverConnection interface {
	adbc.Connection
	adbc.GetSetOptions
	adbc.ConnectionGetStatistics
}

type connection struct {
	scope
	early earlyOptions
	conn  driverConnection // nil until ConnectionInit
}

func (c *connection) options() adbc.GetSetOptions {
	if c.conn == nil {
		return interruptOptions{&c.early, &c.running.interruptible}
	}
	return interruptOptions{c.conn, &c.running.interruptible}
}

func (c *connection) close() error {
	if c.conn == nil {
		return nil
	}
	return c.conn.Close()
}

func withConnection(o *C.struct_AdbcObject, e *cError, call func(*connection) error) C.uint8_t {
	return with(o, e, func(c *connection) error {
		if c.conn == nil {
			return errs.New(errs.State, "the connection is not initialised")
		}
		return call(c)
	})
}

// connectionStream serves the calls of a connection that answer with a stream.
func connectionStream(o *C.struct_AdbcObject, out *cStream, e *cError,
	open func(driverConnection, context.Context) (array.RecordReader, error),
) C.uint8_t {
	return withConnection(o, e, func(c *connection) error {
		return c.stream(out, func(ctx context.Context) (array.RecordReader, error) { return open(c.conn, ctx) })
	})
}

//export ursusConnectionNew
func ursusConnectionNew(o *C.struct_AdbcObject, e *C.struct_AdbcError) C.uint8_t {
	return guard(e, func() error {
		return create(o, &connection{scope: scope{running: &running{ops: map[*operation]struct{}{}}}})
	})
}

//export ursusConnectionInit
func ursusConnectionInit(o, db *C.struct_AdbcObject, e *C.struct_AdbcError) C.uint8_t {
	return with(o, e, func(c *connection) error {
		d, err := object[*database](db)
		switch {
		case err != nil:
			return err
		case d.db == nil:
			return errs.New(errs.State, "the database is not initialised")
		case c.conn != nil:
			return errs.New(errs.State, "the connection is already initialised")
		}
		opened, err := d.db.Open(context.Background())
		if err != nil {
			return err
		}
		conn := opened.(driverConnection)
		for _, option := range c.early {
			if err := conn.SetOption(option.key, option.text); err != nil {
				return errors.Join(err, conn.Close())
			}
		}
		c.conn = conn
		return nil
	})
}

//export ursusCommit
func ursusCommit(o *C.struct_AdbcObject, e *C.struct_AdbcError) C.uint8_t {
	return withConnection(o, e, func(c *connection) error { return c.run(c.conn.Commit) })
}

//export ursusRollback
func ursusRollback(o *C.struct_AdbcObject, e *C.struct_AdbcError) C.uint8_t {
	return withConnection(o, e, func(c *connection) error { return c.run(c.conn.Rollback) })
}

//export ursusGetInfo
func ursusGetInfo(
	o *C.struct_AdbcObject, codes *C.uint32_t, n C.size_t, out *C.struct_ArrowArrayStream, e *C.struct_AdbcError,
) C.uint8_t {
	return connectionStream(o, out, e, func(c driverConnection, ctx context.Context) (array.RecordReader, error) {
		if codes == nil {
			return c.GetInfo(ctx, nil)
		}
		return c.GetInfo(ctx, slices.Clone(unsafe.Slice((*adbc.InfoCode)(codes), n)))
	})
}

//export ursusGetObjects
func ursusGetObjects(
	o *C.struct_AdbcObject, depth C.int, catalog, schema, table *C.char, types **C.char, column *C.char,
	out *C.struct_ArrowArrayStream, e *C.struct_AdbcError,
) C.uint8_t {
	return connectionStream(o, out, e, func(c driverConnection, ctx context.Context) (array.RecordReader, error) {
		var tableTypes []string
		for p := types; p != nil && *p != nil; p = (**C.char)(unsafe.Add(unsafe.Pointer(p), unsafe.Sizeof(*p))) {
			tableTypes = append(tableTypes, C.GoString(*p))
		}
		return c.GetObjects(ctx, adbc.ObjectDepth(depth), optional(catalog), optional(schema), optional(table),
			optional(column), tableTypes)
	})
}

//export ursusGetTableSchema
func ursusGetTableSchema(
	o *C.struct_AdbcObject, catalog, schema, table *C.char, out *C.struct_ArrowSchema, e *C.struct_AdbcError,
) C.uint8_t {
	return withConnection(o, e, func(c *connection) error {
		if table == nil {
			return errNull("the table's name")
		}
		return c.schema(out, func(ctx context.Context) (*arrow.Schema, error) {
			return c.conn.GetTableSchema(ctx, optional(catalog), optional(schema), C.GoString(table))
		})
	})
}

//export ursusGetTableTypes
func ursusGetTableTypes(o *C.struct_AdbcObject, out *C.struct_ArrowArrayStream, e *C.struct_AdbcError) C.uint8_t {
	return connectionStream(o, out, e, driverConnection.GetTableTypes)
}

//export ursusGetStatistics
func ursusGetStatistics(o *C.struct_AdbcObject, catalog, schema, table *C.char, approximate C.char,
	out *C.struct_ArrowArrayStream, e *C.struct_AdbcError,
) C.uint8_t {
	return connectionStream(o, out, e, func(c driverConnection, ctx context.Context) (array.RecordReader, error) {
		return c.GetStatistics(ctx, optional(catalog), optional(schema), optional(table), approximate != 0)
	})
}

//export ursusGetStatisticNames
func ursusGetStatisticNames(o *C.struct_AdbcObject, out *C.struct_ArrowArrayStream, e *C.struct_AdbcError) C.uint8_t {
	return connectionStream(o, out, e, driverConnection.GetStatisticNames)
}

//export ursusReadPartition
func ursusReadPartition(
	o *C.struct_AdbcObject, descriptor unsafe.Pointer, n C.size_t, out *C.struct_ArrowArrayStream, e *C.struct_AdbcError,
) C.uint8_t {
	return withConnection(o, e, func(c *connection) error {
		b, err := goBytes(descriptor, n)
		if err != nil {
			return err
		}
		s := scope{running: c.running, partition: true}
		return s.stream(out, func(ctx context.Context) (array.RecordReader, error) { return c.conn.ReadPartition(ctx, b) })
	})
}

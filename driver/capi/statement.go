package capi

// #include "capi.h"
import "C"

import (
	"context"
	"unsafe"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

type driverStatement interface {
	adbc.Statement
	adbc.GetSetOptions
	adbc.StatementExecuteSchema
	ParameterSchema(context.Context) (*arrow.Schema, error)
}

type statement struct {
	scope
	stmt driverStatement
}

func (s *statement) options() adbc.GetSetOptions { return s.stmt }
func (s *statement) close() error                { return s.stmt.Close() }

//export ursusStatementNew
func ursusStatementNew(conn, o *C.struct_AdbcObject, e *C.struct_AdbcError) C.uint8_t {
	return withConnection(conn, e, func(c *connection) error {
		if o == nil {
			return errNull("the statement")
		}
		stmt, err := c.conn.NewStatement()
		if err != nil {
			return err
		}
		s := &statement{stmt: stmt.(driverStatement)}
		s.scope = scope{running: c.running, statement: s}
		return create(o, s)
	})
}

//export ursusSetSqlQuery
func ursusSetSqlQuery(o *C.struct_AdbcObject, sql *C.char, e *C.struct_AdbcError) C.uint8_t {
	return with(o, e, func(s *statement) error {
		if sql == nil {
			return errNull("the query")
		}
		return s.stmt.SetSqlQuery(C.GoString(sql))
	})
}

//export ursusSetSubstraitPlan
func ursusSetSubstraitPlan(o *C.struct_AdbcObject, plan unsafe.Pointer, n C.size_t, e *C.struct_AdbcError) C.uint8_t {
	return with(o, e, func(s *statement) error {
		b, err := goBytes(plan, n)
		if err != nil {
			return err
		}
		return s.stmt.SetSubstraitPlan(b)
	})
}

//export ursusPrepare
func ursusPrepare(o *C.struct_AdbcObject, e *C.struct_AdbcError) C.uint8_t {
	return with(o, e, func(s *statement) error { return s.run(s.stmt.Prepare) })
}

//export ursusGetParameterSchema
func ursusGetParameterSchema(o *C.struct_AdbcObject, out *C.struct_ArrowSchema, e *C.struct_AdbcError) C.uint8_t {
	return with(o, e, func(s *statement) error { return s.schema(out, s.stmt.ParameterSchema) })
}

//export ursusBind
func ursusBind(
	o *C.struct_AdbcObject, values *C.struct_ArrowArray, schema *C.struct_ArrowSchema, e *C.struct_AdbcError,
) C.uint8_t {
	return with(o, e, func(s *statement) error {
		defer C.ursus_call_release_array(values) // does nothing once importRecord has taken it
		imported, err := importSchema(schema)
		if err != nil {
			return err
		}
		rec, err := importRecord(imported, values)
		if err != nil {
			return err
		}
		defer rec.Release()
		return s.stmt.Bind(context.Background(), rec)
	})
}

//export ursusBindStream
func ursusBindStream(o *C.struct_AdbcObject, values *C.struct_ArrowArrayStream, e *C.struct_AdbcError) C.uint8_t {
	return with(o, e, func(s *statement) error {
		reader, err := importStream(values)
		if err != nil {
			return err
		}
		defer reader.Release()
		return s.stmt.BindStream(context.Background(), reader)
	})
}

//export ursusExecuteQuery
func ursusExecuteQuery(
	o *C.struct_AdbcObject, out *C.struct_ArrowArrayStream, rows *C.int64_t, e *C.struct_AdbcError,
) C.uint8_t {
	return with(o, e, func(s *statement) error {
		if out == nil {
			return s.run(func(ctx context.Context) error {
				n, err := s.stmt.ExecuteUpdate(ctx)
				setRows(rows, n)
				return err
			})
		}
		return s.stream(out, func(ctx context.Context) (array.RecordReader, error) {
			reader, n, err := s.stmt.ExecuteQuery(ctx)
			setRows(rows, n)
			return reader, err
		})
	})
}

//export ursusExecuteSchema
func ursusExecuteSchema(o *C.struct_AdbcObject, out *C.struct_ArrowSchema, e *C.struct_AdbcError) C.uint8_t {
	return with(o, e, func(s *statement) error { return s.schema(out, s.stmt.ExecuteSchema) })
}

//export ursusExecutePartitions
func ursusExecutePartitions(o *C.struct_AdbcObject, schema *C.struct_ArrowSchema, out *C.struct_AdbcPartitions,
	rows *C.int64_t, e *C.struct_AdbcError,
) C.uint8_t {
	return with(o, e, func(s *statement) error {
		if out == nil {
			return errNull("the place for the partitions")
		}
		return s.run(func(ctx context.Context) error {
			resultSchema, partitions, n, err := s.stmt.ExecutePartitions(ctx)
			if err == nil && schema != nil {
				err = exportSchema(resultSchema, schema)
			}
			if err != nil {
				return err
			}
			setRows(rows, n)
			exportPartitions(partitions.PartitionIDs, out)
			return nil
		})
	})
}

func setRows(out *C.int64_t, n int64) {
	if out != nil {
		*out = C.int64_t(n)
	}
}

func exportPartitions(descriptors [][]byte, out *C.struct_AdbcPartitions) {
	size := 0
	for _, d := range descriptors {
		size += 2*wordSize + padded(len(d)) // its pointer, its length and its bytes
	}
	b := newBlock(size)
	pointers := take[*C.uint8_t](&b, len(descriptors))
	lengths := take[C.size_t](&b, len(descriptors))
	for i, d := range descriptors {
		bytes := take[byte](&b, len(d))
		copy(bytes, d)
		pointers[i] = (*C.uint8_t)(unsafe.SliceData(bytes))
		lengths[i] = C.size_t(len(d))
	}
	zero(out)
	*out = C.struct_AdbcPartitions{
		num_partitions:    C.size_t(len(descriptors)),
		partitions:        unsafe.SliceData(pointers),
		partition_lengths: unsafe.SliceData(lengths),
		private_data:      unsafe.Pointer(b.head),
		release:           (*[0]byte)(C.ursus_release_partitions),
	}
}

package driver

import (
	"context"
	"sync"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/driver/internal/adbcerr"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/engine"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// statement is SQL, a bulk ingest when ingest names a table, or a task with a frame.
type statement struct {
	typedOptions
	conn *connection

	mu         sync.Mutex
	closed     bool
	sql        *string // nil until it is set, and for an ingest
	settings   engine.Settings
	partitions int // the value of OptionPartitions, or 0
	export     engine.Export

	ingest     engine.Ingest
	nextTarget plan.Name // the catalog and schema that were set since the last ingest

	task         frameTask
	writeOptions engine.WriteOptions

	bound      array.RecordReader // values that are bound, and not yet read
	params     *engine.Params     // values that are read, and not yet used by an execution
	byName     bool
	mixedTypes bool
}

var _ interface {
	adbc.Statement
	adbc.GetSetOptions
	adbc.StatementExecuteSchema
} = (*statement)(nil)

func newStatement(c *connection) *statement {
	s := &statement{conn: c}
	s.typedOptions = typedOptions{get: s.option, set: s.setOption}
	return s
}

// do runs one call on an open statement.
func (s *statement) do(f func() error) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer adbcerr.Finish(&err, s.text())
	if s.closed {
		return errs.New(errs.State, "the statement is closed")
	}
	return f()
}

// withSQL is do for a call that needs a query.
func (s *statement) withSQL(f func(*engine.Session) error) error {
	return s.do(func() error {
		if s.sql == nil {
			return errNoQuery
		}
		return f(s.conn.engine)
	})
}

var errNoQuery = errs.New(errs.State, "the statement has no query")

func (s *statement) text() string { return orEmpty(s.sql) }

func orEmpty(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}

// Close leaves the statement's results open.
func (s *statement) Close() error {
	return s.do(func() error {
		s.closed = true
		s.export.Close()
		s.rebind(nil)
		return nil
	})
}

func (s *statement) SetSqlQuery(query string) error {
	return s.do(func() error {
		s.sql = &query
		s.ingest = engine.Ingest{}
		s.nextTarget = plan.Name{}
		s.task = frameTask{}
		return nil
	})
}

func (s *statement) SetSubstraitPlan([]byte) error {
	return s.do(func() error { return errs.New(errs.Unsupported, "Substrait plans are not supported") })
}

func (s *statement) Prepare(ctx context.Context) error {
	return s.withSQL(func(session *engine.Session) error { return session.Prepare(ctx, *s.sql) })
}

func (s *statement) GetParameterSchema() (*arrow.Schema, error) {
	return s.ParameterSchema(context.Background())
}

// ParameterSchema is GetParameterSchema for the C library, where Cancel stops it. It may have to open remote files.
func (s *statement) ParameterSchema(ctx context.Context) (schema *arrow.Schema, err error) {
	err = s.withSQL(func(session *engine.Session) (err error) {
		schema, err = session.ParameterSchema(ctx, *s.sql)
		return err
	})
	return schema, err
}

// Bind retains the record until the next execution has used it. Nil unbinds.
func (s *statement) Bind(_ context.Context, values arrow.RecordBatch) error {
	return s.do(func() error {
		if values == nil {
			s.rebind(nil)
			return nil
		}
		stream, err := array.NewRecordReader(values.Schema(), []arrow.RecordBatch{values})
		s.rebind(stream)
		return errs.Default(errs.Invalid, err)
	})
}

// BindStream retains the stream until the next execution has read it. Nil unbinds.
func (s *statement) BindStream(_ context.Context, stream array.RecordReader) error {
	return s.do(func() error {
		if stream != nil {
			stream.Retain()
		}
		s.rebind(stream)
		return nil
	})
}

// rebind replaces the bound values, and takes over one reference to stream, which may be nil.
func (s *statement) rebind(stream array.RecordReader) {
	old := s.bound
	s.bound = stream
	s.params = nil
	if old != nil {
		old.Release()
	}
}

// command returns the SQL with its values. A bound stream can be read only once, so the values are kept:
// a client may call ExecuteSchema, and then execute without binding again.
func (s *statement) command(ctx context.Context) (engine.Command, error) {
	if s.bound != nil {
		params, err := s.conn.engine.ReadParams(ctx, s.bound)
		s.rebind(nil)
		if err != nil {
			return engine.Command{}, err
		}
		s.params = params
	}
	if s.params != nil {
		s.params.ByName = s.byName
	}
	return engine.Command{SQL: *s.sql, Params: s.params, Settings: s.settings}, nil
}

func (s *statement) execute(ctx context.Context) (*engine.Result, error) {
	defer s.rebind(nil)
	if s.ingest.Table.Table != "" {
		return s.executeIngest(ctx)
	}
	if s.task.option != "" {
		return s.executeTask(ctx)
	}
	if s.sql == nil {
		return nil, errNoQuery
	}
	command, err := s.command(ctx)
	switch {
	case err != nil:
		return nil, err
	case s.export.Active():
		return s.conn.engine.ExportStep(ctx, command, &s.export)
	case s.mixedTypes:
		return s.conn.engine.ExecuteMixed(ctx, command)
	}
	return s.conn.engine.Execute(ctx, command)
}

func (s *statement) executeIngest(ctx context.Context) (*engine.Result, error) {
	if s.bound == nil {
		return nil, errs.New(errs.State, "an ingest needs data: call Bind or BindStream first")
	}
	s.ingest.Settings = s.settings
	s.nextTarget = plan.Name{}
	return s.conn.engine.Ingest(ctx, s.ingest, s.bound)
}

// unknownRows is ADBC's number of affected rows where there is none to give.
const unknownRows = -1

// ExecuteQuery returns once the first record is ready. A statement that gives no rows has a stream without columns.
func (s *statement) ExecuteQuery(ctx context.Context) (stream array.RecordReader, affected int64, err error) {
	affected = unknownRows
	err = s.do(func() error {
		result, err := s.execute(ctx)
		if err != nil {
			return err
		}
		stream = newReader(result, s.text())
		affected = result.Affected
		return nil
	})
	return stream, affected, err
}

func (s *statement) ExecuteUpdate(ctx context.Context) (affected int64, err error) {
	err = s.do(func() error {
		result, err := s.execute(ctx)
		if err == nil {
			affected, err = result.Drain()
		}
		return err
	})
	if err != nil {
		return unknownRows, err
	}
	return affected, nil
}

func (s *statement) ExecuteSchema(ctx context.Context) (schema *arrow.Schema, err error) {
	err = s.withSQL(func(session *engine.Session) error {
		command, err := s.command(ctx)
		if err == nil {
			schema, err = session.ResultSchema(ctx, command)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return schema, nil
}

func (s *statement) ExecutePartitions(
	ctx context.Context,
) (schema *arrow.Schema, parts adbc.Partitions, affected int64, err error) {
	err = s.withSQL(func(session *engine.Session) error {
		defer s.rebind(nil)
		command, err := s.command(ctx)
		if err == nil {
			schema, parts.PartitionIDs, err = session.Partitions(ctx, command, s.partitions)
		}
		return err
	})
	parts.NumPartitions = uint64(len(parts.PartitionIDs))
	return schema, parts, unknownRows, err
}

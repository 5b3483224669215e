package driver

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/engine"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

const (
	optionBindByName = "adbc.statement.bind_by_name"
	optionPartitions = "ursus.partitions"
	maxPartitions    = 1 << 20
)

var ingestModes = []string{
	engine.Create: adbc.OptionValueIngestModeCreate, engine.Append: adbc.OptionValueIngestModeAppend,
	engine.Replace: adbc.OptionValueIngestModeReplace, engine.CreateAppend: adbc.OptionValueIngestModeCreateAppend,
}

// statement is SQL or, when ingest names a table, a bulk ingest.
type statement struct {
	typedOptions
	conn *connection

	mu         sync.Mutex
	closed     bool
	sql        *string
	ingest     engine.Ingest
	fresh      plan.Name // the catalog and schema set since the last ingest
	settings   engine.Settings
	bound      array.RecordReader // not yet read
	params     *engine.Params     // read, but not yet used
	byName     bool
	mixedTypes bool
	partitions int
	export     engine.Export
}

var _ interface {
	adbc.Statement
	adbc.GetSetOptions
	adbc.StatementExecuteSchema
} = (*statement)(nil)

func newStatement(c *connection) *statement {
	s := &statement{conn: c}
	s.typedOptions = typedOptions{s.option, s.setOption}
	return s
}

// do runs one call on an open statement.
func (s *statement) do(f func() error) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer finish(&err, s.text())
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

func (s *statement) text() string { return *cmp.Or(s.sql, new(string)) }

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
		s.sql, s.ingest, s.fresh = &query, engine.Ingest{}, plan.Name{}
		return nil
	})
}

func (s *statement) SetSubstraitPlan([]byte) error {
	return s.do(func() error { return errs.New(errs.Unsupported, "Substrait plans are not supported") })
}

func (s *statement) Prepare(ctx context.Context) error {
	return s.withSQL(func(session *engine.Session) error { return session.Prepare(ctx, *s.sql) })
}

func (s *statement) GetParameterSchema() (schema *arrow.Schema, err error) {
	err = s.withSQL(func(session *engine.Session) (err error) {
		schema, err = session.ParameterSchema(context.Background(), *s.sql)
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

func (s *statement) rebind(stream array.RecordReader) {
	old := s.bound
	if s.bound, s.params = stream, nil; old != nil {
		old.Release()
	}
}

// command reads the bound values, and keeps them for the execution that a description may be followed by.
func (s *statement) command(ctx context.Context) (engine.Command, error) {
	if s.bound != nil {
		params, err := s.conn.engine.ReadParams(ctx, s.bound)
		if s.rebind(nil); err != nil {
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
	switch {
	case s.ingest.Table.Table != "" && s.bound == nil:
		return nil, errs.New(errs.State, "an ingest needs data: call Bind or BindStream first")
	case s.ingest.Table.Table != "":
		s.ingest.Settings, s.fresh = s.settings, plan.Name{}
		return s.conn.engine.Ingest(ctx, s.ingest, s.bound)
	case s.sql == nil:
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

// ExecuteQuery returns once the first record is ready. A statement that gives no rows has a stream without columns.
func (s *statement) ExecuteQuery(ctx context.Context) (stream array.RecordReader, affected int64, err error) {
	affected = -1
	err = s.do(func() error {
		result, err := s.execute(ctx)
		if err == nil {
			stream, affected = newReader(result, s.text()), result.Affected
		}
		return err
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
		return -1, err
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

func (s *statement) ExecutePartitions(ctx context.Context) (schema *arrow.Schema, parts adbc.Partitions, affected int64, err error) {
	err = s.withSQL(func(session *engine.Session) error {
		defer s.rebind(nil)
		command, err := s.command(ctx)
		if err == nil {
			schema, parts.PartitionIDs, err = session.Partitions(ctx, command, s.partitions)
		}
		return err
	})
	parts.NumPartitions = uint64(len(parts.PartitionIDs))
	return schema, parts, -1, err
}

func (s *statement) option(key string) (string, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch key {
	case adbc.OptionKeyIngestTargetTable:
		return s.ingest.Table.Table, true
	case adbc.OptionValueIngestTargetDBSchema:
		return s.ingest.Table.Schema, true
	case adbc.OptionValueIngestTargetCatalog:
		return s.ingest.Table.Catalog, true
	case adbc.OptionKeyIngestMode:
		return ingestModes[s.ingest.Mode], true
	case adbc.OptionValueIngestTemporary:
		return strconv.FormatBool(s.ingest.Temporary), true
	case optionBindByName:
		return strconv.FormatBool(s.byName), true
	case engine.OptionMixedTypes:
		return strconv.FormatBool(s.mixedTypes), true
	case optionPartitions:
		return strconv.Itoa(s.partitions), true
	case adbc.OptionKeyIncremental:
		return adbc.OptionValueDisabled, true
	}
	if value, ok := s.export.Get(key); ok {
		return value, true
	}
	return s.settings.Over(s.conn.engine.Settings()).Get(key)
}

func (s *statement) setOption(key, value string) error {
	return s.do(func() (err error) {
		switch key {
		case adbc.OptionKeyIngestTargetTable:
			if value == "" {
				return errs.New(errs.Invalid, "%s cannot be empty", key)
			}
			// Python names a new table on a used statement, and does not reset the last one's schema.
			s.ingest.Table, s.sql = plan.Name{Catalog: s.fresh.Catalog, Schema: s.fresh.Schema, Table: value}, nil
		case adbc.OptionValueIngestTargetDBSchema:
			s.ingest.Table.Schema, s.fresh.Schema = value, value
		case adbc.OptionValueIngestTargetCatalog:
			s.ingest.Table.Catalog, s.fresh.Catalog = value, value
		case adbc.OptionKeyIngestMode:
			mode := slices.Index(ingestModes, value)
			if mode < 0 {
				return errs.New(errs.Invalid, "unknown ingest mode %q", value)
			}
			s.ingest.Mode = engine.IngestMode(mode)
		case adbc.OptionValueIngestTemporary:
			s.ingest.Temporary, err = engine.ParseBool(key, value)
		case optionBindByName:
			s.byName, err = engine.ParseBool(key, value)
		case engine.OptionMixedTypes:
			s.mixedTypes, err = engine.ParseBool(key, value)
		case optionPartitions:
			return engine.SetCount(&s.partitions, key, value, maxPartitions)
		case adbc.OptionKeyIncremental:
			if on, err := engine.ParseBool(key, value); err != nil || !on {
				return err
			}
			return errs.New(errs.Unsupported, "%s is not supported: all partitions are known at once", key)
		default:
			if _, ok := s.export.Get(key); ok {
				return s.export.Set(key, value)
			}
			return s.settings.Set(key, value)
		}
		return err
	})
}

package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/sql"
)

// Export holds the statement options that turn a COPY into one step of an export by many processes.
// The statement that began the job holds the destination until it publishes, or it, its session or its database closes.
type Export struct {
	step, ticket, partition, receipts string
	job                               *bridge.Job
	db                                *Database // that lists the job
}

func (e *Export) option(key string) *string {
	switch key {
	case OptionExportStep:
		return &e.step
	case OptionExportJob:
		return &e.ticket
	case OptionExportPartition:
		return &e.partition
	case OptionExportReceipts:
		return &e.receipts
	}
	return nil
}

// Get returns an option, and whether there is one of that name.
func (e *Export) Get(key string) (string, bool) {
	if value := e.option(key); value != nil {
		return *value, true
	}
	return "", false
}

// Set sets an option that Get knows.
func (e *Export) Set(key, value string) error {
	into := e.option(key)
	if into == &e.step && !slices.Contains([]string{"", StepBegin, StepStage, StepPublish, StepDiscard}, value) {
		return errs.New(errs.Invalid, "%s must be begin, stage, publish or discard, not %q", key, value)
	}
	*into = value
	return nil
}

// Active reports whether executing the statement is a step.
func (e *Export) Active() bool { return e.step != "" }

// Close gives up a job that is not published.
func (e *Export) Close() {
	if e.job != nil {
		e.db.abortJobs(func(job *bridge.Job, _ *Session) bool { return job == e.job })
		e.job = nil
	}
}

// abortJobs gives up the exports that ended picks. It must be called without db.mu, since it removes files.
func (db *Database) abortJobs(ended func(*bridge.Job, *Session) bool) {
	var jobs []*bridge.Job
	db.mu.Lock()
	for job, s := range db.jobs {
		if ended(job, s) {
			jobs = append(jobs, job)
			delete(db.jobs, job)
		}
	}
	db.mu.Unlock()
	for _, job := range jobs {
		job.Abort()
	}
}

func (e *Export) begin(ctx context.Context, s *Session, dest string, opts bridge.Options) (ticket string, err error) {
	if e.job, err = bridge.Begin(ctx, dest, opts); err != nil {
		return "", err
	}
	e.db = s.db
	s.db.mu.Lock()
	defer s.db.mu.Unlock()
	s.db.jobs[e.job] = s
	return e.job.Ticket(), nil
}

var stepFields = []column.Field{
	{Name: "rows", Type: column.Of(column.Int64)},
	{Name: "bytes", Type: column.Of(column.Int64)},
	{Name: "files", Type: column.Of(column.Int64)},
	{Name: "receipt", Type: column.Of(column.String)},
}

// ExportStep runs one step, with the destination and the options of a COPY. It returns one row.
func (s *Session) ExportStep(ctx context.Context, c Command, e *Export) (*Result, error) {
	script, params, err := c.parse()
	if err != nil {
		return nil, err
	}
	var rows *Result
	if e.step == StepStage && e.partition != "" {
		if rows, err = s.partition(ctx, []byte(e.partition), Settings{Strings: StringsUTF8}.Over(c.Settings)); err != nil {
			return nil, err
		}
		defer rows.Release()
	}
	var result *Result
	err = s.look(ctx, c.Settings, func(sc *scope) error {
		var bound plan.Statement
		if script.Len() == 1 && params.Len == 1 {
			if bound, _, err = sql.Bind(ctx, script, 0, sc.env(rowOf(params, 0))); err != nil {
				return err
			}
		}
		st, ok := bound.(*plan.Copy)
		if !ok {
			return errs.New(errs.Invalid, "with ursus.export.step, the statement must be one COPY")
		}
		opts, err := sc.exportOptions(st)
		if err != nil {
			return err
		}
		if e.step == StepStage && rows == nil {
			rows = sc.forExport().query(ctx, st.Query)
			defer rows.Release()
		}
		receipt, done, err := e.run(ctx, s, rows, st.Dest, opts)
		if err != nil {
			return err
		}
		row := &column.Batch{Len: 1}
		for _, n := range []int64{done.Rows, done.Bytes, int64(done.Files)} {
			row.Cols = append(row.Cols, column.Scalar(column.Of(column.Int64), n))
		}
		row.Cols = append(row.Cols, column.Strings(column.Of(column.String), receipt))
		result = sc.constant(ctx, stepFields, row)
		return nil
	})
	return result, err
}

func (e *Export) run(ctx context.Context, s *Session, rows *Result, dest string, opts bridge.Options) (receipt string, done bridge.Result, err error) {
	switch {
	case e.step == StepStage:
		return bridge.Stage(ctx, rows, dest, e.ticket, opts)
	case e.step == StepDiscard:
		e.Close()
	case e.step == StepBegin && e.job != nil:
		err = errs.New(errs.State, "this statement has already begun an export")
	case e.step == StepBegin:
		receipt, err = e.begin(ctx, s, dest, opts)
	case e.job == nil:
		err = errs.New(errs.State, "an export is published by the statement that began it")
	default:
		defer e.Close()
		done, err = e.job.Publish(ctx, strings.FieldsFunc(e.receipts, func(r rune) bool { return r == '\n' }))
	}
	return receipt, done, err
}

package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/sql"
)

// Export holds the statement options that turn a COPY into one step of an export by many processes.
// The statement that began the job holds the destination until it publishes, or it, its session or its database closes.
type Export struct {
	step      string
	ticket    string
	partition string // the descriptor of the result partition to stage, or empty for the whole query
	receipts  string // one to a line

	job *bridge.Job
	db  *Database // that lists the job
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
	e.job, err = bridge.Begin(ctx, dest, opts)
	if err != nil {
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
	ctx, ledger := mem.OpenLedger(ctx, s.db.budget)
	defer ledger.Close()
	script, params, err := c.parse(ctx)
	if err != nil {
		return nil, err
	}
	var rows array.RecordReader // to be staged
	if e.step == StepStage && e.partition != "" {
		share, err := s.partition(ctx, []byte(e.partition), c.Settings)
		if err != nil {
			return nil, err
		}
		rows = share.forFile()
		defer rows.Release()
	}
	var result *Result
	err = s.look(ctx, c.Settings, func(sc *scope) error {
		st, err := sc.bindCopy(ctx, script, params)
		if err != nil {
			return err
		}
		opts, err := sc.exportOptions(st)
		if err != nil {
			return err
		}
		if e.step == StepStage && rows == nil {
			rows = sc.query(ctx, st.Query).forFile()
			defer rows.Release()
		}
		done, err := e.run(ctx, s, rows, st.Dest, opts)
		if err != nil {
			return err
		}
		result = sc.constant(ctx, stepFields, done.row())
		return nil
	})
	return result, err
}

func (sc *scope) bindCopy(ctx context.Context, script *sql.Script, params *column.Batch) (*plan.Copy, error) {
	if script.Len() == 1 && params.Len == 1 {
		bound, err := sc.bind(ctx, script, 0, sc.env(rowOf(params, 0)))
		if err != nil {
			return nil, err
		}
		if st, ok := bound.(*plan.Copy); ok {
			return st, nil
		}
	}
	return nil, errs.New(errs.Invalid, "with ursus.export.step, the statement must be one COPY")
}

// stepResult is what a step wrote, and the ticket or the receipt that it gives for later steps.
type stepResult struct {
	bridge.Result
	receipt string
}

// row returns the values of stepFields.
func (r stepResult) row() *column.Batch {
	bigint := column.Of(column.Int64)
	return &column.Batch{Len: 1, Cols: []*column.Vector{
		column.Scalar(bigint, r.Rows),
		column.Scalar(bigint, r.Bytes),
		column.Scalar(bigint, int64(r.Files)),
		column.Strings(column.Of(column.String), r.receipt),
	}}
}

func (e *Export) run(
	ctx context.Context, s *Session, rows array.RecordReader, dest string, opts bridge.Options,
) (done stepResult, err error) {
	switch e.step {
	case StepBegin:
		if e.job != nil {
			return done, errs.New(errs.State, "this statement has already begun an export")
		}
		done.receipt, err = e.begin(ctx, s, dest, opts)
	case StepStage:
		done.receipt, done.Result, err = bridge.Stage(ctx, rows, dest, e.ticket, opts)
	case StepPublish:
		if e.job == nil {
			return done, errs.New(errs.State, "an export is published by the statement that began it")
		}
		defer e.Close()
		receipts := strings.FieldsFunc(e.receipts, func(r rune) bool { return r == '\n' })
		done.Result, err = e.job.Publish(ctx, receipts)
	case StepDiscard:
		e.Close()
	}
	return done, err
}

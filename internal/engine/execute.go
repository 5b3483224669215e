package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/engine/exec"
	"github.com/ursusbridge/ursusbridge/internal/engine/optimize"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/sql"
	"github.com/ursusbridge/ursusbridge/internal/formats/guess"
)

// Command is SQL, and what it runs with.
type Command struct {
	SQL      string
	Params   *Params // nil when nothing is bound
	Settings Settings

	asStream bool // the last statement's result is to be a column.Stream
}

// parse returns the script, and its parameters in the script's order: a row for each time that it runs.
func (c Command) parse(ctx context.Context) (*sql.Script, *column.Batch, error) {
	script, err := sql.ParseUntil(ctx, c.SQL, c.Settings.Disabled)
	if err != nil {
		return nil, nil, err
	}
	params, err := c.Params.match(script.Params())
	if err == nil && script.Len() > 1 && params.Len != 1 {
		err = errs.New(errs.Invalid, "a script of several statements takes one row of parameters, not %d", params.Len)
	}
	return script, params, err
}

// Execute runs a script, and returns the result of its last statement. ctx governs the result too.
func (s *Session) Execute(ctx context.Context, c Command) (*Result, error) {
	ctx, endCall := detach.WithCaller(ctx)
	result, err := s.executeScript(ctx, c)
	if err != nil {
		endCall()
		return nil, err
	}
	result.endCall = endCall
	return result, nil
}

func (s *Session) executeScript(ctx context.Context, c Command) (*Result, error) {
	parsed := c
	parsed.Settings = c.Settings.Over(s.Settings()) // for parsing only, since the script may SET others
	script, params, err := parsed.parse(ctx)
	if err != nil {
		return nil, err
	}
	held := params.Size()
	if err := s.db.reserveParams(held); err != nil {
		return nil, err
	}
	defer func() { s.db.budget.Release(held) }()
	result := counted(0)
	for i := range script.Len() {
		if _, err := result.Drain(); err != nil {
			return nil, err
		}
		result, err = s.execute(ctx, script, i, params, c.Settings)
		if err != nil {
			return nil, err
		}
	}
	if result.nextPlan != nil { // a query keeps its parameters until it ends
		result.reserved, held = held, 0
	}
	result.asStream = c.asStream
	return result.started()
}

// execute runs statement i of a script.
func (s *Session) execute(
	ctx context.Context, script *sql.Script, i int, params *column.Batch, settings Settings,
) (*Result, error) {
	ctx, ledger := mem.OpenLedger(ctx, s.db.budget)
	defer ledger.Close()
	run := statementRun{script: script, index: i, params: params}
	err := s.statement(ctx, settings, func(sc *scope) error { return run.in(ctx, sc) })
	switch st := run.control.(type) {
	case *plan.Transaction:
		err = s.Transact(ctx, *st)
	case *plan.Set:
		err = s.set(st)
		s.db.tables.GiveWay(ctx) // the limit may be lower now
	}
	return run.result, err
}

// statementRun runs one statement of a script for all its rows of parameters.
type statementRun struct {
	script *sql.Script
	index  int
	params *column.Batch

	result *Result
	// control is a statement that acts on the session, such as COMMIT or SET. It is left for the caller, since it
	// must run outside the statement's transaction.
	control plan.Statement
}

// in runs the statement in a scope. It is called again after a write conflict.
func (r *statementRun) in(ctx context.Context, sc *scope) error {
	r.result = counted(0)
	if r.params.Len == 1 && r.script.IsCopyTo(r.index) {
		return guess.Try(ctx, func(ctx context.Context) error {
			sc.guesses = nil
			return r.rowAtATime(ctx, sc)
		})
	}
	if r.params.Len > 1 {
		err := r.allRowsAtOnce(ctx, sc)
		if !errors.Is(err, sql.ErrRowAtATime) {
			return err
		}
	}
	return r.rowAtATime(ctx, sc)
}

// allRowsAtOnce has the statement scan its parameters as a table, or returns sql.ErrRowAtATime if it cannot.
func (r *statementRun) allRowsAtOnce(ctx context.Context, sc *scope) error {
	env := sc.env(nil)
	env.ParamRows = batchSource(r.params)
	st, err := sc.bind(ctx, r.script, r.index, env)
	if err != nil {
		return err
	}
	r.result.Affected, err = sc.change(ctx, st)
	return err
}

// rowAtATime binds the statement for each row. With no rows it is still bound once, for its errors and its columns.
func (r *statementRun) rowAtATime(ctx context.Context, sc *scope) error {
	bind := func(sc *scope, row int) (plan.Statement, error) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		env := sc.env(rowOf(r.params, row))
		if r.params.Len == 1 && (r.script.Len() == 1 || r.script.IsCopyTo(r.index)) {
			return sc.bindExport(ctx, r.script, r.index, env)
		}
		return sc.bind(ctx, r.script, r.index, env)
	}
	sc.repeated = r.params.Len > 1
	for row := range max(r.params.Len, 1) {
		st, err := bind(sc, row)
		if err != nil {
			return err
		}
		switch st := st.(type) {
		case *plan.Query:
			r.result = sc.repeat(ctx, st, r.params.Len, bind) // the result binds the other rows as it is read
			return nil
		case *plan.Explain:
			r.result, err = sc.explain(ctx, st)
			return err
		}
		if r.params.Len == 0 {
			return nil
		}
		switch st.(type) {
		case *plan.Transaction, *plan.Set:
			r.control = st
			continue
		}
		affected, err := sc.change(ctx, st)
		if err != nil {
			return err
		}
		r.result.Affected += affected
	}
	return nil
}

// change runs a statement that gives no rows, and returns how many it affected.
func (sc *scope) change(ctx context.Context, st plan.Statement) (int64, error) {
	if rows, handled, err := sc.changeAttached(ctx, st); handled {
		return rows, err
	}
	switch st := st.(type) {
	case *plan.Insert:
		return sc.insert(ctx, st)
	case *plan.Update:
		return sc.edit(ctx, st.Table, st.Columns, st.From)
	case *plan.Delete:
		return sc.edit(ctx, st.Table, nil, st.From)
	case *plan.CreateTable:
		return sc.createTable(ctx, st)
	case *plan.CreateView:
		return 0, sc.createView(st)
	case *plan.CreateSchema:
		return 0, sc.createSchema(st)
	case *plan.Drop:
		return 0, sc.drop(st)
	case *plan.Copy:
		return sc.copy(ctx, st)
	case *plan.Sequence:
		for _, step := range st.Steps {
			if _, err := sc.change(ctx, step); err != nil {
				return 0, err
			}
		}
		return 0, nil
	}
	return 0, errs.New(errs.Internal, "no way to run a %T", st)
}

// query returns the result of one query, which starts when it is first read.
func (sc *scope) query(ctx context.Context, q *plan.Query) *Result { return sc.repeat(ctx, q, 1, nil) }

// constant returns one batch as a result.
func (sc *scope) constant(ctx context.Context, fields []column.Field, b *column.Batch) *Result {
	return sc.query(ctx, &plan.Query{Root: scanAll(catalog.Borrowed(fields, b)), Fields: fields})
}

var explainFields = []column.Field{{Name: "plan", Type: column.Of(column.String)}}

// explain gives a row for each line of the plan.
func (sc *scope) explain(ctx context.Context, st *plan.Explain) (*Result, error) {
	root, err := optimize.PlanUntil(ctx, st.Query.Root, sc.Disabled)
	if err != nil {
		return nil, err
	}
	var annotate func(plan.Node) string
	if st.Analyze {
		config := sc.config()
		config.Profile = &exec.Profile{}
		if err := drain(ctx, root, config, func(*column.Batch) error { return nil }); err != nil {
			return nil, err
		}
		annotate = config.Profile.Annotate
	}
	text := strings.ToValidUTF8(strings.TrimRight(plan.Format(root, annotate), "\n"), "?")
	lines := column.Strings(explainFields[0].Type, strings.Split(text, "\n")...)
	return sc.constant(ctx, explainFields, &column.Batch{Cols: []*column.Vector{lines}, Len: lines.Len}), nil
}

// rowBinder binds a statement to one row of its parameters.
type rowBinder func(sc *scope, row int) (plan.Statement, error)

// repeat returns the rows of a query for each of n rows of parameters in turn. first is the query bound to row 0.
func (sc *scope) repeat(ctx context.Context, first *plan.Query, n int, bind rowBinder) *Result {
	// The later rows are bound while the result is read, by when the session may have run other statements.
	later := sc
	if n > 1 {
		later = sc.frozen()
	}
	row := -1
	guesses := sc.guesses
	var result *Result
	result = sc.result(ctx, first.Fields, func() (plan.Node, error) {
		row++
		if row >= n && guesses != nil {
			return nil, guesses.Confirm(result.ctx)
		}
		if row >= n {
			return nil, nil
		}
		if row == 0 {
			return optimize.PlanUntil(ctx, first.Root, sc.Disabled)
		}
		st, err := bind(later, row)
		if err != nil {
			return nil, err
		}
		q := st.(*plan.Query)
		if !sameTypes(q.Fields, first.Fields) {
			return nil, errs.New(errs.Invalid, "row %d of the parameters gives the result other types than row 0 does", row)
		}
		return optimize.PlanUntil(ctx, q.Root, sc.Disabled)
	})
	if n == 1 {
		result.facts = column.Facts{Order: orderOf(first), Copied: copiedMetadata(first)}
	}
	return result
}

func sameTypes(a, b []column.Field) bool {
	return slices.EqualFunc(a, b, func(a, b column.Field) bool { return a.Type.Equal(b.Type) })
}

package engine

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/engine/exec"
	"github.com/ursusbridge/ursusbridge/internal/engine/optimize"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/sql"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// Command is SQL, and what it runs with.
type Command struct {
	SQL      string
	Params   *Params // nil when nothing is bound
	Settings Settings

	asStream bool // the last statement's result is to be a column.Stream
}

// parse returns the script, and its parameters in the script's order: a row for each time that it runs.
func (c Command) parse() (*sql.Script, *column.Batch, error) {
	script, err := sql.ParseWithout(c.SQL, c.Settings.Disabled)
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
	parsed := c
	parsed.Settings = c.Settings.Over(s.Settings()) // for parsing only, since the script may SET others
	script, params, err := parsed.parse()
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
		if result, err = s.execute(ctx, script, i, params, c.Settings); err != nil {
			return nil, err
		}
	}
	if result.nextPlan != nil { // a query keeps its parameters until it ends
		result.reserved, held = held, 0
	}
	result.asStream = c.asStream
	return result.started()
}

func (s *Session) execute(ctx context.Context, script *sql.Script, i int, params *column.Batch, settings Settings) (*Result, error) {
	var (
		result  *Result
		control plan.Statement // one that acts on the session, so it runs outside the statement's transaction
	)
	err := s.statement(ctx, settings, func(sc *scope) error {
		bind := func(sc *scope, row int) (plan.Statement, error) {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			st, _, err := sql.Bind(ctx, script, i, sc.env(rowOf(params, row)))
			return st, err
		}
		result = counted(0)
		if params.Len > 1 {
			env := sc.env(nil)
			env.ParamRows = batchSource(params)
			st, _, err := sql.Bind(ctx, script, i, env)
			if err == nil {
				result.Affected, err = sc.change(ctx, st)
			}
			if !errors.Is(err, sql.ErrRowAtATime) {
				return err
			}
		}
		for row := range max(params.Len, 1) {
			st, err := bind(sc, row)
			if err != nil {
				return err
			}
			switch st := st.(type) {
			case *plan.Query:
				result = sc.repeat(ctx, st, params.Len, bind)
				return nil
			case *plan.Explain:
				result, err = sc.explain(ctx, st)
				return err
			}
			if params.Len == 0 {
				break
			}
			switch st.(type) {
			case *plan.Transaction, *plan.Set:
				control = st
				continue
			}
			n, err := sc.change(ctx, st)
			if result.Affected += n; err != nil {
				return err
			}
		}
		return nil
	})
	switch st := control.(type) {
	case *plan.Transaction:
		err = s.Transact(ctx, *st)
	case *plan.Set:
		err = s.set(st)
	}
	return result, err
}

// change runs a statement that gives no rows, and returns how many it affected.
func (sc *scope) change(ctx context.Context, st plan.Statement) (int64, error) {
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
	root, err := optimize.PlanWithout(st.Query.Root, sc.Disabled)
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

// repeat returns the rows of a query for each of n rows of parameters in turn. first is bound to the first.
func (sc *scope) repeat(ctx context.Context, first *plan.Query, n int, bind func(*scope, int) (plan.Statement, error)) *Result {
	later, row := sc, -1
	if n > 1 {
		later = sc.frozen()
	}
	return sc.result(ctx, first.Fields, func() (plan.Node, error) {
		q := first
		if row++; row >= n {
			return nil, nil
		} else if row > 0 {
			st, err := bind(later, row)
			if err != nil {
				return nil, err
			}
			if q = st.(*plan.Query); !sameTypes(q.Fields, first.Fields) {
				return nil, errs.New(errs.Invalid, "row %d of the parameters gives the result other types than row 0 does", row)
			}
		}
		return optimize.PlanWithout(q.Root, sc.Disabled)
	})
}

func sameTypes(a, b []column.Field) bool {
	return slices.EqualFunc(a, b, func(a, b column.Field) bool { return a.Type.Equal(b.Type) })
}

var errNotOpened = errors.New("Prepare reads no data")

// Prepare parses a script and, if it is one statement, checks that its tables exist. Plans are made at each
// execution, for the catalog and the parameter types of that moment.
func (s *Session) Prepare(ctx context.Context, text string) error {
	script, err := sql.ParseWithout(text, s.Settings().Disabled)
	if err != nil || script.Len() != 1 {
		return err
	}
	return s.look(ctx, Settings{}, func(sc *scope) error {
		env, metFile := sc.env(nil), false // a view's errors are rephrased, so the error itself cannot tell
		env.Open = func(context.Context, string, []string, map[string]*column.Vector) (source.Source, error) {
			metFile = true
			return nil, errNotOpened
		}
		env.Run = func(context.Context, plan.Node, func(*column.Batch) error) error {
			metFile = true
			return errNotOpened
		}
		_, _, err := sql.Bind(ctx, script, 0, env)
		if metFile || len(script.Params()) > 0 && mayBindLater(err) && errs.KindOf(err) != errs.NotFound {
			return nil
		}
		return err
	})
}

// mayBindLater reports whether a statement that gave err without values for its parameters may yet bind with them.
func mayBindLater(err error) bool {
	kind := errs.KindOf(err)
	return kind != errs.Internal && kind != errs.Cancelled
}

// ResultSchema returns the schema that Execute would give. It runs only the queries that the plan depends on.
func (s *Session) ResultSchema(ctx context.Context, c Command) (schema *arrow.Schema, err error) {
	script, err := sql.ParseWithout(c.SQL, c.Settings.Over(s.Settings()).Disabled)
	if err != nil {
		return nil, err
	}
	if script.Len() != 1 {
		return nil, errs.New(errs.Invalid, "only a single statement can be described, and this text has %d", script.Len())
	}
	var row []*column.Vector
	if c.Params != nil {
		params, err := c.Params.match(script.Params())
		if err != nil {
			return nil, err
		}
		row = rowOf(params, 0)
	}
	err = s.look(ctx, c.Settings, func(sc *scope) error {
		st, _, err := sql.Bind(ctx, script, 0, sc.env(row))
		var fields []column.Field
		switch st := st.(type) {
		case *plan.Query:
			fields = st.Fields
		case *plan.Explain:
			fields = explainFields
		}
		schema = column.ArrowSchema(fields, stringModes[sc.Strings])
		return err
	})
	return schema, err
}

// ParameterSchema returns a field for each parameter, of the null type where its use implies none.
// Positional ones are named from "0", as ADBC has it.
func (s *Session) ParameterSchema(ctx context.Context, text string) (*arrow.Schema, error) {
	script, err := sql.ParseWithout(text, s.Settings().Disabled)
	if err != nil {
		return nil, err
	}
	fields := make([]column.Field, len(script.Params()))
	for i, name := range script.Params() {
		if name == strconv.Itoa(i+1) {
			name = strconv.Itoa(i)
		}
		fields[i] = column.Field{Name: name, Type: column.Of(column.Null)}
	}
	err = s.look(ctx, Settings{}, func(sc *scope) error {
		for i := 0; i < script.Len() && len(fields) > 0; i++ {
			_, types, err := sql.Bind(ctx, script, i, sc.env(nil))
			// A later statement may need what an earlier one creates, and a file's name may be a parameter.
			if err != nil && (!mayBindLater(err) || i == 0 && errs.KindOf(err) == errs.NotFound) {
				return err
			}
			for p, t := range types {
				if fields[p].Type.Kind == column.Null {
					fields[p].Type = t
				}
			}
		}
		return nil
	})
	return column.ArrowSchema(fields, column.UTF8), err
}

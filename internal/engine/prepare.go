package engine

import (
	"context"
	"errors"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/sql"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// errNotOpened stops the binder where it would read data.
var errNotOpened = errors.New("Prepare reads no data")

// Prepare parses a script and, if it is one statement, checks that its tables exist. Plans are made at each
// execution, for the catalog and the parameter types of that moment.
func (s *Session) Prepare(ctx context.Context, text string) error {
	script, err := sql.ParseUntil(ctx, text, s.Settings().Disabled)
	if err != nil || script.Len() != 1 {
		return err
	}
	return s.look(ctx, Settings{}, func(sc *scope) error {
		// The binder rephrases an error inside a view, so errors.Is could not find errNotOpened.
		needsData := false
		env := sc.env(nil)
		env.Open = func(context.Context, string, []string, map[string]*column.Vector) (source.Source, error) {
			needsData = true
			return nil, errNotOpened
		}
		env.Run = func(context.Context, plan.Node, func(*column.Batch) error) error {
			needsData = true
			return errNotOpened
		}
		_, _, err := sql.Bind(ctx, script, 0, env)
		needsValues := len(script.Params()) > 0 && mayBindLater(err) && errs.KindOf(err) != errs.NotFound
		if needsData || needsValues {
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
	script, err := sql.ParseUntil(ctx, c.SQL, c.Settings.Over(s.Settings()).Disabled)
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
	script, err := sql.ParseUntil(ctx, text, s.Settings().Disabled)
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
			lacksTable := i == 0 && errs.KindOf(err) == errs.NotFound
			if err != nil && (lacksTable || !mayBindLater(err)) {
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

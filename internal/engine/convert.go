package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/sql"
)

// converter gives appended values the type of their column.
type converter func(v *column.Vector, firstRow int64) (*column.Vector, error)

// lossless returns the converter for a type, or nil if it needs none. A type that is merely wider than the
// column's, as pandas's int64 and nanoseconds tend to be, is taken if each value comes back from the cast.
func (sc *scope) lossless(from *column.Type, to column.Field) (converter, error) {
	if from.Equal(to.Type) {
		return nil, nil
	}
	if from.Kind == column.Null {
		return func(v *column.Vector, _ int64) (*column.Vector, error) {
			return column.Nulls(to.Type, v.Len), nil
		}, nil
	}
	// Text that is no UUID fails the cast, and the spelling of one that is does not belong to its value.
	parsesUUIDs := to.Type.IsUUID() && alike(from, to.Type)
	safe := parsesUUIDs || function.Lossless(from, to.Type)
	cast, err := function.BindCast(sc.funcs, from, to.Type, !safe)
	if err != nil || !safe && !alike(from, to.Type) {
		return nullsOnly(from, to)
	}
	convert := func(v *column.Vector, _ int64) (*column.Vector, error) {
		return cast.Eval([]*column.Vector{v}, v.Len)
	}
	if safe {
		return convert, nil
	}
	return sc.reversible(convert, from, to.Type)
}

// reversible returns a converter that casts convert's values back, and fails unless each is what it was.
func (sc *scope) reversible(convert converter, from, to *column.Type) (converter, error) {
	castBack, err := function.BindCast(sc.funcs, to, from, true)
	if err != nil {
		return nil, err
	}
	return func(v *column.Vector, firstRow int64) (*column.Vector, error) {
		out, err := convert(v, firstRow)
		if err != nil {
			return nil, err
		}
		again, err := castBack.Eval([]*column.Vector{out}, v.Len)
		if err != nil {
			return nil, err
		}
		if lost := kernel.Compare(kernel.Distinct, v, again).TrueRows(); len(lost) > 0 {
			row := int(lost[0])
			return nil, errs.New(errs.Data, "row %d: the %s %s does not fit %s without loss",
				firstRow+int64(row), from, v.Format(row), to)
		}
		return out, nil
	}, nil
}

// nullsOnly returns the converter between types that do not match. A column without a single value is boolean
// in R and float64 in pandas, whatever it was meant to hold, so those two are refused only once a value comes.
func nullsOnly(from *column.Type, to column.Field) (converter, error) {
	if from.Kind != column.Bool && from.Kind != column.Float64 {
		return nil, errs.New(errs.Exists, "column %q: %w", to.Name, errMismatch(from, to.Type))
	}
	return func(v *column.Vector, _ int64) (*column.Vector, error) {
		if v.NullCount() < v.Len {
			return nil, errMismatch(from, to.Type)
		}
		return column.Nulls(to.Type, v.Len), nil
	}, nil
}

// errMismatch has the status that ADBC gives to a table that exists with another schema.
func errMismatch(from, to *column.Type) error {
	return errs.New(errs.Exists, "it is %s in the table, and %s cannot be appended to it without loss", to, from)
}

// alike reports whether two types differ only in range, precision, the zone that they are shown in, or an annotation
// that an INSERT would add or drop.
func alike(a, b *column.Type) bool {
	if a.IsAnnotated() || b.IsAnnotated() {
		return function.CheckAssignment(a, b) == nil
	}
	text := func(t *column.Type) bool { return t.Kind == column.String || !t.IsNested() && t.HasCategories() }
	bothNumbers := a.IsNumeric() && b.IsNumeric()
	if a.Kind == column.Null || bothNumbers || text(a) && text(b) {
		return true
	}
	if a.Kind != b.Kind || (a.Zone == "") != (b.Zone == "") {
		return false
	}
	return slices.EqualFunc(a.Fields, b.Fields, func(x, y column.Field) bool {
		return alike(x.Type, y.Type) && (a.Kind != column.Struct || strings.EqualFold(x.Name, y.Name))
	})
}

// defaultOf returns what fills a column that an appended stream lacks: its DEFAULT, for each row, or null.
func (sc *scope) defaultOf(
	ctx context.Context, table *catalog.Entry, place int,
) (func(rows int) (*column.Vector, error), error) {
	t := table.Fields[place].Type
	if table.Defaults == nil || table.Defaults[place] == "" {
		return func(rows int) (*column.Vector, error) { return column.Nulls(t, rows), nil }, nil
	}
	script, err := sql.Parse("SELECT (" + table.Defaults[place] + "\n)")
	if err != nil {
		return nil, err
	}
	st, _, err := sql.Bind(ctx, script, 0, sc.env(nil))
	if err != nil {
		return nil, err
	}
	root, ok := st.(*plan.Query).Root.(*plan.Project)
	if !ok || len(expr.Columns(root.Items[0].Expr)) > 0 {
		return nil, errs.New(errs.Unsupported, "an ingest cannot compute the default of column %q",
			table.Fields[place].Name)
	}
	value := root.Items[0].Expr
	if !value.Type().Equal(t) {
		if err := function.CheckAssignment(value.Type(), t); err != nil {
			return nil, err
		}
		cast, err := function.BindCast(sc.funcs, value.Type(), t, false)
		if err != nil {
			return nil, err
		}
		value = &expr.Call{Fn: cast, Args: []expr.Expr{value}}
	}
	program := expr.Compile(nil, value)
	return func(rows int) (*column.Vector, error) {
		out, err := program.Eval(&column.Batch{Len: rows})
		if err != nil {
			return nil, err
		}
		return out[0], nil
	}, nil
}

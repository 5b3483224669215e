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
		return func(v *column.Vector, _ int64) (*column.Vector, error) { return column.Nulls(to.Type, v.Len), nil }, nil
	}
	safe := function.Lossless(from, to.Type)
	forth, err := function.BindCast(sc.funcs, from, to.Type, !safe)
	if err != nil || !safe && !alike(from, to.Type) {
		return nullsOnly(from, to)
	}
	if safe {
		return func(v *column.Vector, _ int64) (*column.Vector, error) { return forth.Eval([]*column.Vector{v}, v.Len) }, nil
	}
	back, err := function.BindCast(sc.funcs, to.Type, from, true)
	return func(v *column.Vector, firstRow int64) (*column.Vector, error) {
		out, err := forth.Eval([]*column.Vector{v}, v.Len)
		if err != nil {
			return nil, err
		}
		again, err := back.Eval([]*column.Vector{out}, v.Len)
		if err != nil {
			return nil, err
		}
		if lost := kernel.Compare(kernel.Distinct, v, again).TrueRows(); len(lost) > 0 {
			row := int(lost[0])
			return nil, errs.New(errs.Data, "row %d: the %s %s does not fit %s without loss", firstRow+int64(row), from, v.Format(row), to.Type)
		}
		return out, nil
	}, err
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

// alike reports whether two types differ only in range, precision or the zone that they are shown in.
func alike(a, b *column.Type) bool {
	text := func(t *column.Type) bool { return t.Kind == column.String || !t.IsNested() && t.HasCategories() }
	if a.Kind == column.Null || a.IsNumeric() && b.IsNumeric() || text(a) && text(b) {
		return true
	}
	return a.Kind == b.Kind && (a.Zone == "") == (b.Zone == "") && slices.EqualFunc(a.Fields, b.Fields, func(x, y column.Field) bool {
		return alike(x.Type, y.Type) && (a.Kind != column.Struct || strings.EqualFold(x.Name, y.Name))
	})
}

// withCategories returns a table as it is once rows with these fields are appended: an unordered column gains
// their categories, and so does an ordered one that has neither categories nor rows.
func withCategories(table *catalog.Entry, fields []column.Field) (*catalog.Entry, error) {
	if !column.AnyCategories(fields) {
		return table, nil
	}
	next := *table
	next.Fields = slices.Clone(table.Fields)
	for i, f := range table.Fields {
		if !f.Type.HasCategories() {
			continue
		}
		at := slices.IndexFunc(fields, func(g column.Field) bool { return strings.EqualFold(f.Name, g.Name) })
		if at < 0 {
			continue
		}
		var ok bool
		if next.Fields[i].Type, ok = joinCategories(f.Type, fields[at].Type, len(table.Segments) == 0); !ok {
			return nil, errs.New(errs.Exists, "column %q is %.1000s, and %.1000s puts its categories in another order",
				f.Name, f.Type, fields[at].Type)
		}
		if !next.Fields[i].Type.Equal(f.Type) {
			next.Fields[i] = column.Opened(next.Fields[i])
		}
	}
	return &next, nil
}

func joinCategories(old, added *column.Type, empty bool) (_ *column.Type, ok bool) {
	t := *old
	switch {
	case old.Kind == column.Categorical:
		t.Categories = old.Categories.Union(added.Categories)
	case old.Kind == column.Enum && added.Kind == column.Enum:
		if empty && old.Categories.Len() == 0 {
			return added, true
		}
		return old, !old.Categories.Contradicts(added.Categories)
	default:
		t.Fields = slices.Clone(old.Fields)
		for i, f := range old.Fields {
			at := slices.IndexFunc(added.Fields, func(g column.Field) bool { return old.Kind != column.Struct || strings.EqualFold(f.Name, g.Name) })
			if at >= 0 {
				if t.Fields[i].Type, ok = joinCategories(f.Type, added.Fields[at].Type, empty); !ok {
					return nil, false
				}
			}
		}
	}
	return &t, true
}

// defaultOf returns what fills a column that an appended stream lacks: its DEFAULT, for each row, or null.
func (sc *scope) defaultOf(ctx context.Context, table *catalog.Entry, place int) (func(rows int) (*column.Vector, error), error) {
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
		return nil, errs.New(errs.Unsupported, "an ingest cannot compute the default of column %q", table.Fields[place].Name)
	}
	value := root.Items[0].Expr
	if !value.Type().Equal(t) {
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

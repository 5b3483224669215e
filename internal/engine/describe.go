package engine

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// Object describes a schema, which has no Name.Table, or a table or a view.
type Object struct {
	Name        plan.Name
	View        bool
	Fields      []column.Field
	Defaults    []string
	Constraints []string
	Rows        int64   // -1 when unknown
	Nulls       []int64 // per column, where they were counted
}

// describe reports false for a name that is no table or view.
func (sc *scope) describe(name plan.Name) (Object, bool) {
	o := Object{Name: name, Rows: -1}
	if e := sc.get(name); e != nil {
		o.Fields = e.Fields
		o.Defaults = e.Defaults
		o.Constraints = e.Constraints
		o.View = e.Kind == plan.View
		if !o.View {
			o.Rows = e.Rows()
		}
	} else if r := sc.registration(name); r != nil {
		o.Fields = r.source.Fields()
		o.Rows = r.source.Stats().Rows
	}
	return o, o.Fields != nil
}

// Objects lists the schemas, each followed by what it holds. Nulls are counted in the stored tables that
// countNulls picks, which reads them.
func (s *Session) Objects(ctx context.Context, countNulls func(plan.Name) bool) (objects []Object, err error) {
	err = s.look(ctx, Settings{}, func(sc *scope) (err error) {
		for _, name := range sc.objects() {
			o, _ := sc.describe(name)
			e := sc.get(name)
			isStored := e != nil && !o.View
			if isStored && countNulls != nil && countNulls(name) {
				o.Nulls, err = nullCounts(ctx, e)
				if err != nil {
					return err
				}
			}
			objects = append(objects, o)
		}
		return nil
	})
	return objects, err
}

func nullCounts(ctx context.Context, table *catalog.Entry) ([]int64, error) {
	counts := make([]int64, len(table.Fields))
	for _, segment := range table.Segments {
		b, err := catalog.ReadAll(ctx, segment, len(counts))
		if err != nil {
			return nil, err
		}
		for i, v := range b.Cols {
			counts[i] += int64(v.NullCount())
		}
	}
	return counts, nil
}

// TableSchema returns the schema of a table or a view.
func (s *Session) TableSchema(ctx context.Context, name plan.Name) (schema *arrow.Schema, err error) {
	err = s.look(ctx, Settings{}, func(sc *scope) error {
		o, found := sc.describe(sc.resolve(name))
		if a, within := sc.attachment(name); a != nil {
			table, err := a.Catalog.Table(ctx, within)
			if err != nil {
				return err
			}
			found = table != nil
			if found {
				o.Fields = table.Source.Fields()
			}
		}
		if !found {
			return errs.New(errs.NotFound, "table %q does not exist", name.Table)
		}
		schema = column.ArrowSchema(o.Fields, stringModes[sc.Strings])
		return nil
	})
	return schema, err
}

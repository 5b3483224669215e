package sql

import (
	"context"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/lake"
)

func init() { lake.RegisterCompiler(compileCondition) }

// compileCondition binds a constraint of a lake table. It can reach no table and no file.
func compileCondition(ctx context.Context, condition string, fields []column.Field) (_ lake.Selector, err error) {
	defer errs.Recover(&err)
	b := newBinder(ctx, &Script{}, Env{Func: &function.Env{Zone: "UTC"}})
	input := &relation{node: oneRow()}
	var cols []*expr.Col
	for _, f := range fields {
		col := b.ids.New(f.Name, f.Type)
		cols = append(cols, col)
		input.entries = append(input.entries, entry{Field: f, value: col})
	}
	bound := b.storedExpr(nil, "CHECK", condition, input)
	return func(batch *column.Batch) (_ []int32, err error) {
		defer errs.Recover(&err)
		return expr.Compile(cols, bound).Select(batch)
	}, nil
}

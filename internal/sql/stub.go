package sql

import (
	"context"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/errs"
	"github.com/ursusbridge/ursusbridge/internal/plan"
)

var errUnbound = errs.New(errs.Unsupported, "the binder has not landed")

// Bind binds statement i of a script. It also gives a type for each of Script.Params, which is Null
// where this statement implies none.
func Bind(ctx context.Context, s *Script, i int, env Env) (plan.Statement, []*column.Type, error) {
	return nil, nil, errUnbound
}

// Constrain returns a plan that gives the rows of from, which are to be appended to the table, and fails if
// they break one of its Constraints.
func Constrain(ctx context.Context, table *Relation, from plan.Node, env Env) (plan.Node, error) {
	return nil, errUnbound
}

package sql

import (
	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// analyze binds ANALYZE and VACUUM, of one table or, with a nil ref, of all. They only check their names: the optimiser
// asks a table for its statistics each time, so there are none to refresh.
func (b *binder) analyze(ref ast.TableRef, columns []string) plan.Statement {
	if t, ok := ref.(*ast.BaseTableRef); ok {
		table, err := b.Catalog.Lookup(b.ctx, tableName(t))
		check(t, err)
		if table == nil {
			b.noTable(t, tableName(t))
		}
		if table.Source == nil {
			fail(t, errs.Invalid, "%q is a view, and only a table can be analysed or vacuumed", table.Name.Table)
		}
		b.positionsOf(t, table, columns)
	}
	return &plan.Sequence{}
}

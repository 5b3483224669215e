package sql

import (
	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// insertedValues returns the list of INSERT ... VALUES, or nil if the statement has a query.
func insertedValues(s *ast.InsertStatement) *ast.ExpressionListRef {
	if s.Query == nil || s.ColumnOrder == ast.InsertByName {
		return nil
	}
	n, ok := s.Query.Node.(*ast.SelectNode)
	if !ok || len(n.Modifiers)+len(n.CTEs.Entries) > 0 {
		return nil
	}
	list, _ := n.FromTable.(*ast.ExpressionListRef)
	return list
}

// insertParamRows binds the insertion of one row, for many rows of parameters, as that of a query over them.
// What does not bind so, such as a parameter that must be a constant, may still do so a row at a time.
func (b *binder) insertParamRows(stmt ast.Stmt) (out plan.Statement, err error) {
	s, ok := stmt.(*ast.InsertStatement)
	if !ok || len(b.ParamRows.Fields()) != len(b.script.params) {
		return nil, ErrRowAtATime
	}
	if list := insertedValues(s); list == nil || len(list.Values) != 1 {
		return nil, ErrRowAtATime
	}
	if refusal := attempt(func() { out = b.insert(s) }); refusal != nil {
		return nil, ErrRowAtATime
	}
	if b.subqueries != nil { // a subquery would have to see the rows before
		return nil, ErrRowAtATime
	}
	return out, nil
}

func (b *binder) insert(s *ast.InsertStatement) plan.Statement {
	refuseIf(s.Returning != nil, s, "RETURNING")
	refuseIf(s.Overriding != "", s, "OVERRIDING")
	table := b.insertTarget(s, plan.Name{Catalog: s.Catalog, Schema: s.Schema, Table: s.Table})
	env := (&queryEnv{}).with(s.CTEs)
	if s.Query == nil {
		return b.insertRows(s, table, nil, &relation{node: oneRow()})
	}
	list := insertedValues(s)
	if list == nil {
		query := b.query(s.Query.Node, env)
		names := s.Columns
		if s.ColumnOrder == ast.InsertByName {
			refuseIf(names != nil, s, "BY NAME with a list of columns")
			names = query.names()
		}
		return b.insertRows(s, table, b.positionsOf(s, table, names), query)
	}
	// Each value is cast straight to its column's type, whatever the other rows hold.
	var params *relation
	if b.ParamRows != nil {
		params = b.scan("parameters", b.ParamRows)
		b.paramCols = params.node.Columns()
	}
	sc := b.scope(env, noInput, "VALUES")
	positions := b.positionsOf(s, table, s.Columns)
	written := list.Values
	checkWidth(written[0][0], table, positions, len(written[0]))
	rows := make([][]expr.Expr, len(written))
	for r, row := range written {
		rows[r] = make([]expr.Expr, len(row))
		for c, e := range row {
			rows[r][c] = sc.assigned(table, positions[c], e)
		}
	}
	first := b.project(nil, rows[0]...)
	if params != nil {
		first.Input = params.node
		return b.insertRows(s, table, positions, relationOf(first))
	}
	return b.insertRows(s, table, positions, relationOf(b.rowsOf(first.Columns(), rows)))
}

func checkWidth(at ast.Node, table *Relation, positions []int, width int) {
	if width != len(positions) {
		fail(at, errs.Invalid, "%d values are given for %d columns of table %q", width, len(positions), table.Name.Table)
	}
}

// insertRows inserts a query's columns at the positions, and defaults elsewhere.
func (b *binder) insertRows(at ast.Node, table *Relation, positions []int, query *relation) plan.Statement {
	checkWidth(at, table, positions, len(query.entries))
	if table.Attached {
		return b.insertAttached(at, table, positions, query)
	}
	fields := table.fields()
	values := make([]expr.Expr, len(fields))
	for i, pos := range positions {
		b.inferFrom(query.node, i, fields[pos].Type)
		value := b.selectedTimeParam(query.node, query.entries[i].value)
		values[pos] = b.cast(at, value, fields[pos].Type, false)
	}
	for i := range values {
		if values[i] == nil {
			values[i] = b.defaultValue(nil, table, i)
		}
	}
	rows := b.project(query.node, values...)
	given := notedColumns(fields, positions, query)
	if s, ok := at.(*ast.InsertStatement); ok && s.OnConflict != nil {
		if positions == nil {
			positions = b.positionsOf(at, table, nil)
		}
		insert := b.onConflict(s, table, positions, rows)
		insert.Given = given
		return insert
	}
	return &plan.Insert{Table: table.Name, From: b.constrain(at, table, rows, nil), Given: given}
}

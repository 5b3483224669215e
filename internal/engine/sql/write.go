package sql

import (
	"slices"
	"strconv"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// target finds the table that a statement changes.
func (b *binder) target(at ast.Node, name plan.Name) *Relation {
	table := b.insertTarget(at, name)
	refuseIf(table.Attached, at, "any change but INSERT to a table of an attached catalog")
	return table
}

// insertTarget is target for a statement that only adds rows.
func (b *binder) insertTarget(at ast.Node, name plan.Name) *Relation {
	table, err := b.Catalog.Lookup(b.ctx, name)
	check(at, err)
	if table == nil {
		b.noTable(at, name)
	}
	if !table.Stored && !table.Attached {
		fail(at, errs.Invalid, "%q is a view or a registered source, and cannot be written to", table.Name.Table)
	}
	return table
}

// storedExpr binds an expression that the catalog keeps as text.
func (b *binder) storedExpr(at ast.Node, clause, text string, input *relation) (value expr.Expr) {
	b.bindStored(at, "in "+clause+": ", "SELECT "+text, func(node ast.QueryNode) {
		value = b.scope(&queryEnv{}, input, clause).bind(node.(*ast.SelectNode).SelectList[0]).Expr
		refuseIf(b.hasSubquery(value), nil, "a subquery")
	})
	return value
}

// assigned binds the value for column i of a table. A nil expression is DEFAULT.
func (sc *scope) assigned(table *Relation, i int, e ast.Expr) expr.Expr {
	if _, isDefault := e.(*ast.DefaultExpression); e == nil || isDefault {
		return sc.defaultValue(e, table, i)
	}
	return sc.cast(e, sc.bind(e).Expr, table.fields()[i].Type, false)
}

// defaultValue binds the DEFAULT of column i of a table, which is null if it has none.
func (b *binder) defaultValue(at ast.Node, table *Relation, i int) expr.Expr {
	refuseIf(table.Attached, at, "DEFAULT in an attached catalog, other than by leaving the column out,")
	t := table.fields()[i].Type
	if text := table.defaultOf(i); text != "" {
		return b.cast(at, b.storedExpr(at, "DEFAULT", text, noInput), t, false)
	}
	return plan.Null(t)
}

// positionsOf returns the positions of named columns of a table. No names mean all columns.
func (b *binder) positionsOf(at ast.Node, table *Relation, names []string) (positions []int) {
	fields := table.fields()
	if names == nil {
		for i := range fields {
			positions = append(positions, i)
		}
		return positions
	}
	columns := b.scan("", table.Source)
	taken := make([]bool, len(fields))
	for _, name := range names {
		i := columns.mustFind(at, name, "table "+strconv.Quote(table.Name.Table))
		if taken[i] {
			fail(at, errs.Invalid, "column %q is given twice", name)
		}
		positions = append(positions, i)
		taken[i] = true
	}
	return positions
}

// writable scans a table for UPDATE or DELETE. It returns its columns, and the column of row identities.
func (b *binder) writable(ref ast.TableRef) (*Relation, *relation, *expr.Col) {
	t := ref.(*ast.BaseTableRef)
	table := b.target(t, tableName(t))
	rows, id := b.scanWithIDs(table)
	name := table.Name
	if t.Alias != "" {
		name = plan.Name{Table: t.Alias}
	}
	return table, rows.named(t, name, nil), id
}

// scanWithIDs scans a table, with one more column for the identity of each row.
func (b *binder) scanWithIDs(table *Relation) (*relation, *expr.Col) {
	rows := b.scan(table.Name.Table, table.Source)
	id := b.ids.New("rowid", bigintType)
	scan := rows.node.(*plan.Scan)
	scan.Cols = append(scan.Cols, id)
	scan.Paths = append(scan.Paths, source.Path{source.RowID})
	scan.Output++
	return rows, id
}

// matching joins a table's rows to those of FROM or USING, and filters them.
func (b *binder) matching(rows *relation, others []ast.TableRef, where ast.Expr, env *queryEnv) *relation {
	for _, other := range others {
		rows = b.joinTo(rows, &ast.JoinRef{Right: other, JoinType: ast.JoinInner}, env)
	}
	if where != nil {
		rows.node = b.filter(rows.node, b.scope(env, rows, "WHERE").predicate(where))
	}
	return rows
}

func (b *binder) delete(s *ast.DeleteStatement) plan.Statement {
	refuseIf(s.Returning != nil, s, "RETURNING")
	table, rows, id := b.writable(s.Table)
	rows = b.matching(rows, s.Using, s.Where, (&queryEnv{}).with(s.CTEs))
	var node plan.Node = b.project(rows.node, id)
	if s.Using != nil { // a row may have several matches
		node = b.distinct(node)
	}
	return &plan.Delete{Table: table.Name, From: node}
}

// assignments puts the values of SET at their columns' positions, which it returns in ascending order.
func (sc *scope) assignments(table *Relation, set *ast.UpdateSetInfo, values []expr.Expr) []int {
	var names []string
	for _, path := range set.Columns {
		refuseIf(len(path) != 1, set, "a qualified column in SET")
		names = append(names, path[0])
	}
	positions := sc.positionsOf(set, table, names)
	for i, pos := range positions {
		values[pos] = sc.assigned(table, pos, set.Expressions[i])
	}
	slices.Sort(positions)
	return positions
}

func (b *binder) update(s *ast.UpdateStatement) plan.Statement {
	refuseIf(s.Returning != nil, s, "RETURNING")
	table, rows, id := b.writable(s.Table)
	env := (&queryEnv{}).with(s.CTEs)
	values := exprsOf(rows.node.Columns())
	var others []ast.TableRef
	if s.From != nil {
		others = append(others, s.From)
	}
	rows = b.matching(rows, others, s.Where, env)
	if s.From != nil { // a row may have several matches, and is updated once
		rows.node = b.firstOfEach(rows.node, []expr.Expr{id}, nil)
	}
	positions := b.scope(env, rows, "SET").assignments(table, s.SetInfo, values)
	node := b.constrain(s, table, b.attach(b.project(rows.node, values...)), positions)
	cols := node.Columns()
	var changed []expr.Expr
	for _, pos := range positions {
		changed = append(changed, cols[pos])
	}
	id = cols[len(cols)-1]
	return &plan.Update{Table: table.Name, Columns: positions, From: b.project(node, append(changed, id)...)}
}

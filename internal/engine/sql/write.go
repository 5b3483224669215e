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

// target finds the table that a statement writes to.
func (b *binder) target(at ast.Node, name plan.Name) *Relation {
	table, err := b.Catalog.Lookup(b.ctx, name)
	if check(at, err); table == nil {
		b.noTable(at, name)
	}
	if !table.Stored {
		fail(at, errs.Invalid, "%q is a view or a registered source, and cannot be written to", table.Name.Table)
	}
	return table
}

// storedExpr binds an expression that the catalog keeps as text.
func (b *binder) storedExpr(at ast.Node, clause, text string, input *relation) (value expr.Expr) {
	b.stored(at, "in "+clause+": ", "SELECT "+text, func(node ast.QueryNode) {
		value = b.frame(&environ{}, input, clause).bind(node.(*ast.SelectNode).SelectList[0]).Expr
		refuseIf(b.hasSubquery(value), nil, "a subquery")
	})
	return value
}

// assigned binds the value for column i of a table. A nil expression is DEFAULT.
func (f *frame) assigned(table *Relation, i int, e ast.Expr) expr.Expr {
	t := table.fields()[i].Type
	if _, isDefault := e.(*ast.DefaultExpression); e != nil && !isDefault {
		return f.cast(e, f.bind(e).Expr, t, false)
	}
	if text := table.defaultOf(i); text != "" {
		return f.cast(e, f.storedExpr(e, "DEFAULT", text, noInput), t, false)
	}
	return plan.Null(t)
}

// places returns the positions of named columns of a table. No names mean all columns.
func (b *binder) places(at ast.Node, table *Relation, names []string) (places []int) {
	fields := table.fields()
	if names == nil {
		for i := range fields {
			places = append(places, i)
		}
		return places
	}
	columns, taken := b.scan("", table.Source), make([]bool, len(fields))
	for _, name := range names {
		i := columns.need(at, name, "table "+strconv.Quote(table.Name.Table))
		if taken[i] {
			fail(at, errs.Invalid, "column %q is given twice", name)
		}
		places, taken[i] = append(places, i), true
	}
	return places
}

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
	table, env := b.target(s, plan.Name{Catalog: s.Catalog, Schema: s.Schema, Table: s.Table}), (&environ{}).with(s.CTEs)
	if s.Query == nil {
		return b.insertRows(s, table, nil, &relation{node: oneRow()})
	}
	list := insertedValues(s)
	if list == nil {
		query, names := b.query(s.Query.Node, env), s.Columns
		if s.ColumnOrder == ast.InsertByName {
			refuseIf(names != nil, s, "BY NAME with a list of columns")
			names = query.names()
		}
		return b.insertRows(s, table, b.places(s, table, names), query)
	}
	// Each value is cast straight to its column's type, whatever the other rows hold.
	var params *relation
	if b.ParamRows != nil {
		params = b.scan("parameters", b.ParamRows)
		b.paramCols = params.node.Columns()
	}
	f, places, written := b.frame(env, noInput, "VALUES"), b.places(s, table, s.Columns), list.Values
	checkWidth(written[0][0], table, places, len(written[0]))
	rows := make([][]expr.Expr, len(written))
	for r, row := range written {
		rows[r] = make([]expr.Expr, len(row))
		for c, e := range row {
			rows[r][c] = f.assigned(table, places[c], e)
		}
	}
	first := b.project(nil, rows[0]...)
	if params != nil {
		first.Input = params.node
		return b.insertRows(s, table, places, relationOf(first))
	}
	return b.insertRows(s, table, places, relationOf(b.rowsOf(first.Columns(), rows)))
}

func checkWidth(at ast.Node, table *Relation, places []int, width int) {
	if width != len(places) {
		fail(at, errs.Invalid, "%d values are given for %d columns of table %q", width, len(places), table.Name.Table)
	}
}

// insertRows inserts a query's columns at places, and defaults elsewhere.
func (b *binder) insertRows(at ast.Node, table *Relation, places []int, query *relation) plan.Statement {
	checkWidth(at, table, places, len(query.entries))
	fields := table.fields()
	values := make([]expr.Expr, len(fields))
	for i, place := range places {
		b.inferFrom(query.node, i, fields[place].Type)
		value := b.selectedTimeParam(query.node, query.entries[i].value)
		values[place] = b.cast(at, value, fields[place].Type, false)
	}
	for i := range values {
		if values[i] == nil {
			values[i] = b.frame(nil, nil, "").assigned(table, i, nil)
		}
	}
	rows := b.project(query.node, values...)
	if s, ok := at.(*ast.InsertStatement); ok && s.OnConflict != nil {
		if places == nil {
			places = b.places(at, table, nil)
		}
		return b.onConflict(s, table, places, rows)
	}
	return &plan.Insert{Table: table.Name, From: b.constrain(at, table, rows, nil)}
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

func (b *binder) scanWithIDs(table *Relation) (*relation, *expr.Col) {
	rows, id := b.scan(table.Name.Table, table.Source), b.ids.New("rowid", bigintType)
	scan := rows.node.(*plan.Scan)
	scan.Cols, scan.Paths, scan.Output = append(scan.Cols, id), append(scan.Paths, source.Path{source.RowID}), scan.Output+1
	return rows, id
}

// matching joins a table's rows to those of FROM or USING, and filters them.
func (b *binder) matching(rows *relation, others []ast.TableRef, where ast.Expr, env *environ) *relation {
	for _, other := range others {
		rows = b.joinTo(rows, &ast.JoinRef{Right: other, JoinType: ast.JoinInner}, env)
	}
	if where != nil {
		rows.node = b.filter(rows.node, b.frame(env, rows, "WHERE").predicate(where))
	}
	return rows
}

func (b *binder) delete(s *ast.DeleteStatement) plan.Statement {
	refuseIf(s.Returning != nil, s, "RETURNING")
	table, rows, id := b.writable(s.Table)
	var node plan.Node = b.project(b.matching(rows, s.Using, s.Where, (&environ{}).with(s.CTEs)).node, id)
	if s.Using != nil {
		node = b.distinct(node)
	}
	return &plan.Delete{Table: table.Name, From: node}
}

// assignments puts the values of SET in their columns' places, which it returns in ascending order.
func (f *frame) assignments(table *Relation, set *ast.UpdateSetInfo, values []expr.Expr) []int {
	var names []string
	for _, path := range set.Columns {
		refuseIf(len(path) != 1, set, "a qualified column in SET")
		names = append(names, path[0])
	}
	places := f.places(set, table, names)
	for i, place := range places {
		values[place] = f.assigned(table, place, set.Expressions[i])
	}
	slices.Sort(places)
	return places
}

func (b *binder) update(s *ast.UpdateStatement) plan.Statement {
	refuseIf(s.Returning != nil, s, "RETURNING")
	table, rows, id := b.writable(s.Table)
	env, values := (&environ{}).with(s.CTEs), exprsOf(rows.node.Columns())
	var others []ast.TableRef
	if s.From != nil {
		others = append(others, s.From)
	}
	if rows = b.matching(rows, others, s.Where, env); s.From != nil {
		rows.node = b.firstOfEach(rows.node, []expr.Expr{id}, nil)
	}
	places := b.frame(env, rows, "SET").assignments(table, s.SetInfo, values)
	node := b.constrain(s, table, b.attach(b.project(rows.node, values...)), places)
	cols := node.Columns()
	var changed []expr.Expr
	for _, place := range places {
		changed = append(changed, cols[place])
	}
	return &plan.Update{Table: table.Name, Columns: places, From: b.project(node, append(changed, cols[len(cols)-1])...)}
}

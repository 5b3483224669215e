package sql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// entry is a column that names can refer to.
type entry struct {
	column.Field
	table  plan.Name
	value  expr.Expr // a column, except for one merged by a full join
	hidden bool      // USING has merged it, so only a qualified name reaches it
	spare  bool      // a second name of a column, which * leaves out
	merged bool      // a right or a full join made it of the columns that USING names
	origin origin
}

// origin is the column of a table that an entry passes on unchanged. The zero value is none.
type origin struct {
	table    *Relation
	position int
}

// relation is a plan with names for its columns. That of a query has an entry for each column, in order.
type relation struct {
	node    plan.Node
	entries []entry
	byName  map[string][]int // made on the first use of a wide relation
}

// relationOf names a plan's columns after themselves.
func relationOf(node plan.Node) *relation {
	cols := node.Columns()
	r := &relation{node: node, entries: make([]entry, len(cols))}
	for i, c := range cols {
		r.entries[i] = entry{Field: column.Field{Name: c.Name, Type: c.T}, value: c}
	}
	return r
}

// over returns a query's names over another plan, whose columns match by position.
func (r *relation) over(node plan.Node) *relation {
	out := &relation{node: node, entries: slices.Clone(r.entries)}
	for i, c := range node.Columns() {
		out.entries[i].value, out.entries[i].Type = c, c.T
	}
	return out
}

func (r *relation) fields() []column.Field {
	fields := make([]column.Field, len(r.entries))
	for i, e := range r.entries {
		fields[i] = e.Field
	}
	return fields
}

func (r *relation) result() *plan.Query { return &plan.Query{Root: r.node, Fields: r.fields()} }

// named makes the relation a table of a FROM clause. Repeated names get a suffix.
func (r *relation) named(at ast.Node, table plan.Name, columns []string) *relation {
	if len(columns) > len(r.entries) {
		fail(at, errs.Invalid, "table %q has %d columns, and %d names are given", table.Table, len(r.entries), len(columns))
	}
	repeats := make(map[string]int, len(r.entries))
	for i := range r.entries {
		e := &r.entries[i]
		if i < len(columns) {
			e.Name = columns[i]
		}
		for name := e.Name; repeats[fold(e.Name)] > 0; repeats[fold(name)]++ {
			e.Name = name + "_" + strconv.Itoa(repeats[fold(name)])
		}
		repeats[fold(e.Name)], e.table = 1, table
	}
	r.byName = nil
	return r
}

// matches lists the entries with a name.
func (r *relation) matches(name string) (found []int) {
	if len(r.entries) <= 32 {
		for i := range r.entries {
			if strings.EqualFold(r.entries[i].Name, name) {
				found = append(found, i)
			}
		}
		return found
	}
	if r.byName == nil {
		r.byName = make(map[string][]int, len(r.entries))
		r.index(0)
	}
	return r.byName[fold(name)]
}

func (r *relation) index(from int) {
	for i := from; i < len(r.entries) && r.byName != nil; i++ {
		key := fold(r.entries[i].Name)
		r.byName[key] = append(r.byName[key], i)
	}
}

func (r *relation) extend(entries []entry) {
	r.entries = append(r.entries, entries...)
	r.index(len(r.entries) - len(entries))
}

func (r *relation) truncate(width int) {
	for _, e := range r.entries[width:] {
		if found := r.byName[fold(e.Name)]; found != nil {
			r.byName[fold(e.Name)] = found[:len(found)-1]
		}
	}
	r.entries = r.entries[:width]
}

// in reports whether the entry belongs to a table written as [[catalog.]schema.]table. With no table
// written, it reports whether a bare name reaches the entry.
func (e *entry) in(table []string) bool {
	t, same := e.table, strings.EqualFold
	switch len(table) {
	case 0:
		return !e.hidden
	case 1:
		return same(table[0], t.Table)
	case 2:
		return same(table[1], t.Table) && (same(table[0], t.Schema) || same(table[0], t.Catalog))
	}
	return len(table) == 3 && same(table[0], t.Catalog) && same(table[1], t.Schema) && same(table[2], t.Table)
}

// find returns the position of a column, or -1.
func (r *relation) find(at ast.Node, table []string, name string) int {
	found := -1
	for _, i := range r.matches(name) {
		if !r.entries[i].in(table) {
			continue
		}
		if found >= 0 {
			fail(at, errs.Invalid, "column %q is ambiguous: both %q and %q have one", name,
				r.entries[found].table.Table, r.entries[i].table.Table)
		}
		found = i
	}
	return found
}

// need is find for an unqualified column that must be there.
func (r *relation) need(at ast.Node, name, where string) int {
	i := r.find(at, nil, name)
	if i < 0 {
		fail(at, errs.Invalid, "column %q does not exist in %s%s", name, where, suggest(name, r.names()))
	}
	return i
}

func (r *relation) names() []string {
	names := make([]string, len(r.entries))
	for i, e := range r.entries {
		names[i] = e.Name
	}
	return names
}

// environ is what a query sees beyond its own FROM clause.
type environ struct {
	outer *capture
	ctes  *cteScope
}

// capture links a subquery to the clause that it stands in. The subquery sees that clause's values as
// columns of its own, its parameters, and so does not depend on how the outer query is planned.
type capture struct {
	frame  *frame
	params []*expr.Col
	args   plan.Index
}

func (c *capture) param(value expr.Expr) expr.Expr {
	if plan.IsConst(value) {
		return value
	}
	i, added := c.args.Add(value)
	if added {
		c.params = append(c.params, c.frame.column(value))
	}
	return c.params[i]
}

// frame is the context of an expression.
type frame struct {
	*binder
	env    *environ
	input  *relation
	clause string
	sel    *selection // nil outside a SELECT
	allow  allowed
	// aliases is how many items of the select list can be referred to by name.
	aliases int
	// star is what COLUMNS(...) stands for in this copy of an item.
	star *entry
	// inLambda says that the input is the parameters of a lambda.
	inLambda bool
}

// allowed is a set of the calls that a clause may hold.
type allowed uint8

const (
	aggregates allowed = 1 << iota
	windows
	unnests
	aliasesFirst // an alias hides a column that is not grouped
)

var noInput = &relation{}

func (b *binder) frame(env *environ, input *relation, clause string) *frame {
	return &frame{binder: b, env: env, input: input, clause: clause}
}

func (f *frame) in(clause string, allow allowed) *frame {
	g := *f
	g.clause, g.allow = clause, allow
	return &g
}

// inner returns the surroundings of a subquery that stands in this frame.
func (f *frame) inner() *environ { return &environ{outer: &capture{frame: f}, ctes: f.env.ctes} }

// reference binds a dotted name. It also returns the entry, if the name is exactly a column of this query.
func (f *frame) reference(ref *ast.ColumnRefExpression) (operand, *entry) {
	if value, e := f.local(ref); value.Expr != nil {
		return value, e
	}
	for c := f.env.outer; c != nil; c = c.frame.env.outer {
		if value, _ := c.frame.local(ref); value.Expr != nil {
			return operand{Expr: c.param(value.Expr)}, nil
		}
	}
	names := ref.ColumnNames
	last := names[len(names)-1]
	if len(names) == 1 {
		if value := f.keyword(ref, fold(last)); value != nil {
			return operand{Expr: value}, nil
		}
	} else if !slices.ContainsFunc(f.input.entries, func(e entry) bool { return e.in(names[:len(names)-1]) }) {
		fail(ref, errs.Invalid, "table %q is not in the FROM clause", strings.Join(names[:len(names)-1], "."))
	}
	panic(errs.At(position(ref), errs.Invalid, "column %q does not exist%s", strings.Join(names, "."), suggest(last, f.input.names())))
}

// positional returns the column #n. It counts every column of each table, even those that USING has merged.
func (f *frame) positional(e *ast.PositionalReferenceExpression) *entry {
	var count uint64
	for i := range f.input.entries {
		if column := &f.input.entries[i]; !column.spare && !column.merged {
			count++
			if count == e.Index {
				return column
			}
		}
	}
	panic(errs.At(position(e), errs.Invalid, "#%d is past the last column, which is #%d", e.Index, count))
}

// local resolves a name within one query: as a column, an alias or a whole row, then its fields.
func (f *frame) local(ref *ast.ColumnRefExpression) (operand, *entry) {
	names := ref.ColumnNames
	fields := func(value operand, path []string) operand {
		for _, name := range path {
			value = operand{Expr: f.field(ref, value.Expr, name)}
		}
		return value
	}
	for n := min(len(names)-1, 3); n >= 0; n-- {
		i := f.input.find(ref, names[:n], names[n])
		if i < 0 || n < len(names)-1 && !f.input.entries[i].Type.IsNested() && f.env.outer != nil {
			continue
		}
		e := &f.input.entries[i]
		if n == 0 && f.allow&aliasesFirst != 0 && f.sel.keys.Find(e.value) < 0 {
			if value := f.alias(ref, names[0]); value.Expr != nil {
				return fields(value, names[1:]), nil
			}
		}
		value := operand{Expr: f.sel.noteUse(e.value, ref)}
		if n < len(names)-1 {
			return fields(value, names[n+1:]), nil
		}
		return value, e
	}
	if value := f.alias(ref, names[0]); value.Expr != nil && (len(names) == 1 || value.Type().IsNested()) {
		return fields(value, names[1:]), nil
	}
	if len(names) > 1 && fold(names[0]) == "alias" {
		if value := f.alias(ref, names[1]); value.Expr != nil {
			return fields(value, names[2:]), nil
		}
	}
	var row []operand
	for _, e := range f.input.entries {
		if e.in(names) && !e.spare {
			row = append(row, operand{Expr: e.value, name: e.Name})
		}
	}
	if row == nil {
		return operand{}, nil
	}
	return operand{Expr: f.call(ref, "struct_pack", row...)}, nil
}

// keyword binds the functions that are written without parentheses, or returns nil.
func (f *frame) keyword(at ast.Node, name string) expr.Expr {
	switch name {
	case "current_schema":
		return text(f.Catalog.Current().Schema)
	case "current_catalog", "current_database":
		return text(f.Catalog.Current().Catalog)
	case "current_date", "current_time":
		return f.call(at, name)
	case "current_timestamp":
		return f.call(at, "now")
	case "localtimestamp":
		return f.cast(at, f.call(at, "now"), typeNames["timestamp"], false)
	case "localtime":
		return f.cast(at, f.keyword(at, "localtimestamp"), typeNames["time"], false)
	}
	return nil
}

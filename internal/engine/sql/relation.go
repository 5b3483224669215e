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
	table      plan.Name
	value      expr.Expr // a column, except for one merged by a full join
	hidden     bool      // USING has merged it, so only a qualified name reaches it
	secondName bool      // a second name of a column, which * leaves out
	merged     bool      // a right or a full join made it of the columns that USING names
	origin     origin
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
		out.entries[i].value = c
		out.entries[i].Type = c.T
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

// named makes the relation a table of a FROM clause, and renames its first columns. A repeated name gets a suffix:
// a, a_1, a_2.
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
		written := e.Name
		for repeats[fold(e.Name)] > 0 {
			e.Name = written + "_" + strconv.Itoa(repeats[fold(written)])
			repeats[fold(written)]++
		}
		repeats[fold(e.Name)] = 1
		e.table = table
	}
	r.byName = nil
	return r
}

// maxUnindexedEntries is the width up to which a relation is searched entry by entry, without byName.
const maxUnindexedEntries = 32

// matches lists the entries with a name.
func (r *relation) matches(name string) (found []int) {
	if len(r.entries) <= maxUnindexedEntries {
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

// index adds the entries from a position on to byName, if that has been made.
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

// truncate drops the entries after the first width.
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
	t := e.table
	same := strings.EqualFold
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

// mustFind is find for an unqualified column that must be there. where names the relation in the error.
func (r *relation) mustFind(at ast.Node, name, where string) int {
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

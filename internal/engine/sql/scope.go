package sql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// queryEnv is what a query sees beyond its own FROM clause.
type queryEnv struct {
	outer *capture // nil unless the query is a subquery
	ctes  *cteScope
}

// capture links a subquery to the clause that it stands in. The subquery sees that clause's values as
// columns of its own, its parameters, and so does not depend on how the outer query is planned.
type capture struct {
	scope  *scope
	params []*expr.Col
	args   plan.Index // for each of params, its value in the outer query
}

// param returns what the subquery sees of a value of the outer query.
func (c *capture) param(value expr.Expr) expr.Expr {
	if plan.IsConst(value) {
		return value
	}
	i, added := c.args.Add(value)
	if added {
		c.params = append(c.params, c.scope.column(value))
	}
	return c.params[i]
}

// scope binds the expressions of one clause. It knows which names they can use, and which kinds of call.
type scope struct {
	*binder
	env    *queryEnv
	input  *relation  // the columns of the FROM clause
	clause string     // its name, for errors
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

// noInput is the input of a clause that can use no column.
var noInput = &relation{}

func (b *binder) scope(env *queryEnv, input *relation, clause string) *scope {
	return &scope{binder: b, env: env, input: input, clause: clause}
}

// in returns the scope of another clause of the same query.
func (sc *scope) in(clause string, allow allowed) *scope {
	other := *sc
	other.clause = clause
	other.allow = allow
	return &other
}

// withStar returns a scope in which COLUMNS(...) stands for one column.
func (sc *scope) withStar(star *entry) *scope {
	other := *sc
	other.star = star
	return &other
}

// inner returns the surroundings of a subquery that stands in this scope.
func (sc *scope) inner() *queryEnv { return &queryEnv{outer: &capture{scope: sc}, ctes: sc.env.ctes} }

// reference binds a dotted name. It also returns the entry, if the name is exactly a column of this query.
func (sc *scope) reference(ref *ast.ColumnRefExpression) (operand, *entry) {
	if value, e := sc.local(ref); value.Expr != nil {
		return value, e
	}
	for c := sc.env.outer; c != nil; c = c.scope.env.outer {
		if value, _ := c.scope.local(ref); value.Expr != nil {
			return operand{Expr: c.param(value.Expr)}, nil
		}
	}
	names := ref.ColumnNames
	table, last := names[:len(names)-1], names[len(names)-1]
	if len(names) == 1 {
		if value := sc.keyword(ref, fold(last)); value != nil {
			return operand{Expr: value}, nil
		}
	} else if !slices.ContainsFunc(sc.input.entries, func(e entry) bool { return e.in(table) }) {
		fail(ref, errs.Invalid, "table %q is not in the FROM clause", strings.Join(table, "."))
	}
	hint := suggest(last, sc.input.names())
	if len(names) == 1 && sc.script.startsWith(ref, '"') {
		hint = cmp.Or(hint, "; double quotes make a name, and text takes single quotes")
	}
	panic(errs.At(position(ref), errs.Invalid, "column %q does not exist%s", strings.Join(names, "."), hint))
}

// positional returns the column #n. It counts every column of each table, even those that USING has merged.
func (sc *scope) positional(e *ast.PositionalReferenceExpression) *entry {
	var count uint64
	for i := range sc.input.entries {
		candidate := &sc.input.entries[i]
		if candidate.secondName || candidate.merged {
			continue
		}
		count++
		if count == e.Index {
			return candidate
		}
	}
	panic(errs.At(position(e), errs.Invalid, "#%d is past the last column, which is #%d", e.Index, count))
}

// maxQualifiers is how many names can stand before a column's: those of a catalog, a schema and a table.
const maxQualifiers = 3

// local resolves a dotted name within one query: as a column, an alias or a whole row, in that order. The names after
// that of a column or an alias are fields. The operand is empty if nothing matches.
func (sc *scope) local(ref *ast.ColumnRefExpression) (operand, *entry) {
	names := ref.ColumnNames
	fields := func(value operand, path []string) operand {
		for _, name := range path {
			value = operand{Expr: sc.field(ref, value.Expr, name)}
		}
		return value
	}
	for n := min(len(names)-1, maxQualifiers); n >= 0; n-- {
		i := sc.input.find(ref, names[:n], names[n])
		if i < 0 {
			continue
		}
		hasFields := n < len(names)-1
		if hasFields && !sc.input.entries[i].Type.IsNested() && sc.env.outer != nil {
			continue // in t.a, t may be a table of the outer query as well as a column of this one
		}
		e := &sc.input.entries[i]
		if n == 0 && sc.allow&aliasesFirst != 0 && sc.sel.keys.Find(e.value) < 0 {
			if value := sc.alias(ref, names[0]); value.Expr != nil {
				return fields(value, names[1:]), nil
			}
		}
		value := operand{Expr: sc.sel.noteUse(e.value, ref)}
		if hasFields {
			return fields(value, names[n+1:]), nil
		}
		return value, e
	}
	if value := sc.alias(ref, names[0]); value.Expr != nil && (len(names) == 1 || value.Type().IsNested()) {
		return fields(value, names[1:]), nil
	}
	if len(names) > 1 && fold(names[0]) == "alias" {
		if value := sc.alias(ref, names[1]); value.Expr != nil {
			return fields(value, names[2:]), nil
		}
	}
	return sc.wholeRow(ref), nil
}

// wholeRow binds a table's name as a struct of its columns. The operand is empty if no table has the name.
func (sc *scope) wholeRow(ref *ast.ColumnRefExpression) operand {
	var row []operand
	for _, e := range sc.input.entries {
		if e.in(ref.ColumnNames) && !e.secondName {
			row = append(row, operand{Expr: e.value, name: e.Name})
		}
	}
	if row == nil {
		return operand{}
	}
	return plain(sc.call(ref, "struct_pack", row...))
}

// keyword binds the functions that are written without parentheses, or returns nil.
func (sc *scope) keyword(at ast.Node, name string) expr.Expr {
	switch name {
	case "current_schema":
		return text(sc.Catalog.Current().Schema)
	case "current_catalog", "current_database":
		return text(sc.Catalog.Current().Catalog)
	case "current_date", "current_time":
		return sc.call(at, name)
	case "current_timestamp":
		return sc.call(at, "now")
	case "localtimestamp":
		return sc.cast(at, sc.call(at, "now"), typeNames["timestamp"], false)
	case "localtime":
		return sc.cast(at, sc.keyword(at, "localtimestamp"), typeNames["time"], false)
	}
	return nil
}

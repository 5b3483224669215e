package sql

import (
	"context"
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// constraint is a PRIMARY KEY, a UNIQUE, a CHECK or an index.
type constraint struct {
	text    string
	key     []string
	primary bool
	check   string
	index   string   // its name
	indexed []string // the columns of an index
}

// constraintsOf reads the constraints of a table, which may be nil, back from their text.
func (b *binder) constraintsOf(table *Relation) (list []constraint) {
	if table == nil {
		return nil
	}
	for _, text := range table.Constraints {
		c := constraint{text: text}
		if cond, ok := strings.CutPrefix(text, "CHECK "); ok {
			c.check = cond
		} else if strings.HasPrefix(text, "CREATE ") {
			script, err := b.parse(text)
			check(nil, err)
			info := script.stmts[0].(*ast.CreateStatement).Info.(*ast.CreateIndexInfo)
			c.index, c.indexed = info.Name, indexColumns(info)
			if info.Unique {
				c.key = c.indexed
			}
		} else {
			script, err := b.parse("CREATE TABLE t (c INTEGER, " + text + ")")
			check(nil, err)
			key := script.stmts[0].(*ast.CreateStatement).Info.(*ast.CreateTableInfo).Constraints[0].(*ast.UniqueConstraint)
			c.key, c.primary = key.Columns, key.IsPrimaryKey
		}
		list = append(list, c)
	}
	return list
}

// Constrain returns a plan that gives the rows of from, which are to be appended to the table, and fails if
// they break one of its Constraints.
func Constrain(ctx context.Context, table *Relation, from plan.Node, env Env) (node plan.Node, err error) {
	defer errs.Recover(&err)
	b := newBinder(ctx, &Script{}, env)
	b.ids = plan.IDsAfter(from)
	return b.constrain(nil, table, from, nil), nil
}

// constrain checks rows that have every column of the table. For an update, changed lists the columns that
// are assigned, and the rows end with their identities.
func (b *binder) constrain(at ast.Node, table *Relation, rows plan.Node, changed []int) plan.Node {
	for _, c := range b.constraintsOf(table) {
		if c.key != nil {
			key := b.places(at, table, c.key)
			if changed == nil || slices.ContainsFunc(key, func(i int) bool { return slices.Contains(changed, i) }) {
				rows = b.unique(table, c, key, rows, changed != nil)
			}
		}
		if c.check == "" {
			continue
		}
		input := b.scan("", table.Source)
		for i, col := range rows.Columns()[:len(input.entries)] {
			input.entries[i].value = col
		}
		cond := b.cast(at, b.storedExpr(at, "CHECK", c.check, input.named(at, table.Name, nil)), boolType, false)
		broken := violation(table, c, exprsOf(expr.Columns(cond)))
		rows = plan.Where(rows, &expr.Lazy{Form: expr.Case, Args: []expr.Expr{b.not(cond), broken, plan.True}})
	}
	return rows
}

// violation fails for the first row that reaches it.
func violation(table *Relation, c constraint, values []expr.Expr) expr.Expr {
	fn := &function.Scalar{Name: "violates " + c.text, Result: boolType, Volatile: true}
	for _, v := range values {
		fn.Args = append(fn.Args, v.Type())
	}
	fn.Eval = func(args []*column.Vector, rows int) (*column.Vector, error) {
		if rows == 0 {
			return column.Nulls(boolType, 0), nil
		}
		shown := make([]string, len(args))
		for i, v := range args {
			shown[i] = v.Format(0)
		}
		return nil, errs.New(errs.Constraint, "(%s) violates %s of table %q", strings.Join(shown, ", "), c.text, table.Name.Table)
	}
	return &expr.Call{Fn: fn, Args: values}
}

// unique passes rows on once it is known that no key is repeated, among them or between them and the table.
func (b *binder) unique(table *Relation, c constraint, key []int, rows plan.Node, replacing bool) plan.Node {
	fresh := &plan.Shared{Name: "rows", Root: rows, Keep: true}
	keysOf := func(node plan.Node) *plan.Project {
		cols, values := node.Columns(), []expr.Expr(nil)
		for _, i := range key {
			values = append(values, cols[i])
		}
		return b.project(node, values...)
	}
	stored, id := b.scanWithIDs(table)
	old := stored.node
	if replacing {
		gone := b.ids.Reuse(fresh)
		old = &plan.Join{Kind: plan.Anti, Left: old, Right: gone, Keys: sameValues([]expr.Expr{id}, gone.Cols[len(gone.Cols)-1:])}
	}
	oldKeys, wanted, newKeys := keysOf(old), keysOf(b.ids.Reuse(fresh)), keysOf(b.ids.Reuse(fresh))
	clashes := &plan.Join{Kind: plan.Semi, Left: oldKeys, Right: wanted}
	for i, item := range oldKeys.Items {
		clashes.Keys = append(clashes.Keys, plan.JoinKey{Left: item.Col, Right: wanted.Items[i].Col})
	}
	groups, count := b.distinct(&plan.Union{Cols: b.ids.Like(newKeys.Columns()), All: []plan.Node{newKeys, clashes}}), b.builtin("count")
	values := exprsOf(groups.Columns())
	groups.Calls = []plan.AggregateCall{count}
	conds := []expr.Expr{b.call(nil, ">", plain(count.Col), plain(bigint(1)))}
	for _, v := range values {
		conds = append(conds, b.call(nil, "is not null", plain(v)))
	}
	repeats := plan.Where(plan.Where(groups, conds...), violation(table, c, values))
	return &plan.Join{Kind: plan.Anti, Left: b.ids.Reuse(fresh), Right: repeats}
}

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
	text    string   // as the catalog keeps it
	key     []string // the columns that must be unique together, if any
	primary bool
	check   string   // the condition of a CHECK
	index   string   // the name of an index
	indexed []string // the columns of an index
}

// constraintsOf reads the constraints of a table, which may be nil, back from their text.
func (b *binder) constraintsOf(table *Relation) (list []constraint) {
	if table == nil {
		return nil
	}
	for _, text := range table.Constraints {
		list = append(list, b.parseConstraint(text))
	}
	return list
}

func (b *binder) parseConstraint(text string) constraint {
	c := constraint{text: text}
	if cond, ok := strings.CutPrefix(text, "CHECK "); ok {
		c.check = cond
		return c
	}
	parseCreate := func(statement string) *ast.CreateStatement {
		script, err := b.parse(statement)
		check(nil, err)
		return script.stmts[0].(*ast.CreateStatement)
	}
	if strings.HasPrefix(text, "CREATE ") {
		info := parseCreate(text).Info.(*ast.CreateIndexInfo)
		c.index = info.Name
		c.indexed = indexColumns(info)
		if info.Unique {
			c.key = c.indexed
		}
		return c
	}
	info := parseCreate("CREATE TABLE t (c INTEGER, " + text + ")").Info.(*ast.CreateTableInfo)
	key := info.Constraints[0].(*ast.UniqueConstraint)
	c.key = key.Columns
	c.primary = key.IsPrimaryKey
	return c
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
			key := b.positionsOf(at, table, c.key)
			isUpdate := changed != nil
			keyChanges := slices.ContainsFunc(key, func(i int) bool { return slices.Contains(changed, i) })
			if !isUpdate || keyChanges {
				rows = b.unique(table, c, key, rows, isUpdate)
			}
		}
		if c.check == "" {
			continue
		}
		input := b.scan("", table.Source)
		for i, col := range rows.Columns()[:len(input.entries)] {
			input.entries[i].value = col
		}
		input.named(at, table.Name, nil)
		cond := b.cast(at, b.storedExpr(at, "CHECK", c.check, input), boolType, false)
		broken := violation(table, c, exprsOf(expr.Columns(cond)))
		rows = plan.Where(rows, &expr.Lazy{Form: expr.Case, Args: []expr.Expr{b.not(cond), broken, plan.True}})
	}
	return rows
}

// violation returns a condition that fails the statement at the first row that reaches it, and shows its values.
func violation(table *Relation, c constraint, values []expr.Expr) expr.Expr {
	fn := &function.Scalar{Name: "violates " + c.text, Result: boolType, Volatile: true}
	for _, v := range values {
		fn.Args = append(fn.Args, v.Type())
	}
	fn.Run = func(_ *function.Meter, args []*column.Vector, rows int) (*column.Vector, error) {
		if rows == 0 {
			return column.Nulls(boolType, 0), nil
		}
		shown := make([]string, len(args))
		for i, v := range args {
			shown[i] = v.Format(0)
		}
		return nil, errs.New(errs.Constraint, "(%s) violates %s of table %q",
			strings.Join(shown, ", "), c.text, table.Name.Table)
	}
	return &expr.Call{Fn: fn, Args: values}
}

// unique passes rows on once it is known that no key is repeated, among them or between them and the table.
// With replacing, the rows end with the identities of the stored rows that they replace, which do not count.
func (b *binder) unique(table *Relation, c constraint, key []int, rows plan.Node, replacing bool) plan.Node {
	fresh := &plan.Shared{Name: "rows", Root: rows, Keep: true}
	keysOf := func(node plan.Node) *plan.Project {
		cols := node.Columns()
		var values []expr.Expr
		for _, i := range key {
			values = append(values, cols[i])
		}
		return b.project(node, values...)
	}
	stored, id := b.scanWithIDs(table)
	old := stored.node
	if replacing {
		replaced := b.ids.Reuse(fresh)
		sameRow := sameValues([]expr.Expr{id}, replaced.Cols[len(replaced.Cols)-1:])
		old = &plan.Join{Kind: plan.Anti, Left: old, Right: replaced, Keys: sameRow}
	}

	// Only the stored keys that a new row also has are grouped, so memory follows the new rows and not the table.
	oldKeys := keysOf(old)
	wanted := keysOf(b.ids.Reuse(fresh))
	newKeys := keysOf(b.ids.Reuse(fresh))
	clashes := &plan.Join{Kind: plan.Semi, Left: oldKeys, Right: wanted}
	for i, item := range oldKeys.Items {
		clashes.Keys = append(clashes.Keys, plan.JoinKey{Left: item.Col, Right: wanted.Items[i].Col})
	}
	groups := b.distinct(&plan.Union{Cols: b.ids.Like(newKeys.Columns()), All: []plan.Node{newKeys, clashes}})
	count := b.builtin("count")
	values := exprsOf(groups.Columns())
	groups.Calls = []plan.AggregateCall{count}
	conds := []expr.Expr{b.call(nil, ">", plain(count.Col), plain(bigint(1)))}
	for _, v := range values {
		conds = append(conds, b.call(nil, "is not null", plain(v)))
	}
	repeats := plan.Where(plan.Where(groups, conds...), violation(table, c, values))
	// This side fails or is empty. The join is there to hold the rows back until it has run.
	return &plan.Join{Kind: plan.Anti, Left: b.ids.Reuse(fresh), Right: repeats}
}

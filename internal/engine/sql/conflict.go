package sql

import (
	"cmp"
	"slices"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// conflictKeys returns the keys on which ON CONFLICT acts, as positions in the table.
func (b *binder) conflictKeys(s *ast.InsertStatement, table *Relation) (keys [][]int) {
	c := s.OnConflict
	refuseIf(c.ConstraintName != "", s, "ON CONFLICT ON CONSTRAINT")
	refuseIf(c.TargetWhere != nil, s, "WHERE on the target of ON CONFLICT")
	sorted := func(names []string) []int { return slices.Sorted(slices.Values(b.places(s, table, names))) }
	for _, constraint := range b.constraintsOf(table) {
		if constraint.key == nil {
			continue
		}
		key := sorted(constraint.key)
		known := slices.ContainsFunc(keys, func(k []int) bool { return slices.Equal(k, key) })
		if !known && (c.IndexedColumns == nil || slices.Equal(key, sorted(c.IndexedColumns))) {
			keys = append(keys, key)
		}
	}
	switch {
	case keys == nil:
		fail(s, errs.Invalid, "table %q has no PRIMARY KEY, UNIQUE or unique index for the rows to conflict on", table.Name.Table)
	case len(keys) > 1 && c.Action != ast.OnConflictNothing:
		fail(s, errs.Invalid, "table %q has several keys, so name one in ON CONFLICT (...) DO UPDATE", table.Name.Table)
	}
	return keys
}

// onConflict inserts rows that have every column of the table. Of those that share a key, the first counts.
// given lists the columns that the statement gave values for.
func (b *binder) onConflict(s *ast.InsertStatement, table *Relation, given []int, rows plan.Node) plan.Statement {
	keys, cols, c := b.conflictKeys(s, table), rows.Columns(), s.OnConflict
	seesEarlierRows := len(keys) > 1 || c.Action != ast.OnConflictNothing
	refuseIf(b.ParamRows != nil && seesEarlierRows, s, "this ON CONFLICT for many rows of parameters at once")
	for _, key := range keys {
		var values, kept []expr.Expr
		for _, i := range key {
			values, kept = append(values, cols[i]), append(kept, b.call(s, "is null", plain(cols[i])))
		}
		node, number := b.numbered(rows, values, nil)
		rows = plan.Where(node, plan.Or(append(kept, b.call(s, "=", plain(number), plain(bigint(1))))...))
	}
	join := func(kind plan.JoinKind, key []int) (*relation, *expr.Col) {
		stored, id := b.scanWithIDs(table)
		j := &plan.Join{Kind: kind, Left: rows, Right: stored.node}
		for _, i := range key {
			j.Keys = append(j.Keys, plan.JoinKey{Left: cols[i], Right: stored.entries[i].value})
		}
		rows = j
		return stored, id
	}
	if c.Action == ast.OnConflictNothing {
		for _, key := range keys {
			join(plan.Anti, key)
		}
		return &plan.Insert{Table: table.Name, From: b.constrain(s, table, b.project(rows, exprsOf(cols)...), nil)}
	}
	both, id := join(plan.Left, keys[0])
	both.named(s, plan.Name{Table: cmp.Or(s.TableAlias, table.Name.Table)}, nil)
	values := exprsOf(both.node.Columns())
	for i, field := range table.fields() {
		both.extend([]entry{{Field: field, table: plan.Name{Table: "excluded"}, value: cols[i], hidden: true}})
	}
	isNew, changed := b.call(s, "is null", plain(id)), slices.Clone(given)
	if f := b.frame(&environ{}, both, "DO UPDATE"); c.SetInfo == nil {
		for _, i := range given {
			values[i] = cols[i]
		}
	} else {
		changed = f.assignments(table, c.SetInfo, values)
		if cond := c.SetInfo.Condition; cond != nil {
			rows = b.filter(rows, b.choose(cond, []expr.Expr{isNew}, plain(plan.True), plain(f.condition(cond))))
		}
	}
	for i, col := range cols {
		values[i] = b.choose(s, []expr.Expr{isNew}, plain(col), plain(values[i]))
	}
	slices.Sort(changed)
	rows = b.constrain(s, table, b.attach(b.project(rows, values...)), b.places(s, table, nil))
	return &plan.Insert{Table: table.Name, From: rows, Updates: changed}
}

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
	sorted := func(names []string) []int { return slices.Sorted(slices.Values(b.positionsOf(s, table, names))) }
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
		fail(s, errs.Invalid, "table %q has no PRIMARY KEY, UNIQUE or unique index for the rows to conflict on",
			table.Name.Table)
	case len(keys) > 1 && c.Action != ast.OnConflictNothing:
		fail(s, errs.Invalid, "table %q has several keys, so name one in ON CONFLICT (...) DO UPDATE", table.Name.Table)
	}
	return keys
}

// onConflict inserts rows that have every column of the table. Of those that share a key, the first counts.
// given lists the columns that the statement gave values for.
func (b *binder) onConflict(s *ast.InsertStatement, table *Relation, given []int, rows plan.Node) *plan.Insert {
	keys := b.conflictKeys(s, table)
	doNothing := s.OnConflict.Action == ast.OnConflictNothing
	seesEarlierRows := len(keys) > 1 || !doNothing
	refuseIf(b.ParamRows != nil && seesEarlierRows, s, "this ON CONFLICT for many rows of parameters at once")
	cols := rows.Columns()
	for _, key := range keys {
		rows = b.firstOfEachKey(s, rows, cols, key)
	}
	if !doNothing {
		return b.upsert(s, table, given, rows, cols, keys[0])
	}
	for _, key := range keys {
		stored, _ := b.scanWithIDs(table)
		rows = joinOnKey(plan.Anti, rows, cols, stored, key)
	}
	return &plan.Insert{Table: table.Name, From: b.constrain(s, table, b.project(rows, exprsOf(cols)...), nil)}
}

// firstOfEachKey keeps the first of the rows that share a key. A key with a null in it equals no other.
func (b *binder) firstOfEachKey(at ast.Node, rows plan.Node, cols []*expr.Col, key []int) plan.Node {
	var values, keepIf []expr.Expr
	for _, i := range key {
		values = append(values, cols[i])
		keepIf = append(keepIf, b.call(at, "is null", plain(cols[i])))
	}
	node, number := b.numbered(rows, values, nil)
	keepIf = append(keepIf, b.call(at, "=", plain(number), plain(bigint(1))))
	return plan.Where(node, plan.Or(keepIf...))
}

// joinOnKey joins new rows, whose values are in cols, to the stored rows with the same key.
func joinOnKey(kind plan.JoinKind, rows plan.Node, cols []*expr.Col, stored *relation, key []int) plan.Node {
	join := &plan.Join{Kind: kind, Left: rows, Right: stored.node}
	for _, i := range key {
		join.Keys = append(join.Keys, plan.JoinKey{Left: cols[i], Right: stored.entries[i].value})
	}
	return join
}

// upsert binds DO UPDATE and OR REPLACE. Each row of its plan ends with the identity of the stored row that it
// updates, or with null if it is new.
func (b *binder) upsert(
	s *ast.InsertStatement, table *Relation, given []int, rows plan.Node, cols []*expr.Col, key []int,
) *plan.Insert {
	both, id := b.scanWithIDs(table)
	rows = joinOnKey(plan.Left, rows, cols, both, key)
	both.named(s, plan.Name{Table: cmp.Or(s.TableAlias, table.Name.Table)}, nil)
	values := exprsOf(both.node.Columns())
	for i, field := range table.fields() {
		both.extend([]entry{{Field: field, table: plan.Name{Table: "excluded"}, value: cols[i], hidden: true}})
	}
	isNew := []expr.Expr{b.call(s, "is null", plain(id))}
	var changed []int
	if set := s.OnConflict.SetInfo; set == nil {
		changed = slices.Sorted(slices.Values(given))
		for _, i := range given {
			values[i] = cols[i]
		}
	} else {
		sc := b.scope(&queryEnv{}, both, "DO UPDATE")
		changed = sc.assignments(table, set, values)
		if cond := set.Condition; cond != nil {
			rows = b.filter(rows, b.choose(cond, isNew, plain(plan.True), plain(sc.condition(cond))))
		}
	}
	for i, col := range cols {
		values[i] = b.choose(s, isNew, plain(col), plain(values[i]))
	}
	rows = b.attach(b.project(rows, values...))
	rows = b.constrain(s, table, rows, b.positionsOf(s, table, nil))
	return &plan.Insert{Table: table.Name, From: rows, Updates: changed}
}

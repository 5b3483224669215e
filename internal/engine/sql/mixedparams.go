package sql

import (
	"context"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// MixedParam holds the values of a parameter whose type may differ from row to row.
type MixedParam struct {
	Variants []*column.Vector // the values of each type
	Variant  []int32          // for each row, which of Variants has its value
	Index    []int32          // for each row, where that variant has it
}

// BindMixedInsert binds statement i, if it is the INSERT of one row of VALUES, as one insertion for all the rows of
// at least one parameter. It computes the values, and scans them through asSource. Where that cannot be done, it
// returns ErrRowAtATime.
func BindMixedInsert(ctx context.Context, script *Script, i int, env Env, params []MixedParam,
	asSource func(*column.Batch) source.Source,
) (_ plan.Statement, err error) {
	defer errs.Recover(&err)
	s, ok := script.stmts[i].(*ast.InsertStatement)
	if !ok || s.Returning != nil || s.Overriding != "" || len(s.CTEs.Entries) > 0 {
		return nil, ErrRowAtATime
	}
	list := insertedValues(s)
	if list == nil || len(list.Values) != 1 {
		return nil, ErrRowAtATime
	}
	b := newBinder(ctx, script, env)
	b.paramTypes = make([]*column.Type, len(params))
	b.paramCols = make([]*expr.Col, len(params))
	table := b.insertTarget(s, plan.Name{Catalog: s.Catalog, Schema: s.Schema, Table: s.Table})
	positions := b.positionsOf(s, table, s.Columns)
	written := list.Values[0]
	checkWidth(written[0], table, positions, len(written))
	if s.OnConflict != nil && (s.OnConflict.Action != ast.OnConflictNothing || len(b.conflictKeys(s, table)) > 1) {
		return nil, ErrRowAtATime // each row must see what those before it did
	}

	values := &column.Batch{Len: len(params[0].Variant)}
	for c, e := range written {
		v := b.mixedValue(table, positions[c], e, params)
		if v == nil {
			return nil, ErrRowAtATime
		}
		values.Cols = append(values.Cols, v)
	}
	return b.insertRows(s, table, positions, b.scan("parameters", asSource(values))), nil
}

// mixedValue computes one item of VALUES for every row. It binds the item once for each combination of types that
// its own parameters have, so the types of the other items do not multiply the work. It returns nil if the
// item must be bound a row at a time.
func (b *binder) mixedValue(table *Relation, pos int, e ast.Expr, params []MixedParam) *column.Vector {
	slots := b.slotsIn(e)
	groups := groupByVariant(params, slots)
	parts := make([]*column.Vector, len(groups))
	for g, rows := range groups {
		check(nil, b.ctx.Err())
		var cols []*expr.Col
		input := &column.Batch{Len: len(rows)}
		for _, slot := range slots {
			values := params[slot].take(rows)
			b.paramCols[slot] = b.ids.New("parameter", values.Type)
			cols = append(cols, b.paramCols[slot])
			input.Cols = append(input.Cols, values)
		}
		value := b.assignedOverColumns(table, pos, e)
		if value == nil {
			return nil
		}
		out, err := expr.Compile(cols, value).Eval(input)
		check(e, err)
		parts[g] = out[0].Expand()
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return column.Scatter(table.fields()[pos].Type, len(params[0].Variant), parts, groups)
}

// assignedOverColumns binds a value whose parameters are columns, or returns nil. What does not bind so, such as a
// parameter that must be a constant, may still bind a row at a time. A subquery must see the rows before its own.
func (b *binder) assignedOverColumns(table *Relation, pos int, e ast.Expr) (value expr.Expr) {
	refusal := attempt(func() { value = b.scope(&queryEnv{}, noInput, "VALUES").assigned(table, pos, e) })
	if refusal != nil || b.subqueries != nil {
		return nil
	}
	return value
}

// slotsIn lists the parameters that an expression uses, each once.
func (b *binder) slotsIn(e ast.Expr) (slots []int) {
	seen := map[int]bool{}
	pending := []ast.Node{e}
	for len(pending) > 0 {
		last := len(pending) - 1
		node := pending[last]
		pending = append(pending[:last], node.Children()...)
		if _, ok := node.(*ast.ParameterExpression); !ok {
			continue
		}
		if slot := b.script.slots[node.Pos()]; !seen[slot] {
			seen[slot] = true
			slots = append(slots, slot)
		}
	}
	return slots
}

// groupByVariant splits the rows into groups, within which each of these parameters has one type.
func groupByVariant(params []MixedParam, slots []int) [][]int32 {
	groups := [][]int32{column.Sequence(0, len(params[0].Variant))}
	for _, slot := range slots {
		var finer [][]int32
		for _, rows := range groups {
			positions := map[int32]int{} // in finer, by variant
			for _, row := range rows {
				variant := params[slot].Variant[row]
				pos, ok := positions[variant]
				if !ok {
					pos = len(finer)
					positions[variant] = pos
					finer = append(finer, nil)
				}
				finer[pos] = append(finer[pos], row)
			}
		}
		groups = finer
	}
	return groups
}

// take returns the values of rows that share a variant.
func (p MixedParam) take(rows []int32) *column.Vector {
	indexes := make([]int32, len(rows))
	for i, row := range rows {
		indexes[i] = p.Index[row]
	}
	return p.Variants[p.Variant[rows[0]]].Take(indexes)
}

package sql

import (
	"maps"
	"slices"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/notes"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

var joinKinds = map[ast.JoinType]plan.JoinKind{
	ast.JoinInner: plan.Inner, ast.JoinLeft: plan.Left, ast.JoinRight: plan.Right, ast.JoinFull: plan.Full,
	ast.JoinSemi: plan.Semi, ast.JoinAnti: plan.Anti,
}

func (b *binder) join(t *ast.JoinRef, env *queryEnv) *relation {
	r := b.joinTo(b.from(t.Left, env), t, env)
	if t.Alias != "" {
		r.entries = slices.DeleteFunc(r.entries, func(e entry) bool { return e.hidden || e.secondName })
		for i := range r.entries {
			r.entries[i].merged = false
		}
		r.named(t, plan.Name{Table: t.Alias}, t.ColumnNameAlias)
	}
	return r
}

// joinTo joins t's right side to a relation, which it changes. As in DuckDB, the right side sees the left
// without LATERAL.
func (b *binder) joinTo(left *relation, t *ast.JoinRef, env *queryEnv) *relation {
	kind, ok := joinKinds[t.JoinType]
	refuseIf(!ok, t, "a join of type "+string(t.JoinType))
	refuseIf(t.RefType == ast.JoinRefPositional || t.RefType == ast.JoinRefNearest, t, "a "+string(t.RefType)+" join")
	lateral := b.scope(env, left, "FROM").inner()
	right := b.from(t.Right, lateral)
	params, args := lateral.outer.used(right.node)
	b.checkJoins(t.Right, left.node)
	b.charge(t, len(left.entries)/joinedColumnsPerWork)

	j := &plan.Join{Kind: kind, Left: left.node, Right: right.node}
	var merged map[int]expr.Expr
	if names := usingNames(t, left, right); names != nil {
		merged, j.Cond = b.using(t, kind, names, left, right)
	}
	width := len(left.entries)
	both := left
	both.extend(right.entries)
	both.merge(merged)
	if t.Condition != nil {
		j.Cond = b.scope(env, both, "a join condition").predicate(t.Condition)
	}
	switch {
	case params != nil && (kind == plan.Right || kind == plan.Full || t.RefType == ast.JoinRefAsof):
		fail(t.Right, errs.Invalid, "the right side of this kind of join cannot refer to its left side")
	case t.RefType == ast.JoinRefAsof:
		both.node = b.asOf(t, j)
	case kind == plan.Inner:
		cond := j.Cond
		j.Cond = nil
		both.node = b.filter(b.decorrelator(params, args).join(j), cond)
	default:
		both.node = b.outerJoin(t, j, params, args)
	}
	if kind == plan.Semi || kind == plan.Anti {
		both.truncate(width)
	} else if kind != plan.Inner {
		for i := range both.entries {
			both.entries[i].NotNull = false
		}
	}
	return both
}

// usingNames returns the columns that USING lists, each once, or those that the sides of a NATURAL join share.
func usingNames(t *ast.JoinRef, left, right *relation) []string {
	if t.RefType != ast.JoinRefNatural {
		seen := map[string]bool{}
		return slices.DeleteFunc(slices.Clone(t.UsingColumns), func(name string) bool {
			repeated := seen[fold(name)]
			seen[fold(name)] = true
			return repeated
		})
	}
	var names []string
	for _, e := range left.entries {
		if !e.hidden && !e.secondName && right.find(t, nil, e.Name) >= 0 {
			names = append(names, e.Name)
		}
	}
	if names == nil {
		fail(t, errs.Invalid, "the tables of the NATURAL join have no column in common")
	}
	return names
}

// using compares the named columns, and hides those of the right. It returns the values that replace the left's.
func (b *binder) using(
	t *ast.JoinRef, kind plan.JoinKind, names []string, left, right *relation,
) (map[int]expr.Expr, expr.Expr) {
	var conds []expr.Expr
	merged := map[int]expr.Expr{}
	for n, name := range names {
		i := left.mustFind(t, name, "the left side of the join")
		k := right.mustFind(t, name, "the right side of the join")
		l, r := plain(left.entries[i].value), plain(right.entries[k].value)
		op := "="
		if t.RefType == ast.JoinRefAsof && n == len(names)-1 {
			op = ">="
		}
		conds = append(conds, b.call(t, op, l, r))
		right.entries[k].hidden = true
		switch kind {
		case plan.Right:
			merged[i] = r.Expr
		case plan.Full:
			values := []operand{l, r}
			if before, ok := l.Expr.(*expr.Lazy); ok { // merged by an earlier full join
				values = nil
				for _, in := range append(slices.Clip(before.Args), r.Expr) {
					values = append(values, plain(in))
				}
			}
			merged[i] = b.coalesce(t, values...)
		}
	}
	return merged, plan.And(conds...)
}

// merge inserts an entry for each value, before the entry at its position. Only a qualified name then reaches the old.
func (r *relation) merge(values map[int]expr.Expr) {
	for _, i := range slices.Backward(slices.Sorted(maps.Keys(values))) {
		m := entry{Field: r.entries[i].Field, value: values[i], merged: true}
		m.Type = m.value.Type()
		if m.value != r.entries[i].value {
			m.Meta = notes.Without(m.Meta)
		}
		r.entries[i].hidden = true
		r.entries = slices.Insert(r.entries, i, m)
		r.byName = nil
	}
}

// outerJoin plans a join whose condition cannot become a filter above it.
func (b *binder) outerJoin(t *ast.JoinRef, j *plan.Join, params []*expr.Col, args []expr.Expr) plan.Node {
	if j.Cond == nil || !b.hasSubquery(j.Cond) {
		return b.decorrelator(params, args).join(j)
	}
	// The condition moves into the right side as a filter, with the left's columns as parameters.
	refuseIf(j.Kind == plan.Full, t.Condition, "a subquery in the condition of a FULL join")
	if j.Kind == plan.Right {
		j.Kind = plan.Left
		j.Left, j.Right = j.Right, j.Left
	}
	left := plan.SetOf(j.Left.Columns())
	used := slices.DeleteFunc(expr.Columns(j.Cond), func(c *expr.Col) bool { return !left[c.ID] })
	more := b.ids.Like(used)
	j.Right = b.filter(j.Right, plan.Map(used, more).Apply(j.Cond))
	j.Cond = nil
	return b.decorrelator(append(params, more...), append(args, exprsOf(used)...)).join(j)
}

// asOfOps gives, for each inequality, its operator as written and with its operands swapped.
var asOfOps = map[string][2]source.Op{
	"<":  {source.Lt, source.Gt},
	"<=": {source.Le, source.Ge},
	">":  {source.Gt, source.Lt},
	">=": {source.Ge, source.Le},
}

// inequalityBetween returns a condition as an inequality from the left side of a join to the right, or nil.
func inequalityBetween(cond expr.Expr, left, right plan.ColSet) *plan.AsOf {
	call, ok := cond.(*expr.Call)
	if !ok || len(call.Args) != 2 {
		return nil
	}
	ops, ok := asOfOps[call.Fn.Name]
	if !ok {
		return nil
	}
	for i, l := range call.Args {
		r := call.Args[1-i]
		if left.Touches(l) && left.Covers(l) && right.Touches(r) && right.Covers(r) {
			return &plan.AsOf{Left: l, Right: r, Op: ops[i]}
		}
	}
	return nil
}

// asOf takes the one inequality of an ASOF join out of its condition.
func (b *binder) asOf(t *ast.JoinRef, j *plan.Join) plan.Node {
	refuseIf(j.Kind == plan.Right || j.Kind == plan.Full, t, "an ASOF "+string(t.JoinType)+" join")
	refuseIf(b.hasSubquery(j.Cond), t, "a subquery in the condition of an ASOF join")
	left, right := plan.SetOf(j.Left.Columns()), plan.SetOf(j.Right.Columns())
	var rest []expr.Expr
	for _, c := range plan.Conjuncts(j.Cond) {
		found := inequalityBetween(c, left, right)
		switch {
		case found == nil:
			rest = append(rest, c)
		case j.AsOf != nil:
			fail(t, errs.Invalid, "an ASOF join takes only one inequality between its sides")
		default:
			j.AsOf = found
		}
	}
	if j.AsOf == nil {
		fail(t, errs.Invalid, "an ASOF join needs an inequality between its sides")
	}
	if j.Kind == plan.Semi || j.Kind == plan.Anti { // a row has a nearest match whenever it has any
		j.AsOf = nil
		return j
	}
	j.Cond = plan.And(rest...)
	return j
}

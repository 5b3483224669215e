package sql

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/optimize"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/shortcut"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// tiedRows is the rows of a subquery that are tied to the outer row by one inequality, and any number of equalities.
// For each row of the domain they are a prefix of the sorted rows of one key, so an as-of join can find them.
type tiedRows struct {
	*decorrelator
	rows plan.Node // it uses no parameter
	// The left sides of these are over the parameters, and the right sides over the rows.
	keys  []plan.JoinKey
	bound plan.AsOf
	rest  []expr.Expr // further conditions on both, which no index can test

	position *expr.Col // it numbers the rows; nil unless a call needs that
}

// tiedRows takes a plan's conditions apart. It returns nil for a plan that is tied to the outer row in any other way.
func (d *decorrelator) tiedRows(node plan.Node) *tiedRows {
	if d.Disabled.Has(shortcut.OrderedSubqueries) {
		return nil
	}
	rows, conds, ok := d.pull(node)
	if !ok || slices.ContainsFunc(conds, expr.Volatile) {
		return nil
	}
	t := &tiedRows{decorrelator: d, rows: rows}
	own := plan.SetOf(rows.Columns())
	for _, c := range conds {
		bound := inequalityBetween(c, d.set, own)
		sides, inner := d.equality(c, own)
		switch {
		case !own.Touches(c) && expr.Total(c):
			t.keys = append(t.keys, plan.JoinKey{Left: c, Right: plan.True})
		case sides != nil:
			nullsEqual := plan.Operands(c, "=") == nil
			t.keys = append(t.keys, plan.JoinKey{Left: sides[1-inner], Right: sides[inner], NullsEqual: nullsEqual})
		case bound != nil && t.bound.Left == nil:
			t.bound = *bound
		case isIndexed(c):
			return nil // a join on all the conditions may find far fewer pairs
		default:
			t.rest = append(t.rest, c)
		}
	}
	if t.bound.Left == nil {
		return nil
	}
	ofOuterRow := slices.DeleteFunc(slices.Clone(conds), own.Touches)
	t.bound.Left = guarded(t.bound.Left, ofOuterRow)
	for i, key := range t.keys {
		t.keys[i].Left = guarded(key.Left, ofOuterRow)
	}
	return t
}

// guarded returns e, made null and not computed where a guard is not true. A join computes its keys and its bound for
// every row, but in WHERE a.is_number AND b.x < a.text::INT the cast must see only numbers.
func guarded(e expr.Expr, guards []expr.Expr) expr.Expr {
	if len(guards) == 0 || expr.Total(e) {
		return e
	}
	return &expr.Lazy{Form: expr.Case, Args: []expr.Expr{plan.And(guards...), e, plan.Null(e.Type())}}
}

// isIndexed reports whether a join may find the pairs that pass a condition without testing the others.
func isIndexed(cond expr.Expr) bool {
	call, ok := cond.(*expr.Call)
	if !ok {
		return true // such as an OR
	}
	_, isInequality := asOfOps[call.Fn.Name]
	return isInequality || call.Fn.Name == "in"
}

// readDomain returns a new reader of the domain, and the keys and the bound with their left sides over its columns.
func (t *tiedRows) readDomain() (*plan.Reuse, []plan.JoinKey, *plan.AsOf) {
	domain := t.ids.Reuse(t.domain)
	j := &plan.Join{Keys: slices.Clone(t.keys), AsOf: new(t.bound)}
	plan.Map(t.params, domain.Cols).Update(j)
	return domain, j.Keys, j.AsOf
}

// fromDomain returns an as-of join of the domain to the rows, and the columns of the domain.
func (t *tiedRows) fromDomain(kind plan.JoinKind) (*plan.Join, []*expr.Col) {
	domain, keys, bound := t.readDomain()
	cond := plan.Map(t.params, domain.Cols).Apply(plan.And(t.rest...))
	return &plan.Join{Kind: kind, Left: domain, Right: t.rows, Keys: keys, Cond: cond, AsOf: bound}, domain.Cols
}

// toDomain returns an as-of join of the rows to the domain.
func (t *tiedRows) toDomain() *plan.Join {
	domain, keys, bound := t.readDomain()
	for i, k := range keys {
		keys[i].Left, keys[i].Right = k.Right, k.Left
	}
	reversed := &plan.AsOf{Left: bound.Right, Right: bound.Left, Op: reversedOps[bound.Op]}
	return &plan.Join{Kind: plan.Inner, Left: t.rows, Right: domain, Keys: keys, AsOf: reversed}
}

var inequalityNames = map[source.Op]string{source.Lt: "<", source.Le: "<=", source.Gt: ">", source.Ge: ">="}

// reversedOps gives the inequality that holds when the operands change places.
var reversedOps = map[source.Op]source.Op{
	source.Lt: source.Gt,
	source.Le: source.Ge,
	source.Gt: source.Lt,
	source.Ge: source.Le,
}

// ascends reports whether the rows that pass the bound are those with the smaller values.
func (t *tiedRows) ascends() bool { return t.bound.Op == source.Gt || t.bound.Op == source.Ge }

// runsOnce is false in a recursion. There the domain changes with each round, while a table of all rows can be kept.
func (t *tiedRows) runsOnce() bool { return t.recursions == 0 }

// domainIsBelow reports whether the domain stays as it is, and seems to have fewer than factor times the rows.
func (t *tiedRows) domainIsBelow(factor float64) bool {
	return t.runsOnce() && t.estimateRows(t.domain.Root) < factor*t.estimateRows(t.rows)
}

// narrow drops the rows that no row of the domain wants, if the caller expects rounding to pay, or where an expression
// may fail for them: the bound, or one of those that the caller computes for each row.
func (t *tiedRows) narrow(computed []expr.Expr, rounds bool) {
	if t.runsOnce() && len(t.keys) > 0 && !expr.Total(t.bound.Right) {
		t.keepWantedKeys()
	}
	switch {
	case rounds:
		t.roundToBounds()
	case mayFail(computed):
		t.keepWantedRows()
	}
}

// keepWantedKeys drops the rows whose keys the domain lacks.
func (t *tiedRows) keepWantedKeys() {
	j := t.toDomain()
	t.rows = &plan.Join{Kind: plan.Semi, Left: j.Left, Right: j.Right, Keys: j.Keys}
}

// keepWantedRows drops the rows that pass the bound of no row of the domain with their keys.
func (t *tiedRows) keepWantedRows() {
	j := t.toDomain()
	passes := t.call(nil, inequalityNames[j.AsOf.Op], plain(j.AsOf.Left), plain(j.AsOf.Right))
	t.rows = &plan.Join{Kind: plan.Semi, Left: j.Left, Right: j.Right, Keys: j.Keys, Cond: passes}
}

// roundToBounds drops the same rows as keepWantedRows. Each of the others takes the nearest bound that it passes as its
// value, so the rows between two bounds become peers.
func (t *tiedRows) roundToBounds() {
	j := t.toDomain()
	nearest := plan.Binding{Col: t.column(j.AsOf.Right), Expr: j.AsOf.Right}
	t.rows = &plan.Project{Input: j, Items: append(plan.Keep(t.rows.Columns()), nearest)}
	t.bound.Right = nearest.Col
	if t.ascends() {
		t.bound.Op = source.Ge
	} else {
		t.bound.Op = source.Le
	}
}

func mayFail(exprs []expr.Expr) bool {
	return slices.ContainsFunc(exprs, func(e expr.Expr) bool { return !expr.Total(e) })
}

// pushTop is push for ORDER BY and LIMIT over tied rows. It returns nil for any other limit.
func (d *decorrelator) pushTop(n *plan.Limit) (plan.Node, []*expr.Col) {
	if n.Count < 0 {
		return nil, nil
	}
	node := n.Input
	order := &plan.Sort{}
	if sort, ok := node.(*plan.Sort); ok {
		node = sort.Input
		order.Keys = slices.Clone(sort.Keys)
	}
	// The select list may use parameters, and is computed only for the rows that are kept.
	selected, hasList := node.(*plan.Project)
	if hasList {
		node = selected.Input
		definitions := plan.Mapping{}
		for _, item := range selected.Items {
			definitions[item.Col.ID] = item.Expr
		}
		definitions.Update(order)
	}
	sortKeys := exprsIn(order)
	sortedFurtherDown := sortKeys == nil && hasSort(node)
	if d.usesParamsDirectly(order) || slices.ContainsFunc(sortKeys, expr.Volatile) || sortedFurtherDown {
		return nil, nil
	}
	t := d.tiedRows(node)
	if t == nil {
		return nil, nil
	}
	wantsFirstOnly := n.Count == 1 && n.Offset == 0
	if t.rest != nil && (!wantsFirstOnly || mayFail(sortKeys)) {
		return nil, nil
	}
	t.narrow(sortKeys, t.domainIsBelow(1))
	j, params := t.fromDomain(plan.Inner)
	j.AsOf.Top = &plan.Top{Order: order.Keys, Count: n.Count, Offset: n.Offset}
	if hasList {
		return d.pushOnto(selected, j, params)
	}
	return j, params
}

// estimateRows guesses how many rows a plan gives.
func (b *binder) estimateRows(n plan.Node) float64 {
	if b.estimator == nil {
		b.estimator = optimize.NewEstimator()
	}
	return b.estimator(n)
}

// exprsIn lists the expressions of one operator.
func exprsIn(n plan.Node) (list []expr.Expr) {
	plan.Exprs(n, func(e *expr.Expr) { list = append(list, *e) })
	return list
}

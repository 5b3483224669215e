package optimize

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// filterScans has each scan apply the filter above it, the cheapest conditions first.
func filterScans(node plan.Node) plan.Node {
	for _, in := range node.Inputs() {
		*in = filterScans(*in)
	}
	filter, ok := node.(*plan.Filter)
	if !ok || expr.Volatile(filter.Cond) || usesNoColumn(filter.Cond) {
		return node
	}
	scan, ok := filter.Input.(*plan.Scan)
	if !ok {
		return node
	}
	conds := plan.Conjuncts(plan.And(scan.Filter, filter.Cond))
	slices.SortStableFunc(conds, func(a, b expr.Expr) int { return cmp.Compare(effort(a), effort(b)) })
	scan.Filter = plan.And(conds...)
	return scan
}

func usesNoColumn(e expr.Expr) bool { return plan.ColSet(nil).Covers(e) }

// narrowScan returns a scan that gives only the columns needed, and reads besides only those that its filter tests.
func narrowScan(scan *plan.Scan, need plan.ColSet) *plan.Scan {
	out := &plan.Scan{Name: scan.Name, Source: scan.Source, Filter: scan.Filter, Limit: -1}
	tested := plan.ColSet{}
	if scan.Filter != nil {
		tested.Add(scan.Filter)
	}
	add := func(wanted func(expr.ID) bool) {
		for i, c := range scan.Cols {
			if wanted(c.ID) {
				out.Cols = append(out.Cols, c)
				out.Paths = append(out.Paths, scan.Paths[i])
			}
		}
	}
	add(func(id expr.ID) bool { return need[id] })
	out.Output = len(out.Cols)
	add(func(id expr.ID) bool { return tested[id] && !need[id] })
	return out
}

// addBounds gives a scan those conditions of its filter by which a source can skip rows unread.
func addBounds(node plan.Node) {
	scan, ok := node.(*plan.Scan)
	if !ok || scan.Filter == nil {
		return
	}
	positions := make(map[expr.ID]int, len(scan.Cols))
	for i, c := range scan.Cols {
		positions[c.ID] = i
	}
	_, indexed := scan.Source.(plan.Indexed)
	for _, c := range plan.Conjuncts(scan.Filter) {
		var tests []test
		if t, ok := testOf(c); ok && t.op != "is not distinct from" && !t.col.T.IsNested() {
			tests = []test{t}
		} else if indexed {
			tests = allowedValues(c)
		}
		for _, t := range tests {
			scan.Bounds = append(scan.Bounds, bounds(t, positions[t.col.ID])...)
		}
	}
}

// The ranks of conditions, in the order in which a scan tests them.
const (
	fixedWidthEffort = iota
	textEffort
	otherEffort
)

// effort ranks a condition. Only simple comparisons, which cannot fail, go ahead of their written place.
func effort(cond expr.Expr) int {
	t, ok := testOf(cond)
	_, simple := boundOps[t.op]
	switch {
	case !ok || !simple || t.col.T.IsNested():
		return otherEffort
	case t.col.T.IsBytes():
		return textEffort
	}
	return fixedWidthEffort
}

var boundOps = map[string]source.Op{
	"=": source.Eq, "in": source.Eq, "<": source.Lt, "<=": source.Le, ">": source.Gt, ">=": source.Ge,
	"is null": source.IsNull, "is not null": source.NotNull,
}

// bounds returns what a source can check against its statistics.
func bounds(t test, at int) []source.Bound {
	var values []*column.Vector
	for _, v := range t.values {
		if !isNull(v) {
			values = append(values, v.(*expr.Const).Value)
		}
	}
	op, ok := boundOps[t.op]
	switch {
	case t.col.T.Kind == column.Enum && len(t.values) > 0 && op != source.Eq: // statistics order it as text
		return nil
	case ok && len(t.values) == 0:
		return []source.Bound{{Column: at, Op: op}}
	case len(values) == 0:
		return nil
	case ok:
		return []source.Bound{{Column: at, Op: op, Values: column.Concat(t.col.T, values)}}
	case len(t.values) != 1 || t.op != "like" && t.op != "starts_with":
		return nil
	}
	return prefixBounds(t, at, values[0].Text(0))
}

// prefixBounds is bounds for LIKE and starts_with. Text with a prefix lies between the prefix and its successor.
func prefixBounds(t test, at int, prefix string) []source.Bound {
	if i := strings.IndexAny(prefix, "%_"); i >= 0 && t.op == "like" {
		prefix = prefix[:i]
	}
	if prefix == "" {
		return nil
	}
	list := []source.Bound{{Column: at, Op: source.Ge, Values: column.Strings(t.col.T, prefix)}}
	if last := prefix[len(prefix)-1]; last < unicode.MaxASCII {
		successor := prefix[:len(prefix)-1] + string(last+1)
		list = append(list, source.Bound{Column: at, Op: source.Lt, Values: column.Strings(t.col.T, successor)})
	}
	return list
}

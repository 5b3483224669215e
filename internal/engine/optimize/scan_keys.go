package optimize

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// allowedValues returns an IN for each column that a condition confines to some constants. So an index also serves
// (a, b) = (1, 2), (a, b) IN (...), IS NOT DISTINCT FROM, and an OR of whole keys.
func allowedValues(cond expr.Expr) (tests []test) {
	if conjuncts := plan.Conjuncts(cond); len(conjuncts) > 1 {
		for _, c := range conjuncts {
			tests = append(tests, allowedValues(c)...)
		}
		return tests
	}
	if branches := plan.Disjuncts(cond); len(branches) > 1 {
		return allowedByAny(branches)
	}
	c, ok := cond.(*expr.Call)
	if !ok || !slices.Contains([]string{"=", "in", "is not distinct from"}, c.Fn.Name) {
		return nil
	}
	if len(c.Args) == 2 && plan.IsConst(c.Args[0]) {
		return allowedIn(c.Args[1], c.Args[:1])
	}
	return allowedIn(c.Args[0], c.Args[1:])
}

// allowedByAny returns the columns that every branch of an OR confines, with the values of all branches.
func allowedByAny(branches []expr.Expr) []test {
	tests := allowedValues(branches[0])
	for _, branch := range branches[1:] {
		own := allowedValues(branch)
		var shared []test
		for _, t := range tests {
			if i := slices.IndexFunc(own, func(o test) bool { return o.col.ID == t.col.ID }); i >= 0 {
				t.values = append(t.values, own[i].values...)
				shared = append(shared, t)
			}
		}
		tests = shared
	}
	return tests
}

// allowedIn is allowedValues for a column, or a row of them, that equals one of some values.
func allowedIn(subject expr.Expr, values []expr.Expr) (tests []test) {
	mayEqualNull := func(v expr.Expr) bool { return !plan.IsConst(v) || isNull(v) } // as it does inside a row
	if len(values) == 0 || slices.ContainsFunc(values, mayEqualNull) {
		return nil
	}
	if col, ok := subject.(*expr.Col); ok {
		if own := inTypeOf(col, values); own != nil {
			tests = append(tests, test{col: col, op: "in", values: own})
		}
		return tests
	}
	if operands := plan.Operands(subject, "cast"); operands != nil && subject.Type().Kind == column.Struct {
		subject = operands[0]
	}
	for i, item := range plan.Operands(subject, "row") {
		fields := make([]expr.Expr, len(values))
		for k, v := range values {
			fields[k] = &expr.Const{Value: v.(*expr.Const).Value.Expand().Field(i)}
		}
		if _, isCol := item.(*expr.Col); isCol {
			tests = append(tests, allowedIn(item, fields)...)
		}
	}
	return tests
}

// inTypeOf returns constants of one type as a column would hold them, or nil unless each stands for just one value
// of the column. An integer that does not fit becomes null.
func inTypeOf(col *expr.Col, values []expr.Expr) []expr.Expr {
	from := values[0].Type()
	isText := func(t *column.Type) bool { return t.Kind == column.String || t.Kind == column.Categorical }
	alike := from.IsInteger() && col.T.IsInteger() || isText(from) && isText(col.T)
	switch {
	case col.T.IsNested():
		return nil
	case from.Equal(col.T):
		return slices.Clone(values)
	case !alike || from.IsAnnotated() || col.T.IsAnnotated():
		return nil
	}
	cast, err := function.BindCast(&function.Env{}, from, col.T, true)
	if err != nil {
		return nil
	}
	converted := make([]expr.Expr, len(values))
	for i, v := range values {
		converted[i] = plan.Fold(&expr.Call{Fn: cast, Args: []expr.Expr{v}})
		if !plan.IsConst(converted[i]) {
			return nil
		}
	}
	return converted
}

package exec

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// bound is a test that a join's condition implies. For any one left row it holds for the values of a right
// expression up to some point, or from some point on, so a binary search finds the rows that pass.
type bound struct {
	test     expr.Expr // of operands: column 0 is the right value, and the others are values of the left row
	value    expr.Expr // the right expression
	axis     int       // its place in bounds.axes
	upper    bool      // small values pass
	computed bool      // the test does arithmetic on the value
}

// bounds is what a join's condition says about the order of the right rows that can match.
type bounds struct {
	list     []bound
	axes     plan.Index
	operands []expr.Expr // over the left input
	right    plan.ColSet
}

// maxAxes limits the orders in which a join keeps its right rows.
const maxAxes = 4

var inequalities = []string{"<", "<=", ">", ">="}

// boundsOf finds the bounds among the conjuncts of a condition, for a join with that right input.
func boundsOf(right plan.Node, condition expr.Expr) *bounds {
	s := &bounds{right: plan.SetOf(right.Columns())}
	for _, cond := range plan.Conjuncts(condition) {
		c, ok := cond.(*expr.Call)
		if !ok || !slices.Contains(inequalities, c.Fn.Name) || expr.Volatile(c) || expr.MayGrow(c) {
			continue
		}
		less := c.Fn.Name[0] == '<'
		for _, b := range s.through(c, [2]bool{less, !less}) {
			if len(s.axes.List) < maxAxes || s.axes.Find(b.value) >= 0 {
				b.axis, _ = s.axes.Add(b.value)
				s.list = append(s.list, b)
			}
		}
	}
	return s
}

// through finds the bounds below a call of which just one argument uses the right row. small says for each
// argument whether the condition wants it small, or large.
func (s *bounds) through(c *expr.Call, small [2]bool) []bound {
	at := slices.IndexFunc(c.Args, s.right.Touches)
	if at < 0 || slices.ContainsFunc(c.Args[at+1:], s.right.Touches) {
		return nil
	}
	list := s.below(c.Args[at], small[at])
	args := slices.Clone(c.Args)
	if len(list) > 0 && len(args) == 2 {
		s.operands = append(s.operands, args[1-at])
		args[1-at] = operand(len(s.operands), args[1-at])
	}
	for i := range list {
		args[at] = list[i].test
		list[i].test = c.With(slices.Clone(args))
	}
	return list
}

// operand stands for e, as column at of the batch on which a bound's test runs.
func operand(at int, e expr.Expr) *expr.Col { return &expr.Col{ID: expr.ID(at), T: e.Type()} }

// below follows e down to the right value, through steps that keep or reverse the order.
func (s *bounds) below(e expr.Expr, small bool) (list []bound) {
	if s.right.Covers(e) {
		return []bound{{test: operand(0, e), value: e, upper: small}}
	}
	c, ok := e.(*expr.Call)
	if !ok {
		return nil
	}
	name := c.Fn.Name
	notNumeric := func(e expr.Expr) bool { return !e.Type().IsNumeric() }
	numeric := c.Type().IsNumeric() && !slices.ContainsFunc(c.Args, notNumeric)
	switch {
	case name == "cast" && numeric:
		return s.through(c, [2]bool{small})
	case name == "abs" && numeric && small && !c.Type().IsUnsigned():
		// abs(x) is small when x is small and -x is small too.
		minus, err := function.BindScalar(&function.Env{}, "-", []function.Arg{{Type: c.Args[0].Type()}})
		if err == nil && minus.Result.Equal(c.Type()) && minus.Args[0].Equal(c.Args[0].Type()) {
			return append(s.below(c.Args[0], true), s.through(&expr.Call{Fn: minus, Args: c.Args}, [2]bool{false})...)
		}
	case len(c.Args) != 2 || !slices.ContainsFunc(c.Args, s.right.Covers):
		// Arithmetic is followed only where one of its two operands is the right value itself.
	case (name == "+" || name == "-") && numeric, name == "-" && onOneClock(c.Args[0].Type(), c.Args[1].Type()):
		list = s.through(c, [2]bool{small, small == (name == "+")})
		// A second sum could meet an infinity from the first, and give a NaN out of order.
		list = slices.DeleteFunc(list, func(b bound) bool { return b.computed })
		for i := range list {
			list[i].computed = true
		}
	}
	return list
}

// onOneClock reports whether the difference of two times grows with the first, whatever the calendar does.
func onOneClock(a, b *column.Type) bool {
	return a.Equal(b) && (a.Kind == column.Date || a.Kind == column.Timestamp && a.Zone == "")
}

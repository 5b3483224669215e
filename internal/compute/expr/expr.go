// Package expr holds typed expressions, and evaluates them on batches.
//
// expr.go has the kinds of expression and the ways to walk them, equal.go compares them, and format.go prints them.
// program.go compiles expressions into a [Program], in which each distinct subexpression is computed once. eval.go
// runs its calls, with dictionary.go's shortcut for dictionary columns. lazy.go runs AND, OR, CASE and coalesce,
// which must not evaluate every operand on every row. growth.go takes fewer rows at a time where results are large.
package expr

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
)

// Expr is a typed expression. It is never changed once made.
type Expr interface {
	Type() *column.Type
	// Inputs returns the operands.
	Inputs() []Expr
	// With returns a copy that has other operands.
	With(inputs []Expr) Expr
}

// ID identifies a column throughout one statement's plan.
type ID int32

// Col refers to a column.
type Col struct {
	ID   ID
	Name string // for people only
	T    *column.Type
}

// Const is a constant: a vector of one row.
type Const struct{ Value *column.Vector }

// Call applies an operator, a cast or a function to arguments that already have its types.
type Call struct {
	Fn   *function.Scalar
	Args []Expr
}

// Form names an expression that does not evaluate every operand on every row.
type Form uint8

// The forms. An operand raises no error for a row that an earlier operand has settled.
const (
	And      Form = iota // any number of Bool operands
	Or                   // any number of Bool operands
	Coalesce             // operands of the result's type
	Case                 // condition, result, ..., then the ELSE result, which is always there
)

// Lazy is a Form with its operands.
type Lazy struct {
	Form Form
	Args []Expr
}

// Type implements Expr.
func (e *Col) Type() *column.Type { return e.T }

// Inputs implements Expr.
func (e *Col) Inputs() []Expr { return nil }

// With implements Expr.
func (e *Col) With([]Expr) Expr { return e }

// Type implements Expr.
func (e *Const) Type() *column.Type { return e.Value.Type }

// Inputs implements Expr.
func (e *Const) Inputs() []Expr { return nil }

// With implements Expr.
func (e *Const) With([]Expr) Expr { return e }

// Type implements Expr.
func (e *Call) Type() *column.Type { return e.Fn.Result }

// Inputs implements Expr.
func (e *Call) Inputs() []Expr { return e.Args }

// With implements Expr.
func (e *Call) With(inputs []Expr) Expr { return &Call{e.Fn, inputs} }

// Type implements Expr.
func (e *Lazy) Type() *column.Type { return e.Args[len(e.Args)-1].Type() }

// Inputs implements Expr.
func (e *Lazy) Inputs() []Expr { return e.Args }

// With implements Expr.
func (e *Lazy) With(inputs []Expr) Expr { return &Lazy{e.Form, inputs} }

// Walk calls visit on e and, while it returns true, on what lies below.
func Walk(e Expr, visit func(Expr) bool) {
	if visit(e) {
		for _, in := range e.Inputs() {
			Walk(in, visit)
		}
	}
}

// Rewrite rebuilds e from the leaves up, passing each node through f.
func Rewrite(e Expr, f func(Expr) Expr) Expr {
	inputs := e.Inputs()
	changed := false
	for i, in := range e.Inputs() {
		if out := Rewrite(in, f); out != in {
			if !changed {
				inputs = slices.Clone(inputs)
				changed = true
			}
			inputs[i] = out
		}
	}
	if changed {
		e = e.With(inputs)
	}
	return f(e)
}

// Columns lists the columns that the expressions use, each once, in the order met.
func Columns(exprs ...Expr) []*Col {
	var cols []*Col
	seen := map[ID]bool{}
	for _, e := range exprs {
		Walk(e, func(e Expr) bool {
			if c, ok := e.(*Col); ok && !seen[c.ID] {
				seen[c.ID] = true
				cols = append(cols, c)
			}
			return true
		})
	}
	return cols
}

func anyCall(e Expr, test func(*function.Scalar) bool) bool {
	if c, ok := e.(*Call); ok && test(c.Fn) {
		return true
	}
	return slices.ContainsFunc(e.Inputs(), func(in Expr) bool { return anyCall(in, test) })
}

// Volatile reports whether e may differ between two evaluations on one row.
func Volatile(e Expr) bool { return anyCall(e, func(f *function.Scalar) bool { return f.Volatile }) }

// Total reports whether e can never fail.
func Total(e Expr) bool { return !anyCall(e, func(f *function.Scalar) bool { return !f.Total }) }

package plan

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
)

// The Boolean constants.
var (
	True  = &expr.Const{Value: column.BoolScalar(true)}
	False = &expr.Const{Value: column.BoolScalar(false)}
)

// Null returns the null of a type.
func Null(t *column.Type) *expr.Const { return &expr.Const{Value: column.Nulls(t, 1)} }

// IDs hands out column identities.
type IDs struct{ Last expr.ID }

// New makes a column.
func (g *IDs) New(name string, t *column.Type) *expr.Col {
	g.Last++
	return &expr.Col{ID: g.Last, Name: name, T: t}
}

// Like makes a column with the name and type of each of cols.
func (g *IDs) Like(cols []*expr.Col) []*expr.Col {
	out := make([]*expr.Col, len(cols))
	for i, c := range cols {
		out[i] = g.New(c.Name, c.T)
	}
	return out
}

// Reuse returns a new reader of a shared subplan.
func (g *IDs) Reuse(s *Shared) *Reuse { return &Reuse{s, g.Like(s.Root.Columns())} }

// And joins conditions. It returns nil for none.
func And(conds ...expr.Expr) expr.Expr { return connect(expr.And, conds) }

// Or is And for alternatives.
func Or(conds ...expr.Expr) expr.Expr { return connect(expr.Or, conds) }

func connect(form expr.Form, conds []expr.Expr) expr.Expr {
	var flat []expr.Expr
	for _, c := range conds {
		flat = appendOperands(flat, form, c)
	}
	switch len(flat) {
	case 0:
		return nil
	case 1:
		return flat[0]
	}
	return &expr.Lazy{Form: form, Args: flat}
}

// Conjuncts splits a condition, which may be nil, at its ANDs.
func Conjuncts(e expr.Expr) []expr.Expr { return appendOperands(nil, expr.And, e) }

// Disjuncts splits a condition at its ORs.
func Disjuncts(e expr.Expr) []expr.Expr { return appendOperands(nil, expr.Or, e) }

func appendOperands(list []expr.Expr, form expr.Form, e expr.Expr) []expr.Expr {
	if l, ok := e.(*expr.Lazy); ok && l.Form == form {
		for _, in := range l.Args {
			list = appendOperands(list, form, in)
		}
	} else if e != nil {
		list = append(list, e)
	}
	return list
}

// Operands returns the arguments of e if it calls the named function, else nil.
func Operands(e expr.Expr, name string) []expr.Expr {
	if c, ok := e.(*expr.Call); ok && c.Fn.Name == name {
		return c.Args
	}
	return nil
}

// IsConst reports whether e is a constant.
func IsConst(e expr.Expr) bool {
	_, ok := e.(*expr.Const)
	return ok
}

// Fold evaluates e if its operands are constants. An expression that fails stays as it is, and so fails
// only if a row reaches it. A bug in a function or a cancellation is not put off like that: Fold panics with it.
func Fold(e expr.Expr) expr.Expr {
	switch e := e.(type) {
	case *expr.Col, *expr.Const:
		return e
	case *expr.Call:
		if e.Fn.Volatile {
			return e
		}
	}
	if slices.ContainsFunc(e.Inputs(), func(in expr.Expr) bool { return !IsConst(in) }) {
		return e
	}
	v, err := fold(e)
	if err == nil {
		return &expr.Const{Value: v}
	}
	if kind := errs.KindOf(err); kind == errs.Internal || kind == errs.Cancelled {
		panic(errs.New(kind, "%w", err))
	}
	return e
}

func fold(e expr.Expr) (v *column.Vector, err error) {
	defer errs.Recover(&err)
	return expr.Fold(e)
}

// Size counts the nodes of an expression.
func Size(e expr.Expr) int {
	n := 1
	for _, in := range e.Inputs() {
		n += Size(in)
	}
	return n
}

package plan

import (
	"hash/maphash"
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
// only if a row reaches it. A bug in a function is not put off like that: Fold panics with it.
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
	if errs.KindOf(err) == errs.Internal {
		panic(errs.New(errs.Internal, "%w", err))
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

// Mapping gives columns their replacements.
type Mapping map[expr.ID]expr.Expr

// Map pairs each column of from with its counterpart in to.
func Map[E expr.Expr](from []*expr.Col, to []E) Mapping {
	m := make(Mapping, len(from))
	for i, c := range from {
		m[c.ID] = to[i]
	}
	return m
}

// Apply returns e, which may be nil, with its columns replaced.
func (m Mapping) Apply(e expr.Expr) expr.Expr {
	if e == nil || len(m) == 0 {
		return e
	}
	return expr.Rewrite(e, func(e expr.Expr) expr.Expr {
		if c, ok := e.(*expr.Col); ok && m[c.ID] != nil {
			return m[c.ID]
		}
		return e
	})
}

// Update replaces the columns in every expression of one operator.
func (m Mapping) Update(n Node) { Exprs(n, func(e *expr.Expr) { *e = m.Apply(*e) }) }

// ColSet is a set of columns.
type ColSet map[expr.ID]bool

// SetOf returns the set of the columns.
func SetOf(cols []*expr.Col) ColSet {
	s := make(ColSet, len(cols))
	for _, c := range cols {
		s[c.ID] = true
	}
	return s
}

// Add adds the columns that e uses.
func (s ColSet) Add(e expr.Expr) {
	if c, ok := e.(*expr.Col); ok {
		s[c.ID] = true
	}
	for _, in := range e.Inputs() {
		s.Add(in)
	}
}

// Touches reports whether e uses a column of the set.
func (s ColSet) Touches(e expr.Expr) bool {
	if c, ok := e.(*expr.Col); ok {
		return s[c.ID]
	}
	return slices.ContainsFunc(e.Inputs(), s.Touches)
}

// Covers reports whether e uses no column outside the set.
func (s ColSet) Covers(e expr.Expr) bool {
	if c, ok := e.(*expr.Col); ok {
		return s[c.ID]
	}
	for _, in := range e.Inputs() {
		if !s.Covers(in) {
			return false
		}
	}
	return true
}

// Index numbers distinct expressions in the order added. The zero value is empty.
type Index struct {
	List    []expr.Expr
	buckets map[uint64][]int
}

// Find returns the number of an expression equal to e, or -1.
func (x *Index) Find(e expr.Expr) int {
	if len(x.List) == 0 {
		return -1
	}
	return x.find(e, Hash(e))
}

func (x *Index) find(e expr.Expr, hash uint64) int {
	for _, i := range x.buckets[hash] {
		if x.List[i] == e || expr.Equal(x.List[i], e) {
			return i
		}
	}
	return -1
}

// Add returns e's number, and whether e is new.
func (x *Index) Add(e expr.Expr) (int, bool) {
	hash := Hash(e)
	if i := x.find(e, hash); i >= 0 {
		return i, false
	}
	if x.buckets == nil {
		x.buckets = map[uint64][]int{}
	}
	x.buckets[hash] = append(x.buckets[hash], len(x.List))
	x.List = append(x.List, e)
	return len(x.List) - 1, true
}

var seed = maphash.MakeSeed()

// Hash returns a number that expressions written alike share.
func Hash(e expr.Expr) (h uint64) {
	switch e := e.(type) {
	case *expr.Col:
		h = uint64(e.ID)
	case *expr.Call:
		h = maphash.String(seed, e.Fn.Name)
	case *expr.Const:
		if !e.Value.IsNull(0) {
			h = maphash.String(seed, e.Value.Format(0))
		}
	}
	for _, in := range e.Inputs() {
		h = (h+1)*0x9e3779b97f4a7c15 ^ Hash(in)
	}
	return h
}

// IDsAfter returns identities that no column of a plan has.
func IDsAfter(root Node) (g IDs) {
	note := func(n Node) { Defines(n, func(c **expr.Col) { g.Last = max(g.Last, (*c).ID) }) }
	Walk(root, note)
	for _, s := range Subplans(root) {
		Walk(s.Root, note)
	}
	return g
}

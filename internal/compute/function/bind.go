package function

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
)

// Inside this package a fault is raised, and the exported entry points turn it back into an error. That is
// what lets an entry of the table be a plain Go function such as math.Sqrt or strings.Repeat.

// fail raises a fault in a value.
func fail(format string, args ...any) { panic(errs.New(errs.Data, format, args...)) }

// refuse raises a fault in the call itself.
func refuse(format string, args ...any) { panic(errs.New(errs.Invalid, format, args...)) }

// must raises err, if there is one.
func must[T any](value T, err error) T {
	if err != nil {
		panic(errs.Default(errs.Invalid, err))
	}
	return value
}

// evaluator computes n rows.
type evaluator func(args []*vector, n int) *vector

// overload is one signature of a function.
type overload struct {
	params []*typ // types, or the patterns of coerce.go
	result *typ   // nil if binding decides
	traits
	bind       func(*call) evaluator
	accumulate func(*call) func() Accumulator // in place of bind, for an aggregate
}

type traits uint8

const (
	variadic  traits = 1 << iota // the last parameter comes any number of times
	seesNulls                    // a null argument need not give null
	total                        // never fails
	volatile                     // differs from call to call
	ordered                      // an aggregate that depends on the order of rows
)

func (o overload) with(t traits) overload {
	o.traits |= t
	return o
}

// call is a use of a function while it is bound. Binding may change types, result and traits.
type call struct {
	env    *Env
	name   string
	alias  string // the name as it was called
	args   []Arg
	types  []*typ
	result *typ
	traits
	absorbed  int
	fromRanks func(counts []int32, nth func(ranks []int32) *vector) *vector
}

// sig is an overload that binds by hand.
func sig(bind func(*call) evaluator, result *typ, params ...*typ) overload {
	return overload{params: params, result: result, bind: bind}
}

// always binds to one evaluator, whatever the types.
func always(eval evaluator) func(*call) evaluator { return func(*call) evaluator { return eval } }

// constant returns argument i under its bound type, or nil if it varies by row.
func (c *call) constant(i int) *vector {
	if c.args[i].Const == nil {
		return nil
	}
	return castTo(c.env, c.args[i].Const, c.types[i], false)
}

// fixed returns argument i, which must be a constant that is not null.
func fixed[T any](c *call, i int) T {
	v := c.constant(i)
	if v == nil || v.IsNull(0) {
		refuse("argument %d of %s must be a constant that is not null", i+1, c.name)
	}
	return read[T](v).at(0)
}

// isNull reports whether argument i is the constant null, or a parameter that has no value yet.
func (c *call) isNull(i int) bool {
	return c.args[i].Type.Kind == column.Null || c.args[i].Const != nil && c.args[i].Const.IsNull(0)
}

// option is fixed for an argument that may be left out, or be null.
func option[T any](c *call, i int, otherwise T) T {
	if i >= len(c.args) || c.isNull(i) {
		return otherwise
	}
	return fixed[T](c, i)
}

func (env *Env) zone() string {
	if env == nil {
		return "UTC"
	}
	return cmp.Or(env.Zone, "UTC")
}

func zoneOf(t *typ) *time.Location { return must(chrono.Zone(t.Zone)) }

// resolve picks the overload whose implicit casts cost least; the first, among equals.
func resolve(env *Env, name string, args []Arg) (*call, *overload) {
	e := lookup(name)
	if e == nil {
		panic(unknownFunction(name))
	}
	var best *overload
	c, bestCost, types := &call{env: env, name: e.name(), alias: strings.ToLower(name), args: args}, 0, make([]*typ, len(args))
	for i := range e.overloads {
		if cost, ok := e.overloads[i].match(env, args, types); ok && (best == nil || cost < bestCost) {
			best, bestCost, c.types = &e.overloads[i], cost, slices.Clone(types)
		}
	}
	if best == nil {
		refuse("%s does not take (%s); it takes %s", name, joinTypes(argTypes(args)), e.signatures())
	}
	c.result, c.traits = best.result, best.traits
	return c, best
}

func (o *overload) match(env *Env, args []Arg, types []*typ) (cost int, ok bool) {
	if len(args) != len(o.params) && (o.traits&variadic == 0 || len(args) < len(o.params)-1) {
		return 0, false
	}
	for i, a := range args {
		t, price := coerce(env, a, o.params[min(i, len(o.params)-1)])
		if t == nil {
			return 0, false
		}
		if a.Type.Kind == column.Null && t.Kind == column.Duration {
			price += 100 // NULL / 2 is a number, as in DuckDB, which has no DURATION
		}
		types[i], cost = t, cost+price
	}
	return cost, true
}

func argTypes(args []Arg) []*typ { return mapped(args, func(a Arg) *typ { return a.Type }) }

func mapped[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func joinTypes(types []*typ) string { return strings.Join(mapped(types, paramName), ", ") }

// signatures lists what a function takes, with its run of integer overloads as one.
func (e *entry) signatures() string {
	var list []string
	everyInteger := slices.ContainsFunc(e.overloads, func(o overload) bool { return slices.Contains(o.params, tUint16) })
	for _, o := range e.overloads {
		names := mapped(o.params, func(t *typ) string {
			if everyInteger && t.IsInteger() {
				return "integer"
			}
			return paramName(t)
		})
		if o.traits&variadic != 0 {
			names[len(names)-1] += "..."
		}
		if s := "(" + strings.Join(names, ", ") + ")"; !slices.Contains(list, s) {
			list = append(list, s)
		}
	}
	return strings.Join(list, ", ")
}

// BindScalar binds an operator, by its symbol, or a scalar function.
func BindScalar(env *Env, name string, args []Arg) (_ *Scalar, err error) {
	defer errs.Recover(&err)
	if IsAggregate(name) {
		refuse("the aggregate %s is not allowed here", name)
	}
	c, o := resolve(env, name, args)
	return c.scalar(o.bind(c)), nil
}

// scalar finishes a call. A call on constants is computed once, and a strict one with a null constant not at all.
func (c *call) scalar(eval evaluator) *Scalar {
	s := &Scalar{
		Name: c.name, Args: c.types, Result: c.result, Absorbed: c.absorbed,
		Strict: c.traits&seesNulls == 0, Volatile: c.traits&volatile != 0, Total: c.traits&total != 0,
	}
	if s.Strict && slices.ContainsFunc(c.args, func(a Arg) bool { return a.Const != nil && a.Const.IsNull(0) }) {
		eval = func(_ []*vector, n int) *vector { return column.Nulls(s.Result, 1).Repeat(0, n) }
	}
	s.Eval = func(args []*vector, n int) (out *vector, err error) {
		defer errs.Recover(&err)
		if n == 0 {
			return column.Nulls(s.Result, 0), nil
		}
		same := !s.Volatile
		for _, a := range args {
			if s.Strict && (a.Type.Kind == column.Null || a.Layout == column.Const && a.IsNull(0)) {
				return column.Nulls(s.Result, 1).Repeat(0, n), nil
			}
			same = same && a.Layout == column.Const
		}
		if same {
			out = eval(mapped(args, func(a *vector) *vector { return a.Base }), 1).Repeat(0, n)
		} else {
			out = eval(args, n)
		}
		if out.Type != s.Result {
			out = out.As(s.Result)
		}
		return out, nil
	}
	return s
}

// apply binds and runs another function of the table.
func apply(env *Env, name string, args ...*vector) *vector {
	s := must(BindScalar(env, name, mapped(args, func(v *vector) Arg { return Arg{Type: v.Type} })))
	cast := make([]*vector, len(args))
	for i, v := range args {
		cast[i] = castTo(env, v, s.Args[i], false)
	}
	return must(s.Eval(cast, args[0].Len))
}

// BindAggregate binds an aggregate function. count(*) is count with no arguments.
func BindAggregate(env *Env, name string, args []Arg) (_ *Aggregate, err error) {
	defer errs.Recover(&err)
	if lookup(name) != nil && !IsAggregate(name) {
		refuse("%s is not an aggregate", name)
	}
	c, o := resolve(env, name, args)
	create := o.accumulate(c)
	a := &Aggregate{Name: c.name, Args: c.types, Result: c.result, Ordered: c.traits&ordered != 0, New: create}
	if c.fromRanks != nil {
		a.FromRanks = func(counts []int32, nth func([]int32) *vector) (_ *vector, err error) {
			defer errs.Recover(&err)
			return c.fromRanks(counts, nth), nil
		}
	}
	return a, nil
}

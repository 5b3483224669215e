package function

import (
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// resolve picks the overload whose implicit casts cost least; the first, among equals.
func resolve(env *Env, name string, args []Arg) (*call, *overload) {
	e := lookup(name)
	if e == nil {
		panic(unknownFunction(name))
	}
	args = admit(e.name(), args)
	c := &call{env: env, name: e.name(), alias: strings.ToLower(name), args: args}
	var best *overload
	bestCost := 0
	types := make([]*typ, len(args))
	for i := range e.overloads {
		cost, ok := e.overloads[i].match(env, args, types)
		if ok && (best == nil || cost < bestCost) {
			best = &e.overloads[i]
			bestCost = cost
			c.types = slices.Clone(types)
		}
	}
	if best == nil {
		given := argTypes(args)
		refuse("%s does not take (%s)%s; it takes %s", name, joinTypes(given), storageHint(given...), e.signatures())
	}
	c.result = best.result
	c.traits = best.traits
	return c, best
}

// match reports whether the overload takes args, and at what cost. It fills types with what each is cast to.
func (o *overload) match(env *Env, args []Arg, types []*typ) (cost int, ok bool) {
	fitsVariadic := o.traits&variadic != 0 && len(args) >= len(o.params)-1
	if len(args) != len(o.params) && !fitsVariadic {
		return 0, false
	}
	for i, a := range args {
		t, price := coerce(env, a, o.params[min(i, len(o.params)-1)])
		if t == nil {
			return 0, false
		}
		if a.Type.Kind == column.Null && t.Kind == column.Duration {
			price += costNullAsDuration
		}
		types[i] = t
		cost += price
	}
	return cost, true
}

func argTypes(args []Arg) []*typ { return mapped(args, func(a Arg) *typ { return a.Type }) }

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
		Name:     c.name,
		Args:     c.types,
		Result:   c.result,
		Absorbed: c.absorbed,
		Env:      c.env,
		Strict:   c.traits&seesNulls == 0,
		Volatile: c.traits&volatile != 0,
		Total:    c.traits&total != 0,
	}
	isNullConstant := func(a Arg) bool { return a.Const != nil && a.Const.IsNull(0) }
	if s.Strict && slices.ContainsFunc(c.args, isNullConstant) {
		eval = func(_ *Meter, _ []*vector, n int) *vector { return column.Nulls(s.Result, 1).Repeat(0, n) }
	}
	s.Run = func(m *Meter, args []*vector, n int) (out *vector, _ error) {
		if n == 0 {
			return column.Nulls(s.Result, 0), nil
		}
		for _, a := range args {
			allNull := a.Type.Kind == column.Null || a.Layout == column.Const && a.IsNull(0)
			if s.Strict && allNull {
				return column.Nulls(s.Result, 1).Repeat(0, n), nil
			}
		}
		if !s.Volatile && allConstant(args) {
			out = eval(m, mapped(args, func(a *vector) *vector { return a.Base }), 1).Repeat(0, n)
		} else {
			out = eval(m, args, n)
		}
		if out.Type != s.Result {
			out = out.As(s.Result)
		}
		return out, nil
	}
	return s
}

// apply binds and runs another function of the table.
func apply(m *Meter, env *Env, name string, args ...*vector) *vector {
	s := must(BindScalar(env, name, mapped(args, func(v *vector) Arg { return Arg{Type: v.Type} })))
	cast := make([]*vector, len(args))
	for i, v := range args {
		cast[i] = caster{env: env}.cast(m, v, s.Args[i])
	}
	return must(s.Call(m, cast, args[0].Len))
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

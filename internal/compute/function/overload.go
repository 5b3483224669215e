package function

import (
	"slices"
)

// evaluator computes n rows.
type evaluator func(m *Meter, args []*vector, n int) *vector

// overload is one signature of a function.
type overload struct {
	params []*typ // types, or the patterns of coerce.go
	result *typ   // nil if binding decides
	traits
	bind       func(*call) evaluator
	accumulate func(*call) func() Accumulator // in place of bind, for an aggregate
}

// traits are what the binder and the optimiser need to know of an overload.
type traits uint8

const (
	variadic  traits = 1 << iota // the last parameter comes any number of times
	seesNulls                    // a null argument need not give null
	total                        // never fails
	volatile                     // differs from call to call
	ordered                      // an aggregate that depends on the order of rows
)

// with adds traits.
func (o overload) with(t traits) overload {
	o.traits |= t
	return o
}

// sig is an overload that binds by hand.
func sig(bind func(*call) evaluator, result *typ, params ...*typ) overload {
	return overload{params: params, result: result, bind: bind}
}

// always binds to one evaluator, whatever the types.
func always(eval evaluator) func(*call) evaluator { return func(*call) evaluator { return eval } }

// taking gives an overload other parameters, with the same Go types.
func (o overload) taking(params ...*typ) overload {
	o.params = params
	return o
}

// giving gives an overload another result, with the same Go type.
func (o overload) giving(result *typ) overload {
	o.result = result
	return o
}

// prepared runs adjust on a call before the overload binds it.
func (o overload) prepared(adjust func(*call)) overload {
	bind := o.bind
	o.bind = func(c *call) evaluator {
		adjust(c)
		return bind(c)
	}
	return o
}

// swapped returns a binary overload with its arguments the other way round.
func (o overload) swapped() overload {
	bind := o.bind
	o.params = []*typ{o.params[1], o.params[0]}
	o.bind = func(c *call) evaluator {
		c.args = []Arg{c.args[1], c.args[0]}
		slices.Reverse(c.types)
		eval := bind(c)
		slices.Reverse(c.types)
		return func(m *Meter, args []*vector, n int) *vector { return eval(m, []*vector{args[1], args[0]}, n) }
	}
	return o
}

// upTo returns the overloads that leave out the last parameters, down to the fewest given.
func (o overload) upTo(fewest int) (all []overload) {
	for n := fewest; n <= len(o.params); n++ {
		all = append(all, o.taking(o.params[:n]...))
	}
	return all
}

// sameAsFirst makes the result's type the first argument's.
func sameAsFirst(c *call) { c.result = c.types[0] }

// first is the evaluator that returns its first argument.
func first(_ *Meter, args []*vector, _ int) *vector { return args[0] }

// unchanged returns its argument.
func unchanged(t *typ) overload { return sig(always(first), nil, t).prepared(sameAsFirst).with(total) }

package function

import (
	"reflect"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// reducer defines an aggregate by a state whose zero value has seen no rows.
type reducer[S any] struct {
	// nullable counts the leading arguments that may be null. A row with a null in any other is skipped.
	nullable int
	// update adds row i to the state of groups[i].
	update func(a *accumulator[S], groups []int32, args []*vector)
	// updateAll, if set, adds every row to one state.
	updateAll func(a *accumulator[S], state *S, args []*vector)
	// merge adds the state from, whose rows count as later, to the state into.
	merge func(a *accumulator[S], into, from *S)
	// result returns one row for each state.
	result func(states []S) *vector
}

// accumulator is the one implementation of Accumulator, besides the one that counts.
type accumulator[S any] struct {
	*reducer[S]
	states []S
	heap   int64 // the bytes that states point to
}

func (r reducer[S]) create() Accumulator { return &accumulator[S]{reducer: &r} }

// agg is an overload of an aggregate.
func agg[S any](bind func(*call) reducer[S], result *typ, params ...*typ) overload {
	accumulate := func(c *call) func() Accumulator { return bind(c).create }
	return overload{params: params, result: result, accumulate: accumulate}
}

// extended returns states with at least n items. It doubles, so that growing by a batch at a time is linear.
func extended[S any](states []S, n int) []S {
	if n > cap(states) {
		states = append(make([]S, 0, max(n, 2*cap(states))), states...)
	}
	return states[:max(n, len(states))]
}

func (a *accumulator[S]) Grow(n int) { a.states = extended(a.states, n) }

func (a *accumulator[S]) Size() int64 {
	return int64(cap(a.states))*int64(reflect.TypeFor[S]().Size()) + a.heap
}

// firstGroup stands in for nil groups. Nothing writes to it.
var firstGroup [column.BatchRows]int32

func (a *accumulator[S]) Update(groups []int32, args []*vector, n int) (err error) {
	defer errs.Recover(&err)
	if valid := allValid(args[a.nullable:], n); valid.Count(n) < n {
		rows := valid.Rows(n)
		n = len(rows)
		if groups != nil {
			groups = mapped(rows, func(r int32) int32 { return groups[r] })
		}
		args = slices.Clone(args)
		for i, v := range args {
			if i >= a.nullable && v.Layout != column.Const { // the rows have no null here, so their bits are not taken
				v = new(*v)
				v.Valid = nil
			}
			args[i] = v.Take(rows)
		}
	}
	if n == 0 {
		return nil
	}
	if slices.ContainsFunc(args, func(v *vector) bool { return v.Layout == column.Const }) {
		args = mapped(args, (*vector).Expand)
	}
	switch {
	case groups != nil:
		a.update(a, groups[:n], args)
	case a.updateAll != nil:
		a.updateAll(a, &a.states[0], args)
	case n <= len(firstGroup):
		a.update(a, firstGroup[:n], args)
	default:
		a.update(a, make([]int32, n), args)
	}
	return nil
}

func (a *accumulator[S]) Merge(other Accumulator, from, into []int32) (err error) {
	defer errs.Recover(&err)
	states := other.(*accumulator[S]).states
	for i, g := range from {
		a.merge(a, &a.states[into[i]], &states[g])
	}
	return nil
}

func (a *accumulator[S]) Result(lo, hi int) (_ *vector, err error) {
	defer errs.Recover(&err)
	return a.result(a.states[lo:hi]), nil
}

// setBytes replaces a state's bytes, and accounts for their growth.
func setBytes(heap *int64, state *[]byte, value []byte) {
	*heap += int64(cap(value) - cap(*state))
	*state = value
}

// results makes a reducer's result of a function on one state, which returns false for null.
func results[S, R any](t *typ, f func(*S) (R, bool)) func([]S) *vector {
	return func(states []S) *vector {
		values := make([]R, len(states))
		valid := column.NewBitmap(len(states))
		all := true
		for i := range states {
			var ok bool
			values[i], ok = f(&states[i])
			valid.Put(i, ok)
			all = all && ok
		}
		if all {
			valid = nil
		}
		return write(t, values, valid)
	}
}

// builtResults is results for a function that appends one row to a builder.
func builtResults[S any](t *typ, f func(*column.Builder, *S)) func([]S) *vector {
	return func(states []S) *vector {
		b := column.NewBuilder(t, len(states))
		for i := range states {
			f(b, &states[i])
		}
		return b.Finish()
	}
}

// counter counts the rows whose argument, if there is one, is not null.
type counter struct{ counts []int64 }

func (c *counter) Grow(n int)  { c.counts = extended(c.counts, n) }
func (c *counter) Size() int64 { return 8 * int64(cap(c.counts)) }

func (c *counter) Update(groups []int32, args []*vector, n int) error {
	valid := allValid(args, n)
	counts := c.counts
	switch {
	case n == 0:
	case groups == nil:
		counts[0] += int64(valid.Count(n))
	case valid == nil:
		for _, g := range groups[:n] {
			counts[g]++
		}
	default:
		for i, g := range groups[:n] {
			counts[g] += int64(column.Bit(valid.Get(i)))
		}
	}
	return nil
}

func (c *counter) Merge(other Accumulator, from, into []int32) error {
	counts := other.(*counter).counts
	for i, g := range from {
		c.counts[into[i]] += counts[g]
	}
	return nil
}

func (c *counter) Result(lo, hi int) (*vector, error) {
	return column.New(tInt64, slices.Clone(c.counts[lo:hi]), nil), nil
}

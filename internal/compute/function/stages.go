package function

import (
	"reflect"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Stages computes an aggregate in steps, so that small groups can be combined into larger ones without their rows.
// The steps pass on the accumulator's own state, so an exact sum or mean stays exact.
type Stages struct {
	Partial *Aggregate // turns the rows of a group into a state
	Merge   *Aggregate // turns several states into one
	Finish  *Scalar    // turns a state into the result; nil if the state is the result
}

// maxStateBytes is the size of the largest state that is worth passing on as a value.
const maxStateBytes = 128

// Stages returns nil for an aggregate that depends on the order of its rows, or whose state is large or grows.
func (a *Aggregate) Stages() *Stages {
	if a.merge != nil {
		return &Stages{Partial: a, Merge: a.merge}
	}
	if a.Ordered {
		return nil
	}
	if (a.Name == "min" || a.Name == "max") && len(a.Args) == 1 && a.Args[0].Equal(a.Result) {
		return &Stages{Partial: a, Merge: a}
	}
	switch sample := a.New().(type) {
	case *counter:
		return &Stages{Partial: a, Merge: a.merging(a.Result, func() Accumulator { return &countMerger{} })}
	case stateHolder:
		if sample.hasPlainState() {
			return a.stateStages()
		}
	}
	return nil
}

// merging returns the Merge stage of a, for states of a type.
func (a *Aggregate) merging(state *typ, create func() Accumulator) *Aggregate {
	merge := &Aggregate{Name: "merge " + a.Name, Args: []*typ{state}, Result: state, New: create}
	merge.merge = merge
	return merge
}

// stateStages returns stages that pass each state on as a BLOB of its bytes.
func (a *Aggregate) stateStages() *Stages {
	create := func() stateHolder { return a.New().(stateHolder) }
	merge := a.merging(tBlob, func() Accumulator { return &stateWriter{stateHolder: create(), takesStates: true} })
	partial := &Aggregate{Name: "partial " + a.Name, Args: a.Args, Result: tBlob, merge: merge}
	partial.New = func() Accumulator { return &stateWriter{stateHolder: create()} }
	finish := &Scalar{Name: "finish " + a.Name, Args: []*typ{tBlob}, Result: a.Result}
	finish.Run = func(_ *Meter, args []*vector, rows int) (*vector, error) {
		holder := create()
		holder.setStates(args[0], rows)
		return holder.Result(0, rows)
	}
	return &Stages{Partial: partial, Merge: merge, Finish: finish}
}

// stateHolder is an accumulator with one Go value for each group.
type stateHolder interface {
	Accumulator
	// hasPlainState reports whether a state is small and holds no pointer. The other methods require that.
	hasPlainState() bool
	// stateBytes returns the states of groups lo to hi.
	stateBytes(lo, hi int) *vector
	// setStates makes a group of each of n states.
	setStates(states *vector, n int)
	// mergeStates adds state i to group groups[i], or all n to group 0 for nil groups.
	mergeStates(groups []int32, states *vector, n int)
}

func (a *accumulator[S]) hasPlainState() bool {
	t := reflect.TypeFor[S]()
	return t.Size() <= maxStateBytes && pointerFree(t)
}

func pointerFree(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return pointerFree(t.Elem())
	case reflect.Struct:
		for i := range t.NumField() {
			if !pointerFree(t.Field(i).Type) {
				return false
			}
		}
		return true
	}
	return reflect.Bool <= t.Kind() && t.Kind() <= reflect.Float64
}

func (a *accumulator[S]) stateBytes(lo, hi int) *vector {
	width := int32(reflect.TypeFor[S]().Size())
	offsets := make([]int32, hi-lo+1)
	for i := range offsets {
		offsets[i] = int32(i) * width
	}
	return column.NewStrings(tBlob, offsets, slices.Clone(mem.Bytes(a.states[lo:hi])), nil)
}

func (a *accumulator[S]) setStates(states *vector, n int) {
	a.states = make([]S, n)
	for i := range n {
		copy(mem.Bytes(a.states[i:i+1]), states.Bytes(i))
	}
}

func (a *accumulator[S]) mergeStates(groups []int32, states *vector, n int) {
	from := make([]S, 1)
	fromBytes := mem.Bytes(from)
	var group int32
	for i := range n {
		if groups != nil {
			group = groups[i]
		}
		copy(fromBytes, states.Bytes(i))
		a.merge(a, &a.states[group], &from[0])
	}
}

// stateWriter is an accumulator that gives its states in the place of results.
type stateWriter struct {
	stateHolder
	takesStates bool // its argument is states too
}

func (w *stateWriter) Update(groups []int32, args []*vector, n int) (err error) {
	if !w.takesStates {
		return w.stateHolder.Update(groups, args, n)
	}
	defer errs.Recover(&err)
	w.mergeStates(groups, args[0], n)
	return nil
}

func (w *stateWriter) Merge(other Accumulator, from, into []int32) error {
	return w.stateHolder.Merge(other.(*stateWriter).stateHolder, from, into)
}

func (w *stateWriter) Result(lo, hi int) (*vector, error) { return w.stateBytes(lo, hi), nil }

// countMerger adds up counts. Unlike a sum, it gives a BIGINT, and 0 for no rows.
type countMerger struct{ counter }

func (c *countMerger) Update(groups []int32, args []*vector, n int) error {
	var group int32
	for i, count := range column.Values[int64](args[0])[:n] {
		if groups != nil {
			group = groups[i]
		}
		c.counts[group] += count
	}
	return nil
}

func (c *countMerger) Merge(other Accumulator, from, into []int32) error {
	return c.counter.Merge(&other.(*countMerger).counter, from, into)
}

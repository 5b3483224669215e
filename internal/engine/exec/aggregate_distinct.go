package exec

import (
	"cmp"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/pick"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// distinctSet serves the DISTINCT calls that have the same arguments and filter. It removes repeats with an
// aggregation of its own, which is parallel and can spill even when there is one group. What is left follows
// the input, as rows that pass the filters of those calls alone.
type distinctSet struct {
	call   plan.AggregateCall
	cols   []int // of the input: the keys, then the arguments
	filter int   // or -1
	flag   int   // the column that is true for the set's rows
}

// isSet reports whether a call is a DISTINCT one that takes its rows in any order.
func isSet(c plan.AggregateCall) bool { return c.Distinct && !c.Fn.Ordered && len(c.Args) > 0 }

// bindCalls returns the sets that the calls need.
func (a *aggregation) bindCalls(calls []plan.AggregateCall, in *computed) (sets []distinctSet) {
	hasSets := slices.ContainsFunc(calls, isSet)
	for _, c := range calls {
		if !isSet(c) {
			a.bindPlainCall(c, in, hasSets)
			continue
		}
		at := slices.IndexFunc(sets, func(s distinctSet) bool {
			return slices.EqualFunc(c.Args, s.call.Args, expr.Equal) && c.Filter == nil && s.filter < 0
		})
		if at < 0 {
			s := distinctSet{call: c, cols: slices.Concat(a.keys, each(c.Args, in.add)), filter: -1}
			s.flag = in.addOwn(plan.False)
			if c.Filter != nil {
				s.filter = in.add(c.Filter)
			}
			at = len(sets)
			sets = append(sets, s)
		}
		a.calls = append(a.calls, aggregateCall{new: c.Fn.New, args: sets[at].cols[len(a.keys):], filter: sets[at].flag})
	}
	return sets
}

// bindPlainCall adds a call that needs no set. Beside sets, it gets a filter column of its own, which is null in the
// rows of the sets.
func (a *aggregation) bindPlainCall(c plan.AggregateCall, in *computed, hasSets bool) {
	filter := c.Filter
	if hasSets {
		c.Filter = nil
	}
	call := a.bindCall(c, in)
	if hasSets {
		call.filter = in.addOwn(cmp.Or(filter, expr.Expr(plan.True)))
	}
	a.calls = append(a.calls, call)
	a.ordered = a.ordered || c.Fn.Ordered
}

// distinctRows returns an aggregation that gives each row of such columns once.
func (t *task) distinctRows(cols []expr.Expr) *aggregation {
	all := each(column.Sequence(0, len(cols)), func(i int32) int { return int(i) })
	return &aggregation{task: t, keys: all, keyTypes: each(cols, expr.Expr.Type), output: all}
}

// runSets is run for an aggregation with sets. It reads the input once, into the sets and, if needsInput, into the
// groups. It then reads each set's distinct rows into the groups.
func (a *aggregation) runSets(open input, in []expr.Expr, sets []distinctSet, needsInput bool) (operator, error) {
	p := a.newPass(a.newGroups(), 0)
	passes := each(sets, func(s distinctSet) *pass {
		first := a.distinctRows(pick.At(in, s.cols))
		return first.newPass(first.newGroups(), 0)
	})
	// Every reading uses the same sinks of p, so that a worker keeps one table.
	var sinks []sink
	workers := 0 // of the reading at hand
	nextSink := func() sink {
		if workers == len(sinks) {
			sinks = append(sinks, p.newSink())
		}
		workers++
		return sinks[workers-1]
	}
	err := a.read(open, func() sink {
		own := nextSink()
		others := each(passes, (*pass).newSink)
		return func(b *column.Batch, part int) error {
			for i, s := range sets {
				if rows := filtered(b, s.cols, s.filter); rows.Len > 0 {
					if err := others[i](rows, part); err != nil {
						return err
					}
				}
			}
			if !needsInput {
				return nil
			}
			return own(b, part)
		}
	})
	nulls := &column.Batch{Cols: each(in, func(e expr.Expr) *column.Vector { return column.Nulls(e.Type(), 1) })}
	for i := 0; err == nil && i < len(sets); i++ {
		s := sets[i]
		rows := deferred(passes[i].result)
		passes[i] = nil // lets the set's tables go once they are read
		workers = 0
		err = a.read(func(*task) operator { return rows }, func() sink {
			own := nextSink()
			return func(b *column.Batch, part int) error {
				wide := nulls.Map(b.Len, func(v *column.Vector) *column.Vector { return v.Repeat(0, b.Len) })
				for k, at := range s.cols {
					wide.Cols[at] = b.Cols[k]
				}
				wide.Cols[s.flag] = plan.True.Value.Repeat(0, b.Len)
				return own(wide, part)
			}
		})
	}
	if err != nil {
		return nil, err
	}
	return p.result()
}

// filtered returns some columns of the rows for which another is true, or of all rows for -1.
func filtered(b *column.Batch, cols []int, filter int) *column.Batch {
	if filter < 0 {
		return pickColumns(b, cols)
	}
	return pickColumns(b, cols).Filter(b.Cols[filter].TrueRows())
}

package optimize

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

const (
	// maxRollupKeys is how many keys fit the mask of a grouping set.
	maxRollupKeys = 64
	// maxRollupSets bounds the search for each set's parent, which compares it with all the others.
	maxRollupSets = 4096
)

// groupingSet is one branch of the union that ROLLUP, CUBE or GROUPING SETS becomes.
type groupingSet struct {
	branch *plan.Project
	agg    *plan.Aggregate // the input of branch
	keys   []int           // the number of each key, among the keys of all the sets
	mask   uint64          // has a bit for each of those numbers
	parent *groupingSet    // the set that it is computed from, or nil for one that reads the rows
	states *plan.Shared    // gives the keys, and then the state of each call
}

// rollUp has each grouping set merge the groups of a finer one, so that only the finest sets read the rows.
func (o *optimizer) rollUp(node plan.Node) {
	union, ok := node.(*plan.Union)
	if !ok || len(union.All) > maxRollupSets {
		return
	}
	sets := groupingSets(union)
	if !findParents(sets) {
		return
	}
	var stages []*function.Stages
	for _, set := range sets {
		stages, ok = stagesOf(set.agg)
		if !ok {
			return
		}
	}
	for _, set := range sets {
		set.states = &plan.Shared{Name: "grouping set", Root: o.statesOf(set, stages)}
		reader := o.ids.Reuse(set.states)
		results := plan.Rename(reader, reader.Cols, set.agg.Columns())
		for i, s := range stages {
			at := len(set.keys) + i
			results.Items[at].Expr = finished(s, reader.Cols[at])
		}
		set.branch.Input = results
	}
}

// groupingSets returns the branches of a union if they all compute the same calls over one shared input, and else nil.
func groupingSets(union *plan.Union) (sets []*groupingSet) {
	var input *plan.Shared
	var calls []plan.AggregateCall
	var keys plan.Index
	for _, branch := range union.All {
		set, reader := asGroupingSet(branch)
		if set == nil {
			return nil
		}
		// Each branch has its own names for the input's columns, so its copy is restated in the input's.
		restated := plan.Clone(set.agg).(*plan.Aggregate)
		plan.Map(reader.Cols, reader.Of.Root.Columns()).Update(restated)
		if input == nil {
			input = reader.Of
			calls = restated.Calls
		}
		sameCall := func(a, b plan.AggregateCall) bool { return a.Fn == b.Fn && sameInput(a, b) }
		if reader.Of != input || !slices.EqualFunc(calls, restated.Calls, sameCall) {
			return nil
		}
		for _, key := range restated.Keys {
			number, _ := keys.Add(key.Expr)
			if number == maxRollupKeys {
				return nil
			}
			set.keys = append(set.keys, number)
			set.mask |= 1 << number
		}
		sets = append(sets, set)
	}
	return sets
}

// asGroupingSet returns nil unless a branch is a projection of an aggregate of a shared subplan.
func asGroupingSet(branch plan.Node) (*groupingSet, *plan.Reuse) {
	project, ok := branch.(*plan.Project)
	if !ok {
		return nil, nil
	}
	agg, ok := project.Input.(*plan.Aggregate)
	if !ok {
		return nil, nil
	}
	reader, ok := agg.Input.(*plan.Reuse)
	if !ok {
		return nil, nil
	}
	return &groupingSet{branch: project, agg: agg}, reader
}

// findParents sorts the sets, finest first. It gives each the coarsest earlier one that has all its keys, and reports
// whether it found any.
func findParents(sets []*groupingSet) (found bool) {
	slices.SortStableFunc(sets, func(a, b *groupingSet) int {
		return cmp.Compare(bits.OnesCount64(b.mask), bits.OnesCount64(a.mask))
	})
	for i, set := range sets {
		for _, finer := range slices.Backward(sets[:i]) {
			if set.mask&^finer.mask == 0 {
				set.parent = finer
				found = true
				break
			}
		}
	}
	return found
}

// statesOf returns the aggregate that gives a set's states. Its parent already has its own.
func (o *optimizer) statesOf(set *groupingSet, stages []*function.Stages) *plan.Aggregate {
	out := &plan.Aggregate{}
	addKey := func(like *expr.Col, value expr.Expr) {
		out.Keys = append(out.Keys, plan.Binding{Col: o.ids.New(like.Name, like.T), Expr: value})
	}
	if set.parent == nil {
		out.Input = set.agg.Input
		for _, key := range set.agg.Keys {
			addKey(key.Col, key.Expr)
		}
		for i, c := range set.agg.Calls {
			out.Calls = append(out.Calls, o.stageCall(stages[i].Partial, c.Filter, slices.Clone(c.Args)...))
		}
		return out
	}
	finer := o.ids.Reuse(set.parent.states)
	out.Input = finer
	for i, key := range set.agg.Keys {
		addKey(key.Col, finer.Cols[slices.Index(set.parent.keys, set.keys[i])])
	}
	for i, state := range finer.Cols[len(set.parent.keys):] {
		out.Calls = append(out.Calls, o.stageCall(stages[i].Merge, nil, state))
	}
	return out
}

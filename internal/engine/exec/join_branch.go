package exec

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/shortcut"
)

// branch is one way in which a join's condition can be true, as far as an index can test that.
type branch struct {
	keys   []plan.JoinKey
	bounds *bounds
	linked bool // a key or a bound compares the two sides
}

// maxBranches limits the indexes that a join keeps of its right rows.
const maxBranches = 64

// brancher takes a join's condition apart at its ORs.
type brancher struct {
	*plan.Join
	left, right plan.Side
}

// branchesOfCond returns branches of which every matching pair passes one, or nil if Cond has no OR that helps.
func (j *join) branchesOfCond() []branch {
	if j.Disabled.Has(shortcut.OrJoins) {
		return nil
	}
	b := brancher{Join: j.Join}
	b.left, b.right = j.Sides()
	ways := b.ways(j.Cond)
	if len(ways) < 2 {
		return nil
	}
	return each(ways, b.branch)
}

// ways returns lists of conjuncts, such that cond is true when all those of some list are.
func (b brancher) ways(cond expr.Expr) [][]expr.Expr {
	ways := [][]expr.Expr{nil}
	for _, c := range plan.Conjuncts(cond) {
		choices := b.choices(c)
		if choices == nil || len(ways)*len(choices) > maxBranches {
			for i := range ways {
				ways[i] = append(ways[i], c)
			}
			continue
		}
		var longer [][]expr.Expr
		for _, way := range ways {
			for _, choice := range choices {
				longer = append(longer, slices.Concat(way, choice))
			}
		}
		ways = longer
	}
	return ways
}

// choices returns the ways of an OR. It returns nil unless each narrows the search, and one compares the two sides.
func (b brancher) choices(or expr.Expr) (ways [][]expr.Expr) {
	if b.left.Covers(or) || b.right.Covers(or) {
		return nil
	}
	alternatives := alternativesOf(or)
	if len(alternatives) < 2 || len(alternatives) > maxBranches {
		return nil
	}
	for _, alternative := range alternatives {
		ways = append(ways, b.ways(alternative)...)
	}
	linked := false
	for _, way := range ways {
		branch := b.branch(way)
		if !branch.linked && branch.keys == nil {
			return nil
		}
		linked = linked || branch.linked
	}
	if !linked {
		return nil
	}
	return ways
}

// alternativesOf splits a condition at its ORs, and an IN into its equalities.
func alternativesOf(cond expr.Expr) []expr.Expr {
	args := plan.Operands(cond, "in")
	if args == nil || len(args) > maxBranches {
		return plan.Disjuncts(cond)
	}
	operand := function.Arg{Type: args[0].Type()}
	equals, err := function.BindScalar(&function.Env{}, "=", []function.Arg{operand, operand})
	if err != nil || !equals.Args[0].Equal(operand.Type) {
		return nil
	}
	return each(args[1:], func(item expr.Expr) expr.Expr {
		return &expr.Call{Fn: equals, Args: []expr.Expr{args[0], item}}
	})
}

// branch finds the keys and bounds among conjuncts. What they ask of one side alone becomes a key that must be true.
func (b brancher) branch(conjuncts []expr.Expr) (out branch) {
	var ofLeft, ofRight, ofBoth []expr.Expr
	for _, c := range conjuncts {
		key, isKey := plan.KeyOf(c, b.left, b.right)
		switch {
		case expr.Volatile(c):
		case b.left.Covers(c):
			ofLeft = append(ofLeft, c)
		case b.right.Covers(c):
			ofRight = append(ofRight, c)
		case isKey:
			out.keys = append(out.keys, key)
		default:
			ofBoth = append(ofBoth, c)
		}
	}
	out.bounds = boundsOf(b.Right, plan.And(ofBoth...))
	out.linked = out.keys != nil || out.bounds.list != nil
	if ofLeft != nil {
		out.keys = append(out.keys, plan.JoinKey{Left: plan.And(ofLeft...), Right: plan.True})
	}
	if ofRight != nil {
		out.keys = append(out.keys, plan.JoinKey{Left: plan.True, Right: plan.And(ofRight...)})
	}
	return out
}

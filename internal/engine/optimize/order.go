package optimize

import (
	"cmp"
	"math"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// orderJoins reorders each run of inner, semi and anti joins, and has every join hold its smaller side.
func (o *optimizer) orderJoins(node plan.Node) plan.Node {
	j, isJoin := node.(*plan.Join)
	if isJoin && reorderable(j) {
		g := &graph{optimizer: o, owner: map[expr.ID]int{}, index: map[[2]int]int{}}
		g.collect(j)
		return g.solve()
	}
	for _, in := range node.Inputs() {
		*in = o.orderJoins(*in)
	}
	if isJoin {
		o.holdSmaller(j)
	}
	return node
}

func reorderable(j *plan.Join) bool {
	filtersRows := j.Kind == plan.Inner || j.Kind == plan.Semi || j.Kind == plan.Anti
	volatile := j.Cond != nil && expr.Volatile(j.Cond)
	return filtersRows && j.AsOf == nil && !volatile
}

// swapped gives the kind of join that has the same result when the inputs change places.
var swapped = map[plan.JoinKind]plan.JoinKind{
	plan.Left:  plan.Right,
	plan.Right: plan.Left,
	plan.Full:  plan.Full,
	plan.Semi:  plan.RightSemi,
	plan.Anti:  plan.RightAnti,
}

// holdSmaller swaps the sides of an outer, semi or anti join. That gives up the order of the left side and
// makes the join track its matches, so it takes a clear gain.
func (o *optimizer) holdSmaller(j *plan.Join) {
	const (
		minRatio     = 2
		minExtraRows = 1000
	)
	kind, swappable := swapped[j.Kind]
	rightRows := o.rows(j.Right)
	if !swappable || j.AsOf != nil || j.Cond == nil {
		return
	}
	if rightRows > minRatio*o.rows(j.Left)+minExtraRows {
		j.Kind = kind
		j.Left, j.Right = j.Right, j.Left
	}
}

// step is a possible join of the trees a and b.
type step struct {
	a, b         int
	hashed       bool
	share        float64 // of the pairs, by the conditions that are not in a class
	keys, widest float64 // the product and the largest of the classes' domains
	baseA, baseB float64 // the largest table that has a key on each side
}

func (g *graph) size(s *step) float64 {
	// Columns of a compound key are far from independent: together they have no more values than a table has rows.
	keys := min(s.keys, max(s.widest, min(s.baseA, s.baseB)))
	return min(max(g.sizes[s.a]*g.sizes[s.b]*s.share/keys, 1), maxRows)
}

func (g *graph) cost(s *step) float64 {
	if s.hashed {
		return g.size(s)
	}
	return g.sizes[s.a] * g.sizes[s.b]
}

const (
	// maxSteps bounds the joins that are weighed against each other at a time. Only a graph of very many
	// relations has more, and then those written first are taken first.
	maxSteps = 256
	// maxMembers is how many members of one class are weighed at a time.
	maxMembers = maxSteps / 4
	// smallestMembers is how many of those are paired with the others. The best pair has one of the smallest trees.
	smallestMembers = 4
)

// newStep returns a cross join, to which conditions can be added.
func newStep(a, b int) step { return step{a: min(a, b), b: max(a, b), share: 1, keys: 1, widest: 1} }

// stepBetween returns the listed step for two trees, which it adds if there is none.
func (g *graph) stepBetween(a, b int) *step {
	pair := [2]int{min(a, b), max(a, b)}
	i, ok := g.index[pair]
	if !ok {
		i = len(g.listed)
		g.index[pair] = i
		g.listed = append(g.listed, newStep(a, b))
	}
	return &g.listed[i]
}

// steps lists the joins for which there is a condition. The list is good until the next call.
func (g *graph) steps() []step {
	clear(g.index)
	g.listed = g.listed[:0]
	var members []member
	for _, c := range g.classes {
		if len(g.listed) >= maxSteps {
			break
		}
		members = append(members[:0], c.members[:min(len(c.members), maxMembers)]...)
		slices.SortStableFunc(members, func(a, b member) int { return cmp.Compare(g.sizes[a.tree], g.sizes[b.tree]) })
		for i := range min(len(members), smallestMembers) {
			for _, other := range members[i+1:] {
				g.stepBetween(members[i].tree, other.tree).addKey(members[i], other, c.values)
			}
		}
	}
	for _, t := range g.others {
		a, b, ok := g.span(t.relations)
		if ok && a != b && len(g.listed) < 2*maxSteps {
			s := g.stepBetween(a, b)
			sides, _ := plan.Equality(t.Expr)
			s.hashed = s.hashed || sides != nil
			s.share *= g.share(t.Expr)
		}
	}
	return g.listed
}

// addKey adds the equality of two members of a class that has so many values.
func (s *step) addKey(a, b member, values float64) {
	if a.tree != s.a {
		a, b = b, a
	}
	s.hashed = true
	s.keys = min(s.keys*values, maxRows)
	s.widest = max(s.widest, values)
	s.baseA = max(s.baseA, a.base)
	s.baseB = max(s.baseB, b.base)
}

// crossJoin is the step of last resort, between the two smallest trees.
func (g *graph) crossJoin() *step {
	a, b := -1, -1
	for i, t := range g.trees {
		switch {
		case t == nil:
		case a < 0 || g.sizes[i] < g.sizes[a]:
			a, b = i, a
		case b < 0 || g.sizes[i] < g.sizes[b]:
			b = i
		}
	}
	if b < 0 {
		return nil
	}
	return new(newStep(a, b))
}

// solve puts the graph together, taking the cheapest join or semi join each time.
func (g *graph) solve() plan.Node {
	g.classify()
	for {
		g.classes = slices.DeleteFunc(g.classes, func(c class) bool { return len(c.members) < 2 })
		best := g.cheapestStep()
		cost := math.Inf(1)
		if best != nil {
			cost = g.cost(best)
		}
		semi, rows := g.cheapestSemi(cost)
		switch {
		case semi >= 0:
			g.applySemi(semi, rows)
		case best != nil:
			g.join(best)
		default:
			var rest []expr.Expr // only a graph of one relation has any left
			for _, t := range g.others {
				rest = append(rest, t.Expr)
			}
			return plan.Where(g.trees[0], rest...)
		}
	}
}

// cheapestStep returns nil once there is only one tree.
func (g *graph) cheapestStep() *step {
	var best *step
	for i := range g.steps() {
		if s := &g.listed[i]; best == nil || g.cost(s) < g.cost(best) {
			best = s
		}
	}
	if best == nil {
		return g.crossJoin()
	}
	return best
}

// cheapestSemi returns the semi join that leaves the fewest rows, and those rows. It returns -1 unless one has all its
// relations in one tree, and leaves fewer than limit.
func (g *graph) cheapestSemi(limit float64) (best int, rows float64) {
	best = -1
	rows = limit
	for i, s := range g.semis {
		a, b, ok := g.span(s.relations)
		if ok && a == b && g.sizes[a]*s.share < rows {
			best = i
			rows = g.sizes[a] * s.share
		}
	}
	return best, rows
}

func (g *graph) applySemi(i int, rows float64) {
	s := g.semis[i]
	tree := g.home[s.relations[0]]
	s.Left = g.trees[tree]
	g.holdSmaller(s.Join)
	g.put(tree, s.Join, max(rows, 1))
	g.semis = slices.Delete(g.semis, i, i+1)
}

// join joins tree s.b into tree s.a, on every condition that the two can now test.
func (g *graph) join(s *step) {
	var conds []expr.Expr
	for i := range g.classes {
		c := &g.classes[i]
		a, b := c.in(s.a), c.in(s.b)
		switch {
		case b < 0:
		case a < 0:
			c.members[b].tree = s.a
		default:
			x, y := c.members[a], c.members[b]
			conds = append(conds, call("=", x.Expr, y.Expr))
			kept := &c.members[min(a, b)]
			kept.tree = s.a
			kept.base = max(x.base, y.base)
			c.members = slices.Delete(c.members, max(a, b), max(a, b)+1)
		}
	}
	for r, tree := range g.home {
		if tree == s.b {
			g.home[r] = s.a
		}
	}
	g.others = slices.DeleteFunc(g.others, func(t term) bool {
		a, b, ok := g.span(t.relations)
		testable := ok && a == s.a && b == s.a
		if testable {
			conds = append(conds, t.Expr)
		}
		return testable
	})
	j := &plan.Join{Kind: plan.Inner, Left: g.trees[s.a], Right: g.trees[s.b], Cond: plan.And(conds...)}
	if g.rows(j.Right) > g.rows(j.Left) {
		j.Left, j.Right = j.Right, j.Left
	}
	g.put(s.a, j, g.size(s))
	g.trees[s.b] = nil
}

func (g *graph) put(tree int, node plan.Node, rows float64) {
	g.trees[tree] = node
	g.sizes[tree] = rows
	g.counts[node] = rows
}

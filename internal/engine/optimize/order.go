package optimize

import (
	"cmp"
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
	return j.AsOf == nil && (j.Kind == plan.Inner || j.Kind == plan.Semi || j.Kind == plan.Anti) &&
		(j.Cond == nil || !expr.Volatile(j.Cond))
}

var swapped = map[plan.JoinKind]plan.JoinKind{
	plan.Left: plan.Right, plan.Right: plan.Left, plan.Full: plan.Full, plan.Semi: plan.RightSemi, plan.Anti: plan.RightAnti,
}

// holdSmaller swaps the sides of an outer, semi or anti join. That gives up the order of the left side and
// makes the join track its matches, so it takes a clear gain.
func (o *optimizer) holdSmaller(j *plan.Join) {
	const worthwhile = 1000
	kind, ok := swapped[j.Kind]
	if right := o.rows(j.Right); ok && j.AsOf == nil && j.Cond != nil && right > 2*o.rows(j.Left)+worthwhile {
		j.Kind, j.Left, j.Right = kind, j.Right, j.Left
	}
}

// graph is a run of joins taken apart. It is put together greedily: the step that leaves the fewest rows
// comes first.
type graph struct {
	*optimizer
	trees   []plan.Node     // at first the relations; nil once joined into another
	home    []int           // the tree that holds each relation
	owner   map[expr.ID]int // the relation that gives each column
	conds   []expr.Expr
	classes []class
	others  []term
	semis   []semi

	sizes  []float64 // the rows of each tree
	listed []step
	index  map[[2]int]int // into listed
}

// term is an expression with the relations that it uses.
type term struct {
	expr.Expr
	relations []int
}

// class holds expressions that are all equal, so that any two make a key. It has at most one for each tree.
type class struct {
	members []member
	values  float64 // how many they are drawn from
}

type member struct {
	expr.Expr
	tree int
	base float64 // the largest table that has such a key in the tree
}

func (c *class) in(tree int) int {
	for i := range c.members {
		if c.members[i].tree == tree {
			return i
		}
	}
	return -1
}

// semi is a semi or an anti join, which acts as a filter on the relations that its condition uses.
type semi struct {
	*plan.Join
	relations []int
	share     float64
}

func (g *graph) collect(node plan.Node) {
	j, ok := node.(*plan.Join)
	if !ok || !reorderable(j) {
		node = g.orderJoins(node)
		g.sizes = append(g.sizes, g.rows(node))
		for _, c := range node.Columns() {
			g.owner[c.ID] = len(g.trees)
		}
		g.home, g.trees = append(g.home, len(g.trees)), append(g.trees, node)
		return
	}
	g.collect(j.Left)
	if j.Kind == plan.Inner {
		g.collect(j.Right)
		g.conds = append(g.conds, plan.Conjuncts(j.Cond)...)
		return
	}
	j.Right = g.orderJoins(j.Right)
	s := semi{Join: j, relations: []int{len(g.trees) - 1}, share: 0.9}
	for _, c := range plan.Conjuncts(j.Cond) {
		if sides, _ := equality(c); sides != nil && j.Kind == plan.Semi {
			rows := g.rows(j.Right)
			s.share = min(s.share, rows/max(g.originOf(sides[0]).values(), g.originOf(sides[1]).values()))
		}
	}
	if j.Cond != nil && g.term(j.Cond).relations != nil {
		s.relations = g.term(j.Cond).relations
	}
	g.semis = append(g.semis, s)
}

func (g *graph) term(e expr.Expr) term {
	t := term{Expr: e}
	for _, c := range expr.Columns(e) {
		if r, ok := g.owner[c.ID]; ok && !slices.Contains(t.relations, r) {
			t.relations = append(t.relations, r)
		}
	}
	return t
}

// classify sorts the conditions into classes of equal expressions, and the others.
func (g *graph) classify() {
	var members plan.Index
	var parent []int
	root := func(i int) int {
		for parent[i] != i {
			parent[i] = parent[parent[i]]
			i = parent[i]
		}
		return i
	}
	for _, c := range distinct(g.conds) {
		sides := plan.Operands(c, "=")
		if sides == nil || len(g.term(sides[0]).relations) != 1 || len(g.term(sides[1]).relations) != 1 {
			g.others = append(g.others, g.term(c))
			continue
		}
		var ends [2]int
		for i, side := range sides {
			var added bool
			if ends[i], added = members.Add(side); added {
				parent = append(parent, ends[i])
			}
		}
		parent[root(ends[1])] = root(ends[0])
	}
	g.classes = make([]class, len(parent))
	all := slices.Repeat([]origin{{rows: maxRows}}, len(parent))
	for i, e := range members.List {
		c, r := &g.classes[root(i)], g.term(e).relations[0]
		if k := c.in(r); k >= 0 {
			rows := g.rows(g.trees[r])
			g.trees[r] = g.pushFilters(g.trees[r], []expr.Expr{call("=", c.members[k].Expr, e)})
			g.counts[g.trees[r]] = rows
			continue
		}
		o, whole := g.originOf(e), &all[root(i)]
		*whole = origin{min(whole.rows, o.rows), max(whole.distinct, o.values())}
		c.members, c.values = append(c.members, member{e, r, o.rows}), domain(*whole, *whole)
	}
}

// span returns the trees that hold the relations: a and b, which may be the same. ok is false for more than two.
func (g *graph) span(relations []int) (a, b int, ok bool) {
	if len(relations) == 0 {
		return g.home[0], g.home[0], true
	}
	a, b = g.home[relations[0]], g.home[relations[0]]
	for _, r := range relations {
		if h := g.home[r]; h != a && h != b {
			if a != b {
				return 0, 0, false
			}
			b = h
		}
	}
	return min(a, b), max(a, b), true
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

// maxSteps bounds the joins that are weighed against each other at a time. Only a graph of very many
// relations has more, and then those written first are taken first.
const maxSteps = 256

// steps lists the joins for which there is a condition. The list is good until the next call.
func (g *graph) steps() []step {
	clear(g.index)
	g.listed = g.listed[:0]
	between := func(a, b int) *step {
		pair := [2]int{min(a, b), max(a, b)}
		i, ok := g.index[pair]
		if !ok {
			i, g.index[pair] = len(g.listed), len(g.listed)
			g.listed = append(g.listed, step{a: pair[0], b: pair[1], share: 1, keys: 1, widest: 1})
		}
		return &g.listed[i]
	}
	var members []member
	for _, c := range g.classes {
		if len(g.listed) >= maxSteps {
			break
		}
		members = append(members[:0], c.members[:min(len(c.members), maxSteps/4)]...)
		slices.SortStableFunc(members, func(a, b member) int { return cmp.Compare(g.sizes[a.tree], g.sizes[b.tree]) })
		for i := range min(len(members), 4) { // the best pair of a large class has one of its smallest
			for _, b := range members[i+1:] {
				a, s := members[i], between(members[i].tree, b.tree)
				if a.tree != s.a {
					a, b = b, a
				}
				s.hashed, s.keys, s.widest = true, min(s.keys*c.values, maxRows), max(s.widest, c.values)
				s.baseA, s.baseB = max(s.baseA, a.base), max(s.baseB, b.base)
			}
		}
	}
	for _, t := range g.others {
		if a, b, ok := g.span(t.relations); ok && a != b && len(g.listed) < 2*maxSteps {
			s := between(a, b)
			sides, _ := equality(t.Expr)
			s.hashed, s.share = s.hashed || sides != nil, s.share*g.share(t.Expr)
		}
	}
	return g.listed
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
	return &step{a: min(a, b), b: max(a, b), share: 1, keys: 1, widest: 1}
}

func (g *graph) solve() plan.Node {
	g.classify()
	for {
		g.classes = slices.DeleteFunc(g.classes, func(c class) bool { return len(c.members) < 2 })
		var best *step
		for i := range g.steps() {
			if s := &g.listed[i]; best == nil || g.cost(s) < g.cost(best) {
				best = s
			}
		}
		if best == nil {
			best = g.crossJoin()
		}
		filter, least := -1, 2*maxRows
		if best != nil {
			least = g.cost(best)
		}
		for i, s := range g.semis {
			if a, b, ok := g.span(s.relations); ok && a == b && g.sizes[a]*s.share < least {
				filter, least = i, g.sizes[a]*s.share
			}
		}
		switch {
		case filter >= 0:
			s, tree := g.semis[filter], g.home[g.semis[filter].relations[0]]
			s.Left = g.trees[tree]
			g.holdSmaller(s.Join)
			g.put(tree, s.Join, max(least, 1))
			g.semis = slices.Delete(g.semis, filter, filter+1)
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

func (g *graph) join(s *step) {
	var conds []expr.Expr
	for i := range g.classes {
		c := &g.classes[i]
		switch a, b := c.in(s.a), c.in(s.b); {
		case b < 0:
		case a < 0:
			c.members[b].tree = s.a
		default:
			x, y := c.members[a], c.members[b]
			conds = append(conds, call("=", x.Expr, y.Expr))
			c.members[min(a, b)].tree, c.members[min(a, b)].base = s.a, max(x.base, y.base)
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
		if ok = ok && a == s.a && b == s.a; ok {
			conds = append(conds, t.Expr)
		}
		return ok
	})
	j := &plan.Join{Kind: plan.Inner, Left: g.trees[s.a], Right: g.trees[s.b], Cond: plan.And(conds...)}
	if g.rows(j.Right) > g.rows(j.Left) {
		j.Left, j.Right = j.Right, j.Left
	}
	g.put(s.a, j, g.size(s))
	g.trees[s.b] = nil
}

func (g *graph) put(tree int, node plan.Node, rows float64) {
	g.trees[tree], g.sizes[tree], g.counts[node] = node, rows, rows
}

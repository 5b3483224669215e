package optimize

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// graph is a run of joins taken apart. It is put together greedily: the step that leaves the fewest rows
// comes first.
type graph struct {
	*optimizer
	trees   []plan.Node     // at first the relations; nil once joined into another
	home    []int           // the tree that holds each relation
	owner   map[expr.ID]int // the relation that gives each column
	conds   []expr.Expr     // of the inner joins, until classify divides them into classes and others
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

// in returns the place of the member that is in a tree, or -1.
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

// collect takes a run of joins apart. Whatever is not such a join becomes a relation.
func (g *graph) collect(node plan.Node) {
	j, ok := node.(*plan.Join)
	if !ok || !reorderable(j) {
		node = g.orderJoins(node)
		g.sizes = append(g.sizes, g.rows(node))
		for _, c := range node.Columns() {
			g.owner[c.ID] = len(g.trees)
		}
		g.home = append(g.home, len(g.trees))
		g.trees = append(g.trees, node)
		return
	}
	g.collect(j.Left)
	if j.Kind == plan.Inner {
		g.collect(j.Right)
		g.conds = append(g.conds, plan.Conjuncts(j.Cond)...)
		return
	}
	j.Right = g.orderJoins(j.Right)
	s := semi{Join: j, relations: []int{len(g.trees) - 1}, share: maxShare}
	for _, c := range plan.Conjuncts(j.Cond) {
		if sides, _ := plan.Equality(c); sides != nil && j.Kind == plan.Semi {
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

// classify sorts the conditions into classes of equal expressions, and the others. It finds the classes by union-find.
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
			at, added := members.Add(side)
			if added {
				parent = append(parent, at)
			}
			ends[i] = at
		}
		parent[root(ends[1])] = root(ends[0])
	}
	g.classes = make([]class, len(parent))
	domains := slices.Repeat([]keyDomain{{whole: origin{rows: maxRows}, fewest: maxRows}}, len(parent))
	for i, e := range members.List {
		c := &g.classes[root(i)]
		r := g.term(e).relations[0]
		if k := c.in(r); k >= 0 { // two members in one relation make a filter on it
			rows := g.rows(g.trees[r])
			g.trees[r] = g.pushFilters(g.trees[r], []expr.Expr{call("=", c.members[k].Expr, e)})
			g.counts[g.trees[r]] = rows
			continue
		}
		o := g.originOf(e)
		domains[root(i)].add(o, g.sizes[r])
		c.members = append(c.members, member{Expr: e, tree: r, base: o.rows})
		c.values = domains[root(i)].values()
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

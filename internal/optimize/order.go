package optimize

import (
	"cmp"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/expr"
	"github.com/ursusbridge/ursusbridge/internal/plan"
)

// orderJoins reorders each run of inner, semi and anti joins, and has every join hold its smaller side.
func (o *optimizer) orderJoins(node plan.Node) plan.Node {
	j, isJoin := node.(*plan.Join)
	if isJoin && reorderable(j) {
		g := &graph{optimizer: o, owner: map[expr.ID]int{}}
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
	classes [][]term // expressions that are all equal, so that any two make a key
	others  []term
	semis   []semi
}

// term is an expression with the relations that it uses.
type term struct {
	expr.Expr
	relations []int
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
		g.rows(node)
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
	g.classes = make([][]term, len(parent))
	for i, e := range members.List {
		class, member := &g.classes[root(i)], g.term(e)
		r := member.relations[0]
		if k := slices.IndexFunc(*class, func(t term) bool { return t.relations[0] == r }); k >= 0 {
			rows := g.rows(g.trees[r])
			g.trees[r] = pushFilters(g.trees[r], []expr.Expr{call("=", (*class)[k].Expr, e)})
			g.counts[g.trees[r]] = rows
		} else {
			*class = append(*class, member)
		}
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
	return min(max(g.rows(g.trees[s.a])*g.rows(g.trees[s.b])*s.share/keys, 1), maxRows)
}

func (g *graph) cost(s *step) float64 {
	if s.hashed {
		return g.size(s)
	}
	return g.rows(g.trees[s.a]) * g.rows(g.trees[s.b])
}

// steps lists the joins for which there is a condition.
func (g *graph) steps() (list []*step) {
	index := map[[2]int]*step{}
	between := func(a, b int) *step {
		pair := [2]int{min(a, b), max(a, b)}
		if index[pair] == nil {
			index[pair] = &step{a: pair[0], b: pair[1], share: 1, keys: 1, widest: 1}
			list = append(list, index[pair])
		}
		return index[pair]
	}
	for _, class := range g.classes {
		if len(class) < 2 {
			continue
		}
		all, base := origin{rows: maxRows}, map[int]float64{}
		var trees []int
		for _, member := range class {
			o, tree := g.originOf(member.Expr), g.home[member.relations[0]]
			if _, seen := base[tree]; !seen {
				trees = append(trees, tree)
			}
			all, base[tree] = origin{min(all.rows, o.rows), max(all.distinct, o.values())}, max(base[tree], o.rows)
		}
		slices.SortStableFunc(trees, func(a, b int) int { return cmp.Compare(g.rows(g.trees[a]), g.rows(g.trees[b])) })
		for i, a := range trees[:min(len(trees), 4)] { // the best pair of a large class has one of its smallest
			for _, b := range trees[i+1:] {
				s, values := between(a, b), domain(all, all)
				s.hashed, s.keys, s.widest = true, min(s.keys*values, maxRows), max(s.widest, values)
				s.baseA, s.baseB = max(s.baseA, base[s.a]), max(s.baseB, base[s.b])
			}
		}
	}
	for _, t := range g.others {
		if a, b, ok := g.span(t.relations); ok && a != b {
			s := between(a, b)
			sides, _ := equality(t.Expr)
			s.hashed, s.share = s.hashed || sides != nil, s.share*g.share(t.Expr)
		}
	}
	return list
}

// crossJoin is the step of last resort, between the two smallest trees.
func (g *graph) crossJoin() *step {
	var trees []int
	for i, t := range g.trees {
		if t != nil {
			trees = append(trees, i)
		}
	}
	if len(trees) < 2 {
		return nil
	}
	slices.SortStableFunc(trees, func(a, b int) int { return cmp.Compare(g.rows(g.trees[a]), g.rows(g.trees[b])) })
	return &step{a: min(trees[0], trees[1]), b: max(trees[0], trees[1]), share: 1, keys: 1, widest: 1}
}

func (g *graph) solve() plan.Node {
	g.classify()
	for {
		var best *step
		for _, s := range g.steps() {
			if best == nil || g.cost(s) < g.cost(best) {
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
			if a, b, ok := g.span(s.relations); ok && a == b && g.rows(g.trees[a])*s.share < least {
				filter, least = i, g.rows(g.trees[a])*s.share
			}
		}
		switch {
		case filter >= 0:
			s, tree := g.semis[filter], &g.trees[g.home[g.semis[filter].relations[0]]]
			s.Left = *tree
			g.holdSmaller(s.Join)
			*tree, g.counts[s.Join], g.semis = s.Join, max(least, 1), slices.Delete(g.semis, filter, filter+1)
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
	for _, class := range g.classes {
		in := func(tree int) int {
			return slices.IndexFunc(class, func(t term) bool { return g.home[t.relations[0]] == tree })
		}
		if a, b := in(s.a), in(s.b); a >= 0 && b >= 0 {
			conds = append(conds, call("=", class[a].Expr, class[b].Expr))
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
	g.counts[j] = g.size(s)
	g.trees[s.a], g.trees[s.b] = j, nil
}

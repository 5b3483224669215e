package sql

import (
	"slices"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// item is one column of a select list.
type item struct {
	column.Field           // an empty name is yet to be worked out
	written      ast.Expr  // nil for a plain column of a star
	entry        *entry    // that column, or what COLUMNS(...) stands for
	path         []int     // for unnest of a struct, the positions that lead to this field
	value        expr.Expr // nil until it is bound
	origin       origin
}

// selection gathers what a SELECT's clauses ask for. Every clause is first bound over the FROM clause's
// columns, with a column of its own for each aggregate, window and unnest. Only then is the plan built.
type selection struct {
	items   []item
	byAlias map[string][]int // positions in items
	uses    []use

	keys       plan.Index           // of GROUP BY
	keyQueries map[string]expr.Expr // the subqueries of GROUP BY, by their words
	calls      []plan.AggregateCall
	callIndex  plan.Index // the signatures of calls
	groupings  []groupingCall

	windows         []*plan.Window
	windowIndex     plan.Index  // the signatures of windows
	windowCols      []*expr.Col // the results of the window calls
	windowCallIndex plan.Index  // the signatures of those calls

	unnests      [][]plan.Binding // by how many unnests lie inside
	earlyUnnests [][]plan.Binding // the steps of recursive unnests that come before those
	lists        plan.Index       // all that are unnested
	elems        []expr.Expr      // for each of lists, the column of its elements

	trial bool // only types are wanted, and the keys are not bound yet
}

// use is a place where a column is named.
type use struct {
	col *expr.Col
	at  ast.Node
}

// noteUse returns a copy of a column by which its place can be found again, should it prove ungrouped.
func (s *selection) noteUse(value expr.Expr, at ast.Node) expr.Expr {
	if c, ok := value.(*expr.Col); ok && s != nil {
		c = new(*c)
		s.uses = append(s.uses, use{c, at})
		return c
	}
	return value
}

// selectNode binds a SELECT, and plans its clauses in the order in which SQL evaluates them: FROM, WHERE, GROUP BY,
// HAVING, windows, QUALIFY, unnest, the select list, DISTINCT, ORDER BY and LIMIT.
func (b *binder) selectNode(n *ast.SelectNode, env *queryEnv) *relation {
	from := b.from(n.FromTable, env)
	m := modifiersOf(n)
	s := &selection{}
	sc := &scope{binder: b, env: env, input: from, sel: s}
	sc.listItems(n)
	sc.aliases = len(s.items)

	node := b.sample(from.node, n.Sample)
	if n.Where != nil {
		node = b.filter(node, sc.in("WHERE", 0).predicate(n.Where))
	}
	sets := sc.groupBy(n)
	node = b.expandLists(node, s.unnestSteps()) // those of GROUP BY come before it
	s.earlyUnnests, s.unnests = nil, nil
	sc.bindItems()
	if n.AggregateHandling == ast.ForceAggregates {
		sc.groupByAll()
	}
	var having, qualify expr.Expr
	if n.Having != nil {
		having = sc.in("HAVING", aggregates|aliasesFirst).predicate(n.Having)
	}
	grouped := func() bool { return having != nil || sets != nil || len(s.calls)+len(s.keys.List) > 0 }
	late := aggregates | windows
	if grouped() {
		late |= aliasesFirst
	}
	if n.Qualify != nil {
		qualify = sc.in("QUALIFY", late).predicate(n.Qualify)
		if s.windows == nil {
			fail(n.Qualify, errs.Invalid, "QUALIFY needs a window function in it or in the select list")
		}
	}
	out := sc.in("ORDER BY", late|unnests).output(m)

	if grouped() {
		var regroup func(*expr.Expr)
		node, regroup = sc.group(node, sets)
		s.visitAfterGrouping(out.project, regroup)
		regroup(&having)
		regroup(&qualify)
		node = b.filter(node, having)
	} else if s.groupings != nil {
		fail(s.groupings[0].at, errs.Invalid, "GROUPING needs a GROUP BY clause")
	}
	for _, w := range s.windows {
		b.checkJoins(n, node)
		w.Input = node
		node = b.attach(w)
	}
	node = b.filter(node, qualify)
	node = b.expandLists(node, s.unnestSteps())
	return s.result(b.finish(node, out, m, env), grouped(), len(sets))
}

// result names the columns of the finished plan after the select list.
func (s *selection) result(node plan.Node, grouped bool, groupingSets int) *relation {
	result := &relation{node: node, entries: make([]entry, len(s.items))}
	for i, c := range node.Columns() {
		field := s.items[i].Field
		field.Type = c.T
		field.NotNull = field.NotNull && groupingSets <= 1 // a set that leaves a key out gives null for it
		result.entries[i] = entry{Field: field, value: c}
		if !grouped {
			result.entries[i].origin = s.items[i].origin
		}
	}
	return result
}

// visitAfterGrouping visits the expressions that are evaluated after grouping.
func (s *selection) visitAfterGrouping(project *plan.Project, visit func(*expr.Expr)) {
	plan.Exprs(project, visit)
	for _, w := range s.windows {
		plan.Exprs(w, visit)
	}
	for _, lists := range s.unnestSteps() {
		plan.Exprs(&plan.Unnest{Lists: lists}, visit)
	}
}

// listItems expands the stars of the select list and notes its aliases. The items are bound later.
func (sc *scope) listItems(n *ast.SelectNode) {
	s := sc.sel
	for _, e := range n.SelectList {
		var expanded []item
		inSelect := sc.in("SELECT", 0)
		for _, it := range inSelect.expand(e) {
			expanded = append(expanded, inSelect.unnestStruct(it)...)
		}
		sc.charge(e, len(expanded)/listedColumnsPerWork)
		for _, it := range expanded {
			renamed := it.entry != nil && it.Name != it.entry.Name
			aliased := it.written != nil && it.Name != ""
			if renamed || aliased {
				if s.byAlias == nil {
					s.byAlias = map[string][]int{}
				}
				s.byAlias[fold(it.Name)] = append(s.byAlias[fold(it.Name)], len(s.items))
			}
			s.items = append(s.items, it)
		}
	}
	if len(s.items) == 0 {
		fail(n, errs.Invalid, "the select list is empty")
	}
}

// bindItem binds item i in the scope's clause. The item sees the aliases before it. If it is just a column of the
// FROM clause, that column's entry is returned too.
func (sc *scope) bindItem(i int) (operand, *entry) {
	it := &sc.sel.items[i]
	if it.written == nil {
		return plain(it.entry.value), it.entry
	}
	inItem := sc.withStar(it.entry)
	inItem.aliases = i
	inItem.allow &^= aliasesFirst
	if it.path != nil {
		return plain(inItem.unnestField(it)), nil
	}
	if ref, ok := it.written.(*ast.ColumnRefExpression); ok {
		return inItem.reference(ref)
	}
	return inItem.bind(it.written), nil
}

// alias binds a name as an item of the select list, if one has it.
func (sc *scope) alias(at ast.Node, name string) (value operand) {
	if sc.sel == nil {
		return value
	}
	for _, i := range slices.Backward(sc.sel.byAlias[fold(name)]) {
		if i < sc.aliases {
			sc.enter(at)
			value, _ = sc.bindItem(i)
			sc.leave()
			if expr.Volatile(value.Expr) {
				fail(at, errs.Invalid, "the alias %q cannot be reused here, because its value differs each time", name)
			}
			return plain(value.Expr)
		}
	}
	return value
}

// bindItems binds the items that GROUP BY has not bound already, and names those that have no alias.
func (sc *scope) bindItems() {
	inSelect := sc.in("SELECT", aggregates|windows|unnests)
	for i := range sc.sel.items {
		it := &sc.sel.items[i]
		var value operand
		var selected *entry
		_, isName := it.written.(*ast.ColumnRefExpression)
		if it.value == nil || isName && it.Name == "" {
			value, selected = inSelect.bindItem(i)
		}
		if it.value == nil {
			it.value = value.Expr
		}
		if selected != nil {
			it.Meta = selected.Meta
			it.NotNull = selected.NotNull
			it.origin = selected.origin
		}
		if it.Name == "" && it.written != nil {
			it.Name = sc.defaultName(it.written, selected)
		}
	}
}

// defaultName names an item that has no alias. selected is the column that it selects unchanged, or nil.
func (sc *scope) defaultName(written ast.Expr, selected *entry) string {
	switch e := written.(type) {
	case *ast.ColumnRefExpression:
		if selected != nil {
			return selected.Name
		}
		return e.ColumnNames[len(e.ColumnNames)-1]
	case *ast.PositionalReferenceExpression:
		return sc.positional(e).Name
	}
	return sc.render(written)
}

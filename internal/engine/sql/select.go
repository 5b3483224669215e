package sql

import (
	"slices"
	"strconv"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// item is one column of a select list.
type item struct {
	column.Field          // an empty name is yet to be worked out
	written      ast.Expr // nil for a plain column of a star
	entry        *entry   // that column, or what COLUMNS(...) stands for
	path         []int    // for unnest of a struct, the positions that lead to this field
	value        expr.Expr
	origin       origin
}

// selection gathers what a SELECT's clauses ask for. Every clause is first bound over the FROM clause's
// columns, with a column of its own for each aggregate, window and unnest. Only then is the plan built.
type selection struct {
	items      []item
	byAlias    map[string][]int
	keys       plan.Index
	calls      []plan.AggregateCall
	called     plan.Index // the signatures of calls
	masks      []groupingCall
	windows    []*plan.Window
	specs      plan.Index // the signatures of windows
	numbers    []*expr.Col
	counted    plan.Index       // the signatures of the window calls that give numbers
	unnests    [][]plan.Binding // by how many unnests lie inside
	ahead      [][]plan.Binding // the steps of recursive unnests that come before those
	lists      plan.Index
	elems      []expr.Expr // for each of lists
	uses       []use
	keyQueries map[string]expr.Expr // the subqueries of GROUP BY, by their words
	trial      bool                 // only types are wanted, and the keys are not bound yet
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

func (b *binder) selectNode(n *ast.SelectNode, env *environ) *relation {
	from, s, m := b.from(n.FromTable, env), &selection{}, modifiersOf(n)
	f := &frame{binder: b, env: env, input: from, sel: s}
	f.listItems(n)
	f.aliases = len(s.items)

	node := b.sample(from.node, n.Sample)
	if n.Where != nil {
		node = b.filter(node, f.in("WHERE", 0).predicate(n.Where))
	}
	sets := f.groupBy(n)
	node = b.expandLists(node, s.unnestSteps()) // those of GROUP BY come before it
	s.ahead, s.unnests = nil, nil
	f.bindItems()
	if n.AggregateHandling == ast.ForceAggregates {
		f.groupByAll()
	}
	var having, qualify expr.Expr
	if n.Having != nil {
		having = f.in("HAVING", aggregates|aliasesFirst).predicate(n.Having)
	}
	grouped := func() bool { return having != nil || sets != nil || len(s.calls)+len(s.keys.List) > 0 }
	late := aggregates | windows
	if grouped() {
		late |= aliasesFirst
	}
	if n.Qualify != nil {
		if qualify = f.in("QUALIFY", late).predicate(n.Qualify); s.windows == nil {
			fail(n.Qualify, errs.Invalid, "QUALIFY needs a window function in it or in the select list")
		}
	}
	out := f.in("ORDER BY", late|unnests).output(m)

	if grouped() {
		var lift func(*expr.Expr)
		node, lift = f.group(node, sets)
		s.later(out.project, lift)
		lift(&having)
		lift(&qualify)
		node = b.filter(node, having)
	} else if s.masks != nil {
		fail(s.masks[0].at, errs.Invalid, "GROUPING needs a GROUP BY clause")
	}
	for _, w := range s.windows {
		b.checkJoins(n, node)
		w.Input = node
		node = b.attach(w)
	}
	node = b.filter(node, qualify)
	node = b.expandLists(node, s.unnestSteps())
	result := &relation{node: b.finish(node, out, m, env), entries: make([]entry, out.width)}
	for i, c := range result.node.Columns() {
		field := s.items[i].Field
		field.Type, field.NotNull = c.T, field.NotNull && len(sets) <= 1
		result.entries[i] = entry{Field: field, value: c}
		if !grouped() {
			result.entries[i].origin = s.items[i].origin
		}
	}
	return result
}

// later visits the expressions that are evaluated after grouping.
func (s *selection) later(project *plan.Project, visit func(*expr.Expr)) {
	plan.Exprs(project, visit)
	for _, w := range s.windows {
		plan.Exprs(w, visit)
	}
	for _, lists := range s.unnestSteps() {
		plan.Exprs(&plan.Unnest{Lists: lists}, visit)
	}
}

func (f *frame) listItems(n *ast.SelectNode) {
	s := f.sel
	for _, e := range n.SelectList {
		var expanded []item
		g := f.in("SELECT", 0)
		for _, it := range g.expand(e) {
			expanded = append(expanded, g.unnestStruct(it)...)
		}
		f.charge(e, len(expanded)/8)
		for _, it := range expanded {
			if renamed := it.entry != nil && it.Name != it.entry.Name; renamed || it.written != nil && it.Name != "" {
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

// bindItem binds item i in the frame's clause. The item sees the aliases before it.
func (f *frame) bindItem(i int) (operand, *entry) {
	it, g := &f.sel.items[i], *f
	if it.written == nil {
		return plain(it.entry.value), it.entry
	}
	g.aliases, g.star, g.allow = i, it.entry, f.allow&^aliasesFirst
	if it.path != nil {
		return plain(g.unnestField(it)), nil
	}
	if ref, ok := it.written.(*ast.ColumnRefExpression); ok {
		return g.reference(ref)
	}
	return g.bind(it.written), nil
}

// alias binds a name as an item of the select list, if one has it.
func (f *frame) alias(at ast.Node, name string) (value operand) {
	if f.sel == nil {
		return value
	}
	for _, i := range slices.Backward(f.sel.byAlias[fold(name)]) {
		if i < f.aliases {
			f.enter(at)
			value, _ = f.bindItem(i)
			f.leave()
			if expr.Volatile(value.Expr) {
				fail(at, errs.Invalid, "the alias %q cannot be reused here, because its value differs each time", name)
			}
			return plain(value.Expr)
		}
	}
	return value
}

func (f *frame) bindItems() {
	s, g := f.sel, f.in("SELECT", aggregates|windows|unnests)
	for i := range s.items {
		it := &s.items[i]
		value, source := operand{}, (*entry)(nil)
		if _, named := it.written.(*ast.ColumnRefExpression); it.value == nil || named && it.Name == "" {
			value, source = g.bindItem(i)
		}
		if it.value == nil {
			it.value = value.Expr
		}
		if source != nil {
			it.Meta, it.NotNull = source.Meta, source.NotNull
			it.origin = source.origin
		}
		switch e := it.written.(type) {
		case *ast.ColumnRefExpression:
			if it.Name == "" {
				if it.Name = e.ColumnNames[len(e.ColumnNames)-1]; source != nil {
					it.Name = source.Name
				}
			}
		case *ast.PositionalReferenceExpression:
			if it.Name == "" {
				it.Name = f.positional(e).Name
			}
		default:
			if it.Name == "" && e != nil {
				it.Name = f.render(e)
			}
		}
	}
}

// output is the select list, followed by the values that only ORDER BY and DISTINCT ON need.
type output struct {
	project *plan.Project
	width   int
	order   []plan.Order
	on      []expr.Expr
}

func (f *frame) output(m modifiers) *output {
	s := f.sel
	out := &output{project: &plan.Project{Items: make([]plan.Binding, len(s.items))}, width: len(s.items)}
	for i, it := range s.items {
		out.project.Items[i] = plan.Binding{Col: f.ids.New(it.Name, it.value.Type()), Expr: it.value}
	}
	if m.order == nil && m.distinct == nil {
		return out
	}
	var values plan.Index
	var cols []expr.Expr // for each of values
	names := &relation{entries: make([]entry, len(s.items))}
	for i, it := range out.project.Items {
		if _, added := values.Add(it.Expr); added {
			cols = append(cols, it.Col)
		}
		names.entries[i].Name = it.Col.Name
	}
	resolve := func(e ast.Expr) []expr.Expr {
		if isAll(e) {
			return exprsOf(out.project.Columns()[:out.width])
		}
		i := ordinal(e, out.width, f.clause)
		if ref, ok := e.(*ast.ColumnRefExpression); ok && len(ref.ColumnNames) == 1 {
			if found := s.byAlias[fold(ref.ColumnNames[0])]; found != nil {
				i = found[len(found)-1]
			} else if found := names.matches(ref.ColumnNames[0]); len(found) == 1 {
				i = found[0]
			}
		}
		if i >= 0 {
			return []expr.Expr{out.project.Items[i].Col}
		}
		var keys []expr.Expr
		for _, value := range f.bindEach(e) {
			i, added := values.Add(value)
			if added {
				cols = append(cols, f.column(value))
				out.project.Items = append(out.project.Items, plan.Binding{Col: cols[i].(*expr.Col), Expr: value})
			}
			keys = append(keys, cols[i])
		}
		return keys
	}
	for _, o := range m.order {
		for _, value := range resolve(o.Expression) {
			out.order = append(out.order, sortKey(o, value))
		}
	}
	if m.distinct != nil {
		for _, e := range m.distinct.DistinctOnTargets {
			out.on = append(out.on, resolve(e)...)
		}
	}
	return out
}

// finish projects the output, then applies DISTINCT, ORDER BY and LIMIT.
func (b *binder) finish(node plan.Node, out *output, m modifiers, env *environ) plan.Node {
	out.project.Input = node
	node = b.attach(out.project)
	cols := node.Columns()
	if m.distinct != nil {
		if out.on == nil && len(cols) > out.width {
			out.on = exprsOf(cols[:out.width])
		}
		if out.on != nil {
			node = b.firstOfEach(node, out.on, out.order)
		} else {
			node = b.distinct(node)
			rename := plan.Map(cols, node.Columns())
			rename.Update(&plan.Sort{Keys: out.order})
			cols = node.Columns()
		}
	}
	if out.order != nil {
		node = &plan.Sort{Input: node, Keys: out.order, Limit: -1}
	}
	if node = b.limit(node, m.limit, env); len(cols) > out.width || out.on != nil {
		node = &plan.Project{Input: node, Items: plan.Keep(cols[:out.width])}
	}
	return node
}

func sortKey(o ast.OrderByNode, value expr.Expr) plan.Order {
	return plan.Order{Expr: value, Desc: o.Type == ast.OrderDescending, NullsFirst: o.NullOrder == ast.NullsFirst}
}

func (f *frame) sortKeys(list []ast.OrderByNode) (keys []plan.Order) {
	for _, o := range list {
		keys = append(keys, sortKey(o, f.bind(o.Expression).Expr))
	}
	return keys
}

// isAll reports whether a sort key is ALL, or a star with no modifier, which means the same.
func isAll(e ast.Expr) bool {
	star, ok := e.(*ast.StarExpression)
	return ok && star.Expr == nil && star.RelationName == "" &&
		len(star.ExcludeList)+len(star.QualifiedExcludeList)+len(star.ReplaceList)+len(star.RenameList) == 0
}

// ordinal returns the item that a number stands for, or -1 for any other expression.
func ordinal(e ast.Expr, items int, clause string) int {
	var n int
	switch e := e.(type) {
	case *ast.PositionalReferenceExpression:
		if clause == "GROUP BY" { // there it is a column of the FROM clause
			return -1
		}
		n = int(min(e.Index, 1<<30))
	case *ast.ConstantExpression:
		if e.Literal.Kind != ast.LiteralInteger {
			if clause == "ORDER BY" && e.Literal.Kind != ast.LiteralNull {
				fail(e, errs.Invalid, "ORDER BY a constant has no effect; a column's name takes double quotes")
			}
			return -1
		}
		n, _ = strconv.Atoi(e.Literal.Text)
	default:
		return -1
	}
	if n < 1 || n > items {
		fail(e, errs.Invalid, "a position in %s must be from 1 to %d", clause, items)
	}
	return n - 1
}

package exec_test

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// The reference runs a plan by its definition: whole tables, nested loops, and no hashing.

func tryReference(node plan.Node) (b *column.Batch, err error) {
	defer errs.Recover(&err)
	return reference(node).Batch, nil
}

// relation is a batch that knows its columns.
type relation struct {
	*column.Batch
	cols []*expr.Col
}

func (r relation) eval(e expr.Expr) *column.Vector {
	if r.Len == 0 {
		return column.Nulls(e.Type(), 0)
	}
	return testenv.Must(expr.Compile(r.cols, e).Eval(r.Batch))[0]
}

func (r relation) ordered(rows []int32, order []plan.Order) []int32 {
	return sortRows(rows, each(order, func(o plan.Order) *column.Vector { return r.eval(o.Expr) }), order)
}

func allRows(b *column.Batch) []int32 { return column.Sequence(0, b.Len) }

func rowComparer(a, b []*column.Vector, order []plan.Order) func(i, j int) int {
	var compares []func(i, j int) int
	for k := range a {
		compares = append(compares, kernel.Comparer(a[k], b[k]))
	}
	return func(i, j int) int {
		for k, compare := range compares {
			c, null := compare(i, j), a[k].IsNull(i) || b[k].IsNull(j)
			if order != nil && (null && order[k].NullsFirst || !null && order[k].Desc) {
				c = -c
			}
			if c != 0 {
				return c
			}
		}
		return 0
	}
}

func sortRows(rows []int32, keys []*column.Vector, order []plan.Order) []int32 {
	compare := rowComparer(keys, keys, order)
	return slices.SortedStableFunc(slices.Values(rows), func(i, j int32) int { return compare(int(i), int(j)) })
}

// groupRows splits rows into those with equal keys, keeping their order within each group.
func groupRows(rows []int32, keys []*column.Vector) (groups [][]int32) {
	compare := rowComparer(keys, keys, nil)
	for _, row := range sortRows(rows, keys, nil) {
		if len(groups) == 0 || compare(int(groups[len(groups)-1][0]), int(row)) != 0 {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], row)
	}
	return groups
}

func reference(node plan.Node) relation {
	inputs := each(node.Inputs(), func(n *plan.Node) relation { return reference(*n) })
	out := relation{cols: node.Columns()}
	switch n := node.(type) {
	case *plan.Scan:
		out.Batch = column.ConcatBatches(append([]*column.Batch{empty(n.Cols)}, n.Source.(*table).parts...))
		if n.Filter != nil {
			out.Batch = out.Take(out.eval(n.Filter).TrueRows())
		}
	case *plan.Filter:
		out.Batch = inputs[0].Take(inputs[0].eval(n.Cond).TrueRows())
	case *plan.Project:
		cols := each(n.Items, func(b plan.Binding) *column.Vector { return inputs[0].eval(b.Expr) })
		out.Batch = &column.Batch{Len: inputs[0].Len, Cols: cols}
	case *plan.Sort:
		out.Batch = limited(inputs[0].Take(inputs[0].ordered(allRows(inputs[0].Batch), n.Keys)), 0, n.Limit)
	case *plan.Limit:
		out.Batch = limited(inputs[0].Batch, n.Offset, n.Count)
	case *plan.Union:
		out.Batch = column.ConcatBatches(each(inputs, func(r relation) *column.Batch { return r.Batch }))
	case *plan.Reuse:
		out.Batch = reference(n.Of.Root).Batch
	case *plan.Unnest:
		out.Batch = referenceUnnest(n, inputs[0])
	case *plan.Aggregate:
		out.Batch = referenceAggregate(n, inputs[0])
	case *plan.Join:
		out.Batch = referenceJoin(n, inputs[0], inputs[1])
	case *plan.Window:
		out.Batch = referenceWindow(n, inputs[0])
	}
	return out
}

func limited(b *column.Batch, offset, count int64) *column.Batch {
	b = b.Slice(min(int(offset), b.Len), b.Len)
	if count >= 0 {
		b = b.Slice(0, min(int(count), b.Len))
	}
	return b
}

func referenceUnnest(n *plan.Unnest, in relation) *column.Batch {
	lists := each(n.Lists, func(b plan.Binding) *column.Vector { return in.eval(b.Expr) })
	builders := each(n.Lists, func(b plan.Binding) *column.Builder { return column.NewBuilder(b.Col.T, 0) })
	var rows []int32
	for row := range in.Len {
		has := func(list *column.Vector, k int) bool {
			_, lo, hi := list.Span(row)
			return !list.IsNull(row) && lo+k < hi
		}
		for k := 0; slices.ContainsFunc(lists, func(l *column.Vector) bool { return has(l, k) }); k++ {
			rows = append(rows, int32(row))
			for l, list := range lists {
				elems, lo, _ := list.Span(row)
				if has(list, k) {
					builders[l].AppendFrom(elems, lo+k)
				} else {
					builders[l].AppendNull()
				}
			}
		}
	}
	out := in.Take(rows)
	out.Cols = append(out.Cols, each(builders, (*column.Builder).Finish)...)
	return out
}

// aggregator returns a function that computes a call on some rows.
func aggregator(c plan.AggregateCall, in relation) func(rows []int32) *column.Vector {
	args := &column.Batch{Cols: each(c.Args, in.eval)}
	keys := each(c.Order, func(o plan.Order) *column.Vector { return in.eval(o.Expr) })
	passes := allRows(in.Batch)
	if c.Filter != nil {
		passes = in.eval(c.Filter).TrueRows()
	}
	return func(rows []int32) *column.Vector {
		rows = slices.DeleteFunc(slices.Clone(rows), func(r int32) bool {
			_, ok := slices.BinarySearch(passes, r)
			return !ok
		})
		rows = sortRows(rows, keys, c.Order)
		if c.Distinct {
			firsts := each(groupRows(rows, args.Cols), func(g []int32) int32 { return g[0] })
			rows = slices.DeleteFunc(rows, func(r int32) bool { return !slices.Contains(firsts, r) })
		}
		state := c.Fn.New()
		state.Grow(1)
		if len(rows) > 0 {
			testenv.Must(0, state.Update(nil, args.Take(rows).Cols, len(rows)))
		}
		return testenv.Must(state.Result(0, 1))
	}
}

func referenceAggregate(n *plan.Aggregate, in relation) *column.Batch {
	keys := &column.Batch{Cols: each(n.Keys, func(b plan.Binding) *column.Vector { return in.eval(b.Expr) })}
	groups, out := [][]int32{allRows(in.Batch)}, &column.Batch{Len: 1}
	if len(n.Keys) > 0 {
		groups = groupRows(groups[0], keys.Cols)
		out = keys.Take(each(groups, func(g []int32) int32 { return g[0] }))
	}
	for _, c := range n.Calls {
		out.Cols = append(out.Cols, column.Concat(c.Col.T, each(groups, aggregator(c, in))))
	}
	return out
}

// referenceMatches lists the right rows that each left row matches.
func referenceMatches(n *plan.Join, left, right relation) [][]int32 {
	var lefts, rights []int32
	for l := range int32(left.Len) {
		lefts, rights = append(lefts, slices.Repeat([]int32{l}, right.Len)...), append(rights, allRows(right.Batch)...)
	}
	keep := func(rows []int32) {
		lefts = each(rows, func(i int32) int32 { return lefts[i] })
		rights = each(rows, func(i int32) int32 { return rights[i] })
	}
	test := func(op kernel.Op, l, r expr.Expr) {
		keep(kernel.Compare(op, left.eval(l).Take(lefts), right.eval(r).Take(rights)).TrueRows())
	}
	for _, k := range n.Keys {
		test(map[bool]kernel.Op{false: kernel.Eq, true: kernel.NotDistinct}[k.NullsEqual], k.Left, k.Right)
	}
	if n.Cond != nil {
		both := &column.Batch{Len: len(lefts), Cols: append(left.Take(lefts).Cols, right.Take(rights).Cols...)}
		keep(relation{both, slices.Concat(left.cols, right.cols)}.eval(n.Cond).TrueRows())
	}
	if n.AsOf != nil {
		ops := map[source.Op]kernel.Op{
			source.Lt: kernel.Lt, source.Le: kernel.Le, source.Gt: kernel.Gt, source.Ge: kernel.Ge,
		}
		test(ops[n.AsOf.Op], n.AsOf.Left, n.AsOf.Right)
	}
	matches := make([][]int32, left.Len)
	for i, l := range lefts {
		matches[l] = append(matches[l], rights[i])
	}
	for l := 0; n.AsOf != nil && l < len(matches); l++ {
		nearest := right.ordered(matches[l], []plan.Order{{Expr: n.AsOf.Right, Desc: n.AsOf.Op >= source.Gt}})
		matches[l] = nearest[:min(len(nearest), 1)]
	}
	return matches
}

func referenceJoin(n *plan.Join, left, right relation) *column.Batch {
	var lefts, rights []int32
	give := func(l int, r int32) { lefts, rights = append(lefts, int32(l)), append(rights, r) }
	marks, matched := column.NewBuilder(boolean, 0), map[int32]bool{}
	givesUnmatchedLeft := slices.Contains([]plan.JoinKind{plan.Left, plan.Full, plan.Single, plan.Anti}, n.Kind)
	givesUnmatchedRight := slices.Contains([]plan.JoinKind{plan.Right, plan.Full, plan.RightAnti}, n.Kind)
	for l, matches := range referenceMatches(n, left, right) {
		for _, r := range matches {
			matched[r] = true
			if n.Kind <= plan.Single {
				give(l, r)
			}
		}
		none := len(matches) == 0
		switch {
		case n.Kind == plan.Single && len(matches) > 1:
			panic(errs.New(errs.Data, "two rows"))
		case none && givesUnmatchedLeft, !none && n.Kind == plan.Semi:
			give(l, -1)
		case n.In == nil || none:
			marks.AppendBool(!none)
		default:
			needle := left.eval(n.In.Left).Repeat(l, len(matches))
			equal := kernel.Compare(kernel.Eq, needle, right.eval(n.In.Right).Take(matches))
			if found := len(equal.TrueRows()) > 0; found || equal.NullCount() == 0 {
				marks.AppendBool(found)
			} else {
				marks.AppendNull()
			}
		}
	}
	for _, r := range allRows(right.Batch) {
		if matched[r] && n.Kind == plan.RightSemi || !matched[r] && givesUnmatchedRight {
			give(-1, r)
		}
	}
	out := left.Map(len(lefts), func(v *column.Vector) *column.Vector { return v.TakeOrNull(lefts) })
	rightCols := each(right.Cols, func(v *column.Vector) *column.Vector { return v.TakeOrNull(rights) })
	switch n.Kind {
	case plan.Mark:
		return &column.Batch{Len: left.Len, Cols: append(slices.Clone(left.Cols), marks.Finish())}
	case plan.Semi, plan.Anti:
	case plan.RightSemi, plan.RightAnti:
		out.Cols = rightCols
	default:
		out.Cols = append(out.Cols, rightCols...)
	}
	return out
}

func referenceWindow(n *plan.Window, in relation) *column.Batch {
	out := &column.Batch{Len: in.Len, Cols: slices.Clone(in.Cols)}
	for _, c := range n.Calls {
		values := make([]*column.Vector, in.Len)
		for _, rows := range groupRows(allRows(in.Batch), each(n.Partition, in.eval)) {
			rows = in.ordered(rows, n.Order)
			value := windowFunction(n.Order, c, relation{in.Take(rows), in.cols})
			for i, row := range rows {
				values[row] = value(i)
			}
		}
		out.Cols = append(out.Cols, column.Concat(c.Col.T, values))
	}
	return out
}

// windowFunction returns a call's value for each row of one sorted partition.
func windowFunction(order []plan.Order, c plan.WindowCall, in relation) func(row int) *column.Vector {
	keys, args := each(order, func(o plan.Order) *column.Vector { return in.eval(o.Expr) }), each(c.Args, in.eval)
	compare, peers := rowComparer(keys, keys, order), make([]int, in.Len)
	for i := 1; i < in.Len; i++ {
		peers[i] = peers[i-1] + int(column.Bit(compare(i-1, i) != 0))
	}
	// beyond returns how far row j lies past an edge of row i's frame.
	beyond := func(e plan.Edge) func(j, i int) int {
		offset := func(int) int { return 0 }
		if e.Value != nil {
			v := in.eval(e.Value)
			if c.Unit == plan.Range {
				return rowComparer(keys, []*column.Vector{v}, order)
			}
			offset = func(i int) int { return int(column.At[int64](v, i)) * (1 - 2*int(column.Bit(e.Preceding))) }
		}
		if c.Unit == plan.Rows {
			return func(j, i int) int { return j - i - offset(i) }
		}
		return func(j, i int) int { return peers[j] - peers[i] - offset(i) }
	}
	start, end := beyond(c.Start), beyond(c.End)
	where := func(test func(j int) bool) []int32 {
		return slices.DeleteFunc(allRows(in.Batch), func(j int32) bool {
			return !test(int(j)) || c.IgnoreNulls && args[0].IsNull(int(j))
		})
	}
	frame := func(i int) []int32 {
		return where(func(j int) bool {
			return (c.Start.Unbounded || start(j, i) >= 0) && (c.End.Unbounded || end(j, i) <= 0)
		})
	}
	nth := func(rows []int32, k int, otherwise *column.Vector) *column.Vector {
		if k < 0 || k >= len(rows) {
			return otherwise
		}
		return args[0].Take(rows[k : k+1])
	}
	integer := func(x int) *column.Vector { return column.Scalar(bigint, int64(x)) }
	null, aggregate := column.Nulls(c.Col.T, 1), aggregator(c.AggregateCall, in)
	return func(i int) *column.Vector {
		earlier := slices.Index(peers, peers[i])
		switch c.Name {
		case "row_number":
			return integer(i + 1)
		case "rank":
			return integer(earlier + 1)
		case "dense_rank":
			return integer(peers[i] + 1)
		case "percent_rank":
			return column.Scalar(c.Col.T, float64(earlier)/float64(max(in.Len-1, 1)))
		case "cume_dist":
			upToPeers := where(func(j int) bool { return peers[j] <= peers[i] })
			return column.Scalar(c.Col.T, float64(len(upToPeers))/float64(in.Len))
		case "ntile":
			dealt := each(allRows(in.Batch), func(j int32) int { return int(j) % int(column.At[int64](args[0], i)) })
			return integer(slices.Sorted(slices.Values(dealt))[i] + 1)
		case "lag", "lead":
			k, otherwise := int(column.At[int64](args[1], i)), args[2].Slice(i, i+1)
			if c.Name == "lag" {
				k = -k
			}
			if k < 0 {
				before := where(func(j int) bool { return j < i })
				return nth(before, len(before)+k, otherwise)
			}
			return nth(append([]int32{int32(i)}, where(func(j int) bool { return j > i })...), k, otherwise)
		case "first_value":
			return nth(frame(i), 0, null)
		case "last_value":
			return nth(frame(i), len(frame(i))-1, null)
		case "nth_value":
			return nth(frame(i), int(column.At[int64](args[1], i))-1, null)
		}
		return aggregate(frame(i))
	}
}

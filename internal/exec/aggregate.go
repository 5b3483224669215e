package exec

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/expr"
	"github.com/ursusbridge/ursusbridge/internal/kernel"
	"github.com/ursusbridge/ursusbridge/internal/plan"
	"github.com/ursusbridge/ursusbridge/internal/source"
)

// aggregation groups rows. Each worker fills its own table, and the tables are merged by partition.
//
// A worker whose table outgrows the memory keeps it, and spills its further rows by partition. Each
// partition is then aggregated in turn, starting from its share of the tables. So accumulators are never
// written out, and still see their rows in order.
type aggregation struct {
	*task
	keys     []int
	keyTypes []*column.Type
	calls    []aggregateCall
	ordered  bool
	output   []int // positions among the keys, then the calls
}

func (t *task) aggregate(n *plan.Aggregate, d demand) operator {
	a := &aggregation{task: t}
	var in computed
	out, wanted := &layout{}, layoutOf(d.cols)
	var definitions []expr.Expr
	for _, k := range n.Keys {
		if out.add(k.Col) == len(a.keys) {
			a.keys, a.keyTypes, definitions = append(a.keys, in.add(k.Expr)), append(a.keyTypes, k.Col.T), append(definitions, k.Expr)
		}
	}
	sieves := rename(within(d.sieves, out.cols), func(c *expr.Col) expr.Expr { return definitions[out.at(c)] })
	calls := slices.DeleteFunc(slices.Clone(n.Calls), func(c plan.AggregateCall) bool { return wanted.find(c.Col.ID) < 0 })
	open := func(t *task) operator { return t.compute(n.Input, in.exprs, demand{sieves: sieves}) }
	if allDistinct(calls) {
		open = a.distinctFirst(open, &in, calls)
	} else {
		for _, c := range calls {
			a.calls, a.ordered = append(a.calls, t.bindCall(c, &in)), a.ordered || c.Fn.Ordered
		}
	}
	for _, c := range calls {
		out.add(c.Col)
	}
	a.output = out.positions(d.cols)
	return deferred(func() (operator, error) { return a.run(open, nil, 0) })
}

// allDistinct reports whether every call is a plain DISTINCT one, over the same arguments.
func allDistinct(calls []plan.AggregateCall) bool {
	return len(calls) > 0 && !slices.ContainsFunc(calls, func(c plan.AggregateCall) bool {
		return !c.Distinct || c.Filter != nil || c.Fn.Ordered || len(c.Args) == 0 ||
			!slices.EqualFunc(c.Args, calls[0].Args, expr.Equal)
	})
}

// distinctFirst removes repeats with an aggregation of its own, which is parallel and can spill even when
// there is one group.
func (a *aggregation) distinctFirst(open input, in *computed, calls []plan.AggregateCall) input {
	args := each(calls[0].Args, in.add)
	for _, c := range calls {
		a.calls = append(a.calls, aggregateCall{new: c.Fn.New, args: args, filter: -1})
	}
	all := make([]int, len(in.exprs))
	for i := range all {
		all[i] = i
	}
	return func(t *task) operator {
		first := &aggregation{task: t, keys: all, keyTypes: each(in.exprs, expr.Expr.Type), output: all}
		return deferred(func() (operator, error) { return first.run(open, nil, 0) })
	}
}

// run aggregates an input, on top of groups that earlier rows made.
func (a *aggregation) run(open input, earlier []groupShare, level int) (_ operator, err error) {
	memory := a.account("the aggregation")
	defer func() {
		if err != nil {
			memory.close()
		}
	}()
	first, err := a.merged(earlier)
	if err != nil {
		return nil, err
	}
	var (
		tables  []*groups
		spilled partitions
	)
	newSink := func() sink {
		g := first
		if len(tables) > 0 {
			g = a.newGroups()
		}
		tables = append(tables, g)
		full := false
		return func(b *column.Batch, _ int) (err error) {
			if full {
				return spilled.add(a.task, b, a.keys, level)
			}
			if err := g.update(b); err != nil {
				return err
			}
			full, err = g.account(memory, level)
			return err
		}
	}
	if a.ordered {
		consume := newSink()
		err = a.inOrder(open, unmapped, func(b *column.Batch) error { return consume(b, 0) })
	} else {
		err = a.drain(open, newSink)
	}
	if err != nil {
		return nil, err
	}
	if len(tables) == 0 {
		tables = []*groups{first}
	}
	defer a.stats.since(a.stats.now())
	out, err := a.finish(tables, &spilled, level)
	if err != nil {
		return nil, err
	}
	return closing(out, memory.close), nil
}

// partitionGroups is how many groups a partition of the merge aims for, so that its table stays in cache.
const partitionGroups = 1 << 14

func (a *aggregation) finish(tables []*groups, spilled *partitions, level int) (operator, error) {
	total, onDisk := 0, 0
	for _, g := range tables {
		total += g.len()
	}
	for i := range spilled {
		onDisk += spilled[i].rows
	}
	if onDisk == 0 && (total-tables[0].len() <= a.BatchRows || len(a.keys) == 0) {
		into := tables[0]
		for _, g := range tables[1:] {
			if err := into.merge(groupShare{g, column.Sequence(0, g.len())}); err != nil {
				return nil, err
			}
		}
		return into.rows(), nil
	}
	n := fanOut
	if onDisk == 0 {
		n = min(max(total/partitionGroups, 2*a.Threads), 1024)
	}
	shares, err := a.partition(tables, total, n, level)
	if err != nil {
		return nil, err
	}
	if onDisk > 0 {
		return chained(n, func(i int) (operator, error) { return a.run(spilled[i].read, shares[i], level+1) }), nil
	}
	return source.Parts(n, func(i int) part {
		return lazily(func() (puller, error) {
			defer a.stats.since(a.stats.now())
			g, err := a.merged(shares[i])
			return a.slicesOf(0, g.len(), g.result), err
		})
	}), nil
}

// groupShare is some of the groups of a table.
type groupShare struct {
	of  *groups
	ids []int32
}

// partition deals the groups of the tables into n partitions, by the hash that spilled rows go by.
func (a *aggregation) partition(tables []*groups, total, n, level int) ([][]groupShare, error) {
	shares := make([][]groupShare, n)
	for i := range shares {
		shares[i] = make([]groupShare, len(tables))
	}
	return shares, a.parallel(len(tables), total, func(k int) error {
		g := tables[k]
		where := make([]int32, g.len())
		for lo := 0; lo < len(where); lo += column.BatchRows {
			a.poll()
			hi := min(lo+column.BatchRows, len(where))
			partitionOf(g.table.Keys(column.Sequence(lo, hi)), level, n, where[lo:hi])
		}
		buckets := kernel.NewBuckets(where, n, a.poll)
		for i := range shares {
			shares[i][k] = groupShare{g, buckets.Of(i)}
		}
		return nil
	})
}

func (a *aggregation) merged(shares []groupShare) (*groups, error) {
	g := a.newGroups()
	for _, s := range shares {
		g.expected += len(s.ids)
	}
	for _, s := range shares {
		if err := g.merge(s); err != nil {
			return g, err
		}
	}
	return g, nil
}

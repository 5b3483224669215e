package exec

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// aggregation groups rows in a hash table.
//
//  1. Each worker fills a table of its own. Where nearly every row makes a new group, it sets rows aside in buckets
//     instead, by the hash of their keys.
//  2. A worker whose table outgrows the memory keeps the table, and spills its further rows to the buckets.
//  3. The groups of the tables are divided among the same buckets.
//  4. Each bucket is aggregated by itself, starting from its share of the tables. So accumulators are never written
//     out, and still see their rows in order.
type aggregation struct {
	*task
	keys     []int
	keyTypes []*column.Type
	calls    []aggregateCall
	ordered  bool  // a call needs its rows in the order of the input
	output   []int // positions among the keys, then the calls
}

// tableBatches is how many batches' memory a worker holds while it fills a new table from one.
const tableBatches = 3

func (t *task) aggregate(n *plan.Aggregate, d demand) operator {
	a := &aggregation{task: t}
	var in computed
	out := &layout{}
	var definitions []expr.Expr
	for _, k := range n.Keys {
		if out.add(k.Col) < len(a.keys) {
			continue // the key is listed twice
		}
		a.keys = append(a.keys, in.add(k.Expr))
		a.keyTypes = append(a.keyTypes, k.Col.T)
		definitions = append(definitions, k.Expr)
	}
	definition := func(c *expr.Col) expr.Expr { return definitions[out.at(c)] }
	filters := renameFilters(filtersOn(d.filters, out.cols), definition)
	wanted := layoutOf(d.cols)
	calls := slices.DeleteFunc(slices.Clone(n.Calls), func(c plan.AggregateCall) bool { return wanted.find(c.Col.ID) < 0 })
	sets := a.bindCalls(calls, &in)
	for _, c := range calls {
		out.add(c.Col)
	}
	a.output = out.positions(d.cols)
	a.task = t.fitted(widthOf(in.exprs))
	// Each worker puts a batch into a table of its own before it finds out whether that fits.
	a.expectBatch(tableBatches * widthOf(out.cols).batchBytes(a.BatchRows))
	open := t.computing(n.Input, in.exprs, filters)
	return deferred(func() (operator, error) {
		if len(sets) == 0 {
			return a.run(open, nil, 0)
		}
		needsInput := slices.ContainsFunc(calls, func(c plan.AggregateCall) bool { return !isSet(c) || c.Filter != nil })
		return a.runSets(open, in.exprs, sets, needsInput)
	})
}

// run aggregates an input, on top of groups that earlier rows made.
func (a *aggregation) run(open input, earlier []groupShare, level int) (operator, error) {
	first, err := a.merged(earlier)
	if err != nil {
		return nil, err
	}
	p := a.newPass(first, level)
	if err := a.read(open, p.newSink); err != nil {
		return nil, err
	}
	return p.result()
}

// read passes an input to the sinks: to one, in order, if a call needs that.
func (a *aggregation) read(open input, newSink func() sink) error {
	if !a.ordered {
		return a.drain(open, newSink)
	}
	consume := newSink()
	return a.inOrder(open, unmapped, func(b *column.Batch) error { return consume(b, 0) })
}

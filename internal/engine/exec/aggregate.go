package exec

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// aggregation groups rows. Each worker fills its own table, and the tables are merged by partition. Where
// nearly every row makes a new group, workers set the rows aside by partition instead.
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
	sets := a.bindCalls(calls, &in)
	for _, c := range calls {
		out.add(c.Col)
	}
	a.output = out.positions(d.cols)
	open := t.computing(n.Input, in.exprs, sieves)
	return deferred(func() (operator, error) {
		if len(sets) == 0 {
			return a.run(open, nil, 0)
		}
		return a.runSets(open, in.exprs, sets, slices.ContainsFunc(calls, func(c plan.AggregateCall) bool { return !isSet(c) || c.Filter != nil }))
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

func (a *aggregation) newPass(first *groups, level int) *pass {
	p := &pass{aggregation: a, memory: a.account("the aggregation"), tables: []*groups{first}}
	p.aside.level = level
	return p
}

// choosePartitions fixes how rows are dealt, before the first are. Few groups must not all be neighbours.
func (p *pass) choosePartitions(groups int) {
	p.chosen.Do(func() { p.aside.nearby = p.aside.level == 0 && groups > partitionGroups })
}

func (p *pass) result() (operator, error) {
	defer p.stats.since(p.stats.now())
	out, err := p.finish()
	if err != nil {
		return nil, err
	}
	return closing(out, p.memory.close), nil
}

// pass is one reading of an aggregation's input, or of a partition of it.
type pass struct {
	*aggregation
	memory  *account
	tables  []*groups
	workers int
	aside   partitions
	chosen  sync.Once
	spilled atomic.Bool
}

const (
	// cachedGroups is about the most groups whose table stays in cache.
	cachedGroups = 1 << 17
	// asideRows is the most rows that a worker sets aside in memory. Keys may yet prove to repeat.
	asideRows = 1 << 24
	// partitionGroups is how many groups a partition of the merge aims for.
	partitionGroups = 1 << 14
)

func (p *pass) newSink() sink {
	if p.workers++; p.workers > 1 {
		p.tables = append(p.tables, p.newGroups())
	}
	var (
		g     = p.tables[p.workers-1]
		full  bool
		aside int // rows still to set aside
		tried = p.ordered || p.aside.level > 0
	)
	return func(b *column.Batch, _ int) (err error) {
		if full || aside > 0 {
			p.choosePartitions(g.len())
		}
		if full {
			p.spilled.Store(true)
			return p.aside.add(p.task, b, p.keys, onDisk)
		}
		// The rows, and the tables that they will become, must fit.
		if aside > 0 && p.memory.allow(3*b.CopySize()) {
			aside -= b.Len
			return p.aside.add(p.task, b, p.keys, encoded)
		}
		before := g.len()
		if err := g.update(b); err != nil {
			return err
		}
		// A table out of cache that hardly reduces its rows is slower than partitioning them first.
		if aside = 0; !tried && g.len() > cachedGroups && 8*(g.len()-before) > 7*b.Len {
			aside, tried = asideRows, true
		}
		full, err = g.account(p.memory, p.aside.level)
		return err
	}
}

func (p *pass) finish() (operator, error) {
	total, into := 0, p.tables[0]
	for _, g := range p.tables {
		total += g.len()
	}
	n := fanOut
	if p.aside.rows() == 0 {
		if total-into.len() <= p.BatchRows || len(p.keys) == 0 {
			for _, g := range p.tables[1:] {
				if err := into.merge(groupShare{g, column.Sequence(0, g.len())}); err != nil {
					return nil, err
				}
			}
			return into.rows(), nil
		}
		n = min(max(total/partitionGroups, 2*p.Threads), 1024)
	}
	p.choosePartitions(total)
	shares, err := p.partition(total, n)
	if err != nil {
		return nil, err
	}
	if p.spilled.Load() {
		return chained(n, func(i int) (operator, error) { return p.run(p.aside.spools[i].read, shares[i], p.aside.level+1) }), nil
	}
	return source.Parts(n, func(i int) part {
		return lazily(func() (puller, error) {
			defer p.stats.since(p.stats.now())
			g, err := p.inMemory(shares[i], &p.aside.spools[i%fanOut])
			return p.slicesOf(0, g.len(), g.result), err
		})
	}), nil
}

// inMemory aggregates one partition on the worker that asks.
func (p *pass) inMemory(shares []groupShare, aside *spool) (*groups, error) {
	g, err := p.merged(shares)
	if aside.rows == 0 {
		return g, err
	}
	g.expected = aside.rows / 2
	for blocks := range slices.Chunk(aside.blocks, fanOut/2) {
		p.poll()
		batches := make([]*column.Batch, len(blocks))
		for i := 0; err == nil && i < len(blocks); i++ {
			batches[i], err = p.load(blocks[i])
		}
		if err != nil {
			break
		}
		err = g.update(column.ConcatBatches(batches))
		clear(blocks)
	}
	return g, err
}

// groupShare is some of the groups of a table.
type groupShare struct {
	of  *groups
	ids []int32
}

// partition deals the groups of the tables into n partitions, by the hash that spilled rows go by.
func (p *pass) partition(total, n int) ([][]groupShare, error) {
	tables := p.tables
	shares := make([][]groupShare, n)
	for i := range shares {
		shares[i] = make([]groupShare, len(tables))
	}
	return shares, p.parallel(len(tables), total, func(k int) error {
		g := tables[k]
		where := make([]int32, g.len())
		for lo := 0; lo < len(where); lo += column.BatchRows {
			p.poll()
			hi := min(lo+column.BatchRows, len(where))
			p.aside.deal(g.table.Keys(column.Sequence(lo, hi)), n, where[lo:hi])
		}
		buckets := kernel.NewBuckets(where, n, p.poll)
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

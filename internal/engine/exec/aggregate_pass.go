package exec

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// pass is one reading of an aggregation's input, or of one spilled bucket of it.
type pass struct {
	*aggregation
	memory  *account
	tables  []*groups // one for each worker
	workers int
	aside   spillBuckets // the rows that went into no table
	chosen  sync.Once
	spilled atomic.Bool
}

const (
	// cachedGroups is about the most groups whose table stays in cache.
	cachedGroups = 1 << 17
	// asideRows is the most rows that a worker sets aside in memory. Keys may yet prove to repeat.
	asideRows = 1 << 24
	// asideCost multiplies the size of rows that are set aside, to cover the tables that they will become.
	asideCost = 3
	// bucketGroups is how many groups a bucket of the merge aims for.
	bucketGroups = 1 << 14
	// maxMergeBuckets is the most buckets into which the tables are divided when no row was set aside.
	maxMergeBuckets = 1024
	// blocksPerUpdate is how many blocks of a bucket are joined into a batch. Each holds 1/fanOut of an input batch.
	blocksPerUpdate = fanOut / 2
)

func (a *aggregation) newPass(first *groups, level int) *pass {
	p := &pass{aggregation: a, memory: a.account("the aggregation"), tables: []*groups{first}}
	p.aside.bucketHash = a.newBucketHash(level)
	return p
}

// chooseHash fixes how keys map to buckets, before the first are mapped. Close keys stay together only when there are
// many groups: a few groups with close keys would all land in one bucket.
func (p *pass) chooseHash(groups int) {
	p.chosen.Do(func() { p.aside.nearby = p.aside.level == 0 && groups > bucketGroups })
}

// passWorker is one worker's state in a pass.
type passWorker struct {
	*pass
	table       *groups
	full        bool // the table may not grow, so all further rows are spilled
	toSetAside  int  // rows still to set aside in memory
	maySetAside bool
}

func (p *pass) newSink() sink {
	p.workers++
	if p.workers > 1 {
		p.tables = append(p.tables, p.newGroups())
	}
	w := &passWorker{pass: p, table: p.tables[p.workers-1], maySetAside: !p.ordered && p.aside.level == 0}
	return w.add
}

func (w *passWorker) add(b *column.Batch, _ int) (err error) {
	if w.full || w.toSetAside > 0 {
		w.chooseHash(w.table.len())
	}
	if w.full {
		w.spilled.Store(true)
		return w.aside.add(w.task, b, w.keys, onDisk)
	}
	if w.toSetAside > 0 && w.memory.allow(asideCost*b.CopySize()) {
		w.toSetAside -= b.Len
		return w.aside.add(w.task, b, w.keys, encoded)
	}
	w.toSetAside = 0

	before := w.table.len()
	if err := w.table.update(b); err != nil {
		return err
	}
	// A table that is out of cache and hardly reduces its rows is slower than dividing them into buckets first.
	outgrewCache := w.table.len() > cachedGroups
	mostlyNewKeys := w.table.len()-before > b.Len*7/8
	if w.maySetAside && outgrewCache && mostlyNewKeys {
		w.toSetAside = asideRows
		w.maySetAside = false
	}
	w.full, err = w.table.account(w.memory, w.aside.level)
	return err
}

// result returns the groups, once the input has been read.
func (p *pass) result() (operator, error) {
	defer p.stats.since(p.stats.now())
	out, err := p.finish()
	if err != nil {
		return nil, err
	}
	return closing(out, p.memory.close), nil
}

func (p *pass) finish() (operator, error) {
	total := 0
	for _, g := range p.tables {
		total += g.len()
	}
	buckets := fanOut
	if p.aside.rows() == 0 {
		fewToMerge := total-p.tables[0].len() <= p.BatchRows
		if fewToMerge || len(p.keys) == 0 {
			return p.mergeIntoFirst()
		}
		buckets = min(max(total/bucketGroups, 2*p.maxWorkers()), maxMergeBuckets)
	}
	p.chooseHash(total)
	shares, err := p.divideTables(total, buckets)
	if err != nil {
		return nil, err
	}
	if p.spilled.Load() {
		return chained(buckets, func(i int) (operator, error) { return p.spilledBucket(shares[i], &p.aside.spools[i]) }), nil
	}
	return source.Parts(buckets, func(i int) part {
		return lazily(func() (puller, error) {
			defer p.stats.since(p.stats.now())
			g, err := p.inMemory(shares[i], &p.aside.spools[i%fanOut])
			return p.slicesOf(0, g.len(), g.result), err
		})
	}), nil
}

// spilledBucket aggregates one bucket of a pass that has spilled. A table of thousands of columns is large and slow to
// make even for a few rows, so an empty bucket gets none, and a small bucket of wide rows is not divided again.
func (p *pass) spilledBucket(shares []groupShare, aside *spool) (operator, error) {
	const smallBucketPart = 4 // of the workers' memory
	hasGroups := slices.ContainsFunc(shares, func(s groupShare) bool { return len(s.ids) > 0 })
	switch {
	case aside.rows == 0 && !hasGroups:
		return nothing(), nil
	case p.aside.coarse && aside.bytes() <= p.workerMemory()/smallBucketPart:
		g, err := p.inMemory(shares, aside)
		if err != nil {
			return nil, err
		}
		return g.rows(), nil
	}
	return p.run(aside.read, shares, p.aside.level+1)
}

// mergeIntoFirst merges all the tables on the calling goroutine.
func (p *pass) mergeIntoFirst() (operator, error) {
	into := p.tables[0]
	for _, g := range p.tables[1:] {
		if err := into.merge(groupShare{g, column.Sequence(0, g.len())}); err != nil {
			return nil, err
		}
	}
	return into.rows(), nil
}

// inMemory aggregates one bucket on the worker that asks.
func (p *pass) inMemory(shares []groupShare, aside *spool) (*groups, error) {
	g, err := p.merged(shares)
	if aside.rows == 0 {
		return g, err
	}
	g.expected = aside.rows / 2
	step := blocksPerUpdate
	if p.aside.coarse {
		step /= coarseStep
	}
	for blocks := range slices.Chunk(aside.blocks, step) {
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

// divideTables gives each of n buckets its share of every table, by the hash that the rows set aside go by.
func (p *pass) divideTables(total, n int) ([][]groupShare, error) {
	tables := p.tables
	shares := make([][]groupShare, n)
	for i := range shares {
		shares[i] = make([]groupShare, len(tables))
	}
	return shares, p.parallel(len(tables), total, func(k int) error {
		g := tables[k]
		where := make([]int32, g.len())
		for lo := 0; lo < len(where); lo += p.BatchRows {
			p.poll()
			hi := min(lo+p.BatchRows, len(where))
			p.aside.assign(g.table.Keys(column.Sequence(lo, hi)), n, where[lo:hi])
		}
		buckets := kernel.NewBuckets(where, n, p.poll)
		for i := range shares {
			shares[i][k] = groupShare{g, buckets.Of(i)}
		}
		return nil
	})
}

// merged returns a new table that holds the shares.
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

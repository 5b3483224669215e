package exec_test

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// generator is a source of numbered rows that counts what is asked of it. It has two columns: the row's
// number, and that number scrambled.
type generator struct {
	parts, batches, rows int                         // of the scan, of a part, of a batch
	before               func(part, batch int) error // may be nil
	made, open           atomic.Int64                // batches; scans and parts
}

type generatorScan struct {
	source.Scan
	*generator
}

type generatorPart struct {
	*generator
	keep        func(*column.Batch) (*column.Batch, error)
	paths       []source.Path
	part, batch int
}

func (g *generator) Fields() []column.Field { return nil }
func (g *generator) Stats() source.Stats    { return source.Stats{} }
func (s generatorScan) Close() error {
	s.open.Add(-1)
	return nil
}

func (p *generatorPart) Close() { p.open.Add(-1) }

func (g *generator) Scan(_ context.Context, req source.Request) (source.Scan, error) {
	g.open.Add(1)
	return generatorScan{source.Parts(g.parts, func(i int) source.Part {
		g.open.Add(1)
		return &generatorPart{generator: g, keep: req.Keeper(), paths: req.Columns, part: i}
	}), g}, nil
}

func (p *generatorPart) Next() (*column.Batch, error) {
	if p.batch == p.batches {
		return nil, nil
	}
	if p.before != nil {
		if err := p.before(p.part, p.batch); err != nil {
			return nil, err
		}
	}
	first := (p.part*p.batches + p.batch) * p.rows
	p.batch++
	p.made.Add(1)
	return p.keep(&column.Batch{Len: p.rows, Cols: each(p.paths, func(path source.Path) *column.Vector {
		values := make([]int64, p.rows)
		for i := range values {
			values[i] = int64(first+i) * [2]int64{1, 2654435761}[path[0]] % (1 << 32)
		}
		return column.New(bigint, values, nil)
	})})
}

// costly makes each batch dear enough for the executor to start its workers.
func costly(int, int) error {
	time.Sleep(200 * time.Microsecond)
	return nil
}

func (m *maker) generate(g *generator) *plan.Scan { return m.scanOf(g, bigint, bigint) }

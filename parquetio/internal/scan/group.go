package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/prune"
	"github.com/ursusbridge/ursusbridge/seams"
)

const (
	batchBytes  = 64 << 20  // what the footer's sizes may promise for a batch
	columnBytes = 256 << 20 // what one column of a batch may turn out to take, unless it is one row
	windowBytes = 32 << 20  // what all columns together read ahead
)

// group reads one row group.
type group struct {
	*Reader
	meta     *format.RowGroup
	firstRow int64         // in the file
	ranges   []prune.Range // the rows that are left
	partial  bool          // pruning left out some pages

	leaves        []*leaf   // each opened by its first batch
	bundles       []*bundle // for each leaf, or nil
	order         []int     // the leaves, heaviest first within the filter's and the others
	rows, maxRows int       // of the next batch, and of any
}

func (r *Reader) openGroup(part Part) (*group, error) {
	g := &group{Reader: r, meta: part.Group, firstRow: part.FirstRow}
	var err error
	if g.ranges, err = r.Where.Rows(r.Source, g.meta); err != nil || len(g.ranges) == 0 {
		return g, r.named(err)
	}
	g.partial = g.ranges[0] != prune.Range{End: g.meta.Rows}
	g.leaves, g.order = make([]*leaf, len(r.Plan.leaves)), make([]int, len(r.Plan.leaves))
	weights, total := make([]float64, len(g.order)), 0.0
	for i, f := range r.Plan.leaves {
		chunk := &g.meta.Chunks[f.Column]
		weights[i] = max(float64(chunk.UncompressedSize), float64(chunk.Values)*float64(max(4, f.Element.Width())))
		g.order[i], total = i, total+weights[i]
	}
	if g.bundles = make([]*bundle, len(g.leaves)); !g.partial {
		g.bundle(g.order[:r.Plan.testedLeaves])
		g.bundle(g.order[r.Plan.testedLeaves:])
	}
	if r.Threads > 1 {
		heavier := func(a, b int) int { return cmp.Compare(weights[b], weights[a]) }
		slices.SortFunc(g.order[:r.Plan.testedLeaves], heavier)
		slices.SortFunc(g.order[r.Plan.testedLeaves:], heavier)
	}
	g.maxRows = int(max(1, min(float64(r.BatchRows), batchBytes*float64(g.meta.Rows)/max(total, 1))))
	g.rows = g.maxRows
	return g, nil
}

func (g *group) close() {
	g.closeLeaves()
	for _, b := range g.bundles {
		if b != nil {
			pool.Free(&b.data)
		}
	}
}

func (g *group) closeLeaves() {
	for i, c := range g.leaves {
		if c != nil {
			c.closePages()
			c.dropLevels()
			g.leaves[i] = nil
		}
	}
}

// next returns the next batch that has rows, or nil.
func (g *group) next(ctx context.Context) (arrow.RecordBatch, error) {
	for len(g.ranges) > 0 {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		run := &g.ranges[0]
		n := int(min(run.End-run.Start, int64(g.rows)))
		rec, err := g.batch(run.Start, n)
		if errors.Is(err, errTooBig) && n > 1 {
			g.closeLeaves()
			g.rows = n / 2
			continue
		}
		if err != nil {
			return nil, err
		}
		if run.Start += int64(n); run.Start == run.End {
			g.ranges = g.ranges[1:]
		}
		if g.endBatch() < columnBytes/8 {
			g.rows = min(2*g.rows, g.maxRows)
		}
		if rec != nil {
			return arrowbuf.Seal(rec), nil
		}
	}
	return nil, nil
}

// endBatch lets go of the batch, and returns about how many bytes its largest leaf took.
func (g *group) endBatch() (largest int) {
	for _, c := range g.leaves {
		if c == nil || c.data == nil {
			continue
		}
		size := 4 * c.entries
		for i := range c.data.Buffers() {
			size += len(arrowbuf.Bytes(c.data, i))
		}
		largest, c.data, c.suspect = max(largest, size), nil, false
		c.dropLevels()
	}
	return largest
}

// batch reads n rows from first on. It returns nil if the filter keeps none.
func (g *group) batch(first int64, n int) (arrow.RecordBatch, error) {
	p, sel := g.Plan, everything
	tested := make([]*array.Data, len(p.tested))
	if p.keep != nil {
		if err := g.readLeaves(g.order[:p.testedLeaves], first, n, sel); err != nil {
			return nil, err
		}
		for i, f := range p.tested {
			var err error
			if tested[i], err = g.column(f); err != nil {
				return nil, err
			}
		}
		rec := record(p.testSchema, tested, n)
		if err := g.check(g.leaves[:p.testedLeaves], rec, first, sel); err != nil {
			return nil, err
		}
		rows, err := p.keep(arrowbuf.Seal(rec))
		if err != nil || len(rows) == 0 {
			return nil, err
		}
		if !ascending(rows, n) {
			return nil, errs.New(errs.Invalid, "the row filter must return ascending positions below %d", n)
		}
		sel = selection{at: rows, all: len(rows) == n}
	}
	if err := g.readLeaves(g.order[p.testedLeaves:], first, n, sel); err != nil {
		return nil, err
	}
	columns := make([]*array.Data, len(p.outputs))
	for i, o := range p.outputs {
		var err error
		switch {
		case o.discard:
			columns[i] = nullData(sel.count(n))
		case o.field != nil:
			columns[i], err = g.column(o.field)
		case sel.all:
			columns[i] = tested[o.tested]
		default:
			columns[i] = take(tested[o.tested], sel.at)
		}
		if err != nil {
			return nil, err
		}
	}
	rec := record(p.schema, columns, sel.count(n))
	return rec, g.check(g.leaves[p.testedLeaves:], rec, first, sel)
}

func ascending(rows []int32, n int) bool {
	last := int32(-1)
	for _, row := range rows {
		if row <= last {
			return false
		}
		last = row
	}
	return int(last) < n
}

func (g *group) readLeaves(which []int, first int64, n int, sel selection) error {
	limit := columnBytes
	if n == 1 {
		limit = math.MaxInt32
	}
	return g.share(len(which), func(s *scratch, task int) error {
		i := which[task]
		if err := g.readLeaf(s, i, first, n, sel, limit); err != nil {
			return g.inColumn(strings.Join(g.Plan.leaves[i].Path(), "."), err)
		}
		return nil
	})
}

func (g *group) open(i int) error {
	ahead := min(max(windowBytes/len(g.leaves), smallChunk), 1<<20)
	c, err := openLeaf(g.Plan.leaves[i], g.Source, g.meta, int64(ahead))
	switch g.leaves[i] = c; {
	case err != nil:
	case g.partial:
		c.locations, err = format.ReadOffsetIndex(g.Source, c.chunk, g.meta.Rows)
		if errs.KindOf(err) == errs.Data { // the pages can still be walked
			c.locations, err = nil, nil
		}
	case g.bundles[i] != nil:
		err = g.bundles[i].lend(&c.pages)
	}
	return err
}

func (g *group) readLeaf(s *scratch, i int, first int64, n int, sel selection, limit int) error {
	if g.leaves[i] == nil {
		if err := g.open(i); err != nil {
			return err
		}
	}
	c := g.leaves[i]
	end := g.ranges[0].End
	if c.locations != nil {
		last := c.locations[c.locationOf(end-1)]
		c.until = last.Offset + last.Length
	}
	err := c.read(s, first, n, sel, limit)
	if len(g.ranges) == 1 && first+int64(n) == end {
		c.closePages() // the next leaf can use the same memory while it is in the cache
	}
	return err
}

func (g *group) column(f *field) (*array.Data, error) {
	data, err := assemble(f, g.leaves)
	if err != nil {
		return nil, g.inColumn(f.Name, err)
	}
	return data, nil
}

func (g *group) inColumn(name string, err error) error {
	return g.named(errs.Default(errs.Invalid, fmt.Errorf("column %q: %w", name, err)))
}

// check has seams look at a batch in which a builder saw a doubtful value, so that every exit words the error alike.
func (g *group) check(leaves []*leaf, rec arrow.RecordBatch, first int64, sel selection) error {
	if !slices.ContainsFunc(leaves, func(c *leaf) bool { return c.suspect }) {
		return nil
	}
	first += g.firstRow
	err := seams.Validate(rec, first)
	if err == nil || sel.all {
		return g.named(err)
	}
	// The first bad row is the last of the shortest prefix that fails. It is renumbered as in the file.
	i := sort.Search(len(sel.at)-1, func(i int) bool { return seams.Validate(rec.NewSlice(0, int64(i+1)), 0) != nil })
	return g.named(cmp.Or(seams.Validate(rec.NewSlice(int64(i), int64(i+1)), first+int64(sel.at[i])), err))
}

// record wraps columns, whose layouts may differ from the schema's.
func record(schema *arrow.Schema, columns []*array.Data, rows int) arrow.RecordBatch {
	var fields []arrow.Field
	arrays := make([]arrow.Array, len(columns))
	for i, d := range columns {
		if arrays[i] = array.MakeFromData(d); d.DataType().ID() != schema.Field(i).Type.ID() {
			if fields == nil {
				fields = schema.Fields()
			}
			fields[i].Type = d.DataType()
		}
	}
	if fields != nil {
		metadata := schema.Metadata()
		schema = arrow.NewSchema(fields, &metadata)
	}
	return array.NewRecordBatch(schema, arrays, int64(rows))
}

package scan

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/seams"
)

// batch reads n rows from first on. It returns nil if the filter keeps none.
func (g *group) batch(first int64, n int) (arrow.RecordBatch, error) {
	p := g.Plan
	sel := everything
	var filterInput []*array.Data
	if p.keep != nil {
		var err error
		filterInput, sel, err = g.runFilter(first, n)
		if err != nil || len(sel.at) == 0 {
			return nil, err
		}
	}
	if err := g.readLeaves(g.order[p.filterLeaves:], first, n, sel); err != nil {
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
			columns[i] = filterInput[o.filterInput]
		default:
			columns[i], err = g.take(filterInput[o.filterInput], sel.at)
		}
		if err != nil {
			return nil, err
		}
	}
	rec := record(p.schema, columns, sel.count(n))
	return rec, g.check(g.leaves[p.filterLeaves:], rec, first, sel)
}

// runFilter decodes the filter's columns for n rows from first on. It returns them, and the rows that the filter keeps.
func (g *group) runFilter(first int64, n int) (columns []*array.Data, kept selection, err error) {
	p := g.Plan
	if err := g.readLeaves(g.order[:p.filterLeaves], first, n, everything); err != nil {
		return nil, kept, err
	}
	columns = make([]*array.Data, len(p.filterFields))
	for i, f := range p.filterFields {
		columns[i], err = g.column(f)
		if err != nil {
			return nil, kept, err
		}
	}
	rec := record(p.filterSchema, columns, n)
	if err := g.check(g.leaves[:p.filterLeaves], rec, first, everything); err != nil {
		return nil, kept, err
	}
	rows, err := g.keep(arrowbuf.Seal(rec))
	return columns, selection{at: rows, all: len(rows) == n}, err
}

// keep asks the filter about a batch, in records of the size that was asked for.
func (g *group) keep(batch arrow.RecordBatch) (kept []int32, err error) {
	whole := batch.NumRows() <= int64(g.BatchRows)
	for first := 0; batch != nil; first += g.BatchRows {
		var rec arrow.RecordBatch
		rec, batch = g.cut(batch)
		rows, err := g.Plan.keep(rec)
		if err := cmp.Or(err, g.ctx.Err()); err != nil {
			return nil, err
		}
		if n := int(rec.NumRows()); !ascending(rows, n) {
			return nil, errs.New(errs.Invalid, "the row filter must return ascending positions below %d", n)
		}
		if whole {
			return rows, nil
		}
		for _, row := range rows {
			kept = append(kept, int32(first)+row)
		}
	}
	return kept, nil
}

// ascending reports whether the rows rise strictly, from 0 or more to less than n.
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

// readLeaves has some leaves decode the selected ones of n rows from first on.
func (g *group) readLeaves(which []int, first int64, n int, sel selection) error {
	limit := g.limitBatch(n)
	return g.helpers.inParallel(len(which), func(s *scratch, task int) error {
		if err := g.ctx.Err(); err != nil {
			return err
		}
		i := which[task]
		if err := g.readLeaf(s, i, first, n, sel, limit); err != nil {
			return g.inColumn(strings.Join(g.Plan.leaves[i].Path(), "."), err)
		}
		return nil
	})
}

// open starts on the chunk of leaf i. If pages are to be skipped, it reads their locations.
func (g *group) open(i int) error {
	ahead := min(max(readAheadBytes/len(g.leaves), smallChunk), maxLeafReadAhead)
	c, err := openLeaf(g.Plan.leaves[i], g.Source, g.meta, int64(ahead), g.memory)
	if err != nil {
		return err
	}
	g.leaves[i] = c
	c.ctx = g.ctx
	c.uncached = g.uncached
	if t, ok := c.values.(*text); ok {
		t.frugal = g.frugal
	}
	readsAll := !g.partial && g.Plan.keep == nil
	outlastsOthers := g.sizes[i]*float64(cap(g.threads)+1) > g.size
	if readsAll && outlastsOthers && !g.frugal {
		c.ahead = newPagesAhead(g.threads, g.memory, g.capacity/aheadDivisor)
	}
	switch {
	case g.partial:
		err = c.readLocations()
	case g.coalesced[i] != nil:
		err = g.coalesced[i].lend(&c.pages)
	}
	if c.locations == nil {
		c.resume(g.marks[i])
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
	if c.locations != nil { // read no further ahead than the last page of this range
		last := c.locations[c.locationOf(end-1)]
		c.until = last.Offset + last.Length
	}
	err := c.read(s, first, n, sel, limit)
	isLast := len(g.ranges) == 1 && first+int64(n) == end
	switch {
	case isLast || g.frugal:
		c.closePages() // the next leaf can use the same memory while it is in the cache
	case err == nil && g.memory.kept() > g.capacity/keptDivisor && !g.hasOneHugeLeaf():
		return errKeepsTooMuch
	}
	return err
}

// take returns the rows that the filter keeps, of a column that it was given.
func (g *group) take(d *array.Data, rows []int32) (*array.Data, error) {
	size := len(arrowbuf.Bytes(d, 1))
	if id := arrowbuf.Storage(d.DataType()).ID(); id == arrow.STRING || id == arrow.BINARY {
		size += len(arrowbuf.Bytes(d, 2))
	}
	if err := g.memory.build(size); err != nil {
		return nil, g.named(err)
	}
	return take(d, rows), nil
}

func (g *group) column(f *field) (*array.Data, error) {
	data, err := assemble(f, g.leaves)
	if err == nil {
		err = g.chargeVariants(f, false)
	}
	if err != nil {
		return nil, g.inColumn(f.Name, err)
	}
	return data, nil
}

func (g *group) inColumn(name string, err error) error {
	return g.named(errs.Default(errs.Invalid, fmt.Errorf("column %q: %w", name, err)))
}

// check validates a batch in which a builder saw a suspect value.
// It leaves the error to package seams, so that a fetch, an export and a read all word it alike.
func (g *group) check(leaves []*leaf, rec arrow.RecordBatch, first int64, sel selection) error {
	if !slices.ContainsFunc(leaves, func(c *leaf) bool { return c.suspect }) {
		return nil
	}
	first += g.firstRow
	err := seams.Validate(rec, first)
	if err == nil || sel.all {
		return g.named(err)
	}
	// The error counts only kept rows, but must name the row as the file counts it.
	// So find the first bad row, which ends the shortest prefix that fails, and validate that one alone.
	i := sort.Search(len(sel.at)-1, func(i int) bool { return seams.Validate(rec.NewSlice(0, int64(i+1)), 0) != nil })
	badRow := rec.NewSlice(int64(i), int64(i+1))
	return g.named(cmp.Or(seams.Validate(badRow, first+int64(sel.at[i])), err))
}

// record wraps columns, whose layouts may differ from the schema's.
func record(schema *arrow.Schema, columns []*array.Data, rows int) arrow.RecordBatch {
	var fields []arrow.Field
	arrays := make([]arrow.Array, len(columns))
	for i, d := range columns {
		arrays[i] = array.MakeFromData(d)
		if d.DataType().ID() != schema.Field(i).Type.ID() {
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

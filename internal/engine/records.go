package engine

import (
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/engine/exec"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/seams"
)

// This file is a result's exit to a client. Each batch becomes Arrow records once, on the worker that made it.

// The batches that wait while a result finds out which categories it holds are bounded by a size, and by a share of
// the memory limit.
const (
	maxAheadBytes = 64 << 20
	maxAheadShare = 8
)

// runForClient starts a plan whose workers make records.
func (r *Result) runForClient(root plan.Node) error {
	config := r.config
	config.KeepArrow = true
	config.Offsets = r.mode != column.ViewStrings && bareFileScan(root)
	r.loans.setPassedOn(r.rows == 0 && bareStreamScan(root))

	// A record names only the categories that the result holds, so none is made before those are known.
	var listed atomic.Pointer[[]column.Field]
	usage := column.NewUsage(r.fields)
	if usage.AllUsed() {
		listed.Store(&r.fields)
	}
	shared := recordConverter{fields: &listed, mode: r.mode, shareBlocks: wholeFileScan(root)}
	r.converter = new(shared)
	r.running = exec.RunMapped(r.ctx, root, config, func() func(*column.Batch) (output, error) {
		return new(shared).convert
	})
	if usage.AllUsed() {
		return nil
	}
	if err := r.readAhead(usage); err != nil {
		return err
	}
	listed.Store(new(usage.Fields()))
	return nil
}

// readAhead looks for the listed categories in the first batches. A client that joins records takes the order of
// the categories from the first, which therefore names all that are found here. Any other comes with its rows.
func (r *Result) readAhead(usage *column.Usage) error {
	budget := min(maxAheadBytes, r.config.Memory.Limit()/maxAheadShare)
	for budget > 0 && !usage.AllUsed() {
		next, err := r.running.Next()
		if err != nil || next.batch == nil {
			return err
		}
		usage.Add(next.batch)
		r.ready = append(r.ready, next)
		budget -= next.batch.Size()
	}
	return nil
}

// recordConverter makes records on one goroutine.
type recordConverter struct {
	fields      *atomic.Pointer[[]column.Field] // nil until the categories in use are known
	mode        column.StringMode
	shareBlocks bool
	exporter    *column.Exporter
}

// convert leaves a batch as it is while the fields are not known.
func (c *recordConverter) convert(b *column.Batch) (output, error) {
	if c.exporter == nil {
		fields := c.fields.Load()
		if fields == nil {
			return output{batch: b}, nil
		}
		c.exporter = column.NewExporter(*fields, c.mode)
		c.exporter.ShareBlocks = c.shareBlocks
	}
	records, err := c.exporter.Records(b)
	return output{batch: b, records: records}, err
}

// nextRecord returns nil after the last. The seam checks end here, where the rows' numbers are known.
func (r *Result) nextRecord() (arrow.RecordBatch, error) {
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	if len(r.records) == 0 {
		next, err := r.nextOutput()
		if next.batch != nil && next.records == nil {
			next, err = r.converter.convert(next.batch)
		}
		if err != nil || next.batch == nil {
			return nil, err
		}
		r.records = next.records
	}
	rec := r.records[0]
	r.records = r.records[1:]
	if err := seams.Check(rec, r.rows); err != nil {
		return nil, err
	}
	r.rows += rec.NumRows()
	return r.loans.lend(rec, r.rows), nil
}

// bareFileScan reports whether a plan gives the rows of files as they are read.
func bareFileScan(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Scan:
		_, stored := n.Source.(catalog.Table)
		_, registered := n.Source.(*streamSource)
		return n.Filter == nil && !stored && !registered
	case *plan.Limit:
		return bareFileScan(n.Input)
	case *plan.Project:
		computed := func(item plan.Binding) bool { return len(item.Expr.Inputs()) > 0 }
		return !slices.ContainsFunc(n.Items, computed) && bareFileScan(n.Input)
	}
	return false
}

// bareStreamScan reports whether each row of a plan is made of the row with the same number in a registered stream.
func bareStreamScan(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Scan:
		_, registered := n.Source.(*streamSource)
		return registered && n.Filter == nil
	case *plan.Limit:
		return n.Offset == 0 && bareStreamScan(n.Input)
	case *plan.Project:
		computed := func(item plan.Binding) bool { return len(item.Expr.Inputs()) > 0 }
		return !slices.ContainsFunc(n.Items, computed) && bareStreamScan(n.Input)
	}
	return false
}

// wholeFileScan reports whether a result holds all the values of the pages that it is read from.
func wholeFileScan(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Scan:
		return n.Limit < 0 && bareFileScan(n)
	case *plan.Project:
		return bareFileScan(n) && wholeFileScan(n.Input)
	}
	return false
}

// Package source is the contract between the executor and whatever it scans: tables, files and Go streams.
package source

import (
	"context"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Source is something to scan. It may be scanned many times, and at once.
type Source interface {
	Fields() []column.Field
	Stats() Stats
	Scan(ctx context.Context, req Request) (Scan, error)
}

// Stats guide the optimiser.
type Stats struct {
	Rows     int64   // -1 when unknown
	Distinct []int64 // an estimate per field; nil or 0 when unknown
}

// Scan hands out a source's rows as parts, in order. One goroutine at a time calls it.
type Scan interface {
	// Next returns the next part, or nil after the last. It is cheap: the work belongs in the part.
	Next() (Part, error)
	// Close is called once, after every part is closed.
	Close() error
}

// Part is a run of rows that one worker reads while others read other parts.
type Part interface {
	// Next returns the next batch, or nil after the last. A batch may be empty, and may be kept.
	Next() (*column.Batch, error)
	Close()
}

// Path names a field by its index, then by indexes into nested structs. The scan gives that innermost
// field, null where any struct above it is.
type Path []int

// RowID as a path's only element asks a stored table for a BIGINT that identifies the row in its snapshot.
const RowID = -1

// Request says what a scan is to give.
type Request struct {
	Columns   []Path  // what to read
	Output    int     // batches hold the first Output columns; the others serve the filter alone
	Filter    *Filter // exact: the scan gives only rows that pass. May be nil
	Bounds    []Bound // a hint: rows outside any bound may be left out
	Limit     int64   // a hint: rows wanted after the filter, or -1
	BatchRows int     // the largest batch wanted, or 0 when nothing is computed on them and larger is better
	Offsets   bool    // a hint, with BatchRows 0: strings will be exported with offsets
	KeepArrow bool    // with BatchRows 0: batches may have the layout column.AsArrow
	Threads   int     // the workers that will read parts
}

// Filter selects rows.
type Filter struct {
	Columns  []int // the positions in Request.Columns that it needs
	Volatile bool  // it may answer differently for the same row, so it sees each row once
	// New returns a function for one goroutine. It takes a batch of those columns, and lists the rows to keep.
	New func() func(*column.Batch) ([]int32, error)
}

// Op is the test of a Bound.
type Op uint8

// The tests. NaN is above every number, and equal to itself.
const (
	Eq Op = iota // equal to any of the values
	Lt
	Le
	Gt
	Ge
	IsNull
	NotNull
)

// Bound is a simple test that every wanted row passes.
type Bound struct {
	Column int // a position in Request.Columns
	Op     Op
	Values *column.Vector // of the column's type, without nulls
}

// Type returns the type at a path.
func (p Path) Type(fields []column.Field) *column.Type {
	if p[0] == RowID {
		return column.Of(column.Int64)
	}
	t := fields[p[0]].Type
	for _, i := range p[1:] {
		t = t.Fields[i].Type
	}
	return t
}

// Names returns the names of the fields along a path.
func (p Path) Names(fields []column.Field) []string {
	names := make([]string, len(p))
	for i, index := range p {
		names[i] = fields[index].Name
		fields = fields[index].Type.Fields
	}
	return names
}

// Within follows the rest of the path into v, the vector of its first element.
func (p Path) Within(v *column.Vector) *column.Vector {
	for _, i := range p[1:] {
		v = v.Field(i)
	}
	return v
}

// Whole returns a part over n rows in memory. field gives a top-level column, RowID included, and is called
// once the part is read. The part projects, slices and filters as the request says.
func (r *Request) Whole(n int, field func(index int) (*column.Vector, error)) Part {
	return &wholePart{req: r, rows: n, field: field}
}

type wholePart struct {
	req      *Request
	rows, at int
	field    func(int) (*column.Vector, error)
	batch    *column.Batch
	keep     func(*column.Batch) (*column.Batch, error)
}

func (p *wholePart) Close() {}

func (p *wholePart) Next() (*column.Batch, error) {
	if p.at == p.rows {
		return nil, nil
	}
	if p.batch == nil {
		p.batch = &column.Batch{Len: p.rows}
		p.keep = p.req.Keeper()
		for _, path := range p.req.Columns {
			v, err := p.field(path[0])
			if err != nil {
				return nil, err
			}
			p.batch.Cols = append(p.batch.Cols, path.Within(v))
		}
	}
	lo := p.at
	p.at = p.rows
	if p.req.BatchRows > 0 {
		p.at = min(p.rows, lo+p.req.BatchRows)
	}
	return p.keep(p.batch.Slice(lo, p.at))
}

// Keeper returns a function, for one goroutine, that turns a batch of all the request's columns into output.
func (r *Request) Keeper() func(*column.Batch) (*column.Batch, error) {
	var test func(*column.Batch) ([]int32, error)
	if r.Filter != nil {
		test = r.Filter.New()
	}
	return func(b *column.Batch) (*column.Batch, error) {
		out := &column.Batch{Cols: b.Cols[:r.Output], Len: b.Len}
		if test == nil {
			return out, nil
		}
		in := &column.Batch{Len: b.Len}
		for _, c := range r.Filter.Columns {
			in.Cols = append(in.Cols, b.Cols[c])
		}
		rows, err := test(in)
		if err != nil {
			return nil, err
		}
		return out.Filter(rows), nil
	}
}

// Parts returns a scan of n parts that needs no closing.
func Parts(n int, part func(i int) Part) Scan { return &listScan{n: n, part: part} }

type listScan struct {
	n, at int
	part  func(int) Part
}

func (s *listScan) Close() error { return nil }

func (s *listScan) Next() (Part, error) {
	if s.at == s.n {
		return nil, nil
	}
	s.at++
	return s.part(s.at - 1), nil
}

package catalog

import (
	"context"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

const (
	// partRows is the size of a part that is computed on. Several to a segment keep the workers evenly busy.
	partRows = 64 << 10

	// Neighbouring segments are read as one while they have at most tinyRows in all, and each pair is under tinyBytes.
	tinyRows  = 64
	tinyBytes = 64 << 10
)

// Table is a table's rows at one moment, as a source.Source.
type Table struct {
	*Entry
	Indexes *IndexMemory   // nil if the table is only ever scanned
	Keys    func() [][]int // lists the columns of each declared key and index, the unique ones first; may be nil

	ranges []RowRange // nil for all rows
}

// Fields implements source.Source.
func (t Table) Fields() []column.Field { return t.Entry.Fields }

// span is rows lo to hi of some segments, the first of which starts at row first of the table.
type span struct {
	segments []Segment
	first    int64
	lo, hi   int
	found    []int32 // if an index has chosen the rows of one segment: lo and hi then count among these
}

// Scan implements source.Source.
func (t Table) Scan(ctx context.Context, req source.Request) (source.Scan, error) {
	scan, _, err := t.ScanKeys(ctx, req, nil)
	return scan, err
}

// ScanKeys implements plan.Indexed.
func (t Table) ScanKeys(ctx context.Context, req source.Request, wanted []plan.KeyValues) (source.Scan, int, error) {
	t.Indexes.giveWay()
	columns := storedColumns(&req)
	l := t.newLookup(wanted)
	spans, err := t.spans(ctx, &req, columns, l)
	if err != nil {
		return nil, 0, err
	}
	searched := 0
	if l != nil {
		searched = l.searched
	}
	text := newSharedText(spans)
	return source.Parts(len(spans), func(i int) source.Part {
		t.Indexes.giveWay() // the query's own memory grows as it reads
		s := spans[i]
		part := t.part(ctx, &req, columns, s, text)
		if len(s.segments) > 1 || s.found != nil || len(req.Bounds) == 0 && l == nil {
			return part
		}
		pruned := &prunedPart{Part: part, ctx: ctx, segment: s.segments[0], columns: columns, req: &req}
		if s.lo == 0 {
			pruned.lookup = l
		}
		return pruned
	}), searched, nil
}

// storedColumns returns the columns of the table that a request reads, in order.
func storedColumns(req *source.Request) (columns []int) {
	for _, path := range req.Columns {
		if path[0] != source.RowID {
			columns = append(columns, path[0])
		}
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

// spans cuts the rows that a request needs into parts. l may be nil.
func (t Table) spans(ctx context.Context, req *source.Request, columns []int, l *lookup) (spans []span, err error) {
	stopsAtLimit := req.Limit >= 0 && req.Filter == nil && t.ranges == nil
	var end int64
	for rest := t.Segments; len(rest) > 0; {
		if stopsAtLimit && end >= req.Limit {
			break
		}
		segments, rows := nextRun(rest)
		rest = rest[len(segments):]
		first := end
		end += int64(rows)
		if l != nil && len(segments) == 1 {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			found, indexed := l.find(segments[0])
			if len(found) > 0 {
				spans = append(spans, span{segments: segments, first: first, hi: len(found), found: found})
			}
			if indexed || outside(segments[0], req) {
				continue
			}
		}
		step := rows
		if req.BatchRows > 0 && rows > partRows && segments[0].Cached(columns) != nil {
			step = partRows
		}
		for _, r := range t.within(first, end) {
			last := int(r[1] - first)
			for lo := int(r[0] - first); lo < last; lo += step {
				spans = append(spans, span{segments: segments, first: first, lo: lo, hi: min(last, lo+step)})
			}
		}
	}
	return spans, nil
}

// nextRun returns the first segment, with those after it for as long as they are tiny, and counts their rows.
func nextRun(segments []Segment) (run []Segment, rows int) {
	rows = segments[0].Rows()
	if rows > tinyRows || isBorrowed(segments[0]) { // joining a borrowed one would copy what a fetch can share
		return segments[:1], rows
	}
	n := 1
	for ; n < len(segments); n++ {
		next := segments[n]
		if rows+next.Rows() > tinyRows || segments[n-1].Bytes()+next.Bytes() >= tinyBytes {
			break
		}
		rows += next.Rows()
	}
	return segments[:n], rows
}

// prunedPart looks at a segment's statistics before it decodes anything.
type prunedPart struct {
	source.Part
	ctx     context.Context
	segment Segment
	columns []int
	req     *source.Request // nil once they have been looked at
	lookup  *lookup         // set in the first part of a segment that a lookup had no index for
}

func (p *prunedPart) Next() (*column.Batch, error) {
	if p.req != nil {
		if may, err := p.mayMatch(); !may || err != nil {
			return nil, err
		}
		p.req = nil
	}
	return p.Part.Next()
}

func (p *prunedPart) mayMatch() (may bool, err error) {
	if outside(p.segment, p.req) {
		return false, nil
	}
	may = true
	if p.segment.Cached(p.columns) == nil {
		may, err = p.segment.MayMatch(p.req)
	}
	if err == nil && p.lookup != nil {
		err = p.lookup.missed(p.ctx, p.segment, may)
	}
	return may, err
}

func (t Table) part(ctx context.Context, req *source.Request, columns []int, s span, text *sharedText) source.Part {
	var read [][]*column.Vector // the columns of each segment, once a field has been asked for
	return req.Whole(s.hi-s.lo, func(field int) (*column.Vector, error) {
		if field == source.RowID {
			return s.rowIDs(), nil
		}
		for _, segment := range s.segments[len(read):] {
			vectors, err := text.read(ctx, req, segment, columns, s.lo == 0)
			if err != nil {
				return nil, err
			}
			read = append(read, vectors)
		}
		at, _ := slices.BinarySearch(columns, field)
		if s.found != nil {
			return read[0][at].Take(s.found), nil
		}
		if len(read) == 1 {
			return read[0][at].Slice(s.lo, s.hi), nil
		}
		parts := make([]*column.Vector, len(read))
		for i := range read {
			parts[i] = read[i][at]
		}
		return column.Concat(t.Entry.Fields[field].Type, parts).Slice(s.lo, s.hi), nil
	})
}

func (s span) rowIDs() *column.Vector {
	ids := mem.Raw[int64](s.hi - s.lo)
	for i := range ids {
		ids[i] = s.first + int64(s.lo+i)
	}
	for i, row := range s.found {
		ids[i] = s.first + int64(row)
	}
	return column.New(column.Of(column.Int64), ids, nil)
}

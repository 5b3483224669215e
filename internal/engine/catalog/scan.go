package catalog

import (
	"context"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

const (
	partRows = 64 << 10 // of a part that is computed on: several to a segment keep the workers even
	tinyRows = 64       // neighbouring segments with no more rows than this in all are read as one
)

// Table is a table's rows at one moment, as a source.Source.
type Table struct {
	*Entry
	ranges [][2]int64 // nil for all rows
}

// Fields implements source.Source.
func (t Table) Fields() []column.Field { return t.Entry.Fields }

// span is rows lo to hi of some segments, the first of which starts at row first of the table.
type span struct {
	segments []Segment
	first    int64
	lo, hi   int
}

// Scan implements source.Source.
func (t Table) Scan(ctx context.Context, req source.Request) (source.Scan, error) {
	var columns []int
	for _, path := range req.Columns {
		if path[0] != source.RowID {
			columns = append(columns, path[0])
		}
	}
	slices.Sort(columns)
	columns = slices.Compact(columns)

	var (
		spans []span
		first int64
	)
	for rest := t.Segments; len(rest) > 0 && (req.Filter != nil || req.Limit < 0 || t.ranges != nil || first < req.Limit); {
		n, rows := 1, rest[0].Rows()
		for ; n < len(rest) && rows+rest[n].Rows() <= tinyRows && rest[n-1].Bytes()+rest[n].Bytes() < 1<<16; n++ {
			rows += rest[n].Rows()
		}
		step := rows
		if req.BatchRows > 0 && rows > partRows && rest[0].Cached(columns) != nil {
			step = partRows
		}
		for _, r := range t.within(first, first+int64(rows)) {
			for lo, hi := int(r[0]-first), int(r[1]-first); lo < hi; lo += step {
				spans = append(spans, span{rest[:n], first, lo, min(hi, lo+step)})
			}
		}
		first, rest = first+int64(rows), rest[n:]
	}
	return source.Parts(len(spans), func(i int) source.Part {
		s := spans[i]
		if len(req.Bounds) > 0 && len(s.segments) == 1 {
			return &prunedPart{t.part(ctx, &req, columns, s), s.segments[0], columns, &req}
		}
		return t.part(ctx, &req, columns, s)
	}), nil
}

// prunedPart looks at a segment's statistics before it decodes anything.
type prunedPart struct {
	source.Part
	segment Segment
	columns []int
	req     *source.Request // nil once they have been looked at
}

func (p *prunedPart) Next() (*column.Batch, error) {
	if p.req != nil {
		if outside(p.segment, p.req) {
			return nil, nil
		}
		if p.segment.Cached(p.columns) == nil {
			if may, err := p.segment.MayMatch(p.req); !may || err != nil {
				return nil, err
			}
		}
		p.req = nil
	}
	return p.Part.Next()
}

func (t Table) part(ctx context.Context, req *source.Request, columns []int, s span) source.Part {
	var read [][]*column.Vector
	return req.Whole(s.hi-s.lo, func(field int) (*column.Vector, error) {
		if field == source.RowID {
			ids := mem.Raw[int64](s.hi - s.lo)
			for i := range ids {
				ids[i] = s.first + int64(s.lo+i)
			}
			return column.New(column.Of(column.Int64), ids, nil), nil
		}
		for _, segment := range s.segments[len(read):] {
			vectors, err := readFor(ctx, req, segment, columns)
			if err != nil {
				return nil, err
			}
			read = append(read, vectors)
		}
		at, _ := slices.BinarySearch(columns, field)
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

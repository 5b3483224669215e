package catalog

import (
	"context"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/pick"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// Borrowed returns a table over batches in any layout, which it neither copies nor cuts.
//
// Decimals and times may be in the layout column.AsArrow. A scan whose rows go straight back to Arrow gets them as
// they are. For any other, a column is converted when it is first read, and kept.
func Borrowed(fields []column.Field, batches ...*column.Batch) Table {
	entry := &Entry{Fields: fields}
	for _, b := range batches {
		entry.Segments = append(entry.Segments, newBorrowed(b))
	}
	return Table{Entry: entry}
}

func newBorrowed(b *column.Batch) *borrowed {
	s := &borrowed{rows: b.Len}
	for _, v := range b.Cols {
		if v.Type.HasCategories() { // a Usage must not count what lies beneath a null row
			v = v.Scrubbed()
		}
		v = v.Vouched() // whoever fetches a whole column gets the lender's buffers as they are
		s.lent = append(s.lent, v)
		s.converted = append(s.converted, sync.OnceValue(v.ToUrsus))
	}
	return s
}

// isBorrowed reports whether a segment's memory is another program's.
func isBorrowed(s Segment) bool {
	_, ok := s.(*borrowed)
	return ok
}

// borrowed is a segment of a Borrowed table.
type borrowed struct {
	Hints
	rows      int
	lent      []*column.Vector
	converted []func() *column.Vector
}

func (s *borrowed) Rows() int { return s.rows }

// Bytes is the least that a segment may have, since the memory is the lender's.
func (s *borrowed) Bytes() int64 { return 1 }

func (s *borrowed) MayMatch(*source.Request) (bool, error) { return true, nil }

func (s *borrowed) Cache([]int) *Cache { return nil }

func (s *borrowed) Cached(columns []int) []*column.Vector {
	out := make([]*column.Vector, len(columns))
	for i, c := range columns {
		out[i] = s.converted[c]()
	}
	return out
}

func (s *borrowed) Read(_ context.Context, columns []int) ([]*column.Vector, error) {
	return s.Cached(columns), nil
}

// readFor is Segment.Read, in the layout that a request allows.
func readFor(ctx context.Context, req *source.Request, s Segment, columns []int) ([]*column.Vector, error) {
	if lender, ok := s.(*borrowed); ok && req.KeepArrow {
		return pick.At(lender.lent, columns), nil
	}
	return s.Read(ctx, columns)
}

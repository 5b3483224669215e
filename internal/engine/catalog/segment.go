package catalog

import (
	"context"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// Segment is an immutable run of a table's rows, in the layout of column.Store.
type Segment interface {
	Rows() int
	// Bytes is the size of the rows in memory, and at least 1.
	Bytes() int64
	// Cache returns the cache through which some of the columns are read, or nil if the segment itself holds them all.
	Cache(columns []int) *Cache
	// Cached returns the columns if all are in memory, else nil.
	Cached(columns []int) []*column.Vector
	// MayMatch reports whether a row may be within the request's bounds. It reads statistics at most.
	MayMatch(req *source.Request) (bool, error)
	// Read returns the columns.
	Read(ctx context.Context, columns []int) ([]*column.Vector, error)

	hints() *Hints
}

// segmentSize says when a segment is full: at either of these.
type segmentSize struct {
	rows  int
	bytes int64
}

// A segment is one record of a fetch and one file on disk. It is large enough that calls for each segment cost
// nothing, and small enough to rewrite now and then for one changed row.
const (
	segmentRows  = 256 << 10
	segmentBytes = 64 << 20
)

// isSmall reports whether a segment is less than a quarter full, and so may be merged with its neighbours.
func (full segmentSize) isSmall(s Segment) bool {
	return s.Rows() < full.rows/4 && s.Bytes() < full.bytes/4
}

// maxUnsaved is the bytes that an edit may hold before it applies them, or before it puts them on disk.
func (full segmentSize) maxUnsaved() int64 { return 2 * full.bytes }

// ReadAll returns every column of a segment that has n.
func ReadAll(ctx context.Context, s Segment, n int) (*column.Batch, error) {
	columns := make([]int, n)
	for i := range columns {
		columns[i] = i
	}
	cols, err := s.Read(ctx, columns)
	return &column.Batch{Cols: cols, Len: s.Rows()}, err
}

// readJoined is ReadAll for the rows of several segments.
func readJoined(ctx context.Context, segments []Segment, n int) (*column.Batch, error) {
	batches := make([]*column.Batch, len(segments))
	for i, s := range segments {
		b, err := ReadAll(ctx, s, n)
		if err != nil {
			return nil, err
		}
		batches[i] = b
	}
	return column.ConcatBatches(batches), nil
}

// stored lays a batch out as segments.
func stored(b *column.Batch) []Segment {
	if b.Len == 0 {
		return nil
	}
	var segments []Segment
	for _, part := range column.Store(b) {
		segments = append(segments, newResident(part, part.StoredSize()))
	}
	return segments
}

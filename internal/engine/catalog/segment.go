package catalog

import (
	"context"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// A segment is one record of a fetch and one file on disk. It is large enough that calls per segment cost
// nothing, and small enough to rewrite for one changed row. Tests lower these.
var (
	segmentRows  = 256 << 10
	segmentBytes = int64(64 << 20)
)

// Segment is an immutable run of a table's rows, in the layout of column.Store.
type Segment interface {
	Rows() int
	// Bytes is the size of the rows in memory, and at least 1.
	Bytes() int64
	// Cached returns the columns if all are in memory, else nil.
	Cached(columns []int) []*column.Vector
	// MayMatch reports whether a row may be within the request's bounds. It reads statistics at most.
	MayMatch(req *source.Request) (bool, error)
	// Read returns the columns.
	Read(ctx context.Context, columns []int) ([]*column.Vector, error)

	extremes() *Extremes
}

type resident struct {
	Extremes
	batch *column.Batch
	bytes int64
}

func newResident(b *column.Batch) *resident {
	return &resident{batch: b, bytes: max(1, b.StoredSize())}
}

func (r *resident) Rows() int    { return r.batch.Len }
func (r *resident) Bytes() int64 { return r.bytes }

func (r *resident) MayMatch(*source.Request) (bool, error) { return true, nil }

func (r *resident) Cached(columns []int) []*column.Vector {
	out := make([]*column.Vector, len(columns))
	for i, c := range columns {
		out[i] = r.batch.Cols[c]
	}
	return out
}

func (r *resident) Read(_ context.Context, columns []int) ([]*column.Vector, error) {
	return r.Cached(columns), nil
}

// ReadAll returns every column of a segment that has n.
func ReadAll(ctx context.Context, s Segment, n int) (*column.Batch, error) {
	columns := make([]int, n)
	for i := range columns {
		columns[i] = i
	}
	cols, err := s.Read(ctx, columns)
	return &column.Batch{Cols: cols, Len: s.Rows()}, err
}

// stored lays a batch out as segments.
func stored(b *column.Batch) (segments []Segment) {
	if b.Len == 0 {
		return nil
	}
	for _, part := range column.Store(b) {
		segments = append(segments, newResident(part))
	}
	return segments
}

// tail returns a table's rows from a position on.
func tail(ctx context.Context, table *Entry, from int64) ([]Segment, error) {
	rest := table.Segments
	for len(rest) > 0 && int64(rest[0].Rows()) <= from {
		from, rest = from-int64(rest[0].Rows()), rest[1:]
	}
	if from == 0 {
		return rest, nil
	}
	b, err := ReadAll(ctx, rest[0], len(table.Fields))
	if err != nil {
		return nil, err
	}
	return append(stored(b.Slice(int(from), b.Len)), rest[1:]...), nil
}

// Append adds segments from a Writer to a table.
func (t *Txn) Append(ctx context.Context, table *Entry, segments []Segment, threads int) error {
	if len(segments) == 0 {
		return nil
	}
	next, err := t.appended(ctx, table, segments, threads)
	if err == nil {
		t.set(next.Key(), next)
	}
	return err
}

func (t *Txn) appended(ctx context.Context, table *Entry, added []Segment, threads int) (*Entry, error) {
	segments := slices.Concat(table.Segments, added)
	from := mergeFrom(segments)
	if from == len(segments) {
		return table.with(segments), nil
	}
	w := t.NewWriter(ctx, table, threads)
	defer w.Close()
	for _, s := range segments[from:] {
		b, err := ReadAll(ctx, s, len(table.Fields))
		if err == nil {
			err = w.Write(b)
		}
		if err != nil {
			return nil, err
		}
	}
	merged, err := w.Finish()
	return table.with(slices.Concat(segments[:from], merged)), err
}

// mergeFrom picks the small segments at a table's end to merge. Each at least doubles, so a row is rewritten
// a logarithmic number of times, and a logarithmic number of small segments remain.
func mergeFrom(segments []Segment) int {
	const atLeast = 8
	from, total, largest := len(segments), int64(0), int64(0)
	for i, s := range slices.Backward(segments) {
		if !small(s) {
			break
		}
		total, largest = total+s.Bytes(), max(largest, s.Bytes())
		if len(segments)-i >= atLeast && total >= 2*largest {
			from = i
		}
	}
	return from
}

func small(s Segment) bool { return s.Rows() < segmentRows/4 && s.Bytes() < segmentBytes/4 }

package catalog

import (
	"context"
	"slices"
)

const (
	// minMerged is the least number of small segments that are merged into one.
	minMerged = 8
	// maxMergedFull bounds one merge, in full segments. Edits can leave a whole table in small pieces.
	maxMergedFull = 4
)

// Append adds segments from a Writer to a table.
func (t *Txn) Append(ctx context.Context, table *Entry, segments []Segment, threads int) error {
	if len(segments) == 0 {
		return nil
	}
	next, err := t.appended(ctx, table, segments, threads)
	if err != nil {
		return err
	}
	t.set(next.Key(), next)
	return nil
}

// appended returns a table with more segments, after merging the small ones at its end.
func (t *Txn) appended(ctx context.Context, table *Entry, added []Segment, threads int) (*Entry, error) {
	segments := slices.Concat(table.Segments, added)
	from := mergeFrom(segments, t.catalog.fullFor(table))
	if from == len(segments) {
		return table.with(segments), nil
	}
	w := t.NewWriter(ctx, table, threads)
	defer w.Close()
	for _, s := range segments[from:] {
		b, err := ReadAll(ctx, s, len(table.Fields))
		if err != nil {
			return nil, err
		}
		if err := w.Write(b); err != nil {
			return nil, err
		}
	}
	merged, err := w.Finish()
	if err != nil {
		return nil, err
	}
	return table.with(slices.Concat(segments[:from], merged)), nil
}

// mergeFrom picks the small segments at a table's end to merge. Each at least doubles, so a row is rewritten
// a logarithmic number of times, and a logarithmic number of small segments remain.
func mergeFrom(segments []Segment, full segmentSize) int {
	from := len(segments)
	var rows int
	var total, largest int64
	for i, s := range slices.Backward(segments) {
		enough := rows >= maxMergedFull*full.rows || total >= maxMergedFull*full.bytes
		if enough || !full.isSmall(s) || full.isPiece(s) {
			break
		}
		rows += s.Rows()
		total += s.Bytes()
		largest = max(largest, s.Bytes())
		if len(segments)-i >= minMerged && total >= 2*largest {
			from = i
		}
	}
	return from
}

// rowsFrom returns a table's rows from a position on.
func rowsFrom(ctx context.Context, table *Entry, from int64) ([]Segment, error) {
	rest := table.Segments
	for len(rest) > 0 && int64(rest[0].Rows()) <= from {
		from -= int64(rest[0].Rows())
		rest = rest[1:]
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

package catalog

import (
	"context"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// An edit rewrites the segments that it touches, which is slow when statement after statement changes one row of a
// large segment. So a segment that keeps getting such sparse edits is cut into pieces, and those into smaller ones.
// Pieces are joined again on their way to disk, unless commit after commit has rewritten their rows too.

const (
	// piecesPerSegment is the number of the smallest pieces that make up a full segment.
	piecesPerSegment = 64
	// piecesPerCut bounds the pieces that one edit makes, so that rows which are never edited stay in large ones.
	piecesPerCut = 8
	// wholeRewrites is how often sparse edits rewrite a segment, or its file, before they cut it.
	wholeRewrites = 2
)

// history is what has lately been done to a segment's rows.
type history struct {
	edits   int  // the sparse edits
	saves   int  // how many times those were written to disk
	unsaved bool // the segment comes from an edit, and has not been saved since
	changed int  // the rows that were edited since then
}

// pieces returns the number of the smallest pieces that some rows make. An edit is sparse if it changes fewer rows.
func (full segmentSize) pieces(rows int, bytes int64) int {
	byRows := (int64(rows)*piecesPerSegment-1)/int64(full.rows) + 1
	byBytes := (bytes*piecesPerSegment-1)/full.bytes + 1
	return int(min(int64(rows), max(byRows, byBytes)))
}

// isPiece reports whether a segment is small because it was cut, so that merging it would only undo that.
func (full segmentSize) isPiece(s Segment) bool {
	const shrunk = 4 // a piece that deletes have left with this part of its rows is merged like any other
	return s.hints().history.edits > wholeRewrites && full.pieces(shrunk*s.Rows(), shrunk*s.Bytes()) > 1
}

// afterEdit returns the history of a segment in which so many rows are changed, and the pieces to make of it.
func (full segmentSize) afterEdit(s Segment, changed int) (h history, pieces int) {
	h = s.hints().history
	h.unsaved = true
	h.changed += changed
	smallest := full.pieces(s.Rows(), s.Bytes())
	switch {
	case smallest == 1:
		return h, 1
	case changed >= smallest:
		return history{unsaved: true, changed: h.changed}, 1
	}
	h.edits++
	if h.edits <= wholeRewrites {
		return h, 1
	}
	return h, min(smallest, piecesPerCut)
}

// cut lays a batch out as n segments of equal length, which share no memory.
func cut(b *column.Batch, n int) (segments []Segment) {
	if n == 1 {
		return stored(b)
	}
	for i := range n {
		rows := column.Sequence(i*b.Len/n, (i+1)*b.Len/n)
		segments = append(segments, stored(b.Take(rows))...)
	}
	return segments
}

// editedRun is neighbouring segments that edits have left in memory, and that would fit in one.
type editedRun struct {
	history
	segments []Segment
	rows     int
	bytes    int64
}

// nextEditedRun returns the run with which some segments start. It is empty if the first is of another kind.
func (full segmentSize) nextEditedRun(segments []Segment) (run editedRun) {
	for i, s := range segments {
		h := s.hints().history
		fits := run.rows+s.Rows() <= full.rows && run.bytes+s.Bytes() <= full.bytes+full.bytes/overshootPart
		if !h.unsaved || i > 0 && !fits {
			break
		}
		run.segments = segments[:i+1]
		run.rows += s.Rows()
		run.bytes += s.Bytes()
		run.changed += h.changed
		run.edits = max(run.edits, h.edits)
		run.saves = max(run.saves, h.saves)
	}
	return run
}

// forDisk returns the segments to save in place of a run, and the history that their files get.
func (run editedRun) forDisk(ctx context.Context, table *Entry, full segmentSize) ([]Segment, history, error) {
	h := history{edits: run.edits, saves: run.saves}
	smallest := full.pieces(run.rows, run.bytes)
	switch {
	case smallest == 1:
	case run.changed >= smallest:
		h = history{}
	case run.saves < wholeRewrites:
		h.saves++
	default:
		return run.segments, h, nil
	}
	if len(run.segments) == 1 {
		return run.segments, h, nil
	}
	joined, err := readJoined(ctx, run.segments, len(table.Fields))
	if err != nil {
		return nil, h, err
	}
	return stored(joined), h, nil
}

package exec

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
)

// rowsWithin returns how many rows of that size a batch may have.
func (t *task) rowsWithin(rowBytes int64) int {
	return int(min(max(expr.PieceBytes/max(rowBytes, 1), 1), int64(t.BatchRows)))
}

// inPieces passes each batch on in pieces of as many rows as size gives for it.
func inPieces(in puller, size func(*column.Batch) int) puller {
	var (
		b        *column.Batch
		at, step int
	)
	return func() (*column.Batch, error) {
		if b == nil {
			next, err := in()
			if !hasRows(next, err) {
				return next, err
			}
			step = size(next)
			if step >= next.Len {
				return next, nil
			}
			b, at = next, 0
		}
		piece := b.Slice(at, min(at+step, b.Len))
		at += step
		if at >= b.Len {
			b = nil
		}
		return piece, nil
	}
}

// maxRepeats returns how many rows a batch may have, if each is a copy of any row of cols.
func (t *task) maxRepeats(cols []*column.Vector) int { return t.rowsWithin(largestRowBytes(cols)) }

// listElementBytes is the size assumed for an element of a list, apart from what is nested in it.
const listElementBytes = 16

// largestRowBytes estimates the most bytes of list elements that taking one row copies.
func largestRowBytes(cols []*column.Vector) (size int64) {
	for _, v := range cols {
		switch {
		case v.Layout == column.Const || v.Len == 0 || !v.Type.IsNested():
		case v.Type.Physical() == column.Struct:
			size += largestRowBytes(v.Kids)
		default:
			longest := 0
			for i := range v.Len {
				_, lo, hi := v.Span(i)
				longest = max(longest, hi-lo)
			}
			element := int64(listElementBytes)
			if kid := v.Kids[0]; kid.Type.IsNested() {
				element += kid.CopySize() / int64(max(kid.Len, 1))
			}
			size += int64(longest) * element
		}
	}
	return size
}

// splitBeforeExpansion cuts the batches that would be large with their repeated values written out, for a consumer
// that may write them out.
func (t *task) splitBeforeExpansion(in operator) operator {
	const (
		memoryDivisor = 16
		minBytes      = expr.PieceBytes / 4
		maxBytes      = 4 * expr.PieceBytes
	)
	most := min(max(t.Memory.Limit()/memoryDivisor, minBytes), maxBytes)
	return piped(in, func(in puller) puller {
		var later []*column.Batch // a stack of the second halves
		return func() (b *column.Batch, err error) {
			if n := len(later); n > 0 {
				b = later[n-1]
				later = later[:n-1]
			} else {
				b, err = in()
				if !hasRows(b, err) {
					return b, err
				}
			}
			for b.Len > 1 && expandedBytes(b.Cols, true) > most {
				later = append(later, b.Slice(b.Len/2, b.Len))
				b = b.Slice(0, b.Len/2)
			}
			return b, nil
		}
	})
}

// expandedBytes returns about the bytes that writing out constants would take and, with text, the strings that rows
// may share through views or a dictionary.
func expandedBytes(cols []*column.Vector, text bool) (size int64) {
	for _, v := range cols {
		switch {
		case v.Len == 0 || !v.Type.IsNested() && (!text || !v.Type.IsBytes()):
		case v.Layout == column.Const:
			size += v.CopySize()
		case v.Type.Physical() == column.List:
			offsets := v.Offsets()
			elements := v.Kids[0].Slice(int(offsets[0]), int(offsets[v.Len]))
			size += expandedBytes([]*column.Vector{elements}, text)
		case v.Layout == column.Flat:
			size += expandedBytes(v.Kids, text)
		case v.Layout == column.Views && len(v.Blocks) == 0:
		case v.Layout == column.Dict && (v.Type.Kind == column.Categorical || allShort(v.Base, v.Len/4)):
		default:
			size += v.StoredSize()
		}
	}
	return size
}

// allShort reports whether a dictionary has at most so many entries, and none long enough to make a batch large.
func allShort(entries *column.Vector, most int) bool {
	const (
		shortBytes = 128
		fewEntries = 256 // so many are always worth checking
	)
	if entries.Layout != column.Flat || entries.Len > max(most, fewEntries) {
		return false
	}
	offsets := entries.Offsets()
	for i, end := range offsets[1:] {
		if end-offsets[i] > shortBytes {
			return false
		}
	}
	return true
}

// coalesced joins the small batches of each part, so that what follows a selective step still works on vectors.
func (t *task) coalesced(in operator) operator {
	return piped(in, func(in puller) puller { return (&coalescer{task: t, in: in}).next })
}

const (
	// maxCoalescedPulls limits how long batches are held: they pin their pages, and a LIMIT may be waiting.
	maxCoalescedPulls = 32
	// A batch is small below 1/smallBatchDivisor of the full number of rows.
	smallBatchDivisor = 8
)

// coalescer joins the small batches of one part, until they make half a batch.
type coalescer struct {
	*task
	in    puller
	held  []*column.Batch
	rows  int
	size  int64
	pulls int // since the first of held
	ended bool
	large *column.Batch // goes out alone, after those held
}

func (c *coalescer) next() (*column.Batch, error) {
	if c.ended || c.large != nil {
		b := c.large
		c.large = nil
		return b, nil
	}
	b, err := c.in()
	c.ended = b == nil
	if err != nil {
		return b, err
	}
	small := !c.ended && b.Len > 0 && b.Len < c.BatchRows/smallBatchDivisor
	if len(c.held) == 0 && !small {
		return b, nil
	}
	if !c.ended && b.Len > 0 {
		c.hold(b)
	}
	c.pulls++
	wantsMore := c.rows < c.BatchRows/2 && c.size < expr.PieceBytes
	if wantsMore && !c.ended && c.pulls < maxCoalescedPulls {
		return noRows, nil
	}
	return c.flush(), nil
}

func (c *coalescer) hold(b *column.Batch) {
	c.size += b.CopySize() + int64(len(b.Cols))*vectorBytes
	if c.size >= expr.PieceBytes && len(c.held) > 0 {
		c.large = b
		return
	}
	c.held = append(c.held, b)
	c.rows += b.Len
}

func (c *coalescer) flush() *column.Batch {
	defer c.stats.since(c.stats.now())
	b := column.ConcatBatches(c.held)
	c.held = nil
	c.rows = 0
	c.size = 0
	c.pulls = 0
	return b
}

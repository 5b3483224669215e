package exec

import (
	"math"
	"math/bits"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
)

// search is one worker's use of a range join's axes.
type search struct {
	*rangeJoin
	operands *expr.Program
	inputs   []int // of operands, in a left batch
	tests    []*expr.Program
	spans    []span // by left row, then by axis
	along    *axis  // the axis that the batch at hand walks
	steps    int    // of all walks so far
}

func (t *rangeJoin) newSearch() *search {
	cols := expr.Columns(t.bounds.operands...)
	s := &search{
		rangeJoin: t,
		operands:  expr.Compile(cols, t.bounds.operands...).Under(t.ctx),
		inputs:    each(cols, t.left.addColumn),
	}
	for _, b := range t.searched {
		cols := []*expr.Col{operand(0, b.value)}
		for i, e := range t.bounds.operands {
			cols = append(cols, operand(i+1, e))
		}
		s.tests = append(s.tests, expr.Compile(cols, b.test))
	}
	return s
}

func (s *search) spansOf(row int32) []span { return s.spans[int(row)*len(s.axes):][:len(s.axes)] }

// narrow cuts the candidates of a batch, which are all the rows of their keys, down to a span of the best axis. A bound
// that fails to compute narrows nothing, and leaves the error to the condition.
func (s *search) narrow(b *column.Batch, waiting []candidates) []candidates {
	s.spans = sized(s.spans, b.Len*len(s.axes))
	for _, c := range waiting {
		for k := range s.axes {
			s.spansOf(c.row)[k] = span{c.from, c.to}
		}
	}
	rows := each(waiting, func(c candidates) int32 { return c.row })
	if operands, err := s.operands.Eval(pickColumns(b, s.inputs).Filter(rows)); err == nil {
		for i := range s.searched {
			s.bisect(i, waiting, append([]*column.Vector{nil}, operands...))
		}
	}
	waiting = slices.DeleteFunc(waiting, func(c candidates) bool {
		return slices.ContainsFunc(s.spansOf(c.row), func(p span) bool { return p.lo >= p.hi })
	})
	best := s.bestAxis(waiting)
	s.along = &s.axes[best]
	for i, c := range waiting {
		p := s.spansOf(c.row)[best]
		waiting[i].from, waiting[i].to = p.lo, p.hi
	}
	return waiting
}

// The places at which a round of bisect tries a span, in halves of its length.
const (
	spanStart int32 = iota
	spanMiddle
	spanEnd
)

// bisect searches for one bound, for all the rows in step, so that its test runs on vectors.
func (s *search) bisect(i int, waiting []candidates, operands []*column.Vector) {
	b := s.searched[i]
	a := &s.axes[b.axis]
	n := len(waiting)
	open := make([]span, n) // where each row's edge may still be
	var widest int32
	for k, c := range waiting {
		open[k] = s.spansOf(c.row)[b.axis]
		widest = max(widest, open[k].hi-open[k].lo)
	}
	// Long spans have their ends tried first: a batch often lies wholly beside one piece of a spilled input.
	var halves []int32
	if widest > int32(s.BatchRows) {
		halves = []int32{spanStart, spanEnd}
	}
	tried, rows := make([]int32, n), make([]int32, n)
	upper := int32(column.Bit(b.upper))
	last := int32(len(a.rows) - 1)
	for round := 0; widest > 0; round++ {
		half := spanMiddle
		if round < len(halves) {
			half = halves[round]
		}
		for k, p := range open {
			tried[k] = p.lo + max(p.hi-p.lo-1, 0)*half>>1
			rows[k] = a.rows[min(tried[k], last)]
		}
		s.poll()
		operands[0] = a.values.Take(rows)
		out, err := s.tests[i].Eval(&column.Batch{Cols: operands, Len: n})
		if err != nil {
			return
		}
		passed := column.And(out[0].Bits(), out[0].Valid, n)
		widest = 0
		for k, p := range open {
			// The edge is above the place tried if the test says so and the span is not empty yet. These are masks of
			// all ones or all zeros, which avoids branches.
			testSaysAbove := (int32(column.Bit(passed.Has(k))) ^ upper) - 1
			notEmpty := (p.lo - p.hi) >> 31
			above := testSaysAbove & notEmpty
			mid := tried[k]
			open[k] = span{p.lo + (mid+1-p.lo)&above, mid + (p.hi-mid)&above}
			widest |= open[k].hi - open[k].lo
		}
	}
	for k, c := range waiting {
		p := &s.spansOf(c.row)[b.axis]
		if b.upper {
			p.hi = open[k].lo
		} else {
			p.lo = open[k].lo
		}
	}
}

// bestAxis walks each axis a little way for a few rows, and returns the one that takes the fewest steps to a match.
func (s *search) bestAxis(waiting []candidates) (best int) {
	if len(s.axes) == 1 {
		return 0
	}
	const (
		sampleEvery = 256 // left rows
		sampleSteps = 512 // for each row of the sample
	)
	var out [sampleSteps]int32
	least := math.Inf(1)
	for k := range s.axes {
		start := s.steps
		found := 1 // keeps the cost finite
		s.along = &s.axes[k]
		for i := len(waiting) % sampleEvery / 2; i < len(waiting); i += sampleEvery {
			row := waiting[i].row
			p := s.spansOf(row)[k]
			found += s.walk(&candidates{row, p.lo, p.hi}, out[:], sampleSteps)
		}
		if cost := float64(s.steps-start) / float64(found); cost < least {
			best, least = k, cost
		}
	}
	return best
}

// walk moves a row's next candidates to out, in at most so many steps, and returns how many they are.
func (s *search) walk(c *candidates, out []int32, steps int) (n int) {
	a := s.along
	if a.zones == nil {
		n = copy(out, a.rows[c.from:c.to])
		c.from += int32(n)
		return n
	}
	spans := s.spansOf(c.row)
	retires := s.retires()
	at, end := int(c.from), int(c.to)
	for ; at < end && n < len(out) && steps > 0; steps-- {
		s.steps++
		s.pollAt(s.steps)
		// Of the zones that start here, find the largest that misses a span, and skip it. Level 0 is the row alone.
		level := min(bits.TrailingZeros(uint(at))/zoneBits, len(a.zones))
		for level > 0 && overlaps(a.zones[level-1][at>>(level*zoneBits)*len(spans):], spans) {
			level--
		}
		row := a.rows[at]
		if level == 0 && s.inSpans(row, spans) && (!retires || !s.isMatched(row)) {
			out[n] = row
			n++
		}
		at += 1 << (level * zoneBits)
	}
	c.from = int32(min(at, end))
	return n
}

// overlaps reports whether a run of rows, with one zone for each axis, reaches into every span.
func overlaps(zones []zone, spans []span) bool {
	for k, p := range spans {
		if zones[k].most.Load() < p.lo || zones[k].least.Load() >= p.hi {
			return false
		}
	}
	return true
}

// inSpans reports whether a row lies within the span of every axis besides the one that is walked.
func (s *search) inSpans(row int32, spans []span) bool {
	for k, p := range spans {
		if a := &s.axes[k]; a != s.along && (a.places[row] < p.lo || a.places[row] >= p.hi) {
			return false
		}
	}
	return true
}

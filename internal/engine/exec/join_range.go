package exec

import (
	"math"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// axis is the rows of each bucket in the order of one right expression. Binary searches give a left row a
// span of every axis. Its candidates lie in all of them: it walks one, and skips zones that miss another.
// The whole condition is still tested on the candidates, so an axis only ever saves work.
type axis struct {
	values *column.Vector // by row
	rows   []int32
	places []int32  // by row: its place in rows
	zones  [][]zone // level k has, for each run of zoneFan^(k+1) rows, a zone for each axis
}

// zone is the least and the greatest place that some rows have on an axis.
type zone struct{ least, most atomic.Int32 }

// span is the places from lo up to hi.
type span struct{ lo, hi int32 }

const (
	zoneBits = 3
	zoneFan  = 1 << zoneBits
	// axisRowBytes is about what an axis takes for each row, with its share of the sort's scratch space.
	axisRowBytes = 32
	// searchedBucket is the size of bucket from which a search beats testing every row.
	searchedBucket = 32
)

// buildAxes orders the buckets for the join's bounds, if they are large enough to gain by it.
func (t *joinTable) buildAxes(ids []int32) error {
	pairs := 0
	for id := range t.keys.n {
		pairs += len(t.buckets.Of(id)) * len(t.buckets.Of(id))
	}
	if pairs < len(ids)*min(searchedBucket, t.BatchRows) {
		return nil
	}
	values := t.axisValues()
	if values == nil {
		if t.retires() { // any order will do to skip the rows that have matched
			t.addAxis(nil)
			t.buildZones()
		}
		return nil
	}
	for _, v := range values {
		for _, row := range v.Valid.Not(v.Len).Rows(v.Len) {
			ids[row] = -1
		}
	}
	for _, b := range t.bounds.list {
		if v := values[b.axis]; !b.computed || isFinite[float32](v, column.Float32) && isFinite[float64](v, column.Float64) {
			t.searched = append(t.searched, b)
		}
	}
	for _, v := range values {
		order, err := t.order(&column.Batch{Cols: []*column.Vector{v}, Len: v.Len}, []sortKey{{}}, t.Threads)
		if err != nil {
			return err
		}
		t.bucketInOrder(ids, order)
		t.addAxis(v)
	}
	if len(t.axes) > 1 || t.retires() {
		t.buildZones()
	}
	return nil
}

// addAxis makes an axis of the buckets as they are.
func (t *joinTable) addAxis(values *column.Vector) {
	a := axis{values: values, rows: t.buckets.Rows, places: mem.Raw[int32](t.rows.Len)}
	for at, row := range a.rows {
		t.pollAt(at)
		a.places[row] = int32(at)
	}
	t.axes = append(t.axes, a)
}

// axisValues returns nil if there is no expression, or one fails: the condition may never reach it for that row.
func (t *joinTable) axisValues() []*column.Vector {
	exprs := t.bounds.axes.List
	if len(exprs) == 0 {
		return nil
	}
	cols := expr.Columns(exprs...)
	in, program := pickColumns(t.rows, each(cols, t.right.addColumn)), expr.Compile(cols, exprs...)
	var batches []*column.Batch
	for lo := 0; lo < in.Len; lo += column.BatchRows {
		t.poll()
		run := in.Slice(lo, min(lo+column.BatchRows, in.Len))
		values, err := program.Eval(run)
		if err != nil {
			return nil
		}
		batches = append(batches, &column.Batch{Cols: values, Len: run.Len})
	}
	all, err := t.concat(batches, in.Len)
	if err != nil {
		return nil
	}
	return all.Cols
}

// isFinite reports whether v, if it is of the kind, has no NaN or infinity. Sums with those are out of order.
func isFinite[T float32 | float64](v *column.Vector, kind column.Kind) bool {
	if v.Type.Kind == kind {
		for i, x := range column.Values[T](v) {
			if x*0 != 0 && !v.IsNull(i) {
				return false
			}
		}
	}
	return true
}

func (t *joinTable) buildZones() {
	for i := range t.axes {
		a := &t.axes[i]
		for level, n := 0, len(a.rows); n > 1; level++ {
			n = (n + zoneFan - 1) / zoneFan
			a.zones = append(a.zones, make([]zone, n*len(t.axes)))
			for z := range n {
				t.pollAt(z)
				t.fitZone(a, level, z)
			}
		}
	}
}

// retires reports whether a right row that has matched needs no further match.
func (j *join) retires() bool { return j.is(plan.RightSemi, plan.RightAnti) }

// fitZone sets a zone from the level below, without the retired rows, and reports whether that changed it.
// Rows only ever leave, so a worker that loses a race leaves the zone too wide, which is safe.
func (t *joinTable) fitZone(a *axis, level, z int) (changed bool) {
	width, retires := len(t.axes), t.retires()
	for k := range t.axes {
		least, most := int32(math.MaxInt32), int32(-1)
		if level == 0 {
			for _, row := range a.rows[z*zoneFan : min((z+1)*zoneFan, len(a.rows))] {
				if at := t.axes[k].places[row]; !retires || !t.isMatched(row) {
					least, most = min(least, at), max(most, at)
				}
			}
		} else {
			below := a.zones[level-1]
			for i := z*zoneFan*width + k; i < min((z+1)*zoneFan*width, len(below)); i += width {
				least, most = min(least, below[i].least.Load()), max(most, below[i].most.Load())
			}
		}
		if to := &a.zones[level][z*width+k]; to.least.Load() != least || to.most.Load() != most {
			to.least.Store(least)
			to.most.Store(most)
			changed = true
		}
	}
	return changed
}

// retire takes a row that has just matched out of its zones.
func (t *joinTable) retire(row int32) {
	for i := range t.axes {
		a := &t.axes[i]
		for level, z := 0, int(a.places[row])/zoneFan; level < len(a.zones) && t.fitZone(a, level, z); level++ {
			z /= zoneFan
		}
	}
}

// search is one worker's use of a table's axes.
type search struct {
	*joinTable
	operands *expr.Program
	inputs   []int // of operands, in a left batch
	tests    []*expr.Program
	spans    []span // by left row, then by axis
	along    *axis  // that the batch at hand walks
	steps    int
}

func (t *joinTable) newSearch() *search {
	cols := expr.Columns(t.bounds.operands...)
	s := &search{joinTable: t, operands: expr.Compile(cols, t.bounds.operands...), inputs: each(cols, t.left.addColumn)}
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

// narrow cuts the candidates of a batch, which are whole buckets, down to a span of the best axis. A bound that
// fails to compute narrows nothing, and leaves the error to the condition.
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
		waiting[i].from, waiting[i].to = s.spansOf(c.row)[best].lo, s.spansOf(c.row)[best].hi
	}
	return waiting
}

// bisect searches for one bound, for all the rows in step, so that its test runs on vectors.
func (s *search) bisect(i int, waiting []candidates, operands []*column.Vector) {
	b, n := s.searched[i], len(waiting)
	a, open, widest := &s.axes[b.axis], make([]span, n), int32(0)
	for k, c := range waiting {
		open[k] = s.spansOf(c.row)[b.axis]
		widest = max(widest, open[k].hi-open[k].lo)
	}
	// Long spans have their ends tried first: a batch often lies wholly beside one piece of a spilled input.
	var halves []int32
	if widest > int32(s.BatchRows) {
		halves = []int32{0, 2}
	}
	tried, rows, upper := make([]int32, n), make([]int32, n), int32(column.Bit(b.upper))
	for round := 0; widest > 0; round++ {
		half, last := int32(1), int32(len(a.rows)-1)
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
			// The edge is above the place tried, if the span is not empty yet and the test says so.
			mid, above := tried[k], ((int32(column.Bit(passed.Has(k)))^upper)-1)&((p.lo-p.hi)>>31)
			open[k] = span{p.lo + (mid+1-p.lo)&above, mid + (p.hi-mid)&above}
			widest |= open[k].hi - open[k].lo
		}
	}
	for k, c := range waiting {
		if p := &s.spansOf(c.row)[b.axis]; b.upper {
			p.hi = open[k].lo
		} else {
			p.lo = open[k].lo
		}
	}
}

// bestAxis walks each axis a little way for a few rows, and returns the one that takes the fewest steps to a match.
func (s *search) bestAxis(waiting []candidates) (best int) {
	const sampleEvery, patience = 256, 512
	var out [patience]int32
	least := math.Inf(1)
	for k := 0; k < len(s.axes) && len(s.axes) > 1; k++ {
		start, found := s.steps, 1
		s.along = &s.axes[k]
		for i := len(waiting) % sampleEvery / 2; i < len(waiting); i += sampleEvery {
			row := waiting[i].row
			found += s.walk(&candidates{row, s.spansOf(row)[k].lo, s.spansOf(row)[k].hi}, out[:], patience)
		}
		if cost := float64(s.steps-start) / float64(found); cost < least {
			best, least = k, cost
		}
	}
	return best
}

// walk moves a row's next candidates to out, in at most so many steps, and returns how many they are.
func (s *search) walk(c *candidates, out []int32, steps int) (n int) {
	a, spans, retires := s.along, s.spansOf(c.row), s.retires()
	if a.zones == nil {
		n = copy(out, a.rows[c.from:c.to])
		c.from += int32(n)
		return n
	}
	at, end := int(c.from), int(c.to)
	for ; at < end && n < len(out) && steps > 0; steps-- {
		s.steps++
		s.pollAt(s.steps)
		level := min(bits.TrailingZeros(uint(at))/zoneBits, len(a.zones))
		for level > 0 && overlaps(a.zones[level-1][at>>(level*zoneBits)*len(spans):], spans) {
			level--
		}
		if row := a.rows[at]; level == 0 && s.lies(row, spans) && (!retires || !s.isMatched(row)) {
			out[n] = row
			n++
		}
		at += 1 << (level * zoneBits)
	}
	c.from = int32(min(at, end))
	return n
}

func overlaps(zones []zone, spans []span) bool {
	for k, p := range spans {
		if zones[k].most.Load() < p.lo || zones[k].least.Load() >= p.hi {
			return false
		}
	}
	return true
}

func (s *search) lies(row int32, spans []span) bool {
	for k, p := range spans {
		if a := &s.axes[k]; a != s.along && (a.places[row] < p.lo || a.places[row] >= p.hi) {
			return false
		}
	}
	return true
}

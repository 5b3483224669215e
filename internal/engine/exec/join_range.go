package exec

import (
	"math"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// rangeJoin speeds up a hash or nested-loop join whose condition has inequalities. The whole condition is still
// tested on the candidates, so it only ever saves work.
//
//  1. Find the bounds that the condition puts on expressions of the right row (join_bound.go).
//  2. Let the base algorithm list the right rows of each key. If the lists are short, do no more than it does.
//  3. Sort each list by each bounded expression. Such an order is an axis.
//  4. Over each axis, build a tree of zones, which say where runs of its rows lie on every axis.
//  5. For each left row, find by binary search the span of each axis that its bounds allow (join_range_search.go).
//  6. Walk the span of one axis, and skip the zones that miss the span of another. The rest are the candidates.
//
// A right semi or anti join needs just one match for each right row. A row that has one retires: it is taken out of
// the zones, so later walks skip it. That is worth an axis even without a bound.
type rangeJoin struct {
	*joinTable
	base     joinAlgorithm
	axes     []axis  // nil if the lists are not searched
	searched []bound // those whose tests are in order along their axes
}

// axis is the rows of each key in the order of one right expression.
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
	// minSearchedRows is how many rows a key must have for a search to beat testing them all.
	minSearchedRows = 32
)

func (t *rangeJoin) name() string {
	if len(t.right.keys) == 0 && len(t.bounds.list) > 0 {
		return "the range join"
	}
	return t.base.name()
}

func (t *rangeJoin) build() error {
	if err := t.base.build(); err != nil {
		return err
	}
	return t.buildAxes()
}

// buildAxes does steps 3 and 4, unless the lists are short.
func (t *rangeJoin) buildAxes() error {
	if t.unique || !t.worthSearching() {
		return nil
	}
	if values := t.evaluate(t.bounds.axes.List); values != nil {
		if err := t.sortAxes(values); err != nil {
			return err
		}
	} else if t.retires() { // any order will do to skip the rows that have matched
		t.addAxis(nil)
	}
	if len(t.axes) > 1 || t.retires() {
		t.buildZones()
	}
	if t.retires() {
		t.onMatch = t.retire
	}
	return nil
}

func (t *rangeJoin) newMatcher(p *probe) matcher {
	base := t.base.newMatcher(p)
	if t.axes == nil {
		return base
	}
	s := t.newSearch()
	p.walk = func(c *candidates, out []int32) int { return s.walk(c, out, math.MaxInt) }
	return func() error {
		if err := base(); err != nil || len(p.waiting) == 0 {
			return err
		}
		p.waiting = s.narrow(p.batch, p.waiting)
		return nil
	}
}

// sortAxes makes an axis for each of the values.
func (t *rangeJoin) sortAxes(values []*column.Vector) error {
	for _, b := range t.bounds.list {
		if !b.computed || allFinite(values[b.axis]) {
			t.searched = append(t.searched, b)
		}
	}
	ids := t.keyNumbers(values)
	for _, v := range values {
		order, err := t.order(&column.Batch{Cols: []*column.Vector{v}, Len: v.Len}, []sortKey{{}}, t.Threads)
		if err != nil {
			return err
		}
		t.listInOrder(ids, t.keyCount(), order)
		t.addAxis(v)
	}
	return nil
}

// addAxis makes an axis of the lists as they are.
func (t *rangeJoin) addAxis(values *column.Vector) {
	a := axis{values: values, rows: t.byKey.Rows, places: mem.Raw[int32](t.rows.Len)}
	for at, row := range a.rows {
		t.pollAt(at)
		a.places[row] = int32(at)
	}
	t.axes = append(t.axes, a)
}

// allFinite reports whether v has no NaN or infinity. Sums with those are out of order.
func allFinite(v *column.Vector) bool {
	switch v.Type.Kind {
	case column.Float32:
		return floatsAreFinite[float32](v)
	case column.Float64:
		return floatsAreFinite[float64](v)
	}
	return true
}

func floatsAreFinite[T float32 | float64](v *column.Vector) bool {
	for i, x := range column.Values[T](v) {
		if x*0 != 0 && !v.IsNull(i) { // only a finite number times zero is zero
			return false
		}
	}
	return true
}

func (t *rangeJoin) buildZones() {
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

// fitZone sets a zone from the level below, without the retired rows, and reports whether that changed it.
// Rows only ever leave, so a worker that loses a race leaves the zone too wide, which is safe.
func (t *rangeJoin) fitZone(a *axis, level, z int) (changed bool) {
	width := len(t.axes)
	retires := t.retires()
	for k := range t.axes {
		least, most := int32(math.MaxInt32), int32(-1)
		if level == 0 {
			for _, row := range a.rows[z*zoneFan : min((z+1)*zoneFan, len(a.rows))] {
				at := t.axes[k].places[row]
				if !retires || !t.isMatched(row) {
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
func (t *rangeJoin) retire(row int32) {
	for i := range t.axes {
		a := &t.axes[i]
		z := int(a.places[row]) / zoneFan
		for level := range a.zones {
			if !t.fitZone(a, level, z) {
				break
			}
			z /= zoneFan
		}
	}
}

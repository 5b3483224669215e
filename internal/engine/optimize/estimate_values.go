package optimize

import (
	"math"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// interval is the integers or the days that some comparisons allow, with both ends.
type interval struct{ lo, hi float64 }

func (r interval) values() float64 { return max(r.hi-r.lo+1, 1) }

// intervalOf returns what a condition allows of a column, if it orders an integer or a date against a constant.
func intervalOf(cond expr.Expr) (*expr.Col, interval) {
	t, ok := testOf(cond)
	if !ok || len(t.values) != 1 || isNull(t.values[0]) {
		return nil, interval{}
	}
	var bound float64
	v := t.values[0].(*expr.Const).Value
	switch v.Type.Kind {
	case column.Int32, column.Date:
		bound = float64(column.At[int32](v, 0))
	case column.Int64:
		bound = float64(column.At[int64](v, 0))
	default:
		return nil, interval{}
	}
	switch t.op {
	case "<":
		return t.col, interval{math.Inf(-1), bound - 1}
	case "<=":
		return t.col, interval{math.Inf(-1), bound}
	case ">":
		return t.col, interval{bound + 1, math.Inf(1)}
	case ">=":
		return t.col, interval{bound, math.Inf(1)}
	}
	return nil, interval{}
}

// intervalsOf returns what all the conditions together allow of each column that they bound.
func intervalsOf(conds []expr.Expr) map[expr.ID]interval {
	intervals := map[expr.ID]interval{}
	for _, c := range conds {
		col, r := intervalOf(c)
		if col == nil {
			continue
		}
		if earlier, ok := intervals[col.ID]; ok {
			r = interval{max(r.lo, earlier.lo), min(r.hi, earlier.hi)}
		}
		intervals[col.ID] = r
	}
	return intervals
}

// shareOfAll estimates the fraction of rows that pass every condition. The two ends of a range count as one condition,
// if the range has fewer values than its column.
func (s estimates) shareOfAll(conds []expr.Expr) float64 {
	intervals := intervalsOf(conds)
	counted := plan.ColSet{}
	share := 1.0
	for _, c := range conds {
		col, _ := intervalOf(c)
		switch {
		case col == nil || intervals[col.ID].values() >= s.origins[col.ID].distinct:
			share *= s.share(c)
		case !counted[col.ID]:
			counted[col.ID] = true
			share *= intervals[col.ID].values() / s.origins[col.ID].distinct
		}
	}
	return share
}

// noteAllowed notes how many values the columns can still have after a filter that leaves so many rows.
func (s estimates) noteAllowed(filter *plan.Filter, rows float64) {
	allow := func(id expr.ID, values float64) {
		if earlier, ok := s.allowed[id]; !ok || values < earlier {
			s.allowed[id] = max(values, 1)
		}
	}
	if scan, ok := filter.Input.(*plan.Scan); ok {
		for _, c := range scan.Cols {
			allow(c.ID, rows)
		}
	}
	conds := plan.Conjuncts(filter.Cond)
	for id, r := range intervalsOf(conds) {
		allow(id, r.values())
	}
	for _, c := range conds {
		if t, ok := testOf(c); ok && (t.op == "=" || t.op == "in") {
			allow(t.col.ID, float64(len(t.values)))
		}
	}
}

// valuesLeft bounds the distinct values of an expression, once the filters on its table have been applied.
func (s estimates) valuesLeft(e expr.Expr) float64 {
	values := s.originOf(e).values()
	if c, ok := e.(*expr.Col); ok && s.allowed[c.ID] > 0 {
		return min(values, s.allowed[c.ID])
	}
	return values
}

// noteUnion gives each column of a union of so many rows the values of all its inputs.
func (s estimates) noteUnion(union *plan.Union, rows float64) {
	values := make([]float64, len(union.Cols))
	for _, in := range union.All {
		for i, c := range in.Columns() {
			values[i] += s.origins[c.ID].values()
		}
	}
	for i, c := range union.Cols {
		s.origins[c.ID] = origin{rows: rows}
		if values[i] < rows {
			s.origins[c.ID] = origin{rows: rows, distinct: values[i]}
		}
	}
}

// keyDomain estimates how many values the keys of a join are drawn from.
type keyDomain struct {
	whole    origin  // the rows of the smallest table, and the values of the most varied key
	fewest   float64 // the values of the least varied key
	mostLeft float64 // the most values that a key has after its table's filters
}

// add adds a key, whose table has so many rows after its filters.
func (d *keyDomain) add(key origin, rows float64) {
	d.whole = origin{rows: min(d.whole.rows, key.rows), distinct: max(d.whole.distinct, key.values())}
	d.fewest = min(d.fewest, key.values())
	d.mostLeft = max(d.mostLeft, min(key.values(), rows/otherShare))
}

// values takes a filter to aim at the values that the other tables have. A calendar may cover two centuries and the
// sales five years, but one year of the calendar still matches a fifth of the sales. A filter that leaves more values
// than the others have is taken to match the share otherShare of them.
func (d *keyDomain) values() float64 { return min(domain(d.whole, d.whole), max(d.fewest, d.mostLeft)) }

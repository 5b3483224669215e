package wkb

import "math"

// Range is the least and the greatest coordinate on one axis. A NaN, as in an empty point, does not count.
type Range struct {
	Min, Max float64
	Known    bool
}

func (r *Range) add(x float64) {
	switch {
	case math.IsNaN(x):
	case !r.Known:
		*r = Range{Min: x, Max: x, Known: true}
	case x < r.Min:
		r.Min = x
	case x > r.Max:
		r.Max = x
	}
}

// Extent describes a set of geometries. The zero value describes none.
type Extent struct {
	Axes   [M + 1]Range // of the vertices
	types  [len(dimensionNames)][collection + 1]bool
	broken bool // some value was invalid, so that nothing is known
}

// Check says what is wrong with a value, if anything.
func Check(value []byte) error {
	var e Extent
	_, err := e.Add(value)
	return err
}

// Add takes in one value, and reports whether any part of it is EWKB. After an error the extent has no box and no
// types.
func (e *Extent) Add(value []byte) (extended bool, err error) {
	r := reader{rest: value}
	t := e.addGeometry(&r, 0, 0)
	e.addType(t)
	err = r.finish()
	if err != nil {
		e.broken = true
	}
	return r.extended, err
}

func (e *Extent) addType(t Type) { e.types[t/withZ][t.shape()] = true }

func (e *Extent) addGeometry(r *reader, parent Type, depth int) Type {
	t := r.header(parent, depth)
	switch t.shape() {
	case point:
		e.addVertices(r, t, 1)
	case lineString:
		e.addVertices(r, t, r.count())
	case polygon:
		for range r.count() {
			e.addVertices(r, t, r.count())
		}
	default:
		for range r.count() {
			e.addGeometry(r, t, depth+1)
		}
	}
	return t
}

func (e *Extent) addVertices(r *reader, t Type, n int) {
	axes := t.axes()
	for range n {
		for _, axis := range axes {
			e.Axes[axis].add(r.coordinate())
		}
	}
}

// Merge takes in all that another extent describes.
func (e *Extent) Merge(other *Extent) {
	e.broken = e.broken || other.broken
	for axis, r := range other.Axes {
		if r.Known {
			e.Axes[axis].add(r.Min)
			e.Axes[axis].add(r.Max)
		}
	}
	for _, t := range other.Types() {
		e.addType(t)
	}
}

// HasBox reports whether there are bounds for both X and Y.
func (e *Extent) HasBox() bool { return !e.broken && e.Axes[X].Known && e.Axes[Y].Known }

// Types returns the types of the values, but not of their members, in rising order.
func (e *Extent) Types() (types []Type) {
	if e.broken {
		return nil
	}
	for dimensions, shapes := range e.types {
		for shape, seen := range shapes {
			if seen {
				types = append(types, Type(dimensions)*withZ+Type(shape))
			}
		}
	}
	return types
}

package lake

import (
	"bytes"
	"cmp"
	"math"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
	"github.com/ursusbridge/ursusbridge/internal/spell"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// Condition is a simple test that every wanted row passes. NaN is above every number, and equal to itself.
type Condition struct {
	Path Path
	Op   parquetio.Op
	// Values has the field's type and no nulls. Eq takes any number, an inequality one, and a test for null none.
	Values *column.Vector
}

// MayMatch reports whether the file's partition values and statistics allow a row to pass every condition.
func (f *File) MayMatch(where []Condition) bool {
	for _, c := range where {
		if !c.Path.Leaf().Type.IsNested() && !c.Allows(f.StatsOf(c.Path)) {
			return false
		}
	}
	return true
}

// StatsOf returns what the file's partition values or its statistics say of a field that is not nested.
func (f *File) StatsOf(path Path) Stats {
	value := f.Partition[path.Leaf().ID]
	switch {
	case value != nil && value.IsNull(0):
		return Stats{AllNulls: true}
	case value != nil && isNaN(value, 0):
		return Stats{NoNulls: true}
	case value != nil:
		return Stats{Min: value, Max: value, NoNaNs: true, NoNulls: true}
	case f.Stats != nil:
		return f.Stats(path)
	}
	return Stats{}
}

// Allows reports whether a field with these statistics may have a value that passes.
func (c Condition) Allows(s Stats) bool {
	t := c.Path.Leaf().Type
	switch {
	case c.Op == parquetio.IsNull:
		return !s.NoNulls
	case s.AllNulls:
		return false
	case c.Op == parquetio.NotNull || !hasPlainOrder(t):
		return true
	}
	mayHaveNaN := t.IsFloat() && !s.NoNaNs
	for i := range c.Values.Len {
		if c.allowsValue(s, i, mayHaveNaN) {
			return true
		}
	}
	return false
}

func (c Condition) allowsValue(s Stats, i int, mayHaveNaN bool) bool {
	if isNaN(c.Values, i) {
		return mayHaveNaN || c.Op == parquetio.Lt || c.Op == parquetio.Le
	}
	// Without a bound, there may be values on that side of any constant.
	minOrder, maxOrder := -1, 1
	if s.Min != nil && !isNaN(s.Min, 0) {
		minOrder = Compare(s.Min, 0, c.Values, i)
	}
	if s.Max != nil && !isNaN(s.Max, 0) {
		maxOrder = Compare(s.Max, 0, c.Values, i)
	}
	switch c.Op {
	case parquetio.Lt:
		return minOrder < 0
	case parquetio.Le:
		return minOrder <= 0
	case parquetio.Gt:
		return maxOrder > 0 || mayHaveNaN
	case parquetio.Ge:
		return maxOrder >= 0 || mayHaveNaN
	}
	return minOrder <= 0 && maxOrder >= 0
}

// hasPlainOrder reports whether Compare orders the values of t as SQL does.
func hasPlainOrder(t *column.Type) bool {
	if t.IsAnnotated() {
		return t.IsUUID()
	}
	switch t.Physical() {
	case column.Bool, column.Int8, column.Int16, column.Int32, column.Int64, column.Int128,
		column.Float32, column.Float64, column.String:
		return true
	}
	return false
}

// Compare orders row i of a and row j of b, which have the same one of a table's primitive types, or are unsigned.
// Neither may be null or NaN.
func Compare(a *column.Vector, i int, b *column.Vector, j int) int {
	switch a.Type.Physical() {
	case column.Bool:
		return cmp.Compare(column.Bit(a.Bool(i)), column.Bit(b.Bool(j)))
	case column.Int8:
		return compareAs[int8](a, i, b, j)
	case column.Int16:
		return compareAs[int16](a, i, b, j)
	case column.Int32:
		return compareAs[int32](a, i, b, j)
	case column.Int64:
		return compareAs[int64](a, i, b, j)
	case column.Uint8:
		return compareAs[uint8](a, i, b, j)
	case column.Uint16:
		return compareAs[uint16](a, i, b, j)
	case column.Uint32:
		return compareAs[uint32](a, i, b, j)
	case column.Uint64:
		return compareAs[uint64](a, i, b, j)
	case column.Float32:
		return compareAs[float32](a, i, b, j)
	case column.Float64:
		return compareAs[float64](a, i, b, j)
	case column.Int128:
		return int128.Cmp(column.At[int128.Int](a, i), column.At[int128.Int](b, j))
	}
	return bytes.Compare(a.Bytes(i), b.Bytes(j))
}

func compareAs[T cmp.Ordered](a *column.Vector, i int, b *column.Vector, j int) int {
	return cmp.Compare(column.At[T](a, i), column.At[T](b, j))
}

func isNaN(v *column.Vector, i int) bool { return v.Type.IsFloat() && math.IsNaN(spell.FloatAt(v, i)) }

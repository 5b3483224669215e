package prune

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/convert"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/tree"
)

// column knows which of a leaf's statistics can be trusted.
type column struct {
	*tree.Node
	valueType arrow.DataType
	converter convert.Converter
	ordered   bool // the type has an order
	signed    bool // that order is the one of the deprecated statistics
	declared  bool // the footer names the order of the bounds
}

func newColumn(leaf *tree.Node, f *format.Footer) column {
	c := column{Node: leaf, valueType: valueType(leaf.Storage)}
	c.declared = leaf.Column < len(f.Ordered) && f.Ordered[leaf.Column]
	if leaf.Polars != tree.NotPolars { // Its bounds are big-endian, unlike its values, and no format promises that.
		return c
	}
	e := leaf.Element
	switch e.Logical.Kind {
	case format.Unknown, format.Geometry, format.Geography, format.Null, format.Interval:
		return c
	case format.Decimal, format.Float16:
		// Read as bare bytes, because the annotation is faulty, they are not in the order of their bounds.
		if id := c.valueType.ID(); isText(c.valueType) || id == arrow.FIXED_SIZE_BINARY || id == arrow.DECIMAL256 {
			return c
		}
	}
	c.ordered = e.Type != format.Int96
	storedAsBytes := e.Type == format.ByteArray || e.Type == format.FixedLenByteArray
	c.signed = !storedAsBytes && !arrow.IsUnsignedInteger(c.valueType.ID())
	if !isText(c.valueType) {
		c.converter = convert.For(leaf)
	}
	return c
}

// value converts a stored bound to Arrow's bytes, or returns nil.
func (c *column) value(bound []byte) []byte {
	if isText(c.valueType) || bound == nil {
		return bound
	}
	if c.Element.Type == format.ByteArray {
		wide := make([]byte, c.converter.In)
		if convert.SignExtend(wide, bound) != nil {
			return nil
		}
		bound = wide
	}
	if len(bound) != c.converter.In {
		return nil
	}
	if c.converter.Run == nil {
		return bound
	}
	value := make([]byte, c.converter.Out)
	if c.converter.Run(value, bound) != nil {
		return nil
	}
	return value
}

// summary is what is known of some rows.
type summary struct {
	lo, hi       []byte // keys, both nil if unknown
	min, max     []byte // the same as values
	hiIsPrefix   bool   // a truncated maximum may not have been rounded up
	null, nonNil bool   // whether a row may be null, and may not be
	nan          bool   // whether a row may be NaN, which bounds leave out
}

func (c *column) summarize(s format.Statistics, rows int64) summary {
	// Writers disagree on whether the nulls of an enclosing struct count.
	nested := c.Def > 1 || c.Def == 1 && !c.Nullable
	sum := summary{null: c.Def > 0 && (s.Nulls != 0 || nested), nonNil: c.Def == 0 || s.Nulls != rows}
	if c.valueType.ID() == arrow.NULL {
		return summary{null: true}
	}
	sum.nan = arrow.IsFloating(c.valueType.ID()) && s.NaNs != 0 && sum.nonNil
	if !c.ordered || !c.signed && (s.Legacy || !c.declared) {
		return sum
	}
	lowest, highest := c.value(s.Min), c.value(s.Max)
	if lowest == nil || highest == nil {
		return sum
	}
	lowest, highest = convert.Enclose(c.Node, lowest, highest)
	lo, hi := keyOf(c.valueType, lowest), keyOf(c.valueType, highest)
	// A writer that compared with the wrong sign shows it by bounds in the wrong order. One that met a NaN lost track.
	if bytes.Compare(lo, hi) > 0 || arrow.IsFloating(c.valueType.ID()) && bytes.Equal(hi, nanKey) {
		return sum
	}
	sum.lo, sum.hi = lo, hi
	sum.min, sum.max = lowest, highest
	sum.hiIsPrefix = isText(c.valueType) && !s.MaxExact
	return sum
}

// Totals is what the footer says of a leaf over the whole file.
type Totals struct {
	Nulls, Distinct int64  // -1 when unknown
	Min, Max        []byte // in Arrow's bytes, or nil
}

// Total adds up the statistics of a leaf outside lists.
func Total(leaf *tree.Node, f *format.Footer) Totals {
	c := newColumn(leaf, f)
	t := Totals{Distinct: -1}
	var all summary
	bounded := true
	for _, g := range f.RowGroups {
		if g.Rows == 0 {
			continue
		}
		stats := g.Chunks[leaf.Column].Stats
		s := c.summarize(stats, g.Rows)
		if s.null && (stats.Nulls <= 0 || stats.Nulls > g.Rows || t.Nulls < 0) {
			t.Nulls = -1
		} else if s.null {
			t.Nulls += stats.Nulls
		}
		t.Distinct = max(t.Distinct, min(stats.Distinct, g.Rows))
		if !s.nonNil {
			continue
		}
		bounded = bounded && s.lo != nil && !s.nan && !s.hiIsPrefix
		if !bounded {
			continue
		}
		if all.lo == nil || bytes.Compare(s.lo, all.lo) < 0 {
			all.lo, t.Min = s.lo, s.min
		}
		if all.hi == nil || bytes.Compare(s.hi, all.hi) > 0 {
			all.hi, t.Max = s.hi, s.max
		}
	}
	if !bounded {
		t.Min, t.Max = nil, nil
	}
	return t
}

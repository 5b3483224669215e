package prune

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/tree"
)

// This file gives statistics that are only shown, so that they need not be safe to skip rows by.

// BoundDecoder returns the type of a leaf's values, and a function that converts a stored bound to Arrow's bytes.
// That returns nil for what is no such value.
func BoundDecoder(leaf *tree.Node, f *format.Footer) (arrow.DataType, func(stored []byte) []byte) {
	c := newColumn(leaf, f)
	return c.valueType, func(stored []byte) []byte {
		if len(stored) == 0 && !isText(c.valueType) {
			return nil
		}
		return c.value(stored)
	}
}

// Span is the range of a leaf's values. Unlike Totals, it passes over NaN and allows a maximum that was cut short.
type Span struct {
	Nulls          int64  // -1 when unknown
	Empty          bool   // there are only nulls
	Min, Max       []byte // in Arrow's bytes, or nil
	MinKey, MaxKey []byte
}

// SpanOf adds up the statistics of any leaf.
func SpanOf(leaf *tree.Node, f *format.Footer) Span {
	c := newColumn(leaf, f)
	span := Span{Empty: true}
	bounded := true
	for _, g := range f.RowGroups {
		chunk := &g.Chunks[leaf.Column]
		if g.Rows == 0 {
			continue
		}
		switch {
		case leaf.Def == 0: // A required column has no nulls, whether or not its writer says so.
		case chunk.Stats.Nulls < 0 || span.Nulls < 0:
			span.Nulls = -1
		default:
			span.Nulls += chunk.Stats.Nulls
		}
		s := c.summarize(chunk.Stats, chunk.Values)
		if !s.nonNil {
			continue
		}
		bounded = bounded && s.lo != nil
		if span.Empty || bytes.Compare(s.lo, span.MinKey) < 0 {
			span.MinKey, span.Min = s.lo, s.min
		}
		if span.Empty || bytes.Compare(s.hi, span.MaxKey) > 0 {
			span.MaxKey, span.Max = s.hi, s.max
		}
		span.Empty = false
	}
	if !bounded {
		return Span{Nulls: span.Nulls}
	}
	return span
}

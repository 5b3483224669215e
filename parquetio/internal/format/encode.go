package format

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/thrift"
)

// Encode writes the element as an item of the footer's schema. The root has no repetition.
func (e *Element) Encode(out *thrift.Encoder, root bool) {
	out.Begin(thrift.Item)
	if e.Type != Group {
		out.I32(1, int(e.Type))
	}
	if e.Type == FixedLenByteArray {
		out.I32(2, int(e.Length))
	}
	if !root {
		out.I32(3, int(e.Repetition))
	}
	out.String(4, e.Name)
	if e.Type == Group {
		out.I32(5, int(e.Children))
	}
	// The format gives local times the converted type of their unit too.
	old := e.Logical
	old.UTC, old.Precision, old.Scale = old.Kind == Timestamp, 0, 0
	if i := slices.Index(converted[:], old); i >= 0 {
		out.I32(6, i)
	}
	if e.Logical.Kind == Decimal {
		out.I32(7, int(e.Logical.Scale))
		out.I32(8, int(e.Logical.Precision))
	}
	if e.HasFieldID {
		out.I32(9, int(e.FieldID))
	}
	if e.Logical.Kind != None && e.Logical.Kind != Interval {
		e.Logical.encode(out)
	}
	out.End()
}

func (l Logical) encode(out *thrift.Encoder) {
	out.Begin(10)
	out.Begin(int(l.Kind))
	switch l.Kind {
	case Decimal:
		out.I32(1, int(l.Scale))
		out.I32(2, int(l.Precision))
	case Time, Timestamp:
		out.Bool(1, l.UTC)
		out.Choice(2, int(l.Unit))
	case Integer:
		out.Byte(1, byte(l.Bits))
		out.Bool(2, l.Signed)
	}
	out.End()
	out.End()
}

package format

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/thrift"
)

// Encode writes the element as an item of the footer's schema. The root has no repetition.
func (e *Element) Encode(out *thrift.Encoder, root bool) {
	out.Begin(thrift.Item)
	if e.Type != Group {
		out.I32(elementType, int(e.Type))
	}
	if e.Type == FixedLenByteArray {
		out.I32(elementTypeLength, int(e.Length))
	}
	if !root {
		out.I32(elementRepetition, int(e.Repetition))
	}
	out.String(elementName, e.Name)
	if e.Type == Group {
		out.I32(elementNumChildren, int(e.Children))
	}
	// The format gives local times the converted type of their unit too.
	old := e.Logical
	old.UTC = old.Kind == Timestamp
	old.Precision, old.Scale = 0, 0
	if i := slices.Index(converted[:], old); i >= 0 {
		out.I32(elementConvertedType, i)
	}
	if e.Logical.Kind == Decimal {
		out.I32(elementScale, int(e.Logical.Scale))
		out.I32(elementPrecision, int(e.Logical.Precision))
	}
	if e.HasFieldID {
		out.I32(elementFieldID, int(e.FieldID))
	}
	if e.Logical.Kind != None && e.Logical.Kind != Interval {
		e.Logical.encode(out)
	}
	out.End()
}

func (l Logical) encode(out *thrift.Encoder) {
	out.Begin(elementLogicalType)
	out.Begin(int(l.Kind))
	switch l.Kind {
	case Decimal:
		out.I32(decimalScale, int(l.Scale))
		out.I32(decimalPrecision, int(l.Precision))
	case Time, Timestamp:
		out.Bool(timeAdjustedToUTC, l.UTC)
		out.Choice(timeUnit, int(l.Unit))
	case Variant:
		const versionField, version = 1, 1 // Spark reads no variant that does not state it.
		out.Byte(versionField, version)
	case Geometry, Geography:
		l.encodeGeospatial(out)
	case Integer:
		out.Byte(integerBitWidth, byte(l.Bits))
		out.Bool(integerSigned, l.Signed)
	}
	out.End()
	out.End()
}

package spell

import (
	"bytes"
	"math/big"

	"github.com/google/uuid"

	"github.com/ursusbridge/ursusbridge/internal/base/carried"
	"github.com/ursusbridge/ursusbridge/internal/base/wkb"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// annotatedFormatter returns the text form of an annotated type, or nil if that is its storage's.
func (sp Speller) annotatedFormatter(v *column.Vector) Appender {
	t := v.Type
	switch {
	case !t.IsAnnotated():
		return nil
	case t.IsUUID():
		return uuidFormatter(v)
	case t.IsVariant():
		return sp.variantFormatter(v)
	case t.IsGeometry():
		return geometryFormatter(v)
	case t.WideDecimal() != nil:
		return wideDecimalFormatter(v)
	case t.Kind == column.Time && t.Extension.Name == carried.TimeUTC:
		return utcTimeFormatter(v)
	}
	return nil
}

// IsBinary reports whether the values of a type are bytes that have no text form but their escapes.
func IsBinary(t *column.Type) bool {
	return t.Kind == column.Blob && !t.IsUUID() && !t.IsGeometry() && t.WideDecimal() == nil
}

// appendUUID writes the bytes of a UUID as its canonical text.
func appendUUID(dst, value []byte) []byte { return append(dst, uuid.UUID(value).String()...) }

// uuidFormatter writes the canonical text.
func uuidFormatter(v *column.Vector) Appender {
	return func(dst []byte, i int) []byte {
		return appendUUID(dst, v.Bytes(i))
	}
}

// geometryFormatter writes well-known text.
func geometryFormatter(v *column.Vector) Appender {
	return func(dst []byte, i int) []byte {
		dst, err := wkb.AppendText(dst, v.Bytes(i), AppendCoordinate)
		if err != nil {
			fail("cannot write a geometry as text: %w; a cast to BLOB gives its bytes", err)
		}
		return dst
	}
}

// AppendCoordinate writes a number of well-known text.
func AppendCoordinate(dst []byte, x float64) []byte {
	return bytes.TrimSuffix(AppendFloat(dst, x, 64), []byte(".0"))
}

func wideDecimalFormatter(v *column.Vector) Appender {
	return func(dst []byte, i int) []byte { return AppendWideDecimal(dst, v, i) }
}

// AppendWideDecimal writes a decimal of more than 38 digits.
func AppendWideDecimal(dst []byte, v *column.Vector, row int) []byte {
	scale := int64(v.Type.WideDecimal().Scale)
	divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(scale), nil)
	value := new(big.Rat).SetFrac(v.WideDecimalAt(row), divisor)
	return append(dst, value.FloatString(int(scale))...)
}

func utcTimeFormatter(v *column.Vector) Appender {
	return func(dst []byte, i int) []byte { return append(AppendFlat(dst, v, i), "+00"...) }
}

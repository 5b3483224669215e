package prune

import (
	"bytes"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// A key is a value written so that bytes.Compare orders it as SQL does.

var nanKey = bytes.Repeat([]byte{0xff}, 8)

// keyOf returns the key of a value in Arrow's bytes.
func keyOf(t arrow.DataType, value []byte) []byte {
	id := t.ID()
	switch {
	case isText(t), id == arrow.FIXED_SIZE_BINARY, id == arrow.BOOL:
		return value
	case arrow.IsFloating(id):
		return floatKey(toFloat(value))
	}
	// Every integer is widened to a decimal256, so decimals of different widths compare.
	key := make([]byte, arrow.Decimal256SizeBytes)
	for i := copy(key, value); i < len(key) && !arrow.IsUnsignedInteger(t.ID()); i++ {
		key[i] = byte(int8(value[len(value)-1]) >> 7)
	}
	slices.Reverse(key)
	key[0] ^= 0x80
	return key
}

func toFloat(value []byte) float64 {
	switch len(value) {
	case 2:
		// float16.Num.Float32 does not handle subnormal numbers.
		h := float16.FromLEBytes(value)
		if bits := h.Uint16(); bits&0x7c00 == 0 {
			return math.Ldexp(float64(bits&0x3ff), -24) * float64(1-2*int(bits>>15))
		}
		return float64(h.Float32())
	case 4:
		return float64(mem.Cast[float32](value)[0])
	}
	return mem.Cast[float64](value)[0]
}

func floatKey(f float64) []byte {
	bits := math.Float64bits(f) | 1<<63 // both zeros get one key
	if math.IsNaN(f) {
		return nanKey
	} else if f < 0 {
		bits = ^bits
	}
	key := mem.Bytes([]uint64{bits})
	slices.Reverse(key)
	return key
}

func isText(t arrow.DataType) bool {
	_, ok := t.(arrow.BinaryDataType)
	return ok
}

// valueType looks through extensions and dictionaries.
func valueType(t arrow.DataType) arrow.DataType {
	if d, ok := arrowbuf.Storage(t).(*arrow.DictionaryType); ok {
		t = d.ValueType
	}
	return arrowbuf.Storage(t)
}

// comparableTypes reports whether values of two types mean the same, whatever their layouts and zones.
func comparableTypes(a, b arrow.DataType) bool {
	switch a := a.(type) {
	case arrow.BinaryDataType:
		return isText(b) || b.ID() == arrow.FIXED_SIZE_BINARY
	case *arrow.FixedSizeBinaryType:
		return isText(b) || b.ID() == arrow.FIXED_SIZE_BINARY
	case arrow.DecimalType:
		d, ok := b.(arrow.DecimalType)
		return ok && a.GetScale() == d.GetScale()
	case *arrow.TimestampType:
		ts, ok := b.(*arrow.TimestampType)
		return ok && a.Unit == ts.Unit
	}
	return arrow.TypeEqual(a, b)
}

// valueAt returns the bytes of one value of a flat array, or false for a null.
func valueAt(values arrow.Array, i int) ([]byte, bool) {
	if values.IsNull(i) || values.DataType().ID() == arrow.NULL {
		return nil, false
	}
	switch a := values.(type) {
	case array.ExtensionArray:
		return valueAt(a.Storage(), i)
	case *array.Dictionary:
		return valueAt(a.Dictionary(), a.GetValueIndex(i))
	case *array.Boolean:
		if a.Value(i) {
			return []byte{1}, true
		}
		return []byte{0}, true
	case interface{ Value(int) string }:
		return []byte(a.Value(i)), true
	case interface{ Value(int) []byte }:
		return bytes.Clone(a.Value(i)), true
	}
	d := values.Data()
	width := d.DataType().(arrow.FixedWidthDataType).BitWidth() / 8
	return bytes.Clone(arrowbuf.Bytes(d, 1)[(d.Offset()+i)*width:][:width]), true
}

// Package convert turns Parquet's plain fixed-width values into Arrow's, and back for bloom filters.
//
// convert.go picks a leaf's conversion and has those of integers. decimal.go, time.go and interval.go have the others,
// and legacy.go adds the step from Spark's legacy calendar.
package convert

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/valuerange"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/tree"
)

// Converter handles the values of one leaf. A boolean is a byte on both sides.
type Converter struct {
	In, Out int // bytes in a value

	// Run converts src into dst. It is nil where both have the same bytes.
	Run func(dst, src []byte) error

	// Suspect, if not nil, reports whether some converted value would fail a seam check. It is valuerange's.
	Suspect func(values []byte) bool
}

// For returns the converter of a leaf whose storage type has a fixed width.
// A decimal in a BYTE_ARRAY must first be widened to In bytes, with SignExtend.
func For(leaf *tree.Node) Converter {
	e := leaf.Element
	bits := leaf.Storage.(arrow.FixedWidthDataType).BitWidth()
	c := Converter{In: e.Width(), Out: max(1, bits/8)}
	if inRange := valuerange.For(leaf.Storage); inRange != nil {
		c.Suspect = func(values []byte) bool { return !inRange(values) }
	}
	switch t := leaf.Storage.(type) {
	case *arrow.Int8Type:
		c.Run = narrow[uint8](t, math.MinInt8, math.MaxInt8)
	case *arrow.Int16Type:
		c.Run = narrow[uint16](t, math.MinInt16, math.MaxInt16)
	case *arrow.Uint8Type: // some Java writers sign-extend unsigned values
		c.Run = narrow[uint8](t, math.MinInt8, math.MaxUint8)
	case *arrow.Uint16Type:
		c.Run = narrow[uint16](t, math.MinInt16, math.MaxUint16)
	case *arrow.Date64Type:
		c.Run = widen(millisPerDay)
	case *arrow.Time32Type:
		if t.Unit == arrow.Second {
			c.Run = toSeconds[int32]
		}
	case *arrow.TimestampType:
		switch {
		case e.Type == format.Int96:
			c.Run = fromInt96(t.Unit, leaf)
		case e.Type == format.FixedLenByteArray:
			c.Run = fromWideTicks(e.Logical.Unit, t.Unit, leaf.UnitOption)
		case t.Unit == arrow.Second:
			c.Run = toSeconds[int64]
		}
	case *arrow.MonthDayNanoIntervalType:
		c.Run = fromInterval
	case *arrow.MonthIntervalType:
		c.Run = intervalPart(0, intervalDaysAt)
	case *arrow.DayTimeIntervalType:
		c.Run = intervalPart(intervalDaysAt, intervalBytes)
	case arrow.DecimalType:
		switch leaf.Polars {
		case tree.NotPolars:
			c.decimal(e.Type, t)
		case tree.PolarsInt128: // It has Arrow's bytes already.
		case tree.PolarsUInt128:
			c.Run = fromUint128
		}
	}
	c.rebaseAfter(leaf)
	return c
}

// Plain returns the plain encoding of one Arrow value of a leaf, where it has exactly one.
func Plain(leaf *tree.Node, value []byte) ([]byte, bool) {
	if mayBeRebased(leaf, value) || leaf.Polars != tree.NotPolars {
		return nil, false
	}
	e := leaf.Element
	switch t := leaf.Storage.(type) {
	case *arrow.BooleanType, *arrow.Date64Type,
		*arrow.MonthDayNanoIntervalType, *arrow.MonthIntervalType, *arrow.DayTimeIntervalType:
		return nil, false
	case *arrow.Int8Type, *arrow.Int16Type:
		return resize(value, arrow.Int32SizeBytes), true
	case *arrow.Uint8Type, *arrow.Uint16Type:
		topBitClear := int8(value[len(value)-1]) >= 0 // otherwise writers differ in how they extend it
		return resize(value, arrow.Int32SizeBytes), topBitClear
	case arrow.TemporalWithUnit:
		if e.Type == format.Int96 || e.Type == format.FixedLenByteArray {
			return nil, false
		}
		if t.TimeUnit() == arrow.Second && t.ID() != arrow.DURATION {
			millis := binary.LittleEndian.Uint64(resize(value, arrow.Int64SizeBytes)) * millisPerSecond
			return binary.LittleEndian.AppendUint64(nil, millis)[:len(value)], true
		}
	case arrow.DecimalType:
		return plainDecimal(e, value)
	}
	return value, true
}

// resize sign-extends or truncates a little-endian integer.
func resize(value []byte, width int) []byte {
	out := make([]byte, width)
	for i := copy(out, value); i < width; i++ {
		out[i] = byte(int8(value[len(value)-1]) >> 7)
	}
	return out
}

// narrow converts INT32 values from lo to hi into a smaller type.
func narrow[T uint8 | uint16](t arrow.DataType, lo, hi int32) func(dst, src []byte) error {
	return func(dst, src []byte) error {
		out := mem.Cast[T](dst)
		for i, v := range mem.Cast[int32](src) {
			if v < lo || v > hi {
				return errs.New(errs.Data, "the value %d does not fit %v", v, t)
			}
			out[i] = T(v)
		}
		return nil
	}
}

// widen multiplies INT32 values into 64 bits.
func widen(factor int64) func(dst, src []byte) error {
	return func(dst, src []byte) error {
		out := mem.Cast[int64](dst)
		for i, v := range mem.Cast[int32](src) {
			out[i] = int64(v) * factor
		}
		return nil
	}
}

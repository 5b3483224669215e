package structs

import (
	"math"
	"math/big"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/seams"
)

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

type number interface{ integer | float32 | float64 }

// fixedDecoder returns nil unless the column and the node are both numbers, or both intervals.
func fixedDecoder(n *node, t *column.Type) decoder {
	switch n.typ.Kind {
	case column.Int8:
		return numberDecoder(n, t, decimalToInteger[int8])
	case column.Int16:
		return numberDecoder(n, t, decimalToInteger[int16])
	case column.Int32:
		return numberDecoder(n, t, decimalToInteger[int32])
	case column.Int64:
		return numberDecoder(n, t, decimalToInteger[int64])
	case column.Uint8:
		return numberDecoder(n, t, decimalToInteger[uint8])
	case column.Uint16:
		return numberDecoder(n, t, decimalToInteger[uint16])
	case column.Uint32:
		return numberDecoder(n, t, decimalToInteger[uint32])
	case column.Uint64:
		return numberDecoder(n, t, decimalToInteger[uint64])
	case column.Float32:
		return numberDecoder(n, t, decimalToFloat32)
	case column.Float64:
		return numberDecoder(n, t, decimalToFloat64)
	}
	if t.Kind != column.Interval {
		return nil
	}
	return storing(n, func(x arrow.MonthDayNanoInterval) (arrow.MonthDayNanoInterval, bool) { return x, true })
}

func numberDecoder[To number](n *node, t *column.Type, fromDecimal func(seams.Int128, int32) (To, bool)) decoder {
	switch t.Kind {
	case column.Int8:
		return storing(n, exactly[To, int8])
	case column.Int16:
		return storing(n, exactly[To, int16])
	case column.Int32:
		return storing(n, exactly[To, int32])
	case column.Int64:
		return storing(n, exactly[To, int64])
	case column.Uint8:
		return storing(n, exactly[To, uint8])
	case column.Uint16:
		return storing(n, exactly[To, uint16])
	case column.Uint32:
		return storing(n, exactly[To, uint32])
	case column.Uint64:
		return storing(n, exactly[To, uint64])
	case column.Float32:
		return storing(n, exactly[To, float32])
	case column.Float64:
		return storing(n, exactly[To, float64])
	case column.Int128, column.Decimal:
		return storing(n, func(x seams.Int128) (To, bool) { return fromDecimal(x, t.Scale) })
	}
	return nil
}

// storing returns the decoder that stores each value's conversion, and refuses a value that has none.
func storing[To, From any](n *node, convert func(From) (To, bool)) decoder {
	return func(v *column.Vector, i int, to address) error {
		value, ok := convert(column.At[From](v, i))
		if !ok {
			return n.misfit(v, i)
		}
		*at[To](to) = value
		return nil
	}
}

// exactly converts a number, and reports whether the result has the same value.
func exactly[To, From number](x From) (To, bool) {
	y := To(x)
	if math.IsNaN(float64(x)) {
		return y, math.IsNaN(float64(y))
	}
	// Go leaves the conversion of a float to an integer undefined outside its range. Some processors give the nearest
	// integer, which may convert back to the same float, so the range is tested too.
	inRange := !pastRange[To](float64(x), isFloat[From]()) && !pastRange[From](float64(y), isFloat[To]())
	return y, inRange && From(y) == x && (x < 0) == (y < 0)
}

func isFloat[T number]() bool { return T(1)/2 != 0 }

// pastRange reports whether x, if it is a float, is the power of two just above the range of T.
func pastRange[T number](x float64, wasFloat bool) bool {
	if !wasFloat {
		return false
	}
	switch any(T(0)).(type) {
	case int32:
		return x == 1<<31
	case uint32:
		return x == 1<<32
	case int64:
		return x == 1<<63
	case uint64:
		return x == 1<<64
	}
	return false
}

// scaled returns the value of a decimal.
func scaled(unscaled *big.Int, scale int32) *big.Rat {
	divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return new(big.Rat).SetFrac(unscaled, divisor)
}

func rational(x seams.Int128, scale int32) *big.Rat {
	return scaled(decimal128.New(x.Hi, x.Lo).BigInt(), scale)
}

func narrow(x seams.Int128) (int64, bool) { return int64(x.Lo), x.Hi == int64(x.Lo)>>63 }

func decimalToInteger[To integer](x seams.Int128, scale int32) (To, bool) {
	if small, ok := narrow(x); ok && scale == 0 {
		return exactly[To](small)
	}
	value := rational(x, scale)
	switch {
	case value.IsInt() && value.Num().IsInt64():
		return exactly[To](value.Num().Int64())
	case value.IsInt() && value.Num().IsUint64():
		return exactly[To](value.Num().Uint64())
	}
	return 0, false
}

// decimalToFloat64 takes a decimal that the nearest float equals or prints as, as with 19.90.
func decimalToFloat64(x seams.Int128, scale int32) (float64, bool) {
	// Every number of 15 digits prints as itself, and powers of ten up to the 22nd are exact.
	const (
		safeLimit = 1e15
		safeScale = 22
	)
	small, ok := narrow(x)
	if ok && -safeLimit < small && small < safeLimit && scale <= safeScale {
		return float64(small) / math.Pow10(int(scale)), true
	}
	value := rational(x, scale)
	nearest, exact := value.Float64()
	return nearest, exact || printsAs(nearest, 64, value)
}

func decimalToFloat32(x seams.Int128, scale int32) (float32, bool) {
	value := rational(x, scale)
	nearest, exact := value.Float32()
	return nearest, exact || printsAs(float64(nearest), 32, value)
}

// printsAs reports whether a fraction is the shortest text of a float. A whole number has to be exact.
func printsAs(x float64, bits int, value *big.Rat) bool {
	printed, ok := new(big.Rat).SetString(strconv.FormatFloat(x, 'e', -1, bits))
	return ok && !value.IsInt() && printed.Cmp(value) == 0
}

package parquetio_test

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// This file is the model of the audit in write_audit_test.go: what each leaf must hold, found a row at a time.

// triple is one entry of a leaf. Its value is nil, an int64, a uint64, a *big.Int, a float64 or a string.
type triple struct {
	def, rep int16
	value    any
}

func isStoredAsInterval(t arrow.DataType) bool {
	switch t := t.(type) {
	case arrow.ExtensionType:
		return isStoredAsInterval(t.StorageType())
	case *arrow.DictionaryType:
		return isStoredAsInterval(t.ValueType)
	case *arrow.RunEndEncodedType:
		return isStoredAsInterval(t.Encoded())
	}
	return strings.HasSuffix(t.Name(), "interval")
}

func countLeaves(t arrow.DataType) (n int) {
	if isStoredAsInterval(t) {
		return 3
	}
	nested, ok := t.(arrow.NestedType)
	if !ok || t.ID() == arrow.RUN_END_ENCODED {
		return 1
	}
	for _, f := range nested.Fields() {
		n += countLeaves(f.Type)
	}
	return n
}

func shredRow(leaves [][]triple, f arrow.Field, a arrow.Array, i int, at triple, depth int16) {
	stop := func() {
		for k := range countLeaves(f.Type) {
			leaves[k] = append(leaves[k], at)
		}
	}
	if a.DataType().ID() == arrow.NULL || a.IsNull(i) {
		stop()
		return
	}
	switch a := a.(type) {
	case array.ExtensionArray:
		shredRow(leaves, f, a.Storage(), i, at, depth)
		return
	case *array.Dictionary:
		f.Type = a.Dictionary().DataType()
		shredRow(leaves, f, a.Dictionary(), a.GetValueIndex(i), at, depth)
		return
	case *array.RunEndEncoded:
		f.Type = a.Values().DataType()
		shredRow(leaves, f, a.Values(), a.GetPhysicalIndex(i), at, depth)
		return
	}
	if f.Nullable {
		at.def++
	}
	interval := func(months, days int32, nanos int64) {
		for k, part := range []int64{int64(months), int64(days), nanos} {
			leaves[k] = append(leaves[k], triple{at.def, at.rep, part})
		}
	}
	switch a := a.(type) {
	case *array.MonthInterval:
		interval(int32(a.Value(i)), 0, 0)
	case *array.DayTimeInterval:
		interval(0, a.Value(i).Days, int64(a.Value(i).Milliseconds)*1e6)
	case *array.MonthDayNanoInterval:
		interval(a.Value(i).Months, a.Value(i).Days, a.Value(i).Nanoseconds)
	case *array.Struct:
		for k, child := range f.Type.(*arrow.StructType).Fields() {
			shredRow(leaves, child, a.Field(k), i, at, depth)
			leaves = leaves[countLeaves(child.Type):]
		}
	case array.ListLike:
		lo, hi := a.ValueOffsets(i)
		if lo == hi {
			stop()
		}
		for at.def++; lo < hi; lo, at.rep = lo+1, depth+1 {
			shredRow(leaves, f.Type.(arrow.ListLikeType).ElemField(), a.ListValues(), int(lo), at, depth+1)
		}
	default:
		at.value = storedValue(a, i)
		stop()
	}
}

func storedValue(a arrow.Array, i int) any {
	switch a := a.(type) {
	case interface{ Value(int) string }:
		return a.Value(i)
	case interface{ Value(int) []byte }:
		return string(a.Value(i))
	case *array.Boolean:
		return fmt.Sprint(a.Value(i))
	case *array.Decimal128:
		return a.Value(i).BigInt()
	case *array.Decimal256:
		return a.Value(i).BigInt()
	case *array.Float16:
		return halfFloat(a.Value(i).Uint16())
	case *array.Float32:
		return float64(a.Value(i))
	case *array.Float64:
		return a.Value(i)
	}
	size, t := a.DataType().(arrow.FixedWidthDataType).Bytes(), a.DataType()
	n := integerOf(a.Data().Buffers()[1].Bytes()[(a.Data().Offset()+i)*size:][:size], arrow.IsUnsignedInteger(t.ID()))
	switch unit, timed := t.(arrow.TemporalWithUnit); {
	case arrow.IsDecimal(t.ID()):
		return big.NewInt(n.(int64))
	case t.ID() == arrow.DATE64:
		return n.(int64) / 86_400_000
	case timed && unit.TimeUnit() == arrow.Second && t.ID() != arrow.DURATION:
		return n.(int64) * 1000
	}
	return n
}

func integerOf(b []byte, unsigned bool) any {
	var word [8]byte
	copy(word[8-len(b):], b)
	if unsigned {
		return binary.LittleEndian.Uint64(word[:]) >> (64 - 8*len(b))
	}
	return int64(binary.LittleEndian.Uint64(word[:])) >> (64 - 8*len(b))
}

func halfFloat(bits uint16) float64 {
	exponent, fraction := int(bits>>10&31), float64(bits&1023)
	v := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		v = math.Ldexp(fraction, -24)
	case exponent == 31 && fraction == 0:
		v = math.Inf(1)
	case exponent == 31:
		v = math.NaN()
	}
	return math.Copysign(v, float64(int16(bits)))
}

// plainValue reads a value in the plain encoding, by the column's annotation.
func plainValue(c *schema.Column, b []byte) any {
	_, decimal := c.LogicalType().(schema.DecimalLogicalType)
	_, half := c.LogicalType().(schema.Float16LogicalType)
	switch t := c.PhysicalType(); {
	case t == parquet.Types.Boolean:
		return fmt.Sprint(b[0] == 1)
	case t == parquet.Types.Float:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(b)))
	case t == parquet.Types.Double:
		return math.Float64frombits(binary.LittleEndian.Uint64(b))
	case half:
		return halfFloat(binary.LittleEndian.Uint16(b))
	case decimal && t == parquet.Types.FixedLenByteArray:
		n := new(big.Int).SetBytes(b)
		return n.Sub(n, new(big.Int).Lsh(big.NewInt(int64(b[0]>>7)), uint(8*len(b))))
	case decimal:
		return big.NewInt(integerOf(b, false).(int64))
	case t == parquet.Types.Int32 || t == parquet.Types.Int64:
		return integerOf(b, c.SortOrder() == schema.SortUNSIGNED)
	}
	return string(b)
}

func orderValues(a, b any) int {
	switch a := a.(type) {
	case int64:
		return cmp.Compare(a, b.(int64))
	case uint64:
		return cmp.Compare(a, b.(uint64))
	case float64:
		return cmp.Compare(a, b.(float64))
	case *big.Int:
		return a.Cmp(b.(*big.Int))
	}
	return strings.Compare(a.(string), b.(string))
}

func sameValue(a, b any) bool {
	if a == nil || b == nil {
		return a == b
	}
	if x, ok := a.(float64); ok && x == 0 {
		return math.Float64bits(x) == math.Float64bits(b.(float64))
	}
	return orderValues(a, b) == 0
}

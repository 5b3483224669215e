package keyset

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// eachKey encodes each row that has no null as bytes, which are equal where SQL finds the rows equal.
// They last until visit returns. No column may be nested.
func eachKey(b *column.Batch, visit func(row int, key []byte) error) error {
	b = b.Map(b.Len, (*column.Vector).Plain)
	var complete column.Bitmap
	for _, v := range b.Cols {
		complete = column.And(complete, v.Valid, b.Len)
	}
	var key []byte
	for row := range b.Len {
		if !complete.Has(row) {
			continue
		}
		key = key[:0]
		for _, v := range b.Cols {
			key = appendValue(key, v, row)
		}
		if err := visit(row, key); err != nil {
			return err
		}
	}
	return nil
}

func appendValue(key []byte, v *column.Vector, row int) []byte {
	t := v.Type
	switch {
	case t.Kind == column.Bool:
		return append(key, column.Bit(v.Bool(row)))
	case t.IsBytes():
		value := v.Bytes(row)
		key = binary.AppendUvarint(key, uint64(len(value)))
		return append(key, value...)
	case t.Kind == column.Float32:
		return binary.NativeEndian.AppendUint32(key, math.Float32bits(canonical(column.At[float32](v, row))))
	case t.Kind == column.Float64:
		return binary.NativeEndian.AppendUint64(key, math.Float64bits(canonical(column.At[float64](v, row))))
	}
	width := t.Width()
	return append(key, v.Data[row*width:][:width]...)
}

// canonical gives both zeros one spelling, and all NaNs another.
func canonical[T float32 | float64](x T) T {
	switch {
	case x == 0:
		return 0
	case math.IsNaN(float64(x)):
		return T(math.NaN())
	}
	return x
}

// describe spells an encoded key for a message.
func describe(fields []column.Field, key []byte) string {
	pairs := make([]string, len(fields))
	for i, f := range fields {
		var value *column.Vector
		value, key = cutValue(f.Type, key)
		pairs[i] = fmt.Sprintf("%s = %.200s", f.Name, value.Format(0))
	}
	return strings.Join(pairs, ", ")
}

func cutValue(t *column.Type, key []byte) (value *column.Vector, rest []byte) {
	switch {
	case t.Kind == column.Bool:
		return column.BoolScalar(key[0] == 1), key[1:]
	case t.IsBytes():
		length, n := binary.Uvarint(key)
		return column.Strings(t, string(key[n:][:length])), key[n:][length:]
	}
	return &column.Vector{Type: t, Len: 1, Data: slices.Clone(key[:t.Width()])}, key[t.Width():]
}

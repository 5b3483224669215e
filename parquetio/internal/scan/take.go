package scan

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// takeBits returns the bits of some rows, and how many of them are set.
func takeBits(bitmap []byte, rows []int32) (taken []byte, set int) {
	taken = newBitmap(len(rows))
	for i, row := range rows {
		bit := isSet(bitmap, int(row))
		taken[uint(i)/8] |= byte(bit) << (uint(i) % 8)
		set += bit
	}
	return taken, set
}

// take returns some rows of an array that a builder made.
func take(d *array.Data, rows []int32) *array.Data {
	t := d.DataType()
	sh := shape{length: len(rows), nullable: true}
	if t.ID() == arrow.NULL {
		return nullData(len(rows))
	}
	if valid := arrowbuf.Validity(d); valid != nil {
		if taken, set := takeBits(valid, rows); set < len(rows) {
			sh.valid = taken
			sh.nulls = len(rows) - set
		}
	}
	width := viewBytes // unless the type says otherwise
	switch storage := arrowbuf.Storage(t).(type) {
	case *arrow.BooleanType:
		values, _ := takeBits(arrowbuf.Bytes(d, 1), rows)
		return sh.data(t, nil, values)
	case *arrow.StringType, *arrow.BinaryType:
		offsets, chars := takeText(arrowbuf.Offsets[int32](d), arrowbuf.Bytes(d, 2), rows)
		return sh.data(t, nil, mem.Bytes(offsets), chars)
	case arrow.FixedWidthDataType: // dictionaries too
		width = storage.BitWidth() / 8
	}
	buffers := [][]byte{mem.Raw[byte](len(rows) * width)}
	gather(buffers[0], arrowbuf.Bytes(d, 1), width, mem.Cast[uint32](rows), 0)
	for i := arrowbuf.FirstBlock; i < len(d.Buffers()); i++ { // what views point into
		buffers = append(buffers, arrowbuf.Bytes(d, i))
	}
	taken := sh.data(t, nil, buffers...)
	if values := arrowbuf.Dictionary(d); values != nil {
		taken.SetDictionary(values)
	}
	return taken
}

func takeText(offsets []int32, chars []byte, rows []int32) ([]int32, []byte) {
	taken := mem.Raw[int32](len(rows) + 1)
	var size int32
	for i, row := range rows {
		taken[i] = size
		size += offsets[row+1] - offsets[row]
	}
	taken[len(rows)] = size
	out := mem.Raw[byte](int(size))
	for i, row := range rows {
		copy(out[taken[i]:], chars[offsets[row]:offsets[row+1]])
	}
	return taken, out
}

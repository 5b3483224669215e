package seams

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/valuerange"
)

// ValidateOutline is the part of [Validate] that cannot be done a range of rows at a time. It leaves out the values of
// top-level text, binary, decimal and time columns, though not the sizes of their buffers. The caller must pass those
// to [ValidRows] before it reads them, and so brings them from memory only once.
func ValidateOutline(rec arrow.RecordBatch, firstRow int64) error {
	if arrowbuf.Validated(rec) {
		return validateAgain(rec, firstRow)
	}
	outline := checker{text: true, outline: true}
	if outline.validateRecord(rec, firstRow) == nil {
		return nil
	}
	return Validate(rec, firstRow) // what was left out may hold an earlier fault
}

// ValidRows checks what [ValidateOutline] left out, in rows lo to hi of one of that record's columns.
// If it returns false, [Validate] refuses the record and says why.
func ValidRows(column arrow.ArrayData, lo, hi int) bool {
	dt := arrowbuf.Storage(column.DataType())
	if lo == hi || !checkedByRows(dt) {
		return true
	}
	sound, suspect := scanRows(column, dt, lo, hi)
	if !sound || !suspect {
		return sound
	}
	for row := lo; row < hi; row++ {
		if (checker{text: true}).locate(column, row) != nil {
			return false
		}
	}
	return true
}

// checkedByRows reports whether the values of a column of this storage type are left to ValidRows.
func checkedByRows(dt arrow.DataType) bool {
	_, isBytes := dt.(arrow.BinaryDataType)
	return isBytes || valuerange.For(dt) != nil
}

// validateBuffers makes sure that such a column's buffers have a slot for each row.
func validateBuffers(d arrow.ArrayData, dt arrow.DataType) error {
	switch dt.ID() {
	case arrow.STRING, arrow.BINARY:
		return needOffsets[int32](d)
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		return needOffsets[int64](d)
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		return needSlots(d, 1, len(arrowbuf.View{}))
	}
	return needSlots(d, 1, dt.(arrow.FixedWidthDataType).Bytes())
}

// scanRows reports whether the rows' offsets or views are sound, and if so, whether some slot has a bad value.
func scanRows(d arrow.ArrayData, dt arrow.DataType, lo, hi int) (sound, suspect bool) {
	switch dt.ID() {
	case arrow.STRING, arrow.BINARY:
		return scanStrings(arrowbuf.Offsets[int32](d)[lo:hi+1], arrowbuf.Bytes(d, 2), dt.ID() == arrow.STRING)
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		return scanStrings(arrowbuf.Offsets[int64](d)[lo:hi+1], arrowbuf.Bytes(d, 2), dt.ID() == arrow.LARGE_STRING)
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		bad, shortASCII := firstBadView(d, lo, hi)
		if bad < hi {
			return false, false
		}
		return true, dt.ID() == arrow.STRING_VIEW && !shortASCII && !viewsUTF8(d, lo, hi)
	}
	width := dt.(arrow.FixedWidthDataType).Bytes()
	return true, !valuerange.For(dt)(arrowbuf.SlotBytes(d, width)[lo*width : hi*width])
}

func scanStrings[T int32 | int64](offsets []T, chars []byte, text bool) (sound, suspect bool) {
	if !rising(offsets) || int(offsets[len(offsets)-1]) > len(chars) {
		return false, false
	}
	return true, text && !allUTF8(offsets, chars)
}

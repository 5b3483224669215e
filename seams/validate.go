package seams

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// Validate is [Check] for a record from outside. It first makes sure that the types have a mapping and
// that every offset, view and dictionary index stays inside its buffer, and it refuses text that is not UTF-8.
func Validate(rec arrow.RecordBatch, firstRow int64) error {
	if arrowbuf.Validated(rec) {
		return nil
	}
	for i, col := range rec.Columns() {
		name := rec.ColumnName(i)
		if err := checkType(name, col.DataType(), 76, 1); err != nil { // parquetio reads decimals that ursus cannot hold
			return err
		}
		if int64(col.Len()) < rec.NumRows() {
			return errs.New(errs.Data, "column %q has %d rows in a batch of %d", name, col.Len(), rec.NumRows())
		}
		if err := validate(col.Data(), 1); err != nil {
			return errs.New(errs.Data, "column %q, in the batch at row %d: %w", name, firstRow, err)
		}
	}
	return checker{text: true}.record(rec, firstRow)
}

// maxSlots keeps the products of lengths and widths far from overflowing.
const maxSlots = 1 << 40

func validate(d arrow.ArrayData, depth int) error {
	if depth > MaxDepth {
		return fmt.Errorf("nested deeper than the limit of %d", MaxDepth)
	}
	if d.Len() < 0 || d.Offset() < 0 || d.Len() > maxSlots || d.Offset() > maxSlots {
		return fmt.Errorf("an array has length %d and offset %d", d.Len(), d.Offset())
	}
	dt := arrowbuf.Storage(d.DataType())
	if err := validateChildren(d, dt, depth); err != nil || d.Len() == 0 || dt.ID() == arrow.NULL {
		return err
	}
	if err := validateNulls(d); err != nil {
		return err
	}
	switch dt.ID() {
	case arrow.BOOL:
		return needBytes(d, 1, (d.Offset()+d.Len()+7)/8, 1)
	case arrow.STRING, arrow.BINARY:
		return validateOffsets[int32](d, len(arrowbuf.Bytes(d, 2)))
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		return validateOffsets[int64](d, len(arrowbuf.Bytes(d, 2)))
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		return validateViews(d)
	case arrow.LIST:
		return validateOffsets[int32](d, d.Children()[0].Len())
	case arrow.MAP:
		return validateMap(d)
	case arrow.LARGE_LIST:
		return validateOffsets[int64](d, d.Children()[0].Len())
	case arrow.LIST_VIEW:
		return validateListViews(d, 4)
	case arrow.LARGE_LIST_VIEW:
		return validateListViews(d, 8)
	case arrow.FIXED_SIZE_LIST:
		return needChildRows(d, int(dt.(*arrow.FixedSizeListType).Len()))
	case arrow.STRUCT:
		return needChildRows(d, 1)
	case arrow.DICTIONARY:
		return validateIndices(d, dt.(*arrow.DictionaryType).IndexType)
	case arrow.RUN_END_ENCODED:
		return validateRuns(d)
	}
	return needSlots(d, 1, 0, dt.(arrow.FixedWidthDataType).BitWidth()/8)
}

func validateChildren(d arrow.ArrayData, dt arrow.DataType, depth int) error {
	children, want := d.Children(), 0
	switch dt := dt.(type) {
	case arrow.NestedType:
		want = dt.NumFields()
	case *arrow.DictionaryType:
		if arrowbuf.Dictionary(d) == nil {
			return errors.New("a dictionary array has no dictionary")
		}
		children, want = []arrow.ArrayData{d.Dictionary()}, 1
	}
	if len(children) != want {
		return fmt.Errorf("an array of %s has %d children", dt, len(children))
	}
	for _, child := range children {
		if _, nested := child.DataType().(arrow.NestedType); !nested || arrow.IsUnion(child.DataType().ID()) {
			if checkType("", child.DataType(), 76, 1) != nil {
				return fmt.Errorf("an array of %s has a child of %s", dt, child.DataType())
			}
		}
		if err := validate(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func validateNulls(d arrow.ArrayData) error {
	if d.NullN() <= 0 && arrowbuf.Validity(d) == nil {
		return nil
	}
	if err := needBytes(d, 0, (d.Offset()+d.Len()+7)/8, 1); err != nil {
		return err
	}
	if nulls := countNulls(d); d.NullN() > 0 && nulls != d.NullN() {
		return fmt.Errorf("the null count is %d, but the validity bitmap has %d", d.NullN(), nulls)
	}
	return nil
}

func countNulls(d arrow.ArrayData) int {
	if valid := arrowbuf.Validity(d); valid != nil && d.Len() > 0 {
		return d.Len() - bitutil.CountSetBits(valid, d.Offset(), d.Len())
	}
	return 0
}

func needBytes(d arrow.ArrayData, buffer, n, width int) error {
	if have := len(arrowbuf.Bytes(d, buffer)); width > 0 && have/width < n {
		return fmt.Errorf("buffer %d has %d bytes, too few for %d rows at offset %d", buffer, have, d.Len(), d.Offset())
	}
	return nil
}

func needSlots(d arrow.ArrayData, buffer, extra, width int) error {
	return needBytes(d, buffer, d.Offset()+d.Len()+extra, width)
}

func needChildRows(d arrow.ArrayData, perRow int) error {
	for _, child := range d.Children() {
		if perRow < 0 || perRow > 0 && child.Len()/perRow < d.Offset()+d.Len() {
			return fmt.Errorf("a child has %d values, too few for %d rows at offset %d", child.Len(), d.Len(), d.Offset())
		}
	}
	return nil
}

func validateOffsets[T int32 | int64](d arrow.ArrayData, size int) error {
	if err := needSlots(d, 1, 1, binary.Size(T(0))); err != nil {
		return err
	}
	var last T
	for i, at := range arrowbuf.Offsets[T](d) {
		if at < last {
			return fmt.Errorf("offset %d is %d, which is negative or below the one before", i, at)
		}
		last = at
	}
	if int(last) > size {
		return fmt.Errorf("the last offset is %d, past the %d values or bytes that there are", last, size)
	}
	return nil
}

func validateMap(d arrow.ArrayData) error {
	entries := d.Children()[0]
	if entries.DataType().ID() != arrow.STRUCT || len(entries.Children()) != 2 {
		return fmt.Errorf("a map has entries of %s", entries.DataType())
	}
	if err := validateOffsets[int32](d, entries.Len()); err != nil {
		return err
	}
	keys := entries.Children()[0]
	if countNulls(entries)+countNulls(keys) == 0 {
		return nil
	}
	for i := range d.Len() {
		for lo, hi := arrowbuf.Span(d, i); lo < hi && !arrowbuf.IsNull(d, i); lo++ {
			if arrowbuf.IsNull(entries, lo) || arrowbuf.IsNull(keys, entries.Offset()+lo) {
				return fmt.Errorf("the map in slot %d has a null key", i)
			}
		}
	}
	return nil
}

func validateListViews(d arrow.ArrayData, width int) error {
	if err := errors.Join(needSlots(d, 1, 0, width), needSlots(d, 2, 0, width)); err != nil {
		return err
	}
	for i := range d.Len() {
		if lo, hi := arrowbuf.Span(d, i); !arrowbuf.IsNull(d, i) && (lo < 0 || hi < lo || hi > d.Children()[0].Len()) {
			return fmt.Errorf("list view %d spans %d to %d, outside its %d values", i, lo, hi, d.Children()[0].Len())
		}
	}
	return nil
}

func validateViews(d arrow.ArrayData) error {
	if err := needSlots(d, 1, 0, len(view{})); err != nil {
		return err
	}
	blocks := make([][]byte, max(len(d.Buffers())-2, 0))
	for i := range blocks {
		blocks[i] = arrowbuf.Bytes(d, 2+i)
	}
	views := arrowbuf.Slots[view](d, 1)
	for i := range views {
		w := &views[i]
		if n := uint(w.field(0)); n <= inlineBytes && uint64(uint32(w.field(1)))&padding[n][0]|binary.LittleEndian.Uint64(w[8:])&padding[n][1] == 0 {
			continue
		}
		if problem := w.problem(blocks); problem != "" && !arrowbuf.IsNull(d, i) {
			return fmt.Errorf("string view %d %s", i, problem)
		}
	}
	return nil
}

// padding masks the bytes after an inline value of each length, in its first four and its last eight.
var padding = func() (masks [inlineBytes + 1][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{^uint64(0) << (8 * n), ^uint64(0) << (8 * max(n-4, 0))}
	}
	return masks
}()

// problem is not called for a sound inline value.
func (w *view) problem(blocks [][]byte) string {
	n, block, offset := w.field(0), w.field(2), w.field(3)
	switch {
	case n < 0:
		return "has a negative length"
	case n <= inlineBytes:
		return "is not padded with zeros"
	case block < 0 || block >= len(blocks) || offset < 0 || offset+n > len(blocks[block]):
		return "points outside its buffers"
	case [4]byte(blocks[block][offset:]) != [4]byte(w[4:]):
		return "has a prefix that differs from its value"
	}
	return ""
}

func validateIndices(d arrow.ArrayData, dt arrow.DataType) error {
	if err := needSlots(d, 1, 0, dt.(arrow.FixedWidthDataType).BitWidth()/8); err != nil {
		return err
	}
	index, size := arrowbuf.Ints(d, dt), d.Dictionary().Len()
	for i := range d.Len() {
		if uint(index(i)) >= uint(size) && !arrowbuf.IsNull(d, i) {
			return fmt.Errorf("dictionary index %d in slot %d is outside the %d values", index(i), i, size)
		}
	}
	return nil
}

func validateRuns(d arrow.ArrayData) error {
	ends, values := d.Children()[0], d.Children()[1]
	if id := ends.DataType().ID(); id != arrow.INT16 && id != arrow.INT32 && id != arrow.INT64 ||
		countNulls(ends) > 0 || values.Len() < ends.Len() {
		return errors.New("run ends must be integers without nulls, with a value for each")
	}
	end, last := arrowbuf.Ints(ends, ends.DataType()), 0
	for i := range ends.Len() {
		if end(i) <= last {
			return fmt.Errorf("run end %d is %d, which does not rise", i, end(i))
		}
		last = end(i)
	}
	if last < d.Offset()+d.Len() {
		return fmt.Errorf("the runs end at %d, before the array does", last)
	}
	return nil
}

package seams

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/invariants"
	"github.com/ursusbridge/ursusbridge/internal/base/simd"
)

// Validate is [Check] for a record from outside. It first makes sure that the types have a mapping and
// that every offset, view and dictionary index stays inside its buffer, and it refuses text that is not UTF-8.
func Validate(rec arrow.RecordBatch, firstRow int64) error {
	if arrowbuf.Validated(rec) {
		return validateAgain(rec, firstRow)
	}
	return checker{text: true}.validateRecord(rec, firstRow)
}

// validateAgain is all that is done to a record which is marked as valid. It does nothing in an ordinary build.
func validateAgain(rec arrow.RecordBatch, firstRow int64) error {
	if !invariants.Enabled {
		return nil
	}
	if err := (checker{text: true}).validateRecord(rec, firstRow); err != nil {
		return errs.New(errs.Internal, "a record is marked as valid, but: %w", err)
	}
	return nil
}

func (c checker) validateRecord(rec arrow.RecordBatch, firstRow int64) error {
	for i, col := range rec.Columns() {
		name := rec.ColumnName(i)
		if err := checkType(name, col.DataType(), 1); err != nil {
			return err
		}
		if int64(col.Len()) < rec.NumRows() {
			return errs.New(errs.Data, "column %q has %d rows in a batch of %d", name, col.Len(), rec.NumRows())
		}
		if err := validate(col.Data(), 1, c.skips(col.DataType())); err != nil {
			return errs.New(errs.Data, "column %q, in the batch at row %d: %w", name, firstRow, err)
		}
	}
	return c.record(rec, firstRow)
}

// maxSlots keeps the products of lengths and widths far from overflowing.
const maxSlots = 1 << 40

// validate checks the structure of an array. With outline, it does not read its offsets or views.
func validate(d arrow.ArrayData, depth int, outline bool) error {
	if depth > MaxDepth {
		return fmt.Errorf("nested deeper than the limit of %d", MaxDepth)
	}
	if d.Len() < 0 || d.Offset() < 0 || d.Len() > maxSlots || d.Offset() > maxSlots {
		return fmt.Errorf("an array has length %d and offset %d", d.Len(), d.Offset())
	}
	dt := arrowbuf.Storage(d.DataType())
	if err := validateChildren(d, dt, depth); err != nil {
		return err
	}
	if d.Len() == 0 || dt.ID() == arrow.NULL {
		return nil
	}
	if err := validateNulls(d); err != nil {
		return err
	}
	if outline {
		return validateBuffers(d, dt)
	}
	switch dt.ID() {
	case arrow.BOOL:
		return needBits(d, 1)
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
		return validateListViews(d, arrow.Int32SizeBytes)
	case arrow.LARGE_LIST_VIEW:
		return validateListViews(d, arrow.Int64SizeBytes)
	case arrow.FIXED_SIZE_LIST:
		return needChildRows(d, int(dt.(*arrow.FixedSizeListType).Len()))
	case arrow.STRUCT:
		return needChildRows(d, 1)
	case arrow.DICTIONARY:
		return validateIndices(d, dt.(*arrow.DictionaryType).IndexType)
	case arrow.RUN_END_ENCODED:
		return validateRuns(d)
	}
	return needSlots(d, 1, dt.(arrow.FixedWidthDataType).BitWidth()/8)
}

func validateChildren(d arrow.ArrayData, dt arrow.DataType, depth int) error {
	children := d.Children()
	want := 0
	switch dt := dt.(type) {
	case arrow.NestedType:
		want = dt.NumFields()
	case *arrow.DictionaryType:
		if arrowbuf.Dictionary(d) == nil {
			return errors.New("a dictionary array has no dictionary")
		}
		children = []arrow.ArrayData{d.Dictionary()}
		want = 1
	}
	if len(children) != want {
		return fmt.Errorf("an array of %s has %d children", dt, len(children))
	}
	for _, child := range children {
		// A child's own type may differ from the one that its parent declares, which is the one that was checked.
		childType := child.DataType()
		_, nested := childType.(arrow.NestedType)
		isLeaf := !nested || arrow.IsUnion(childType.ID())
		if isLeaf && checkType("", childType, 1) != nil {
			return fmt.Errorf("an array of %s has a child of %s", dt, childType)
		}
		if err := validate(child, depth+1, false); err != nil {
			return err
		}
	}
	return nil
}

func validateNulls(d arrow.ArrayData) error {
	if d.NullN() <= 0 && arrowbuf.Validity(d) == nil {
		return nil
	}
	if err := needBits(d, 0); err != nil {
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

// needItems fails unless a buffer holds n items of a width.
func needItems(d arrow.ArrayData, buffer, n, width int) error {
	if have := len(arrowbuf.Bytes(d, buffer)); width > 0 && have/width < n {
		return fmt.Errorf("buffer %d has %d bytes, too few for %d rows at offset %d", buffer, have, d.Len(), d.Offset())
	}
	return nil
}

// needBits fails unless a buffer holds a bit for each row.
func needBits(d arrow.ArrayData, buffer int) error {
	return needItems(d, buffer, (d.Offset()+d.Len()+7)/8, 1)
}

// needSlots fails unless a buffer holds an item for each row.
func needSlots(d arrow.ArrayData, buffer, width int) error {
	return needItems(d, buffer, d.Offset()+d.Len(), width)
}

func needChildRows(d arrow.ArrayData, perRow int) error {
	for _, child := range d.Children() {
		if perRow < 0 || perRow > 0 && child.Len()/perRow < d.Offset()+d.Len() {
			return fmt.Errorf("a child has %d values, too few for %d rows at offset %d", child.Len(), d.Len(), d.Offset())
		}
	}
	return nil
}

// needOffsets fails unless an array has an offset for each row, and one more.
func needOffsets[T int32 | int64](d arrow.ArrayData) error {
	return needItems(d, 1, d.Offset()+d.Len()+1, binary.Size(T(0)))
}

// rising reports whether no offset is negative, or below the one before.
func rising[T int32 | int64](offsets []T) bool { return firstFall(offsets) == len(offsets) }

// firstFall returns the position of the first offset that is not rising, or their number.
func firstFall[T int32 | int64](offsets []T) int {
	var last T
	i := 0
	for ; i+4 <= len(offsets); i += 4 {
		four := (*[4]T)(offsets[i:])
		if four[0] < last || four[1] < four[0] || four[2] < four[1] || four[3] < four[2] {
			break
		}
		last = four[3]
	}
	for ; i < len(offsets) && offsets[i] >= last; i++ {
		last = offsets[i]
	}
	return i
}

func validateOffsets[T int32 | int64](d arrow.ArrayData, size int) error {
	if err := needOffsets[T](d); err != nil {
		return err
	}
	offsets := arrowbuf.Offsets[T](d)
	if i := firstFall(offsets); i < len(offsets) {
		return fmt.Errorf("offset %d is %d, which is negative or below the one before", i, offsets[i])
	}
	last := offsets[len(offsets)-1]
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
		if arrowbuf.IsNull(d, i) {
			continue
		}
		for lo, hi := arrowbuf.Span(d, i); lo < hi; lo++ {
			if arrowbuf.IsNull(entries, lo) || arrowbuf.IsNull(keys, entries.Offset()+lo) {
				return fmt.Errorf("the map in slot %d has a null key", i)
			}
		}
	}
	return nil
}

func validateListViews(d arrow.ArrayData, width int) error {
	if err := errors.Join(needSlots(d, 1, width), needSlots(d, 2, width)); err != nil {
		return err
	}
	values := d.Children()[0].Len()
	for i := range d.Len() {
		lo, hi := arrowbuf.Span(d, i)
		inside := 0 <= lo && lo <= hi && hi <= values
		if !inside && !arrowbuf.IsNull(d, i) {
			return fmt.Errorf("list view %d spans %d to %d, outside its %d values", i, lo, hi, values)
		}
	}
	return nil
}

func validateViews(d arrow.ArrayData) error {
	if err := needSlots(d, 1, len(arrowbuf.View{})); err != nil {
		return err
	}
	if bad, _ := firstBadView(d, 0, d.Len()); bad < d.Len() {
		return fmt.Errorf("string view %d %s", bad, arrowbuf.Slots[arrowbuf.View](d, 1)[bad].Problem(arrowbuf.Blocks(d)))
	}
	return nil
}

// firstBadView returns the first of rows lo to hi that has an unsound view and is not null, or hi.
// It also reports whether all values before that row are inline and ASCII, and so need no check as UTF-8.
func firstBadView(d arrow.ArrayData, lo, hi int) (row int, shortASCII bool) {
	views := arrowbuf.Slots[arrowbuf.View](d, 1)[lo:hi]
	var seenBits uint64
	var chars []byte
	current := -1 // the block that chars is
	for i := range views {
		w := &views[i]
		if w.IsPaddedInline() {
			seenBits |= w.Head() | w.Tail()
			continue
		}
		seenBits = highBits
		if block, _ := w.Place(); block != current {
			current = block
			chars = arrowbuf.Bytes(d, arrowbuf.FirstBlock+block)
		}
		if !w.LiesIn(chars) && !arrowbuf.IsNull(d, lo+i) {
			return lo + i, false
		}
	}
	return hi, seenBits&highBits == 0
}

func validateIndices(d arrow.ArrayData, dt arrow.DataType) error {
	if err := needSlots(d, 1, dt.(arrow.FixedWidthDataType).BitWidth()/8); err != nil {
		return err
	}
	size := d.Dictionary().Len()
	if allIndicesBelow(d, dt, size) {
		return nil
	}
	index := arrowbuf.Ints(d, dt)
	for i := range d.Len() {
		if uint(index(i)) >= uint(size) && !arrowbuf.IsNull(d, i) {
			return fmt.Errorf("dictionary index %d in slot %d is outside the %d values", index(i), i, size)
		}
	}
	return nil
}

// allIndicesBelow is the quick pass over a dictionary array's indices, which ignores nulls.
func allIndicesBelow(d arrow.ArrayData, dt arrow.DataType, size int) bool {
	switch dt.ID() {
	case arrow.INT8:
		return allBelow(arrowbuf.Slots[int8](d, 1), size)
	case arrow.UINT8:
		return allBelow(arrowbuf.Slots[uint8](d, 1), size)
	case arrow.INT16:
		return allBelow(arrowbuf.Slots[int16](d, 1), size)
	case arrow.UINT16:
		return allBelow(arrowbuf.Slots[uint16](d, 1), size)
	case arrow.INT32, arrow.UINT32:
		lo, hi := simd.MinMax(arrowbuf.Slots[int32](d, 1), 0)
		return lo >= 0 && int(hi) < size
	}
	return allBelow(arrowbuf.Slots[int64](d, 1), size)
}

func allBelow[T arrow.IntType | arrow.UintType](indices []T, size int) bool {
	for _, index := range indices {
		if uint(index) >= uint(size) {
			return false
		}
	}
	return true
}

func validateRuns(d arrow.ArrayData) error {
	ends, values := d.Children()[0], d.Children()[1]
	id := ends.DataType().ID()
	isInteger := id == arrow.INT16 || id == arrow.INT32 || id == arrow.INT64
	if !isInteger || countNulls(ends) > 0 || values.Len() < ends.Len() {
		return errors.New("run ends must be integers without nulls, with a value for each")
	}
	end := arrowbuf.Ints(ends, ends.DataType())
	last := 0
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

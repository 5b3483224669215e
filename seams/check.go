package seams

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/valuerange"
)

// Check refuses a decimal beyond its precision and a time outside the day, at any depth. Null slots, and
// whatever lies under a null parent, are not checked. The error names the column, the value and the row,
// counted from 0, with firstRow as the number of the record's first.
func Check(rec arrow.RecordBatch, firstRow int64) error {
	if arrowbuf.Validated(rec) {
		return validateAgain(rec, firstRow)
	}
	return checker{}.record(rec, firstRow)
}

// checker works in two steps. A quick pass over whole buffers ignores nulls. Only if it sees a bad slot
// does a walk of the rows decide whether any row reaches one.
type checker struct {
	text    bool // check UTF-8 too
	outline bool // leave out what ValidRows checks
}

// skips reports whether the values of a top-level column are left out.
func (c checker) skips(dt arrow.DataType) bool {
	return c.outline && checkedByRows(arrowbuf.Storage(dt))
}

// fault is a bad value, and the names of the struct fields that lead to it.
type fault struct {
	path    []string
	problem string
}

// record reports the earliest bad row, so that the error does not depend on where batches end.
func (c checker) record(rec arrow.RecordBatch, firstRow int64) error {
	var earliest error
	end := int(rec.NumRows())
	for i, col := range rec.Columns() {
		if c.skips(col.DataType()) || !c.suspect(col.Data()) {
			continue
		}
		for row := range end {
			f := c.locate(col.Data(), row)
			if f == nil {
				continue
			}
			name := strings.Join(append([]string{rec.ColumnName(i)}, f.path...), ".")
			earliest = errs.New(errs.Data, "column %q, row %d: %s", name, firstRow+int64(row), f.problem)
			end = row
			break
		}
	}
	return earliest
}

// suspect reports whether any slot of an array, at any depth, is bad.
func (c checker) suspect(d arrow.ArrayData) bool {
	dt := arrowbuf.Storage(d.DataType())
	if inRange := valuerange.For(dt); inRange != nil {
		return !inRange(arrowbuf.SlotBytes(d, dt.(arrow.FixedWidthDataType).Bytes()))
	}
	switch dt.ID() {
	case arrow.DATE64:
		return slices.ContainsFunc(arrowbuf.Slots[int64](d, 1), notDate)
	case arrow.STRING:
		return c.text && !allUTF8(arrowbuf.Offsets[int32](d), arrowbuf.Bytes(d, 2))
	case arrow.LARGE_STRING:
		return c.text && !allUTF8(arrowbuf.Offsets[int64](d), arrowbuf.Bytes(d, 2))
	case arrow.STRING_VIEW:
		return c.text && !viewsUTF8(d, 0, d.Len())
	case arrow.DICTIONARY:
		return c.suspect(d.Dictionary())
	}
	return slices.ContainsFunc(d.Children(), c.suspect)
}

// notDate reports whether a date64 is other than a whole day that a date32 can hold.
func notDate(millis int64) bool {
	const millisPerDay = 86_400_000
	days := millis / millisPerDay
	return millis%millisPerDay != 0 || int64(int32(days)) != days
}

// locate returns the first bad value in row i.
func (c checker) locate(d arrow.ArrayData, i int) *fault {
	if arrowbuf.IsNull(d, i) {
		return nil
	}
	switch dt := arrowbuf.Storage(d.DataType()).(type) {
	case *arrow.StructType:
		for k, child := range d.Children() {
			if f := c.locate(child, d.Offset()+i); f != nil {
				return &fault{append([]string{dt.Field(k).Name}, f.path...), f.problem}
			}
		}
	case arrow.ListLikeType:
		for lo, hi := arrowbuf.Span(d, i); lo < hi; lo++ {
			if f := c.locate(d.Children()[0], lo); f != nil {
				return f
			}
		}
	case *arrow.DictionaryType:
		index := arrowbuf.Ints(d, dt.IndexType)
		return c.locate(d.Dictionary(), index(i))
	case *arrow.RunEndEncodedType:
		return c.locate(d.Children()[1], arrowbuf.Run(d, i))
	default:
		if problem := c.problem(d, dt, i); problem != "" {
			return &fault{problem: problem}
		}
	}
	return nil
}

// problem says what is wrong with row i of an array that is not nested, or nothing.
func (c checker) problem(d arrow.ArrayData, dt arrow.DataType, i int) string {
	switch dt := dt.(type) {
	case *arrow.Decimal32Type:
		return decimalProblem(decimal256.FromI64(int64(arrowbuf.Slots[int32](d, 1)[i])), dt)
	case *arrow.Decimal64Type:
		return decimalProblem(decimal256.FromI64(arrowbuf.Slots[int64](d, 1)[i]), dt)
	case *arrow.Decimal128Type:
		return decimalProblem(decimal256.FromDecimal128(arrowbuf.Slots[decimal128.Num](d, 1)[i]), dt)
	case *arrow.Decimal256Type:
		return decimalProblem(arrowbuf.Slots[decimal256.Num](d, 1)[i], dt)
	case *arrow.Time32Type:
		return timeProblem(int64(arrowbuf.Slots[int32](d, 1)[i]), dt.Unit)
	case *arrow.Time64Type:
		return timeProblem(arrowbuf.Slots[int64](d, 1)[i], dt.Unit)
	case *arrow.Date64Type:
		if millis := arrowbuf.Slots[int64](d, 1)[i]; notDate(millis) {
			return fmt.Sprintf("the date64 %d ms is not a whole day in the range of DATE", millis)
		}
	case *arrow.StringType, *arrow.LargeStringType:
		lo, hi := arrowbuf.Span(d, i)
		return c.textProblem(arrowbuf.Bytes(d, 2)[lo:hi])
	case *arrow.StringViewType:
		return c.textProblem(arrowbuf.Slots[arrowbuf.View](d, 1)[i].In(d))
	}
	return ""
}

func decimalProblem(v decimal256.Num, dt arrow.DecimalType) string {
	if valuerange.Decimals256Fit([]decimal256.Num{v}, dt.GetPrecision()) {
		return ""
	}
	scale := decimal256.GetScaleMultiplier(int(dt.GetScale())).BigInt()
	text := new(big.Rat).SetFrac(v.BigInt(), scale).FloatString(int(dt.GetScale()))
	return fmt.Sprintf("%s does not fit DECIMAL(%d,%d)", text, dt.GetPrecision(), dt.GetScale())
}

func timeProblem(ticks int64, unit arrow.TimeUnit) string {
	if InDay(ticks, unit) {
		return ""
	}
	return fmt.Sprintf("the time %d %s is outside the day (0 to %d)", ticks, unit, TicksPerDay(unit)-1)
}

func (c checker) textProblem(value []byte) string {
	if !c.text || utf8.Valid(value) {
		return ""
	}
	return fmt.Sprintf("%.40q is not valid UTF-8", value)
}

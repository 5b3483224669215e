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
)

// Check refuses a decimal beyond its precision and a time outside the day, at any depth. Null slots, and
// whatever lies under a null parent, are not checked. The error names the column, the value and the row,
// counted from 0, with firstRow as the number of the record's first.
func Check(rec arrow.RecordBatch, firstRow int64) error {
	if arrowbuf.Validated(rec) {
		return nil
	}
	return checker{}.record(rec, firstRow)
}

// checker works in two steps. A quick pass over whole buffers ignores nulls. Only if it sees a bad slot
// does a walk of the rows decide whether any row reaches one.
type checker struct {
	text bool // check UTF-8 too
}

// fault is a bad value, and the names of the struct fields that lead to it.
type fault struct {
	path    []string
	problem string
}

// record reports the earliest bad row, so that the error does not depend on where batches end.
func (c checker) record(rec arrow.RecordBatch, firstRow int64) (err error) {
	end := int(rec.NumRows())
	for i, col := range rec.Columns() {
		if !c.suspect(col.Data()) {
			continue
		}
		for row := 0; row < end; row++ {
			if f := c.locate(col.Data(), row); f != nil {
				name := strings.Join(append([]string{rec.ColumnName(i)}, f.path...), ".")
				err, end = errs.New(errs.Data, "column %q, row %d: %s", name, firstRow+int64(row), f.problem), row
			}
		}
	}
	return err
}

func (c checker) suspect(d arrow.ArrayData) bool {
	switch dt := arrowbuf.Storage(d.DataType()).(type) {
	case *arrow.Decimal32Type:
		return anyBeyond(arrowbuf.Slots[int32](d, 1), dt.Precision)
	case *arrow.Decimal64Type:
		return anyBeyond(arrowbuf.Slots[int64](d, 1), dt.Precision)
	case *arrow.Decimal128Type:
		return !allFit(arrowbuf.Slots[decimal128.Num](d, 1), dt.Precision)
	case *arrow.Decimal256Type:
		return true
	case *arrow.Time32Type:
		return !AllInDay(arrowbuf.Slots[int32](d, 1), dt.Unit)
	case *arrow.Time64Type:
		return !AllInDay(arrowbuf.Slots[int64](d, 1), dt.Unit)
	case *arrow.Date64Type:
		return slices.ContainsFunc(arrowbuf.Slots[int64](d, 1), notDate)
	case *arrow.StringType:
		return c.text && !allUTF8(arrowbuf.Offsets[int32](d), arrowbuf.Bytes(d, 2))
	case *arrow.LargeStringType:
		return c.text && !allUTF8(arrowbuf.Offsets[int64](d), arrowbuf.Bytes(d, 2))
	case *arrow.StringViewType:
		return c.text && !viewsUTF8(d)
	case *arrow.DictionaryType:
		return c.suspect(d.Dictionary())
	}
	return slices.ContainsFunc(d.Children(), c.suspect)
}

func anyBeyond[T int32 | int64](values []T, precision int32) bool {
	if precision > 18 {
		return false
	}
	limit, top := decimal128.GetMaxValue(precision).LowBits(), uint64(0)
	for _, v := range values {
		top = max(top, uint64(v)+limit)
	}
	return top > 2*limit
}

func notDate(millis int64) bool {
	const day = 86_400_000
	return millis%day != 0 || int64(int32(millis/day)) != millis/day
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
		return c.locate(d.Dictionary(), arrowbuf.Ints(d, dt.IndexType)(i))
	case *arrow.RunEndEncodedType:
		return c.locate(d.Children()[1], arrowbuf.Run(d, i))
	default:
		if problem := c.problem(d, dt, i); problem != "" {
			return &fault{problem: problem}
		}
	}
	return nil
}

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
		return c.textProblem(viewBytes(d, &arrowbuf.Slots[view](d, 1)[i]))
	}
	return ""
}

func decimalProblem(v decimal256.Num, dt arrow.DecimalType) string {
	limit := decimal256.GetMaxValue(dt.GetPrecision())
	if !v.Greater(limit) && !v.Less(limit.Negate()) {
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

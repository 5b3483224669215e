package seams

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// MaxDepth is the deepest nesting of types that is taken. A column of integers has depth 1.
const MaxDepth = 64

// CheckSchema refuses, by name, a type that has no mapping to ursus's, and nesting past [MaxDepth].
// Maps may lie 16 deep inside one another, or less if many fields lie inside them.
func CheckSchema(schema *arrow.Schema) error {
	for i := range schema.NumFields() {
		f := schema.Field(i)
		if err := checkType(f.Name, f.Type, 1); err != nil {
			return err
		}
	}
	return arrowbuf.CheckMaps(schema)
}

// checkType checks dt, which lies at a depth inside the column.
func checkType(column string, dt arrow.DataType, depth int) error {
	if depth > MaxDepth {
		return errs.New(errs.Invalid, "column %q is nested deeper than the limit of %d", column, MaxDepth)
	}
	mapped := true
	switch dt := arrowbuf.Storage(dt).(type) {
	case nil:
		return errs.New(errs.Invalid, "column %q has no type", column)
	case arrow.UnionType:
		mapped = false
	case arrow.DecimalType:
		mapped = isSoundDecimal(dt)
	case *arrow.Time32Type:
		mapped = dt.Unit == arrow.Second || dt.Unit == arrow.Millisecond
	case *arrow.Time64Type:
		mapped = dt.Unit == arrow.Microsecond || dt.Unit == arrow.Nanosecond
	case *arrow.FixedSizeBinaryType:
		mapped = dt.ByteWidth >= 0
	case *arrow.DictionaryType:
		mapped = dt.IndexType != nil && arrow.IsInteger(dt.IndexType.ID())
		if mapped {
			return checkType(column, dt.ValueType, depth+1)
		}
	case arrow.NestedType:
		for _, f := range dt.Fields() {
			if err := checkType(column, f.Type, depth+1); err != nil {
				return err
			}
		}
	}
	if !mapped {
		return errs.New(errs.Unsupported, "column %q: the Arrow type %s is not supported", column, dt)
	}
	return nil
}

func isSoundDecimal(dt arrow.DecimalType) bool {
	digits := int32(decimal128.MaxPrecision)
	if dt.ID() == arrow.DECIMAL256 {
		digits = decimal256.MaxPrecision
	}
	precision, scale := dt.GetPrecision(), dt.GetScale()
	return 1 <= precision && precision <= digits && 0 <= scale && scale <= precision
}

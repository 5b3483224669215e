package column

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/parquet/variant"

	"github.com/ursusbridge/ursusbridge/internal/base/variants"
	"github.com/ursusbridge/ursusbridge/seams"
)

// Every VARIANT in a vector was made by package variants, so it is valid and in the canonical form.

// The children of a VARIANT vector.
const (
	variantMetadataKid = 0
	variantValueKid    = 1
)

// AppendVariant adds a VARIANT that variants.Build returned.
func (b *Builder) AppendVariant(value variant.Value) {
	b.Kid(variantMetadataKid).AppendBytes(value.Metadata().Bytes())
	b.Kid(variantValueKid).AppendBytes(value.Bytes())
	b.EndRow()
}

// VariantBytes returns the two parts of row i of a VARIANT.
func (v *Vector) VariantBytes(i int) (metadata, value []byte) {
	if v.Layout == Const {
		v, i = v.Base, 0
	}
	return v.Kids[variantMetadataKid].Bytes(i), v.Kids[variantValueKid].Bytes(i)
}

// withoutNulls makes the nulls of a scrubbed child of a VARIANT empty bytes. Its field is not nullable, and Arrow's
// C++ library refuses a null there even under a null row.
func withoutNulls(kid *Vector) *Vector {
	if kid.Valid == nil {
		return kid
	}
	out := *kid.withoutDict().Scrubbed()
	out.Valid = nil
	return &out
}

// IsVariantScalar reports whether the variant encoding has a primitive for the values of t.
func (t *Type) IsVariantScalar() bool {
	if t.IsAnnotated() {
		return t.IsUUID()
	}
	return !t.IsNested() && t.Kind != Interval && t.Kind != Duration
}

// WriteVariantScalar writes row i, which is not null, of a vector whose type IsVariantScalar.
func (v *Vector) WriteVariantScalar(w *variants.Writer, i int) {
	t := v.Type
	switch {
	case t.IsUUID():
		w.UUID([UUIDBytes]byte(v.Bytes(i)))
	case t.Kind == Blob:
		w.Binary(v.Bytes(i))
	case t.IsBytes():
		w.Text(v.Text(i))
	case t.Kind == Enum:
		w.Text(v.Category(i))
	case t.Kind == Bool:
		w.Bool(v.Bool(i))
	case t.Kind == Float32:
		w.Float(At[float32](v, i))
	case t.Kind == Float64:
		w.Double(At[float64](v, i))
	case t.Kind == Date:
		w.Date(At[int32](v, i))
	case t.Kind == Time:
		w.Time(exactMicros(At[int64](v, i), t.Unit))
	case t.Kind == Timestamp && t.Unit == arrow.Nanosecond:
		w.Timestamp(At[int64](v, i), t.Unit, t.Zone != "")
	case t.Kind == Timestamp:
		w.Timestamp(exactMicros(At[int64](v, i), t.Unit), arrow.Microsecond, t.Zone != "")
	default:
		w.Decimal(v.unscaled(i), t.Scale)
	}
}

// unscaled returns row i of an integer or a decimal.
func (v *Vector) unscaled(i int) decimal128.Num {
	switch v.Type.Physical() {
	case Int8:
		return decimal128.FromI64(int64(At[int8](v, i)))
	case Int16:
		return decimal128.FromI64(int64(At[int16](v, i)))
	case Int32:
		return decimal128.FromI64(int64(At[int32](v, i)))
	case Int64:
		return decimal128.FromI64(At[int64](v, i))
	case Uint8:
		return decimal128.FromU64(uint64(At[uint8](v, i)))
	case Uint16:
		return decimal128.FromU64(uint64(At[uint16](v, i)))
	case Uint32:
		return decimal128.FromU64(uint64(At[uint32](v, i)))
	case Uint64:
		return decimal128.FromU64(At[uint64](v, i))
	}
	x := At[seams.Int128](v, i)
	return decimal128.New(x.Hi, x.Lo)
}

// exactMicros converts to microseconds, and raises a fault if that would change the value.
func exactMicros(ticks int64, unit arrow.TimeUnit) int64 {
	tick, micro := int64(unit.Multiplier()), int64(arrow.Microsecond.Multiplier())
	if tick < micro && ticks%micro == 0 {
		return ticks / micro
	}
	factor := tick / micro
	if factor == 0 || ticks > math.MaxInt64/factor || ticks < math.MinInt64/factor {
		variants.Fail("%d %s cannot be held as microseconds", ticks, unit)
	}
	return ticks * factor
}

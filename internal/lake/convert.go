package lake

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
	"github.com/ursusbridge/ursusbridge/seams"
)

// Conversion gives values another type. Nil leaves them as they are.
type Conversion func(*column.Vector) (*column.Vector, error)

// Apply runs a conversion that may be nil.
func (c Conversion) Apply(v *column.Vector) (*column.Vector, error) {
	if c == nil {
		return v, nil
	}
	return c(v)
}

// child is one field of a struct that is being put together: a constant, or a stored field.
type child struct {
	constant *column.Vector
	at       int
	convert  Conversion
}

// assembling returns the conversion that builds the struct want from the struct have.
func assembling(have, want *column.Type, children []child) Conversion {
	unchanged := have.Equal(want)
	for i, c := range children {
		unchanged = unchanged && c.constant == nil && c.at == i && c.convert == nil
	}
	if unchanged {
		return nil
	}
	return func(v *column.Vector) (_ *column.Vector, err error) {
		v = v.Expand()
		kids := make([]*column.Vector, len(children))
		for i, c := range children {
			if c.constant != nil {
				kids[i] = c.constant.Repeat(0, v.Len).Expand()
				continue
			}
			kids[i], err = c.convert.Apply(v.Field(c.at))
			if err != nil {
				return nil, err
			}
		}
		return column.NewNested(want, v.Len, kids, v.Valid), nil
	}
}

// listConversion returns the conversion to a list or a map, given that of the elements.
func listConversion(have, want *column.Type, element Conversion) Conversion {
	if element == nil && have.Equal(want) {
		return nil
	}
	return func(v *column.Vector) (*column.Vector, error) {
		v = v.Expand()
		elements, err := element.Apply(v.Kids[0])
		if err != nil {
			return nil, err
		}
		if have.Kind != column.Array {
			return column.NewList(want, v.Offsets(), elements, v.Valid), nil
		}
		offsets := make([]int32, v.Len+1)
		for i := range offsets {
			offsets[i] = int32(i) * have.Size
		}
		return column.NewList(want, offsets, elements, v.Valid), nil
	}
}

// Widening returns the conversion from the type that a file stores to a table's type that has no children.
// It covers the widenings that the formats allow, and the other types under which writers store the same values.
// A value that the table's type cannot hold exactly is an error.
func Widening(have, want *column.Type) (Conversion, error) {
	switch {
	case have.Equal(want):
		return nil, nil
	case want.IsVariant() && have.Kind == column.Struct:
		return func(v *column.Vector) (*column.Vector, error) { return reimport(v, want) }, nil
	case want.IsBytes() && (have.IsBytes() || have.Kind == column.Enum):
		return func(v *column.Vector) (*column.Vector, error) { return relabelBytes(v, want) }, nil
	case want.Kind == column.Float64 && have.Kind == column.Float32:
		return mapping(want, column.Values[float32], func(x float32) (float64, bool) { return float64(x), true }), nil
	case want.Kind == column.Decimal && have.Physical() == column.Int128:
		return rescaling(have, want), nil
	case want.Kind == column.Timestamp && have.Kind == column.Date:
		const secondsPerDay = 24 * 60 * 60
		return scaling(want, secondsPerDay*ticksPerSecond(want.Unit), 1), nil
	case want.Kind == have.Kind && (want.Kind == column.Timestamp || want.Kind == column.Time):
		if have.Unit == want.Unit {
			return func(v *column.Vector) (*column.Vector, error) { return v.As(want), nil }, nil
		}
		from, to := ticksPerSecond(have.Unit), ticksPerSecond(want.Unit)
		return scaling(want, max(to/from, 1), max(from/to, 1)), nil
	case have.IsInteger() && have.Kind != column.Int128:
		if convert := fromInteger(have, want); convert != nil {
			return convert, nil
		}
	}
	return nil, errs.New(errs.Data, "the file has %s where the table has %s", have, want)
}

func ticksPerSecond(unit arrow.TimeUnit) int64 {
	return int64(arrow.Second.Multiplier() / unit.Multiplier())
}

// mapping returns a conversion that goes value by value. convert reports whether the new type holds the value.
func mapping[From, To any](
	want *column.Type, read func(*column.Vector) []From, convert func(From) (To, bool),
) Conversion {
	return func(v *column.Vector) (*column.Vector, error) {
		v = v.Expand()
		out := make([]To, v.Len)
		for i, x := range read(v) {
			y, ok := convert(x)
			if ok {
				out[i] = y
			} else if !v.IsNull(i) {
				return nil, errs.New(errs.Data, "the stored value %s does not fit the table's type %s", v.Format(i), want)
			}
		}
		return column.New(want, out, v.Valid), nil
	}
}

// integers returns the slots of any integer type of up to 64 bits. An unsigned one past the signed range is negative.
func integers(v *column.Vector) []int64 {
	switch v.Type.Physical() {
	case column.Int8:
		return widened[int8](v)
	case column.Int16:
		return widened[int16](v)
	case column.Int32:
		return widened[int32](v)
	case column.Uint8:
		return widened[uint8](v)
	case column.Uint16:
		return widened[uint16](v)
	case column.Uint32:
		return widened[uint32](v)
	}
	return column.Values[int64](v)
}

func widened[T int8 | int16 | int32 | uint8 | uint16 | uint32](v *column.Vector) []int64 {
	out := make([]int64, v.Len)
	for i, x := range column.Values[T](v) {
		out[i] = int64(x)
	}
	return out
}

// fromInteger returns nil if want is no type that integers widen to.
func fromInteger(have, want *column.Type) Conversion {
	lowest := int64(math.MinInt64)
	if have.IsUnsigned() {
		lowest = 0
	}
	switch want.Kind {
	case column.Int8:
		return toInteger[int8](want, lowest)
	case column.Int16:
		return toInteger[int16](want, lowest)
	case column.Int32:
		return toInteger[int32](want, lowest)
	case column.Int64:
		return toInteger[int64](want, lowest)
	case column.Float64:
		const exactUpTo = 1 << 53
		return mapping(want, integers, func(x int64) (float64, bool) {
			return float64(x), max(lowest, -exactUpTo) <= x && x <= exactUpTo
		})
	case column.Decimal:
		return mapping(want, integers, func(x int64) (int128.Int, bool) {
			scaled, ok := int128.Shift(int128.From(x), int(want.Scale))
			return scaled, ok && x >= lowest && int128.Fits(scaled, want.Precision)
		})
	}
	return nil
}

func toInteger[T int8 | int16 | int32 | int64](want *column.Type, lowest int64) Conversion {
	return mapping(want, integers, func(x int64) (T, bool) { return T(x), int64(T(x)) == x && x >= lowest })
}

// scaling converts ticks or days. Either the multiplier or the divisor is 1.
func scaling(want *column.Type, multiplier, divisor int64) Conversion {
	return mapping(want, integers, func(x int64) (int64, bool) {
		product := x * multiplier
		return product / divisor, product/multiplier == x && product%divisor == 0
	})
}

func rescaling(have, want *column.Type) Conversion {
	if have.Kind == column.Decimal && have.Scale == want.Scale && have.Precision <= want.Precision {
		return func(v *column.Vector) (*column.Vector, error) { return v.As(want), nil }
	}
	digits := int(want.Scale - have.Scale)
	return mapping(want, column.Values[int128.Int], func(x int128.Int) (int128.Int, bool) {
		scaled, ok := int128.Shift(x, digits)
		if ok && digits < 0 {
			back, _ := int128.Shift(scaled, -digits)
			ok = back == x
		}
		return scaled, ok && int128.Fits(scaled, want.Precision)
	})
}

// relabelBytes converts among text, categories and binary values, with or without an annotation.
func relabelBytes(v *column.Vector, want *column.Type) (*column.Vector, error) {
	if v.Type.Kind == column.Enum {
		v = v.EnumText(v.Type)
	}
	isValid := !want.IsAnnotated() && (want.Kind == column.Blob || v.Type.Kind != column.Blob)
	if isValid {
		return v.Plain().As(want), nil
	}
	for i := 0; want.Size > 0 && i < v.Len; i++ {
		if !v.IsNull(i) && len(v.Bytes(i)) != int(want.Size) {
			return nil, errs.New(errs.Data, "a stored value of %d bytes is no %s", len(v.Bytes(i)), want)
		}
	}
	v = v.Plain().As(want)
	rec, err := toRecord(v)
	if err != nil {
		return nil, err
	}
	// The exporter's record may be sealed, and a slice of it is not.
	return v, seams.Validate(rec.NewSlice(0, rec.NumRows()), 0)
}

// reimport reads a struct as the VARIANT that it stores, which a file need not say. The importer checks each value.
func reimport(v *column.Vector, want *column.Type) (*column.Vector, error) {
	rec, err := toRecord(v)
	if err != nil {
		return nil, err
	}
	return new(column.Importer).Vector(rec.Column(0).Data(), want)
}

func toRecord(v *column.Vector) (arrow.RecordBatch, error) {
	batch := &column.Batch{Cols: []*column.Vector{v}, Len: v.Len}
	records, err := column.NewExporter([]column.Field{{Type: v.Type}}, column.LargeUTF8).Records(batch)
	if err != nil {
		return nil, err
	}
	if len(records) != 1 {
		return nil, errs.New(errs.Data, "a batch of %s values takes more than 2 GiB", v.Type)
	}
	return records[0], nil
}

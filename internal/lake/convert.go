package lake

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/fit"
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

// widening returns the conversion from the type that a file stores to a table's type that has no children.
// It covers the widenings that the formats allow, and the other types under which writers store the same values.
// A value that the table's type cannot hold exactly is an error.
func widening(have, want *column.Type) (Conversion, error) {
	switch {
	case have.Equal(want):
		return nil, nil
	case want.IsVariant() && have.Kind == column.Struct:
		return func(v *column.Vector) (*column.Vector, error) { return reimport(v, want) }, nil
	case want.IsBytes() && (have.IsBytes() || have.Kind == column.Enum):
		return func(v *column.Vector) (*column.Vector, error) { return relabelBytes(v, want) }, nil
	case want.Kind == column.Timestamp && have.Kind == column.Timestamp,
		want.Kind == column.Timestamp && have.Kind == column.Date,
		want.Kind == column.Time && have.Kind == column.Time:
		return exactly(fit.Ticks(have, want), want), nil
	case isWiderNumber(have, want):
		return exactly(fit.Numbers(have, want), want), nil
	}
	return nil, errs.New(errs.Data, "the file has %s where the table has %s", have, want)
}

// isWiderNumber reports whether a file's numbers may stand for those of a table's type.
func isWiderNumber(have, want *column.Type) bool {
	isSmallInteger := have.IsInteger() && have.Kind != column.Int128
	switch want.Kind {
	case column.Int8, column.Int16, column.Int32, column.Int64:
		return isSmallInteger
	case column.Float64:
		return isSmallInteger || have.Kind == column.Float32
	case column.Decimal:
		return have.IsInteger() || have.Kind == column.Decimal
	}
	return false
}

func exactly(convert fit.Exact, want *column.Type) Conversion {
	return func(v *column.Vector) (*column.Vector, error) {
		out, row := convert(v.Expand())
		if out == nil {
			return nil, errs.New(errs.Data, "the stored value %s does not fit the table's type %s", v.Format(row), want)
		}
		return out, nil
	}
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
	return v, validateBytes(v)
}

// validateBytes checks values a piece at a time, since many rows may share a long one that a record writes out.
func validateBytes(v *column.Vector) error {
	const pieceBytes = 8 << 20
	for lo, hi := 0, 0; lo < v.Len; lo = hi {
		for size := 0; hi < v.Len && size < pieceBytes; hi++ {
			if !v.IsNull(hi) {
				size += len(v.Bytes(hi))
			}
		}
		rec, err := toRecord(v.Slice(lo, hi))
		if err != nil {
			return err
		}
		// The exporter's record may be sealed, and a slice of it is not.
		if err := seams.Validate(rec.NewSlice(0, rec.NumRows()), int64(lo)); err != nil {
			return err
		}
	}
	return nil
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
